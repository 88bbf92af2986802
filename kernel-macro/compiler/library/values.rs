// What any value can do: be copied, defaulted, converted and moved about.

#[rust(core::marker::Copy, bare)]
trait Copy: Clone {}
#[rust(core::marker::Sized, bare)]
trait Sized {}
#[rust(core::marker::Send, bare)]
trait Send {}
#[rust(core::marker::Sync, bare)]
trait Sync {}
#[rust(core::fmt::Debug)]
trait Debug {}
#[rust(core::fmt::Display)]
trait Display {}
#[rust(core::hash::Hash)]
trait Hash {}
#[rust(core::marker::Unpin)]
trait Unpin {}
#[rust(core::any::Any)]
trait Any {}
#[rust(crate::Stored)]
trait Stored {}

#[rust(core::marker::PhantomData, bare)]
#[derive(Clone, Copy, PartialEq, PartialOrd, Default, Debug)]
struct PhantomData<T>;

#[rust(core::clone::Clone, bare)]
trait Clone {
    fn clone(&self) -> Self;
    fn clone_from(&mut self, source: &Self) { *self = Clone::clone(source); }
}
impl<T: Scalar> Clone for T {
    fn clone(&self) -> T { *self }
}
impl<T> Clone for &T {
    fn clone(&self) -> Self { *self }
}
impl<T, const N: usize> Clone for [T; N] {
    fn clone(&self) -> [T; N] {
        if clones_by_copy::<T>() { read(self) } else { array_from_fn(|index: usize| cloned::<T>(&self[index])) }
    }
    fn clone_from(&mut self, source: &[T; N]) { self.clone_from_slice(source); }
}
impl<T: Derives<Clone>> Clone for T {
    fn clone(&self) -> T { structural_clone(self) }
}

// The trait's method, whatever method of that name a user's type has of its own.
fn cloned<T>(value: &T) -> T { <T as Clone>::clone(value) }

#[rust(core::default::Default, bare)]
trait Default {
    fn default() -> Self;
}
impl<T: Scalar> Default for T {
    fn default() -> T { zeroed() }
}
impl<T, const N: usize> Default for [T; N] {
    fn default() -> [T; N] { array_from_fn(|_: usize| <T as Default>::default()) }
}
impl<T: Derives<Default>> Default for T {
    fn default() -> T { structural_default() }
}

// Conversions. rustc has already refused those that lose information.

#[rust(core::convert::From, bare)]
trait From<T> {
    fn from(value: T) -> Self;
}
impl<T> From<T> for T {
    fn from(value: T) -> T { value }
}
impl<T: Number, U: Number> From<T> for U {
    fn from(value: T) -> U { value as U }
}
impl<U: Number> From<bool> for U {
    fn from(value: bool) -> U { value as u32 as U }
}

#[rust(core::convert::Into, bare)]
trait Into<U> {
    fn into(self) -> U;
}
impl<T, U: From<T>> Into<U> for T {
    fn into(self) -> U { <U as From<T>>::from(self) }
}

#[rust(core::num::TryFromIntError)]
#[derive(Clone, Copy, PartialEq, Debug)]
struct TryFromIntError;
#[rust(core::array::TryFromSliceError)]
#[derive(Clone, Copy, Debug)]
struct TryFromSliceError;

#[rust(core::convert::TryFrom, bare)]
trait TryFrom<T> {
    type Error;
    fn try_from(value: T) -> Result<Self, Self::Error>;
}
impl<T: Int, U: Int> TryFrom<T> for U {
    type Error = TryFromIntError;
    fn try_from(value: T) -> Result<U, TryFromIntError> {
        let converted = value as U;
        if (converted as T == value) & ((converted < 0) == (value < 0)) { Ok(converted) } else { Err(TryFromIntError) }
    }
}
impl<T, const N: usize> TryFrom<&[T]> for [T; N] {
    type Error = TryFromSliceError;
    fn try_from(slice: &[T]) -> Result<[T; N], TryFromSliceError> {
        if slice_len(slice) == N { Ok(read(leading_array::<T, N>(slice))) } else { Err(TryFromSliceError) }
    }
}
impl<T, const N: usize> TryFrom<&[T]> for &[T; N] {
    type Error = TryFromSliceError;
    fn try_from(slice: &[T]) -> Result<Self, TryFromSliceError> {
        if slice_len(slice) == N { Ok(leading_array::<T, N>(slice)) } else { Err(TryFromSliceError) }
    }
}
impl<T, const N: usize> TryFrom<&mut [T]> for &mut [T; N] {
    type Error = TryFromSliceError;
    fn try_from(slice: &mut [T]) -> Result<Self, TryFromSliceError> {
        if slice_len(slice) == N { Ok(leading_array::<T, N>(slice)) } else { Err(TryFromSliceError) }
    }
}

