//! Each pass alone, as snapshots of the IR before and after it. `cargo insta review`, or `INSTA_UPDATE=always`, accepts
//! a change.

use super::idioms::start;
use crate::BinaryOp::*;
use crate::optimize::rewrite::{Plan, rewrite};
use crate::optimize::{branches, compact, dead, promote, scopes, sink, trim};
use crate::*;
use insta::assert_snapshot;

/// The listing of a kernel, and of what a pass makes of it.
fn effect_of<T>(b: Builder, pass: impl FnOnce(&mut Kernel) -> T) -> String {
    let mut kernel = b.finish();
    let before = kernel.to_string();
    pass(&mut kernel);
    assert_eq!(verify(&kernel), Ok(()), "{kernel}");
    format!("{before}\n=>\n\n{kernel}")
}

/// One rewrite, without the dead code that it leaves.
fn rewriting(plan: Plan<'_>) -> impl FnOnce(&mut Kernel) {
    move |kernel| {
        rewrite(kernel, plan);
        dead::remove_dead_code(kernel, true);
    }
}

#[test]
fn rewriting_folds_constants_and_numbers_values() {
    let mut b = start(1);
    let (x, y) = (b.parameter("x", Scalar::U32, false), b.parameter("y", Scalar::F32, false));
    let six = b.binary(Multiply, 2u32, 3u32);
    let (sum, again) = (b.binary(Add, x, six), b.binary(Add, 6u32, x));
    let (nothing, further) = (b.binary(Subtract, sum, again), b.binary(Add, sum, 1u32));
    // Neither is `y`, which may be -0.0 or NaN.
    let (plus_zero, minus_itself) = (b.binary(Add, y, 0f32), b.binary(Subtract, y, y));
    b.print(&[nothing, further, plus_zero, minus_itself]);
    assert_snapshot!(effect_of(b, rewriting(Plan::default())));
}

#[test]
fn rewriting_forwards_variables_and_decides_branches() {
    let mut b = start(64);
    let ((data, len), local) = (b.slice(), b.builtin(Builtin::LocalIndex));
    let index = b.variable("index", local);
    let always = b.binary(Less, local, 64u32);
    b.if_else(always, |_| {}, |b| b.set(index, 0u32));
    let index = b.get(index);
    let inside = b.binary(Less, index, len);
    b.if_then(inside, |b| b.touch(data, index, len));
    assert_snapshot!(effect_of(b, rewriting(Plan::default())));
}

#[test]
fn unrolling_takes_a_short_loop_and_leaves_an_unknown_one() {
    let mut b = start(1);
    let count = b.parameter("count", Scalar::U32, false);
    b.for_loop(count, |b, outer, _| {
        b.for_loop(3u32, |b, inner, _| {
            let sum = b.binary(Add, outer, inner);
            b.print(&[sum]);
        });
    });
    assert_snapshot!(effect_of(b, rewriting(Plan { unroll: true, ..Plan::default() })));
}

#[test]
fn induction_notes_that_a_countdown_stays_below_its_start() {
    let mut b = start(1);
    let ((data, len), count) = (b.slice(), b.parameter("count", Scalar::U32, false));
    let position = b.variable("position", count);
    b.for_loop(count, |b, _, _| {
        let old = b.get(position);
        b.touch(data, old, len);
        let new = b.binary(Divide, old, 2u32);
        b.set(position, new);
    });
    assert_snapshot!(effect_of(b, rewriting(Plan { loop_ranges: true, ..Plan::default() })));
}

#[test]
fn dead_code_elimination_keeps_only_effects() {
    let mut b = start(64);
    let (data, local) = (b.buffer("data", true, 4), b.builtin(Builtin::LocalIndex));
    let scratch = b.memory("scratch", Space::Private { bytes: 256 }, 4);
    let feeds_itself = b.variable("unused", 0u32);
    b.for_loop(local, |b, index, _| {
        let old = b.get(feeds_itself);
        let new = b.binary(Add, old, index);
        b.set(feeds_itself, new);
        b.store(Address::new(scratch, index), MemoryType::U32, new);
    });
    b.load(Address::new(data, local), MemoryType::U32);
    b.subgroup(SubgroupOp::Reduce(Add), local);
    b.atomic(AtomicOp::CompareExchange(local), Address::new(data, 0u32), 1u32);
    b.barrier();
    assert_snapshot!(effect_of(b, |kernel| dead::remove_dead_code(kernel, false)));
}

