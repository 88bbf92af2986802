//! How the types that kernels take cross from the host.

use crate::lang::{AtomicF32, AtomicF64};
use crate::launch::Arguments;
use bytemuck::Pod;
use half::{bf16, f16};
use kernel_ir::Constant;
use std::cmp::Ordering;
use std::marker::PhantomData;
use std::ops::Range;
use std::sync::atomic::{AtomicI32, AtomicI64, AtomicU32, AtomicU64};

/// A type that a kernel can take by value. `#[device]` implements it.
///
/// Generic host code that passes a `T` by value needs the bound `T: for<'a> Parameter<'a, Host = T>`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a kernel's parameter",
    note = "mark a struct or an enum with `#[device]`"
)]
pub trait Parameter<'a> {
    /// What the caller passes: the type itself, or its host type if it holds references.
    type Host;
    #[doc(hidden)]
    const SCALARS: usize;
    #[doc(hidden)]
    fn encode(host: Self::Host, arguments: &mut Arguments<'a>);
}

/// The type that the host gives to elements that a kernel sees as `Self`, which differs where they hold atomics.
///
/// Generic host code that passes buffers of a number `T` may need the bound `T: Stored<Element = T>`.
pub trait Stored {
    /// The same bytes, as plain data.
    type Element: Pod;
}

macro_rules! scalars {
    ($($ty:ty => |$value:ident| $register:expr;)*) => {$(
        impl Parameter<'_> for $ty {
            type Host = Self;
            const SCALARS: usize = 1;
            #[inline]
            fn encode($value: Self, arguments: &mut Arguments<'_>) {
                arguments.scalar(Constant::from($register).bits);
            }
        }
    )*};
}

scalars! {
    bool => |value| value;
    char => |value| u32::from(value);
    u8 => |value| u32::from(value);
    i8 => |value| i32::from(value);
    u16 => |value| u32::from(value);
    i16 => |value| i32::from(value);
    u32 => |value| value;
    i32 => |value| value;
    u64 => |value| value;
    i64 => |value| value;
    f16 => |value| u32::from(value.to_bits());
    bf16 => |value| u32::from(value.to_bits());
    f32 => |value| value;
    f64 => |value| value;
    Ordering => |value| (value as i32 + 1) as u32;
}

macro_rules! halves {
    ($($ty:ty),*) => {$(
        impl Parameter<'_> for $ty {
            type Host = Self;
            const SCALARS: usize = 2;

            fn encode(value: Self, arguments: &mut Arguments<'_>) {
                arguments.scalar(value as u64);
                arguments.scalar((value >> 64) as u64);
            }
        }
    )*};
}

halves!(u128, i128);

macro_rules! sizes {
    ($($ty:ty => $narrow:ty),*) => {$(
        impl Parameter<'_> for $ty {
            type Host = Self;
            const SCALARS: usize = 1;
            #[inline]
            fn encode(value: Self, arguments: &mut Arguments<'_>) {
                match <$narrow>::try_from(value) {
                    Ok(narrow) => <$narrow>::encode(narrow, arguments),
                    Err(_) => arguments.too_wide(value as i128),
                }
            }
        }
    )*};
}

sizes!(usize => u32, isize => i32);

impl<'a, T: Parameter<'a>, const N: usize> Parameter<'a> for [T; N] {
    type Host = [T::Host; N];
    const SCALARS: usize = N * T::SCALARS;
    fn encode(host: Self::Host, arguments: &mut Arguments<'a>) {
        host.into_iter().for_each(|element| T::encode(element, arguments));
    }
}

macro_rules! tuples {
    ($(($($field:ident $position:tt),*))*) => {$(
        impl<'a, $($field: Parameter<'a>),*> Parameter<'a> for ($($field,)*) {
            type Host = ($($field::Host,)*);
            const SCALARS: usize = 0 $(+ $field::SCALARS)*;
            fn encode(_host: Self::Host, _arguments: &mut Arguments<'a>) {
                $($field::encode(_host.$position, _arguments);)*
            }
        }
    )*};
}

