//! Decides how a kernel's tiles are lowered: the method of each product, the layout of each panel, and the stages.

use super::fragments::{Blocks, Scratch};
use super::panels::PanelLayout;
use super::{Element, RUN_BYTES, TileOp, TileSettings, TileShape, TileTarget, WARPGROUP, misfits};
use crate::legalize::VECTOR_BYTES;
use crate::{Address, Expression, Kernel, Memory, MemoryId, Op, Operand, Ranges, Space, SpecializeError};
use crate::{Specialization, StatementId, walk};
use rustc_hash::{FxHashMap, FxHashSet};

/// More stages than this hide no more latency.
const MAX_STAGES: u32 = 8;
/// Room for the copy engine's barriers, which the emitter adds.
const BARRIER_BYTES: u32 = 256;
/// What CUDA sets aside for each workgroup on a compute unit.
const RESERVED_BYTES: u32 = 1024;

/// How the products into one tile of sums are computed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Method {
    Plain,
    Fragments(Blocks),
    Mma,
}

/// How a panel is filled.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Filling {
    /// The next step waits in registers, and is stored when its turn comes.
    Registers,
    /// Each invocation copies its runs straight to a later stage.
    Async,
    /// The copy engine fills a later stage.
    Bulk,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Panel {
    pub layout: PanelLayout,
    pub filling: Filling,
    /// How many steps before its use a stage is copied.
    pub ahead: u32,
}

pub(super) struct Plan<'a> {
    pub settings: &'a TileSettings,
    pub invocations: u32,
    pub is_for_executor: bool,
    /// Whether the products on tensor cores are `wgmma`.
    pub has_async_products: bool,
    /// Whether four consecutive invocations may be taken for consecutive lanes.
    pub has_shuffles: bool,
    pub methods: FxHashMap<MemoryId, Method>,
    pub panels: FxHashMap<MemoryId, Panel>,
    /// For each product whose left factor is a tile and must go through shared memory, the panel for that.
    pub staged_factors: FxHashMap<StatementId, PanelLayout>,
    /// Whether the kernel has just one product, whose last multiplications of fragments may wait for its next step.
    pub defers_fragments: bool,
    /// The tiles that only ever hold zeros.
    pub zeros: FxHashSet<MemoryId>,
    /// Where fragments become slots, and slots fragments.
    pub scratch: Option<Scratch>,
    /// Where the owners of a row exchange words, if they have no shuffles.
    pub mailbox: Option<MemoryId>,
    ranges: Ranges,
    /// For each value, whether it depends on the launch's parameters alone.
    is_launch_constant: Vec<bool>,
}

/// One of the kernel's operations on tiles.
struct Use {
    id: StatementId,
    op: TileOp,
    addresses: Vec<Address>,
    operands: Vec<Operand>,
}

/// A flag that must be known by now. Where the code is only validated, either value will do.
pub(super) fn flag(operand: Operand) -> bool {
    operand == true.into()
}

impl<'a> Plan<'a> {
    /// Also gives the kernel's memories their sizes, and adds those that the lowering needs.
    pub fn new(kernel: &mut Kernel, settings: &'a Specialization, validates: bool) -> Result<Self, SpecializeError> {
        let size = kernel.fixed_workgroup_size().expect("the workgroup size is settled first");
        let invocations = size.into_iter().fold(1, u32::saturating_mul);
        // Code that specialised values will rule out may have tiles for another size.
        if let Some((_, message)) = misfits(kernel, invocations).filter(|_| !validates) {
            return Err(SpecializeError::Tiles(message));
        }
        let (uses, is_launch_constant) = gather(kernel);
        let are_flags_known = |it: &Use| flags(it).iter().all(|flag| flag.constant().is_some());
        if !validates && !uses.iter().all(are_flags_known) {
            let message = "whether a matrix or a panel is transposed must be a constant or a `#[specialize]` value";
            return Err(SpecializeError::Tiles(message.to_owned()));
        }
        let tiles = &settings.tiles;
        let are_lanes_in_order = settings.subgroup_sizes.is_some() && size[0] == invocations;
        let mut plan = Self {
            settings: tiles,
            invocations,
            is_for_executor: settings.for_executor,
            has_async_products: false,
            has_shuffles: tiles.target >= TileTarget::Mma || are_lanes_in_order,
            methods: FxHashMap::default(),
            panels: FxHashMap::default(),
            staged_factors: FxHashMap::default(),
            defers_fragments: uses.iter().filter(|it| it.op == TileOp::Product).count() == 1 && !tiles.keeps_loops,
            zeros: zero_tiles(kernel, &uses),
            scratch: None,
            mailbox: None,
            ranges: if validates { Ranges::of_types(kernel) } else { Ranges::of(kernel) },
            is_launch_constant,
        };
        for memory in &mut kernel.memories {
            if let (Space::Private { bytes }, Some(shape)) = (&mut memory.space, memory.tile) {
                *bytes = shape.slots(invocations) * shape.element.bytes();
            }
        }
        plan.lay_out_panels(kernel, &uses)?;
        plan.choose_methods(kernel, &uses, settings.subgroup_sizes.map(|(_, widest)| widest));
        if !plan.has_shuffles && uses.iter().any(|it| matches!(it.op, TileOp::Exchange(_))) {
            let shape = TileShape { rows: invocations, columns: 1, element: WORD, stages: 1 };
            plan.mailbox = Some(add_shared(kernel, "rows", shape, invocations * 4));
        }
        plan.choose_stages(kernel, &uses)?;
        Ok(plan)
    }

