//! Full loop unrolling, by trial: rewrites one iteration after another, and takes it all back if the result grows too
//! large.
//!
//! What counts is the size after folding, so index arithmetic and proved checks are free.

use super::flow::Flow;
use super::loops::Loop;
use super::rewrite::Rewriter;
use crate::{BinaryOp, Kernel, Label, Operand, Statement, ValueId};

/// The most iterations, and the most operations that they may add up to.
#[derive(Clone, Copy)]
struct Budget {
    iterations: usize,
    operations: usize,
}

/// The budget for a loop that keeps an array out of registers, which costs far more than long code does.
const OVER_REGISTERS: Budget = Budget { iterations: 512, operations: 8192 };
/// The budget for a loop over the slots of a tile, which would otherwise move to memory whole.
const OVER_TILE: Budget = Budget { iterations: 512, operations: 24_576 };
/// The budget for a few iterations of straight code, such as the steps of a matrix product through one tile.
const FEW_ITERATIONS: Budget = Budget { iterations: 32, operations: 4608 };
/// The budget for more iterations, if they are short.
const SHORT_ITERATIONS: Budget = Budget { iterations: 64, operations: 512 };
/// The budget for iterations that hold a barrier or a loop, beside which counting iterations costs little.
const STALLING_ITERATIONS: Budget = Budget { iterations: 16, operations: 512 };

/// The budget for a loop that no array gains from, in a kernel that would otherwise be too long.
const SPARING: Budget = Budget { iterations: 8, operations: 96 };
/// The most iterations that may or may not run, when no array gains from it.
const OPTIONAL_ITERATIONS: usize = 1;
/// The most breaks left in an unrolled loop. Drivers nest the code after each, and some miscompile deep nesting.
const MAX_BREAKS: usize = 32;
/// Nothing more is unrolled once the kernel has this many operations.
const KERNEL_OPERATIONS: usize = 40_000;
/// Nothing more is unrolled once this many statements have been rewritten, trials included.
const KERNEL_VISITS: usize = 1_000_000;

/// How much a rewrite has done so far.
pub(super) struct Effort {
    /// The operations emitted that will be instructions.
    pub operations: usize,
    /// The barriers, loops and marked scopes emitted.
    pub stalls: usize,
    pub visited: usize,
    /// Whether it unrolled a loop, or learnt something of one.
    pub has_news: bool,
    /// The loops that failed a trial. Trying again in each iteration of the loops around them would take exponential
    /// time.
    refused: Vec<bool>,
}

impl Effort {
    pub fn new(kernel: &Kernel) -> Self {
        Self { operations: 0, stalls: 0, visited: 0, has_news: false, refused: vec![false; kernel.labels as usize] }
    }
}

/// Where a trial began.
#[derive(Clone, Copy)]
struct Trial {
    over_registers: bool,
    over_tile: bool,
    operations: usize,
    stalls: usize,
    exits: usize,
}

