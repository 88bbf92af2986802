// Exponentials, logarithms, powers and hyperbolic functions of `f32`, each within 4 ULP over its whole range.
//
// A device's own instructions are far less accurate than that, so only a `fast_math` kernel uses them. The polynomials
// are minimax fits. Every bound holds whether or not the device fuses `mul_add`.

impl f32 {
    fn exp(self) -> f32 {
        if fast_math() { raw_exp(self) } else { scaled_exponential(self, 0) }
    }
    fn exp2(self) -> f32 {
        if fast_math() { raw_exp2(self) } else { exp2_of_sum(within(self, -151.0, 129.0), 0.0) }
    }
    // It doubles last, since `2^n` alone may overflow where the result does not.
    fn exp_m1(self) -> f32 {
        let (n, grown) = reduced_exponential(within(self, -20.0, 89.0));
        let half = power_of_two(n - 1);
        select(raw_abs(self) < 1e-9, self, select(n == 0, grown, 2.0 * half.mul_add(grown, half - 0.5)))
    }

    fn ln(self) -> f32 {
        logarithm(self, if fast_math() { raw_ln(self) } else { natural_logarithm(self, 0.0) })
    }
    fn log2(self) -> f32 {
        if fast_math() {
            return logarithm(self, raw_log2(self));
        }
        let (exponent, mantissa) = around_one(self);
        logarithm(self, ln_1p_near_zero(mantissa - 1.0).mul_add(F32_LOG2_E, exponent as f32))
    }
    // The extra precision makes the logarithm of each power of ten a whole number.
    fn log10(self) -> f32 {
        if fast_math() {
            return self.log2() * F32_LOG10_2;
        }
        let (high, low) = split_product(split_log2(self), (0.301025390625, 4.605039e-6));
        logarithm(self, high + low)
    }
    fn log(self, base: f32) -> f32 { self.ln() / base.ln() }
    // `ln(sum + lost)` is close to `ln(sum) + lost / sum`, where `lost` is what rounding took from `1 + self`.
    fn ln_1p(self) -> f32 {
        let sum = 1.0 + self;
        let correction = select(sum < 1e9, raw_fast_divide(self - (sum - 1.0), sum), 0.0);
        let (above, near) = (logarithm(sum, natural_logarithm(sum, correction)), ln_1p_near_zero(self));
        select(raw_abs(self) < 1e-9, self, select(raw_abs(self) < 0.29, near, above))
    }

    fn powf(self, exponent: f32) -> f32 {
        let base = f32::from_bits(self.__magnitude_bits());
        signed_power(self, exponent, if fast_math() { raw_pow(base, exponent) } else { positive_power(base, exponent) })
    }
    // The device estimates the root of a number near one, and a step of Newton's method mends that.
    fn cbrt(self) -> f32 {
        let (exponent, mantissa) = around_one(f32::from_bits(self.__magnitude_bits()));
        let third = raw_divide((exponent + 150) as u32, 3) as i32 - 50;
        let x = mantissa * power_of_two(exponent - 3 * third);
        let estimate = raw_exp2(raw_log2(x) * 0.33333334);
        let square = estimate * estimate;
        let root = estimate - raw_fast_divide(square.mul_add(estimate, -x), 3.0 * square);
        select(self.is_finite() & (self.__magnitude_bits() != 0), (root * power_of_two(third)).copysign(self), self)
    }
    // Scaling by a power of two is exact, and keeps the squares in range.
    fn hypot(self, other: f32) -> f32 {
        let field = raw_max(self.__magnitude_bits(), other.__magnitude_bits()) >> 23;
        let exponent = raw_min(raw_max(field, 1), 253) as i32 - 127;
        let (x, y) = (self * power_of_two(-exponent), other * power_of_two(-exponent));
        let length = raw_sqrt(x.mul_add(x, y * y)) * power_of_two(exponent);
        select(self.is_infinite() | other.is_infinite(), f32::INFINITY, length)
    }

