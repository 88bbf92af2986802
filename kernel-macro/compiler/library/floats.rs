// What `f32` and `f64` have in common. NaN is found by its bits, because drivers assume that `x == x`.

impl f32 {
    const RADIX: u32 = 2;
    const MANTISSA_DIGITS: u32 = 24;
    const DIGITS: u32 = 6;
    const MIN_EXP: i32 = -125;
    const MAX_EXP: i32 = 128;
    const EPSILON: f32 = 1.1920929e-7;
    const MIN_POSITIVE: f32 = 1.17549435e-38;
    const MAX: f32 = 3.40282347e38;
    const MIN: f32 = -3.40282347e38;
    const INFINITY: f32 = bitcast::<u32, f32>(0x7f80_0000);
    const NEG_INFINITY: f32 = bitcast::<u32, f32>(0xff80_0000);
    const NAN: f32 = bitcast::<u32, f32>(0x7fc0_0000);
    fn to_bits(self) -> u32 { bitcast::<f32, u32>(self) }
    fn from_bits(bits: u32) -> f32 { bitcast::<u32, f32>(bits) }
    fn is_nan(self) -> bool { bitcast::<f32, u32>(self) & 0x7fff_ffff > 0x7f80_0000 }
    fn __magnitude_bits(self) -> u32 { bitcast::<f32, u32>(self) & 0x7fff_ffff }
    fn floor(self) -> f32 { raw_floor(self) }
    fn ceil(self) -> f32 { raw_ceil(self) }
    fn trunc(self) -> f32 { raw_trunc(self) }
    fn round_ties_even(self) -> f32 { raw_round_ties_even(self) }
    fn to_degrees(self) -> f32 { self * 57.29577951308232 }
    fn to_radians(self) -> f32 { self * (F32_PI / 180.0) }
}

impl f64 {
    const RADIX: u32 = 2;
    const MANTISSA_DIGITS: u32 = 53;
    const DIGITS: u32 = 15;
    const MIN_EXP: i32 = -1021;
    const MAX_EXP: i32 = 1024;
    const EPSILON: f64 = 2.220446049250313e-16;
    const MIN_POSITIVE: f64 = 2.2250738585072014e-308;
    const MAX: f64 = 1.7976931348623157e308;
    const MIN: f64 = -1.7976931348623157e308;
    const INFINITY: f64 = bitcast::<u64, f64>(0x7ff0_0000_0000_0000);
    const NEG_INFINITY: f64 = bitcast::<u64, f64>(0xfff0_0000_0000_0000);
    const NAN: f64 = bitcast::<u64, f64>(0x7ff8_0000_0000_0000);
    fn to_bits(self) -> u64 { bitcast::<f64, u64>(self) }
    fn from_bits(bits: u64) -> f64 { bitcast::<u64, f64>(bits) }
    fn is_nan(self) -> bool { self.__magnitude_bits() > 0x7ff0_0000_0000_0000 }
    fn __magnitude_bits(self) -> u64 { bitcast::<f64, u64>(self) & 0x7fff_ffff_ffff_ffff }
    fn floor(self) -> f64 { raw_floor(self) }
    fn ceil(self) -> f64 { raw_ceil(self) }
    // lavapipe's own versions of these two are wrong for an `f64`.
    fn trunc(self) -> f64 { raw_floor(raw_abs(self)).copysign(self) }
    fn round_ties_even(self) -> f64 {
        let below = raw_floor(raw_abs(self));
        let (excess, odd) = (raw_abs(self) - below, raw_floor(0.5 * below) != 0.5 * below);
        select((excess > 0.5) | ((excess == 0.5) & odd), below + 1.0, below).copysign(self)
    }
    fn to_degrees(self) -> f64 { self * (180.0 / F64_PI) }
    fn to_radians(self) -> f64 { self * (F64_PI / 180.0) }
}

impl<T: Float> T {
    fn is_infinite(self) -> bool { self.__magnitude_bits() == T::INFINITY.to_bits() }
    fn is_finite(self) -> bool { self.__magnitude_bits() < T::INFINITY.to_bits() }
    fn is_normal(self) -> bool { self.is_finite() & (self.__magnitude_bits() >= T::MIN_POSITIVE.to_bits()) }
    fn is_subnormal(self) -> bool { self.__magnitude_bits() - 1 < T::MIN_POSITIVE.to_bits() - 1 }
    fn is_sign_negative(self) -> bool { self.to_bits().cast_signed() < 0 }
    fn is_sign_positive(self) -> bool { self.to_bits().cast_signed() >= 0 }
    fn total_cmp(&self, other: &T) -> Ordering {
        total_order(&ordered_bits(self.to_bits()), &ordered_bits(other.to_bits()))
    }

