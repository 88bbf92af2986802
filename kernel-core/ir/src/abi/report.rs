//! The layout of the buffer through which a GPU reports panics and prints, and how the host reads it.
use crate::{CheckKind, Constant, LocationId, Message, MessageId, Scalar};

const UNREADABLE: &str = "the GPU's report of this panic is unreadable";

/// Words at the start of the buffer.
pub(crate) mod header {
    /// Words of the log that prints have asked for, which may pass its end.
    pub const RESERVED: u32 = 0;
    /// Words of the log that hold whole records.
    pub const FILLED: u32 = 1;
    pub const WORDS: u32 = 4;
}

/// Words of a launch's slot. The slots follow the header.
pub(crate) mod slot {
    /// Set by the first invocation to report a panic, which then owns the record.
    pub const CLAIMED: u32 = 0;
    /// Prints that found the log full.
    pub const DROPPED: u32 = 1;
    pub const RECORD: u32 = 2;
    pub const WORDS: u32 = 32;
}

/// Words of a record. In the log, which follows the slots, each comes after one word that gives its launch's slot.
pub(crate) mod record {
    /// One more than the position of the record's event in [`Reports::events`](super::Reports).
    pub const EVENT: u32 = 0;
    /// The workgroup's position in the grid, in three words.
    pub const WORKGROUP: u32 = 1;
    pub const LOCAL_INDEX: u32 = 4;
    pub const PAYLOAD: u32 = 5;
}

/// The shape of the buffer that launches report to: a slot for each launch, then a log of prints that all share.
///
/// The first [`head_bytes`](Self::head_bytes) must be zero before the launches run. The log needs no clearing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ReportBuffer {
    /// How many launches can report before it is read and cleared.
    pub slots: u32,
    /// The size of the log, a multiple of 4. A print takes 24 bytes and its arguments.
    pub print_bytes: u32,
}

/// What the records of one legalised kernel mean.
#[derive(Clone, Debug, Default)]
pub struct Reports {
    events: Vec<Event>,
    messages: Vec<Message>,
}

/// A place where a kernel can panic or print.
#[derive(Clone, Debug)]
pub(crate) struct Event {
    pub location: LocationId,
    pub kind: EventKind,
    pub message: MessageId,
    /// The message's leading arguments: as many as a record has room for.
    pub arguments: Vec<Argument>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum EventKind {
    Panic(PanicCause),
    Print,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Argument {
    Known(Constant),
    /// The argument starts at this word of the record's payload.
    Recorded(Scalar, u32),
}

/// A panic on a GPU. Where several invocations panic, any one of them is reported.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Panic {
    /// Where it happened.
    pub location: LocationId,
    /// Why it happened.
    pub cause: PanicCause,
    /// What it says. It is empty for the iteration limit.
    pub message: String,
    /// The workgroup's position in the grid.
    pub workgroup: [u32; 3],
    /// The invocation's flat position in its workgroup.
    pub local_index: u32,
}

/// Why an invocation panicked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PanicCause {
    /// A check of this kind failed.
    Check(CheckKind),
    /// A `loop` or a `while` was still running after this many iterations.
    IterationLimit(u32),
}

/// What one launch printed.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Printed {
    /// The text of each print, by workgroup, then by invocation, then in the order made.
    pub messages: Vec<String>,
    /// How many more found no room.
    pub dropped: u32,
}

impl ReportBuffer {
    /// The size of the whole buffer.
    pub fn bytes(self) -> u64 {
        self.head_bytes(self.slots) + u64::from(self.print_bytes)
    }

    /// How much of the buffer the first `slots` launches write, unless one of them prints.
    pub fn head_bytes(self, slots: u32) -> u64 {
        4 * (u64::from(header::WORDS) + u64::from(slots) * u64::from(slot::WORDS))
    }

    pub(crate) fn log_start(self) -> u32 {
        header::WORDS + self.slots * slot::WORDS
    }

    /// The byte at which a `u32` is not zero if the launch in `slot` panicked.
    pub fn panic_offset(self, slot: u32) -> u32 {
        4 * (header::WORDS + slot * slot::WORDS + slot::CLAIMED)
    }

