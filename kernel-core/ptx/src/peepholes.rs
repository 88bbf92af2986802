//! Patterns of several IR expressions that PTX has one instruction for, and that its assembler does not find.

use crate::Architecture;
use crate::code::Value;
use crate::emitter::Emitter;
use kernel_ir::{BinaryOp, Expression, Kernel, Op, Operand, Scalar, UnaryOp, walk};

/// For each value, the expression that defines it.
pub(crate) fn definitions(kernel: &Kernel) -> Vec<Option<Expression>> {
    let mut definitions = vec![None; kernel.values.len()];
    for body in kernel.bodies() {
        walk(body, &mut |statement| {
            if let Op::Let(value, expression) = statement.op {
                definitions[value.index()] = Some(expression);
            }
        });
    }
    definitions
}

impl Emitter<'_> {
    /// The value of an expression that ends such a pattern. The assembler drops the rest of it if nothing else uses that.
    pub fn peephole(&mut self, expression: Expression) -> Option<Value> {
        if let Some(float) = self.tested_for_nan(expression) {
            let float = self.operand(float);
            return Some(self.unary(UnaryOp::IsNan, float));
        }
        if let Some(word) = self.joined_halves(expression).and_then(|[low, high]| self.narrowed_together(low, high)) {
            return Some(word);
        }
        let (op, operands) = self.extremum(expression)?;
        let [a, b] = operands.map(|operand| self.operand(operand));
        Some(self.binary(op, a, b))
    }

    /// A word of two 16-bit numbers.
    pub fn join_halves(&mut self, low: Operand, high: Operand) -> Value {
        self.narrowed_together(low, high).unwrap_or_else(|| {
            let halves = [low, high].map(|half| {
                let value = self.operand(half);
                self.code.words(value)[0]
            });
            self.pack(&halves, 2)
        })
    }

    /// The word of two floats that are each narrowed to 16 bits, which from Ampere on is one instruction.
    pub fn narrowed_together(&mut self, low: Operand, high: Operand) -> Option<Value> {
        let narrowed = |half| match self.definition(half)? {
            Expression::Unary(UnaryOp::FloatToHalf | UnaryOp::NarrowToF16, float) => Some(("cvt.rn.f16x2.f32", float)),
            Expression::Unary(UnaryOp::NarrowToBf16, float) => Some(("cvt.rn.bf16x2.f32", float)),
            _ => None,
        };
        let ((opcode, low), (other, high)) = (narrowed(low)?, narrowed(high)?);
        (opcode == other && self.architecture >= Architecture::Sm80).then(|| {
            let floats = [high, low].map(|float| self.operand(float));
            self.code.compute(Scalar::U32, opcode, &floats)
        })
    }

    /// The parts of `low | high << 16`, in any of the forms that the optimiser gives it.
    fn joined_halves(&self, expression: Expression) -> Option<[Operand; 2]> {
        let Expression::Binary(BinaryOp::Or | BinaryOp::Add, a, b) = expression else { return None };
        let raised = |operand| match self.definition(operand)? {
            Expression::Binary(BinaryOp::ShiftLeft, high, amount) if amount == 16u32.into() => Some(high),
            Expression::Binary(BinaryOp::Multiply, high, factor) if factor == 65_536u32.into() => Some(high),
            _ => None,
        };
        raised(b).map(|high| [a, high]).or_else(|| raised(a).map(|high| [b, high]))
    }

    fn definition(&self, operand: Operand) -> Option<Expression> {
        if let Operand::Value(value) = operand { self.definitions[value.index()] } else { None }
    }

    /// The library asks an `f32`'s bits whether it is NaN, since shading languages may assume that it never is.
    fn tested_for_nan(&self, expression: Expression) -> Option<Operand> {
        let Expression::Binary(BinaryOp::Less, limit, magnitude) = expression else { return None };
        let Expression::Binary(BinaryOp::And, bits, mask) = self.definition(magnitude)? else { return None };
        let Expression::Unary(UnaryOp::Bitcast(Scalar::U32), float) = self.definition(bits)? else { return None };
        let is_that_test = limit == f32::INFINITY.to_bits().into() && mask == (u32::MAX >> 1).into();
        (is_that_test && self.kernel.scalar_of(float) == Scalar::F32).then_some(float)
    }

    /// `if a < b { a } else { b }` is a minimum but for NaN and the sign of a zero, which `fast_math` gives up.
    fn extremum(&self, expression: Expression) -> Option<(BinaryOp, [Operand; 2])> {
        let Expression::Select(condition, accept, reject) = expression else { return None };
        if !self.kernel.fast_math || self.kernel.scalar_of(accept) != Scalar::F32 {
            return None;
        }
        let comparison = match self.definition(condition)? {
            // `f32::min` and `max` also pass over a NaN in the operand that they would keep, as the instruction does.
            Expression::Binary(BinaryOp::Or, left, right) => {
                let is_nan = |test| self.definition(test).and_then(|test| self.tested_for_nan(test)) == Some(reject);
                let other = if is_nan(right) { left } else { is_nan(left).then_some(right)? };
                self.definition(other)?
            }
            comparison => comparison,
        };
        let Expression::Binary(BinaryOp::Less, lesser, greater) = comparison else { return None };
        let op = match [accept, reject] {
            chosen if chosen == [lesser, greater] => BinaryOp::Min,
            chosen if chosen == [greater, lesser] => BinaryOp::Max,
            _ => return None,
        };
        Some((op, [accept, reject]))
    }
}