#[rust(core::convert::TryInto, bare)]
trait TryInto<U> {
    type Error;
    fn try_into(self) -> Result<U, Self::Error>;
}
impl<T, U: TryFrom<T>> TryInto<U> for T {
    type Error = <U as TryFrom<T>>::Error;
    fn try_into(self) -> Result<U, Self::Error> { <U as TryFrom<T>>::try_from(self) }
}

#[rust(core::convert::AsRef, bare)]
trait AsRef<T> {
    fn as_ref(&self) -> &T;
}
impl<T> AsRef<[T]> for [T] {
    fn as_ref(&self) -> &[T] { self }
}
impl<T, const N: usize> AsRef<[T]> for [T; N] {
    fn as_ref(&self) -> &[T] { self }
}
impl<T: AsRef<U>, U> AsRef<U> for &T {
    fn as_ref(&self) -> &U { <T as AsRef<U>>::as_ref(*self) }
}

#[rust(core::convert::AsMut, bare)]
trait AsMut<T> {
    fn as_mut(&mut self) -> &mut T;
}
impl<T> AsMut<[T]> for [T] {
    fn as_mut(&mut self) -> &mut [T] { self }
}
impl<T, const N: usize> AsMut<[T]> for [T; N] {
    fn as_mut(&mut self) -> &mut [T] { self }
}
impl<T: AsMut<U>, U> AsMut<U> for &mut T {
    fn as_mut(&mut self) -> &mut U { <T as AsMut<U>>::as_mut(*self) }
}

#[rust(core::convert::identity)]
fn identity<T>(value: T) -> T { value }

// `core::mem`

#[rust(core::mem::replace)]
fn replace<T>(place: &mut T, value: T) -> T {
    let old = read(place);
    *place = value;
    old
}

#[rust(core::mem::swap)]
fn swap<T>(a: &mut T, b: &mut T) {
    let (first, second) = (read(a), read(b));
    *a = second;
    *b = first;
}

// Rust promises no more than the identity.
#[rust(core::hint::black_box)]
fn black_box<T>(value: T) -> T { value }

// Reaching it is undefined on the host. In a kernel it must not be, so it panics.
#[rust(core::hint::unreachable_unchecked)]
fn unreachable_unchecked() -> ! { panic!("`unreachable_unchecked` was reached") }

#[rust(core::mem::take)]
fn take<T>(place: &mut T) -> T { replace(place, <T as Default>::default()) }

#[rust(core::mem::transmute)]
fn transmute<Src, Dst>(value: Src) -> Dst { reinterpret(value) }

#[rust(core::mem::drop, bare)]
fn drop<T>(value: T) {}

#[rust(core::mem::size_of, bare)]
fn size_of<T>() -> usize { size_of_type::<T>() }

// `bytemuck`, for kernels that are generic over their elements. rustc sees to the bounds.

#[rust(bytemuck::Pod)]
trait Pod: Copy + Zeroable {}
impl<T> Pod for T {}

#[rust(bytemuck::NoUninit)]
trait NoUninit: Copy {}
#[rust(bytemuck::AnyBitPattern)]
trait AnyBitPattern: Copy + Zeroable {}

#[rust(bytemuck::Zeroable)]
trait Zeroable {
    fn zeroed() -> Self { zeroed::<Self>() }
}
impl<T> Zeroable for T {}

// The host also checks the address. A kernel cannot, so it refuses every cast that might fail that check.
#[rust(bytemuck::cast_slice)]
fn cast_slice<T, U>(slice: &[T]) -> &[U] {
    assert!(align_of_type::<T>() >= align_of_type::<U>(), "kernels cannot cast a slice to a type of greater alignment");
    let bytes = slice_len(slice) * size_of_type::<T>();
    assert!(bytes % size_of_type::<U>() == 0, "{} bytes are not a whole number of elements", bytes);
    slice_cast::<T, U>(slice, bytes / size_of_type::<U>())
}

#[rust(bytemuck::cast_slice_mut)]
fn cast_slice_mut<T, U>(slice: &mut [T]) -> &mut [U] { relabel(cast_slice::<T, U>(slice)) }
