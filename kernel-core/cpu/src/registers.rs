//! A workgroup's register file.
//!
//! A scalar register has a word for each lane, and a header. While its value is [`Affine`], the header holds that form,
//! and the words are filled in only when something asks for them.

use crate::affine::Affine;
use crate::lanes::Lanes;
use crate::program::Register;
use crate::shape::Shape;
use crate::simd::{CHUNK, end_of_chunk, widest};
use kernel_ir::Constant;
use std::cell::Cell;
use std::ops::Range;
use std::sync::Arc;

/// What a register holds for one lane.
///
/// # Safety
/// Every pattern of its bits is a value, and its size is 4 or 8.
pub(crate) unsafe trait Word: Copy + Default + Into<u64> {
    fn truncate(bits: u64) -> Self;
}

// SAFETY: it is an integer of 4 bytes.
unsafe impl Word for u32 {
    #[inline(always)]
    fn truncate(bits: u64) -> Self {
        bits as u32
    }
}

// SAFETY: it is an integer of 8 bytes.
unsafe impl Word for u64 {
    #[inline(always)]
    fn truncate(bits: u64) -> Self {
        bits
    }
}

/// The `reach` of a register that has no affine form.
const VARYING: u32 = u32::MAX;

/// The fields are separate cells, so that each is read back at the width at which it was written.
#[derive(Clone, Default)]
struct Header {
    base: Cell<u64>,
    steps: Cell<[u32; 4]>,
    reach: Cell<u32>,
    /// Whether the words hold the value.
    filled: Cell<bool>,
    /// Where the words start in the file. Registers of one size may trade theirs.
    start: Cell<u32>,
}

/// Everything is in cells, so that an instruction can write one register while it reads others.
pub(crate) struct Registers {
    storage: Box<[Cell<u64>]>,
    /// The first element of `storage` that starts a cache line.
    first: usize,
    headers: Box<[Header]>,
    pub shape: Arc<Shape>,
}

impl Registers {
    /// A file of this many 32-bit words, with a register at each of `starts`. Each register is a uniform zero.
    pub fn new(starts: &[u32], words: usize, shape: Arc<Shape>) -> Self {
        // Zeroed integers come from the system untouched, so words that are never filled in cost nothing.
        let zeros = Box::into_raw(vec![0u64; words / 2 + 8].into_boxed_slice());
        // SAFETY: the pointer is a box's, and a cell has the layout of its content.
        let storage = unsafe { Box::from_raw(zeros as *mut [Cell<u64>]) };
        let first = storage.as_ptr().addr().wrapping_neg() % 64 / 8;
        let headers = starts.iter().map(|&start| Header { start: start.into(), ..Header::default() }).collect();
        Self { storage, first, headers, shape }
    }

    /// A second file with the same values.
    pub fn duplicate(&self) -> Self {
        let words = self.storage.len() - 8;
        let twin = Self { headers: self.headers.clone(), ..Self::new(&[], 2 * words, self.shape.clone()) };
        let pairs = twin.storage[twin.first..][..words].iter().zip(&self.storage[self.first..][..words]);
        pairs.for_each(|(to, from)| to.set(from.get()));
        twin
    }

    /// The words of some runs of `N` lanes, whether or not they hold the register's value.
    #[inline(always)]
    fn runs<W: Word, const N: usize>(&self, register: Register, runs: Range<usize>) -> &[Cell<[W; N]>] {
        const { assert!(size_of::<[W; N]>().is_multiple_of(8)) };
        let size = size_of::<[W; N]>() / 8;
        let start = self.header(register).start.get() as usize / 2;
        let start = self.first.wrapping_add(start).wrapping_add(runs.start.wrapping_mul(size));
        let storage = &self.storage[start..][..runs.len().wrapping_mul(size)];
        // SAFETY: the result covers the same cells, needs no more alignment, and any bits are a value of either type.
        unsafe { std::slice::from_raw_parts(storage.as_ptr().cast(), storage.len() / size) }
    }

    /// The register's first `len` words, whether or not they hold its value.
    #[inline(always)]
    pub fn cells<W: Word>(&self, register: Register, len: usize) -> &[Cell<W>] {
        let pairs = self.runs::<W, 2>(register, 0..len.div_ceil(2));
        // SAFETY: a cell of an array has the layout of an array of cells, and the pairs have at least `len` of those.
        unsafe { std::slice::from_raw_parts(pairs.as_ptr().cast(), len) }
    }

