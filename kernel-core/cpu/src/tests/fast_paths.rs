//! Random kernels with the regular indices and long expressions that chains and records are for. The generator of
//! `kernel_ir` seldom makes those.

use crate::program::Instruction;
use crate::simd::Avx2;
use crate::*;
use fastrand::Rng;
use kernel_ir::{BinaryOp::*, *};

const INPUT: MemoryId = MemoryId(0);
/// Each invocation reads and writes only its own cells of these. The first holds integers, and the second floats.
const OUTPUTS: [MemoryId; 2] = [MemoryId(1), MemoryId(2)];
const INPUT_WORDS: u32 = 1 << 14;
/// The cells that each invocation owns in an output.
const CELLS: u32 = 12;
const GRID: [u32; 3] = [5, 2, 1];

const SIZES: [[u32; 3]; 9] =
    [[64, 1, 1], [256, 1, 1], [16, 16, 1], [32, 2, 1], [8, 8, 1], [16, 2, 2], [48, 4, 1], [128, 2, 1], [40, 1, 1]];

struct Generator {
    random: Rng,
    /// The global x, the local y and z, and the workgroup's y.
    ids: [Operand; 4],
    /// The invocation's number in the launch, and how many there are.
    own: (Operand, u32),
    /// Whether an invocation's cells are neighbours. Otherwise the same cells of neighbouring invocations are.
    has_records: bool,
    shared: Option<MemoryId>,
    variables: [VariableId; 2],
    /// Values that may be read again, of each type.
    known: [Vec<Operand>; 2],
    /// The latest index into the input.
    index: Option<Operand>,
}

/// The position of a type in the arrays above.
fn kind(ty: Scalar) -> usize {
    (ty == Scalar::F32).into()
}

impl Generator {
    /// A kernel, and the words in each of its outputs. If it `races`, all its workgroups own the same cells.
    fn kernel(seed: u64, races: bool) -> (Kernel, u32) {
        let mut random = Rng::with_seed(seed);
        let size = random.choice(SIZES).unwrap();
        let mut b = Builder::new("test", size);
        for (name, writable) in [("input", false), ("integers", true), ("floats", true)] {
            let view = b.buffer(name, writable, 4);
            b.kernel.memories[view.index()].element_bytes = 4;
        }
        let [x, y, z] = [0, 1, 2].map(|axis| b.builtin(Builtin::LocalId(axis)));
        let [column, row] = [0, 1].map(|axis| if races { 0u32.into() } else { b.builtin(Builtin::WorkgroupId(axis)) });
        let x = sum(&mut b, &[(column, size[0]), (x, 1)]);
        let width = GRID[0] * size[0];
        let own = sum(&mut b, &[(x, 1), (y, width), (z, width * size[1]), (row, width * size[1] * size[2])]);
        let invocations = width * size[1] * size[2] * GRID[1];
        let variables = [b.variable("integer", 7u32), b.variable("float", 0.5f32)];
        let (ids, own, has_records) = ([x, y, z, row], (own, invocations), random.u8(..3) == 0);
        let mut this =
            Self { random, ids, own, has_records, shared: None, variables, known: Default::default(), index: None };
        if this.random.bool() {
            let shared = b.memory("shared", Space::Shared { bytes: 4 * 1024, racy: false }, 4);
            let (value, local) = (this.expression(&mut b, Scalar::U32, 2), b.builtin(Builtin::LocalIndex));
            b.store(Address::new(shared, local), MemoryType::U32, value);
            b.barrier();
            this.shared = Some(shared);
        }
        this.statements(&mut b, 2);
        for (slot, ty) in [Scalar::U32, Scalar::F32].into_iter().enumerate() {
            let (value, address) = (b.get(variables[slot]), this.own_cell(&mut b, ty, 0));
            b.store(address, MemoryType::of(ty), value);
        }
        assert_eq!(verify(&b.kernel), Ok(()));
        (b.kernel, invocations * CELLS)
    }

