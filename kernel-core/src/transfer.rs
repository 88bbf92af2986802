//! Writes, fills and copies: by the back end where it can, and otherwise by kernels and scratch buffers.

use crate::backend::{Route, Transfer};
use crate::builtin;
use crate::error::{Error, Result};
use crate::owner::Owner;
use crate::sink::Sink;
use crate::storage::Span;

impl Sink<'_> {
    pub(crate) fn write(self, to: Span<'_>, bytes: &[u8]) -> Result<()> {
        self.transfer("write", Transfer::Write { to, bytes })
    }

    /// Repeats the bytes of one element.
    pub(crate) fn fill(self, to: Span<'_>, element: &[u8]) -> Result<()> {
        self.transfer("fill", Transfer::Fill { to, element })
    }

    pub(crate) fn copy(self, from: Span<'_>, to: Span<'_>) -> Result<()> {
        self.transfer("copy", Transfer::Copy { from, to })
    }

    fn transfer(self, call: &str, transfer: Transfer<'_>) -> Result<()> {
        let (to, route) = (transfer.target(), self.check_transfer(call, transfer)?);
        if to.bytes == 0 {
            return self.queue.mark(to.replaced(), None);
        }
        match (route, transfer) {
            (Route::Direct, _) => self.between_replays(transfer.storages(), || self.queue.transfer(transfer)),
            (Route::Scratch, Transfer::Copy { from, .. }) => self.all_or_nothing(|sink| {
                let between = sink.scratch(from.bytes, 1)?;
                sink.copy(from, between.span())?;
                sink.copy(between.span(), to)
            }),
            (_, Transfer::Copy { from, .. }) => builtin::repeat(self, from, to),
            (_, Transfer::Write { bytes, .. }) => builtin::repeat(self, self.staged(bytes)?.span(), to),
            (_, Transfer::Fill { element, .. }) => match transfer.repeated_word() {
                Some(word) => builtin::fill(self, word, to),
                None => builtin::repeat(self, self.staged(element)?.span(), to),
            },
        }
    }

    fn check_transfer(self, call: &str, transfer: Transfer<'_>) -> Result<Route> {
        let device = self.device;
        device.backend().check_alive()?;
        transfer.target().storage.check_owner(device.id(), || format!("the target of `{call}`"))?;
        if let Transfer::Copy { from, to } = transfer {
            from.storage.check_owner(device.id(), || "the source of `copy`".to_owned())?;
            if from.overlaps(to) {
                return Err(Error::invalid_argument("the source and the target of `copy` overlap in one wgpu buffer"));
            }
        }
        device.backend().route(transfer)
    }

    /// A scratch buffer that holds these bytes.
    fn staged(self, bytes: &[u8]) -> Result<Owner> {
        let scratch = self.scratch(bytes.len(), 1)?;
        self.queue.transfer(Transfer::Write { to: scratch.span(), bytes }).map(|()| scratch)
    }
}
