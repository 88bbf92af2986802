//! Bringing a view's bytes to the host.

use super::mapping::Mapping;
use super::memory::allows;
use super::stream::Stream;
use super::timeline::Fence;
use crate::backend::Download;
use crate::error::{Error, Result};
use crate::poison::Receipt;
use crate::storage::Span;
use std::ops::Range;

/// The buffer that a read arrives in. It is mapped once the read's fence is reached.
pub(super) struct Staging {
    buffer: wgpu::Buffer,
    /// The view's bytes among the whole words that were copied.
    wanted: Range<usize>,
}

/// Submits a read, with all that is queued before it.
pub(super) fn start(stream: &Stream, from: Span<'_>, receipt: &Receipt) -> Result<(Fence, Staging)> {
    if !allows(from.storage, wgpu::BufferUsages::COPY_SRC) {
        return Err(Error::invalid_argument(
            "this wgpu buffer lacks the usage COPY_SRC, so it cannot be read; `copy` it to another buffer first",
        ));
    }
    let (context, wanted) = (&stream.gpu.context, from.offset % 4..from.offset % 4 + from.bytes);
    let buffer = context.readable(wanted.end.max(1).next_multiple_of(4) as u64)?;
    let mut fence = stream.submit_with(|batch| batch.read(from, &buffer, receipt))?;
    let callback = fence.mapping.insert(Mapping::default()).callback(&context.signal);
    context.guarded(String::new, || buffer.map_async(wgpu::MapMode::Read, .., callback))?;
    Ok((fence, Staging { buffer, wanted }))
}

impl Download for Staging {
    fn copy_to(&self, to: &mut [u8]) -> Result<()> {
        let mapped = self.buffer.get_mapped_range(..).map_err(|why| Error::DeviceLost(why.to_string()))?;
        to.copy_from_slice(&mapped[self.wanted.clone()]);
        Ok(())
    }
}
