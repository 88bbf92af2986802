//! Reaches the parts of a statement, whatever its kind: its operands, results, address and blocks.
//!
//! Every match here is exhaustive, so a new operation does not compile until it has said what it holds.

use crate::{Address, AtomicOp, Block, Expression, Op, Operand, Statement, SubgroupOp, ValueId};

/// Defines the accessors for shared references, or for mutable ones.
macro_rules! accessors {
    ($visit_operands:ident, $results:ident, $address:ident, $addresses:ident, $visit_blocks:ident, $one:ident $(, $mut:tt)?) => {
        impl Expression {
            /// Visits each operand.
            pub fn $visit_operands(&$($mut)? self, mut visit: impl FnMut(&$($mut)? Operand)) {
                match self {
                    Self::Unary(_, a) => visit(a),
                    Self::Binary(_, a, b) => {
                        visit(a);
                        visit(b);
                    }
                    Self::Select(a, b, c) | Self::MulAdd(a, b, c) | Self::MatrixMulAdd(a, b, c) => {
                        visit(a);
                        visit(b);
                        visit(c);
                    }
                    Self::Builtin(_) | Self::Parameter(_) | Self::Length(_) | Self::MatrixZero => {}
                }
            }
        }

        impl Op {
            /// Visits what the operation itself reads, its address first, but not what its blocks read.
            pub fn $visit_operands(&$($mut)? self, mut visit: impl FnMut(&$($mut)? Operand)) {
                for address in self.$addresses() {
                    visit(&$($mut)? address.index);
                    visit(&$($mut)? address.guard);
                }
                match self {
                    Self::Let(_, expression) => expression.$visit_operands(visit),
                    Self::Set(_, a)
                    | Self::MatrixLoad { stride: a, .. }
                    | Self::If { condition: a, .. }
                    | Self::For { count: a, .. }
                    | Self::Assume(a) => visit(a),
                    Self::MatrixStore { value: a, stride: b, .. } | Self::Overflow { left: a, right: b, .. } => {
                        visit(a);
                        visit(b);
                    }
                    Self::Atomic { value, op, .. } => {
                        visit(value);
                        if let AtomicOp::CompareExchange(expected) = op {
                            visit(expected);
                        }
                    }
                    Self::Subgroup { value, op, .. } => {
                        visit(value);
                        match op {
                            SubgroupOp::Shuffle(lane)
                            | SubgroupOp::ShuffleUp(lane)
                            | SubgroupOp::ShuffleDown(lane)
                            | SubgroupOp::ShuffleXor(lane) => visit(lane),
                            SubgroupOp::Reduce(_)
                            | SubgroupOp::InclusiveScan(_)
                            | SubgroupOp::ExclusiveScan(_)
                            | SubgroupOp::Ballot
                            | SubgroupOp::First => {}
                        }
                    }
                    Self::Store { values, .. }
                    | Self::Broadcast { values, .. }
                    | Self::Texture { operands: values, .. }
                    | Self::Tile { operands: values, .. }
                    | Self::Call { arguments: values, .. }
                    | Self::Print { arguments: values, .. } => values.into_iter().for_each(visit),
                    Self::Check { condition, arguments, .. } => {
                        visit(condition);
                        arguments.into_iter().for_each(visit);
                    }
                    Self::Get(..)
                    | Self::Load { .. }
                    | Self::Barrier
                    | Self::Scope { .. }
                    | Self::Loop { .. }
                    | Self::Break(_) => {}
                }
            }

            /// The values that the operation defines. The index of a `For` is one.
            pub fn $results(&$($mut)? self) -> &$($mut)? [ValueId] {
                match self {
                    Self::Let(result, _)
                    | Self::Get(result, _)
                    | Self::Atomic { result, .. }
                    | Self::MatrixLoad { result, .. }
                    | Self::For { index: result, .. } => std::slice::$one(result),
                    Self::Load { results, .. }
                    | Self::Broadcast { results, .. }
                    | Self::Subgroup { results, .. }
                    | Self::Texture { results, .. }
                    | Self::Call { results, .. }
                    | Self::Tile { results, .. } => results,
                    Self::Set(..)
                    | Self::Store { .. }
                    | Self::Barrier
                    | Self::MatrixStore { .. }
                    | Self::If { .. }
                    | Self::Scope { .. }
                    | Self::Loop { .. }
                    | Self::Break(_)
                    | Self::Check { .. }
                    | Self::Assume(_)
                    | Self::Overflow { .. }
                    | Self::Print { .. } => &$($mut)? [],
                }
            }

            /// Every address that the operation accesses. Only one on tiles has several.
            pub fn $addresses(&$($mut)? self) -> &$($mut)? [Address] {
                match self {
                    Self::Tile { addresses, .. } => addresses,
                    _ => match self.$address() {
                        Some(address) => std::slice::$one(address),
                        None => &$($mut)? [],
                    },
                }
            }

            /// The address of a load, a store or an atomic operation.
            pub fn $address(&$($mut)? self) -> Option<&$($mut)? Address> {
                match self {
                    Self::Load { address, .. }
                    | Self::Store { address, .. }
                    | Self::Atomic { address, .. }
                    | Self::MatrixLoad { address, .. }
                    | Self::MatrixStore { address, .. } => Some(address),
                    Self::Let(..)
                    | Self::Get(..)
                    | Self::Set(..)
                    | Self::Barrier
                    | Self::Broadcast { .. }
                    | Self::Subgroup { .. }
                    | Self::Texture { .. }
                    | Self::Tile { .. }
                    | Self::Call { .. }
                    | Self::If { .. }
                    | Self::Scope { .. }
                    | Self::Loop { .. }
                    | Self::For { .. }
                    | Self::Break(_)
                    | Self::Check { .. }
                    | Self::Assume(_)
                    | Self::Overflow { .. }
                    | Self::Print { .. } => None,
                }
            }

            /// Visits the blocks directly inside the operation.
            pub fn $visit_blocks<'a>(&'a $($mut)? self, mut visit: impl FnMut(&'a $($mut)? Block)) {
                match self {
                    Self::If { accept, reject, .. } => {
                        visit(accept);
                        visit(reject);
                    }
                    Self::Scope { body, .. } | Self::Loop { body, .. } | Self::For { body, .. } => visit(body),
                    Self::Let(..)
                    | Self::Get(..)
                    | Self::Set(..)
                    | Self::Load { .. }
                    | Self::Store { .. }
                    | Self::Atomic { .. }
                    | Self::Barrier
                    | Self::Broadcast { .. }
                    | Self::Subgroup { .. }
                    | Self::MatrixLoad { .. }
                    | Self::MatrixStore { .. }
                    | Self::Texture { .. }
                    | Self::Tile { .. }
                    | Self::Call { .. }
                    | Self::Break(_)
                    | Self::Check { .. }
                    | Self::Assume(_)
                    | Self::Overflow { .. }
                    | Self::Print { .. } => {}
                }
            }
        }
    };
}

