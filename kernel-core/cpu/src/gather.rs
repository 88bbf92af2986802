//! Loads and stores for many lanes at a time: vectors where their addresses are consecutive or the same, and a gather
//! or a scatter elsewhere.
//!
//! Each gives `None` if it meets an address outside the memory, or cells that it has no loop for. `memory.rs` then
//! makes the whole access again, lane by lane, and names the lane at fault.

use crate::affine::Affine;
use crate::machine::Machine;
use crate::port::{AnyPort, Port, Unit};
use crate::program::{Place, Register};
use crate::records::{MAX_WORDS, Records};
use crate::registers::{Word, chunks_of};
use crate::shape::Rows;
use crate::simd::{Avx2, CHUNK, end_of_chunk, widest};
use crate::vector::{Vector, transpose};
use crate::workgroup::Workgroup;
use smallvec::SmallVec;
use std::cell::Cell;
use std::ops::Range;

/// The lanes whose indices are looked at together.
const GROUP: usize = 8;

/// The mask of a group whose lanes all take part.
const FULL: u32 = (1 << GROUP) - 1;

/// Calls a method for each piece of an access: four words at a time, which is a GPU's vector, and then single cells.
macro_rules! in_pieces {
    ($transfer:ident.$method:ident($registers:ident, $cell_bytes:ident $(, $rest:expr)*)) => {{
        let (mut registers, mut skipped) = ($registers, 0);
        while let Some(&first) = registers.first() {
            let (one, four) = (registers.first_chunk::<1>()?, registers.first_chunk::<4>());
            let taken = match ($cell_bytes, first.ty.bits() == 64, four) {
                (4, false, Some(four)) => $transfer.$method::<u32, u32, 4>(four, skipped $(, $rest)*).map(|()| 4),
                (4, false, _) => $transfer.$method::<u32, u32, 1>(one, skipped $(, $rest)*).map(|()| 1),
                (1, false, _) => $transfer.$method::<u8, u32, 1>(one, skipped $(, $rest)*).map(|()| 1),
                (2, false, _) => $transfer.$method::<u16, u32, 1>(one, skipped $(, $rest)*).map(|()| 1),
                (8, true, _) => $transfer.$method::<u64, u64, 1>(one, skipped $(, $rest)*).map(|()| 1),
                _ => None,
            }?;
            (registers, skipped) = (&registers[taken..], skipped + taken as u64 * u64::from($cell_bytes));
        }
        Some(())
    }};
}

/// One load or store by a workgroup's running lanes.
pub(crate) struct Transfer<'r, 'a> {
    pub workgroup: &'r Workgroup,
    pub machine: &'r Machine<'a>,
    pub place: &'r Place,
    /// The position of its instruction.
    pub instruction: usize,
}

impl Transfer<'_, '_> {
    /// Loads consecutive cells of this size, and extends them with zeros.
    #[inline(always)]
    pub fn load(&self, results: &[Register], cell_bytes: u8) -> Option<()> {
        if results.len() >= 4 && cell_bytes == 4 && self.move_records(results, false).is_some() {
            return Some(());
        }
        in_pieces!(self.load_cells(results, cell_bytes))
    }

    /// Stores consecutive cells of this size. Unless `changed` is set already, it sets that if any byte changes.
    #[inline(always)]
    pub fn store(&self, values: &[Register], cell_bytes: u8, changed: &mut bool) -> Option<()> {
        if values.len() >= 4 && cell_bytes == 4 && *changed && self.move_records(values, true).is_some() {
            return Some(());
        }
        in_pieces!(self.store_cells(values, cell_bytes, changed))
    }

    /// Moves whole vectors of words for whole chunks of lanes. It gives `None` for any other access.
    #[inline(never)]
    fn move_records(&self, words: &[Register], stores: bool) -> Option<()> {
        let (Workgroup { registers, active, .. }, place) = (self.workgroup, self.place);
        let (processor, span) = (Avx2::detect()?, active.span());
        let has_whole_chunks = active.is_dense() && (span.start | span.end).is_multiple_of(CHUNK);
        let has_records = words.len().is_multiple_of(4)
            && words[0].ty.bits() == 32
            && place.private_bytes == 0
            && place.unit_bits == 2;
        if !has_whole_chunks || !has_records || registers.uniform(place.index).is_some() {
            return None;
        }
        registers.expand(place.index, &span);
        let records = Records {
            region: self.workgroup.region(self.machine, place.memory),
            indices: registers.source(place.index, chunks_of(&span)),
            offset: place.offset_bytes(),
            ahead: self.predict_bytes(),
        };
        let mut columns = SmallVec::<[_; MAX_WORDS]>::new();
        for &word in words {
            columns.push(if stores {
                registers.expand(word, &span);
                registers.source(word, chunks_of(&span))
            } else {
                registers.target(word, chunks_of(&span))
            });
        }
        processor.move_records(records, columns.as_chunks().0, stores)
    }

