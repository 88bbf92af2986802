//! Which kernel multiplies which shapes: the tables of tilings, and the estimate that picks from them.

use super::on_tiles::{self, Block};
use super::operand::{BLOCK, Factor};
use super::options::MatmulOutput;
use super::output::{self, Sink};
use super::{affine::Scale, skinny, textbook, tiled};
use crate::strided::{Access, Scratch, Shape};
use crate::tiling::{Family, Tilings};
use crate::tuning::{Tunable, size_class};
use kernel_core::DeviceKind;
use kernel_core::prelude::*;
use kernel_core::tile::TileTarget;
use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};

/// A split of K is a multiple of this length, and so holds a whole number of any tiling's steps.
pub(super) const K_UNIT: usize = 64;

/// How a product is computed. Tuning chooses among these, and tests force them.
pub static PRODUCTS: Tunable<Plan> = Tunable::new("kernel_std::matmul");

/// How a compute unit of an H100 or an H200 fares with a tiling.
#[derive(Clone, Copy)]
struct Speed {
    /// The multiply-adds that the unit does in a nanosecond, with aligned factors and with others.
    rates: [f64; 2],
    /// The workgroups that the unit seems to hold at once.
    resident: usize,
}

/// Tilings for ordinary arithmetic. All but the first fit WebGPU's default limits. The unaligned rates of the first and
/// the third were measured, and the other unaligned ones are guesses.
const TILED: [(tiled::Tiling, Speed); 6] = [
    (tiled::Tiling::new([128, 128, 8], [8, 8]), Speed { rates: [179.0, 133.0], resident: 2 }),
    (tiled::Tiling::new([128, 64, 8], [8, 8]), Speed { rates: [170.0, 160.0], resident: 3 }),
    (tiled::Tiling::new([64, 128, 8], [8, 8]), Speed { rates: [171.0, 164.0], resident: 3 }),
    (tiled::Tiling::new([64, 64, 8], [8, 4]), Speed { rates: [158.0, 130.0], resident: 4 }),
    (tiled::Tiling::new([16, 64, 16], [4, 4]), Speed { rates: [100.0, 80.0], resident: 8 }),
    (tiled::Tiling::new([32, 32, 16], [4, 4]), Speed { rates: [121.0, 95.0], resident: 8 }),
];

/// A further tiling for CUDA, measured on an H200 with aligned factors. It gains only where each compute unit gets several
/// tiles. Through Vulkan it gains nothing, and its code is twice as long to compile.
const TILED_ON_CUDA: (tiled::Tiling, Speed) =
    (tiled::Tiling::new([128, 128, 8], [16, 8]), Speed { rates: [205.0, 100.0], resident: 2 });

/// The executor's own kernel. On whole tiles it is about this many times as fast there as the tilings above.
const TEXTBOOK_GAIN: f64 = 6.0;

/// A tiling of the kernel on tiles: its block, its invocations, how many share a compute unit, and its rate.
type TileRow = (Block, usize, usize, f64);

const ON_WGMMA: [TileRow; 4] = [
    (Block::Wide, 256, 1, 3450.0),
    (Block::Square, 256, 2, 3000.0),
    (Block::Tall, 256, 2, 2100.0),
    (Block::Small, 128, 3, 1500.0),
];
const ON_MMA: [TileRow; 5] = [
    (Block::Square, 128, 2, 1800.0),
    (Block::ShallowSquare, 128, 2, 1700.0),
    (Block::Tall, 128, 2, 1600.0),
    (Block::Small, 64, 4, 1500.0),
    (Block::Least, 64, 8, 300.0),
];
const ON_FRAGMENTS: [TileRow; 5] = [
    (Block::ShallowWide, 256, 1, 1230.0),
    (Block::Square, 128, 1, 1230.0),
    (Block::ShallowSquare, 256, 1, 870.0),
    (Block::ShallowSmall, 128, 4, 500.0),
    (Block::Least, 64, 8, 200.0),
];
/// The rates of these are guesses.
const ON_MULTIPLY_ADDS: [TileRow; 3] =
    [(Block::ShallowSquare, 256, 1, 90.0), (Block::ShallowSmall, 64, 4, 110.0), (Block::Least, 32, 8, 70.0)];

const MAX_K_SPLITS: usize = 256;
/// Starting and finishing a tile cost as much as this many more elements of K: by multiply-adds, and on tensor cores.
const TILE_OVERHEADS: [f64; 2] = [40.0, 270.0];
/// The bytes that reach a compute unit from memory in a nanosecond, while all are reading.
const BANDWIDTH: f64 = 32.0;
/// The invocations that a compute unit needs to be half as fast as it can be.
const HALF_BUSY: f64 = 85.0;
/// What adding up the splits of K costs, in nanoseconds: once, and for each sum.
const SPLIT_K_COST: (f64, f64) = (3000.0, 0.002);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Problem {
    pub batches: usize,
    pub rows: usize,
    pub columns: usize,
    pub k_len: usize,
    /// The size of a factor's element.
    pub bytes: usize,
    /// Whether the factors are `f16`, which more devices' tensor cores take than any other type.
    pub is_f16: bool,
    /// Whether the factor with more lines is stored by lines.
    pub wide_by_lines: bool,
    /// Whether both factors can be read in whole vectors.
    pub aligned: bool,
}

