//! Random accesses of every width and alignment, each to a part of a memory that its invocation owns.

use super::{Generator, ViewShape, WORKGROUPS};
use crate::BinaryOp::{Add, And, Less, Multiply};
use crate::Scalar::{self, I32, I64, U32, U64};
use crate::{Address, AtomicOp, Builtin, Constant, MemoryId, MemoryType, Op, Operand, Space};

/// The part of a memory that belongs to one invocation.
#[derive(Clone, Copy)]
pub(super) struct Region {
    memory: MemoryId,
    start: Operand,
    unit: u32,
    bytes: u32,
    /// The bytes of its widest scalar.
    widest: u32,
    /// Whether it is accessed by whole vectors alone, as no mix of accesses would be by chance.
    vectors: bool,
    /// The type that most of its atomics have, if it has any.
    atomic: Option<Scalar>,
}

impl Generator {
    /// Adds an input and an output.
    pub(super) fn add_buffer_regions(&mut self) -> Vec<ViewShape> {
        let owner = self.global_index();
        let mut add = |name, writable| {
            let region = self.add_region(name, owner, |_| Space::Buffer { writable, single: false });
            ViewShape { bytes: region.bytes * self.invocations() * WORKGROUPS, align: region.widest }
        };
        let views = vec![add("input", false), add("output", true)];
        self.load_from(self.regions[0]);
        views
    }

    /// Adds a shared and a private memory. No buffer may follow.
    pub(super) fn add_local_regions(&mut self) {
        let (owner, invocations) = (self.b.builtin(Builtin::LocalIndex), self.invocations());
        self.add_region("shared", owner, |bytes| Space::Shared { bytes: bytes * invocations, racy: false });
        self.add_region("private", 0u32.into(), |bytes| Space::Private { bytes });
    }

    pub(super) fn add_words(&mut self, views: &mut Vec<ViewShape>, name: &str, words: u32) -> MemoryId {
        views.push(ViewShape { bytes: 4 * words, align: 4 });
        self.b.buffer(name, true, 4)
    }

    pub(super) fn add_checksums(&mut self, views: &mut Vec<ViewShape>) -> MemoryId {
        self.add_words(views, "checksums", 2 * self.invocations() * WORKGROUPS)
    }

    pub(super) fn store_checksums(&mut self, buffer: MemoryId) {
        self.load_from(self.regions[2]);
        self.observe_variables();
        let owner = self.global_index();
        let address = Address::new(buffer, self.b.binary(Multiply, owner, 2u32));
        let values = self.checksums.iter().flatten().map(|&checksum| self.b.get(checksum)).collect();
        self.b.push(Op::Store { address, cell: MemoryType::U32, values });
    }

    fn add_region(&mut self, name: &str, owner: Operand, space: impl Fn(u32) -> Space) -> Region {
        let unit = self.pick(&[1, 2, 4]);
        let widest = self.pick(&[unit, 4, if self.types.contains(&U64) { 8 } else { 4 }]);
        let vectors = self.chance(4);
        // With an odd length, neighbours share words.
        let bytes = if vectors || self.rng.bool() { 64 } else { 64 + widest };
        let allows_atomics =
            widest >= 4 && matches!(space(0), Space::Buffer { writable: true, .. } | Space::Shared { .. });
        let atomic =
            (allows_atomics && self.chance(3)).then(|| self.pick(&[U32, I32, if widest == 8 { I64 } else { U32 }]));
        let memory = self.b.memory(name, space(bytes), unit);
        let start = self.b.binary(Multiply, owner, bytes / unit);
        let region = Region { memory, start, unit, bytes, widest, vectors, atomic };
        self.regions.push(region);
        region
    }

    pub(super) fn region_access(&mut self) {
        let position = self.rng.usize(..self.regions.len());
        let region = self.regions[position];
        match self.rng.u32(..4) {
            _ if position == 0 => self.load_from(region),
            0 => self.load_from(region),
            1 if region.atomic.is_some() => self.atomics_on(region),
            _ => self.store_to(region),
        }
    }

