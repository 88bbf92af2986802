//! A kernel of ours on PyTorch's tensors and PyTorch's stream. `main.py` beside this file loads it.
//!
//! `cargo build --release --example pytorch && torchrun --nproc-per-node gpu examples/pytorch/main.py`

use kernel_core::Result;
use kernel_core::prelude::*;
use std::ffi::c_void;

/// Counts the points that lie in the unit circle.
#[kernel(workgroup_size = 256)]
fn count_hits(points: &[[f32; 2]], hits: &AtomicU32) {
    let is_hit = points.get(global_id().x).is_some_and(|&[x, y]| x * x + y * y < 1.0);
    let in_subgroup = subgroup::add(u32::from(is_hit));
    if subgroup::lane() == 0 {
        hits.fetch_add(in_subgroup, Relaxed);
    }
}

/// Shows an error, which Python then hears of as a null or a `false`.
fn shown<T>(result: Result<T>) -> Option<T> {
    result.inspect_err(|error| eprintln!("{error}")).ok()
}

/// A device on one of PyTorch's streams.
///
/// # Safety
/// `stream` must outlive the device.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn open_device(ordinal: usize, stream: *mut c_void) -> Option<Box<Device>> {
    // SAFETY: the caller's promise is the same.
    shown(unsafe { Device::from_cuda_stream(ordinal, stream) }).map(Box::new)
}

/// Queues the kernel, which adds to `hits`, and does not wait.
///
/// # Safety
/// `points` must be the address of `len` pairs of floats, and `hits` that of a 32-bit integer. Both must belong to
/// tensors of the device's stream.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn queue_count(device: &Device, points: u64, len: usize, hits: u64) -> bool {
    let queue = || {
        // SAFETY: PyTorch reuses a tensor's memory only in the order of its stream.
        let (points, mut hits) = unsafe { (device.wrap_cuda(points, len)?, device.wrap_cuda(hits, 1)?) };
        device.dispatch(Grid::covering(len), count_hits(&points, &mut hits))
    };
    shown(queue()).is_some()
}

/// Waits, frees the device, and gives whether no kernel panicked.
#[unsafe(no_mangle)]
pub extern "C" fn close_device(device: Box<Device>) -> bool {
    shown(device.sync()).is_some()
}
