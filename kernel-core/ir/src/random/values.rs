//! Random constants, conditions and expressions, and the means to make a value show in a kernel's result.

use super::Generator;
use crate::BinaryOp::*;
use crate::Scalar::{self, Bool, F32, U32};
use crate::{Constant, Op, Operand, UnaryOp};
use fastrand::Rng;

/// A constant that is small, or near the edge of its type.
pub fn edge_value(rng: &mut Rng, ty: Scalar) -> Constant {
    let floats = [0.0, -0.0, 1.0, -1.0, 0.5, 4.0, 3.0, 1e-40, 1e30, f64::INFINITY, f64::NAN];
    if ty.is_float() {
        return UnaryOp::Convert(ty).apply(floats[rng.usize(..floats.len())].into());
    }
    let bits = match rng.u32(..12) {
        0..=5 => rng.u64(..6),
        6 | 7 => rng.u64(..40),
        8 => rng.u64(1..6).wrapping_neg(),
        9 => (1u64 << rng.u32(..ty.bits())) - rng.u64(..2),
        10 => (1u64 << (ty.bits() - 1) >> rng.u32(..3)).wrapping_add(rng.u64(..5)).wrapping_sub(2),
        _ => rng.u64(..),
    };
    Constant::new(ty, bits)
}

impl Generator {
    pub(super) fn ty(&mut self) -> Scalar {
        self.pick(self.types)
    }

    /// A visible value, most likely a recent one.
    pub(super) fn value(&mut self, ty: Scalar) -> Operand {
        let window = self.pick(&[2, 4, 8, usize::MAX]);
        let candidates = self.visible.iter().rev().filter(|&&value| self.b.scalar(value) == ty).take(window);
        self.pick(&candidates.copied().collect::<Vec<_>>())
    }

    /// A visible value or a constant.
    pub(super) fn operand(&mut self, ty: Scalar) -> Operand {
        if self.rng.u32(..5) < 2 { edge_value(&mut self.rng, ty).into() } else { self.value(ty) }
    }

    /// An integer or a `Bool` whose bits are spread evenly, even if the visible values are small.
    pub(super) fn scrambled(&mut self, ty: Scalar) -> Operand {
        if ty == Bool {
            return self.coin(2);
        }
        let value = self.value(U32);
        let [salt, factor] = [(); 2].map(|()| Constant::new(ty, self.rng.u64(..) | 1));
        let value = self.b.convert(value, ty);
        let salted = self.b.binary(Xor, value, salt);
        self.b.binary(Multiply, salted, factor)
    }

    /// A scrambled number below `limit`.
    pub(super) fn below(&mut self, limit: impl Into<Operand>) -> Operand {
        let hash = self.scrambled(U32);
        let high = self.b.binary(ShiftRight, hash, 16u32);
        self.b.binary(Remainder, high, limit)
    }

    /// A condition that is true about once in `odds`.
    pub(super) fn coin(&mut self, odds: u32) -> Operand {
        let hash = self.scrambled(U32);
        self.b.binary(Less, hash, u32::MAX / odds)
    }

    pub(super) fn condition(&mut self) -> Operand {
        // A race-free kernel runs once, so its branches must part the invocations of that one launch.
        let condition = match self.rng.u32(..if self.checksums.is_some() { 18 } else { 9 }) {
            0 | 8 => self.value(Bool),
            1 => {
                let (op, a, b) = (self.pick(&[And, And, Or, Or, Xor, Equal]), self.condition(), self.condition());
                self.b.binary(op, a, b)
            }
            2 => {
                let inner = self.condition();
                self.b.not(inner)
            }
            3..=7 => {
                let ty = Some(self.ty()).filter(|&ty| ty != Bool).unwrap_or(U32);
                let (op, a, b) = (self.pick(&[Less, Less, LessEqual, Equal]), self.value(ty), self.operand(ty));
                if self.rng.bool() { self.b.binary(op, a, b) } else { self.b.binary(op, b, a) }
            }
            _ => self.coin(2),
        };
        self.visible.push(condition);
        condition
    }

