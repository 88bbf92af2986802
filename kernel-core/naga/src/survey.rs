//! What the emitter must know of the whole kernel before it writes the first statement.

use crate::panics::is_reported;
use kernel_ir::abi::Target;
use kernel_ir::{
    Address, AtomicOp, Expression, Kernel, MemoryType, Op, Operand, Ranges, Scalar, Space, Statement, Type, ValueId,
};
use rustc_hash::{FxHashMap, FxHashSet};
use std::ops::Range;

/// The bytes in the widest access.
pub(crate) const VECTOR_BYTES: u32 = 16;

/// What is known of an address: it is `constant` bytes past a multiple of `align`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Alignment {
    /// A power of two, at most [`VECTOR_BYTES`], that divides the part of the address known only at run time.
    pub align: u32,
    pub constant: u32,
}

impl Alignment {
    /// Whether the byte `at` past the address is certainly at a multiple of `size`.
    pub fn is(self, at: u32, size: u32) -> bool {
        self.align >= size && self.constant.wrapping_add(at).is_multiple_of(size)
    }

    /// Whether `bytes` from the address are whole aligned items of `size`.
    fn tiles(self, bytes: u32, size: u32) -> bool {
        self.is(0, size) && bytes.is_multiple_of(size)
    }

    /// Whether `bytes` from the address hold a whole aligned item of `size`.
    fn holds(self, bytes: u32, size: u32) -> bool {
        self.align >= size && self.constant.wrapping_neg() % size + size <= bytes
    }
}

/// A set of the ways in which a memory is used.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Uses(u32);

impl Uses {
    pub const WRITE: Self = Self(1);
    /// An access holds 16 aligned bytes.
    pub const WIDE: Self = Self(1 << 1);
    /// An access holds 8 aligned bytes.
    pub const HALF_WIDE: Self = Self(1 << 2);
    /// A store covers only part of 16 aligned bytes.
    pub const NARROW_STORE: Self = Self(1 << 3);
    /// A store covers only part of a word.
    pub const PARTIAL_STORE: Self = Self(1 << 4);
    pub const BYTES: Self = Self(1 << 5);
    /// Cells that are neither `i32` nor `f32`.
    pub const OTHER_CELLS: Self = Self(1 << 6);
    pub const I32_CELLS: Self = Self(1 << 7);
    pub const F32_CELLS: Self = Self(1 << 8);
    pub const U32_ATOMICS: Self = Self(1 << 9);
    pub const I32_ATOMICS: Self = Self(1 << 10);
    pub const F32_ATOMICS: Self = Self(1 << 11);
    pub const U64_ATOMICS: Self = Self(1 << 12);
    pub const I64_ATOMICS: Self = Self(1 << 13);
    pub const F16_MATRICES: Self = Self(1 << 14);
    pub const F32_MATRICES: Self = Self(1 << 15);
    /// Cells of under 8 bytes, atomic or not.
    pub const SHORT_CELLS: Self = Self(1 << 16);

    pub const CELLS: Self = Self(Self::OTHER_CELLS.0 | Self::I32_CELLS.0 | Self::F32_CELLS.0);
    pub const ATOMICS: Self = Self(Self::U32_ATOMICS.0 | Self::I32_ATOMICS.0 | Self::F32_ATOMICS.0);
    pub const LONG_ATOMICS: Self = Self(Self::U64_ATOMICS.0 | Self::I64_ATOMICS.0);
    pub const MATRICES: Self = Self(Self::F16_MATRICES.0 | Self::F32_MATRICES.0);

    pub fn any(self, of: Self) -> bool {
        self.0 & of.0 != 0
    }

    pub fn among(self, kinds: Self) -> Self {
        Self(self.0 & kinds.0)
    }

    pub fn add(&mut self, more: Self) {
        self.0 |= more.0;
    }

    fn add_if(&mut self, condition: bool, more: Self) {
        self.0 |= more.0 * u32::from(condition);
    }
}

/// What a loop's body holds.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Contents {
    pub panics: bool,
    pub barrier: bool,
}

pub(crate) struct Survey<'a> {
    kernel: &'a Kernel,
    target: &'a Target,
    /// `None` where the module is only validated, so that its speed is of no account.
    ranges: Option<Ranges>,
    /// By memory.
    pub uses: Vec<Uses>,
    /// By label.
    pub loops: Vec<Contents>,
    /// The arguments of checks that are the same all through a launch, and so need no register until it ends.
    pub invariants: Vec<(Expression, Scalar)>,
    /// The lengths and parameters.
    pub launch_values: FxHashMap<ValueId, Expression>,
    /// The most words in one broadcast.
    pub broadcast_words: u32,
    /// Whether it has barriers or cooperative matrices, which invocations must reach together.
    pub converges: bool,
    /// The barriers and broadcasts that come between two accesses to a buffer, one of them a write.
    fences: FxHashSet<*const Statement>,
    barriers: Vec<*const Statement>,
    /// For each memory, the barriers that may come between its first and its last access, and its writes likewise.
    spans: Vec<[Option<Range<usize>>; 2]>,
    /// The accesses in the outermost open loop, and whether each writes.
    looped: Option<Vec<(usize, bool)>>,
}

