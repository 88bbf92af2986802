//! Subgroups on every device: where there are none, each invocation is a subgroup of one lane.

use crate::operator::Operator;
use kernel_core::prelude::*;

/// The invocations in the workgroup.
#[device]
pub(crate) fn invocations() -> usize {
    let size = workgroup_size();
    size.x * size.y * size.z
}

/// The lanes in a full subgroup.
#[device]
pub(crate) fn full_width() -> usize {
    if subgroup::available() { subgroup::size() } else { 1 }
}

/// The lanes in this subgroup, which may be the workgroup's last and short.
#[device]
pub(crate) fn width() -> usize {
    let full = full_width();
    if invocations().is_multiple_of(full) { full } else { full.min(invocations() - local_index() / full * full) }
}

/// This invocation's position in its subgroup.
#[device]
pub(crate) fn own_lane() -> usize {
    if subgroup::available() { subgroup::lane() } else { 0 }
}

/// Panics unless each subgroup is a run of consecutive invocations, which [`width`] relies on. Every driver seen makes
/// them so, but Vulkan does not promise it.
#[device]
pub(crate) fn check_lane_order() {
    assert!(own_lane() == local_index() % full_width(), "this device's subgroups are not consecutive invocations");
}

/// The value of another lane.
#[device]
pub(crate) fn from_lane<T: Copy>(value: T, lane: usize) -> T {
    if subgroup::available() { subgroup::shuffle(value, lane) } else { value }
}

/// The greatest value of any lane. Each must fit 32 bits.
#[device]
pub(crate) fn greatest(value: usize) -> usize {
    if subgroup::available() { subgroup::max(value as u32) as usize } else { value }
}

/// Whether any lane votes `true`.
#[device]
pub(crate) fn on_any_lane(vote: bool) -> bool {
    if subgroup::available() { subgroup::any(vote) } else { vote }
}

/// What a scan tells one invocation.
#[device]
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scanned<T> {
    /// The values of the invocations before this one, combined.
    pub exclusive: T,
    /// The values of the invocations up to and including this one, combined.
    pub inclusive: T,
    /// The values of all the invocations, combined.
    pub total: T,
}

/// Scans one value from each lane of the subgroup, in the order of the lanes. All its lanes must call this together.
#[device]
pub fn subgroup_scan<T: Copy, O: Operator<T>>(value: T, operator: O) -> Scanned<T> {
    check_lane_order();
    scan_lanes(value, operator)
}

/// [`subgroup_scan`] for a kernel that has checked the order of its lanes.
#[device]
pub(crate) fn scan_lanes<T: Copy, O: Operator<T>>(value: T, operator: O) -> Scanned<T> {
    if !subgroup::available() {
        return Scanned { exclusive: operator.identity(), inclusive: value, total: value };
    }
    let inclusive = operator.scan_subgroup(value);
    let below = subgroup::shuffle_up(inclusive, 1);
    let exclusive = if own_lane() == 0 { operator.identity() } else { below };
    Scanned { exclusive, inclusive, total: subgroup::shuffle(inclusive, width() - 1) }
}

/// Combines one value from each lane of the subgroup, in the order of the lanes, and gives every lane the result. All
/// its lanes must call this together.
#[device]
pub fn subgroup_reduce<T: Copy, O: Operator<T>>(value: T, operator: O) -> T {
    check_lane_order();
    reduce_lanes(value, operator)
}

/// [`subgroup_reduce`] for a kernel that has checked the order of its lanes.
#[device]
pub(crate) fn reduce_lanes<T: Copy, O: Operator<T>>(value: T, operator: O) -> T {
    if subgroup::available() { subgroup::shuffle(operator.scan_subgroup(value), width() - 1) } else { value }
}

pub(crate) use lane_set::LaneSet;

#[device]
mod lane_set {
    use super::*;

    /// Some lanes of a subgroup, a bit for each. Words past the subgroup's size are never read, and so cost nothing.
    #[derive(Clone, Copy)]
    pub(crate) struct LaneSet([u32; 4]);

    impl LaneSet {
        /// The lanes that vote `true`.
        pub fn voting(vote: bool) -> Self {
            Self(if subgroup::available() { subgroup::ballot(vote) } else { [vote as u32, 0, 0, 0] })
        }

        /// The lanes whose `value` has the same low `bits` as this lane's.
        pub fn matching(value: usize, bits: usize) -> Self {
            let mut peers = Self::voting(true).0;
            for bit in 0..bits {
                let is_set = value & (1 << bit) != 0;
                let (votes, flip) = (Self::voting(is_set).0, if is_set { 0 } else { u32::MAX });
                for word in 0..Self::words() {
                    peers[word] &= votes[word] ^ flip;
                }
            }
            Self(peers)
        }

        pub fn count(self) -> usize {
            (0..Self::words()).map(|word| self.0[word].count_ones() as usize).sum()
        }

        /// How many lanes of the set come before this lane.
        pub fn count_earlier(self) -> usize {
            let (own_word, earlier_bits) = (own_lane() / 32, (1 << (own_lane() % 32)) - 1);
            let mut count = 0;
            for word in 0..Self::words() {
                let mask = if word == own_word { earlier_bits } else { u32::MAX * (word < own_word) as u32 };
                count += (self.0[word] & mask).count_ones() as usize;
            }
            count
        }

        /// The highest lane of the set, which must not be empty.
        pub fn last(self) -> usize {
            let mut last = 0;
            for word in 0..Self::words() {
                if word == 0 || self.0[word] != 0 {
                    last = (32 * word + 31).wrapping_sub(self.0[word].leading_zeros() as usize);
                }
            }
            last
        }

        fn words() -> usize {
            full_width().div_ceil(32)
        }
    }
}
