//! Device items and a generic kernel for the tests to use from another crate.

use kernel_core::prelude::*;

#[device]
const SALT: u32 = 1000;

#[device]
fn private_step(x: u32) -> u32 {
    x + SALT
}

/// `2 · (x + 1000)`, by way of items that are private to this crate.
#[device]
#[must_use]
pub fn salted(x: u32) -> u32 {
    2 * private_step(x)
}

/// The invocations of [`fold`].
#[device]
pub const WIDTH: usize = 4;

/// Ways to combine two values.
#[device]
pub mod combine {
    /// An operator on `T`.
    pub trait Combine<T> {
        /// What leaves a value unchanged.
        const IDENTITY: T;
        /// Applies it.
        fn combine(a: T, b: T) -> T;
    }

    /// Addition.
    pub struct Add;

    impl Combine<u32> for Add {
        const IDENTITY: u32 = 0;
        fn combine(a: u32, b: u32) -> u32 {
            a + b
        }
    }
}

/// Each invocation combines a run of `N` inputs, starting from `first`.
#[kernel(workgroup_size = WIDTH, instances(<u32, combine::Add, 2>))]
pub fn fold<T: Copy, Op: combine::Combine<T>, const N: usize>(first: T, input: &[T], output: &mut [T]) {
    let mut total = Op::combine(Op::IDENTITY, first);
    for &value in &input[local_index() * N..][..N] {
        total = Op::combine(total, value);
    }
    output[local_index()] = total;
}

/// Gives back `x`, by way of an array that may be too large for a GPU.
#[device]
pub fn stashed<const N: usize>(x: u32) -> u32 {
    [x; N][x as usize % N]
}

/// A trait that device code cannot use.
pub trait Unmarked: Sized {
    /// The value itself.
    #[must_use]
    fn on_the_host(self) -> Self {
        self
    }
}

impl Unmarked for i32 {}
