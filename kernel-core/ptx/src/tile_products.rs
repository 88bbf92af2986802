//! Products of tiles on tensor cores: `wgmma` on Hopper, and otherwise `ldmatrix` and `mma.sync`.
//!
//! The sums are one set of registers for the whole kernel. Were they copied while a `wgmma` is in flight, the assembler
//! would wait for each in turn.

use crate::SUBGROUP_SIZE;
use crate::code::{Value, Vector, instruction};
use crate::emitter::Emitter;
use crate::memories::Backing;
use kernel_ir::tile::{BAND_ROWS, Element, Mma, RUN_BYTES, TileOp, TileShape, WARPGROUP};
use kernel_ir::{Address, Builtin, Kernel, MemoryId, Op, Operand, Scalar, walk};

/// How much of the inner dimension one instruction takes.
const STEP_BYTES: u32 = 32;

/// The tiles that are the sums of a product.
pub(crate) fn sums(kernel: &Kernel) -> Vec<MemoryId> {
    let mut sums = Vec::new();
    walk(&kernel.body, &mut |statement| {
        if let Op::Tile { op: TileOp::Mma(_), addresses, .. } = &statement.op {
            sums.push(addresses[0].memory);
        }
    });
    sums
}

/// A stage of a swizzled panel, seen as lines along the inner dimension: the left factor's rows, or the right one's columns.
#[derive(Clone, Copy)]
struct Factor {
    start: Value,
    shape: TileShape,
    is_k_major: bool,
}

impl Factor {
    /// Where a line and a step of the inner dimension would start, were the panel not swizzled.
    fn byte(self, line: u32, step: u32) -> u32 {
        let (k, strip) = (step * STEP_BYTES / self.shape.element.bytes(), self.shape.strip_bytes());
        let (row, byte) =
            if self.is_k_major { (line, step * STEP_BYTES) } else { (k, line * self.shape.element.bytes()) };
        (byte / strip * self.shape.rows + row) * strip + byte % strip
    }
}

enum Left {
    Panel(Factor),
    /// Four words for each step of each band.
    Words(Vec<Value>),
}

struct Product {
    sums: Vec<Value>,
    shape: TileShape,
    left: Left,
    right: Factor,
    steps: u32,
    overwrites: bool,
}

impl Product {
    /// The type of the sums and of the factors in PTX, and the length of a step.
    fn types(&self) -> (&'static str, &'static str, u32) {
        match self.right.shape.element {
            Element::F16 => ("f32", "f16", 16),
            Element::Bf16 => ("f32", "bf16", 16),
            Element::Scalar(_) => ("s32", "s8", 32),
        }
    }

    fn bands(&self) -> impl Iterator<Item = (u32, &[Value])> {
        (0..).zip(self.sums.chunks(self.shape.columns as usize / 2))
    }
}

