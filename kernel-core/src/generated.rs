//! Traits and functions that only the macros' output uses.

use crate::launch::Arguments;
use crate::view::{View, ViewMut};
use bytemuck::Pod;

/// A buffer's element that is not plainly a number. The macro implements it for structs that hold atomics.
#[diagnostic::on_unimplemented(
    message = "a buffer cannot hold `{Self}`, which is not `Copy`",
    note = "derive `Clone` and `Copy` for it, or if it holds atomics, give it `#[repr(C)]`"
)]
pub trait Element<'a> {
    /// What the caller passes for `&[Self]`.
    type View;
    /// What the caller passes for `&mut [Self]`.
    type ViewMut;
    /// Adds a `&[Self]` to a launch.
    fn read(view: Self::View, arguments: &mut Arguments<'a>);
    /// Adds a `&mut [Self]` to a launch.
    fn write(view: Self::ViewMut, arguments: &mut Arguments<'a>);
}

#[diagnostic::do_not_recommend]
impl<'a, T: Copy> Element<'a> for T {
    type View = View<'a, T>;
    type ViewMut = ViewMut<'a, T>;

    fn read(view: Self::View, arguments: &mut Arguments<'a>) {
        arguments.read(view);
    }

    fn write(view: Self::ViewMut, arguments: &mut Arguments<'a>) {
        arguments.write(view);
    }
}

/// A number or an atomic, as the element of a generic struct's `&[T]`.
#[diagnostic::on_unimplemented(message = "this struct's slice can hold numbers or atomics, and `{Self}` is neither")]
pub trait Lent<'a> {
    /// What the caller passes, which is mutable for atomics.
    type View;
    /// Adds it to a launch.
    fn lend(view: Self::View, arguments: &mut Arguments<'a>);
}

/// `#[device]` implements this for a struct with no `repr`, which conflicts if the struct claims to be `Pod`. Its bytes
/// would be uploaded in rustc's order, and read in the kernel's.
pub trait APodStructNeedsReprC {}

impl<T: Pod> APodStructNeedsReprC for T {}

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

/// The type of the probes that look for a method which kernels cannot see. rustc's errors show its name.
pub struct AnUnmarkedItemWinsOverTheDeviceOne;

/// The value of a variable that rustc should not find. Its errors show the name.
pub struct RenameOneOfTheseVariables;

/// Holds a value whose `Index` is looked for. [`HasIndex`] takes the probe before [`HasNoIndex`] can borrow it again.
pub struct IndexProbe<'a, T: ?Sized>(pub &'a T);

/// Applies to the probe of a type that can be indexed.
pub trait HasIndex<I> {
    /// Gives a type that the cross-check does not expect.
    fn __look_for_index(&self) -> AnUnmarkedItemWinsOverTheDeviceOne {
        AnUnmarkedItemWinsOverTheDeviceOne
    }
}

impl<T: ?Sized + std::ops::Index<I>, I> HasIndex<I> for IndexProbe<'_, T> {}

/// Applies to the probe of any type.
pub trait HasNoIndex {
    /// Gives what the cross-check expects.
    fn __look_for_index(&self) {}
}

impl<T: ?Sized> HasNoIndex for &IndexProbe<'_, T> {}

/// The number of one visibility, such as `pub(crate)`, in a `#[device]` item or module.
pub struct Privacy<const UNIT: u64, const VISIBILITY: u64>;

/// What rustc finds where it cannot see an inherent constant of the same name.
pub trait Hidden {
    /// The inherent constant is true.
    const IS_VISIBLE: bool = false;
}

impl<T> Hidden for T {}

/// Every type has this trait. `#[device]` asks it of `Self` in a generic trait, to tell that from an unmarked namesake.
pub trait DeviceTrait {
    /// What a guard looks for.
    type __IsADeviceTrait
    where
        Self: Sized;
}

impl<T: ?Sized> DeviceTrait for T {
    type __IsADeviceTrait
        = ()
    where
        Self: Sized;
}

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

/// Names a number's type without telling inference anything about it.
pub trait Number {
    /// The type itself.
    type Itself;
}

macro_rules! numbers {
    ($($ty:ty)*) => {$(
        impl Number for $ty {
            type Itself = Self;
        }
    )*};
}

numbers!(u8 i8 u16 i16 u32 i32 u64 i64 u128 i128 usize isize f32 f64);

/// Compiles only if rustc, left to itself, gives the literal the type that the kernel compiler gave it.
pub const fn is<Expected, T: Number<Itself = Expected>>(literal: T) -> T {
    literal
}