    #[inline(always)]
    fn load_cells<T: Unit, W: Word, const N: usize>(&self, results: &[Register; N], skipped: u64) -> Option<()> {
        widest(
            #[inline(always)]
            move || match self.workgroup.region(self.machine, self.place.memory).port::<T>(false) {
                AnyPort::Plain(port) => self.through(port, skipped).load::<W, N>(results),
                AnyPort::Atomic(port) => self.through(port, skipped).load::<W, N>(results),
            },
        )
    }

    #[inline(always)]
    fn store_cells<T: Unit, W: Word, const N: usize>(
        &self,
        values: &[Register; N],
        skipped: u64,
        changed: &mut bool,
    ) -> Option<()> {
        widest(
            #[inline(always)]
            move || match self.workgroup.region(self.machine, self.place.memory).port::<T>(true) {
                AnyPort::Plain(port) => self.through(port, skipped).store::<W, N>(values, changed),
                AnyPort::Atomic(port) => self.through(port, skipped).store::<W, N>(values, changed),
            },
        )
    }

    /// How many bytes a buffer's index has moved since this instruction last ran, in this workgroup or the one before.
    ///
    /// It will most likely move as far again. The processor cannot learn that, since all instructions share its loops.
    #[inline(always)]
    pub fn predict_bytes(&self) -> u64 {
        let Workgroup { registers, active, last_indices, .. } = self.workgroup;
        if self.place.memory.index() >= self.machine.bindings.len() {
            return 0;
        }
        let index = registers.affine(self.place.index).map(|form| form.base);
        let index = index.unwrap_or_else(|| registers.get(self.place.index, active.span().start).bits);
        let before = last_indices[self.instruction].replace(index as u32);
        index.wrapping_sub(before.into()).wrapping_shl(self.place.unit_bits)
    }

    #[inline(always)]
    fn through<'r, T, const ATOMIC: bool>(&'r self, port: Port<'r, T, ATOMIC>, skipped: u64) -> Cells<'r, T, ATOMIC> {
        let &Place { index, unit_bits, private_bytes, .. } = self.place;
        let offset = self.place.offset_bytes().wrapping_add(skipped);
        let ahead = if skipped == 0 { self.predict_bytes() } else { 0 };
        Cells { workgroup: self.workgroup, port, ahead, index, unit_bits, offset, private_bytes: private_bytes.into() }
    }
}

/// The cells of one access, `N` to a lane, where `N` is 1, or 4 for words. A lane's start at the byte `(index <<
/// unit_bits) + offset` of its memory.
#[derive(Clone, Copy)]
struct Cells<'r, T, const ATOMIC: bool> {
    workgroup: &'r Workgroup,
    port: Port<'r, T, ATOMIC>,
    index: Register,
    unit_bits: u32,
    offset: u64,
    private_bytes: u64,
    /// How many bytes further on this access will probably be next time.
    ahead: u64,
}

