//! What each variable holds at the current point of a rewrite.

use super::facts::{Arm, Facts};
use super::range::Range;
use crate::{Constant, Kernel, Operand, Type, ValueId, VariableId};

#[derive(Clone, Copy)]
pub(super) enum Held {
    /// An operand that is visible here.
    Known(Operand),
    /// Something in a range, which takes a `Get` to read. One arm of an `If` may have left it known.
    Unknown(Range, Option<Arm>),
}

/// One variable as a path leaves a block.
#[derive(Clone, Copy)]
pub(super) struct Leaving {
    /// What it holds, if that is still visible after the block.
    pub operand: Option<Operand>,
    pub range: Range,
}

/// The variables that changed on one path through a block, in order.
#[derive(Default)]
pub(super) struct Changes(Vec<(VariableId, Leaving)>);

/// Where a block began.
#[derive(Clone, Copy, Default)]
pub(super) struct Entry {
    trail: usize,
    first_value: ValueId,
}

pub(super) struct Variables {
    held: Vec<Held>,
    trail: Vec<(VariableId, Held)>,
}

impl Variables {
    pub fn new(kernel: &Kernel) -> Self {
        let start = |ty| match ty {
            Type::Scalar(scalar) => Held::Known(Constant::new(scalar, 0).into()),
            Type::Matrix(_) => Held::Unknown(Range::UNTRACKED, None),
        };
        Self { held: kernel.variables.iter().map(|variable| start(variable.ty)).collect(), trail: Vec::new() }
    }

    pub fn get(&self, variable: VariableId) -> Held {
        self.held[variable.index()]
    }

    pub fn set(&mut self, variable: VariableId, held: Held) {
        self.trail.push((variable, self.held[variable.index()]));
        self.held[variable.index()] = held;
    }

    pub fn enter(&self, facts: &Facts) -> Entry {
        Entry { trail: self.trail.len(), first_value: facts.next_value() }
    }

    pub fn roll_back(&mut self, entry: Entry) {
        for (variable, held) in self.trail.drain(entry.trail..).rev() {
            self.held[variable.index()] = held;
        }
    }

    pub fn changes_since(&self, entry: Entry, facts: &Facts) -> Changes {
        let changed = distinct(self.trail[entry.trail..].iter().map(|change| change.0));
        Changes(changed.into_iter().map(|variable| (variable, self.leaving(variable, entry, facts))).collect())
    }

    /// A variable at the end of one path. The variables must have been rolled back to `entry`.
    pub fn after(&self, path: &Changes, variable: VariableId, entry: Entry, facts: &Facts) -> Leaving {
        match path.0.binary_search_by_key(&variable.0, |change| change.0.0) {
            Ok(position) => path.0[position].1,
            Err(_) => self.leaving(variable, entry, facts),
        }
    }

    fn leaving(&self, variable: VariableId, entry: Entry, facts: &Facts) -> Leaving {
        match self.get(variable) {
            Held::Unknown(range, _) => Leaving { operand: None, range },
            Held::Known(operand) => {
                let inner = matches!(operand, Operand::Value(value) if value.0 >= entry.first_value.0);
                Leaving { operand: (!inner).then_some(operand), range: facts.range(operand) }
            }
        }
    }
}

/// The variables that changed on any of the paths.
pub(super) fn changed_on(paths: &[Changes]) -> Vec<VariableId> {
    distinct(paths.iter().flat_map(|path| &path.0).map(|change| change.0))
}

pub(super) fn distinct(variables: impl Iterator<Item = VariableId>) -> Vec<VariableId> {
    let mut variables: Vec<_> = variables.collect();
    variables.sort_unstable_by_key(|variable| variable.0);
    variables.dedup();
    variables
}
