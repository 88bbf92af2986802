//! The number types, and how a call on one reaches the kernel for its [bits](crate::bits).

use crate::bits::{KeyOrder, Kind};
use kernel_core::prelude::*;

/// An integer of 8 to 64 bits, `f16`, `bf16`, `f32` or `f64`.
pub trait Number: Pod + sealed::Encoded {}

/// What can be sorted by: any [`Number`]. Floats are ordered as by [`f32::total_cmp`], and are equal if their bits are.
pub trait SortKey: Number {}

impl<T: Number> SortKey for T {}

mod sealed {
    pub trait Encoded {
        const KIND: super::Kind;
    }
}

macro_rules! numbers {
    ($($kind:ident: $($number:ty),*;)*) => {$($(
        impl Number for $number {}
        impl sealed::Encoded for $number {
            const KIND: Kind = Kind::$kind;
        }
    )*)*};
}

numbers! {
    Unsigned: u8, u16, u32, u64;
    Signed: i8, i16, i32, i64;
    Float: f16, f32, f64;
    Bf16: bf16;
}

/// Which keys come first. In either order, equal keys keep their places relative to each other.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Order {
    /// The least.
    #[default]
    Ascending,
    /// The greatest.
    Descending,
}

impl Order {
    pub(crate) fn of<K: Number>(self) -> KeyOrder {
        KeyOrder { kind: K::KIND, descends: self == Self::Descending }
    }
}

/// Evaluates `$body` with `$bits` as the [`Bits`](crate::bits::Bits) of the number type `$number`.
///
/// The choice is a constant, so a program holds only the kernels for the widths that it uses, in a debug build too.
macro_rules! with_bits {
    ($number:ty as $bits:ident => $body:expr) => {
        if const { size_of::<$number>() == 1 } {
            type $bits = u8;
            $body
        } else if const { size_of::<$number>() == 2 } {
            type $bits = u16;
            $body
        } else if const { size_of::<$number>() == 4 } {
            type $bits = u32;
            $body
        } else {
            type $bits = [u32; 2];
            $body
        }
    };
}

pub(crate) use with_bits;
