//! Which kernel multiplies which shapes: the tables of tilings, and the estimate that picks from them.

use super::operand::{BLOCK, Factor};
use super::output::{self, Sink};
use super::{skinny, tensor, tiled};
use crate::knobs;
use crate::strided::{Access, Scratch, Shape};
use crate::tiling::{Family, Tilings};
use kernel_core::DeviceKind;
use kernel_core::prelude::*;

/// A split of K is a multiple of this length, and so holds a whole number of any tiling's panels.
pub(super) const K_UNIT: usize = 64;

/// How a compute unit of an H100 fares with a tiling.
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

/// A further tiling for CUDA, measured on an H200 with aligned factors. Through Vulkan it gains nothing, and its code is
/// twice as long to compile.
const TILED_ON_CUDA: (tiled::Tiling, Speed) =
    (tiled::Tiling::new([128, 128, 8], [16, 8]), Speed { rates: [205.0, 100.0], resident: 2 });

/// Tilings for tensor cores. The first needs 38 KiB of shared memory. The last two serve fragments of 8×8 too, and fit
/// WebGPU's default limits.
const TENSOR: [(tensor::Tiling, Speed); 4] = [
    (tensor::Tiling::new([128, 256, 32], [64, 64]), Speed { rates: [1370.0; 2], resident: 1 }),
    (tensor::Tiling::new([128, 128, 32], [64, 64]), Speed { rates: [1330.0; 2], resident: 2 }),
    (tensor::Tiling::new([64, 64, 32], [32, 32]), Speed { rates: [590.0; 2], resident: 4 }),
    (tensor::Tiling::new([32, 32, 32], [16, 16]), Speed { rates: [290.0; 2], resident: 8 }),
];

const MAX_K_SPLITS: usize = 256;
/// Starting and finishing a tile cost as much as this many more steps along K.
const TILE_OVERHEAD: f64 = 40.0;
/// The invocations that a compute unit needs to be half as fast as it can be.
const HALF_BUSY: f64 = 85.0;
/// What adding up the splits of K costs, in nanoseconds: once, and for each sum.
const SPLIT_K_COST: (f64, f64) = (3000.0, 0.002);

#[derive(Clone, Copy, Debug)]
pub(super) struct Problem {
    pub batches: usize,
    pub rows: usize,
    pub columns: usize,
    pub k_len: usize,
    /// Whether the factor with more lines is stored by lines.
    pub wide_by_lines: bool,
    /// Whether both factors can be read in whole vectors.
    pub aligned: bool,
}

impl Problem {
    pub fn new<T: Pod>([a, b]: &[Factor<T>; 2], sink: &Sink<T>) -> Self {
        let Shape { batches, rows, columns, .. } = sink.c.shape;
        let k_len = if sink.alpha == 0.0 { 0 } else { a.k_len() };
        let aligned = [a, b].iter().all(|factor| factor.order(BLOCK).access == Access::Wide);
        Self {
            batches,
            rows,
            columns,
            k_len,
            aligned,
            wide_by_lines: if columns < rows { a.by_lines } else { b.by_lines },
        }
    }

    fn workgroups(self, rows: usize, columns: usize) -> usize {
        self.batches * self.rows.div_ceil(rows) * self.columns.div_ceil(columns)
    }

