//! Finds the arithmetic at which a debug build would panic.

use crate::FaultKind;
use crate::machine::{Machine, Stop};
use crate::program::Register;
use crate::workgroup::Workgroup;
use kernel_ir::{BinaryOp, Constant, Scalar};
use std::cell::Cell;

impl Workgroup {
    pub fn check_overflow(
        &self,
        machine: &Machine<'_>,
        op: BinaryOp,
        [left, right]: [Register; 2],
        bits: u8,
    ) -> Result<(), Stop> {
        let span = self.active.span();
        let words = |operand| &self.registers.source_lanes(operand, &span)[span.start..];
        let are_words = left.ty.bits() == 32 && right.ty.bits() == 32;
        if are_words && never_overflows(op, left.ty, bits, words(left), words(right)) {
            return Ok(());
        }
        let overflow = |lane| overflow(op, self.registers.get(left, lane), self.registers.get(right, lane), bits);
        let Some(lane) = self.active.find(|lane| overflow(lane).is_some()) else { return Ok(()) };
        Err(self.stop(machine, lane, FaultKind::Overflow { message: overflow(lane).unwrap_or_default() }))
    }
}

/// Whether an operator on 32-bit words is sound in every lane, running or not. It spares most calls to [`overflow`].
fn never_overflows(op: BinaryOp, ty: Scalar, bits: u8, left: &[Cell<u32>], right: &[Cell<u32>]) -> bool {
    let pairs = left.iter().zip(right).map(|(a, b)| (a.get(), b.get()));
    match (op, ty, bits) {
        (BinaryOp::Add, Scalar::U32, 32) => pairs.fold(true, |all, (a, b)| all & (a <= !b)),
        (BinaryOp::Subtract, Scalar::U32, 32) => pairs.fold(true, |all, (a, b)| all & (a >= b)),
        (BinaryOp::Multiply, Scalar::U32, 32) => pairs.fold(true, |all, (a, b)| all & a.checked_mul(b).is_some()),
        (BinaryOp::ShiftLeft | BinaryOp::ShiftRight, _, 32) => pairs.fold(true, |all, (_, b)| all & (b < 32)),
        _ => false,
    }
}

/// What a debug build says if this operator overflows an integer of `bits` bits.
fn overflow(op: BinaryOp, left: Constant, right: Constant, bits: u8) -> Option<String> {
    let (a, b) = (left.integer(), right.integer());
    let range = if left.ty.is_signed() { -(1 << (bits - 1))..1 << (bits - 1) } else { 0..1i128 << bits };
    let fits = |exact: Option<i128>| exact.is_some_and(|exact| range.contains(&exact));
    let (verb, symbol, sound) = match op {
        BinaryOp::Add => ("add", "+", fits(a.checked_add(b))),
        BinaryOp::Subtract => ("subtract", "-", fits(a.checked_sub(b))),
        BinaryOp::Multiply => ("multiply", "*", fits(a.checked_mul(b))),
        BinaryOp::ShiftLeft => ("shift left", "<<", (0..bits.into()).contains(&b)),
        BinaryOp::ShiftRight => ("shift right", ">>", (0..bits.into()).contains(&b)),
        _ => return None,
    };
    (!sound).then(|| format!("attempt to {verb} with overflow: {a} {symbol} {b}"))
}
