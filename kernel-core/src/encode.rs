//! Buffers of values that are not plain bytes: enums, `Option`, `bool`, tuples, and structs that hold them.
//!
//! rustc lays those out as it likes, so they are copied field by field into the layout that the kernel compiler gives
//! them. That is `#[repr(C)]`, with an enum as a `u32` for its variant and then every variant's fields, side by side.

use crate::buffer::Buffer;
use crate::device::Device;
use crate::error::{Error, Result};
use crate::readback;
use crate::sink::Sink;
use crate::view::View;
use half::{bf16, f16};
use std::any::type_name;
use std::marker::PhantomData;

/// A type that a buffer can hold though it is not `Pod`. `#[device]` implements it for structs and enums of such types.
///
/// [`Device::encode`] makes the buffer, and [`Buffer::decode`] reads it. A kernel takes it as `&[T]` or `&mut [T]`.
///
/// ```
/// use kernel_core::prelude::*;
///
/// #[device]
/// #[derive(Clone, Copy)]
/// enum Shape {
///     Point,
///     Square { side: f32 },
/// }
///
/// #[kernel(workgroup_size = 2)]
/// fn measure(shapes: &[Shape], areas: &mut [Option<f32>]) {
///     if let Shape::Square { side } = shapes[global_id().x] {
///         areas[global_id().x] = Some(side * side);
///     }
/// }
///
/// let device = Device::new()?;
/// let shapes = device.encode(&[Shape::Point, Shape::Square { side: 3.0 }])?;
/// let mut areas = device.encode(&[None; 2])?;
/// device.dispatch(Grid::covering(2), measure(&shapes, &mut areas))?;
/// assert_eq!(areas.decode()?, [None, Some(9.0)]);
/// # Ok::<(), kernel_core::Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "a buffer cannot hold `{Self}`",
    note = "it can hold numbers, `bool`, `char`, and arrays, tuples, `Option`, `Result` and `#[device]` types of those"
)]
pub trait Encode: Sized {
    #[doc(hidden)]
    const __LAYOUT: Layout;
    /// The layout of each variant's fields, if it is an enum.
    #[doc(hidden)]
    const __VARIANTS: &'static [Layout] = &[];

    /// `bytes` are zero, and start with this value's.
    #[doc(hidden)]
    fn __write(&self, bytes: &mut [u8]);

    /// `None` if the bytes stand for no value.
    #[doc(hidden)]
    fn __read(bytes: &[u8]) -> Option<Self>;
}

impl Device {
    /// As [`upload`](Self::upload), for values that need not be `Pod`. See [`Encode`].
    pub fn encode<T: Encode>(&self, values: &[T]) -> Result<Buffer<T>> {
        let buffer = self.zeroed_buffer(values.len(), T::__LAYOUT.bytes)?;
        Sink::of(self).write(buffer.owner.span(), &encoded(values)?)?;
        Ok(buffer)
    }
}

impl<T: Encode> Buffer<T> {
    /// As [`to_vec`](Self::to_vec), for a buffer from [`Device::encode`]. See [`View::decode`].
    pub fn decode(&self) -> Result<Vec<T>> {
        self.slice(..).decode()
    }

    /// As [`to_vec_async`](Self::to_vec_async), for a buffer from [`Device::encode`].
    pub fn decode_async(&self) -> impl Future<Output = Result<Vec<T>>> + use<T> {
        self.slice(..).decode_async()
    }
}

impl<T: Encode> View<'_, T> {
    /// Waits for the work queued so far, and reads the elements. Each is checked, and one that is no `T` is an `Err`.
    pub fn decode(&self) -> Result<Vec<T>> {
        self.check_encoded()?;
        decoded(&readback::read(self.device(), self.span)?)
    }

    /// Queues a read at once, and gives a future of the elements that does not borrow the buffer.
    pub fn decode_async(&self) -> impl Future<Output = Result<Vec<T>>> + use<T> {
        let bytes = self.check_encoded().map(|()| readback::read_async(self.device(), self.span));
        async move { decoded(&bytes?.await?) }
    }

    /// A type that is `Pod` too has one size either way, unless it holds a 32-bit host's `usize`.
    pub(crate) fn check_encoded(&self) -> Result<()> {
        match self.element_bytes == T::__LAYOUT.bytes {
            true => Ok(()),
            false => {
                Err(Error::InvalidArgument(format!("this buffer of `{}` was not made by `encode`", type_name::<T>())))
            }
        }
    }
}

