// `half::f16` and `half::bf16`, in all that they share. `build.rs` repeats this file with `bf16` for `f16`, and
// `half_formats.rs` has the rest. As on the host, arithmetic is done in `f32` and rounded, so every device has it and gives
// the same bits.

#[rust(half::f16, bare)]
#[rust(crate::f16)]
#[derive(Clone, Copy, Default, Debug)]
struct f16(u16);

impl f16 {
    const ZERO: f16 = f16(0);
    const NEG_ZERO: f16 = f16(0x8000);
    const MIN_POSITIVE_SUBNORMAL: f16 = f16(1);

    fn from_bits(bits: u16) -> f16 { f16(bits) }
    fn to_bits(self) -> u16 { self.0 }
    fn to_le_bytes(self) -> [u8; 2] { self.0.to_le_bytes() }
    fn to_ne_bytes(self) -> [u8; 2] { self.0.to_ne_bytes() }
    fn to_be_bytes(self) -> [u8; 2] { self.0.to_be_bytes() }
    fn from_le_bytes(bytes: [u8; 2]) -> f16 { f16(u16::from_le_bytes(bytes)) }
    fn from_ne_bytes(bytes: [u8; 2]) -> f16 { f16(u16::from_ne_bytes(bytes)) }
    fn from_be_bytes(bytes: [u8; 2]) -> f16 { f16(u16::from_be_bytes(bytes)) }

    fn to_f32_const(self) -> f32 { self.to_f32() }
    fn from_f32_const(value: f32) -> f16 { f16::from_f32(value) }
    fn to_f64(self) -> f64 { self.to_f32() as f64 }

    fn is_nan(self) -> bool { self.0 & 0x7fff > f16::INFINITY.0 }
    fn is_infinite(self) -> bool { self.0 & 0x7fff == f16::INFINITY.0 }
    fn is_finite(self) -> bool { self.0 & 0x7fff < f16::INFINITY.0 }
    fn is_normal(self) -> bool { self.is_finite() & (self.0 & f16::INFINITY.0 != 0) }
    fn is_sign_negative(self) -> bool { self.0 >= 0x8000 }
    fn is_sign_positive(self) -> bool { self.0 < 0x8000 }
    fn copysign(self, sign: f16) -> f16 { f16((self.0 & 0x7fff) | (sign.0 & 0x8000)) }
    fn signum(self) -> f16 { select(self.is_nan(), self, f16::ONE.copysign(self)) }
    fn min(self, other: f16) -> f16 { select(self.is_nan() | (other < self), other, self) }
    fn max(self, other: f16) -> f16 { select(self.is_nan() | (other > self), other, self) }
    fn clamp(self, min: f16, max: f16) -> f16 {
        assert!(min <= max, "clamp needs min <= max");
        select(self < min, min, select(self > max, max, self))
    }
    fn total_cmp(&self, other: &f16) -> Ordering { total_order(&ordered_bits(self.0), &ordered_bits(other.0)) }

    // An integer that compares as the number does, unless that is NaN.
    fn __rank(self) -> i32 {
        let size = (self.0 & 0x7fff) as i32;
        select(self.is_sign_negative(), -size, size)
    }
    fn __is_ordered_with(self, other: f16) -> bool { !(self.is_nan() | other.is_nan()) }
}

impl PartialEq<f16> for f16 {
    fn eq(&self, other: &f16) -> bool { self.__is_ordered_with(*other) & (self.__rank() == other.__rank()) }
}
impl PartialOrd<f16> for f16 {
    fn partial_cmp(&self, other: &f16) -> Option<Ordering> {
        self.__is_ordered_with(*other).then_some(total_order(&self.__rank(), &other.__rank()))
    }
    fn lt(&self, other: &f16) -> bool { self.__is_ordered_with(*other) & (self.__rank() < other.__rank()) }
    fn le(&self, other: &f16) -> bool { self.__is_ordered_with(*other) & (self.__rank() <= other.__rank()) }
    fn gt(&self, other: &f16) -> bool { *other < *self }
    fn ge(&self, other: &f16) -> bool { *other <= *self }
}

impl<T: Float> From<f16> for T {
    fn from(value: f16) -> T { value.to_f32() as T }
}
impl<T: Int> From<T> for f16 {
    fn from(value: T) -> f16 { f16::from_f32(value as f32) }
}

// half keeps a running `f32`, and rounds once.
impl CopiesToSum for f16 {}
impl Sum<f16> for f16 {
    fn sum<I: Iterator<Item = f16>>(items: I) -> f16 {
        f16::from_f32(Iterator::fold(items, -0.0f32, |total: f32, item: f16| total + item.to_f32()))
    }
}
impl Product<f16> for f16 {
    fn product<I: Iterator<Item = f16>>(items: I) -> f16 {
        f16::from_f32(Iterator::fold(items, 1.0f32, |total: f32, item: f16| total * item.to_f32()))
    }
}

impl Neg for f16 {
    type Output = f16;
    fn neg(self) -> f16 { f16(self.0 ^ 0x8000) }
}
impl Add<f16> for f16 {
    type Output = f16;
    fn add(self, rhs: f16) -> f16 { f16::from_f32(self.to_f32() + rhs.to_f32()) }
}
impl AddAssign<f16> for f16 {
    fn add_assign(&mut self, rhs: f16) { *self = *self + rhs; }
}
impl Sub<f16> for f16 {
    type Output = f16;
    fn sub(self, rhs: f16) -> f16 { f16::from_f32(self.to_f32() - rhs.to_f32()) }
}
impl SubAssign<f16> for f16 {
    fn sub_assign(&mut self, rhs: f16) { *self = *self - rhs; }
}
impl Mul<f16> for f16 {
    type Output = f16;
    fn mul(self, rhs: f16) -> f16 { f16::from_f32(self.to_f32() * rhs.to_f32()) }
}
impl MulAssign<f16> for f16 {
    fn mul_assign(&mut self, rhs: f16) { *self = *self * rhs; }
}
impl Div<f16> for f16 {
    type Output = f16;
    fn div(self, rhs: f16) -> f16 { f16::from_f32(self.to_f32() / rhs.to_f32()) }
}
impl DivAssign<f16> for f16 {
    fn div_assign(&mut self, rhs: f16) { *self = *self / rhs; }
}
impl Rem<f16> for f16 {
    type Output = f16;
    fn rem(self, rhs: f16) -> f16 { f16::from_f32(self.to_f32() % rhs.to_f32()) }
}
impl RemAssign<f16> for f16 {
    fn rem_assign(&mut self, rhs: f16) { *self = *self % rhs; }
}
