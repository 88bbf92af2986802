//! Merges loads of neighbouring words of a buffer, such as a struct's fields, into one vector.
//!
//! Where a subgroup's addresses are scattered, the cache takes as long for each narrow load as for a wide one. The
//! assembler merges only loads from shared memory.

use crate::code::{Only, Value, Vector, instruction};
use crate::emitter::Emitter;
use kernel_ir::legalize::VECTOR_BYTES;
use kernel_ir::{Address, MemoryId, Op, Operand, Scalar, Statement};
use rustc_hash::FxHashMap;

/// An aligned vector of a view, as the loads with one index and one guard see it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Key {
    memory: MemoryId,
    index: Operand,
    guard: Operand,
    /// Its place, in vectors, counted from the part of the address that is known only at run time.
    number: u32,
}

/// The vectors that a run of statements reads. No statement of the run but its last may write, wait or branch.
#[derive(Default)]
pub(crate) struct Vectors {
    /// A bit for each word that is used.
    used: FxHashMap<Key, u8>,
    loaded: FxHashMap<Key, [Option<Value>; 4]>,
}

/// Whether a load may move up past a statement.
pub(crate) fn lets_loads_pass(statement: &Statement) -> bool {
    matches!(statement.op, Op::Let(..) | Op::Get(..) | Op::Set(..) | Op::Load { .. })
}

impl Emitter<'_> {
    /// Notes the words that a run of statements will load.
    pub fn plan_loads(&mut self, run: &[Statement]) {
        let mut used = FxHashMap::<Key, u8>::default();
        for (key, word) in run.iter().filter_map(|statement| self.words_of(&statement.op)).flatten() {
            *used.entry(key).or_default() |= 1 << word;
        }
        self.vectors = Vectors { used, loaded: FxHashMap::default() };
    }

    /// The results of a load, if it is one that is merged.
    pub fn merged_load(&mut self, op: &Op) -> Option<Vec<Value>> {
        let (Op::Load { address, cell, .. }, places) = (op, self.words_of(op)?) else { return None };
        let mut words = Vec::new();
        for (position, (key, word)) in (0..).zip(places) {
            if !self.vectors.loaded.contains_key(&key) {
                let vector = self.load_vector(address, key, 4 * (position - word as i32));
                self.vectors.loaded.insert(key, vector);
            }
            words.push(self.vectors.loaded[&key][word].expect("the plan has each word that is used"));
        }
        Some(words.chunks(usize::from(cell.bytes) / 4).map(|words| self.code.of_words(words, cell.ty)).collect())
    }

    /// Each word's vector and its place in that, for a load of whole words from a view, whose alignment is known.
    fn words_of(&self, op: &Op) -> Option<impl Iterator<Item = (Key, usize)> + use<>> {
        let Op::Load { results, address, cell } = op else { return None };
        let &Address { memory, index, guard, .. } = address;
        let alignment = self.legal.alignments.of(self.kernel, address, cell.bytes.into());
        let is_view = memory.index() < self.target.layout.views.len();
        if !is_view || cell.bytes < 4 || alignment.align < VECTOR_BYTES || !alignment.is(0, 4) {
            return None;
        }
        // `Alignment::constant` wraps at 4 GiB, so two offsets into a larger view could seem the same.
        let first = u32::try_from(u64::from(address.offset) * u64::from(self.kernel.memories[memory.index()].unit));
        first.ok().filter(|&bytes| bytes < 1 << 30)?;
        let (first, count) = (alignment.constant / 4, results.len() as u32 * u32::from(cell.bytes) / 4);
        Some(
            (first..first + count).map(move |word| (Key { memory, index, guard, number: word / 4 }, word as usize % 4)),
        )
    }

    /// Loads the used words of the vector that starts `start` bytes after an address.
    fn load_vector(&mut self, address: &Address, key: Key, start: i32) -> [Option<Value>; 4] {
        let (used, layout) = (self.vectors.used[&key], &self.target.layout);
        let is_padded = layout.buffers[layout.views[key.memory.index()].buffer].whole_vectors;
        // A word that comes before a used one is inside the view. One that comes after them all may be past its buffer.
        let pieces: &[_] = match (used & 0b0011 != 0, used & 0b1100 != 0) {
            (true, true) if is_padded || used & 0b1000 != 0 => &[(0, 4)],
            _ => &[(0, 2), (2, 2)],
        };
        let (pointer, guard, mut vector) = (self.pointer(address), self.guard(address), [None; 4]);
        for &(first, count) in pieces {
            let (first, count) = match (used >> first) & ((1 << count) - 1) {
                0 => continue,
                0b01 => (first, 1),
                0b10 => (first + 1, 1),
                _ => (first, count),
            };
            let words = &mut vector[first..first + count];
            for (position, word) in (first..).zip(words.iter_mut()) {
                let is_used = used & (1 << position) != 0;
                *word = Some(self.destination(Scalar::U32, if is_used { guard } else { true.into() }));
            }
            let (words, width) = (Vec::from_iter(words.iter().flatten().copied()), ["", "v2.", "v4."][count / 2]);
            let from = pointer.plus_signed(start + 4 * first as i32);
            instruction!(self.code, "{}{}.{width}b32 {}, {from}", Only(guard), pointer.load(), Vector(&words));
        }
        vector
    }
}
