//! Bringing a view's bytes to the host.

use super::Stream;
use super::batch::Receipt;
use super::signal::Mapping;
use super::stream::Fence;
use crate::view::Span;
use crate::{Error, Result};
use std::ops::Range;

/// A read that has been submitted.
pub(crate) struct Download {
    pub fence: Fence,
    staging: wgpu::Buffer,
    /// The view's bytes among the whole words that were copied.
    wanted: Range<usize>,
    receipt: Receipt,
}

impl Stream {
    pub fn download(&self, span: Span<'_>) -> Result<Download> {
        if !span.storage().allows(wgpu::BufferUsages::COPY_SRC) {
            return Err(Error::invalid_argument(
                "this wgpu buffer lacks the usage COPY_SRC, so it cannot be read; `copy` it to another buffer first",
            ));
        }
        let wanted = span.offset % 4..span.offset % 4 + span.bytes;
        let staging = self.context.readable(wanted.end.max(1).next_multiple_of(4) as u64)?;
        let (receipt, mapping) = (Receipt::default(), Mapping::default());
        let mut fence = self.fence_after(|batch| batch.read(span, &staging, receipt.clone()))?;
        let callback = mapping.callback(&self.context.signal);
        self.context.guarded(String::new, || staging.map_async(wgpu::MapMode::Read, .., callback))?;
        fence.mapping = Some(mapping);
        Ok(Download { fence, staging, wanted, receipt })
    }
}

impl Download {
    /// Call it once the fence is settled.
    pub fn contents<T>(self, convert: impl FnOnce(&[u8]) -> Result<T>) -> Result<T> {
        if let Some(poison) = self.receipt.get().expect("a settled read has its receipt") {
            return Err(poison.report());
        }
        let mapped = self.staging.get_mapped_range(..).map_err(|why| Error::DeviceLost(why.to_string()))?;
        convert(&mapped[self.wanted.clone()])
    }
}
