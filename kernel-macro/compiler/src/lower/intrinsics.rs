//! Lowers the functions of `library/intrinsics.rs` that any processor could run. The rest are in [`gpu`](super::gpu).

use super::value::{Pointer, Value};
use super::{Flow, Lowering};
use crate::error::{Error, refuse};
use crate::types::Ty;
use kernel_ir::{BinaryOp, CheckKind, Expression, Op, Operand, Scalar, UnaryOp};

fn unary_op(name: &str) -> Option<UnaryOp> {
    Some(match name {
        "raw_half_to_float" => UnaryOp::HalfToFloat,
        "raw_float_to_half" => UnaryOp::FloatToHalf,
        "raw_widen_f16" => UnaryOp::WidenF16,
        "raw_narrow_to_f16" => UnaryOp::NarrowToF16,
        "raw_narrow_to_bf16" => UnaryOp::NarrowToBf16,
        "raw_count_ones" => UnaryOp::CountOnes,
        "raw_leading_zeros" => UnaryOp::LeadingZeros,
        "raw_trailing_zeros" => UnaryOp::TrailingZeros,
        "raw_reverse_bits" => UnaryOp::ReverseBits,
        "raw_abs" => UnaryOp::Abs,
        "raw_floor" => UnaryOp::Floor,
        "raw_ceil" => UnaryOp::Ceil,
        "raw_trunc" => UnaryOp::Trunc,
        "raw_round_ties_even" => UnaryOp::RoundTiesEven,
        "raw_sqrt" => UnaryOp::Sqrt,
        "raw_fast_sqrt" => UnaryOp::FastSqrt,
        "raw_inverse_sqrt" => UnaryOp::InverseSqrt,
        "raw_exp" => UnaryOp::Exp,
        "raw_exp2" => UnaryOp::Exp2,
        "raw_ln" => UnaryOp::Ln,
        "raw_log2" => UnaryOp::Log2,
        "raw_sin" => UnaryOp::Sin,
        "raw_cos" => UnaryOp::Cos,
        "raw_tan" => UnaryOp::Tan,
        _ => return None,
    })
}

fn binary_op(name: &str) -> Option<BinaryOp> {
    Some(match name {
        "raw_min" => BinaryOp::Min,
        "raw_max" => BinaryOp::Max,
        "raw_divide" => BinaryOp::Divide,
        "raw_remainder" => BinaryOp::Remainder,
        "raw_dot_u8" => BinaryOp::DotU8,
        "raw_dot_i8" => BinaryOp::DotI8,
        "raw_fast_divide" => BinaryOp::FastDivide,
        "raw_pow" => BinaryOp::Pow,
        _ => return None,
    })
}

