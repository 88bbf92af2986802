//! Lazy zeroing of local arrays that are used as stacks.
//!
//! Rust makes `let mut stack = [0; 64]` write every element, though a traversal uses only the first few. Those writes
//! push a GPU's useful data out of its caches. So such an array gets a high-water mark instead: all that lies past the
//! mark counts as zero. A fill resets the mark, a load looks at it, and a store raises it, after zeroing any gap.

use crate::BinaryOp::{Add, Divide, Less, Max, Min, Multiply, ShiftLeft, Subtract};
use crate::abi::Target;
use crate::{Address, Builder, Constant, Expression, Kernel, MemoryId, MemoryType, Op, Operand, Space, Statement};
use crate::{UnaryOp, VariableId, walk};

/// A smaller array is zeroed in a few instructions.
const MIN_BYTES: u32 = 128;

/// How many expressions deep to look for an index's cursor.
const MAX_DEPTH: u32 = 6;

/// Gives the memories that now need no other zeroing.
pub(super) fn zero_stacks_lazily(kernel: &mut Kernel, target: &Target) -> Vec<MemoryId> {
    let stacks = find_stacks(kernel, target);
    if stacks.is_empty() {
        return stacks;
    }
    let mut marks = vec![None; kernel.memories.len()];
    kernel.rebuild(|b, body| {
        stacks.iter().for_each(|stack| marks[stack.index()] = Some(b.variable("high_water_mark", 0u32)));
        b.keep_all(body);
    });
    kernel.rewrite(|b, mut statement| {
        let Some(mark) = statement.op.address().and_then(|address| marks[address.memory.index()]) else {
            return b.keep(statement);
        };
        match &mut statement.op {
            op if is_zero_fill(&b.kernel, op) => b.set(mark, 0u32),
            Op::Store { address, cell, values } => {
                raise_mark(b, mark, *address, *cell, values.len() as u32);
                b.keep(statement);
            }
            _ => load_below_mark(b, mark, statement),
        }
    });
    stacks
}

/// The units of a memory that one cell takes.
fn units(kernel: &Kernel, memory: MemoryId, cell: MemoryType) -> u32 {
    u32::from(cell.bytes) / kernel.memories[memory.index()].unit
}

fn position(b: &mut Builder, address: Address, further: u32) -> Operand {
    let offset = address.offset.wrapping_add(further);
    if offset == 0 { address.index } else { b.binary(Add, address.index, offset) }
}

fn raise_mark(b: &mut Builder, mark: VariableId, address: Address, cell: MemoryType, cells: u32) {
    let (memory, step) = (address.memory, units(&b.kernel, address.memory, cell));
    let Space::Private { bytes } = b.kernel.memories[memory.index()].space else { unreachable!("it is a stack") };
    let (start, old) = (position(b, address, 0), b.get(mark));
    let is_beyond = b.binary(Less, old, start);
    let leaves_gap = b.and(is_beyond, address.guard);
    b.if_then(leaves_gap, |b| {
        let gap = b.binary(Subtract, start, old);
        let gap_cells = if step == 1 { gap } else { b.binary(Divide, gap, step) };
        // The bound shows later passes that the loop is short.
        let count = b.binary(Min, gap_cells, bytes / u32::from(cell.bytes));
        b.for_loop(count, |b, number, _| {
            let skipped = b.binary(Multiply, number, step);
            let index = b.binary(Add, old, skipped);
            b.store(Address::new(memory, index), cell, Constant::new(cell.ty, 0));
        });
    });
    let end = position(b, address, cells * step);
    let raised = b.binary(Max, old, end);
    let new = if address.guard == true.into() { raised } else { b.select(address.guard, raised, old) };
    b.set(mark, new);
}

fn load_below_mark(b: &mut Builder, mark: VariableId, mut statement: Statement) {
    let Op::Load { results, address, cell } = &mut statement.op else { unreachable!("a stack has no other access") };
    let (address, cell, step) = (*address, *cell, units(&b.kernel, address.memory, *cell));
    let renamed: Vec<_> = results
        .iter_mut()
        .map(|result| {
            let raw = b.kernel.add_value(cell.ty);
            (std::mem::replace(result, raw), raw)
        })
        .collect();
    b.keep(statement);
    let mark = b.get(mark);
    for ((result, raw), number) in renamed.into_iter().zip(0..) {
        let at = position(b, address, number * step);
        let is_written = b.binary(Less, at, mark);
        b.push(Op::Let(result, Expression::Select(is_written, raw.into(), Constant::new(cell.ty, 0).into())));
    }
}