    pub(super) fn expression(&mut self, ty: Scalar) -> Operand {
        let (a, b) = (self.value(ty), self.operand(ty));
        let value = match (ty, self.rng.u32(..20)) {
            (_, 0 | 1) => {
                let condition = self.condition();
                let a = if self.rng.bool() { a } else { self.operand(ty) };
                self.b.select(condition, a, b)
            }
            (Bool, _) => self.condition(),
            (_, 2 | 3) => {
                let from = self.ty();
                let (x, cast) = (self.value(from), from.bits() == ty.bits() && self.rng.bool());
                if cast { self.b.bitcast(x, ty) } else { self.b.convert(x, ty) }
            }
            (F32, 4) => self.b.unary(UnaryOp::Negate, a),
            (F32, _) => {
                let op = self.pick(&[Add, Subtract, Multiply, Divide]);
                let result = self.b.binary(op, a, b);
                // Rust leaves the bits of a NaN open, and a bit cast would show them.
                let is_number = self.b.binary(Equal, result, result);
                self.b.select(is_number, result, f32::NAN)
            }
            (_, 4) => {
                use UnaryOp::{CountOnes, LeadingZeros, Negate, Not, TrailingZeros};
                let ops = [Negate, Not, CountOnes, LeadingZeros, TrailingZeros];
                let op = self.pick(&ops[..if ty == U32 { 5 } else { 2 }]);
                self.b.unary(op, a)
            }
            (_, 5) => self.saturating_sub(a, b),
            (_, 6 | 7) => {
                let (op, amount) = (self.pick(&[ShiftLeft, ShiftRight]), self.operand(U32));
                self.b.binary(op, a, amount)
            }
            _ => {
                let op = self.pick(&[
                    Add, Add, Add, Add, Subtract, Subtract, Multiply, Multiply, Divide, Remainder, And, Or, Xor, Min,
                    Max,
                ]);
                if matches!(op, Add | Subtract | Multiply) && self.checked.is_some() && self.chance(8) {
                    let bits = self.pick(&[8, 32]);
                    self.b.push(Op::Overflow { op, left: a, right: b, bits });
                }
                if self.chance(5) { self.b.binary(op, b, a) } else { self.b.binary(op, a, b) }
            }
        };
        self.visible.push(value);
        value
    }

    pub(super) fn saturating_sub(&mut self, a: Operand, b: Operand) -> Operand {
        let (positive, difference) = (self.b.binary(Less, b, a), self.b.binary(Subtract, a, b));
        self.b.select(positive, difference, Constant::new(self.b.scalar(a), 0))
    }

    /// Makes the kernel's result depend on these values.
    pub(super) fn observe(&mut self, values: &[Operand]) {
        let Some(checksums) = self.checksums else { return self.b.print(values) };
        for &(mut value) in values {
            if self.b.scalar(value).bits() == 64 {
                let high = self.b.binary(ShiftRight, value, 29u32);
                value = self.b.binary(Xor, value, high);
            }
            let (word, checksum) = (self.b.convert(value, U32), self.pick(&checksums));
            let old = self.b.get(checksum);
            let new = self.flat_index(old, 31, word);
            self.b.set(checksum, new);
            self.visible.push(new);
        }
    }

    /// Observes some of the variables. The rest are left for the optimiser to find dead.
    pub(super) fn observe_variables(&mut self) {
        let kept = self.variables.iter().filter(|_| self.rng.bool());
        let values: Vec<_> = kept.map(|&variable| self.b.get(variable)).collect();
        self.observe(&values);
    }

    /// In a race-free kernel, makes the result show that an invocation came this way.
    pub(super) fn mark(&mut self) {
        if self.checksums.is_some() {
            let mark = self.rng.u32(..);
            self.observe(&[mark.into()]);
        }
    }
}
