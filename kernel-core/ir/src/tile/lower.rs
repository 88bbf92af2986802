//! Lowers the portable operations on tiles, as a [`Plan`] says.
//!
//! What it writes is mostly loops over slots, which the optimiser then unrolls and moves to registers. They compute the
//! same if it does not.

use super::plan::{Method, Plan};
use super::transfers::Window;
use super::{TileOp, TileTarget};
use crate::{
    Address, BinaryOp, Builder, Builtin, CheckKind, Kernel, MemoryId, MemoryType, Message, Op, Operand, Piece,
};
use crate::{Scalar, Specialization, SpecializeError, Statement, SubgroupOp, UnaryOp, VariableId};
use rustc_hash::FxHashMap;

const LANES_OUT_OF_ORDER: &str = "this device does not put consecutive invocations in consecutive lanes, as tiles need";

pub(super) struct Lowering<'a> {
    pub plan: Plan<'a>,
    /// For each tile of sums that is kept as cooperative matrices, their variables, row by row.
    pub fragments: FxHashMap<MemoryId, Vec<VariableId>>,
    /// The fragments of the left and the right factor that have been loaded, but not yet multiplied.
    pub deferred: Option<[Vec<VariableId>; 2]>,
    /// For each panel that is filled through registers, the private memory that stands for them.
    pub staging: FxHashMap<MemoryId, MemoryId>,
    /// For each panel that the copy engine fills, a bit for each stage: the parity of the copies that it has had.
    pub parities: FxHashMap<MemoryId, VariableId>,
}

/// `validates` says that the result is only validated, so that specialised values may still be unknown.
pub(crate) fn lower_tiles(
    kernel: &mut Kernel,
    settings: &Specialization,
    validates: bool,
) -> Result<(), SpecializeError> {
    let plan = Plan::new(kernel, settings, validates)?;
    let mut lowering = Lowering {
        plan,
        fragments: FxHashMap::default(),
        deferred: None,
        staging: FxHashMap::default(),
        parities: FxHashMap::default(),
    };
    kernel.rewrite(|b, statement| lowering.statement(b, statement));
    Ok(())
}

