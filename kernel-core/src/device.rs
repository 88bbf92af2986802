//! The handle to a back end: its memory, waiting for it, and hearing what its work left behind.

use crate::allocation::Allocation;
use crate::backend::Backend;
use crate::error::{Error, Result};
use crate::id::unique_id;
use crate::info::DeviceInfo;
use crate::lock::lock;
use crate::pool::Pool;
use crate::stopwatch::Profilers;
use crate::storage::{Access, Storage};
use rustc_hash::FxHashMap;
use std::any::Any;
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, PoisonError, RwLock};

/// Buffers are padded to a multiple of this, so that kernels may treat them as whole vectors.
const PADDING: u64 = 16;

/// A GPU, or the built-in executor, and the queue of work for it.
///
/// Clones share one queue, and may be used from any thread. Work runs in the order in which it was queued. The
/// [`Recorder`](crate::Recorder) trait, which is in the prelude, has the calls that write, fill and copy buffers.
///
/// ```
/// use kernel_core::prelude::*;
///
/// let device = Device::new()?;
/// let numbers = device.upload(&[1.5f32, 2.5])?;
/// assert_eq!(numbers.to_vec()?, [1.5, 2.5]);
/// # Ok::<(), kernel_core::Error>(())
/// ```
#[derive(Clone)]
pub struct Device(Arc<Shared>);

struct Shared {
    id: u64,
    backend: Arc<dyn Backend>,
    pool: Arc<Pool>,
    profilers: Profilers,
    /// The buffer of constant tables of each kernel that has run, by the kernel's address.
    tables: Mutex<FxHashMap<usize, Arc<Allocation>>>,
    /// A replay uses buffers that it has not borrowed, so this stands in for the borrow. A replay holds it alone while it
    /// is queued, and other calls on captured memory share it.
    replays: RwLock<()>,
    /// What libraries keep for this device: at most one value of each type.
    extensions: Mutex<Vec<Arc<dyn Any + Send + Sync>>>,
}

impl Device {
    pub(crate) fn on(backend: Arc<dyn Backend>) -> Self {
        let (pool, profilers, tables, replays, extensions) = Default::default();
        Self(Arc::new(Shared { id: unique_id(), backend, pool, profilers, tables, replays, extensions }))
    }

    /// Another device on the same GPU, or another executor with the same options.
    ///
    /// It shares compiled pipelines, but has its own buffers, queue, panics and output. Tests that run side by side
    /// can each take one, so that none hears of another's panic.
    pub fn isolated(&self) -> Result<Self> {
        self.backend().isolated().map(Self::on)
    }

    /// What it is and what it can do.
    pub fn info(&self) -> &DeviceInfo {
        self.backend().info()
    }

    /// The one `T` that this device and its clones share, made on first use. A library keeps its settings for a device
    /// here, in a type of its own.
    ///
    /// A `T` that holds a [`Buffer`](crate::Buffer) or the device keeps the device alive for ever.
    ///
    /// ```
    /// use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
    ///
    /// #[derive(Default)]
    /// struct Calls(AtomicU32);
    ///
    /// let device = kernel_core::Device::cpu();
    /// device.clone().extension::<Calls>().0.fetch_add(1, Relaxed);
    /// assert_eq!(device.extension::<Calls>().0.load(Relaxed), 1);
    /// assert_eq!(device.isolated()?.extension::<Calls>().0.load(Relaxed), 0);
    /// # Ok::<(), kernel_core::Error>(())
    /// ```
    pub fn extension<T: Any + Default + Send + Sync>(&self) -> Arc<T> {
        loop {
            if let Some(found) = lock(&self.0.extensions).iter().find_map(|any| any.clone().downcast().ok()) {
                return found;
            }
            // The lock is not held while `default` runs. If two threads both add one, all callers find the first.
            let made = Arc::new(T::default());
            lock(&self.0.extensions).push(made);
        }
    }

    /// Hands the work queued so far to the GPU, without waiting for it.
    ///
    /// Every call that waits does this too. Call it before the app submits work that must come after ours.
    pub fn flush(&self) -> Result<()> {
        self.backend().flush().inspect(|()| self.print())
    }

    /// Waits for all the work queued so far, and gives the first panic that has not been reported yet.
    pub fn sync(&self) -> Result<()> {
        self.check_may_block("sync")?;
        self.report(self.backend().wait())
    }

    /// See [`sync`](Self::sync). It covers the work queued before this call, not before the future is first polled.
    pub fn sync_async(&self) -> impl Future<Output = Result<()>> + use<> {
        let (device, pending) = (self.clone(), self.backend().wait_async());
        async move { device.report(pending?.await) }
    }

    /// Flushes, and gives the first unreported panic of the work that has ended by now. It does not wait.
    ///
    /// A render loop calls this once a frame, and hears of a panic a frame or two later.
    pub fn check(&self) -> Result<()> {
        self.report(self.backend().poll())
    }

    /// Sends what kernels print to `printer`, one launch at a time, instead of to standard output.
    ///
    /// It is called from within this device's other calls. If it panics, so does that call, and the device, its
    /// errors and its poison are unharmed.
    pub fn on_print(&self, printer: impl FnMut(&str) + Send + 'static) {
        self.backend().outcomes().printer.set_callback(printer);
    }

