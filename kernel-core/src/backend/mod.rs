//! The seam between a `Device` and what runs its work.
//!
//! A back end is only a driver. All that reaches it has been checked, and what it learns of finished work it passes to
//! [`outcomes`](crate::outcomes): directly if it runs work at once, or through a [`journal`] if it runs work later.

mod command;
pub(crate) mod cpu;
pub(crate) mod cuda;
mod dump;
mod held;
mod journal;
mod lowering;
pub(crate) mod wgpu;

pub(crate) use command::{Command, OwnedSize};

use crate::error::Result;
use crate::info::DeviceInfo;
use crate::launch::Launch;
use crate::outcomes::Outcomes;
use crate::poison::{Failure, Receipt};
use crate::stopwatch::Stopwatch;
use crate::storage::{Memory, Span, Storage, Use};
use crate::texture::{Selection, TextureDescription};
use ::wgpu::WasmNotSendSync;
use std::any::Any;
use std::ops::Range;
use std::pin::Pin;
use std::sync::Arc;

/// Somewhere that work runs in the order given. A call that gives an `Err` has written nothing, or has poisoned it.
pub(crate) trait Queue {
    /// Queues a launch, and compiles its kernel if need be. `stopwatch` gets a lap for each of its dispatches.
    fn launch(&self, launch: &Launch<'_>, size: Size<'_>, stopwatch: Option<&Arc<Stopwatch>>) -> Result<()>;

