//! Small matrices that a subgroup holds together, and multiplies on the device's tensor cores.
//!
//! ```
//! use kernel_core::prelude::*;
//!
//! /// One subgroup of 32 lanes multiplies a 16×`depth` by a `depth`×16 matrix.
//! #[kernel(workgroup_size = 32)]
//! fn multiply(depth: usize, a: &[f16], b: &[f16], c: &mut [f32]) {
//!     let mut sum = cooperative::Accumulator::<f32, 16, 16>::zero();
//!     for k in (0..depth).step_by(16) {
//!         let left = cooperative::A::<f16, 16, 16>::load(&a[k..], depth);
//!         let right = cooperative::B::<f16, 16, 16>::load(&b[k * 16..], 16);
//!         sum = cooperative::mul_add(left, right, sum);
//!     }
//!     sum.store(c, 16);
//! }
//!
//! let device = Device::cpu();
//! let (ones, mut c) = (device.upload(&[f16::ONE; 16 * 32])?, device.zeros(16 * 16)?);
//! device.dispatch(Grid::workgroups(1), multiply(32, &ones, &ones, &mut c))?;
//! assert_eq!(c.to_vec()?, [32.0; 256]);
//! # Ok::<(), kernel_core::Error>(())
//! ```
//!
//! Each dimension is 8 or 16. A device has only some shapes and element types, and launching a kernel that uses others
//! is an `Err`. Every lane of a subgroup must make the same calls with the same arguments. To reach single elements,
//! store the matrix to shared memory. Everything here panics on the host.

use super::kernel_only;
use core::marker::PhantomData;
use half::f16;

mod sealed {
    pub trait Sealed {}
    impl Sealed for half::f16 {}
    impl Sealed for f32 {}
}

/// What a cooperative matrix can hold: `f16` and `f32`.
pub trait Element: Copy + sealed::Sealed {}
impl Element for f16 {}
impl Element for f32 {}

/// An element that can sum products of `T`: `T` itself, and `f32` for `f16`.
pub trait Accumulates<T: Element>: Element {}
impl<T: Element> Accumulates<T> for T {}
impl Accumulates<f16> for f32 {}

macro_rules! matrices {
    ($($(#[$doc:meta])* $name:ident)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug)]
        pub struct $name<T, const ROWS: usize, const COLUMNS: usize>(PhantomData<T>);

        impl<T: Element, const ROWS: usize, const COLUMNS: usize> $name<T, ROWS, COLUMNS> {
            /// A matrix of zeros.
            #[track_caller]
            pub fn zero() -> Self {
                kernel_only(concat!("cooperative::", stringify!($name), "::zero"))
            }

            /// The matrix whose row `r` starts at `from[r * stride]`, in a buffer or in shared memory.
            ///
            /// The kernel panics if `from` does not hold the last row, if `stride` is less than `COLUMNS`, or unless each
            /// row starts at a multiple of 16 bytes.
            #[track_caller]
            pub fn load(from: &[T], stride: usize) -> Self {
                let _ = (from, stride);
                kernel_only(concat!("cooperative::", stringify!($name), "::load"))
            }

            /// As [`load`](Self::load), for a matrix whose column `c` starts at `from[c * stride]`.
            #[track_caller]
            pub fn load_column_major(from: &[T], stride: usize) -> Self {
                let _ = (from, stride);
                kernel_only(concat!("cooperative::", stringify!($name), "::load_column_major"))
            }
        }
    )*};
}

matrices! {
    /// The left factor in `A · B + C`.
    A
    /// The right factor in `A · B + C`.
    B
    /// The sum in `A · B + C`.
    Accumulator
}

impl<T: Element, const ROWS: usize, const COLUMNS: usize> Accumulator<T, ROWS, COLUMNS> {
    /// Writes row `r` from `to[r * stride]` on, with the checks of [`load`](Self::load).
    #[track_caller]
    pub fn store(self, to: &mut [T], stride: usize) {
        let _ = (to, stride);
        kernel_only("cooperative::Accumulator::store")
    }

    /// Writes column `c` from `to[c * stride]` on, with the checks of [`load`](Self::load).
    #[track_caller]
    pub fn store_column_major(self, to: &mut [T], stride: usize) {
        let _ = (to, stride);
        kernel_only("cooperative::Accumulator::store_column_major")
    }
}

/// `a · b + c`. The device chooses the order of the sums, and may keep them in more precision than `S` has.
#[track_caller]
pub fn mul_add<T: Element, S: Accumulates<T>, const M: usize, const N: usize, const K: usize>(
    a: A<T, M, K>,
    b: B<T, K, N>,
    c: Accumulator<S, M, N>,
) -> Accumulator<S, M, N> {
    let _ = (a, b, c);
    kernel_only("cooperative::mul_add")
}
