//! Who has touched each part of a shared memory since the last barrier.

use super::abstract_value::LaneBits;
use crate::{LocationId, StatementId};

/// An access to shared memory by one invocation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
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

/// For each unit of a memory, a write and the reads of two different invocations, which is enough to meet any other.
#[derive(Default)]
pub(super) struct History(Vec<[Touch; 3]>);

impl History {
    /// Records that each of `lanes` touches `count` units from its index plus `offset`, in a memory of `len` units.
    /// Returns the first unit on which two invocations race, with the earlier touch and the later.
    pub fn record(
        &mut self,
        mut touch: Touch,
        lanes: &[usize],
        (indices, offset): (LaneBits<'_>, u32),
        count: u64,
        len: u64,
    ) -> Option<(usize, Touch, Touch)> {
        let (epoch, mut next) = (touch.epoch, 0);
        while next < lanes.len() {
            touch.lane = lanes[next] as u32;
            let start = indices.bits[lanes[next] & indices.select] + offset as u64;
            next += 1;
            if start + count > len {
                continue;
            }
            let (mut unit, end) = (start as usize, (start + count) as usize);
            // A kernel may declare room for its largest specialisation, and touch little of it.
            if end > self.0.len() {
                self.0.resize(end.next_multiple_of(256), [Touch::default(); 3]);
            }
            let units = &mut self.0[..];
            while unit < end {
                let [write, first, second] = &mut units[unit];
                if write.epoch == epoch && write.lane != touch.lane {
                    return Some((unit, *write, touch));
                } else if !touch.writes {
                    if first.epoch != epoch {
                        *first = touch;
                    } else if second.epoch != epoch && first.lane != touch.lane {
                        *second = touch;
                    }
                } else if first.epoch == epoch && first.lane != touch.lane {
                    return Some((unit, *first, touch));
                } else if second.epoch == epoch && second.lane != touch.lane {
                    return Some((unit, *second, touch));
                } else {
                    *write = touch;
                }
                unit += 1;
            }
        }
        None
    }
}
