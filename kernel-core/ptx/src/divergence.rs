//! Divergence analysis: where the lanes of a subgroup may go different ways.
//!
//! Where they cannot, a subgroup operation's mask is a constant, and costs nothing.

use crate::SUBGROUP_SIZE;
use crate::memories::constant_views;
use kernel_ir::abi::Target;
use kernel_ir::legalize::Legal;
use kernel_ir::{BinaryOp, Builtin, Convergence, Expression, Label, Op, Operand, Statement, StatementId, SubgroupOp};
use rustc_hash::{FxHashMap, FxHashSet};

/// How a value differs among the lanes that compute it together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Spread {
    Uniform,
    /// A uniform multiple of the subgroup's size, plus the lane.
    Consecutive,
    Varying,
}

/// What is known of a branch, a scope or a loop.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Region {
    /// Whether lanes may differ on its condition, or on its count.
    pub has_divergent_test: bool,
    /// Whether some lanes may break out of it, to its own label or further, while others stay.
    pub has_divergent_exit: bool,
    /// The outermost label around it to which only some lanes may break from inside it.
    pub leaks_to: Option<Label>,
    /// Whether it holds an operation that needs the mask of its lanes.
    pub needs_mask: bool,
}

#[derive(Default)]
pub(crate) struct Divergence {
    regions: FxHashMap<StatementId, Region>,
    breaks: FxHashSet<StatementId>,
}

impl Divergence {
    pub fn of(legal: &Legal, target: &Target) -> Self {
        let kernel = &legal.kernel;
        if !legal.features.contains(&kernel_ir::abi::Feature::Subgroups) {
            return Self::default();
        }
        let mut analysis = Analysis {
            legal,
            constant_views: constant_views(legal, target),
            values: vec![Spread::Uniform; kernel.values.len()],
            varying_variables: vec![false; kernel.variables.len()],
            labels: Vec::new(),
            found: Self::default(),
            changed: true,
        };
        // Each round can only find more divergence, which a loop carries back to its start.
        while std::mem::take(&mut analysis.changed) {
            analysis.block(&kernel.body, None);
        }
        analysis.found
    }

    pub fn region(&self, statement: StatementId) -> Region {
        self.regions.get(&statement).copied().unwrap_or_default()
    }

    /// Whether a break may be taken by only some of the lanes that entered what it leaves.
    pub fn is_divergent_break(&self, statement: StatementId) -> bool {
        self.breaks.contains(&statement)
    }
}

struct Analysis<'a> {
    legal: &'a Legal,
    constant_views: Vec<bool>,
    values: Vec<Spread>,
    varying_variables: Vec<bool>,
    /// The labels around the statement being analysed, outermost first.
    labels: Vec<Label>,
    found: Divergence,
    changed: bool,
}

/// What a block tells the statement around it.
#[derive(Clone, Copy, Default)]
struct Summary {
    /// The position in `labels` of the outermost one that a divergent break goes to.
    breaks_to: Option<usize>,
    needs_mask: bool,
}

impl Summary {
    fn and(self, other: Self) -> Self {
        let breaks_to = self.breaks_to.into_iter().chain(other.breaks_to).min();
        Self { breaks_to, needs_mask: self.needs_mask || other.needs_mask }
    }
}

