//! Sets of the invocations of one workgroup. Here an invocation is a lane, numbered by its local index.

use crate::MAX_INVOCATIONS;
use std::cell::Cell;
use std::ops::Range;

/// One bit for each lane.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Mask([u64; MAX_INVOCATIONS as usize / 64]);

impl Mask {
    pub fn of(lanes: Range<usize>) -> Self {
        let below = |end: usize, word: usize| match end.saturating_sub(word * 64) {
            64.. => u64::MAX,
            bits => (1 << bits) - 1,
        };
        Self(std::array::from_fn(|word| below(lanes.end, word) & !below(lanes.start, word)))
    }

    #[inline]
    pub fn contains(&self, lane: usize) -> bool {
        self.0[lane / 64] >> (lane % 64) & 1 != 0
    }

    pub fn first(&self) -> Option<usize> {
        let word = self.0.iter().position(|&bits| bits != 0)?;
        Some(word * 64 + self.0[word].trailing_zeros() as usize)
    }

    #[inline]
    pub fn add(&mut self, other: &Self) {
        self.0.iter_mut().zip(&other.0).for_each(|(bits, other)| *bits |= other);
    }
}

/// A mask, with what makes it quick to visit.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Lanes {
    mask: Mask,
    span: Range<usize>,
    count: usize,
}

impl Lanes {
    #[inline]
    pub fn new(mask: Mask) -> Self {
        let (mut span, mut count) = (0..0, 0usize);
        for (word, &bits) in mask.0.iter().enumerate().filter(|&(_, &bits)| bits != 0) {
            if count == 0 {
                span.start = word * 64 + bits.trailing_zeros() as usize;
            }
            span.end = word * 64 + 64 - bits.leading_zeros() as usize;
            count += if bits == u64::MAX { 64 } else { bits.count_ones() as usize };
        }
        Self { mask, span, count }
    }

    #[inline]
    pub fn mask(&self) -> &Mask {
        &self.mask
    }

    /// From the first lane to the last, with any gaps.
    #[inline]
    pub fn span(&self) -> Range<usize> {
        self.span.clone()
    }

    #[inline]
    pub fn count(&self) -> usize {
        self.count
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    /// Whether the span has no gaps.
    #[inline]
    pub fn is_dense(&self) -> bool {
        self.span.len() == self.count
    }

    /// The first lane, in order, for which `test` holds.
    #[inline(always)]
    pub fn find(&self, mut test: impl FnMut(usize) -> bool) -> Option<usize> {
        if self.is_dense() {
            return self.span().find(
                #[inline(always)]
                |&lane| test(lane),
            );
        }
        for word in self.span.start / 64..self.span.end.div_ceil(64) {
            let mut bits = self.mask.0[word];
            while bits != 0 {
                let lane = word * 64 + bits.trailing_zeros() as usize;
                if test(lane) {
                    return Some(lane);
                }
                bits &= bits.wrapping_sub(1);
            }
        }
        None
    }

    #[inline(always)]
    pub fn each(&self, mut visit: impl FnMut(usize)) {
        self.find(|lane| {
            visit(lane);
            false
        });
    }

    /// Keeps the lanes whose word of `register` passes `test`, and gives the others, if any.
    #[inline(always)]
    pub fn retain(&mut self, register: &[Cell<u32>], test: impl Fn(u32) -> bool) -> Option<Mask> {
        // Most branches go one way, and this loop vectorises.
        if register[self.span()].iter().fold(true, |all, word| all & test(word.get())) {
            return None;
        }
        let (mut kept, mut left) = (self.mask, Mask::default());
        for word in self.span.start / 64..self.span.end.div_ceil(64) {
            let lanes = (word * 64).max(self.span.start)..(word * 64 + 64).min(self.span.end);
            let shift = lanes.start % 64;
            let passed = register[lanes].iter().rev().fold(0, |bits, word| bits << 1 | u64::from(test(word.get())));
            left.0[word] = kept.0[word] & !(passed << shift);
            kept.0[word] &= passed << shift;
        }
        let before = self.count;
        *self = Self::new(kept);
        (self.count != before).then_some(left)
    }
}
