//! Notices loops that will never end.
//!
//! If a loop comes round to the same lanes, and to the same values of all that its branches depend on, it will do so
//! for ever unless another workgroup steps in. A loop whose state keeps changing is cut off by a count of turns.

use crate::lanes::Mask;
use crate::machine::{Machine, Stop};
use crate::strand::Strand;
use crate::workgroup::Workgroup;
use crate::{Fault, FaultKind};
use kernel_ir::{Kernel, Label, MemoryId, Op, Operand, VariableId};
use rustc_hash::FxHashSet;

/// A loop is first compared with its past after this many turns, and then each time the count has doubled.
const PATIENCE: u64 = 256;

/// The longest cycle that is noticed.
const CYCLE: u64 = 8;

/// What the branches and checks inside a loop depend on.
#[derive(Debug, Default)]
pub(crate) struct Influences {
    variables: Vec<VariableId>,
    memories: Vec<MemoryId>,
    /// One of those memories that the loop reads atomically.
    polled: Option<MemoryId>,
}

impl Influences {
    fn of_loop(kernel: &Kernel, wanted: Label) -> Self {
        let mut statements = Vec::new();
        kernel_ir::walk(&kernel.body, &mut |statement| match &statement.op {
            Op::Loop { label, body } if *label == wanted => kernel_ir::walk(body, &mut |inner| statements.push(inner)),
            _ => {}
        });
        let mut values = FxHashSet::default();
        let (mut variables, mut memories, mut polled) = (FxHashSet::default(), FxHashSet::default(), None);
        loop {
            let known = (values.len(), variables.len(), memories.len());
            for op in statements.iter().rev().map(|statement| &statement.op) {
                let needed = |results: &[_]| results.iter().any(|result| values.contains(result));
                let matters = match op {
                    Op::If { .. } | Op::For { .. } | Op::Check { .. } => true,
                    Op::Let(result, _) | Op::Get(result, _) | Op::MatrixLoad { result, .. } => needed(&[*result]),
                    Op::Load { results, .. }
                    | Op::Broadcast { results, .. }
                    | Op::Texture { results, .. }
                    | Op::Subgroup { results, .. } => needed(results),
                    Op::Set(variable, _) => variables.contains(variable),
                    Op::Store { address, .. } | Op::MatrixStore { address, .. } => memories.contains(&address.memory),
                    Op::Atomic { result, address, .. } => needed(&[*result]) || memories.contains(&address.memory),
                    _ => false,
                };
                if !matters {
                    continue;
                }
                match op {
                    Op::Get(_, variable) => _ = variables.insert(*variable),
                    Op::Load { address, .. } | Op::MatrixLoad { address, .. } => _ = memories.insert(address.memory),
                    Op::Atomic { address, .. } => _ = memories.insert(*polled.insert(address.memory)),
                    _ => {}
                }
                op.visit_operands(|&operand| {
                    if let Operand::Value(value) = operand {
                        values.insert(value);
                    }
                });
            }
            if known == (values.len(), variables.len(), memories.len()) {
                return Self { variables: Vec::from_iter(variables), memories: Vec::from_iter(memories), polled };
            }
        }
    }
}

/// The state of a loop's [`Influences`] at the end of a turn.
#[derive(PartialEq, Eq)]
pub(crate) struct Snapshot {
    lanes: Mask,
    /// A half that is ahead in one turn and behind in the next has the same state in both, although it is getting on.
    rest: Option<(usize, bool)>,
    changes: u64,
    variables: Vec<u32>,
}

impl Workgroup {
    /// Ends a turn of an open-ended loop. Gives the fault to report if no other workgroup comes to its rescue.
    #[inline]
    pub fn check_progress(
        &mut self,
        machine: &Machine<'_, '_>,
        frame: usize,
        label: Label,
    ) -> Result<Option<Box<Fault>>, Stop> {
        self.turns += 1;
        let turns = self.frames[frame].turns;
        let due = turns >= PATIENCE && turns - (1 << turns.ilog2()) <= CYCLE;
        if due || self.turns > machine.options.turn_limit { self.compare(machine, frame, label) } else { Ok(None) }
    }

    #[cold]
    fn compare(&mut self, machine: &Machine<'_, '_>, frame: usize, label: Label) -> Result<Option<Box<Fault>>, Stop> {
        let (program, lane) = (machine.program, self.active.span().start);
        let influences = program.influences[label.index()].get_or_init(|| Influences::of_loop(&program.kernel, label));
        let kind = |turn_limit| {
            let waits_on = influences.polled.map(|memory| program.kernel.memories[memory.index()].name.clone());
            FaultKind::NoProgress { waits_on, turn_limit }
        };
        if self.turns > machine.options.turn_limit {
            return Err(self.stop(machine, lane, kind(Some(machine.options.turn_limit))));
        }
        let words = influences.variables.iter().flat_map(|id| self.registers.words(program.variables[id.index()]));
        let now = Some(Snapshot {
            lanes: *self.active.mask(),
            rest: self.rest.as_ref().map(Strand::position),
            changes: influences.memories.iter().map(|memory| machine.changes[memory.index()]).sum(),
            variables: words.map(std::cell::Cell::get).collect(),
        });
        let frame = &mut self.frames[frame];
        if frame.turns.is_power_of_two() {
            frame.snapshot = now;
        } else if frame.snapshot == now {
            // If it is resumed, it is looked at again as soon.
            frame.turns = 0;
            return Ok(Some(machine.fault(kind(None), self.location(machine), self.number, lane)));
        }
        Ok(None)
    }
}
