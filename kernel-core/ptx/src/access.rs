//! Plain loads and stores, each as the fewest instructions that its alignment allows.

use crate::code::{Only, Value, Vector, instruction};
use crate::emitter::Emitter;
use kernel_ir::legalize::VECTOR_BYTES;
use kernel_ir::{Address, MemoryType, Operand, Scalar};

/// The bytes that one instruction moves.
struct Piece {
    start: u32,
    bytes: u32,
}

impl Piece {
    fn registers(&self) -> u32 {
        self.bytes.div_ceil(4)
    }

    /// The end of the instruction's opcode.
    fn suffix(&self, is_signed: bool) -> &'static str {
        match (self.bytes, is_signed) {
            (16, _) => "v4.b32",
            (8, _) => "v2.b32",
            (4, _) => "b32",
            (2, true) => "s16",
            (2, false) => "u16",
            (_, true) => "s8",
            (_, false) => "u8",
        }
    }
}

impl Emitter<'_> {
    fn pieces(&self, address: &Address, cell: MemoryType, count: usize) -> Vec<Piece> {
        let cell_bytes = u32::from(cell.bytes);
        let (alignment, end) = (self.legal.alignments.of(self.kernel, address, cell_bytes), cell_bytes * count as u32);
        let (mut pieces, mut start) = (Vec::new(), 0);
        while start < end {
            let mut bytes = VECTOR_BYTES;
            while bytes > cell_bytes.min(4) && !(start + bytes <= end && alignment.is(start, bytes)) {
                bytes /= 2;
            }
            pieces.push(Piece { start, bytes });
            start += bytes;
        }
        pieces
    }

    pub fn load(&mut self, address: &Address, cell: MemoryType, count: usize) -> Vec<Value> {
        let (pointer, guard, cell_bytes) = (self.pointer(address), self.guard(address), u32::from(cell.bytes));
        // Whole words for wide cells, and for narrow ones each cell in a word of its own.
        let mut words = Vec::new();
        for piece in self.pieces(address, cell, count) {
            let loaded: Vec<_> = (0..piece.registers()).map(|_| self.destination(Scalar::U32, guard)).collect();
            let (suffix, from) = (piece.suffix(cell.ty.is_signed()), pointer.plus(piece.start));
            instruction!(self.code, "{}{}.{suffix} {}, {from}", Only(guard), pointer.load(), Vector(&loaded));
            if cell_bytes >= piece.bytes.min(4) {
                words.extend(loaded);
                continue;
            }
            for word in loaded {
                for at in (0..piece.bytes.min(4)).step_by(cell_bytes as usize) {
                    let source = if cell.ty.is_signed() { word.cast(Scalar::I32) } else { word };
                    let part = self.code.typed("bfe", &[source, (8 * at).into(), (8 * cell_bytes).into()]);
                    self.origins.insert(part.cast(Scalar::U32), (word, at..at + cell_bytes));
                    words.push(part.cast(Scalar::U32));
                }
            }
        }
        words.chunks(cell_bytes.div_ceil(4) as usize).map(|words| self.code.of_words(words, cell.ty)).collect()
    }

    pub fn store(&mut self, address: &Address, cell: MemoryType, operands: &[Operand]) {
        let (pointer, part_bytes) = (self.pointer(address), u32::from(cell.bytes).min(4));
        let values: Vec<_> = operands.iter().map(|&operand| self.operand(operand)).collect();
        let parts: Vec<_> = values.iter().flat_map(|&value| self.code.words(value)).collect();
        for piece in self.pieces(address, cell, values.len()) {
            let range = (piece.start / part_bytes) as usize..((piece.start + piece.bytes) / part_bytes) as usize;
            let words: Vec<_> = if part_bytes == 2 && piece.bytes >= 4 {
                operands[range].chunks(2).map(|pair| self.join_halves(pair[0], pair[1])).collect()
            } else {
                parts[range].chunks(4 / part_bytes as usize).map(|parts| self.pack(parts, part_bytes)).collect()
            };
            let (suffix, to) = (piece.suffix(false), pointer.plus(piece.start));
            instruction!(self.code, "st.{}.{suffix} {to}, {}", pointer.space, Vector(&words));
        }
    }

    /// A register whose low bytes are the low `bytes` of each part. Cells that were loaded as one word go back as that.
    pub fn pack(&mut self, parts: &[Value], bytes: u32) -> Value {
        if let Some(&(word, _)) = self.origins.get(&parts[0])
            && (0..).zip(parts).all(|(n, part)| self.origins.get(part) == Some(&(word, n * bytes..(n + 1) * bytes)))
        {
            return word;
        }
        let word = (1..).zip(&parts[1..]).fold(parts[0], |word, (position, &part): (u32, _)| {
            self.code.bitwise("bfi", &[part, word, (8 * bytes * position).into(), (8 * bytes).into()])
        });
        self.code.in_register(word)
    }
}
