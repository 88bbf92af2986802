//! Zeroes memory where the target does not. The whole workgroup zeroes a shared memory, at the kernel's start or where it
//! takes over another's bytes.

use super::copies::in_pieces;
use super::placement::{Part, Placement};
use super::{Alignments, Uses, VECTOR_BYTES, memory_uses};
use crate::BinaryOp::{Add, Less, Multiply};
use crate::abi::Target;
use crate::{
    Address, Builder, Builtin, Constant, Kernel, Memory, MemoryId, MemoryType, Op, Operand, Scalar, Space, Statement,
    StatementId,
};

/// `stacks` are the memories that are zeroed as they are used.
pub(super) fn zero_private(kernel: &mut Kernel, alignments: &Alignments, target: &Target, stacks: &[MemoryId]) {
    let needs_zeros = |memory: &Memory| {
        matches!(memory.space, Space::Private { bytes } if bytes > target.zeroed_private_bytes) && memory.tile.is_none()
    };
    if !kernel.memories.iter().any(needs_zeros) {
        return;
    }
    let all_uses = memory_uses(kernel, alignments);
    kernel.rebuild(|b, body| {
        for (memory, uses) in (0..).map(MemoryId).zip(all_uses) {
            let declared = &b.kernel.memories[memory.index()];
            let (Space::Private { bytes }, true) = (declared.space, needs_zeros(declared) && !stacks.contains(&memory))
            else {
                continue;
            };
            let types =
                [uses.has_words().then(|| uses.word_type()), uses.any(Uses::INT64_ATOMICS).then_some(Scalar::U64)];
            for cell in types.into_iter().flatten().map(MemoryType::of) {
                let (count, zero) = (bytes.div_ceil(cell.bytes.into()), Constant::new(cell.ty, 0).into());
                b.kernel.memories[memory.index()].space = Space::Private { bytes: count * u32::from(cell.bytes) };
                in_pieces(b, [Address::new(memory, 0u32)], cell, count, |b, [address], count| {
                    b.push(Op::Store { address, cell, values: vec![zero; count] });
                });
            }
        }
        b.keep_all(body);
    });
}

pub(super) fn zero_shared(kernel: &mut Kernel, placement: &Placement, target: &Target, invocations: u32) {
    let parts_at = |place: Option<StatementId>| placement.parts.iter().filter(move |part| part.takes_over == place);
    let zero_all = |b: &mut Builder, place| {
        parts_at(place).for_each(|part| zero(b, part, target, invocations));
        b.barrier();
    };
    if placement.parts.iter().any(|part| part.takes_over.is_some()) {
        kernel.rewrite(|b, statement| {
            if parts_at(Some(statement.id)).next().is_some() {
                // Every invocation must be done with the earlier memory.
                if !matches!(b.kernel.body.last(), Some(Statement { op: Op::Barrier, .. })) {
                    b.barrier();
                }
                zero_all(b, Some(statement.id));
            }
            b.keep(statement);
        });
    }
    if !target.zeroes_shared && !placement.parts.is_empty() {
        kernel.rebuild(|b, body| {
            zero_all(b, None);
            b.keep_all(body);
        });
    }
}

/// Where memory is typed, the stores are of a type and a width that it has already, so that it is declared as before.
fn zero(b: &mut Builder, part: &Part, target: &Target, invocations: u32) {
    if target.untyped_memory {
        return fill(b, part, Scalar::U32, VECTOR_BYTES / 4, invocations);
    }
    let uses = part.uses;
    if uses.has_words() {
        let in_halves = uses.any(Uses::F16_MATRICES) || uses.any(Uses::PARTIAL_STORE);
        let words = match (uses.any(Uses::WIDE), uses.any(Uses::HALF_WIDE)) {
            (_, true) if in_halves => 2,
            (true, _) => VECTOR_BYTES / 4,
            _ => 1,
        };
        fill(b, part, uses.word_type(), words, invocations);
    }
    if uses.any(Uses::INT64_ATOMICS) {
        fill(b, part, Scalar::U64, 1, invocations);
    }
}

/// Each invocation stores `lanes` zeros at a time, beside those of its neighbours.
fn fill(b: &mut Builder, part: &Part, ty: Scalar, lanes: u32, invocations: u32) {
    let cell = MemoryType::of(ty);
    let width = lanes * u32::from(cell.bytes);
    let memory = &mut b.kernel.memories[part.region.index()];
    if let Space::Shared { bytes, .. } = &mut memory.space {
        *bytes = bytes.next_multiple_of(width);
    }
    let (unit, stores) = (memory.unit, (part.bytes.end - part.bytes.start).div_ceil(width));
    let store = |b: &mut Builder, number: Operand, skipped: u32| {
        let index = if width == unit { number } else { b.binary(Multiply, number, width / unit) };
        let address =
            Address { offset: (part.bytes.start + skipped * width) / unit, ..Address::new(part.region, index) };
        b.push(Op::Store { address, cell, values: vec![Constant::new(ty, 0).into(); lanes as usize] });
    };
    let (local_index, rounds, rest) = (b.builtin(Builtin::LocalIndex), stores / invocations, stores % invocations);
    match rounds {
        0 => {}
        1 => store(b, local_index, 0),
        _ => b.for_loop(rounds, |b, round, _| {
            let start = b.binary(Multiply, round, invocations);
            let number = b.binary(Add, start, local_index);
            store(b, number, 0);
        }),
    }
    if rest > 0 {
        let takes_part = b.binary(Less, local_index, rest);
        b.if_then(takes_part, |b| store(b, local_index, stores - rest));
    }
}
