//! One workgroup: its state, and the loop that runs its instructions.

use crate::atomic_order::AtomicHistory;
use crate::lanes::{Lanes, Mask};
use crate::machine::{Machine, Mode, Stop};
use crate::program::{Input, Instruction, Register};
use crate::progress::Snapshot;
use crate::race::{Shadow, Ticket};
use crate::registers::Registers;
use crate::strand::Strand;
use crate::{Fault, FaultKind, Location, arithmetic};
use kernel_ir::{Builtin, CheckKind, LocationId, MessageId, Space};
use std::ops::Range;

/// Why a workgroup handed control back.
pub(crate) enum Pause {
    Finished,
    /// It has just passed a barrier or an atomic operation, so others may get ahead of it.
    Yielded,
    /// It will loop for ever unless another workgroup changes memory.
    Stuck(Box<Fault>),
}

/// The state of one open block.
#[derive(Default)]
pub(crate) struct Frame {
    /// The lanes that wait for this frame to end.
    parked: Mask,
    /// Where lanes were last parked.
    cause: LocationId,
    /// One of the lanes that were parked at `cause`.
    last_parked: usize,
    /// The iterations that a loop has finished.
    pub iterations: u64,
    /// How many of those came before it was last found to be stuck.
    pub stuck_at: u64,
    pub snapshot: Option<Snapshot>,
}

impl Frame {
    #[inline]
    fn park(&mut self, lanes: &Mask, cause: LocationId) {
        self.parked.add(lanes);
        (self.cause, self.last_parked) = (cause, lanes.first().unwrap_or(0));
    }
}

pub(crate) struct Workgroup {
    /// Its flat position in the grid.
    pub number: u32,
    /// The instruction after the one that is running.
    pub next: usize,
    /// The lanes that run together: all of them, unless a seeded schedule has set some apart as the `rest`.
    pub lanes: Range<usize>,
    pub rest: Option<Strand>,
    pub registers: Registers,
    pub active: Lanes,
    pub frames: Vec<Frame>,
    /// The bytes of each shared memory, and of each private one for lane after lane.
    pub memories: Vec<Vec<u8>>,
    /// The shadow of each shared memory that is tracked.
    pub shadows: Vec<Option<Shadow>>,
    pub atomics: AtomicHistory,
    pub ticket: Ticket,
    /// The barriers that it has passed.
    pub epoch: u64,
}

impl Workgroup {
    /// A workgroup at its first instruction. It takes over the storage of a finished one, if there is one.
    pub fn start(machine: &Machine<'_, '_>, number: u32, finished: Option<Self>) -> Self {
        let program = machine.program;
        let mut this = finished.map_or_else(|| Self::allocate(machine), Self::cleared);
        (this.number, this.next, this.epoch) = (number, 0, 0);
        (this.lanes, this.rest) = (0..program.lanes, None);
        this.active = Lanes::new(Mask::of(0..program.lanes));
        this.atomics.clear();
        this.ticket = Ticket::new(number, machine.workgroups);
        program.variables.iter().for_each(|&variable| this.registers.fill(variable, 0));
        for &(register, input) in &program.inputs {
            if let Input::Builtin(Builtin::WorkgroupId(axis)) = input {
                this.registers.fill(register, machine.invocation(number, 0).workgroup[usize::from(axis)].into());
            }
        }
        this
    }

    fn cleared(mut self) -> Self {
        self.memories.iter_mut().for_each(|bytes| bytes.fill(0));
        self.shadows.iter_mut().flatten().for_each(Shadow::clear);
        self
    }

    fn allocate(machine: &Machine<'_, '_>) -> Self {
        let program = machine.program;
        let spaces = || program.kernel.memories.iter().map(|memory| memory.space).enumerate();
        let memories = spaces().map(|(_, space)| match space {
            Space::Buffer { .. } => Vec::new(),
            Space::Shared { bytes, .. } => vec![0; bytes as usize],
            Space::Private { bytes } => vec![0; bytes as usize * program.lanes],
        });
        let shadows = spaces().map(|(memory, space)| match (space, machine.mode) {
            (Space::Shared { bytes, .. }, Mode::Track) if machine.can_race(memory) => {
                Some(Shadow::new(bytes as usize, program.uses[memory].granule))
            }
            _ => None,
        });
        Self {
            number: 0,
            next: 0,
            lanes: 0..0,
            rest: None,
            registers: Registers::new(machine),
            active: Lanes::default(),
            frames: (0..program.depth).map(|_| Frame::default()).collect(),
            memories: memories.collect(),
            shadows: shadows.collect(),
            atomics: AtomicHistory::default(),
            ticket: Ticket::new(0, 1),
            epoch: 0,
        }
    }

    /// Where the running instruction came from.
    #[inline]
    pub fn location(&self, machine: &Machine<'_, '_>) -> LocationId {
        machine.program.locations[self.next - 1]
    }