impl Analysis<'_> {
    /// `parted` is how many of `labels` were open when lanes last went different ways, if they have not all rejoined.
    fn block(&mut self, block: &[Statement], mut parted: Option<usize>) -> Summary {
        let mut summary = Summary::default();
        for statement in block {
            summary = summary.and(self.statement(statement, parted));
            if summary.breaks_to.is_some() {
                parted = Some(self.labels.len());
            }
        }
        summary
    }

    fn statement(&mut self, statement: &Statement, parted: Option<usize>) -> Summary {
        let (label, test) = match statement.op {
            Op::If { condition, .. } => (None, Some(condition)),
            Op::Scope { label, .. } | Op::Loop { label, .. } => (Some(label), None),
            Op::For { label, count, .. } => (Some(label), Some(count)),
            Op::Break(label) => {
                let position = self.labels.iter().rposition(|&open| open == label);
                let breaks_to = position.filter(|&position| parted.is_some_and(|open| position < open));
                self.found.breaks.extend(breaks_to.map(|_| statement.id));
                return Summary { breaks_to, needs_mask: false };
            }
            ref op => {
                self.define(op, parted.is_some());
                return Summary {
                    breaks_to: None,
                    needs_mask: op.effects().convergence == Some(Convergence::ActiveLanes),
                };
            }
        };
        let (before, outside) = (self.found.region(statement.id), self.labels.len());
        self.labels.extend(label);
        let has_divergent_test = test.is_some_and(|test| self.spread(test) != Spread::Uniform);
        // Lanes that have left a loop are missing from the start of its next iteration.
        let is_loop = matches!(statement.op, Op::Loop { .. } | Op::For { .. });
        let parts = has_divergent_test || is_loop && before.has_divergent_exit;
        let parted = if parts { Some(self.labels.len()) } else { parted };
        let inner = statement.op.blocks().fold(Summary::default(), |all, block| all.and(self.block(block, parted)));
        self.labels.truncate(outside);

        let breaks_to = inner.breaks_to.filter(|&position| position < outside);
        let region = Region {
            has_divergent_test,
            has_divergent_exit: inner.breaks_to.is_some(),
            leaks_to: breaks_to.map(|position| self.labels[position]),
            needs_mask: inner.needs_mask,
        };
        self.changed |= is_loop && region.has_divergent_exit != before.has_divergent_exit;
        self.found.regions.insert(statement.id, region);
        Summary { breaks_to, ..inner }
    }

    fn define(&mut self, op: &Op, is_parted: bool) {
        let is_uniform = |operand| self.spread(operand) == Spread::Uniform;
        let uniform_if = |condition| if condition { Spread::Uniform } else { Spread::Varying };
        let spread = match *op {
            Op::Set(variable, value) => {
                let varies = is_parted || !is_uniform(value);
                self.changed |= varies && !self.varying_variables[variable.index()];
                self.varying_variables[variable.index()] |= varies;
                return;
            }
            Op::Get(_, variable) => uniform_if(!self.varying_variables[variable.index()]),
            Op::Let(_, expression) => self.expression(expression),
            // Lanes need not load at one moment, so they may differ on anything that another invocation can write.
            Op::Load { address, .. } => {
                let is_still =
                    self.constant_views[address.memory.index()] || self.legal.mailbox == Some(address.memory);
                uniform_if(is_still && is_uniform(address.index) && is_uniform(address.guard))
            }
            Op::Subgroup { op: SubgroupOp::Reduce(_) | SubgroupOp::Ballot | SubgroupOp::First, .. } => Spread::Uniform,
            // What a lane that takes no part gives is unspecified, so it may differ.
            Op::Subgroup { op: SubgroupOp::Shuffle(lane), .. } => {
                uniform_if(is_uniform(lane) && !is_parted && self.is_whole())
            }
            _ => Spread::Varying,
        };
        op.results().iter().for_each(|result| self.values[result.index()] = spread);
    }

    fn expression(&self, expression: Expression) -> Spread {
        let rows_are_whole = self.legal.workgroup_size[0].is_multiple_of(SUBGROUP_SIZE);
        match expression {
            Expression::Builtin(Builtin::LocalIndex | Builtin::SubgroupLane) => return Spread::Consecutive,
            Expression::Builtin(Builtin::LocalId(0)) if rows_are_whole => return Spread::Consecutive,
            Expression::Builtin(Builtin::LocalId(_)) if !rows_are_whole => return Spread::Varying,
            Expression::Binary(op, a, b) if self.picks_whole_subgroups(op, a, b) => return Spread::Uniform,
            _ => {}
        }
        let mut is_uniform = true;
        expression.visit_operands(|&operand| is_uniform &= self.spread(operand) == Spread::Uniform);
        if is_uniform { Spread::Uniform } else { Spread::Varying }
    }

    /// Whether this is a test or a quotient such as `local_index() < 64`, in which the lane plays no part.
    fn picks_whole_subgroups(&self, op: BinaryOp, a: Operand, b: Operand) -> bool {
        let size = u64::from(SUBGROUP_SIZE);
        let (constant, is_on_right) = match (a.constant(), b.constant()) {
            (None, Some(constant)) if self.spread(a) == Spread::Consecutive => (constant.bits, true),
            (Some(constant), None) if self.spread(b) == Spread::Consecutive => (constant.bits, false),
            _ => return false,
        };
        match (op, is_on_right) {
            (BinaryOp::Less, true) | (BinaryOp::LessEqual, false) => constant.is_multiple_of(size),
            (BinaryOp::LessEqual, true) | (BinaryOp::Less, false) => (constant + 1).is_multiple_of(size),
            (BinaryOp::Divide, true) => constant > 0 && constant.is_multiple_of(size),
            (BinaryOp::ShiftRight, true) => constant % 32 >= size.ilog2().into(),
            _ => false,
        }
    }

    /// Whether every subgroup of the workgroup has all its lanes.
    fn is_whole(&self) -> bool {
        self.legal.workgroup_size.iter().product::<u32>().is_multiple_of(SUBGROUP_SIZE)
    }

    fn spread(&self, operand: Operand) -> Spread {
        match operand {
            Operand::Value(value) => self.values[value.index()],
            Operand::Constant(_) => Spread::Uniform,
        }
    }
}
