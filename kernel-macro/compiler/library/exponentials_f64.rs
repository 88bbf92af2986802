// Exponentials, logarithms, powers and hyperbolic functions of `f64`, each within 4 ULP over its whole range.
//
// No device has instructions for them, so `fast_math` kernels use these too. The polynomials are Chebyshev fits. Every
// bound holds whether or not the device fuses `mul_add`.

impl f64 {
    fn exp(self) -> f64 { scaled_exponential_f64(self, 0.0, 0) }
    fn exp2(self) -> f64 {
        let x = within(self, -1080.0, 1030.0);
        let n = nearest_whole(x);
        let (high, low) = double_double_product((x - n, 0.0), (0.6931471805599453, 2.3190468138462996e-17));
        times_power_of_two_f64(1.0 + exp_m1_near_zero(high, low), raw_convert::<f64, i32>(n))
    }
    // It doubles last, since `2^n` alone may overflow where the result does not.
    fn exp_m1(self) -> f64 {
        let (n, grown) = reduced_exponential_f64(within(self, -40.0, 710.0), 0.0);
        let half = power_of_two_f64(n - 1);
        select(raw_abs(self) < 1e-18, self, select(n == 0, grown, 2.0 * half.mul_add(grown, half - 0.5)))
    }

    fn ln(self) -> f64 { logarithm(self, natural_logarithm_f64(self, 0.0)) }
    fn log2(self) -> f64 {
        let (exponent, mantissa) = around_one_f64(self);
        logarithm(self, ln_of_mantissa(mantissa, 0.0).mul_add(F64_LOG2_E, exponent as f64))
    }
    // The extra precision makes the logarithm of each power of ten a whole number.
    fn log10(self) -> f64 {
        logarithm(self, double_double_product(double_double_ln(self), (0.4342944819032518, 1.098319650216765e-17)).0)
    }
    // The errors of both logarithms add up, so each is rounded from extra precision.
    fn log(self, base: f64) -> f64 {
        logarithm(self, double_double_ln(self).0) / logarithm(base, double_double_ln(base).0)
    }
    // `ln(sum + lost)` is close to `ln(sum) + lost / sum`, where `lost` is what rounding took from `1 + self`.
    fn ln_1p(self) -> f64 {
        let sum = 1.0 + self;
        let correction = select(sum < 1e15, (self - (sum - 1.0)) / sum, 0.0);
        select(raw_abs(self) < 1e-18, self, logarithm(sum, natural_logarithm_f64(sum, correction)))
    }

    // Past 10^20, an exponent takes every base but one out of range.
    fn powf(self, exponent: f64) -> f64 {
        let log = double_double_ln(f64::from_bits(self.__magnitude_bits()));
        let (high, low) = double_double_product(log, (within(exponent, -1e20, 1e20), 0.0));
        signed_power(self, exponent, scaled_exponential_f64(high, select(raw_abs(high) < 750.0, low, 0.0), 0))
    }
    // Two steps of Newton's method mend an estimate in `f32`. The second is so exact that a cube gives its very root.
    fn cbrt(self) -> f64 {
        let (exponent, mantissa) = around_one_f64(f64::from_bits(self.__magnitude_bits()));
        let third = raw_divide((exponent + 1200) as u32, 3) as i32 - 400;
        let x = mantissa * power_of_two_f64(exponent - 3 * third);
        let estimate = raw_exp2(raw_log2(x as f32) * 0.33333334) as f64;
        let near = (2.0 * estimate + x / (estimate * estimate)) * 0.3333333333333333;
        let cube = double_double_product(two_product(near, near), (near, 0.0));
        let root = near - ((cube.0 - x) + cube.1) / (3.0 * near * near);
        select(self.is_finite() & (self.__magnitude_bits() != 0), (root * power_of_two_f64(third)).copysign(self), self)
    }
    // Scaling by a power of two is exact, and keeps the squares in range.
    fn hypot(self, other: f64) -> f64 {
        let field = raw_max(high_word(self.__magnitude_bits()), high_word(other.__magnitude_bits())) >> 20;
        let exponent = raw_min(raw_max(field, 1), 2045) as i32 - 1023;
        let (x, y) = (self * power_of_two_f64(-exponent), other * power_of_two_f64(-exponent));
        let length = raw_sqrt(x.mul_add(x, y * y)) * power_of_two_f64(exponent);
        select(self.is_infinite() | other.is_infinite(), f64::INFINITY, length)
    }

