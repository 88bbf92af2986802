//! One workgroup: its registers, and the loop that runs its instructions.

use crate::lanes::{Lanes, Mask};
use crate::machine::{Machine, Mode, Stop};
use crate::program::{Input, Instruction, Register};
use crate::progress::Snapshot;
use crate::race::{Shadow, Ticket};
use crate::strand::Strand;
use crate::{Fault, FaultKind, Location, arithmetic};
use kernel_ir::{Builtin, CheckKind, Constant, MessageId, SiteId, Space};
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
    /// The lanes that wait for it to end.
    parked: Mask,
    /// Where lanes were last parked.
    cause: SiteId,
    /// One of the lanes parked there.
    witness: usize,
    pub turns: u64,
    pub snapshot: Option<Snapshot>,
}

impl Frame {
    #[inline]
    fn park(&mut self, lanes: &Mask, cause: SiteId) {
        self.parked.add(lanes);
        (self.cause, self.witness) = (cause, lanes.first().unwrap_or(0));
    }
}

/// A workgroup's register file.
pub(crate) struct Registers(Box<[Cell<u32>]>);

impl Registers {
    #[inline]
    pub fn words(&self, register: Register) -> &[Cell<u32>] {
        &self.0[register.range()]
    }

    #[inline]
    pub fn get(&self, register: Register, lane: usize) -> Constant {
        let words = self.words(register);
        let high = if register.ty.bits() == 64 { words[words.len() / 2 + lane].get() } else { 0 };
        Constant { ty: register.ty, bits: u64::from(high) << 32 | u64::from(words[lane].get()) }
    }

    #[inline]
    pub fn set(&self, register: Register, lane: usize, bits: u64) {
        let words = self.words(register);
        words[lane].set(bits as u32);
        if register.ty.bits() == 64 {
            words[words.len() / 2 + lane].set((bits >> 32) as u32);
        }
    }

    fn fill(&self, register: Register, bits: u64) {
        let words = self.words(register);
        let (low, high) = words.split_at(if register.ty.bits() == 64 { words.len() / 2 } else { words.len() });
        low.iter().for_each(|word| word.set(bits as u32));
        high.iter().for_each(|word| word.set((bits >> 32) as u32));
    }

    /// Copies the words of the lanes in `span`.
    #[inline]
    fn copy(&mut self, to: Register, from: Register, span: Range<usize>, lanes: usize) {
        let (to, from) = (to.range(), from.range());
        for plane in (0..to.len()).step_by(lanes) {
            let [to, from] = [&to, &from].map(|words| words.start + plane + span.start..words.start + plane + span.end);
            let [to, from] = self.0.get_disjoint_mut([to, from]).expect("a result has a register of its own");
            to.iter_mut().zip(from).for_each(|(to, from)| *to.get_mut() = *from.get_mut());
        }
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
    /// For each shared memory that is tracked.
    pub shadows: Vec<Option<Shadow>>,
    pub ticket: Ticket,
    /// The barriers that it has passed.
    pub epoch: u64,
    /// The turns that the open-ended loops of the running `lanes` have taken.
    pub turns: u64,
}

impl Workgroup {
    /// A workgroup at its first instruction. It takes over the storage of a finished one, if there is one.
    pub fn start(machine: &Machine<'_, '_>, number: u32, finished: Option<Self>) -> Self {
        let program = machine.program;
        let mut this = finished.map_or_else(|| Self::allocate(machine), Self::cleared);
        (this.number, this.next, this.epoch, this.turns) = (number, 0, 0, 0);
        (this.lanes, this.rest) = (0..program.lanes, None);
        this.active = Lanes::new(Mask::of(0..program.lanes));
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
        let registers = Registers(vec![Cell::new(0); program.words].into());
        program.inputs.iter().for_each(|&(register, input)| fill_input(machine, &registers, register, input));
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
            registers,
            active: Lanes::default(),
            frames: (0..program.depth).map(|_| Frame::default()).collect(),
            memories: memories.collect(),
            shadows: shadows.collect(),
            ticket: Ticket::new(0, 1),
            epoch: 0,
            turns: 0,
        }
    }

