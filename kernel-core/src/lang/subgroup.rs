//! Operations across a subgroup: the invocations, called lanes, that a GPU runs in step (a warp, a wave, a SIMD group).
//!
//! A subgroup has a power of two from 4 to 128 lanes, and the device chooses how many. Some devices have no subgroups.
//! Launching a kernel that needs them there is an `Err`, unless it asks first:
//!
//! ```
//! use kernel_core::prelude::*;
//!
//! #[kernel(workgroup_size = 64)]
//! fn sum(values: &[u32], total: &AtomicU32) {
//!     let value = values.get(global_id().x).copied().unwrap_or(0);
//!     if subgroup::available() {
//!         let sum = subgroup::add(value);
//!         if subgroup::lane() == 0 {
//!             total.fetch_add(sum, Relaxed);
//!         }
//!     } else {
//!         total.fetch_add(value, Relaxed);
//!     }
//! }
//!
//! let device = Device::new()?;
//! let mut total = device.zeros(1)?;
//! device.dispatch(Grid::covering(100), sum(&device.upload(&[2; 100])?, &mut total))?;
//! assert_eq!(total.to_vec()?, [200]);
//! # Ok::<(), kernel_core::Error>(())
//! ```
//!
//! An operation is among the lanes that reach it together, and orders no memory. Everything here panics on the host.

use super::kernel_only;

mod sealed {
    pub trait Sealed {}
}

/// What a subgroup can add, multiply and compare: `u32`, `i32`, `u64`, `i64`, `usize`, `f32` and `f64`. Integers wrap.
///
/// Devices combine 32 bits at a time, so an operation on 64 takes several of theirs.
pub trait Number: Copy + sealed::Sealed {}

/// What a subgroup can combine bit by bit: `u32`, `i32`, `u64`, `i64` and `usize`.
pub trait Integer: Number {}

macro_rules! implement {
    ($trait:path: $($ty:ty)*) => { $(impl $trait for $ty {})* };
}

implement!(sealed::Sealed: u32 i32 u64 i64 usize f32 f64);
implement!(Number: u32 i32 u64 i64 usize f32 f64);
implement!(Integer: u32 i32 u64 i64 usize);

macro_rules! declare {
    ($($(#[$doc:meta])* fn $name:ident $(<$generic:ident: $bound:ident>)? ($($argument:ident: $ty:ty),*) -> $result:ty;)*) => {$(
        $(#[$doc])*
        #[track_caller]
        pub fn $name $(<$generic: $bound>)? ($($argument: $ty),*) -> $result {
            $(let _ = $argument;)*
            kernel_only(concat!("subgroup::", stringify!($name)))
        }
    )*};
}

declare! {
    /// Whether the device has subgroups. It is a constant of the pipeline, so the side not taken costs nothing.
    fn available() -> bool;
    /// The number of lanes in a full subgroup. Any subgroup of a workgroup may have fewer.
    fn size() -> usize;
    /// This invocation's position in its subgroup. It need not follow from `local_index()`.
    fn lane() -> usize;
    /// This subgroup's position in its workgroup.
    fn id() -> usize;
    /// The number of subgroups in the workgroup.
    fn count() -> usize;

    /// The sum over all lanes. Floats are added in an order that the device chooses.
    fn add<T: Number>(value: T) -> T;
    /// The product over all lanes.
    fn mul<T: Number>(value: T) -> T;
    /// The least value of any lane. Unspecified if one is NaN.
    fn min<T: Number>(value: T) -> T;
    /// The greatest value of any lane. Unspecified if one is NaN.
    fn max<T: Number>(value: T) -> T;
    /// The bits that are set in every lane.
    fn and<T: Integer>(value: T) -> T;
    /// The bits that are set in any lane.
    fn or<T: Integer>(value: T) -> T;
    /// The bits that are set in an odd number of lanes.
    fn xor<T: Integer>(value: T) -> T;

    /// The sum over the lanes up to and including this one.
    fn inclusive_add<T: Number>(value: T) -> T;
    /// The sum over the lanes before this one, which is 0 in the first.
    fn exclusive_add<T: Number>(value: T) -> T;
    /// The product over the lanes up to and including this one.
    fn inclusive_mul<T: Number>(value: T) -> T;
    /// The product over the lanes before this one, which is 1 in the first.
    fn exclusive_mul<T: Number>(value: T) -> T;

    /// Whether every lane votes `true`.
    fn all(vote: bool) -> bool;
    /// Whether any lane votes `true`.
    fn any(vote: bool) -> bool;
    /// Every lane's vote: that of lane `n` is bit `n % 32` of word `n / 32`. Lanes that take no part give 0.
    fn ballot(vote: bool) -> [u32; 4];

    /// The value of the lowest lane that takes part. `T` is any plain data, as for the shuffles.
    fn first<T: Copy>(value: T) -> T;
    /// The value of `lane`, which may differ between lanes. Unspecified if that lane takes no part.
    fn shuffle<T: Copy>(value: T, lane: usize) -> T;
    /// The value of the lane `distance` below. Unspecified if there is none. All lanes must give one `distance`.
    fn shuffle_up<T: Copy>(value: T, distance: usize) -> T;
    /// The value of the lane `distance` above. Unspecified if there is none. All lanes must give one `distance`.
    fn shuffle_down<T: Copy>(value: T, distance: usize) -> T;
    /// The value of lane `lane() ^ mask`. Unspecified if there is none. All lanes must give one `mask`.
    fn shuffle_xor<T: Copy>(value: T, mask: usize) -> T;
}