impl Lowering<'_> {
    pub fn intrinsic(&mut self, name: &str, tys: &[Ty], arguments: &[Value]) -> Flow<Value> {
        let flag = |i: usize| arguments[i].operand(Scalar::Bool);
        let place = |i: usize| arguments[i].pointer().place;
        Ok(match name {
            _ if name.starts_with("raw_") && matches!(tys, [ty] if ty.is_int128()) => {
                self.call_library(&format!("int128_{name}"), &[&tys[0]], arguments.to_vec())?
            }
            _ if name.starts_with("raw_") => self.arithmetic_intrinsic(name, tys, arguments)?,
            _ if name.starts_with("slice_") => self.slice_intrinsic(name, tys, arguments)?,
            "counted_loop" => self
                .counted_loop(arguments[0].operand(Scalar::U64), |this, index| {
                    let index = this.extend(index);
                    this.call_value(&arguments[1], vec![index.into()]).map(drop)
                })
                .map(|()| Value::Absent)?,
            "assume" => {
                self.assume(flag(0));
                Value::Absent
            }
            "select" => match tys[0].scalar() {
                Some(ty) => self.select(flag(0), arguments[1].operand(ty), arguments[2].operand(ty)).into(),
                None if tys[0].is_int128() => {
                    let half = |of: usize, half| arguments[of].part(half).operand(Scalar::U64);
                    Value::Fields([0, 1].map(|i| self.select(flag(0), half(1, i), half(2, i)).into()).into())
                }
                None => self.either(flag(0), &tys[0], |_| Ok(arguments[1].clone()), |_| Ok(arguments[2].clone()))?,
            },
            "compile_error" => {
                refuse!(self.position.span, "{}", if let Value::Text(text) = &arguments[0] { text } else { "" })
            }
            "fast_math" => Operand::from(self.kernel.fast_math).into(),
            "report_overflow" => {
                if flag(0) != false.into() {
                    let right = self.unary(UnaryOp::Convert(Scalar::U32), flag(0));
                    self.emit(Op::Overflow { op: BinaryOp::Add, left: u32::MAX.into(), right, bits: 32 });
                }
                Value::Absent
            }
            "read" => self.load(&place(0), &*self.layout(&tys[0])?)?,
            "relabel" => arguments[0].clone(),
            "zeroed" => self.zeroed(&*self.layout(&tys[0])?)?,
            "size_of_type" => Operand::from(u64::from(self.size_of(&tys[0])?)).into(),
            "align_of_type" => Operand::from(u64::from(self.layout(&tys[0])?.align)).into(),
            "bitcast" => {
                let (from, to) = (self.scalar_in(&tys[0])?, self.scalar_in(&tys[1])?);
                let bits = self.unary(UnaryOp::Bitcast(to), arguments[0].operand(from));
                self.wrap(bits, &tys[1]).into()
            }
            "reinterpret" => self.transmute(&arguments[0], &tys[0], &tys[1])?,
            "has_effects" => Operand::from(self.has_effects(&arguments[0])?).into(),
            "is_copy" => Operand::from(self.is_copy(&tys[0])).into(),
            "is_zero_sized" => Operand::from(self.is_zero_sized(&tys[0])?).into(),
            "clones_by_copy" => Operand::from(self.clones_by_copy(&tys[0])?).into(),
            "have_same_bits" => self.have_same_bits([&place(0), &place(1)], &tys[0])?.into(),
            "structural_clone" => self.structural_clone(&place(0), &tys[0])?,
            "structural_default" => self.structural_default(&tys[0])?,
            _ if let Some(method) = name.strip_prefix("structural_") => {
                self.structural_comparison(method, [&place(0), &place(1)], &tys[0])?.into()
            }
            "array_from_fn" => {
                let array = self.layout(&Ty::array(tys[0].clone(), tys[1].clone()))?;
                self.limit_copy(&array)?;
                let elements = (0..array.parts().len() as u64)
                    .map(|i| self.call_value(&arguments[0], vec![Operand::from(i).into()]));
                Value::Fields(elements.collect::<Flow<_>>()?)
            }
            _ => self.gpu_intrinsic(name, tys, arguments)?,
        })
    }

    pub fn scalar_in(&self, ty: &Ty) -> Flow<Scalar> {
        Ok(ty.scalar().ok_or_else(|| {
            Error::invalid(self.position.span, format!("`{}` is not a number", ty.describe(self.program)))
        })?)
    }

    /// The size of a type, where rustc is sure to agree. It lays tuples, enums and most structs out as it likes.
    fn size_of(&self, ty: &Ty) -> Flow<u32> {
        match ty {
            _ if ty.scalar().is_some() => {}
            Ty::Array(array) => drop(self.size_of(&array[0])?),
            _ => self.require_portable(ty, "kernels know the size of")?,
        }
        if self.may_have_unseen_padding(ty)? {
            refuse!(
                self.position.span,
                "`{}` may have padding that kernels do not know of: derive `Pod` for it",
                ty.describe(self.program)
            );
        }
        Ok(self.layout(ty)?.bytes)
    }

    /// Layouts here know nothing of `repr(align)`, which some of glam's types have too.
    pub fn may_have_unseen_padding(&self, ty: &Ty) -> Flow<bool> {
        let Ty::Adt(id, _) = ty else { return ty.element().map_or(Ok(false), |ty| self.may_have_unseen_padding(ty)) };
        let item = self.program.item(*id);
        let Some(adt) =
            item.as_adt().filter(|adt| !self.program.in_library(*id) && !adt.derives.contains(&"Pod".into()))
        else {
            return Ok(false);
        };
        let is_compound = |field: &Ty| field.contains(&|part| matches!(part, Ty::Adt(..)));
        Ok(adt.repr.iter().any(|word| word == "align") || self.variants_of(ty)?[0].iter().any(is_compound))
    }

    fn arithmetic_intrinsic(&mut self, name: &str, tys: &[Ty], arguments: &[Value]) -> Flow<Value> {
        // Only the result of a panic is no scalar, and then the result does not matter.
        let operands: Option<Vec<_>> = arguments
            .iter()
            .map(|argument| if let Value::Scalar(operand) = argument { Some(*operand) } else { None })
            .collect();
        let Some(operands) = operands else { return Ok(Value::Absent) };
        Ok(Value::Scalar(match (&operands[..], unary_op(name), binary_op(name)) {
            (&[a], Some(op), _) => self.unary(op, a),
            (&[a, b], _, Some(BinaryOp::Divide)) => {
                let quotient = self.binary(BinaryOp::Divide, a, b);
                self.wrap(quotient, &tys[0])
            }
            (&[a, b], _, Some(op)) => self.binary(op, a, b),
            (&[a], ..) if name == "raw_convert" => {
                let converted = self.unary(UnaryOp::FastConvert(self.scalar_in(&tys[1])?), a);
                self.wrap(converted, &tys[1])
            }
            (&[a, b, c], ..) => self.define(self.scalar_of(a), Expression::MulAdd(a, b, c)),
            _ => return Err(Error::internal(self.position.span, format!("no intrinsic is named `{name}`")).into()),
        }))
    }

    fn slice_intrinsic(&mut self, name: &str, tys: &[Ty], arguments: &[Value]) -> Flow<Value> {
        let (slice, element) = (arguments[0].pointer(), self.layout(&tys[0])?);
        let index = |i: usize| arguments[i].operand(Scalar::U64);
        let (start, in_range, len) = match name {
            "slice_len" => return Ok(self.extend(slice.slice_len()).into()),
            "slice_element" | "slice_element_trusted" => {
                if name == "slice_element_trusted" {
                    self.check_index(&slice, index(1), CheckKind::UncheckedBounds);
                }
                let index = self.low_word(index(1));
                return Ok(Pointer::from(self.element(&slice.place, index, true.into(), &element)?).into());
            }
            "slice_cast" => {
                if !element.is_plain || element.bytes == 0 {
                    refuse!(
                        self.position.span,
                        "kernels can view a slice as arrays only if its elements are plain numbers or structs of them"
                    );
                }
                // Addresses count in the unit of the memory's own elements, so they cannot reach anything finer.
                if self.layout(&tys[1])?.unit < element.unit {
                    refuse!(
                        self.position.span,
                        "kernels cannot cast a slice to narrower numbers: use `to_le_bytes`, or cast the view on the host"
                    );
                }
                (0u64.into(), true.into(), index(1))
            }
            "slice_part" => (index(1), true.into(), index(2)),
            _ => {
                let kind = if name == "slice_range" { CheckKind::Bounds } else { CheckKind::UncheckedBounds };
                let in_range = self.check_range(&slice, index(1), index(2), kind);
                let in_range = if kind == CheckKind::Bounds { in_range } else { true.into() };
                // The guard keeps a bad range from being touched, so its length may be anything.
                (index(1), in_range, self.binary(BinaryOp::Subtract, index(2), index(1)))
            }
        };
        let (start, len) = (self.low_word(start), self.low_word(len));
        Ok(Pointer { place: self.advance(&slice.place, start, in_range, &element)?, len: Some(len) }.into())
    }
}
