//! The state that the passes for panics, prints and loops share, and the code that writes to the report buffer.

use super::inputs::Inputs;
use crate::BinaryOp::{Equal, Multiply};
use crate::abi::report::{Argument, Event, EventKind, header, record, slot};
use crate::abi::{FieldSource, PanicCause, ReportBuffer, Reports, Target};
use crate::{Address, AtomicOp, Builder, Builtin, CheckKind, Expression, Kernel, Memory, MemoryId, MemoryType};
use crate::{LocationId, Message, MessageId, Op, Operand, Scalar, Space, VariableId, walk, walk_mut};

/// The words of arguments that a check notes in registers.
pub(super) const NOTED_WORDS: u32 = 2;

/// The words of arguments that a panic's record has room for.
pub(super) const PANIC_WORDS: u32 = slot::WORDS - slot::RECORD - record::PAYLOAD;

/// Scalars to record, each with its first word in the record's payload.
pub(super) type Payload = Vec<(u32, Operand)>;

pub(super) struct Reporter<'a> {
    pub inputs: &'a mut Inputs,
    pub buffer: ReportBuffer,
    /// The report buffer, in words.
    pub memory: MemoryId,
    /// True until the invocation panics.
    pub healthy: VariableId,
    /// The event of the last check that the invocation ran while it was healthy.
    pub noted_event: VariableId,
    /// The arguments of the check that `noted_event` names.
    pub noted_words: [VariableId; NOTED_WORDS as usize],
    /// The lengths and parameters that are arguments of checks, with their types and places in the payload. They are
    /// the same all through a launch, so they need no register until the panic is reported.
    invariants: Vec<(Expression, Scalar, u32)>,
    /// For each value, its place in the payload if it is one of those, and otherwise 0.
    invariant_places: Vec<u32>,
    /// The message that marks a check as one of the iteration limit, and the limit.
    iteration_limit: Option<(MessageId, u32)>,
    events: Vec<Event>,
}

impl<'a> Reporter<'a> {
    /// Adds the report buffer and the variables to the kernel.
    pub fn new(kernel: &mut Kernel, target: &Target, inputs: &'a mut Inputs) -> Self {
        let mut reporter = Self {
            inputs,
            buffer: target.reports,
            memory: add_report_memory(kernel, target.layout.views.len()),
            healthy: kernel.add_variable("healthy", Scalar::Bool),
            noted_event: kernel.add_variable("last_check", Scalar::U32),
            noted_words: [(); NOTED_WORDS as usize].map(|()| kernel.add_variable("last_check_argument", Scalar::U32)),
            invariants: Vec::new(),
            invariant_places: vec![0; kernel.values.len()],
            iteration_limit: None,
            events: Vec::new(),
        };
        reporter.find_invariants(kernel);
        reporter
    }

    fn find_invariants(&mut self, kernel: &Kernel) {
        let (mut launch_values, mut end) = (vec![None; kernel.values.len()], NOTED_WORDS);
        walk(&kernel.body, &mut |statement| match &statement.op {
            Op::Let(value, expression @ (Expression::Length(_) | Expression::Parameter(_))) => {
                launch_values[value.index()] = Some(expression);
            }
            Op::Check { arguments, .. } => {
                for &argument in arguments {
                    let Operand::Value(value) = argument else { continue };
                    let Some(&expression) = launch_values[value.index()] else { continue };
                    let ty = kernel.scalar_of(argument);
                    if let Some(&(.., at)) = self.invariants.iter().find(|(known, ..)| *known == expression) {
                        self.invariant_places[value.index()] = at;
                    } else if end + words_in(ty) <= PANIC_WORDS {
                        self.invariants.push((expression, ty, end));
                        self.invariant_places[value.index()] = end;
                        end += words_in(ty);
                    }
                }
            }
            _ => {}
        });
    }

    /// Where the payload of a noted panic always has this argument.
    pub fn invariant_place(&self, argument: Operand) -> Option<u32> {
        let Operand::Value(value) = argument else { return None };
        self.invariant_places.get(value.index()).copied().filter(|&at| at > 0)
    }

    /// What the records mean. The kernel needs its messages no more.
    pub fn finish(&mut self, kernel: &mut Kernel) -> Reports {
        Reports::new(std::mem::take(&mut self.events), std::mem::take(&mut kernel.messages))
    }

    /// Appends a check that a loop is within its iteration limit.
    pub fn check_iterations(&mut self, b: &mut Builder, condition: Operand, limit: u32) {
        let (message, _) = *self.iteration_limit.get_or_insert_with(|| (b.message(Message::default()), limit));
        b.push(Op::Check { condition, kind: CheckKind::Panic, message, arguments: Vec::new() });
    }

