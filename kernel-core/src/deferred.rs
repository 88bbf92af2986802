//! The work of a transaction or a capture: checked, and kept back until all of it is known to be acceptable.

use crate::backend::{Backend, Command, OwnedSize, Queue, Size, Transfer};
use crate::device::Device;
use crate::error::{Error, Result};
use crate::id::unique_id;
use crate::launch::{Launch, OwnedLaunch};
use crate::poison::Failure;
use crate::stopwatch::Stopwatch;
use crate::storage::{Access, Span, Use};
use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

/// A queue that runs nothing, until it is committed to another.
pub(crate) struct Deferred<'a> {
    backend: &'a dyn Backend,
    compile: Compile,
    pub id: u64,
    commands: RefCell<Vec<Command>>,
    /// What the commands use. Each storage is reserved, so that a scratch buffer which is dropped before the commit
    /// does not go to other work, whose commands could come between ours.
    uses: RefCell<Vec<Use>>,
}

/// When the kernels of deferred launches are compiled.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Compile {
    /// By the call that launches each.
    AtOnce,
    /// By whoever takes the commands.
    Later,
}

/// Takes back the commands from this position on, unless it is forgotten.
struct Rollback<'a>(&'a RefCell<Vec<Command>>, usize);

impl Drop for Rollback<'_> {
    fn drop(&mut self) {
        self.0.borrow_mut().truncate(self.1);
    }
}

impl<'a> Deferred<'a> {
    pub fn new(backend: &'a dyn Backend, compile: Compile) -> Self {
        Self { backend, compile, id: unique_id(), commands: RefCell::default(), uses: RefCell::default() }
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
    pub fn commit(self, device: &Device, queue: &dyn Queue) -> Result<()> {
        let uses = self.uses.borrow();
        device.between_replays(uses.iter().map(|(storage, _)| storage), || {
            for (position, command) in self.commands.borrow().iter().enumerate() {
                match command.send(queue, None) {
                    Err(error) if position > 0 => return Err(poison_targets(queue, &uses, error)),
                    result => result?,
                }
            }
            Ok(())
        })
    }

    pub fn take_commands(&self) -> Vec<Command> {
        self.commands.take()
    }

    pub fn uses(&self) -> Vec<Use> {
        self.uses.borrow().clone()
    }

    /// Compiles a launch, unless that is left for later.
    pub fn prepare(&self, launch: &Launch<'_>, size: Size<'_>) -> Result<()> {
        if self.compile == Compile::AtOnce { self.backend.prepare(launch, size) } else { Ok(()) }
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
        self.prepare(launch, size)?;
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

/// Poisons all that some work was to write, once it has been queued in part.
pub(crate) fn poison_targets(queue: &dyn Queue, uses: &[Use], error: Error) -> Error {
    let failure = Failure::reported(error.clone());
    for (storage, _) in uses.iter().filter(|(_, access)| *access != Access::Read) {
        // This fails only on a lost device, whose buffers can never be read again.
        _ = queue.mark((storage.clone(), Access::Write), Some(failure.clone()));
    }
    error
}

fn copy_of(bytes: &[u8]) -> Result<Vec<u8>> {
    let mut copy = Vec::new();
    let no_room = |_| Error::OutOfMemory { what: format!("the host's copy of {} bytes", bytes.len()) };
    copy.try_reserve_exact(bytes.len()).map_err(no_room)?;
    copy.extend_from_slice(bytes);
    Ok(copy)
}
