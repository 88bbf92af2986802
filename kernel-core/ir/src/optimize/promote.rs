//! Scalar replacement of aggregates (SROA): turns a private array whose every address is constant into one variable for
//! each of its scalars.

use crate::{
    Address, BinaryOp, Block, Constant, Expression, Kernel, LocationId, MemoryType, Op, Operand, Scalar, Space, walk,
};
use crate::{Statement, UnaryOp, ValueId, VariableId};
use std::collections::BTreeMap;

/// The cells of one memory, by their first byte.
type Cells = BTreeMap<u64, MemoryType>;

/// Returns whether any memory was promoted.
pub(super) fn promote_arrays(kernel: &mut Kernel) -> bool {
    if !kernel.memories.iter().any(|memory| matches!(memory.space, Space::Private { .. })) {
        return false;
    }
    let mut variables = Vec::new();
    for (memory, cells) in find_cells(kernel).into_iter().enumerate() {
        let name = kernel.memories[memory].name.clone();
        let cells = cells.filter(|cells| !cells.is_empty() && !overlap(cells));
        variables.push(cells.map(|cells| {
            let declare = |(position, (byte, cell)): (usize, (u64, MemoryType))| {
                (byte, (kernel.add_variable(&format!("{name}_{position}"), cell.ty), cell.ty))
            };
            cells.into_iter().enumerate().map(declare).collect()
        }));
    }
    if variables.iter().all(Option::is_none) {
        return false;
    }
    let mut body = std::mem::take(&mut kernel.body);
    Promotion { kernel, variables, output: Vec::new(), location: LocationId(0) }.block(&mut body);
    kernel.body = body;
    true
}

/// The first byte of each of an access's cells, if the address is constant.
fn positions(kernel: &Kernel, address: &Address, cell: MemoryType) -> Option<impl Iterator<Item = u64> + use<>> {
    let unit = u64::from(kernel.memories[address.memory.index()].unit);
    let start = (address.index.constant()?.bits + u64::from(address.offset)) * unit;
    Some((start..).step_by(cell.bytes.into()))
}

/// For each memory, its cells, or `None` if it must stay a memory.
fn find_cells(kernel: &Kernel) -> Vec<Option<Cells>> {
    let private = |space| matches!(space, Space::Private { .. });
    let mut found: Vec<_> = kernel.memories.iter().map(|memory| private(memory.space).then(Cells::new)).collect();
    walk(&kernel.body, &mut |Statement { op, .. }| {
        if let Op::Tile { addresses, .. } = op {
            addresses.iter().for_each(|address| found[address.memory.index()] = None);
        }
        let Some(address) = op.address() else { return };
        let entry = &mut found[address.memory.index()];
        let Some(cells) = entry else { return };
        let mut record = |cell: MemoryType, count| {
            positions(kernel, address, cell).is_some_and(|bytes| {
                bytes.take(count).all(|byte| interchangeable(*cells.entry(byte).or_insert(cell), cell))
            })
        };
        let promotable = match op {
            Op::Load { results, cell, .. } => record(*cell, results.len()),
            Op::Store { values, cell, .. } => record(*cell, values.len()),
            _ => false,
        };
        if !promotable {
            *entry = None;
        }
    });
    found
}

fn spare_bits(cell: MemoryType) -> u32 {
    cell.ty.bits().saturating_sub(8 * u32::from(cell.bytes))
}

/// Whether a bit cast turns one into the other.
fn interchangeable(a: MemoryType, b: MemoryType) -> bool {
    let fills = |cell: MemoryType| cell.ty.bits() == 8 * u32::from(cell.bytes);
    a == b || (a.bytes == b.bytes && fills(a) && fills(b))
}

fn overlap(cells: &Cells) -> bool {
    cells.iter().zip(cells.keys().skip(1)).any(|((start, cell), next)| start + u64::from(cell.bytes) > *next)
}

struct Promotion<'a> {
    kernel: &'a mut Kernel,
    /// For each promoted memory, the variable at each byte.
    variables: Vec<Option<BTreeMap<u64, (VariableId, Scalar)>>>,
    output: Block,
    location: LocationId,
}

impl Promotion<'_> {
    fn block(&mut self, block: &mut Block) {
        let start = self.output.len();
        for mut statement in std::mem::take(block) {
            statement.op.visit_blocks_mut(|inner| self.block(inner));
            self.location = statement.location;
            match &statement.op {
                Op::Load { results, address, cell } if self.variables[address.memory.index()].is_some() => {
                    for (&result, byte) in
                        results.iter().zip(positions(self.kernel, address, *cell).into_iter().flatten())
                    {
                        self.load(result, address, byte, *cell);
                    }
                }
                Op::Store { address, cell, values } if self.variables[address.memory.index()].is_some() => {
                    for (&value, byte) in
                        values.iter().zip(positions(self.kernel, address, *cell).into_iter().flatten())
                    {
                        self.store(value, address, byte, *cell);
                    }
                }
                _ => self.output.push(statement),
            }
        }
        *block = self.output.split_off(start);
    }

    fn load(&mut self, result: ValueId, address: &Address, byte: u64, cell: MemoryType) {
        let (variable, ty) = self.variable(address, byte);
        if address.guard == true.into() && ty == cell.ty {
            return self.emit(Op::Get(result, variable));
        }
        let held = self.get(variable, ty);
        let held = self.cast(held, ty, cell.ty);
        self.emit(Op::Let(result, Expression::Select(address.guard, held, Constant::new(cell.ty, 0).into())));
    }

    fn store(&mut self, mut value: Operand, address: &Address, byte: u64, cell: MemoryType) {
        let (variable, ty) = self.variable(address, byte);
        // A variable holds what a load would give, so a narrow cell's value is cut and extended here.
        let spare = spare_bits(cell);
        if spare > 0 && ty.is_signed() {
            value = self.compute(ty, Expression::Binary(BinaryOp::ShiftLeft, value, spare.into()));
            value = self.compute(ty, Expression::Binary(BinaryOp::ShiftRight, value, spare.into()));
        } else if spare > 0 {
            let mask = Constant::new(ty, (1 << (8 * cell.bytes)) - 1);
            value = self.compute(ty, Expression::Binary(BinaryOp::And, value, mask.into()));
        }
        value = self.cast(value, cell.ty, ty);
        if address.guard != true.into() {
            let old = self.get(variable, ty);
            value = self.compute(ty, Expression::Select(address.guard, value, old));
        }
        self.emit(Op::Set(variable, value));
    }

    fn variable(&self, address: &Address, byte: u64) -> (VariableId, Scalar) {
        self.variables[address.memory.index()].as_ref().expect("the memory is promoted")[&byte]
    }

    fn get(&mut self, variable: VariableId, ty: Scalar) -> Operand {
        let value = self.kernel.add_value(ty);
        self.emit(Op::Get(value, variable));
        value.into()
    }

    fn cast(&mut self, value: Operand, from: Scalar, to: Scalar) -> Operand {
        if from == to { value } else { self.compute(to, Expression::Unary(UnaryOp::Bitcast(to), value)) }
    }

    fn compute(&mut self, ty: Scalar, expression: Expression) -> Operand {
        let value = self.kernel.add_value(ty);
        self.emit(Op::Let(value, expression));
        value.into()
    }

    fn emit(&mut self, op: Op) {
        self.output.push(self.kernel.add_statement(self.location, op));
    }
}
