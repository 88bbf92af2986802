//! Subgroup operations, among the lanes of the current mask.

use crate::code::{Value, bits_name, instruction, type_name};
use crate::emitter::Emitter;
use crate::{Architecture, SUBGROUP_SIZE};
use kernel_ir::{BinaryOp, Builtin, Constant, Operand, Scalar, SubgroupOp, UnaryOp};

const LAST_LANE: u32 = SUBGROUP_SIZE - 1;

impl Emitter<'_> {
    pub fn subgroup(&mut self, op: SubgroupOp, value: Operand) -> Vec<Value> {
        let value = self.operand(value);
        let mut shuffle = |mode, lane| {
            let lane = self.operand(lane);
            self.shuffle(mode, value, lane)
        };
        vec![match op {
            SubgroupOp::Shuffle(lane) => shuffle("idx", lane),
            SubgroupOp::ShuffleUp(distance) => shuffle("up", distance),
            SubgroupOp::ShuffleDown(distance) => shuffle("down", distance),
            SubgroupOp::ShuffleXor(bits) => shuffle("bfly", bits),
            SubgroupOp::Ballot => return vec![self.ballot(value), 0u32.into(), 0u32.into(), 0u32.into()],
            SubgroupOp::First => {
                let first = self.unary(UnaryOp::TrailingZeros, self.lanes);
                self.shuffle("idx", value, first)
            }
            SubgroupOp::Reduce(combine) if value.ty() == Scalar::Bool => {
                let vote = if combine == BinaryOp::And { "vote.sync.all" } else { "vote.sync.any" };
                self.code.typed(vote, &[value, self.lanes])
            }
            SubgroupOp::Reduce(combine) => match self.reduce_at_once(combine, value) {
                Some(total) => total,
                None => self.combine_lanes(op, combine, value),
            },
            SubgroupOp::InclusiveScan(combine) | SubgroupOp::ExclusiveScan(combine) => {
                self.combine_lanes(op, combine, value)
            }
        }]
    }

    /// The mask of the current lanes whose condition is true.
    pub fn ballot(&mut self, condition: Value) -> Value {
        self.code.compute(Scalar::U32, "vote.sync.ballot.b32", &[condition, self.lanes])
    }

    fn shuffle(&mut self, mode: &str, value: Value, lane: Value) -> Value {
        let (bound, mut words) = (if mode == "up" { 0 } else { LAST_LANE }, self.code.words(value));
        for word in &mut words {
            let operands = [self.code.in_register(*word), lane, bound.into(), self.lanes];
            *word = self.code.compute(Scalar::U32, format_args!("shfl.sync.{mode}.b32"), &operands);
        }
        self.code.of_words(&words, value.ty())
    }

    /// From Ampere on, one instruction does most reductions of integers, under any mask.
    fn reduce_at_once(&mut self, combine: BinaryOp, value: Value) -> Option<Value> {
        let ty = value.ty();
        let (opcode, name) = match combine {
            _ if self.architecture == Architecture::Sm75 || ty.is_float() => return None,
            BinaryOp::Add => ("add", type_name(ty)),
            BinaryOp::Min => ("min", type_name(ty)),
            BinaryOp::Max => ("max", type_name(ty)),
            BinaryOp::And => ("and", bits_name(ty)),
            BinaryOp::Or => ("or", bits_name(ty)),
            BinaryOp::Xor => ("xor", bits_name(ty)),
            _ => return None,
        };
        let value = self.code.in_register(value);
        Some(self.code.compute(ty, format_args!("redux.sync.{opcode}.{name}"), &[value, self.lanes]))
    }

    /// A tree of shuffles is right only for a mask with no holes, so a mask that is not known is tested first.
    fn combine_lanes(&mut self, op: SubgroupOp, combine: BinaryOp, value: Value) -> Value {
        let (lanes, whole) = (self.lanes, Value::from(u32::MAX));
        if lanes == whole {
            return self.combine_by_tree(op, combine, value);
        }
        let (result, partial, end) = (self.code.register(value.ty()), self.code.place(), self.code.place());
        let is_whole = self.code.compare("eq", lanes, whole);
        self.code.jump_unless(is_whole, partial);
        self.lanes = whole;
        let by_tree = self.combine_by_tree(op, combine, value);
        self.lanes = lanes;
        self.code.assign(result, by_tree);
        self.code.jump(end);
        self.code.mark(partial);
        self.combine_in_turn(op, combine, value, result);
        self.code.mark(end);
        result
    }

    fn combine_by_tree(&mut self, op: SubgroupOp, combine: BinaryOp, own: Value) -> Value {
        let distances = (0..SUBGROUP_SIZE.ilog2()).map(|step| Value::from(1u32 << step));
        if let SubgroupOp::Reduce(_) = op {
            return distances.fold(own, |total, distance| {
                let other = self.shuffle("bfly", total, distance);
                self.binary(combine, total, other)
            });
        }
        let ty = own.ty();
        // Each shuffle also says whether there is a lane that far below.
        let below = |this: &mut Self, value: Value, distance: Value| {
            let (value, other, exists) =
                (this.code.in_register(value), this.code.register(ty), this.code.register(Scalar::Bool));
            instruction!(this.code, "shfl.sync.up.b32 {other}|{exists}, {value}, {distance}, 0, {}", this.lanes);
            (other, exists)
        };
        let inclusive = distances.fold(own, |total, distance| {
            let (earlier, exists) = below(self, total, distance);
            let both = self.binary(combine, earlier, total);
            self.code.select(exists, both, total)
        });
        match op {
            SubgroupOp::ExclusiveScan(BinaryOp::Add) if ty.is_integer() => {
                self.binary(BinaryOp::Subtract, inclusive, own)
            }
            SubgroupOp::ExclusiveScan(_) => {
                let (before, exists) = below(self, inclusive, 1u32.into());
                self.code.select(exists, before, identity(combine, ty))
            }
            _ => inclusive,
        }
    }

    /// Visits the lanes of the mask from the lowest, and leaves the outcome in `result`.
    fn combine_in_turn(&mut self, op: SubgroupOp, combine: BinaryOp, value: Value, result: Value) {
        let (own_lane, first) = (self.builtin(Builtin::SubgroupLane), self.unary(UnaryOp::TrailingZeros, self.lanes));
        self.code.assign(result, identity(combine, value.ty()));
        let (unvisited, head) = (self.code.copy(self.lanes), self.code.place());
        self.code.mark(head);
        let lane = self.unary(UnaryOp::TrailingZeros, unvisited);
        let other = self.shuffle("idx", value, lane);
        let (both, is_first) = (self.binary(combine, result, other), self.code.compare("eq", lane, first));
        let mut next = self.code.select(is_first, other, both);
        if !matches!(op, SubgroupOp::Reduce(_)) {
            let relation = if let SubgroupOp::InclusiveScan(_) = op { "le" } else { "lt" };
            let counts = self.code.compare(relation, lane, own_lane);
            next = self.code.select(counts, next, result);
        }
        self.code.assign(result, next);
        let borrowed = self.code.typed("sub", &[unvisited, 1u32.into()]);
        instruction!(self.code, "and.b32 {unvisited}, {unvisited}, {borrowed}");
        let is_unfinished = self.code.compare("ne", unvisited, 0u32.into());
        self.code.jump_if(is_unfinished, head);
    }
}

/// What an exclusive scan gives its first lane.
fn identity(combine: BinaryOp, ty: Scalar) -> Value {
    UnaryOp::Convert(ty).apply(Constant::from(u32::from(combine == BinaryOp::Multiply))).into()
}
