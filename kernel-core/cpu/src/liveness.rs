//! Finds how long each value is needed, so that values can share registers with each other and with variables.

use kernel_ir::{Block, Kernel, Op, Operand, ValueId};

pub(crate) struct Liveness {
    /// For each value that is needed, the position in source order of the last statement that reads it.
    last_use: Vec<Option<usize>>,
    /// For each value that is read from a variable, whether the variable may be set while the value is needed.
    outlives_variable: Vec<bool>,
}

impl Liveness {
    pub fn of(kernel: &Kernel) -> Self {
        let mut statements = Vec::new();
        kernel_ir::walk(&kernel.body, &mut |statement| statements.push(statement));
        let mut this =
            Self { last_use: vec![None; kernel.values.len()], outlives_variable: vec![false; kernel.values.len()] };
        for (position, statement) in statements.into_iter().enumerate().rev() {
            if !this.is_dead(&statement.op) {
                statement.op.visit_operands(|&operand| {
                    if let Operand::Value(value) = operand {
                        this.last_use[value.index()].get_or_insert(position);
                    }
                });
            }
        }
        let reads = vec![Vec::new(); kernel.variables.len()];
        Interference { liveness: &mut this, position: 0, enclosing: Vec::new(), reads }.block(&kernel.body);
        this
    }

    pub fn last_use(&self, value: ValueId) -> Option<usize> {
        self.last_use[value.index()]
    }

    pub fn is_dead(&self, op: &Op) -> bool {
        matches!(*op, Op::Let(value, _) | Op::Get(value, _) if self.last_use(value).is_none())
    }

    /// Whether a value that is read from a variable needs a register of its own.
    pub fn outlives_variable(&self, value: ValueId) -> bool {
        self.outlives_variable[value.index()]
    }
}

/// A walk in source order that finds the values that outlive their variables' contents.
struct Interference<'a> {
    liveness: &'a mut Liveness,
    position: usize,
    /// The position of the statement under way at each depth.
    enclosing: Vec<usize>,
    /// For each variable, the values read from it since it was last set, with their depths.
    reads: Vec<Vec<(ValueId, usize)>>,
}

impl Interference<'_> {
    fn block(&mut self, block: &Block) {
        let depth = self.enclosing.len();
        for statement in block {
            let position = self.position;
            self.position += 1;
            self.enclosing.push(position);
            match statement.op {
                Op::Get(value, variable) => self.reads[variable.index()].push((value, depth)),
                Op::Set(variable, _) => {
                    for (value, depth) in self.reads[variable.index()].drain(..) {
                        // A loop comes round again, so the whole statement that holds this one counts as setting it.
                        let from = self.enclosing.get(depth).copied().unwrap_or(position);
                        self.liveness.outlives_variable[value.index()] = self.liveness.last_use(value) >= Some(from);
                    }
                }
                ref op => op.visit_blocks(|inner| self.block(inner)),
            }
            self.enclosing.pop();
        }
    }
}
