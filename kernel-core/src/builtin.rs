//! The kernels that the runtime itself launches.

use crate::gpu::Size;
use crate::recorder::Sink;
use crate::view::Span;
use crate::{Error, IndirectGrid, Launch, Result};

fn not_built() -> Error {
    Error::Backend("this call needs a kernel that is not written yet".to_owned())
}

pub(crate) fn repeat(_: Sink<'_>, _: Span<'_>, _: Span<'_>) -> Result<()> {
    Err(not_built())
}

pub(crate) fn fill(_: Sink<'_>, _: u32, _: Span<'_>) -> Result<()> {
    Err(not_built())
}

impl Sink<'_> {
    pub(crate) fn dispatch_indirect(self, grid: IndirectGrid<'_>, _: &Launch<'_>) -> Result<()> {
        let _ = (Size::Planned(grid.counts.span), grid.in_invocations);
        Err(not_built())
    }
}
