//! Loads, stores and atomic operations.

use crate::lanes::Lanes;
use crate::machine::{Binding, Machine, Mode, Stop};
use crate::program::{Place, Register};
use crate::race::{Conflict, Touch};
use crate::workgroup::Workgroup;
use crate::{AccessKind, Bytes, FaultKind};
use kernel_ir::{AtomicOp, BinaryOp, Constant, MemoryId, MemoryType, Scalar, Space};

type Words = [std::cell::Cell<u32>];

impl Workgroup {
    pub fn load(
        &mut self,
        machine: &mut Machine<'_, '_>,
        results: &[Register],
        place: Place,
        cell: MemoryType,
    ) -> Result<(), Stop> {
        self.access(machine, place, results.len() * usize::from(cell.bytes), AccessKind::Read)?;
        let mut bytes = readable(&machine.bindings, machine.buffers, &self.memories, place.memory);
        let (lanes, starts) = (&self.active, &machine.starts[..]);
        // The halves of a 64-bit cell are as two cells of 32 bits.
        for words in results.iter().flat_map(|&result| self.registers.words(result).chunks(machine.program.lanes)) {
            match (cell.bytes, cell.ty) {
                (1, Scalar::Bool) => gather(lanes, starts, bytes, words, |[byte]| (byte != 0).into()),
                (1, Scalar::I32) => gather(lanes, starts, bytes, words, |cell| i8::from_le_bytes(cell) as u32),
                (1, _) => gather(lanes, starts, bytes, words, |[byte]| byte.into()),
                (2, Scalar::I32) => gather(lanes, starts, bytes, words, |cell| i16::from_le_bytes(cell) as u32),
                (2, _) => gather(lanes, starts, bytes, words, |cell| u16::from_le_bytes(cell).into()),
                _ => gather(lanes, starts, bytes, words, u32::from_le_bytes),
            }
            bytes = &bytes[cell.bytes.min(4).into()..];
        }
        Ok(())
    }

    pub fn store(
        &mut self,
        machine: &mut Machine<'_, '_>,
        values: &[Register],
        place: Place,
        cell: MemoryType,
    ) -> Result<(), Stop> {
        self.access(machine, place, values.len() * usize::from(cell.bytes), AccessKind::Write)?;
        let mut bytes = writable(&machine.bindings, machine.buffers, &mut self.memories, place.memory);
        let (lanes, starts) = (&self.active, &machine.starts[..]);
        let mut changed = false;
        for words in values.iter().flat_map(|&value| self.registers.words(value).chunks(machine.program.lanes)) {
            changed |= match cell.bytes {
                1 => scatter(lanes, starts, bytes, words, |word| [word as u8]),
                2 => scatter(lanes, starts, bytes, words, |word| (word as u16).to_le_bytes()),
                _ => scatter(lanes, starts, bytes, words, u32::to_le_bytes),
            };
            bytes = &mut bytes[cell.bytes.min(4).into()..];
        }
        machine.changes[place.memory.index()] += u64::from(changed);
        Ok(())
    }

    pub fn atomic(
        &mut self,
        machine: &mut Machine<'_, '_>,
        result: Register,
        op: AtomicOp,
        place: Place,
        [value, expected]: [Register; 2],
    ) -> Result<(), Stop> {
        let size = result.ty.bits() as usize / 8;
        let kind = if op == AtomicOp::Load { AccessKind::AtomicRead } else { AccessKind::AtomicWrite };
        self.access(machine, place, size, kind)?;
        let read = |cell: &[u8]| match *cell {
            [a, b, c, d] => u32::from_le_bytes([a, b, c, d]).into(),
            _ => u64::from_le_bytes(cell.try_into().expect("an atomic has 4 or 8 bytes")),
        };
        if op == AtomicOp::Load {
            let bytes = readable(&machine.bindings, machine.buffers, &self.memories, place.memory);
            self.active.each(|lane| self.registers.set(result, lane, read(&bytes[machine.starts[lane]..][..size])));
            return Ok(());
        }
        let bytes = writable(&machine.bindings, machine.buffers, &mut self.memories, place.memory);
        let mut changed = false;
        let apply = |lane: usize| {
            let cell = &mut bytes[machine.starts[lane]..][..size];
            let (old, value) = (Constant { ty: result.ty, bits: read(cell) }, self.registers.get(value, lane));
            let new = match op {
                AtomicOp::CompareExchange(_) if old != self.registers.get(expected, lane) => old,
                AtomicOp::Load => old,
                AtomicOp::Store | AtomicOp::Swap | AtomicOp::CompareExchange(_) => value,
                AtomicOp::Add => BinaryOp::Add.apply(old, value),
                AtomicOp::Subtract => BinaryOp::Subtract.apply(old, value),
                AtomicOp::And => BinaryOp::And.apply(old, value),
                AtomicOp::Or => BinaryOp::Or.apply(old, value),
                AtomicOp::Xor => BinaryOp::Xor.apply(old, value),
                AtomicOp::Min => BinaryOp::Min.apply(old, value),
                AtomicOp::Max => BinaryOp::Max.apply(old, value),
            };
            changed |= new.bits != old.bits;
            cell.copy_from_slice(&new.bits.to_le_bytes()[..size]);
            self.registers.set(result, lane, old.bits);
        };
        match &mut machine.random {
            // A GPU serves lanes in any order.
            Some(random) if self.active.count() > 1 => {
                let mut order = Vec::with_capacity(self.active.count());
                self.active.each(|lane| order.push(lane));
                random.shuffle(&mut order);
                order.into_iter().for_each(apply);
            }
            _ => self.active.each(apply),
        }
        machine.changes[place.memory.index()] += u64::from(changed);
        Ok(())
    }

