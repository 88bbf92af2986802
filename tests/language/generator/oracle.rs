//! What a generated program gives natively.
//!
//! A GPU may flush subnormals, and Rust promises nothing of a NaN's sign. The native copy of a program shows each
//! float that could be either to [`watch`] or [`watch_sign`], and an input on which one is has no answer.

use std::cell::Cell;

pub type Program = fn(u32, u32) -> u32;

thread_local! {
    static IS_UNSPECIFIED: Cell<bool> = const { Cell::new(false) };
}

/// Notes a result that a GPU may flush. The least normal float counts, since it may have been rounded up to that.
pub fn watch<F: Copy + Into<f64>>(result: F) -> F {
    let least = if size_of::<F>() == 4 { f32::MIN_POSITIVE.into() } else { f64::MIN_POSITIVE };
    let size = result.into().abs();
    IS_UNSPECIFIED.set(IS_UNSPECIFIED.get() || (0.0 < size && size <= least));
    result
}

/// Notes a NaN whose sign is about to be read.
pub fn watch_sign<F: Copy + Into<f64>>(value: F) -> F {
    IS_UNSPECIFIED.set(IS_UNSPECIFIED.get() || value.into().is_nan());
    value
}

/// 64 pairs of edge values, and 64 of scrambled ones.
pub fn inputs() -> Vec<[u32; 2]> {
    const EDGES: [u32; 16] =
        [0, 1, 2, 3, 7, 32, 127, 128, 255, 0x8000, 0xffff, 0x7f80_0000, 0x7fff_ffff, 0x8000_0000, !6, u32::MAX];
    let scrambled = |i: u32| (i.wrapping_mul(0x9e37_79b9) ^ 0x5bd1_e995).wrapping_mul(0x85eb_ca6b) >> (i % 3 * 12);
    let edges = (0..64).map(|i| [EDGES[i % 16], EDGES[(i * 7 + i / 16 * 5) % 16]]);
    edges.chain((0..64).map(|i| [scrambled(i), scrambled(i * 5 / 2 + 64)])).collect()
}

/// The result for each of [`inputs`], unless a GPU is free to give another.
pub fn answers(program: Program) -> Vec<Option<u32>> {
    let answer = |[a, b]: [u32; 2]| {
        IS_UNSPECIFIED.set(false);
        Some(program(a, b)).filter(|_| !IS_UNSPECIFIED.get())
    };
    inputs().into_iter().map(answer).collect()
}

/// Describes the first of a kernel's results that is wrong.
pub fn difference(answers: &[Option<u32>], found: &[u32]) -> Option<String> {
    assert_eq!(answers.len(), found.len());
    let position =
        answers.iter().zip(found).position(|(answer, found)| answer.is_some_and(|answer| answer != *found))?;
    let [a, b] = inputs()[position];
    Some(format!("gives {:#x} for {a:#x} and {b:#x}, not {:#x}", found[position], answers[position]?))
}
