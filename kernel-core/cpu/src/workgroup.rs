//! One workgroup: its state, and the loop that runs its instructions.

use crate::affine::Affine;
use crate::atomic_order::AtomicHistory;
use crate::chain::Resume;
use crate::in_flight::InFlight;
use crate::lanes::Lanes;
use crate::machine::{Machine, Mode, Stop};
use crate::memory::LocalMemory;
use crate::program::{Instruction, Register};
use crate::progress::Snapshot;
use crate::race::{Shadow, Ticket};
use crate::registers::{Registers, chunks_of};
use crate::strand::Strand;
use crate::{Fault, FaultKind, Location};
use kernel_ir::{CheckKind, LocationId, MessageId, Space};
use std::cell::Cell;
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
    parked: Lanes,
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
    /// Takes over these lanes.
    #[inline]
    fn park(&mut self, lanes: &mut Lanes, cause: LocationId) {
        (self.cause, self.last_parked) = (cause, lanes.span().start);
        self.parked.absorb(lanes);
    }
}

/// A workgroup, or a gang of them.
pub(crate) struct Workgroup {
    /// Its flat position in the grid.
    pub number: u32,
    /// The instruction after the one that is running.
    pub next: usize,
    /// The lanes that run together: all of them, unless a seeded schedule has set some apart as the `rest`.
    pub lanes: Range<usize>,
    pub rest: Option<Strand>,
    /// How many lanes of a gang lie outside the grid, and never run.
    absent: usize,
    pub registers: Registers,
    pub active: Lanes,
    pub frames: Vec<Frame>,
    /// The bytes of each shared memory, and of each private one for lane after lane.
    pub memories: Vec<LocalMemory>,
    /// The shadow of each shared memory that is tracked.
    pub shadows: Vec<Option<Shadow>>,
    /// For each instruction that accesses a buffer, its first lane's index when it last ran.
    pub last_indices: Box<[Cell<u32>]>,
    pub atomics: AtomicHistory,
    pub in_flight: InFlight,
    pub ticket: Ticket,
    /// The barriers that it has passed.
    pub epoch: u64,
}

impl Workgroup {
    /// A workgroup at its first instruction. It takes over the storage of a finished one, if there is one.
    pub fn start(machine: &Machine<'_>, number: u32, finished: Option<Self>) -> Self {
        let program = machine.program;
        let mut this = finished.map_or_else(|| Self::allocate(machine), Self::cleared);
        (this.number, this.next, this.epoch) = (number, 0, 0);
        (this.lanes, this.rest) = (0..program.lanes, None);
        let ([x, y, z], shape) = (machine.position(number), &program.shape);
        let members = machine.grid[0] - x;
        this.active = if members < shape.gang() { shape.lanes_of(members) } else { program.all_lanes.clone() };
        this.absent = program.lanes - this.active.count();
        this.atomics.clear();
        this.ticket = Ticket::new(number, machine.workgroups);
        for &variable in &program.variables {
            if variable.is_matrix {
                this.registers.words(variable).iter().for_each(|word| word.set(0));
            } else {
                this.registers.fill(variable, 0);
            }
        }
        let position = [shape.workgroup_x(x), Affine::uniform(y.into()), Affine::uniform(z.into())];
        for (register, form) in program.workgroup_id.into_iter().zip(position) {
            register.into_iter().for_each(|register| this.registers.set_affine(register, form));
        }
        this
    }

    fn cleared(mut self) -> Self {
        self.memories.iter_mut().for_each(LocalMemory::clear);
        self.shadows.iter_mut().flatten().for_each(Shadow::clear);
        self.in_flight = InFlight::default();
        self
    }