/// Whether an operation stores zero bits to the whole of a private memory.
fn is_zero_fill(kernel: &Kernel, op: &Op) -> bool {
    let Op::Store { address, cell, values } = op else { return false };
    let bytes = values.len() as u32 * u32::from(cell.bytes);
    *address == Address::new(address.memory, 0u32)
        && kernel.memories[address.memory.index()].space == Space::Private { bytes }
        && values.iter().all(|value| value.constant().is_some_and(|constant| constant.bits == 0))
}

/// The private memories that would be zeroed, and whose other stores follow a cursor, so that they leave few gaps.
fn find_stacks(kernel: &Kernel, target: &Target) -> Vec<MemoryId> {
    let size = |space| if let Space::Private { bytes } = space { bytes } else { 0 };
    let mut qualifies: Vec<_> =
        kernel.memories.iter().map(|it| size(it.space) >= MIN_BYTES && it.tile.is_none()).collect();
    if !qualifies.contains(&true) {
        return Vec::new();
    }
    let mut is_zeroed: Vec<_> = kernel.memories.iter().map(|it| size(it.space) > target.zeroed_private_bytes).collect();
    let (cursors, mut cell_bytes) = (Cursors::of(kernel), vec![None; kernel.memories.len()]);
    walk(&kernel.body, &mut |Statement { op, .. }| {
        let Some(address) = op.address().filter(|address| qualifies[address.memory.index()]) else { return };
        let memory = address.memory.index();
        // With cells of one size that are whole units, the mark never falls within a cell.
        let mut has_the_one_size = |cell: &MemoryType| {
            *cell_bytes[memory].get_or_insert(cell.bytes) == cell.bytes && units(kernel, address.memory, *cell) > 0
        };
        match op {
            _ if is_zero_fill(kernel, op) => is_zeroed[memory] = true,
            Op::Load { results, cell, .. } => qualifies[memory] = has_the_one_size(cell) && is_short(results, *cell),
            Op::Store { values, cell, .. } => {
                qualifies[memory] = has_the_one_size(cell) && is_short(values, *cell) && cursors.leads(address.index);
            }
            _ => qualifies[memory] = false,
        }
    });
    (0..qualifies.len()).filter(|&it| qualifies[it] && is_zeroed[it]).map(|it| MemoryId(it as u32)).collect()
}

/// Whether an access is to an element or so. A copy of the whole array would cost a comparison for each cell.
fn is_short<T>(cells: &[T], cell: MemoryType) -> bool {
    cells.len() * usize::from(cell.bytes) < MIN_BYTES as usize
}

/// The variables that only ever move by constants, such as the top of a stack. A wrong guess costs only time.
struct Cursors {
    /// For each value, the operation that defines it.
    sources: Vec<Source>,
    /// For each variable, whether it only moves by constants.
    is_cursor: Vec<bool>,
}

#[derive(Clone, Copy)]
enum Source {
    Expression(Expression),
    Variable(VariableId),
    LoopIndex,
    Other,
}

impl Cursors {
    fn of(kernel: &Kernel) -> Self {
        let (mut sources, mut assignments) = (vec![Source::Other; kernel.values.len()], Vec::new());
        walk(&kernel.body, &mut |statement| match statement.op {
            Op::Let(value, expression) => sources[value.index()] = Source::Expression(expression),
            Op::Get(value, variable) => sources[value.index()] = Source::Variable(variable),
            Op::For { index, .. } => sources[index.index()] = Source::LoopIndex,
            Op::Set(variable, value) => assignments.push((variable, value)),
            _ => {}
        });
        let mut cursors = Self { sources, is_cursor: vec![true; kernel.variables.len()] };
        // The second round catches a variable that copies one which the first ruled out later.
        for &(variable, value) in assignments.iter().chain(&assignments) {
            cursors.is_cursor[variable.index()] &= cursors.follows(value, false, MAX_DEPTH);
        }
        cursors
    }

    /// Whether an index is a cursor, scaled to its array's elements.
    fn leads(&self, index: Operand) -> bool {
        self.follows(index, true, MAX_DEPTH)
    }

    fn follows(&self, operand: Operand, may_scale: bool, depth: u32) -> bool {
        let Operand::Value(value) = operand else { return true };
        let follows = |operand| depth > 0 && self.follows(operand, may_scale, depth - 1);
        match self.sources[value.index()] {
            Source::Variable(variable) => self.is_cursor[variable.index()],
            Source::LoopIndex => true,
            Source::Expression(Expression::Unary(UnaryOp::Convert(_), x)) => follows(x),
            Source::Expression(Expression::Select(_, accept, reject)) => follows(accept) && follows(reject),
            Source::Expression(Expression::Binary(op, x, Operand::Constant(_))) => {
                (matches!(op, Add | Subtract) || may_scale && matches!(op, Multiply | ShiftLeft)) && follows(x)
            }
            Source::Expression(_) | Source::Other => false,
        }
    }
}
