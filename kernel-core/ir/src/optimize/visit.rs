//! Reaches the parts of a statement, whatever its kind.

use crate::{Action, Address, AtomicOp, Block, Expression, Operand, Statement, SubgroupOp, ValueId};

/// Defines a visitor of shared references, or of mutable ones.
macro_rules! operand_visitor {
    ($name:ident $(, $mut:tt)?) => {
        /// Visits what an action itself reads, but not what its blocks do.
        pub(crate) fn $name(action: &$($mut)? Action, mut visit: impl FnMut(&$($mut)? Operand)) {
            if let Action::Load { address, .. }
            | Action::Store { address, .. }
            | Action::Atomic { address, .. }
            | Action::MatrixLoad { address, .. }
            | Action::MatrixStore { address, .. } = action
            {
                visit(&$($mut)? address.index);
                visit(&$($mut)? address.guard);
            }
            match action {
                Action::Let(_, Expression::Unary(_, a))
                | Action::Set(_, a)
                | Action::MatrixLoad { stride: a, .. }
                | Action::If { condition: a, .. }
                | Action::For { count: a, .. }
                | Action::Assume(a) => visit(a),
                Action::Let(_, Expression::Binary(_, a, b))
                | Action::Atomic { value: a, op: AtomicOp::CompareExchange(b), .. }
                | Action::Subgroup {
                    value: a,
                    op: SubgroupOp::Shuffle(b)
                        | SubgroupOp::ShuffleUp(b)
                        | SubgroupOp::ShuffleDown(b)
                        | SubgroupOp::ShuffleXor(b),
                    ..
                }
                | Action::MatrixStore { value: a, stride: b, .. }
                | Action::Overflow { left: a, right: b, .. } => {
                    visit(a);
                    visit(b);
                }
                Action::Atomic { value, .. } | Action::Subgroup { value, .. } => visit(value),
                Action::Let(
                    _,
                    Expression::Select(a, b, c) | Expression::MulAdd(a, b, c) | Expression::MatrixMulAdd(a, b, c),
                ) => {
                    visit(a);
                    visit(b);
                    visit(c);
                }
                Action::Store { values, .. }
                | Action::Broadcast { values, .. }
                | Action::Texture { operands: values, .. }
                | Action::Print { arguments: values, .. } => values.into_iter().for_each(visit),
                Action::Check { condition, arguments, .. } => {
                    visit(condition);
                    arguments.into_iter().for_each(visit);
                }
                Action::Let(
                    _,
                    Expression::Builtin(_) | Expression::Parameter(_) | Expression::Length(_) | Expression::MatrixZero,
                )
                | Action::Get(..)
                | Action::Load { .. }
                | Action::Barrier
                | Action::Scope { .. }
                | Action::Loop { .. }
                | Action::Break(_) => {}
            }
        }
    };
}

operand_visitor!(visit_operands);
operand_visitor!(visit_operands_mut, mut);

/// Defines an accessor for the values that an action defines.
macro_rules! results_accessor {
    ($name:ident, $one:ident $(, $mut:tt)?) => {
        pub(super) fn $name(action: &$($mut)? Action) -> &$($mut)? [ValueId] {
            match action {
                Action::Let(result, _)
                | Action::Get(result, _)
                | Action::Atomic { result, .. }
                | Action::MatrixLoad { result, .. }
                | Action::For { index: result, .. } => std::slice::$one(result),
                Action::Load { results, .. }
                | Action::Broadcast { results, .. }
                | Action::Subgroup { results, .. }
                | Action::Texture { results, .. } => results,
                _ => &$($mut)? [],
            }
        }
    };
}

results_accessor!(results, from_ref);
results_accessor!(results_mut, from_mut, mut);

/// Defines an accessor for the address that an action touches.
macro_rules! address_accessor {
    ($name:ident $(, $mut:tt)?) => {
        pub(super) fn $name(action: &$($mut)? Action) -> Option<&$($mut)? Address> {
            match action {
                Action::Load { address, .. }
                | Action::Store { address, .. }
                | Action::Atomic { address, .. }
                | Action::MatrixLoad { address, .. }
                | Action::MatrixStore { address, .. } => Some(address),
                _ => None,
            }
        }
    };
}

address_accessor!(address);
address_accessor!(address_mut, mut);

/// Visits the blocks directly inside an action.
pub(super) fn visit_blocks_mut(action: &mut Action, mut visit: impl FnMut(&mut Block)) {
    match action {
        Action::If { accept, reject, .. } => {
            visit(accept);
            visit(reject);
        }
        Action::Scope { body, .. } | Action::Loop { body, .. } | Action::For { body, .. } => visit(body),
        _ => {}
    }
}

/// Visits every action of a block in source order, nested ones included.
pub(super) fn visit_actions<'a>(block: &'a [Statement], visit: &mut impl FnMut(&'a Action)) {
    // The macro runs this unoptimised, where `walk`'s iterators cost several times as much.
    for Statement { action, .. } in block {
        visit(action);
        match action {
            Action::If { accept, reject, .. } => {
                visit_actions(accept, visit);
                visit_actions(reject, visit);
            }
            Action::Scope { body, .. } | Action::Loop { body, .. } | Action::For { body, .. } => {
                visit_actions(body, visit);
            }
            _ => {}
        }
    }
}

/// Like [`visit_actions`], for changing them.
pub(super) fn visit_actions_mut(block: &mut Block, visit: &mut impl FnMut(&mut Action)) {
    for Statement { action, .. } in block {
        visit(action);
        visit_blocks_mut(action, |inner| visit_actions_mut(inner, visit));
    }
}

/// Whether a block plainly never reaches its end.
pub(super) fn always_breaks(block: &[Statement]) -> bool {
    match block.last().map(|statement| &statement.action) {
        Some(Action::Break(_)) => true,
        Some(Action::If { accept, reject, .. }) => always_breaks(accept) && always_breaks(reject),
        _ => false,
    }
}
