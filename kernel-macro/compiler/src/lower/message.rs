//! Lowers assertions and prints to messages that the host will format.

use super::value::{Place, Pointer, Value};
use super::{Flow, Frame, Lowering};
use crate::error::refuse;
use crate::items::FieldStyle;
use crate::typed::{Expr, Format, FormatPiece};
use crate::types::Ty;
use kernel_ir::{BinaryOp, CheckKind, Message, Op, Operand, Piece, Scalar, UnaryOp};
use std::rc::Rc;

/// The most numbers in one message.
const MAX_ARGUMENTS: usize = 256;

#[derive(Default)]
struct Draft {
    pieces: Vec<Piece>,
    arguments: Vec<Operand>,
    /// How many lists enclose the text that is being written.
    depth: usize,
}

impl Draft {
    fn text(&mut self, text: &str) {
        match self.pieces.last_mut() {
            Some(Piece::Text(last)) => last.push_str(text),
            _ => self.pieces.push(Piece::Text(text.to_owned())),
        }
    }

    /// Begins item `position` of a list. `{:#?}` gives each a line of its own.
    fn item(&mut self, position: usize, open: &str, spec: &str) {
        self.depth += usize::from(position == 0);
        match (position, is_pretty(spec)) {
            (0, false) => self.text(open),
            (_, false) => self.text(", "),
            (0, true) => self.text(&format!("{}\n{}", open.trim_end(), INDENT.repeat(self.depth))),
            (_, true) => self.text(&format!(",\n{}", INDENT.repeat(self.depth))),
        }
    }

    /// Ends a list that has items.
    fn close(&mut self, close: &str, spec: &str) {
        self.depth -= 1;
        if is_pretty(spec) {
            self.text(&format!(",\n{}{}", INDENT.repeat(self.depth), close.trim_start_matches([' ', ','])));
        } else {
            self.text(close);
        }
    }
}

const INDENT: &str = "    ";

/// Whether a format has the `#` flag, rather than `#` as its fill.
fn is_pretty(spec: &str) -> bool {
    spec.rsplit(['<', '^', '>']).next().is_some_and(|flags| flags.contains('#'))
}

