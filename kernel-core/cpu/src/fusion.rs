//! Loop fusion: finds chains of operations that can run together, with no register written between them.
//!
//! Each link of a chain takes the result of the one before, which nothing else reads. Its other operands are registers,
//! or loads that nothing else reads. A chain may end in a store. The pass moves a chain's statements down to its last
//! one, and `chain.rs` runs them.

use crate::liveness::Liveness;
use crate::strips::Link;
use kernel_ir::{
    Address, BinaryOp, Block, Builtin, Expression, Kernel, Memory, MemoryType, Op, Operand, Scalar, Space, StatementId,
    Type, ValueId,
};
use rustc_hash::FxHashMap;

/// The most links that follow a chain's start.
pub(crate) const MAX_LINKS: usize = 32;

/// The most statements from one link to the next. Moving a link keeps its operands alive, and they should stay in cache.
const MAX_GAP: usize = 16;

// What fusing gains, in rough proportion. A link that differs from the one before costs a dispatch for each strip, which
// is more than its instruction would cost, so a chain of arithmetic alone seldom pays.
const ACCESS_GAIN: isize = 3;
const PRODUCT_GAIN: isize = 2;
const REPEAT_GAIN: isize = 1;
const CHANGE_GAIN: isize = -1;
/// What it costs to start a chain.
const MIN_GAIN: isize = 3;

/// One chain, whose statements are consecutive.
pub(crate) struct Fused {
    /// A link that takes one operand repeats it.
    pub links: Vec<(Link, [Operand; 2])>,
    pub statements: usize,
    /// The value of the last link.
    pub result: ValueId,
    /// The values that only the chain reads.
    pub temporaries: Vec<ValueId>,
}

/// Gathers the kernel's chains, and gives each by its first statement.
pub(crate) fn fuse(kernel: &mut Kernel) -> FxHashMap<StatementId, Fused> {
    let (liveness, mut uses) = (Liveness::of(kernel), vec![0; kernel.values.len()]);
    kernel_ir::walk(&kernel.body, &mut |statement| {
        if !liveness.is_dead(&statement.op) {
            statement.op.visit_operands(|&operand| value_of(operand).into_iter().for_each(|it| uses[it.index()] += 1));
        }
    });
    let origins = origins(kernel);
    let mut pass =
        Pass { types: &kernel.values, memories: &kernel.memories, uses, origins, chains: FxHashMap::default() };
    pass.block(&mut kernel.body, false);
    pass.chains
}

fn value_of(operand: Operand) -> Option<ValueId> {
    if let Operand::Value(value) = operand { Some(value) } else { None }
}

// What a value may depend on. Only speed rests on the last two, which are guesses.
/// It is not computed once for a whole launch.
const CHANGES: u8 = 1;
/// It depends on the lane's position.
const POSITION: u8 = 2;
/// It depends on what each lane has read for itself, and so has no affine form.
const DATA: u8 = 4;

fn origins(kernel: &Kernel) -> Vec<u8> {
    let (mut values, mut variables) = (vec![0; kernel.values.len()], vec![0; kernel.variables.len()]);
    kernel_ir::walk(&kernel.body, &mut |statement| {
        let mut read = 0;
        statement.op.visit_operands(|&operand| read |= value_of(operand).map_or(0, |it| values[it.index()]));
        let origin = match statement.op {
            Op::Let(_, Expression::Builtin(Builtin::WorkgroupId(_))) => CHANGES | POSITION,
            Op::Let(_, Expression::Builtin(_)) => POSITION,
            Op::Let(..) => read,
            Op::Get(_, variable) => CHANGES | variables[variable.index()],
            Op::Set(variable, _) => return variables[variable.index()] |= read,
            Op::Load { address, .. } if read & (POSITION | DATA) == 0 && !is_private(&kernel.memories, address) => {
                CHANGES
            }
            Op::Broadcast { .. } | Op::For { .. } => CHANGES,
            _ => CHANGES | DATA,
        };
        statement.op.results().iter().for_each(|result| values[result.index()] = origin);
    });
    values
}

fn is_private(memories: &[Memory], address: Address) -> bool {
    matches!(memories[address.memory.index()].space, Space::Private { .. })
}

struct Pass<'a> {
    types: &'a [Type],
    memories: &'a [Memory],
    uses: Vec<u32>,
    origins: Vec<u8>,
    chains: FxHashMap<StatementId, Fused>,
}

/// A statement that could be part of a chain.
#[derive(Clone, Copy)]
struct Node {
    position: usize,
    /// The position after the latest statement that it may not move past.
    run: usize,
    /// `None` for a load.
    expression: Option<Expression>,
    /// The most links that could lead up to it, with its own.
    depth: usize,
}

