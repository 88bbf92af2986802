//! The traits through which rustc checks the macros' output. Its errors show these names, so they read as plain words.
//!
//! An unmarked function may hide a marked one where the source files give no hint of it. A guard still refuses that:
//!
//! ```compile_fail,E0659
//! #[kernel_core::device]
//! mod marked {
//!     pub fn step() -> u32 { 1 }
//! }
//! use marked::*;
//! #[cfg_attr(any(), inline)]
//! fn step() -> u32 { 2 }
//! #[kernel_core::kernel(workgroup_size = 1)]
//! fn run(output: &mut [u32]) { output[0] = step(); }
//! fn main() {}
//! ```
//!
//! It does so in a function's body too:
//!
//! ```compile_fail,E0659
//! #[kernel_core::device]
//! fn step() -> u32 { 1 }
//! {
//!     #[cfg_attr(any(), inline)]
//!     fn step() -> u32 { 2 }
//!     #[kernel_core::kernel(workgroup_size = 1)]
//!     fn run(output: &mut [u32]) { output[0] = step(); }
//! }
//! ```

use crate::launch::Arguments;
use crate::view::{View, ViewMut};
use bytemuck::Pod;
use std::marker::PhantomData;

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

/// Has a constant of its own for a `Pod` type. Any other falls back on [`Absent`].
pub struct PodProbe<T>(PhantomData<T>);

impl<T: Pod> PodProbe<T> {
    /// Has a type that the guard does not expect.
    pub const FOUND: bool = true;
}

impl<T> Absent for PodProbe<T> {}

/// Holds for what [`Absent`] gives. A struct with no `repr` must not claim to be `Pod`: its bytes would be uploaded in
/// rustc's order, and read in the kernel's.
#[diagnostic::on_unimplemented(message = "a `Pod` struct needs `#[repr(C)]`", label = "in this device code")]
pub trait NotPod {}

#[diagnostic::do_not_recommend]
impl NotPod for () {}

/// A generic struct with no `repr` may be `Pod` for some arguments, which no probe finds. So `#[device]` implements this
/// for it, and the two conflict.
pub trait NeedsReprC {}

impl<T: Pod> NeedsReprC for T {}

/// What a probe gives, where rustc finds no member of that name before it.
pub struct Probe<T: ?Sized = ()>(pub PhantomData<T>);

/// Holds for a probe, and for nothing that rustc could find in its place.
#[diagnostic::on_unimplemented(
    message = "Rust prefers another item here, which kernels cannot see, to the one that device code found",
    label = "in this device code",
    note = "if the other item is yours, put `#[device]` on its `impl` or rename it; or write `Trait::name(..)` for the one that you mean"
)]
pub trait Member<T: ?Sized = ()> {}

#[diagnostic::do_not_recommend]
impl<T: ?Sized> Member<T> for Probe<T> {}

/// Holds for what the hidden mark of a type or a trait gives.
#[diagnostic::on_unimplemented(
    message = "this name means an item that kernels cannot see, which hides the `#[device]` one: rename one of them",
    label = "in this device code"
)]
pub trait Marked {}

#[diagnostic::do_not_recommend]
impl Marked for () {}

/// Holds for the value of the variable that rustc should find.
#[diagnostic::on_unimplemented(
    message = "device code cannot keep a macro's variable apart from another of this name: rename one of them",
    label = "in this device code"
)]
pub trait Variable {}

#[diagnostic::do_not_recommend]
impl Variable for () {}

/// Has a constant of its own for a type with an `impl Drop`. Any other falls back on [`Absent`].
pub struct DropProbe<T: ?Sized>(PhantomData<T>);

#[expect(drop_bounds)]
impl<T: ?Sized + Drop> DropProbe<T> {
    /// Has a type that the guard does not expect.
    pub const FOUND: bool = true;
}

/// Applies to the [`PodProbe`] and the [`DropProbe`] of any type.
pub trait Absent {
    /// Has the type that the guard expects.
    const FOUND: () = ();
}

impl<T: ?Sized> Absent for DropProbe<T> {}

/// Holds for what [`Absent`] gives.
#[diagnostic::on_unimplemented(
    message = "kernels run no destructors: remove this type's `impl Drop`, and call a method instead",
    label = "in this device code"
)]
pub trait NoDrop {}

#[diagnostic::do_not_recommend]
impl NoDrop for () {}

/// Holds a value whose `Index` is looked for. [`HasIndex`] takes the probe before [`HasNoIndex`] can borrow it again.
pub struct IndexProbe<'a, T: ?Sized>(pub &'a T);

/// Applies to the probe of a type that can be indexed.
pub trait HasIndex<I> {
    /// Gives a type that the cross-check does not expect.
    fn __look_for_index(&self) {}
}

impl<T: ?Sized + std::ops::Index<I>, I> HasIndex<I> for IndexProbe<'_, T> {}

/// Applies to the probe of any type.
pub trait HasNoIndex {
    /// Gives what the cross-check expects.
    fn __look_for_index(&self) -> Probe {
        Probe(PhantomData)
    }
}

impl<T: ?Sized> HasNoIndex for &IndexProbe<'_, T> {}

/// Every type has this trait. `#[device]` asks it of `Self` in a generic trait, to tell that from an unmarked namesake.
pub trait DeviceTrait {
    /// What a guard looks for.
    type DeviceMark
    where
        Self: Sized;
}

impl<T: ?Sized> DeviceTrait for T {
    type DeviceMark
        = ()
    where
        Self: Sized;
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