    /// Whether the launch in `slot` panicked. `bytes` is a copy of the buffer's head.
    pub fn panicked(self, bytes: &[u8], slot: u32) -> bool {
        word(bytes, self.panic_offset(slot) / 4) != 0
    }

    /// The panic of the launch in `slot`, which ran the code that has `reports`.
    pub fn panic(self, bytes: &[u8], slot: u32, reports: &Reports) -> Option<Panic> {
        if !self.panicked(bytes, slot) {
            return None;
        }
        let start = header::WORDS + slot * slot::WORDS + slot::RECORD;
        let (workgroup, local_index) = invocation(bytes, start);
        // A record that names no event is still a panic: the launch's output cannot be trusted.
        let (location, cause, message) = match reports.event(bytes, start) {
            Some(event @ &Event { kind: EventKind::Panic(cause), .. }) => {
                (event.location, cause, event.render(bytes, start, &reports.messages))
            }
            _ => (LocationId(0), PanicCause::Check(CheckKind::Panic), UNREADABLE.to_owned()),
        };
        Some(Panic { location, cause, message, workgroup, local_index })
    }

    /// What the launch in `slot` printed. `bytes` is a copy of the whole buffer.
    pub fn printed(self, bytes: &[u8], slot: u32, reports: &Reports) -> Printed {
        let end = self.log_start() + word(bytes, header::FILLED).min(self.print_bytes / 4);
        let mut found = Vec::new();
        let mut at = self.log_start();
        while at < end {
            let (owner, words) = unpack_tag(word(bytes, at));
            if owner == slot
                && let Some(event) = reports.event(bytes, at + 1)
            {
                let ([x, y, z], local_index) = invocation(bytes, at + 1);
                found.push(([z, y, x, local_index], event.render(bytes, at + 1, &reports.messages)));
            }
            at += words.max(1);
        }
        found.sort_by_key(|(invocation, _)| *invocation);
        Printed {
            messages: found.into_iter().map(|(_, text)| text).collect(),
            dropped: word(bytes, header::WORDS + slot * slot::WORDS + slot::DROPPED),
        }
    }
}

/// The word before a record in the log has the slot below this bit, and the length of both in words from it up.
pub(crate) const TAG_SHIFT: u32 = 20;

fn unpack_tag(tag: u32) -> (u32, u32) {
    (tag & ((1 << TAG_SHIFT) - 1), tag >> TAG_SHIFT)
}

impl Reports {
    pub(crate) fn new(events: Vec<Event>, messages: Vec<Message>) -> Self {
        Self { events, messages }
    }

    /// Whether the kernel can neither panic nor print, so that its launches need no slot.
    pub fn is_empty(&self) -> bool {
        self.events.is_empty()
    }

    /// Whether the kernel can print, so that the log must be read back too.
    pub fn prints(&self) -> bool {
        self.events.iter().any(|event| event.kind == EventKind::Print)
    }

    fn event(&self, bytes: &[u8], start: u32) -> Option<&Event> {
        self.events.get(word(bytes, start + record::EVENT).checked_sub(1)? as usize)
    }
}

impl Event {
    fn render(&self, bytes: &[u8], start: u32, messages: &[Message]) -> String {
        let argument = |argument: &Argument| match *argument {
            Argument::Known(constant) => constant,
            Argument::Recorded(ty, at) => {
                let [low, high] = [0, 1].map(|half| u64::from(word(bytes, start + record::PAYLOAD + at + half)));
                Constant::new(ty, high << 32 | low)
            }
        };
        messages[self.message.index()].render(&self.arguments.iter().map(argument).collect::<Vec<_>>())
    }
}

fn invocation(bytes: &[u8], start: u32) -> ([u32; 3], u32) {
    ([0, 1, 2].map(|axis| word(bytes, start + record::WORKGROUP + axis)), word(bytes, start + record::LOCAL_INDEX))
}

/// A word of the buffer, or zero past its end.
fn word(bytes: &[u8], index: u32) -> u32 {
    bytes.get(4 * index as usize..).and_then(<[u8]>::first_chunk).map_or(0, |word| u32::from_le_bytes(*word))
}
