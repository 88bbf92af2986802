//! What the passes make together: what is unrolled, what lives in registers, and what is kept for the checks.

use super::idioms::{count, start};
use crate::BinaryOp::*;
use crate::*;
use insta::assert_snapshot;

const FLOAT: MemoryType = MemoryType { ty: Scalar::F32, bytes: 4 };

fn loops(kernel: &Kernel) -> usize {
    count!(kernel, Op::For { .. } | Op::Loop { .. })
}

/// The main loop of a matrix product with 16 by 8 sums for each invocation.
fn matrix_product() -> Builder {
    let mut b = start(128);
    let (output, len) = b.slice();
    let tile = b.memory("", Space::Shared { bytes: 4 * 8 * 256, racy: false }, 4);
    let [sums, left, right] = [128, 16, 8].map(|cells| b.memory("", Space::Private { bytes: 4 * cells }, 4));
    let local = b.builtin(Builtin::LocalIndex);
    let (row, column) = (b.binary(Divide, local, 16u32), b.binary(Remainder, local, 16u32));
    let flat = |b: &mut Builder, outer: Operand, width: u32, inner: Operand| {
        let start = b.binary(Multiply, outer, width);
        b.binary(Add, start, inner)
    };
    b.for_loop(512u32, |b, _, _| {
        b.for_loop(8u32, |b, step, _| {
            for (registers, cells, owner) in [(left, 16, row), (right, 8, column)] {
                b.for_loop(cells, |b, i, _| {
                    let within = flat(b, owner, cells, i);
                    let index = flat(b, step, 256, within);
                    let (from, address) =
                        (b.checked_address(tile, index, 8 * 256u32), b.checked_address(registers, i, cells));
                    let values = vec![b.load(from, FLOAT)];
                    b.push(Op::Store { address, cell: FLOAT, values });
                });
            }
            b.for_loop(16u32, |b, i, _| {
                b.for_loop(8u32, |b, j, _| {
                    let index = flat(b, i, 8, j);
                    let addresses = [
                        b.checked_address(left, i, 16u32),
                        b.checked_address(right, j, 8u32),
                        b.checked_address(sums, index, 128u32),
                    ];
                    let [x, y, sum] = addresses.map(|address| b.load(address, FLOAT));
                    let values = vec![b.compute(Scalar::F32, Expression::MulAdd(x, y, sum))];
                    b.push(Op::Store { address: addresses[2], cell: FLOAT, values });
                });
            });
        });
        b.barrier();
    });
    b.for_loop(128u32, |b, i, _| {
        let (from, address) = (b.checked_address(sums, i, 128u32), b.checked_address(output, i, len));
        let values = vec![b.load(from, FLOAT)];
        b.push(Op::Store { address, cell: FLOAT, values });
    });
    b
}

#[test]
fn a_matrix_product_is_straight_code_on_registers_inside_one_loop() {
    let kernel = matrix_product().specialized(&Specialization::default());
    assert_eq!((loops(&kernel), kernel.memories.len(), kernel.variables.len()), (1, 2, 128));
    let Some(body) = kernel.body.iter().find_map(|statement| statement.op.blocks().next()) else { panic!() };
    let body = Kernel { body: body.clone(), ..kernel };
    assert_eq!(count!(body, Op::Let(_, Expression::MulAdd(..))), 1024);
    assert_eq!(count!(body, Op::Let(..)), 1024 + 2, "one base for each factor");
    assert_eq!(count!(body, Op::Load { address, .. } if address.guard == true.into()), 8 * 24);
    assert_eq!(count!(body, Op::Set(..)), 128);
    assert_eq!(count!(body, Op::Check { .. } | Op::If { .. }), 0);
}

#[test]
fn simplifying_leaves_loops_rolled() {
    assert_eq!(loops(&matrix_product().simplified()), 7);
}

#[test]
fn a_doubling_loop_unrolls_once_its_limit_is_known() {
    for (sizes, expected) in [((32, 32), (0, 5)), ((4, 128), (1, 1))] {
        let mut b = start(256);
        let (step, limit) = (b.variable("", 1u32), b.builtin(Builtin::SubgroupSize));
        let below = |b: &mut Builder| {
            let step = b.get(step);
            b.binary(Less, step, limit)
        };
        b.while_loop(below, |b| {
            let old = b.get(step);
            let new = b.binary(Multiply, old, 2u32);
            b.set(step, new);
            b.barrier();
        });
        let kernel = b.specialized(&Specialization { subgroup_sizes: Some(sizes), ..Specialization::default() });
        assert_eq!((loops(&kernel), count!(kernel, Op::Barrier)), expected);
    }
}

