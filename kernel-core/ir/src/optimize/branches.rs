//! If-conversion and branch fusion: replaces short branches by selects, and joins neighbouring
//! branches on one condition.

use crate::{
    BinaryOp, Block, Expression, Kernel, LocationId, Op, Operand, Statement, Type, UnaryOp, always_breaks, walk,
    walk_mut,
};
use crate::{ValueId, VariableId};

/// The most work that is done needlessly to save a branch, in simple instructions.
const FLATTENED_COST: usize = 12;

/// The most statements that are copied into both arms to join two branches.
const MAX_COPIED: usize = 6;

/// Returns whether anything changed.
pub(super) fn simplify_branches(kernel: &mut Kernel) -> bool {
    let mut body = std::mem::take(&mut kernel.body);
    let mut pass = Branches { kernel, changed: false };
    pass.block(&mut body);
    let changed = pass.changed;
    kernel.body = body;
    changed
}

struct Branches<'a> {
    kernel: &'a mut Kernel,
    changed: bool,
}

/// The last value that an arm gives each variable.
type Assignments = Vec<(VariableId, Operand)>;

impl Branches<'_> {
    fn block(&mut self, block: &mut Block) {
        let mut has_branch = false;
        for Statement { op, .. } in block.iter_mut() {
            has_branch |= matches!(op, Op::If { .. });
            op.visit_blocks_mut(|inner| self.block(inner));
        }
        if !has_branch {
            return;
        }
        for Statement { id, location, op } in std::mem::take(block) {
            match op {
                Op::If { condition, accept, reject } => self.join(block, location, condition, [accept, reject]),
                op => block.push(Statement { id, location, op }),
            }
        }
        for Statement { id, location, op } in std::mem::take(block) {
            match op {
                Op::If { condition, accept, reject } if self.is_short(&accept, &reject) => {
                    self.flatten(block, location, condition, [accept, reject]);
                }
                op => block.push(Statement { id, location, op }),
            }
        }
    }

    /// Whether the arms only assign variables, and so cheaply that both may run.
    fn is_short(&self, accept: &[Statement], reject: &[Statement]) -> bool {
        let scalar = |variable: &VariableId| matches!(self.kernel.variables[variable.index()].ty, Type::Scalar(_));
        let (mut total, mut assigns) = (0, false);
        for Statement { op, .. } in accept.iter().chain(reject) {
            assigns |= matches!(op, Op::Set(..));
            total += match op {
                Op::Let(_, expression) => cost(expression),
                Op::Get(_, variable) if scalar(variable) => 0,
                Op::Set(variable, _) if scalar(variable) => 1,
                op if only_observes(op) => 0,
                _ => return false,
            };
            if total > FLATTENED_COST {
                return false;
            }
        }
        assigns
    }

    /// No expression can trap, so it is safe to compute both arms. Checks and marks stay under the condition.
    fn flatten(&mut self, output: &mut Block, location: LocationId, condition: Operand, arms: [Block; 2]) {
        self.changed = true;
        let [(accepted, accept), (rejected, reject)] = arms.map(|arm| hoist(arm, output));
        if !accept.is_empty() || !reject.is_empty() {
            output.push(self.kernel.add_statement(location, Op::If { condition, accept, reject }));
        }
        let only_rejected = rejected.iter().filter(|(variable, _)| assigned(&accepted, *variable).is_none());
        for &(variable, _) in accepted.iter().chain(only_rejected) {
            let ty = self.kernel.variables[variable.index()].ty;
            let (old, new) = (self.kernel.add_value(ty), self.kernel.add_value(ty));
            let [a, b] = [&accepted, &rejected].map(|arm| assigned(arm, variable).unwrap_or(old.into()));
            let select = Op::Let(new, Expression::Select(condition, a, b));
            for op in [Op::Get(old, variable), select, Op::Set(variable, new.into())] {
                output.push(self.kernel.add_statement(location, op));
            }
        }
    }

    /// Appends an `If`. If one on the same condition comes just before, it takes in the arms, so that an `Option` made
    /// by the first is never built for the second to take apart.
    fn join(&mut self, output: &mut Block, location: LocationId, condition: Operand, mut arms: [Block; 2]) {
        let Some(position) = joinable(output, condition) else {
            let [accept, reject] = arms;
            return output.push(self.kernel.add_statement(location, Op::If { condition, accept, reject }));
        };
        let definitions = output.split_off(position + 1);
        let mut first = output.remove(position);
        // What does not depend on the first `If` goes before it. Set in its arms, a uniform value would seem to vary.
        let mut between = Block::new();
        for definition in definitions {
            if depends_on(&definition, &first, &between) { &mut between } else { &mut *output }.push(definition);
        }

        // The rest is copied into both arms, and variables carry its results to the code after them.
        let carried: Vec<_> = (between.iter().map(|statement| statement.op.results()[0]))
            .map(|value| (value, self.kernel.add_variable("", self.kernel.values[value.index()])))
            .collect();
        for arm in &mut arms {
            self.prepend_copy(arm, &between, &carried);
        }
        let mut arms = arms.into_iter();
        first.op.visit_blocks_mut(|arm| arm.extend(arms.next().into_iter().flatten()));
        output.push(first);
        for (value, variable) in carried {
            output.push(self.kernel.add_statement(location, Op::Get(value, variable)));
        }
        self.changed = true;
    }

    /// Starts an arm with its own copy of some definitions, each also stored in its variable.
    fn prepend_copy(&mut self, arm: &mut Block, definitions: &[Statement], carried: &[(ValueId, VariableId)]) {
        if definitions.is_empty() {
            return;
        }
        let (mut copy, mut renamed) = (Block::new(), Vec::new());
        for (definition, &(original, variable)) in definitions.iter().zip(carried) {
            let value = self.kernel.add_value(self.kernel.values[original.index()]);
            renamed.push((Operand::from(original), Operand::from(value)));
            let mut definition = self.kernel.add_statement(definition.location, definition.op.clone());
            definition.op.results_mut()[0] = value;
            let store = self.kernel.add_statement(definition.location, Op::Set(variable, value.into()));
            copy.extend([definition, store]);
        }
        arm.splice(..0, copy);
        walk_mut(arm, &mut |Statement { op, .. }| {
            op.visit_operands_mut(|operand| {
                *operand = renamed.iter().find(|pair| pair.0 == *operand).map_or(*operand, |pair| pair.1);
            });
        });
    }
}