pub(crate) fn encoded<T: Encode>(values: &[T]) -> Result<Vec<u8>> {
    let size = T::__LAYOUT.bytes;
    let mut bytes = readback::zeros(values.len() * size)?;
    values.iter().enumerate().for_each(|(position, value)| value.__write(&mut bytes[position * size..]));
    Ok(bytes)
}

fn decoded<T: Encode>(bytes: &[u8]) -> Result<Vec<T>> {
    let invalid = |position| {
        Error::InvalidArgument(format!("element {position} of the view holds no valid `{}`", type_name::<T>()))
    };
    let elements = bytes.chunks_exact(T::__LAYOUT.bytes).enumerate();
    elements.map(|(position, bytes)| T::__read(bytes).ok_or_else(|| invalid(position))).collect()
}

/// The size and the alignment of a type in a buffer.
#[derive(Clone, Copy)]
pub struct Layout {
    bytes: usize,
    align: usize,
}

impl Layout {
    const EMPTY: Self = Self { bytes: 0, align: 1 };
    const TAG: Self = Self { bytes: 4, align: 4 };

    /// The layout of a struct, a tuple or one variant's fields.
    pub const fn of_fields(fields: &[Self]) -> Self {
        Self::EMPTY.followed_by(fields).padded()
    }

    /// The layout of an enum.
    pub const fn of_variants(variants: &[Self]) -> Self {
        Self::TAG.followed_by(variants).padded()
    }

    const fn followed_by(mut self, mut fields: &[Self]) -> Self {
        while let [field, rest @ ..] = fields {
            self.bytes = self.bytes.next_multiple_of(field.align) + field.bytes;
            self.align = if field.align > self.align { field.align } else { self.align };
            fields = rest;
        }
        self
    }

    const fn padded(self) -> Self {
        Self { bytes: self.bytes.next_multiple_of(self.align), ..self }
    }
}

/// Steps through the fields of a value.
#[derive(Default)]
pub struct Fields(usize);

impl Fields {
    fn of_variant<T: Encode>(tag: usize) -> Option<Self> {
        let align = T::__VARIANTS.get(tag)?.align;
        Some(Self(Layout::TAG.followed_by(&T::__VARIANTS[..tag]).bytes.next_multiple_of(align)))
    }

    /// Writes an enum's tag, and starts at that variant's fields.
    pub fn write_variant<T: Encode>(tag: usize, bytes: &mut [u8]) -> Self {
        (tag as u32).__write(bytes);
        Self::of_variant::<T>(tag).expect("the enum has this variant")
    }

    /// Reads an enum's tag, and starts at that variant's fields.
    pub fn read_variant<T: Encode>(bytes: &[u8]) -> Option<(usize, Self)> {
        let tag = u32::__read(bytes)? as usize;
        Some((tag, Self::of_variant::<T>(tag)?))
    }

    /// Writes the next field.
    pub fn write<T: Encode>(&mut self, field: &T, bytes: &mut [u8]) {
        field.__write(&mut bytes[self.next(T::__LAYOUT)..]);
    }

    /// Reads the next field.
    pub fn read<T: Encode>(&mut self, bytes: &[u8]) -> Option<T> {
        T::__read(&bytes[self.next(T::__LAYOUT)..])
    }

    fn next(&mut self, field: Layout) -> usize {
        let start = self.0.next_multiple_of(field.align);
        self.0 = start + field.bytes;
        start
    }
}

/// `Pod` types, each with the kind of number that it is made of.
macro_rules! plain {
    ($($number:ty: $($ty:ty)*;)*) => {$($(
        impl Encode for $ty {
            const __LAYOUT: Layout = Layout { bytes: size_of::<Self>(), align: size_of::<$number>() };

            fn __write(&self, bytes: &mut [u8]) {
                bytes[..size_of::<Self>()].copy_from_slice(bytemuck::bytes_of(self));
            }

            fn __read(bytes: &[u8]) -> Option<Self> {
                Some(bytemuck::pod_read_unaligned(&bytes[..size_of::<Self>()]))
            }
        }
    )*)*};
}

plain! {
    u8: u8 i8;
    u16: u16 i16 f16 bf16;
    u32: u32 i32 f32;
    u64: u64 i64 f64;
    u128: u128 i128;
}

