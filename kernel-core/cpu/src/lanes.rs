//! Sets of the invocations of one workgroup. Here an invocation is a lane, numbered by its local index.

use crate::MAX_INVOCATIONS;
use crate::simd::{CHUNK, end_of_chunk, widest};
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

    /// The bits of the `run`th run of `N` lanes, where `N` divides 64 and is at most 32.
    #[inline(always)]
    pub fn run<const N: usize>(&self, run: usize) -> u32 {
        let lane = run.wrapping_mul(N);
        (self.0[lane / 64 % self.0.len()] >> (lane % 64)) as u32 & u32::MAX >> (32 - N)
    }

    /// The bits of the `word`th run of 64 lanes.
    #[inline(always)]
    #[cfg(target_arch = "x86_64")]
    pub fn word(&self, word: usize) -> u64 {
        self.0[word]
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
    #[inline(always)]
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

    /// Takes over the lanes of `other`, of which it has none.
    #[inline]
    pub fn absorb(&mut self, other: &mut Self) {
        if self.is_empty() {
            return std::mem::swap(self, other);
        }
        if !other.is_empty() {
            self.mask.add(&other.mask);
            self.span = self.span.start.min(other.span.start)..self.span.end.max(other.span.end);
            self.count += other.count;
            *other = Self::default();
        }
    }

    /// Removes the lanes whose word fails `test`, and gives those. `chunks` are the chunks of the span.
    #[inline(always)]
    pub fn remove_failing(&mut self, chunks: &[Cell<[u32; CHUNK]>], test: impl Fn(u32) -> bool) -> Option<Self> {
        widest(
            #[inline(always)]
            move || {
                // Most branches go one way, which is quicker to see.
                let mut all = [1; CHUNK];
                for words in chunks {
                    let words = words.get();
                    (0..CHUNK).for_each(|lane| all[lane] &= u32::from(test(words[lane])));
                    end_of_chunk();
                }
                if all.into_iter().fold(1, |all, lane| all & lane) == 1 {
                    return None;
                }
                let mut failing = Mask::default();
                for (words, chunk) in chunks.iter().zip(self.span.start / CHUNK..) {
                    let words = words.get();
                    let bits = (0..CHUNK).fold(0, |bits, lane| bits | u32::from(!test(words[lane])) << lane);
                    let running = bits & self.mask.run::<CHUNK>(chunk);
                    failing.0[chunk * CHUNK / 64] |= u64::from(running) << (chunk * CHUNK % 64);
                    end_of_chunk();
                }
                let removed = Some(Self::new(failing)).filter(|removed| !removed.is_empty())?;
                *self = Self::new(Mask(std::array::from_fn(|word| self.mask.0[word] & !failing.0[word])));
                Some(removed)
            },
        )
    }
}
