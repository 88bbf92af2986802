//! The floats that matrices hold, and the activations that can be fused into a kernel.

use kernel_core::prelude::*;

pub use definitions::Activation;
pub(crate) use definitions::Widen;

/// `f32` or `f16`. Sums of either are kept in `f32`.
pub trait Float: Widen + Pod {}

impl Float for f32 {}
impl Float for f16 {}

#[device]
mod definitions {
    use kernel_core::prelude::*;

    /// A float that kernels compute with as an `f32`. Other crates cannot name it, which seals the traits built on it.
    pub trait Widen: Copy {
        /// The same value.
        fn widen(self) -> f32;
        /// The nearest value.
        fn narrow(value: f32) -> Self;
    }

    impl Widen for f32 {
        fn widen(self) -> f32 {
            self
        }

        fn narrow(value: f32) -> f32 {
            value
        }
    }

    impl Widen for f16 {
        fn widen(self) -> f32 {
            fast::from_f16(self)
        }

        fn narrow(value: f32) -> f16 {
            f16::from_f32(value)
        }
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
                // Asked by its bits, since a driver may turn the comparisons below into `max` and `min`.
                _ if x.is_nan() => x,
                Activation::Relu | Activation::Relu6 if x < 0.0 => 0.0,
                Activation::Relu6 if x > 6.0 => 6.0,
                _ => x,
            }
        }
    }
}