#[test]
fn the_iterations_of_a_tile_load_share_one_row_and_one_column() {
    let mut b = start(64);
    let tile = b.memory("", Space::Shared { bytes: 4 * 16 * 17, racy: false }, 4);
    let local = b.builtin(Builtin::LocalIndex);
    b.for_loop(4u32, |b, iteration, _| {
        let skipped = b.binary(Multiply, iteration, 64u32);
        let item = b.binary(Add, local, skipped);
        let (row, column) = (b.binary(Divide, item, 16u32), b.binary(Remainder, item, 16u32));
        let start = b.binary(Multiply, row, 17u32);
        let index = b.binary(Add, start, column);
        b.touch(tile, index, 16 * 17u32);
    });
    let kernel = b.specialized(&Specialization::default());
    assert_snapshot!(kernel);
}

#[test]
fn an_index_that_may_wrap_keeps_its_constant() {
    let mut b = start(1);
    let ((data, len), i) = (b.slice(), b.parameter("p", Scalar::U32, false));
    let index = b.binary(Add, i, 1u32);
    b.touch(data, index, len);
    assert_snapshot!(b.specialized(&Specialization::default()));
}

#[test]
fn what_only_the_executor_looks_at_is_kept_for_it_alone() {
    for wanted in [false, true] {
        let mut b = start(1);
        let ((memory, len), index) = (b.slice(), b.parameter("p", Scalar::U32, false));
        let inside = b.binary(Less, index, len);
        b.check(CheckKind::UncheckedBounds, inside, &[index, len]);
        b.load(Address { memory, index, offset: 0, guard: true.into() }, MemoryType::U32);
        b.push(Op::Overflow { op: Add, left: index, right: len, bits: 32 });
        let kernel =
            b.specialized(&Specialization { for_executor: wanted, overflow_checks: wanted, ..Default::default() });
        let kept = count!(kernel, Op::Check { .. } | Op::Load { .. } | Op::Overflow { .. });
        assert_eq!(kept, if wanted { 3 } else { 0 });
    }
}

#[test]
fn a_branch_that_is_ruled_out_takes_its_types_and_memory_with_it() {
    let mut b = start(1);
    let (data, len) = b.slice();
    let scratch = b.memory("", Space::Shared { bytes: 4, racy: false }, 4);
    let precise = b.parameter("p", Scalar::Bool, true);
    b.if_then(precise, |b| {
        let wide = b.unary(UnaryOp::Convert(Scalar::F64), len);
        b.print(&[wide]);
        b.touch(scratch, 0u32, 1u32);
    });
    b.touch(data, 0u32, len);
    let kernel = b.specialized(&Specialization { values: vec![0], ..Specialization::default() });
    assert!(!kernel.values.contains(&Scalar::F64.into()));
    assert_eq!((kernel.memories.len(), kernel.parameters.len()), (1, 1));
}

#[test]
fn a_workgroup_size_is_worked_out_or_refused() {
    let mut b = start(1);
    b.parameter("p", Scalar::U32, false);
    b.parameter("p", Scalar::U32, true);
    b.kernel.workgroup_size[1] =
        Extent::Binary(Multiply, Extent::Parameter(ParameterId(1)).into(), Extent::Fixed(4).into());
    let size = |value| {
        let settings = Specialization { values: vec![value], ..Specialization::default() };
        specialize(&b.kernel, &settings).map(|kernel| kernel.fixed_workgroup_size())
    };
    assert_eq!(size(8), Ok(Some([1, 32, 1])));
    assert_eq!(
        [size(0), size((1 << 30) + 1)],
        [Err(SpecializeError::WorkgroupSize), Err(SpecializeError::WorkgroupSize)]
    );
}

#[test]
fn ranges_follow_a_variable_round_a_loop() {
    let mut b = start(64);
    let (iterations, local) = (b.parameter("p", Scalar::U32, false), b.builtin(Builtin::LocalIndex));
    let start = b.binary(Multiply, local, 4u32);
    let (position, mut seen) = (b.variable("", start), start);
    b.for_loop(iterations, |b, _, _| {
        seen = b.get(position);
        let next = b.binary(Add, seen, 256u32);
        b.set(position, next);
    });
    let ranges = Ranges::of(&b.kernel);
    assert_eq!((ranges.divisor(seen), ranges.divisor(iterations), ranges.max(start)), (4, 1, 252));
}

