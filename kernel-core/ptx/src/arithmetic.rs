//! Scalar operations, with the IR's meaning.

use crate::Argument;
use crate::code::{Value, type_name};
use crate::emitter::Emitter;
use kernel_ir::abi::FieldSource;
use kernel_ir::{BinaryOp, Scalar, UnaryOp};
use std::f32::consts::{LN_2, LOG2_E};

impl Emitter<'_> {
    pub fn unary(&mut self, op: UnaryOp, x: Value) -> Value {
        let (code, ty) = (&mut self.code, x.ty());
        let opcode = match op {
            UnaryOp::Negate if ty.is_float() => "neg",
            UnaryOp::Negate => return code.typed("sub", &[Value::zero(ty), x]),
            UnaryOp::Not => return code.bitwise("not", &[x]),
            UnaryOp::Convert(to) => return self.convert(x, to),
            UnaryOp::FastConvert(to) => return self.cvt(".rzi", x, to),
            UnaryOp::Bitcast(to) => return x.cast(to),
            UnaryOp::Opaque => return self.opaque(x),
            UnaryOp::IsNan => return code.compare("nan", x, x),
            UnaryOp::NarrowToBf16 => return code.compute(Scalar::U32, "cvt.rn.bf16x2.f32", &[0f32.into(), x]),
            UnaryOp::HalfToFloat | UnaryOp::WidenF16 => {
                let bits = code.in_register(x);
                return code.compute(Scalar::F32, "cvt.f32.f16", &[bits]);
            }
            UnaryOp::FloatToHalf | UnaryOp::NarrowToF16 => return code.compute(Scalar::U32, "cvt.rn.f16.f32", &[x]),
            UnaryOp::CountOnes => return code.bitwise("popc", &[x]),
            UnaryOp::LeadingZeros => return code.bitwise("clz", &[x]),
            UnaryOp::ReverseBits => return code.bitwise("brev", &[x]),
            UnaryOp::TrailingZeros => {
                let reversed = code.bitwise("brev", &[x]);
                return code.bitwise("clz", &[reversed]);
            }
            UnaryOp::Abs => "abs",
            UnaryOp::Floor => return self.cvt(".rmi", x, ty),
            UnaryOp::Ceil => return self.cvt(".rpi", x, ty),
            UnaryOp::Trunc => return self.cvt(".rzi", x, ty),
            UnaryOp::RoundTiesEven => return self.cvt(".rni", x, ty),
            UnaryOp::Sqrt if !self.kernel.fast_math || ty == Scalar::F64 => "sqrt.rn",
            UnaryOp::Sqrt | UnaryOp::FastSqrt => "sqrt.approx.ftz",
            UnaryOp::InverseSqrt => "rsqrt.approx.ftz",
            UnaryOp::Exp2 => "ex2.approx.ftz",
            UnaryOp::Log2 => "lg2.approx.ftz",
            UnaryOp::Sin => "sin.approx.ftz",
            UnaryOp::Cos => "cos.approx.ftz",
            UnaryOp::Exp => {
                let exponent = code.typed("mul", &[x, LOG2_E.into()]);
                return self.unary(UnaryOp::Exp2, exponent);
            }
            UnaryOp::Ln => {
                let logarithm = self.unary(UnaryOp::Log2, x);
                return self.code.typed("mul", &[logarithm, LN_2.into()]);
            }
            UnaryOp::Tan => {
                let (sine, cosine) = (self.unary(UnaryOp::Sin, x), self.unary(UnaryOp::Cos, x));
                return self.binary(BinaryOp::FastDivide, sine, cosine);
            }
        };
        code.typed(opcode, &[x])
    }

    pub fn binary(&mut self, op: BinaryOp, a: Value, b: Value) -> Value {
        let (code, ty) = (&mut self.code, a.ty());
        // The assembler fuses a product with a sum only if neither names its rounding.
        let is_exact = ty.is_float() && !self.kernel.fast_math;
        let opcode = match op {
            BinaryOp::Add if is_exact => "add.rn",
            BinaryOp::Subtract if is_exact => "sub.rn",
            BinaryOp::Multiply if is_exact => "mul.rn",
            BinaryOp::Add => "add",
            BinaryOp::Subtract => "sub",
            BinaryOp::Multiply if ty.is_float() => "mul",
            BinaryOp::Multiply => "mul.lo",
            BinaryOp::Divide if is_exact && a == 1f32.into() => return code.typed("rcp.rn", &[b]),
            BinaryOp::Divide if is_exact || ty == Scalar::F64 => "div.rn",
            BinaryOp::Divide if ty.is_integer() => return code.divide(op, a, b),
            BinaryOp::Remainder => return code.divide(op, a, b),
            BinaryOp::Divide | BinaryOp::FastDivide => "div.approx.ftz",
            BinaryOp::And => return code.bitwise("and", &[a, b]),
            BinaryOp::Or => return code.or(a, b),
            BinaryOp::Xor => return code.bitwise("xor", &[a, b]),
            BinaryOp::ShiftLeft | BinaryOp::ShiftRight => {
                let amount = match b.known() {
                    Some(amount) => (amount as u32 % ty.bits()).into(),
                    None => code.bitwise("and", &[b, (ty.bits() - 1).into()]),
                };
                let is_left = op == BinaryOp::ShiftLeft;
                return if is_left { code.bitwise("shl", &[a, amount]) } else { code.typed("shr", &[a, amount]) };
            }
            BinaryOp::Equal if ty == Scalar::Bool => {
                let differ = code.bitwise("xor", &[a, b]);
                return code.bitwise("not", &[differ]);
            }
            BinaryOp::Equal => return code.compare("eq", a, b),
            BinaryOp::Less => return code.compare("lt", a, b),
            BinaryOp::LessEqual => return code.compare("le", a, b),
            BinaryOp::Min => "min",
            BinaryOp::Max => "max",
            BinaryOp::Pow => {
                let logarithm = self.unary(UnaryOp::Log2, a);
                let exponent = self.code.typed("mul", &[logarithm, b]);
                return self.unary(UnaryOp::Exp2, exponent);
            }
            BinaryOp::DotU8 => return code.typed("dp4a.u32", &[a, b, Value::zero(ty)]),
            BinaryOp::DotI8 => return code.typed("dp4a.s32", &[a, b, Value::zero(ty)]),
        };
        code.typed(opcode, &[a, b])
    }

    /// Adds to the top word a zero that comes from the launch's parameters.
    fn opaque(&mut self, x: Value) -> Value {
        let (mut words, zero) = (self.code.words(x), self.argument(Argument::Word(FieldSource::Zero)));
        let top = words.last_mut().expect("a number has a word");
        *top = self.code.typed("add", &[*top, zero]);
        self.code.of_words(&words, x.ty())
    }

    /// Rust's `as`.
    fn convert(&mut self, x: Value, to: Scalar) -> Value {
        let from = x.ty();
        if from == Scalar::Bool {
            return self.code.select(x, UnaryOp::Convert(to).apply(true.into()).into(), Value::zero(to));
        }
        match (from.is_float(), to.is_float()) {
            (true, true) | (false, false) if from.bits() == to.bits() => x.cast(to),
            (false, false) => {
                // Both types get the source's sign. Given `cvt.s64.u32` and a shift, the assembler extends a sign.
                let like_source = match (from.is_signed(), to.bits()) {
                    (true, 64) => Scalar::I64,
                    (false, 64) => Scalar::U64,
                    _ => return self.cvt("", x.cast(Scalar::U64), Scalar::U32).cast(to),
                };
                self.cvt("", x, like_source).cast(to)
            }
            (true, true) if to == Scalar::F64 => self.cvt("", x, to),
            (_, true) => self.cvt(".rn", x, to),
            (true, false) => {
                // The instruction saturates, but gives 0 for NaN only from 32 bits to 32.
                let whole = self.cvt(".rzi", x, to);
                if from.bits() == 32 && to.bits() == 32 {
                    return whole;
                }
                let is_nan = self.unary(UnaryOp::IsNan, x);
                self.code.select(is_nan, Value::zero(to), whole)
            }
        }
    }

    fn cvt(&mut self, rounding: &str, x: Value, to: Scalar) -> Value {
        self.code.compute(to, format_args!("cvt{rounding}.{}.{}", type_name(to), type_name(x.ty())), &[x])
    }
}
