//! Operations across a subgroup, which here is a run of consecutive lanes. The last one may be short.

use crate::FaultKind;
use crate::absent_lanes::AbsentRead;
use crate::machine::{Machine, Stop};
use crate::program::{Program, Register};
use crate::workgroup::Workgroup;
use kernel_ir::{BinaryOp, Constant, Scalar, SubgroupOp, UnaryOp};
use std::cell::Cell;
use std::ops::Range;

/// What one instruction gives each of its subgroups.
#[derive(Clone, Copy)]
struct Operands<'a> {
    op: SubgroupOp,
    ty: Scalar,
    /// The word of each lane.
    values: &'a [Cell<u32>],
    selector: Register,
    results: &'a [Register],
}

fn fill(to: &[Cell<u32>], word: u32) {
    to.iter().for_each(|to| to.set(word));
}

/// Copies as many words as both slices have.
fn copy(to: &[Cell<u32>], from: &[Cell<u32>]) {
    to.iter().zip(from).for_each(|(to, from)| to.set(from.get()));
}

impl Workgroup {
    /// The lanes of each subgroup that may have a running lane.
    pub fn subgroups(&self, program: &Program) -> impl Iterator<Item = Range<usize>> + use<> {
        let (size, lanes, span) = (program.subgroup_lanes(), program.lanes, self.active.span());
        (span.start / size..span.end.div_ceil(size)).map(move |number| number * size..lanes.min((number + 1) * size))
    }

    #[inline(never)]
    pub fn subgroup(
        &self,
        machine: &mut Machine<'_>,
        results: &[Register],
        op: SubgroupOp,
        value: Register,
        selector: Register,
    ) -> Result<(), Stop> {
        let (mask, span) = (self.active.mask(), self.active.span());
        let values = self.registers.source_lanes(value, &span);
        let operands = Operands { op, ty: value.ty, values, selector, results };
        for group in self.subgroups(machine.program) {
            let within = group.start.max(span.start)..group.end.min(span.end);
            if !self.active.is_dense() {
                self.in_subgroup(machine, operands, &group, within.filter(|&lane| mask.contains(lane)))?;
            } else if !self.in_dense_subgroup(machine, operands, &group, within.clone()) {
                self.in_subgroup(machine, operands, &group, within)?;
            }
        }
        Ok(())
    }

    /// Runs the most common operations as loops over slices, and returns whether this was one of them.
    fn in_dense_subgroup(
        &self,
        machine: &mut Machine<'_>,
        Operands { op, ty, values, selector, results }: Operands<'_>,
        group: &Range<usize>,
        present: Range<usize>,
    ) -> bool {
        let from = &values[present.clone()];
        let to = &self.registers.target_lanes::<u32>(results[0], &present)[present.start..];
        let distance = self.registers.uniform(selector).map(|bits| (bits as usize, (bits as usize).min(from.len())));
        let mut read_absent = |positions: Range<usize>, source: &dyn Fn(i64) -> i64| {
            for position in positions {
                let lane = present.start + position;
                let own = Constant { ty, bits: from[position].get().into() };
                to[position].set(self.read_absent(machine, lane, source((lane - group.start) as i64), own));
            }
        };
        match (op, distance) {
            (SubgroupOp::InclusiveScan(BinaryOp::Add), _) if ty.is_integer() => {
                let mut sum = 0u32;
                for (to, from) in to.iter().zip(from) {
                    sum = sum.wrapping_add(from.get());
                    to.set(sum);
                }
            }
            (SubgroupOp::Reduce(BinaryOp::Add), _) if ty.is_integer() => {
                fill(to, from.iter().fold(0, |sum: u32, word| sum.wrapping_add(word.get())));
            }
            (SubgroupOp::Shuffle(_), Some((source, _))) if present.contains(&source.saturating_add(group.start)) => {
                fill(to, values[group.start + source].get());
            }
            (SubgroupOp::ShuffleUp(_), Some((distance, absent))) => {
                read_absent(0..absent, &|lane| lane - distance as i64);
                copy(&to[absent..], from);
            }
            (SubgroupOp::ShuffleDown(_), Some((distance, absent))) => {
                read_absent(from.len() - absent..from.len(), &|lane| lane + distance as i64);
                copy(to, &from[absent..]);
            }
            _ => return false,
        }
        true
    }

