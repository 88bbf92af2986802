//! Kernels written directly in IR, for what the language cannot say. `tests/debugging` has the rest.

mod fast_paths;

use crate::*;
use kernel_ir::{BinaryOp::*, *};

const BYTE: MemoryType = MemoryType { ty: Scalar::U32, bytes: 1 };

fn at(memory: u32, byte: impl Into<Operand>) -> Address {
    Address::new(MemoryId(memory), byte)
}

/// Starts a kernel over two writable views of `u32`, whose addresses count bytes.
fn start(lanes: u32) -> Builder {
    let mut b = Builder::new("test", [lanes, 1, 1]);
    for name in ["a", "b"] {
        let view = b.buffer(name, true, 1);
        b.kernel.memories[view.index()].element_bytes = 4;
    }
    b
}

fn store(b: &mut Builder, memory: u32, element: Operand, value: Operand) {
    let address = at(memory, b.binary(Multiply, element, 4u32));
    b.store(address, MemoryType::U32, value);
}

/// Runs the kernel so far on one buffer, of which the second view starts at element `second`.
fn run(b: &Builder, words: &mut [u32], second: usize, workgroups: u32, options: &Options) -> Option<FaultKind> {
    assert_eq!(verify(&b.kernel), Ok(()));
    let mut bytes: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
    let views = [0, second].map(|start| View { buffer: 0, byte_offset: 4 * start, len: (words.len() - start) as u32 });
    let buffers = &mut [Bytes::Write(&mut bytes)];
    let launch = Launch { scalars: &[], buffers, views: &views, workgroups: [workgroups, 1, 1] };
    let outcome = Program::new(b.kernel.clone(), Some(8)).run(launch, options);
    words.iter_mut().zip(bytes.as_chunks().0).for_each(|(word, bytes)| *word = u32::from_le_bytes(*bytes));
    outcome.fault.map(|fault| fault.kind)
}

#[test]
fn lanes_leave_loops_and_scopes_one_by_one() {
    let mut b = start(200);
    let (sum, lane) = (b.variable("sum", 0u32), b.builtin(Builtin::LocalIndex));
    let count = b.binary(Remainder, lane, 13u32);
    b.for_loop(count, |b, index, done| {
        b.scope(|b, skip| {
            let mixed = b.binary(Xor, lane, index);
            let (low, far) = (b.binary(And, mixed, 3u32), b.binary(Equal, mixed, 70u32));
            let skipped = b.binary(Equal, low, 0u32);
            b.if_else(skipped, |b| b.push(Op::Break(skip)), |b| b.break_if(far, done));
            let old = b.get(sum);
            let new = b.binary(Add, old, mixed);
            b.set(sum, new);
        });
    });
    b.barrier();
    let total = b.get(sum);
    store(&mut b, 0, lane, total);

    let mut words = [0; 200];
    assert_eq!(run(&b, &mut words, 0, 1, &Options::default()), None);
    let expected = |lane: u32| (0..lane % 13).map(|i| lane ^ i).take_while(|&x| x != 70).filter(|x| x & 3 != 0).sum();
    assert_eq!(words, std::array::from_fn(|lane| -> u32 { expected(lane as u32) }));
}

#[test]
fn overlapping_views_of_one_buffer_race() {
    let mut b = start(4);
    let lane = b.builtin(Builtin::LocalIndex);
    store(&mut b, 0, lane, lane);
    store(&mut b, 1, lane, lane);
    assert_eq!(run(&b, &mut [0; 8], 4, 1, &Options::default()), None);
    let Some(FaultKind::Race { element, earlier, .. }) = run(&b, &mut [0; 8], 3, 1, &Options::default()) else {
        panic!("no race");
    };
    assert_eq!((&*element, earlier.invocation.local_index), ("b[0]", 3));
}

#[test]
fn a_word_races_with_each_of_its_bytes_but_they_do_not_with_each_other() {
    let mut b = start(4);
    let lane = b.builtin(Builtin::LocalIndex);
    b.push(Op::Store { address: at(0, lane), cell: BYTE, values: vec![lane] });
    let mut words = [0];
    assert_eq!((run(&b, &mut words, 0, 1, &Options::default()), words), (None, [0x0302_0100]));
    let first = b.binary(Equal, lane, 0u32);
    b.if_then(first, |b| _ = b.load(at(0, 0u32), MemoryType::U32));
    assert!(matches!(run(&b, &mut words, 0, 1, &Options::default()), Some(FaultKind::Race { .. })));
}

