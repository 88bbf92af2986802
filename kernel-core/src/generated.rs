//! Traits and functions that only the macros' output uses.

use crate::launch::Arguments;
use crate::view::{View, ViewMut};

/// Adds a view that the kernel only reads.
#[inline]
pub fn read<'a, T>(view: View<'a, T>, arguments: &mut Arguments<'a>) {
    arguments.read(view);
}

/// Adds a view that the kernel may write.
#[inline]
pub fn write<'a, T>(view: ViewMut<'a, T>, arguments: &mut Arguments<'a>) {
    arguments.write(view);
}

/// The host side of a generic kernel's parameter at `POSITION`.
pub trait Signature<'a, const POSITION: usize> {
    /// What the caller passes.
    type Host;
    /// Adds it to a launch.
    fn encode(host: Self::Host, arguments: &mut Arguments<'a>);
}

/// Holds for the instances of a generic kernel that meet its bounds.
pub trait Bounds<'a> {}

/// Has rustc check an instance against its kernel's bounds.
pub const fn meets_bounds<K: Bounds<'static>>() {}

/// The number of one visibility, such as `pub(crate)`, in a `#[device]` item or module.
pub struct Privacy<const UNIT: u64, const VISIBILITY: u64>;

/// What rustc finds where it cannot see an inherent constant of the same name.
pub trait Hidden {
    /// The inherent constant is true.
    const IS_VISIBLE: bool = false;
    /// The inherent constant is `()`.
    const __IS_A_DEVICE_TYPE: bool = false;
}

impl<T: ?Sized> Hidden for T {}

/// Expands to its input, which rustc then counts as written by a later macro.
#[doc(hidden)]
#[macro_export]
macro_rules! __later {
    ($($tokens:tt)*) => { $($tokens)* };
}

/// Types that each hold a const argument, and are named after its type.
#[expect(non_camel_case_types)]
pub mod constants {
    macro_rules! holders {
        ($($ty:ident)*) => {$(
            /// Holds a const argument.
            pub struct $ty<const VALUE: core::primitive::$ty>;
        )*};
    }

    holders!(bool char u8 i8 u16 i16 u32 i32 u64 i64 u128 i128 usize isize);
}

/// The number of a `#[device]` type.
pub struct Filed<const UNIT: u64, const POSITION: usize>;

/// Leads from a type's number and generic arguments to the type. `Local` is the type too, for the orphan rule.
pub trait Finds<Local: ?Sized, Arguments> {
    /// The type.
    type Type: ?Sized;
}

/// Has the type that a generic `#[device]` type's number is filed with: that type, with made-up arguments.
pub const fn sample_of<Number: Finds<Local, [Sample; 0]>, Local, Sample>() -> Option<[Sample; 0]> {
    None
}
