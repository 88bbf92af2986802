//! The copies and products of NVIDIA's cards.
//!
//! Each takes effect at once. `in_flight.rs` remembers which would still be under way on a card. To the race checker an
//! asynchronous access happens twice: when it starts, and at the wait that ends it.

use crate::in_flight::{Product, Stage};
use crate::lanes::{Lanes, Mask};
use crate::machine::{Machine, Stop};
use crate::program::{Place, Register};
use crate::workgroup::Workgroup;
use crate::{AccessKind, FaultKind, Location};
use half::{bf16, f16};
use kernel_ir::tile::{Element, Mma, RUN_BYTES, TileOp, TileShape};
use kernel_ir::{LocationId, MemoryId};

const RUN: usize = RUN_BYTES as usize;

impl Workgroup {
    pub fn tile(
        &mut self,
        machine: &mut Machine<'_>,
        op: TileOp,
        places: &[Place],
        operands: &[Register],
    ) -> Result<(), Stop> {
        if op != TileOp::AsyncCopy && self.active.count() != self.lanes.len() {
            return Err(self.divergence(machine, self.lanes.clone(), true));
        }
        match op {
            TileOp::AsyncCopy => self.copy_runs(machine, places[0], places[1], operands[0])?,
            TileOp::CommitCopies => self.in_flight.commit_copies(),
            TileOp::WaitCopies(groups) => {
                for copy in self.in_flight.finish_copies(groups.into()) {
                    copy.starts.iter().for_each(|&(lane, start)| machine.starts[lane] = start);
                    self.track(machine, copy.panel, Some(&copy.lanes), RUN, AccessKind::Write)?;
                }
            }
            TileOp::BulkCopy => self.copy_window(machine, places[0], places[1], operands)?,
            TileOp::WaitBulk => {
                let (stage, parity) = (self.stage(machine, places[0]), self.word(operands[0]));
                if !self.in_flight.finish_bulk_copy(&stage, parity) {
                    return Err(self.unfinished(
                        machine,
                        0,
                        "it waits for a copy that is not the stage's latest",
                        None,
                    ));
                }
            }
            TileOp::Fence => self.in_flight.fence(),
            TileOp::Mma(mma) => self.multiply(machine, mma, places, operands)?,
            TileOp::WaitProducts(groups) => {
                for stage in self.in_flight.finish_products(groups.into()) {
                    self.track_reads(machine, &stage)?;
                }
            }
            _ => unreachable!("{op:?} is lowered by `specialize`"),
        }
        if let Some(written) = places.first() {
            machine.changes[written.memory.index()] += 1;
        }
        Ok(())
    }

    /// Refuses an ordinary load or store that meets something in flight.
    pub fn access_tile(
        &mut self,
        machine: &mut Machine<'_>,
        place: Place,
        bytes: usize,
        writes: bool,
    ) -> Result<(), Stop> {
        self.locate(machine, place, bytes)?;
        let mut met = None;
        let lane = self.active.find(|lane| {
            met = self.in_flight.meets(place.memory, machine.starts[lane]..machine.starts[lane] + bytes, writes);
            met.is_some()
        });
        if let (Some(lane), Some((problem, since))) = (lane, met) {
            return Err(self.unfinished(machine, lane, problem, Some(since)));
        }
        if writes && place.private_bytes == 0 {
            let location = self.location(machine);
            self.active.each(|lane| self.in_flight.write(place.memory, machine.starts[lane], location));
        }
        Ok(())
    }

    /// Refuses to end a workgroup whose shared memory something may still use.
    pub fn expect_nothing_in_flight(&self, machine: &Machine<'_>) -> Result<(), Stop> {
        let Some(since) = self.in_flight.any() else { return Ok(()) };
        Err(self.unfinished(machine, 0, "it ends while a copy or a product is in flight", Some(since)))
    }

    #[cold]
    fn unfinished(&self, machine: &Machine<'_>, lane: usize, problem: &'static str, since: Option<LocationId>) -> Stop {
        let since = since.map(|location| Location::new(&machine.program.kernel, location));
        self.stop(machine, lane, FaultKind::MissingWait { problem, since })
    }

    /// A value that the whole workgroup has in common.
    fn word(&self, register: Register) -> u32 {
        self.registers.get(register, 0).bits as u32
    }

