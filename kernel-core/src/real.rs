//! The bound for code that is generic over its float type.

use crate::lang::{AtomicF32, AtomicF64, subgroup};
use crate::parameter::{Parameter, Stored};
use bytemuck::Pod;
use core::fmt::{Debug, Display};
use core::iter::{Product, Sum};
use core::ops::{Add, AddAssign, Div, DivAssign, Mul, MulAssign, Neg, Rem, RemAssign, Sub, SubAssign};
use core::sync::atomic::Ordering;

mod sealed {
    pub trait Sealed {}
}

/// Calls a macro for each list of the floats' own methods that have one signature.
macro_rules! for_each_method {
    ($each:ident) => {
        $each!(() -> Self:
            floor ceil round round_ties_even trunc fract abs signum recip sqrt cbrt exp exp2 exp_m1 ln ln_1p
            log2 log10 sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh to_degrees to_radians);
        $each!((other: Self) -> Self: min max copysign powf log hypot atan2 rem_euclid div_euclid);
        $each!((min: Self, max: Self) -> Self: clamp);
        $each!((factor: Self, addend: Self) -> Self: mul_add);
        $each!((exponent: i32) -> Self: powi);
        $each!(() -> (Self, Self): sin_cos);
        $each!(() -> bool: is_nan is_finite is_infinite is_normal is_sign_negative is_sign_positive);
    };
}

macro_rules! declare {
    ($parameters:tt -> $result:ty: $($name:ident)*) => { $(declare!(@$name $parameters -> $result);)* };
    (@$name:ident ($($parameter:tt)*) -> $result:ty) => {
        #[doc = concat!("See [`f32::", stringify!($name), "`].")]
        fn $name(self, $($parameter)*) -> $result;
    };
}

macro_rules! forward {
    ($parameters:tt -> $result:ty: $($name:ident)*) => { $(forward!(@$name $parameters -> $result);)* };
    (@$name:ident ($($parameter:ident: $ty:ty),*) -> $result:ty) => {
        #[inline]
        fn $name(self, $($parameter: $ty),*) -> $result {
            Self::$name(self, $($parameter),*)
        }
    };
}

/// `f32` or `f64`: the one bound that a kernel, a device function and the host code around them need.
///
/// A kernel is compiled for both types wherever a parameter has this bound, so generic code can launch it with no
/// `where` clause. If it has other generic parameters too, write `_` for the float in its instances, as in
/// `instances(<_, 64>)`. Only a launch with `f64` needs a device that has `f64`.
///
/// ```
/// use kernel_core::prelude::*;
///
/// #[kernel(workgroup_size = 64)]
/// fn relax<T: kernel_core::Real>(goal: T, values: &mut [T]) {
///     if let Some(value) = values.get_mut(global_id().x) {
///         *value += (goal - *value) * T::from_f64(0.5);
///     }
/// }
///
/// fn relaxed<T: kernel_core::Real>(device: &Device, start: &[T]) -> kernel_core::Result<Vec<T>> {
///     let mut values = device.upload(start)?;
///     device.dispatch(Grid::covering(start.len()), relax(T::ONE, &mut values))?;
///     values.to_vec()
/// }
///
/// assert_eq!(relaxed(&Device::new()?, &[3.0f32])?, [2.0]);
/// assert_eq!(relaxed(&Device::cpu(), &[0.0f64])?, [0.5]);
/// # Ok::<(), kernel_core::Error>(())
/// ```
pub trait Real:
    sealed::Sealed
    + Pod
    + Send
    + Sync
    + Default
    + Debug
    + Display
    + PartialOrd
    + subgroup::Number
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Rem<Output = Self>
    + Neg<Output = Self>
    + AddAssign
    + SubAssign
    + MulAssign
    + DivAssign
    + RemAssign
    + Sum
    + Product
    + Stored<Element = Self>
    + for<'a> Parameter<'a, Host = Self>
{
    /// [`AtomicF32`] or [`AtomicF64`]. A kernel's `&[T::Atomic]` takes a `&mut Buffer<T>`.
    type Atomic: Stored<Element = Self>;

    /// Zero.
    const ZERO: Self;
    /// One.
    const ONE: Self;
    /// The nearest to π.
    const PI: Self;
    /// The gap between 1 and the next larger float.
    const EPSILON: Self;
    /// The least finite value.
    const MIN: Self;
    /// The least positive normal value.
    const MIN_POSITIVE: Self;
    /// The greatest finite value.
    const MAX: Self;
    /// Infinity.
    const INFINITY: Self;
    /// Not a number.
    const NAN: Self;
    #[doc(hidden)]
    const __IS_F64: bool;

    /// `value as Self`. A constant is converted while compiling, so it needs no `f64` on the device.
    fn from_f64(value: f64) -> Self;
    /// `value as Self`.
    fn from_f32(value: f32) -> Self;
    /// `value as Self`.
    fn from_i32(value: i32) -> Self;
    /// `value as Self`.
    fn from_usize(value: usize) -> Self;
    /// `self as f64`.
    fn to_f64(self) -> f64;
    /// `self as f32`.
    fn to_f32(self) -> f32;
    /// `self as i32`.
    fn to_i32(self) -> i32;

    /// Reads an atomic.
    fn load(cell: &Self::Atomic, order: Ordering) -> Self;
    /// Adds to an atomic, and returns its old value.
    fn fetch_add(cell: &Self::Atomic, value: Self, order: Ordering) -> Self;
    /// Keeps the lesser value in an atomic, and returns its old value.
    fn fetch_min(cell: &Self::Atomic, value: Self, order: Ordering) -> Self;
    /// Keeps the greater value in an atomic, and returns its old value.
    fn fetch_max(cell: &Self::Atomic, value: Self, order: Ordering) -> Self;

    for_each_method!(declare);
}

macro_rules! implement {
    ($($float:ident $atomic:ident),*) => {$(
        impl sealed::Sealed for $float {}

        impl Real for $float {
            type Atomic = $atomic;

            const ZERO: Self = 0.0;
            const ONE: Self = 1.0;
            const PI: Self = core::$float::consts::PI;
            const EPSILON: Self = Self::EPSILON;
            const MIN: Self = Self::MIN;
            const MIN_POSITIVE: Self = Self::MIN_POSITIVE;
            const MAX: Self = Self::MAX;
            const INFINITY: Self = Self::INFINITY;
            const NAN: Self = Self::NAN;
            const __IS_F64: bool = size_of::<Self>() == 8;

            fn from_f64(value: f64) -> Self {
                value as Self
            }

            fn from_f32(value: f32) -> Self {
                value as Self
            }

            fn from_i32(value: i32) -> Self {
                value as Self
            }

            fn from_usize(value: usize) -> Self {
                value as Self
            }

            fn to_f64(self) -> f64 {
                self as f64
            }

            fn to_f32(self) -> f32 {
                self as f32
            }

            fn to_i32(self) -> i32 {
                self as i32
            }

            fn load(cell: &$atomic, order: Ordering) -> Self {
                cell.load(order)
            }

            fn fetch_add(cell: &$atomic, value: Self, order: Ordering) -> Self {
                cell.fetch_add(value, order)
            }

            fn fetch_min(cell: &$atomic, value: Self, order: Ordering) -> Self {
                cell.fetch_min(value, order)
            }

            fn fetch_max(cell: &$atomic, value: Self, order: Ordering) -> Self {
                cell.fetch_max(value, order)
            }

            for_each_method!(forward);
        }
    )*};
}

implement!(f32 AtomicF32, f64 AtomicF64);
