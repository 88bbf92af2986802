//! The work of a transaction: checked, and kept back until all of it is known to be acceptable.

use crate::backend::{Backend, Queue, Size, Transfer};
use crate::error::{Error, Result};
use crate::id::unique_id;
use crate::launch::{Launch, OwnedLaunch};
use crate::poison::Failure;
use crate::stopwatch::Stopwatch;
use crate::storage::{Access, OwnedSpan, Span, Use};
use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

/// A queue that runs nothing, until it is committed to another.
pub(crate) struct Deferred<'a> {
    backend: &'a dyn Backend,
    pub id: u64,
    commands: RefCell<Vec<Command>>,
    /// What the commands use. Each storage is reserved, so that a scratch buffer which is dropped before the commit
    /// does not go to other work, whose commands could come between ours.
    uses: RefCell<Vec<Use>>,
}

#[expect(clippy::large_enum_variant, reason = "most commands are launches, and a box would allocate for each")]
enum Command {
    Launch(OwnedLaunch, OwnedSize, Option<Arc<Stopwatch>>),
    Write(OwnedSpan, Vec<u8>),
    Fill(OwnedSpan, Vec<u8>),
    Copy { from: OwnedSpan, to: OwnedSpan },
    Mark(Use, Option<Arc<Failure>>),
    Discard(OwnedSpan),
}

enum OwnedSize {
    Direct([u32; 3]),
    Planned(OwnedSpan),
}

/// Takes back the commands from this position on, unless it is forgotten.
struct Rollback<'a>(&'a RefCell<Vec<Command>>, usize);

impl Drop for Rollback<'_> {
    fn drop(&mut self) {
        self.0.borrow_mut().truncate(self.1);
    }
}

impl<'a> Deferred<'a> {
    pub fn new(backend: &'a dyn Backend) -> Self {
        Self { backend, id: unique_id(), commands: RefCell::default(), uses: RefCell::default() }
    }

    /// Runs a transaction within this one. Its commands are kept only if it gives `Ok`.
    pub fn nest<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let rollback = Rollback(&self.commands, self.commands.borrow().len());
        work().inspect(|_| std::mem::forget(rollback))
    }

    /// Queues every command.
    ///
    /// They have been checked, so this fails only if the device is lost or has no room to stage a write. Then all that
    /// they were to write is poisoned, unless none of them has been queued.
    pub fn commit(self, queue: &dyn Queue) -> Result<()> {
        for (position, command) in self.commands.borrow().iter().enumerate() {
            match command.send(queue) {
                Err(error) if position > 0 => return Err(self.poison_targets(queue, error)),
                result => result?,
            }
        }
        Ok(())
    }

    fn poison_targets(&self, queue: &dyn Queue, error: Error) -> Error {
        let failure = Failure::reported(error.clone());
        for (storage, _) in self.uses.borrow().iter().filter(|(_, access)| *access != Access::Read) {
            // This fails only on a lost device, whose buffers can never be read again.
            _ = queue.mark((storage.clone(), Access::Write), Some(failure.clone()));
        }
        error
    }

    fn push(&self, command: Command, uses: impl IntoIterator<Item = Use>) -> Result<()> {
        let uses = uses.into_iter().inspect(|(storage, _)| storage.reserved_by.store(self.id, Relaxed));
        self.uses.borrow_mut().extend(uses);
        self.commands.borrow_mut().push(command);
        Ok(())
    }
}

impl Drop for Deferred<'_> {
    fn drop(&mut self) {
        for (storage, _) in self.uses.get_mut() {
            _ = storage.reserved_by.compare_exchange(self.id, 0, Relaxed, Relaxed);
        }
    }
}

impl Queue for Deferred<'_> {
    fn launch(&self, launch: &Launch<'_>, size: Size<'_>, stopwatch: Option<&Arc<Stopwatch>>) -> Result<()> {
        self.backend.prepare(launch, size)?;
        let (size, plan) = match size {
            Size::Direct(workgroups) => (OwnedSize::Direct(workgroups), None),
            Size::Planned(plan) => (OwnedSize::Planned(plan.to_owned()), Some(plan.used(Access::Read))),
        };
        self.push(Command::Launch(OwnedLaunch::new(launch), size, stopwatch.cloned()), launch.uses().chain(plan))
    }

    fn transfer(&self, transfer: Transfer<'_>) -> Result<()> {
        match transfer {
            Transfer::Write { to, bytes } => self.push(Command::Write(to.to_owned(), copy_of(bytes)?), [to.replaced()]),
            Transfer::Fill { to, element } => {
                self.push(Command::Fill(to.to_owned(), element.to_vec()), [to.replaced()])
            }
            Transfer::Copy { from, to } => self.push(
                Command::Copy { from: from.to_owned(), to: to.to_owned() },
                [from.used(Access::Read), to.replaced()],
            ),
        }
    }

    fn mark(&self, used: Use, failure: Option<Arc<Failure>>) -> Result<()> {
        self.push(Command::Mark(used.clone(), failure), [used])
    }

    fn discard(&self, scratch: Span<'_>) -> Result<()> {
        self.push(Command::Discard(scratch.to_owned()), [scratch.used(Access::Accept)])
    }
}

impl Command {
    fn send(&self, queue: &dyn Queue) -> Result<()> {
        match self {
            Self::Launch(launch, size, stopwatch) => {
                let size = match size {
                    OwnedSize::Direct(workgroups) => Size::Direct(*workgroups),
                    OwnedSize::Planned(plan) => Size::Planned(plan.span()),
                };
                queue.launch(&launch.launch(), size, stopwatch.as_ref())
            }
            Self::Write(to, bytes) => queue.transfer(Transfer::Write { to: to.span(), bytes }),
            Self::Fill(to, element) => queue.transfer(Transfer::Fill { to: to.span(), element }),
            Self::Copy { from, to } => queue.transfer(Transfer::Copy { from: from.span(), to: to.span() }),
            Self::Mark(used, failure) => queue.mark(used.clone(), failure.clone()),
            Self::Discard(scratch) => queue.discard(scratch.span()),
        }
    }
}

fn copy_of(bytes: &[u8]) -> Result<Vec<u8>> {
    let mut copy = Vec::new();
    let no_room = |_| Error::OutOfMemory { what: format!("the host's copy of {} bytes", bytes.len()) };
    copy.try_reserve_exact(bytes.len()).map_err(no_room)?;
    copy.extend_from_slice(bytes);
    Ok(copy)
}
