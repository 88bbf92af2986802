//! Constant evaluation: computes `const` items with the interpreter.

use super::interpret::{Interpreter, Surroundings};
use crate::{Constant, Expression, Kernel, Op, Operand};

/// Enough to build a lookup table, yet no more than a second or two in an unoptimised macro.
const STEPS: usize = 10_000_000;

/// The further steps that each number of a long table may take.
const STEPS_PER_NUMBER: usize = 200;

/// Runs a kernel that only computes and ends in one [`Print`](crate::Op::Print), and gives that print's arguments.
///
/// This is how the compiler evaluates a `const`. `None` if it reads anything unknown, panics or runs too long.
pub fn evaluate_constants(kernel: &Kernel) -> Option<Vec<Constant>> {
    let mut printed = Printed(None);
    let numbers = kernel
        .body
        .last()
        .map_or(0, |last| if let Op::Print { arguments, .. } = &last.op { arguments.len() } else { 0 });
    Interpreter::new(kernel, &mut printed, STEPS + numbers * STEPS_PER_NUMBER).run()?;
    printed.0
}

struct Printed(Option<Vec<Constant>>);

impl Surroundings for Printed {
    fn input(&mut self, _: Expression) -> Option<Constant> {
        None
    }

    fn effect(&mut self, op: Op) -> Option<()> {
        match op {
            Op::Print { arguments, .. } if self.0.is_none() => {
                self.0 = arguments.into_iter().map(Operand::constant).collect();
                Some(())
            }
            Op::Check { condition, .. } => (condition == true.into()).then_some(()),
            // rustc reports a constant that overflows.
            Op::Assume(_) | Op::Overflow { .. } => Some(()),
            _ => None,
        }
    }
}
