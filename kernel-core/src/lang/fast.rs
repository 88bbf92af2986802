//! The device's own instructions, where Rust's exact result takes more.
//!
//! Each names the inputs for which its result is unspecified: some value of the type, which may differ between devices.
//! For all other inputs the host computes the same, or a result within the stated error. To give a whole kernel the
//! device's own arithmetic, use `#[kernel(fast_math)]`.
//!
//! ```
//! use kernel_core::prelude::*;
//!
//! assert_eq!(fast::max(-1.5, 0.0), 0.0);
//! assert_eq!(fast::round(2.5), 2.0);
//! assert_eq!(fast::to_i32(-7.9), -7);
//! ```

use half::f16;

/// The lesser of two floats. Unspecified if either is NaN, and between `0.0` and `-0.0`.
#[inline]
pub fn min(a: f32, b: f32) -> f32 {
    a.min(b)
}

/// The greater of two floats. Unspecified if either is NaN, and between `0.0` and `-0.0`.
#[inline]
pub fn max(a: f32, b: f32) -> f32 {
    a.max(b)
}

/// `min(max(x, low), high)`, with no check that `low <= high`.
#[inline]
pub fn clamp(x: f32, low: f32, high: f32) -> f32 {
    min(max(x, low), high)
}

/// The nearest integer. Halves go to the even one, where [`f32::round`] takes them away from zero.
#[inline]
pub fn round(x: f32) -> f32 {
    x.round_ties_even()
}

/// `x as u32`. Unspecified for NaN, and where `as` would saturate.
#[inline]
pub fn to_u32(x: f32) -> u32 {
    x as u32
}

/// `x as i32`. Unspecified for NaN, and where `as` would saturate.
#[inline]
pub fn to_i32(x: f32) -> i32 {
    x as i32
}

/// `f16::from_f32(x)`, except that a device may round to either neighbour, and may give zero for a subnormal result.
/// Unspecified for NaN and past the range of `f16`.
#[inline]
pub fn to_f16(x: f32) -> f16 {
    f16::from_f32(x)
}

/// `x.to_f32()`, except that a device may give zero for a subnormal `x`. Unspecified for NaN and the infinities.
#[inline]
pub fn from_f16(x: f16) -> f32 {
    x.to_f32()
}

/// `a / b`, within 3 ULP. Unspecified unless both are finite, and `b` is normal and at most 2^126 in size.
#[inline]
pub fn divide(a: f32, b: f32) -> f32 {
    a / b
}

/// `x.sqrt()`, within 3 ULP. Unspecified unless `x` is finite and not negative.
#[inline]
pub fn sqrt(x: f32) -> f32 {
    x.sqrt()
}

/// `x.exp2()`, within 3 + 2·|x| ULP. Unspecified unless `x` and the result are finite.
#[inline]
pub fn exp2(x: f32) -> f32 {
    x.exp2()
}

/// `x.log2()`, within 3 ULP + 5e-7. Unspecified unless `x` is positive, normal and finite.
#[inline]
pub fn log2(x: f32) -> f32 {
    x.log2()
}

/// `x.sin()`, within 5e-4 from -π to π. Past that the error grows with `x`, by no stated bound.
#[inline]
pub fn sin(x: f32) -> f32 {
    x.sin()
}

/// `x.cos()`, within 5e-4 from -π to π. Past that the error grows with `x`, by no stated bound.
#[inline]
pub fn cos(x: f32) -> f32 {
    x.cos()
}

/// `1.0 / x.sqrt()`, within 2 ULP. Unspecified unless `x` is positive and finite.
#[inline]
pub fn inverse_sqrt(x: f32) -> f32 {
    x.sqrt().recip()
}

/// `base.powf(exponent)`, as precise as `(exponent * base.log2()).exp2()`. Unspecified unless both are finite and
/// `base` is positive.
#[inline]
pub fn powf(base: f32, exponent: f32) -> f32 {
    base.powf(exponent)
}
