//! Kernels written directly in IR, for what the language cannot say. `tests/debugging` has the rest.

use crate::*;
use kernel_ir::{BinaryOp::*, *};

/// Builds a kernel over two writable views of `u32`.
struct Sketch(Kernel);

const WORD: MemoryType = MemoryType { ty: Scalar::U32, bytes: 4 };
const BYTE: MemoryType = MemoryType { ty: Scalar::U32, bytes: 1 };

fn at(memory: u32, byte: impl Into<Operand>) -> Address {
    Address { memory: MemoryId(memory), index: byte.into(), offset: 0, guard: true.into() }
}

impl Sketch {
    fn new(lanes: u32) -> Self {
        let mut kernel = Kernel::default();
        kernel.workgroup_size[0] = Extent::Fixed(lanes);
        for name in ["a", "b"] {
            let space = Space::Buffer { writable: true, single: false };
            kernel.add_memory(Memory {
                name: name.into(),
                location: LocationId(0),
                space,
                unit: 1,
                element_bytes: 4,
                shape: Vec::new(),
            });
        }
        Self(kernel)
    }

    fn push(&mut self, op: Op) {
        let statement = self.0.add_statement(LocationId(0), op);
        self.0.body.push(statement);
    }

    fn define(&mut self, ty: impl Into<Type>, op: impl FnOnce(ValueId) -> Op) -> Operand {
        let value = self.0.add_value(ty);
        self.push(op(value));
        value.into()
    }

    fn builtin(&mut self, builtin: Builtin) -> Operand {
        self.define(Scalar::U32, |value| Op::Let(value, Expression::Builtin(builtin)))
    }

    fn op(&mut self, op: BinaryOp, a: impl Into<Operand>, b: impl Into<Operand>) -> Operand {
        self.define(op.result(Scalar::U32), |value| Op::Let(value, Expression::Binary(op, a.into(), b.into())))
    }

    fn block(&mut self, fill: impl FnOnce(&mut Self)) -> Block {
        let outer = std::mem::take(&mut self.0.body);
        fill(self);
        std::mem::replace(&mut self.0.body, outer)
    }

    fn when(&mut self, condition: Operand, fill: impl FnOnce(&mut Self)) {
        let accept = self.block(fill);
        self.push(Op::If { condition, accept, reject: Vec::new() });
    }

    fn store(&mut self, memory: u32, element: Operand, value: Operand) {
        let address = at(memory, self.op(Multiply, element, 4u32));
        self.push(Op::Store { address, cell: WORD, values: vec![value] });
    }

    /// Runs it on one buffer, of which the second view starts at element `second`.
    fn run(&self, words: &mut [u32], second: usize, workgroups: u32, options: &Options) -> Option<FaultKind> {
        let mut bytes: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
        let views =
            [0, second].map(|start| View { buffer: 0, byte_offset: 4 * start, len: (words.len() - start) as u32 });
        let buffers = &mut [Bytes::Write(&mut bytes)];
        let launch = Launch { scalars: &[], buffers, views: &views, workgroups: [workgroups, 1, 1] };
        let outcome = Program::new(self.0.clone(), Some(8)).run(launch, options);
        words.iter_mut().zip(bytes.as_chunks().0).for_each(|(word, bytes)| *word = u32::from_le_bytes(*bytes));
        outcome.fault.map(|fault| fault.kind)
    }
}

#[test]
fn lanes_leave_loops_and_scopes_one_by_one() {
    let mut k = Sketch::new(200);
    let (sum, label, skip) = (k.0.add_variable("sum", Scalar::U32), k.0.add_label(), k.0.add_label());
    let (lane, index) = (k.builtin(Builtin::LocalIndex), k.0.add_value(Scalar::U32));
    let count = k.op(Remainder, lane, 13u32);
    let body = k.block(|k| {
        let body = k.block(|k| {
            let mixed = k.op(Xor, lane, index);
            let (low, far) = (k.op(And, mixed, 3u32), k.op(Equal, mixed, 70u32));
            let skipped = k.op(Equal, low, 0u32);
            let accept = k.block(|k| k.push(Op::Break(skip)));
            let reject = k.block(|k| k.when(far, |k| k.push(Op::Break(label))));
            k.push(Op::If { condition: skipped, accept, reject });
            let old = k.define(Scalar::U32, |value| Op::Get(value, sum));
            let new = k.op(Add, old, mixed);
            k.push(Op::Set(sum, new));
        });
        k.push(Op::Scope { label: skip, body });
    });
    k.push(Op::For { label, index, count, body });
    k.push(Op::Barrier);
    let total = k.define(Scalar::U32, |value| Op::Get(value, sum));
    k.store(0, lane, total);

    let mut words = [0; 200];
    assert_eq!(k.run(&mut words, 0, 1, &Options::default()), None);
    let expected = |lane: u32| (0..lane % 13).map(|i| lane ^ i).take_while(|&x| x != 70).filter(|x| x & 3 != 0).sum();
    assert_eq!(words, std::array::from_fn(|lane| -> u32 { expected(lane as u32) }));
}