impl Rewriter<'_> {
    /// Replaces a `For` by its iterations, if that is worth it.
    pub fn unroll_for(&mut self, label: Label, index: ValueId, count: Operand, body: &[Statement]) -> Option<Flow> {
        let range = self.facts.range(count);
        if range.max == 0 {
            return Some(Flow::Continues);
        }
        if !self.plan.unroll {
            return None;
        }
        // All or nothing, as for `start..start + 4` where the end might wrap.
        if let Some((runs, all @ Operand::Constant(_), none)) = self.choice(count)
            && none == 0u32.into()
        {
            return Some(self.branch(runs, true, |this| this.counted(label, index, all, body), |_| Flow::Continues));
        }
        let over_registers = self.loops[label.index()].indexes_registers;
        let (certain, mut iterations) = (range.min as usize, range.max as usize);
        // Such as `start..min(start + 4, end)`, whose length no interval shows.
        let at_most = |iterations: usize| self.facts.is_at_most(count, (iterations as u32).into());
        if over_registers && iterations > certain && at_most(MAX_BREAKS) {
            iterations = (certain..MAX_BREAKS).find(|&iterations| at_most(iterations)).unwrap_or(MAX_BREAKS);
        }
        let optional = if over_registers { MAX_BREAKS } else { OPTIONAL_ITERATIONS };
        let most = if over_registers { OVER_REGISTERS.iterations } else { SHORT_ITERATIONS.iterations };
        if iterations > most || iterations - certain > optional {
            return None;
        }
        let location = self.location;
        self.attempt(label, |this, trial| {
            for iteration in 0..iterations {
                let before = this.effort.operations;
                let number = Operand::from(iteration as u32);
                this.renamed[index.index()] = number;
                this.location = location;
                let runs = this.binary(BinaryOp::Less, number, count);
                if this.branch(runs, true, |this| this.block(body), |_| Flow::Continues) == Flow::Breaks {
                    return this.affordable(trial, iteration + 1, 0).then_some(Flow::Breaks);
                }
                // The first iteration also computes what all of them share.
                let each = (this.effort.operations - before) / if iteration == 0 { 2 } else { 1 };
                if !this.affordable(trial, iterations, each * (iterations - iteration - 1)) {
                    return None;
                }
            }
            Some(Flow::Continues)
        })
    }

    /// Replaces a `Loop` by its iterations, if one of them certainly leaves it.
    pub fn unroll_loop(&mut self, label: Label, body: &[Statement]) -> Option<Flow> {
        self.attempt(label, |this, trial| {
            for iterations in 1.. {
                let flow = this.block(body);
                // A break that may or may not be taken usually means that the data decides how long the loop runs.
                let undecided =
                    this.exits.len() - trial.exits > usize::from(flow == Flow::Breaks) + OPTIONAL_ITERATIONS;
                if !this.affordable(trial, iterations.max(2) - 1, 0) || (undecided && !trial.over_registers) {
                    break;
                }
                if flow == Flow::Breaks {
                    return Some(flow);
                }
            }
            None
        })
    }

    fn affordable(&self, trial: Trial, iterations: usize, operations_to_come: usize) -> bool {
        let operations = self.effort.operations - trial.operations + operations_to_come;
        let fits = |budget: Budget| iterations <= budget.iterations && operations <= budget.operations;
        let small = match trial.over_registers {
            _ if iterations == 1 => true,
            true => fits(if trial.over_tile { OVER_TILE } else { OVER_REGISTERS }),
            false if self.plan.unroll_sparingly => fits(SPARING),
            false if self.effort.stalls > trial.stalls => fits(STALLING_ITERATIONS),
            false => fits(FEW_ITERATIONS) || fits(SHORT_ITERATIONS),
        };
        small && self.exits.len() - trial.exits <= MAX_BREAKS && self.has_time()
    }

    fn has_time(&self) -> bool {
        self.effort.operations <= KERNEL_OPERATIONS && self.effort.visited <= KERNEL_VISITS
    }

    /// Runs `iterations` in a scope that stands for the loop, and undoes it if it gives `None`.
    fn attempt(&mut self, label: Label, iterations: impl FnOnce(&mut Self, Trial) -> Option<Flow>) -> Option<Flow> {
        if !self.plan.unroll || self.effort.refused[label.index()] || !self.has_time() {
            return None;
        }
        let Effort { operations, stalls, has_news, .. } = self.effort;
        let Loop { indexes_registers: over_registers, indexes_tile: over_tile, .. } = self.loops[label.index()];
        let trial = Trial { over_registers, over_tile, operations, stalls, exits: self.exits.len() };
        let (location, start, mark) = (self.location, self.output.len(), self.facts.mark());
        let entry = self.variables.enter(&self.facts);

        let mut kept = false;
        let flow = self.scope(label, None, |this| {
            let flow = iterations(this, trial);
            kept = flow.is_some();
            flow.unwrap_or(Flow::Breaks)
        });
        if kept {
            self.effort.has_news = true;
            return Some(flow);
        }
        self.location = location;
        self.output.truncate(start);
        self.exits.truncate(trial.exits);
        self.facts.roll_back(mark);
        self.variables.roll_back(entry);
        (self.effort.operations, self.effort.stalls, self.effort.has_news) = (operations, stalls, has_news);
        self.effort.refused[label.index()] = true;
        None
    }
}