    fn sinh(self) -> f64 {
        let size = raw_abs(self);
        let half = scaled_exponential_f64(size, 0.0, -1);
        select(size < 1.0, sinh_below_one(size), half - 0.25 / within(half, 0.0, 1e18)).copysign(self)
    }
    fn cosh(self) -> f64 {
        let half = scaled_exponential_f64(raw_abs(self), 0.0, -1);
        half + 0.25 / within(half, 0.0, 1e18)
    }
    fn tanh(self) -> f64 {
        let grown = (2.0 * within(raw_abs(self), 0.0, 20.0)).exp_m1();
        select(raw_abs(self) < 1e-9, self, (grown / (grown + 2.0)).copysign(self))
    }
    // In these two, a large argument is doubled by adding `ln 2`, since the double may overflow.
    fn asinh(self) -> f64 {
        let x = raw_abs(self);
        let above_one = x + x * x / (1.0 + raw_sqrt(x.mul_add(x, 1.0)));
        (select(x > 1e9, x - 1.0, above_one).ln_1p() + select(x > 1e9, F64_LN_2, 0.0)).copysign(self)
    }
    fn acosh(self) -> f64 {
        let above = self - 1.0;
        let above_one = above + raw_sqrt(above.mul_add(above, 2.0 * above));
        let angle = select(self > 1e9, above, above_one).ln_1p() + select(self > 1e9, F64_LN_2, 0.0);
        select(self >= 1.0, angle, f64::NAN)
    }
    fn atanh(self) -> f64 {
        let x = raw_abs(self);
        let angle = select(x < 1e-9, x, 0.5 * (2.0 * x / (1.0 - x)).ln_1p());
        select(x > 1.0, f64::NAN, angle.copysign(self))
    }
}

// Horner's rule. The coefficient of the highest power comes first.
fn polynomial<const N: usize>(x: f64, coefficients: [f64; N]) -> f64 {
    let mut sum = coefficients[0];
    counted_loop(N - 1, |i: usize| { sum = sum.mul_add(x, coefficients[i + 1]); });
    sum
}

// A reduction does not care which way a tie goes, and this is cheaper than `round_ties_even`.
fn nearest_whole(x: f64) -> f64 { raw_floor(x + 0.5) }

// `2^n`, for `n` from -1022 to 1023.
fn power_of_two_f64(n: i32) -> f64 { f64::from_bits((((n + 1023) << 20) as u32 as u64) << 32) }

// `x * 2^n`, for an `x` near one. It takes two steps, since the power alone may be out of range.
fn times_power_of_two_f64(x: f64, n: i32) -> f64 { x * power_of_two_f64(n >> 1) * power_of_two_f64(n - (n >> 1)) }

// `ln 2` in two parts. The first has 40 bits, so its product with an exponent is exact.
const LN_2_HIGH: f64 = 0.6931471805592082;
const LN_2_LOW: f64 = 7.371002565167799e-13;

// `e^(r + low) - 1`, for an `r` within `ln 2 / 2` of zero and a `low` below its last place.
fn exp_m1_near_zero(r: f64, low: f64) -> f64 {
    let tail = polynomial(r, [
        2.091499245327924e-9, 2.510564479145537e-8, 2.755727290616548e-7, 2.755725436822675e-6,
        2.4801587326131077e-5, 0.00019841269875637497, 0.0013888888888883581, 0.0083333333333259,
        0.04166666666666667, 0.1666666666666667, 0.5,
    ]);
    r + (r * r).mul_add(tail, low.mul_add(r, low))
}

