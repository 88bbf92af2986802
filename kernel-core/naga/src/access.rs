//! Loads and stores: from an address in bytes to the elements of whichever array holds them.

use crate::builder::{Builder, Expr, Value};
use crate::casts::Lanes;
use crate::emitter::Emitter;
use crate::storage::{Form, Storage};
use kernel_ir::abi::FieldSource;
use kernel_ir::legalize::Alignment;
use kernel_ir::{Address, MemoryType, Scalar, Space, UnaryOp};
use naga::{AtomicFunction, Expression, Statement};

/// An address, ready to be turned into pointers.
pub(crate) struct Place {
    pub storage: Storage,
    /// Whether the memory is the invocation's own.
    pub private: bool,
    /// The address's guard. Where it is false, every pointer is to the array's first element.
    pub guard: Value,
    /// The part of the address that is known only at run time, in `unit` bytes.
    pub dynamic: Value,
    /// Where an aligned view starts, in elements. Adding it after scaling lets a driver cancel the index's own scaling.
    pub start: Value,
    unit: u32,
    alignment: Alignment,
    /// The element index that was last computed from `dynamic`, and the bytes that were added before dividing.
    scaled: Option<(u32, Value)>,
}

impl Place {
    /// Which element holds the byte `at`. The constant is added last, so that it can be an instruction's offset.
    fn element_index(&mut self, b: &mut Builder, at: u32) -> Value {
        let (size, constant) = (self.storage.element.bytes(), self.alignment.constant.wrapping_add(at));
        let carry = if self.alignment.align >= size { 0 } else { constant % size };
        let scaled = match self.scaled {
            Some((known, scaled)) if known == carry => scaled,
            _ if size < self.unit => b.multiply(self.dynamic, self.unit / size),
            _ => {
                let sum = b.add(self.dynamic, carry / self.unit);
                b.shift_right(sum, (size / self.unit).ilog2())
            }
        };
        self.scaled = Some((carry, scaled));
        let index = b.add(scaled, self.start);
        let index = b.add(index, constant / size);
        match (index.bits(), self.storage.len) {
            // An access at a constant index past the end never runs, but naga would refuse it.
            (Some(index), Some(len)) if index >= len.into() => 0u32.into(),
            (Some(_), Some(_)) => index,
            _ => b.select(self.guard, index, 0u32),
        }
    }

    /// How far the byte `at` is past a multiple of `size`.
    fn remainder(&self, b: &mut Builder, at: u32, size: u32) -> Value {
        let constant = self.alignment.constant.wrapping_add(at) % size;
        if self.alignment.align >= size {
            return constant.into();
        }
        let bytes = b.multiply(self.dynamic, self.unit);
        let bytes = b.add(bytes, constant);
        b.and(bytes, size - 1)
    }

    /// A pointer to the element that holds the byte `at`.
    pub fn element(&mut self, b: &mut Builder, at: u32) -> Expr {
        let index = self.element_index(b, at);
        b.index(self.storage.pointer, index)
    }

    /// A pointer to the scalar that holds the byte `at`.
    pub fn scalar(&mut self, b: &mut Builder, at: u32) -> Expr {
        let (pointer, element) = (self.element(b, at), self.storage.element);
        if element.form != Form::Vector {
            return pointer;
        }
        let within = self.remainder(b, at, element.bytes());
        let lane = b.shift_right(within, element.scalar_bytes().ilog2());
        b.index(pointer, lane)
    }

    /// Whether a whole vector starts at the byte `at`, and ends by `end`.
    fn has_vector(&self, at: u32, end: u32) -> bool {
        let element = self.storage.element;
        element.form == Form::Vector && self.alignment.is(at, element.bytes()) && at + element.bytes() <= end
    }

    /// How many of the bytes from `at` to `end` are certainly in one word, for cells of `cell_bytes`.
    fn bytes_in_word(&self, at: u32, end: u32, cell_bytes: u32) -> u32 {
        if cell_bytes < 4 && self.alignment.align >= 4 {
            (4 - self.alignment.constant.wrapping_add(at) % 4).min(end - at)
        } else {
            cell_bytes.min(4)
        }
    }

    /// The position of the byte `at` in its word, in bits.
    fn shift_in_word(&self, b: &mut Builder, at: u32, cell_bytes: u32) -> Value {
        let bytes = if cell_bytes < 4 { self.remainder(b, at, 4) } else { 0u32.into() };
        b.multiply(bytes, 8u32)
    }
}

