//! Usage analysis: the types and widths of the accesses to each memory.

use super::{Alignments, VECTOR_BYTES};
use crate::{Address, Kernel, MemoryType, Op, Operand, Scalar, Type, walk};

/// A set of the ways in which a memory is used.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Uses(u32);

impl Uses {
    /// A store or an atomic operation. Even an atomic load needs a read-write binding.
    pub const WRITE: Self = Self(1);
    /// An access holds 16 aligned bytes.
    pub const WIDE: Self = Self(1 << 1);
    /// An access holds 8 aligned bytes.
    pub const HALF_WIDE: Self = Self(1 << 2);
    /// A store covers only part of 16 aligned bytes.
    pub const NARROW_STORE: Self = Self(1 << 3);
    /// A store covers only part of a word.
    pub const PARTIAL_STORE: Self = Self(1 << 4);
    /// Plain accesses to single bytes.
    pub const BYTES: Self = Self(1 << 5);
    /// Plain accesses to scalars that are neither `i32` nor `f32`.
    pub const OTHER_CELLS: Self = Self(1 << 6);
    /// Plain accesses to `i32`.
    pub const I32_CELLS: Self = Self(1 << 7);
    /// Plain accesses to `f32`.
    pub const F32_CELLS: Self = Self(1 << 8);
    /// Atomic operations on `u32`.
    pub const U32_ATOMICS: Self = Self(1 << 9);
    /// Atomic operations on `i32`.
    pub const I32_ATOMICS: Self = Self(1 << 10);
    /// Atomic operations on `f32`.
    pub const F32_ATOMICS: Self = Self(1 << 11);
    /// Atomic operations on `u64`.
    pub const U64_ATOMICS: Self = Self(1 << 12);
    /// Atomic operations on `i64`.
    pub const I64_ATOMICS: Self = Self(1 << 13);
    /// Cooperative matrices of `f16`.
    pub const F16_MATRICES: Self = Self(1 << 14);
    /// Cooperative matrices of `f32`.
    pub const F32_MATRICES: Self = Self(1 << 15);
    /// Accesses to scalars of under 8 bytes, atomic or not.
    pub const SHORT_CELLS: Self = Self(1 << 16);

    /// What an operation on tiles does to each of its memories, as far as their layout goes.
    const WHOLE_WORDS: Self = Self(Self::OTHER_CELLS.0 | Self::SHORT_CELLS.0);
    /// Plain accesses of any type.
    pub const CELLS: Self = Self(Self::OTHER_CELLS.0 | Self::I32_CELLS.0 | Self::F32_CELLS.0);
    /// Atomic operations on 32 bits.
    pub const ATOMICS: Self = Self(Self::U32_ATOMICS.0 | Self::I32_ATOMICS.0 | Self::F32_ATOMICS.0);
    /// Atomic operations on 64 bits.
    pub const INT64_ATOMICS: Self = Self(Self::U64_ATOMICS.0 | Self::I64_ATOMICS.0);
    /// Cooperative matrices of either type.
    pub const MATRICES: Self = Self(Self::F16_MATRICES.0 | Self::F32_MATRICES.0);

    /// Whether this set has any of the uses in `of`.
    pub fn any(self, of: Self) -> bool {
        self.0 & of.0 != 0
    }

    /// The uses in this set that are also in `kinds`.
    pub fn among(self, kinds: Self) -> Self {
        Self(self.0 & kinds.0)
    }

    /// Adds uses.
    pub fn add(&mut self, more: Self) {
        self.0 |= more.0;
    }

    /// Whether the memory is reached as words or narrower scalars. A shading language keeps those in one array. If the
    /// memory has 64-bit atomics, it keeps all the 8-byte scalars in another, of the same size.
    pub fn has_words(self) -> bool {
        self.any(Self::SHORT_CELLS)
            || self.any(Self::MATRICES)
            || (self.any(Self::CELLS) && !self.any(Self::INT64_ATOMICS))
    }

