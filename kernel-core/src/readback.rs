//! Reading a buffer's contents back to the host.

use crate::device::Device;
use crate::error::{Error, Result};
use crate::poison::Receipt;
use crate::storage::Span;
use bytemuck::Pod;

pub(crate) fn read<T: Pod>(device: &Device, from: Span<'_>) -> Result<Vec<T>> {
    device.check_may_block("to_vec")?;
    let mut values = zeros(from.bytes)?;
    read_into(device, from, &mut values).map(|()| values)
}

pub(crate) fn read_into<T: Pod>(device: &Device, from: Span<'_>, to: &mut [T]) -> Result<()> {
    // A browser has no form of this call to await, but it has one of `to_vec`.
    device.check_may_block("to_vec")?;
    let receipt = Receipt::default();
    device.between_replays([from.storage], || device.backend().read(from, bytemuck::cast_slice_mut(to), &receipt))?;
    accept(device, &receipt)
}

/// Queues the read at once. Its poison counts as reported only when the future gives it.
pub(crate) fn read_async<T: Pod>(device: &Device, from: Span<'_>) -> impl Future<Output = Result<Vec<T>>> + use<T> {
    let (device, bytes, receipt) = (device.clone(), from.bytes, Receipt::default());
    let start = || device.between_replays([from.storage], || device.backend().read_async(from, &receipt));
    let pending = device.making_room(start);
    async move {
        let download = pending?.await?;
        accept(&device, &receipt)?;
        let mut values = zeros(bytes)?;
        download.copy_to(bytemuck::cast_slice_mut(&mut values)).map(|()| values)
    }
}

/// Prints what came before a read that has ended, and gives its poison as an `Err`.
fn accept(device: &Device, receipt: &Receipt) -> Result<()> {
    device.print();
    let poison = receipt.get().expect("a back end fills in the receipt before a read ends");
    poison.as_ref().map_or(Ok(()), |failure| Err(failure.report()))
}

pub(crate) fn zeros<T: Pod>(bytes: usize) -> Result<Vec<T>> {
    #[cfg_attr(not(target_os = "linux"), expect(unused_mut))]
    let mut values = bytemuck::allocation::try_zeroed_vec(bytes / size_of::<T>())
        .map_err(|()| Error::OutOfMemory { what: format!("the host's copy of {bytes} bytes") })?;
    #[cfg(target_os = "linux")]
    prefer_huge_pages(bytemuck::cast_slice_mut(&mut values));
    Ok(values)
}

/// A large new `Vec` has no pages yet, and faulting them in 4 KiB at a time takes longer than the read itself.
#[cfg(target_os = "linux")]
fn prefer_huge_pages(bytes: &mut [u8]) {
    const HUGE_PAGE_BYTES: usize = 2 << 20;
    let skipped = bytes.as_ptr().align_offset(HUGE_PAGE_BYTES);
    let whole_pages = bytes.len().saturating_sub(skipped) / HUGE_PAGE_BYTES;
    if whole_pages > 1 {
        // SAFETY: the range lies within `bytes`, and this advice changes no contents. It may be ignored.
        unsafe {
            libc::madvise(bytes[skipped..].as_mut_ptr().cast(), whole_pages * HUGE_PAGE_BYTES, libc::MADV_HUGEPAGE)
        };
    }
}
