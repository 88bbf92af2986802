//! Global value numbering (GVN) with conditional constant and copy propagation, in one forward pass. It copies a kernel
//! statement by statement, and simplifies each by what is known at that point.
//!
//! Every `Set` that changes a variable is kept, so the variables always hold what the original's did. Those that nobody
//! reads any more go in the [`dead`](super::dead) pass. Branches, scopes and loops are in [`flow`](super::flow).

use super::facts::Facts;
use super::flow::{BreakTarget, Flow};
use super::inputs::Inputs;
use super::loops::{self, Loop};
use super::range::Range;
use super::unroll::Effort;
use super::variables::{Changes, Held, Variables};
use super::widths::Widths;
use super::{Ranges, Specialization};
use crate::{
    BinaryOp, Block, CheckKind, Expression, Kernel, Label, LocationId, Op, Operand, Scalar, Space, Statement,
    always_breaks,
};
use crate::{Convergence, StatementId, SubgroupOp, Type, ValueId, VariableId};

/// What one rewrite may do.
#[derive(Clone, Copy, Default)]
pub(super) struct Plan<'a> {
    pub settings: Option<&'a Specialization>,
    /// Whether to work out the ranges of variables in loops, which is not worth it on unsimplified code.
    pub loop_ranges: bool,
    pub unroll: bool,
    /// Whether to leave rolled all but the shortest loops, and those that keep an array out of registers.
    pub unroll_sparingly: bool,
    /// Whether the only scopes that keep their marks are those of functions that are never inlined.
    pub inline_freely: bool,
    /// Whether narrowing follows, for which this rewrite finds the [`Widths`] of values.
    pub narrow: bool,
    /// Whether this is the last rewrite, which shapes addresses for the driver and drops assumptions.
    pub finish: bool,
}

pub(super) struct Rewriter<'a> {
    pub kernel: &'a Kernel,
    pub plan: Plan<'a>,
    pub facts: Facts,
    pub variables: Variables,
    pub loops: Vec<Loop>,
    pub effort: Effort,
    /// The new statements of all the blocks that are open, outermost first.
    pub output: Block,
    /// The breaks emitted so far whose target is still open.
    pub exits: Vec<(Label, Changes)>,
    /// What each value of the original has become.
    pub renamed: Vec<Operand>,
    pub location: LocationId,
    /// What holds of the original's variables everywhere, and so at the start of every iteration of a loop.
    pub ranges: Ranges,
    /// What became of each label of the original.
    pub targets: Vec<BreakTarget>,
    /// How many new labels have been given out.
    pub labels: u32,
    /// How many new statement ids have been given out.
    statements: u32,
    pub widths: Widths,
    inputs: Inputs<'a>,
}

/// Rewrites a kernel, and returns whether another rewrite would have more to go on, and what can be narrowed.
pub(super) fn rewrite(kernel: &mut Kernel, plan: Plan) -> (bool, Widths) {
    let mut rewriter = Rewriter {
        kernel,
        plan,
        facts: Facts::with_capacity(kernel.values.len()),
        variables: Variables::new(kernel),
        loops: loops::analyze(kernel, plan.unroll),
        effort: Effort::new(kernel),
        output: Vec::new(),
        exits: Vec::new(),
        renamed: vec![false.into(); kernel.values.len()],
        location: LocationId(0),
        inputs: Inputs::new(kernel, plan.settings),
        ranges: if plan.loop_ranges { Ranges::specialized(kernel, plan.settings) } else { Ranges::of_types(kernel) },
        targets: vec![BreakTarget::default(); kernel.labels as usize],
        labels: 0,
        statements: 0,
        widths: Widths::default(),
    };
    rewriter.block(&kernel.body);
    let Rewriter { facts, output, labels, statements, effort, widths, .. } = rewriter;
    kernel.values = facts.values.iter().map(|value| value.ty).collect();
    kernel.body = output;
    kernel.labels = labels;
    kernel.statements = statements;
    (effort.has_news, widths)
}