    /// The type of all its plain accesses, if that is `F32` or `I32` and it has no atomics, and otherwise `U32`.
    pub fn word_type(self) -> Scalar {
        match self.among(Self::CELLS) {
            _ if self.any(Self::ATOMICS) => Scalar::U32,
            Self::F32_CELLS => Scalar::F32,
            Self::I32_CELLS => Scalar::I32,
            _ => Scalar::U32,
        }
    }

    fn add_if(&mut self, condition: bool, more: Self) {
        self.0 |= more.0 * u32::from(condition);
    }
}

/// How each of a kernel's memories is used.
pub(super) fn memory_uses(kernel: &Kernel, alignments: &Alignments) -> Vec<Uses> {
    let mut all = vec![Uses::default(); kernel.memories.len()];
    walk(&kernel.body, &mut |statement| {
        if let Op::Tile { addresses, .. } = &statement.op {
            addresses.iter().for_each(|address| all[address.memory.index()].add(Uses::WHOLE_WORDS));
        }
        let Some(address) = statement.op.address() else { return };
        let plain = |cell, count, writes| plain_uses(kernel, alignments, address, cell, count, writes);
        let mut uses = match statement.op {
            Op::Load { ref results, cell, .. } => plain(cell, results.len(), false),
            Op::Store { ref values, cell, .. } => plain(cell, values.len(), true),
            Op::Atomic { result, .. } => atomic_uses(kernel.scalar_of(result.into())),
            Op::MatrixLoad { result, .. } => matrix_uses(kernel, result.into()),
            Op::MatrixStore { value, .. } => matrix_uses(kernel, value),
            ref other => unreachable!("the usage analysis does not know the access {other:?}"),
        };
        uses.add_if(statement.op.effects().writes_memory(), Uses::WRITE);
        all[address.memory.index()].add(uses);
    });
    all
}

fn plain_uses(
    kernel: &Kernel,
    alignments: &Alignments,
    address: &Address,
    cell: MemoryType,
    count: usize,
    writes: bool,
) -> Uses {
    let cell_bytes = u32::from(cell.bytes);
    let (alignment, bytes) = (alignments.of(kernel, address, cell_bytes), cell_bytes * count as u32);
    let mut uses = match (cell.ty, cell.bytes) {
        (Scalar::F32, 4) => Uses::F32_CELLS,
        (Scalar::I32, 4) => Uses::I32_CELLS,
        _ => Uses::OTHER_CELLS,
    };
    uses.add_if(cell.bytes == 1, Uses::BYTES);
    uses.add_if(cell.bytes < 8, Uses::SHORT_CELLS);
    uses.add_if(alignment.holds(bytes, VECTOR_BYTES), Uses::WIDE);
    uses.add_if(alignment.holds(bytes, VECTOR_BYTES / 2), Uses::HALF_WIDE);
    uses.add_if(writes && !alignment.tiles(bytes, VECTOR_BYTES), Uses::NARROW_STORE);
    uses.add_if(writes && cell.bytes < 4 && !alignment.tiles(bytes, 4), Uses::PARTIAL_STORE);
    uses
}

fn atomic_uses(ty: Scalar) -> Uses {
    let mut uses = match ty {
        Scalar::I32 => Uses::I32_ATOMICS,
        Scalar::F32 => Uses::F32_ATOMICS,
        Scalar::U64 | Scalar::F64 => Uses::U64_ATOMICS,
        Scalar::I64 => Uses::I64_ATOMICS,
        Scalar::U32 | Scalar::Bool => Uses::U32_ATOMICS,
    };
    uses.add(Uses::WRITE);
    uses.add_if(ty.bits() == 32, Uses::SHORT_CELLS);
    uses
}

fn matrix_uses(kernel: &Kernel, matrix: Operand) -> Uses {
    if matches!(kernel.type_of(matrix), Type::Matrix(ty) if ty.half) { Uses::F16_MATRICES } else { Uses::F32_MATRICES }
}
