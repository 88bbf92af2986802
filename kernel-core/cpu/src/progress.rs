//! Notices loops that will never end.
//!
//! If a loop comes round to the same lanes, and to the same values of all that its branches depend on, it will do so
//! for ever unless another workgroup steps in. A loop whose state keeps changing is cut off at the iteration limit,
//! which counts each run of each loop afresh, exactly as a GPU does.

use crate::lanes::Mask;
use crate::machine::{Machine, Stop};
use crate::strand::Strand;
use crate::workgroup::{Frame, Workgroup};
use crate::{Fault, FaultKind};
use kernel_ir::{Kernel, Label, MemoryId, Op, Operand, VariableId};
use rustc_hash::FxHashSet;

/// A loop is first compared with its past after this many iterations, and then each time the count has doubled.
const FIRST_COMPARISON: u64 = 256;

/// The longest cycle that is noticed.
const MAX_CYCLE: u64 = 8;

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
                    Op::Tile { addresses, .. } => addresses.first().is_some_and(|it| memories.contains(&it.memory)),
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

/// The state of a loop's [`Influences`] at the end of an iteration.
#[derive(PartialEq, Eq)]
pub(crate) struct Snapshot {
    lanes: Mask,
    /// Where the workgroup's other half stands. It may be ahead in one iteration and behind in the next, and then the
    /// loop is getting on although all else is the same.
    rest: Option<(usize, bool)>,
    changes: u64,
    variables: Vec<u64>,
}

impl Workgroup {
    /// Ends an iteration of an open-ended loop. Gives the fault to report if no other workgroup comes to its rescue.
    #[inline]
    pub fn check_progress(
        &mut self,
        machine: &Machine<'_>,
        frame: usize,
        label: Label,
    ) -> Result<Option<Box<Fault>>, Stop> {
        let Frame { iterations, stuck_at, .. } = self.frames[frame];
        let age = iterations - stuck_at;
        let due = age >= FIRST_COMPARISON && age - (1 << age.ilog2()) <= MAX_CYCLE;
        if due || iterations >= machine.options.iteration_limit {
            self.compare(machine, frame, label)
        } else {
            Ok(None)
        }
    }

    #[cold]
    fn compare(&mut self, machine: &Machine<'_>, frame: usize, label: Label) -> Result<Option<Box<Fault>>, Stop> {
        let (program, lane) = (machine.program, self.active.span().start);
        let influences = program.influences[label.index()].get_or_init(|| Influences::of_loop(&program.kernel, label));
        let kind = |iteration_limit| {
            let waits_on = influences.polled.map(|memory| program.kernel.memories[memory.index()].name.clone());
            FaultKind::NoProgress { waits_on, iteration_limit }
        };
        if self.frames[frame].iterations >= machine.options.iteration_limit {
            return Err(self.stop(machine, lane, kind(Some(machine.options.iteration_limit))));
        }
        let mut variables = Vec::new();
        for (lanes, registers) in self.halves() {
            for variable in influences.variables.iter().map(|id| program.variables[id.index()]) {
                if variable.is_matrix {
                    variables.extend(registers.words(variable).iter().map(|word| u64::from(word.get())));
                } else {
                    variables.extend(lanes.clone().map(|lane| registers.get(variable, lane).bits));
                }
            }
        }
        let now = Some(Snapshot {
            lanes: *self.active.mask(),
            rest: self.rest.as_ref().map(Strand::position),
            changes: influences.memories.iter().map(|memory| machine.changes[memory.index()]).sum(),
            variables,
        });
        let frame = &mut self.frames[frame];
        if (frame.iterations - frame.stuck_at).is_power_of_two() {
            frame.snapshot = now;
        } else if frame.snapshot == now {
            // If the loop is resumed, the comparisons start over.
            frame.stuck_at = frame.iterations;
            return Ok(Some(machine.fault(kind(None), self.location(machine), self.number, lane)));
        }
        Ok(None)
    }
}