    fn abs(self) -> T { raw_abs(self) }
    fn copysign(self, sign: T) -> T {
        T::from_bits(self.__magnitude_bits() | (sign.to_bits() ^ sign.__magnitude_bits()))
    }
    fn signum(self) -> T { select(self.is_nan(), self, (1.0 as T).copysign(self)) }
    fn min(self, other: T) -> T { select((other < self) | self.is_nan(), other, self) }
    fn max(self, other: T) -> T { select((other > self) | self.is_nan(), other, self) }
    fn clamp(self, min: T, max: T) -> T {
        assert!(min <= max, "clamp needs min <= max, but min is {} and max is {}", min, max);
        select(self.is_nan(), self, select(self < min, min, select(self > max, max, self)))
    }

    // It adds the float just below a half, or that very float would round up.
    fn round(self) -> T { (self + (0.5 - 0.25 * T::EPSILON).copysign(self)).trunc() }
    fn fract(self) -> T { self - self.trunc() }

    fn recip(self) -> T { 1.0 / self }
    fn sqrt(self) -> T { raw_sqrt(self) }
    fn mul_add(self, a: T, b: T) -> T { raw_mul_add(self, a, b) }
    fn midpoint(self, other: T) -> T {
        let safe = raw_max(raw_abs(self), raw_abs(other)) <= 0.5 * T::MAX;
        select(safe, (self + other) * 0.5, self * 0.5 + other * 0.5)
    }
    fn rem_euclid(self, rhs: T) -> T {
        let remainder = self % rhs;
        select(remainder < 0.0, remainder + raw_abs(rhs), remainder)
    }
    fn div_euclid(self, rhs: T) -> T {
        let quotient = (self / rhs).trunc();
        select(self % rhs < 0.0, quotient - select(rhs > 0.0, 1.0 as T, -1.0), quotient)
    }
    // A constant exponent unrolls to its few products.
    fn powi(self, exponent: i32) -> T {
        let bits = exponent.unsigned_abs();
        let (mut power, mut square) = (1.0 as T, self);
        counted_loop((32 - raw_leading_zeros(bits)) as usize, |bit: usize| {
            power = select((bits >> bit) & 1 == 1, power * square, power);
            square *= square;
        });
        select(exponent < 0, 1.0 / power, power)
    }
    fn next_up(self) -> T {
        let bits = self.to_bits();
        let next = select(self.__magnitude_bits() == 0, 1, select(self.is_sign_negative(), bits - 1, bits + 1));
        select(self.is_nan() | (bits == T::INFINITY.to_bits()), self, T::from_bits(next))
    }
    fn next_down(self) -> T { flip_sign(flip_sign(self).next_up()) }
}

// Negation on the bits, which keeps subnormals where a device's own would not.
fn flip_sign<T>(x: T) -> T { T::from_bits(x.to_bits() ^ T::NEG_INFINITY.to_bits() ^ T::INFINITY.to_bits()) }

// A float's bits as a signed integer that sorts as `total_cmp` does.
fn ordered_bits<B>(bits: B) -> B::Signed {
    let signed = bits as B::Signed;
    select(signed < 0, signed ^ (B::MAX >> 1) as B::Signed, signed)
}

fn float_remainder<T>(a: T, b: T) -> T {
    let (x, y) = (a.__magnitude_bits(), b.__magnitude_bits());
    let invalid = !a.is_finite() | b.is_nan() | (y == 0);
    let remainder = remainder_of_bits(select(invalid, 0, x), raw_max(y, 1), T::MANTISSA_DIGITS - 1);
    select(invalid, T::NAN, T::from_bits(remainder).copysign(a))
}

// The exact remainder of two positive floats, by long division of their significands, eight bits at a time.
fn remainder_of_bits<B>(x: B, y: B, fraction_bits: u32) -> B {
    // Each float is `significand << scale` of the smallest subnormal.
    let (x_scale, y_scale) = (raw_max((x >> fraction_bits) as u32, 1) - 1, raw_max((y >> fraction_bits) as u32, 1) - 1);
    let divisor = y - ((y_scale as B) << fraction_bits);
    let mut left = raw_remainder(x - ((x_scale as B) << fraction_bits), divisor);
    let gap = x_scale.saturating_sub(y_scale);
    counted_loop(((gap + 7) / 8) as usize, |step: usize| {
        left = raw_remainder(left << raw_min(gap - 8 * step as u32, 8), divisor);
    });
    let shift = raw_min(left.leading_zeros() - (B::BITS - 1 - fraction_bits), y_scale);
    select(x < y, x, select(left == 0, 0, (left << shift) + (((y_scale - shift) as B) << fraction_bits)))
}
