//! Work that is captured once and replayed many times.

use crate::backend::{Command, NativeGraph};
use crate::deferred::{Compile, Deferred, poison_targets};
use crate::device::Device;
use crate::error::Result;
use crate::pool::Pool;
use crate::precompile::compile_all;
use crate::recorder::Transaction;
use crate::sink::Sink;
use crate::storage::{Access, Use};
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

/// A sequence of launches, writes, fills and copies that has been checked and compiled. See [`Device::capture`].
///
/// It borrows nothing, so its buffers can be written and read between replays. It keeps their memory alive, and goes on
/// using that memory whichever variable holds the buffer, and even if the buffer has been dropped.
pub struct Graph {
    commands: Vec<Command>,
    /// The runs of commands that the back end can queue in one call each, in order.
    native: Vec<NativeGraph>,
    held: Held,
    /// Its scratch buffers, which no other work may have.
    _scratch: Arc<Pool>,
}

/// The storages that a graph uses, once each. They count as captured until this is dropped.
struct Held {
    uses: Vec<Use>,
    device: Device,
}

impl Device {
    /// Captures all that `work` gives its recorder as a [`Graph`], and runs none of it.
    ///
    /// The grids, the scalar arguments, the values of writes and the choice of buffers are fixed now. The buffers'
    /// contents are read by each replay, and so are the counts of an [`IndirectGrid`](crate::IndirectGrid). Only calls
    /// on the recorder are captured: an `upload` or a read within `work` happens at once, and never again.
    ///
    /// The kernels are compiled side by side when `work` has returned, so one that cannot run on this device is an
    /// `Err` of this call, and not of its `dispatch`.
    ///
    /// ```
    /// use kernel_core::prelude::*;
    ///
    /// #[kernel(workgroup_size = 1)]
    /// fn accumulate(step: &u32, total: &mut u32) {
    ///     *total += *step;
    /// }
    ///
    /// let device = Device::new()?;
    /// let (mut step, mut total) = (device.zeros(1)?, device.zeros(1)?);
    /// let ten_steps = device.capture(|recorder| {
    ///     (0..10).try_for_each(|_| recorder.dispatch(Grid::workgroups(1), accumulate(&step, &mut total)))
    /// })?;
    /// for (size, expected) in [(1, 10), (5, 60)] {
    ///     device.write(&mut step, &[size])?;
    ///     ten_steps.replay()?;
    ///     assert_eq!(total.to_vec()?, [expected]);
    /// }
    /// # Ok::<(), kernel_core::Error>(())
    /// ```
    pub fn capture(&self, work: impl FnOnce(&Transaction<'_>) -> Result<()>) -> Result<Graph> {
        self.backend().check_alive()?;
        let (deferred, scratch) = (Deferred::new(self.backend(), Compile::Later), Arc::default());
        work(&Transaction(Sink::deferring(self, &deferred, &scratch)))?;
        // This comes before `deferred` lets go of its storages, so that the device's pool never offers one of them.
        let held = Held::new(self, deferred.uses());
        let commands = deferred.take_commands();
        compile_all(self.backend(), &commands)?;
        let native = self.making_room(|| self.backend().instantiate(&commands))?;
        Ok(Graph { commands, native, held, _scratch: scratch })
    }
}

impl Graph {
    /// Queues the captured work on its device, without waiting for it.
    ///
    /// Panics, prints and poison are those of the same calls made afresh. Another thread's call on one of the graph's
    /// buffers comes wholly before a replay or wholly after it. If the device refuses the work partway, all that the
    /// graph may write is poisoned.
    pub fn replay(&self) -> Result<()> {
        let device = self.device();
        device.replaying(|| self.queue()).inspect(|()| device.print())
    }

    /// The device that does the work.
    pub fn device(&self) -> &Device {
        &self.held.device
    }

    fn queue(&self) -> Result<()> {
        let (backend, stopwatch) = (self.device().backend(), self.device().profilers().current());
        // A profile needs each launch by itself.
        let mut native = self.native.iter().filter(|_| stopwatch.is_none()).peekable();
        let mut position = 0;
        while position < self.commands.len() {
            let (queued, next) = match native.next_if(|graph| graph.commands.start == position) {
                Some(graph) => (graph.replay.queue(), graph.commands.end),
                None => (self.commands[position].send(backend, stopwatch.as_ref()), position + 1),
            };
            match queued {
                Err(error) if position > 0 => return Err(poison_targets(backend, &self.held.uses, error)),
                result => result?,
            }
            position = next;
        }
        Ok(())
    }
}

impl fmt::Debug for Graph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let launches = self.commands.iter().filter(|command| matches!(command, Command::Launch(..))).count();
        let mut f = f.debug_struct("Graph");
        f.field("launches", &launches).field("native_graphs", &self.native.len());
        f.field("device", self.device()).finish_non_exhaustive()
    }
}

impl Held {
    fn new(device: &Device, mut uses: Vec<Use>) -> Self {
        // Of the uses of one storage, one that writes it is kept.
        uses.sort_unstable_by_key(|(storage, access)| (storage.id, *access == Access::Read));
        uses.dedup_by_key(|(storage, _)| storage.id);
        uses.shrink_to_fit();
        for (storage, _) in &uses {
            storage.graphs.fetch_add(1, SeqCst);
        }
        Self { uses, device: device.clone() }
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        for (storage, _) in &self.uses {
            // If its buffer is gone, the back end's caches have kept it only for the sake of graphs.
            if storage.graphs.fetch_sub(1, SeqCst) == 1 && storage.released.load(SeqCst) {
                self.device.backend().release(storage);
            }
        }
    }
}