    pub fn method(&self, tile: MemoryId) -> Method {
        self.methods.get(&tile).copied().unwrap_or(Method::Plain)
    }

    pub fn is_multiple(&self, operand: Operand, of: u32) -> bool {
        self.ranges.divisor(operand) >= of
    }

    pub fn is_aligned_view(&self, memory: MemoryId) -> bool {
        self.settings.aligned_views.get(memory.index()) == Some(&true)
    }

    /// Whether a matrix and each of its rows start at a multiple of `bytes`.
    pub fn are_rows_aligned(&self, kernel: &Kernel, matrix: Address, stride: Operand, bytes: [u32; 2]) -> bool {
        let ([element, bytes], unit) = (bytes, kernel.memories[matrix.memory.index()].unit);
        self.is_aligned_view(matrix.memory)
            && self.is_multiple(matrix.index, bytes / unit)
            && matrix.offset.is_multiple_of(bytes / unit)
            && self.is_multiple(stride, bytes / element)
    }

    /// Whether a copy from a memory may take its time, since nothing writes to it.
    pub fn can_copy_async(&self, kernel: &Kernel, memory: MemoryId) -> bool {
        self.is_aligned_view(memory)
            && matches!(kernel.memories[memory.index()].space, Space::Buffer { writable: false, .. })
    }

    /// Whether the inner dimension of a product's left (0) or right (1) factor runs along the panel's stored rows.
    pub fn is_k_major(&self, panel: MemoryId, side: usize, is_transposed: Operand) -> bool {
        (self.panels[&panel].layout.is_transposed != flag(is_transposed)) == (side == 1)
    }

    fn lay_out_panels(&mut self, kernel: &Kernel, uses: &[Use]) -> Result<(), SpecializeError> {
        for memory in uses.iter().filter(|it| it.op == TileOp::Begin).flat_map(|it| &it.addresses).map(|it| it.memory) {
            let copies: Vec<_> = copies_to(uses, memory).collect();
            let is_transposed = |copy: &&Use| flags(copy).iter().copied().any(flag);
            let transposed = copies.iter().filter(|copy| is_transposed(copy)).count();
            if transposed != 0 && transposed != copies.len() {
                let message = "a pipeline's source must be transposed in all of its steps, or in none";
                return Err(SpecializeError::Tiles(message.to_owned()));
            }
            let mut shape = kernel.tile(memory);
            if transposed > 0 {
                (shape.rows, shape.columns) = (shape.columns, shape.rows);
            }
            let is_swizzled = self.settings.target >= TileTarget::Mma;
            let layout = PanelLayout { memory, shape, is_transposed: transposed > 0, is_swizzled };
            let filling = if !copies.is_empty() && copies.iter().all(|copy| self.suits_copy_engine(kernel, copy)) {
                Filling::Bulk
            } else if is_swizzled {
                Filling::Async
            } else {
                Filling::Registers
            };
            self.panels.insert(memory, Panel { layout, filling, ahead: 1 });
        }
        Ok(())
    }

    fn suits_copy_engine(&self, kernel: &Kernel, copy: &Use) -> bool {
        let (&[panel, matrix], &[rows, columns, stride, _, left, _]) = (&copy.addresses[..], &copy.operands[..]) else {
            return false;
        };
        let is_known = |operand| match operand {
            Operand::Value(value) => self.is_launch_constant[value.index()],
            Operand::Constant(_) => true,
        };
        let bytes = kernel.tile(panel.memory).element.bytes();
        self.settings.target == TileTarget::Wgmma
            && self.settings.has_tensor_maps
            && self.can_copy_async(kernel, matrix.memory)
            && self.are_rows_aligned(kernel, matrix, stride, [bytes, RUN_BYTES])
            && self.is_multiple(left, RUN_BYTES / bytes)
            && [rows, columns, stride].into_iter().all(is_known)
    }