#[test]
fn constants_are_evaluated_unless_they_panic_or_depend_on_the_launch() {
    let sum_below = |limit: fn(&mut Builder) -> Operand| {
        let mut b = start(1);
        let (sum, limit) = (b.variable("", 0u32), limit(&mut b));
        b.for_loop(limit, |b, i, _| {
            let (old, small) = (b.get(sum), b.binary(Less, i, 100u32));
            b.check(CheckKind::Panic, small, &[]);
            let new = b.binary(Add, old, i);
            b.set(sum, new);
        });
        let sum = b.get(sum);
        b.print(&[sum]);
        evaluate_constants(&b.kernel)
    };
    assert_eq!(sum_below(|_| 100u32.into()), Some(vec![4950u32.into()]));
    assert_eq!(sum_below(|_| 101u32.into()), None);
    assert_eq!(sum_below(|b| b.builtin(Builtin::LocalIndex)), None);
}

#[test]
fn a_byte_stored_inside_a_word_changes_that_word() {
    let mut b = start(1);
    let memory = b.memory("", Space::Private { bytes: 4 }, 1);
    let at = |byte: u32| Address { memory, index: byte.into(), offset: 0, guard: true.into() };
    b.push(Op::Store { address: at(0), cell: MemoryType::U32, values: vec![0x1111_1111u32.into()] });
    b.push(Op::Store { address: at(1), cell: MemoryType { ty: Scalar::U32, bytes: 1 }, values: vec![0x22u32.into()] });
    let word = b.load(at(0), MemoryType::U32);
    b.print(&[word]);
    assert_eq!(evaluate_constants(&b.simplified()), Some(vec![0x1111_2211u32.into()]));
}

#[test]
fn a_subtracted_constant_is_not_divided_as_a_large_one() {
    let mut b = start(1);
    b.for_loop(9u32, |b, i, _| {
        let last = b.binary(Equal, i, 8u32);
        let at_least = b.binary(Max, i, 4u32);
        let lowered = b.binary(Subtract, at_least, 4u32);
        let quotient = b.binary(Divide, lowered, 4u32);
        b.if_then(last, |b| b.print(&[quotient]));
    });
    assert_eq!(evaluate_constants(&b.simplified()), Some(vec![1u32.into()]));
}

#[test]
fn a_pipeline_takes_the_shared_memory_that_its_specialised_values_reach() {
    let bytes_with = |pitch: u64| {
        let mut b = start(64);
        let tile = b.memory("", Space::Shared { bytes: 4096, racy: false }, 4);
        let (step, local) = (b.parameter("p", Scalar::U32, true), b.builtin(Builtin::LocalIndex));
        let index = b.binary(Multiply, local, step);
        b.touch(tile, index, 1024u32);
        let kernel = b.specialized(&Specialization { values: vec![pitch], for_executor: true, ..Default::default() });
        kernel.memories.iter().find_map(|memory| match memory.space {
            Space::Shared { bytes, .. } => Some(bytes),
            _ => None,
        })
    };
    assert_eq!([1, 3, 17, u32::MAX.into()].map(bytes_with), [256, 768, 4096, 4096].map(Some));
}

#[test]
fn a_temporary_does_not_make_an_outer_loop_unroll() {
    let mut b = start(1);
    let array = b.memory("", Space::Private { bytes: 16 }, 4);
    let (n, swapped) = (b.parameter("p", Scalar::U32, false), b.parameter("p", Scalar::Bool, true));
    let iterations = b.binary(Remainder, n, 8u32);
    b.for_loop(iterations, |b, _, _| {
        b.for_loop(4u32, |b, i, _| {
            let index = b.variable("", i);
            b.if_then(swapped, |b| {
                let mirrored = b.binary(Subtract, 3u32, i);
                b.set(index, mirrored);
                b.barrier();
            });
            let index = b.get(index);
            let address = b.checked_address(array, index, 4u32);
            let value = b.load(address, MemoryType::U32);
            b.print(&[value]);
        });
    });
    let kernel = b.specialized(&Specialization { values: vec![1], ..Specialization::default() });
    assert_eq!((loops(&kernel), kernel.memories.len()), (1, 0));
}