impl Emitter<'_> {
    pub fn place(&mut self, address: &Address, cell_bytes: u32) -> Place {
        let (view, guard) = (address.memory.index(), self.operand(address.guard));
        let memory = &self.kernel.memories[view];
        let mut dynamic = if address.index.constant().is_some() { 0u32.into() } else { self.operand(address.index) };
        let (storage, mut start) = (self.storage(address.memory, cell_bytes), 0u32.into());
        if view < self.target.layout.views.len() && self.target.view_offsets {
            let offset = self.field(FieldSource::Offset { view, unit: memory.unit });
            if self.target.layout.views[view].aligned && storage.element.bytes() > memory.unit {
                start = self.b.shift_right(offset, (storage.element.bytes() / memory.unit).ilog2());
            } else {
                dynamic = self.b.add(dynamic, offset);
            }
        }
        let mut place = Place {
            storage,
            private: matches!(memory.space, Space::Private { .. }),
            guard,
            dynamic,
            start,
            unit: memory.unit,
            alignment: self.legal.alignments.of(self.kernel, address, cell_bytes),
            scaled: None,
        };
        self.hide_index_range(&mut place);
        place
    }

    pub fn load(&mut self, address: &Address, cell: MemoryType, count: usize) -> Vec<Value> {
        let cell_bytes = u32::from(cell.bytes);
        let mut place = self.place(address, cell_bytes);
        let (element, guard) = (place.storage.element, place.guard);
        let end = cell_bytes * count as u32;
        let mut cells = Vec::with_capacity(count);
        // The start of a cell that is wider than what was last read.
        let mut unfinished = Vec::new();
        let mut at = 0;
        while at < end {
            let (pieces, bytes) = if place.has_vector(at, end) {
                (self.load_vector(&mut place, at), 4)
            } else if element.scalar_bytes() == 4 {
                let pointer = place.scalar(&mut self.b, at);
                let mut word = Value::Held(self.b.load(pointer), element.ty());
                if cell_bytes < 4 {
                    let shift = place.shift_in_word(&mut self.b, at, cell_bytes);
                    word = self.b.bitcast(word, Scalar::U32);
                    word = self.b.shift_right(word, shift);
                }
                (vec![word], place.bytes_in_word(at, end, cell_bytes))
            } else {
                (vec![self.load_unusual_scalar(&mut place, at)], element.scalar_bytes())
            };
            for piece in pieces {
                let piece = self.b.select(guard, piece, Value::zero(piece.ty()));
                at += bytes;
                if bytes >= cell_bytes {
                    cells.extend((0..bytes / cell_bytes).map(|n| self.unpack(piece, n * cell_bytes, cell)));
                    continue;
                }
                unfinished.push(self.b.bitcast(piece, Scalar::U32));
                // Halves pair up into words as they come, since a vector of halves gives whole words.
                if bytes == 2 && at.is_multiple_of(4) {
                    let halves = unfinished.split_off(unfinished.len() - 2);
                    unfinished.push(self.pack(&halves, 2));
                }
                if at.is_multiple_of(cell_bytes) {
                    cells.push(self.b.of_words(&std::mem::take(&mut unfinished), cell.ty));
                }
            }
        }
        cells
    }

    /// Loads the vector at the byte `at`, and gives its contents as 32-bit scalars.
    fn load_vector(&mut self, place: &mut Place, at: u32) -> Vec<Value> {
        let pointer = place.element(&mut self.b, at);
        let (element, mut vector) = (place.storage.element, self.b.load(pointer));
        if element.scalar_bytes() == 2 {
            vector = self.b.regroup(vector, Lanes(element.scalar, 4), Lanes(naga::Scalar::U32, 2));
        }
        (0..element.bytes() / 4).map(|lane| self.b.lane(vector, lane, element.ty())).collect()
    }

    /// Loads an array's scalar of 64 bits, or one of 16 extended to a `U32`.
    fn load_unusual_scalar(&mut self, place: &mut Place, at: u32) -> Value {
        let pointer = place.scalar(&mut self.b, at);
        let (element, loaded) = (place.storage.element, self.b.load(pointer));
        match element.scalar {
            naga::Scalar::U16 => self.b.cast(loaded, Scalar::U32),
            naga::Scalar::F16 => {
                let pair = self.b.emit(Expression::Splat { size: naga::VectorSize::Bi, value: loaded });
                let twice = self.b.regroup(pair, Lanes(element.scalar, 2), Lanes(naga::Scalar::U32, 1));
                self.b.shift_right(Value::Held(twice, Scalar::U32), 16u32)
            }
            _ => Value::Held(loaded, element.ty()),
        }
    }

    pub fn store(&mut self, address: &Address, cell: MemoryType, values: &[Value]) {
        let cell_bytes = u32::from(cell.bytes);
        let mut place = self.place(address, cell_bytes);
        self.hide_common_element(&mut place);
        if place.storage.element.scalar_bytes() == 8 {
            for (at, &value) in (0..).step_by(8).zip(values) {
                let pointer = place.scalar(&mut self.b, at);
                let value = self.b.bitcast(value, place.storage.element.ty());
                self.b.store(pointer, value);
            }
        } else if cell_bytes == 8 || cell.ty == Scalar::Bool {
            let words: Vec<_> = values.iter().flat_map(|&value| self.b.words(value)).collect();
            self.store_parts(&mut place, &words, cell_bytes.min(4));
        } else {
            self.store_parts(&mut place, values, cell_bytes);
        }
    }

    /// Writes the low `part_bytes` of each of some 32-bit scalars.
    fn store_parts(&mut self, place: &mut Place, parts: &[Value], part_bytes: u32) {
        let (element, end) = (place.storage.element, part_bytes * parts.len() as u32);
        let parts_in = |at: u32, bytes: u32| &parts[(at / part_bytes) as usize..][..(bytes / part_bytes) as usize];
        let mut at = 0;
        while at < end {
            at += if place.has_vector(at, end) {
                let words = parts_in(at, element.bytes()).chunks(4 / part_bytes as usize);
                let words: Vec<_> = words.map(|word| self.pack(word, part_bytes)).collect();
                self.store_vector(place, at, words);
                element.bytes()
            } else if element.scalar_bytes() == 2 {
                let part = self.b.bitcast(parts[(at / part_bytes) as usize], Scalar::U32);
                let half = self.b.shift_right(part, at % part_bytes * 8);
                self.store_half(place, at, half);
                2
            } else {
                let bytes = place.bytes_in_word(at, end, part_bytes);
                let (bits, pointer) = (self.pack(parts_in(at, bytes), part_bytes), place.scalar(&mut self.b, at));
                if bytes == 4 {
                    let word = self.b.bitcast(bits, element.ty());
                    self.b.store(pointer, word);
                } else {
                    let shift = place.shift_in_word(&mut self.b, at, part_bytes);
                    let (bits, mask) =
                        (self.b.shift_left(bits, shift), self.b.shift_left((1u32 << (8 * bytes)) - 1, shift));
                    self.store_within_word(place, pointer, bits, mask);
                }
                bytes
            };
        }
    }

    fn store_vector(&mut self, place: &mut Place, at: u32, mut words: Vec<Value>) {
        let element = place.storage.element;
        let value = if words.iter().all(|word| word.bits() == Some(0)) {
            let ty = self.b.vector_type(element.scalar, 4);
            self.b.declare(Expression::ZeroValue(ty))
        } else if element.scalar_bytes() == 2 {
            words[0] = self.not_constant(words[0]);
            words.iter_mut().for_each(|word| *word = self.b.bitcast(*word, Scalar::U32));
            let pair = self.b.vector(&words);
            self.b.regroup(pair, Lanes(naga::Scalar::U32, 2), Lanes(element.scalar, 4))
        } else {
            words.iter_mut().for_each(|word| *word = self.b.bitcast(*word, element.ty()));
            self.b.vector(&words)
        };
        let pointer = place.element(&mut self.b, at);
        self.b.push(Statement::Store { pointer, value });
    }

    fn store_half(&mut self, place: &mut Place, at: u32, bits: Value) {
        let bits = self.not_constant(bits);
        let (expr, scalar) = (self.b.expr(bits), place.storage.element.scalar);
        let value = if scalar == naga::Scalar::U16 {
            self.b.emit(Builder::conversion(expr, scalar))
        } else {
            let pair = self.b.regroup(expr, Lanes(naga::Scalar::U32, 1), Lanes(scalar, 2));
            self.b.index(pair, 0u32)
        };
        let pointer = place.scalar(&mut self.b, at);
        self.b.push(Statement::Store { pointer, value });
    }

    /// WGSL refuses a constant that, read as an `f16`, is not finite.
    fn not_constant(&mut self, word: Value) -> Value {
        word.bits().map_or(word, |bits| self.b.opaque(bits as u32))
    }

    /// Replaces the bits under `mask`, while other invocations may be writing the rest of the word.
    fn store_within_word(&mut self, place: &Place, pointer: Expr, bits: Value, mask: Value) {
        let ty = place.storage.element.ty();
        let others = self.b.unary(UnaryOp::Not, mask);
        if place.private {
            let old = Value::Held(self.b.load(pointer), ty);
            let kept = self.b.and(old, others);
            let new = self.b.or(kept, bits);
            return self.b.store(pointer, new);
        }
        // Only bits that must end as zero are cleared, so that invocations writing one value never show another.
        let kept = self.b.or(others, bits);
        for (fun, value) in [(AtomicFunction::And, kept), (AtomicFunction::InclusiveOr, bits)] {
            let value = self.b.bitcast(value, ty);
            let value = self.b.expr(value);
            self.b.push(Statement::Atomic { pointer, fun, value, result: None });
        }
    }
}