/// The nodes of one block, and what a search from one statement may take of them.
#[derive(Clone, Copy)]
struct Nodes<'a> {
    all: &'a FxHashMap<ValueId, Node>,
    uses: &'a [u32],
    run: usize,
}

impl Nodes<'_> {
    /// The statement that defines an operand, if it can move to its only reader.
    fn movable(self, operand: Operand) -> Option<Node> {
        let value = value_of(operand).filter(|value| self.uses[value.index()] == 1)?;
        self.all.get(&value).copied().filter(|node| node.run == self.run)
    }

    fn arithmetic(self, reader: usize, operand: Operand) -> Option<Node> {
        self.movable(operand).filter(|node| node.expression.is_some() && reader - node.position <= MAX_GAP)
    }

    fn depth(self, reader: usize, operand: Operand) -> usize {
        self.arithmetic(reader, operand).map_or(0, |node| node.depth)
    }
}

impl Pass<'_> {
    fn block(&mut self, block: &mut Block, in_open_loop: bool) {
        let (mut all, mut runs, mut run) = (FxHashMap::default(), Vec::new(), 0);
        for (position, statement) in block.iter_mut().enumerate() {
            let is_open = in_open_loop || matches!(statement.op, Op::Loop { .. });
            statement.op.visit_blocks_mut(|inner| self.block(inner, is_open));
            runs.push(run);
            match statement.op {
                Op::Let(value, expression) if self.is_link(value, expression) => {
                    let (nodes, mut depth) = (Nodes { all: &all, uses: &self.uses, run }, 0);
                    statement.op.visit_operands(|&operand| depth = depth.max(nodes.depth(position, operand)));
                    all.insert(value, Node { position, run, expression: Some(expression), depth: depth + 1 });
                }
                Op::Load { ref results, address, cell } => {
                    let is_gather = value_of(address.index).is_some_and(|it| self.origins[it.index()] & DATA != 0);
                    if let [value] = **results
                        && !is_gather
                        && self.is_plain(address, cell)
                    {
                        all.insert(value, Node { position, run, expression: None, depth: 0 });
                    }
                }
                // A load may move past these. A failed check ends the launch, so nobody misses the load then.
                Op::Let(..) | Op::Get(..) | Op::Set(..) | Op::Check { .. } | Op::Assume(_) | Op::Overflow { .. } => {}
                _ => run = position + 1,
            }
        }

        // For each statement of a chain, the position of the chain's last one.
        let mut ends = vec![None; block.len()];
        for (position, statement) in block.iter().enumerate().rev() {
            let nodes = Nodes { all: &all, uses: &self.uses, run: runs[position] };
            let (result, store) = match statement.op {
                _ if ends[position].is_some() => continue,
                Op::Let(value, _) if all.contains_key(&value) => (value, None),
                // A store in an open-ended loop must tell whether it changed anything.
                Op::Store { address, cell, ref values }
                    if let [Operand::Value(value)] = **values
                        && !in_open_loop
                        && self.is_plain(address, cell) =>
                {
                    (value, Some(position))
                }
                _ => continue,
            };
            if let Some((members, chain)) = self.chain(nodes, result, store, block) {
                members.iter().for_each(|&member| ends[member] = Some(position));
                self.chains.insert(block[members[0]].id, chain);
            }
        }
        if ends.iter().any(Option::is_some) {
            let places = ends.into_iter().enumerate().map(|(position, end)| end.unwrap_or(position));
            let mut statements: Vec<_> = places.zip(block.drain(..)).collect();
            statements.sort_by_key(|&(place, _)| place);
            block.extend(statements.into_iter().map(|(_, statement)| statement));
        }
    }

    /// Whether an access moves a whole register's word, in a memory that the lanes share.
    fn is_plain(&self, address: Address, cell: MemoryType) -> bool {
        cell.bytes == 4 && cell.ty.bits() == 32 && !is_private(self.memories, address)
    }

    /// Integers are left alone while they may be affine, which is quicker still.
    fn is_link(&self, value: ValueId, expression: Expression) -> bool {
        let origin = self.origins[value.index()];
        let Type::Scalar(ty) = self.types[value.index()] else { return false };
        let is_wanted = self.uses[value.index()] > 0 && origin & if ty == Scalar::F32 { CHANGES } else { DATA } != 0;
        is_wanted
            && match expression {
                Expression::Binary(op, ..) => links_of(op, ty).is_some(),
                Expression::MulAdd(..) => ty == Scalar::F32,
                _ => false,
            }
    }

    /// The longest chain that gives `result`, with the positions of its statements in order, if it is worth running.
    fn chain(
        &self,
        nodes: Nodes<'_>,
        result: ValueId,
        store: Option<usize>,
        block: &Block,
    ) -> Option<(Vec<usize>, Fused)> {
        let (mut members, mut links, mut carried) = (Vec::from_iter(store), Vec::new(), Operand::from(result));
        let mut next = store.map_or_else(|| nodes.all.get(&result).copied(), |store| nodes.arithmetic(store, carried));
        while let Some(node) = next.filter(|_| links.len() < MAX_LINKS) {
            members.push(node.position);
            let Type::Scalar(ty) = self.types[value_of(carried)?.index()] else { return None };
            let link;
            (carried, link) = link_of(nodes, node, ty, &mut members)?;
            links.push(link);
            next = nodes.arithmetic(node.position, carried);
        }
        links.push((Link::Start, [carried; 2]));
        links.reverse();
        let operands = links.iter().flat_map(|(link, operands)| &operands[..link.operands()]);
        let loads = operands.filter_map(|&operand| nodes.movable(operand)).filter(|node| node.expression.is_none());
        let loads: Vec<_> = loads.map(|load| load.position).collect();

        let link_gain = |&[(before, _), (link, _)]: &[(Link, _); 2]| {
            PRODUCT_GAIN * isize::from(link == Link::AddProduct)
                + if link == before { REPEAT_GAIN } else { CHANGE_GAIN }
        };
        let accesses = loads.len() as isize + isize::from(store.is_some());
        // A lone store is no chain.
        if links.array_windows().map(link_gain).sum::<isize>() + ACCESS_GAIN * accesses < MIN_GAIN
            || members.len() + loads.len() < 2
        {
            return None;
        }
        members.extend(loads);
        members.sort_unstable();
        let temporaries = members[..members.len() - 1].iter().map(|&member| block[member].op.results()[0]).collect();
        let chain = Fused { links, statements: members.len(), result, temporaries };
        Some((members, chain))
    }
}

