//! Takes 8-bit and 16-bit scalars out of words, and packs them again. Scalars that are stored in the order in which they
//! were loaded are stored as the word that they came from.

use crate::builder::Value;
use crate::emitter::Emitter;
use kernel_ir::{MemoryType, Scalar, UnaryOp};

/// Where a narrow value came from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Origin {
    /// `bytes` bytes of a word, from the byte `at`.
    Part { word: Value, at: u32, bytes: u32 },
    /// A choice between two values, one of which has an origin.
    Choice { condition: Value, accept: Value, reject: Value },
}

impl Emitter<'_> {
    /// The cell at the byte `at` of a scalar that is at least as wide.
    pub fn unpack(&mut self, word: Value, at: u32, cell: MemoryType) -> Value {
        let bytes = u32::from(cell.bytes);
        if bytes >= 4 {
            return self.b.bitcast(word, cell.ty);
        }
        let word = self.b.bitcast(word, Scalar::U32);
        let (shift, bits) = (8 * at, 8 * bytes);
        let value = if cell.ty.is_signed() {
            let top = self.b.shift_left(word, 32 - shift - bits);
            let top = self.b.bitcast(top, cell.ty);
            self.b.shift_right(top, 32 - bits)
        } else {
            let low = self.b.shift_right(word, shift);
            let value = if shift + bits == 32 { low } else { self.b.and(low, (1u32 << bits) - 1) };
            if cell.ty == Scalar::Bool {
                return self.b.of_words(&[value], Scalar::Bool);
            }
            value
        };
        if value.bits().is_none() {
            self.own.origins.insert(value, Origin::Part { word, at, bytes });
        }
        value
    }

    /// The low `bytes` of each part, side by side in a `U32` whose other bits are zero. A lone word keeps its type.
    pub fn pack(&mut self, parts: &[Value], bytes: u32) -> Value {
        if bytes == 4 {
            return parts[0];
        }
        if parts.len() as u32 * bytes == 4
            && let Some(word) = self.repack(parts, bytes)
        {
            return word;
        }
        let mut word = Value::zero(Scalar::U32);
        for (shift, &part) in (0u32..).step_by(8 * bytes as usize).zip(parts) {
            let mut part = self.b.bitcast(part, Scalar::U32);
            if shift + 8 * bytes < 32 {
                part = self.b.and(part, (1u32 << (8 * bytes)) - 1);
            }
            let part = self.b.shift_left(part, shift);
            word = self.b.or(word, part);
        }
        word
    }

    fn repack(&mut self, parts: &[Value], bytes: u32) -> Option<Value> {
        let origins: Vec<_> = parts.iter().map(|part| self.own.origins.get(part).copied()).collect::<Option<_>>()?;
        match origins[0] {
            Origin::Part { word, .. } => {
                let in_order = (0..).map(|n| Origin::Part { word, at: n * bytes, bytes });
                origins.iter().zip(in_order).all(|(found, wanted)| *found == wanted).then_some(word)
            }
            Origin::Choice { condition: first, .. } => {
                let sides = origins.iter().map(|origin| match *origin {
                    Origin::Choice { condition, accept, reject } if condition == first => Some((accept, reject)),
                    _ => None,
                });
                let (accept, reject): (Vec<_>, Vec<_>) = sides.collect::<Option<_>>()?;
                let (accept, reject) = (self.pack(&accept, bytes), self.pack(&reject, bytes));
                Some(self.b.select(first, accept, reject))
            }
        }
    }

    /// A select that keeps track of narrow values.
    pub fn choose(&mut self, condition: Value, accept: Value, reject: Value) -> Value {
        let value = self.b.select(condition, accept, reject);
        // One level only: packing visits both sides of each choice.
        let is_part = |side| matches!(self.own.origins.get(&side), Some(Origin::Part { .. }));
        if value != accept && value != reject && (is_part(accept) || is_part(reject)) {
            self.own.origins.insert(value, Origin::Choice { condition, accept, reject });
        }
        value
    }

    pub fn half_to_float(&mut self, bits: Value) -> Value {
        match self.own.origins.get(&bits) {
            Some(&Origin::Part { word, at, bytes: 2 }) => self.b.half_to_float(word, at / 2),
            _ => self.b.unary(UnaryOp::HalfToFloat, bits),
        }
    }
}
