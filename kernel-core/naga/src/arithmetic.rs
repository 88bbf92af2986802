//! Scalar operations, with the IR's meaning on every back end.

use crate::Dialect;
use crate::builder::{Builder, Expr, Value, naga_scalar};
use crate::casts::Lanes;
use kernel_ir::{BinaryOp, Constant, Scalar, UnaryOp};
use naga::{BinaryOperator, Expression, MathFunction, UnaryOperator};

impl Builder {
    pub fn unary(&mut self, op: UnaryOp, x: Value) -> Value {
        if let Value::Known(x) = x {
            return op.apply(x).into();
        }
        let ty = x.ty();
        let function = match op {
            UnaryOp::Negate if ty.is_float() => return self.prefix(UnaryOperator::Negate, x),
            UnaryOp::Negate => return self.subtract(Value::zero(ty), x),
            UnaryOp::Not if ty == Scalar::Bool => return self.not(x),
            UnaryOp::Not => return self.prefix(UnaryOperator::BitwiseNot, x),
            UnaryOp::Convert(to) if ty.is_float() && to.is_integer() => return self.saturate(x, to),
            UnaryOp::Convert(to) | UnaryOp::FastConvert(to) => return self.convert(x, to),
            UnaryOp::Bitcast(to) => return self.bitcast(x, to),
            UnaryOp::HalfToFloat => return self.half_to_float(x, 0),
            UnaryOp::WidenF16 | UnaryOp::NarrowToBf16 => {
                unreachable!("no shading language promises an exact {op:?}, so legalisation spells it out")
            }
            UnaryOp::FloatToHalf | UnaryOp::NarrowToF16 => {
                let pair = self.vector(&[x, 0f32.into()]);
                return self.math(MathFunction::Pack2x16float, Scalar::U32, &[pair]);
            }
            UnaryOp::CountOnes => MathFunction::CountOneBits,
            UnaryOp::LeadingZeros => MathFunction::CountLeadingZeros,
            UnaryOp::TrailingZeros => MathFunction::CountTrailingZeros,
            UnaryOp::ReverseBits => MathFunction::ReverseBits,
            UnaryOp::Abs => MathFunction::Abs,
            UnaryOp::Floor => MathFunction::Floor,
            UnaryOp::Ceil => MathFunction::Ceil,
            UnaryOp::Trunc => MathFunction::Trunc,
            UnaryOp::RoundTiesEven => MathFunction::Round,
            UnaryOp::Sqrt if self.avoids_native(ty) => return self.f64_root(x),
            UnaryOp::Sqrt | UnaryOp::FastSqrt => MathFunction::Sqrt,
            UnaryOp::IsNan => return self.is_nan(x),
            UnaryOp::Opaque => unreachable!("the emitter hides values, since that takes the launch's parameters"),
            UnaryOp::InverseSqrt => MathFunction::InverseSqrt,
            UnaryOp::Exp => MathFunction::Exp,
            UnaryOp::Exp2 => MathFunction::Exp2,
            UnaryOp::Ln => MathFunction::Log,
            UnaryOp::Log2 => MathFunction::Log2,
            UnaryOp::Sin => MathFunction::Sin,
            UnaryOp::Cos => MathFunction::Cos,
            UnaryOp::Tan => MathFunction::Tan,
        };
        let x = self.expr(x);
        self.math(function, ty, &[x])
    }

    pub fn binary(&mut self, op: BinaryOp, a: impl Into<Value>, b: impl Into<Value>) -> Value {
        let (a, b) = (a.into(), b.into());
        if let Some(plain) = without_operation(op, a, b) {
            return plain;
        }
        let ty = a.ty();
        let operator = match op {
            BinaryOp::Divide | BinaryOp::Remainder if ty.is_integer() => return self.divide(op, a, b),
            BinaryOp::Divide if self.avoids_native(ty) => return self.f64_quotient(a, b),
            BinaryOp::ShiftLeft | BinaryOp::ShiftRight => {
                let amount = self.and(b, ty.bits() - 1);
                let left = op == BinaryOp::ShiftLeft;
                return self.infix(
                    if left { BinaryOperator::ShiftLeft } else { BinaryOperator::ShiftRight },
                    a,
                    amount,
                );
            }
            BinaryOp::Min => return self.math_of_two(MathFunction::Min, ty, a, b),
            BinaryOp::Max => return self.math_of_two(MathFunction::Max, ty, a, b),
            BinaryOp::Pow => return self.math_of_two(MathFunction::Pow, ty, a, b),
            BinaryOp::DotU8 => return self.math_of_two(MathFunction::Dot4U8Packed, ty, a, b),
            BinaryOp::DotI8 => {
                let (a, b) = (self.bitcast(a, Scalar::U32), self.bitcast(b, Scalar::U32));
                return self.math_of_two(MathFunction::Dot4I8Packed, ty, a, b);
            }
            BinaryOp::Add => BinaryOperator::Add,
            BinaryOp::Subtract => BinaryOperator::Subtract,
            BinaryOp::Multiply => BinaryOperator::Multiply,
            BinaryOp::Divide | BinaryOp::FastDivide => BinaryOperator::Divide,
            BinaryOp::Remainder => BinaryOperator::Modulo,
            BinaryOp::And => BinaryOperator::And,
            BinaryOp::Or => BinaryOperator::InclusiveOr,
            BinaryOp::Xor if ty == Scalar::Bool => BinaryOperator::NotEqual,
            BinaryOp::Xor => BinaryOperator::ExclusiveOr,
            BinaryOp::Equal => BinaryOperator::Equal,
            BinaryOp::Less => BinaryOperator::Less,
            BinaryOp::LessEqual => BinaryOperator::LessEqual,
        };
        self.infix(operator, a, b)
    }

