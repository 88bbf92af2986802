//! Abstract interpretation of workgroup 0: runs it as far as it depends on nothing unknown.
//!
//! Whatever may or may not run is skipped: all that it could set becomes unknown, and any barrier in it counts as
//! passed. So every access and check that is interpreted is one that the launch really makes.

use super::abstract_value::{AbstractValue, Lanes, Running};
use super::history::{History, Touch};
use super::{BadIndex, Race};
use crate::{Address, BinaryOp, Block, Builtin, CheckKind, Constant, Convergence, Expression, Extent, Kernel, Label};
use crate::{MemoryType, Op, Operand, Scalar, Space, Specialization, Statement, StatementId, Type, ValueId, walk};
use rustc_hash::FxHashMap;
use std::rc::Rc;

/// Work is counted in operations on one lane. A statement costs this many, besides its lanes.
const STATEMENT_WORK: usize = 40;
/// A loop that has had two iterations is cut short once it has done one part in this many of all the allowed work.
const LOOP_SHARE: usize = 24;
/// A counted loop with more iterations than this is cut short after two.
const LONG_LOOP: u64 = 256;
/// No device has a larger workgroup, and the compiler says so elsewhere.
const MAX_LANES: u32 = 1024;

/// What is known or assumed of a launch.
#[derive(Clone, Copy)]
pub(super) struct Scenario<'a> {
    pub settings: Option<&'a Specialization>,
    /// The length of every slice.
    pub length: Option<u32>,
    /// The workgroups along each axis.
    pub workgroups: Option<u32>,
    /// How much work may be done.
    pub work: usize,
}

#[derive(Clone, Copy)]
pub(super) enum Goal<'a> {
    Races {
        /// For each memory, whether to look for races in it.
        watched: &'a [bool],
        /// For each value, whether to skip an access that has it as its index. Values past the end are not skipped.
        ignored: &'a [bool],
        /// The earlier and the later access of a race that is to be confirmed. Failed checks are then passed over,
        /// because the buffers of a real launch need not be equally long.
        suspect: Option<[StatementId; 2]>,
    },
    BadIndex,
}

#[derive(Default)]
pub(super) struct Outcome {
    pub races: Vec<Race>,
    pub bad_index: Option<BadIndex>,
    /// Whether the suspect's later access ran, at or after its earlier one.
    pub reached_suspect: bool,
}

/// Why a statement was not followed to its end.
enum Lost {
    /// Nothing more can be learnt.
    ForGood,
    /// Who goes on is unknown until the block at this depth of [`AbstractInterpreter::frames`] ends.
    Until(usize),
}

pub(super) struct AbstractInterpreter<'a> {
    kernel: &'a Kernel,
    scenario: Scenario<'a>,
    goal: Goal<'a>,
    /// The workgroup's size along each axis, where it is known.
    extents: [Option<u32>; 3],
    /// The part of the workgroup that is interpreted.
    shape: [u32; 3],
    size: usize,
    running: Lanes,
    /// The open scopes and loops, each with the lanes that have left it.
    frames: Vec<(Label, Lanes)>,
    values: Vec<AbstractValue>,
    variables: Vec<AbstractValue>,
    /// The scalars in each private memory that are known, by their first byte.
    private: Vec<FxHashMap<u64, AbstractValue>>,
    histories: Vec<Option<History>>,
    epoch: u32,
    work: usize,
    reached_earlier: bool,
    outcome: Outcome,
}

impl<'a> AbstractInterpreter<'a> {
    pub fn new(kernel: &'a Kernel, scenario: Scenario<'a>, goal: Goal<'a>) -> Self {
        let extents = kernel.workgroup_size.each_ref().map(|extent| match *extent {
            Extent::Fixed(size) => Some(size),
            _ => scenario.settings?.extent(kernel, extent),
        });
        let watched = if let Goal::Races { watched, .. } = goal { watched } else { &[] };
        // Where the size is unknown, every launch has the first invocation along that axis, and some have two.
        let mut shape = [1; 3];
        for (axis, extent) in extents.into_iter().enumerate() {
            let Some(extent) = extent else {
                shape[axis] = if !watched.is_empty() && axis == 0 { 2 } else { 1 };
                break;
            };
            shape[axis] = extent;
        }
        let size = shape.into_iter().fold(1, u32::saturating_mul);
        let size = if size > MAX_LANES { 0 } else { size as usize };
        let zero = |ty| match ty {
            Type::Scalar(ty) => AbstractValue::Uniform(Constant::new(ty, 0)),
            Type::Matrix(_) => AbstractValue::Unknown,
        };
        Self {
            kernel,
            scenario,
            goal,
            extents,
            shape,
            size,
            running: (0..size).collect(),
            frames: Vec::new(),
            values: vec![AbstractValue::Unknown; kernel.values.len()],
            variables: kernel.variables.iter().map(|variable| zero(variable.ty)).collect(),
            private: vec![FxHashMap::default(); kernel.memories.len()],
            histories: watched.iter().map(|watched| watched.then(History::default)).collect(),
            epoch: 1,
            work: 0,
            reached_earlier: false,
            outcome: Outcome::default(),
        }
    }