impl Lowering<'_> {
    fn statement(&mut self, b: &mut Builder, statement: Statement) {
        let Op::Tile { op, addresses, operands, results } = &statement.op else { return b.keep(statement) };
        match (op, &addresses[..], &operands[..]) {
            (TileOp::Fill, &[tile], &[value]) => {
                let shape = b.kernel.tile(tile.memory);
                b.each(shape.slots(self.plan.invocations), |b, slot| {
                    let address = b.slot(tile.memory, slot);
                    b.store(address, shape.element.cell(), value);
                });
            }
            (TileOp::Assign, &[to, from], _) => self.assign(b, to.memory, from.memory),
            (&TileOp::Exchange(bits), &[to, from], _) => self.exchange(b, to.memory, from.memory, bits.into()),
            (TileOp::Load, &[tile, matrix], _) => self.load(b, tile.memory, Window::new(matrix, operands)),
            (TileOp::Store, &[matrix, tile], _) => self.store(b, tile.memory, Window::new(matrix, operands)),
            (TileOp::Product, &[sums, left, right], &[first, second]) => {
                self.product(b, statement.id, sums.memory, [(left, first), (right, second)]);
            }
            (TileOp::Begin, panels, _) => {
                let panel = self.plan.panels[&panels[0].memory];
                b.replace(results[0], panel.layout.shape.stages);
                b.replace(results[1], panel.ahead);
            }
            (TileOp::CopyWindow, &[panel, matrix], _) => self.copy_window(b, panel, Window::new(matrix, operands)),
            (TileOp::CopyRun, &[panel, from], &[turn, is_inside]) => self.gather_run(b, panel, turn, from, is_inside),
            (TileOp::Commit, panels, _) => self.commit(b, panels),
            (TileOp::Acquire, panels, _) => self.acquire(b, panels),
            (TileOp::Await, panels, _) => self.await_stage(b, panels),
            (TileOp::Release, panels, _) if self.plan.has_async_products => {
                let panel = self.plan.panels[&panels[0].memory];
                let has_spare_stage = panel.ahead + 2 <= panel.layout.shape.stages;
                b.tile_op(TileOp::WaitProducts(has_spare_stage.into()), &[], &[]);
            }
            (TileOp::Release, ..) => {}
            (TileOp::End, ..) => {
                if self.plan.has_async_products {
                    b.tile_op(TileOp::WaitProducts(0), &[], &[]);
                }
                // A loop around the pipeline may start it again.
                b.barrier();
            }
            _ => unreachable!("{:?} is not portable, or has the wrong operands", statement.op),
        }
    }

    fn assign(&mut self, b: &mut Builder, to: MemoryId, from: MemoryId) {
        let shape = b.kernel.tile(to);
        let (cell, slots) = (shape.element.cell(), shape.slots(self.plan.invocations));
        match (self.plan.method(to), self.plan.method(from)) {
            (Method::Fragments(blocks), _) => self.write_fragments(b, blocks, to, from),
            (_, Method::Fragments(blocks)) => self.read_fragments(b, blocks, to, from),
            // These sums are registers from the start, so no address of theirs may be left to the unroller.
            (Method::Mma, _) | (_, Method::Mma) => {
                let values = b.load_many(Address::new(from, 0u32), cell, slots);
                b.store_many(Address::new(to, 0u32), cell, values);
            }
            (Method::Plain, Method::Plain) => b.each(slots, |b, slot| {
                let (to, from) = (b.slot(to, slot), b.slot(from, slot));
                let value = b.load(from, cell);
                b.store(to, cell, value);
            }),
        }
    }

    /// Panics unless a shuffle across these bits of the lane crosses the same bits of the invocation's index. CUDA promises that.
    pub fn check_lane_order(&self, b: &mut Builder, bits: u32) {
        if self.plan.has_shuffles && self.plan.settings.target < TileTarget::Mma {
            let own = b.builtin(Builtin::LocalIndex);
            let (found, partner) =
                (b.subgroup(SubgroupOp::ShuffleXor(bits.into()), own), b.binary(BinaryOp::Xor, own, bits));
            let condition = b.equal(found, partner);
            let message = b.message(Message { pieces: vec![Piece::Text(LANES_OUT_OF_ORDER.to_owned())] });
            b.push(Op::Check { condition, kind: CheckKind::Panic, message, arguments: Vec::new() });
        }
    }

    fn exchange(&self, b: &mut Builder, to: MemoryId, from: MemoryId, bits: u32) {
        let (shape, own) = (b.kernel.tile(to), b.builtin(Builtin::LocalIndex));
        let (cell, partner) = (shape.element.cell(), b.binary(BinaryOp::Xor, own, bits));
        self.check_lane_order(b, bits);
        let swap = |b: &mut Builder, word: Operand| {
            let Some(mailbox) = self.plan.mailbox else { return b.subgroup(SubgroupOp::ShuffleXor(bits.into()), word) };
            b.store(Address::new(mailbox, own), MemoryType::U32, word);
            b.barrier();
            let theirs = b.load(Address::new(mailbox, partner), MemoryType::U32);
            b.barrier();
            theirs
        };
        for slot in 0..shape.slots(self.plan.invocations) {
            let (to, from) = (b.slot(to, slot), b.slot(from, slot));
            let value = b.load(from, cell);
            let theirs = match cell.ty {
                Scalar::Bool => {
                    let word = b.convert(value, Scalar::U32);
                    let word = swap(b, word);
                    b.below(0u32, word)
                }
                ty if ty.bits() == 32 => {
                    let word = b.bitcast(value, Scalar::U32);
                    let word = swap(b, word);
                    b.bitcast(word, ty)
                }
                ty => {
                    let whole = b.bitcast(value, Scalar::U64);
                    let [low, high] = [0u32, 32].map(|shift| {
                        let part = b.binary(BinaryOp::ShiftRight, whole, shift);
                        let word = b.unary(UnaryOp::Convert(Scalar::U32), part);
                        let word = swap(b, word);
                        let part = b.convert(word, Scalar::U64);
                        b.binary(BinaryOp::ShiftLeft, part, shift)
                    });
                    let whole = b.binary(BinaryOp::Or, low, high);
                    b.bitcast(whole, ty)
                }
            };
            b.store(to, cell, theirs);
        }
    }
}
