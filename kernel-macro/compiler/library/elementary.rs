// Exponentials, logarithms and trigonometry. Devices have them for `f32` alone.
//
// The device's instruction is used where there is one, with Rust's result put in wherever the shading languages leave
// it undefined. The rest are built here, with a small relative error near zero too.

impl f32 {
    fn exp(self) -> f32 { raw_exp(self) }
    fn exp2(self) -> f32 { raw_exp2(self) }
    fn ln(self) -> f32 { logarithm(self, raw_ln(self)) }
    fn log2(self) -> f32 { logarithm(self, raw_log2(self)) }
    fn log10(self) -> f32 { self.log2() * F32_LOG10_2 }
    fn log(self, base: f32) -> f32 { self.log2() / base.log2() }
    fn exp_m1(self) -> f32 {
        let x = self;
        let tail = 1.0 / 120.0 + x * (1.0 / 720.0 + x * (1.0 / 5040.0 + x * (1.0 / 40320.0)));
        let series = x * (1.0 + x * (0.5 + x * (1.0 / 6.0 + x * (1.0 / 24.0 + x * tail))));
        select(raw_abs(x) < 0.5, series, raw_exp(x) - 1.0)
    }
    // Near zero it is `2 atanh(x / (2 + x))`.
    fn ln_1p(self) -> f32 {
        let doubled = self / (1.0 + 0.5 * self);
        let s = 0.25 * doubled * doubled;
        let tail = 1.0 / 7.0 + s * (1.0 / 9.0 + s * (1.0 / 11.0 + s * (1.0 / 13.0)));
        let series = doubled * (1.0 + s * (1.0 / 3.0 + s * (1.0 / 5.0 + s * tail)));
        select((self > -0.5) & (self < 1.0), series, (1.0 + self).ln())
    }

    fn powf(self, exponent: f32) -> f32 {
        let base = raw_abs(self);
        let extreme = (base == 0.0) | self.is_infinite() | exponent.is_infinite();
        let limit = select((base > 1.0) == (exponent > 0.0), f32::INFINITY, 0.0);
        let size = select(base == 1.0, 1.0, select(extreme, limit, raw_pow(base, exponent)));
        let whole = raw_trunc(exponent) == exponent;
        let odd = whole & (raw_trunc(0.5 * exponent) != 0.5 * exponent);
        let invalid = self.is_nan() | exponent.is_nan() | ((self < 0.0) & !whole & !extreme);
        let power = select(invalid, f32::NAN, select(odd, size.copysign(self), size));
        select((exponent.__magnitude_bits() == 0) | (self.to_bits() == 0x3f80_0000), 1.0, power)
    }
    // One step of Newton's method mends the estimate.
    fn cbrt(self) -> f32 {
        let size = raw_abs(self);
        let estimate = raw_exp2(raw_log2(size) * (1.0 / 3.0));
        let root = estimate + (size / (estimate * estimate) - estimate) * (1.0 / 3.0);
        select(self.is_finite() & (size != 0.0), root.copysign(self), self)
    }
    // Scaling by a power of two is exact, and keeps the squares in range.
    fn hypot(self, other: f32) -> f32 {
        let exponent = (raw_max(self.__magnitude_bits(), other.__magnitude_bits()) >> 23).clamp(1, 253);
        let down = f32::from_bits((254 - exponent) << 23);
        let (x, y) = (self * down, other * down);
        let length = raw_sqrt(x * x + y * y) * f32::from_bits(exponent << 23);
        select(self.is_infinite() | other.is_infinite(), f32::INFINITY, length)
    }