accessors!(visit_operands, results, address, addresses, visit_blocks, from_ref);
accessors!(visit_operands_mut, results_mut, address_mut, addresses_mut, visit_blocks_mut, from_mut, mut);

impl Op {
    /// The blocks directly inside the operation.
    pub fn blocks(&self) -> impl Iterator<Item = &Block> {
        let mut blocks = [None, None];
        self.visit_blocks(|block| blocks[usize::from(blocks[0].is_some())] = Some(block));
        blocks.into_iter().flatten()
    }
}

/// Visits every statement of a block in source order, nested ones included.
pub fn walk<'a>(block: &'a [Statement], visit: &mut impl FnMut(&'a Statement)) {
    for statement in block {
        visit(statement);
        statement.op.visit_blocks(|inner| walk(inner, visit));
    }
}

/// Like [`walk`], for changing the statements.
pub fn walk_mut(block: &mut [Statement], visit: &mut impl FnMut(&mut Statement)) {
    for statement in block {
        visit(statement);
        statement.op.visit_blocks_mut(|inner| walk_mut(inner, visit));
    }
}

/// Whether a block plainly never reaches its end.
pub fn always_breaks(block: &[Statement]) -> bool {
    match block.last().map(|statement| &statement.op) {
        Some(Op::Break(_)) => true,
        Some(Op::If { accept, reject, .. }) => always_breaks(accept) && always_breaks(reject),
        _ => false,
    }
}
