//! Snapshots of what the passes make of small kernels. `tests/launches/emitted/legal.rs` runs random ones.

use super::{legalize, shared_bytes};
use crate::BinaryOp::{Add, Less};
use crate::abi::{Feature, GridMode, LaunchLayout, Target};
use crate::*;
use insta::assert_snapshot;

/// A kernel of 64 invocations. `build` gets a writable buffer and the invocation's index.
fn kernel(build: impl FnOnce(&mut Builder, MemoryId, Operand)) -> Kernel {
    let mut b = Builder::new("test", [64, 1, 1]);
    let (out, local_index) = (b.buffer("out", true, 4), b.builtin(Builtin::LocalIndex));
    build(&mut b, out, local_index);
    b.finish()
}

fn legal_for(kernel: Kernel, edit: impl FnOnce(&mut Target)) -> String {
    let mut target = Target { features: Feature::ALL.to_vec(), ..Target::plain(LaunchLayout::plain(&kernel)) };
    edit(&mut target);
    legalize(kernel, &target).unwrap().kernel.to_string()
}

fn legal(build: impl FnOnce(&mut Builder, MemoryId, Operand)) -> String {
    legal_for(kernel(build), |_| {})
}

fn shared(b: &mut Builder, name: &str, bytes: u32) -> MemoryId {
    b.memory(name, Space::Shared { bytes, racy: false }, 4)
}

/// Writes a new shared memory, and reads it after a barrier.
fn phase(b: &mut Builder, name: &str, bytes: u32, index: Operand) -> MemoryId {
    let memory = shared(b, name, bytes);
    b.store(Address::new(memory, index), MemoryType::U32, index);
    b.barrier();
    b.load(Address::new(memory, 0u32), MemoryType::U32);
    memory
}

#[test]
fn an_invocation_that_works_alone_leaves_at_its_panic() {
    let legal = |has_barrier: bool| {
        let kernel = kernel(|b, out, i| {
            let len = b.length(out);
            b.repeat(|b, label| {
                let address = b.checked_address(out, i, len);
                let word = b.load(address, MemoryType::U32);
                b.store(address, MemoryType::U32, i);
                let is_done = b.binary(Less, word, i);
                b.break_if(is_done, label);
            });
            if has_barrier {
                b.barrier();
            }
        });
        legal_for(kernel, |target| target.has_cheap_exits = true)
    };
    assert_snapshot!(legal(false));
    assert!(legal(true).contains("healthy"));
}

#[test]
fn a_stack_is_zeroed_as_it_grows() {
    let with_index = |index: fn(&mut Builder, Operand, Operand) -> Operand| {
        legal(|b, out, i| {
            let (stack, top) = (b.memory("stack", Space::Private { bytes: 128 }, 4), b.variable("top", 0u32));
            b.push(Op::Store {
                address: Address::new(stack, 0u32),
                cell: MemoryType::U32,
                values: vec![0u32.into(); 32],
            });
            let cursor = b.get(top);
            let at = index(b, cursor, i);
            b.store(Address::new(stack, at), MemoryType::U32, i);
            let word = b.load(Address::new(stack, i), MemoryType::U32);
            b.store(Address::new(out, i), MemoryType::U32, word);
        })
    };
    assert_snapshot!(with_index(|b, cursor, _| b.binary(Add, cursor, 1u32)));
    assert!(!with_index(|_, _, scattered| scattered).contains("high_water_mark"));
}

#[test]
fn checks_are_noted_and_writes_guarded() {
    assert_snapshot!(legal(|b, out, i| {
        b.store(Address::new(out, 0u32), MemoryType::U32, 1u32);
        let len = b.length(out);
        let first = b.checked_address(out, i, len);
        let index = b.load(first, MemoryType::U32);
        let second = b.checked_address(out, index, len);
        b.atomic(AtomicOp::Add, second, 1u32);
    }));
}

#[test]
fn a_check_with_many_arguments_reports_at_once() {
    assert_snapshot!(legal(|b, _, i| {
        let condition = b.binary(Less, i, 9u32);
        b.check(CheckKind::Panic, condition, &[i, condition, 7u32.into(), i]);
    }));
}

#[test]
fn a_print_appends_to_the_log() {
    assert_snapshot!(legal(|b, _, i| b.print(&[i])));
}

#[test]
fn loops_without_barriers_are_left_alone() {
    assert_snapshot!(legal(|b, out, i| {
        let (count, left) = (b.length(out), b.variable("left", i));
        b.for_loop(count, |b, index, _| b.set(left, index));
        b.while_loop(|b| b.binary(Less, i, count), |b| b.set(left, i));
        b.for_loop(count, |b, index, _| b.set(left, index));
        b.for_loop(1024u32, |b, index, _| b.set(left, index));
    }));
}

#[test]
fn loops_in_the_barrier_slice_are_left_together_or_never() {
    assert_snapshot!(legal(|b, out, _| {
        let (len, rounds) = (b.length(out), b.variable("rounds", 0u32));
        b.repeat(|b, label| {
            let before = b.get(rounds);
            let (next, is_done) = (b.binary(Add, before, 3u32), b.binary(Less, len, before));
            b.break_if(is_done, label);
            b.set(rounds, next);
        });
        let count = b.get(rounds);
        b.for_loop(count, |b, _, _| b.barrier());
    }));
}

