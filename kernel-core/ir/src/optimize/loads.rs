//! Load vectorisation: joins the loads of neighbouring 8- and 16-bit cells of a read-only buffer, as in a loop over a row
//! that has been unrolled. Each would otherwise fetch a whole word for itself.

use crate::{Address, Block, Kernel, Memory, MemoryType, Op, Space};
use rustc_hash::FxHashMap;

/// The loads from one base address, each as its offset and its position in the block.
type Groups = FxHashMap<(Address, MemoryType), Vec<(u32, usize)>>;

pub(super) fn merge_narrow_loads(kernel: &mut Kernel) {
    if kernel.memories.iter().any(has_narrow_constants) {
        merge_in(&mut kernel.body, &kernel.memories);
    }
}

fn has_narrow_constants(memory: &Memory) -> bool {
    memory.unit < 4 && matches!(memory.space, Space::Buffer { writable: false, .. })
}

fn merge_in(block: &mut Block, memories: &[Memory]) {
    let mut groups = Groups::default();
    for position in 0..block.len() {
        match block[position].op {
            Op::Load { address, cell, .. }
                if cell.bytes < 4 && has_narrow_constants(&memories[address.memory.index()]) =>
            {
                groups.entry((Address { offset: 0, ..address }, cell)).or_default().push((address.offset, position));
            }
            Op::Let(..) | Op::Get(..) | Op::Set(..) | Op::Load { .. } | Op::Store { .. } => {}
            // A later load may be in range only because of a branch or a check, and so cannot move before it.
            _ => {
                block[position].op.visit_blocks_mut(|inner| merge_in(inner, memories));
                merge_groups(std::mem::take(&mut groups), block, memories);
            }
        }
    }
    merge_groups(groups, block, memories);
    block.retain(|statement| !matches!(&statement.op, Op::Load { results, .. } if results.is_empty()));
}

/// Gives the earliest load of each run of neighbours all their results, and leaves the others with none.
fn merge_groups(groups: Groups, block: &mut Block, memories: &[Memory]) {
    for ((base, cell), mut loads) in groups {
        loads.sort_unstable();
        let step = u32::from(cell.bytes) / memories[base.memory.index()].unit;
        let end =
            |&(offset, position): &(u32, usize)| offset.checked_add(block[position].op.results().len() as u32 * step);
        let runs: Vec<_> = loads.chunk_by(|load, next| end(load) == Some(next.0)).collect();
        for run in runs {
            let (mut all, mut earliest) = (Vec::new(), run[0].1);
            for &(_, position) in run {
                if let Op::Load { results, .. } = &mut block[position].op {
                    all.append(results);
                }
                earliest = earliest.min(position);
            }
            block[earliest].op = Op::Load { results: all, address: Address { offset: run[0].0, ..base }, cell };
        }
    }
}
