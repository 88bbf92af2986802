//! Loads and stores, and what every access goes through: its bounds, the race checker and the undo log.

use crate::gather::Transfer;
use crate::lanes::Lanes;
use crate::machine::{Machine, Mode, Stop};
use crate::program::{Place, Register};
use crate::race::{Conflict, Touch};
use crate::region::Region;
use crate::workgroup::Workgroup;
use crate::{AccessKind, FaultKind};
use kernel_ir::{MemoryId, MemoryType, Scalar, Space};
use std::cell::Cell;

/// The bytes of a shared or a private memory. They start a cache line, so that vectors do not straddle two.
#[derive(Default)]
pub(crate) struct LocalMemory {
    allocation: Vec<Cell<u8>>,
    start: usize,
}

impl LocalMemory {
    pub fn zeros(len: usize) -> Self {
        let mut allocation = vec![Cell::new(0); len + 63];
        let start = allocation.as_ptr().addr().wrapping_neg() % 64;
        allocation.truncate(start + len);
        Self { allocation, start }
    }

    pub fn clear(&mut self) {
        self.allocation.iter_mut().for_each(|byte| *byte.get_mut() = 0);
    }

    #[inline(always)]
    fn region(&self) -> Region<'_> {
        Region::of_cells(&self.allocation[self.start..])
    }
}

impl Workgroup {
    /// The bytes of a memory. For a private one, those are one lane's copy after another.
    #[inline(always)]
    pub fn region<'r, 'a: 'r>(&'r self, machine: &Machine<'a>, memory: MemoryId) -> Region<'r> {
        match machine.bindings.get(memory.index()) {
            Some(binding) => binding.region,
            None => self.memories[memory.index()].region(),
        }
    }

    pub fn load(
        &mut self,
        machine: &mut Machine<'_>,
        results: &[Register],
        place: &Place,
        cell: MemoryType,
    ) -> Result<(), Stop> {
        let size = usize::from(cell.bytes);
        self.observe(machine, place, results.len() * size, AccessKind::Read)?;
        if (Transfer { workgroup: self, machine, place, instruction: self.next - 1 })
            .load(results, cell.bytes)
            .is_none()
        {
            self.locate(machine, *place, results.len() * size)?;
            let region = self.region(machine, place.memory);
            for (position, &result) in results.iter().enumerate() {
                self.active.each(|lane| {
                    let mut bytes = [0; 8];
                    region.read(machine.starts[lane] + position * size, &mut bytes[..size]);
                    self.registers.set(result, lane, u64::from_le_bytes(bytes));
                });
            }
        }
        match (cell.ty, cell.bytes) {
            (Scalar::Bool, _) => self.extend(results, |byte| (byte != 0).into()),
            (Scalar::I32, 1) => self.extend(results, |byte| byte as i8 as u32),
            (Scalar::I32, 2) => self.extend(results, |half| half as i16 as u32),
            _ => {}
        }
        Ok(())
    }

    /// Turns narrow cells that were extended with zeros into values of their type.
    fn extend(&self, results: &[Register], extend: impl Fn(u32) -> u32) {
        for &result in results {
            match self.registers.uniform(result) {
                Some(bits) => self.registers.fill(result, extend(bits as u32).into()),
                None => self.registers.words(result)[self.active.span()].iter().for_each(|word| word.update(&extend)),
            }
        }
    }

    /// `in_open_loop` says whether it matters if the store changes nothing: only such a loop can be stuck.
    pub fn store(
        &mut self,
        machine: &mut Machine<'_>,
        values: &[Register],
        place: &Place,
        cell: MemoryType,
        in_open_loop: bool,
    ) -> Result<(), Stop> {
        let (size, mut changed) = (usize::from(cell.bytes), !in_open_loop);
        self.observe(machine, place, values.len() * size, AccessKind::Write)?;
        if (Transfer { workgroup: self, machine, place, instruction: self.next - 1 })
            .store(values, cell.bytes, &mut changed)
            .is_none()
        {
            self.locate(machine, *place, values.len() * size)?;
            let region = self.region(machine, place.memory);
            for (position, &value) in values.iter().enumerate() {
                self.active.each(|lane| {
                    let (at, mut old) = (machine.starts[lane] + position * size, [0; 8]);
                    let new = &self.registers.get(value, lane).bits.to_le_bytes()[..size];
                    if !changed {
                        region.read(at, &mut old[..size]);
                        changed = old[..size] != *new;
                    }
                    region.write(at, new);
                });
            }
        }
        machine.changes[place.memory.index()] += u64::from(changed);
        Ok(())
    }

    /// Shows a load or a store to the race checker and the undo log, if either has a use for it.
    #[inline(always)]
    fn observe(
        &mut self,
        machine: &mut Machine<'_>,
        place: &Place,
        bytes: usize,
        kind: AccessKind,
    ) -> Result<(), Stop> {
        // Whatever stores to a buffer can race on it, so this covers all that the undo log needs.
        if machine.undo.is_none() || !machine.can_race(place.memory.index()) {
            return Ok(());
        }
        self.locate(machine, *place, bytes)?;
        self.track(machine, place.memory, None, bytes, kind)
    }

