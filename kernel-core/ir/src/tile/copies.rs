//! Lowers the copies of a pipeline, from a matrix or a gather to a panel.
//!
//! The invocations take a panel's runs in order, in as many *turns* as they need.

use super::lower::Lowering;
use super::panels::PanelLayout;
use super::plan::{Filling, add_memory};
use super::transfers::Window;
use super::{Element, RUN_BYTES, TileOp, TileShape};
use crate::{Address, BinaryOp, Builder, Builtin, MemoryId, MemoryType, Operand, Scalar, Space};

const RUN_WORDS: u32 = RUN_BYTES / 4;

/// Where a run comes from.
#[derive(Clone, Copy)]
struct Run {
    from: Address,
    /// Whether any of it is to be read.
    is_inside: Operand,
    /// How many of its elements are then to be read, if that may be fewer than all.
    len: Option<Operand>,
}

impl Lowering<'_> {
    pub fn copy_window(&mut self, b: &mut Builder, to: Address, window: Window) {
        let panel = self.plan.panels[&to.memory];
        let Window { matrix, rows, columns, stride, top, left, .. } = window;
        if panel.filling == Filling::Bulk {
            let from = b.element(matrix, 0u32.into(), 4);
            return b.tile_op(TileOp::BulkCopy, &[to, from], &[rows, columns, stride, top, left, matrix.guard]);
        }
        let (layout, elements) = (panel.layout, panel.layout.run_elements());
        let has_whole_runs = self.plan.is_multiple(columns, elements) && self.plan.is_multiple(left, elements);
        let invocations = self.plan.invocations;
        for_each_run(b, layout, invocations, |b, turn, [row, run]| {
            let (row, column) = (b.sum(top, row), b.affine(run, elements, left));
            let (from, is_inside) = window.locate(b, row, column, layout.shape.element.bytes());
            let len = (!has_whole_runs).then(|| {
                let rest = b.binary(BinaryOp::Subtract, columns, column);
                b.binary(BinaryOp::Min, rest, elements)
            });
            self.copy_run(b, to, turn, Run { from, is_inside, len });
        });
    }

    pub fn gather_run(&mut self, b: &mut Builder, to: Address, turn: Operand, from: Address, is_inside: Operand) {
        let is_inside = b.and(is_inside, from.guard);
        let from = b.element(from, 0u32.into(), 4);
        self.copy_run(b, to, turn, Run { from, is_inside, len: None });
    }

    fn copy_run(&mut self, b: &mut Builder, to: Address, turn: Operand, run: Run) {
        let panel = self.plan.panels[&to.memory];
        let (layout, element) = (panel.layout, panel.layout.shape.element);
        if panel.filling == Filling::Registers {
            let (words, staging) = (self.read_run(b, element, run), self.staging(b, layout));
            let first = b.times(turn, RUN_WORDS);
            return b.store_many(Address::new(staging, first), MemoryType::U32, words);
        }
        let [row, across] = own_run(b, layout, self.plan.invocations, turn);
        let to = layout.in_run(b, to.index, [row, across, 0u32.into()]);
        let at_once = |b: &mut Builder| {
            let words = self.read_run(b, element, run);
            b.store_many(to, MemoryType::U32, words);
        };
        if !self.plan.can_copy_async(&b.kernel, run.from.memory) {
            return at_once(b);
        }
        let (is_aligned, from) = aligned(b, run.from);
        let later = |b: &mut Builder| {
            let bytes = run.len.map_or(RUN_BYTES.into(), |len| b.times(len, element.bytes()));
            let bytes = b.select(run.is_inside, bytes, 0u32);
            b.tile_op(TileOp::AsyncCopy, &[to, from], &[bytes]);
        };
        b.if_else(is_aligned, later, at_once);
    }

    /// The words of a run, with zeros for what is not to be read.
    fn read_run(&self, b: &mut Builder, element: Element, run: Run) -> Vec<Operand> {
        let words: Vec<_> = (0..RUN_WORDS).map(|_| b.variable("run", 0u32)).collect();
        let set = |b: &mut Builder, values: Vec<Operand>| words.iter().zip(values).for_each(|(&to, it)| b.set(to, it));
        let in_pieces = |b: &mut Builder| {
            let values = read_pieces(b, element, run);
            set(b, values);
        };
        b.if_then(run.is_inside, |b| {
            if !self.plan.is_aligned_view(run.from.memory) {
                return in_pieces(b);
            }
            let (is_aligned, from) = aligned(b, run.from);
            let is_whole = run.len.map_or(true.into(), |len| b.equal(len, RUN_BYTES / element.bytes()));
            let is_wide = b.and(is_aligned, is_whole);
            let at_once = |b: &mut Builder| {
                let values = b.load_many(from, MemoryType::U32, RUN_WORDS);
                set(b, values);
            };
            b.if_else(is_wide, at_once, in_pieces);
        });
        words.iter().map(|&word| b.get(word)).collect()
    }

    fn staging(&mut self, b: &mut Builder, layout: PanelLayout) -> MemoryId {
        let bytes = layout.runs().div_ceil(self.plan.invocations) * RUN_BYTES;
        let shape = TileShape { element: Element::Scalar(MemoryType::U32), ..layout.shape };
        *(self.staging.entry(layout.memory))
            .or_insert_with(|| add_memory(&mut b.kernel, "staged", Space::Private { bytes }, shape))
    }

    fn has_async_copies(&self, panels: &[Address]) -> bool {
        panels.iter().any(|panel| self.plan.panels[&panel.memory].filling == Filling::Async)
    }

    pub fn commit(&self, b: &mut Builder, panels: &[Address]) {
        if self.has_async_copies(panels) {
            b.tile_op(TileOp::CommitCopies, &[], &[]);
        }
    }

    /// A step has one barrier, or two with a single stage. Copies start as early before it, or as soon after it, as they may.
    pub fn acquire(&mut self, b: &mut Builder, panels: &[Address]) {
        let first = self.plan.panels[&panels[0].memory];
        if first.filling == Filling::Registers {
            if first.layout.shape.stages == 1 {
                // Every invocation must be done with the step before.
                b.barrier();
            }
            return panels.iter().for_each(|it| self.land(b, self.plan.panels[&it.memory].layout, it.index));
        }
        if self.has_async_copies(panels) {
            b.tile_op(TileOp::WaitCopies(first.ahead as u8 - 1), &[], &[]);
            self.fence(b);
        }
        b.barrier();
    }

    pub fn await_stage(&mut self, b: &mut Builder, panels: &[Address]) {
        // If one panel of a pipeline goes through registers, all do.
        if self.plan.panels[&panels[0].memory].filling == Filling::Registers {
            self.fence(b);
            return b.barrier();
        }
        for &panel in panels {
            if self.plan.panels[&panel.memory].filling == Filling::Bulk {
                self.wait_for_copy_engine(b, panel);
            }
        }
    }

    fn fence(&self, b: &mut Builder) {
        if self.plan.has_async_products {
            b.tile_op(TileOp::Fence, &[], &[]);
        }
    }

    /// Stores the runs that have waited in registers.
    fn land(&mut self, b: &mut Builder, layout: PanelLayout, stage: Operand) {
        let staging = self.staging(b, layout);
        for_each_run(b, layout, self.plan.invocations, |b, turn, [row, run]| {
            let (first, to) = (b.times(turn, RUN_WORDS), layout.in_run(b, stage, [row, run, 0u32.into()]));
            let words = b.load_many(Address::new(staging, first), MemoryType::U32, RUN_WORDS);
            b.store_many(to, MemoryType::U32, words);
        });
    }

    fn wait_for_copy_engine(&mut self, b: &mut Builder, panel: Address) {
        let parities =
            *(self.parities.entry(panel.memory)).or_insert_with(|| b.kernel.add_variable("parities", Scalar::U32));
        let (all, own) = (b.get(parities), b.binary(BinaryOp::ShiftLeft, 1u32, panel.index));
        let parity = b.binary(BinaryOp::ShiftRight, all, panel.index);
        let parity = b.remainder(parity, 2);
        b.tile_op(TileOp::WaitBulk, &[panel], &[parity]);
        let flipped = b.binary(BinaryOp::Xor, all, own);
        b.set(parities, flipped);
    }
}

