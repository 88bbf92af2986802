//! Places the waits for asynchronous products: before any other use of their sums, and before the kernel ends.
//!
//! A product onto sums that were just zeroed overwrites them instead, so that it need not wait for the one before it.

use super::TileOp;
use crate::{Block, Builder, Kernel, Label, MemoryId, Op, Statement, walk};
use rustc_hash::{FxHashMap, FxHashSet};

/// The sums that a product may still be writing.
type InFlight = FxHashSet<MemoryId>;

pub(crate) fn place_waits(kernel: &mut Kernel) {
    skip_zeroing(&mut kernel.body);
    kernel.rebuild(|b, body| {
        let mut in_flight = InFlight::default();
        b.kernel.body = block(b, body, &mut in_flight, &mut FxHashMap::default());
        if !in_flight.is_empty() {
            b.tile_op(TileOp::WaitProducts(0), &[], &[]);
        }
    });
}

fn skip_zeroing(block: &mut Block) {
    let mut position = 0;
    while let [statement, rest @ ..] = &mut block[position..] {
        statement.op.visit_blocks_mut(skip_zeroing);
        // Sums are always stored whole.
        if let Op::Store { address, values, .. } = &statement.op
            && values.iter().all(|value| value.constant().is_some_and(|value| value.bits == 0))
            && let Some(next) = rest.iter_mut().find(|later| needs(later, address.memory))
            && let Op::Tile { op: TileOp::Mma(mma), addresses, .. } = &mut next.op
            && addresses[0].memory == address.memory
        {
            mma.overwrites = true;
            block.remove(position);
        } else {
            position += 1;
        }
    }
}

/// Whether a statement touches a memory, or may leave for code that does.
fn needs(statement: &Statement, memory: MemoryId) -> bool {
    let mut needs = false;
    walk(std::slice::from_ref(statement), &mut |Statement { op, .. }| {
        needs |= matches!(op, Op::Break(_)) || op.addresses().iter().any(|address| address.memory == memory);
    });
    needs
}

fn started_by(op: &Op) -> Option<MemoryId> {
    match op {
        Op::Tile { op: TileOp::Mma(mma), addresses, .. } if mma.is_async => Some(addresses[0].memory),
        _ => None,
    }
}

/// `exits` has what is in flight at the breaks to each open label.
fn block(
    b: &mut Builder,
    statements: Block,
    in_flight: &mut InFlight,
    exits: &mut FxHashMap<Label, InFlight>,
) -> Block {
    let mut has_started = false;
    b.rewrite_block(statements, |b, mut statement| {
        in_flight.extend(started_by(&statement.op));
        has_started |= started_by(&statement.op).is_some();
        // A step's wait may leave the latest product in flight only if that is certainly the step's own.
        if let Op::Tile { op: TileOp::WaitProducts(count @ 1), .. } = &mut statement.op {
            *count = std::mem::take(&mut has_started).into();
        }
        match &mut statement.op {
            Op::Tile { op: TileOp::WaitProducts(_), .. } if in_flight.is_empty() => return,
            Op::Tile { op: TileOp::WaitProducts(0), .. } => in_flight.clear(),
            Op::Load { address, .. } | Op::Store { address, .. } if in_flight.contains(&address.memory) => {
                b.tile_op(TileOp::WaitProducts(0), &[], &[]);
                in_flight.clear();
            }
            Op::If { accept, reject, .. } => {
                let mut otherwise = in_flight.clone();
                *accept = block(b, std::mem::take(accept), in_flight, exits);
                *reject = block(b, std::mem::take(reject), &mut otherwise, exits);
                in_flight.extend(otherwise);
            }
            Op::Scope { label, body, .. } => {
                *body = block(b, std::mem::take(body), in_flight, exits);
                in_flight.extend(exits.remove(label).unwrap_or_default());
            }
            Op::Loop { label, body } | Op::For { label, body, .. } => {
                in_flight.extend(left_by(body));
                let at_head = in_flight.clone();
                *body = block(b, std::mem::take(body), in_flight, exits);
                in_flight.extend(at_head.into_iter().chain(exits.remove(label).unwrap_or_default()));
            }
            Op::Break(label) => exits.entry(*label).or_default().extend(in_flight.drain()),
            _ => {}
        }
        b.keep(statement);
    })
}

/// The products that an iteration may leave in flight for the next.
fn left_by(body: &[Statement]) -> InFlight {
    let mut in_flight = InFlight::default();
    for statement in body {
        match &statement.op {
            Op::Tile { op: TileOp::WaitProducts(0), .. } => in_flight.clear(),
            // Either a wait will come before this access, or none of these sums' products is in flight.
            Op::Load { address, .. } | Op::Store { address, .. } => _ = in_flight.remove(&address.memory),
            _ => walk(std::slice::from_ref(statement), &mut |inner| in_flight.extend(started_by(&inner.op))),
        }
    }
    in_flight
}
