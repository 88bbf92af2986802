//! Searches for races on shared memory and for bad indices, with the abstract interpreter.
//!
//! A bad index is reported only if it is out of range in every launch, so no length is assumed for it.
//!
//! Most accesses are guarded by a length, so the search for races must assume one: it takes every buffer for large. Two
//! rules keep that from causing an alarm. An access whose address depends on a length is ignored. And a race is
//! reported only if its two accesses also race at each smaller length that is tried and that reaches them both.

use super::abstract_interpreter::{AbstractInterpreter, Goal, Scenario};
use super::history::Touch;
use crate::{Builtin, CheckKind, Expression, Kernel, LocationId, MemoryId, Op, Operand, Space, walk};

/// The length of every buffer in the search for races.
const LARGE: u32 = 1 << 20;
/// The lengths, and the workgroup counts, with which a race must hold up. With one element, hardly any kernel races.
const SMALLER: [u32; 13] = [2, 3, 4, 8, 16, 32, 64, 128, 256, 512, 1024, 2048, 4096];
/// No device has more shared memory, and the compiler says so elsewhere.
const MAX_SHARED_BYTES: u32 = 1 << 18;

/// A fault that workgroup 0 is certain to have.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Hazard {
    /// See [`Race`].
    Race(Race),
    /// See [`BadIndex`].
    BadIndex(BadIndex),
}

/// Two accesses to shared memory by different invocations, with no barrier between.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Race {
    /// The memory.
    pub memory: MemoryId,
    /// A byte of it that both touch.
    pub byte: usize,
    /// The access that comes first in the program.
    pub earlier: Touch,
    /// The other access.
    pub later: Touch,
}

/// An index or a range that is out of bounds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BadIndex {
    /// Where it is in the source.
    pub location: LocationId,
    /// The local index of an invocation that uses it.
    pub lane: u32,
    /// The message of the panic.
    pub message: String,
    /// Whether it is from `get_unchecked`, which a GPU would not notice.
    pub unchecked: bool,
    /// Whether it looks like a negative number that has wrapped round.
    pub wrapped: bool,
}

/// The first race on each shared memory.
pub(super) fn races(kernel: &Kernel, scenario: Scenario<'_>) -> Vec<Race> {
    let mut watched = vec![false; kernel.memories.len()];
    walk(&kernel.body, &mut |statement| {
        if let Op::Store { address, .. } = &statement.op {
            let memory = address.memory.index();
            watched[memory] =
                matches!(kernel.memories[memory].space, Space::Shared { bytes: ..=MAX_SHARED_BYTES, racy: false });
        }
    });
    if !watched.contains(&true) {
        return Vec::new();
    }
    let large = Scenario { length: Some(LARGE), workgroups: Some(1), ..scenario };
    let search = |scenario, watched: &[bool], ignored: &[bool], suspect| {
        AbstractInterpreter::new(kernel, scenario, Goal::Races { watched, ignored, suspect }).run()
    };
    // Nearly every kernel is sound, and is spared the rest.
    if search(large, &watched, &[], None).races.is_empty() {
        return Vec::new();
    }
    let assumed = depends_on_lengths(kernel);
    let mut races = search(large, &watched, &assumed, None).races;
    races.retain(|race| {
        let only: Vec<_> = (0..watched.len()).map(|memory| memory == race.memory.index()).collect();
        SMALLER.iter().all(|&size| {
            let smaller = Scenario { length: Some(size), workgroups: Some(size), ..scenario };
            let outcome = search(smaller, &only, &assumed, Some([race.earlier.statement, race.later.statement]));
            !outcome.reached_suspect || !outcome.races.is_empty()
        })
    });
    races
}

/// For each value, whether it is computed from a buffer's length or from the number of workgroups.
fn depends_on_lengths(kernel: &Kernel) -> Vec<bool> {
    let mut values = vec![false; kernel.values.len()];
    let (mut variables, mut memories) = (vec![false; kernel.variables.len()], vec![false; kernel.memories.len()]);
    let mut grew = true;
    while std::mem::take(&mut grew) {
        walk(&kernel.body, &mut |statement| {
            let op = &statement.op;
            let mut depends = match *op {
                Op::Let(_, Expression::Length(_) | Expression::Builtin(Builtin::WorkgroupCount(_))) => true,
                Op::Get(_, variable) => variables[variable.index()],
                Op::Load { address, .. } => memories[address.memory.index()],
                // The count decides how far an index goes, but not what it is in any one iteration.
                Op::For { .. } => return,
                _ => false,
            };
            op.visit_operands(|operand| depends |= matches!(operand, Operand::Value(value) if values[value.index()]));
            let mut mark = |flag: &mut bool| grew |= depends && !std::mem::replace(flag, true);
            op.results().iter().for_each(|result| mark(&mut values[result.index()]));
            if let Op::Set(variable, _) = op {
                mark(&mut variables[variable.index()]);
            } else if let Op::Store { address, .. } = op {
                mark(&mut memories[address.memory.index()]);
            }
        });
    }
    values
}

/// The first index that is out of range in every launch, if the kernel has any check of a `wanted` kind that could be.
/// What follows a failed check tends to fail because of it.
pub(super) fn bad_index(kernel: &Kernel, scenario: Scenario<'_>, wanted: &[CheckKind]) -> Option<BadIndex> {
    // A buffer's length is unknown, so a check against it is never certain to fail.
    let (mut lengths, mut any) = (vec![false; kernel.values.len()], false);
    walk(&kernel.body, &mut |statement| match &statement.op {
        Op::Let(value, Expression::Length(_)) => lengths[value.index()] = true,
        Op::Let(value, Expression::Unary(_, Operand::Value(converted))) => {
            lengths[value.index()] = lengths[converted.index()];
        }
        Op::Check { kind, arguments, .. } if wanted.contains(kind) => {
            any |= !matches!(arguments.last(), Some(Operand::Value(len)) if lengths[len.index()]);
        }
        _ => {}
    });
    any.then(|| AbstractInterpreter::new(kernel, scenario, Goal::BadIndex).run().bad_index)?
}