    fn allocate(machine: &Machine<'_>) -> Self {
        let program = machine.program;
        let spaces = || program.kernel.memories.iter().map(|memory| memory.space).enumerate();
        let memories = spaces().map(|(_, space)| match space {
            Space::Buffer { .. } => LocalMemory::default(),
            Space::Shared { bytes, .. } => LocalMemory::zeros(bytes as usize),
            Space::Private { bytes } => LocalMemory::zeros(bytes as usize * program.lanes),
        });
        let shadows = spaces().map(|(memory, space)| match (space, machine.mode) {
            (Space::Shared { .. }, Mode::Track) if machine.can_race(memory) => {
                Some(Shadow::new(program.uses[memory].granule))
            }
            _ => None,
        });
        Self {
            number: 0,
            next: 0,
            lanes: 0..0,
            rest: None,
            absent: 0,
            registers: machine.new_registers(),
            active: Lanes::default(),
            frames: (0..program.depth).map(|_| Frame::default()).collect(),
            memories: memories.collect(),
            shadows: shadows.collect(),
            last_indices: vec![Cell::new(0); program.instructions.len()].into(),
            atomics: AtomicHistory::default(),
            in_flight: InFlight::default(),
            ticket: Ticket::new(0, 1),
            epoch: 0,
        }
    }

    /// Where the running instruction came from.
    #[inline]
    pub fn location(&self, machine: &Machine<'_>) -> LocationId {
        machine.program.locations[self.next - 1]
    }

    #[cold]
    pub fn stop(&self, machine: &Machine<'_>, lane: usize, kind: FaultKind) -> Stop {
        Stop::Fault(machine.fault(kind, self.location(machine), self.number, lane))
    }

    pub fn run(&mut self, machine: &mut Machine<'_>) -> Result<Pause, Stop> {
        let program = machine.program;
        while let Some(instruction) = program.instructions.get(self.next) {
            self.next += 1;
            match *instruction {
                Instruction::Compute(ref run) => run.iter().for_each(|it| it.run(&self.registers, &self.active)),
                Instruction::Chain(ref chain) => {
                    machine.patterns.make_room();
                    match self.run_chain(machine, chain) {
                        Resume::Unfused => {}
                        Resume::At(next) => self.next = next,
                        Resume::AfterStore(next, memory) => {
                            self.next = next;
                            machine.changes[memory.index()] += 1;
                        }
                    }
                }
                Instruction::Get { result, variable } => self.registers.copy(result, variable, &self.active.span()),
                Instruction::Set { variable, value, .. } if self.active.count() + self.absent < self.lanes.len() => {
                    self.registers.blend(variable, value, &self.active);
                }
                Instruction::Set { variable, value, is_last_use: true } => self.registers.take(variable, value),
                Instruction::Set { variable, value, .. } => self.registers.copy(variable, value, &self.active.span()),
                Instruction::Load { ref results, ref place, cell } => self.load(machine, results, place, cell)?,
                Instruction::Store { ref values, ref place, cell, in_open_loop } => {
                    self.store(machine, values, place, cell, in_open_loop)?
                }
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
                Instruction::Tile { op, ref places, ref operands } => self.tile(machine, op, places, operands)?,
                Instruction::AccessTile { place, bytes, writes } => {
                    self.access_tile(machine, place, bytes as usize, writes)?
                }
                Instruction::Texture { ref results, op, ref operands } => {
                    self.texture(machine, results, op, operands)?
                }
                Instruction::If { condition, frame, skip } => match self.registers.uniform(condition) {
                    // All lanes go on together, into the other branch if there is one.
                    Some(0) => {
                        let has_else = matches!(program.instructions[skip as usize], Instruction::Else { .. });
                        self.next = skip as usize + usize::from(has_else);
                    }
                    Some(_) => {}
                    None => self.park_failing(machine, condition, |word| word != 0, frame, skip),
                },
                Instruction::Else { frame, skip } if self.frames[frame as usize].parked.is_empty() => {
                    self.next = skip as usize;
                }
                Instruction::Else { frame, .. } => {
                    let (location, frame) = (self.location(machine), &mut self.frames[frame as usize]);
                    let mut done = std::mem::replace(&mut self.active, std::mem::take(&mut frame.parked));
                    frame.park(&mut done, location);
                }
                Instruction::Break { frame, skip } => self.park_all(machine, frame, skip),
                Instruction::End { frame, skip } => {
                    let frame = &mut self.frames[frame as usize];
                    if frame.iterations > 0 {
                        (frame.iterations, frame.stuck_at, frame.snapshot) = (0, 0, None);
                    }
                    if !frame.parked.is_empty() {
                        self.active.absorb(&mut frame.parked);
                    }
                    self.skip_if_idle(skip);
                }
                Instruction::Iterate { index, count, frame, skip } => {
                    let iteration = self.frames[frame as usize].iterations as u32;
                    match self.registers.uniform(count) {
                        Some(count) if u64::from(iteration) < count => {}
                        Some(_) => self.park_all(machine, frame, skip),
                        None => self.park_failing(machine, count, |count| iteration < count, frame, skip),
                    }
                    self.registers.fill(index, iteration.into());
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
                    self.check_overflow(machine, op, [left, right], bits)?
                }
                Instruction::Print { message, ref arguments } => self.print(machine, message, arguments),
            }
        }
        if self.wait_for_rest() {
            return Ok(Pause::Yielded);
        }
        self.finish_with_rest(machine)?;
        if program.has_async_tiles {
            self.expect_nothing_in_flight(machine)?;
        }
        Ok(Pause::Finished)
    }