    /// The address of some consecutive scalars, their type and their number.
    fn consecutive_cells(&mut self, region: Region) -> (Address, MemoryType, u32) {
        // Rust's types keep 64-bit atomics apart from shorter scalars. Here the atomics take the region's last bytes.
        let widest = if region.atomic == Some(I64) { 4 } else { region.widest };
        let bytes = 1 << self.rng.u32(region.unit.ilog2()..=widest.ilog2());
        let ty = self.pick(if bytes == 8 { &[U64, I64] } else { &[U32, I32] });
        let total = if region.vectors { 16 } else { self.pick(&[bytes, bytes, 2 * bytes, 3 * bytes, 16, 24]) };
        (self.address_in(region, bytes), MemoryType { ty, bytes: bytes as u8 }, total / bytes)
    }

    /// An address with room for 24 bytes, or for 16 in a region of vectors.
    fn address_in(&mut self, region: Region, cell_bytes: u32) -> Address {
        let step = |this: &mut Self| if region.vectors { 16 } else { this.pick(&[cell_bytes, cell_bytes.max(4), 16]) };
        let (index_step, offset_step) = (step(self), step(self));
        let mut index = region.start;
        if self.rng.bool() {
            let value = self.value(U32);
            let steps = self.b.binary(And, value, (16 / index_step).max(2) - 1);
            let units = self.b.binary(Multiply, steps, index_step / region.unit);
            index = self.b.binary(Add, index, units);
        }
        let offset = self.rng.u32(..=24 / offset_step) * offset_step / region.unit;
        // The guard is true, but the emitter cannot know that.
        let guard = if self.chance(4) { self.b.binary(Less, index, 1u32 << 20) } else { true.into() };
        Address { memory: region.memory, index, offset, guard }
    }

    fn load_from(&mut self, region: Region) {
        let (address, cell, count) = self.consecutive_cells(region);
        let values = self.load_cells(address, cell, count);
        self.observe(&values);
    }

    fn store_to(&mut self, region: Region) {
        let (address, cell, count) = self.consecutive_cells(region);
        let (input, bytes) = (self.regions[0], u32::from(cell.bytes));
        // An emitter may move a copy's words without taking them apart.
        let values = if (input.unit..=input.widest).contains(&bytes) && self.rng.bool() {
            let from = self.address_in(input, bytes);
            let (copied, condition, other) = (self.load_cells(from, cell, count), self.coin(2), self.stored(cell.ty));
            let choose = |value| self.b.select(condition, value, other);
            if self.rng.bool() { copied } else { copied.into_iter().map(choose).collect() }
        } else {
            (0..count).map(|_| self.stored(cell.ty)).collect()
        };
        self.b.push(Op::Store { address, cell, values });
    }

    fn stored(&mut self, ty: Scalar) -> Operand {
        if self.chance(8) { Constant::new(ty, self.rng.u64(..)).into() } else { self.scrambled(ty) }
    }

    fn atomics_on(&mut self, region: Region) {
        use AtomicOp::*;
        let ty = match region.atomic {
            Some(I64) if region.bytes > 64 => self.pick(&[I64, U64]),
            Some(I32) => I32,
            _ => self.pick(&[U32, I32]),
        };
        let address = match ty.bits() {
            64 => Address { offset: 64 / region.unit, ..Address::new(region.memory, region.start) },
            _ => self.address_in(region, 4),
        };
        for _ in 0..3 {
            let value = self.stored(ty);
            let expected = if self.rng.bool() { value } else { Constant::new(ty, 0).into() };
            let op = self.pick(&[Load, Store, Swap, Add, Subtract, And, Or, Xor, Min, Max, CompareExchange(expected)]);
            let old = self.b.atomic(op, address, value);
            if op != Store {
                self.observe(&[old]);
            }
        }
    }
}
