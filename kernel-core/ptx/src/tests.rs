//! Snapshots of what is particular to PTX. `.ci/ptxas` assembles every pipeline of the other tests, and only a card
//! can run them.

use super::*;
use kernel_ir::abi::{GridMode, LaunchLayout};
use kernel_ir::legalize::legalize;
use kernel_ir::{Address, BinaryOp, Builder, Builtin, MemoryId, MemoryType, Op, Operand, Scalar, SubgroupOp};

/// A kernel with one aligned output, which `body` gets with the invocation's index.
fn module(invocations: u32, grid: GridMode, body: impl FnOnce(&mut Builder, MemoryId, Operand)) -> Module {
    let mut b = Builder::new("test<u32, 4>", [invocations, 1, 1]);
    let (out, me) = (b.buffer("out", true, 4), b.builtin(Builtin::LocalIndex));
    body(&mut b, out, me);
    let kernel = b.finish();
    let mut layout = LaunchLayout { grid, ..LaunchLayout::plain(&kernel) };
    layout.views[0].aligned = true;
    let target = Architecture::Sm80.target(layout);
    emit(&legalize(kernel, &target).unwrap(), &target, Architecture::Sm80).unwrap()
}

fn store_total(b: &mut Builder, out: MemoryId, me: Operand) {
    let total = b.subgroup(SubgroupOp::Reduce(BinaryOp::Add), me);
    b.store(Address::new(out, me), MemoryType::U32, total);
}

#[test]
fn a_mask_is_constant_only_where_whole_subgroups_arrive() {
    let is_constant = |invocations, limit: u32| {
        let module = module(invocations, GridMode::Whole, |b, out, me| {
            let is_early = b.binary(BinaryOp::Less, me, limit);
            b.if_then(is_early, |b| store_total(b, out, me));
        });
        module.text.lines().find(|line| line.contains("redux")).unwrap().ends_with(", 4294967295;")
    };
    assert_eq!([is_constant(128, 64), is_constant(128, 65), is_constant(100, 64)], [true, false, false]);
}

#[test]
fn lanes_that_break_out_of_a_loop_leave_its_mask() {
    let module = module(32, GridMode::Whole, |b, out, me| {
        b.for_loop(8u32, |b, index, label| {
            let is_done = b.binary(BinaryOp::Less, me, index);
            b.break_if(is_done, label);
            store_total(b, out, me);
        });
        store_total(b, out, me);
    });
    insta::assert_snapshot!(module.text);
}

#[test]
fn variables_change_registers_only_on_the_way_to_a_join() {
    let module = module(32, GridMode::Whole, |b, out, me| {
        let [first, second] = [me, 7u32.into()].map(|start| b.variable("", start));
        b.for_loop(me, |b, _, label| {
            let [old_first, old_second] = [first, second].map(|variable| b.get(variable));
            b.set(first, old_second);
            b.set(second, old_first);
            let word = b.load(Address::new(out, old_first), MemoryType::U32);
            let is_done = b.binary(BinaryOp::Less, word, old_second);
            b.break_if(is_done, label);
        });
        let last = b.get(first);
        b.store(Address::new(out, me), MemoryType::U32, last);
    });
    insta::assert_snapshot!(module.text);
}

#[test]
fn accesses_are_as_wide_as_their_alignment_allows() {
    let module = module(32, GridMode::Whole, |b, out, me| {
        b.kernel.memories[out.index()].unit = 2;
        let (index, cell) = (b.binary(BinaryOp::Multiply, me, 32u32), MemoryType { ty: Scalar::I32, bytes: 2 });
        let results: Vec<_> = (0..11).map(|_| b.kernel.add_value(Scalar::I32)).collect();
        let values = results.iter().map(|&result| result.into()).collect();
        b.push(Op::Load { results, address: Address::new(out, index), cell });
        b.push(Op::Store { address: Address { offset: 14, ..Address::new(out, index) }, cell, values });
    });
    insta::assert_snapshot!(module.text);
}

