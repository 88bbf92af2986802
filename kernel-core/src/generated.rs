//! Traits and functions that only the macros' output uses.

use crate::launch::Arguments;
use crate::view::{View, ViewMut};
use bytemuck::Pod;

/// A buffer's element that is not plainly a number. The macro implements it for structs that hold atomics.
#[diagnostic::on_unimplemented(
    message = "a buffer cannot hold `{Self}`, whose bytes may differ between the host and a GPU",
    note = "give a struct `#[repr(C)]` and `#[derive(Clone, Copy, Pod, Zeroable)]`, below its `#[device]`"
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
impl<'a, T: Pod> Element<'a> for T {
    type View = View<'a, T>;
    type ViewMut = ViewMut<'a, T>;

    fn read(view: Self::View, arguments: &mut Arguments<'a>) {
        arguments.read(view);
    }

    fn write(view: Self::ViewMut, arguments: &mut Arguments<'a>) {
        arguments.write(view);
    }
}

/// Adds a view that the kernel only reads.
#[inline]
pub fn read<'a, T: Pod>(view: View<'a, T>, arguments: &mut Arguments<'a>) {
    arguments.read(view);
}

/// Adds a view that the kernel may write.
#[inline]
pub fn write<'a, T: Pod>(view: ViewMut<'a, T>, arguments: &mut Arguments<'a>) {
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

/// The number of a `#[device]` type.
pub struct Filed<const UNIT: u64, const POSITION: usize>;

/// Leads from a type's number and generic arguments to the type. `Local` is the type too, for the orphan rule.
pub trait Finds<Local: ?Sized, Arguments> {
    /// The type.
    type Type: ?Sized;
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