    pub fn select(&mut self, condition: Value, accept: impl Into<Value>, reject: impl Into<Value>) -> Value {
        let (accept, reject) = (accept.into(), reject.into());
        match condition {
            Value::Known(known) if known.bits == 0 => reject,
            Value::Held(condition, _) if accept != reject => {
                let (ty, accept, reject) = (accept.ty(), self.expr(accept), self.expr(reject));
                self.compute(ty, &[condition, accept, reject], Expression::Select { condition, accept, reject })
            }
            _ => accept,
        }
    }

    pub fn mul_add(&mut self, a: Value, b: Value, c: Value) -> Value {
        if let (Value::Known(a), Value::Known(b), Value::Known(c)) = (a, b, c) {
            return a.mul_add(b, c).into();
        }
        let arguments = [a, b, c].map(|value| self.expr(value));
        self.math(MathFunction::Fma, a.ty(), &arguments)
    }

    pub fn add(&mut self, a: Value, b: impl Into<Value>) -> Value {
        self.binary(BinaryOp::Add, a, b)
    }

    pub fn subtract(&mut self, a: Value, b: impl Into<Value>) -> Value {
        self.binary(BinaryOp::Subtract, a, b)
    }

    pub fn multiply(&mut self, a: Value, b: impl Into<Value>) -> Value {
        self.binary(BinaryOp::Multiply, a, b)
    }

    pub fn and(&mut self, a: Value, b: impl Into<Value>) -> Value {
        self.binary(BinaryOp::And, a, b)
    }

    pub fn or(&mut self, a: Value, b: impl Into<Value>) -> Value {
        self.binary(BinaryOp::Or, a, b)
    }

    pub fn equal(&mut self, a: Value, b: impl Into<Value>) -> Value {
        self.binary(BinaryOp::Equal, a, b)
    }

    pub fn less(&mut self, a: impl Into<Value>, b: impl Into<Value>) -> Value {
        self.binary(BinaryOp::Less, a, b)
    }

    pub fn shift_left(&mut self, a: impl Into<Value>, b: impl Into<Value>) -> Value {
        self.binary(BinaryOp::ShiftLeft, a, b)
    }

    pub fn shift_right(&mut self, a: Value, b: impl Into<Value>) -> Value {
        self.binary(BinaryOp::ShiftRight, a, b)
    }

    /// Negates a `Bool`.
    pub fn not(&mut self, x: Value) -> Value {
        match x {
            Value::Known(known) => (known.bits == 0).into(),
            Value::Held(..) => self.prefix(UnaryOperator::LogicalNot, x),
        }
    }

    pub fn bitcast(&mut self, x: Value, to: Scalar) -> Value {
        match x {
            Value::Known(known) => Constant::new(to, known.bits).into(),
            Value::Held(_, from) if from == to => x,
            Value::Held(expr, _) => {
                if let Some(&original) = self.bitcasts.get(&expr) {
                    return self.bitcast(original, to);
                }
                let bitcast = self.reinterpretation(expr, naga_scalar(to));
                let cast = self.compute(to, &[expr], bitcast);
                let cast_expr = self.expr(cast);
                self.bitcasts.insert(cast_expr, x);
                cast
            }
        }
    }