#[test]
fn waiting_for_a_later_workgroup_is_a_fault_only_when_checking() {
    let mut b = start(1);
    b.atomic(AtomicOp::Add, at(0, 0u32), 1u32);
    b.repeat(|b, label| {
        let arrived = b.atomic(AtomicOp::Load, at(0, 0u32), 0u32);
        let all = b.binary(Equal, arrived, 5u32);
        b.break_if(all, label);
    });
    let (plain, stuck) = (
        Options { find_races: false, ..Options::default() },
        Some(FaultKind::NoProgress { waits_on: Some("a".into()), iteration_limit: None }),
    );
    assert_eq!(run(&b, &mut [0], 0, 5, &Options::default()), stuck);
    assert_eq!(run(&b, &mut [0], 0, 5, &plain), None);
    assert_eq!(run(&b, &mut [0], 0, 4, &plain), stuck);
}

#[test]
fn each_subgroup_has_its_own_matrix() {
    let mut b = start(16);
    let ty = |role| MatrixType { rows: 8, columns: 8, half: false, role };
    let (subgroup, stride) = (b.builtin(Builtin::SubgroupId), 8u32.into());
    let first = b.binary(Multiply, subgroup, 256u32);
    let [left, right] = [(MatrixRole::A, true), (MatrixRole::B, false)]
        .map(|(role, row_major)| b.matrix_load(ty(role), at(0, first), stride, row_major));
    let zero = b.compute(Type::Matrix(ty(MatrixRole::C)), Expression::MatrixZero);
    let value = b.matrix_mul_add(left, right, zero);
    b.push(Op::MatrixStore { value, address: at(1, first), stride, row_major: true });

    let mut words: [u32; 256] = std::array::from_fn(|i| (i as f32).to_bits());
    assert_eq!(run(&b, &mut words, 128, 1, &Options::default()), None);
    for (i, &word) in words[128..].iter().enumerate() {
        let (row, column) = (i / 8 * 8, i / 64 * 64 + i % 8 * 8);
        assert_eq!(f32::from_bits(word), (0..8).map(|k| ((row + k) * (column + k)) as f32).sum::<f32>());
    }
    assert!(matches!(run(&b, &mut words, 132, 1, &Options::default()), Some(FaultKind::BadIndex { .. })));
    assert!(matches!(run(&b, &mut words, 127, 1, &Options::default()), Some(FaultKind::Panic { .. })), "misaligned");
}

#[test]
fn a_value_keeps_what_its_variable_held_when_it_was_read() {
    let mut b = start(20);
    let (count, sum, lane) = (b.variable("count", 0u32), b.variable("sum", 0u32), b.builtin(Builtin::LocalIndex));
    b.set(count, lane);
    let first = b.get(count);
    // The use of `first` comes before the write in the source, but after it in the next iteration.
    b.for_loop(3u32, |b, _, _| {
        let old = b.get(sum);
        let new = b.binary(Add, old, first);
        b.set(sum, new);
        b.set(count, 100u32);
    });
    let total = b.get(sum);
    store(&mut b, 0, lane, total);
    let mut words = [0; 20];
    assert_eq!(run(&b, &mut words, 0, 1, &Options::default()), None);
    assert_eq!(words, std::array::from_fn(|lane| 3 * lane as u32));
}

/// `KERNEL_FUZZ=first..last` runs other seeds.
#[test]
fn random_kernels_leave_the_same_bytes_however_they_are_run() {
    for seed in random::seeds(60) {
        let random::RaceFree { kernel, views } = match seed % 3 {
            0 => random::for_collectives(seed, (8, 8), &[]),
            _ => random::for_memory(seed, true),
        };
        let mut random = fastrand::Rng::with_seed(seed);
        let start: Vec<Vec<u8>> = views.iter().map(|view| (0..view.bytes).map(|_| random.u8(..)).collect()).collect();
        let lens = views.iter().zip(&kernel.memories).map(|(view, memory)| view.bytes / memory.element_bytes);
        let views: Vec<_> = lens.enumerate().map(|(buffer, len)| View { buffer, byte_offset: 0, len }).collect();
        let result = |program: Program, options: Options| {
            let mut bytes = start.clone();
            let buffers = &mut bytes.iter_mut().map(|bytes| Bytes::Write(bytes)).collect::<Vec<_>>();
            let launch = Launch { scalars: &[], buffers, views: &views, workgroups: [random::WORKGROUPS, 1, 1] };
            assert_eq!(program.run(launch, &options).fault, None, "seed {seed}");
            bytes
        };
        let plain = Options { find_races: false, ..Options::default() };
        let expected = result(Program::new(kernel.clone(), Some(8)), Options { threads: 1, ..plain });
        let hostile = Options { seed: Some(seed), ..plain };
        assert!(result(Program::new(kernel.clone(), Some(8)), hostile) == expected, "seed {seed}, interleaved");
        simd::at_each_width(|| {
            for prepare in [Program::new, Program::unchecked] {
                assert!(result(prepare(kernel.clone(), Some(8)), plain.clone()) == expected, "seed {seed}");
            }
        });
    }
}
