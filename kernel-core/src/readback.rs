//! Reading a buffer's contents back to the host.

use crate::device::Device;
use crate::error::{Error, Result};
use crate::poison::Receipt;
use crate::storage::Span;
use bytemuck::Pod;

pub(crate) fn read<T: Pod>(device: &Device, from: Span<'_>) -> Result<Vec<T>> {
    device.check_may_block("to_vec")?;
    let (mut values, receipt) = (zeros(from.bytes)?, Receipt::default());
    device.backend().read(from, bytemuck::cast_slice_mut(&mut values), &receipt)?;
    accept(device, &receipt).map(|()| values)
}

/// Queues the read at once. Its poison counts as reported only when the future gives it.
pub(crate) fn read_async<T: Pod>(device: &Device, from: Span<'_>) -> impl Future<Output = Result<Vec<T>>> + use<T> {
    let (device, bytes, receipt) = (device.clone(), from.bytes, Receipt::default());
    let pending = device.backend().read_async(from, &receipt);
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

fn zeros<T: Pod>(bytes: usize) -> Result<Vec<T>> {
    bytemuck::allocation::try_zeroed_vec(bytes / size_of::<T>())
        .map_err(|()| Error::OutOfMemory { what: format!("the host's copy of {bytes} bytes") })
}
