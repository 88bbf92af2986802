//! Where the chunks of an operand lie, when an affine index gives each chunk consecutive words or a single one.

use crate::MAX_INVOCATIONS;
use crate::affine::Affine;
use crate::shape::Shape;
use crate::simd::CHUNK;
use std::cell::OnceCell;

/// The chunks in a strip. That many leave half of AVX2's registers for operands.
const CHUNKS: usize = 4;
/// The lanes that go through a chain together.
pub(crate) const STRIP: usize = CHUNK * CHUNKS;

const STRIPS: usize = MAX_INVOCATIONS as usize / STRIP;

/// How the lanes of a strip find their words.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub(crate) enum Layout {
    /// They have consecutive words.
    Consecutive,
    /// They all have one word.
    Same,
    /// The lanes of each chunk have consecutive words.
    ConsecutiveInChunks,
    /// The lanes of each chunk have one word.
    SameInChunks,
}

/// Accesses that follow a pattern start at multiples of 4 bytes, and end within its `extent`. Unsafe code relies on both.
#[derive(Debug)]
pub(crate) struct Pattern {
    /// The bytes from the first lane's word to each chunk's. Strips that the shape lacks repeat its first.
    offsets: [[u32; CHUNKS]; STRIPS],
    layout: Layout,
    extent: u64,
}

impl Pattern {
    /// The pattern of an index of this form that counts `1 << unit_bits` bytes, if it has one.
    pub fn of(shape: &Shape, form: Affine, unit_bits: u32) -> Option<Self> {
        let rows = shape.rows(form, unit_bits);
        let is_regular = form.reach == 0 || rows.len.is_multiple_of(CHUNK) && matches!(rows.stride, 0 | 4);
        let offset = |lane| u32::try_from((form.at(shape, lane) - form.base) << unit_bits).ok();
        is_regular.then(|| Self::new(shape, rows.stride == 4, offset))?
    }

    /// The patterns of a uniform register, and of a varying one.
    pub fn of_registers(shape: &Shape) -> Option<[Self; 2]> {
        Some([Self::new(shape, false, |_| Some(0))?, Self::new(shape, true, |lane| Some(4 * lane as u32))?])
    }

    fn new(shape: &Shape, is_consecutive: bool, offset: impl Fn(usize) -> Option<u32>) -> Option<Self> {
        if !shape.lanes().is_multiple_of(STRIP) {
            return None;
        }
        let (mut offsets, strips) = ([[0; CHUNKS]; STRIPS], shape.lanes() / STRIP);
        for (chunk, to) in offsets[..strips].as_flattened_mut().iter_mut().enumerate() {
            *to = offset(chunk * CHUNK).filter(|offset| offset.is_multiple_of(4))?;
        }
        let first = offsets[0];
        offsets[strips..].fill(first);
        let step = if is_consecutive { 4 * CHUNK as u64 } else { 0 };
        let is_even = |strip: &[u32; CHUNKS]| strip.windows(2).all(|it| u64::from(it[0]) + step == it[1].into());
        let layout = match (offsets.iter().all(is_even), is_consecutive) {
            (true, true) => Layout::Consecutive,
            (true, false) => Layout::Same,
            (false, true) => Layout::ConsecutiveInChunks,
            (false, false) => Layout::SameInChunks,
        };
        let extent = u64::from(*offsets.as_flattened().iter().max()?) + step.max(4);
        Some(Self { offsets, layout, extent })
    }

    #[inline(always)]
    pub fn offsets(&self, strip: usize) -> &[u32; CHUNKS] {
        &self.offsets[strip % STRIPS]
    }

    #[inline(always)]
    pub fn layout(&self) -> Layout {
        self.layout
    }

    #[inline(always)]
    pub fn is_consecutive(&self) -> bool {
        matches!(self.layout, Layout::Consecutive | Layout::ConsecutiveInChunks)
    }

    /// The bytes from the first lane's word to the end of the furthest.
    #[inline(always)]
    pub fn extent(&self) -> u64 {
        self.extent
    }
}

/// The steps of an index, and the bits of its unit.
type Key = ([u32; 4], u32);

/// The patterns that a thread has met of late. Most kernels have only two or three.
#[derive(Default)]
pub(crate) struct Patterns(Vec<OnceCell<(Key, Option<Box<Pattern>>)>>);

impl Patterns {
    /// Starts afresh if there is no room for another.
    #[inline(always)]
    pub fn make_room(&mut self) {
        if self.0.last().is_none_or(|slot| slot.get().is_some()) {
            self.0 = std::iter::repeat_with(OnceCell::new).take(16).collect();
        }
    }

    /// As [`Pattern::of`], for one shape. It also gives `None` if there is no room.
    #[inline(always)]
    pub fn get(&self, shape: &Shape, form: Affine, unit_bits: u32) -> Option<&Pattern> {
        let key = (form.steps, unit_bits);
        match self.0.iter().map_while(OnceCell::get).find(|(known, _)| *known == key) {
            Some((_, pattern)) => pattern.as_deref(),
            None => self.add(shape, form, unit_bits),
        }
    }

    #[cold]
    fn add(&self, shape: &Shape, form: Affine, unit_bits: u32) -> Option<&Pattern> {
        let make = || ((form.steps, unit_bits), Pattern::of(shape, form, unit_bits).map(Box::new));
        self.0.iter().find(|slot| slot.get().is_none())?.get_or_init(make).1.as_deref()
    }
}