#[test]
fn a_broadcast_goes_through_the_mailbox_unless_the_invocation_is_alone() {
    let mut kernel = kernel(|b, out, i| {
        let is_low = b.binary(Less, i, 9u32);
        let (flag, value) = (b.broadcast(is_low), b.broadcast(i));
        b.if_then(flag, |b| b.store(Address::new(out, i), MemoryType::U32, value));
    });
    assert_snapshot!("broadcast", legal_for(kernel.clone(), |_| {}));
    kernel.workgroup_size[0] = Extent::Fixed(1);
    assert_snapshot!("broadcast_alone", legal_for(kernel, |_| {}));
}

#[test]
fn a_browser_gets_proof_that_private_data_is_uniform() {
    let kernel = kernel(|b, _, _| {
        let counts = b.memory("counts", Space::Private { bytes: 8 }, 4);
        let count = b.load(Address::new(counts, 1u32), MemoryType::U32);
        b.for_loop(count, |b, _, _| b.barrier());
    });
    assert_snapshot!(legal_for(kernel, |target| (target.verifies_uniformity, target.zeroed_private_bytes) = (true, 8)));
}

#[test]
fn a_matrix_that_may_be_misaligned_is_checked() {
    assert_snapshot!(legal(|b, out, _| {
        let ty = MatrixType { rows: 8, columns: 8, half: false, role: MatrixRole::C };
        let value = b.matrix_load(ty, Address::new(out, 0u32), 8u32.into(), true);
        let address = Address::new(shared(b, "tile", 256), 0u32);
        b.push(Op::MatrixStore { value, address, stride: 8u32.into(), row_major: true });
    }));
}

#[test]
fn workgroups_find_their_place_in_the_grid() {
    let kernel = kernel(|b, out, _| {
        let (id, count) = (b.builtin(Builtin::WorkgroupId(1)), b.builtin(Builtin::WorkgroupCount(1)));
        b.store(Address::new(out, id), MemoryType::U32, count);
    });
    assert_snapshot!("split_grid", legal_for(kernel.clone(), |target| target.layout.grid = GridMode::Split));
    assert_snapshot!("folded_grid", legal_for(kernel, |target| target.layout.grid = GridMode::Folded));
}

#[test]
fn later_memories_take_over_bytes_and_zero_them() {
    let kernel = kernel(|b, _, i| {
        phase(b, "large", 768, i);
        let kept = phase(b, "kept", 256, i);
        phase(b, "last", 400, i);
        b.load(Address::new(kept, i), MemoryType::U32);
    });
    assert_snapshot!(legal_for(kernel, |target| target.shared_bytes = 1024));
}

#[test]
fn memories_share_only_where_it_is_safe_and_worth_it() {
    let bytes = |limit, build: fn(&mut Builder, Operand)| shared_bytes(&kernel(|b, _, i| build(b, i)), limit);
    fn twice<const BYTES: u32>(b: &mut Builder, i: Operand) {
        phase(b, "first", BYTES, i);
        phase(b, "second", BYTES, i);
    }
    assert_eq!(bytes(1 << 16, twice::<8192>), 8192);
    assert_eq!((bytes(512, twice::<256>), bytes(511, twice::<256>)), (512, 256));

    let in_a_loop = |b: &mut Builder, i| b.for_loop(2u32, |b, _, _| twice::<256>(b, i));
    let before_a_return = |b: &mut Builder, i| b.scope(|b, _| twice::<256>(b, i));
    let in_a_divergent_branch = |b: &mut Builder, i| {
        let (first, second, is_low) = (shared(b, "first", 256), shared(b, "second", 256), b.binary(Less, i, 9u32));
        b.if_then(is_low, |b| {
            [first, second].into_iter().for_each(|it| b.store(Address::new(it, i), MemoryType::U32, i))
        });
    };
    let with_a_broadcast = |b: &mut Builder, i| {
        twice::<256>(b, i);
        b.broadcast(i);
    };
    assert_eq!([bytes(0, in_a_loop), bytes(0, before_a_return)], [512, 256]);
    assert_eq!([bytes(0, in_a_divergent_branch), bytes(0, with_a_broadcast)], [512, 272]);
}

#[test]
fn long_copies_and_fills_become_loops() {
    let kernel = kernel(|b, out, i| {
        let (local, cell) = (b.memory("local", Space::Private { bytes: 1204 }, 4), MemoryType::U32);
        let results: Vec<_> = (0..301).map(|_| b.kernel.add_value(Scalar::U32)).collect();
        let values: Vec<_> = results.iter().map(|&result| Operand::from(result)).collect();
        b.push(Op::Load { results, address: Address::new(local, 0u32), cell });
        b.push(Op::Store { address: Address::new(local, 0u32), cell, values: vec![values[7]; 300] });
        b.push(Op::Store { address: Address::new(out, i), cell, values: values[1..].to_vec() });
    });
    assert_snapshot!(legal_for(kernel, |_| {}));
}