#[cfg(any(feature = "glam", feature = "glam-0-33"))]
plain! {
    u32: glam::Vec2 glam::Vec3 glam::Vec4 glam::IVec2 glam::IVec3 glam::IVec4 glam::UVec2 glam::UVec3 glam::UVec4
        glam::Quat glam::Mat2 glam::Mat3 glam::Mat4;
    u64: glam::DVec2 glam::DVec3 glam::DVec4 glam::DQuat glam::DMat2 glam::DMat3 glam::DMat4;
    u128: glam::Vec3A glam::Mat3A glam::Affine3A;
}

/// Types that are held as a number, of which not every value need be one of theirs.
macro_rules! converted {
    ($($ty:ty as $number:ty),*) => {$(
        impl Encode for $ty {
            const __LAYOUT: Layout = <$number>::__LAYOUT;

            fn __write(&self, bytes: &mut [u8]) {
                (*self as $number).__write(bytes);
            }

            fn __read(bytes: &[u8]) -> Option<Self> {
                <$number>::__read(bytes)?.try_into().ok()
            }
        }
    )*};
}

converted!(bool as u8, char as u32, usize as u64, isize as i64);

impl<T: Encode, const N: usize> Encode for [T; N] {
    const __LAYOUT: Layout = Layout { bytes: N * T::__LAYOUT.bytes, ..T::__LAYOUT };

    fn __write(&self, bytes: &mut [u8]) {
        let mut fields = Fields::default();
        self.iter().for_each(|element| fields.write(element, bytes));
    }

    fn __read(bytes: &[u8]) -> Option<Self> {
        let mut fields = Fields::default();
        let elements: [Option<T>; N] = std::array::from_fn(|_| fields.read(bytes));
        elements.iter().all(Option::is_some).then(|| elements.map(|element| element.expect("all were read")))
    }
}

/// The tuples of these fields, and of each shorter list of the last of them.
macro_rules! tuples {
    () => {};
    ($first:ident $($field:ident)*) => {
        #[expect(non_snake_case, reason = "each field is bound to the name of its type")]
        impl<$first: Encode, $($field: Encode),*> Encode for ($first, $($field),*) {
            const __LAYOUT: Layout = Layout::of_fields(&[$first::__LAYOUT, $($field::__LAYOUT),*]);

            fn __write(&self, bytes: &mut [u8]) {
                let (($first, $($field),*), mut fields) = (self, Fields::default());
                fields.write($first, bytes);
                $(fields.write($field, bytes);)*
            }

            fn __read(bytes: &[u8]) -> Option<Self> {
                let mut fields = Fields::default();
                Some((fields.read::<$first>(bytes)?, $(fields.read::<$field>(bytes)?),*))
            }
        }

        tuples!($($field)*);
    };
}

tuples!(A B C D E F G H I J K L);

impl Encode for () {
    const __LAYOUT: Layout = Layout::EMPTY;

    fn __write(&self, _: &mut [u8]) {}

    fn __read(_: &[u8]) -> Option<Self> {
        Some(())
    }
}

impl<T: ?Sized> Encode for PhantomData<T> {
    const __LAYOUT: Layout = Layout::EMPTY;

    fn __write(&self, _: &mut [u8]) {}

    fn __read(_: &[u8]) -> Option<Self> {
        Some(Self)
    }
}

impl<T: Encode> Encode for Option<T> {
    const __LAYOUT: Layout = Layout::of_variants(Self::__VARIANTS);
    const __VARIANTS: &'static [Layout] = &[Layout::EMPTY, T::__LAYOUT];

    fn __write(&self, bytes: &mut [u8]) {
        if let Some(value) = self {
            Fields::write_variant::<Self>(1, bytes).write(value, bytes);
        }
    }

    fn __read(bytes: &[u8]) -> Option<Self> {
        match Fields::read_variant::<Self>(bytes)? {
            (0, _) => Some(None),
            (_, mut fields) => fields.read(bytes).map(Some),
        }
    }
}

impl<T: Encode, E: Encode> Encode for std::result::Result<T, E> {
    const __LAYOUT: Layout = Layout::of_variants(Self::__VARIANTS);
    const __VARIANTS: &'static [Layout] = &[T::__LAYOUT, E::__LAYOUT];

    fn __write(&self, bytes: &mut [u8]) {
        match self {
            Ok(value) => Fields::write_variant::<Self>(0, bytes).write(value, bytes),
            Err(error) => Fields::write_variant::<Self>(1, bytes).write(error, bytes),
        }
    }

    fn __read(bytes: &[u8]) -> Option<Self> {
        match Fields::read_variant::<Self>(bytes)? {
            (0, mut fields) => fields.read(bytes).map(Ok),
            (_, mut fields) => fields.read(bytes).map(Err),
        }
    }
}