    /// Where the running instruction came from.
    #[inline]
    pub fn site(&self, machine: &Machine<'_, '_>) -> SiteId {
        machine.program.sites[self.next - 1]
    }

    #[cold]
    pub fn stop(&self, machine: &Machine<'_, '_>, lane: usize, kind: FaultKind) -> Stop {
        Stop::Fault(machine.fault(kind, self.site(machine), self.number, lane))
    }

    pub fn run(&mut self, machine: &mut Machine<'_, '_>) -> Result<Pause, Stop> {
        let program = machine.program;
        while let Some(instruction) = program.instructions.get(self.next) {
            self.next += 1;
            match *instruction {
                Instruction::Fast { run, result, operands: [a, b, c] } => {
                    let span = self.active.span();
                    let words = |start: u32| &self.registers.0[start as usize..][span.clone()];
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
                Instruction::Atomic { result, op, place, value, expected } => {
                    self.atomic(machine, result, op, place, [value, expected])?;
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
                    (frame.turns, frame.snapshot) = (0, None);
                    if frame.parked.first().is_some() {
                        frame.parked.add(self.active.mask());
                        self.active = Lanes::new(std::mem::take(&mut frame.parked));
                    }
                    self.skip_if_idle(skip);
                }
                Instruction::Turn { index, count, frame, skip } => {
                    let turn = self.frames[frame as usize].turns as u32;
                    if let Some(left) = self.active.retain(self.registers.words(count), |count| turn < count) {
                        self.park(machine, frame, &left);
                        self.skip_if_idle(skip);
                    }
                    self.registers.words(index)[self.active.span()].iter().for_each(|word| word.set(turn));
                }
                Instruction::Repeat { .. } if self.active.is_empty() => {}
                Instruction::Repeat { head, frame, open } => {
                    self.frames[frame as usize].turns += 1;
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
        let site = self.site(machine);
        self.frames[frame as usize].park(lanes, site);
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
            let mut lanes = std::iter::once(frame.witness).chain(group.clone());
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

fn fill_input(machine: &Machine<'_, '_>, registers: &Registers, register: Register, input: Input) {
    let program = machine.program;
    let (size, subgroup) = (program.size, program.subgroup_lanes() as u32);
    let by_lane = |value: &dyn Fn(u32) -> u32| {
        registers.words(register).iter().zip(0..).for_each(|(word, lane)| word.set(value(lane)));
    };
    let bits = match input {
        Input::Constant(constant) => constant.bits,
        Input::Parameter(parameter) => Constant::new(register.ty, machine.scalars[parameter.index()]).bits,
        Input::Length(memory) => machine.views[memory.index()].len.into(),
        Input::Builtin(builtin) => u64::from(match builtin {
            Builtin::LocalIndex => return by_lane(&|lane| lane),
            Builtin::LocalId(axis) => {
                let (before, axis) = (size[..axis.into()].iter().product::<u32>(), usize::from(axis));
                return by_lane(&|lane| lane / before % size[axis]);
            }
            Builtin::SubgroupLane => return by_lane(&|lane| lane % subgroup),
            Builtin::SubgroupId => return by_lane(&|lane| lane / subgroup),
            // Each workgroup fills in its own.
            Builtin::WorkgroupId(_) => return,
            Builtin::WorkgroupCount(axis) => machine.grid[usize::from(axis)],
            Builtin::WorkgroupSize(axis) => size[usize::from(axis)],
            Builtin::SubgroupSize => subgroup,
            Builtin::SubgroupCount => (program.lanes as u32).div_ceil(subgroup),
            Builtin::HasSubgroups => program.subgroup_size.is_some().into(),
            Builtin::DebugAssertions => unreachable!("specialisation settles it"),
        }),
    };
    registers.fill(register, bits);
}