    /// Runs any operation among the lanes of `group` that are `present`.
    fn in_subgroup(
        &self,
        machine: &mut Machine<'_>,
        Operands { op, ty, values, selector, results }: Operands<'_>,
        group: &Range<usize>,
        present: impl Iterator<Item = usize> + Clone,
    ) -> Result<(), Stop> {
        let (registers, span, present) = (&self.registers, self.active.span(), || present.clone());
        let Some(first) = present().next() else { return Ok(()) };
        let to = registers.target_lanes::<u32>(results[0], &span);
        let get = |lane: usize| Constant { ty, bits: values[lane].get().into() };
        let set = |lane: usize, value: Constant| to[lane].set(value.bits as u32);
        if let SubgroupOp::ShuffleUp(_) | SubgroupOp::ShuffleDown(_) | SubgroupOp::ShuffleXor(_) = op {
            self.expect_one_distance(machine, selector, first, present())?;
        }
        let mut shuffle = |source: fn(i64, i64) -> i64| {
            for lane in present() {
                let source = source((lane - group.start) as i64, registers.get(selector, lane).bits as i64);
                let from = usize::try_from(source).ok().and_then(|source| group.clone().nth(source));
                match from.filter(|&from| self.active.mask().contains(from)) {
                    Some(from) => to[lane].set(values[from].get()),
                    None => to[lane].set(self.read_absent(machine, lane, source, get(lane))),
                }
            }
        };
        match op {
            SubgroupOp::Reduce(op) => {
                let total = present().skip(1).fold(get(first), |total, lane| op.apply(total, get(lane)));
                present().for_each(|lane| set(lane, total));
            }
            SubgroupOp::InclusiveScan(combine) | SubgroupOp::ExclusiveScan(combine) => {
                let identity = Constant::new(Scalar::U32, (combine == BinaryOp::Multiply).into());
                let mut before = UnaryOp::Convert(ty).apply(identity);
                for lane in present() {
                    let after = if lane == first { get(lane) } else { combine.apply(before, get(lane)) };
                    set(lane, if matches!(op, SubgroupOp::InclusiveScan(_)) { after } else { before });
                    before = after;
                }
            }
            SubgroupOp::Ballot => {
                let mut votes = [0u32; 4];
                present().for_each(|lane| {
                    votes[(lane - group.start) / 32] |= values[lane].get() << ((lane - group.start) % 32)
                });
                for (&result, word) in results.iter().zip(votes) {
                    let to = registers.target_lanes(result, &span);
                    present().for_each(|lane| to[lane].set(word));
                }
            }
            SubgroupOp::First => present().for_each(|lane| set(lane, get(first))),
            SubgroupOp::Shuffle(_) => shuffle(|_, source| source),
            SubgroupOp::ShuffleUp(_) => shuffle(|lane, distance| lane - distance),
            SubgroupOp::ShuffleDown(_) => shuffle(|lane, distance| lane + distance),
            SubgroupOp::ShuffleXor(_) => shuffle(|lane, bits| lane ^ bits),
        }
        Ok(())
    }

    /// What a lane whose value is `own` gets from a `source` that takes no part.
    fn read_absent(&self, machine: &mut Machine<'_>, lane: usize, source: i64, own: Constant) -> u32 {
        let read = AbsentRead { location: self.location(machine), workgroup: self.number, lane, source };
        machine.absent_reads.next(read, own).bits as u32
    }

    /// Metal and WGSL define a relative shuffle only where the lanes agree, and no GPU says so when they do not.
    fn expect_one_distance(
        &self,
        machine: &Machine<'_>,
        selector: Register,
        first: usize,
        mut lanes: impl Iterator<Item = usize>,
    ) -> Result<(), Stop> {
        let distance = |lane| self.registers.get(selector, lane).bits;
        let Some(lane) = lanes.find(|&lane| distance(lane) != distance(first)) else { return Ok(()) };
        let message = format!(
            "the lanes of a subgroup must give this shuffle one distance or mask, but this one gives {}, and \
             invocation {first} gives {}; `subgroup::shuffle` lets each choose its own source",
            distance(lane),
            distance(first),
        );
        Err(self.stop(machine, lane, FaultKind::Panic { message }))
    }
}