    pub fn run(mut self) -> Outcome {
        // However far it got, what it found is certain.
        _ = self.block(&self.kernel.body);
        self.outcome
    }

    fn running(&self) -> Running<'_> {
        Running { lanes: &self.running, size: self.size }
    }

    fn operand(&self, operand: Operand) -> AbstractValue {
        match operand {
            Operand::Value(value) => self.values[value.index()].clone(),
            Operand::Constant(constant) => AbstractValue::Uniform(constant),
        }
    }

    fn block(&mut self, block: &Block) -> Result<(), Lost> {
        for statement in block {
            if self.running.is_empty() {
                break;
            }
            self.work += STATEMENT_WORK;
            if self.work > self.scenario.work {
                return Err(Lost::ForGood);
            }
            self.statement(statement)?;
        }
        Ok(())
    }

    fn statement(&mut self, statement: &Statement) -> Result<(), Lost> {
        match statement.op {
            Op::Let(value, expression) => {
                let result = self.expression(expression);
                self.values[value.index()] = self.charged(result);
            }
            Op::Get(value, variable) => self.values[value.index()] = self.variables[variable.index()].clone(),
            Op::Set(variable, value) => {
                let result = self.operand(value).over(&self.variables[variable.index()], self.running());
                self.variables[variable.index()] = self.charged(result);
            }
            Op::Load { ref results, address, cell } => {
                self.touch(statement, address, results.len() * usize::from(cell.bytes), false);
                self.load(results, address, cell);
            }
            Op::Store { address, cell, ref values } => {
                self.touch(statement, address, values.len() * usize::from(cell.bytes), true);
                self.store(values, address, cell);
            }
            Op::Broadcast { ref results, ref values } => {
                self.epoch += 1;
                for (result, &value) in results.iter().zip(values) {
                    let first = self.operand(value).at(0).filter(|_| self.running.len() == self.size);
                    self.values[result.index()] = first.map_or(AbstractValue::Unknown, AbstractValue::Uniform);
                }
            }
            Op::If { condition, ref accept, ref reject } => {
                let Some((accepted, rejected)) = self.partition(condition, 0) else { return self.skip(statement) };
                self.running = accepted;
                self.block(accept)?;
                let done = std::mem::replace(&mut self.running, rejected);
                self.block(reject)?;
                self.rejoin(done);
            }
            Op::Scope { label, .. } | Op::Loop { label, .. } | Op::For { label, .. } => {
                let (entered, depth) = (self.running.clone(), self.frames.len());
                self.frames.push((label, Vec::new()));
                let outcome = self.labelled(statement, depth);
                let (_, left) = self.frames.pop().expect("pushed above");
                match outcome {
                    Ok(()) => self.rejoin(left),
                    Err(Lost::Until(end)) if end == depth => {
                        self.running = entered;
                        self.skip(statement)?;
                    }
                    Err(lost) => return Err(lost),
                }
            }
            Op::Break(label) => {
                let frame = self.frames.iter_mut().rfind(|frame| frame.0 == label).ok_or(Lost::ForGood)?;
                frame.1.append(&mut self.running);
            }
            Op::Check { condition, kind, message, ref arguments } => {
                let Some(lane) = self.first_failure(condition) else { return Ok(()) };
                if let (Goal::BadIndex, CheckKind::Bounds | CheckKind::UncheckedBounds) = (self.goal, kind) {
                    let arguments: Vec<_> = arguments.iter().map_while(|&it| self.operand(it).at(lane)).collect();
                    self.outcome.bad_index = Some(BadIndex {
                        location: statement.location,
                        lane: lane as u32,
                        message: self.kernel.messages[message.index()].render(&arguments),
                        unchecked: kind == CheckKind::UncheckedBounds,
                        wrapped: arguments.first().is_some_and(|index| index.bits >> (index.ty.bits() - 1) != 0),
                    });
                }
                return Err(Lost::ForGood);
            }
            // The results of any other operation stay unknown, as every value starts.
            ref op => self.forget_effects(op),
        }
        Ok(())
    }

    /// The lowest lane for which a check certainly fails.
    fn first_failure(&mut self, condition: Operand) -> Option<usize> {
        if let Goal::Races { suspect: Some(_), .. } = self.goal {
            return None;
        }
        self.partition(condition, 0)?.1.into_iter().min()
    }

    fn charged(&mut self, value: AbstractValue) -> AbstractValue {
        self.work += if let AbstractValue::PerLane(..) = value { self.running.len() + 2 * STATEMENT_WORK } else { 0 };
        value
    }

    fn partition(&mut self, operand: Operand, floor: u32) -> Option<(Lanes, Lanes)> {
        let result = self.operand(operand);
        self.charged(result).partition(floor.into(), &self.running)
    }

    fn rejoin(&mut self, mut lanes: Lanes) {
        lanes.append(&mut self.running);
        self.running = lanes;
    }

    /// Runs the inside of a scope or a loop, whose frame is at `depth`.
    fn labelled(&mut self, statement: &Statement, depth: usize) -> Result<(), Lost> {
        let (body, counter) = match statement.op {
            Op::For { index, count, ref body, .. } => (body, Some((index, count))),
            Op::Loop { ref body, .. } => (body, None),
            _ => return statement.op.blocks().try_for_each(|body| self.block(body)),
        };
        let start = self.work;
        for iteration in 0.. {
            if let Some((index, count)) = counter {
                let (staying, mut done) = self.partition(count, iteration).ok_or(Lost::Until(depth))?;
                self.frames[depth].1.append(&mut done);
                self.running = staying;
                self.values[index.index()] = AbstractValue::Uniform(iteration.into());
            }
            let Some(&lane) = self.running.first() else { break };
            let long =
                counter.and_then(|(_, count)| self.operand(count).at(lane)).is_some_and(|count| count.bits > LONG_LOOP);
            if iteration >= 2 && (long || self.work - start > self.scenario.work / LOOP_SHARE) {
                // Indices tend to go wrong in the last iteration, which is certain to come if nothing breaks out.
                let (index, count) = counter.ok_or(Lost::Until(depth))?;
                self.forget(body)?;
                let last = self.operand(count).binary(
                    BinaryOp::Subtract,
                    &AbstractValue::Uniform(1u32.into()),
                    self.running(),
                );
                self.values[index.index()] = last;
                return self.block(body);
            }
            self.work += STATEMENT_WORK;
            self.block(body)?;
        }
        Ok(())
    }

    fn skip(&mut self, statement: &Statement) -> Result<(), Lost> {
        self.forget(std::slice::from_ref(statement))
    }

    /// Accounts for statements that may run any number of times.
    fn forget(&mut self, statements: &[Statement]) -> Result<(), Lost> {
        let mut outermost = usize::MAX;
        walk(statements, &mut |statement| {
            self.work += STATEMENT_WORK / 4;
            self.forget_effects(&statement.op);
            if let Op::Break(label) = statement.op
                && let Some(depth) = self.frames.iter().position(|frame| frame.0 == label)
            {
                outermost = outermost.min(depth);
            }
        });
        if outermost == usize::MAX { Ok(()) } else { Err(Lost::Until(outermost)) }
    }

    /// Accounts for an operation that may or may not run, or that is not interpreted, without its blocks.
    fn forget_effects(&mut self, op: &Op) {
        let effects = op.effects();
        if let Op::Set(variable, _) = op {
            self.variables[variable.index()] = AbstractValue::Unknown;
        }
        if let Some(address) = op.addresses().first()
            && effects.writes_memory()
        {
            self.private[address.memory.index()].clear();
        }
        if let Some(Convergence::Workgroup) = effects.convergence {
            self.epoch += 1;
        }
    }

    fn expression(&self, expression: Expression) -> AbstractValue {
        match expression {
            Expression::Unary(op, a) => self.operand(a).unary(op, self.running()),
            Expression::Binary(op, a, b) => self.operand(a).binary(op, &self.operand(b), self.running()),
            Expression::Select(condition, a, b) => {
                self.operand(condition).select(&self.operand(a), &self.operand(b), self.running())
            }
            Expression::Builtin(Builtin::LocalIndex) => self.local_ids(1, u32::MAX),
            Expression::Builtin(Builtin::LocalId(axis)) => {
                self.local_ids(self.shape[..axis.into()].iter().product(), self.shape[usize::from(axis)])
            }
            _ => self.uniform_input(expression).map_or(AbstractValue::Unknown, AbstractValue::Uniform),
        }
    }

    fn local_ids(&self, before: u32, extent: u32) -> AbstractValue {
        let ids = (0..self.size as u32).map(|lane| u64::from(lane / before % extent));
        AbstractValue::PerLane(Scalar::U32, Rc::new(ids.collect()))
    }

    /// No device promises which invocations share a subgroup, so a lane's place in one stays unknown.
    fn uniform_input(&self, input: Expression) -> Option<Constant> {
        let Scenario { settings, length, workgroups, .. } = self.scenario;
        Some(match input {
            Expression::Parameter(id) => settings?.value(self.kernel, id)?,
            Expression::Length(memory) => match self.kernel.memories[memory.index()].space {
                Space::Buffer { single: true, .. } => 1u32.into(),
                _ => length?.into(),
            },
            Expression::Builtin(Builtin::WorkgroupId(_)) => 0u32.into(),
            Expression::Builtin(Builtin::WorkgroupSize(axis)) => self.extents[usize::from(axis)]?.into(),
            Expression::Builtin(Builtin::WorkgroupCount(_)) => workgroups?.into(),
            Expression::Builtin(Builtin::SubgroupSize) => {
                settings?.subgroup_sizes.filter(|(min, max)| min == max)?.0.into()
            }
            Expression::Builtin(Builtin::HasSubgroups) => settings?.subgroup_sizes.is_some().into(),
            Expression::Builtin(Builtin::DebugAssertions) => settings?.debug_assertions.into(),
            _ => return None,
        })
    }

    /// Where a private access to scalars of 4 or 8 bytes starts, in bytes, if all running lanes agree.
    fn private_position(&self, address: Address, cell: MemoryType) -> Option<u64> {
        let memory = &self.kernel.memories[address.memory.index()];
        match (memory.space, self.operand(address.index), cell.bytes) {
            (Space::Private { .. }, AbstractValue::Uniform(index), 4 | 8) => {
                Some((index.bits + u64::from(address.offset)) * u64::from(memory.unit))
            }
            _ => None,
        }
    }

    fn load(&mut self, results: &[ValueId], address: Address, cell: MemoryType) {
        let start = self.private_position(address, cell);
        for (result, offset) in results.iter().zip((0..).step_by(cell.bytes.into())) {
            let stored = start.and_then(|start| self.private[address.memory.index()].get(&(start + offset)));
            let stored = stored.filter(|stored| stored.at(0).is_some_and(|scalar| scalar.ty == cell.ty));
            self.values[result.index()] = stored.cloned().unwrap_or(AbstractValue::Unknown);
        }
        self.work += results.len() * STATEMENT_WORK;
    }

    fn store(&mut self, values: &[Operand], address: Address, cell: MemoryType) {
        let memory = address.memory.index();
        let Some(start) = self.private_position(address, cell).filter(|_| cell.ty.is_integer()) else {
            return self.private[memory].clear();
        };
        for (&value, position) in values.iter().zip((start..).step_by(cell.bytes.into())) {
            let (known, before) = (&mut self.private[memory], position.wrapping_sub(4));
            if known.get(&before).and_then(|stored| stored.at(0)).is_some_and(|scalar| scalar.ty.bits() == 64) {
                known.remove(&before);
            }
            if cell.bytes == 8 {
                known.remove(&(position + 4));
            }
            let old = known.remove(&position).unwrap_or(AbstractValue::Unknown);
            let new = self.operand(value).over(&old, self.running());
            let new = self.charged(new);
            self.private[memory].insert(position, new);
        }
        self.work += values.len() * STATEMENT_WORK;
    }

    /// Looks for a race in an access of this many bytes.
    fn touch(&mut self, statement: &Statement, address: Address, bytes: usize, writes: bool) {
        let (Goal::Races { ignored, suspect, .. }, memory) = (self.goal, address.memory) else { return };
        if matches!(address.index, Operand::Value(index) if ignored.get(index.index()) == Some(&true)) {
            return;
        }
        let (index, declared) = (self.operand(address.index), &self.kernel.memories[memory.index()]);
        let (Some(history), Some(indices), Space::Shared { bytes: size, .. }) =
            (&mut self.histories[memory.index()], index.lane_bits(), declared.space)
        else {
            return;
        };
        if let Some([earlier, later]) = suspect {
            self.reached_earlier |= statement.id == earlier;
            self.outcome.reached_suspect |= self.reached_earlier && statement.id == later;
        }
        let (unit, lanes) = (declared.unit as usize, &self.running);
        self.work += 2 * bytes / unit * lanes.len();
        let touch = Touch { lane: 0, location: statement.location, writes, statement: statement.id, epoch: self.epoch };
        let (count, len) = ((bytes / unit) as u64, u64::from(size / declared.unit));
        if let Some((position, earlier, later)) = history.record(touch, lanes, (indices, address.offset), count, len) {
            self.outcome.races.push(Race { memory, byte: position * unit, earlier, later });
            // One missing barrier is one mistake: go on as if it were here, and say no more about this memory.
            self.histories[memory.index()] = None;
            self.epoch += 1;
        }
    }
}
