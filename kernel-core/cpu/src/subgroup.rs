//! Operations across a subgroup, which here is a run of consecutive lanes. The last one may be short.

use crate::FaultKind;
use crate::absent_lanes::AbsentRead;
use crate::machine::{Machine, Stop};
use crate::program::{Program, Register};
use crate::workgroup::Workgroup;
use kernel_ir::{BinaryOp, Constant, Scalar, SubgroupOp, UnaryOp};
use std::ops::Range;

impl Workgroup {
    /// The lanes of each subgroup that may have a running lane.
    pub fn subgroups(&self, program: &Program) -> impl Iterator<Item = Range<usize>> + use<> {
        let (size, lanes, span) = (program.subgroup_lanes(), program.lanes, self.active.span());
        (span.start / size..span.end.div_ceil(size)).map(move |number| number * size..lanes.min((number + 1) * size))
    }

    pub fn subgroup(
        &self,
        machine: &mut Machine<'_, '_>,
        results: &[Register],
        op: SubgroupOp,
        value: Register,
        selector: Register,
    ) -> Result<(), Stop> {
        let (registers, mask, location) = (&self.registers, self.active.mask(), self.location(machine));
        let get = |lane| registers.get(value, lane);
        let set = |lane, value: Constant| registers.set(results[0], lane, value.bits);
        for group in self.subgroups(machine.program) {
            let present = || group.clone().filter(|&lane| mask.contains(lane));
            let Some(first) = present().next() else { continue };
            if let SubgroupOp::ShuffleUp(_) | SubgroupOp::ShuffleDown(_) | SubgroupOp::ShuffleXor(_) = op {
                self.expect_one_distance(machine, selector, first, present())?;
            }
            let mut shuffle = |source: fn(i64, i64) -> i64| {
                for lane in present() {
                    let source = source((lane - group.start) as i64, registers.get(selector, lane).bits as i64);
                    let from = usize::try_from(source).ok().and_then(|source| group.clone().nth(source));
                    let read = AbsentRead { location, workgroup: self.number, lane, source };
                    let from = from.filter(|&from| mask.contains(from));
                    set(lane, from.map_or_else(|| machine.absent_reads.next(read, get(lane)), get));
                }
            };
            match op {
                SubgroupOp::Reduce(op) => {
                    let total = present().skip(1).fold(get(first), |total, lane| op.apply(total, get(lane)));
                    present().for_each(|lane| set(lane, total));
                }
                SubgroupOp::InclusiveScan(combine) | SubgroupOp::ExclusiveScan(combine) => {
                    let identity = Constant::new(Scalar::U32, (combine == BinaryOp::Multiply).into());
                    let mut before = UnaryOp::Convert(value.ty).apply(identity);
                    for lane in present() {
                        let after = if lane == first { get(lane) } else { combine.apply(before, get(lane)) };
                        set(lane, if matches!(op, SubgroupOp::InclusiveScan(_)) { after } else { before });
                        before = after;
                    }
                }
                SubgroupOp::Ballot => {
                    let votes =
                        present().fold(0, |votes, lane| votes | u128::from(get(lane).bits) << (lane - group.start));
                    for (word, &result) in results.iter().enumerate() {
                        present().for_each(|lane| registers.set(result, lane, (votes >> (32 * word)) as u64));
                    }
                }
                SubgroupOp::First => present().for_each(|lane| set(lane, get(first))),
                SubgroupOp::Shuffle(_) => shuffle(|_, source| source),
                SubgroupOp::ShuffleUp(_) => shuffle(|lane, distance| lane - distance),
                SubgroupOp::ShuffleDown(_) => shuffle(|lane, distance| lane + distance),
                SubgroupOp::ShuffleXor(_) => shuffle(|lane, bits| lane ^ bits),
            }
        }
        Ok(())
    }

    /// Metal and WGSL define a relative shuffle only where the lanes agree, and no GPU says so when they do not.
    fn expect_one_distance(
        &self,
        machine: &Machine<'_, '_>,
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