    fn choose_methods(&mut self, kernel: &mut Kernel, uses: &[Use], subgroup_size: Option<u32>) {
        let products = || uses.iter().filter(|it| it.op == TileOp::Product);
        for product in products() {
            let method = self.best_method(kernel, product, subgroup_size);
            let chosen = self.methods.entry(product.addresses[0].memory).or_insert(method);
            if *chosen != method {
                *chosen = Method::Plain;
            }
        }
        for product in products() {
            let (method, left) = (self.method(product.addresses[0].memory), product.addresses[1].memory);
            if method != Method::Mma && !self.panels.contains_key(&left) {
                let shape = kernel.tile(left);
                let layout = PanelLayout { memory: left, shape, is_transposed: false, is_swizzled: false };
                let memory = add_shared(kernel, "factor", shape, layout.bytes(1));
                self.staged_factors.insert(product.id, PanelLayout { memory, ..layout });
            }
        }
        self.has_async_products = self.settings.target == TileTarget::Wgmma
            && self.invocations.is_multiple_of(WARPGROUP)
            && self.methods.values().any(|&method| method == Method::Mma);
    }

    fn best_method(&self, kernel: &Kernel, product: &Use, subgroup_size: Option<u32>) -> Method {
        let [sums, left, right] = [0, 1, 2].map(|at| product.addresses[at].memory);
        match (self.settings.target, kernel.tile(right).element) {
            (TileTarget::Mma | TileTarget::Wgmma, Element::F16 | Element::Bf16) => Method::Mma,
            // The instructions cannot transpose bytes, and take those of a left factor in another order than a tile's.
            (TileTarget::Mma | TileTarget::Wgmma, Element::I8) => {
                let suits = |panel: MemoryId, side: usize| {
                    self.panels.get(&panel).is_some_and(|it| it.layout.shape.strip_bytes() >= 2 * RUN_BYTES)
                        && self.is_k_major(panel, side, product.operands[side])
                };
                if suits(left, 0) && suits(right, 1) { Method::Mma } else { Method::Plain }
            }
            (TileTarget::Cooperative, Element::F16) => {
                let whole = subgroup_size.filter(|&size| self.invocations.is_multiple_of(size));
                let side = self.settings.fragment_side;
                let blocks = whole.and_then(|size| Blocks::new(kernel.tile(sums), side, self.invocations / size));
                blocks.map_or(Method::Plain, Method::Fragments)
            }
            _ => Method::Plain,
        }
    }

    /// Gives every pipeline as many stages as fit, and the scratch memory what is left.
    fn choose_stages(&mut self, kernel: &mut Kernel, uses: &[Use]) -> Result<(), SpecializeError> {
        let pipelines: Vec<_> = uses.iter().filter(|it| it.op == TileOp::Begin).collect();
        let is_async = self.settings.target >= TileTarget::Mma;
        let stages_of = |pipeline: &Use, stages: u32| stages.min(self.ranges.max(pipeline.operands[0]).max(1));
        let in_fragments = self.methods.iter().filter(|(_, method)| matches!(method, Method::Fragments(_)));
        let sums: Vec<_> = in_fragments.map(|(&sums, _)| kernel.tile(sums)).collect();
        let others = self.other_shared_bytes(kernel) + if is_async { BARRIER_BYTES } else { 0 };
        let bytes = |stages: u32| {
            let of_pipeline = |pipeline: &&Use| {
                let of_panel = |panel: &Address| self.panels[&panel.memory].layout.bytes(stages_of(pipeline, stages));
                pipeline.addresses.iter().map(of_panel).sum::<u32>()
            };
            pipelines.iter().map(of_pipeline).sum::<u32>() + others
        };
        let least_scratch = Scratch::least_bytes(&sums);
        let limit = self.settings.shared_bytes.unwrap_or(bytes(1) + least_scratch);
        if bytes(1) + least_scratch > limit {
            return Err(SpecializeError::Tiles(format!(
                "its tiles take {} bytes of shared memory, and the device has {limit}: its windows take {} of those, \
                 so make them at most {} bytes in all",
                bytes(1) + least_scratch,
                bytes(1) - others,
                limit.saturating_sub(others + least_scratch),
            )));
        }
        let share = match self.settings.resident_workgroups.filter(|_| is_async) {
            Some(resident) => ((limit + RESERVED_BYTES) / resident.max(1)).saturating_sub(RESERVED_BYTES),
            None => limit,
        };
        // Two stages are worth more than the workgroups that the launch hoped to keep resident.
        let fits = |&stages: &u32| bytes(stages) + least_scratch <= if stages <= 2 { limit } else { share };
        let stages = (1..=if is_async { MAX_STAGES } else { 2 }).rfind(fits).unwrap_or(1);
        self.scratch = Scratch::new(kernel, &sums, limit - bytes(stages));

        let stages: Vec<_> = pipelines.iter().map(|pipeline| stages_of(pipeline, stages)).collect();
        for (pipeline, stages) in pipelines.into_iter().zip(stages) {
            let has_one_step = self.ranges.max(pipeline.operands[0]) <= 1;
            // While an asynchronous product runs, its stage is not free for a copy.
            let ahead = (stages - 1 - u32::from(self.has_async_products && stages > 2)).max(1);
            for address in &pipeline.addresses {
                let panel = self.panels.get_mut(&address.memory).expect("each panel has been laid out");
                if stages == 1 && !has_one_step {
                    panel.filling = Filling::Registers;
                }
                (panel.layout.shape.stages, panel.ahead) = (stages, ahead);
                let memory = &mut kernel.memories[address.memory.index()];
                memory.space = Space::Shared { bytes: panel.layout.bytes(stages), racy: false };
                memory.tile = Some(panel.layout.shape);
            }
        }
        Ok(())
    }

