//! Atomic operations, all relaxed.

use crate::Argument;
use crate::code::{Only, Value, bits_name, instruction, type_name};
use crate::emitter::Emitter;
use crate::memories::Backing;
use kernel_ir::abi::ReportBuffer;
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
        // The only swap in the report buffer is the one with which a panic claims its launch's slot.
        let backing = self.backings[address.memory.index()];
        if op == AtomicOp::Swap && matches!(backing, Backing::Global { argument: Argument::Reports, .. }) {
            self.raise_alarm(old);
        }
        old
    }

    /// Has the first invocation that panics tell the host, if that has left an address. See
    /// [`ReportBuffer::ALARM_OFFSET`].
    fn raise_alarm(&mut self, earlier_claim: Value) {
        let reports = self.argument(Argument::Reports);
        let (code, offset) = (&mut self.code, ReportBuffer::ALARM_OFFSET);
        let alarm = code.register(Scalar::U64);
        instruction!(code, "ld.global.u64 {alarm}, [{reports}+{offset}]");
        let is_first = code.compare("eq", earlier_claim, Value::zero(Scalar::U32));
        let is_wanted = code.compare("ne", alarm, Value::zero(Scalar::U64));
        let raises = code.bitwise("and", &[is_first, is_wanted]);
        instruction!(code, "@{raises} st.relaxed.sys.global.u32 [{alarm}], 1");
    }
}