// `n` and `e^r - 1`, where `x + low = n ln 2 + r` and `r` is small (Cody and Waite's reduction).
fn reduced_exponential_f64(x: f64, low: f64) -> (i32, f64) {
    let n = nearest_whole(x * F64_LOG2_E);
    let (r, lost) = two_sum(n.mul_add(-LN_2_HIGH, x), n.mul_add(-LN_2_LOW, low));
    (raw_convert::<f64, i32>(n), exp_m1_near_zero(r, lost))
}

// `e^(x + low) * 2^shift`.
fn scaled_exponential_f64(x: f64, low: f64, shift: i32) -> f64 {
    let (n, grown) = reduced_exponential_f64(within(x, -750.0, 712.0), low);
    times_power_of_two_f64(1.0 + grown, n + shift)
}

fn sinh_below_one(x: f64) -> f64 {
    let tail = polynomial(x * x, [
        7.746178593018827e-13, 1.6057679623801638e-10, 2.5052117695907823e-8, 2.7557319191381816e-6,
        0.00019841269841324198, 0.008333333333333299, 0.16666666666666666,
    ]);
    (x * x * x).mul_add(tail, x)
}

// A positive `x` as an exponent of two, and a mantissa between the roots of a half and of two.
fn around_one_f64(x: f64) -> (i32, f64) {
    // A subnormal's bits count multiples of 2^-1074. As the fraction of 2^52, they are that count past it.
    let is_subnormal = high_word(x.to_bits()) < 0x0010_0000;
    let count = f64::from_bits(x.to_bits() | 0x4330_0000_0000_0000) - 4503599627370496.0;
    let bits = select(is_subnormal, count, x).to_bits();
    let exponent = (high_word(bits) as i32 - 0x3fe6_a09e) >> 20;
    (exponent - select(is_subnormal, 1074, 0), f64::from_bits(bits - (((exponent << 20) as u32 as u64) << 32)))
}

// With `s = (m - 1) / (m + 1)` and `z = s²`, `ln m` is `2s + 2/3 s³ + s⁵ · logarithm_tail(z)`.
fn logarithm_tail(z: f64) -> f64 {
    polynomial(z, [
        0.11725771221811145, 0.11705988156500907, 0.13334813971292003, 0.15384594791762352, 0.1818181833699257,
        0.2222222222164882, 0.2857142857142938, 0.4,
    ])
}

// `ln m + correction`, for a mantissa from `around_one_f64`. `2s` is written `f - s f`, whose larger part is exact.
fn ln_of_mantissa(m: f64, correction: f64) -> f64 {
    let (f, s) = (m - 1.0, (m - 1.0) / (m + 1.0));
    let z = s * s;
    f + s.mul_add(z.mul_add(logarithm_tail(z).mul_add(z, 0.6666666666666666), -f), correction)
}

// `ln x + correction`, for a positive `x`.
fn natural_logarithm_f64(x: f64, correction: f64) -> f64 {
    let (exponent, mantissa) = around_one_f64(x);
    (exponent as f64).mul_add(LN_2_HIGH, ln_of_mantissa(mantissa, (exponent as f64).mul_add(LN_2_LOW, correction)))
}

// `ln x` to about 64 bits, for a positive `x`. A power needs that many, since its exponent magnifies the error.
fn double_double_ln(x: f64) -> (f64, f64) {
    let (exponent, m) = around_one_f64(x);
    let divisor = two_sum(m, 1.0);
    let reciprocal = 1.0 / divisor.0;
    let high = (m - 1.0) * reciprocal;
    let reached = double_double_product(divisor, (high, 0.0));
    let s = fast_two_sum(high, (((m - 1.0) - reached.0) - reached.1) * reciprocal);
    let z = double_double_product(s, s);
    let factor = double_double_sum((0.6666666666666666, 3.700743415417188e-17), (z.0 * logarithm_tail(z.0), 0.0));
    let of_mantissa = double_double_product(s, double_double_sum((2.0, 0.0), double_double_product(z, factor)));
    double_double_sum(fast_two_sum(exponent as f64 * LN_2_HIGH, exponent as f64 * LN_2_LOW), of_mantissa)
}
