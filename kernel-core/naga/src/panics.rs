//! Checks, panics and prints.
//!
//! A failed check clears the invocation's `healthy` flag and goes on. Until then, each check notes its number and a
//! word or two in registers, without a branch; the note of the one that failed is written out when the kernel ends.

use crate::Resource;
use crate::builder::{Expr, Local, Nest, Value};
use crate::emitter::Emitter;
use crate::storage::{Element, Form};
use kernel_ir::abi::FieldSource;
use kernel_ir::abi::report::{Argument, Cause, Event, TAG_SHIFT, header, record, slot};
use kernel_ir::{BinaryOp, Builtin, CheckKind, Expression, LocationId, MessageId, Operand, Scalar};
use naga::{AddressSpace, AtomicFunction, StorageAccess};

/// The words of arguments that a check notes in registers. One with more branches, and reports at once.
const NOTED_WORDS: u32 = 2;
const PANIC_WORDS: u32 = slot::WORDS - slot::RECORD - record::PAYLOAD;
const PRINT_WORDS: u32 = (u32::MAX >> TAG_SHIFT) - 1 - record::PAYLOAD;

#[derive(Default)]
pub(crate) struct Panics {
    /// Present once a panic is possible at the statement being written.
    healthy: Option<Local>,
    event: Option<Local>,
    noted: [Option<Local>; NOTED_WORDS as usize],
    buffer: Option<(naga::Handle<naga::GlobalVariable>, Expr)>,
}

/// Whether a GPU has anything to do for a check.
pub(crate) fn is_reported(condition: Operand, kind: CheckKind) -> bool {
    kind != CheckKind::UncheckedBounds && condition != Operand::from(true)
}