impl Rewriter<'_> {
    pub fn block(&mut self, block: &[Statement]) -> Flow {
        self.effort.visited += block.len();
        for statement in block {
            self.location = statement.location;
            if let Flow::Breaks = self.op(&statement.op) {
                return Flow::Breaks;
            }
        }
        Flow::Continues
    }

    pub fn emit(&mut self, op: Op) {
        let statement = self.statement(op);
        self.output.push(statement);
    }

    /// A new statement at the current location.
    pub fn statement(&mut self, op: Op) -> Statement {
        self.statements += 1;
        Statement { id: StatementId(self.statements - 1), location: self.location, op }
    }

    fn operand(&self, operand: Operand) -> Operand {
        match operand {
            Operand::Value(value) => self.facts.resolve(self.renamed[value.0 as usize]),
            constant => constant,
        }
    }

    fn condition(&mut self, operand: Operand) -> Operand {
        self.facts.decide(self.operand(operand))
    }

    fn op(&mut self, op: &Op) -> Flow {
        match *op {
            Op::Let(result, expression) => self.renamed[result.index()] = self.expression(result, expression),
            Op::Get(result, variable) => self.renamed[result.index()] = self.get(variable),
            Op::Set(variable, value) => self.set(variable, self.operand(value)),
            Op::If { condition, ref accept, ref reject } => {
                let condition = self.operand(condition);
                // The arm that leaves goes first, so that the other can follow the `If` and keep all that it learns.
                return if always_breaks(reject) && !always_breaks(accept) {
                    self.branch(condition, false, |this| this.block(reject), |this| this.block(accept))
                } else {
                    self.branch(condition, true, |this| this.block(accept), |this| this.block(reject))
                };
            }
            Op::Scope { label, ref body, callee } => return self.scope(label, callee, |this| this.block(body)),
            Op::Loop { label, ref body } => {
                if let Some(flow) = self.unroll_loop(label, body) {
                    return flow;
                }
                self.keep_loop(label, None, body);
            }
            Op::For { label, index, count, ref body } => {
                return self.counted(label, index, self.operand(count), body);
            }
            Op::Break(label) => return self.leave(label),
            Op::Check { condition, kind, .. } => {
                if self.needs_check(condition, kind) {
                    self.copy(op);
                }
            }
            Op::Assume(condition) => {
                let condition = self.operand(condition);
                if let Operand::Value(_) = condition {
                    self.facts.assume(condition, true);
                    if !self.plan.finish {
                        self.emit(Op::Assume(condition));
                    }
                }
            }
            Op::Overflow { op: operator, left, right, bits } => {
                let wanted = self.plan.settings.is_none_or(|settings| settings.overflow_checks);
                if wanted && self.may_overflow(operator, self.operand(left), self.operand(right), bits) {
                    self.copy(op);
                }
            }
            Op::Broadcast { ref results, ref values } => {
                self.narrow_broadcast(results, values.iter().map(|&value| self.operand(value)).collect());
            }
            // The high word of a small `usize` is zero in every lane, so it need not travel.
            Op::Subgroup { ref results, op: exchange, value }
                if self.operand(value) == 0u32.into() && keeps_zero(exchange) =>
            {
                self.renamed[results[0].index()] = 0u32.into();
            }
            _ => self.copy(op),
        }
        Flow::Continues
    }

    fn expression(&mut self, result: ValueId, mut expression: Expression) -> Operand {
        match expression {
            Expression::Unary(op, a) => self.unary(op, self.operand(a)),
            Expression::Binary(op, a, b) => self.binary(op, self.operand(a), self.operand(b)),
            Expression::Select(condition, a, b) => {
                self.select(self.operand(condition), self.operand(a), self.operand(b))
            }
            Expression::MulAdd(a, b, c) => self.mul_add(self.operand(a), self.operand(b), self.operand(c)),
            _ => match self.kernel.values[result.index()] {
                Type::Scalar(ty) => self.input(self.inputs.canonical(expression), ty),
                matrix => {
                    expression.visit_operands_mut(|operand| *operand = self.operand(*operand));
                    let value = self.facts.opaque(matrix, Range::UNTRACKED);
                    self.effort.operations += 1;
                    self.emit(Op::Let(value, expression));
                    value.into()
                }
            },
        }
    }

    fn input(&mut self, input: Expression, ty: Scalar) -> Operand {
        if let Some(constant) = self.inputs.settled(input) {
            return constant.into();
        }
        let value = self.facts.find(&input).unwrap_or_else(|| {
            let value = self.facts.define(input, ty, self.inputs.range(input, ty), None);
            self.emit(Op::Let(value, input));
            value
        });
        self.facts.resolve(value.into())
    }

    pub fn get(&mut self, variable: VariableId) -> Operand {
        match self.variables.get(variable) {
            Held::Known(operand) => operand,
            Held::Unknown(range, arm) => {
                let value = self.facts.opaque(self.kernel.variables[variable.index()].ty, range);
                self.facts.values[value.index()].arm = arm;
                self.emit(Op::Get(value, variable));
                self.variables.set(variable, Held::Known(value.into()));
                value.into()
            }
        }
    }

    fn set(&mut self, variable: VariableId, value: Operand) {
        if !matches!(self.variables.get(variable), Held::Known(held) if held == value) {
            self.variables.set(variable, Held::Known(value));
            self.note_stored(variable, value);
            self.emit(Op::Set(variable, value));
        }
    }

    fn needs_check(&mut self, condition: Operand, kind: CheckKind) -> bool {
        let unchecked = matches!(kind, CheckKind::UncheckedBounds);
        if unchecked && self.plan.settings.is_some_and(|settings| !settings.for_executor) {
            return false;
        }
        match self.condition(condition) {
            Operand::Constant(holds) => holds.bits == 0,
            Operand::Value(condition) if self.facts.is_checked(condition) => false,
            Operand::Value(condition) => {
                if !unchecked {
                    self.facts.set_checked(condition);
                }
                true
            }
        }
    }

    fn may_overflow(&self, op: BinaryOp, left: Operand, right: Operand, bits: u8) -> bool {
        let (a, b) = (self.facts.range(left), self.facts.range(right));
        if let BinaryOp::ShiftLeft | BinaryOp::ShiftRight = op {
            return b.min < 0 || b.max >= bits.into();
        }
        let (low, high) = match op {
            _ if a == Range::UNTRACKED || b == Range::UNTRACKED => return true,
            BinaryOp::Add => (a.min + b.min, a.max + b.max),
            BinaryOp::Subtract => (a.min - b.max, a.max - b.min),
            BinaryOp::Multiply if a.min >= 0 && b.min >= 0 => (0, a.max.saturating_mul(b.max)),
            _ => return true,
        };
        let size = 1i128 << bits;
        let least = if self.facts.scalar(left).is_signed() { -size / 2 } else { 0 };
        low < least || high >= least + size
    }

    /// Copies an operation that has no blocks, and whose results say nothing of its operands.
    fn copy(&mut self, original: &Op) {
        let mut op = original.clone();
        op.visit_operands_mut(|operand| *operand = self.operand(*operand));
        if self.plan.narrow {
            self.narrow_arguments(&mut op);
        }
        let mut free = matches!(op, Op::Overflow { .. });
        if let Some(address) = op.address_mut() {
            address.guard = self.facts.decide(address.guard);
            if self.plan.finish {
                self.separate_offset(address);
            }
            let private = matches!(self.kernel.memories[address.memory.index()].space, Space::Private { .. });
            free = private && address.index.constant().is_some();
        }
        if !self.kernel.tables.is_empty()
            && let Some(constants) = super::tables::fold_load(self.kernel, &op)
        {
            return op
                .results()
                .iter()
                .zip(constants)
                .for_each(|(result, constant)| self.renamed[result.index()] = constant.into());
        }
        if self.repeats_read(&op) {
            return;
        }
        self.effort.operations += usize::from(!free);
        self.effort.stalls += usize::from(op.effects().convergence == Some(Convergence::Workgroup));

        let cell = if let Op::Load { cell, .. } = op { Some(cell) } else { None };
        for result in op.results_mut() {
            let ty = self.kernel.values[result.index()];
            let value = self.facts.opaque(ty, cell.map_or(Range::of_type(ty), Range::of_cell));
            self.renamed[result.index()] = value.into();
            *result = value;
        }
        self.emit(op);
    }

    /// Whether this reads again what nothing can have written, in which case it gets the earlier results.
    fn repeats_read(&mut self, op: &Op) -> bool {
        let Op::Load { ref results, address, cell } = *op else { return false };
        let space = self.kernel.memories[address.memory.index()].space;
        if self.plan.settings.is_none() || !matches!(space, Space::Buffer { writable: false, .. }) {
            return false;
        }
        let Some(first) = self.facts.find_read((address, cell, results.len())) else { return false };
        for (earlier, result) in (first.0..).zip(results) {
            self.renamed[result.index()] = ValueId(earlier).into();
        }
        true
    }
}

/// Whether a subgroup operation gives zero if every lane's word is zero.
fn keeps_zero(op: SubgroupOp) -> bool {
    !matches!(op, SubgroupOp::Ballot | SubgroupOp::ExclusiveScan(BinaryOp::Multiply))
}