#[test]
fn overlapping_views_of_one_buffer_race() {
    let mut k = Sketch::new(4);
    let lane = k.builtin(Builtin::LocalIndex);
    k.store(0, lane, lane);
    k.store(1, lane, lane);
    assert_eq!(k.run(&mut [0; 8], 4, 1, &Options::default()), None);
    let Some(FaultKind::Race { element, earlier, .. }) = k.run(&mut [0; 8], 3, 1, &Options::default()) else {
        panic!("no race");
    };
    assert_eq!((&*element, earlier.invocation.local_index), ("b[0]", 3));
}

#[test]
fn a_word_races_with_each_of_its_bytes_but_they_do_not_with_each_other() {
    let mut k = Sketch::new(4);
    let lane = k.builtin(Builtin::LocalIndex);
    k.push(Op::Store { address: at(0, lane), cell: BYTE, values: vec![lane] });
    let mut words = [0];
    assert_eq!((k.run(&mut words, 0, 1, &Options::default()), words), (None, [0x0302_0100]));
    let first = k.op(Equal, lane, 0u32);
    k.when(first, |k| {
        k.define(Scalar::U32, |value| Op::Load { results: vec![value], address: at(0, 0u32), cell: WORD });
    });
    assert!(matches!(k.run(&mut words, 0, 1, &Options::default()), Some(FaultKind::Race { .. })));
}

#[test]
fn waiting_for_a_later_workgroup_is_a_fault_only_when_checking() {
    let mut k = Sketch::new(1);
    let label = k.0.add_label();
    let atomic = |op| move |result| Op::Atomic { result, op, address: at(0, 0u32), value: 1u32.into() };
    k.define(Scalar::U32, atomic(AtomicOp::Add));
    let body = k.block(|k| {
        let arrived = k.define(Scalar::U32, atomic(AtomicOp::Load));
        let all = k.op(Equal, arrived, 5u32);
        k.when(all, |k| k.push(Op::Break(label)));
    });
    k.push(Op::Loop { label, body });
    let (plain, stuck) = (
        Options { find_races: false, ..Options::default() },
        Some(FaultKind::NoProgress { waits_on: Some("a".into()), iteration_limit: None }),
    );
    assert_eq!(k.run(&mut [0], 0, 5, &Options::default()), stuck);
    assert_eq!(k.run(&mut [0], 0, 5, &plain), None);
    assert_eq!(k.run(&mut [0], 0, 4, &plain), stuck);
}

#[test]
fn each_subgroup_has_its_own_matrix() {
    let mut k = Sketch::new(16);
    let ty = |role| Type::Matrix(MatrixType { rows: 8, columns: 8, half: false, role });
    let (subgroup, stride) = (k.builtin(Builtin::SubgroupId), 8u32.into());
    let start = k.op(Multiply, subgroup, 256u32);
    let load = |row_major| move |result| Op::MatrixLoad { result, address: at(0, start), stride, row_major };
    let (a, b) = (k.define(ty(MatrixRole::A), load(true)), k.define(ty(MatrixRole::B), load(false)));
    let c = k.define(ty(MatrixRole::C), |value| Op::Let(value, Expression::MatrixZero));
    let value = k.define(ty(MatrixRole::C), |value| Op::Let(value, Expression::MatrixMulAdd(a, b, c)));
    k.push(Op::MatrixStore { value, address: at(1, start), stride, row_major: true });

    let mut words: [u32; 256] = std::array::from_fn(|i| (i as f32).to_bits());
    assert_eq!(k.run(&mut words, 128, 1, &Options::default()), None);
    for (i, &word) in words[128..].iter().enumerate() {
        let (row, column) = (i / 8 * 8, i / 64 * 64 + i % 8 * 8);
        assert_eq!(f32::from_bits(word), (0..8).map(|k| ((row + k) * (column + k)) as f32).sum::<f32>());
    }
    assert!(matches!(k.run(&mut words, 132, 1, &Options::default()), Some(FaultKind::BadIndex { .. })));
    assert!(matches!(k.run(&mut words, 127, 1, &Options::default()), Some(FaultKind::Panic { .. })), "misaligned");
}