impl Emitter<'_> {
    /// Whether this invocation has not panicked.
    pub fn healthy(&mut self) -> Value {
        self.panics.healthy.map_or(true.into(), |healthy| self.b.get(healthy))
    }

    /// From here on, the invocation may have panicked.
    pub fn expect_panics(&mut self) -> Local {
        *self.panics.healthy.get_or_insert_with(|| self.b.local_with("healthy", true.into()))
    }

    pub fn may_have_panicked(&self) -> bool {
        self.panics.healthy.is_some()
    }

    pub fn check(&mut self, location: LocationId, condition: Value, cause: Cause, arguments: &[Operand]) {
        let healthy = self.healthy();
        if let Some((described, words)) = self.describe_noted(arguments) {
            let number = self.add_event(Event { location, cause, arguments: described });
            let event = self.event_local();
            self.note(healthy, event, number);
            for (position, word) in words.into_iter().enumerate() {
                let local = self.noted_local(position);
                self.note(healthy, local, word);
            }
        } else {
            let failed = self.b.not(condition);
            let first_failure = self.b.and(healthy, failed);
            self.when(first_failure, |this| {
                let (described, words) = this.describe_all(arguments, PANIC_WORDS);
                let number = this.add_event(Event { location, cause, arguments: described });
                this.claim_slot(|_| (number, words));
            });
        }
        let (flag, still_healthy) = (self.expect_panics(), self.b.and(healthy, condition));
        self.b.set(flag, still_healthy);
    }

    fn event_local(&mut self) -> Local {
        *self.panics.event.get_or_insert_with(|| self.b.local("last_check", Scalar::U32))
    }

    fn noted_local(&mut self, position: usize) -> Local {
        *self.panics.noted[position].get_or_insert_with(|| self.b.local("last_check_argument", Scalar::U32))
    }

    fn note(&mut self, healthy: Value, local: Local, word: Value) {
        let word = if healthy.bits() == Some(1) {
            word
        } else {
            let old = self.b.get(local);
            self.b.select(healthy, word, old)
        };
        self.b.set(local, word);
    }

    fn add_event(&mut self, event: Event) -> Value {
        self.interface.reports.events.push(event);
        (self.interface.reports.events.len() as u32).into()
    }

    /// The launch's values that a noted panic records, each with its place in the payload.
    fn invariants(&self) -> impl Iterator<Item = (Expression, u32)> {
        let placed = self.survey.invariants.iter().scan(NOTED_WORDS, |end, &(expression, ty)| {
            let start = std::mem::replace(end, *end + ty.bits().div_ceil(32));
            (*end <= PANIC_WORDS).then_some((expression, start))
        });
        placed.fuse()
    }

    /// How the host finds each argument, and the words to note. `None` if there are too many.
    fn describe_noted(&mut self, arguments: &[Operand]) -> Option<(Vec<Argument>, Vec<Value>)> {
        let (mut described, mut words) = (Vec::new(), Vec::new());
        for &argument in arguments {
            let invariant = match argument {
                Operand::Value(id) => self.survey.launch_values.get(&id),
                Operand::Constant(_) => None,
            };
            let place = invariant.and_then(|wanted| self.invariants().find(|(found, _)| found == wanted));
            let value = self.operand(argument);
            described.push(match place {
                Some((_, at)) => Argument::Recorded(value.ty(), at),
                None => self.describe_argument(value, &mut words, NOTED_WORDS)?,
            });
        }
        Some((described, words))
    }

    /// How the host finds as many arguments as fit in `room` words, and those words.
    fn describe_all(&mut self, arguments: &[Operand], room: u32) -> (Vec<Argument>, Vec<Value>) {
        let mut words = Vec::new();
        let described = arguments.iter().map_while(|&argument| {
            let value = self.operand(argument);
            self.describe_argument(value, &mut words, room)
        });
        (described.collect(), words)
    }

    fn describe_argument(&mut self, value: Value, words: &mut Vec<Value>, room: u32) -> Option<Argument> {
        if let Value::Known(constant) = value {
            return Some(Argument::Known(constant));
        }
        let at = words.len() as u32;
        (at + value.ty().bits().div_ceil(32) <= room).then(|| {
            words.extend(self.b.words(value));
            Argument::Recorded(value.ty(), at)
        })
    }

    /// Reports the noted check if this invocation has panicked and none has reported yet.
    pub fn report_panic(&mut self) {
        let healthy = self.healthy();
        let panicked = self.b.not(healthy);
        self.when(panicked, |this| {
            this.claim_slot(|this| {
                let noted = [0, 1].map(|position| this.noted_local(position));
                let mut words = noted.map(|local| this.b.get(local)).to_vec();
                for (expression, _) in this.invariants().collect::<Vec<_>>() {
                    let value = this.expression(expression);
                    words.extend(this.b.words(value));
                }
                let event = this.event_local();
                (this.b.get(event), words)
            });
        });
    }

    /// Writes the launch's one panic record, of an event's number and its payload, unless another invocation has.
    fn claim_slot(&mut self, contents: impl FnOnce(&mut Self) -> (Value, Vec<Value>)) {
        let claimed = self.slot_word(slot::CLAIMED);
        let before = self.b.atomic(claimed, AtomicFunction::Exchange { compare: None }, 1u32.into());
        let first = self.b.equal(before, 0u32);
        self.when(first, |this| {
            let ((number, payload), start) = (contents(this), this.slot_start());
            let start = this.b.add(start, slot::RECORD);
            this.write_record(start, number, &payload);
        });
    }

    /// Nonzero once any invocation of the launch has reported a panic.
    pub fn reported_panics(&mut self) -> Value {
        let claimed = self.slot_word(slot::CLAIMED);
        self.b.atomic_load(claimed, Scalar::U32)
    }

    pub fn print(&mut self, location: LocationId, message: MessageId, arguments: &[Operand]) {
        let (healthy, buffer) = (self.healthy(), self.target.reports);
        self.when(healthy, |this| {
            let (described, payload) = this.describe_all(arguments, PRINT_WORDS);
            let number = this.add_event(Event { location, cause: Cause::Print(message), arguments: described });
            let (words, capacity) = (1 + record::PAYLOAD + payload.len() as u32, buffer.print_bytes / 4);
            // A full log is not asked again, so that the count of reserved words cannot wrap.
            let (reserved, at) = (this.report_word(header::RESERVED.into(), 0), this.b.local("log_at", Scalar::U32));
            let seen = this.b.atomic_load(reserved, Scalar::U32);
            this.b.set(at, seen);
            let has_room = this.b.less(seen, capacity);
            this.b.when(has_room, |b| {
                let start = b.atomic(reserved, AtomicFunction::Add, words.into());
                b.set(at, start);
            });
            let start = this.b.get(at);
            let end = this.b.add(start, words);
            let fits = this.b.binary(BinaryOp::LessEqual, end, capacity);
            let write = |this: &mut Self| {
                let (pointer, slot) = (this.report_word(start, buffer.log_start()), this.field(FieldSource::Slot));
                let tag = this.b.or(slot, words << TAG_SHIFT);
                this.b.store(pointer, tag);
                let record = this.b.add(start, buffer.log_start() + 1);
                this.write_record(record, number, &payload);
                let filled = this.report_word(header::FILLED.into(), 0);
                this.b.atomic(filled, AtomicFunction::Max, end);
            };
            this.branch(fits, write, |this| {
                let dropped = this.slot_word(slot::DROPPED);
                this.b.atomic(dropped, AtomicFunction::Add, 1u32.into());
            });
        });
    }

    fn write_record(&mut self, start: Value, number: Value, payload: &[Value]) {
        let mut words = vec![(record::EVENT, number), (record::LOCAL_INDEX, self.local_index())];
        words.extend((record::WORKGROUP..).zip([0, 1, 2].map(|axis| self.builtin(Builtin::WorkgroupId(axis)))));
        words.extend((record::PAYLOAD..).zip(payload.iter().copied()));
        for (at, word) in words {
            let pointer = self.report_word(start, at);
            self.b.store(pointer, word);
        }
    }

    fn slot_start(&mut self) -> Value {
        let slot = self.field(FieldSource::Slot);
        let start = self.b.multiply(slot, slot::WORDS);
        self.b.add(start, header::WORDS)
    }

    fn slot_word(&mut self, at: u32) -> Expr {
        let start = self.slot_start();
        self.report_word(start, at)
    }

    fn report_word(&mut self, start: Value, at: u32) -> Expr {
        let (_, buffer) = match self.panics.buffer {
            Some(buffer) => buffer,
            None => {
                let ty = self.array_of(Element { scalar: naga::Scalar::U32, form: Form::Atomic }, None);
                let space = AddressSpace::Storage { access: StorageAccess::LOAD | StorageAccess::STORE };
                *self.panics.buffer.insert(self.b.global("reports", space, ty))
            }
        };
        let index = self.b.add(start, at);
        self.b.index(buffer, index)
    }

    pub fn bind_reports(&mut self) {
        if let Some((global, _)) = self.panics.buffer {
            self.bind(global, Resource::Reports);
        }
    }
}
