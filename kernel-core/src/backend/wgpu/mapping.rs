//! Learning that a buffer has been mapped, which is how wgpu tells that the work before it has ended.

use super::signal::Signal;
use std::sync::{Arc, OnceLock};

/// How the mapping of a buffer ended.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Ending {
    Mapped,
    Failed,
    /// wgpu dropped the callback. Either the app dropped the encoder that held it, or a callback of the app's panicked
    /// before wgpu came to ours.
    Dropped,
}

#[derive(Clone, Default)]
pub(super) struct Mapping(Arc<OnceLock<Ending>>);

/// Ends a mapping and wakes those who wait, even if wgpu never calls back.
struct Notifier(Mapping, Arc<Signal>);

impl Notifier {
    fn end(self, ending: Ending) {
        _ = self.0.0.set(ending);
    }
}

impl Drop for Notifier {
    fn drop(&mut self) {
        _ = self.0.0.set(Ending::Dropped);
        self.1.wake();
    }
}

impl Mapping {
    pub fn ending(&self) -> Option<Ending> {
        self.0.get().copied()
    }

    /// The callback to give wgpu.
    pub fn callback(&self, signal: &Arc<Signal>) -> impl FnOnce(Result<(), wgpu::BufferAsyncError>) + Send + use<> {
        let notifier = Notifier(self.clone(), signal.clone());
        move |result| notifier.end(result.map_or(Ending::Failed, |()| Ending::Mapped))
    }
}
