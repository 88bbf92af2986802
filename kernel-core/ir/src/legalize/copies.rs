//! Loop rerolling: turns long copies and fills, which the IR spells out scalar by scalar, into loops. A driver's time to
//! compile the spelled-out form grows with the square of its length.

use super::VECTOR_BYTES;
use crate::BinaryOp::{Add, Multiply};
use crate::{Address, Builder, Kernel, MemoryType, Op, Operand, Space, Statement, StatementId, ValueId, walk};
use rustc_hash::{FxHashMap, FxHashSet};

/// An access to more scalars than this becomes a loop.
const MAX_SPELLED_OUT: usize = 256;

pub(super) fn reroll_copies(kernel: &mut Kernel) {
    let mut finder = Finder::default();
    finder.block(&kernel.body);
    if !finder.has_long_store {
        return;
    }
    let Finder { copies, .. } = finder;
    let mut read_singly = vec![false; kernel.values.len()];
    walk(&kernel.body, &mut |statement| {
        let mut mark = |operand: &Operand| {
            if let Operand::Value(value) = operand {
                read_singly[value.index()] = true;
            }
        };
        match statement.op.address() {
            Some(address) if copies.contains_key(&statement.id) => [address.index, address.guard].iter().for_each(mark),
            _ => statement.op.visit_operands(&mut mark),
        }
    });
    let loads: FxHashSet<_> = copies.values().map(|copy| copy.load).collect();
    let late_loads: FxHashSet<_> = copies.values().filter(|copy| !copy.is_direct).map(|copy| copy.load).collect();

    // For each load, where its scalars are to be found.
    let mut sources = FxHashMap::default();
    kernel.rewrite(|b, statement| match statement.op {
        Op::Load { results, mut address, cell } if loads.contains(&statement.id) => {
            if late_loads.contains(&statement.id) {
                address = keep_copy(b, address, cell, results.len() as u32);
            }
            for (position, &result) in (0..).zip(&results).filter(|(_, result)| read_singly[result.index()]) {
                b.push(Op::Load { results: vec![result], address: advanced(b, address, cell, position), cell });
            }
            sources.insert(statement.id, address);
        }
        Op::Store { address, cell, values } if copies.contains_key(&statement.id) => {
            let Copy { load, start, .. } = copies[&statement.id];
            copy(b, advanced(b, sources[&load], cell, start), address, cell, values.len() as u32);
        }
        Op::Store { address, cell, values } if values.len() > MAX_SPELLED_OUT && is_fill(&values) => {
            in_pieces(b, [address], cell, values.len() as u32, |b, [address], count| {
                b.push(Op::Store { address, cell, values: vec![values[0]; count] });
            });
        }
        _ => b.keep(statement),
    });
}

fn is_fill(values: &[Operand]) -> bool {
    values.iter().all(|value| *value == values[0])
}

/// A store of consecutive results of one load.
#[derive(Clone, Copy)]
struct Copy {
    load: StatementId,
    /// The position among the results of the first that is stored.
    start: u32,
    /// Whether it comes right after the load and is to another memory, so that it can read the load's own address.
    is_direct: bool,
}

#[derive(Default)]
struct Finder<'a> {
    /// For each result of a long load, the load and the result's position.
    origins: FxHashMap<ValueId, (&'a Statement, usize)>,
    /// One entry for each store.
    copies: FxHashMap<StatementId, Copy>,
    has_long_store: bool,
}

impl<'a> Finder<'a> {
    fn block(&mut self, block: &'a [Statement]) {
        let mut previous = None;
        for statement in block {
            match &statement.op {
                Op::Load { results, .. } if results.len() > MAX_SPELLED_OUT => {
                    self.origins.extend((0..).zip(results).map(|(position, &result)| (result, (statement, position))));
                }
                Op::Store { address, cell, values } if values.len() > MAX_SPELLED_OUT => {
                    self.has_long_store = true;
                    let copy = self.copy(previous, address, *cell, values);
                    self.copies.extend(copy.map(|copy| (statement.id, copy)));
                }
                op => op.visit_blocks(|inner| self.block(inner)),
            }
            previous = Some(statement.id);
        }
    }

    fn copy(&self, previous: Option<StatementId>, to: &Address, cell: MemoryType, values: &[Operand]) -> Option<Copy> {
        let Operand::Value(first) = values[0] else { return None };
        let &(load, start) = self.origins.get(&first)?;
        let Op::Load { results, address: from, cell: loaded } = &load.op else { return None };
        let is_same = |(&result, &value): (&ValueId, &Operand)| value == result.into();
        let is_copy = *loaded == cell && results.get(start..start + values.len())?.iter().zip(values).all(is_same);
        let is_direct = previous == Some(load.id) && from.memory != to.memory;
        is_copy.then_some(Copy { load: load.id, start: start as u32, is_direct })
    }
}

/// The address that many scalars further on.
fn advanced(b: &Builder, address: Address, cell: MemoryType, scalars: u32) -> Address {
    let units = scalars * u32::from(cell.bytes) / b.kernel.memories[address.memory.index()].unit;
    Address { offset: address.offset.wrapping_add(units), ..address }
}

/// Copies scalars to a new private memory, since their own may change before they are stored.
fn keep_copy(b: &mut Builder, from: Address, cell: MemoryType, count: u32) -> Address {
    let space = Space::Private { bytes: count * u32::from(cell.bytes) };
    let kept = Address::new(b.memory("copy", space, cell.bytes.min(4).into()), 0u32);
    copy(b, from, kept, cell, count);
    kept
}

fn copy(b: &mut Builder, from: Address, to: Address, cell: MemoryType, count: u32) {
    in_pieces(b, [from, to], cell, count, |b, [from, to], count| {
        let results: Vec<_> = (0..count).map(|_| b.kernel.add_value(cell.ty)).collect();
        let values = results.iter().map(|&result| result.into()).collect();
        b.push(Op::Load { results, address: from, cell });
        b.push(Op::Store { address: to, cell, values });
    });
}

/// Has `access` write a loop's body for 16 bytes at each address, and then the access to the scalars that are left.
pub(super) fn in_pieces<const N: usize>(
    b: &mut Builder,
    starts: [Address; N],
    cell: MemoryType,
    count: u32,
    access: impl Fn(&mut Builder, [Address; N], usize),
) {
    let piece = VECTOR_BYTES / u32::from(cell.bytes);
    b.for_loop(count / piece, |b, number, _| {
        let addresses = starts.map(|start| {
            let step = b.binary(Multiply, number, VECTOR_BYTES / b.kernel.memories[start.memory.index()].unit);
            let index = if start.index == 0u32.into() { step } else { b.binary(Add, start.index, step) };
            Address { index, ..start }
        });
        access(b, addresses, piece as usize);
    });
    let rest = count % piece;
    if rest > 0 {
        let addresses = starts.map(|start| advanced(b, start, cell, count - rest));
        access(b, addresses, rest as usize);
    }
}
