//! Lowers a kernel's own signature: its parameters and its workgroup size.

use super::layout::Shape;
use super::value::{Place, Pointer, Value};
use super::{Flow, Frame, Lowering, Stop};
use crate::error::{Error, invalid, refuse};
use crate::infer;
use crate::items::Program;
use crate::syntax::name_of;
use crate::typed::{Body, Callee};
use crate::types::{IntTy, Ty};
use kernel_ir::{Block, Expression, Extent, Kernel, Op, Operand, Parameter, ParameterId, Scalar, Space, UnaryOp};
use proc_macro2::Span;
use std::rc::Rc;
use syn::spanned::Spanned;

/// No device allows more invocations in a workgroup.
const MAX_INVOCATIONS: u64 = 1024;

/// One instance of a kernel, and the token behind each of its source locations.
pub fn lower_kernel(program: &Program, callee: &Callee) -> Result<(Kernel, Vec<Span>), Vec<Error>> {
    let item = program.item(callee.item);
    let body = infer::body(program, callee)?;
    let mut lowering = Lowering::new(program, item.span);
    lowering.location();
    let arguments: Vec<_> = callee.arguments.iter().map(|argument| argument.describe(program)).collect();
    lowering.kernel.name =
        if arguments.is_empty() { item.name.clone() } else { format!("{}<{}>", item.name, arguments.join(", ")) };
    lowering.kernel.fast_math = item.as_function().is_some_and(|function| function.fast_math);
    let inputs = item.as_function().iter().flat_map(|function| &function.signature.inputs).cloned().collect::<Vec<_>>();
    match lowering.entry(&body, &inputs) {
        Ok(()) | Err(Stop::Diverged) => Ok(lowering.finish()),
        Err(Stop::Failed(errors)) => Err(errors),
    }
}

