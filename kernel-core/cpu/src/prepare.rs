//! Flattens a kernel into instructions, and packs its values into few registers so that they stay in cache.

use crate::MAX_INVOCATIONS;
use crate::arithmetic::Compute;
use crate::atomic_roles::{Role, roles};
use crate::chain::{Chain, Fusion};
use crate::fusion::{Fused, fuse};
use crate::liveness::Liveness;
use crate::pattern::Pattern;
use crate::program::{Input, Instruction, MatrixPlace, Operation, Place, Program, Register, Use};
use crate::records::merge_accesses;
use crate::shape::{Shape, gang_size};
use crate::simd::{Avx2, CHUNK};
use kernel_ir::{
    Address, AtomicOp, Block, Builtin, Expression, Kernel, Label, LocationId, MatrixType, Memory, MemoryId, Op,
    Operand, Scalar, Space, Statement, StatementId, SubgroupOp, Type, ValueId,
};
use rustc_hash::{FxHashMap, FxHashSet};
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::Arc;

/// The most values that are computed once for a launch. Each keeps a register to itself.
const MAX_INVARIANTS: usize = 256;

/// The iterations that a loop is guessed to have if its count is not a constant.
const GUESSED_ITERATIONS: u64 = 64;

impl Program {
    /// Prepares a kernel that was specialised `for_executor`, and for this subgroup size.
    ///
    /// # Panics
    /// If the workgroup size is not fixed, is zero, or is more than [`MAX_INVOCATIONS`].
    pub fn new(kernel: Kernel, subgroup_size: Option<u32>) -> Self {
        Self::prepare(kernel, subgroup_size, false)
    }

    /// As [`new`](Self::new), for launches that neither look for races nor have a seed. It runs faster.
    pub fn unchecked(kernel: Kernel, subgroup_size: Option<u32>) -> Self {
        Self::prepare(kernel, subgroup_size, true)
    }

    fn prepare(mut kernel: Kernel, subgroup_size: Option<u32>, is_unchecked: bool) -> Self {
        let size = kernel.fixed_workgroup_size().expect("a specialised kernel has a fixed workgroup size");
        let lanes = size.into_iter().fold(1, u32::saturating_mul);
        assert!((1..=MAX_INVOCATIONS).contains(&lanes), "the executor cannot run workgroups of {size:?}");
        let shape = Arc::new(Shape::new(size, if is_unchecked { gang_size(&kernel, lanes) } else { 1 }));
        let mut tile_memories = None::<FxHashSet<_>>;
        kernel_ir::walk(&kernel.body, &mut |statement| {
            if let Op::Tile { addresses, .. } = &statement.op {
                let memories = addresses.iter().map(|address| address.memory);
                tile_memories
                    .get_or_insert_default()
                    .extend(memories.filter(|id| kernel.memories[id.index()].tile.is_some()));
            }
        });
        // Operations on tiles watch each load and store.
        let processor = Avx2::detect().filter(|_| is_unchecked && tile_memories.is_none());
        if processor.is_some() {
            merge_accesses(&mut kernel);
        }
        let fusion = processor.and_then(|processor| {
            Some(Arc::new(Fusion { processor, register_patterns: Pattern::of_registers(&shape)? }))
        });
        let chains = if fusion.is_some() { fuse(&mut kernel) } else { FxHashMap::default() };
        let program = Self {
            kernel: Kernel::default(),
            size,
            lanes: shape.lanes(),
            all_lanes: shape.lanes_of(shape.gang()),
            shape,
            subgroup_size,
            instructions: Vec::new(),
            locations: Vec::new(),
            inputs: Vec::new(),
            invariants: Vec::new(),
            workgroup_id: [None; 3],
            variables: Vec::new(),
            register_starts: Vec::new(),
            words: 0,
            cost: 0,
            depth: 0,
            uses: vec![Use { written: false, plain: false, granule: 4 }; kernel.memories.len()],
            influences: (0..kernel.labels).map(|_| Default::default()).collect(),
            has_async_tiles: tile_memories.is_some(),
            is_unchecked,
            host: None,
        };
        let mut assembler = Assembler {
            kernel: &kernel,
            program,
            liveness: Liveness::of(&kernel),
            roles: roles(&kernel),
            tile_memories: tile_memories.unwrap_or_default(),
            position: 0,
            registers: vec![None; kernel.values.len()],
            inputs: FxHashMap::default(),
            invariants: FxHashMap::default(),
            unchanging: FxHashSet::default(),
            repeats: 1,
            open_loops: 0,
            fresh_run: 0,
            fusion,
            chains,
            temporaries: Vec::new(),
            owners: vec![None; kernel.values.len()],
            free: FxHashMap::default(),
            live: Vec::new(),
            frames: Vec::new(),
        };
        assembler.program.variables = kernel.variables.iter().map(|variable| assembler.fresh(variable.ty)).collect();
        assembler.block(&kernel.body);
        let program = assembler.program;
        Self { kernel, ..program }
    }
}

