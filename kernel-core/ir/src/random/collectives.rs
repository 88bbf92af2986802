//! Random statements that a workgroup runs together, and whose results do not depend on the schedule.
//!
//! Each memory is in a [`Phase`], which says how it has been used since the last barrier. A statement that would race
//! with that gets a barrier first, and no other does, so the kernels have as few barriers as they can.

use super::matrices::Tiles;
use super::{Generator, ViewShape, WORKGROUPS};
use crate::BinaryOp::*;
use crate::Scalar::{self, Bool, F32, I32, U32};
use crate::abi::MatrixShape;
use crate::{Address, AtomicOp, Block, Builtin, MemoryId, MemoryType, Op, Operand, Space, SubgroupOp};

/// The words that each invocation owns in a memory for exchanges.
const SLOTS: u32 = 4;
/// The atomic words in shared memory.
const COUNTERS: u32 = 8;
/// Operations that give the same final value in any order, as long as one word gets only one of them.
const COMMUTATIVE: [AtomicOp; 7] =
    [AtomicOp::Add, AtomicOp::Subtract, AtomicOp::And, AtomicOp::Or, AtomicOp::Xor, AtomicOp::Min, AtomicOp::Max];

/// How a memory has been used since the last barrier. Two uses in one phase do not race, except in the last.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Phase {
    Untouched,
    /// Each invocation reads and writes its own slots.
    Owned,
    /// Anyone reads anything.
    Read,
    /// Anyone applies this operation, on this type, to anything.
    Atomic(AtomicOp, Scalar),
    /// Anything else.
    Exclusive,
}

/// The generator, while it writes code that the whole workgroup reaches.
pub(super) struct Workgroup<'a> {
    pub g: &'a mut Generator,
    pub local: Operand,
    /// One entry for each memory.
    phases: Vec<Phase>,
    /// The values in scope that are the same in the whole workgroup.
    uniform: Vec<Operand>,
    /// Each memory for exchanges, and where this workgroup's slots start in it.
    exchanges: [(MemoryId, Operand); 3],
    counters: MemoryId,
    /// A buffer with a word for each of [`COMMUTATIVE`], which all workgroups update.
    totals: MemoryId,
    /// `None` without matrices, and inside a product, which is using them.
    pub tiles: Option<Tiles>,
}

impl Generator {
    /// Adds the rest of the memories, and writes the body of a kernel for [`super::for_collectives`].
    pub(super) fn cooperate(&mut self, views: &mut Vec<ViewShape>, subgroup_sizes: (u32, u32), shapes: &[MatrixShape]) {
        let words = SLOTS * self.invocations();
        let (local, workgroup) = (self.b.builtin(Builtin::LocalIndex), self.b.builtin(Builtin::WorkgroupId(0)));
        let exchange =
            (self.add_words(views, "exchange", words * WORKGROUPS), self.b.binary(Multiply, workgroup, words));
        let totals = self.add_words(views, "totals", COMMUTATIVE.len() as u32);
        let shape = self.rng.choice(shapes).filter(|_| !self.chance(4));
        let buffers = shape.map(|&shape| self.add_matrix_buffers(views, shape));
        let size = self.add_words(views, "subgroup_size", 1);

        self.add_local_regions();
        let lone_words = self.rng.usize(..4);
        let mut shared = |name, words| self.b.memory(name, Space::Shared { bytes: 4 * words, racy: false }, 4);
        let exchanges = [exchange, (shared("ping", words), 0u32.into()), (shared("pong", words), 0u32.into())];
        let counters = shared("counters", COUNTERS);
        // Drivers pack workgroup variables, so lone words move the memories after them off their natural alignment.
        let lone_words: Vec<_> = ["flag", "total", "ticket"][..lone_words].iter().map(|name| shared(name, 1)).collect();
        let tiles = buffers.map(|buffers| self.add_tiles(buffers, subgroup_sizes));

        let (global, lanes) = (self.global_index(), self.b.builtin(Builtin::SubgroupSize));
        let is_first = self.b.binary(Equal, global, 0u32);
        self.b.if_then(is_first, |b| b.store(Address::new(size, 0u32), MemoryType::U32, lanes));

        let (phases, count) = (vec![Phase::Untouched; self.b.kernel.memories.len()], self.rng.u32(1..12));
        let mut this =
            Workgroup { g: self, local, phases, uniform: vec![workgroup], exchanges, counters, totals, tiles };
        lone_words.iter().for_each(|&word| this.update_lone_word(word));
        (0..count).for_each(|_| this.statement(2));
        this.product(1);
        exchanges.into_iter().for_each(|exchange| this.read_any(exchange));
        this.read_counter();
        lone_words.iter().for_each(|&word| this.read_word(word, 0u32.into()));
    }
}