    fn sin(self) -> f32 { raw_sin(self) }
    fn cos(self) -> f32 { raw_cos(self) }
    fn sin_cos(self) -> (f32, f32) { (raw_sin(self), raw_cos(self)) }
    fn tan(self) -> f32 { raw_tan(self) }
    fn asin(self) -> f32 { self.atan2(other_leg(self)) }
    fn acos(self) -> f32 { other_leg(self).atan2(self) }
    fn atan(self) -> f32 {
        let size = raw_abs(self);
        let angle = small_arctangent(select(size > 1.0, 1.0 / size, size));
        select(size > 1.0, F32_FRAC_PI_2 - angle, angle).copysign(self)
    }
    fn atan2(self, x: f32) -> f32 {
        let (rise, run) = (self.__magnitude_bits(), x.__magnitude_bits());
        let (small, large) = (raw_min(rise, run), raw_max(rise, run));
        // A device may divide by way of a reciprocal, which must not be subnormal.
        let scale: f32 = select(large > 0x7e00_0000, 0.125, 1.0);
        let quotient = (f32::from_bits(small) * scale) / (f32::from_bits(large) * scale);
        let octant = small_arctangent(select(small == 0, 0.0, select(small == large, 1.0, quotient)));
        let quadrant = select(rise > run, F32_FRAC_PI_2 - octant, octant);
        let angle = select(x.is_sign_negative(), F32_PI - quadrant, quadrant);
        select(large > 0x7f80_0000, f32::NAN, angle.copysign(self))
    }

    fn sinh(self) -> f32 {
        let size = raw_abs(self);
        let grown = size.exp_m1();
        select(size > 20.0, half_exponential(size), 0.5 * (grown + grown / (grown + 1.0))).copysign(self)
    }
    fn cosh(self) -> f32 {
        let half = half_exponential(raw_abs(self));
        select(raw_abs(self) > 20.0, half, half + 0.25 / half)
    }
    fn tanh(self) -> f32 {
        let grown = (2.0 * raw_abs(self)).exp_m1();
        select(raw_abs(self) > 9.0, 1.0, grown / (grown + 2.0)).copysign(self)
    }
    fn asinh(self) -> f32 {
        let x = raw_abs(self);
        select(x > 4096.0, x.ln() + F32_LN_2, (x + x * x / (1.0 + raw_sqrt(1.0 + x * x))).ln_1p()).copysign(self)
    }
    fn acosh(self) -> f32 {
        let above = self - 1.0;
        let angle = select(self > 4096.0, self.ln() + F32_LN_2, (above + raw_sqrt(above * (self + 1.0))).ln_1p());
        select(self >= 1.0, angle, f32::NAN)
    }
    fn atanh(self) -> f32 {
        let x = raw_abs(self);
        select(x > 1.0, f32::NAN, (0.5 * (2.0 * x / (1.0 - x)).ln_1p()).copysign(self))
    }
}

// `of_positive`, unless `x` is zero, negative, infinite or NaN.
fn logarithm(x: f32, of_positive: f32) -> f32 {
    let special = select(x.__magnitude_bits() == 0, f32::NEG_INFINITY, select(x.is_sign_negative(), f32::NAN, x));
    select(x.to_bits() - 1 < 0x7f7f_ffff, of_positive, special)
}

// `exp(x) / 2`, which is finite a little further than `exp(x)` is.
fn half_exponential(x: f32) -> f32 { raw_exp2(x * F32_LOG2_E - 1.0) }

// `sqrt(1 - x * x)`, precise near 1 too.
fn other_leg(x: f32) -> f32 { select(raw_abs(x) <= 1.0, raw_sqrt((1.0 - x) * (1.0 + x)), f32::NAN) }

// For `t` from 0 to 1. The polynomial is a minimax fit, with a relative error of 2e-8.
fn small_arctangent(t: f32) -> f32 {
    let s = t * t;
    let tail = -0.075520975 + s * (0.0432103482 + s * (-0.0163669199 + s * 0.00292042161));
    t + t * s * (-0.333331527 + s * (0.199937717 + s * (-0.142110444 + s * (0.106659556 + s * tail))))
}

fn single_precision_only() -> f64 {
    compile_error("GPUs have this function for `f32` alone: give the number that type, or convert it with `as f32`")
}

impl f64 {
    fn exp(self) -> f64 { single_precision_only() }
    fn exp2(self) -> f64 { single_precision_only() }
    fn ln(self) -> f64 { single_precision_only() }
    fn log2(self) -> f64 { single_precision_only() }
    fn log10(self) -> f64 { single_precision_only() }
    fn powf(self, exponent: f64) -> f64 { single_precision_only() }
    fn sin(self) -> f64 { single_precision_only() }
    fn cos(self) -> f64 { single_precision_only() }
    fn tan(self) -> f64 { single_precision_only() }
    fn tanh(self) -> f64 { single_precision_only() }
    fn atan2(self, x: f64) -> f64 { single_precision_only() }
}
