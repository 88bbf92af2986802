//! Scalar types, constants, and the operations on them.

use serde::{Deserialize, Serialize};

/// The type of a number in a register. Narrower integers, and the bits of an `f16`, are held extended to 32 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[expect(missing_docs, reason = "each is the Rust type of its name")]
pub enum Scalar {
    Bool,
    U32,
    I32,
    F32,
    U64,
    I64,
    F64,
}

impl Scalar {
    /// The width in a register.
    #[inline]
    pub const fn bits(self) -> u32 {
        match self {
            Self::Bool => 1,
            Self::U32 | Self::I32 | Self::F32 => 32,
            Self::U64 | Self::I64 | Self::F64 => 64,
        }
    }

    /// Whether this is `F32` or `F64`.
    #[inline]
    pub fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }

    /// Whether this is `I32` or `I64`.
    #[inline]
    pub fn is_signed(self) -> bool {
        matches!(self, Self::I32 | Self::I64)
    }

    /// Whether this is an integer of either sign.
    #[inline]
    pub fn is_integer(self) -> bool {
        !self.is_float() && self != Self::Bool
    }
}

/// A known scalar.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Constant {
    /// Its type.
    pub ty: Scalar,
    /// Its bits. Those above the type's width are zero.
    pub bits: u64,
}

impl Constant {
    /// The constant with the low bits of `bits`.
    #[inline]
    pub fn new(ty: Scalar, bits: u64) -> Self {
        Self { ty, bits: bits & (u64::MAX >> (64 - ty.bits())) }
    }

    /// The value of an integer or a `Bool`.
    #[inline]
    pub fn integer(self) -> i128 {
        match self.ty {
            Scalar::I32 => i128::from(self.bits as i32),
            Scalar::I64 => i128::from(self.bits as i64),
            _ => i128::from(self.bits),
        }
    }

    /// The value of a float.
    #[inline]
    pub fn float(self) -> f64 {
        match self.ty {
            Scalar::F32 => f64::from(f32::from_bits(self.bits as u32)),
            _ => f64::from_bits(self.bits),
        }
    }
}

macro_rules! constant_from {
    ($($rust:ty => $scalar:ident, $bits:expr;)*) => {$(
        impl From<$rust> for Constant {
            #[inline]
            fn from(value: $rust) -> Self {
                Self::new($crate::Scalar::$scalar, $bits(value))
            }
        }

        impl From<$rust> for crate::Operand {
            fn from(value: $rust) -> Self {
                Self::Constant(value.into())
            }
        }
    )*};
}

constant_from! {
    bool => Bool, u64::from;
    u32 => U32, u64::from;
    i32 => I32, |value| value as u64;
    u64 => U64, u64::from;
    i64 => I64, |value| value as u64;
    f32 => F32, |value: f32| u64::from(value.to_bits());
    f64 => F64, f64::to_bits;
}

/// An operation on one scalar. The result has the operand's type unless the variant names another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[expect(missing_docs, reason = "the rest are the Rust methods of their names, with the host's results")]
pub enum UnaryOp {
    /// Wraps for integers, signed or not.
    Negate,
    /// The number itself, in a form that no driver's compiler sees through. Only legalisation writes it.
    Opaque,
    /// On integers and `Bool`.
    Not,
    /// Rust's `as`: saturates, and NaN gives 0. `Bool` converts to 0 or 1, and nothing converts to it.
    Convert(Scalar),
    /// Between types of one width.
    Bitcast(Scalar),
    /// A float to an integer in one instruction. Unspecified for NaN and out of range.
    FastConvert(Scalar),
    /// The low 16 bits of a `U32`, read as an `f16`, to `F32`. A device may take a subnormal for zero.
    HalfToFloat,
    /// `F32` to the bits of an `f16` in a `U32`, rounded as the device likes.
    FloatToHalf,
    /// As `HalfToFloat`, but exact. Only a NaN's bits are the device's choice, as for the next two.
    WidenF16,
    /// `F32` to the bits of the nearest `f16` in a `U32`, ties to even.
    NarrowToF16,
    /// `F32` to the bits of the nearest `bf16` in a `U32`, ties to even.
    NarrowToBf16,
    /// `U32` only, as are the next three.
    CountOnes,
    LeadingZeros,
    TrailingZeros,
    ReverseBits,
    /// Floats only, as are all that follow.
    Abs,
    Floor,
    Ceil,
    Trunc,
    RoundTiesEven,
    Sqrt,
    /// Tests the bits, so a driver that assumes there is no NaN still gives the truth. The result is a `Bool`.
    IsNan,
    /// The device's own approximation, on `F32` only, as are all that follow.
    FastSqrt,
    InverseSqrt,
    Exp,
    Exp2,
    Ln,
    Log2,
    Sin,
    Cos,
    Tan,
}

/// An operation on two scalars of one type, except that a shift's amount is a `U32`. Integers wrap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[expect(missing_docs, reason = "the rest are the Rust operators of their names")]
pub enum BinaryOp {
    Add,
    Subtract,
    Multiply,
    /// An integer divisor of 0, and `MIN / -1`, give the dividend. A [`Check`](crate::Op::Check) comes first.
    Divide,
    /// 0 where [`Divide`](Self::Divide) gives the dividend. Integers only.
    Remainder,
    /// On integers and `Bool`, as are the next two.
    And,
    Or,
    Xor,
    /// The amount is masked to the width.
    ShiftLeft,
    /// The amount is masked to the width. Arithmetic for signed types.
    ShiftRight,
    /// On every type. There is no "not equal": negate this, which is also right for NaN.
    Equal,
    /// On numbers. There is no "greater": swap the operands.
    Less,
    LessEqual,
    /// For floats, unspecified if either is NaN, and between zeros of both signs.
    Min,
    /// See [`Min`](Self::Min).
    Max,
    /// The device's own approximation, on `F32` only. Unspecified for a divisor past 2^126 in size.
    FastDivide,
    /// The device's own approximation, on `F32` only. Unspecified unless the base is positive.
    Pow,
    /// The dot product of the four unsigned bytes of two `U32`.
    DotU8,
    /// The dot product of the four signed bytes of two `I32`.
    DotI8,
}

impl UnaryOp {
    /// The type of the result.
    #[inline]
    pub fn result(self, operand: Scalar) -> Scalar {
        match self {
            Self::Convert(to) | Self::Bitcast(to) | Self::FastConvert(to) => to,
            Self::HalfToFloat | Self::WidenF16 => Scalar::F32,
            Self::FloatToHalf | Self::NarrowToF16 | Self::NarrowToBf16 => Scalar::U32,
            Self::IsNan => Scalar::Bool,
            _ => operand,
        }
    }
}

impl BinaryOp {
    /// The type of the result.
    #[inline]
    pub fn result(self, left: Scalar) -> Scalar {
        match self {
            Self::Equal | Self::Less | Self::LessEqual => Scalar::Bool,
            _ => left,
        }
    }
}