impl Workgroup<'_> {
    /// Prepares for a use of a memory, with a barrier if it would race with an earlier one.
    pub fn enter(&mut self, memory: MemoryId, phase: Phase) {
        let current = self.phases[memory.index()];
        if current != Phase::Untouched && (current != phase || phase == Phase::Exclusive) {
            self.barrier();
        }
        self.phases[memory.index()] = phase;
    }

    /// Prepares for uses of several memories that have no barrier between them.
    pub fn enter_all(&mut self, uses: &[(MemoryId, Phase)]) {
        uses.iter().for_each(|&(memory, phase)| self.enter(memory, phase));
        // A barrier for one of them has cleared the phases of those before it.
        uses.iter().for_each(|&(memory, phase)| self.phases[memory.index()] = phase);
    }

    fn barrier(&mut self) {
        if self.g.chance(6) {
            let value = self.g.scrambled(U32);
            let value = self.g.b.broadcast(value);
            self.g.observe(&[value]);
            self.uniform.push(value);
        } else {
            self.g.b.barrier();
        }
        self.phases.fill(Phase::Untouched);
    }

    pub fn statement(&mut self, depth: u32) {
        let exchange = self.g.pick(&self.exchanges);
        match self.g.rng.u32(..if depth > 0 { 20 } else { 15 }) {
            0 => self.g.statement(1),
            1 | 2 => self.use_own_slots(exchange),
            3 => self.scatter(exchange),
            4..=6 => self.read_any(exchange),
            7 | 8 => self.update_counter(),
            9 => self.read_counter(),
            10 => self.compact(exchange),
            11 => self.in_some_lanes(|this| {
                let (word, value) = (this.g.rng.usize(..COMMUTATIVE.len()), this.g.scrambled(U32));
                this.g.b.atomic(COMMUTATIVE[word], Address::new(this.totals, word as u32), value);
            }),
            12 => self.shuffle(),
            13 | 14 => self.in_some_lanes(Self::vote),
            15 => self.uniform_branch(depth - 1),
            16 | 17 => self.uniform_loop(|this| this.statements(depth - 1)),
            _ => self.product(depth - 1),
        }
    }

    fn statements(&mut self, depth: u32) {
        (0..self.g.rng.u32(1..5)).for_each(|_| self.statement(depth));
    }

    /// The statements that `write` makes. The values that it defines go out of scope.
    pub fn block(&mut self, write: impl FnOnce(&mut Self)) -> Block {
        let (outer, visible, uniform) =
            (std::mem::take(&mut self.g.b.kernel.body), self.g.visible.len(), self.uniform.len());
        write(self);
        self.g.visible.truncate(visible);
        self.uniform.truncate(uniform);
        std::mem::replace(&mut self.g.b.kernel.body, outer)
    }

    /// Runs `write` under a condition. Unless that is uniform, it must make no barrier.
    pub fn if_then(&mut self, condition: Operand, write: impl FnOnce(&mut Self)) {
        let accept = self.block(write);
        self.g.b.push(Op::If { condition, accept, reject: Vec::new() });
    }

    /// Runs `write`, which must make no barrier, in all invocations or in about half.
    fn in_some_lanes(&mut self, write: impl FnOnce(&mut Self)) {
        if self.g.rng.bool() {
            return write(self);
        }
        let condition = self.g.coin(2);
        self.if_then(condition, write);
    }

    /// A number below `limit` that is the same in the whole workgroup, and that no compiler knows.
    fn uniform_below(&mut self, limit: u32) -> Operand {
        let (value, salt) = (self.g.pick(&self.uniform), self.g.rng.u32(..limit));
        let salted = self.g.b.binary(Add, value, salt);
        self.g.b.binary(Remainder, salted, limit)
    }

    /// Where two paths meet, keeps the phases that account for both.
    fn merge(&mut self, other: &[Phase]) {
        for (own, &other) in self.phases.iter_mut().zip(other) {
            *own = match (*own, other) {
                (Phase::Untouched, phase) | (phase, Phase::Untouched) => phase,
                (own, other) if own == other => own,
                _ => Phase::Exclusive,
            };
        }
    }

    fn uniform_branch(&mut self, depth: u32) {
        let (number, before) = (self.uniform_below(3), self.phases.clone());
        let condition = self.g.b.binary(Less, 0u32, number);
        self.if_then(condition, |this| this.statements(depth));
        self.merge(&before);
    }

    /// A loop of one to three iterations, counted or not.
    pub fn uniform_loop(&mut self, body: impl FnOnce(&mut Self)) {
        let extra = if self.g.chance(3) { self.g.rng.u32(..3).into() } else { self.uniform_below(3) };
        let count = self.g.b.binary(Add, extra, 1u32);
        let (label, index) = (self.g.b.kernel.add_label(), self.g.b.kernel.add_value(U32));
        let counter = self.g.rng.bool().then(|| self.g.b.variable("iteration", 0u32));
        // One iteration is kept from the next either by a barrier at its end, or by one before its first access.
        let ends_in_barrier = self.g.rng.bool();
        if !ends_in_barrier {
            self.phases.fill(Phase::Exclusive);
        }
        let body = self.block(|this| {
            if let Some(counter) = counter {
                this.g.b.push(Op::Get(index, counter));
                let (done, next) = (this.g.b.binary(Equal, index, count), this.g.b.binary(Add, index, 1u32));
                this.g.b.break_if(done, label);
                this.g.b.set(counter, next);
            }
            this.uniform.push(index.into());
            this.g.observe(&[index.into()]);
            body(this);
            if ends_in_barrier {
                this.barrier();
            }
        });
        self.g.b.push(if counter.is_some() { Op::Loop { label, body } } else { Op::For { label, index, count, body } });
    }

    /// The address of the first slot of the invocation `owner`.
    fn slots(&mut self, (memory, start): (MemoryId, Operand), owner: Operand) -> Address {
        Address::new(memory, self.g.flat_index(owner, SLOTS, start))
    }

    /// Moves an address to one of the slots there, or leaves it for all of them. Returns how many it is for.
    fn some_slots(&mut self, address: &mut Address) -> u32 {
        address.offset = self.g.rng.u32(..SLOTS);
        if address.offset == 0 && self.g.rng.bool() { SLOTS } else { 1 }
    }

    fn write_slots(&mut self, exchange: (MemoryId, Operand), owner: Operand) {
        let mut address = self.slots(exchange, owner);
        let values = (0..self.some_slots(&mut address)).map(|_| self.g.scrambled(U32)).collect();
        self.g.b.push(Op::Store { address, cell: MemoryType::U32, values });
    }

    fn read_slots(&mut self, exchange: (MemoryId, Operand), owner: Operand) {
        let mut address = self.slots(exchange, owner);
        let count = self.some_slots(&mut address);
        let values = self.g.load_cells(address, MemoryType::U32, count);
        self.g.observe(&values);
    }

    fn use_own_slots(&mut self, exchange: (MemoryId, Operand)) {
        self.enter(exchange.0, Phase::Owned);
        self.in_some_lanes(|this| this.write_slots(exchange, this.local));
        self.read_slots(exchange, self.local);
    }

    /// Each invocation writes to the slots of a different one.
    fn scatter(&mut self, exchange: (MemoryId, Operand)) {
        self.enter(exchange.0, Phase::Exclusive);
        // The number of invocations is a power of two, so an odd factor permutes them.
        let (factor, shift) = (self.g.rng.u32(..64) | 1, self.uniform_below(self.g.invocations()));
        let moved = self.g.flat_index(self.local, factor, shift);
        let owner = self.g.b.binary(And, moved, self.g.invocations() - 1);
        self.in_some_lanes(|this| this.write_slots(exchange, owner));
    }

    fn read_any(&mut self, exchange: (MemoryId, Operand)) {
        self.enter(exchange.0, Phase::Read);
        let owner = self.g.below(self.g.invocations());
        self.read_slots(exchange, owner);
    }

    fn update_counter(&mut self) {
        let (op, ty) = (self.g.pick(&COMMUTATIVE), self.g.pick(&[U32, U32, I32]));
        self.enter(self.counters, Phase::Atomic(op, ty));
        self.in_some_lanes(|this| {
            let (word, value) = (this.g.below(COUNTERS), this.g.scrambled(ty));
            this.g.b.atomic(op, Address::new(this.counters, word), value);
        });
    }

    fn read_counter(&mut self) {
        let word = self.g.below(COUNTERS);
        self.read_word(self.counters, word);
    }

    fn update_lone_word(&mut self, memory: MemoryId) {
        self.enter(memory, Phase::Atomic(AtomicOp::Add, U32));
        let value = self.g.scrambled(U32);
        self.g.b.atomic(AtomicOp::Add, Address::new(memory, 0u32), value);
    }

    fn read_word(&mut self, memory: MemoryId, word: Operand) {
        self.enter(memory, Phase::Read);
        let value = self.g.b.atomic(AtomicOp::Load, Address::new(memory, word), 0u32);
        self.g.observe(&[value]);
    }

    /// Stream compaction: some invocations draw tickets and write there. Only the sum of what they wrote is kept, since
    /// its order depends on the schedule.
    fn compact(&mut self, exchange: (MemoryId, Operand)) {
        let counter = Address::new(self.counters, 0u32);
        self.enter(self.counters, Phase::Exclusive);
        let is_first = self.g.b.binary(Equal, self.local, 0u32);
        self.g.b.if_then(is_first, |b| _ = b.atomic(AtomicOp::Store, counter, 0u32));

        self.enter_all(&[(self.counters, Phase::Exclusive), (exchange.0, Phase::Exclusive)]);
        self.in_some_lanes(|this| {
            let (ticket, value) = (this.g.b.atomic(AtomicOp::Add, counter, 1u32), this.g.scrambled(U32));
            let address = this.slots(exchange, ticket);
            this.g.b.store(address, MemoryType::U32, value);
        });

        self.enter_all(&[(self.counters, Phase::Read), (exchange.0, Phase::Owned)]);
        let (count, own) = (self.g.b.atomic(AtomicOp::Load, counter, 0u32), self.slots(exchange, self.local));
        let is_filled = self.g.b.binary(Less, self.local, count);
        self.g.b.if_then(is_filled, |b| {
            let value = b.load(own, MemoryType::U32);
            b.atomic(COMMUTATIVE[0], Address::new(self.totals, 0u32), value);
            b.store(own, MemoryType::U32, count);
        });
    }

    /// A number for a subgroup operation. Floats are small integers, whose sums are exact in any order.
    fn lane_value(&mut self) -> Operand {
        match self.g.pick(&[U32, I32, F32]) {
            F32 => {
                let small = self.g.below(100u32);
                self.g.b.convert(small, F32)
            }
            ty => self.g.scrambled(ty),
        }
    }

    /// A subgroup operation that is defined whichever lanes take part.
    fn vote(&mut self) {
        let value = if self.g.chance(4) { self.g.coin(3) } else { self.lane_value() };
        let ty = self.g.b.scalar(value);
        if ty == Bool && self.g.rng.bool() {
            let words = self.g.b.ballot(value);
            return self.g.observe(&words);
        }
        let (scan, reduction) = match ty {
            Bool => (Add, self.g.pick(&[And, Or])),
            F32 => (Add, self.g.pick(&[Add, Min, Max])),
            _ => (self.g.pick(&[Add, Multiply]), self.g.pick(&[Add, Multiply, Min, Max, And, Or, Xor])),
        };
        let ops = [
            SubgroupOp::Reduce(reduction),
            SubgroupOp::InclusiveScan(scan),
            SubgroupOp::ExclusiveScan(scan),
            SubgroupOp::First,
        ];
        let op = if ty == Bool { ops[0] } else { self.g.pick(&ops) };
        let result = self.g.b.subgroup(op, value);
        self.g.observe(&[result]);
    }

    fn shuffle(&mut self) {
        let (lane, size) = (self.g.b.builtin(Builtin::SubgroupLane), self.g.b.builtin(Builtin::SubgroupSize));
        let (value, distance) = (self.lane_value(), Operand::from(self.g.rng.u32(1..4)));
        let (op, source) = match self.g.rng.u32(..4) {
            0 => (SubgroupOp::Shuffle(self.g.below(size)), lane),
            1 => (SubgroupOp::ShuffleXor(distance), lane),
            2 => (SubgroupOp::ShuffleUp(distance), self.g.b.binary(Subtract, lane, distance)),
            _ => (SubgroupOp::ShuffleDown(distance), self.g.b.binary(Add, lane, distance)),
        };
        let (shuffled, exists) = (self.g.b.subgroup(op, value), self.g.b.binary(Less, source, size));
        let result = self.g.b.select(exists, shuffled, value);
        self.g.observe(&[result]);
    }
}