fn size_class(register: Register) -> (u32, bool, bool) {
    (register.words, register.ty.bits() == 64, register.is_matrix)
}

fn expected(op: AtomicOp) -> Option<Operand> {
    if let AtomicOp::CompareExchange(expected) = op { Some(expected) } else { None }
}

fn selector(op: SubgroupOp) -> Option<Operand> {
    use SubgroupOp::{Shuffle, ShuffleDown, ShuffleUp, ShuffleXor};
    if let Shuffle(lane) | ShuffleUp(lane) | ShuffleDown(lane) | ShuffleXor(lane) = op { Some(lane) } else { None }
}

struct Assembler<'a> {
    kernel: &'a Kernel,
    program: Program,
    liveness: Liveness,
    roles: FxHashMap<StatementId, Role>,
    /// The panels and the sums that asynchronous operations use.
    tile_memories: FxHashSet<MemoryId>,
    /// How many statements have been begun.
    position: usize,
    registers: Vec<Option<Register>>,
    inputs: FxHashMap<Input, Register>,
    invariants: FxHashMap<(Operation, [Register; 3]), Register>,
    /// The numbers of the registers of those inputs and invariants.
    unchanging: FxHashSet<u32>,
    /// A guess at how often a workgroup runs the statement under way.
    repeats: u64,
    /// How many open-ended loops it is in.
    open_loops: usize,
    /// The latest instruction that a loop or a chain jumps to, which cannot join the one before.
    fresh_run: usize,
    fusion: Option<Arc<Fusion>>,
    /// The chains that have not been reached, by their first statements.
    chains: FxHashMap<StatementId, Fused>,
    /// The registers of values that only a chain reads. All chains share them, and most never fill them in.
    temporaries: Vec<Register>,
    /// For each value that has a register to itself, how many blocks were open where it was defined.
    owners: Vec<Option<usize>>,
    /// Unused registers, by their size and whether they are of 64 bits or for a matrix.
    free: FxHashMap<(u32, bool, bool), Vec<Register>>,
    /// For each open block, the values that it defined, by last use. Only that block frees them, so a value outlasts
    /// any loop that reads it.
    live: Vec<BinaryHeap<Reverse<(usize, ValueId)>>>,
    frames: Vec<Option<Label>>,
}