    /// The `U32` words of any scalar, low first.
    pub fn words(&mut self, x: Value) -> Vec<Value> {
        match x {
            _ if x.ty() == Scalar::Bool => vec![self.select(x, 1u32, 0u32)],
            _ if x.ty().bits() == 32 => vec![self.bitcast(x, Scalar::U32)],
            Value::Known(Constant { bits, .. }) => vec![(bits as u32).into(), ((bits >> 32) as u32).into()],
            // Only SPIR-V is sure to have a bitcast between a pair of words and an integer.
            Value::Held(_, ty) if ty.is_integer() && self.dialect != Dialect::SpirV => {
                let high = self.shift_right(x, 32u32);
                vec![self.convert(x, Scalar::U32), self.convert(high, Scalar::U32)]
            }
            Value::Held(expr, ty) => {
                let pair = self.regroup(expr, Lanes(naga_scalar(ty), 1), Lanes(naga::Scalar::U32, 2));
                vec![self.lane(pair, 0, Scalar::U32), self.lane(pair, 1, Scalar::U32)]
            }
        }
    }

    /// The inverse of [`words`](Self::words).
    pub fn of_words(&mut self, words: &[Value], to: Scalar) -> Value {
        match to.bits() {
            1 => self.less(0u32, words[0]),
            32 => self.bitcast(words[0], to),
            _ => self.join_words([words[0], words[1]], to),
        }
    }

    pub fn join_words(&mut self, words: [Value; 2], to: Scalar) -> Value {
        if let [Some(low), Some(high)] = words.map(Value::bits) {
            return Constant::new(to, high << 32 | low).into();
        }
        if to.is_integer() && self.dialect != Dialect::SpirV {
            let [low, high] = words.map(|word| self.unary(UnaryOp::Convert(to), word));
            let high = self.shift_left(high, 32u32);
            return self.or(low, high);
        }
        let pair = self.vector(&words);
        Value::Held(self.regroup(pair, Lanes(naga::Scalar::U32, 2), Lanes(naga_scalar(to), 1)), to)
    }

    /// Reads the low (0) or the high (1) half of a word as an `f16`.
    pub fn half_to_float(&mut self, word: Value, half: u32) -> Value {
        let arg = self.expr(word);
        let fun = MathFunction::Unpack2x16float;
        let pair = self.emit(Expression::Math { fun, arg, arg1: None, arg2: None, arg3: None });
        self.lane(pair, half, Scalar::F32)
    }

    /// naga's own conversion, between types of any width.
    pub fn cast(&mut self, expr: Expr, to: Scalar) -> Value {
        self.compute(to, &[expr], Self::conversion(expr, naga_scalar(to)))
    }

    fn convert(&mut self, x: Value, to: Scalar) -> Value {
        let from = x.ty();
        if from == to {
            return x;
        }
        if from == Scalar::Bool {
            return self.select(x, UnaryOp::Convert(to).apply(true.into()), Value::zero(to));
        }
        if from.is_float() && self.avoids_native(to) {
            return if to == Scalar::F64 { self.f32_to_f64(x) } else { self.float_to_long(x, to) };
        }
        let expr = self.expr(x);
        if from.is_float() || to.is_float() {
            return self.cast(expr, to);
        }
        // The width and the sign change apart, since back ends disagree about which sign extends.
        let resized = match (from, to.bits()) {
            (Scalar::U32, 64) => self.cast(expr, Scalar::U64),
            (Scalar::I32, 64) => self.cast(expr, Scalar::I64),
            (Scalar::U64 | Scalar::I64, 32) => {
                let unsigned = self.bitcast(x, Scalar::U64);
                let unsigned = self.expr(unsigned);
                self.cast(unsigned, Scalar::U32)
            }
            _ => x,
        };
        self.bitcast(resized, to)
    }

    /// Rust's `as` from a float. naga clamps to the last float in range, which may fall short, and ignores NaN.
    fn saturate(&mut self, x: Value, to: Scalar) -> Value {
        let float = |bound: f64| UnaryOp::Convert(x.ty()).apply(bound.into());
        let extreme = |bound: f64| UnaryOp::Convert(to).apply(bound.into());
        let end = 2f64.powi(to.bits() as i32 - i32::from(to.is_signed()));
        let mut result = self.convert(x, to);
        if self.dialect == Dialect::Glsl || self.avoids_native(to) {
            let below = self.less(x, float(if to.is_signed() { -end } else { 0.0 }));
            result = self.select(below, extreme(f64::MIN), result);
        }
        let above = self.binary(BinaryOp::LessEqual, float(end), x);
        result = self.select(above, extreme(f64::MAX), result);
        let nan = self.is_nan(x);
        self.select(nan, Value::zero(to), result)
    }

