//! Lowers a subgroup's operations on 64-bit numbers to operations on words, which are all that it has.

use super::{Flow, Lowering};
use crate::types::{IntTy, Ty};
use kernel_ir::{BinaryOp, Op, Operand, Scalar, SubgroupOp, UnaryOp};

/// A subgroup has at most 2^7 lanes, so a word holds their sum of this many bits.
const SUMMED_BITS: u32 = 25;

impl Lowering<'_> {
    /// Any subgroup operation but a ballot, on one scalar.
    pub fn subgroup_scalar(&mut self, op: SubgroupOp, value: Operand) -> Flow<Operand> {
        use SubgroupOp::{ExclusiveScan, InclusiveScan, Reduce};
        let ty = self.scalar_of(value);
        Ok(match (ty.bits(), op) {
            (32, _) | (1, Reduce(_)) => self.subgroup_word(op, value),
            (1, _) => {
                let word = self.unary(UnaryOp::Convert(Scalar::U32), value);
                let word = self.subgroup_word(op, word);
                self.binary(BinaryOp::Equal, word, 1u32.into())
            }
            (
                _,
                Reduce(combine @ (BinaryOp::Add | BinaryOp::Multiply))
                | InclusiveScan(combine)
                | ExclusiveScan(combine),
            ) if combine == BinaryOp::Multiply || ty == Scalar::F64 => self.by_shuffles(op, combine, value)?,
            _ => {
                let bits = self.unary(UnaryOp::Bitcast(Scalar::U64), value);
                let bits = match op {
                    Reduce(BinaryOp::Add) | InclusiveScan(_) | ExclusiveScan(_) => {
                        self.in_pieces(op, bits, SUMMED_BITS)
                    }
                    Reduce(extreme @ (BinaryOp::Min | BinaryOp::Max)) => self.wide_extreme(extreme, bits, ty),
                    _ => self.in_pieces(op, bits, 32),
                };
                self.unary(UnaryOp::Bitcast(ty), bits)
            }
        })
    }

    pub fn ballot(&mut self, vote: Operand) -> [Operand; 4] {
        let results = [(); 4].map(|()| self.kernel.add_value(Scalar::U32));
        self.emit(Op::Subgroup { results: results.to_vec(), op: SubgroupOp::Ballot, value: vote });
        results.map(Operand::from)
    }

    fn subgroup_word(&mut self, op: SubgroupOp, value: Operand) -> Operand {
        let result = self.kernel.add_value(self.scalar_of(value));
        self.emit(Op::Subgroup { results: vec![result], op, value });
        result.into()
    }

    /// Applies an operation to each piece of `width` bits of a `U64`, and adds up the results in their places. The
    /// optimiser drops the pieces that it knows to be zero.
    fn in_pieces(&mut self, op: SubgroupOp, value: Operand, width: u32) -> Operand {
        (0..64).step_by(width as usize).fold(0u64.into(), |whole, shift: u32| {
            let piece = self.word_at(value, shift);
            let piece = self.binary(BinaryOp::And, piece, (u32::MAX >> (32 - width)).into());
            let piece = self.subgroup_word(op, piece);
            self.add_word_at(whole, piece, shift)
        })
    }

    /// The least or the greatest of some bits that stand for a `ty`.
    fn wide_extreme(&mut self, op: BinaryOp, bits: Operand, ty: Scalar) -> Operand {
        let sign = Operand::from(if ty == Scalar::U64 { 0 } else { 1u64 << 63 });
        let ordered = self.mirror_negative_float(bits, ty);
        let key = self.binary(BinaryOp::Xor, ordered, sign);
        // The high words decide, and among the lanes that have the winning one, the low words do.
        let [low, high] = [0, 32].map(|shift| self.word_at(key, shift));
        let best_high = self.subgroup_word(SubgroupOp::Reduce(op), high);
        let competes = self.binary(BinaryOp::Equal, high, best_high);
        let low = self.select(competes, low, if op == BinaryOp::Min { u32::MAX } else { 0 }.into());
        let best_low = self.subgroup_word(SubgroupOp::Reduce(op), low);
        let best_low = self.extend(best_low);
        let best = self.add_word_at(best_low, best_high, 32);
        let ordered = self.binary(BinaryOp::Xor, best, sign);
        self.mirror_negative_float(ordered, ty)
    }

    /// Inverts the magnitude of a negative float, so that its bits sort as a signed integer's do. Doing it twice undoes it.
    fn mirror_negative_float(&mut self, bits: Operand, ty: Scalar) -> Operand {
        if ty != Scalar::F64 {
            return bits;
        }
        let is_positive = self.binary(BinaryOp::Less, bits, (1u64 << 63).into());
        let mask = self.select(is_positive, 0u64.into(), (u64::MAX >> 1).into());
        self.binary(BinaryOp::Xor, bits, mask)
    }

    /// A product, or a sum of floats, does not come apart into words.
    fn by_shuffles(&mut self, op: SubgroupOp, combine: BinaryOp, value: Operand) -> Flow<Operand> {
        let scalar = self.scalar_of(value);
        let ty = if scalar.is_float() { Ty::F64 } else { Ty::Int(IntTy::new(64, scalar.is_signed())) };
        let flags = [
            combine == BinaryOp::Multiply,
            !matches!(op, SubgroupOp::Reduce(_)),
            matches!(op, SubgroupOp::ExclusiveScan(_)),
        ];
        let arguments = [value].into_iter().chain(flags.map(Operand::from)).map(Into::into).collect();
        Ok(self.call_library("combine_lanes", &[&ty], arguments)?.operand(scalar))
    }

    fn word_at(&mut self, value: Operand, shift: u32) -> Operand {
        let shifted = self.binary(BinaryOp::ShiftRight, value, shift.into());
        self.low_word(shifted)
    }

    fn add_word_at(&mut self, whole: Operand, word: Operand, shift: u32) -> Operand {
        let extended = self.extend(word);
        let placed = self.binary(BinaryOp::ShiftLeft, extended, shift.into());
        self.binary(BinaryOp::Add, whole, placed)
    }
}