impl Problem {
    pub fn of<T: Pod>([a, b]: &[Factor<T>; 2], batches: usize) -> Self {
        Self {
            batches,
            rows: a.lines(),
            columns: b.lines(),
            k_len: a.k_len(),
            bytes: size_of::<T>(),
            is_f16: std::any::TypeId::of::<T>() == std::any::TypeId::of::<f16>(),
            aligned: [a, b].iter().all(|factor| factor.order(BLOCK).access == Access::Wide),
            wide_by_lines: if b.lines() < a.lines() { a.by_lines } else { b.by_lines },
        }
    }

    pub fn new<T: Pod, O: MatmulOutput>(factors: &[Factor<T>; 2], sink: &Sink<O>) -> Self {
        let problem = Self::of(factors, sink.c.shape.batches);
        if sink.alpha == O::Scale::ZERO { Self { k_len: 0, ..problem } } else { problem }
    }

    pub fn is_skinny(self) -> bool {
        self.rows.min(self.columns) <= BLOCK
    }

    fn workgroups(self, [rows, columns]: [usize; 2]) -> usize {
        self.batches * self.rows.div_ceil(rows) * self.columns.div_ceil(columns)
    }

    /// The most splits of K, up to `wanted`, of which none is empty, and whose sums the device can hold.
    fn k_splits(self, device: &Device, wanted: usize) -> usize {
        let k_splits = self.k_len.div_ceil(self.k_len.div_ceil(wanted.max(1)).next_multiple_of(K_UNIT).max(1));
        let sums = output::shape_of_sums(Shape::dense(self.batches, self.rows, self.columns), k_splits);
        if Scratch::<f32>::fits(device, sums) { k_splits } else { k_splits.min(1) }
    }
}

/// The kernel of a product, and its tiling.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Method {
    /// For a few rows or columns.
    Skinny,
    /// By multiply-adds, for `f32` and `f16`.
    Tiled(tiled::Tiling),
    /// As `Tiled`, in the way that suits the executor.
    Textbook,
    /// On [`kernel_core::tile`].
    Tiles(on_tiles::Tiling),
}

/// How a product is computed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Plan {
    /// The kernel.
    pub method: Method,
    /// How many ways K is split, to keep a device busy with a small C. It is 0 if K is empty.
    pub k_splits: usize,
}

/// The kernels that have been compiled for a product's types.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Kernels {
    /// [`Method::Tiled`], [`Method::Textbook`] and [`Method::Skinny`].
    Tiled,
    TilesOrSkinny,
    /// [`Method::Tiles`] alone, with no split-K.
    Tiles,
}

/// A row of a table that a device can run.
struct Candidate {
    method: Method,
    tile: [usize; 2],
    invocations: usize,
    speed: Speed,
    has_tensor_cores: bool,
}

impl Candidate {
    /// A workgroup that has its compute unit to itself may as well take all the room there for its stages.
    fn plan(&self, problem: Problem, k_splits: usize, units: usize) -> Plan {
        let tiles = (problem.workgroups(self.tile) * k_splits).div_ceil(units).max(1);
        let method = match self.method {
            Method::Tiles(tiling) => Method::Tiles(on_tiles::Tiling { resident: tiling.resident.min(tiles), ..tiling }),
            method => method,
        };
        Plan { method, k_splits }
    }

    /// The time that the busiest compute unit takes.
    fn nanoseconds(&self, problem: Problem, k_splits: usize, units: usize) -> f64 {
        let tiles = (problem.workgroups(self.tile) * k_splits.max(1)).div_ceil(units);
        let at_once = tiles.min(self.speed.resident).max(1);
        let tiles = tiles.next_multiple_of(at_once) as f64;
        let k_len = problem.k_len.div_ceil(k_splits.max(1)) as f64 + TILE_OVERHEADS[usize::from(self.has_tensor_cores)];
        let busy = 1.0 / (1.0 + (HALF_BUSY / (at_once * self.invocations) as f64).powi(2));
        let sums = (problem.batches * problem.rows * problem.columns) as f64 * k_splits as f64;
        let adding = if k_splits > 1 { SPLIT_K_COST.0 + SPLIT_K_COST.1 * sums } else { 0.0 };
        let rate = self.speed.rates[usize::from(!problem.aligned)] * busy;
        // Only tensor cores can outrun memory.
        let bytes =
            (problem.rows + problem.columns) as f64 * problem.k_len as f64 * (problem.batches * problem.bytes) as f64;
        let fetching = if self.has_tensor_cores { bytes / (BANDWIDTH * units as f64) } else { 0.0 };
        fetching.max(tiles * (self.tile[0] * self.tile[1]) as f64 * k_len / rate) + adding
    }
}