    fn stage(&self, machine: &Machine<'_>, panel: Place) -> Stage {
        let bytes = machine.program.kernel.tile(panel.memory).stage_bytes() as usize;
        let start = self.word(panel.index) as usize * bytes;
        Stage { panel: panel.memory, bytes: start..start + bytes }
    }

    fn copy_runs(&mut self, machine: &mut Machine<'_>, to: Place, from: Place, bytes: Register) -> Result<(), Stop> {
        self.access_tile(machine, to, RUN, true)?;
        self.track(machine, to.memory, None, RUN, AccessKind::Write)?;
        let mut starts = Vec::new();
        self.active.each(|lane| starts.push((lane, machine.starts[lane])));
        for &(lane, start) in &starts {
            let (mut run, len) = ([0; RUN], self.registers.get(bytes, lane).bits as usize);
            let first = (self.registers.get(from.index, lane).bits + u64::from(from.offset)) << from.unit_bits;
            self.read_matrix(machine, from.memory, lane, first, &mut run[..len])?;
            self.region(machine, to.memory).write(start, &run);
        }
        let location = self.location(machine);
        self.in_flight.start_copy(to.memory, self.active.clone(), starts, location);
        Ok(())
    }

    /// Reads from a buffer that nothing writes, so no race is possible.
    fn read_matrix(
        &self,
        machine: &Machine<'_>,
        memory: MemoryId,
        lane: usize,
        first: u64,
        to: &mut [u8],
    ) -> Result<(), Stop> {
        if to.is_empty() {
            return Ok(());
        }
        if first + to.len() as u64 > machine.extent(memory).0 as u64 {
            return Err(self.out_of_bounds(machine, memory, lane, first + to.len() as u64 - 1));
        }
        let start = machine.bindings[memory.index()].bytes.start as u64 + first;
        assert!(start.is_multiple_of(RUN as u64), "a card would fault on an asynchronous copy that is not aligned");
        self.region(machine, memory).read(first as usize, to);
        Ok(())
    }

    fn copy_window(
        &mut self,
        machine: &mut Machine<'_>,
        panel: Place,
        matrix: Place,
        window: &[Register],
    ) -> Result<(), Stop> {
        let (stage, shape) = (self.stage(machine, panel), machine.program.kernel.tile(panel.memory));
        if let Some((problem, since)) = self.in_flight.meets(stage.panel, stage.bytes.clone(), true) {
            return Err(self.unfinished(machine, 0, problem, Some(since)));
        }
        machine.starts[0] = stage.bytes.start;
        self.track(machine, stage.panel, Some(&Lanes::new(Mask::of(0..1))), stage.bytes.len(), AccessKind::Write)?;

        let [rows, columns, stride, top, left, is_read] = std::array::from_fn(|at| u64::from(self.word(window[at])));
        let size = u64::from(shape.element.bytes());
        let first = (u64::from(self.word(matrix.index)) + u64::from(matrix.offset)) << matrix.unit_bits;
        let mut line = vec![0; shape.columns as usize * size as usize];
        for row in 0..shape.rows {
            let is_inside = is_read != 0 && top + u64::from(row) < rows;
            let len = if is_inside { columns.saturating_sub(left).min(shape.columns.into()) * size } else { 0 };
            line.fill(0);
            let start = first + ((top + u64::from(row)) * stride + left) * size;
            self.read_matrix(machine, matrix.memory, 0, start, &mut line[..len as usize])?;
            for (run, column) in line.chunks(RUN).zip((0..).step_by(RUN / size as usize)) {
                let at = stage.bytes.start + shape.swizzled_byte(row, column) as usize;
                self.region(machine, stage.panel).write(at, run);
            }
        }
        let location = self.location(machine);
        self.in_flight.start_bulk_copy(stage, location);
        Ok(())
    }

    /// Two readers of the whole stage stand for all: whoever writes it is another than one of them.
    fn track_reads(&mut self, machine: &mut Machine<'_>, stage: &Stage) -> Result<(), Stop> {
        machine.starts[..2].fill(stage.bytes.start);
        self.track(machine, stage.panel, Some(&Lanes::new(Mask::of(0..2))), stage.bytes.len(), AccessKind::Read)
    }