impl Lowering<'_> {
    fn entry(&mut self, body: &Rc<Body>, inputs: &[syn::FnArg]) -> Flow<()> {
        let frame = Frame::new(body.clone(), None);
        let (mut arguments, mut errors) = (Vec::new(), Vec::new());
        for (i, (input, pattern)) in inputs.iter().zip(&body.function.parameters).enumerate() {
            let syn::FnArg::Typed(input) = input else { invalid!(input.span(), "a kernel takes no `self`") };
            let name = if let syn::Pat::Ident(binding) = &*input.pat {
                name_of(&binding.ident)
            } else {
                format!("parameter {}", i + 1)
            };
            let specialize = input.attrs.iter().any(|attribute| attribute.path().is_ident("specialize"));
            match self.at(&frame, input.pat.span(), |this| this.argument(&name, &body.types[pattern.ty], specialize)) {
                Err(Stop::Failed(found)) => errors.extend(found),
                argument => arguments.push(argument?),
            }
        }
        if !errors.is_empty() {
            return Err(Stop::Failed(errors));
        }
        self.workgroup_size(&frame, &arguments)?;
        self.marks = Some(Default::default());
        self.inline(&frame, &body.function, arguments).map(drop)
    }

    /// Declares the scalars and buffers of a parameter, in the order that `kernel_core::Parameter` supplies them.
    fn argument(&mut self, name: &str, ty: &Ty, specialize: bool) -> Flow<Value> {
        let (layout, span, program) = (self.layout(ty)?, self.position.span, self.program);
        self.limit_copy(&layout)?;
        let parts = match (&layout.shape, ty) {
            (Shape::Scalar(cell), _) => {
                // A launch passes a `usize` or an `isize` as one word, and refuses one that needs more.
                let passed = match *ty {
                    Ty::Int(IntTy { pointer_sized: true, signed, .. }) => IntTy::new(32, signed).scalar(),
                    _ => cell.ty,
                };
                self.kernel.parameters.push(Parameter { name: name.to_owned(), ty: passed, specialize });
                let id = ParameterId(self.kernel.parameters.len() as u32 - 1);
                let value = self.define(passed, Expression::Parameter(id));
                let value = if *ty == Ty::USIZE { self.extend(value) } else { value };
                return Ok(self.unary(UnaryOp::Convert(cell.ty), value).into());
            }
            (Shape::Reference(_), _) if specialize => {
                refuse!(span, "`#[specialize]` is for values, and `{name}` is a buffer: remove it")
            }
            (Shape::Reference(_), Ty::Ref(pointee, mutable)) => return self.buffer(name, pointee, *mutable),
            (Shape::Array(_, len), _) => (0..*len).map(|i| (format!("{name}[{i}]"), ty.parts()[0].clone())).collect(),
            (Shape::Fields(_), Ty::Int(_)) => ["low", "high"].map(|half| (format!("{name}.{half}"), Ty::U64)).into(),
            (Shape::Fields(_), _) if self.is_enum(ty) => {
                if !layout.is_plain {
                    refuse!(
                        span,
                        "a kernel's buffers cannot be inside an enum: pass an empty view, or use another kernel"
                    );
                }
                let variants = self
                    .variants_of(ty)?
                    .into_iter()
                    .enumerate()
                    .map(|(i, fields)| (format!("{name}.{i}"), Ty::Tuple(fields.into())));
                [(name.to_owned(), Ty::U32)].into_iter().chain(variants).collect()
            }
            (Shape::Fields(_), Ty::Adt(id, _)) if self.program.library_name(*id) == Some("TileMatrixShape") => {
                // How a matrix is stored decides which instructions can read it, so its flags are always specialised.
                let fields = self.program.item(*id).variants()[0]
                    .fields
                    .iter()
                    .map(|(field, _)| format!("{name}.{field}"))
                    .collect::<Vec<_>>();
                let field = |(name, ty): (String, Ty)| self.argument(&name, &ty, ty == Ty::Bool);
                let types = infer::field_types(program, *id, &[], 0)?;
                return Ok(Value::Fields(fields.into_iter().zip(types).map(field).collect::<Flow<_>>()?));
            }
            (Shape::Fields(_), Ty::Adt(id, _)) => {
                let names: Vec<_> = self.program.item(*id).variants()[0]
                    .fields
                    .iter()
                    .map(|(field, _)| format!("{name}.{field}"))
                    .collect();
                names.into_iter().zip(self.variants_of(ty)?.remove(0)).collect()
            }
            (Shape::Fields(_), _) => {
                ty.parts().iter().enumerate().map(|(i, part)| (format!("{name}.{i}"), part.clone())).collect::<Vec<_>>()
            }
            _ => refuse!(
                span,
                "`{}` cannot be a kernel's parameter: pass numbers, `#[device]` types or slices",
                ty.describe(self.program)
            ),
        };
        Ok(Value::Fields(parts.iter().map(|(name, ty)| self.argument(name, ty, specialize)).collect::<Flow<_>>()?))
    }

    fn buffer(&mut self, name: &str, pointee: &Ty, mutable: bool) -> Flow<Value> {
        let (element, single) = if let Ty::Slice(element) = pointee { (&**element, false) } else { (pointee, true) };
        if !self.may_be_encoded(element)? {
            self.require_portable(element, "a buffer holds")?;
        }
        let layout = self.layout(element)?;
        if layout.bytes == 0 {
            refuse!(self.position.span, "a buffer's elements cannot be empty: pass its length as a `usize`");
        }
        let address = self.add_memory(
            name,
            Space::Buffer { writable: mutable || self.holds_atomics(element)?, single },
            &layout,
            layout.bytes,
        );
        let len = (!single).then(|| self.define(Scalar::U32, Expression::Length(address.memory)));
        Ok(Pointer { place: Place::Memory(address), len }.into())
    }

    /// Whether the host may have copied the type field by field into our layout. If it has not, the type is `Pod`.
    fn may_be_encoded(&self, ty: &Ty) -> Flow<bool> {
        let is_not_pod = match ty {
            Ty::Array(array) => return self.may_be_encoded(&array[0]),
            Ty::Bool | Ty::Char | Ty::Tuple(_) => true,
            Ty::Adt(id, _) => {
                self.is_enum(ty) || !(self.program.in_library(*id) || self.program.item(*id).derives("Pod"))
            }
            _ => false,
        };
        Ok(is_not_pod && self.layout(ty)?.is_plain && !self.holds_atomics(ty)?)
    }

    fn holds_atomics(&self, ty: &Ty) -> Flow<bool> {
        match ty {
            Ty::Adt(id, _) if self.program.library_name(*id).is_some_and(|name| name.starts_with("Atomic")) => Ok(true),
            Ty::Array(array) => self.holds_atomics(&array[0]),
            _ => self
                .variants_of(ty)?
                .iter()
                .flatten()
                .try_fold(false, |any, field| Ok(any || self.holds_atomics(field)?)),
        }
    }

    /// Refuses a type whose bytes might differ between the host and a GPU. `subject` begins the message.
    pub fn require_portable(&self, ty: &Ty, subject: &str) -> Flow<()> {
        let advice = match ty {
            Ty::Int(int) if int.pointer_sized => "use `u32` or `i32`",
            Ty::Int(_) | Ty::F32 | Ty::F64 => return Ok(()),
            Ty::Array(array) => return self.require_portable(&array[0], subject),
            Ty::Bool | Ty::Char => "use `u32` or `u8`",
            Ty::Adt(..) if self.is_enum(ty) => "store a number for the variant",
            Ty::Adt(id, _) => {
                let (layout, item) = (self.layout(ty)?, self.program.item(*id));
                let is_ordered =
                    item.as_adt().is_some_and(|adt| adt.repr.iter().any(|word| word == "C" || word == "transparent"));
                if !layout.is_plain {
                    "pass a struct that holds slices by value"
                } else if !is_ordered && !self.program.in_library(*id) {
                    "give it `#[repr(C)]`, below its `#[device]`, and derive `Pod`"
                } else if !self.program.in_library(*id)
                    && layout.parts().iter().map(|(_, field)| field.bytes).sum::<u32>() != layout.bytes
                {
                    "reorder its fields or add some, so that it has no padding"
                } else {
                    return self.variants_of(ty)?[0].iter().try_for_each(|field| self.require_portable(field, subject));
                }
            }
            _ => "use an array or a `#[repr(C)]` struct",
        };
        refuse!(
            self.position.span,
            "{subject} only types whose bytes are the same everywhere, and `{}` is not one: {advice}",
            ty.describe(self.program)
        )
    }

    fn workgroup_size(&mut self, frame: &Rc<Frame>, arguments: &[Value]) -> Flow<()> {
        for (parameter, argument) in frame.body.function.parameters.iter().zip(arguments) {
            if let crate::typed::PatternKind::Bind { local, .. } = parameter.kind {
                frame.locals.borrow_mut()[local] = Some(Place::Fixed(argument.clone()));
            }
        }
        let mut invocations = 1;
        for (axis, size) in frame.body.workgroup_size.iter().enumerate() {
            let mut operand = Operand::from(1u32);
            let (block, _) =
                self.nested_block(|this| this.operand(frame, size, Scalar::U32).map(|size| operand = size))?;
            if let Some(len) = operand.constant() {
                invocations = len.bits.saturating_mul(invocations);
                if !(1..=MAX_INVOCATIONS).contains(&invocations) {
                    refuse!(
                        size.span,
                        "a workgroup has 1 to {MAX_INVOCATIONS} invocations, and this makes {invocations}: every device allows 256"
                    );
                }
            }
            let Some(extent) = self.extent(operand, &block) else {
                refuse!(
                    size.span,
                    "a workgroup size is arithmetic on constants and `#[specialize]` parameters, because the pipeline is made with it"
                )
            };
            self.kernel.workgroup_size[axis] = extent;
        }
        Ok(())
    }

    /// An extent's arithmetic refuses to overflow 32 bits, so it serves a `usize` as well as a `u32`.
    fn extent(&self, operand: Operand, block: &Block) -> Option<Extent> {
        if let Some(known) = operand.constant() {
            return u32::try_from(known.bits).ok().map(Extent::Fixed);
        }
        let definition = block.iter().chain(&self.block).find_map(|statement| match statement.op {
            Op::Let(value, expression)
                if operand == value.into() && matches!(self.scalar_of(operand), Scalar::U32 | Scalar::U64) =>
            {
                Some(expression)
            }
            _ => None,
        });
        match definition? {
            Expression::Parameter(id) if self.kernel.parameters[id.index()].specialize => Some(Extent::Parameter(id)),
            Expression::Unary(UnaryOp::Convert(_), size) => self.extent(size, block),
            Expression::Binary(op, left, right) => {
                Some(Extent::Binary(op, Box::new(self.extent(left, block)?), Box::new(self.extent(right, block)?)))
            }
            _ => None,
        }
    }
}
