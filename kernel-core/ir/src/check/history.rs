//! Who has touched each part of a shared memory since the last barrier.

use super::abstract_value::LaneBits;
use crate::{LocationId, StatementId};

/// An access to shared memory by one invocation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Touch {
    /// The invocation's local index.
    pub lane: u32,
    /// Where it is in the source.
    pub location: LocationId,
    /// Whether it is a write.
    pub writes: bool,
    pub(super) statement: StatementId,
    /// Counts barriers, from 1. A touch from an earlier epoch races with nothing.
    pub(super) epoch: u32,
}

/// A mark is a position in [`History::accesses`], counted from 1, above a lane. A tile may have tens of thousands of
/// units, and allocating their marks is most of what the check costs, so they are kept this small.
const LANE_BITS: u32 = 10;
const LANE_MASK: u32 = (1 << LANE_BITS) - 1;

#[derive(Default)]
pub(super) struct History {
    /// For each unit, the marks of a write and of the reads of two different invocations, which is enough to meet any
    /// other access.
    units: Vec<[u32; 3]>,
    /// Each access so far, without its lane. The limit on work keeps them far fewer than a mark can count.
    accesses: Vec<Touch>,
    /// The least mark that has been made since the last barrier.
    current: u32,
}

impl History {
    /// Records that each of `lanes` touches `count` units from its index plus `offset`, in a memory of `len` units.
    /// Returns the first unit on which two invocations race, with the earlier touch and the later.
    pub fn record(
        &mut self,
        touch: Touch,
        lanes: &[usize],
        (indices, offset): (LaneBits<'_>, u32),
        count: u64,
        len: u64,
    ) -> Option<(usize, Touch, Touch)> {
        let access = (self.accesses.len() as u32 + 1) << LANE_BITS;
        if self.accesses.last().is_none_or(|last| last.epoch != touch.epoch) {
            self.current = access;
        }
        self.accesses.push(touch);
        let (current, mut next) = (self.current, 0);
        while next < lanes.len() {
            let (lane, start) = (lanes[next] as u32, indices.bits[lanes[next] & indices.select] + offset as u64);
            next += 1;
            if start + count > len {
                continue;
            }
            let (mut unit, end) = (start as usize, (start + count) as usize);
            // A kernel may declare room for its largest specialisation, and touch little of it.
            if end > self.units.len() {
                self.units.resize(end.next_multiple_of(256), [0; 3]);
            }
            let units = &mut self.units[..];
            while unit < end {
                let [write, first, second] = &mut units[unit];
                let earlier = if *write >= current && *write & LANE_MASK != lane {
                    *write
                } else if !touch.writes {
                    if *first < current {
                        *first = access | lane;
                    } else if *second < current && *first & LANE_MASK != lane {
                        *second = access | lane;
                    }
                    0
                } else if *first >= current && *first & LANE_MASK != lane {
                    *first
                } else if *second >= current && *second & LANE_MASK != lane {
                    *second
                } else {
                    *write = access | lane;
                    0
                };
                if earlier != 0 {
                    let earlier =
                        Touch { lane: earlier & LANE_MASK, ..self.accesses[(earlier >> LANE_BITS) as usize - 1] };
                    return Some((unit, earlier, Touch { lane, ..touch }));
                }
                unit += 1;
            }
        }
        None
    }
}
