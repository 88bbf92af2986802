//! The handle through which buffers are made and kernels are launched.

use crate::buffer::Owner;
use crate::cpu::Cpu;
use crate::gpu::{Context, Stream};
use crate::ledger::Ledger;
use crate::recorder::Sink;
use crate::scratch::Pool;
use crate::storage::{PADDING, Storage};
use crate::timing::Profilers;
use crate::view::Span;
use crate::{Buffer, CpuOptions, DeviceInfo, Error, Grid, Launch, Recorder, Result};
use bytemuck::Pod;
use std::fmt;
use std::sync::Arc;

/// A GPU, or the built-in executor, and the queue of work for it.
///
/// Clones share one queue, and may be used from any thread. Work runs in the order in which it was queued. The
/// [`Recorder`] trait, which is in the prelude, has the calls that write, fill and copy buffers.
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
pub struct Device(pub(crate) Arc<Shared>);

pub(crate) struct Shared {
    pub info: DeviceInfo,
    pub backend: Backend,
    pub pool: Arc<Pool>,
    pub profilers: Profilers,
}

pub(crate) enum Backend {
    Cpu(Box<Cpu>),
    Gpu(Box<Stream>),
}

impl Backend {
    fn ledger(&self) -> &Ledger {
        match self {
            Self::Cpu(cpu) => &cpu.ledger,
            Self::Gpu(stream) => &stream.ledger,
        }
    }
}

impl Device {
    /// The built-in executor, which finds races and other bugs that a GPU hides.
    pub fn cpu() -> Self {
        Self::on_cpu(CpuOptions::default())
    }

    /// The built-in executor, set to pretend to be another device or to follow a hostile schedule.
    pub fn cpu_with(options: CpuOptions) -> Result<Self> {
        options.check().map(|()| Self::on_cpu(options))
    }

    fn on_cpu(options: CpuOptions) -> Self {
        Self::with(options.info(), Backend::Cpu(Box::new(Cpu::new(options))))
    }

    pub(crate) fn on_gpu(context: Arc<Context>) -> Result<Self> {
        Ok(Self::with(context.info.clone(), Backend::Gpu(Box::new(Stream::new(context)?))))
    }

    fn with(info: DeviceInfo, backend: Backend) -> Self {
        Self(Arc::new(Shared { info, backend, pool: Arc::default(), profilers: Profilers::default() }))
    }

    /// Another device on the same GPU, or another executor with the same options.
    ///
    /// It shares compiled pipelines, but has its own buffers, queue, panics and output. Tests that run side by side
    /// can each take one, so that none hears of another's panic.
    pub fn isolated(&self) -> Result<Self> {
        match &self.0.backend {
            Backend::Cpu(cpu) => Ok(Self::on_cpu(cpu.options.clone())),
            Backend::Gpu(stream) => Self::on_gpu(stream.context.clone()),
        }
    }

    /// What it is and what it can do.
    pub fn info(&self) -> &DeviceInfo {
        &self.0.info
    }

    /// A new buffer that holds these values.
    pub fn upload<T: Pod>(&self, values: &[T]) -> Result<Buffer<T>> {
        let mut buffer = self.zeros(values.len())?;
        self.write(&mut buffer, values)?;
        Ok(buffer)
    }

    /// A new buffer of `len` elements whose bytes are all zero.
    pub fn zeros<T: Pod>(&self, len: usize) -> Result<Buffer<T>> {
        let bytes = self.buffer_bytes(len, size_of::<T>())?;
        let storage = self.allocate(bytes as u64)?;
        Ok(Buffer::new(Owner { device: self.clone(), storage, bytes, home: None }))
    }

    /// Queues a launch.
    ///
    /// An `Err` here means that the kernel cannot run on this device or with these arguments, and nothing was queued.
    /// A panic in the kernel comes back later: from [`sync`](Self::sync), [`check`](Self::check), or a read of any
    /// buffer that it could write.
    pub fn dispatch(&self, grid: Grid, launch: Launch<'_>) -> Result<()> {
        self.sink().dispatch(grid, &launch)
    }

