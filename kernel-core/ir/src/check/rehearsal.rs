//! Runs workgroup 0 as far as it depends on nothing unknown, to find races and bad indices that are certain.
//!
//! Whatever may or may not run is skipped: all that it could set becomes unknown, and any barrier in it counts as
//! passed. So every access and check that is rehearsed is one that the launch really makes.

use super::collisions::{History, Touch};
use super::known::{Crowd, Known, Lanes};
use super::{Finding, call_chain, quote};
use crate::{
    Address, BinaryOp, Block, Builtin, CheckKind, Constant, Expression, Extent, Kernel, Label, LocationId, MemoryType,
    MessageId, Op, Operand, Scalar, Space, Statement, ValueId, walk,
};
use rustc_hash::FxHashMap;
use std::rc::Rc;

/// Work is counted in operations on one lane, each about 10 ns in an unoptimised build.
const TOTAL_WORK: usize = 6_000_000;
const STATEMENT_WORK: usize = 40;
/// A loop that has had two turns and done this much is cut short.
const LOOP_WORK: usize = 250_000;
/// A counted loop with more turns than this is cut short after two.
const LONG_LOOP: u64 = 256;
/// The elements in each buffer when looking for races.
const LARGE: u32 = 1 << 20;
/// No device has a larger workgroup or more shared memory, and the compiler says so elsewhere.
const MAX_LANES: u32 = 1024;
const MAX_SHARED_BYTES: u32 = 1 << 18;

/// Races on shared memory in one launch: a single workgroup, with large buffers.
pub(super) fn races(kernel: &Kernel) -> Vec<Finding> {
    let mut rehearsal = Rehearsal::new(kernel, Goal::Races);
    walk(&kernel.body, &mut |statement| {
        if let Op::Store { address, .. } = &statement.op
            && let memory = &kernel.memories[address.memory.index()]
            && let Space::Shared { bytes: bytes @ ..=MAX_SHARED_BYTES, racy: false } = memory.space
        {
            rehearsal.histories[address.memory.index()]
                .get_or_insert_with(|| History::new((bytes / memory.unit) as usize));
        }
    });
    if rehearsal.histories.iter().any(Option::is_some) { rehearsal.run() } else { Vec::new() }
}

/// The first index that is out of range in every launch. What follows a failed check tends to fail because of it.
pub(super) fn bad_index(kernel: &Kernel) -> Vec<Finding> {
    // A buffer's length is unknown, so a check against it is never certain to fail.
    let (mut lengths, mut any) = (vec![false; kernel.values.len()], false);
    walk(&kernel.body, &mut |statement| match &statement.op {
        Op::Let(value, Expression::Length(_)) => lengths[value.index()] = true,
        Op::Check { kind: CheckKind::Bounds | CheckKind::UncheckedBounds, arguments, .. } => {
            any |= !matches!(arguments.last(), Some(Operand::Value(len)) if lengths[len.index()]);
        }
        _ => {}
    });
    if any { Rehearsal::new(kernel, Goal::BadIndex).run() } else { Vec::new() }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Goal {
    Races,
    BadIndex,
}

/// Why a statement was not followed to its end.
enum Lost {
    /// Nothing more can be learnt.
    ForGood,
    /// Who goes on is unknown until the block at this depth of [`Rehearsal::frames`] ends.
    Until(usize),
}

struct Rehearsal<'a> {
    kernel: &'a Kernel,
    goal: Goal,
    /// The part of the workgroup that is rehearsed.
    shape: [u32; 3],
    size: usize,
    running: Lanes,
    /// The open scopes and loops, each with the lanes that have left it.
    frames: Vec<(Label, Lanes)>,
    values: Vec<Known>,
    variables: Vec<Known>,
    /// The words of each private memory that are known, by position.
    private: Vec<FxHashMap<u64, Known>>,
    histories: Vec<Option<History>>,
    epoch: u32,
    work: usize,
    findings: Vec<Finding>,
}

impl<'a> Rehearsal<'a> {
    fn new(kernel: &'a Kernel, goal: Goal) -> Self {
        // Where the size is specialised, every launch has the first invocation along that axis, and some have two.
        let mut shape = [1; 3];
        for (axis, extent) in kernel.workgroup_size.iter().enumerate() {
            let &Extent::Fixed(extent) = extent else {
                shape[axis] = if goal == Goal::Races && axis == 0 { 2 } else { 1 };
                break;
            };
            shape[axis] = extent;
        }
        let size = shape.into_iter().fold(1, u32::saturating_mul);
        let size = if size > MAX_LANES { 0 } else { size as usize };
        let zero = |ty| match ty {
            crate::Type::Scalar(ty) => Known::Same(Constant::new(ty, 0)),
            crate::Type::Matrix(_) => Known::Nothing,
        };
        Self {
            kernel,
            goal,
            shape,
            size,
            running: (0..size).collect(),
            frames: Vec::new(),
            values: vec![Known::Nothing; kernel.values.len()],
            variables: kernel.variables.iter().map(|variable| zero(variable.ty)).collect(),
            private: vec![FxHashMap::default(); kernel.memories.len()],
            histories: kernel.memories.iter().map(|_| None).collect(),
            epoch: 1,
            work: 0,
            findings: Vec::new(),
        }
    }

