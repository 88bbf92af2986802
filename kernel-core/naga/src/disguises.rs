//! Hides from a Vulkan driver's compiler what it would simplify wrongly. naga cannot mark float operations as precise.

use crate::Dialect;
use crate::builder::Value;
use crate::emitter::Emitter;
use kernel_ir::{BinaryOp, Scalar, UnaryOp};

impl Emitter<'_> {
    pub fn disguised_unary(&mut self, op: UnaryOp, x: Value) -> Value {
        let x = if op == UnaryOp::Sqrt && self.needs_disguise(&[x]) { self.unfoldable(x) } else { x };
        self.b.unary(op, x)
    }

    pub fn disguised_binary(&mut self, op: BinaryOp, a: Value, b: Value) -> Value {
        match op {
            BinaryOp::Divide if self.needs_disguise(&[a, b]) => {
                let a = self.unfoldable(a);
                self.b.binary(op, a, b)
            }
            // NVIDIA's driver turns `if x < y { y } else { x }` into its own `max`, which drops a NaN.
            BinaryOp::Less | BinaryOp::LessEqual if self.needs_disguise(&[a, b]) => {
                let (comparison, truth) = (self.b.binary(op, a, b), self.is_dispatched());
                self.b.and(comparison, truth)
            }
            _ => self.b.binary(op, a, b),
        }
    }

    fn needs_disguise(&self, operands: &[Value]) -> bool {
        let is_folded_here = operands.iter().all(|operand| operand.bits().is_some());
        self.b.dialect == Dialect::SpirV && operands[0].ty().is_float() && !is_folded_here
    }

    /// The same value. Where NVIDIA's driver finds an `f64` to be constant, it gets the last place of
    /// [`double`](super::double)'s results wrong, as if it rounded `mul_add` twice.
    fn unfoldable(&mut self, x: Value) -> Value {
        if x.ty() != Scalar::F64 {
            return x;
        }
        let (truth, unknown, words) = (self.is_dispatched(), self.local_index(), self.b.words(x));
        let low = self.b.select(truth, words[0], unknown);
        self.b.join_words([low, words[1]], Scalar::F64)
    }
}
