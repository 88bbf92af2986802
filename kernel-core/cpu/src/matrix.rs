//! Cooperative matrices. A subgroup's first lane does the work, and answers for it in a race.

use crate::lanes::{Lanes, Mask};
use crate::machine::{Machine, Stop};
use crate::program::{MatrixPlace, Program, Register};
use crate::workgroup::Workgroup;
use crate::{AccessKind, FaultKind};
use half::f16;
use kernel_ir::MatrixType;
use std::cell::Cell;

impl Workgroup {
    /// The elements that belong to a lane's subgroup.
    fn elements(&self, program: &Program, matrix: Register, lane: usize) -> &[Cell<u32>] {
        let words = self.registers.words(matrix);
        let size = words.len() / program.lanes.div_ceil(program.subgroup_lanes());
        &words[lane / program.subgroup_lanes() * size..][..size]
    }

    /// The first lane of each running subgroup, each of which must be full and running whole.
    fn leaders(&self, machine: &Machine<'_>) -> Result<Vec<usize>, Stop> {
        let (mut leaders, full) = (Vec::new(), machine.program.subgroup_lanes());
        for group in self.subgroups(machine.program) {
            match group.clone().filter(|&lane| self.active.mask().contains(lane)).count() {
                0 => {}
                count if count == full => leaders.push(group.start),
                count if count == group.len() => {
                    let message = format!(
                        "a cooperative matrix needs a full subgroup, but this one has {count} of its {full} lanes; \
                         make the workgroup size a multiple of {full}"
                    );
                    return Err(self.stop(machine, group.start, FaultKind::Panic { message }));
                }
                _ => return Err(self.divergence(machine, group, false)),
            }
        }
        Ok(leaders)
    }

    pub fn matrix_zero(&self, program: &Program, matrix: Register) {
        self.subgroups(program)
            .flat_map(|group| self.elements(program, matrix, group.start))
            .for_each(|word| word.set(0));
    }

    pub fn matrix_copy(&self, program: &Program, to: Register, from: Register) {
        for mut group in self.subgroups(program) {
            if let Some(lane) = group.find(|&lane| self.active.mask().contains(lane)) {
                let [to, from] = [to, from].map(|matrix| self.elements(program, matrix, lane));
                to.iter().zip(from).for_each(|(to, from)| to.set(from.get()));
            }
        }
    }

    /// Loads or stores a matrix, one line of consecutive elements at a time.
    pub fn matrix_transfer(
        &mut self,
        machine: &mut Machine<'_>,
        matrix: Register,
        MatrixPlace { ty, place, stride, row_major }: MatrixPlace,
        store: bool,
    ) -> Result<(), Stop> {
        let (program, memory) = (machine.program, place.memory);
        let (rows, columns, size) = (usize::from(ty.rows), usize::from(ty.columns), if ty.half { 2 } else { 4 });
        let (lines, length) = if row_major { (rows, columns) } else { (columns, rows) };
        let (line_step, step) = if row_major { (columns, 1) } else { (1, columns) };
        let unit = u64::from(program.kernel.memories[memory.index()].unit);
        let (extent, lane_stride) = machine.extent(memory);
        for lane in self.leaders(machine)? {
            let differs =
                |other| [place.index, stride].map(|x| self.registers.get(x, other) != self.registers.get(x, lane));
            let mut group = lane..program.lanes.min(lane + program.subgroup_lanes());
            if let Some(other) = group.find(|&other| differs(other).contains(&true)) {
                let message = "every invocation of a subgroup must give a cooperative matrix the same slice and stride";
                return Err(self.stop(machine, other, FaultKind::Panic { message: message.to_owned() }));
            }
            let first = (self.registers.get(place.index, lane).bits + u64::from(place.offset)) * unit;
            let pitch = self.registers.get(stride, lane).bits * size as u64;
            let end = first + pitch * (lines as u64 - 1) + (length * size) as u64;
            if end > extent as u64 {
                return Err(self.out_of_bounds(machine, memory, lane, end - 1));
            }
            let view = machine.bindings.get(memory.index()).map_or(0, |binding| binding.bytes.start as u64);
            if !((view + first) | pitch).is_multiple_of(16) {
                let message =
                    "a cooperative matrix must start at a multiple of 16 bytes, and its stride must be one too";
                return Err(self.stop(machine, lane, FaultKind::Panic { message: message.to_owned() }));
            }
            let leader = Lanes::new(Mask::of(lane..lane + 1));
            for line in 0..lines {
                let start = (first + pitch * line as u64) as usize + lane * lane_stride;
                machine.starts[lane] = start;
                let kind = if store { AccessKind::Write } else { AccessKind::Read };
                self.track(machine, memory, Some(&leader), length * size, kind)?;
                let words = self.registers.words(matrix);
                let words =
                    words[lane / program.subgroup_lanes() * rows * columns + line * line_step..].iter().step_by(step);
                let (region, bytes) = (self.region(machine, memory), &mut [0; 64][..length * size]);
                if store {
                    bytes.chunks_mut(size).zip(words).for_each(|(to, word)| encode(word.get(), to));
                    region.write(start, bytes);
                } else {
                    region.read(start, bytes);
                    bytes.chunks(size).zip(words).for_each(|(from, word)| word.set(decode(from)));
                }
            }
        }
        machine.changes[memory.index()] += u64::from(store);
        Ok(())
    }

    pub fn matrix_mul_add(
        &self,
        machine: &Machine<'_>,
        result: Register,
        ty: MatrixType,
        inner: usize,
        operands: [Register; 3],
    ) -> Result<(), Stop> {
        let columns = usize::from(ty.columns);
        let float = |word: &Cell<u32>| f32::from_bits(word.get());
        for lane in self.leaders(machine)? {
            let [a, b, c] = operands.map(|matrix| self.elements(machine.program, matrix, lane));
            let rows = self.elements(machine.program, result, lane).chunks(columns);
            for ((to, a), c) in rows.zip(a.chunks(inner)).zip(c.chunks(columns)) {
                let mut sums = [0.0; 16];
                sums.iter_mut().zip(c).for_each(|(sum, c)| *sum = float(c));
                for (a, b) in a.iter().zip(b.chunks(columns)) {
                    sums.iter_mut().zip(b).for_each(|(sum, b)| *sum += float(a) * float(b));
                }
                for (to, sum) in to.iter().zip(sums) {
                    to.set(if ty.half { f16::from_f32(sum).to_f32() } else { sum }.to_bits());
                }
            }
        }
        Ok(())
    }
}

fn decode(element: &[u8]) -> u32 {
    match *element {
        [a, b] => f16::from_le_bytes([a, b]).to_f32().to_bits(),
        _ => u32::from_le_bytes(element.try_into().expect("an element has 2 or 4 bytes")),
    }
}

fn encode(word: u32, element: &mut [u8]) {
    match element.len() {
        2 => element.copy_from_slice(&f16::from_f32(f32::from_bits(word)).to_le_bytes()),
        _ => element.copy_from_slice(&word.to_le_bytes()),
    }
}
