//! The interpreter, which runs one invocation directly. It evaluates `const` items, and is the reference that the
//! passes are tested against.

use crate::{Address, Constant, Expression, Kernel, Label, MemoryType, Op, Operand, Space, Statement, Type, ValueId};

/// What lies outside the invocation. Giving `None` stops the run.
pub(super) trait Surroundings {
    /// A builtin, a parameter or a length.
    fn input(&mut self, input: Expression) -> Option<Constant>;

    /// A print, a check, a mark, a barrier, or a store that is not private. Its operands are all constants.
    fn effect(&mut self, op: Op) -> Option<()>;

    /// Whether to leave a loop before its next iteration, as a GPU does after a panic.
    fn leaves_loop(&mut self) -> bool {
        false
    }
}

pub(super) struct Interpreter<'a, S> {
    kernel: &'a Kernel,
    surroundings: &'a mut S,
    /// The bytes of each memory. Those that are not private start as `None`, and stop the run unless they are given.
    pub memories: Vec<Option<Vec<u8>>>,
    values: Vec<Constant>,
    variables: Vec<Constant>,
    steps: usize,
}

/// How a block ended: at its end, or by a break to a label.
type Ending = Option<Label>;

impl<'a, S: Surroundings> Interpreter<'a, S> {
    pub fn new(kernel: &'a Kernel, surroundings: &'a mut S, steps: usize) -> Self {
        let zero = |ty| match ty {
            Type::Scalar(scalar) => Constant::new(scalar, 0),
            Type::Matrix(_) => false.into(),
        };
        let bytes = |space| if let Space::Private { bytes } = space { Some(vec![0; bytes as usize]) } else { None };
        let mut memories: Vec<_> = kernel.memories.iter().map(|memory| bytes(memory.space)).collect();
        kernel.tables.iter().for_each(|table| memories[table.memory.index()] = Some(table.bytes.clone()));
        Self {
            kernel,
            surroundings,
            memories,
            values: kernel.values.iter().map(|&ty| zero(ty)).collect(),
            variables: kernel.variables.iter().map(|variable| zero(variable.ty)).collect(),
            steps,
        }
    }

    /// `None` if it needs other invocations, leaves a memory, runs out of steps or is stopped by its surroundings.
    pub fn run(&mut self) -> Option<()> {
        self.block(&self.kernel.body).map(drop)
    }

    fn block(&mut self, block: &[Statement]) -> Option<Ending> {
        self.steps = self.steps.checked_sub(block.len() + 1)?;
        for statement in block {
            if let Some(label) = self.op(&statement.op)? {
                return Some(Some(label));
            }
        }
        Some(None)
    }

    fn read(&self, operand: Operand) -> Constant {
        match operand {
            Operand::Value(value) => self.values[value.index()],
            Operand::Constant(constant) => constant,
        }
    }

    fn op(&mut self, op: &Op) -> Option<Ending> {
        match *op {
            Op::Let(result, expression) => self.values[result.index()] = self.expression(expression)?,
            Op::Get(result, variable) => self.values[result.index()] = self.variables[variable.index()],
            Op::Set(variable, value) => self.variables[variable.index()] = self.read(value),
            Op::Load { ref results, address, cell } => {
                for (position, result) in results.iter().enumerate() {
                    self.values[result.index()] = self.load(address, cell, position)?;
                }
            }
            Op::Store { address, cell, ref values } => {
                if self.read(address.guard).bits != 0 {
                    for (position, &value) in values.iter().enumerate() {
                        let bytes = self.read(value).bits.to_le_bytes();
                        self.cell(address, cell, position)?.copy_from_slice(&bytes[..cell.bytes.into()]);
                    }
                    if !matches!(self.kernel.memories[address.memory.index()].space, Space::Private { .. }) {
                        self.effect(op)?;
                    }
                }
            }
            Op::If { condition, ref accept, ref reject } => {
                return self.block(if self.read(condition).bits != 0 { accept } else { reject });
            }
            Op::Scope { label, ref body, .. } => return Some(self.block(body)?.filter(|&target| target != label)),
            Op::Loop { label, ref body } => return self.repeat(label, None, u64::MAX, body),
            Op::For { label, index, count, ref body } => {
                return self.repeat(label, Some(index), self.read(count).bits, body);
            }
            Op::Break(label) => return Some(Some(label)),
            Op::Barrier | Op::Check { .. } | Op::Assume(_) | Op::Overflow { .. } | Op::Print { .. } => {
                self.effect(op)?;
            }
            Op::Atomic { .. }
            | Op::Broadcast { .. }
            | Op::Subgroup { .. }
            | Op::Texture { .. }
            | Op::Tile { .. }
            | Op::Call { .. }
            | Op::MatrixLoad { .. }
            | Op::MatrixStore { .. } => return None,
        }
        Some(None)
    }

    fn effect(&mut self, op: &Op) -> Option<()> {
        let mut op = op.clone();
        op.visit_operands_mut(|operand| *operand = self.read(*operand).into());
        self.surroundings.effect(op)
    }

    fn repeat(&mut self, label: Label, index: Option<ValueId>, iterations: u64, body: &[Statement]) -> Option<Ending> {
        for iteration in 0..iterations {
            if self.surroundings.leaves_loop() {
                break;
            }
            if let Some(index) = index {
                self.values[index.index()] = (iteration as u32).into();
            }
            if let Some(target) = self.block(body)? {
                return Some((target != label).then_some(target));
            }
        }
        Some(None)
    }

    fn expression(&mut self, expression: Expression) -> Option<Constant> {
        Some(match expression {
            Expression::Unary(op, a) => op.apply(self.read(a)),
            Expression::Binary(op, a, b) => op.apply(self.read(a), self.read(b)),
            Expression::Select(condition, a, b) => self.read(if self.read(condition).bits != 0 { a } else { b }),
            Expression::MulAdd(a, b, c) => self.read(a).mul_add(self.read(b), self.read(c)),
            Expression::Builtin(_) | Expression::Parameter(_) | Expression::Length(_) => {
                self.surroundings.input(expression)?
            }
            Expression::MatrixZero | Expression::MatrixMulAdd(..) => return None,
        })
    }

    fn load(&mut self, address: Address, cell: MemoryType, position: usize) -> Option<Constant> {
        if self.read(address.guard).bits == 0 {
            return Some(Constant::new(cell.ty, 0));
        }
        super::tables::read_cell(self.cell(address, cell, position)?, cell)
    }

    fn cell(&mut self, address: Address, cell: MemoryType, position: usize) -> Option<&mut [u8]> {
        let unit = u64::from(self.kernel.memories[address.memory.index()].unit);
        let start = usize::try_from((self.read(address.index).bits + u64::from(address.offset)) * unit).ok()?;
        let size = usize::from(cell.bytes);
        self.memories[address.memory.index()].as_mut()?.get_mut(start..)?.get_mut(position * size..)?.get_mut(..size)
    }
}
