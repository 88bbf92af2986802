//! Liveness of shared memories: the stretch of the kernel in which each needs bytes of its own.

use crate::{Convergence, Kernel, Memory, Op, Statement, StatementId};
use std::ops::{Range, RangeInclusive};

/// When a memory is live. Positions count statements in source order, nested ones included.
#[derive(Clone, Copy, Debug)]
pub(super) struct Lifetime {
    /// The statement before which the memory can be zeroed. It is in no loop, it comes before every access on every
    /// path, and either the whole workgroup reaches it or no invocation does.
    pub first: StatementId,
    /// The position of that statement.
    pub start: usize,
    /// The position of the last access. Since no lifetime starts in a loop, none starts before this is over.
    pub end: usize,
}

impl Lifetime {
    pub fn overlaps(self, other: Self) -> bool {
        self.start <= other.end && other.start <= self.end
    }
}

/// The lifetime of each memory that is accessed.
pub(super) fn lifetimes(kernel: &Kernel) -> Vec<Option<Lifetime>> {
    let mut positions = Positions {
        spans: vec![0..0; kernel.statements as usize],
        barriers: Vec::new(),
        accesses: vec![None; kernel.memories.len()],
        next: 0,
    };
    positions.number(&kernel.body);
    let lifetime = |accesses: &RangeInclusive<usize>| {
        let first = positions.latest_start(&kernel.body, accesses).id;
        Lifetime { first, start: positions.spans[first.index()].start, end: *accesses.end() }
    };
    // Asynchronous work on a panel outlasts the statement that starts it, so a panel keeps its bytes throughout.
    let of_memory = |(accesses, memory): (&Option<RangeInclusive<usize>>, &Memory)| match memory.tile {
        Some(_) => accesses.as_ref().map(|_| Lifetime { first: kernel.body[0].id, start: 0, end: usize::MAX }),
        None => accesses.as_ref().map(lifetime),
    };
    positions.accesses.iter().zip(&kernel.memories).map(of_memory).collect()
}

struct Positions {
    /// For each statement, its own position and those of the statements in it.
    spans: Vec<Range<usize>>,
    barriers: Vec<usize>,
    /// For each memory, from its first access to its last.
    accesses: Vec<Option<RangeInclusive<usize>>>,
    next: usize,
}

impl Positions {
    fn number(&mut self, block: &[Statement]) {
        for Statement { id, op, .. } in block {
            let position = self.next;
            self.next += 1;
            for address in op.addresses() {
                let accesses = &mut self.accesses[address.memory.index()];
                *accesses = Some(accesses.as_ref().map_or(position, |earlier| *earlier.start())..=position);
            }
            if op.effects().convergence == Some(Convergence::Workgroup) {
                self.barriers.push(position);
            }
            op.visit_blocks(|inner| self.number(inner));
            self.spans[id.index()] = position..self.next;
        }
    }

    /// The statement that holds a position, if the block has one.
    fn holder<'a>(&self, block: &'a [Statement], position: usize) -> Option<&'a Statement> {
        let found = block.get(block.partition_point(|statement| self.spans[statement.id.index()].end <= position));
        found.filter(|statement| self.spans[statement.id.index()].contains(&position))
    }

    fn latest_start<'a>(&self, body: &'a [Statement], accesses: &RangeInclusive<usize>) -> &'a Statement {
        let mut start = self.holder(body, *accesses.start()).expect("every access is in the kernel");
        while matches!(start.op, Op::If { .. } | Op::Scope { .. })
            && let Some(inner) = start.op.blocks().find_map(|block| self.start_within(block, accesses))
        {
            start = inner;
        }
        start
    }

    /// The first statement of a nested block that accesses the memory, if the block holds every access and the
    /// workgroup reaches that statement together. A later barrier in the block shows that it does.
    fn start_within<'a>(&self, block: &'a [Statement], accesses: &RangeInclusive<usize>) -> Option<&'a Statement> {
        let first = self.holder(block, *accesses.start())?;
        let rest = self.spans[first.id.index()].start..self.spans[block.last()?.id.index()].end;
        let next_barrier = self.barriers.get(self.barriers.partition_point(|&barrier| barrier < rest.start))?;
        (rest.contains(accesses.end()) && rest.contains(next_barrier)).then_some(first)
    }
}