impl Assembler<'_> {
    /// Adds a block's instructions. The instruction that comes next must be the one that ends it.
    fn block(&mut self, block: &Block) {
        self.live.push(BinaryHeap::new());
        let (mut exits, mut chain) = (Vec::new(), None);
        for statement in block {
            if let Some(fused) = self.chains.remove(&statement.id) {
                chain = Some((self.position + fused.statements, self.begin_chain(statement.location, &fused), fused));
            }
            self.position += 1;
            if !self.liveness.is_dead(&statement.op) {
                self.statement(statement);
            }
            if let Some((_, head, fused)) = chain.take_if(|(end, ..)| *end == self.position) {
                self.end_chain(head, &fused);
            }
            if matches!(statement.op, Op::Break(_)) || statement.op.blocks().next().is_some() {
                exits.push(self.program.instructions.len() - 1);
            }
            let live = self.live.last_mut().expect("pushed above");
            while let Some(&Reverse((_, value))) = live.peek().filter(|next| next.0.0 < self.position) {
                live.pop();
                let register = self.registers[value.index()].expect("a live value has a register");
                self.free.entry(size_class(register)).or_default().push(register);
            }
        }
        self.live.pop();
        exits.into_iter().for_each(|exit| self.skip_to_here(exit));
    }

    /// Keeps a place for the chain's instruction, and gives its position.
    fn begin_chain(&mut self, location: LocationId, fused: &Fused) -> usize {
        for (number, value) in fused.temporaries.iter().enumerate() {
            if number == self.temporaries.len() {
                let register = self.fresh(Scalar::U32.into());
                self.temporaries.push(register);
            }
            let ty = self.kernel.scalar_of((*value).into());
            self.registers[value.index()] = Some(Register { ty, ..self.temporaries[number] });
        }
        self.push(location, Instruction::Barrier { broadcasts: Box::default() })
    }

    fn end_chain(&mut self, head: usize, fused: &Fused) {
        let links: Vec<_> = fused.links.iter().map(|&(link, it)| (link, it.map(|it| self.operand(it)))).collect();
        let (result, fusion) = (self.operand(fused.result.into()), self.fusion.clone().expect("there are chains"));
        let chain = Chain::new(fusion, links.into_iter(), result, &self.program.instructions, head + 1);
        self.program.instructions[head] = Instruction::Chain(Box::new(chain));
        self.fresh_run = self.program.instructions.len();
    }

    /// Whether the statement under way is the last to read an operand's register. In an inner block it may run again.
    fn is_last_use(&self, operand: Operand) -> bool {
        let Operand::Value(value) = operand else { return false };
        self.owners[value.index()] == Some(self.live.len()) && self.liveness.last_use(value) == Some(self.position - 1)
    }

    fn loop_body(&mut self, body: &Block, count: Option<Operand>) {
        let iterations = count.and_then(Operand::constant).map_or(GUESSED_ITERATIONS, |count| count.bits);
        let outer = (self.repeats, self.open_loops);
        self.fresh_run = self.program.instructions.len();
        self.repeats = self.repeats.saturating_mul(iterations);
        self.open_loops += usize::from(count.is_none());
        self.block(body);
        (self.repeats, self.open_loops) = outer;
    }

    fn skip_to_here(&mut self, from: usize) {
        use Instruction::{Break, Else, End, If, Iterate};
        let here = self.program.instructions.len() as u32;
        if let If { skip, .. } | Else { skip, .. } | Break { skip, .. } | End { skip, .. } | Iterate { skip, .. } =
            &mut self.program.instructions[from]
        {
            *skip = here;
        }
    }

    fn push(&mut self, location: LocationId, instruction: Instruction) -> usize {
        let cycles = 16 + self.program.lanes as u64 / 8;
        self.program.cost = self.program.cost.saturating_add(self.repeats.saturating_mul(cycles));
        let is_jumped_to = self.fresh_run == self.program.instructions.len();
        match (self.program.instructions.last_mut(), instruction) {
            (Some(Instruction::Compute(run)), Instruction::Compute(more)) if !is_jumped_to => run.extend(more),
            (_, instruction) => {
                self.program.locations.push(location);
                self.program.instructions.push(instruction);
            }
        }
        self.program.instructions.len() - 1
    }

    fn statement(&mut self, &Statement { id, location, ref op }: &Statement) {
        self.announce_tile_access(location, op);
        let instruction = match *op {
            Op::Let(value, expression) => match self.expression(value, expression) {
                Some(instruction) => instruction,
                None => return,
            },
            Op::Get(value, id) => {
                let variable = self.program.variables[id.index()];
                if !variable.is_matrix && !self.liveness.outlives_variable(value) {
                    self.registers[value.index()] = Some(variable);
                    return;
                }
                let result = self.define(value);
                match self.kernel.variables[id.index()].ty {
                    Type::Scalar(_) => Instruction::Get { result, variable },
                    Type::Matrix(_) => Instruction::MatrixCopy { to: result, from: variable },
                }
            }
            Op::Set(id, value) => {
                let is_last_use = self.is_last_use(value);
                let (variable, value) = (self.program.variables[id.index()], self.operand(value));
                match self.kernel.variables[id.index()].ty {
                    Type::Scalar(_) => Instruction::Set { variable, value, is_last_use },
                    Type::Matrix(_) => Instruction::MatrixCopy { to: variable, from: value },
                }
            }
            Op::Load { ref results, address, cell } => Instruction::Load {
                results: results.iter().map(|&result| self.define(result)).collect(),
                place: self.place(address, Use { written: false, plain: true, granule: cell.bytes.into() }),
                cell,
            },
            Op::Store { address, cell, ref values } => Instruction::Store {
                values: self.operands(values),
                place: self.place(address, Use { written: true, plain: true, granule: cell.bytes.into() }),
                cell,
                in_open_loop: self.open_loops > 0,
            },
            Op::Atomic { result, op, address, value } => Instruction::Atomic {
                result: self.define(result),
                op,
                place: self.place(address, Use { written: op != AtomicOp::Load, plain: false, granule: 4 }),
                value: self.operand(value),
                expected: self.operand(expected(op).unwrap_or(value)),
                role: self.roles.get(&id).copied(),
            },
            Op::Barrier => Instruction::Barrier { broadcasts: Box::default() },
            Op::Broadcast { ref results, ref values } => Instruction::Barrier {
                broadcasts: results
                    .iter()
                    .zip(values)
                    .map(|(&to, &from)| (self.define(to), self.operand(from)))
                    .collect(),
            },
            Op::Subgroup { ref results, op, value } => Instruction::Subgroup {
                results: results.iter().map(|&result| self.define(result)).collect(),
                op,
                value: self.operand(value),
                selector: self.operand(selector(op).unwrap_or(value)),
            },
            Op::MatrixLoad { result, address, stride, row_major } => Instruction::MatrixLoad {
                result: self.define(result),
                tile: self.tile(result.into(), address, stride, row_major, false),
            },
            Op::MatrixStore { value, address, stride, row_major } => Instruction::MatrixStore {
                value: self.operand(value),
                tile: self.tile(value, address, stride, row_major, true),
            },
            Op::If { condition, ref accept, ref reject } => {
                let (condition, frame) = (self.operand(condition), self.open(None));
                let branch = self.push(location, Instruction::If { condition, frame, skip: 0 });
                self.block(accept);
                self.skip_to_here(branch);
                if !reject.is_empty() {
                    let otherwise = self.push(location, Instruction::Else { frame, skip: 0 });
                    self.block(reject);
                    self.skip_to_here(otherwise);
                }
                self.close()
            }
            Op::Call { .. } => unreachable!("functions are inlined before they come here"),
            Op::Scope { label, ref body, .. } => {
                self.open(Some(label));
                self.block(body);
                self.close()
            }
            Op::Loop { label, ref body } => {
                let (head, frame) = (self.program.instructions.len() as u32, self.open(Some(label)));
                self.loop_body(body, None);
                self.push(location, Instruction::Repeat { head, frame, open: Some(label) });
                self.close()
            }
            Op::For { label, index, count, ref body } => {
                let (index, limit, frame) = (self.define(index), self.operand(count), self.open(Some(label)));
                let head = self.push(location, Instruction::Iterate { index, count: limit, frame, skip: 0 });
                self.loop_body(body, Some(count));
                self.skip_to_here(head);
                self.push(location, Instruction::Repeat { head: head as u32, frame, open: None });
                self.close()
            }
            Op::Break(label) => {
                let frame = self.frames.iter().rposition(|&open| open == Some(label)).expect("a break is in its block");
                Instruction::Break { frame: frame as u32, skip: 0 }
            }
            Op::Check { condition, kind, message, ref arguments } => Instruction::Check {
                condition: self.operand(condition),
                kind,
                message,
                arguments: self.operands(arguments),
            },
            Op::Texture { ref results, op, ref operands } => Instruction::Texture {
                results: results.iter().map(|&result| self.define(result)).collect(),
                op,
                operands: self.operands(operands),
            },
            Op::Tile { op, ref addresses, ref operands, .. } => {
                let place = |(at, &address)| self.place(address, Use { written: at == 0, plain: true, granule: 4 });
                let places = addresses.iter().enumerate().map(place).collect();
                Instruction::Tile { op, places, operands: self.operands(operands) }
            }
            // Only the optimiser has a use for these.
            Op::Assume(_) => return,
            Op::Overflow { op, left, right, bits } => {
                Instruction::Overflow { op, left: self.operand(left), right: self.operand(right), bits }
            }
            Op::Print { message, ref arguments } => Instruction::Print { message, arguments: self.operands(arguments) },
        };
        self.push(location, instruction);
    }

    fn announce_tile_access(&mut self, location: LocationId, op: &Op) {
        let (address, cell, cells, writes) = match op {
            Op::Load { results, address, cell } => (*address, cell, results.len(), false),
            Op::Store { address, cell, values } => (*address, cell, values.len(), true),
            _ => return,
        };
        if self.tile_memories.contains(&address.memory) {
            let place = self.place(address, Use { written: writes, plain: true, granule: 4 });
            self.push(location, Instruction::AccessTile { place, bytes: cells as u32 * u32::from(cell.bytes), writes });
        }
    }

    fn open(&mut self, label: Option<Label>) -> u32 {
        self.frames.push(label);
        self.program.depth = self.program.depth.max(self.frames.len());
        self.frames.len() as u32 - 1
    }

    fn close(&mut self) -> Instruction {
        self.frames.pop();
        Instruction::End { frame: self.frames.len() as u32, skip: 0 }
    }

    /// The instruction that computes a value, unless the value is known before a workgroup starts.
    fn expression(&mut self, value: ValueId, expression: Expression) -> Option<Instruction> {
        let input = match expression {
            Expression::Builtin(Builtin::WorkgroupId(axis)) => {
                let axis = usize::from(axis);
                let register = self.program.workgroup_id[axis].unwrap_or_else(|| self.fresh(Scalar::U32.into()));
                (self.program.workgroup_id[axis], self.registers[value.index()]) = (Some(register), Some(register));
                return None;
            }
            Expression::Builtin(builtin) => Input::Builtin(builtin),
            Expression::Parameter(parameter) => Input::Parameter(parameter),
            Expression::Length(memory) => Input::Length(memory),
            Expression::Unary(op, a) => return self.compute(value, Operation::Unary(op), [a; 3]),
            Expression::Binary(op, a, b) => return self.compute(value, Operation::Binary(op), [a, b, b]),
            Expression::Select(a, b, c) => return self.compute(value, Operation::Select, [a, b, c]),
            Expression::MulAdd(a, b, c) => return self.compute(value, Operation::MulAdd, [a, b, c]),
            Expression::MatrixZero => return Some(Instruction::MatrixZero { result: self.define(value) }),
            Expression::MatrixMulAdd(a, b, c) => {
                return Some(Instruction::MatrixMulAdd {
                    result: self.define(value),
                    ty: self.matrix_type(value.into()),
                    inner: self.matrix_type(a).columns,
                    operands: [a, b, c].map(|operand| self.operand(operand)),
                });
            }
        };
        self.registers[value.index()] = Some(self.input(input, self.kernel.values[value.index()]));
        None
    }

    /// Arithmetic has no effects and cannot fail, so it may be hoisted out of any branch (loop-invariant code motion).
    fn compute(&mut self, value: ValueId, operation: Operation, operands: [Operand; 3]) -> Option<Instruction> {
        let operands = operands.map(|operand| self.operand(operand));
        let is_invariant = operands.iter().all(|operand| self.unchanging.contains(&operand.number));
        let result = match self.invariants.get(&(operation, operands)) {
            Some(&known) => known,
            None if is_invariant && self.invariants.len() < MAX_INVARIANTS => {
                let result = self.fresh(self.kernel.values[value.index()]);
                self.invariants.insert((operation, operands), result);
                self.unchanging.insert(result.number);
                self.program.invariants.push(Compute::new(operation, result, operands));
                result
            }
            None => return Some(Instruction::Compute(vec![Compute::new(operation, self.define(value), operands)])),
        };
        self.registers[value.index()] = Some(result);
        None
    }

    fn matrix_type(&self, operand: Operand) -> MatrixType {
        match operand {
            Operand::Value(value) if let Type::Matrix(ty) = self.kernel.values[value.index()] => ty,
            _ => unreachable!("{operand:?} is no matrix"),
        }
    }

    fn tile(
        &mut self,
        matrix: Operand,
        address: Address,
        stride: Operand,
        row_major: bool,
        written: bool,
    ) -> MatrixPlace {
        let ty = self.matrix_type(matrix);
        let place = self.place(address, Use { written, plain: true, granule: if ty.half { 2 } else { 4 } });
        MatrixPlace { ty, place, stride: self.operand(stride), row_major }
    }

    fn place(&mut self, address: Address, access: Use) -> Place {
        let known = &mut self.program.uses[address.memory.index()];
        known.written |= access.written;
        known.plain |= access.plain;
        known.granule = known.granule.min(access.granule);
        let Memory { unit, space, .. } = self.kernel.memories[address.memory.index()];
        let private_bytes = if let Space::Private { bytes } = space { bytes } else { 0 };
        let index = self.operand(address.index);
        Place { memory: address.memory, index, offset: address.offset, unit_bits: unit.ilog2(), private_bytes }
    }

    fn operands(&mut self, operands: &[Operand]) -> Box<[Register]> {
        operands.iter().map(|&operand| self.operand(operand)).collect()
    }

    fn operand(&mut self, operand: Operand) -> Register {
        match operand {
            Operand::Value(value) => self.registers[value.index()].expect("a value is defined before it is read"),
            Operand::Constant(constant) => self.input(Input::Constant(constant), constant.ty.into()),
        }
    }

    fn input(&mut self, input: Input, ty: Type) -> Register {
        self.inputs.get(&input).copied().unwrap_or_else(|| {
            let register = self.fresh(ty);
            self.inputs.insert(input, register);
            self.unchanging.insert(register.number);
            self.program.inputs.push((register, input));
            register
        })
    }

    fn define(&mut self, value: ValueId) -> Register {
        if let Some(temporary) = self.registers[value.index()] {
            return temporary;
        }
        self.owners[value.index()] = Some(self.live.len());
        let ty = self.kernel.values[value.index()];
        let next = self.next_register(ty);
        let register = match self.free.get_mut(&size_class(next)).and_then(Vec::pop) {
            Some(unused) => Register { ty: next.ty, ..unused },
            None => self.fresh(ty),
        };
        self.registers[value.index()] = Some(register);
        let live = self.live.last_mut().expect("a statement is in a block");
        live.push(Reverse((self.liveness.last_use(value).unwrap_or(0), value)));
        register
    }

    fn fresh(&mut self, ty: Type) -> Register {
        let register = self.next_register(ty);
        let chunk_words = CHUNK * register.ty.bits().div_ceil(32) as usize;
        self.program.register_starts.push(self.program.words as u32);
        self.program.words += (register.words as usize).next_multiple_of(chunk_words);
        register
    }

    fn next_register(&self, ty: Type) -> Register {
        let (lanes, is_matrix) = (self.program.lanes as u32, matches!(ty, Type::Matrix(_)));
        let (words, ty) = match ty {
            Type::Scalar(ty) => (lanes * ty.bits().div_ceil(32), ty),
            Type::Matrix(ty) => {
                let subgroups = lanes.div_ceil(self.program.subgroup_lanes() as u32);
                (subgroups * u32::from(ty.rows) * u32::from(ty.columns), Scalar::F32)
            }
        };
        Register { words, number: self.program.register_starts.len() as u32, ty, is_matrix }
    }
}
