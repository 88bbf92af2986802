//! Finds the barriers that must order buffers: those between two accesses to one view, of which one is a write.
//!
//! Some back ends can order buffers only for the whole device, which is slow.

use crate::{Convergence, Kernel, Op, Space, Statement, StatementId};
use rustc_hash::FxHashSet;
use std::ops::Range;

pub(super) fn find_fences(kernel: &Kernel) -> FxHashSet<StatementId> {
    let spans = vec![[None, None]; kernel.memories.len()];
    let mut finder = Finder { kernel, barriers: Vec::new(), spans, looped: None };
    finder.block(&kernel.body);
    let mut fences = FxHashSet::default();
    for spans in &finder.spans {
        if let [Some(accesses), Some(writes)] = spans {
            fences.extend(&finder.barriers[writes.start..accesses.end]);
            fences.extend(&finder.barriers[accesses.start..writes.end]);
        }
    }
    fences
}

struct Finder<'a> {
    kernel: &'a Kernel,
    /// The barriers and broadcasts so far, in source order.
    barriers: Vec<StatementId>,
    /// For each memory, the barriers that may come between its first and its last access, and its writes likewise.
    spans: Vec<[Option<Range<usize>>; 2]>,
    /// The memories that the outermost open loop accesses, and whether each access writes.
    looped: Option<Vec<(usize, bool)>>,
}

impl Finder<'_> {
    fn block(&mut self, block: &[Statement]) {
        for Statement { id, op, .. } in block {
            let effects = op.effects();
            if let Some(Convergence::Workgroup) = effects.convergence {
                self.barriers.push(*id);
            } else if let Some(address) = op.address() {
                self.access(address.memory.index(), effects.writes_memory());
            } else if let (Op::Loop { body, .. } | Op::For { body, .. }, None) = (op, &self.looped) {
                self.outermost_loop(body);
            } else {
                op.visit_blocks(|inner| self.block(inner));
            }
        }
    }

    fn outermost_loop(&mut self, body: &[Statement]) {
        self.looped = Some(Vec::new());
        let first_barrier = self.barriers.len();
        self.block(body);
        // Each access comes both before and after each barrier of the loop.
        for (memory, writes) in self.looped.take().unwrap_or_default() {
            self.extend_span(memory, writes, first_barrier..self.barriers.len());
        }
    }

    fn access(&mut self, memory: usize, writes: bool) {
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
}