    fn statements(&mut self, b: &mut Builder, depth: u32) {
        let before = (self.known.clone(), self.index);
        for _ in 0..self.random.u32(2..5) {
            let ty = self.random.choice([Scalar::U32, Scalar::F32]).unwrap();
            match self.random.u8(..if depth > 0 { 10 } else { 7 }) {
                0..=2 => {
                    let (length, cell) = (self.random.choice([0, 2, 5, 40]).unwrap(), self.random.u32(1..CELLS));
                    let (value, address) = (self.expression(b, ty, length), self.own_cell(b, ty, cell));
                    b.store(address, MemoryType::of(ty), value);
                }
                3 | 4 => {
                    let value = self.expression(b, ty, 4);
                    b.set(self.variables[kind(ty)], value);
                    if self.random.bool() {
                        self.known[kind(ty)].push(value);
                    }
                }
                5 => self.records(b, ty),
                // A load that must not move past a store to its cell.
                6 => {
                    let (address, cell) = (self.own_cell(b, ty, 1), MemoryType::of(ty));
                    let (old, new) = (b.load(address, cell), self.leaf(b, ty));
                    b.store(address, cell, new);
                    let other = self.leaf(b, ty);
                    let (value, address) = (b.binary(Add, old, other), self.own_cell(b, ty, 2));
                    b.store(address, cell, value);
                }
                // The last statement to read `value` runs twice.
                7 => {
                    let value = self.expression(b, ty, 1);
                    b.for_loop(2u32, |b, _, _| {
                        self.statements(b, depth - 1);
                        b.set(self.variables[kind(ty)], value);
                    });
                }
                _ => {
                    let (left, right) = match self.random.u8(..3) {
                        0 => (self.expression(b, Scalar::U32, 1), 3 << 30),
                        1 => (self.ids[1], self.random.u32(1..4)),
                        _ => (self.ids[0], self.random.u32(..400)),
                    };
                    let condition = b.binary(Less, left, right);
                    let condition = if self.random.bool() { b.not(condition) } else { condition };
                    b.if_then(condition, |b| self.statements(b, depth - 1));
                }
            }
        }
        (self.known, self.index) = before;
    }

    /// Loads some vectors, which mostly follow each other, and stores two of them if there is room.
    fn records(&mut self, b: &mut Builder, ty: Scalar) {
        let (step, cell) = (self.random.u32(..9), MemoryType::of(ty));
        let (mut index, mut offset, mut words) = (sum(b, &[(self.ids[0], step), (self.ids[1], 36)]), 0, Vec::new());
        // Sometimes one lane's record is outside the input.
        if self.random.u8(..20) == 0 {
            let is_odd_one = b.binary(Equal, self.own.0, self.random.u32(..64));
            index = b.select(is_odd_one, INPUT_WORDS - 7, index);
        }
        for _ in 0..self.random.u32(2..5) {
            let results: Vec<_> = (0..4).map(|_| b.kernel.add_value(ty)).collect();
            words.extend(results.iter().map(|&result| Operand::from(result)));
            b.push(Op::Load { results, address: Address { offset, ..Address::new(INPUT, index) }, cell });
            offset += self.random.choice([4, 4, 4, 5]).unwrap();
        }
        self.random.shuffle(&mut words);
        if self.has_records {
            let first = self.own_cell(b, ty, 1);
            for (vector, offset) in words.chunks(4).zip([1, self.random.u32(5..7)]) {
                b.push(Op::Store { address: Address { offset, ..first }, cell, values: vector.to_vec() });
            }
        }
        self.known[kind(ty)].extend(words);
    }

    fn own_cell(&mut self, b: &mut Builder, ty: Scalar, cell: u32) -> Address {
        let (own, invocations) = self.own;
        let (step, offset) = if self.has_records { (CELLS, cell) } else { (1, cell * invocations) };
        Address { offset, ..Address::new(OUTPUTS[kind(ty)], sum(b, &[(own, step)])) }
    }

