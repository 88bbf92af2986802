// `kernel_core::Real`. In each default body `Self` is `f32` or `f64`, whose own member of the name comes first.

#[rust(crate::Real)]
trait Real:
    Pod + Send + Sync + Default + Debug + Display + PartialOrd + SubgroupNumber + Stored + Sum<Self> + Product<Self>
    + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Div<Output = Self> + Rem<Output = Self>
    + Neg<Output = Self> + AddAssign + SubAssign + MulAssign + DivAssign + RemAssign
{
    type Atomic;

    const ZERO: Self = 0.0;
    const ONE: Self = 1.0;
    const PI: Self = F64_PI as Self;
    const EPSILON: Self = Self::EPSILON;
    const MIN: Self = Self::MIN;
    const MIN_POSITIVE: Self = Self::MIN_POSITIVE;
    const MAX: Self = Self::MAX;
    const INFINITY: Self = Self::INFINITY;
    const NAN: Self = Self::NAN;

    fn from_f64(value: f64) -> Self { value as Self }
    fn from_f32(value: f32) -> Self { value as Self }
    fn from_i32(value: i32) -> Self { value as Self }
    fn from_usize(value: usize) -> Self { value as Self }
    fn to_f64(self) -> f64 { self as f64 }
    fn to_f32(self) -> f32 { self as f32 }
    fn to_i32(self) -> i32 { self as i32 }

    fn load(cell: &Self::Atomic, order: MemoryOrder) -> Self { cell.load(order) }
    fn fetch_add(cell: &Self::Atomic, value: Self, order: MemoryOrder) -> Self { cell.fetch_add(value, order) }
    fn fetch_min(cell: &Self::Atomic, value: Self, order: MemoryOrder) -> Self { cell.fetch_min(value, order) }
    fn fetch_max(cell: &Self::Atomic, value: Self, order: MemoryOrder) -> Self { cell.fetch_max(value, order) }

    fn floor(self) -> Self { Self::floor(self) }
    fn ceil(self) -> Self { Self::ceil(self) }
    fn round(self) -> Self { Self::round(self) }
    fn round_ties_even(self) -> Self { Self::round_ties_even(self) }
    fn trunc(self) -> Self { Self::trunc(self) }
    fn fract(self) -> Self { Self::fract(self) }
    fn abs(self) -> Self { Self::abs(self) }
    fn signum(self) -> Self { Self::signum(self) }
    fn recip(self) -> Self { Self::recip(self) }
    fn sqrt(self) -> Self { Self::sqrt(self) }
    fn cbrt(self) -> Self { Self::cbrt(self) }
    fn exp(self) -> Self { Self::exp(self) }
    fn exp2(self) -> Self { Self::exp2(self) }
    fn exp_m1(self) -> Self { Self::exp_m1(self) }
    fn ln(self) -> Self { Self::ln(self) }
    fn ln_1p(self) -> Self { Self::ln_1p(self) }
    fn log2(self) -> Self { Self::log2(self) }
    fn log10(self) -> Self { Self::log10(self) }
    fn sin(self) -> Self { Self::sin(self) }
    fn cos(self) -> Self { Self::cos(self) }
    fn tan(self) -> Self { Self::tan(self) }
    fn asin(self) -> Self { Self::asin(self) }
    fn acos(self) -> Self { Self::acos(self) }
    fn atan(self) -> Self { Self::atan(self) }
    fn sinh(self) -> Self { Self::sinh(self) }
    fn cosh(self) -> Self { Self::cosh(self) }
    fn tanh(self) -> Self { Self::tanh(self) }
    fn asinh(self) -> Self { Self::asinh(self) }
    fn acosh(self) -> Self { Self::acosh(self) }
    fn atanh(self) -> Self { Self::atanh(self) }
    fn to_degrees(self) -> Self { Self::to_degrees(self) }
    fn to_radians(self) -> Self { Self::to_radians(self) }
    fn min(self, other: Self) -> Self { Self::min(self, other) }
    fn max(self, other: Self) -> Self { Self::max(self, other) }
    fn copysign(self, other: Self) -> Self { Self::copysign(self, other) }
    fn powf(self, other: Self) -> Self { Self::powf(self, other) }
    fn log(self, other: Self) -> Self { Self::log(self, other) }
    fn hypot(self, other: Self) -> Self { Self::hypot(self, other) }
    fn atan2(self, other: Self) -> Self { Self::atan2(self, other) }
    fn rem_euclid(self, other: Self) -> Self { Self::rem_euclid(self, other) }
    fn div_euclid(self, other: Self) -> Self { Self::div_euclid(self, other) }
    fn clamp(self, min: Self, max: Self) -> Self { Self::clamp(self, min, max) }
    fn mul_add(self, factor: Self, addend: Self) -> Self { Self::mul_add(self, factor, addend) }
    fn powi(self, exponent: i32) -> Self { Self::powi(self, exponent) }
    fn sin_cos(self) -> (Self, Self) { Self::sin_cos(self) }
    fn is_nan(self) -> bool { Self::is_nan(self) }
    fn is_finite(self) -> bool { Self::is_finite(self) }
    fn is_infinite(self) -> bool { Self::is_infinite(self) }
    fn is_normal(self) -> bool { Self::is_normal(self) }
    fn is_sign_negative(self) -> bool { Self::is_sign_negative(self) }
    fn is_sign_positive(self) -> bool { Self::is_sign_positive(self) }
}

impl Real for f32 {
    type Atomic = AtomicF32;
}

impl Real for f64 {
    type Atomic = AtomicF64;
}