    /// Frees the [scratch buffers](crate::Recorder::scratch) that are not in use, and through wgpu, the idle staging buffers.
    pub fn release_scratch(&self) {
        self.0.pool.clear();
        self.backend().release_staging();
    }

    pub(crate) fn id(&self) -> u64 {
        self.0.id
    }

    pub(crate) fn backend(&self) -> &dyn Backend {
        &*self.0.backend
    }

    pub(crate) fn pool(&self) -> &Arc<Pool> {
        &self.0.pool
    }

    pub(crate) fn tables(&self) -> &Mutex<FxHashMap<usize, Arc<Allocation>>> {
        &self.0.tables
    }

    pub(crate) fn profilers(&self) -> &Profilers {
        &self.0.profilers
    }

    /// Hands on what finished launches printed. That may panic, so a public call does it only when its work is whole.
    #[inline]
    pub(crate) fn print(&self) {
        self.backend().outcomes().printer.flush();
    }

    /// Makes a call on the back end, which may take several steps, so that no replay comes between those.
    #[inline]
    pub(crate) fn between_replays<'a, T>(
        &self,
        storages: impl IntoIterator<Item = &'a Arc<Storage>>,
        call: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let mut _shared = None;
        if storages.into_iter().any(|storage| storage.is_captured()) {
            self.backend().check_may_lock()?;
            _shared = Some(self.0.replays.read().unwrap_or_else(PoisonError::into_inner));
        }
        call()
    }

    /// Queues a replay, while no other call uses captured memory.
    pub(crate) fn replaying(&self, queue: impl FnOnce() -> Result<()>) -> Result<()> {
        self.backend().check_may_lock()?;
        let _alone = self.0.replays.write().unwrap_or_else(PoisonError::into_inner);
        queue()
    }

    /// Ends a wait: prints, and then gives the wait's own error or the oldest of the error queue.
    fn report(&self, waited: Result<()>) -> Result<()> {
        self.print();
        waited.and_then(|()| self.backend().outcomes().next_error())
    }

    pub(crate) fn check_may_block(&self, call: &'static str) -> Result<()> {
        if self.backend().may_block() { Ok(()) } else { Err(Error::WouldBlock(call)) }
    }

    /// The bytes that a buffer's elements take, if the device allows so many.
    pub(crate) fn buffer_bytes(&self, len: usize, element_bytes: usize) -> Result<usize> {
        if element_bytes == 0 {
            return Err(Error::invalid_argument("a buffer's elements must take at least one byte"));
        }
        let bytes = len as u128 * element_bytes as u128;
        Error::check_limit(bytes, self.largest_buffer(), "max_buffer_size", || {
            format!("the size in bytes of a buffer of {len} elements")
        })?;
        Ok(bytes as usize)
    }

    fn largest_buffer(&self) -> u64 {
        self.info().limits.max_buffer_size.min(isize::MAX as u64) & !3
    }

    /// Zeroed memory of at least this size.
    pub(crate) fn allocate(&self, bytes: u64) -> Result<Arc<Allocation>> {
        let padded = bytes.max(1).next_multiple_of(PADDING).min(self.largest_buffer());
        let memory = self.making_room(|| self.backend().allocate(padded))?;
        Ok(self.adopt(Storage { reach: bytes, ..Storage::new(self.id(), padded, memory) }))
    }

    /// If an attempt runs out of memory, frees all that can be freed and makes it again.
    pub(crate) fn making_room<T>(&self, attempt: impl Fn() -> Result<T>) -> Result<T> {
        match attempt() {
            Err(Error::OutOfMemory { .. }) => {
                self.release_scratch();
                drain(self.backend())?;
                attempt()
            }
            result => result,
        }
    }

    /// Makes a storage one that the back end hears of when it is released.
    pub(crate) fn adopt(&self, storage: Storage) -> Arc<Allocation> {
        Allocation::new(storage, &self.0.backend)
    }

    /// Clears a storage's poison, in order with the work around it.
    pub(crate) fn clear_poison(&self, storage: &Arc<Storage>) {
        // If this fails, the poison stays, which is safe.
        _ = self.backend().mark((storage.clone(), Access::Accept), None);
    }
}

/// Waits for a back end's work where that is allowed, and elsewhere at least starts it.
fn drain(backend: &dyn Backend) -> Result<()> {
    if backend.may_block() { backend.wait() } else { backend.flush() }
}

/// Clones are equal, and can use each other's buffers.
impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Device {}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.info().fmt(f)
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Device({self})")
    }
}

/// A program that ends without waiting still gets its prints, and a word about the panic that it missed.
impl Drop for Shared {
    fn drop(&mut self) {
        if !self.backend.is_idle() {
            // There is nobody to tell that the device is lost.
            _ = drain(&*self.backend);
        }
        let outcomes = self.backend.outcomes();
        // The device may be dropped because the printer has panicked, and a second panic would abort the process.
        _ = catch_unwind(AssertUnwindSafe(|| outcomes.printer.flush()));
        if let Err(error) = outcomes.next_error() {
            log::error!("a device was dropped before this was reported: {error}");
        }
    }
}