    fn run(mut self) -> Vec<Finding> {
        // However far it got, what it found is certain.
        _ = self.block(&self.kernel.body);
        self.findings
    }

    fn crowd(&self) -> Crowd<'_> {
        Crowd { lanes: &self.running, size: self.size }
    }

    fn operand(&self, operand: Operand) -> Known {
        match operand {
            Operand::Value(value) => self.values[value.index()].clone(),
            Operand::Constant(constant) => Known::Same(constant),
        }
    }

    fn block(&mut self, block: &Block) -> Result<(), Lost> {
        for statement in block {
            if self.running.is_empty() {
                break;
            }
            self.work += STATEMENT_WORK;
            if self.work > TOTAL_WORK {
                return Err(Lost::ForGood);
            }
            self.statement(statement)?;
        }
        Ok(())
    }

    fn statement(&mut self, statement: &Statement) -> Result<(), Lost> {
        let location = statement.location;
        match statement.op {
            Op::Let(value, expression) => {
                let known = self.expression(expression);
                self.values[value.index()] = self.charged(known);
            }
            Op::Get(value, variable) => self.values[value.index()] = self.variables[variable.index()].clone(),
            Op::Set(variable, value) => {
                let known = self.operand(value).over(&self.variables[variable.index()], self.crowd());
                self.variables[variable.index()] = self.charged(known);
            }
            Op::Load { ref results, address, cell } => {
                self.touch(location, address, results.len() * usize::from(cell.bytes), false);
                self.load(results, address, cell);
            }
            Op::Store { address, cell, ref values } => {
                self.touch(location, address, values.len() * usize::from(cell.bytes), true);
                self.store(values, address, cell);
            }
            Op::Atomic { address, .. } | Op::MatrixStore { address, .. } => {
                self.private[address.memory.index()].clear()
            }
            Op::Barrier => self.epoch += 1,
            Op::Broadcast { ref results, ref values } => {
                self.epoch += 1;
                for (result, &value) in results.iter().zip(values) {
                    let first = self.operand(value).at(0).filter(|_| self.running.len() == self.size);
                    self.values[result.index()] = first.map_or(Known::Nothing, Known::Same);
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
                if let Some(&lane) = self.partition(condition, 0).as_ref().and_then(|(_, failed)| failed.iter().min()) {
                    if self.goal == Goal::BadIndex && matches!(kind, CheckKind::Bounds | CheckKind::UncheckedBounds) {
                        self.findings.push(self.describe_index(location, message, arguments, lane));
                    }
                    return Err(Lost::ForGood);
                }
            }
            // The results of the rest keep the ignorance that every value starts with.
            _ => {}
        }
        Ok(())
    }

    fn charged(&mut self, known: Known) -> Known {
        self.work += if let Known::Each(..) = known { self.running.len() + 2 * STATEMENT_WORK } else { 0 };
        known
    }

    fn partition(&mut self, operand: Operand, floor: u32) -> Option<(Lanes, Lanes)> {
        let known = self.operand(operand);
        self.charged(known).partition(floor, &self.running)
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
        for turn in 0.. {
            if let Some((index, count)) = counter {
                let (staying, mut done) = self.partition(count, turn).ok_or(Lost::Until(depth))?;
                self.frames[depth].1.append(&mut done);
                self.running = staying;
                self.values[index.index()] = Known::Same(turn.into());
            }
            let Some(&lane) = self.running.first() else { break };
            let long =
                counter.and_then(|(_, count)| self.operand(count).at(lane)).is_some_and(|count| count.bits > LONG_LOOP);
            if turn >= 2 && (long || self.work - start > LOOP_WORK) {
                // Indices tend to go wrong in the last turn, which is certain to come if nothing breaks out.
                let (index, count) = counter.ok_or(Lost::Until(depth))?;
                self.forget(body)?;
                let last = self.operand(count).binary(BinaryOp::Subtract, &Known::Same(1u32.into()), self.crowd());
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
            match statement.op {
                Op::Set(variable, _) => self.variables[variable.index()] = Known::Nothing,
                Op::Store { address, .. } | Op::Atomic { address, .. } | Op::MatrixStore { address, .. } => {
                    self.private[address.memory.index()].clear();
                }
                Op::Barrier | Op::Broadcast { .. } => self.epoch += 1,
                Op::Break(label) => {
                    outermost =
                        self.frames.iter().position(|frame| frame.0 == label).map_or(outermost, |at| at.min(outermost));
                }
                _ => {}
            }
        });
        if outermost == usize::MAX { Ok(()) } else { Err(Lost::Until(outermost)) }
    }

    fn expression(&self, expression: Expression) -> Known {
        let same = |value: u32| Known::Same(value.into());
        let ids = |before: u32, extent: u32| {
            Known::Each(Scalar::U32, Rc::new((0..self.size as u32).map(|lane| lane / before % extent).collect()))
        };
        match expression {
            Expression::Unary(op, a) => self.operand(a).unary(op, self.crowd()),
            Expression::Binary(op, a, b) => self.operand(a).binary(op, &self.operand(b), self.crowd()),
            Expression::Select(condition, a, b) => {
                self.operand(condition).select(&self.operand(a), &self.operand(b), self.crowd())
            }
            Expression::Builtin(Builtin::LocalIndex) => ids(1, u32::MAX),
            Expression::Builtin(Builtin::LocalId(axis)) => {
                ids(self.shape[..axis.into()].iter().product(), self.shape[usize::from(axis)])
            }
            Expression::Builtin(Builtin::WorkgroupId(_)) => same(0),
            Expression::Builtin(Builtin::WorkgroupSize(axis)) => match self.kernel.workgroup_size[usize::from(axis)] {
                Extent::Fixed(extent) => same(extent),
                _ => Known::Nothing,
            },
            Expression::Builtin(Builtin::WorkgroupCount(_)) if self.goal == Goal::Races => same(1),
            Expression::Length(memory) => match self.kernel.memories[memory.index()].space {
                Space::Buffer { single: true, .. } => same(1),
                _ if self.goal == Goal::Races => same(LARGE),
                _ => Known::Nothing,
            },
            _ => Known::Nothing,
        }
    }

    /// Where a private access to whole words starts, in bytes, if all running lanes agree.
    fn private_position(&self, address: Address, cell: MemoryType) -> Option<u64> {
        let memory = &self.kernel.memories[address.memory.index()];
        match (memory.space, self.operand(address.index), cell.bytes) {
            (Space::Private { .. }, Known::Same(index), 4) => {
                Some((index.bits + u64::from(address.offset)) * u64::from(memory.unit))
            }
            _ => None,
        }
    }

    fn load(&mut self, results: &[ValueId], address: Address, cell: MemoryType) {
        let start = self.private_position(address, cell);
        for (result, offset) in results.iter().zip((0..).step_by(4)) {
            let stored = start.and_then(|start| self.private[address.memory.index()].get(&(start + offset)));
            let stored = stored.filter(|stored| stored.at(0).is_some_and(|word| word.ty == cell.ty));
            self.values[result.index()] = stored.cloned().unwrap_or(Known::Nothing);
        }
        self.work += results.len() * STATEMENT_WORK;
    }

    fn store(&mut self, values: &[Operand], address: Address, cell: MemoryType) {
        let memory = address.memory.index();
        let Some(start) = self.private_position(address, cell).filter(|_| cell.ty.is_integer()) else {
            return self.private[memory].clear();
        };
        for (&value, position) in values.iter().zip((start..).step_by(4)) {
            let old = self.private[memory].remove(&position).unwrap_or(Known::Nothing);
            let new = self.operand(value).over(&old, self.crowd());
            let new = self.charged(new);
            self.private[memory].insert(position, new);
        }
        self.work += values.len() * STATEMENT_WORK;
    }

    fn touch(&mut self, location: LocationId, address: Address, bytes: usize, writes: bool) {
        let memory = address.memory;
        let index = self.operand(address.index);
        let Some(history) = &mut self.histories[memory.index()] else { return };
        let Some((_, indices)) = index.words(self.size) else { return };
        let units = bytes / self.kernel.memories[memory.index()].unit as usize;
        self.work += 2 * units * self.running.len();
        let touch = Touch { epoch: self.epoch, lane: 0, location, writes };
        if let Some(collision) = history.record(touch, &self.running, &indices, address.offset, units) {
            self.findings.push(collision.describe(self.kernel, memory));
            // One missing barrier is one mistake: go on as if it were here, and say no more about this memory.
            self.histories[memory.index()] = None;
            self.epoch += 1;
        }
    }

    fn describe_index(&self, location: LocationId, message: MessageId, arguments: &[Operand], lane: usize) -> Finding {
        let arguments: Vec<_> = arguments.iter().map_while(|&argument| self.operand(argument).at(lane)).collect();
        let mut message = self.kernel.messages[message.index()].render(&arguments);
        message += &format!("\nthis happens in every launch, to invocation {lane} of workgroup 0");
        // A helper's index is wrong because of what it was given, so the error points into the kernel.
        let shown = call_chain(self.kernel, location).last().unwrap_or(location);
        if shown != location {
            message += &format!("\ninside this call, at {}", quote(self.kernel, location, shown));
        }
        message += match arguments.first() {
            Some(index) if (index.bits as i32) < 0 => {
                "\nhelp: the index has wrapped round from below zero; test it first"
            }
            _ => "\nhelp: make the array larger, or test the index first",
        };
        Finding { location: shown, message }
    }
}