    /// Tests the bits, which a compiler that assumes there are no NaNs leaves alone.
    pub fn is_nan(&mut self, x: Value) -> Value {
        let words = self.words(x);
        let magnitude = self.and(words[words.len() - 1], u32::MAX >> 1);
        if x.ty() == Scalar::F32 {
            return self.less(f32::INFINITY.to_bits(), magnitude);
        }
        let low_bit = self.binary(BinaryOp::Min, words[0], 1u32);
        let magnitude = self.or(magnitude, low_bit);
        self.less((f64::INFINITY.to_bits() >> 32) as u32, magnitude)
    }

    fn divide(&mut self, op: BinaryOp, a: Value, b: Value) -> Value {
        let ty = a.ty();
        let (one, minus_one) = (Constant::new(ty, 1), Constant::new(ty, u64::MAX));
        let divisor = if b.bits() == Some(0) {
            one.into()
        } else if self.dialect == Dialect::Wgsl && b.bits().is_none() {
            // WGSL defines the bad cases as the IR does.
            b
        } else if ty.is_signed() {
            let mut overflows = self.equal(b, minus_one);
            if overflows.bits() != Some(0) {
                let least = self.equal(a, Constant::new(ty, 1 << (ty.bits() - 1)));
                overflows = self.and(overflows, least);
            }
            let zero = self.equal(b, Value::zero(ty));
            let bad = self.or(zero, overflows);
            self.select(bad, one, b)
        } else {
            self.binary(BinaryOp::Max, b, one)
        };
        let quotient = if self.avoids_native(ty) {
            self.long_quotient(a, divisor)
        } else if op == BinaryOp::Remainder && !ty.is_signed() {
            return self.infix(BinaryOperator::Modulo, a, divisor);
        } else {
            self.infix(BinaryOperator::Divide, a, divisor)
        };
        if op == BinaryOp::Divide {
            return quotient;
        }
        // A native `%` of negative numbers is undefined on Metal and Vulkan.
        let whole = self.multiply(quotient, divisor);
        self.subtract(a, whole)
    }

    /// Whether operations that give this type are taken from [`int64`](super::int64) and [`f64_emulation`](super::f64_emulation).
    fn avoids_native(&self, ty: Scalar) -> bool {
        self.emulates_64_bits && ty.bits() == 64
    }

    fn prefix(&mut self, op: UnaryOperator, x: Value) -> Value {
        let expr = self.expr(x);
        self.compute(x.ty(), &[expr], Expression::Unary { op, expr })
    }

    fn infix(&mut self, op: BinaryOperator, a: Value, b: Value) -> Value {
        use BinaryOperator::{Equal, Less, LessEqual, NotEqual};
        let ty = if matches!(op, Equal | NotEqual | Less | LessEqual) { Scalar::Bool } else { a.ty() };
        let (left, right) = (self.expr(a), self.expr(b));
        self.compute(ty, &[left, right], Expression::Binary { op, left, right })
    }

    fn math_of_two(&mut self, function: MathFunction, ty: Scalar, a: Value, b: Value) -> Value {
        let arguments = [self.expr(a), self.expr(b)];
        self.math(function, ty, &arguments)
    }

    fn math(&mut self, fun: MathFunction, ty: Scalar, arguments: &[Expr]) -> Value {
        let (arg1, arg2) = (arguments.get(1).copied(), arguments.get(2).copied());
        self.compute(ty, arguments, Expression::Math { fun, arg: arguments[0], arg1, arg2, arg3: None })
    }
}

/// The result, where it takes no instruction. Addresses and guards lean on this, so that they need no special cases.
fn without_operation(op: BinaryOp, a: Value, b: Value) -> Option<Value> {
    use BinaryOp::{Add, And, Divide, Multiply, Or, Remainder, ShiftLeft, ShiftRight, Subtract};
    let (constant, other, on_right) = match (a, b) {
        (Value::Known(a), Value::Known(b)) => return Some(op.apply(a, b).into()),
        (_, Value::Known(constant)) => (constant, a, true),
        (Value::Known(constant), _) => (constant, b, false),
        _ => return None,
    };
    if a.ty().is_float() {
        return None;
    }
    let ones = constant == Constant::new(constant.ty, u64::MAX);
    match (op, constant.bits) {
        (Add | Or, 0) | (Multiply, 1) => Some(other),
        (Subtract | ShiftLeft | ShiftRight, 0) | (Divide, 1) if on_right => Some(other),
        (Remainder, 1) if on_right => Some(Value::zero(a.ty())),
        (And | Multiply, 0) => Some(constant.into()),
        (And, _) if ones => Some(other),
        (Or, _) if ones => Some(constant.into()),
        _ => None,
    }
}
