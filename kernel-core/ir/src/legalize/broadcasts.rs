//! Lowers each broadcast to stores by invocation 0 into a mailbox in shared memory, and loads between two barriers.

use super::selected::rewrite_selected;
use crate::{
    Address, BinaryOp, Builder, Builtin, Expression, Kernel, MemoryId, MemoryType, Op, Operand, Scalar, Space,
};
use crate::{Statement, ValueId, walk};

/// The size of the mailbox that the kernel's broadcasts need.
pub(super) fn mailbox_bytes(kernel: &Kernel) -> u32 {
    let mut bytes = 0;
    walk(&kernel.body, &mut |statement| {
        if let Op::Broadcast { values, .. } = &statement.op {
            bytes = bytes.max(bytes_of(kernel, values));
        }
    });
    bytes
}

fn bytes_of(kernel: &Kernel, values: &[Operand]) -> u32 {
    values.iter().map(|&value| 4 * kernel.scalar_of(value).bits().div_ceil(32)).sum()
}

/// Gives the mailbox, if any broadcast needs one.
pub(super) fn lower_broadcasts(kernel: &mut Kernel, invocations: u32) -> Option<MemoryId> {
    if invocations == 1 {
        remove_barriers(kernel);
        return None;
    }
    let (mut bytes, mut mailbox) = (0, None);
    let select = |op: &Op| if let Op::Broadcast { .. } = op { Some(()) } else { None };
    rewrite_selected(kernel, select, |b, (), statement| {
        let Op::Broadcast { results, values } = statement.op else { unreachable!("it was selected") };
        // It keeps the broadcast's id, which says whether it orders buffers.
        let barrier = Statement { op: Op::Barrier, ..statement };
        if values.is_empty() {
            return b.keep(barrier);
        }
        let mailbox = *mailbox.get_or_insert_with(|| b.memory("broadcast", Space::Shared { bytes, racy: false }, 4));
        bytes = bytes.max(bytes_of(&b.kernel, &values));
        b.kernel.memories[mailbox.index()].space = Space::Shared { bytes, racy: false };
        broadcast(b, mailbox, barrier, &results, &values);
    });
    mailbox
}

fn broadcast(b: &mut Builder, mailbox: MemoryId, barrier: Statement, results: &[ValueId], values: &[Operand]) {
    let (mut places, mut word) = (Vec::new(), 0u32);
    for &value in values {
        let ty = b.scalar(value);
        places.push((Address::new(mailbox, word), MemoryType::of(if ty == Scalar::Bool { Scalar::U32 } else { ty })));
        word += ty.bits().div_ceil(32);
    }
    let local_index = b.builtin(Builtin::LocalIndex);
    let is_first = b.binary(BinaryOp::Equal, local_index, 0u32);
    b.if_then(is_first, |b| {
        for (&value, &(address, cell)) in values.iter().zip(&places) {
            let value = b.convert(value, cell.ty);
            b.store(address, cell, value);
        }
    });
    b.keep(barrier);
    for (&result, &(address, cell)) in results.iter().zip(&places) {
        if b.scalar(result) == Scalar::Bool {
            let word = b.load(address, cell);
            b.push(Op::Let(result, Expression::Binary(BinaryOp::Less, 0u32.into(), word)));
        } else {
            b.push(Op::Load { results: vec![result], address, cell });
        }
    }
    // The next broadcast must not overwrite the mailbox before all have read it.
    b.barrier();
}

/// A lone invocation needs no barriers, so it is allowed them anywhere, which a browser would not accept.
fn remove_barriers(kernel: &mut Kernel) {
    kernel.rewrite(|b, statement| match statement.op {
        Op::Barrier => {}
        Op::Broadcast { results, values } => {
            results.into_iter().zip(values).for_each(|(result, value)| b.replace(result, value));
        }
        _ => b.keep(statement),
    });
}