    fn multiply(
        &mut self,
        machine: &mut Machine<'_>,
        mma: Mma,
        places: &[Place],
        slots: &[Register],
    ) -> Result<(), Stop> {
        let stages: Vec<_> = places[1..].iter().map(|&panel| self.stage(machine, panel)).collect();
        for stage in &stages {
            let unfenced = || self.in_flight.unfenced(stage).filter(|_| mma.is_async);
            if let Some((problem, since)) =
                self.in_flight.meets(stage.panel, stage.bytes.clone(), false).or_else(unfenced)
            {
                return Err(self.unfinished(machine, 0, problem, Some(since)));
            }
            self.track_reads(machine, stage)?;
        }
        let (kernel, lanes, sums) = (&machine.program.kernel, machine.program.lanes as u32, places[0].memory);
        let (shape, factor) = (kernel.tile(sums), kernel.tile(stages[0].panel));
        let (depth, columns) = (mma.depth(factor) as usize, shape.columns as usize);
        let right = self.read_panel(machine, &stages[0], mma.is_k_major[1]);
        let left = match stages.get(1) {
            Some(stage) => self.read_panel(machine, stage, !mma.is_k_major[0]),
            None => self.read_slots(TileShape { columns: depth as u32, element: factor.element, ..shape }, slots),
        };
        // A panel is too shallow for products of bytes to add up to more than an `f32` holds exactly.
        let mut product = vec![0.0; shape.rows as usize * columns];
        for (row, left) in product.chunks_mut(columns).zip(left.chunks(depth)) {
            for (x, right) in left.iter().zip(right.chunks(columns)) {
                row.iter_mut().zip(right).for_each(|(sum, y)| *sum += x * y);
            }
        }
        let (region, lane_bytes) = (self.region(machine, sums), machine.extent(sums).1);
        for (lane, slot) in (0..lanes).flat_map(|lane| (0..shape.slots(lanes)).map(move |slot| (lane, slot))) {
            let (row, column) = shape.position(lanes, lane, slot);
            let (term, at) =
                (product[row as usize * columns + column as usize], lane as usize * lane_bytes + slot as usize * 4);
            let mut old = [0; 4];
            if !mma.overwrites {
                region.read(at, &mut old);
            }
            let new = match factor.element {
                Element::Scalar(_) => i32::from_le_bytes(old).wrapping_add(term as i32).to_le_bytes(),
                _ => (f32::from_le_bytes(old) + term).to_le_bytes(),
            };
            region.write(at, &new);
        }
        if mma.is_async {
            let location = self.location(machine);
            self.in_flight.start_product(Product { sums, stages, location });
        }
        Ok(())
    }

    /// A stage's numbers, row by row, or else column by column.
    fn read_panel(&self, machine: &Machine<'_>, stage: &Stage, by_columns: bool) -> Vec<f32> {
        let shape = machine.program.kernel.tile(stage.panel);
        let (mut bytes, size) = (vec![0; stage.bytes.len()], shape.element.bytes() as usize);
        self.region(machine, stage.panel).read(stage.bytes.start, &mut bytes);
        let number = |index: u32| {
            let (row, column) = if by_columns {
                (index % shape.rows, index / shape.rows)
            } else {
                (index / shape.columns, index % shape.columns)
            };
            let at = shape.swizzled_byte(row, column) as usize;
            decode(shape.element, u16::from_le_bytes([bytes[at], bytes[at + size - 1]]))
        };
        (0..shape.rows * shape.columns).map(number).collect()
    }

    /// A tile's numbers, row by row.
    fn read_slots(&self, shape: TileShape, slots: &[Register]) -> Vec<f32> {
        let (mut numbers, lanes) = (vec![0.0; (shape.rows * shape.columns) as usize], self.lanes.len() as u32);
        for (slot, &register) in (0..).zip(slots) {
            for lane in 0..lanes {
                let (row, column) = shape.position(lanes, lane, slot);
                let bits = self.registers.get(register, lane as usize).bits as u16;
                numbers[(row * shape.columns + column) as usize] = decode(shape.element, bits);
            }
        }
        numbers
    }
}

fn decode(element: Element, bits: u16) -> f32 {
    match element {
        Element::F16 => f16::from_bits(bits).to_f32(),
        Element::Bf16 => bf16::from_bits(bits).to_f32(),
        Element::Scalar(_) => (bits as i8).into(),
    }
}
