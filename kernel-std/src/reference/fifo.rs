//! A ring in shared memory, driven by a list of commands.

use kernel_core::prelude::*;

/// The elements that the ring holds.
#[device]
pub const CAPACITY: usize = 256;

/// The invocations that can carry out a command.
#[device]
pub const LANES: usize = 64;

/// The operation that appends [`Command::value`].
#[device]
pub const ENQUEUE: u32 = 1;
/// The operation that removes the oldest element, and gives it as [`Outcome::value`].
#[device]
pub const DEQUEUE: u32 = 2;
/// The operation that only reports.
#[device]
pub const LENGTH: u32 = 3;
/// The operation whose [`Outcome::value`] is 1 if the ring is empty, and 0 if not.
#[device]
pub const IS_EMPTY: u32 = 4;

/// The status of a command that was carried out.
#[device]
pub const OK: u32 = 0;
/// The status of an [`ENQUEUE`] that found no room.
#[device]
pub const FULL: u32 = 1;
/// The status of a [`DEQUEUE`] that found no element.
#[device]
pub const EMPTY: u32 = 2;

/// The [`Outcome::value`] of a command that gives none.
#[device]
pub const NO_VALUE: u32 = 0xffff_ffff;

/// One thing to do.
#[device]
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
pub struct Command {
    /// [`ENQUEUE`], [`DEQUEUE`], [`LENGTH`] or [`IS_EMPTY`]. Any other only reports.
    pub op: u32,
    /// The invocation that carries it out. If there is none such, its outcome is not written.
    pub lane: u32,
    /// What to enqueue.
    pub value: u32,
    /// Ignored.
    pub reserved: u32,
}

/// What came of a [`Command`].
#[device]
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
pub struct Outcome {
    /// [`OK`], [`FULL`] or [`EMPTY`].
    pub status: u32,
    /// The command's answer, or [`NO_VALUE`].
    pub value: u32,
    /// The elements in the ring afterwards.
    pub len: u32,
    /// 1 if the ring is then empty, and 0 if not.
    pub is_empty: u32,
}

/// Carries out `commands` in order on a ring that starts empty. Launch one workgroup.
#[kernel(workgroup_size = LANES)]
pub fn run_commands(commands: &[Command], outcomes: &mut [Outcome]) {
    let ring = shared::<[u32; CAPACITY]>();
    let (head, tail, len) = (shared::<AtomicU32>(), shared::<AtomicU32>(), shared::<AtomicU32>());

    for (index, command) in commands.iter().enumerate() {
        if command.lane as usize == local_index() {
            let held = len.load(Relaxed) as usize;
            let (status, value) = match command.op {
                ENQUEUE if held == CAPACITY => (FULL, NO_VALUE),
                ENQUEUE => {
                    ring[tail.fetch_add(1, Relaxed) as usize % CAPACITY] = command.value;
                    len.fetch_add(1, Relaxed);
                    (OK, NO_VALUE)
                }
                DEQUEUE if held == 0 => (EMPTY, NO_VALUE),
                DEQUEUE => {
                    len.fetch_sub(1, Relaxed);
                    (OK, ring[head.fetch_add(1, Relaxed) as usize % CAPACITY])
                }
                IS_EMPTY => (OK, (held == 0) as u32),
                _ => (OK, NO_VALUE),
            };
            let held = len.load(Relaxed);
            outcomes[index] = Outcome { status, value, len: held, is_empty: (held == 0) as u32 };
        }
        barrier();
    }
}
