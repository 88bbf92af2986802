//! Finds data races.
//!
//! Two accesses race if they touch one byte, are of kinds that conflict, and come from different workgroups,
//! or from different lanes with no barrier between. That does not depend on the order in which they run.
//!
//! A [`Shadow`] keeps just enough to notice the later access. The launch then runs again, from the same buffers,
//! and watches that one byte for the earlier access.

use crate::AccessKind;
use crate::lanes::Lanes;
use crate::sparse::Sparse;
use kernel_ir::MemoryId;

const READ: u64 = 1;
const ATOMIC_READ: u64 = 2;
const ATOMIC_WRITE: u64 = 4;
const WRITE: u64 = 8;

const fn bit(kind: AccessKind) -> u64 {
    match kind {
        AccessKind::Read => READ,
        AccessKind::Write | AccessKind::TexelWrite => WRITE,
        AccessKind::AtomicRead => ATOMIC_READ,
        AccessKind::AtomicWrite => ATOMIC_WRITE,
    }
}

/// The kinds that race with this one.
const fn conflicting(kind: u64) -> u64 {
    match kind {
        READ => WRITE | ATOMIC_WRITE,
        ATOMIC_READ => WRITE,
        ATOMIC_WRITE => READ | WRITE,
        _ => READ | WRITE | ATOMIC_READ | ATOMIC_WRITE,
    }
}

/// An access, in the terms that decide whether it races.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Touch {
    pub kind: AccessKind,
    pub workgroup: u32,
    /// The barriers that the workgroup had passed.
    pub epoch: u64,
    pub lane: usize,
}

impl Touch {
    pub fn races_with(&self, other: &Self) -> bool {
        let parted = self.epoch != other.epoch && self.kind != AccessKind::TexelWrite;
        let unordered = self.workgroup != other.workgroup || !parted && self.lane != other.lane;
        unordered && conflicting(bit(self.kind)) & bit(other.kind) != 0
    }
}

/// The later access of a race.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Conflict {
    pub touch: Touch,
    pub location: kernel_ir::LocationId,
    pub memory: MemoryId,
    /// The byte that races, from the start of that memory.
    pub byte: usize,
}

/// A workgroup's number and the low bits of its epoch, in one word.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Ticket {
    word: u32,
    epoch_bits: u32,
}

impl Ticket {
    /// The ticket of a workgroup that has passed no barrier.
    pub fn new(workgroup: u32, workgroups: u32) -> Self {
        let epoch_bits = workgroups.saturating_sub(1).leading_zeros().min(31);
        Self { word: workgroup << epoch_bits, epoch_bits }
    }

    /// Passes a barrier. True if the epoch's bits ran out, in which case every shadow must [`Shadow::forget_lanes`].
    pub fn advance(&mut self) -> bool {
        let epochs = (1 << self.epoch_bits) - 1;
        self.word = self.word & !epochs | self.word.wrapping_add(1) & epochs;
        self.word & epochs == 0
    }

    #[inline(always)]
    fn same_workgroup(self, mark: u64) -> bool {
        (mark as u32 ^ self.word).wrapping_shr(self.epoch_bits) == 0
    }
}

// A mark holds, from bit 0, the owning workgroup's ticket. From the bits named here it holds the owning lane, the
// history among workgroups, and the history among the owner's lanes since its last barrier. A history is the owner's
// kinds in four bits, then everybody else's in three.
const LANE: u32 = 32;
const AMONG_WORKGROUPS: u32 = 42;
const AMONG_LANES: u32 = 49;
const LANE_MASK: u64 = crate::MAX_INVOCATIONS as u64 - 1;
const HISTORY: u64 = 0x7f;

/// Adds an access to a history. Gives the new one and whether the newcomer now owns it, or `None` for a race.
///
/// The others need no names. Whatever one of them did beyond atomic reads, the owner did too, so an access that is at
/// odds with its own maker's past is also at odds with the owner's.
#[inline(always)]
fn admit<const KIND: u64>(history: u64, by_owner: bool) -> Option<(u64, bool)> {
    let (own, others) = (history & 0xf, history >> 4);
    if others & conflicting(KIND) != 0 {
        None
    } else if by_owner || own == 0 {
        Some((history | KIND, true))
    } else if own & conflicting(KIND) != 0 {
        None
    } else if own == ATOMIC_READ && KIND != ATOMIC_READ {
        Some((KIND | (others | ATOMIC_READ) << 4, true))
    } else {
        Some((history | KIND << 4, false))
    }
}

#[inline(always)]
fn unpack(mark: &[u8; 7]) -> u64 {
    let [a, b, c, d, e, f, g] = *mark;
    u64::from(u32::from_le_bytes([a, b, c, d])) | u64::from(u16::from_le_bytes([e, f])) << 32 | u64::from(g) << 48
}

#[inline(always)]
fn pack(mark: u64) -> [u8; 7] {
    let [bytes @ .., _] = mark.to_le_bytes();
    bytes
}

/// Records one access. False for a race.
#[inline(always)]
fn record<const KIND: u64>(stored: &mut [u8; 7], ticket: Ticket, lane: u64) -> bool {
    let mark = unpack(stored);
    let current = mark as u32 == ticket.word;
    // Two lanes have read it since the last barrier, so a third adds nothing.
    if KIND == READ && current && mark & READ << (AMONG_LANES + 4) != 0 {
        return true;
    }
    let Some((outer, owns)) = admit::<KIND>(mark >> AMONG_WORKGROUPS & HISTORY, ticket.same_workgroup(mark)) else {
        return false;
    };
    let rest = if owns {
        let owner = mark >> LANE & LANE_MASK;
        let Some((inner, owns)) = admit::<KIND>(if current { mark >> AMONG_LANES } else { 0 }, owner == lane) else {
            return false;
        };
        u64::from(ticket.word) | if owns { lane } else { owner } << LANE | inner << AMONG_LANES
    } else {
        // What races among the lanes of another workgroup also races with the owner.
        mark & !(HISTORY << AMONG_WORKGROUPS)
    };
    *stored = pack(rest | outer << AMONG_WORKGROUPS);
    true
}