impl Lowering<'_> {
    pub fn assertion(&mut self, frame: &Rc<Frame>, condition: Option<&Expr>, format: &Format) -> Flow<Value> {
        let condition = condition.map_or(Ok(false.into()), |condition| self.operand(frame, condition, Scalar::Bool))?;
        let check = |this: &mut Self, condition| {
            let Draft { pieces, arguments, .. } = this.draft(frame, format)?;
            this.check(condition, CheckKind::Panic, || Message { pieces }, arguments);
            Ok(())
        };
        // A message's arguments are evaluated only on failure.
        if format.arguments.is_empty() {
            check(self, condition)
        } else {
            self.branch(condition, |_| Ok(()), |this| check(this, false.into()))
        }?;
        Ok(Value::Absent)
    }

    pub fn print(&mut self, frame: &Rc<Frame>, format: &Format) -> Flow<Value> {
        let Draft { pieces, arguments, .. } = self.draft(frame, format)?;
        let message = self.add_message(Message { pieces });
        self.emit(Op::Print { message, arguments });
        Ok(Value::Absent)
    }

    fn draft(&mut self, frame: &Rc<Frame>, format: &Format) -> Flow<Draft> {
        let (values, mut draft) = (self.values(frame, &format.arguments)?, Draft::default());
        for piece in &format.pieces {
            match piece {
                FormatPiece::Text(text) => draft.text(text),
                FormatPiece::Argument { index, spec } => {
                    self.show(
                        &mut draft,
                        Place::Fixed(values[*index].clone()).into(),
                        frame.ty(&format.arguments[*index]),
                        spec,
                    )?;
                }
            }
        }
        Ok(draft)
    }

    fn show(&mut self, draft: &mut Draft, pointer: Pointer, ty: &Ty, spec: &str) -> Flow<()> {
        let span = self.position.span;
        if draft.arguments.len() >= MAX_ARGUMENTS {
            refuse!(span, "a message from a kernel holds at most {MAX_ARGUMENTS} numbers: print them in a loop");
        }
        let (pointer, ty) = (self.peel(pointer, ty)?, ty.without_references());
        let layout = self.layout(ty)?;
        let name = if let Ty::Adt(id, _) = ty { self.program.library_name(*id) } else { None };
        if name == Some("bf16") {
            // It shows as the `f32` that it is the top of.
            let bits = self.load(&pointer.place, &layout)?.part(0).operand(Scalar::U32);
            let bits = self.binary(BinaryOp::ShiftLeft, bits, 16u32.into());
            let float = self.unary(UnaryOp::Bitcast(Scalar::F32), bits);
            return self.show(draft, Place::Fixed(float.into()).into(), &Ty::F32, spec);
        }
        if layout.scalar().is_some() || name == Some("f16") {
            self.load(&pointer.place, &layout)?.flatten(&layout, &mut draft.arguments);
            let spec = spec.to_owned();
            draft.pieces.push(match ty {
                Ty::Char => Piece::Character { spec },
                _ => Piece::Argument { spec, bits: layout.bytes as u8 * 8, half: name.is_some() },
            });
            return Ok(());
        }
        if let Ty::Int(int) = ty {
            let (value, words) = (self.load(&pointer.place, &layout)?, Ty::array(Ty::U32, Ty::Const(4)));
            self.transmute(&value, ty, &words)?.flatten(&*self.layout(&words)?, &mut draft.arguments);
            draft.pieces.push(Piece::Int128 { spec: spec.to_owned(), signed: int.signed });
            return Ok(());
        }
        if *ty == Ty::Str {
            match (&pointer.place, spec) {
                (Place::Fixed(Value::Text(text)), "") => draft.text(text),
                (Place::Fixed(Value::Text(text)), "?") => draft.text(&format!("{text:?}")),
                _ => refuse!(span, "kernels show a string with `{{}}` or `{{:?}}` alone: pad it in the format string"),
            }
            return Ok(());
        }
        // An `Affine3A` displays its four columns as one list, which its fields are not.
        let is_glams = |name: &&str| {
            let plain = name.trim_start_matches('D');
            matches!(plain, "Mat2" | "Mat3" | "Mat3A" | "Mat4" | "Quat") || (plain == "Affine3A" && spec.ends_with('?'))
        };
        let glam_name = ty.glam_name(self.program).filter(|name| !name.starts_with('B'));
        if let Some(name) = glam_name.as_deref().or(name.filter(is_glams)) {
            return self.show_glam(draft, &pointer.place, ty, name, spec);
        }
        if !spec.ends_with('?') {
            refuse!(span, "kernels show a `{}` with `{{:?}}` or `{{:#?}}` alone", ty.describe(self.program));
        }
        match ty {
            Ty::Array(_) | Ty::Slice(_) => {
                let len =
                    ty.as_array().map(|(_, len)| len as u64).or_else(|| Some(pointer.slice_len().constant()?.bits));
                let Some(len) = len else {
                    refuse!(
                        span,
                        "kernels cannot show a slice whose length is not a constant: print its elements in a loop"
                    )
                };
                for i in 0..len as u32 {
                    draft.item(i as usize, "[", spec);
                    let element = self.element(&pointer.place, i.into(), true.into(), layout.inner())?;
                    self.show(draft, element.into(), &ty.parts()[0], spec)?;
                }
                if len == 0 {
                    draft.text("[]")
                } else {
                    draft.close("]", spec)
                }
                Ok(())
            }
            Ty::Tuple(parts) => {
                self.show_fields(draft, &pointer.place, ty, 0, &|draft, i| draft.item(i, "(", spec), spec)?;
                match parts.len() {
                    0 => draft.text("()"),
                    len => draft.close(if len == 1 { ",)" } else { ")" }, spec),
                }
                Ok(())
            }
            Ty::Adt(..) if name == Some("Range") => {
                self.show_fields(draft, &pointer.place, ty, 0, &|draft, i| draft.text(["", ".."][i]), spec)
            }
            _ => self.show_derived(draft, &pointer.place, ty, spec),
        }
    }

    fn show_fields(
        &mut self,
        draft: &mut Draft,
        place: &Place,
        ty: &Ty,
        variant: usize,
        caption: &dyn Fn(&mut Draft, usize),
        spec: &str,
    ) -> Flow<()> {
        let (_, fields, layout) = self.as_variant(place, ty, variant)?;
        for (i, field_ty) in self.variants_of(ty)?[variant].iter().enumerate() {
            caption(draft, i);
            let field = self.field(&fields, &layout, i)?;
            self.show(draft, field.into(), field_ty, spec)?;
        }
        Ok(())
    }

    /// Shows a vector of numbers, a quaternion or a matrix as glam does.
    fn show_glam(&mut self, draft: &mut Draft, place: &Place, ty: &Ty, name: &str, spec: &str) -> Flow<()> {
        if !spec.ends_with('?') {
            // glam passes on nothing of the format but its precision, and only to floats.
            let precision = spec.rsplit(['<', '^', '>']).next().and_then(|flags| Some(&flags[flags.find('.')?..]));
            let spec = precision.filter(|_| !name.starts_with(['I', 'U'])).unwrap_or_default();
            self.show_fields(draft, place, ty, 0, &|draft, i| draft.text(if i == 0 { "[" } else { ", " }), spec)?;
            draft.text("]");
            return Ok(());
        }
        let is_matrix = name.contains("Mat") || name == "Affine3A";
        let fields = if name == "Affine3A" {
            &["matrix3: ", "translation: "][..]
        } else {
            &["x_axis: ", "y_axis: ", "z_axis: ", "w_axis: "]
        };
        let caption = |draft: &mut Draft, i| {
            draft.item(i, if is_matrix { " { " } else { "(" }, spec);
            if is_matrix {
                draft.text(fields[i]);
            }
        };
        draft.text(name);
        self.show_fields(draft, place, ty, 0, &caption, spec)?;
        draft.close(if is_matrix { " }" } else { ")" }, spec);
        Ok(())
    }

    fn show_derived(&mut self, draft: &mut Draft, place: &Place, ty: &Ty, spec: &str) -> Flow<()> {
        let item =
            if let Ty::Adt(id, _) = ty { Some((self.program.item(*id), self.program.in_library(*id))) } else { None };
        // The library's structs stand for types that format themselves in ways of their own.
        let is_derived = |(item, in_library): &(Rc<crate::items::Item>, bool)| {
            item.as_adt().is_some_and(|adt| {
                if *in_library { adt.is_enum } else { adt.derives.iter().any(|name| name == "Debug") }
            })
        };
        let Some((item, _)) = item.filter(is_derived) else {
            let advice =
                if ty.is_users(self.program) { ", or put `#[derive(Debug)]` below its `#[device]`" } else { "" };
            refuse!(
                self.position.span,
                "kernels cannot show a `{}`: show its fields{advice}",
                ty.describe(self.program)
            )
        };
        let is_enum = self.is_enum(ty);
        if is_enum {
            draft.arguments.push(self.tag(place, &*self.layout(ty)?)?);
        }
        let mut variants = Vec::new();
        for (position, variant) in item.variants().iter().enumerate() {
            let outer = std::mem::take(&mut draft.pieces);
            let is_named = variant.style == FieldStyle::Named;
            let caption = |draft: &mut Draft, i| {
                draft.item(i, if is_named { " { " } else { "(" }, spec);
                if is_named {
                    draft.text(&format!("{}: ", variant.fields[i].0));
                }
            };
            draft.text(&variant.name);
            self.show_fields(draft, place, ty, position, &caption, spec)?;
            if !variant.fields.is_empty() {
                draft.close(if is_named { " }" } else { ")" }, spec);
            }
            variants.push(Message { pieces: std::mem::replace(&mut draft.pieces, outer) });
        }
        draft.pieces.extend(if is_enum { vec![Piece::Variants(variants)] } else { variants.remove(0).pieces });
        Ok(())
    }
}