    /// Puts in `machine.starts` where each running lane's access starts, and checks its bounds.
    pub fn locate(&self, machine: &mut Machine<'_>, place: Place, bytes: usize) -> Result<(), Stop> {
        let memory = &machine.program.kernel.memories[place.memory.index()];
        let (size, lane_stride) = machine.extent(place.memory);
        let span = self.active.span();
        let indices = self.registers.source_lanes::<u32>(place.index, &span);
        let start = |index: u32| (u64::from(index) + u64::from(place.offset)).wrapping_mul(memory.unit.into());
        let outside = |index: u32| start(index) + bytes as u64 > size as u64;
        // Lanes that take no part hold anything, so this only says whether to look closer.
        let highest = indices[span.clone()].iter().fold(0, |highest, index| index.get().max(highest));
        if outside(highest)
            && let Some(lane) = self.active.find(|lane| outside(indices[lane].get()))
        {
            return Err(self.out_of_bounds(machine, place.memory, lane, start(indices[lane].get()) + bytes as u64 - 1));
        }
        for ((to, index), lane) in machine.starts[span.clone()].iter_mut().zip(&indices[span.clone()]).zip(span) {
            *to = (start(index.get()) as usize).wrapping_add(lane.wrapping_mul(lane_stride));
        }
        Ok(())
    }

    #[cold]
    pub fn out_of_bounds(&self, machine: &Machine<'_>, id: MemoryId, lane: usize, byte: u64) -> Stop {
        let memory = &machine.program.kernel.memories[id.index()];
        let element = u64::from(memory.element_bytes.max(1));
        let (name, len, index) = (&memory.name, machine.extent(id).0 as u64 / element, byte / element);
        let message = format!("index out of bounds: the len of `{name}` is {len} but the index is {index}");
        self.stop(machine, lane, FaultKind::BadIndex { message, unchecked: true })
    }

    /// Looks for races in the accesses at `machine.starts`, made by `lanes` or else by the running lanes. It must come
    /// before each write, whose bytes it saves in the undo log.
    pub fn track(
        &mut self,
        machine: &mut Machine<'_>,
        memory: MemoryId,
        lanes: Option<&Lanes>,
        bytes: usize,
        kind: AccessKind,
    ) -> Result<(), Stop> {
        let lanes = lanes.unwrap_or(&self.active);
        if let (Some(undo), Some(binding)) = (&mut machine.undo, machine.bindings.get(memory.index()))
            && matches!(kind, AccessKind::Write | AccessKind::AtomicWrite)
        {
            lanes.each(|lane| {
                let start = binding.bytes.start + machine.starts[lane];
                undo.save(&machine.buffers, binding.buffer, start..start + bytes);
            });
        }
        let (workgroup, epoch) = (self.number, self.epoch);
        let touch = |lane| Touch { kind, workgroup, epoch, lane };
        let shadow_of = |memory: MemoryId| machine.bindings.get(memory.index()).and_then(|binding| binding.shadow);
        match machine.mode {
            Mode::Plain => Ok(()),
            Mode::Track => {
                let (shadow, base) = match (shadow_of(memory), &mut self.shadows[memory.index()]) {
                    (Some((shadow, base)), _) => (&mut machine.shadows[shadow], base),
                    (None, Some(shadow)) => (shadow, 0),
                    (None, None) => return Ok(()),
                };
                let Some((lane, into)) = shadow.touch(kind, self.ticket, lanes, (base, &machine.starts, bytes)) else {
                    return Ok(());
                };
                let (location, byte) = (self.location(machine), machine.starts[lane] + into);
                Err(Stop::Conflict(Box::new(Conflict { touch: touch(lane), location, memory, byte })))
            }
            Mode::Watch(later) => {
                let (base, watched) = match (shadow_of(memory), shadow_of(later.memory)) {
                    (Some((this, base)), Some((that, later_base))) if this == that => (base, later_base + later.byte),
                    (None, None) if memory == later.memory && workgroup == later.touch.workgroup => (0, later.byte),
                    _ => return Ok(()),
                };
                let covers = |lane: usize| watched.wrapping_sub(base + machine.starts[lane]) < bytes;
                match lanes.find(|lane| covers(lane) && touch(lane).races_with(&later.touch)) {
                    Some(lane) => Err(Stop::Found(Box::new((touch(lane), self.location(machine))))),
                    None => Ok(()),
                }
            }
        }
    }
}

impl Machine<'_> {
    /// The bytes in a memory, and how far apart the lanes' copies of it are.
    #[inline]
    pub fn extent(&self, memory: MemoryId) -> (usize, usize) {
        match self.program.kernel.memories[memory.index()].space {
            Space::Buffer { .. } => (self.bindings[memory.index()].bytes.len(), 0),
            Space::Shared { bytes, .. } => (bytes as usize, 0),
            Space::Private { bytes } => (bytes as usize, bytes as usize),
        }
    }
}
