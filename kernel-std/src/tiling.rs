//! The tile shapes of the one-dimensional algorithms.
//!
//! The entries for large devices were measured on an NVIDIA H100. The portable ones fit WebGPU's default limits, and
//! have not been measured.

use crate::blocks::Tile;
use crate::knobs::knob;
use kernel_core::DeviceInfo;
use kernel_core::prelude::*;

/// The most invocations in a workgroup of any algorithm here but the sort.
#[device]
pub(crate) const MOST_INVOCATIONS: usize = 256;

/// How one algorithm cuts its input into tiles, and how its workgroups wait for each other.
#[device]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tiling {
    /// In a workgroup.
    pub invocations: usize,
    /// For each invocation.
    pub items: usize,
    /// Whether items are read in runs of four.
    pub wide: bool,
    /// How often a workgroup asks for an earlier tile's total in vain, before it works that out itself.
    pub patience: u32,
    /// For the sort, how many earlier tiles are asked at once. For the rest, the words between two tiles' statuses.
    pub reach: usize,
    /// Whether tiles are handed out by a counter, rather than by workgroup id.
    pub ticketed: bool,
}

/// A tiling for each algorithm.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tuning {
    pub scan: Tiling,
    /// For a scan whose output does not start at a multiple of 16 bytes.
    pub unaligned_scan: Tiling,
    pub segmented_scan: Tiling,
    pub reduce: Tiling,
    pub select: Tiling,
    pub histogram: Tiling,
    pub sort: Tiling,
    /// The most workgroups that count into one histogram.
    pub counting_workgroups: usize,
}

const fn wide(invocations: usize, items: usize) -> Tiling {
    Tiling { invocations, items, wide: true, patience: 64, reach: 8, ticketed: true }
}

const fn striped(invocations: usize, items: usize) -> Tiling {
    Tiling { wide: false, ..wide(invocations, items) }
}

impl Tuning {
    /// For subgroups of 32 lanes or more, and 48 KiB of shared memory.
    const LARGE: Self = Self {
        scan: wide(256, 32),
        unaligned_scan: striped(256, 32),
        segmented_scan: wide(256, 16),
        reduce: wide(256, 32),
        select: striped(256, 32),
        histogram: wide(256, 16),
        sort: Tiling { patience: 256, reach: 4, ..striped(512, 16) },
        counting_workgroups: 2048,
    };

    /// For any device.
    const PORTABLE: Self = Self {
        scan: wide(256, 16),
        unaligned_scan: wide(256, 16),
        segmented_scan: wide(256, 8),
        reduce: wide(256, 16),
        select: striped(256, 8),
        histogram: wide(256, 8),
        sort: Tiling { patience: 256, reach: 2, ..striped(256, 8) },
        counting_workgroups: 256,
    };

    /// The tuning that calls on this device use.
    pub fn of(device: &DeviceInfo) -> Self {
        let large = device.subgroup_sizes.is_some_and(|(least, _)| least >= 32)
            && device.limits.max_compute_workgroup_storage_size >= 48 << 10
            && device.limits.max_compute_invocations_per_workgroup.min(device.limits.max_compute_workgroup_size_x)
                >= 512;
        let tuned = if large { Self::LARGE } else { Self::PORTABLE };
        let tried = |tiling: Tiling| tiling.with_knobs("invocations", "items");
        Self {
            scan: tried(tuned.scan),
            unaligned_scan: tried(tuned.unaligned_scan),
            segmented_scan: tried(tuned.segmented_scan),
            reduce: tried(tuned.reduce),
            select: tried(tuned.select),
            histogram: tuned.histogram.with_knobs("counting_invocations", "counting_items"),
            sort: tuned.sort.with_knobs("sort_invocations", "sort_items"),
            counting_workgroups: knob("counting_workgroups", tuned.counting_workgroups),
        }
    }
}

impl Tiling {
    fn with_knobs(self, invocations: &str, items: &str) -> Self {
        Self {
            invocations: knob(invocations, self.invocations),
            items: knob(items, self.items),
            wide: knob("wide", self.wide.into()) != 0,
            patience: knob("patience", self.patience as usize) as u32,
            reach: knob("reach", self.reach),
            ticketed: knob("ticketed", self.ticketed.into()) != 0,
        }
    }

    /// The elements in a tile.
    pub fn size(self) -> usize {
        self.invocations * self.items
    }

    /// With fewer items if they are larger than a word, so that they take no more registers.
    pub(crate) fn for_element<T>(self) -> Self {
        Self { items: (self.items / size_of::<T>().div_ceil(4).max(1) / 4).max(1) * 4, ..self }
    }

    /// The tiles that cover `len` elements. Even no elements get one, which writes the result for them.
    pub(crate) fn tiles(self, len: usize) -> usize {
        len.div_ceil(self.size()).max(1)
    }
}

/// The layout that a tiling describes.
#[device]
pub(crate) fn tile_of(tiling: Tiling) -> Tile {
    if tiling.wide { Tile::wide(tiling.items) } else { Tile::striped(tiling.items) }
}
