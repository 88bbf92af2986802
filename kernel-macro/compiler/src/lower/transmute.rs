//! Lowers `mem::transmute` between types of numbers, to shifts of their bits. Bytes lie in little-endian order.

use super::value::Value;
use super::{Flow, Lowering};
use crate::error::{invalid, refuse};
use crate::types::{IntTy, Ty};
use kernel_ir::{BinaryOp, Constant, MemoryType, Operand, Scalar, UnaryOp};

/// The unsigned type that holds a cell's bits.
fn bits_of(cell: MemoryType) -> Scalar {
    if cell.bytes == 8 { Scalar::U64 } else { Scalar::U32 }
}

impl Lowering<'_> {
    pub fn transmute(&mut self, value: &Value, from: &Ty, to: &Ty) -> Flow<Value> {
        for ty in [from, to] {
            self.require_portable(ty, "kernels transmute")?;
            let layout = self.layout(ty)?;
            self.limit_copy(&layout)?;
            if layout.cells().iter().map(|(_, cell)| u32::from(cell.bytes)).sum::<u32>() != layout.bytes {
                refuse!(
                    self.position.span,
                    "`{}` has a hidden fourth lane, which kernels do not keep: use `to_array`",
                    ty.describe(self.program)
                );
            }
            if self.may_have_unseen_padding(ty)? {
                let name = ty.describe(self.program);
                refuse!(
                    self.position.span,
                    "`{name}` may have padding that kernels do not know of: derive `Pod` for it"
                );
            }
        }
        let (source, target, mut scalars) = (self.layout(from)?, self.layout(to)?, Vec::new());
        if source.bytes != target.bytes {
            invalid!(self.position.span, "this transmutes {} bytes to {}", source.bytes, target.bytes);
        }

        value.flatten(&source, &mut scalars);
        let mut pieces = Vec::new();
        for ((offset, cell), scalar) in source.cells().into_iter().zip(scalars) {
            let bits = self.retyped(UnaryOp::Bitcast, scalar, bits_of(cell));
            // A narrow signed number is held with its sign extended.
            pieces.push((offset, cell, self.wrap(bits, &Ty::Int(IntTy::new(8 * cell.bytes, false)))));
        }
        let mut results = Vec::new();
        for (start, cell) in target.cells() {
            let (ty, end) = (bits_of(cell), start + u32::from(cell.bytes));
            let first = pieces.partition_point(|&(offset, piece, _)| offset + u32::from(piece.bytes) <= start);
            let mut whole = Operand::from(Constant::new(ty, 0));
            for &(offset, _, bits) in pieces[first..].iter().take_while(|&&(offset, ..)| offset < end) {
                let lowered = self.binary(BinaryOp::ShiftRight, bits, (8 * start.saturating_sub(offset)).into());
                let converted = self.retyped(UnaryOp::Convert, lowered, ty);
                let placed = self.binary(BinaryOp::ShiftLeft, converted, (8 * offset.saturating_sub(start)).into());
                whole = self.binary(BinaryOp::Or, whole, placed);
            }
            let number = self.retyped(UnaryOp::Bitcast, whole, cell.ty);
            results.push(self.wrap(number, &Ty::Int(IntTy::new(8 * cell.bytes, cell.ty == Scalar::I32))));
        }
        Ok(Value::assemble(&target, &mut results.into_iter()))
    }

    fn retyped(&mut self, op: fn(Scalar) -> UnaryOp, operand: Operand, ty: Scalar) -> Operand {
        if self.scalar_of(operand) == ty { operand } else { self.unary(op(ty), operand) }
    }
}
