//! Arguments whose length may be known only on the device.

use kernel_core::prelude::*;
use kernel_core::{Error, Result};

/// Elements to read: a buffer or a view, or as many of its first elements as a count on the device says.
///
/// ```
/// use kernel_core::prelude::*;
/// use kernel_std::{Input, select_flagged, sum};
///
/// let device = Device::new()?;
/// let (values, flags) = (device.upload(&[5u32, 6, 7])?, device.upload(&[1u32, 0, 1])?);
/// let (mut kept, mut count, mut total) = (device.zeros(3)?, device.zeros(1)?, device.zeros(1)?);
/// select_flagged(&device, &values, &flags, &mut kept, &mut count)?;
/// sum(&device, Input::counted(&kept, &count), &mut total)?; // The host never learns the count.
/// assert_eq!(total.to_vec()?, [12]);
/// # Ok::<(), kernel_core::Error>(())
/// ```
pub struct Input<'a, T> {
    pub(crate) items: View<'a, T>,
    pub(crate) count: Option<View<'a, u32>>,
}

/// As [`Input`], for elements that are changed in place.
pub struct InPlace<'a, T> {
    pub(crate) items: ViewMut<'a, T>,
    pub(crate) count: Option<View<'a, u32>>,
}

impl<'a, T: Pod> Input<'a, T> {
    /// The first `count[0]` of `items`. Other arguments must still suit the whole of `items`; their elements past the
    /// count are left as they are. A count past the end of `items` is a panic of the kernel.
    pub fn counted(items: impl Into<View<'a, T>>, count: impl Into<View<'a, u32>>) -> Self {
        Self { items: items.into(), count: Some(count.into()) }
    }
}

impl<'a, T: Pod> InPlace<'a, T> {
    /// See [`Input::counted`].
    pub fn counted(items: impl Into<ViewMut<'a, T>>, count: impl Into<View<'a, u32>>) -> Self {
        Self { items: items.into(), count: Some(count.into()) }
    }
}

impl<'a, T: Pod, V: Into<View<'a, T>>> From<V> for Input<'a, T> {
    fn from(items: V) -> Self {
        Self { items: items.into(), count: None }
    }
}

impl<'a, T: Pod, V: Into<ViewMut<'a, T>>> From<V> for InPlace<'a, T> {
    fn from(items: V) -> Self {
        Self { items: items.into(), count: None }
    }
}

/// What a kernel takes as its `count`: one element, or none if all the items are meant.
pub(crate) enum Count<'a> {
    Given(View<'a, u32>),
    Absent(Buffer<u32>),
}

impl<'a> Count<'a> {
    pub fn new(recorder: &impl Recorder, operation: &'static str, count: Option<View<'a, u32>>) -> Result<Self> {
        match count {
            Some(count) => check_single(operation, "the input's count", count.len()).map(|()| Self::Given(count)),
            None => Self::all(recorder),
        }
    }

    pub fn all(recorder: &impl Recorder) -> Result<Self> {
        recorder.scratch(0).map(Self::Absent)
    }

    pub fn view(&self) -> View<'_, u32> {
        match self {
            Self::Given(count) => *count,
            Self::Absent(nothing) => nothing.into(),
        }
    }
}

/// How many of `capacity` items a kernel is to work on.
#[device]
pub(crate) fn counted_len(capacity: usize, count: &[u32]) -> usize {
    let count = if count.is_empty() { capacity } else { count[0] as usize };
    assert!(count <= capacity, "the count on the device is {}, but there are only {} elements", count, capacity);
    count.min(capacity)
}

/// Checks that an argument has as many elements as the input.
pub(crate) fn check_same_len(operation: &'static str, input: usize, name: &str, len: usize) -> Result<()> {
    if input == len {
        return Ok(());
    }
    Err(Error::shape_mismatch(operation, format!("the input has {input} elements"), format!("`{name}` has {len}")))
}

/// As [`check_same_len`], for a call with several inputs. Each argument is a name and a length.
pub(crate) fn check_as_long(operation: &'static str, model: (&str, usize), other: (&str, usize)) -> Result<()> {
    if model.1 == other.1 {
        return Ok(());
    }
    let (left, right) = (format!("`{}` has {} elements", model.0, model.1), format!("`{}` has {}", other.0, other.1));
    Err(Error::shape_mismatch(operation, left, right))
}

/// Checks that an argument holds one value.
pub(crate) fn check_single(operation: &'static str, what: &str, len: usize) -> Result<()> {
    if len == 1 {
        return Ok(());
    }
    Err(Error::shape_mismatch(operation, format!("{what} is 1 element"), format!("its buffer or view has {len}")))
}
