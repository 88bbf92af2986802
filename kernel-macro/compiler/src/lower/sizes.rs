//! The edge between `usize`, which has 64 bits, and the words in which a GPU counts lengths, addresses and iterations.

use super::Lowering;
use kernel_ir::{BinaryOp, Block, CheckKind, Label, Message, Op, Operand, Piece, Scalar, UnaryOp, ValueId, walk};

impl Lowering<'_> {
    /// A `U32` as a `usize`.
    pub fn extend(&mut self, word: Operand) -> Operand {
        let size = self.unary(UnaryOp::Convert(Scalar::U64), word);
        if let Operand::Value(size) = size {
            self.extended.resize(size.index(), None);
            self.extended.push(Some(word));
        }
        size
    }

    /// The `U32` that a `U64` plainly equals. Working on that leaves the optimiser less to do.
    pub fn unextended(&self, size: Operand) -> Option<Operand> {
        match size {
            Operand::Value(size) if size.index() < self.extended.len() => self.extended[size.index()],
            Operand::Constant(size) if matches!(size.ty, Scalar::U64) && size.bits >> 32 == 0 => {
                Some((size.bits as u32).into())
            }
            _ => None,
        }
    }

    /// The low word of a `usize`. That is all of one that is known to be in range, or whose access is guarded.
    pub fn low_word(&mut self, size: Operand) -> Operand {
        self.unextended(size).unwrap_or_else(|| self.unary(UnaryOp::Convert(Scalar::U32), size))
    }

    /// Compares a `usize` with a length, which is a `U32`.
    pub fn compare_with_len(&mut self, op: BinaryOp, size: Operand, len: Operand) -> Operand {
        let (size, len) = self.unextended(size).map_or_else(|| (size, self.extend(len)), |word| (word, len));
        self.binary(op, size, len)
    }

    /// Emits a `For` whose count is a `usize`, although its index is a `U32`.
    ///
    /// A loop that is too long for that panics before it starts. One that may be left early runs as far as it can first.
    pub fn emit_counted_loop(&mut self, label: Label, index: ValueId, count: Operand, body: Block) {
        if let Some(count) = self.unextended(count) {
            return self.emit(Op::For { label, index, count, body });
        }
        let (most, mut may_leave) = (Operand::from(u64::from(u32::MAX)), false);
        // Labels are given out in order, so an earlier one is outside the loop.
        walk(&body, &mut |statement| may_leave |= matches!(statement.op, Op::Break(target) if target.0 < label.0));
        let fits = self.binary(BinaryOp::LessEqual, count, most);
        let check = |this: &mut Self| {
            let text =
                "a counted loop in a kernel must have fewer than 2^32 iterations: use `start..` or a `while` loop";
            this.check(fits, CheckKind::Panic, || Message { pieces: vec![Piece::Text(text.to_owned())] }, Vec::new());
        };
        let count = if may_leave {
            self.binary(BinaryOp::Min, count, most)
        } else {
            check(self);
            self.select(fits, count, 0u64.into())
        };
        let count = self.low_word(count);
        self.emit(Op::For { label, index, count, body });
        if may_leave {
            check(self);
        }
    }
}