#[test]
fn compaction_renumbers_and_keeps_every_buffer() {
    let mut b = start(1);
    b.buffer("unused", true, 4);
    let [_, used] = ["gone", "used"].map(|name| b.memory(name, Space::Private { bytes: 4 }, 4));
    b.kernel.add_value(Scalar::F64);
    b.kernel.add_variable("gone", Scalar::F64);
    b.kernel.add_label();
    b.scope(|b, _| {
        let value = b.load(Address::new(used, 0u32), MemoryType::U32);
        b.variable("kept", value);
    });
    assert_snapshot!(effect_of(b, compact::compact));
}

#[test]
fn promotion_takes_only_arrays_with_constant_indices() {
    let mut b = start(1);
    let (value, guard) = (b.parameter("value", Scalar::U32, false), b.parameter("guard", Scalar::Bool, false));
    let [fixed, indexed] = ["fixed", "indexed"].map(|name| b.memory(name, Space::Private { bytes: 8 }, 1));
    b.store(Address::new(fixed, 0u32), MemoryType { ty: Scalar::U32, bytes: 1 }, value);
    b.store(Address { guard, ..Address::new(fixed, 4u32) }, MemoryType::U32, value);
    b.load(Address::new(fixed, 4u32), MemoryType::of(Scalar::F32));
    b.load(Address::new(indexed, value), MemoryType::U32);
    assert_snapshot!(effect_of(b, promote::promote_arrays));
}

#[test]
fn scope_removal_turns_an_early_return_into_an_else() {
    let mut b = start(1);
    let done = b.parameter("done", Scalar::Bool, false);
    b.scope(|b, end| {
        b.break_if(done, end);
        b.print(&[]);
    });
    // A break out of a loop with more after it needs its scope.
    b.scope(|b, end| {
        b.for_loop(4u32, |b, _, _| b.break_if(done, end));
        b.print(&[]);
    });
    assert_snapshot!(effect_of(b, scopes::remove_scopes));
}

#[test]
fn if_conversion_selects_and_keeps_a_check_under_its_condition() {
    let mut b = start(1);
    let (x, wanted) = (b.parameter("x", Scalar::U32, false), b.parameter("wanted", Scalar::Bool, false));
    let result = b.variable("result", 0u32);
    b.if_then(wanted, |b| {
        let small = b.binary(Less, x, 9u32);
        b.check(CheckKind::Panic, small, &[]);
        b.set(result, x);
    });
    assert_snapshot!(effect_of(b, branches::simplify_branches));
}

#[test]
fn branches_on_one_condition_are_joined() {
    let mut b = start(1);
    let wanted = b.parameter("wanted", Scalar::Bool, false);
    let result = b.variable("result", 0u32);
    b.if_then(wanted, |b| {
        b.print(&[]);
        b.set(result, 1u32);
    });
    let result = b.get(result);
    b.if_then(wanted, |b| b.print(&[result]));
    assert_snapshot!(effect_of(b, branches::simplify_branches));
}

#[test]
fn sinking_moves_a_value_past_a_loop_that_does_not_use_it() {
    let mut b = start(1);
    let count = b.parameter("count", Scalar::U32, false);
    let [inside, after] = [1u32, 2].map(|addend| b.binary(Add, count, addend));
    b.for_loop(count, |b, _, _| b.print(&[inside]));
    b.print(&[after]);
    assert_snapshot!(effect_of(b, sink::sink_past_loops));
}

#[test]
fn trimming_cuts_what_no_access_reaches() {
    let mut b = start(64);
    let tile = b.memory("tile", Space::Shared { bytes: 4096, racy: false }, 4);
    let local = b.builtin(Builtin::LocalIndex);
    b.store(Address { offset: 3, ..Address::new(tile, local) }, MemoryType::U32, 1u32);
    assert_snapshot!(effect_of(b, |kernel| trim::trim_shared_memories(kernel, &Specialization::default())));
}
