//! Reaches the parts of a statement, whatever its kind.

use crate::{Address, AtomicOp, Block, Expression, Op, Operand, Statement, SubgroupOp, ValueId};

/// Defines a visitor of shared references, or of mutable ones.
macro_rules! operand_visitor {
    ($name:ident $(, $mut:tt)?) => {
        /// Visits what an action itself reads, but not what its blocks do.
        pub(crate) fn $name(op: &$($mut)? Op, mut visit: impl FnMut(&$($mut)? Operand)) {
            if let Op::Load { address, .. }
            | Op::Store { address, .. }
            | Op::Atomic { address, .. }
            | Op::MatrixLoad { address, .. }
            | Op::MatrixStore { address, .. } = op
            {
                visit(&$($mut)? address.index);
                visit(&$($mut)? address.guard);
            }
            match op {
                Op::Let(_, Expression::Unary(_, a))
                | Op::Set(_, a)
                | Op::MatrixLoad { stride: a, .. }
                | Op::If { condition: a, .. }
                | Op::For { count: a, .. }
                | Op::Assume(a) => visit(a),
                Op::Let(_, Expression::Binary(_, a, b))
                | Op::Atomic { value: a, op: AtomicOp::CompareExchange(b), .. }
                | Op::Subgroup {
                    value: a,
                    op: SubgroupOp::Shuffle(b)
                        | SubgroupOp::ShuffleUp(b)
                        | SubgroupOp::ShuffleDown(b)
                        | SubgroupOp::ShuffleXor(b),
                    ..
                }
                | Op::MatrixStore { value: a, stride: b, .. }
                | Op::Overflow { left: a, right: b, .. } => {
                    visit(a);
                    visit(b);
                }
                Op::Atomic { value, .. } | Op::Subgroup { value, .. } => visit(value),
                Op::Let(
                    _,
                    Expression::Select(a, b, c) | Expression::MulAdd(a, b, c) | Expression::MatrixMulAdd(a, b, c),
                ) => {
                    visit(a);
                    visit(b);
                    visit(c);
                }
                Op::Store { values, .. }
                | Op::Broadcast { values, .. }
                | Op::Texture { operands: values, .. }
                | Op::Print { arguments: values, .. } => values.into_iter().for_each(visit),
                Op::Check { condition, arguments, .. } => {
                    visit(condition);
                    arguments.into_iter().for_each(visit);
                }
                Op::Let(
                    _,
                    Expression::Builtin(_) | Expression::Parameter(_) | Expression::Length(_) | Expression::MatrixZero,
                )
                | Op::Get(..)
                | Op::Load { .. }
                | Op::Barrier
                | Op::Scope { .. }
                | Op::Loop { .. }
                | Op::Break(_) => {}
            }
        }
    };
}

operand_visitor!(visit_operands);
operand_visitor!(visit_operands_mut, mut);

/// Defines an accessor for the values that an action defines.
macro_rules! results_accessor {
    ($name:ident, $one:ident $(, $mut:tt)?) => {
        pub(super) fn $name(op: &$($mut)? Op) -> &$($mut)? [ValueId] {
            match op {
                Op::Let(result, _)
                | Op::Get(result, _)
                | Op::Atomic { result, .. }
                | Op::MatrixLoad { result, .. }
                | Op::For { index: result, .. } => std::slice::$one(result),
                Op::Load { results, .. }
                | Op::Broadcast { results, .. }
                | Op::Subgroup { results, .. }
                | Op::Texture { results, .. } => results,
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
        pub(super) fn $name(op: &$($mut)? Op) -> Option<&$($mut)? Address> {
            match op {
                Op::Load { address, .. }
                | Op::Store { address, .. }
                | Op::Atomic { address, .. }
                | Op::MatrixLoad { address, .. }
                | Op::MatrixStore { address, .. } => Some(address),
                _ => None,
            }
        }
    };
}

address_accessor!(address);
address_accessor!(address_mut, mut);

/// Visits the blocks directly inside an action.
pub(super) fn visit_blocks_mut(op: &mut Op, mut visit: impl FnMut(&mut Block)) {
    match op {
        Op::If { accept, reject, .. } => {
            visit(accept);
            visit(reject);
        }
        Op::Scope { body, .. } | Op::Loop { body, .. } | Op::For { body, .. } => visit(body),
        _ => {}
    }
}

/// Visits every action of a block in source order, nested ones included.
pub(super) fn visit_ops<'a>(block: &'a [Statement], visit: &mut impl FnMut(&'a Op)) {
    // The macro runs this unoptimised, where `walk`'s iterators cost several times as much.
    for Statement { op, .. } in block {
        visit(op);
        match op {
            Op::If { accept, reject, .. } => {
                visit_ops(accept, visit);
                visit_ops(reject, visit);
            }
            Op::Scope { body, .. } | Op::Loop { body, .. } | Op::For { body, .. } => {
                visit_ops(body, visit);
            }
            _ => {}
        }
    }
}

/// Like [`visit_ops`], for changing them.
pub(super) fn visit_ops_mut(block: &mut Block, visit: &mut impl FnMut(&mut Op)) {
    for Statement { op, .. } in block {
        visit(op);
        visit_blocks_mut(op, |inner| visit_ops_mut(inner, visit));
    }
}

/// Whether a block plainly never reaches its end.
pub(super) fn always_breaks(block: &[Statement]) -> bool {
    match block.last().map(|statement| &statement.op) {
        Some(Op::Break(_)) => true,
        Some(Op::If { accept, reject, .. }) => always_breaks(accept) && always_breaks(reject),
        _ => false,
    }
}