    /// The most splits of K, up to `wanted`, of which none is empty, and whose sums the device can hold.
    fn k_splits(self, device: &Device, wanted: usize) -> usize {
        let k_splits = self.k_len.div_ceil(self.k_len.div_ceil(wanted).next_multiple_of(K_UNIT).max(1));
        let sums = output::shape_of_sums(Shape::dense(self.batches, self.rows, self.columns), k_splits);
        if Scratch::<f32>::fits(device, sums) { k_splits } else { k_splits.min(1) }
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Method {
    Skinny,
    Tiled(tiled::Tiling),
    Tensor(tensor::Tiling),
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Plan {
    pub method: Method,
    /// How many ways K is split, to keep a device busy with a small C. It is 0 if K is empty.
    pub k_splits: usize,
}

/// A row of a table that a device can run.
struct Candidate {
    method: Method,
    tile: [usize; 2],
    invocations: usize,
    speed: Speed,
}

impl Candidate {
    /// The time that the busiest compute unit takes.
    fn nanoseconds(&self, problem: Problem, k_splits: usize, units: usize) -> f64 {
        let tiles = (problem.workgroups(self.tile[0], self.tile[1]) * k_splits).div_ceil(units);
        let at_once = tiles.min(self.speed.resident).max(1);
        let tiles = tiles.next_multiple_of(at_once) as f64;
        let k_len = problem.k_len.div_ceil(k_splits.max(1)) as f64 + TILE_OVERHEAD;
        let busy = 1.0 / (1.0 + (HALF_BUSY / (at_once * self.invocations) as f64).powi(2));
        let sums = (problem.batches * problem.rows * problem.columns) as f64 * k_splits as f64;
        let adding = if k_splits > 1 { SPLIT_K_COST.0 + SPLIT_K_COST.1 * sums } else { 0.0 };
        tiles * (self.tile[0] * self.tile[1]) as f64 * k_len / (self.speed.rates[usize::from(!problem.aligned)] * busy)
            + adding
    }
}

/// Where the driver does not say how many compute units a device has, this guesses a middling one of its kind.
fn compute_units(device: &Device) -> usize {
    let info = device.info();
    let guess = match info.kind {
        DeviceKind::DiscreteGpu => 64,
        DeviceKind::Executor | DeviceKind::Software => 1,
        _ => 16,
    };
    info.compute_units.unwrap_or(guess).max(1)
}

fn candidates(device: &Device, on_tensor_cores: bool) -> Vec<Candidate> {
    let limits = &device.info().limits;
    let most = limits.max_compute_invocations_per_workgroup.min(limits.max_compute_workgroup_size_x) as usize;
    let fitting = |method, tile, invocations, bytes: usize, speed| {
        let fits = invocations <= most && bytes <= limits.max_compute_workgroup_storage_size as usize;
        fits.then_some(Candidate { method, tile, invocations, speed })
    };
    let tensor = TENSOR.iter().filter(|_| on_tensor_cores).filter_map(|&(tiling, speed)| {
        let tiling = tiling.on(device)?;
        fitting(
            Method::Tensor(tiling),
            [tiling.rows, tiling.columns],
            tiling.invocations(),
            tiling.shared_bytes(),
            speed,
        )
    });
    let on_cuda = (Tilings::of(device).family == Family::Cuda).then_some(&TILED_ON_CUDA);
    let tiled = TILED.iter().chain(on_cuda).filter_map(|&(tiling, speed)| {
        fitting(
            Method::Tiled(tiling),
            [tiling.rows, tiling.columns],
            tiling.invocations(),
            tiling.shared_bytes(),
            speed,
        )
    });
    let tensor: Vec<_> = tensor.collect();
    let mut candidates = if tensor.is_empty() { tiled.collect() } else { tensor };
    match knobs::get().entry {
        Some(forced) if forced < candidates.len() => vec![candidates.swap_remove(forced)],
        _ => candidates,
    }
}

pub(super) fn choose(device: &Device, problem: Problem, on_tensor_cores: bool) -> Plan {
    let k_splits = knobs::get().k_splits.map_or(1..=MAX_K_SPLITS, |forced| forced.max(1)..=forced.max(1));
    choose_among(device, problem, on_tensor_cores, k_splits)
}

/// The best method without split-K.
pub(super) fn choose_whole(device: &Device, problem: Problem, on_tensor_cores: bool) -> Method {
    choose_among(device, problem, on_tensor_cores, 1..=1).method
}

fn choose_among(
    device: &Device,
    problem: Problem,
    on_tensor_cores: bool,
    k_splits: std::ops::RangeInclusive<usize>,
) -> Plan {
    let units = compute_units(device);
    let (thin, wide) = (problem.rows.min(problem.columns), problem.rows.max(problem.columns));
    if thin <= BLOCK {
        let lines = skinny::lines_per_workgroup(wide, problem.k_len, problem.wide_by_lines);
        // Split K just enough to fill the device with workgroups that each have a few iterations of work.
        let wanted = (4 * units / (problem.batches * wide.div_ceil(lines))).min(problem.k_len * lines / (1 << 15));
        return Plan {
            method: Method::Skinny,
            k_splits: problem.k_splits(device, wanted.clamp(*k_splits.start(), *k_splits.end())),
        };
    }
    let mut best = (
        f64::INFINITY,
        Plan { method: Method::Tiled(TILED[TILED.len() - 1].0), k_splits: problem.k_splits(device, 1) },
    );
    for candidate in candidates(device, on_tensor_cores) {
        let workgroups = problem.workgroups(candidate.tile[0], candidate.tile[1]);
        // The counts that just fill each unit with a few tiles.
        for tiles in 0..=8 {
            let k_splits =
                problem.k_splits(device, (tiles * units / workgroups).clamp(*k_splits.start(), *k_splits.end()));
            let time = candidate.nanoseconds(problem, k_splits, units);
            if time < best.0 {
                best = (time, Plan { method: candidate.method, k_splits });
            }
        }
    }
    best.1
}