impl Emitter<'_> {
    /// The registers of some slots, if the address is in the sums of a product.
    pub fn sum_registers(&self, address: &Address, count: usize) -> Option<Vec<Value>> {
        let Backing::Registers(registers) = &self.backings[address.memory.index()] else { return None };
        let first = address.index.constant().expect("sums are reached at constant addresses").bits as usize;
        Some(registers[first + address.offset as usize..][..count].to_vec())
    }

    pub fn tile_product(&mut self, mma: Mma, addresses: &[Address], operands: &[Operand]) {
        let factor = |this: &mut Self, address: Address, side: usize| Factor {
            start: this.stage_start(address),
            shape: this.kernel.tile(address.memory),
            is_k_major: mma.is_k_major[side],
        };
        let (right, shape) = (factor(self, addresses[1], 1), self.kernel.tile(addresses[0].memory));
        let left = match addresses.get(2) {
            Some(&panel) => Left::Panel(factor(self, panel, 0)),
            None => Left::Words(operands.chunks(2).map(|pair| self.join_halves(pair[0], pair[1])).collect()),
        };
        let slots = shape.slots(self.interface.invocations) as usize;
        let sums = self.sum_registers(&addresses[0], slots).expect("the sums of a product are registers");
        let steps = mma.depth(right.shape) * right.shape.element.bytes() / STEP_BYTES;
        let product = Product { sums, shape, left, right, steps, overwrites: mma.overwrites };
        if mma.is_async { self.by_warpgroups(&product) } else { self.by_warps(&product) }
    }

    /// The rows from one of a thread's bands to its next.
    fn band_stride(&self) -> u32 {
        self.interface.invocations / SUBGROUP_SIZE * BAND_ROWS
    }

    fn by_warpgroups(&mut self, product: &Product) {
        let ((sums, factors, depth), right) = (product.types(), product.right);
        let opcode =
            format!("wgmma.mma_async.sync.aligned.m64n{}k{depth}.{sums}.{factors}.{factors}", product.shape.columns);
        let right_start = self.descriptor_start(right, right.start);
        let (left_start, mut modifiers) = match product.left {
            Left::Panel(left) => {
                let (warpgroup, bytes) = (self.warpgroup(), left.byte(WARPGROUP / SUBGROUP_SIZE * BAND_ROWS, 0));
                let start = self.code.typed("mad.lo", &[warpgroup, bytes.into(), left.start]);
                (self.descriptor_start(left, start), format!(", 1, 1, {}", u8::from(!left.is_k_major)))
            }
            Left::Words(_) => (right_start, ", 1, 1".to_owned()),
        };
        modifiers =
            if factors == "s8" { String::new() } else { format!("{modifiers}, {}", u8::from(!right.is_k_major)) };
        instruction!(self.code, "wgmma.fence.sync.aligned");
        for step in 0..product.steps {
            let b = self.descriptor(right, right_start, right.byte(0, step));
            for (band, sums) in product.bands() {
                let a = match &product.left {
                    Left::Panel(left) => {
                        self.descriptor(*left, left_start, left.byte(band * self.band_stride(), step)).to_string()
                    }
                    Left::Words(words) => Vector(&words[4 * (band * product.steps + step) as usize..][..4]).to_string(),
                };
                let adds = u8::from(step > 0 || !product.overwrites);
                instruction!(self.code, "{opcode} {}, {a}, {b}, {adds}{modifiers}", Vector(sums));
            }
        }
        // The assembler ends a group at any branch, so a later commit would make an empty one, and throw off the count.
        instruction!(self.code, "wgmma.commit_group.sync.aligned");
    }

    /// The number of this thread's warpgroup. It comes by a shuffle, so that the assembler knows its warp to agree.
    fn warpgroup(&mut self) -> Value {
        self.code.in_prologue(|code| {
            let thread = code.register(Scalar::U32);
            instruction!(code, "mov.u32 {thread}, %tid.x");
            let own = code.typed("shr", &[thread, WARPGROUP.ilog2().into()]);
            code.bitwise("shfl.sync.idx", &[own, 0u32.into(), 31u32.into(), u32::MAX.into()])
        })
    }

    /// The low word of a matrix descriptor: an address, and the distance between strips, both in units of 16 bytes.
    fn descriptor_start(&mut self, factor: Factor, address: Value) -> Value {
        let units = self.code.typed("bfe", &[address, 4u32.into(), 14u32.into()]);
        let strip = if factor.is_k_major { 1 } else { factor.shape.rows * factor.shape.strip_bytes() / RUN_BYTES };
        self.code.typed("add", &[units, (strip << 16).into()])
    }

    /// A matrix descriptor, whose high word has the distance between groups of eight rows, and the swizzle.
    fn descriptor(&mut self, factor: Factor, start: Value, bytes: u32) -> Value {
        let (low, strip) = (self.code.typed("add", &[start, (bytes / RUN_BYTES).into()]), factor.shape.strip_bytes());
        let high = (8 * strip / RUN_BYTES) | ((8 - strip.ilog2()) << 30);
        self.code.of_words(&[low, high.into()], Scalar::U64)
    }

    fn by_warps(&mut self, product: &Product) {
        let ((sums, factors, depth), right) = (product.types(), product.right);
        let opcode = format!("mma.sync.aligned.m16n8k{depth}.row.col.{sums}.{factors}.{factors}.{sums}");
        if product.overwrites {
            product.sums.iter().for_each(|&sum| self.code.assign(sum, Value::zero(sum.ty())));
        }
        let right_lane = self.lane_byte(right, !right.is_k_major);
        let left_lanes: Vec<_> = match product.left {
            Left::Panel(left) => product.bands().map(|(band, _)| self.left_lane(left, band)).collect(),
            Left::Words(_) => Vec::new(),
        };
        for step in 0..product.steps {
            let of_band = |(band, _)| match &product.left {
                Left::Panel(left) => self.load_block(*left, left_lanes[band as usize], left.byte(0, step)),
                Left::Words(words) => words[4 * (band * product.steps + step) as usize..][..4].to_vec(),
            };
            let lefts: Vec<_> = product.bands().map(of_band).collect();
            for column in (0..product.shape.columns).step_by(16) {
                let rights = self.load_block(right, right_lane, right.byte(column, step));
                for ((_, band), a) in product.bands().zip(&lefts) {
                    for (sums, b) in band[column as usize / 2..].chunks(4).zip(rights.chunks(2)) {
                        instruction!(self.code, "{opcode} {0}, {1}, {2}, {0}", Vector(sums), Vector(a), Vector(b));
                    }
                }
            }
        }
    }

    /// The run that this lane points `ldmatrix` at, in a block of 16 stored rows of two runs. The block's four quarters go to
    /// registers down and then across, or else across and then down.
    fn lane_byte(&mut self, factor: Factor, goes_down_first: bool) -> Value {
        let (lane, strip) = (self.builtin(Builtin::SubgroupLane), factor.shape.strip_bytes());
        let mut bits = |first: u32, count: u32| self.code.typed("bfe", &[lane, first.into(), count.into()]);
        let (within, second, third) = (bits(0, 3), bits(3, 1), bits(4, 1));
        let (down, across) = if goes_down_first { (second, third) } else { (third, second) };
        let row = self.code.typed("mad.lo", &[down, 8u32.into(), within]);
        let run = self.code.typed("mul.lo", &[across, RUN_BYTES.into()]);
        let byte = self.code.typed("mad.lo", &[row, strip.into(), run]);
        let turn = self.code.typed("shr", &[byte, 3u32.into()]);
        let turn = self.code.bitwise("and", &[turn, (strip - RUN_BYTES).into()]);
        self.code.bitwise("xor", &[byte, turn])
    }

    /// As [`lane_byte`](Self::lane_byte), for the first block of one of this warp's bands of the left factor.
    fn left_lane(&mut self, left: Factor, band: u32) -> Value {
        let (lane, warp, strip) =
            (self.lane_byte(left, left.is_k_major), self.builtin(Builtin::SubgroupId), left.shape.strip_bytes());
        let line = self.code.typed("mad.lo", &[warp, BAND_ROWS.into(), (band * self.band_stride()).into()]);
        if left.is_k_major {
            return self.code.typed("mad.lo", &[line, strip.into(), lane]);
        }
        let byte = self.code.typed("mul.lo", &[line, left.shape.element.bytes().into()]);
        let (number, within) = (
            self.code.typed("shr", &[byte, strip.ilog2().into()]),
            self.code.bitwise("and", &[byte, (strip - 1).into()]),
        );
        let lane = self.code.bitwise("xor", &[lane, within]);
        self.code.typed("mad.lo", &[number, (left.shape.rows * strip).into(), lane])
    }

    /// Loads the block that is `byte` after the one that `lane` is in, were the panel not swizzled.
    fn load_block(&mut self, factor: Factor, lane: Value, byte: u32) -> Vec<Value> {
        let within = byte % factor.shape.strip_bytes();
        let lane = self.code.bitwise("xor", &[lane, within.into()]);
        let (address, words) =
            (self.code.typed("add", &[factor.start, lane]), [(); 4].map(|()| self.code.register(Scalar::U32)));
        let transposed = if factor.is_k_major { "" } else { ".trans" };
        instruction!(
            self.code,
            "ldmatrix.sync.aligned.m8n8.x4{transposed}.shared.b16 {}, [{address}+{}]",
            Vector(&words),
            byte - within
        );
        words.to_vec()
    }
}
