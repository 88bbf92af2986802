//! Loads and stores of *records*: several vectors of four consecutive words for each lane.
//!
//! A GPU moves a record 16 bytes at a time. Here that would sweep the same cache lines once for each vector, so the
//! accesses are merged, and each lane's record is moved in one visit and transposed with AVX2.

#![cfg_attr(not(target_arch = "x86_64"), expect(dead_code))]

use crate::region::Region;
use crate::simd::{Avx2, CHUNK};
use kernel_ir::{Address, Block, Kernel, MemoryType, Op};
use std::cell::Cell;

/// The most words that merging gives a record.
pub(crate) const MAX_WORDS: usize = 64;

/// Merges each load or store of whole vectors with the one before, if it goes on where that ends.
pub(crate) fn merge_accesses(kernel: &mut Kernel) {
    let units: Vec<_> = kernel.memories.iter().map(|memory| memory.unit).collect();
    merge_in(&mut kernel.body, &units);
}

fn merge_in(block: &mut Block, units: &[u32]) {
    let follows = |(first, words): (Address, usize), (second, more): (Address, usize), cells: [MemoryType; 2]| {
        let end = u64::from(first.offset) + 4 * words as u64 / u64::from(units[first.memory.index()]);
        let are_vectors = cells[0] == cells[1] && cells[0].bytes == 4 && (words | more).is_multiple_of(4);
        let are_alike = (first.memory, first.index) == (second.memory, second.index);
        are_vectors && are_alike && end == second.offset.into() && words + more <= MAX_WORDS
    };
    // The latest statement that a load may not move above.
    let mut latest = 0;
    for mut statement in std::mem::take(block) {
        statement.op.visit_blocks_mut(|inner| merge_in(inner, units));
        let is_last = latest + 1 == block.len();
        match (block.get_mut(latest).map(|it| &mut it.op), &mut statement.op) {
            (Some(Op::Load { results, address, cell }), Op::Load { results: more, address: next, cell: other })
                if follows((*address, results.len()), (*next, more.len()), [*cell, *other]) =>
            {
                results.append(more);
            }
            (Some(Op::Store { values, address, cell }), Op::Store { values: more, address: next, cell: other })
                if is_last && follows((*address, values.len()), (*next, more.len()), [*cell, *other]) =>
            {
                values.append(more);
            }
            (_, Op::Let(..) | Op::Get(..) | Op::Set(..)) => block.push(statement),
            _ => {
                latest = block.len();
                block.push(statement);
            }
        }
    }
}

/// The chunks of one register: a word of each lane's record.
pub(crate) type Column<'a> = &'a [Cell<[u32; CHUNK]>];

/// A record for each lane of some chunks, which starts at the byte `4 * index + offset` of the region.
#[derive(Clone, Copy)]
pub(crate) struct Records<'a> {
    pub region: Region<'a>,
    pub indices: Column<'a>,
    pub offset: u64,
    /// How many bytes further on the records will probably be next time.
    pub ahead: u64,
}

