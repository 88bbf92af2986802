//! Moving elements by their indices.

use crate::input::{Count, Input, check_as_long, counted_len};
use kernel_core::prelude::*;
use kernel_core::{Error, Result};

/// Sets `output[i]` to `source[indices[i]]`, for elements of any size. `output` is as long as `indices`.
///
/// An index past the end of `source` is a panic of the kernel.
///
/// ```
/// use kernel_core::prelude::*;
///
/// let device = Device::new()?;
/// let (points, indices) = (device.upload(&[[0.0f32, 0.5], [1.0, 1.5]])?, device.upload(&[1, 1, 0])?);
/// let mut picked = device.zeros(3)?;
/// kernel_std::gather(&device, &points, &indices, &mut picked)?;
/// assert_eq!(picked.to_vec()?, [[1.0, 1.5], [1.0, 1.5], [0.0, 0.5]]);
/// # Ok::<(), kernel_core::Error>(())
/// ```
pub fn gather<'a, T: Pod>(
    recorder: &impl Recorder,
    source: impl Into<View<'a, T>>,
    indices: impl Into<Input<'a, u32>>,
    output: impl Into<ViewMut<'a, T>>,
) -> Result<()> {
    let (indices, output) = (indices.into(), output.into());
    check_as_long("gather", ("indices", indices.items.len()), ("output", output.len()))?;
    permute(recorder, "gather", false, source.into(), indices, output)
}

/// Sets `output[indices[i]]` to `source[i]`, for elements of any size. `source` is as long as `indices`.
///
/// Elements that no index names are left as they are. An index past the end of `output` is a panic of the kernel. Two
/// equal indices are a race: that element gets unspecified contents, and the executor reports it.
pub fn scatter<'a, T: Pod>(
    recorder: &impl Recorder,
    source: impl Into<View<'a, T>>,
    indices: impl Into<Input<'a, u32>>,
    output: impl Into<ViewMut<'a, T>>,
) -> Result<()> {
    let (source, indices) = (source.into(), indices.into());
    check_as_long("scatter", ("indices", indices.items.len()), ("source", source.len()))?;
    permute(recorder, "scatter", true, source, indices, output.into())
}

/// Each element moves as the widest units that its size and both offsets allow, with an invocation for each unit.
fn permute<T: Pod>(
    recorder: &impl Recorder,
    operation: &'static str,
    scatters: bool,
    source: View<'_, T>,
    indices: Input<'_, u32>,
    output: ViewMut<'_, T>,
) -> Result<()> {
    let count = Count::new(recorder, operation, indices.count)?;
    let unit = 1 << (size_of::<T>() | source.byte_offset() | output.byte_offset() | 16).trailing_zeros();
    let (units, indices, count) = (size_of::<T>() / unit, indices.items, count.view());
    let invocations = indices.len().saturating_mul(units);
    Error::check_limit(invocations, u32::MAX, "addresses in kernels are 32 bits wide", || {
        format!("{operation}: the number of {unit}-byte parts to move")
    })?;
    macro_rules! launch {
        ($unit:ty) => {
            move_units::<$unit>(scatters, units, source.cast::<$unit>()?, indices, count, output.cast::<$unit>()?)
        };
    }
    let launch = match unit {
        16 if const { size_of::<T>().is_multiple_of(16) } => launch!([u32; 4]),
        8 if const { size_of::<T>().is_multiple_of(8) } => launch!([u32; 2]),
        4 if const { size_of::<T>().is_multiple_of(4) } => launch!(u32),
        2 => launch!(u16),
        _ => launch!(u8),
    };
    recorder.dispatch(Grid::covering(invocations), launch)
}

#[kernel(workgroup_size = 256, instances(<u8>, <u16>, <u32>, <[u32; 2]>, <[u32; 4]>))]
fn move_units<U: Copy>(
    #[specialize] scatters: bool,
    #[specialize] units: usize,
    source: &[U],
    indices: &[u32],
    count: &[u32],
    output: &mut [U],
) {
    let at = global_id().x;
    if at / units < counted_len(indices.len(), count) {
        let (index, len) = (indices[at / units] as usize, if scatters { output.len() } else { source.len() } / units);
        let other = index * units + at % units;
        if scatters {
            assert!(index < len, "scatter: `indices[{}]` is {}, but `output` has {} elements", at / units, index, len);
            output[other] = source[at]; // Two equal indices race here.
        } else {
            assert!(index < len, "gather: `indices[{}]` is {}, but `source` has {} elements", at / units, index, len);
            output[at] = source[other];
        }
    }
}
