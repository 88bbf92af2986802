//! What every recorder comes down to: it checks work, and passes it to a back end's queue.

use crate::allocation::Allocation;
use crate::backend::{Queue, Size, Transfer};
use crate::deferred::{Compile, Deferred};
use crate::device::Device;
use crate::error::{Error, Result};
use crate::grid::Grid;
use crate::launch::Launch;
use crate::lock::lock;
use crate::owner::Owner;
use crate::pool::Pool;
use crate::storage::{Span, Storage};
use std::sync::Arc;

/// Any recorder, without its type. Other crates cannot name it, which seals the `Recorder` trait.
#[derive(Clone, Copy)]
pub struct Sink<'a> {
    pub(crate) device: &'a Device,
    pub(crate) queue: &'a dyn Queue,
    /// The pool of its scratch buffers.
    pool: &'a Arc<Pool>,
    /// Whether `Device::profile` times its launches.
    profiled: bool,
    /// Within a transaction, `queue` with its type.
    transaction: Option<&'a Deferred<'a>>,
}

impl<'a> Sink<'a> {
    /// The device's own queue.
    pub(crate) fn of(device: &'a Device) -> Self {
        Self { device, queue: device.backend(), pool: device.pool(), profiled: true, transaction: None }
    }

    /// A queue whose work the app will submit.
    pub(crate) fn recording(device: &'a Device, queue: &'a dyn Queue, pool: &'a Arc<Pool>) -> Self {
        Self { device, queue, pool, profiled: false, transaction: None }
    }

    /// A queue whose work is kept for later, and takes its scratch buffers from `pool`.
    pub(crate) fn deferring(device: &'a Device, deferred: &'a Deferred<'a>, pool: &'a Arc<Pool>) -> Self {
        Self { device, queue: deferred, pool, profiled: false, transaction: Some(deferred) }
    }

    pub(crate) fn dispatch(self, grid: Grid, launch: &Launch<'_>) -> Result<()> {
        self.device.backend().check_alive()?;
        let size = launch.check(self.device.id(), self.device.info())?;
        let Some(workgroups) = grid.resolve(launch.name(), size)? else { return Ok(()) };
        self.launch(launch, Size::Direct(workgroups))
    }

    /// Queues a launch that has been checked.
    pub(crate) fn launch(self, launch: &Launch<'_>, size: Size<'_>) -> Result<()> {
        let stopwatch = if self.profiled { self.device.profilers().current() } else { None };
        self.with_tables(launch, |launch| {
            self.between_replays(launch.storages(), || self.queue.launch(launch, size, stopwatch.as_ref()))
        })
    }

    /// Gives the `Err` that [`launch`](Self::launch) would, but queues nothing.
    pub(crate) fn prepare(self, launch: &Launch<'_>, size: Size<'_>) -> Result<()> {
        self.with_tables(launch, |launch| match self.transaction {
            Some(deferred) => deferred.prepare(launch, size),
            None => self.device.backend().prepare(launch, size),
        })
    }

    /// Gives `call` the launch as a back end takes it, with a view for each of the kernel's constant tables.
    #[inline]
    fn with_tables(self, launch: &Launch<'_>, call: impl FnOnce(&Launch<'_>) -> Result<()>) -> Result<()> {
        if !launch.has_tables() {
            return call(launch);
        }
        if let Some(inlined) = launch.without_tables(self.device.info()) {
            return call(&inlined);
        }
        let known = lock(self.device.tables()).get(&launch.kernel_address()).cloned();
        let allocation = known.map_or_else(|| Sink::of(self.device).upload_tables(launch), Ok)?;
        call(&launch.with_tables(whole(&allocation)))
    }

    /// The write goes to the device's own queue, which runs before any work that is being deferred or recorded.
    fn upload_tables(self, launch: &Launch<'_>) -> Result<Arc<Allocation>> {
        let (device, bytes) = (self.device, launch.table_bytes());
        Error::check_limit(bytes.len(), device.info().view_bytes(1), "max_storage_buffer_binding_size", || {
            format!("the size in bytes of the constant tables of kernel `{}`", launch.name())
        })?;
        let allocation = device.allocate(device.buffer_bytes(bytes.len(), 1)? as u64)?;
        self.queue.transfer(Transfer::Write { to: whole(&allocation), bytes: &bytes })?;
        Ok(lock(device.tables()).entry(launch.kernel_address()).or_insert(allocation).clone())
    }

    /// See [`Device::between_replays`]. A transaction's work reaches no back end until it is committed.
    #[inline]
    pub(crate) fn between_replays<'s>(
        self,
        storages: impl IntoIterator<Item = &'s Arc<Storage>>,
        queue: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        if self.transaction.is_some() { queue() } else { self.device.between_replays(storages, queue) }
    }

    pub(crate) fn scratch(self, len: usize, element_bytes: usize) -> Result<Owner> {
        let device = self.device;
        device.backend().check_alive()?;
        let bytes = device.buffer_bytes(len, element_bytes)?;
        let allocation = match self.pool.take(bytes as u64, self.transaction.map(|transaction| transaction.id)) {
            Some(allocation) => allocation,
            None => {
                device.pool().make_room(bytes as u64);
                device.allocate(Pool::size_class(bytes as u64))?
            }
        };
        let scratch = Owner { allocation, bytes, home: Some(self.pool.clone()), device: device.clone() };
        self.queue.discard(scratch.span()).map(|()| scratch)
    }

    /// Queues what `work` gives its sink only if it returns `Ok`.
    pub(crate) fn all_or_nothing<T>(self, work: impl FnOnce(Sink<'_>) -> Result<T>) -> Result<T> {
        if let Some(outer) = self.transaction {
            return outer.nest(|| work(self));
        }
        let deferred = Deferred::new(self.device.backend(), Compile::AtOnce);
        let value = work(Sink { queue: &deferred, transaction: Some(&deferred), ..self })?;
        deferred.commit(self.device, self.queue).map(|()| value)
    }
}

fn whole(allocation: &Allocation) -> Span<'_> {
    let bytes = allocation.storage.reach as usize;
    Span { storage: &allocation.storage, offset: 0, bytes, buffer_bytes: bytes }
}