    #[cold]
    pub fn stop(&self, machine: &Machine<'_, '_>, lane: usize, kind: FaultKind) -> Stop {
        Stop::Fault(machine.fault(kind, self.location(machine), self.number, lane))
    }

    pub fn run(&mut self, machine: &mut Machine<'_, '_>) -> Result<Pause, Stop> {
        let program = machine.program;
        while let Some(instruction) = program.instructions.get(self.next) {
            self.next += 1;
            match *instruction {
                Instruction::Fast { run, result, operands: [a, b, c] } => {
                    let span = self.active.span();
                    let words = |start: u32| &self.registers.starting_at(start)[span.clone()];
                    run(words(result), words(a), words(b), words(c));
                }
                Instruction::Slow { operation, result, operands: [a, b, c] } => self.active.each(|lane| {
                    let get = |operand| self.registers.get(operand, lane);
                    self.registers.set(result, lane, operation.apply([get(a), get(b), get(c)]).bits);
                }),
                Instruction::Get { result, variable } => {
                    self.registers.copy(result, variable, self.active.span(), program.lanes);
                }
                Instruction::Set { variable, value } if self.active.is_dense() => {
                    self.registers.copy(variable, value, self.active.span(), program.lanes);
                }
                Instruction::Set { variable, value } => {
                    let planes = |register| self.registers.words(register).chunks(program.lanes);
                    for (to, from) in planes(variable).zip(planes(value)) {
                        self.active.each(|lane| to[lane].set(from[lane].get()));
                    }
                }
                Instruction::Load { ref results, place, cell } => self.load(machine, results, place, cell)?,
                Instruction::Store { ref values, place, cell } => self.store(machine, values, place, cell)?,
                Instruction::Atomic { result, op, place, value, expected, role } => {
                    self.atomic(machine, result, op, place, [value, expected])?;
                    if let (Some(role), Mode::Track) = (role, machine.mode) {
                        self.order_atomics(machine, place.memory, role, value)?;
                    }
                    if machine.random.is_some() && place.memory.index() < machine.bindings.len() {
                        return Ok(Pause::Yielded);
                    }
                }
                Instruction::Barrier { ref broadcasts } => {
                    self.barrier(machine, broadcasts)?;
                    if machine.random.is_some() {
                        return Ok(Pause::Yielded);
                    }
                }
                Instruction::Subgroup { ref results, op, value, selector } => {
                    self.subgroup(machine, results, op, value, selector)?;
                }
                Instruction::MatrixZero { result } => self.matrix_zero(program, result),
                Instruction::MatrixCopy { to, from } => self.matrix_copy(program, to, from),
                Instruction::MatrixLoad { result, tile } => self.matrix_transfer(machine, result, tile, false)?,
                Instruction::MatrixStore { value, tile } => self.matrix_transfer(machine, value, tile, true)?,
                Instruction::MatrixMulAdd { result, ty, inner, operands } => {
                    self.matrix_mul_add(machine, result, ty, inner.into(), operands)?;
                }
                Instruction::Texture { ref results, op, ref operands } => {
                    self.texture(machine, results, op, operands)?
                }
                Instruction::If { condition, frame, skip } => {
                    if let Some(left) = self.active.retain(self.registers.words(condition), |word| word != 0) {
                        self.park(machine, frame, &left);
                        self.skip_if_idle(skip);
                    }
                }
                Instruction::Else { frame, skip } => {
                    let waiting = Lanes::new(std::mem::take(&mut self.frames[frame as usize].parked));
                    let done = std::mem::replace(&mut self.active, waiting);
                    self.park(machine, frame, done.mask());
                    self.skip_if_idle(skip);
                }
                Instruction::Break { frame, skip } => {
                    let leaving = std::mem::take(&mut self.active);
                    self.park(machine, frame, leaving.mask());
                    self.next = skip as usize;
                }
                Instruction::End { frame, skip } => {
                    let frame = &mut self.frames[frame as usize];
                    (frame.iterations, frame.stuck_at, frame.snapshot) = (0, 0, None);
                    if frame.parked.first().is_some() {
                        frame.parked.add(self.active.mask());
                        self.active = Lanes::new(std::mem::take(&mut frame.parked));
                    }
                    self.skip_if_idle(skip);
                }
                Instruction::Iterate { index, count, frame, skip } => {
                    let iteration = self.frames[frame as usize].iterations as u32;
                    if let Some(left) = self.active.retain(self.registers.words(count), |count| iteration < count) {
                        self.park(machine, frame, &left);
                        self.skip_if_idle(skip);
                    }
                    self.registers.words(index)[self.active.span()].iter().for_each(|word| word.set(iteration));
                }
                Instruction::Repeat { .. } if self.active.is_empty() => {}
                Instruction::Repeat { head, frame, open } => {
                    self.frames[frame as usize].iterations += 1;
                    let stuck = open.map_or(Ok(None), |label| self.check_progress(machine, frame as usize, label))?;
                    self.next = head as usize;
                    if let Some(fault) = stuck {
                        return Ok(Pause::Stuck(fault));
                    }
                }
                Instruction::Check { condition, kind, message, ref arguments } => {
                    if let Some(lane) = self.first_false(condition) {
                        let message = self.render(machine, message, arguments, lane);
                        let kind = match kind {
                            CheckKind::Bounds => FaultKind::BadIndex { message, unchecked: false },
                            CheckKind::UncheckedBounds => FaultKind::BadIndex { message, unchecked: true },
                            CheckKind::Division | CheckKind::Panic => FaultKind::Panic { message },
                        };
                        return Err(self.stop(machine, lane, kind));
                    }
                }
                Instruction::Overflow { op, left, right, bits } => {
                    let [a, b] = [left, right].map(|operand| &self.registers.words(operand)[self.active.span()]);
                    if right.ty.bits() == 32 && arithmetic::never_overflows(op, left.ty, bits, a, b) {
                        continue;
                    }
                    let get = |operand, lane| self.registers.get(operand, lane);
                    let overflow = |lane| arithmetic::overflow(op, get(left, lane), get(right, lane), bits);
                    if let Some(lane) = self.active.find(|lane| overflow(lane).is_some()) {
                        let message = overflow(lane).unwrap_or_default();
                        return Err(self.stop(machine, lane, FaultKind::Overflow { message }));
                    }
                }
                Instruction::Print { message, ref arguments } => self.print(machine, message, arguments),
            }
        }
        if self.wait_for_rest() {
            return Ok(Pause::Yielded);
        }
        self.finish_with_rest(machine)?;
        Ok(Pause::Finished)
    }

