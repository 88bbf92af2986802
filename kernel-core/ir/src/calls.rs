//! Marks on the scopes that are inlined calls, so that they can become calls again.
//!
//! The checks, the optimiser and the executor see a marked scope as any other, and need to know nothing of functions.
//! The last pass of [`legalize`](crate::legalize) makes one [`Function`](crate::Function) of all those that are alike.

use crate::{Block, Builder, CalleeId, Kernel, Op, Operand, Statement, Type, ValueId, always_breaks, walk};

impl Kernel {
    /// Keeps the marked scopes of the callees that `is_kept` accepts, if they could be functions, and dissolves the rest.
    ///
    /// Until then the statements after a marked scope may use the values at its top level. So a compiler can mark a call
    /// that it has inlined already, and choose among the marks once it knows the whole kernel.
    pub fn close_calls(&mut self, is_kept: impl Fn(CalleeId) -> bool) {
        let mut uses_left = vec![0u32; self.values.len()];
        walk(&self.body, &mut |statement| {
            statement.op.visit_operands(|operand| {
                if let Operand::Value(value) = operand {
                    uses_left[value.index()] += 1;
                }
            });
        });
        let current = (0..self.values.len() as u32).map(ValueId).collect();
        let mut pass = Closing { is_kept, uses_left, current, defined: Vec::new() };
        self.rebuild(|b, body| pass.block(b, body));
    }

    /// Whether these statements could be a function. Its callers may diverge, and pass only scalars and plain arrays.
    pub(crate) fn could_be_function(&self, body: &[Statement]) -> bool {
        let is_scalar = |operand| matches!(self.type_of(operand), Type::Scalar(_));
        let mut could = true;
        walk(body, &mut |Statement { op, .. }| {
            could &= op.effects().convergence.is_none() && !matches!(op, Op::Tile { .. });
            could &= op.address().is_none_or(|address| self.memories[address.memory.index()].tile.is_none());
            could &= op.results().iter().all(|&result| is_scalar(result.into()));
            op.visit_operands(|&operand| could &= is_scalar(operand));
        });
        could
    }
}

struct Closing<F> {
    is_kept: F,
    /// For each of the original values, how many of its uses are still to come.
    uses_left: Vec<u32>,
    /// For each of them, the value that holds it here.
    current: Vec<ValueId>,
    /// The original values that are visible here, oldest first.
    defined: Vec<ValueId>,
}

impl<F: Fn(CalleeId) -> bool> Closing<F> {
    fn block(&mut self, b: &mut Builder, block: Block) {
        for mut statement in block {
            if let Op::Scope { callee: Some(_), .. } = statement.op {
                self.call(b, statement);
                continue;
            }
            statement.op.visit_operands_mut(|operand| {
                if let Operand::Value(value) = operand {
                    self.uses_left[value.index()] -= 1;
                    *value = self.current[value.index()];
                }
            });
            statement.op.visit_blocks_mut(|inner| {
                let outside = self.defined.len();
                *inner = b.block(|b| self.block(b, std::mem::take(inner)));
                self.defined.truncate(outside);
            });
            self.defined.extend(statement.op.results());
            b.keep(statement);
        }
    }

    /// Variables carry out of the scope each value that is used after it.
    fn call(&mut self, b: &mut Builder, statement: Statement) {
        let Op::Scope { label, body, callee } = statement.op else { unreachable!("it is a marked scope") };
        if !callee.is_some_and(&self.is_kept) || always_breaks(&body) || !b.kernel.could_be_function(&body) {
            return self.block(b, body);
        }
        let (outside, mut carried) = (self.defined.len(), Vec::new());
        let body = b.block(|b| {
            self.block(b, body);
            b.location = statement.location;
            for value in self.defined.drain(outside..).filter(|value| self.uses_left[value.index()] > 0) {
                let variable = b.kernel.add_variable("", b.kernel.values[value.index()]);
                b.set(variable, self.current[value.index()]);
                carried.push((value, variable));
            }
        });
        b.keep(Statement { op: Op::Scope { label, body, callee }, ..statement });
        for (value, variable) in carried {
            self.current[value.index()] = b.kernel.add_value(b.kernel.values[value.index()]);
            b.push(Op::Get(self.current[value.index()], variable));
            self.defined.push(value);
        }
    }
}