impl Avx2 {
    /// Copies the records to the columns, or if it `stores`, from them. It gives `None` if any is outside the region.
    #[inline(always)]
    pub fn move_records(self, records: Records<'_>, columns: &[[Column<'_>; 4]], stores: bool) -> Option<()> {
        // SAFETY: `self` shows that the processor has the features.
        #[cfg(target_arch = "x86_64")]
        unsafe {
            if stores { x86::transfer::<true>(records, columns) } else { x86::transfer::<false>(records, columns) }
        }
        #[cfg(not(target_arch = "x86_64"))]
        {
            let _ = (records, columns, stores);
            None
        }
    }
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use super::*;
    use crate::vector::{load_relaxed_halves, prefetch, store_relaxed_halves};
    use std::arch::x86_64::*;
    use std::mem::transmute;

    /// How far prefetches run ahead. Much further, and what they fetch would have left the fastest cache again.
    const PREFETCH_BYTES: usize = 4096;

    #[target_feature(enable = "avx2")]
    pub fn transfer<const STORES: bool>(records: Records<'_>, columns: &[[Column<'_>; 4]]) -> Option<()> {
        let Records { region, indices, offset, ahead } = records;
        let distance = PREFETCH_BYTES.div_ceil(16 * CHUNK * columns.len()).min(indices.len());
        for chunk in 0..indices.len() {
            // Most likely a chunk's records lie end to end. After the last chunk comes the first of the next run.
            let (later, further) = match indices.get(chunk + distance) {
                Some(later) => (later, offset),
                None => (&indices[chunk + distance - indices.len()], offset.wrapping_add(ahead)),
            };
            let later = region.address_of(further.wrapping_add(4 * u64::from(later.as_array_of_cells()[0].get())));
            let indices = indices[chunk].get();
            let highest = highest(indices);
            let start = region.for_relaxed_words(offset, 4 * u64::from(highest) + 16 * columns.len() as u64, STORES)?;
            for (vector, columns) in columns.iter().enumerate() {
                let place = |lane: usize| start.wrapping_add(16 * vector).wrapping_add(4 * indices[lane] as usize);
                // A step moves four cache lines' worth, and asks for as much, since a burst of prefetches would stall.
                if ahead != 0 {
                    (0..4).for_each(|line| prefetch(later.wrapping_add(64 * (4 * vector + line))));
                }
                let [a, b, c, d] = columns;
                let cells = [a.get(chunk)?, b.get(chunk)?, c.get(chunk)?, d.get(chunk)?];
                let mut halves = [[_mm256_setzero_ps(); 2]; 4];
                for word in (0..4).filter(|_| STORES) {
                    // SAFETY: both types are 64 bytes in which any bits are a value.
                    halves[word] = unsafe { transmute::<[u32; CHUNK], [__m256; 2]>(cells[word].get()) };
                }
                for half in [0, 1] {
                    let places = |row: usize| [place(8 * half + row).cast(), place(8 * half + row + 4).cast()];
                    if STORES {
                        let rows = transpose([halves[0][half], halves[1][half], halves[2][half], halves[3][half]]);
                        // SAFETY: no record ends after that of the highest index, which was checked.
                        (0..4).for_each(|row| unsafe { store_relaxed_halves(places(row), rows[row]) });
                    } else {
                        // SAFETY: as for a store.
                        let row = |row| unsafe { load_relaxed_halves(places(row)) };
                        let words = transpose([row(0), row(1), row(2), row(3)]);
                        (0..4).for_each(|word| halves[word][half] = words[word]);
                    }
                }
                for word in (0..4).filter(|_| !STORES) {
                    // SAFETY: both types are 64 bytes in which any bits are a value.
                    cells[word].set(unsafe { transmute::<[__m256; 2], [u32; CHUNK]>(halves[word]) });
                }
            }
        }
        Some(())
    }

    #[inline]
    #[target_feature(enable = "avx2")]
    fn highest(words: [u32; CHUNK]) -> u32 {
        // SAFETY: both types are 64 bytes in which any bits are a value.
        let [low, high] = unsafe { transmute::<[u32; CHUNK], [__m256i; 2]>(words) };
        let eight = _mm256_max_epu32(low, high);
        let four = _mm_max_epu32(_mm256_castsi256_si128(eight), _mm256_extracti128_si256::<1>(eight));
        let two = _mm_max_epu32(four, _mm_shuffle_epi32::<0x4e>(four));
        _mm_cvtsi128_si32(_mm_max_epu32(two, _mm_shuffle_epi32::<0xb1>(two))) as u32
    }

    /// Transposes the low halves as one matrix of 4×4, and the high halves as another.
    #[inline]
    #[target_feature(enable = "avx2")]
    fn transpose([a, b, c, d]: [__m256; 4]) -> [__m256; 4] {
        let (ab, cd) = (_mm256_unpacklo_ps(a, b), _mm256_unpacklo_ps(c, d));
        let (high_ab, high_cd) = (_mm256_unpackhi_ps(a, b), _mm256_unpackhi_ps(c, d));
        [
            _mm256_shuffle_ps::<0x44>(ab, cd),
            _mm256_shuffle_ps::<0xee>(ab, cd),
            _mm256_shuffle_ps::<0x44>(high_ab, high_cd),
            _mm256_shuffle_ps::<0xee>(high_ab, high_cd),
        ]
    }
}
