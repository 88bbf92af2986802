//! Proves to a browser that barriers are uniform, by broadcasting the conditions that it would doubt.
//!
//! WGSL takes all that is read from a read-write binding to differ between invocations, though it be from a read-only
//! view there, and judges a private array as a whole.

use super::barrier_slice::BarrierSlice;
use super::{Alignments, Uses, memory_uses};
use crate::abi::Target;
use crate::check::unanimous_branches;
use crate::{Kernel, Op, Operand, Space};

pub(super) fn prove_uniformity(kernel: &mut Kernel, alignments: &Alignments, target: &Target) {
    let (slice, uses, views) = (BarrierSlice::of(kernel), memory_uses(kernel, alignments), &target.layout.views);
    let is_written =
        |buffer: usize| views.iter().zip(&uses).any(|(view, uses)| view.buffer == buffer && uses.any(Uses::WRITE));
    let is_doubted = |&memory: &usize| match kernel.memories[memory].space {
        Space::Buffer { writable: false, .. } => is_written(views[memory].buffer),
        Space::Private { .. } => true,
        Space::Buffer { .. } | Space::Shared { .. } => false,
    };
    if !slice.memories.iter().any(is_doubted) {
        return;
    }
    let doubted = &unanimous_branches(kernel) & &slice.branches;
    kernel.rewrite(|b, mut statement| {
        if let Op::If { condition: test @ Operand::Value(_), .. } | Op::For { count: test @ Operand::Value(_), .. } =
            &mut statement.op
            && doubted.contains(&statement.id)
        {
            *test = b.broadcast(*test);
        }
        b.keep(statement);
    });
}
