//! Finds a barrier that is missing between atomic operations on shared memory, by the [`Role`] of each.
//!
//! Like a race, that does not depend on which of the two runs first. Buffers are left alone: no barrier could order the
//! workgroups that share one, so algorithms on them are written to be right in any order.

use crate::atomic_roles::Role;
use crate::machine::{Machine, Stop};
use crate::program::Register;
use crate::workgroup::Workgroup;
use crate::{Access, AccessKind, FaultKind, Location};
use kernel_ir::{LocationId, MemoryId};

/// An operation by one lane.
#[derive(Clone, Copy, Default)]
struct Mark {
    /// The [`AtomicHistory::interval`] that it was made in.
    interval: u64,
    lane: u32,
    location: LocationId,
    /// The bits of its operand.
    operand: u64,
}

/// Who has used each atomic word of a workgroup's shared memories since the last barrier.
#[derive(Default)]
pub(crate) struct AtomicHistory {
    /// Counts barriers and workgroups, so that old marks need no clearing.
    interval: u64,
    /// For each memory, word and role, the marks of two different lanes, which is enough to meet any other.
    marks: Vec<Vec<[[Mark; 2]; Role::ALL.len()]>>,
}

impl AtomicHistory {
    /// Forgets all that has happened, at a barrier or at the start of a workgroup.
    pub fn clear(&mut self) {
        self.interval += 1;
    }

    /// Records an operation, or returns the role and the mark of an earlier one that it conflicts with.
    fn record(&mut self, memory: MemoryId, word: usize, role: Role, new: Mark) -> Option<(Role, Mark)> {
        let marks = grown(grown(&mut self.marks, memory.index()), word);
        for earlier in Role::ALL {
            // Many may raise one flag, but it matters whether they do so before or after the store that lowers it.
            let overwrites = |old: &Mark| {
                (role, earlier) == (Role::Reset, Role::Reset)
                    && old.location != new.location
                    && old.operand != new.operand
            };
            let mut others =
                marks[earlier as usize].iter().filter(|old| old.interval == new.interval && old.lane != new.lane);
            if let Some(&old) = others.find(|old| role.conflicts_with(earlier) || overwrites(old)) {
                return Some((earlier, old));
            }
        }
        let [first, second] = &mut marks[role as usize];
        if first.interval != new.interval {
            *first = new;
        } else if first.lane != new.lane {
            *second = new;
        }
        None
    }
}

/// An element of a list, which grows to hold it.
fn grown<T: Default>(list: &mut Vec<T>, position: usize) -> &mut T {
    if list.len() <= position {
        list.resize_with(position + 1, T::default);
    }
    &mut list[position]
}

impl Workgroup {
    /// Checks the order of the running lanes' atomic operations at `machine.starts`.
    pub fn order_atomics(
        &mut self,
        machine: &Machine<'_>,
        memory: MemoryId,
        role: Role,
        operand: Register,
    ) -> Result<(), Stop> {
        let (interval, location, mut conflict) = (self.atomics.interval, self.location(machine), None);
        let lane = self.active.find(|lane| {
            let mark = Mark { interval, lane: lane as u32, location, operand: self.registers.get(operand, lane).bits };
            conflict = self.atomics.record(memory, machine.starts[lane] / 4, role, mark);
            conflict.is_some()
        });
        let (Some(lane), Some((earlier_role, mark))) = (lane, conflict) else { return Ok(()) };
        let kind = |role| if role == Role::Observe { AccessKind::AtomicRead } else { AccessKind::AtomicWrite };
        let kernel = &machine.program.kernel;
        let earlier = Access {
            kind: kind(earlier_role),
            location: Location::new(kernel, mark.location),
            invocation: machine.invocation(self.number, mark.lane as usize),
        };
        let element = kernel.memories[memory.index()].element_at(machine.starts[lane]);
        Err(self.stop(machine, lane, FaultKind::Race { element, access: kind(role), earlier }))
    }
}