    fn sinh(self) -> f32 {
        let size = raw_abs(self);
        let half = scaled_exponential(size, -1);
        let square = size * size;
        let tail = 2.8e-6f32.mul_add(square, 1.984e-4).mul_add(square, 8.333333e-3).mul_add(square, 0.16666667);
        let large = half - raw_fast_divide(0.25, select(half > 1e9, 1e9, half));
        select(size < 1.0, (size * square).mul_add(tail, size), large).copysign(self)
    }
    fn cosh(self) -> f32 {
        let half = scaled_exponential(raw_abs(self), -1);
        half + near_quotient(0.25, select(half > 1e9, 1e9, half))
    }
    fn tanh(self) -> f32 {
        let grown = (2.0 * within(raw_abs(self), 0.0, 10.0)).exp_m1();
        select(raw_abs(self) < 1e-4, self, near_quotient(grown, grown + 2.0).copysign(self))
    }
    // In these two, a large argument is doubled by adding `ln 2`, since the double may overflow.
    fn asinh(self) -> f32 {
        let x = raw_abs(self);
        let above_one = x + near_quotient(x * x, 1.0 + raw_sqrt(x.mul_add(x, 1.0)));
        (select(x > 4096.0, x - 1.0, above_one).ln_1p() + select(x > 4096.0, F32_LN_2, 0.0)).copysign(self)
    }
    fn acosh(self) -> f32 {
        let above = self - 1.0;
        let above_one = above + raw_sqrt(above.mul_add(above, 2.0 * above));
        let angle = select(self > 4096.0, above, above_one).ln_1p() + select(self > 4096.0, F32_LN_2, 0.0);
        select(self >= 1.0, angle, f32::NAN)
    }
    fn atanh(self) -> f32 {
        let x = raw_abs(self);
        let angle = select(x < 1e-4, x, 0.5 * (2.0 * x / (1.0 - x)).ln_1p());
        select(x > 1.0, f32::NAN, angle.copysign(self))
    }
}

// `x` brought into a range. NaN stays NaN.
fn within<T>(x: T, low: T, high: T) -> T { select(x < low, low, select(x > high, high, x)) }

// `2^n`, for `n` from -126 to 127.
fn power_of_two(n: i32) -> f32 { f32::from_bits(((n + 127) << 23) as u32) }

// `x * 2^n`, for an `x` near one. It takes two steps, since the power alone may be out of range.
fn times_power_of_two(x: f32, n: i32) -> f32 { x * power_of_two(n >> 1) * power_of_two(n - (n >> 1)) }

// `a / b` within about 1 ULP, for operands of moderate size. It costs far less than the exact quotient.
fn near_quotient(a: f32, b: f32) -> f32 {
    let reciprocal = raw_fast_divide(1.0, b);
    let estimate = a * reciprocal;
    (-b).mul_add(estimate, a).mul_add(reciprocal, estimate)
}

// `n` and `e^r - 1`, where `x = n ln 2 + r` and `r` is small. The first part of `ln 2` has so few bits that its product
// with `n` is exact (Cody and Waite's reduction).
fn reduced_exponential(x: f32) -> (i32, f32) {
    let n = raw_round_ties_even(x * F32_LOG2_E);
    let r = n.mul_add(-1.4286068e-6, n.mul_add(-0.693145751953125, x));
    let tail = 0.0013871876f32.mul_add(r, 0.008366876).mul_add(r, 0.04166743).mul_add(r, 0.16666542);
    (raw_convert::<f32, i32>(n), (r * r).mul_add(tail.mul_add(r, 0.49999997), r))
}

// `e^x * 2^shift`.
fn scaled_exponential(x: f32, shift: i32) -> f32 {
    let (n, grown) = reduced_exponential(within(x, -105.0, 90.0));
    times_power_of_two(1.0 + grown, n + shift)
}

// `2^(high + low)`, for a sum under 200 in size.
fn exp2_of_sum(high: f32, low: f32) -> f32 {
    let n = raw_round_ties_even(high + low);
    let r = (high - n) + low;
    let tail = 0.00015328884f32.mul_add(r, 0.0013391892).mul_add(r, 0.009618504).mul_add(r, 0.05550358);
    times_power_of_two(tail.mul_add(r, 0.24022648).mul_add(r, 0.6931472).mul_add(r, 1.0), raw_convert::<f32, i32>(n))
}

// `of_positive`, unless `x` is zero, negative, infinite or NaN.
fn logarithm<T>(x: T, of_positive: T) -> T {
    let special = select(x.__magnitude_bits() == 0, T::NEG_INFINITY, select(x.is_sign_negative(), T::NAN, x));
    select(x.to_bits() - 1 < T::MAX.to_bits(), of_positive, special)
}

