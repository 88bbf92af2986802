//! Who has touched each part of a shared memory since the last barrier.

use super::{Finding, beside, quote_with_call};
use crate::{Kernel, LocationId, MemoryId};

/// An access by one invocation. One from an earlier epoch is as none.
#[derive(Clone, Copy, Default)]
pub(super) struct Touch {
    /// Counts barriers, from 1.
    pub epoch: u32,
    pub lane: usize,
    pub location: LocationId,
    pub writes: bool,
}

/// For each unit of a memory, a write and the reads of two different invocations, which is enough to meet any other.
pub(super) struct History(Vec<[Touch; 3]>);

pub(super) struct Collision {
    unit: usize,
    earlier: Touch,
    later: Touch,
}

impl History {
    pub fn new(units: usize) -> Self {
        Self(vec![[Touch::default(); 3]; units])
    }

    /// Records that each of `lanes` touches `count` units from `indices[lane] + offset`.
    pub fn record(
        &mut self,
        mut touch: Touch,
        lanes: &[usize],
        indices: &[u32],
        offset: u32,
        count: usize,
    ) -> Option<Collision> {
        let (units, epoch, mut next) = (&mut self.0[..], touch.epoch, 0);
        let len = units.len() as u64;
        while next < lanes.len() {
            touch.lane = lanes[next];
            next += 1;
            let start = indices[touch.lane] as u64 + offset as u64;
            let (mut unit, end) = (start as usize, start + count as u64);
            while end <= len && unit < end as usize {
                let [write, first, second] = &mut units[unit];
                let earlier = if write.epoch == epoch && write.lane != touch.lane {
                    Some(*write)
                } else if !touch.writes {
                    if first.epoch != epoch {
                        *first = touch;
                    } else if second.epoch != epoch && first.lane != touch.lane {
                        *second = touch;
                    }
                    None
                } else if first.epoch == epoch && first.lane != touch.lane {
                    Some(*first)
                } else if second.epoch == epoch && second.lane != touch.lane {
                    Some(*second)
                } else {
                    *write = touch;
                    None
                };
                if let Some(earlier) = earlier {
                    return Some(Collision { unit, earlier, later: touch });
                }
                unit += 1;
            }
        }
        None
    }
}

impl Collision {
    /// Points at the later access, in the function where a barrier would part the two.
    pub fn describe(&self, kernel: &Kernel, memory: MemoryId) -> Finding {
        let (memory, Self { unit, earlier, later }) = (&kernel.memories[memory.index()], self);
        let element = memory.element_at(unit * memory.unit as usize);
        let location = beside(kernel, later.location, earlier.location);
        let access = |touch: &Touch| {
            let verb = if touch.writes { "writes" } else { "reads" };
            format!("invocation {} {verb} it at {}", touch.lane, quote_with_call(kernel, touch.location, location))
        };
        let line = |location: LocationId| kernel.locations[location.index()].line;
        let remedy = if earlier.location == later.location {
            "give each invocation its own element, let only one of them write, or use atomics"
        } else if line(beside(kernel, earlier.location, later.location)) > line(location) {
            "the second is in a later turn of the loop, so end each turn with a `barrier()`"
        } else {
            "put a `barrier()` between the two"
        };
        let message = format!(
            "data race on `{element}`: two invocations touch it with no barrier between\n{}\n{}\n\
             help: {remedy}; if the race is meant, write `#[racy]` on its `let`",
            access(earlier),
            access(later),
        );
        Finding { location, message }
    }
}
