//! Which checks are proved away, and which must stay.

use super::idioms::{self, count};
use crate::BinaryOp::*;
use crate::*;

/// What a test's kernel starts with.
#[derive(Clone, Copy)]
struct Start {
    data: MemoryId,
    len: Operand,
    /// Two parameters that may be anything.
    i: Operand,
    n: Operand,
}

/// The checks and the guards that are left.
fn unproved(build: impl FnOnce(&mut Builder, Start)) -> (usize, usize) {
    let mut b = idioms::start(64);
    let (data, len) = b.slice();
    let start = Start { data, len, i: b.parameter("p", Scalar::U32, false), n: b.parameter("p", Scalar::U32, false) };
    build(&mut b, start);
    let kernel = b.simplified();
    assert!(count!(kernel, Op::Store { .. }) > 0, "{kernel}");
    (count!(kernel, Op::Check { .. }), count!(kernel, Op::Store { address, .. } if address.guard != true.into()))
}

const NONE: (usize, usize) = (0, 0);

#[test]
fn an_early_return_proves_the_code_after_it() {
    let left = unproved(|b, Start { data, len, i, .. }| {
        b.scope(|b, end| {
            let outside = b.binary(LessEqual, len, i);
            b.if_then(outside, |b| b.push(Op::Break(end)));
            b.touch(data, i, len);
        });
    });
    assert_eq!(left, NONE);
}

#[test]
fn a_short_circuit_gives_both_facts() {
    let left = unproved(|b, Start { data, len, i, n }| {
        let (both, first) = (b.variable("", false), b.binary(Less, i, n));
        b.if_then(first, |b| {
            let second = b.binary(LessEqual, n, len);
            b.set(both, second);
        });
        let both = b.get(both);
        b.if_then(both, |b| b.touch(data, i, len));
    });
    assert_eq!(left, NONE);
}

#[test]
fn an_option_carries_the_condition_that_made_it() {
    let left = unproved(|b, Start { data, len, i, .. }| {
        let (tag, payload, inside) = (b.variable("", 0u32), b.variable("", 0u32), b.binary(Less, i, len));
        b.if_then(inside, |b| {
            b.barrier();
            let half = b.binary(Divide, i, 2u32);
            b.set(tag, 1u32);
            b.set(payload, half);
        });
        let tag = b.get(tag);
        let is_some = b.binary(Equal, tag, 1u32);
        b.if_then(is_some, |b| {
            let index = b.get(payload);
            b.touch(data, index, len);
        });
    });
    assert_eq!(left, NONE);
}

#[test]
fn chunks_and_windows_stay_inside_their_slice() {
    for (width, expected) in [(3u32, NONE), (4, NONE), (5, (1, 1))] {
        let chunks = unproved(|b, Start { data, len, .. }| {
            let chunks = b.binary(Divide, len, width.min(4));
            b.for_loop(chunks, |b, chunk, _| {
                let start = b.binary(Multiply, chunk, width.min(4));
                let last = b.binary(Add, start, width - 1);
                b.touch(data, last, len);
            });
        });
        let windows = unproved(|b, Start { data, len, .. }| {
            let windows = b.saturating_sub(len, 3u32.into());
            b.for_loop(windows, |b, start, _| {
                b.for_loop(width, |b, tap, _| {
                    let index = b.binary(Add, start, tap);
                    b.touch(data, index, len);
                });
            });
        });
        assert_eq!((chunks, windows), (expected, expected), "width {width}");
    }
}

#[test]
fn clamped_wrapped_and_reversed_indices_need_a_slice_that_is_not_empty() {
    let accesses = |b: &mut Builder, Start { data, len, i, .. }| {
        let last = b.binary(Subtract, len, 1u32);
        let clamped = b.binary(Min, i, last);
        for index in [clamped, b.binary(Remainder, i, len), b.binary(Subtract, last, clamped)] {
            b.touch(data, index, len);
        }
    };
    assert_eq!(unproved(accesses), (3, 3));
    let left = unproved(|b, start| {
        let empty = b.binary(Equal, start.len, 0u32);
        b.if_else(empty, |_| {}, |b| accesses(b, start));
    });
    assert_eq!(left, NONE);
}

#[test]
fn a_sum_that_may_wrap_says_nothing_of_its_parts() {
    for (bounded, expected) in [(false, (1, 1)), (true, NONE)] {
        let left = unproved(|b, Start { data, len, i, .. }| {
            let i = if bounded { b.binary(ShiftRight, i, 1u32) } else { i };
            let end = b.binary(Add, i, 3u32);
            let inside = b.binary(Less, end, len);
            b.if_then(inside, |b| b.touch(data, i, len));
        });
        assert_eq!(left, expected);
    }
}

#[test]
fn a_signed_index_is_proved_by_both_of_its_bounds() {
    let left = unproved(|b, Start { data, len, i, .. }| {
        let [x, width] = [i, len].map(|unsigned| b.unary(UnaryOp::Convert(Scalar::I32), unsigned));
        let (above, below) = (b.binary(LessEqual, 0i32, x), b.binary(Less, x, width));
        let inside = b.binary(And, above, below);
        b.if_then(inside, |b| {
            let index = b.unary(UnaryOp::Convert(Scalar::U32), x);
            b.touch(data, index, len);
        });
    });
    assert_eq!(left, NONE);
}

#[test]
fn subgroups_of_a_known_size_need_not_be_full() {
    let checks = |builtin, len: u32| {
        let mut b = idioms::start(64);
        let (memory, index) = (b.memory("", Space::Shared { bytes: 4 * len, racy: false }, 4), b.builtin(builtin));
        b.touch(memory, index, len);
        let kernel = b.specialized(&Specialization { subgroup_sizes: Some((32, 32)), ..Specialization::default() });
        count!(kernel, Op::Check { .. })
    };
    assert_eq!([2, 63, 64].map(|len| checks(Builtin::SubgroupId, len)), [1, 1, 0]);
    assert_eq!([3, 64, 65].map(|len| checks(Builtin::SubgroupCount, len)), [1, 1, 0]);
    assert_eq!([31, 32].map(|len| checks(Builtin::SubgroupLane, len)), [1, 0]);
}

#[test]
fn a_check_is_no_fact_but_is_made_only_once() {
    let left = unproved(|b, Start { data, len, i, .. }| {
        b.touch(data, i, len);
        b.touch(data, i, len);
    });
    assert_eq!(left, (1, 2));
}

#[test]
fn the_way_a_loop_ends_is_no_fact() {
    let left = unproved(|b, Start { data, len, i, .. }| {
        b.while_loop(|b| b.binary(LessEqual, len, i), |b| b.barrier());
        b.touch(data, i, len);
    });
    assert_eq!(left, (1, 1));
}

#[test]
fn a_stage_that_cycles_stays_in_range() {
    for stages in [2u32, 7] {
        let left = unproved(|b, Start { data, n, .. }| {
            let stage = b.variable("", 0u32);
            b.for_loop(n, |b, _, _| {
                let current = b.get(stage);
                b.touch(data, current, stages);
                let next = b.binary(Add, current, 1u32);
                let next = b.binary(Remainder, next, stages);
                b.set(stage, next);
            });
        });
        assert_eq!(left, NONE);
    }
}
