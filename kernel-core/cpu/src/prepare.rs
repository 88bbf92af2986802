//! Flattens a kernel into instructions, and packs its values into few registers so that they stay in cache.

use crate::atomic_roles::{Role, roles};
use crate::program::{Input, Instruction, MatrixPlace, Operation, Place, Program, Register, Use};
use crate::{MAX_INVOCATIONS, arithmetic};
use kernel_ir::{
    Address, AtomicOp, Block, Expression, Kernel, Label, LocationId, MatrixType, Op, Operand, Scalar, Statement,
    StatementId, SubgroupOp, Type, ValueId,
};
use rustc_hash::FxHashMap;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

impl Program {
    /// Prepares a kernel that was specialised `for_executor`, and for this subgroup size.
    ///
    /// # Panics
    /// If the workgroup size is not fixed, is zero, or is more than [`MAX_INVOCATIONS`].
    pub fn new(kernel: Kernel, subgroup_size: Option<u32>) -> Self {
        let size = kernel.fixed_workgroup_size().expect("a specialised kernel has a fixed workgroup size");
        let lanes = size.into_iter().fold(1, u32::saturating_mul);
        assert!((1..=MAX_INVOCATIONS).contains(&lanes), "the executor cannot run workgroups of {size:?}");
        let program = Self {
            kernel: Kernel::default(),
            size,
            lanes: lanes as usize,
            subgroup_size,
            instructions: Vec::new(),
            locations: Vec::new(),
            inputs: Vec::new(),
            variables: Vec::new(),
            words: 0,
            depth: 0,
            uses: vec![Use { written: false, plain: false, granule: 4 }; kernel.memories.len()],
            influences: (0..kernel.labels).map(|_| Default::default()).collect(),
            host: None,
        };
        let mut assembler = Assembler {
            kernel: &kernel,
            program,
            last_use: last_uses(&kernel),
            roles: roles(&kernel),
            position: 0,
            registers: vec![None; kernel.values.len()],
            inputs: FxHashMap::default(),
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

fn expected(op: AtomicOp) -> Option<Operand> {
    if let AtomicOp::CompareExchange(expected) = op { Some(expected) } else { None }
}

fn selector(op: SubgroupOp) -> Option<Operand> {
    use SubgroupOp::{Shuffle, ShuffleDown, ShuffleUp, ShuffleXor};
    if let Shuffle(lane) | ShuffleUp(lane) | ShuffleDown(lane) | ShuffleXor(lane) = op { Some(lane) } else { None }
}

/// For each value that is needed, the position in source order of the last statement that reads it.
fn last_uses(kernel: &Kernel) -> Vec<Option<usize>> {
    let mut statements = Vec::new();
    kernel_ir::walk(&kernel.body, &mut |statement| statements.push(statement));
    let mut last_use = vec![None; kernel.values.len()];
    for (position, statement) in statements.into_iter().enumerate().rev() {
        if !is_dead(&statement.op, &last_use) {
            statement.op.visit_operands(|&operand| {
                if let Operand::Value(value) = operand {
                    last_use[value.index()].get_or_insert(position);
                }
            });
        }
    }
    last_use
}

fn is_dead(op: &Op, last_use: &[Option<usize>]) -> bool {
    matches!(op, Op::Let(value, _) | Op::Get(value, _) if last_use[value.index()].is_none())
}

struct Assembler<'a> {
    kernel: &'a Kernel,
    program: Program,
    last_use: Vec<Option<usize>>,
    roles: FxHashMap<StatementId, Role>,
    /// How many statements have been begun.
    position: usize,
    registers: Vec<Option<Register>>,
    inputs: FxHashMap<Input, Register>,
    /// The starts of unused registers, by their size and whether they are of 64 bits, so that a word keeps its lane.
    free: FxHashMap<(u32, bool), Vec<u32>>,
    /// For each open block, the values that it defined, by last use. Only that block frees them, so a value outlasts
    /// any loop that reads it.
    live: Vec<BinaryHeap<Reverse<(usize, ValueId)>>>,
    frames: Vec<Option<Label>>,
}

impl Assembler<'_> {
    /// Adds a block's instructions. The instruction that comes next must be the one that ends it.
    fn block(&mut self, block: &Block) {
        self.live.push(BinaryHeap::new());
        let mut exits = Vec::new();
        for statement in block {
            self.position += 1;
            if !is_dead(&statement.op, &self.last_use) {
                self.statement(statement);
            }
            if matches!(statement.op, Op::Break(_)) || statement.op.blocks().next().is_some() {
                exits.push(self.program.instructions.len() - 1);
            }
            let live = self.live.last_mut().expect("pushed above");
            while let Some(&Reverse((_, value))) = live.peek().filter(|next| next.0.0 < self.position) {
                live.pop();
                let register = self.registers[value.index()].expect("a live value has a register");
                self.free.entry((register.words, register.ty.bits() == 64)).or_default().push(register.start);
            }
        }
        self.live.pop();
        exits.into_iter().for_each(|exit| self.skip_to_here(exit));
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
        self.program.locations.push(location);
        self.program.instructions.push(instruction);
        self.program.instructions.len() - 1
    }

    fn statement(&mut self, &Statement { id, location, ref op }: &Statement) {
        let instruction = match *op {
            Op::Let(value, expression) => match self.expression(value, expression) {
                Some(instruction) => instruction,
                None => return,
            },
            Op::Get(value, id) => {
                let (result, variable) = (self.define(value), self.program.variables[id.index()]);
                match self.kernel.variables[id.index()].ty {
                    Type::Scalar(_) => Instruction::Get { result, variable },
                    Type::Matrix(_) => Instruction::MatrixCopy { to: result, from: variable },
                }
            }
            Op::Set(id, value) => {
                let (variable, value) = (self.program.variables[id.index()], self.operand(value));
                match self.kernel.variables[id.index()].ty {
                    Type::Scalar(_) => Instruction::Set { variable, value },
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
            Op::Scope { label, ref body } => {
                self.open(Some(label));
                self.block(body);
                self.close()
            }
            Op::Loop { label, ref body } => {
                let (head, frame) = (self.program.instructions.len() as u32, self.open(Some(label)));
                self.block(body);
                self.push(location, Instruction::Repeat { head, frame, open: Some(label) });
                self.close()
            }
            Op::For { label, index, count, ref body } => {
                let (index, count, frame) = (self.define(index), self.operand(count), self.open(Some(label)));
                let head = self.push(location, Instruction::Iterate { index, count, frame, skip: 0 });
                self.block(body);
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
            // Only the optimiser has a use for these.
            Op::Assume(_) => return,
            Op::Overflow { op, left, right, bits } => {
                Instruction::Overflow { op, left: self.operand(left), right: self.operand(right), bits }
            }
            Op::Print { message, ref arguments } => Instruction::Print { message, arguments: self.operands(arguments) },
        };
        self.push(location, instruction);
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

    /// The instruction that computes a value, unless the value is an input.
    fn expression(&mut self, value: ValueId, expression: Expression) -> Option<Instruction> {
        let input = match expression {
            Expression::Builtin(builtin) => Input::Builtin(builtin),
            Expression::Parameter(parameter) => Input::Parameter(parameter),
            Expression::Length(memory) => Input::Length(memory),
            Expression::Unary(op, a) => return Some(self.compute(value, Operation::Unary(op), [a; 3])),
            Expression::Binary(op, a, b) => return Some(self.compute(value, Operation::Binary(op), [a, b, b])),
            Expression::Select(a, b, c) => return Some(self.compute(value, Operation::Select, [a, b, c])),
            Expression::MulAdd(a, b, c) => return Some(self.compute(value, Operation::MulAdd, [a, b, c])),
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

    fn compute(&mut self, value: ValueId, operation: Operation, operands: [Operand; 3]) -> Instruction {
        let (result, operands) = (self.define(value), operands.map(|operand| self.operand(operand)));
        match arithmetic::lane_loop(operation, operands[0].ty, result.ty) {
            Some(run) => {
                Instruction::Fast { run, result: result.start, operands: operands.map(|operand| operand.start) }
            }
            None => Instruction::Slow { operation, result, operands },
        }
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
        Place { memory: address.memory, index: self.operand(address.index), offset: address.offset }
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
            self.program.inputs.push((register, input));
            register
        })
    }

    fn define(&mut self, value: ValueId) -> Register {
        let ty = self.kernel.values[value.index()];
        let next = self.next_register(ty);
        let register = match self.free.get_mut(&(next.words, next.ty.bits() == 64)).and_then(Vec::pop) {
            Some(start) => Register { start, ..next },
            None => self.fresh(ty),
        };
        self.registers[value.index()] = Some(register);
        let live = self.live.last_mut().expect("a statement is in a block");
        live.push(Reverse((self.last_use[value.index()].unwrap_or(0), value)));
        register
    }

    fn fresh(&mut self, ty: Type) -> Register {
        let register = self.next_register(ty);
        self.program.words += register.words as usize;
        register
    }

    fn next_register(&self, ty: Type) -> Register {
        let lanes = self.program.lanes as u32;
        let (words, ty) = match ty {
            Type::Scalar(ty) => (lanes * ty.bits().div_ceil(32), ty),
            Type::Matrix(ty) => {
                let subgroups = lanes.div_ceil(self.program.subgroup_lanes() as u32);
                (subgroups * u32::from(ty.rows) * u32::from(ty.columns), Scalar::F32)
            }
        };
        Register { start: self.program.words as u32, words, ty }
    }
}