    #[inline(always)]
    fn header(&self, register: Register) -> &Header {
        &self.headers[register.number as usize]
    }

    /// The bits that every lane has, if they are known to be the same.
    #[inline(always)]
    pub fn uniform(&self, register: Register) -> Option<u64> {
        let header = self.header(register);
        (header.reach.get() == 0).then(|| header.base.get())
    }

    /// As [`uniform`](Self::uniform), in place. Writing the register as a [`target`](Self::target) leaves it alone.
    #[inline(always)]
    pub fn uniform_cell(&self, register: Register) -> Option<&Cell<u64>> {
        let header = self.header(register);
        (header.reach.get() == 0).then_some(&header.base)
    }

    #[inline(always)]
    pub fn affine(&self, register: Register) -> Option<Affine> {
        let Header { base, steps, reach, .. } = self.header(register);
        (reach.get() != VARYING).then(|| Affine { base: base.get(), steps: steps.get(), reach: reach.get() })
    }

    #[inline(always)]
    pub fn set_affine(&self, register: Register, form: Affine) {
        let header = self.header(register);
        header.base.set(form.base);
        header.steps.set(form.steps);
        header.reach.set(form.reach);
        header.filled.set(false);
    }

    /// Gives every lane of a scalar register these bits.
    #[inline(always)]
    pub fn fill(&self, register: Register, bits: u64) {
        self.set_affine(register, Affine::uniform(bits));
    }

    /// Gives a register its uniform form if all its lanes are the same.
    pub fn notice_if_uniform(&self, register: Register) {
        let first = self.get(register, 0);
        if self.affine(register).is_none() && (1..self.shape.lanes()).all(|lane| self.get(register, lane) == first) {
            self.fill(register, first.bits);
        }
    }

    /// Sees to it that the words of the lanes in `span` hold the register's value.
    #[inline(always)]
    pub fn expand(&self, register: Register, span: &Range<usize>) {
        if !self.header(register).filled.get() {
            self.write_out(register, chunks_of(span));
        }
    }

    fn write_out(&self, register: Register, chunks: Range<usize>) {
        let form = self.affine(register).expect("a varying register is filled");
        self.header(register).filled.set(chunks.len() * CHUNK >= self.shape.lanes());
        match register.ty.bits() {
            64 => evaluate::<u64>(form, &self.shape.positions, chunks.start, self.runs(register, chunks)),
            _ => evaluate::<u32>(form, &self.shape.positions, chunks.start, self.runs(register, chunks)),
        }
    }

    /// Some runs of `N` lanes of an operand that has been [expanded](Self::expand).
    #[inline(always)]
    pub fn source<W: Word, const N: usize>(&self, register: Register, runs: Range<usize>) -> &[Cell<[W; N]>] {
        self.runs(register, runs)
    }

    /// Some runs of `N` lanes of a result, to be written. The lanes that are not written are left with any value.
    #[inline(always)]
    pub fn target<W: Word, const N: usize>(&self, register: Register, runs: Range<usize>) -> &[Cell<[W; N]>] {
        self.mark_varying(register);
        self.runs(register, runs)
    }

    /// A word for each lane up to the end of `span`, to be read within it.
    #[inline(always)]
    pub fn source_lanes<W: Word>(&self, register: Register, span: &Range<usize>) -> &[Cell<W>] {
        self.expand(register, span);
        self.cells(register, span.end)
    }

    /// A word for each lane up to the end of `span`, to be written as for [`target`](Self::target).
    #[inline(always)]
    pub fn target_lanes<W: Word>(&self, register: Register, span: &Range<usize>) -> &[Cell<W>] {
        self.mark_varying(register);
        self.cells(register, span.end)
    }

    #[inline(always)]
    fn mark_varying(&self, register: Register) {
        let header = self.header(register);
        header.reach.set(VARYING);
        header.filled.set(true);
    }

    /// Makes the words hold the value of every lane, so that any of them may be changed.
    #[inline(always)]
    fn make_varying(&self, register: Register) {
        if self.header(register).reach.get() != VARYING {
            self.expand(register, &(0..self.shape.lanes()));
            self.mark_varying(register);
        }
    }

    /// All the words of a matrix, or of a scalar of at most 32 bits, to read or to write.
    #[inline]
    pub fn words(&self, register: Register) -> &[Cell<u32>] {
        if register.is_matrix {
            self.mark_varying(register)
        } else {
            self.make_varying(register)
        }
        self.cells(register, register.words as usize)
    }

