//! Lowers each print to a record in the report buffer's log, which all invocations append to.

use super::reporter::{Reporter, lay_out, write_record};
use crate::BinaryOp::{Add, Less, LessEqual, Or};
use crate::abi::FieldSource;
use crate::abi::report::{Event, EventKind, TAG_SHIFT, header, record, slot};
use crate::{Address, AtomicOp, Builder, Kernel, MemoryType, MessageId, Op, Operand};

/// The words of arguments that the length in a record's tag allows.
const PRINT_WORDS: u32 = (u32::MAX >> TAG_SHIFT) - 1 - record::PAYLOAD;

pub(super) fn lower_prints(kernel: &mut Kernel, reporter: &mut Reporter<'_>) {
    kernel.rewrite(|b, statement| match statement.op {
        Op::Print { message, arguments } => print(b, reporter, message, &arguments),
        _ => b.keep(statement),
    });
}

fn print(b: &mut Builder, reporter: &mut Reporter<'_>, message: MessageId, arguments: &[Operand]) {
    let (arguments, payload, payload_words) = lay_out(b, arguments, PRINT_WORDS);
    let number = reporter.add_event(Event { location: b.location, kind: EventKind::Print, message, arguments });
    let (memory, log_start) = (reporter.memory, reporter.buffer.log_start());
    let (words, capacity) = (1 + record::PAYLOAD + payload_words, reporter.buffer.print_bytes / 4);

    // A full log is not asked again, so that the count of reserved words cannot wrap.
    let reserved = Address::new(memory, header::RESERVED);
    let seen = b.atomic(AtomicOp::Load, reserved, 0u32);
    let (position, has_room) = (b.variable("log_position", seen), b.binary(Less, seen, capacity));
    b.if_then(has_room, |b| {
        let start = b.atomic(AtomicOp::Add, reserved, words);
        b.set(position, start);
    });

    let start = b.get(position);
    let end = b.binary(Add, start, words);
    let condition = b.binary(LessEqual, end, capacity);
    let accept = b.block(|b| {
        let slot = reporter.inputs.read(b, FieldSource::Slot);
        let (tag, address) = (b.binary(Or, slot, words << TAG_SHIFT), Address::new(memory, start));
        b.store(Address { offset: log_start, ..address }, MemoryType::U32, tag);
        write_record(b, Address { offset: log_start + 1, ..address }, number, &payload);
        b.atomic(AtomicOp::Max, Address::new(memory, header::FILLED), end);
    });
    let reject = b.block(|b| {
        let dropped = reporter.slot_word(b, slot::DROPPED);
        b.atomic(AtomicOp::Add, dropped, 1u32);
    });
    b.push(Op::If { condition, accept, reject });
}