    #[inline]
    fn park_all(&mut self, machine: &Machine<'_>, frame: u32, skip: u32) {
        let location = self.location(machine);
        self.frames[frame as usize].park(&mut self.active, location);
        self.next = skip as usize;
    }

    /// Parks the lanes whose word of `register` fails `test`.
    #[inline(never)]
    fn park_failing(
        &mut self,
        machine: &Machine<'_>,
        register: Register,
        test: impl Fn(u32) -> bool,
        frame: u32,
        skip: u32,
    ) {
        let (span, location) = (self.active.span(), self.location(machine));
        self.registers.expand(register, &span);
        if let Some(mut failing) = self.active.remove_failing(self.registers.source(register, chunks_of(&span)), test) {
            self.frames[frame as usize].park(&mut failing, location);
            self.skip_if_idle(skip);
        }
    }

    #[inline]
    fn skip_if_idle(&mut self, skip: u32) {
        if self.active.is_empty() {
            self.next = skip as usize;
        }
    }

    #[inline]
    fn first_false(&self, condition: Register) -> Option<usize> {
        let span = self.active.span();
        if let Some(bits) = self.registers.uniform(condition) {
            return (bits == 0).then_some(span.start);
        }
        self.registers.expand(condition, &span);
        let chunks = self.registers.source(condition, chunks_of(&span));
        self.active.clone().remove_failing(chunks, |word| word != 0).map(|failing| failing.span().start)
    }

    fn barrier(&mut self, machine: &mut Machine<'_>, broadcasts: &[(Register, Register)]) -> Result<(), Stop> {
        if self.active.count() != self.lanes.len() {
            return Err(self.divergence(machine, self.lanes.clone(), true));
        }
        if self.wait_for_rest() {
            return Ok(());
        }
        self.meet_rest(machine)?;
        for &(result, value) in broadcasts {
            let (_, first) = self.halves().find(|(lanes, _)| lanes.start == 0).expect("one half has the first lane");
            let bits = first.get(value, 0).bits;
            self.halves().for_each(|(_, registers)| registers.fill(result, bits));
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
    pub fn divergence(&self, machine: &Machine<'_>, group: Range<usize>, barrier: bool) -> Stop {
        let parked = self.frames.iter().find_map(|frame| {
            let mut lanes = std::iter::once(frame.last_parked).chain(group.clone());
            lanes
                .find(|lane| group.contains(lane) && frame.parked.mask().contains(*lane))
                .map(|lane| (lane, frame.cause))
        });
        let (absent, cause) = parked.expect("a lane that is not running is parked");
        let kind = FaultKind::Divergence {
            barrier,
            absent: machine.invocation(self.number, absent),
            cause: Location::new(&machine.program.kernel, cause),
        };
        self.stop(machine, self.active.find(|lane| group.contains(&lane)).unwrap_or(0), kind)
    }

    fn render(&self, machine: &Machine<'_>, message: MessageId, arguments: &[Register], lane: usize) -> String {
        let arguments: Vec<_> = arguments.iter().map(|&argument| self.registers.get(argument, lane)).collect();
        machine.program.kernel.messages[message.index()].render(&arguments)
    }

    /// Once one message is dropped all later ones are, so that the output has no gaps.
    fn print(&self, machine: &mut Machine<'_>, message: MessageId, arguments: &[Register]) {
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