    #[inline]
    pub fn get(&self, register: Register, lane: usize) -> Constant {
        let header = self.header(register);
        let bits = match self.affine(register) {
            Some(form) if form.reach == 0 => form.base,
            Some(form) if !header.filled.get() => form.at(&self.shape, lane),
            _ if register.ty.bits() == 64 => self.cells::<u64>(register, lane + 1)[lane].get(),
            _ => self.cells::<u32>(register, lane + 1)[lane].get().into(),
        };
        Constant { ty: register.ty, bits }
    }

    /// Changes one lane, and keeps the others.
    #[inline]
    pub fn set(&self, register: Register, lane: usize, bits: u64) {
        self.make_varying(register);
        match register.ty.bits() {
            64 => self.cells::<u64>(register, lane + 1)[lane].set(bits),
            _ => self.cells::<u32>(register, lane + 1)[lane].set(bits as u32),
        }
    }

    /// Copies the lanes in `span`, and leaves the others with any value.
    #[inline]
    pub fn copy(&self, to: Register, from: Register, span: &Range<usize>) {
        if let Some(form) = self.affine(from) {
            return self.set_affine(to, form);
        }
        let (chunks, planes) = (chunks_of(span), to.ty.bits().div_ceil(32) as usize);
        let lines = chunks.start * planes..chunks.end * planes;
        let (to, from) = (self.target::<u32, CHUNK>(to, lines.clone()), self.source::<u32, CHUNK>(from, lines));
        widest(
            #[inline(always)]
            move || {
                for (to, from) in to.iter().zip(from) {
                    to.set(from.get());
                    end_of_chunk();
                }
            },
        );
    }

    /// As [`copy`](Self::copy), but it takes over the words of `from`, which is left with any value.
    #[inline]
    pub fn take(&self, to: Register, from: Register) {
        match self.affine(from) {
            Some(form) => self.set_affine(to, form),
            None => {
                self.header(to).start.swap(&self.header(from).start);
                self.mark_varying(to);
            }
        }
    }

    /// Copies these lanes, and keeps the others.
    pub fn blend(&self, to: Register, from: Register, lanes: &Lanes) {
        if self.affine(from).is_some() && self.affine(from) == self.affine(to) {
            return;
        }
        self.make_varying(to);
        self.expand(from, &lanes.span());
        let chunks = chunks_of(&lanes.span());
        match to.ty.bits() {
            64 => blend::<u64>(self.runs(to, chunks.clone()), self.runs(from, chunks), lanes),
            _ => blend::<u32>(self.runs(to, chunks.clone()), self.runs(from, chunks), lanes),
        }
    }
}

/// The chunks that hold the lanes in `span`.
#[inline(always)]
pub(crate) fn chunks_of(span: &Range<usize>) -> Range<usize> {
    span.start / CHUNK..span.end.div_ceil(CHUNK)
}

/// Writes the value of `form` at each of the positions from the chunk `first` on.
fn evaluate<W: Word>(form: Affine, positions: &[Box<[u32]>; 4], first: usize, to: &[Cell<[W; CHUNK]>]) {
    let [x, member, y, z] = positions.each_ref().map(|axis| &axis.as_chunks::<CHUNK>().0[first..][..to.len()]);
    widest(
        #[inline(always)]
        move || {
            for (chunk, to) in to.iter().enumerate() {
                let mut sums = [0u32; CHUNK];
                for (axis, step) in [x, member, y, z].into_iter().zip(form.steps) {
                    if step != 0 {
                        for lane in 0..CHUNK {
                            sums[lane] = sums[lane].wrapping_add(axis[chunk][lane].wrapping_mul(step));
                        }
                    }
                }
                let mut words = [W::default(); CHUNK];
                for lane in 0..CHUNK {
                    words[lane] = W::truncate(form.base.wrapping_add(sums[lane].into()));
                }
                to.set(words);
                end_of_chunk();
            }
        },
    );
}

fn blend<W: Word>(to: &[Cell<[W; CHUNK]>], from: &[Cell<[W; CHUNK]>], lanes: &Lanes) {
    widest(
        #[inline(always)]
        move || {
            for ((to, from), chunk) in to.iter().zip(from).zip(chunks_of(&lanes.span())) {
                let (running, mut words, new) = (lanes.mask().run::<CHUNK>(chunk), to.get(), from.get());
                for lane in 0..CHUNK {
                    words[lane] = if running & 1 << lane != 0 { new[lane] } else { words[lane] };
                }
                to.set(words);
                end_of_chunk();
            }
        },
    );
}