/// The target that products get, which is `Plain` if the device's tensor cores lack their factors' type.
fn target(device: &Device, bytes: usize, is_f16: bool) -> TileTarget {
    match device.info().tile_target {
        TileTarget::Cooperative if !is_f16 => TileTarget::Plain,
        _ if bytes > 2 => TileTarget::Plain,
        target => target,
    }
}

/// Whether the device's tensor cores take `f16`.
pub(super) fn has_tensor_cores(device: &Device) -> bool {
    device.info().tile_target != TileTarget::Plain
}

/// Where the driver does not say how many compute units a device has, this guesses a middling one of its kind.
pub(crate) fn compute_units(device: &Device) -> usize {
    let info = device.info();
    let guess = match info.kind {
        DeviceKind::DiscreteGpu => 64,
        DeviceKind::Executor | DeviceKind::Software => 1,
        _ => 16,
    };
    info.compute_units.unwrap_or(guess).max(1)
}

/// Whether a device allows workgroups of so many invocations and bytes of shared memory.
pub(crate) fn fits(device: &Device, invocations: usize, bytes: usize) -> bool {
    let limits = &device.info().limits;
    invocations <= limits.max_compute_invocations_per_workgroup.min(limits.max_compute_workgroup_size_x) as usize
        && bytes <= limits.max_compute_workgroup_storage_size as usize
}

fn tiled_candidates(device: &Device, is_large: bool) -> Vec<Candidate> {
    let on_cuda = (is_large && Tilings::of(device).family == Family::Cuda).then_some(&TILED_ON_CUDA);
    let rows =
        TILED.iter().chain(on_cuda).filter(|(tiling, _)| fits(device, tiling.invocations(), tiling.shared_bytes()));
    let candidate = |&(tiling, speed): &(tiled::Tiling, Speed)| Candidate {
        method: Method::Tiled(tiling),
        tile: [tiling.rows, tiling.columns],
        invocations: tiling.invocations(),
        speed,
        has_tensor_cores: false,
    };
    rows.map(candidate).collect()
}

fn textbook_candidate(device: &Device) -> Option<Candidate> {
    let is_offered = Family::of(device.info()) == Family::Executor
        && fits(device, textbook::INVOCATIONS, textbook::SHARED_BYTES)
        && textbook::INVOCATIONS / textbook::SIDE <= device.info().limits.max_compute_workgroup_size_y as usize;
    is_offered.then_some(Candidate {
        method: Method::Textbook,
        tile: [textbook::SIDE; 2],
        invocations: textbook::INVOCATIONS,
        speed: Speed { rates: [TEXTBOOK_GAIN * TILED[0].1.rates[0]; 2], resident: 1 },
        has_tensor_cores: false,
    })
}

fn tile_candidates(device: &Device, target: TileTarget, bytes: usize) -> Vec<Candidate> {
    let rows: &[TileRow] = match target {
        TileTarget::Plain => &ON_MULTIPLY_ADDS,
        TileTarget::Cooperative => &ON_FRAGMENTS,
        TileTarget::Wgmma => &ON_WGMMA,
        _ => &ON_MMA,
    };
    let candidate = |&(block, invocations, resident, rate): &TileRow| {
        let [rows, columns, depth] = block.shape(bytes);
        // One stage with a spare run after each row, however the factors are stored, and room to reach the sums.
        let panel = |lines: usize| lines * depth * bytes + 16 * lines.max(depth);
        let sums = if target == TileTarget::Cooperative { rows * 64 } else { 0 };
        let stages = if target >= TileTarget::Mma { 2 } else { 1 };
        fits(device, invocations, stages * (panel(rows) + panel(columns)) + sums).then_some(Candidate {
            method: Method::Tiles(on_tiles::Tiling { block, invocations, resident }),
            tile: [rows, columns],
            invocations,
            speed: Speed { rates: [rate; 2], resident },
            has_tensor_cores: target != TileTarget::Plain,
        })
    };
    let fitting: Vec<_> = rows.iter().filter_map(candidate).collect();
    if fitting.is_empty() && target != TileTarget::Plain {
        tile_candidates(device, TileTarget::Plain, bytes)
    } else {
        fitting
    }
}

/// Every tiling that the device has room for: of the kernel on tiles for factors of `bytes`, or with `None` of the other.
pub fn methods(device: &Device, bytes: Option<usize>) -> Vec<Method> {
    let candidates = match bytes {
        Some(bytes) => tile_candidates(device, target(device, bytes, bytes == 2), bytes),
        None => tiled_candidates(device, true),
    };
    candidates.into_iter().map(|candidate| candidate.method).collect()
}