impl<'a> Survey<'a> {
    pub fn new(kernel: &'a Kernel, target: &'a Target, ranges: Option<Ranges>) -> Self {
        let mut survey = Self {
            kernel,
            target,
            ranges,
            uses: vec![Uses::default(); kernel.memories.len()],
            loops: vec![Contents::default(); kernel.labels as usize],
            invariants: Vec::new(),
            launch_values: FxHashMap::default(),
            broadcast_words: 0,
            converges: false,
            fences: FxHashSet::default(),
            barriers: Vec::new(),
            spans: vec![[None, None]; target.layout.views.len()],
            looped: None,
        };
        survey.block(&kernel.body);
        for spans in &survey.spans {
            if let [Some(accesses), Some(writes)] = spans {
                let between = [writes.start..accesses.end, accesses.start..writes.end];
                survey.fences.extend(between.into_iter().flat_map(|range| &survey.barriers[range]));
            }
        }
        survey
    }

    /// Whether a barrier must order buffers too. naga can only do that for the whole device, which is slow.
    pub fn orders_buffers(&self, barrier: &Statement) -> bool {
        self.fences.contains(&std::ptr::from_ref(barrier))
    }

    /// What is known of an address whose cells take `cell_bytes`.
    pub fn alignment(&self, address: &Address, cell_bytes: u32) -> Alignment {
        let unit = self.kernel.memories[address.memory.index()].unit;
        let (mut align, index) = match address.index {
            Operand::Constant(index) => (VECTOR_BYTES, index.bits as u32),
            value => (self.divisor(value, unit), 0),
        };
        if self.target.layout.views.get(address.memory.index()).is_some_and(|view| !view.aligned) {
            align = unit;
        }
        let constant = index.wrapping_add(address.offset).wrapping_mul(unit);
        // The whole address is aligned to its cell, so one part is if the other is.
        let natural = cell_bytes.min(4);
        if constant.is_multiple_of(natural) {
            align = align.max(natural);
        }
        Alignment { align, constant }
    }

    /// A power of two, at most [`VECTOR_BYTES`], that divides `count * bytes`.
    fn divisor(&self, count: Operand, bytes: u32) -> u32 {
        let zeros = match count {
            Operand::Constant(constant) => constant.bits.trailing_zeros(),
            value => self.ranges.as_ref().map_or(0, |ranges| ranges.divisor(value).trailing_zeros()),
        };
        (bytes << zeros.min(4)).min(VECTOR_BYTES)
    }

    /// A bound on a `U32`.
    pub fn max(&self, operand: Operand) -> u32 {
        match (operand, &self.ranges) {
            (Operand::Constant(constant), _) => constant.bits as u32,
            (_, Some(ranges)) => ranges.max(operand),
            (_, None) => u32::MAX,
        }
    }

    /// Whether a matrix is certainly laid out as Vulkan demands.
    pub fn is_aligned_matrix(&self, address: &Address, stride: Operand, element_bytes: u32) -> bool {
        self.alignment(address, element_bytes).is(0, VECTOR_BYTES)
            && self.divisor(stride, element_bytes) == VECTOR_BYTES
    }

    fn block(&mut self, block: &[Statement]) -> Contents {
        let mut contents = Contents::default();
        for statement in block {
            let inner = self.statement(statement);
            contents.panics |= inner.panics;
            contents.barrier |= inner.barrier;
        }
        contents
    }

    fn statement(&mut self, statement: &Statement) -> Contents {
        let mut contents = Contents::default();
        match &statement.op {
            Op::Let(value, expression @ (Expression::Length(_) | Expression::Parameter(_))) => {
                self.launch_values.insert(*value, *expression);
            }
            Op::Load { results, address, cell } => self.cells(address, *cell, results.len(), false),
            Op::Store { address, cell, values } => self.cells(address, *cell, values.len(), true),
            Op::Atomic { result, op, address, .. } => self.atomic(address, *op, *result),
            Op::MatrixLoad { result, address, stride, .. } => {
                contents.panics = !self.matrix(address, *stride, *result, false);
            }
            Op::MatrixStore { value: Operand::Value(value), address, stride, .. } => {
                contents.panics = !self.matrix(address, *stride, *value, true);
            }
            Op::Let(_, Expression::MatrixMulAdd(..)) => self.converges = true,
            op @ (Op::Barrier | Op::Broadcast { .. }) => {
                if let Op::Broadcast { results, .. } = op {
                    let words = results.iter().map(|&result| self.scalar(result).bits().div_ceil(32)).sum();
                    self.broadcast_words = self.broadcast_words.max(words);
                }
                self.barriers.push(statement);
                self.converges = true;
                contents.barrier = true;
            }
            Op::Check { condition, kind, arguments, .. } if is_reported(*condition, *kind) => {
                contents.panics = true;
                arguments.iter().for_each(|&argument| self.check_argument(argument));
            }
            Op::If { accept, reject, .. } => {
                let (accept, reject) = (self.block(accept), self.block(reject));
                contents = Contents { panics: accept.panics | reject.panics, barrier: accept.barrier | reject.barrier };
            }
            Op::Scope { body, .. } => contents = self.block(body),
            op @ (Op::Loop { label, body } | Op::For { label, body, .. }) => {
                contents = self.loop_body(body);
                contents.panics |= matches!(op, Op::Loop { .. });
                self.loops[label.index()] = contents;
            }
            _ => {}
        }
        contents
    }

