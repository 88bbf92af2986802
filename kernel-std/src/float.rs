//! The floats that matrices hold.

use crate::gemm::{MatmulOutput, ProductOf};
use kernel_core::prelude::*;

pub(crate) use definitions::Widen;

/// `f32`, `f16` or `bf16`. Sums of each are kept in `f32`.
pub trait Float: Widen + kernel_core::tile::Factor<Sum = f32> + MatmulOutput<Scale = f32> + ProductOf<Self> {}

impl Float for f32 {}
impl Float for f16 {}
impl Float for bf16 {}

#[device]
mod definitions {
    use kernel_core::prelude::*;

    /// A float that kernels compute with as an `f32`. Other crates cannot name it, which seals the traits built on it.
    pub trait Widen: Copy {
        /// This float as an `f32`. It is exact, but for what `fast::from_f16` leaves to the device.
        fn widen(self) -> f32;
        /// This float as an `f32`, which for an `f16` takes several instructions on most devices.
        fn widen_exactly(self) -> f32 {
            self.widen()
        }
        /// The float of this type that is nearest to `value`.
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

        fn widen_exactly(self) -> f32 {
            self.to_f32()
        }

        fn narrow(value: f32) -> f16 {
            f16::from_f32(value)
        }
    }

    impl Widen for bf16 {
        fn widen(self) -> f32 {
            self.to_f32()
        }

        fn narrow(value: f32) -> bf16 {
            bf16::from_f32(value)
        }
    }
}