    /// Queues a transfer that is not empty, and whose [route](Backend::route) is direct.
    fn transfer(&self, transfer: Transfer<'_>) -> Result<()>;

    /// Queues a step that touches no memory, but moves poison as work with this use and this failure would.
    fn mark(&self, used: Use, failure: Option<Arc<Failure>>) -> Result<()>;

    /// Queues the start of a scratch buffer's life: its contents become unspecified, and lose their poison.
    fn discard(&self, scratch: Span<'_>) -> Result<()>;
}

/// A processor, its memory, and one queue of work for it.
pub(crate) trait Backend: Queue + Any + WasmNotSendSync {
    fn info(&self) -> &DeviceInfo;

    /// Where it leaves the errors and the printed text of finished work.
    fn outcomes(&self) -> &Outcomes;

    /// Another queue on the same processor, with outcomes of its own.
    fn isolated(&self) -> Result<Arc<dyn Backend>>;

    /// Gives `DeviceLost` if the device is known to be lost.
    fn check_alive(&self) -> Result<()>;

    /// Refuses a call that must not wait for another: on a lost device, or from within one of the driver's callbacks.
    fn check_may_lock(&self) -> Result<()> {
        self.check_alive()
    }

    /// Whether [`wait`](Self::wait) and [`read`](Self::read) may be called. A browser's GPU forbids them.
    fn may_block(&self) -> bool;

    /// Zeroed memory for a buffer.
    fn allocate(&self, bytes: u64) -> Result<Box<dyn Memory>>;

    /// A texture of zeros, and the bytes that it takes.
    fn allocate_texture(&self, description: &TextureDescription) -> Result<(Box<dyn Memory>, u64)>;

    /// What a launch binds for a part of a texture.
    fn view_texture(&self, texture: &Storage, selection: &Selection) -> Result<Box<dyn Memory>>;

    /// Hears that a buffer or an image is gone, so that only queued work should keep its memory.
    fn release(&self, storage: &Storage);

    /// Frees the idle staging buffers that may take the device's own memory.
    fn release_staging(&self) {}

    /// Makes every check and compiles all that [`Queue::launch`] would, but queues nothing.
    fn prepare(&self, launch: &Launch<'_>, size: Size<'_>) -> Result<()>;

    /// Whether several threads may call [`prepare`](Self::prepare) at once.
    fn prepares_in_parallel(&self) -> bool {
        true
    }

    /// The runs of these commands, in order, that it can queue faster as a whole. Their launches have been prepared.
    fn instantiate(&self, _: &[Command]) -> Result<Vec<NativeGraph>> {
        Ok(Vec::new())
    }

    /// How a transfer must be made, or why it cannot be.
    fn route(&self, transfer: Transfer<'_>) -> Result<Route>;

    /// Queues a reading of the processor's clock, which `stopwatch` gets as a lap.
    fn timestamp(&self, stopwatch: &Arc<Stopwatch>) -> Result<()>;

    /// Starts the work queued so far.
    fn flush(&self) -> Result<()>;

    /// Flushes, and passes on the outcomes of the work that has ended, without waiting.
    fn poll(&self) -> Result<()>;

    /// Whether the outcomes of all its work have been passed on.
    fn is_idle(&self) -> bool;

    /// Waits for the work queued so far, and passes on its outcomes.
    fn wait(&self) -> Result<()>;

    /// As [`wait`](Self::wait), for the work queued before this call.
    fn wait_async(&self) -> Result<Pending<()>>;

    /// Waits for the work queued so far, copies bytes to the host, and tells `receipt` their poison.
    ///
    /// If that work has left them poisoned, `to` is not touched.
    fn read(&self, from: Span<'_>, to: &mut [u8], receipt: &Receipt) -> Result<()>;

    /// As [`read`](Self::read), of the bytes as they are after the work queued before this call.
    fn read_async(&self, from: Span<'_>, receipt: &Receipt) -> Result<Pending<Box<dyn Download>>>;
}

/// The size of a launch, in workgroups.
#[derive(Clone, Copy)]
pub(crate) enum Size<'a> {
    Direct([u32; 3]),
    /// Six words on the device: the size of the grid, then that of a dispatch with at least as many workgroups.
    Planned(Span<'a>),
}

/// Work that replaces the bytes of `to`.
#[derive(Clone, Copy)]
pub(crate) enum Transfer<'a> {
    Write {
        to: Span<'a>,
        bytes: &'a [u8],
    },
    /// Repeats the bytes of one element.
    Fill {
        to: Span<'a>,
        element: &'a [u8],
    },
    /// The two spans have one length, and do not overlap.
    Copy {
        from: Span<'a>,
        to: Span<'a>,
    },
}

impl<'a> Transfer<'a> {
    pub fn target(self) -> Span<'a> {
        let (Self::Write { to, .. } | Self::Fill { to, .. } | Self::Copy { to, .. }) = self;
        to
    }

    pub fn storages(self) -> impl Iterator<Item = &'a Arc<Storage>> {
        let source = if let Self::Copy { from, .. } = self { Some(from.storage) } else { None };
        source.into_iter().chain([self.target().storage])
    }

    /// For a fill of whole 4-byte words that are all alike, that word.
    pub fn repeated_word(self) -> Option<u32> {
        let Self::Fill { to, element } = self else { return None };
        let alike = 4usize.is_multiple_of(element.len()) || element.iter().all(|&byte| byte == 0);
        (alike && (to.offset | to.bytes).is_multiple_of(4))
            .then(|| u32::from_le_bytes(std::array::from_fn(|at| element[at % element.len()])))
    }
}

/// How a transfer is made. A write of a whole buffer that the back end allocated is always direct.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Route {
    /// By [`Queue::transfer`].
    Direct,
    /// By the runtime's own kernels.
    Kernel,
    /// Only for a copy: as two copies, by way of a scratch buffer.
    Scratch,
}

/// A run of commands in the driver's own form.
pub(crate) struct NativeGraph {
    /// Their positions among those given to [`Backend::instantiate`].
    pub commands: Range<usize>,
    pub replay: Box<dyn Replay>,
}

pub(crate) trait Replay: WasmNotSendSync {
    /// Does what sending each of the commands to the back end would.
    fn queue(&self) -> Result<()>;
}

/// The bytes of a read that has ended.
pub(crate) trait Download: WasmNotSendSync {
    fn copy_to(self: Box<Self>, to: &mut [u8]) -> Result<()>;
}

/// A result that a back end will have later. The work goes on whether or not this is polled.
pub(crate) type Pending<T> = Pin<Box<dyn SharedFuture<Output = Result<T>>>>;

/// A future that is `Send` and `Sync` wherever a device is.
pub(crate) trait SharedFuture: Future + WasmNotSendSync {}

impl<F: Future + WasmNotSendSync> SharedFuture for F {}
