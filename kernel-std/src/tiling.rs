//! The tile shapes of the one-dimensional algorithms.
//!
//! The entries for large devices were measured on an NVIDIA H100, and those for CUDA on an H200. The portable ones fit WebGPU's default limits, and
//! have not been measured.

use crate::knobs;
use kernel_core::prelude::*;
use kernel_core::wgpu::Features;
use kernel_core::{DeviceInfo, DeviceKind};

/// The most invocations in a workgroup of any algorithm here.
#[device]
pub(crate) const MAX_INVOCATIONS: usize = 512;

/// How one algorithm cuts its input into tiles, and how its workgroups wait for each other.
#[device]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tiling {
    /// The invocations in a workgroup.
    pub invocations: usize,
    /// The elements that each invocation holds.
    pub items: usize,
    /// Whether statuses are 64-bit atomics, which halves the reads of a look-back.
    pub long_words: bool,
    /// How often a workgroup asks for an earlier tile's total in vain, before it works that out itself.
    pub spin_limit: u32,
    /// How many earlier tiles each invocation of the sort asks at once.
    pub look_back_window: usize,
    /// The words from one tile's status to the next. The sort has its own layout.
    pub status_stride: usize,
    /// Whether tiles are handed out by a counter, rather than by workgroup id. Either is right on any device, but one
    /// that starts workgroups out of order, as software devices do, would fall back all the time without the counter.
    pub ticketed: bool,
    /// Whether the sort publishes a tile's counts as soon as it has them. Barriers then come among the accesses to the
    /// statuses, which on Vulkan need slow fences.
    pub publishes_early: bool,
    /// See [`Launch::resident_workgroups`](kernel_core::Launch::resident_workgroups).
    pub resident: usize,
}

/// A tiling for each algorithm.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tuning {
    pub scan: Tiling,
    pub segmented_scan: Tiling,
    pub reduce: Tiling,
    pub select: Tiling,
    pub histogram: Tiling,
    /// The sort of whole keys that have no values.
    pub sort: Tiling,
    /// Any other sort, which must keep track of where each key was.
    pub stable_sort: Tiling,
    /// The most workgroups that count into one histogram.
    pub counting_workgroups: usize,
}

const fn large(invocations: usize, items: usize) -> Tiling {
    Tiling {
        invocations,
        items,
        long_words: true,
        spin_limit: 64,
        look_back_window: 4,
        status_stride: 32,
        ticketed: false,
        publishes_early: false,
        resident: 0,
    }
}

const fn portable(invocations: usize, items: usize) -> Tiling {
    Tiling { long_words: false, look_back_window: 2, status_stride: 8, ticketed: true, ..large(invocations, items) }
}

impl Tuning {
    /// The tuning for GPUs with subgroups of 32 lanes or more, and 48 KiB of shared memory.
    const LARGE: Self = Self {
        scan: large(256, 32),
        segmented_scan: large(128, 32),
        reduce: large(256, 32),
        select: large(512, 16),
        histogram: large(256, 16),
        sort: Tiling { spin_limit: 256, ..large(512, 19) },
        stable_sort: Tiling { spin_limit: 256, ..large(512, 19) },
        counting_workgroups: 2048,
    };

    /// The tuning for CUDA, which has more registers for an invocation, and barriers that need no fence.
    const CUDA: Self = Self {
        scan: large(256, 48),
        segmented_scan: large(256, 16),
        select: large(256, 32),
        sort: Tiling { spin_limit: 256, publishes_early: true, resident: 3, ..large(256, 31) },
        stable_sort: Tiling { spin_limit: 256, publishes_early: true, resident: 2, ..large(256, 31) },
        counting_workgroups: 1024,
        ..Self::LARGE
    };

    /// As [`CUDA`](Self::CUDA), with room for a longer tile, whose runs of one digit are written in fewer pieces.
    const ROOMY_CUDA: Self =
        Self { stable_sort: Tiling { invocations: 512, resident: 1, ..Self::CUDA.stable_sort }, ..Self::CUDA };

    /// The tuning that fits any device.
    const PORTABLE: Self = Self {
        scan: portable(256, 16),
        segmented_scan: portable(256, 8),
        reduce: portable(256, 16),
        select: portable(256, 8),
        histogram: portable(256, 8),
        sort: Tiling { spin_limit: 256, ..portable(256, 8) },
        stable_sort: Tiling { spin_limit: 256, ..portable(256, 8) },
        counting_workgroups: 256,
    };

    /// The tuning that calls on this device use.
    pub fn of(device: &DeviceInfo) -> Self {
        let knobs = knobs::get();
        // The executor imitates a large card's limits, but it gains nothing from that card's tiles.
        let is_hardware = knobs.as_hardware || !matches!(device.kind, DeviceKind::Executor | DeviceKind::Software);
        let (is_cuda, shared_bytes) = (tunes_for_cuda(device), device.limits.max_compute_workgroup_storage_size);
        let large = is_hardware
            && device.subgroup_sizes.is_some_and(|(least, _)| least >= 32)
            && shared_bytes >= 48 << 10
            && device.limits.max_compute_invocations_per_workgroup.min(device.limits.max_compute_workgroup_size_x)
                >= 512;
        let tuned = match large {
            true if is_cuda && shared_bytes >= 80 << 10 => Self::ROOMY_CUDA,
            true if is_cuda => Self::CUDA,
            true => Self::LARGE,
            false => Self::PORTABLE,
        };
        let has_long_words = device.features.contains(Features::SHADER_INT64 | Features::SHADER_INT64_ATOMIC_ALL_OPS);
        let settled = |tiling: Tiling| Tiling {
            long_words: knobs.long_words.unwrap_or(tiling.long_words && has_long_words),
            spin_limit: knobs.spin_limit.unwrap_or(tiling.spin_limit),
            ticketed: knobs.ticketed.unwrap_or(tiling.ticketed),
            ..tiling
        };
        let resized = |tiling: Tiling| Tiling {
            invocations: knobs.invocations.unwrap_or(tiling.invocations),
            items: knobs.items.unwrap_or(tiling.items),
            ..settled(tiling)
        };
        Self {
            scan: resized(tuned.scan),
            segmented_scan: resized(tuned.segmented_scan),
            reduce: resized(tuned.reduce),
            select: resized(tuned.select),
            histogram: settled(tuned.histogram),
            sort: settled(tuned.sort),
            stable_sort: settled(tuned.stable_sort),
            counting_workgroups: knobs.counting_workgroups.unwrap_or(tuned.counting_workgroups),
        }
    }
}

/// Whether a device gets the tilings that were measured on CUDA.
pub(crate) fn tunes_for_cuda(device: &DeviceInfo) -> bool {
    device.cuda.is_some() || knobs::get().as_cuda
}

impl Tiling {
    /// The elements in a tile.
    pub fn size(self) -> usize {
        self.invocations * self.items
    }

    /// This tiling for elements `T`. Larger ones get fewer items, and then fewer invocations, so a tile keeps its
    /// bytes.
    pub(crate) fn for_element<T>(self) -> Self {
        let elements = self.size() / size_of::<T>().div_ceil(4).next_power_of_two();
        let items = (elements / self.invocations / 4).max(1) * 4;
        Self { items, invocations: (elements / items / 64).clamp(1, self.invocations / 64) * 64, ..self }
    }

    /// The tiles that cover `len` elements. Even no elements get one, which writes the result for them.
    pub(crate) fn tiles(self, len: usize) -> usize {
        len.div_ceil(self.size()).max(1)
    }
}
