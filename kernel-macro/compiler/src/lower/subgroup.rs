//! Lowers a subgroup's operations on `usize` and other wide numbers to operations on words, which are all that it has.

use super::{Flow, Lowering};
use kernel_ir::{BinaryOp, Builtin, Expression, Op, Operand, Scalar, SubgroupOp, UnaryOp};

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
            (_, Reduce(BinaryOp::Add) | InclusiveScan(BinaryOp::Add) | ExclusiveScan(BinaryOp::Add)) => {
                self.in_pieces(op, value, SUMMED_BITS)
            }
            (_, Reduce(BinaryOp::Multiply) | InclusiveScan(_) | ExclusiveScan(_)) => self.wide_product(op, value)?,
            (_, Reduce(extreme @ (BinaryOp::Min | BinaryOp::Max))) => self.wide_extreme(extreme, value),
            _ => {
                let bits = self.unary(UnaryOp::Bitcast(Scalar::U64), value);
                let bits = self.in_pieces(op, bits, 32);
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

    /// The high words decide, and among the lanes that have the winning one, the low words do.
    fn wide_extreme(&mut self, op: BinaryOp, value: Operand) -> Operand {
        let [low, high] = [0, 32].map(|shift| self.word_at(value, shift));
        let best_high = self.subgroup_word(SubgroupOp::Reduce(op), high);
        let competes = self.binary(BinaryOp::Equal, high, best_high);
        let low = self.select(competes, low, if op == BinaryOp::Min { u32::MAX } else { 0 }.into());
        let best_low = self.subgroup_word(SubgroupOp::Reduce(op), low);
        let best_low = self.extend(best_low);
        self.add_word_at(best_low, best_high, 32)
    }

    /// A product does not come apart into words, so each lane fetches the factors one by one.
    fn wide_product(&mut self, op: SubgroupOp, value: Operand) -> Flow<Operand> {
        let (present, product) = (self.ballot(true.into()), self.kernel.add_variable("", Scalar::U64));
        let [own_lane, size] = [Builtin::SubgroupLane, Builtin::SubgroupSize]
            .map(|builtin| self.define(Scalar::U32, Expression::Builtin(builtin)));
        let size = self.extend(size);
        self.emit(Op::Set(product, 1u64.into()));
        self.counted_loop(size, |this, lane| {
            let word = (1..4).fold(present[0], |word, position: u32| {
                let is_earlier = this.binary(BinaryOp::Less, lane, (32 * position).into());
                this.select(is_earlier, word, present[position as usize])
            });
            let bit = this.binary(BinaryOp::ShiftRight, word, lane);
            let bit = this.binary(BinaryOp::And, bit, 1u32.into());
            let is_present = this.binary(BinaryOp::Equal, bit, 1u32.into());
            this.when(is_present, |this| {
                let counts = match op {
                    SubgroupOp::InclusiveScan(_) => this.binary(BinaryOp::LessEqual, lane, own_lane),
                    SubgroupOp::ExclusiveScan(_) => this.binary(BinaryOp::Less, lane, own_lane),
                    _ => true.into(),
                };
                let factor = this.in_pieces(SubgroupOp::Shuffle(lane), value, 32);
                let (factor, so_far) = (this.select(counts, factor, 1u64.into()), this.get(product));
                let next = this.binary(BinaryOp::Multiply, so_far, factor);
                this.emit(Op::Set(product, next));
                Ok(())
            })
        })?;
        Ok(self.get(product))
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
