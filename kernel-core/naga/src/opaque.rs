//! Hides a number from a driver's compiler, by adding to its bits a zero that comes from the launch's parameters.

use crate::Dialect;
use crate::builder::Value;
use crate::emitter::Emitter;
use kernel_ir::abi::FieldSource;
use kernel_ir::{BinaryOp, Scalar, UnaryOp};

impl Emitter<'_> {
    /// [`Builder::unary`](crate::builder::Builder::unary), and the operations that need the run-time zero.
    pub fn unary(&mut self, op: UnaryOp, x: Value) -> Value {
        match op {
            UnaryOp::Opaque => self.opaque(x),
            UnaryOp::Sqrt => {
                let x = self.unfoldable(x);
                self.b.unary(op, x)
            }
            _ => self.b.unary(op, x),
        }
    }

    /// [`Builder::binary`](crate::builder::Builder::binary), and the operations that need the run-time zero.
    pub fn binary(&mut self, op: BinaryOp, a: Value, b: Value) -> Value {
        let a = if op == BinaryOp::Divide { self.unfoldable(a) } else { a };
        self.b.binary(op, a, b)
    }

    /// Where NVIDIA's driver finds an `f64` to be constant, it gets the last place of
    /// [`f64_emulation`](crate::f64_emulation)'s results wrong, as if it rounded `mul_add` twice.
    fn unfoldable(&mut self, x: Value) -> Value {
        if self.b.dialect == Dialect::SpirV && x.ty() == Scalar::F64 { self.opaque(x) } else { x }
    }

    /// It adds where an exclusive or would do, since two of those would cancel.
    fn opaque(&mut self, x: Value) -> Value {
        let (mut words, zero) = (self.b.words(x), self.field(FieldSource::Zero));
        let top = words.last_mut().expect("a number has a word");
        *top = self.b.add(*top, zero);
        self.b.of_words(&words, x.ty())
    }
}
