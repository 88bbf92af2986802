//! The default tile shapes of the one-dimensional algorithms. It is public for the tests, and is no part of the stable
//! interface.
//!
//! The entries for CUDA were measured on an NVIDIA H200. Those for other large devices were measured on an H100, but for
//! the wide and short sorts, the merge and the segmented reduction, which only fit its limits. The portable ones fit
//! WebGPU's default limits, and have not been measured. The executor's own were measured on an AMD Zen 3. Each algorithm
//! lists the other shapes that tuning tries.

use crate::tuning::{Tunable, size_class};
use kernel_core::prelude::*;
use kernel_core::wgpu::Features;
use kernel_core::{DeviceInfo, DeviceKind};
use std::fmt;

pub use crate::fft::plan::{FFT_TILING, FftTiling};

/// The most invocations in a workgroup that scans or reduces.
#[device]
pub(crate) const MAX_INVOCATIONS: usize = 512;

/// How one algorithm cuts its input into tiles, and how its workgroups wait for each other.
#[device]
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Tiling {
    /// The invocations in a workgroup.
    pub invocations: usize,
    /// The elements that each invocation holds.
    pub items: usize,
    /// How many of those are neighbours, in a scan or a reduction.
    pub vector_width: usize,
    /// Whether statuses are 64-bit atomics, which halves the reads of a look-back.
    pub long_words: bool,
    /// How often a workgroup asks for an earlier tile's total in vain, before it does without.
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
    /// Whether a scan first only reduces each invocation's items, and scans them once it knows all that comes before. That
    /// takes half the operations, but leaves a long chain of them for after the look-back. The items must be one vector.
    pub scans_last: bool,
    /// See [`Launch::resident_workgroups`](kernel_core::Launch::resident_workgroups).
    pub resident: usize,
}

/// This names a candidate in a tuning file, so it has only what the candidates of one device differ in.
impl fmt::Debug for Tiling {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { invocations, items, vector_width, resident, .. } = self;
        write!(f, "{invocations}×{items}, vectors of {vector_width}, {resident} resident")
    }
}

/// The sorts of device that have tables of their own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    /// Any device.
    Portable,
    /// A GPU with subgroups of 32 lanes or more, 512 invocations and 48 KiB of shared memory.
    Large,
    /// Such a GPU on CUDA, which has more registers for an invocation, and barriers that need no fence.
    Cuda,
    /// The executor, with its checks off. With them on it is `Portable`, so that it checks what GPUs run.
    Executor,
}

impl Family {
    pub(crate) fn of(device: &DeviceInfo) -> Self {
        let limits = &device.limits;
        let has_room = limits.max_compute_workgroup_storage_size >= 48 << 10
            && limits.max_compute_invocations_per_workgroup.min(limits.max_compute_workgroup_size_x) >= 512;
        match device.kind {
            _ if !has_room => Self::Portable,
            DeviceKind::Executor if !device.is_checking => Self::Executor,
            // The executor imitates a large card's limits, but it gains nothing from that card's tiles.
            DeviceKind::Executor | DeviceKind::Software => Self::Portable,
            _ if device.subgroup_sizes.is_none_or(|(least, _)| least < 32) => Self::Portable,
            _ if device.cuda.is_some() => Self::Cuda,
            _ => Self::Large,
        }
    }
}

/// The default tiling of each algorithm, for elements of 4 bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tilings {
    pub family: Family,
    pub scan: Tiling,
    pub segmented_scan: Tiling,
    pub segmented_reduce: Tiling,
    pub reduce: Tiling,
    pub select: Tiling,
    pub histogram: Tiling,
    /// The radix sort of whole keys that have no values.
    pub sort: Tiling,
    /// Any other radix sort, which must keep track of where each key was.
    pub stable_sort: Tiling,
    /// The same two, with keys or values of 8 bytes.
    pub wide_sort: Tiling,
    pub wide_stable_sort: Tiling,
    /// The sort of an input that fits one tile.
    pub short_sort: Tiling,
    /// Merging keys alone, of at most 4 bytes.
    pub merge: Tiling,
    /// Any other merge, and the segmented sort.
    pub wide_merge: Tiling,
    /// The most workgroups that count into one histogram.
    pub counting_workgroups: usize,
}

