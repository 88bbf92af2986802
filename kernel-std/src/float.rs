//! The floats that matrices hold, and the activations that can be fused into a kernel.

use kernel_core::prelude::*;

pub use definitions::Activation;
pub(crate) use definitions::{Widen, leading_bits};

/// `f32` or `f16`. Sums of either are kept in `f32`.
pub trait Float: Widen + Pod {}

impl Float for f32 {}
impl Float for f16 {}

#[device]
mod definitions {
    use kernel_core::prelude::*;

    /// A float that kernels compute with as an `f32`. Other crates cannot name it, which seals the traits built on it.
    pub trait Widen: Copy {
        /// This float as an `f32`. It is exact, but for what `fast::from_f16` leaves to the device.
        fn widen(self) -> f32;
        /// The float of this type that is nearest to `value`.
        fn narrow(value: f32) -> Self;
        /// Narrows each of `values`, at less cost than one by one.
        fn narrow_vector<const N: usize>(values: [f32; N]) -> [Self; N];
    }

    impl Widen for f32 {
        fn widen(self) -> f32 {
            self
        }

        fn narrow(value: f32) -> f32 {
            value
        }

        fn narrow_vector<const N: usize>(values: [f32; N]) -> [f32; N] {
            values
        }
    }

    impl Widen for f16 {
        fn widen(self) -> f32 {
            fast::from_f16(self)
        }

        fn narrow(value: f32) -> f16 {
            f16::from_f32(value)
        }

        fn narrow_vector<const N: usize>(values: [f32; N]) -> [f16; N] {
            // A device may round either way, but converts exactly what is zero or a normal `f16` already.
            let is_plain = |value: f32| (value == 0.0) | ((value.abs() >= LEAST_HALF) & (value.abs() <= GREATEST_HALF));
            if values.iter().fold(true, |all, &value| all & is_plain(value)) {
                values.map(|value| fast::to_f16(leading_bits(value)))
            } else {
                values.map(f16::from_f32)
            }
        }
    }

    /// The range of the normal `f16`.
    const LEAST_HALF: f32 = 1.0 / 16384.0;
    const GREATEST_HALF: f32 = 65504.0;

    /// The nearest value with as many significant bits as an `f16`, ties to even. Converting there and back would not
    /// do, since a driver may leave out such a round trip.
    pub fn leading_bits(value: f32) -> f32 {
        const DROPPED: u32 = 1 << (f32::MANTISSA_DIGITS - f16::MANTISSA_DIGITS);
        let bits = value.to_bits();
        f32::from_bits(bits.wrapping_add(DROPPED / 2 - 1 + bits / DROPPED % 2) / DROPPED * DROPPED)
    }

    /// A function applied to each result before it is stored. NaN stays NaN.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    #[non_exhaustive]
    pub enum Activation {
        /// `x`
        None,
        /// `max(x, 0)`
        Relu,
        /// `min(max(x, 0), 6)`
        Relu6,
    }

    impl Activation {
        /// The function's value, in a kernel or on the host.
        pub fn apply(self, x: f32) -> f32 {
            match self {
                // This keeps a NaN in a `fast_math` kernel too, where a driver may turn the comparisons below into
                // `max`.
                _ if x.is_nan() => x,
                Activation::Relu | Activation::Relu6 if x < 0.0 => 0.0,
                Activation::Relu6 if x > 6.0 => 6.0,
                _ => x,
            }
        }
    }
}