    /// Works out where each running lane's access starts, and checks its bounds and whether it races.
    fn access(
        &mut self,
        machine: &mut Machine<'_, '_>,
        place: Place,
        bytes: usize,
        kind: AccessKind,
    ) -> Result<(), Stop> {
        let memory = &machine.program.kernel.memories[place.memory.index()];
        let (size, lane_stride) = machine.extent(place.memory);
        let (indices, span) = (self.registers.words(place.index), self.active.span());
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
        self.track(machine, place.memory, None, bytes, kind)
    }

    #[cold]
    pub fn out_of_bounds(&self, machine: &Machine<'_, '_>, id: MemoryId, lane: usize, byte: u64) -> Stop {
        let memory = &machine.program.kernel.memories[id.index()];
        let element = u64::from(memory.element_bytes.max(1));
        let (name, len, index) = (&memory.name, machine.extent(id).0 as u64 / element, byte / element);
        let message = format!("index out of bounds: the len of `{name}` is {len} but the index is {index}");
        self.stop(machine, lane, FaultKind::BadIndex { message, unchecked: true })
    }

    /// Looks for races in the accesses at `machine.starts`, made by `lanes` or else by the running lanes.
    pub fn track(
        &mut self,
        machine: &mut Machine<'_, '_>,
        memory: MemoryId,
        lanes: Option<&Lanes>,
        bytes: usize,
        kind: AccessKind,
    ) -> Result<(), Stop> {
        let lanes = lanes.unwrap_or(&self.active);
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

impl Machine<'_, '_> {
    /// The bytes in a memory, and how far apart the lanes' copies of it are.
    pub fn extent(&self, memory: MemoryId) -> (usize, usize) {
        match self.program.kernel.memories[memory.index()].space {
            Space::Buffer { .. } => (self.bindings[memory.index()].bytes.len(), 0),
            Space::Shared { bytes, .. } => (bytes as usize, 0),
            Space::Private { bytes } => (bytes as usize, bytes as usize),
        }
    }
}

pub(crate) fn readable<'a>(
    bindings: &[Binding],
    buffers: &'a [Bytes<'_>],
    memories: &'a [Vec<u8>],
    memory: MemoryId,
) -> &'a [u8] {
    match bindings.get(memory.index()) {
        Some(binding) => &buffers[binding.buffer].get()[binding.bytes.clone()],
        None => &memories[memory.index()],
    }
}

pub(crate) fn writable<'a>(
    bindings: &[Binding],
    buffers: &'a mut [Bytes<'_>],
    memories: &'a mut [Vec<u8>],
    memory: MemoryId,
) -> &'a mut [u8] {
    match bindings.get(memory.index()) {
        Some(binding) => &mut buffers[binding.buffer].get_mut()[binding.bytes.clone()],
        None => &mut memories[memory.index()],
    }
}

fn gather<const N: usize>(lanes: &Lanes, starts: &[usize], bytes: &[u8], to: &Words, decode: impl Fn([u8; N]) -> u32) {
    lanes.each(|lane| to[lane].set(decode(*bytes[starts[lane]..].first_chunk().expect("its bounds were checked"))));
}

/// Gives whether any byte changed.
fn scatter<const N: usize>(
    lanes: &Lanes,
    starts: &[usize],
    bytes: &mut [u8],
    from: &Words,
    encode: impl Fn(u32) -> [u8; N],
) -> bool {
    let mut changed = false;
    lanes.each(|lane| {
        let (cell, new) = (bytes[starts[lane]..].first_chunk_mut().expect("its bounds were checked"), from[lane].get());
        changed |= *cell != encode(new);
        *cell = encode(new);
    });
    changed
}
