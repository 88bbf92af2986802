//! Array shrinking: cuts off the end of each shared memory that no access can reach.
//!
//! An array's size cannot be specialised. So a kernel whose tile shape is declares room for the largest, and each
//! pipeline takes what its own shape needs. A kernel with no specialised parameter keeps the sizes that it declares.

use super::{Ranges, Specialization};
use crate::{Kernel, Op, Operand, Space, Statement, Type, walk};

/// Sizes stay whole vectors.
const GRANULE: u64 = 16;

pub(super) fn trim_shared_memories(kernel: &mut Kernel, settings: &Specialization) {
    if !kernel.memories.iter().any(|memory| matches!(memory.space, Space::Shared { .. })) {
        return;
    }
    let ranges = Ranges::specialized(kernel, Some(settings));
    let mut ends = vec![GRANULE; kernel.memories.len()];
    walk(&kernel.body, &mut |Statement { op, .. }| {
        let Some(address) = op.address() else { return };
        let memory = address.memory.index();
        let last_start = u64::from(ranges.max(address.index)) + u64::from(address.offset);
        let end = last_start * u64::from(kernel.memories[memory].unit) + bytes_touched(kernel, &ranges, op);
        ends[memory] = ends[memory].max(end);
    });
    for (memory, end) in kernel.memories.iter_mut().zip(ends) {
        if let (Space::Shared { bytes, .. }, None) = (&mut memory.space, memory.tile) {
            *bytes = end.next_multiple_of(GRANULE).min((*bytes).into()) as u32;
        }
    }
}

/// From an access's address to its end, at most.
fn bytes_touched(kernel: &Kernel, ranges: &Ranges, op: &Op) -> u64 {
    let (value, stride, row_major) = match *op {
        Op::Load { ref results, cell, .. } => return results.len() as u64 * u64::from(cell.bytes),
        Op::Store { ref values, cell, .. } => return values.len() as u64 * u64::from(cell.bytes),
        Op::Atomic { result, .. } => (result, 0, false),
        Op::MatrixLoad { result: value, stride, row_major, .. }
        | Op::MatrixStore { value: Operand::Value(value), stride, row_major, .. } => {
            (value, ranges.max(stride), row_major)
        }
        _ => return u32::MAX.into(),
    };
    match kernel.values[value.index()] {
        Type::Scalar(scalar) => scalar.bits().div_ceil(8).into(),
        Type::Matrix(ty) => {
            let (lines, length) = if row_major { (ty.rows, ty.columns) } else { (ty.columns, ty.rows) };
            (u64::from(lines - 1) * u64::from(stride) + u64::from(length)) * if ty.half { 2 } else { 4 }
        }
    }
}
