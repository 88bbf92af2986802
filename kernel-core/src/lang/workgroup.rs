//! What the invocations of a workgroup do together.

use super::kernel_only;

/// Memory that all invocations of a workgroup see. It is zero when the workgroup starts.
///
/// Each call is its own allocation, each call of a helper that makes one too, so a call in a loop is a compile error.
/// Every invocation holds the same `&mut T`: put a [`barrier`] between one's write and another's access.
///
/// ```
/// use kernel_core::prelude::*;
///
/// #[kernel(workgroup_size = 4)]
/// fn mirror(values: &mut [u32]) {
///     let (tile, me) = (shared::<[u32; 4]>(), local_index());
///     tile[me] = values[me];
///     barrier();
///     values[me] = tile[3 - me];
/// }
///
/// let device = Device::new()?;
/// let mut values = device.upload(&[1, 2, 3, 4])?;
/// device.dispatch(Grid::workgroups(1), mirror(&mut values))?;
/// assert_eq!(values.to_vec()?, [4, 3, 2, 1]);
/// # Ok::<(), kernel_core::Error>(())
/// ```
#[track_caller]
pub fn shared<'a, T>() -> &'a mut T {
    kernel_only("shared")
}

/// Waits for every invocation of the workgroup. What they wrote before it, to shared memory or to buffers, is visible
/// to all of them after it.
///
/// All invocations of a workgroup must reach the same barrier, and it is a compile error if only some might.
#[track_caller]
pub fn barrier() {
    kernel_only("barrier")
}

/// A [`barrier`] that also gives every invocation the `value` of invocation 0.
///
/// The compiler knows that the result is the same in the whole workgroup, so it may decide whether a barrier is
/// reached, as in a loop that takes tiles from a work queue.
#[track_caller]
pub fn workgroup_broadcast<T: Copy>(value: T) -> T {
    let _ = value;
    kernel_only("workgroup_broadcast")
}