    fn expression(&mut self, b: &mut Builder, ty: Scalar, length: u32) -> Operand {
        let mut value = self.leaf(b, ty);
        for _ in 0..length {
            let inner = u32::from(self.random.u8(..4) == 0);
            let mut operands = [value, self.expression(b, ty, inner)];
            self.random.shuffle(&mut operands);
            let [left, right] = operands;
            let op = match ty {
                Scalar::F32 if self.random.u8(..4) == 0 => {
                    let mut operands = [left, right, self.leaf(b, ty)];
                    self.random.shuffle(&mut operands);
                    value = b.mul_add(operands[0], operands[1], operands[2]);
                    continue;
                }
                Scalar::F32 => self.random.choice([Add, Add, Add, Subtract, Multiply, Multiply, Divide]),
                _ => self.random.choice([Add, Add, Subtract, Multiply, And, Or, Xor, Xor, ShiftLeft, ShiftRight, Max]),
            };
            value = b.binary(op.unwrap(), left, right);
        }
        value
    }

    fn leaf(&mut self, b: &mut Builder, ty: Scalar) -> Operand {
        let address = match self.random.u8(..10) {
            0 if ty == Scalar::F32 => return (self.random.f32() + 0.5).into(),
            0 => return self.random.choice([self.own.0, self.ids[3], self.random.clone().u32(..).into()]).unwrap(),
            1 => return b.get(self.variables[kind(ty)]),
            2 if let Some(&known) = self.random.choice(&self.known[kind(ty)]) => return known,
            3 => {
                let cell = self.random.u32(..CELLS);
                self.own_cell(b, ty, cell)
            }
            4 | 5 if let (Some(shared), Scalar::U32) = (self.shared, ty) => {
                let (x, step) = (b.builtin(Builtin::LocalId(0)), self.random.u32(..3));
                let index = sum(b, &[(x, step), (self.ids[1], self.random.u32(..20))]);
                Address { offset: self.random.u32(..100), ..Address::new(shared, index) }
            }
            _ => {
                let steps = [&[0, 1, 1, 1, 2][..], &[0, 0, 16, 65], &[0, 32], &[0, 1000]];
                let terms =
                    self.ids.into_iter().zip(steps).map(|(id, steps)| (id, *self.random.choice(steps).unwrap()));
                let index = sum(b, &terms.collect::<Vec<_>>());
                // A few pass the end in some lanes, which is a fault unless those take no part.
                let far = self.random.u16(..300) == 0;
                let offset = if far { INPUT_WORDS - self.random.u32(..400) } else { self.random.u32(..5000) };
                // Loads that share an index are found together.
                let index = self.index.filter(|_| self.random.bool()).unwrap_or(index);
                self.index = Some(index);
                Address { offset, ..Address::new(INPUT, index) }
            }
        };
        b.load(address, MemoryType::of(ty))
    }
}

fn sum(b: &mut Builder, terms: &[(Operand, u32)]) -> Operand {
    terms.iter().fold(0u32.into(), |sum, &(value, factor)| {
        let term = b.binary(Multiply, value, factor);
        b.binary(Add, sum, term)
    })
}

/// Floats from -2 to -1 and from 1 to 2, whose low bits serve as integers too.
fn random_words(seed: u64, words: u32) -> Vec<u8> {
    let mut random = Rng::with_seed(seed);
    (0..words).flat_map(|_| (random.u32(..) & 0x807f_ffff | 0x3f80_0000).to_le_bytes()).collect()
}

