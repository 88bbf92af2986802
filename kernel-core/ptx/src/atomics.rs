//! Atomic operations, all relaxed.

use crate::code::{Only, Value, bits_name, instruction, type_name};
use crate::emitter::Emitter;
use kernel_ir::{Address, AtomicOp, Operand, Scalar, UnaryOp};

impl Emitter<'_> {
    /// Gives the old value.
    pub fn atomic(&mut self, ty: Scalar, op: AtomicOp, address: &Address, value: Operand) -> Value {
        let pointer = self.pointer(address);
        let scope = if pointer.space == "shared" { "relaxed.cta.shared" } else { "relaxed.gpu.global" };
        if op == AtomicOp::Load {
            let guard = self.guard(address);
            let old = self.destination(ty, guard);
            instruction!(self.code, "{}ld.{scope}.{} {old}, {pointer}", Only(guard), bits_name(ty));
            return old;
        }
        let mut value = self.operand(value);
        if op == AtomicOp::Subtract {
            value = self.unary(UnaryOp::Negate, value);
        }
        let (value, old) = (self.code.in_register(value), self.code.register(ty));
        let (opcode, ty) = match op {
            AtomicOp::Load => unreachable!("a load has returned"),
            AtomicOp::Store => {
                instruction!(self.code, "st.{scope}.{} {pointer}, {value}", bits_name(ty));
                return Value::zero(ty);
            }
            AtomicOp::CompareExchange(expected) => {
                let expected = self.operand(expected);
                instruction!(self.code, "atom.{scope}.cas.{} {old}, {pointer}, {expected}, {value}", bits_name(ty));
                return old;
            }
            AtomicOp::Swap => ("exch", bits_name(ty)),
            // PTX has no signed sum of 64 bits, and the unsigned one gives the same.
            AtomicOp::Add | AtomicOp::Subtract => ("add", type_name(if ty == Scalar::I64 { Scalar::U64 } else { ty })),
            AtomicOp::And => ("and", bits_name(ty)),
            AtomicOp::Or => ("or", bits_name(ty)),
            AtomicOp::Xor => ("xor", bits_name(ty)),
            AtomicOp::Min => ("min", type_name(ty)),
            AtomicOp::Max => ("max", type_name(ty)),
        };
        instruction!(self.code, "atom.{scope}.{opcode}.{ty} {old}, {pointer}, {value}");
        old
    }
}