/// The tests force this, to run what only another device, or a much larger problem, would otherwise reach.
pub static TILINGS: Tunable<Tilings> = Tunable::new("kernel_std::tilings");

const fn large(invocations: usize, items: usize) -> Tiling {
    Tiling {
        invocations,
        items,
        vector_width: 4,
        long_words: true,
        spin_limit: 64,
        look_back_window: 4,
        status_stride: 32,
        ticketed: false,
        publishes_early: false,
        scans_last: false,
        resident: 0,
    }
}

const fn portable(invocations: usize, items: usize) -> Tiling {
    Tiling { long_words: false, look_back_window: 2, status_stride: 8, ticketed: true, ..large(invocations, items) }
}

impl Tilings {
    const LARGE: Self = Self {
        family: Family::Large,
        scan: large(256, 32),
        segmented_scan: large(128, 32),
        segmented_reduce: large(256, 16),
        reduce: large(256, 32),
        select: large(512, 16),
        histogram: large(256, 16),
        sort: Tiling { spin_limit: 256, ..large(512, 19) },
        stable_sort: Tiling { spin_limit: 256, ..large(512, 19) },
        wide_sort: Tiling { spin_limit: 256, ..large(512, 9) },
        wide_stable_sort: Tiling { spin_limit: 256, ..large(512, 9) },
        short_sort: large(512, 9),
        merge: large(256, 11),
        wide_merge: large(256, 11),
        counting_workgroups: 2048,
    };

    const CUDA: Self = Self {
        family: Family::Cuda,
        scan: large(256, 48),
        segmented_scan: large(256, 16),
        segmented_reduce: Tiling { vector_width: 8, ..large(256, 32) },
        select: large(256, 32),
        sort: Tiling { spin_limit: 256, publishes_early: true, resident: 3, ..large(256, 31) },
        stable_sort: Tiling { spin_limit: 256, publishes_early: true, resident: 2, ..large(256, 31) },
        wide_sort: Tiling { spin_limit: 256, publishes_early: true, resident: 2, ..large(256, 23) },
        wide_stable_sort: Tiling { spin_limit: 256, publishes_early: true, resident: 2, ..large(256, 23) },
        merge: Tiling { resident: 6, ..large(128, 31) },
        wide_merge: Tiling { resident: 5, ..large(256, 15) },
        counting_workgroups: 1024,
        ..Self::LARGE
    };

    /// As [`CUDA`](Self::CUDA), with room for a longer tile, whose runs of one digit are written in fewer pieces.
    const ROOMY_CUDA: Self =
        Self { stable_sort: Tiling { invocations: 512, resident: 1, ..Self::CUDA.stable_sort }, ..Self::CUDA };

    /// As [`ROOMY_CUDA`](Self::ROOMY_CUDA), with room for longer tiles of wide keys too.
    const VAST_CUDA: Self = Self {
        wide_sort: Tiling { items: 31, ..Self::CUDA.wide_sort },
        wide_stable_sort: Tiling { invocations: 512, items: 25, resident: 1, ..Self::CUDA.wide_stable_sort },
        ..Self::ROOMY_CUDA
    };

    const PORTABLE: Self = Self {
        family: Family::Portable,
        scan: portable(256, 16),
        segmented_scan: portable(256, 8),
        segmented_reduce: portable(256, 8),
        reduce: portable(256, 16),
        select: portable(256, 8),
        histogram: portable(256, 8),
        sort: Tiling { spin_limit: 256, ..portable(256, 8) },
        stable_sort: Tiling { spin_limit: 256, ..portable(256, 8) },
        wide_sort: Tiling { spin_limit: 256, ..portable(256, 4) },
        wide_stable_sort: Tiling { spin_limit: 256, ..portable(256, 4) },
        short_sort: portable(256, 7),
        merge: portable(128, 7),
        wide_merge: portable(128, 7),
        counting_workgroups: 256,
    };

    /// The executor has no accesses to coalesce, and subgroup operations cost it dearly. So each invocation takes one
    /// long run of neighbours.
    const EXECUTOR: Self = Self {
        family: Family::Executor,
        scan: Tiling { vector_width: 48, scans_last: true, spin_limit: 256, ..large(512, 48) },
        reduce: Tiling { vector_width: 32, ..large(256, 32) },
        ..Self::PORTABLE
    };