tuples! {
    ()
    (A 0)
    (A 0, B 1)
    (A 0, B 1, C 2)
    (A 0, B 1, C 2, D 3)
    (A 0, B 1, C 2, D 3, E 4)
    (A 0, B 1, C 2, D 3, E 4, F 5)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7, I 8)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7, I 8, J 9)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7, I 8, J 9, K 10)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7, I 8, J 9, K 10, L 11)
}

impl<'a, T: Parameter<'a>> Parameter<'a> for Option<T> {
    type Host = Option<T::Host>;
    const SCALARS: usize = 1 + T::SCALARS;
    fn encode(host: Self::Host, arguments: &mut Arguments<'a>) {
        arguments.scalar(host.is_some().into());
        match host {
            Some(value) => T::encode(value, arguments),
            None => arguments.skip(T::SCALARS),
        }
    }
}

impl<'a, T: Parameter<'a>, E: Parameter<'a>> Parameter<'a> for Result<T, E> {
    type Host = Result<T::Host, E::Host>;
    const SCALARS: usize = 1 + T::SCALARS + E::SCALARS;
    fn encode(host: Self::Host, arguments: &mut Arguments<'a>) {
        arguments.scalar(host.is_err().into());
        match host {
            Ok(value) => {
                T::encode(value, arguments);
                arguments.skip(E::SCALARS);
            }
            Err(error) => {
                arguments.skip(T::SCALARS);
                E::encode(error, arguments);
            }
        }
    }
}

impl<'a, T: Parameter<'a>> Parameter<'a> for Range<T> {
    type Host = Range<T::Host>;
    const SCALARS: usize = 2 * T::SCALARS;
    fn encode(host: Self::Host, arguments: &mut Arguments<'a>) {
        <[T; 2]>::encode([host.start, host.end], arguments);
    }
}

impl<T: ?Sized> Parameter<'_> for PhantomData<T> {
    type Host = Self;
    const SCALARS: usize = 0;
    fn encode(_: Self, _: &mut Arguments<'_>) {}
}

macro_rules! stored {
    ($view:ident $lend:ident: $($ty:ty => $element:ty),*) => {$(
        impl Stored for $ty {
            type Element = $element;
        }

        impl<'a> crate::checks::Lent<'a> for $ty {
            type View = crate::view::$view<'a, $element>;

            fn lend(view: Self::View, arguments: &mut Arguments<'a>) {
                arguments.$lend(view);
            }
        }
    )*};
    ($($ty:ty),*) => { stored!(View read: $($ty => $ty),*); };
}

// Coherence forbids one impl for every `Pod` beside those for the atomics of `core`.
stored!(ViewMut write: AtomicU32 => u32, AtomicI32 => i32, AtomicU64 => u64, AtomicI64 => i64, AtomicF32 => f32, AtomicF64 => f64);
stored!(u8, i8, u16, i16, u32, i32, u64, i64, u128, i128, f16, bf16, f32, f64);

impl<T: Stored, const N: usize> Stored for [T; N] {
    type Element = [T::Element; N];
}

#[cfg(any(feature = "glam", feature = "glam-0-33"))]
mod vectors {
    use super::{Arguments, Parameter, Stored};
    use glam::*;

    /// Each type, with the size of its numbers, and which of them a kernel sees.
    macro_rules! numbers {
        ($($number:ty, $kept:literal of $lanes:literal: $($ty:ty),*;)*) => {$($(
            stored!($ty);

            impl Parameter<'_> for $ty {
                type Host = Self;
                const SCALARS: usize = size_of::<Self>() / size_of::<$number>() / $lanes * $kept;

                fn encode(host: Self, arguments: &mut Arguments<'_>) {
                    for lanes in bytemuck::cast_slice::<Self, $number>(&[host]).chunks($lanes) {
                        lanes[..$kept].iter().for_each(|&bits| arguments.scalar(bits.into()));
                    }
                }
            }
        )*)*};
    }

    numbers! {
        u32, 1 of 1: Vec2, Vec3, Vec4, IVec2, IVec3, IVec4, UVec2, UVec3, UVec4, Quat, Mat2, Mat3, Mat4;
        u32, 3 of 4: Vec3A, Mat3A, Affine3A;
        u64, 1 of 1: DVec2, DVec3, DVec4, DQuat, DMat2, DMat3, DMat4;
    }
}
