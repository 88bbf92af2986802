//! A check that panics where old lavapipe and llvmpipe have cut a loop short, which would otherwise be a wrong answer.
//!
//! Those drivers give a subgroup 65,535 iterations for all its loops together. After that, each loop silently ends
//! after its first iteration. So a last, short loop that runs in full shows that all the others did.

use kernel_ir::{BinaryOp, Builtin, CheckKind, Kernel, Message, Op, Piece};

const MESSAGE: &str = "this driver cut the kernel's loops short, as lavapipe and llvmpipe before Mesa 26 do after 65,535 \
                       iterations in all; use a newer Mesa, or `Device::new()`";

/// Appends the check to a kernel that has loops.
pub(super) fn append(kernel: &mut Kernel) {
    let mut first_loop = None;
    kernel_ir::walk(&kernel.body, &mut |statement| {
        if matches!(statement.op, Op::Loop { .. } | Op::For { .. }) {
            first_loop.get_or_insert(statement.location);
        }
    });
    let Some(location) = first_loop else { return };
    kernel.rebuild(|b, body| {
        b.keep_all(body);
        b.location = location;
        // The driver would unroll a loop whose count it knew.
        let workgroup = b.builtin(Builtin::WorkgroupId(0));
        let parity = b.binary(BinaryOp::And, workgroup, 1u32);
        let count = b.binary(BinaryOp::Add, parity, 2u32);
        let done = b.variable("probe", 0u32);
        b.for_loop(count, |b, index, _| {
            let so_far = b.binary(BinaryOp::Add, index, 1u32);
            b.set(done, so_far);
        });
        let done = b.get(done);
        let condition = b.binary(BinaryOp::Equal, done, count);
        let message = b.message(Message { pieces: vec![Piece::Text(MESSAGE.to_owned())] });
        b.push(Op::Check { condition, kind: CheckKind::Panic, message, arguments: Vec::new() });
    });
}
