//! Marks the inlined calls that may become calls again: those of an `#[inline(never)]` function, and in a long kernel
//! those of any long function that it repeats.

use super::Lowering;
use crate::typed::Callee;
use kernel_ir::{CalleeId, Kernel, Op};
use rustc_hash::FxHashMap;

/// A function with fewer statements than this, before they are simplified, is not worth the cost of a call.
const LONG_FUNCTION: usize = 512;
/// A driver compiles a kernel with fewer than this quickly enough with every call inlined.
const LONG_KERNEL: u32 = 16_000;

#[derive(Default)]
pub struct Marks {
    ids: FxHashMap<Callee, CalleeId>,
    /// How many calls of each callee are marked.
    calls: Vec<u32>,
}

/// Where a call's statements start.
#[derive(Clone, Copy)]
pub struct Start {
    in_block: usize,
    emitted: usize,
}

impl Lowering<'_> {
    pub fn start_of_call(&self) -> Start {
        Start { in_block: self.block.len(), emitted: self.emitted }
    }

    /// Puts the statements of a call that has just returned in a marked scope, if it may become a call again.
    pub fn mark_call(&mut self, callee: Callee, start: Start) {
        let item = self.program.item(callee.item);
        let is_never_inlined = item.as_function().is_some_and(|function| function.is_never_inlined);
        let is_wanted = is_never_inlined || self.emitted - start.emitted >= LONG_FUNCTION;
        let Some(marks) = self.marks.as_mut().filter(|_| is_wanted) else { return };
        let id = *marks.ids.entry(callee).or_insert_with(|| {
            self.kernel.callees.push(kernel_ir::Callee { name: item.name.clone(), is_never_inlined });
            marks.calls.push(0);
            CalleeId(marks.calls.len() as u32 - 1)
        });
        marks.calls[id.index()] += 1;
        let (label, body) = (self.kernel.add_label(), self.block.split_off(start.in_block));
        self.emit(Op::Scope { label, body, callee: Some(id) });
    }
}

impl Marks {
    /// Takes away the marks that the whole kernel shows to be of no use.
    pub fn settle(self, kernel: &mut Kernel) {
        if self.calls.is_empty() {
            return;
        }
        let is_long = kernel.statements >= LONG_KERNEL && !kernel.has_tiles();
        let callees = kernel.callees.iter().zip(self.calls);
        let kept: Vec<_> = callees.map(|(callee, calls)| callee.is_never_inlined || is_long && calls > 1).collect();
        kernel.close_calls(|callee| kept[callee.index()]);
        if !kept.contains(&true) {
            kernel.callees.clear();
        }
    }
}