    /// All the shared memory but the pipelines', were none of it to share its bytes.
    fn other_shared_bytes(&self, kernel: &Kernel) -> u32 {
        let size = |(id, memory): (u32, &Memory)| match memory.space {
            Space::Shared { bytes, .. } if !self.panels.contains_key(&MemoryId(id)) => {
                bytes.next_multiple_of(VECTOR_BYTES)
            }
            _ => 0,
        };
        (0..)
            .zip(&kernel.memories)
            .map(size)
            .fold(crate::legalize::mailbox_footprint(kernel) as u32, u32::saturating_add)
    }
}

const WORD: Element = Element::Scalar(crate::MemoryType::U32);

pub(super) fn add_shared(kernel: &mut Kernel, name: &str, shape: TileShape, bytes: u32) -> MemoryId {
    add_memory(kernel, name, Space::Shared { bytes, racy: false }, shape)
}

pub(super) fn add_memory(kernel: &mut Kernel, name: &str, space: Space, shape: TileShape) -> MemoryId {
    let (name, element_bytes, location) = (name.to_owned(), shape.element.bytes(), crate::LocationId(0));
    let unit = element_bytes.min(4);
    kernel.add_memory(Memory { name, location, space, unit, element_bytes, shape: Vec::new(), tile: Some(shape) })
}

/// The operations on tiles, and for each value whether the host could work it out.
fn gather(kernel: &Kernel) -> (Vec<Use>, Vec<bool>) {
    let (mut uses, mut is_known) = (Vec::new(), vec![false; kernel.values.len()]);
    walk(&kernel.body, &mut |statement| match &statement.op {
        Op::Tile { op, addresses, operands, .. } => {
            uses.push(Use { id: statement.id, op: *op, addresses: addresses.clone(), operands: operands.clone() });
        }
        Op::Let(value, Expression::Parameter(_) | Expression::Length(_)) => is_known[value.index()] = true,
        Op::Let(value, expression @ (Expression::Unary(..) | Expression::Binary(..) | Expression::Select(..))) => {
            // The host and the device may round floats differently.
            let mut known = !kernel.scalar_of((*value).into()).is_float();
            expression.visit_operands(|&it| known &= !matches!(it, Operand::Value(it) if !is_known[it.index()]));
            is_known[value.index()] = known;
        }
        _ => {}
    });
    (uses, is_known)
}

/// The operands that say whether something is transposed.
fn flags(it: &Use) -> &[Operand] {
    match it.op {
        TileOp::Load | TileOp::Store | TileOp::CopyWindow => &it.operands[5..],
        TileOp::Product => &it.operands,
        _ => &[],
    }
}

fn copies_to(uses: &[Use], panel: MemoryId) -> impl Iterator<Item = &Use> {
    uses.iter()
        .filter(move |it| matches!(it.op, TileOp::CopyWindow | TileOp::CopyRun) && it.addresses[0].memory == panel)
}

fn zero_tiles(kernel: &Kernel, uses: &[Use]) -> FxHashSet<MemoryId> {
    let written = |it: &Use| it.addresses[0].memory;
    let mut zeros: FxHashSet<_> =
        uses.iter().filter(|it| matches!(it.op, TileOp::Fill | TileOp::Assign)).map(written).collect();
    walk(&kernel.body, &mut |statement| {
        if let Op::Store { address, .. } = statement.op {
            zeros.remove(&address.memory);
        }
    });
    loop {
        let keeps_zero = |it: &Use| match it.op {
            TileOp::Fill => it.operands[0].constant().is_some_and(|value| value.bits == 0),
            TileOp::Assign => zeros.contains(&it.addresses[1].memory),
            _ => false,
        };
        let spoilt: Vec<_> = uses.iter().filter(|it| zeros.contains(&written(it)) && !keeps_zero(it)).collect();
        if spoilt.is_empty() {
            return zeros;
        }
        spoilt.into_iter().for_each(|it| _ = zeros.remove(&written(it)));
    }
}