    /// The defaults of calls on this device.
    pub fn of(device: &Device) -> Self {
        TILINGS.forced(device).unwrap_or_else(|| Self::for_family(device.info(), Family::of(device.info())))
    }

    /// The defaults of a device, were it of this family.
    pub fn for_family(device: &DeviceInfo, family: Family) -> Self {
        let table = match family {
            Family::Cuda if device.limits.max_compute_workgroup_storage_size >= 160 << 10 => Self::VAST_CUDA,
            Family::Cuda if device.limits.max_compute_workgroup_storage_size >= 80 << 10 => Self::ROOMY_CUDA,
            Family::Cuda => Self::CUDA,
            Family::Large => Self::LARGE,
            Family::Portable => Self::PORTABLE,
            Family::Executor => Self::EXECUTOR,
        };
        let has_long_words = device.features.contains(Features::SHADER_INT64 | Features::SHADER_INT64_ATOMIC_ALL_OPS);
        table.map(|tiling| Tiling { long_words: tiling.long_words && has_long_words, ..tiling })
    }

    /// Changes every tiling.
    pub fn map(self, change: impl Fn(Tiling) -> Tiling) -> Self {
        Self {
            scan: change(self.scan),
            segmented_scan: change(self.segmented_scan),
            segmented_reduce: change(self.segmented_reduce),
            reduce: change(self.reduce),
            select: change(self.select),
            histogram: change(self.histogram),
            sort: change(self.sort),
            stable_sort: change(self.stable_sort),
            wide_sort: change(self.wide_sort),
            wide_stable_sort: change(self.wide_stable_sort),
            short_sort: change(self.short_sort),
            merge: change(self.merge),
            wide_merge: change(self.wide_merge),
            ..self
        }
    }
}

impl Tiling {
    /// The elements in a tile.
    pub fn size(self) -> usize {
        self.invocations * self.items
    }

    /// This tiling for elements of `bytes` bytes. Larger ones get fewer items, and then fewer invocations, so a tile keeps its
    /// bytes.
    pub(crate) fn for_bytes(self, bytes: usize) -> Self {
        let elements = self.size() / bytes.div_ceil(4).next_power_of_two();
        let items = (elements / self.invocations / 4).max(1) * 4;
        let vector_width = if bytes == 8 { self.vector_width / 2 } else { self.vector_width };
        let vector_width = match vector_width {
            _ if self.scans_last => items,
            width if items.is_multiple_of(width) => width,
            _ => 4,
        };
        // A limit on registers was chosen for the usual elements, and might make larger ones spill.
        let resident = if bytes > 8 { 0 } else { self.resident };
        // Without subgroups each invocation keeps an element in shared memory, of which WebGPU promises 16 KiB.
        let invocations = if bytes > 128 { 32 } else { (elements / items / 64).clamp(1, self.invocations / 64) * 64 };
        Self { items, vector_width, resident, invocations, ..self }
    }

    /// This tiling with each of some other invocations, items and resident workgroups, as candidates for tuning.
    pub(crate) fn reshaped(self, shapes: &[[usize; 3]]) -> impl Iterator<Item = Self> {
        shapes.iter().map(move |&[invocations, items, resident]| Self { invocations, items, resident, ..self })
    }

    /// The tiles that cover `len` elements. Even no elements get one, which writes the result for them.
    pub(crate) fn tiles(self, len: usize) -> usize {
        len.div_ceil(self.size()).max(1)
    }
}

impl Tunable<Tiling> {
    /// Chooses between `default` and some other shapes, for `len` elements of `bytes` bytes. All are given for 4 bytes.
    pub(crate) fn choose_shape(
        &self,
        device: &Device,
        len: usize,
        bytes: usize,
        default: Tiling,
        shapes: &[[usize; 3]],
    ) -> Tiling {
        let others = || default.reshaped(shapes).map(|tiling| tiling.for_bytes(bytes)).collect();
        self.choose(device, &[size_class(len), bytes], default.for_bytes(bytes), others)
    }
}