/// The best tiling of the kernel on tiles, without split-K.
pub(super) fn choose_whole(device: &Device, problem: Problem) -> on_tiles::Tiling {
    match choose(device, problem, Kernels::Tiles).method {
        Method::Tiles(tiling) => tiling,
        _ => unreachable!("only that kernel was on offer"),
    }
}

/// The plans that are worth timing, with the one of least estimated time first.
fn rank(device: &Device, problem: Problem, kernels: Kernels) -> Vec<Plan> {
    let units = compute_units(device);
    let k_splits = |wanted: usize| problem.k_splits(device, wanted.min(MAX_K_SPLITS));
    let mut plans = Vec::new();
    if problem.is_skinny() && kernels != Kernels::Tiles {
        let wide = problem.rows.max(problem.columns);
        let lines = skinny::lines_per_workgroup(wide, problem.k_len, problem.wide_by_lines);
        // Split K just enough to fill the device with workgroups that each have a few iterations of work.
        let wanted = (4 * units / (problem.batches * wide.div_ceil(lines))).min(problem.k_len * lines / (1 << 15));
        plans.extend(
            [wanted, 1, 2 * wanted].map(|wanted| (0.0, Plan { method: Method::Skinny, k_splits: k_splits(wanted) })),
        );
    } else {
        let candidates = match kernels {
            Kernels::Tiled => {
                let tiled = tiled_candidates(device, problem.workgroups([128; 2]) >= 4 * units);
                tiled.into_iter().chain(textbook_candidate(device)).collect()
            }
            _ => tile_candidates(device, target(device, problem.bytes, problem.is_f16), problem.bytes),
        };
        for candidate in candidates {
            // The counts that just fill each unit with a few tiles.
            let tiles = 0..=if kernels == Kernels::Tiles { 0 } else { 8 };
            for k_splits in tiles.map(|tiles| k_splits(tiles * units / problem.workgroups(candidate.tile))) {
                plans.push((candidate.nanoseconds(problem, k_splits, units), candidate.plan(problem, k_splits, units)));
            }
        }
    }
    plans.sort_by(|left, right| left.0.total_cmp(&right.0));
    let Some(&(least, _)) = plans.first() else {
        return vec![Plan { method: least_method(kernels), k_splits: k_splits(1) }];
    };
    let mut ranked = Vec::new();
    for (time, plan) in plans {
        if time <= 1.5 * least && !ranked.contains(&plan) {
            ranked.push(plan);
        }
    }
    ranked
}

/// A device's best plans for recent problems. Ranking takes as long as a small product does.
#[derive(Default)]
struct Favourites(Mutex<HashMap<(Problem, Kernels, bool), Plan>>);

impl Favourites {
    const MOST: usize = 1024;

    fn get(&self, device: &Device, problem: Problem, kernels: Kernels) -> Plan {
        let key = (problem, kernels, kernels == Kernels::Tiled && Tilings::of(device).family == Family::Cuda);
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if known.len() == Self::MOST {
            known.clear();
        }
        *known.entry(key).or_insert_with(|| rank(device, problem, kernels)[0])
    }
}

pub(super) fn choose(device: &Device, problem: Problem, kernels: Kernels) -> Plan {
    let best = device.extension::<Favourites>().get(device, problem, kernels);
    let others = || rank(device, problem, kernels).split_off(1);
    let Problem { batches, rows, columns, k_len, bytes, .. } = problem;
    let [batches, rows, columns, k_len] = [batches, rows, columns, k_len].map(size_class);
    let flags = [problem.is_f16, problem.wide_by_lines, problem.aligned].map(usize::from);
    let class = [batches, rows, columns, k_len, bytes, kernels as usize, flags[0], flags[1], flags[2]];
    let Plan { method, k_splits } = PRODUCTS.choose(device, &class, best, others);
    // A forced plan may be meant for other types or shapes.
    let is_by_multiply_adds = |method| matches!(method, Method::Tiled(_) | Method::Textbook);
    let suits = std::mem::discriminant(&method) == std::mem::discriminant(&best.method)
        || is_by_multiply_adds(method) && is_by_multiply_adds(best.method);
    let k_splits = problem.k_splits(device, if kernels == Kernels::Tiles { 1 } else { k_splits });
    Plan { method: if suits { method } else { best.method }, k_splits }
}

/// What to try on a device that has room for no tiling, so that the launch says which limit is too low.
fn least_method(kernels: Kernels) -> Method {
    match kernels {
        Kernels::Tiled => Method::Tiled(TILED[TILED.len() - 1].0),
        _ => Method::Tiles(on_tiles::Tiling { block: Block::Least, invocations: 32, resident: 0 }),
    }
}
