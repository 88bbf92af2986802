//! What each operation computes. Constant folding, the static checks and the executor all rest on this.

use crate::{BinaryOp, Constant, Scalar, UnaryOp};

/// Applies the same expression at the precision of a float constant.
macro_rules! at_precision {
    (|$first:ident $(, $rest:ident)*| $body:expr) => {
        if $first.ty == Scalar::F32 {
            let $first = f32::from_bits($first.bits as u32);
            $(let $rest = f32::from_bits($rest.bits as u32);)*
            Constant::from($body)
        } else {
            let $first = f64::from_bits($first.bits);
            $(let $rest = f64::from_bits($rest.bits);)*
            Constant::from($body)
        }
    };
}

impl UnaryOp {
    /// The result for a known operand.
    #[inline]
    pub fn apply(self, x: Constant) -> Constant {
        let word = x.bits as u32;
        match self {
            Self::Negate if x.ty.is_float() => at_precision!(|x| -x),
            Self::Negate => Constant::new(x.ty, x.bits.wrapping_neg()),
            Self::Not => Constant::new(x.ty, !x.bits),
            Self::Convert(to) | Self::FastConvert(to) => convert(x, to),
            Self::Bitcast(to) => Constant::new(to, x.bits),
            Self::HalfToFloat | Self::WidenF16 => half::f16::from_bits(word as u16).to_f32().into(),
            Self::NarrowToBf16 => u32::from(half::bf16::from_f32(f32::from_bits(word)).to_bits()).into(),
            Self::FloatToHalf | Self::NarrowToF16 => {
                u32::from(half::f16::from_f32(f32::from_bits(word)).to_bits()).into()
            }
            Self::CountOnes => word.count_ones().into(),
            Self::LeadingZeros => word.leading_zeros().into(),
            Self::TrailingZeros => word.trailing_zeros().into(),
            Self::ReverseBits => word.reverse_bits().into(),
            Self::Abs => at_precision!(|x| x.abs()),
            Self::Floor => at_precision!(|x| x.floor()),
            Self::Ceil => at_precision!(|x| x.ceil()),
            Self::Trunc => at_precision!(|x| x.trunc()),
            Self::RoundTiesEven => at_precision!(|x| x.round_ties_even()),
            Self::Sqrt | Self::FastSqrt => at_precision!(|x| x.sqrt()),
            Self::IsNan => x.float().is_nan().into(),
            Self::Opaque => x,
            Self::InverseSqrt => at_precision!(|x| x.sqrt().recip()),
            Self::Exp => at_precision!(|x| x.exp()),
            Self::Exp2 => at_precision!(|x| x.exp2()),
            Self::Ln => at_precision!(|x| x.ln()),
            Self::Log2 => at_precision!(|x| x.log2()),
            Self::Sin => at_precision!(|x| x.sin()),
            Self::Cos => at_precision!(|x| x.cos()),
            Self::Tan => at_precision!(|x| x.tan()),
        }
    }
}

#[inline]
fn convert(x: Constant, to: Scalar) -> Constant {
    match (x.ty.is_float(), to) {
        (true, Scalar::U32) => (x.float() as u32).into(),
        (true, Scalar::I32) => (x.float() as i32).into(),
        (true, Scalar::U64) => (x.float() as u64).into(),
        (true, Scalar::I64) => (x.float() as i64).into(),
        (true, Scalar::F32) => (x.float() as f32).into(),
        (true, _) => x.float().into(),
        (false, Scalar::F32) => (x.integer() as f32).into(),
        (false, Scalar::F64) => (x.integer() as f64).into(),
        (false, _) => Constant::new(to, x.integer() as u64),
    }
}

impl BinaryOp {
    /// The result for known operands.
    #[inline]
    pub fn apply(self, a: Constant, b: Constant) -> Constant {
        if a.ty.is_float() { self.on_floats(a, b) } else { self.on_integers(a, b) }
    }

    #[inline]
    fn on_floats(self, a: Constant, b: Constant) -> Constant {
        match self {
            Self::Add => at_precision!(|a, b| a + b),
            Self::Subtract => at_precision!(|a, b| a - b),
            Self::Multiply => at_precision!(|a, b| a * b),
            Self::Divide | Self::FastDivide => at_precision!(|a, b| a / b),
            Self::Equal => at_precision!(|a, b| a == b),
            Self::Less => at_precision!(|a, b| a < b),
            Self::LessEqual => at_precision!(|a, b| a <= b),
            Self::Min => at_precision!(|a, b| a.min(b)),
            Self::Max => at_precision!(|a, b| a.max(b)),
            Self::Pow => at_precision!(|a, b| a.powf(b)),
            _ => unreachable!("{self:?} takes no floats"),
        }
    }

    #[inline]
    fn on_integers(self, a: Constant, b: Constant) -> Constant {
        let (x, y) = (a.integer(), b.integer());
        let amount = b.bits as u32 & (a.ty.bits() - 1);
        let dot = |byte: fn(u8) -> i128| (0..4).map(|i| byte((x >> (8 * i)) as u8) * byte((y >> (8 * i)) as u8)).sum();
        let result = match self {
            Self::Add => x + y,
            Self::Subtract => x - y,
            Self::Multiply => x.wrapping_mul(y),
            Self::Divide => x.checked_div(y).unwrap_or(x),
            Self::Remainder => x.checked_rem(y).unwrap_or(0),
            Self::And => x & y,
            Self::Or => x | y,
            Self::Xor => x ^ y,
            Self::ShiftLeft => x << amount,
            Self::ShiftRight => x >> amount,
            Self::Equal => (x == y).into(),
            Self::Less => (x < y).into(),
            Self::LessEqual => (x <= y).into(),
            Self::Min => x.min(y),
            Self::Max => x.max(y),
            Self::DotU8 => dot(i128::from),
            Self::DotI8 => dot(|byte| (byte as i8).into()),
            Self::FastDivide | Self::Pow => unreachable!("{self:?} takes no integers"),
        };
        Constant::new(self.result(a.ty), result as u64)
    }
}

impl Constant {
    /// `self * b + c` on floats, rounded once.
    #[inline]
    pub fn mul_add(self, b: Self, c: Self) -> Self {
        let a = self;
        at_precision!(|a, b, c| a.mul_add(b, c))
    }
}
