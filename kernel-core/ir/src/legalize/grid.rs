//! Works out a workgroup's place in the launch's grid from its place in a dispatch of another shape.

use super::inputs::Inputs;
use crate::BinaryOp::{Add, Divide, Less, Multiply, Remainder};
use crate::abi::{FieldSource, GridMode};
use crate::{Block, Builder, Builtin, Expression, Kernel, Op, Operand};

pub(super) fn map_to_grid(kernel: &mut Kernel, mode: GridMode, inputs: &mut Inputs) {
    let mut reads = Vec::new();
    kernel.rewrite(|b, statement| match statement.op {
        Op::Let(value, Expression::Builtin(builtin @ (Builtin::WorkgroupId(_) | Builtin::WorkgroupCount(_)))) => {
            reads.push((value, builtin));
        }
        _ => b.keep(statement),
    });
    kernel.rebuild(|b, body| {
        let folded = (mode == GridMode::Folded).then(|| Folded::new(b, inputs));
        let mut known: Vec<(Builtin, Operand)> = Vec::new();
        for (value, builtin) in reads {
            let position = known.iter().position(|&(other, _)| other == builtin).unwrap_or_else(|| {
                known.push((builtin, in_grid(b, builtin, folded.as_ref(), inputs)));
                known.len() - 1
            });
            b.replace(value, known[position].1);
        }
        match folded {
            Some(folded) => folded.skip_surplus_workgroups(b, body),
            None => b.keep_all(body),
        }
    });
}

fn in_grid(b: &mut Builder, builtin: Builtin, folded: Option<&Folded>, inputs: &mut Inputs) -> Operand {
    match (builtin, folded) {
        (Builtin::WorkgroupId(axis), Some(folded)) => folded.id(b, axis.into()),
        (Builtin::WorkgroupId(axis), None) => {
            let (id, first) = (b.builtin(builtin), inputs.read(b, FieldSource::FirstWorkgroup(axis.into())));
            b.binary(Add, id, first)
        }
        (Builtin::WorkgroupCount(axis), _) => inputs.read(b, FieldSource::Workgroups(axis.into())),
        _ => unreachable!("{builtin:?} does not depend on the grid"),
    }
}

/// A dispatch whose workgroups are laid over the grid in order.
struct Folded {
    /// The size of the grid.
    counts: [Operand; 3],
    /// The workgroup's flat position in the dispatch.
    number: Operand,
}

impl Folded {
    fn new(b: &mut Builder, inputs: &mut Inputs) -> Self {
        let counts = [0, 1, 2].map(|axis| inputs.read(b, FieldSource::Workgroups(axis)));
        let mut number = b.builtin(Builtin::WorkgroupId(2));
        for axis in [1, 0] {
            let (count, id) = (b.builtin(Builtin::WorkgroupCount(axis)), b.builtin(Builtin::WorkgroupId(axis)));
            number = b.binary(Multiply, number, count);
            number = b.binary(Add, number, id);
        }
        Self { counts, number }
    }

    fn id(&self, b: &mut Builder, axis: usize) -> Operand {
        let rest = self.counts[..axis].iter().fold(self.number, |rest, &count| b.binary(Divide, rest, count));
        if axis == 2 { rest } else { b.binary(Remainder, rest, self.counts[axis]) }
    }

    fn skip_surplus_workgroups(&self, b: &mut Builder, body: Block) {
        let [x, y, z] = self.counts;
        let area = b.binary(Multiply, x, y);
        let total = b.binary(Multiply, area, z);
        let is_in_grid = b.binary(Less, self.number, total);
        b.if_then(is_in_grid, |b| b.keep_all(body));
    }
}