/// The position of an `If` on this condition, if only a few definitions that may depend on it follow it in the block.
fn joinable(block: &[Statement], condition: Operand) -> Option<usize> {
    let position = block.iter().rposition(|statement| !matches!(statement.op, Op::Let(..) | Op::Get(..)))?;
    let Op::If { condition: earlier, accept, reject } = &block[position].op else { return None };
    let copied = block[position + 1..].iter().skip_while(|statement| matches!(statement.op, Op::Let(..)));
    let joins = *earlier == condition && !always_breaks(accept) && !always_breaks(reject);
    // Copies of a matrix operation would each be reached by only part of a subgroup.
    let copyable = |statement: &Statement| statement.op.effects().convergence.is_none();
    (joins && copied.clone().count() <= MAX_COPIED && copied.clone().all(copyable)).then_some(position)
}

/// Whether a `Let` or a `Get` reads a variable that `branch` sets, or the result of one of `dependents`.
fn depends_on(definition: &Statement, branch: &Statement, dependents: &[Statement]) -> bool {
    let mut depends = false;
    if let Op::Get(_, read) = definition.op {
        walk(std::slice::from_ref(branch), &mut |Statement { op, .. }| {
            depends |= matches!(*op, Op::Set(written, _) if written == read);
        });
    }
    definition.op.visit_operands(|operand| {
        depends |= dependents.iter().any(|earlier| *operand == earlier.op.results()[0].into());
    });
    depends
}

/// Moves an arm's computations to `output`, and returns its assignments and what must stay in it.
fn hoist(arm: Block, output: &mut Block) -> (Assignments, Block) {
    let (mut assignments, mut kept) = (Assignments::new(), Block::new());
    for mut statement in arm {
        match statement.op {
            Op::Set(variable, value) => {
                assignments.retain(|assignment| assignment.0 != variable);
                assignments.push((variable, value));
            }
            Op::Get(result, variable) => {
                if let Some(value) = assigned(&assignments, variable) {
                    statement.op = Op::Let(result, Expression::Select(true.into(), value, value));
                }
                output.push(statement);
            }
            Op::Let(..) => output.push(statement),
            _ => kept.push(statement),
        }
    }
    (assignments, kept)
}

fn assigned(assignments: &Assignments, variable: VariableId) -> Option<Operand> {
    assignments.iter().find(|assignment| assignment.0 == variable).map(|assignment| assignment.1)
}

fn only_observes(op: &Op) -> bool {
    match op {
        Op::Check { .. } | Op::Assume(_) | Op::Overflow { .. } => true,
        Op::If { accept, reject, .. } => accept.iter().chain(reject).all(|inner| only_observes(&inner.op)),
        _ => false,
    }
}

fn cost(expression: &Expression) -> usize {
    use UnaryOp::{Cos, Exp, Exp2, FastSqrt, InverseSqrt, Ln, Log2, Sin, Sqrt, Tan};
    match expression {
        Expression::Builtin(_) | Expression::Parameter(_) | Expression::Length(_) => 0,
        Expression::Binary(BinaryOp::Divide | BinaryOp::Remainder, _, Operand::Constant(_)) => 3,
        Expression::Binary(BinaryOp::Divide | BinaryOp::Remainder | BinaryOp::FastDivide | BinaryOp::Pow, ..)
        | Expression::Unary(Sqrt | FastSqrt | InverseSqrt | Exp | Exp2 | Ln | Log2 | Sin | Cos | Tan, _)
        | Expression::MatrixZero
        | Expression::MatrixMulAdd(..) => FLATTENED_COST + 1,
        _ => 1,
    }
}
