//! Checks the alignment of each cooperative matrix in memory that is not known to be aligned. Vulkan leaves a
//! misaligned one undefined, so it is a panic.

use super::reporter::Reporter;
use super::{Alignments, VECTOR_BYTES};
use crate::BinaryOp::{Add, And, Equal, Multiply, Or};
use crate::abi::{FieldSource, Target};
use crate::{CheckKind, Kernel, Message, Op, Operand, Piece, Type};

const MISALIGNED: &str = "a cooperative matrix must start at a multiple of 16 bytes, and its stride must be one too";

pub(super) fn check_matrices(
    kernel: &mut Kernel,
    alignments: &Alignments,
    target: &Target,
    reporter: &mut Reporter<'_>,
) {
    let mut message = None;
    kernel.rewrite(|b, mut statement| {
        let (matrix, address, stride) = match statement.op {
            Op::MatrixLoad { result, ref mut address, stride, .. } => (Operand::from(result), address, stride),
            Op::MatrixStore { value, ref mut address, stride, .. } => (value, address, stride),
            _ => return b.keep(statement),
        };
        let bytes = if matches!(b.kernel.type_of(matrix), Type::Matrix(ty) if ty.half) { 2 } else { 4 };
        let starts_aligned = alignments.of(&b.kernel, address, bytes).is(0, VECTOR_BYTES);
        if starts_aligned && alignments.divisor(stride, bytes) == VECTOR_BYTES {
            return b.keep(statement);
        }
        let (view, unit) = (address.memory.index(), b.kernel.memories[address.memory.index()].unit);
        let mut start = b.binary(Add, address.index, address.offset);
        if target.view_offsets && target.layout.views.get(view).is_some_and(|view| !view.aligned) {
            let offset = reporter.inputs.read(b, FieldSource::Offset { view, unit });
            start = b.binary(Add, start, offset);
        }
        let (start, stride) = (b.binary(Multiply, start, unit), b.binary(Multiply, stride, bytes));
        let either = b.binary(Or, start, stride);
        let excess = b.binary(And, either, VECTOR_BYTES - 1);
        let condition = b.binary(Equal, excess, 0u32);
        let message =
            *message.get_or_insert_with(|| b.message(Message { pieces: vec![Piece::Text(MISALIGNED.to_owned())] }));
        b.push(Op::Check { condition, kind: CheckKind::Panic, message, arguments: Vec::new() });
        address.guard = b.and(address.guard, condition);
        b.keep(statement);
    });
}