/// The marks that are allocated together.
const PAGE: usize = 256;

/// Seven bytes for each granule of a memory, in pages that exist once they have been touched. With the undo log, that
/// makes at most eight for each byte of a buffer.
#[derive(Debug, Default)]
pub(crate) struct Shadow {
    #[expect(clippy::vec_box, reason = "growing one long list would take three times its memory")]
    pages: Vec<Box<[[u8; 7]; PAGE]>>,
    /// Where each page of the memory is among `pages`.
    slots: Sparse<usize>,
    granule_bits: u32,
}

impl Shadow {
    pub fn new(granule: usize) -> Self {
        Self { granule_bits: granule.ilog2(), ..Self::default() }
    }

    pub fn clear(&mut self) {
        self.pages.iter_mut().for_each(|page| page.fill([0; 7]));
    }

    /// Makes all that a workgroup has done look older than any epoch.
    pub fn forget_lanes(&mut self, ticket: Ticket) {
        for stored in self.pages.iter_mut().flat_map(|page| page.iter_mut()) {
            let mark = unpack(stored);
            if mark != 0 && ticket.same_workgroup(mark) {
                *stored = pack(mark & !(HISTORY << AMONG_LANES));
            }
        }
    }

    /// Records that each lane touches `bytes` bytes at `base + starts[lane]`. Gives the first lane that races, and
    /// how far into its access.
    pub fn touch(
        &mut self,
        kind: AccessKind,
        ticket: Ticket,
        lanes: &Lanes,
        (base, starts, bytes): (usize, &[usize], usize),
    ) -> Option<(usize, usize)> {
        match kind {
            AccessKind::Read => self.touch_as::<READ>(ticket, lanes, base, starts, bytes),
            AccessKind::Write | AccessKind::TexelWrite => self.touch_as::<WRITE>(ticket, lanes, base, starts, bytes),
            AccessKind::AtomicRead => self.touch_as::<ATOMIC_READ>(ticket, lanes, base, starts, bytes),
            AccessKind::AtomicWrite => self.touch_as::<ATOMIC_WRITE>(ticket, lanes, base, starts, bytes),
        }
    }

    #[inline(never)]
    fn slot(&mut self, page: usize) -> usize {
        *self.slots.get_or_insert_with(page, || {
            self.pages.push(Box::new([[0; 7]; PAGE]));
            self.pages.len() - 1
        })
    }

    fn touch_as<const KIND: u64>(
        &mut self,
        ticket: Ticket,
        lanes: &Lanes,
        base: usize,
        starts: &[usize],
        bytes: usize,
    ) -> Option<(usize, usize)> {
        let bits = self.granule_bits;
        // Neighbouring lanes are mostly on one page.
        let (mut page, mut slot) = (usize::MAX, 0);
        (0..bytes).step_by(1 << bits).find_map(|into| {
            let base = base + into;
            let lane = lanes.find(
                #[inline(always)]
                |lane| {
                    let granule = base.wrapping_add(starts[lane]).wrapping_shr(bits);
                    if granule / PAGE != page {
                        (page, slot) = (granule / PAGE, self.slot(granule / PAGE));
                    }
                    !record::<KIND>(&mut self.pages[slot][granule % PAGE], ticket, lane as u64)
                },
            );
            lane.map(|lane| (lane, into))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lanes::Mask;

    /// The shadow must stop at exactly the first access that races with any earlier one.
    #[test]
    fn a_shadow_agrees_with_comparing_every_pair() {
        use AccessKind::*;
        let mut random = fastrand::Rng::with_seed(1);
        let (mut racy, mut clean) = (0, 0);
        for round in 0..100_000 {
            // So many workgroups leave one bit for the epoch, which then runs out often.
            let workgroups = if round % 2 == 0 { 3 } else { 1 << 31 };
            let mut groups = [0, 1, 2].map(|number| (Ticket::new(number, workgroups), 0));
            let (mut shadow, mut past) = (Shadow::new(4), Vec::<Touch>::new());
            let crowd = random.usize(1..=3);
            let raced = (0..8).any(|_| {
                let workgroup = random.usize(..crowd);
                let (ticket, epoch) = &mut groups[workgroup];
                for _ in 0..random.choice([0, 0, 1, 2]).unwrap() {
                    *epoch += 1;
                    if ticket.advance() {
                        shadow.forget_lanes(*ticket);
                    }
                }
                let kind = random.choice([Read, Read, AtomicRead, AtomicRead, AtomicRead, AtomicWrite, Write]).unwrap();
                let touch = Touch { kind, workgroup: workgroup as u32, epoch: *epoch, lane: random.usize(..3) };
                let lanes = Lanes::new(Mask::of(touch.lane..touch.lane + 1));
                let found = shadow.touch(kind, *ticket, &lanes, (0, &[0; 3], 4)).is_some();
                assert_eq!(found, past.iter().any(|earlier| earlier.races_with(&touch)), "{past:?} then {touch:?}");
                past.push(touch);
                found
            });
            *if raced { &mut racy } else { &mut clean } += 1;
        }
        assert!(racy > 1000 && clean > 1000);
    }
}