// `x.powf(exponent)`, given the `power` of `|x|`. That is ignored for zeros, infinities and NaN.
fn signed_power<T>(x: T, exponent: T, power: T) -> T {
    let base = T::from_bits(x.__magnitude_bits());
    let extreme = (x.__magnitude_bits() == 0) | x.is_infinite() | exponent.is_infinite();
    let limit = select((base > 1.0) == (exponent > 0.0), T::INFINITY, 0.0);
    let size = select(base == 1.0, 1.0, select(extreme, limit, power));
    let whole = exponent.trunc() == exponent;
    let odd = whole & ((0.5 * exponent).trunc() != 0.5 * exponent);
    let invalid = x.is_nan() | exponent.is_nan() | (x.is_sign_negative() & !whole & !extreme);
    let signed = select(invalid, T::NAN, select(odd, size.copysign(x), size));
    select((exponent.__magnitude_bits() == 0) | (x.to_bits() == (1.0 as T).to_bits()), 1.0, signed)
}

// A positive `x` as an exponent of two, and a mantissa between the roots of a half and of two.
fn around_one(x: f32) -> (i32, f32) {
    // A subnormal's bits count multiples of 2^-149. Converting them works where a device flushes subnormals too.
    let is_subnormal = x.to_bits() < 0x0080_0000;
    let bits = select(is_subnormal, (x.to_bits() as f32).to_bits(), x.to_bits()) as i32;
    let exponent = (bits - 0x3f35_04f3) >> 23;
    (exponent - select(is_subnormal, 149, 0), f32::from_bits((bits - (exponent << 23)) as u32))
}

// `ln(1 + f)`, where `1 + f` is a mantissa from `around_one`.
fn ln_1p_near_zero(f: f32) -> f32 {
    let tail = (-0.0762317f32).mul_add(f, 0.12914729).mul_add(f, -0.132475).mul_add(f, 0.14180596);
    let tail = tail.mul_add(f, -0.1660843).mul_add(f, 0.20002013).mul_add(f, -0.2500161).mul_add(f, 0.33333325);
    (f * f).mul_add(tail.mul_add(f, -0.49999988), f)
}

// `ln(x) + correction`, for a positive `x`.
fn natural_logarithm(x: f32, correction: f32) -> f32 {
    let (exponent, mantissa) = around_one(x);
    let rest = (exponent as f32).mul_add(1.4286068e-6, correction) + ln_1p_near_zero(mantissa - 1.0);
    (exponent as f32).mul_add(0.693145751953125, rest)
}

// The functions below hold a number as a sum `(high, low)` of about 34 bits. `high` has only 12, so the product of two
// such parts is exact even where `mul_add` rounds twice. The idea is from fdlibm's `powf`.

fn leading_twelve_bits(x: f32) -> f32 { f32::from_bits(x.to_bits() & 0xffff_f000) }

// `large + small` as such a sum.
fn split_sum(large: f32, small: f32) -> (f32, f32) {
    let high = leading_twelve_bits(large + small);
    (high, (large - high) + small)
}

fn split_product(a: (f32, f32), b: (f32, f32)) -> (f32, f32) {
    split_sum(a.0 * b.0, a.1.mul_add(b.0 + b.1, a.0 * b.1))
}

// `log2(x)` for a positive `x`. With `s = (m - 1) / (m + 1)`, `ln m` is `2/3 · s · (3 + s² + 3/5 s⁴ + ..)`.
fn split_log2(x: f32) -> (f32, f32) {
    let (exponent, m) = around_one(x);
    let (divisor, reciprocal) = (split_sum(1.0, m), raw_fast_divide(1.0, m + 1.0));
    let high = leading_twelve_bits((m - 1.0) * reciprocal);
    let low = (-high).mul_add(divisor.1, (-high).mul_add(divisor.0, m - 1.0)) * reciprocal;
    let (s, z) = (high + low, (high + low) * (high + low));
    let tail = 0.29339206f32.mul_add(z, 0.33269423).mul_add(z, 0.4285796).mul_add(z, 0.59999996);
    let (square, rest) = (high * high, (z * z).mul_add(tail, low * (high + s)));
    let series = leading_twelve_bits(3.0 + (square + rest));
    let product = split_product((high, low), (series, ((3.0 - series) + square) + rest));
    let fraction = split_product(product, (0.9619140625, -0.000117368574));
    let sum = split_sum(exponent as f32, fraction.0);
    split_sum(sum.0, sum.1 + fraction.1)
}

// Past 2^32, an exponent takes every base but one out of range.
fn positive_power(base: f32, exponent: f32) -> f32 {
    let (log, factor) = (split_log2(base), split_sum(within(exponent, -4294967296.0, 4294967296.0), 0.0));
    let (high, low) = (factor.0 * log.0, factor.1.mul_add(log.0, (factor.0 + factor.1) * log.1));
    exp2_of_sum(within(high, -160.0, 160.0), select(raw_abs(high) < 160.0, low, 0.0))
}