impl<T: Unit, const ATOMIC: bool> Cells<'_, T, ATOMIC> {
    #[inline(always)]
    fn load<W: Word, const N: usize>(self, results: &[Register; N]) -> Option<()> {
        let Workgroup { registers, active, .. } = self.workgroup;
        if let Some(form) = self.affine() {
            if form.reach == 0 {
                let cells = self.port.get::<N>(self.byte(form.base as u32))?;
                (0..N).for_each(|cell| registers.fill(results[cell], cells[cell].into()));
                return Some(());
            }
            // This also loads for the lanes that take no part, whose indices may be outside.
            if N == 1 && active.count() > registers.shape.lanes() / 2 {
                let rows = registers.shape.rows(form, self.unit_bits);
                let loaded = match rows.len % CHUNK {
                    0 => self.load_rows::<W, CHUNK>(results[0], form, &rows),
                    GROUP => self.load_rows::<W, GROUP>(results[0], form, &rows),
                    _ => None,
                };
                if loaded.is_some() {
                    return loaded;
                }
            }
        }
        self.gather::<W, N>(results)
    }

    #[inline(always)]
    fn store<W: Word, const N: usize>(self, values: &[Register; N], changed: &mut bool) -> Option<()> {
        let Workgroup { registers, active, .. } = self.workgroup;
        values.iter().for_each(|&value| registers.expand(value, &active.span()));
        if let Some(form) = self.affine().filter(|_| N == 1 && *changed && active.count() == registers.shape.lanes()) {
            let rows = registers.shape.rows(form, self.unit_bits);
            match rows.len % CHUNK {
                _ if rows.stride != size_of::<T>() as u64 => {}
                0 => return self.store_rows::<W, CHUNK>(values[0], form, &rows),
                GROUP => return self.store_rows::<W, GROUP>(values[0], form, &rows),
                _ => {}
            }
        }
        self.scatter::<W, N>(values, changed)
    }

    /// Loads `LANES` at a time, if the lanes of each row have consecutive cells or the same one.
    #[inline(always)]
    fn load_rows<W: Word, const LANES: usize>(self, result: Register, form: Affine, rows: &Rows) -> Option<()> {
        let registers = &self.workgroup.registers;
        let (first, runs) = (self.byte(form.base as u32), registers.target(result, 0..registers.shape.lanes() / LANES));
        if rows.stride == size_of::<T>() as u64 {
            rows.visit(
                first,
                runs,
                #[inline(always)]
                |byte, run: &Cell<[W; LANES]>| {
                    self.prefetch(byte);
                    run.set(map(self.port.get(byte)?, widen));
                    Some(())
                },
            )
        } else if rows.stride == 0 {
            rows.visit(
                first,
                runs,
                #[inline(always)]
                |byte, run: &Cell<[W; LANES]>| {
                    run.set([widen(self.port.get::<1>(byte)?[0]); LANES]);
                    Some(())
                },
            )
        } else {
            None
        }
    }

    #[inline(always)]
    fn store_rows<W: Word, const LANES: usize>(self, value: Register, form: Affine, rows: &Rows) -> Option<()> {
        let registers = &self.workgroup.registers;
        let runs = registers.source::<W, LANES>(value, 0..registers.shape.lanes() / LANES);
        rows.visit(
            self.byte(form.base as u32),
            runs,
            #[inline(always)]
            |byte, run| {
                self.prefetch(byte);
                self.port.set(byte, map(run.get(), narrow))
            },
        )
    }

    #[inline(always)]
    fn gather<W: Word, const N: usize>(self, results: &[Register; N]) -> Option<()> {
        let (registers, (groups, indices)) = (&self.workgroup.registers, self.groups());
        let targets = map(
            *results,
            #[inline(always)]
            |result| registers.target::<W, GROUP>(result, groups.clone()),
        );
        for (position, (indices, group)) in indices.iter().zip(groups).enumerate() {
            let running = self.workgroup.active.mask().run::<GROUP>(group);
            let first = self.byte(indices.get()[0]);
            if N == 1 && running == FULL && self.have_step(indices.get(), size_of::<T>()) {
                self.prefetch(first);
                targets[0][position].set(map(self.port.get(first)?, widen));
            } else if running == FULL && self.have_step(indices.get(), 0) {
                let cells = self.port.get::<N>(first)?;
                (0..N).for_each(|cell| targets[cell][position].set([widen(cells[cell]); GROUP]));
            } else if N == 4 && running == FULL {
                for half in [0, 4] {
                    self.prefetch(self.byte(indices.as_array_of_cells()[half].get()));
                    let mut rows = [Vector::default(); 4];
                    for (lane, row) in (half..).zip(&mut rows) {
                        let start = self.start::<4>(indices.as_array_of_cells()[lane].get(), group * GROUP + lane)?;
                        *row = map(self.port.get(start)?, widen);
                    }
                    for (target, column) in targets.into_iter().zip(transpose(rows)) {
                        let words = &target[position].as_array_of_cells()[half..];
                        (0..4).for_each(|lane| words[lane].set(widen(column[lane])));
                    }
                }
            } else if running == FULL && self.private_bytes == 0 {
                for (index, word) in indices.as_array_of_cells().iter().zip(targets[0][position].as_array_of_cells()) {
                    word.set(widen(self.port.get::<1>(self.byte(index.get()))?[0]));
                }
            } else {
                let targets = map(targets, |target| Some(target[position].as_array_of_cells()));
                each_lane(
                    running,
                    #[inline(always)]
                    |lane| {
                        let index = indices.as_array_of_cells()[lane].get();
                        let cells = self.port.get::<N>(self.start::<N>(index, group * GROUP + lane)?)?;
                        (0..N).try_for_each(|cell| targets[cell].map(|target| target[lane].set(widen(cells[cell]))))
                    },
                )?;
            }
            end_of_chunk();
        }
        Some(())
    }

    #[inline(always)]
    fn scatter<W: Word, const N: usize>(self, values: &[Register; N], changed: &mut bool) -> Option<()> {
        let (registers, (groups, indices), mut differs) = (&self.workgroup.registers, self.groups(), *changed);
        let sources = map(
            *values,
            #[inline(always)]
            |value| registers.source::<W, GROUP>(value, groups.clone()),
        );
        for (position, (indices, group)) in indices.iter().zip(groups).enumerate() {
            let running = self.workgroup.active.mask().run::<GROUP>(group);
            let cells_of =
                |lane: usize| map(sources, |source| narrow(source[position].as_array_of_cells()[lane].get()));
            if N == 1 && differs && running == FULL && self.have_step(indices.get(), size_of::<T>()) {
                self.prefetch(self.byte(indices.get()[0]));
                self.port.set(self.byte(indices.get()[0]), map(sources[0][position].get(), narrow))?;
            } else if N == 4 && differs && running == FULL {
                for half in [0, 4] {
                    self.prefetch(self.byte(indices.as_array_of_cells()[half].get()));
                    let mut columns = [Vector::default(); 4];
                    for (source, column) in sources.into_iter().zip(&mut columns) {
                        let words = &source[position].as_array_of_cells()[half..];
                        (0..4).for_each(|lane| column[lane] = narrow(words[lane].get()));
                    }
                    for (lane, row) in (half..).zip(transpose(columns)) {
                        let start = self.start::<4>(indices.as_array_of_cells()[lane].get(), group * GROUP + lane)?;
                        self.port.set(start, map(row, narrow))?;
                    }
                }
            } else {
                each_lane(
                    running,
                    #[inline(always)]
                    |lane| {
                        let start = self.start::<N>(indices.as_array_of_cells()[lane].get(), group * GROUP + lane)?;
                        differs = differs || self.port.get(start)? != cells_of(lane);
                        self.port.set(start, cells_of(lane))
                    },
                )?;
            }
            end_of_chunk();
        }
        *changed = differs;
        Some(())
    }

    /// The form of the index, if it has one and the lanes share the memory.
    #[inline(always)]
    fn affine(self) -> Option<Affine> {
        self.workgroup.registers.affine(self.index).filter(|_| self.private_bytes == 0)
    }

    /// The groups that may have a running lane, and their indices.
    #[inline(always)]
    fn groups(&self) -> (Range<usize>, &[Cell<[u32; GROUP]>]) {
        let (registers, span) = (&self.workgroup.registers, self.workgroup.active.span());
        let groups = span.start / GROUP..span.end.div_ceil(GROUP);
        registers.expand(self.index, &span);
        (groups.clone(), registers.source(self.index, groups))
    }

    #[inline(always)]
    fn prefetch(self, byte: u64) {
        self.port.prefetch(byte.wrapping_add(self.ahead));
    }

    #[inline(always)]
    fn byte(self, index: u32) -> u64 {
        u64::from(index).wrapping_shl(self.unit_bits).wrapping_add(self.offset)
    }

    /// Where a lane's `N` cells start in the region, unless they pass the end of that lane's own copy.
    #[inline(always)]
    fn start<const N: usize>(self, index: u32, lane: usize) -> Option<u64> {
        let byte = self.byte(index);
        let is_own = self.private_bytes == 0 || byte.wrapping_add(size_of::<[T; N]>() as u64) <= self.private_bytes;
        is_own.then(|| byte.wrapping_add(self.private_bytes.wrapping_mul(lane as u64)))
    }

    /// Whether each lane of a group starts this many bytes after the one before.
    #[inline(always)]
    fn have_step(self, indices: [u32; GROUP], bytes: usize) -> bool {
        let (step, mut expected) = ((bytes as u32).wrapping_shr(self.unit_bits), [indices[0]; GROUP]);
        for (lane, index) in expected.iter_mut().enumerate() {
            *index = index.wrapping_add(step.wrapping_mul(lane as u32));
        }
        self.private_bytes == 0 && indices == expected
    }
}

#[inline(always)]
fn widen<T: Unit, W: Word>(cell: T) -> W {
    W::truncate(cell.into())
}

#[inline(always)]
fn narrow<W: Word, T: Unit>(word: W) -> T {
    T::truncate(word.into())
}

/// Visits the running lanes of a group in order, until one gives `None`.
#[inline(always)]
fn each_lane(mut running: u32, mut visit: impl FnMut(usize) -> Option<()>) -> Option<()> {
    while running != 0 {
        visit(running.trailing_zeros() as usize % GROUP)?;
        running &= running.wrapping_sub(1);
    }
    Some(())
}

/// As the arrays' own `map`, which is not always inlined.
#[inline(always)]
fn map<A: Copy, B: Copy + Default, const N: usize>(from: [A; N], convert: impl Fn(A) -> B) -> [B; N] {
    let mut to = [B::default(); N];
    for position in 0..N {
        to[position] = convert(from[position]);
    }
    to
}
