//! Reading a buffer's contents back to the host.

use crate::gpu::Download;
use crate::ledger::Failure;
use crate::storage::lock;
use crate::view::Span;
use crate::{Device, Error, Result};
use bytemuck::Pod;
use std::sync::Arc;

/// A read that has been queued.
pub(crate) enum Reading<T> {
    Done(Vec<T>),
    /// It counts as reported only once somebody takes the result.
    Poisoned(Arc<Failure>),
    Queued(Device, Download),
}

impl Device {
    pub(crate) fn read<T: Pod>(&self, span: Span<'_>) -> Result<Reading<T>> {
        match self.stream() {
            Some(stream) => Ok(Reading::Queued(self.clone(), stream.download(span)?)),
            None => {
                let poison = lock(&span.storage().poison).clone();
                match poison {
                    Some(failure) => Ok(Reading::Poisoned(failure)),
                    None => elements(&span.storage().host()[span.range()]).map(Reading::Done),
                }
            }
        }
    }
}

impl<T: Pod> Reading<T> {
    pub fn block(self) -> Result<Vec<T>> {
        match self {
            Self::Done(values) => Ok(values),
            Self::Poisoned(failure) => Err(failure.report()),
            Self::Queued(device, download) => {
                device.stream().map_or(Ok(()), |stream| stream.block(&download.fence))?;
                download.contents(elements)
            }
        }
    }

    /// Has the GPU watched from now on, so that a render loop may just poll the future once a frame.
    pub fn watch(self) -> impl Future<Output = Result<Vec<T>>> {
        let watched = match &self {
            Self::Queued(device, download) => device.stream().map(|stream| stream.watch(download.fence.clone())),
            Self::Done(_) | Self::Poisoned(_) => None,
        };
        async move {
            match self {
                Self::Done(values) => Ok(values),
                Self::Poisoned(failure) => Err(failure.report()),
                Self::Queued(device, download) => {
                    if let (Some(stream), Some(fence)) = (device.stream(), watched) {
                        stream.settled(&fence?).await?;
                    }
                    download.contents(elements)
                }
            }
        }
    }
}

fn elements<T: Pod>(bytes: &[u8]) -> Result<Vec<T>> {
    let mut values = bytemuck::allocation::try_zeroed_vec(bytes.len() / size_of::<T>())
        .map_err(|()| Error::OutOfMemory { what: format!("the host's copy of {} bytes", bytes.len()) })?;
    bytemuck::cast_slice_mut(&mut values).copy_from_slice(bytes);
    Ok(values)
}