/// The operand that a statement takes from the link before, and its own link. A product that it takes in joins `members`.
fn link_of(
    nodes: Nodes<'_>,
    node: Node,
    ty: Scalar,
    members: &mut Vec<usize>,
) -> Option<(Operand, (Link, [Operand; 2]))> {
    let depth = |operand| nodes.depth(node.position, operand);
    Some(match node.expression? {
        Expression::MulAdd(a, b, c) if depth(c) >= depth(a).max(depth(b)) => (c, (Link::MulAddTo, [a, b])),
        Expression::MulAdd(a, b, c) if depth(a) >= depth(b) => (a, (Link::MulAdd, [b, c])),
        Expression::MulAdd(a, b, c) => (b, (Link::MulAdd, [a, c])),
        Expression::Binary(op, a, b) => {
            let [on_left, on_right] = links_of(op, ty)?;
            let (link, carried, other) = match on_right {
                Some(link) if depth(b) > depth(a) => (link, b, a),
                _ => (on_left?, a, b),
            };
            let product = |operand| match nodes.arithmetic(node.position, operand) {
                Some(Node { position, expression: Some(Expression::Binary(BinaryOp::Multiply, a, b)), .. }) => {
                    (link == Link::AddFloats).then_some((position, [a, b]))
                }
                _ => None,
            };
            // A sum that starts with a lone product starts with its other term instead, and then adds products alone.
            let (carried, other) = match product(carried) {
                Some(_) if depth(carried) == 1 && depth(other) == 0 => (other, carried),
                _ => (carried, other),
            };
            match product(other) {
                Some((position, factors)) => {
                    members.push(position);
                    (carried, (Link::AddProduct, factors))
                }
                None => (carried, (link, [other; 2])),
            }
        }
        _ => return None,
    })
}

/// The links for an operator whose left operand is carried, and for one whose right operand is.
fn links_of(op: BinaryOp, ty: Scalar) -> Option<[Option<Link>; 2]> {
    use {BinaryOp::*, Scalar::*};
    let either = |link| [Some(link); 2];
    Some(match (op, ty) {
        (Add, F32) => either(Link::AddFloats),
        (Subtract, F32) => [Link::SubtractFloats, Link::SubtractFromFloats].map(Some),
        (Multiply, F32) => either(Link::MultiplyFloats),
        (Divide | FastDivide, F32) => [Link::DivideFloats, Link::DivideIntoFloats].map(Some),
        (Add, U32 | I32) => either(Link::Add),
        (Subtract, U32 | I32) => [Link::Subtract, Link::SubtractFrom].map(Some),
        (Multiply, U32 | I32) => either(Link::Multiply),
        (And, U32 | I32) => either(Link::And),
        (Or, U32 | I32) => either(Link::Or),
        (Xor, U32 | I32) => either(Link::Xor),
        (ShiftLeft, U32 | I32) => [Some(Link::ShiftLeft), None],
        (ShiftRight, U32) => [Some(Link::ShiftRight), None],
        _ => return None,
    })
}