    #[inline]
    fn park(&mut self, machine: &Machine<'_, '_>, frame: u32, lanes: &Mask) {
        let location = self.location(machine);
        self.frames[frame as usize].park(lanes, location);
    }

    #[inline]
    fn skip_if_idle(&mut self, skip: u32) {
        if self.active.is_empty() {
            self.next = skip as usize;
        }
    }

    #[inline]
    fn first_false(&self, condition: Register) -> Option<usize> {
        let words = self.registers.words(condition);
        let all = words[self.active.span()].iter().fold(1, |all, word| all & word.get());
        if all != 0 { None } else { self.active.find(|lane| words[lane].get() == 0) }
    }

    fn barrier(&mut self, machine: &mut Machine<'_, '_>, broadcasts: &[(Register, Register)]) -> Result<(), Stop> {
        if self.active.count() != self.lanes.len() {
            return Err(self.divergence(machine, self.lanes.clone(), true));
        }
        if self.wait_for_rest() {
            return Ok(());
        }
        self.meet_rest(machine)?;
        for &(result, value) in broadcasts {
            self.registers.fill(result, self.registers.get(value, 0).bits);
        }
        self.epoch += 1;
        self.atomics.clear();
        if self.ticket.advance() {
            let shadows = machine.shadows.iter_mut().chain(self.shadows.iter_mut().flatten());
            shadows.for_each(|shadow| shadow.forget_lanes(self.ticket));
        }
        Ok(())
    }

    /// The fault for an instruction that only some of `group` have reached.
    #[cold]
    pub fn divergence(&self, machine: &Machine<'_, '_>, group: Range<usize>, barrier: bool) -> Stop {
        let parked = self.frames.iter().find_map(|frame| {
            let mut lanes = std::iter::once(frame.last_parked).chain(group.clone());
            lanes.find(|lane| group.contains(lane) && frame.parked.contains(*lane)).map(|lane| (lane, frame.cause))
        });
        let (absent, cause) = parked.expect("a lane that is not running is parked");
        let kind = FaultKind::Divergence {
            barrier,
            absent: machine.invocation(self.number, absent),
            cause: Location::new(&machine.program.kernel, cause),
        };
        self.stop(machine, self.active.find(|lane| group.contains(&lane)).unwrap_or(0), kind)
    }

    fn render(&self, machine: &Machine<'_, '_>, message: MessageId, arguments: &[Register], lane: usize) -> String {
        let arguments: Vec<_> = arguments.iter().map(|&argument| self.registers.get(argument, lane)).collect();
        machine.program.kernel.messages[message.index()].render(&arguments)
    }

    /// Once one message is dropped all later ones are, so that the output has no gaps.
    fn print(&self, machine: &mut Machine<'_, '_>, message: MessageId, arguments: &[Register]) {
        self.active.each(|lane| {
            let room = machine.options.output_bytes - machine.outcome.output.len();
            let text = (machine.outcome.dropped == 0).then(|| self.render(machine, message, arguments, lane));
            match text.filter(|text| text.len() <= room) {
                Some(text) => machine.outcome.output.push_str(&text),
                None => machine.outcome.dropped += 1,
            }
        });
    }
}
