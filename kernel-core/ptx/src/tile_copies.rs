//! Asynchronous copies to panels: by each thread, or by Hopper's copy engine.

use crate::Argument;
use crate::code::{Value, instruction};
use crate::emitter::Emitter;
use crate::tensor_maps::TensorMap;
use kernel_ir::tile::{RUN_BYTES, TileOp};
use kernel_ir::{Address, Builtin, Kernel, MemoryId, Op, Operand, Scalar, walk};

/// The size of an `mbarrier`, which counts the bytes that the copy engine still owes a stage.
pub(crate) const BARRIER_BYTES: u32 = 8;

/// The panels that the copy engine fills. Each of their stages has a barrier, in this order.
pub(crate) fn bulk_panels(kernel: &Kernel) -> Vec<MemoryId> {
    let mut panels = Vec::new();
    walk(&kernel.body, &mut |statement| {
        if let Op::Tile { op: TileOp::BulkCopy | TileOp::WaitBulk, addresses, .. } = &statement.op
            && !panels.contains(&addresses[0].memory)
        {
            panels.push(addresses[0].memory);
        }
    });
    panels
}

impl Emitter<'_> {
    pub fn tile(&mut self, op: TileOp, addresses: &[Address], operands: &[Operand]) {
        match op {
            TileOp::AsyncCopy => {
                let (to, from, bytes) =
                    (self.pointer(&addresses[0]), self.pointer(&addresses[1]), self.operand(operands[0]));
                instruction!(self.code, "cp.async.cg.shared.global {to}, {from}, {RUN_BYTES}, {bytes}");
            }
            TileOp::CommitCopies => instruction!(self.code, "cp.async.commit_group"),
            TileOp::WaitCopies(groups) => instruction!(self.code, "cp.async.wait_group {groups}"),
            TileOp::Fence => instruction!(self.code, "fence.proxy.async.shared::cta"),
            TileOp::BulkCopy => self.bulk_copy(addresses[0], addresses[1], operands),
            TileOp::WaitBulk => {
                let (barrier, parity) = (self.barrier_of(addresses[0]), self.operand(operands[0]));
                let (again, has_arrived) = (self.code.place(), self.code.register(Scalar::Bool));
                self.code.mark(again);
                instruction!(
                    self.code,
                    "mbarrier.try_wait.parity.shared::cta.b64 {has_arrived}, [{barrier}], {parity}"
                );
                self.code.jump_unless(has_arrived, again);
            }
            TileOp::Mma(mma) => self.tile_product(mma, addresses, operands),
            TileOp::WaitProducts(count) => instruction!(self.code, "wgmma.wait_group.sync.aligned {count}"),
            _ => unreachable!("{op:?} is lowered by `specialize`"),
        }
    }

    /// Readies the barriers that start at `first`, one for each stage of each of the [`bulk_panels`].
    pub fn initialize_barriers(&mut self, first: Value, panels: &[MemoryId]) {
        let mut count = 0;
        for &panel in panels {
            self.barriers.insert(panel, self.code.typed("add", &[first, (count * BARRIER_BYTES).into()]));
            count += self.kernel.tile(panel).stages;
        }
        self.in_first_thread(|this| {
            for barrier in 0..count {
                instruction!(this.code, "mbarrier.init.shared::cta.b64 [{first}+{}], 1", barrier * BARRIER_BYTES);
            }
            instruction!(this.code, "fence.proxy.async.shared::cta");
        });
        instruction!(self.code, "bar.sync 0");
    }

    fn in_first_thread(&mut self, write: impl FnOnce(&mut Self)) {
        let (thread, end) = (self.builtin(Builtin::LocalIndex), self.code.place());
        let is_first = self.code.compare("eq", thread, 0u32.into());
        self.code.jump_unless(is_first, end);
        write(self);
        self.code.mark(end);
    }

    fn barrier_of(&mut self, panel: Address) -> Value {
        let stage = self.operand(panel.index);
        self.code.typed("mad.lo", &[stage, BARRIER_BYTES.into(), self.barriers[&panel.memory]])
    }

    /// The shared address at which a stage of a swizzled panel starts.
    pub fn stage_start(&mut self, panel: Address) -> Value {
        let (start, stage) = (self.pointer(&Address::new(panel.memory, 0u32)).base, self.operand(panel.index));
        self.code.typed("mad.lo", &[stage, self.kernel.tile(panel.memory).stage_bytes().into(), start])
    }

    fn bulk_copy(&mut self, panel: Address, matrix: Address, operands: &[Operand]) {
        let &[rows, columns, stride, top, left, is_wanted] = operands else {
            unreachable!("a window has six operands")
        };
        let shape = self.kernel.tile(panel.memory);
        let Some(map) = TensorMap::new(self, matrix.memory, shape, [rows, columns, stride]) else {
            return self.refuse("the shape of a matrix that the copy engine reads does not follow from the parameters");
        };
        let maps = &mut self.interface.tensor_maps;
        let number = maps.iter().position(|known| *known == map).unwrap_or_else(|| {
            maps.push(map);
            maps.len() - 1
        });
        let map = self.argument(Argument::TensorMap(number));
        self.in_first_thread(|this| {
            // A tensor map cannot be empty, so an empty matrix is read from outside it, which gives zeros.
            let [rows, columns, top, left, index, is_wanted] =
                [rows, columns, top, left, matrix.index, is_wanted].map(|it| this.operand(it));
            let least = this.code.typed("min", &[rows, columns]);
            let has_elements = this.code.compare("ne", least, 0u32.into());
            let is_read = this.code.bitwise("and", &[is_wanted, has_elements]);
            let run_units = RUN_BYTES / this.kernel.memories[matrix.memory.index()].unit;
            let run = this.code.typed("shr", &[index, run_units.ilog2().into()]);
            let run = this.code.select(is_read, run, u32::MAX.into());

            let (barrier, start) = (this.barrier_of(panel), this.stage_start(panel));
            instruction!(
                this.code,
                "mbarrier.arrive.expect_tx.shared::cta.b64 _, [{barrier}], {}",
                shape.stage_bytes()
            );
            for column in (0..shape.columns).step_by((shape.strip_bytes() / shape.element.bytes()) as usize) {
                let (x, to) = (this.code.typed("add", &[left, column.into()]), shape.swizzled_byte(0, column));
                instruction!(
                    this.code,
                    "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes \
                     [{start}+{to}], [{map}, {{{x}, {top}, {run}}}], [{barrier}]"
                );
            }
        });
    }
}
