//! Alignment analysis: what is known of each address, so that an emitter can use wide accesses.

use crate::abi::Target;
use crate::{Address, Kernel, Operand, Ranges, ValueId};
use rustc_hash::FxHashMap;

/// The bytes in the widest access.
pub const VECTOR_BYTES: u32 = 16;

/// What is known of one address: it is `constant` bytes past a multiple of `align`.
#[derive(Clone, Copy, Debug)]
pub struct Alignment {
    /// A power of two, at most [`VECTOR_BYTES`], that divides the part of the address known only at run time.
    pub align: u32,
    /// The bytes of the address that are known now.
    pub constant: u32,
}

impl Alignment {
    /// Whether the byte `at` past the address is certainly at a multiple of `size`.
    pub fn is(self, at: u32, size: u32) -> bool {
        self.align >= size && self.constant.wrapping_add(at).is_multiple_of(size)
    }

    /// Whether `bytes` from the address are whole aligned items of `size`.
    pub(super) fn tiles(self, bytes: u32, size: u32) -> bool {
        self.is(0, size) && bytes.is_multiple_of(size)
    }

    /// Whether `bytes` from the address hold a whole aligned item of `size`.
    pub(super) fn holds(self, bytes: u32, size: u32) -> bool {
        self.align >= size && self.constant.wrapping_neg() % size + size <= bytes
    }
}

/// The analysis of one kernel. It stays true through later passes, and knows nothing of the values that they add.
#[derive(Clone, Debug)]
pub struct Alignments {
    ranges: Option<Ranges>,
    /// How many values the kernel had.
    values: usize,
    /// The later values that are as aligned as one of those.
    copies: FxHashMap<ValueId, ValueId>,
    /// For each view, whether it may start between two multiples of 16 bytes.
    unaligned: Vec<bool>,
}

impl Alignments {
    pub(super) fn new(kernel: &Kernel, target: &Target) -> Self {
        Self {
            ranges: (!target.validation_only).then(|| Ranges::of(kernel)),
            values: kernel.values.len(),
            copies: FxHashMap::default(),
            unaligned: target.layout.views.iter().map(|view| !view.aligned).collect(),
        }
    }

    /// Notes that a new value is as aligned as another.
    pub(super) fn add_copy(&mut self, copy: ValueId, of: ValueId) {
        self.copies.insert(copy, self.copies.get(&of).copied().unwrap_or(of));
    }

    /// What is known of an address whose scalars take `scalar_bytes` each.
    pub fn of(&self, kernel: &Kernel, address: &Address, scalar_bytes: u32) -> Alignment {
        let unit = kernel.memories[address.memory.index()].unit;
        let (mut align, index) = match address.index {
            Operand::Constant(index) => (VECTOR_BYTES, index.bits as u32),
            value => (self.divisor(value, unit), 0),
        };
        if let Some(true) = self.unaligned.get(address.memory.index()) {
            align = unit;
        }
        let constant = index.wrapping_add(address.offset).wrapping_mul(unit);
        // The whole address is aligned to its scalar, so one part is if the other is.
        let natural = scalar_bytes.min(4);
        if constant.is_multiple_of(natural) {
            align = align.max(natural);
        }
        Alignment { align, constant }
    }

    /// A power of two, at most [`VECTOR_BYTES`], that divides `count * bytes`.
    pub(super) fn divisor(&self, count: Operand, bytes: u32) -> u32 {
        let zeros = match count {
            Operand::Constant(constant) => constant.bits.trailing_zeros(),
            Operand::Value(value) => {
                let value = self.copies.get(&value).copied().unwrap_or(value).into();
                self.ranges_of(value).map_or(0, |ranges| ranges.divisor(value).trailing_zeros())
            }
        };
        (bytes << zeros.min(4)).min(VECTOR_BYTES)
    }

    /// A bound on a `U32`.
    pub(super) fn max(&self, operand: Operand) -> u32 {
        match operand {
            Operand::Constant(constant) => constant.bits as u32,
            value => self.ranges_of(value).map_or(u32::MAX, |ranges| ranges.max(value)),
        }
    }

    fn ranges_of(&self, operand: Operand) -> Option<&Ranges> {
        if matches!(operand, Operand::Value(value) if value.index() < self.values) {
            self.ranges.as_ref()
        } else {
            None
        }
    }
}
