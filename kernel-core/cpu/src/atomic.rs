//! Atomic operations.

use crate::AccessKind;
use crate::machine::{Machine, Stop};
use crate::port::Unit;
use crate::program::{Place, Register};
use crate::registers::Word;
use crate::workgroup::Workgroup;
use kernel_ir::{AtomicOp, BinaryOp, Constant, Scalar};

impl Workgroup {
    #[inline(never)]
    pub fn atomic(
        &mut self,
        machine: &mut Machine<'_>,
        result: Register,
        op: AtomicOp,
        place: Place,
        operands: [Register; 2],
    ) -> Result<(), Stop> {
        let (ty, size) = (result.ty, result.ty.bits() as usize / 8);
        let kind = if op == AtomicOp::Load { AccessKind::AtomicRead } else { AccessKind::AtomicWrite };
        self.locate(machine, place, size)?;
        self.track(machine, place.memory, None, size, kind)?;
        if op == AtomicOp::Load {
            let region = self.region(machine, place.memory);
            if size == 4 {
                let results = self.registers.target_lanes::<u32>(result, &self.active.span());
                self.active.each(|lane| results[lane].set(region.get(machine.starts[lane])));
            } else {
                self.active.each(|lane| self.registers.set(result, lane, region.get(machine.starts[lane])));
            }
            return Ok(());
        }
        let apply = |old: u64, value: u64, expected: u64| {
            let combine = |op: BinaryOp| op.apply(Constant { ty, bits: old }, Constant { ty, bits: value }).bits;
            match op {
                AtomicOp::CompareExchange(_) if old != expected => old,
                AtomicOp::Load => old,
                AtomicOp::Store | AtomicOp::Swap | AtomicOp::CompareExchange(_) => value,
                AtomicOp::Add => combine(BinaryOp::Add),
                AtomicOp::Subtract => combine(BinaryOp::Subtract),
                AtomicOp::And => old & value,
                AtomicOp::Or => old | value,
                AtomicOp::Xor => old ^ value,
                AtomicOp::Min => combine(BinaryOp::Min),
                AtomicOp::Max => combine(BinaryOp::Max),
            }
        };
        match (op, ty) {
            // Counting is by far the most common.
            (AtomicOp::Add, Scalar::U32 | Scalar::I32) => {
                self.update::<u32>(machine, result, place, operands, |old, value, _| old.wrapping_add(value));
            }
            _ if size == 4 => self.update::<u32>(machine, result, place, operands, apply),
            _ => self.update::<u64>(machine, result, place, operands, apply),
        }
        Ok(())
    }

    /// Replaces each running lane's cell by `apply(old, value, expected)`.
    fn update<W: Word + Unit>(
        &self,
        machine: &mut Machine<'_>,
        result: Register,
        place: Place,
        operands: [Register; 2],
        apply: impl Fn(u64, u64, u64) -> u64,
    ) {
        let (region, span) = (self.region(machine, place.memory), self.active.span());
        let [values, expected] = operands.map(|operand| self.registers.source_lanes::<W>(operand, &span));
        let (results, starts, mut changed) = (self.registers.target_lanes::<W>(result, &span), &machine.starts, false);
        let serve = |lane: usize| {
            let (value, expected) = (values[lane].get().into(), expected[lane].get().into());
            let change = |old: W| <W as Unit>::truncate(apply(old.into(), value, expected));
            let old = region.update(starts[lane], change);
            changed = changed || change(old) != old;
            results[lane].set(old);
        };
        match &mut machine.random {
            // A GPU serves lanes in any order.
            Some(random) if self.active.count() > 1 => {
                let mut order = Vec::with_capacity(self.active.count());
                self.active.each(|lane| order.push(lane));
                random.shuffle(&mut order);
                order.into_iter().for_each(serve);
            }
            _ => self.active.each(serve),
        }
        machine.changes[place.memory.index()] += u64::from(changed);
    }
}