/// The stored row of this invocation's run in a turn, and the run's place in that row.
fn own_run(b: &mut Builder, layout: PanelLayout, invocations: u32, turn: Operand) -> [Operand; 2] {
    let (index, across) = (b.builtin(Builtin::LocalIndex), layout.runs_in_row());
    if invocations.is_multiple_of(across) {
        let row = b.quotient(index, across);
        return [b.affine(turn, invocations / across, row), b.remainder(index, across)];
    }
    let number = b.affine(turn, invocations, index);
    [b.quotient(number, across), b.remainder(number, across)]
}

fn for_each_run(
    b: &mut Builder,
    layout: PanelLayout,
    invocations: u32,
    body: impl FnOnce(&mut Builder, Operand, [Operand; 2]),
) {
    b.each(layout.runs().div_ceil(invocations), |b, turn| {
        let place = own_run(b, layout, invocations, turn);
        let takes_part = b.below(place[0], layout.shape.rows);
        b.if_then(takes_part, |b| body(b, turn, place));
    });
}

/// Whether an address in an aligned view starts a run, and the address in a form that shows so to the emitters.
fn aligned(b: &mut Builder, address: Address) -> (Operand, Address) {
    let units = RUN_BYTES / b.kernel.memories[address.memory.index()].unit;
    let (excess, index) = (b.remainder(address.index, units), b.binary(BinaryOp::And, address.index, !(units - 1)));
    (b.equal(excess, 0u32), Address { index, ..address })
}

/// The words of a run of at least one element, read an element or a word at a time.
fn read_pieces(b: &mut Builder, element: Element, run: Run) -> Vec<Operand> {
    let bytes = element.bytes().min(4);
    let (cell, mut words) = (MemoryType { ty: Scalar::U32, bytes: bytes as u8 }, vec![0u32.into(); RUN_WORDS as usize]);
    for piece in 0..RUN_BYTES / bytes {
        let is_read = run.len.map_or(true.into(), |len| b.below(piece * bytes / element.bytes(), len));
        let position = b.select(is_read, piece, 0u32);
        let address = b.element(run.from, position, bytes);
        let value = b.load(address, cell);
        let value = b.select(is_read, value, 0u32);
        let (word, shifted) =
            (&mut words[(piece * bytes / 4) as usize], b.binary(BinaryOp::ShiftLeft, value, piece * bytes % 4 * 8));
        *word = b.binary(BinaryOp::Or, *word, shifted);
    }
    words
}