    /// Hands the work queued so far to the GPU, without waiting for it.
    ///
    /// Every call that waits does this too. Call it before the app submits work that must come after ours.
    pub fn flush(&self) -> Result<()> {
        self.stream().map_or(Ok(()), Stream::flush)
    }

    /// Waits for all the work queued so far, and gives the first panic that has not been reported yet.
    pub fn sync(&self) -> Result<()> {
        self.check_may_block("sync")?;
        match &self.0.backend {
            Backend::Cpu(cpu) => cpu.sync(),
            Backend::Gpu(stream) => stream.block(&stream.fence()?)?,
        }
        self.ledger().report()
    }

    /// See [`sync`](Self::sync). It covers the work queued before this call, not before the future is first polled.
    pub fn sync_async(&self) -> impl Future<Output = Result<()>> + use<> {
        let device = self.clone();
        let fence = self.stream().map(|stream| stream.fence().and_then(|fence| stream.watch(fence))).transpose();
        async move {
            if let (Some(stream), Some(fence)) = (device.stream(), fence?) {
                stream.settled(&fence).await?;
            }
            device.ledger().report()
        }
    }

    /// Flushes, and gives the first unreported panic of the work that has ended by now. It does not wait.
    ///
    /// A render loop calls this once a frame, and hears of a panic a frame or two later.
    pub fn check(&self) -> Result<()> {
        self.stream().map_or(Ok(()), Stream::poll)?;
        self.ledger().report()
    }

    /// Sends what kernels print to `printer`, one launch at a time, instead of to standard output.
    ///
    /// It is called from within this device's other calls, so it must not use the device or its buffers.
    pub fn on_print(&self, printer: impl FnMut(&str) + Send + 'static) {
        self.ledger().set_printer(Box::new(printer));
    }

    /// Frees the [scratch buffers](Recorder::scratch) that are not in use.
    pub fn release_scratch(&self) {
        self.0.pool.drain().iter().for_each(|storage| self.release(storage));
    }

    pub(crate) fn stream(&self) -> Option<&Stream> {
        match &self.0.backend {
            Backend::Cpu(_) => None,
            Backend::Gpu(stream) => Some(stream),
        }
    }

    fn ledger(&self) -> &Ledger {
        self.0.backend.ledger()
    }

    pub(crate) fn check_alive(&self) -> Result<()> {
        self.stream().map_or(Ok(()), |stream| stream.context.signal.check_alive())
    }

    pub(crate) fn check_may_block(&self, call: &'static str) -> Result<()> {
        if cfg!(target_family = "wasm") && !self.info().is_cpu() { Err(Error::WouldBlock(call)) } else { Ok(()) }
    }

    pub(crate) fn check_owns(&self, span: Span<'_>, what: impl FnOnce() -> String) -> Result<()> {
        if *self == span.owner.device { Ok(()) } else { Err(Error::ForeignBuffer { what: what() }) }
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

    pub(crate) fn largest_buffer(&self) -> u64 {
        self.info().limits.max_buffer_size.min(isize::MAX as u64) & !3
    }

    /// Zeroed memory of at least this size. Before it gives up, it frees all that it can.
    pub(crate) fn allocate(&self, bytes: u64) -> Result<Arc<Storage>> {
        let bytes = bytes.max(1).next_multiple_of(PADDING).min(self.largest_buffer());
        let attempt =
            || self.stream().map_or_else(|| Cpu::allocate("a buffer", bytes), |stream| stream.allocate(bytes));
        match attempt() {
            Err(Error::OutOfMemory { .. }) => {
                self.release_scratch();
                self.stream().map_or(Ok(()), Stream::reclaim)?;
                attempt()
            }
            result => result,
        }
    }

    pub(crate) fn release(&self, storage: &Storage) {
        if let Some(stream) = self.stream() {
            stream.release(storage);
        }
    }
}

impl Recorder for Device {
    fn sink(&self) -> Sink<'_> {
        Sink { device: self, recording: None }
    }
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
        if let Backend::Gpu(stream) = &self.backend {
            stream.finish();
        }
        if let Err(error) = self.backend.ledger().report() {
            log::error!("a device was dropped before this was reported: {error}");
        }
    }
}
