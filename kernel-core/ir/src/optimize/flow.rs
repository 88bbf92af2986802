//! How a [`rewrite`](super::rewrite) follows control flow: what it learns inside a branch, a scope or a loop, and what
//! it keeps where their paths meet.

use super::facts::Arm;
use super::range::Range;
use super::rewrite::Rewriter;
use super::variables::{Changes, Entry, Held, Leaving, changed_on};
use crate::{Block, CalleeId, Label, Op, Operand, Scalar, Statement, Type, ValueId};

/// Straight code with fewer operations than this is not worth the cost of a call.
const MIN_CALLED_OPERATIONS: usize = 128;

/// How a block ends.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Flow {
    Continues,
    Breaks,
}

/// What became of a label of the original.
#[derive(Clone, Copy, Default)]
pub(super) struct BreakTarget {
    label: Label,
    /// Where it began, unless it is still a loop. A GPU leaves a loop between any two iterations after a panic, so
    /// nothing is learnt from the way a loop ends.
    entry: Option<Entry>,
}

impl Rewriter<'_> {
    /// An `If` that runs `first` when the condition is `truth`, and `second` otherwise.
    pub fn branch(
        &mut self,
        condition: Operand,
        truth: bool,
        first: impl FnOnce(&mut Self) -> Flow,
        second: impl FnOnce(&mut Self) -> Flow,
    ) -> Flow {
        let (condition, truth) = match self.facts.decide(condition) {
            Operand::Constant(known) => return if (known.bits != 0) == truth { first(self) } else { second(self) },
            condition => self.negated(condition).map_or((condition, truth), |inner| (inner, !truth)),
        };
        let location = self.location;
        let entry = self.variables.enter(&self.facts);
        let emit_if = |this: &mut Self, first, second| {
            let (accept, reject) = if truth { (first, second) } else { (second, first) };
            this.location = location;
            this.effort.operations += 1;
            this.emit(Op::If { condition, accept, reject });
        };

        let (first, after_first) = self.arm(condition, truth, entry, first);
        let Some(after_first) = after_first else {
            emit_if(self, first, Vec::new());
            self.facts.assume(condition, !truth);
            return second(self);
        };
        let (second, after_second) = self.arm(condition, !truth, entry, second);
        emit_if(self, first, second);
        match after_second {
            Some(after_second) if truth => self.choose(condition, [after_first, after_second], entry),
            Some(after_second) => self.choose(condition, [after_second, after_first], entry),
            None => {
                self.facts.assume(condition, truth);
                self.join(&[after_first], entry);
            }
        }
        Flow::Continues
    }

    /// One arm of an `If`, and what it changed if it reaches its end.
    fn arm(
        &mut self,
        condition: Operand,
        truth: bool,
        entry: Entry,
        body: impl FnOnce(&mut Self) -> Flow,
    ) -> (Block, Option<Changes>) {
        let (start, mark) = (self.output.len(), self.facts.mark());
        self.facts.assume(condition, truth);
        let changes = (body(self) == Flow::Continues).then(|| self.variables.changes_since(entry, &self.facts));
        self.facts.roll_back(mark);
        self.variables.roll_back(entry);
        (self.output.split_off(start), changes)
    }

    /// Joins the two arms of an `If`. Stating a variable in terms of the condition is what lets a later test of an
    /// `Option`'s tag, or of `a && b`, recover the facts.
    fn choose(&mut self, condition: Operand, paths: [Changes; 2], entry: Entry) {
        for variable in changed_on(&paths) {
            let [a, b] = [0, 1].map(|arm| self.variables.after(&paths[arm], variable, entry, &self.facts));
            self.variables.set(variable, either(a, b));
            let Type::Scalar(ty) = self.kernel.variables[variable.index()].ty else { continue };
            let fixed = |side: Leaving| matches!(side.operand, Some(Operand::Constant(_)));
            let chosen = match (a.operand, b.operand) {
                (Some(a), Some(b)) => self.select(condition, a, b),
                // `a && b` or `a || b`, where the variable is still needed for `b`.
                _ if ty == Scalar::Bool && (fixed(a) || fixed(b)) => {
                    let held = self.get(variable);
                    self.select(condition, a.operand.unwrap_or(held), b.operand.unwrap_or(held))
                }
                (first, second) => {
                    let arm = first.or(second).map(|held| Arm { condition, truth: first.is_some(), held });
                    self.variables.set(variable, Held::Unknown(a.range.union(b.range), arm));
                    continue;
                }
            };
            self.variables.set(variable, Held::Known(chosen));
        }
    }

    /// Keeps what is true of the variables on all the paths that meet here.
    fn join(&mut self, paths: &[Changes], entry: Entry) {
        for variable in changed_on(paths) {
            let all =
                paths.iter().map(|path| self.variables.after(path, variable, entry, &self.facts)).reduce(|a, b| {
                    Leaving { operand: a.operand.filter(|_| a.operand == b.operand), range: a.range.union(b.range) }
                });
            let all = all.expect("a variable changed on some path");
            self.variables.set(variable, either(all, all));
        }
    }

    /// Gives a scope or a loop of the original its new label.
    fn open(&mut self, original: Label, entry: Option<Entry>) -> Label {
        let label = Label(self.labels);
        self.labels += 1;
        self.targets[original.index()] = BreakTarget { label, entry };
        label
    }

    /// A `Break`, which notes what the variables hold for the place where it lands.
    pub fn leave(&mut self, original: Label) -> Flow {
        let BreakTarget { label, entry } = self.targets[original.index()];
        let changes = entry.map(|entry| self.variables.changes_since(entry, &self.facts));
        self.exits.push((label, changes.unwrap_or_default()));
        self.emit(Op::Break(label));
        Flow::Breaks
    }

    /// Takes the breaks to a label out of those emitted since there were `start` of them.
    fn close(&mut self, label: Label, start: usize) -> Vec<Changes> {
        self.exits.extract_if(start.., |exit| exit.0 == label).map(|exit| exit.1).collect()
    }

    /// A `Scope`, or only its statements if it has no mark and nothing leaves it early.
    pub fn scope(&mut self, original: Label, callee: Option<CalleeId>, body: impl FnOnce(&mut Self) -> Flow) -> Flow {
        let (location, start, mark, exits) = (self.location, self.output.len(), self.facts.mark(), self.exits.len());
        let entry = self.variables.enter(&self.facts);
        let (label, operations, stalls) =
            (self.open(original, Some(entry)), self.effort.operations, self.effort.stalls);
        let mut flow = body(self);
        let is_long = self.effort.stalls > stalls || self.effort.operations - operations >= MIN_CALLED_OPERATIONS;
        let callee = callee.filter(|callee| {
            is_long && !self.plan.inline_freely || self.kernel.callees[callee.index()].is_never_inlined
        });
        self.effort.stalls += usize::from(callee.is_some());
        if matches!(self.output[start..].last(), Some(Statement { op: Op::Break(last), .. }) if *last == label) {
            self.output.pop();
            self.exits.pop();
            flow = Flow::Continues;
        }
        let mut paths = self.close(label, exits);
        if paths.is_empty() && (callee.is_none() || flow == Flow::Breaks) {
            return flow;
        }
        if flow == Flow::Continues {
            paths.push(self.variables.changes_since(entry, &self.facts));
        }
        self.facts.roll_back(mark);
        self.variables.roll_back(entry);
        self.join(&paths, entry);
        let body = self.output.split_off(start);
        self.location = location;
        self.emit(Op::Scope { label, body, callee });
        Flow::Continues
    }

    /// A `For`, unrolled or not.
    pub fn counted(&mut self, label: Label, index: ValueId, count: Operand, body: &[Statement]) -> Flow {
        self.unroll_for(label, index, count, body).unwrap_or_else(|| {
            self.keep_loop(label, Some((index, count)), body);
            Flow::Continues
        })
    }

    /// A `Loop`, or a `For` if it has an index and a count.
    pub fn keep_loop(&mut self, original: Label, counted: Option<(ValueId, Operand)>, body: &[Statement]) {
        let mut counters = self.counters(original);
        for &variable in &self.loops[original.index()].written {
            self.variables.set(variable, Held::Unknown(self.ranges.variable(variable), None));
        }
        let (location, start, mark, exits) = (self.location, self.output.len(), self.facts.mark(), self.exits.len());
        let entry = self.variables.enter(&self.facts);
        let label = self.open(original, None);
        let counted = counted.map(|(original, count)| {
            let index = self.facts.opaque(Scalar::U32.into(), Range::of_scalar(Scalar::U32));
            self.renamed[original.index()] = index.into();
            self.facts.assume_less(index.into(), count);
            (index, count)
        });
        self.start_iteration(&mut counters);
        let body_start = self.output.len();
        if self.block(body) == Flow::Continues {
            self.end_iteration(&counters, body_start);
        }
        self.close(label, exits);
        self.facts.roll_back(mark);
        self.variables.roll_back(entry);
        self.effort.stalls += 1;

        let body = self.output.split_off(start);
        self.location = location;
        self.emit(match counted {
            Some((index, count)) => Op::For { label, index, count, body },
            None => Op::Loop { label, body },
        });
    }
}

/// What a variable holds where two paths meet.
fn either(a: Leaving, b: Leaving) -> Held {
    match a.operand {
        Some(operand) if a.operand == b.operand => Held::Known(operand),
        _ => Held::Unknown(a.range.union(b.range), None),
    }
}