#[test]
fn chains_and_records_give_what_single_instructions_give() {
    let (mut listing, mut longest_record, mut finished) = (String::new(), 0, 0);
    let seeds = random::seeds(150);
    for seed in seeds.clone() {
        let (kernel, words) = Generator::kernel(seed, false);
        let (input, start) = (random_words(seed, INPUT_WORDS), random_words(seed + 1, words));
        let run = |program: &Program, threads| {
            let [mut integers, mut floats] = [start.clone(), start.clone()];
            let buffers = &mut [Bytes::Read(&input), Bytes::Write(&mut integers), Bytes::Write(&mut floats)];
            let views =
                [(0, INPUT_WORDS), (1, words), (2, words)].map(|(buffer, len)| View { buffer, byte_offset: 0, len });
            let options = Options { find_races: false, threads, ..Options::default() };
            let outcome = program.run(Launch { scalars: &[], buffers, views: &views, workgroups: GRID }, &options);
            // Rust leaves the bits of a NaN open.
            let floats = floats.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes));
            let floats: Vec<_> = floats.map(|float| (!float.is_nan()).then_some(float.to_bits())).collect();
            outcome.fault.is_none().then_some((integers, floats))
        };
        let (expected, fast) = (run(&Program::new(kernel.clone(), None), 1), Program::unchecked(kernel, None));
        assert!(run(&fast, 1) == expected, "seed {seed}");
        assert!(run(&fast, usize::MAX) == expected, "seed {seed}, on threads");
        finished += u64::from(expected.is_some());
        for instruction in &fast.instructions {
            match instruction {
                Instruction::Chain(chain) => listing.extend(chain.links().map(|link| format!("{link:?} "))),
                Instruction::Load { results, .. } => longest_record = longest_record.max(results.len()),
                _ => {}
            }
        }
    }
    if seeds.end - seeds.start >= 100 {
        assert!((seeds.end - seeds.start) / 2 < finished && finished < seeds.end - seeds.start, "{finished} finished");
        let links: std::collections::HashSet<_> = listing.split_whitespace().collect();
        assert_eq!((links.len(), longest_record), if Avx2::detect().is_some() { (19, 16) } else { (0, 4) });
    }
}

/// Any numbers may come of a race, so this says most under `-Zsanitizer=thread`. That sees neither assembly nor the locks
/// of a prebuilt `std`: first put relaxed atomics in the place of `vector.rs`'s moves, and joined threads in that of the pool.
#[test]
fn racing_kernels_stay_inside_their_views() {
    const MARGIN: usize = 64;
    let mut finished = 0;
    for seed in random::seeds(60) {
        let (kernel, bytes, workgroups) = match seed % 3 {
            0 => {
                let random::RaceFree { kernel, views } = random::for_memory(seed, seed % 2 == 0);
                (kernel, views.iter().map(|view| view.bytes).max().unwrap(), [random::WORKGROUPS, 8, 1])
            }
            _ => {
                let (kernel, words) = Generator::kernel(seed, true);
                (kernel, 4 * words.max(INPUT_WORDS), [GRID[0], 8, 1])
            }
        };
        // All the views overlap, even those that the kernel only reads.
        let view = |(number, memory): (usize, &Memory)| {
            let is_buffer = matches!(memory.space, Space::Buffer { .. });
            is_buffer.then(|| View {
                buffer: 0,
                byte_offset: MARGIN + number % 2 * 8,
                len: bytes / memory.element_bytes,
            })
        };
        let views: Vec<_> = kernel.memories.iter().enumerate().filter_map(view).collect();
        let end = MARGIN + 8 + bytes as usize;
        let start = random_words(seed, (end + MARGIN) as u32 / 4);
        let mut buffer = start.clone();
        let launch = Launch { scalars: &[], buffers: &mut [Bytes::Write(&mut buffer)], views: &views, workgroups };
        let outcome =
            Program::unchecked(kernel, Some(8)).run(launch, &Options { find_races: false, ..Options::default() });
        assert!(buffer[..MARGIN] == start[..MARGIN] && buffer[end..] == start[end..], "seed {seed}");
        finished += u32::from(outcome.fault.is_none() && buffer != start);
    }
    assert!(finished > 0);
}
