//! Subgroup operations.

use crate::builder::Value;
use crate::emitter::Emitter;
use kernel_ir::{BinaryOp, Scalar, SubgroupOp};
use naga::{CollectiveOperation, Expression, GatherMode, Statement, SubgroupOperation};

impl Emitter<'_> {
    pub fn subgroup(&mut self, op: SubgroupOp, value: Value) -> Vec<Value> {
        let mut lane = |operand| {
            let lane = self.operand(operand);
            self.b.expr(lane)
        };
        let mode = match op {
            SubgroupOp::Reduce(op) => return vec![self.combine(op, CollectiveOperation::Reduce, value)],
            SubgroupOp::InclusiveScan(op) => return vec![self.combine(op, CollectiveOperation::InclusiveScan, value)],
            SubgroupOp::ExclusiveScan(op) => return vec![self.combine(op, CollectiveOperation::ExclusiveScan, value)],
            SubgroupOp::Ballot => {
                let predicate = Some(self.b.expr(value));
                let result = self.b.declare(Expression::SubgroupBallotResult);
                self.b.push(Statement::SubgroupBallot { result, predicate });
                return (0..4).map(|word| self.b.lane(result, word, Scalar::U32)).collect();
            }
            SubgroupOp::First => GatherMode::BroadcastFirst,
            SubgroupOp::Shuffle(from) => GatherMode::Shuffle(lane(from)),
            SubgroupOp::ShuffleUp(distance) => GatherMode::ShuffleUp(lane(distance)),
            SubgroupOp::ShuffleDown(distance) => GatherMode::ShuffleDown(lane(distance)),
            SubgroupOp::ShuffleXor(mask) => GatherMode::ShuffleXor(lane(mask)),
        };
        let mut words = self.b.words(value);
        for word in &mut words {
            let (argument, ty) = (self.b.expr(*word), self.b.scalar_type(Scalar::U32));
            let result = self.b.declare(Expression::SubgroupOperationResult { ty });
            self.b.push(Statement::SubgroupGather { mode, argument, result });
            *word = Value::Held(result, Scalar::U32);
        }
        vec![self.b.of_words(&words, value.ty())]
    }

    fn combine(&mut self, op: BinaryOp, collective_op: CollectiveOperation, value: Value) -> Value {
        let op = match (op, value.ty()) {
            (BinaryOp::And, Scalar::Bool) => SubgroupOperation::All,
            (BinaryOp::Or, Scalar::Bool) => SubgroupOperation::Any,
            (BinaryOp::Add, _) => SubgroupOperation::Add,
            (BinaryOp::Multiply, _) => SubgroupOperation::Mul,
            (BinaryOp::Min, _) => SubgroupOperation::Min,
            (BinaryOp::Max, _) => SubgroupOperation::Max,
            (BinaryOp::And, _) => SubgroupOperation::And,
            (BinaryOp::Or, _) => SubgroupOperation::Or,
            (BinaryOp::Xor, _) => SubgroupOperation::Xor,
            _ => unreachable!("subgroups do not combine by {op:?}"),
        };
        let (argument, ty) = (self.b.expr(value), self.b.scalar_type(value.ty()));
        let result = self.b.declare(Expression::SubgroupOperationResult { ty });
        self.b.push(Statement::SubgroupCollectiveOperation { op, collective_op, argument, result });
        Value::Held(result, value.ty())
    }
}
