//! Tiles: matrices that a workgroup holds together, and multiplies on the device's tensor cores.
//!
//! You pick the shapes and write the mathematics. Layouts, barriers, stages and instructions are picked for each
//! [`TileTarget`]. Ordinary kernel code may stand between the operations.
//!
//! ```
//! use kernel_core::prelude::*;
//! use kernel_core::tile::{Matrix, MatrixHost, MatrixMut, MatrixMutHost, Tile, pipeline};
//!
//! #[kernel(workgroup_size = 128)]
//! fn multiply(a: Matrix<'_, f16>, b: Matrix<'_, f16>, mut c: MatrixMut<'_, f32>) {
//!     let (top, left) = (workgroup_id().y * 64, workgroup_id().x * 64);
//!     let mut sums = Tile::<f32, 64, 64>::zeros();
//!     let fetch = |step: usize| (a.window::<64, 32>(top, step * 32), b.window::<32, 64>(step * 32, left));
//!     pipeline(a.columns().div_ceil(32), fetch, |_, (a, b)| sums.add_product(a, b));
//!     sums.store(&mut c, top, left);
//! }
//!
//! let device = Device::new()?;
//! let (ones, mut c) = (device.upload(&[f16::ONE; 70 * 40])?, device.zeros(70 * 70)?);
//! let a = MatrixHost::new(&ones, 70, 40);
//! device.dispatch(Grid::workgroups([2, 2]), multiply(a, a.transposed(), MatrixMutHost::new(&mut c, 70, 70)))?;
//! assert_eq!(c.to_vec()?, [40.0; 70 * 70]);
//! # Ok::<(), kernel_core::Error>(())
//! ```
//!
//! | Type | Is |
//! |---|---|
//! | [`Matrix`], [`MatrixMut`] | A view with a shape. The host passes a [`MatrixHost`] or a [`MatrixMutHost`] |
//! | [`Window`], [`Gather`] | Where a panel comes from |
//! | [`Panel`] | A read-only tile in shared memory, from a [`pipeline`] or from `stage` |
//! | [`Tile`] | A tile in registers |
//! | [`Rows`] | One value for each row of a tile |
//!
//! Each side of a tile or a panel is a multiple of 16, up to 256. A tile of `R` rows needs a workgroup of `2 * R`
//! invocations, or of a half, a third or a quarter of that if it is a multiple of 32. No invocation holds more than 256
//! elements of one tile.
//!
//! Every invocation of a workgroup must reach the same operations on tiles, with the same matrices and positions, and it is
//! a compile error if that is not certain. The operations order no other memory. Everything here panics on the host.

mod host;
mod matrix;
mod panel;
mod registers;

pub use host::{MatrixHost, MatrixMutHost};
#[doc(inline)]
pub use kernel_ir::tile::TileTarget;
pub use matrix::{Matrix, MatrixMut};
pub use panel::{Gather, Panel, Sources, Window, gather, pipeline};
pub use registers::{LeftFactor, Rows, Tile};

use half::{bf16, f16};

mod sealed {
    pub trait Sealed {}
}

/// What a tile can hold: a number or a `bool`.
pub trait TileElement: Copy + sealed::Sealed + 'static {}

macro_rules! elements {
    ($($ty:ty),*) => {$(
        impl sealed::Sealed for $ty {}
        impl TileElement for $ty {}
    )*};
}

elements!(bool, u8, i8, u16, i16, u32, i32, u64, i64, usize, isize, f16, bf16, f32, f64);

/// What a product can take.
///
/// | Factors | Sums | On tensor cores |
/// |---|---|---|
/// | `f16` | `f32` | On every target but [`Plain`](TileTarget::Plain) |
/// | `bf16` | `f32` | On [`Mma`](TileTarget::Mma) and [`Wgmma`](TileTarget::Wgmma) |
/// | `i8` | `i32`, which wrap | On those two, if both factors are panels whose stored rows run along the inner dimension, and that is a multiple of 32 |
/// | `f32`, `f64` | The same | Never |
pub trait Factor: TileElement {
    /// The type of the sums.
    type Sum: TileElement;
}

macro_rules! factors {
    ($($ty:ty => $sum:ty),*) => {$(
        impl Factor for $ty {
            type Sum = $sum;
        }
    )*};
}

factors!(f16 => f32, bf16 => f32, f32 => f32, f64 => f64, i8 => i32);

/// Declares functions that only a kernel can call.
macro_rules! kernel_only {
    ($($(#[$attribute:meta])* fn $name:ident[$($generics:tt)*]($($parameters:tt)*) $(-> $result:ty)?;)*) => {$(
        $(#[$attribute])*
        #[track_caller]
        #[allow(unused_variables, reason = "the compiler has the body")]
        pub fn $name<$($generics)*>($($parameters)*) $(-> $result)? {
            $crate::lang::kernel_only(stringify!($name))
        }
    )*};
}
use kernel_only;