    fn loop_body(&mut self, body: &[Statement]) -> Contents {
        if self.looped.is_some() {
            return self.block(body);
        }
        self.looped = Some(Vec::new());
        let first_barrier = self.barriers.len();
        let contents = self.block(body);
        // Each access comes both before and after each barrier of the loop.
        for (memory, writes) in self.looped.take().unwrap_or_default() {
            self.extend_span(memory, writes, first_barrier..self.barriers.len());
        }
        contents
    }

    fn check_argument(&mut self, argument: Operand) {
        if let Operand::Value(value) = argument
            && let Some(&expression) = self.launch_values.get(&value)
            && self.invariants.iter().all(|(known, _)| *known != expression)
        {
            self.invariants.push((expression, self.scalar(value)));
        }
    }

    fn cells(&mut self, address: &Address, cell: MemoryType, count: usize, writes: bool) {
        let cell_bytes = u32::from(cell.bytes);
        let (alignment, bytes) = (self.alignment(address, cell_bytes), cell_bytes * count as u32);
        let mut uses = match (cell.ty, cell.bytes) {
            (Scalar::F32, 4) => Uses::F32_CELLS,
            (Scalar::I32, 4) => Uses::I32_CELLS,
            _ => Uses::OTHER_CELLS,
        };
        uses.add_if(cell.bytes == 1, Uses::BYTES);
        uses.add_if(cell.bytes < 8, Uses::SHORT_CELLS);
        uses.add_if(alignment.holds(bytes, VECTOR_BYTES), Uses::WIDE);
        uses.add_if(alignment.holds(bytes, VECTOR_BYTES / 2), Uses::HALF_WIDE);
        uses.add_if(writes && !alignment.tiles(bytes, VECTOR_BYTES), Uses::NARROW_STORE);
        uses.add_if(writes && cell.bytes < 4 && !alignment.tiles(bytes, 4), Uses::PARTIAL_STORE);
        self.access(address, uses, writes);
    }

    fn atomic(&mut self, address: &Address, op: AtomicOp, result: ValueId) {
        let ty = self.scalar(result);
        // Even an atomic load needs a read-write binding.
        let mut uses = Uses::WRITE;
        uses.add_if(ty.bits() == 32, Uses::SHORT_CELLS);
        uses.add(match ty {
            Scalar::I32 => Uses::I32_ATOMICS,
            Scalar::F32 => Uses::F32_ATOMICS,
            Scalar::U64 | Scalar::F64 => Uses::U64_ATOMICS,
            Scalar::I64 => Uses::I64_ATOMICS,
            Scalar::U32 | Scalar::Bool => Uses::U32_ATOMICS,
        });
        self.access(address, uses, op != AtomicOp::Load);
    }

    /// Gives whether the matrix is certainly aligned.
    fn matrix(&mut self, address: &Address, stride: Operand, matrix: ValueId, writes: bool) -> bool {
        let half = matches!(self.kernel.values[matrix.index()], Type::Matrix(ty) if ty.half);
        self.converges = true;
        self.access(address, if half { Uses::F16_MATRICES } else { Uses::F32_MATRICES }, writes);
        self.is_aligned_matrix(address, stride, if half { 2 } else { 4 })
    }

    fn access(&mut self, address: &Address, mut uses: Uses, writes: bool) {
        let memory = address.memory.index();
        uses.add_if(writes, Uses::WRITE);
        self.uses[memory].add(uses);
        if matches!(self.kernel.memories[memory].space, Space::Buffer { writable: true, .. }) {
            match &mut self.looped {
                Some(accesses) => accesses.push((memory, writes)),
                None => self.extend_span(memory, writes, self.barriers.len()..self.barriers.len()),
            }
        }
    }

    fn extend_span(&mut self, memory: usize, writes: bool, barriers: Range<usize>) {
        for span in &mut self.spans[memory][..1 + usize::from(writes)] {
            span.get_or_insert(barriers.clone()).end = barriers.end;
        }
    }

    fn scalar(&self, value: ValueId) -> Scalar {
        match self.kernel.values[value.index()] {
            Type::Scalar(scalar) => scalar,
            Type::Matrix(_) => unreachable!("only matrix statements take matrices"),
        }
    }
}