#[test]
fn blocks_share_out_a_folded_grid() {
    let module = module(32, GridMode::Folded, |b, out, _| {
        let workgroup = b.builtin(Builtin::WorkgroupId(1));
        b.store(Address::new(out, workgroup), MemoryType::U32, 1u32);
    });
    assert_eq!(module.interface.arguments, [Argument::Grid, Argument::View(0)]);
    insta::assert_snapshot!(module.text);
}

#[test]
fn a_kernel_that_may_overlap_another_waits_first() {
    let mut b = Builder::new("copy", [512, 1, 1]);
    let (from, to) = (b.buffer("from", false, 4), b.buffer("to", true, 4));
    let word = b.load(Address::new(from, 0u32), MemoryType::U32);
    b.store(Address::new(to, 0u32), MemoryType::U32, word);
    let kernel = b.finish();
    let layout = LaunchLayout { grid: GridMode::Folded, resident_workgroups: Some(3), ..LaunchLayout::plain(&kernel) };
    let [old, new] = [Architecture::Sm75, Architecture::Sm90a].map(|architecture| {
        let target = architecture.target(layout.clone());
        emit(&legalize(kernel.clone(), &target).unwrap(), &target, architecture).unwrap()
    });
    assert!(!old.interface.may_overlap && old.text.contains(".nc") && old.text.contains(".minnctapersm 2"));
    assert!(new.interface.may_overlap && !new.text.contains(".nc") && new.text.contains(".minnctapersm 3"));
    assert!(new.text.find("griddepcontrol.wait").unwrap() < new.text.find("ld.").unwrap());
}

#[test]
fn the_fields_of_a_struct_are_one_load() {
    let loads = |whole_vectors, fields: &[u32]| {
        let mut b = Builder::new("fields", [32, 1, 1]);
        let (out, me) = (b.buffer("out", true, 4), b.builtin(Builtin::LocalIndex));
        let index = b.binary(BinaryOp::Multiply, me, 8u32);
        let field = |offset| Address { offset, ..Address::new(out, index) };
        let values = fields.iter().map(|&offset| b.load(field(offset), MemoryType::U32)).collect();
        b.push(Op::Store { address: field(0), cell: MemoryType::U32, values });
        b.load(field(fields[0]), MemoryType::U32);
        let kernel = b.finish();
        let mut target = Architecture::Sm80.target(LaunchLayout::plain(&kernel));
        (target.layout.views[0].aligned, target.layout.buffers[0].whole_vectors) = (true, whole_vectors);
        let text = emit(&legalize(kernel, &target).unwrap(), &target, Architecture::Sm80).unwrap().text;
        let widths = text.lines().filter(|line| line.contains("ld.global")).map(|line| line.matches("%r").count());
        widths.collect::<Vec<_>>()
    };
    // The last load of each is the one after the store.
    assert_eq!(loads(true, &[2, 0, 5]), [4, 1, 1]);
    assert_eq!(loads(false, &[3, 0, 5, 4]), [4, 2, 1]);
    // A fourth word could be past the end of the buffer.
    assert_eq!(loads(false, &[2, 0, 1]), [2, 1, 1]);
}

#[test]
fn parameters_past_the_limit_are_refused() {
    let mut b = Builder::new("many", [1; 3]);
    let out = b.buffer("out", true, 4);
    for index in 0..1024u32 {
        let word = b.parameter("word", Scalar::U32, false);
        b.store(Address::new(out, index), MemoryType::U32, word);
    }
    let kernel = b.finish();
    let target = Architecture::Sm75.target(LaunchLayout::plain(&kernel));
    let error = emit(&legalize(kernel, &target).unwrap(), &target, Architecture::Sm75).unwrap_err();
    assert!(error.to_string().contains("allows 4096"), "{error}");
}