    /// What it means that a check fails.
    pub fn panic_kind(&self, kind: CheckKind, message: MessageId) -> EventKind {
        EventKind::Panic(match self.iteration_limit {
            Some((mark, limit)) if mark == message => PanicCause::IterationLimit(limit),
            _ => PanicCause::Check(kind),
        })
    }

    /// Gives the number by which a record names the event.
    pub fn add_event(&mut self, event: Event) -> Operand {
        self.events.push(event);
        (self.events.len() as u32).into()
    }

    /// Reports the noted check, if this invocation has panicked and none has reported yet.
    pub fn report_noted_panic(&mut self, b: &mut Builder) {
        let healthy = b.get(self.healthy);
        let panicked = b.not(healthy);
        b.if_then(panicked, |b| {
            self.claim_slot(b, |this, b| {
                let mut payload: Payload = (0..).zip(this.noted_words).map(|(at, word)| (at, b.get(word))).collect();
                payload.extend(this.invariants.iter().map(|&(expression, ty, at)| (at, b.compute(ty, expression))));
                (b.get(this.noted_event), payload)
            });
        });
    }

    /// Writes the launch's one panic record, of an event's number and its payload, unless another invocation has.
    pub fn claim_slot(&mut self, b: &mut Builder, contents: impl FnOnce(&Self, &mut Builder) -> (Operand, Payload)) {
        let claimed = self.slot_word(b, slot::CLAIMED);
        let before = b.atomic(AtomicOp::Swap, claimed, 1u32);
        let is_first = b.binary(Equal, before, 0u32);
        b.if_then(is_first, |b| {
            let (number, payload) = contents(self, b);
            write_record(b, Address { offset: header::WORDS + slot::RECORD, ..claimed }, number, &payload);
        });
    }

    /// Nonzero once any invocation of the launch has reported a panic.
    pub fn read_claim(&mut self, b: &mut Builder) -> Operand {
        let claimed = self.slot_word(b, slot::CLAIMED);
        b.atomic(AtomicOp::Load, claimed, 0u32)
    }

    /// A word of the launch's slot.
    pub fn slot_word(&mut self, b: &mut Builder, at: u32) -> Address {
        let slot = self.inputs.read(b, FieldSource::Slot);
        Address { offset: header::WORDS + at, ..Address::new(self.memory, b.binary(Multiply, slot, slot::WORDS)) }
    }
}

/// Inserts the report buffer after the launch's own buffers.
fn add_report_memory(kernel: &mut Kernel, views: usize) -> MemoryId {
    if views < kernel.memories.len() {
        walk_mut(&mut kernel.body, &mut |statement| {
            for Address { memory, .. } in statement.op.addresses_mut() {
                memory.0 += u32::from(memory.index() >= views);
            }
        });
    }
    let (name, space) = ("reports".to_owned(), Space::Buffer { writable: true, single: false });
    let memory =
        Memory { name, location: LocationId(0), space, unit: 4, element_bytes: 4, shape: Vec::new(), tile: None };
    kernel.memories.insert(views, memory);
    MemoryId(views as u32)
}

pub(super) fn words_in(ty: Scalar) -> u32 {
    ty.bits().div_ceil(32)
}

/// Lays out as many arguments as fit in `room` words. Gives how the host finds them, what to record, and its words.
pub(super) fn lay_out(b: &Builder, arguments: &[Operand], room: u32) -> (Vec<Argument>, Payload, u32) {
    let (mut described, mut payload, mut end) = (Vec::new(), Payload::new(), 0);
    for &argument in arguments {
        let ty = b.scalar(argument);
        if let Operand::Constant(constant) = argument {
            described.push(Argument::Known(constant));
        } else if end + words_in(ty) <= room {
            described.push(Argument::Recorded(ty, end));
            payload.push((end, argument));
            end += words_in(ty);
        } else {
            break;
        }
    }
    (described, payload, end)
}

pub(super) fn write_record(b: &mut Builder, start: Address, number: Operand, payload: &[(u32, Operand)]) {
    let write = |b: &mut Builder, at: u32, value: Operand| {
        let ty = match b.scalar(value) {
            Scalar::Bool => Scalar::U32,
            other => other,
        };
        let value = b.convert(value, ty);
        b.store(Address { offset: start.offset + at, ..start }, MemoryType::of(ty), value);
    };
    write(b, record::EVENT, number);
    for axis in 0..3 {
        let id = b.builtin(Builtin::WorkgroupId(axis));
        write(b, record::WORKGROUP + u32::from(axis), id);
    }
    let local_index = b.builtin(Builtin::LocalIndex);
    write(b, record::LOCAL_INDEX, local_index);
    for &(at, value) in payload {
        write(b, record::PAYLOAD + at, value);
    }
}
