//! Random assertions, and accesses whose indices are checked and may well be out of range.

use super::Generator;
use crate::BinaryOp::{And, Multiply};
use crate::Scalar::{F32, I32, I64, U32, U64};
use crate::{Address, CheckKind, MemoryId, MemoryType, Op, Operand, Space};

pub(super) const SHARED_WORDS: u32 = 40;
const ARRAY_BYTES: u32 = 24;

#[derive(Clone, Copy)]
pub(super) struct Memories {
    buffer: MemoryId,
    buffer_len: Operand,
    shared: MemoryId,
    arrays: [MemoryId; 2],
    /// What most accesses to the first array use. Were all mixed, it could never become variables.
    narrow: MemoryType,
}

impl Generator {
    pub(super) fn add_checked_memories(&mut self) {
        let buffer = self.b.buffer("data", self.rng.bool(), 4);
        let buffer_len = self.b.length(buffer);
        let shared = self.b.memory("tile", Space::Shared { bytes: 4 * SHARED_WORDS, racy: false }, 4);
        let arrays = ["narrow", "wide"].map(|name| self.b.memory(name, Space::Private { bytes: ARRAY_BYTES }, 1));
        let (ty, bytes) = self.pick(&[(U32, 1), (I32, 1), (I32, 2)]);
        self.visible.push(buffer_len);
        self.checked = Some(Memories { buffer, buffer_len, shared, arrays, narrow: MemoryType { ty, bytes } });
    }

    pub(super) fn assertion(&mut self) {
        let (condition, argument) = (self.condition(), self.operand(U32));
        self.b.check(CheckKind::Panic, condition, &[argument]);
    }

    /// Stores at an index if the kernel may panic, and otherwise only observes it.
    pub(super) fn use_as_index(&mut self, index: Operand) {
        let Some(memories) = self.checked else { return self.observe(&[index]) };
        let address = self.b.checked_address(memories.shared, index, SHARED_WORDS);
        self.b.store(address, MemoryType::U32, 1u32);
    }

    pub(super) fn checked_access(&mut self) {
        let memories = self.checked.expect("the kernel may panic");
        let (address, cell, cells) = match self.rng.usize(..4) {
            0 => {
                let index = self.operand(U32);
                (self.b.checked_address(memories.buffer, index, memories.buffer_len), MemoryType::U32, 1)
            }
            1 => {
                let index = self.expression(U32);
                (self.b.checked_address(memories.shared, index, SHARED_WORDS), MemoryType::U32, 1)
            }
            array => {
                let cell = match self.rng.u32(..16) {
                    2.. if array == 2 => memories.narrow,
                    0 => MemoryType::of(self.pick(&[U64, I64])),
                    _ => MemoryType::of(self.pick(&[U32, U32, I32, I32, F32])),
                };
                let cells = self.rng.u32(1..=2);
                (self.array_address(memories.arrays[array - 2], cell.bytes.into(), cells), cell, cells)
            }
        };
        let space = self.b.kernel.memories[address.memory.index()].space;
        if self.rng.bool() && !matches!(space, Space::Buffer { writable: false, .. }) {
            let values = (0..cells).map(|_| self.operand(cell.ty)).collect();
            self.b.push(Op::Store { address, cell, values });
        } else {
            let values = self.load_cells(address, cell, cells);
            self.visible.extend(values);
        }
    }

    fn array_address(&mut self, array: MemoryId, cell_bytes: u32, cells: u32) -> Address {
        let index = if self.chance(6) { self.value(U32) } else { self.rng.u32(..7).into() };
        let mut address = self.b.checked_address(array, index, ARRAY_BYTES / cell_bytes + 1 - cells);
        address.index = self.b.binary(Multiply, index, cell_bytes);
        if self.chance(4) {
            let outer = self.condition();
            address.guard = self.b.binary(And, outer, address.guard);
        }
        address
    }

    pub(super) fn load_cells(&mut self, address: Address, cell: MemoryType, count: u32) -> Vec<Operand> {
        let results: Vec<_> = (0..count).map(|_| self.b.kernel.add_value(cell.ty)).collect();
        self.b.push(Op::Load { results: results.clone(), address, cell });
        results.into_iter().map(Operand::from).collect()
    }
}
