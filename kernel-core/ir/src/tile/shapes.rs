//! Which tiles a workgroup can hold.

use super::{BAND_OWNERS, BAND_ROWS, TileShape};
use crate::{Kernel, LocationId, Space};

/// Each side of a tile or a panel is a multiple of this.
pub const TILE_SIDE_UNIT: u32 = 16;
/// The longest side, which is the most that one of Hopper's products or bulk copies covers.
pub const MAX_TILE_SIDE: u32 = 256;
/// The most bands that an invocation has a share of.
pub const MAX_BANDS: u32 = 4;
/// The most elements of a tile that an invocation holds. No GPU gives it more registers.
pub const MAX_SLOTS: u32 = 256;

/// The first tile that a workgroup of this size cannot hold, and what would fit.
pub(crate) fn misfits(kernel: &Kernel, invocations: u32) -> Option<(LocationId, String)> {
    kernel.memories.iter().filter(|memory| matches!(memory.space, Space::Private { .. })).find_map(|memory| {
        let shape = memory.tile?;
        let sizes = workgroup_sizes(shape);
        if sizes.contains(&invocations) {
            return None;
        }
        let what = match shape.columns {
            0 => format!("a value for each of {} rows", shape.rows),
            columns => format!("a tile of {}×{columns}", shape.rows),
        };
        let sizes: Vec<_> = sizes.iter().map(u32::to_string).collect();
        let message = format!(
            "{what} does not fit a workgroup of {invocations}: make the workgroup {} invocations",
            sizes.join(" or ")
        );
        Some((memory.location, message))
    })
}

/// A size of workgroup that holds the kernel's first tile.
pub(crate) fn any_workgroup_size(kernel: &Kernel) -> Option<u32> {
    let first = kernel.memories.iter().filter(|it| matches!(it.space, Space::Private { .. })).find_map(|it| it.tile)?;
    workgroup_sizes(first).first().copied()
}

/// The sizes of workgroup that can hold a tile, from the largest.
fn workgroup_sizes(shape: TileShape) -> Vec<u32> {
    let bands = shape.rows / BAND_ROWS;
    let sizes = (1..=MAX_BANDS).filter(|&own| bands.is_multiple_of(own)).map(|own| bands / own * BAND_OWNERS);
    sizes.filter(|&invocations| shape.slots(invocations) <= MAX_SLOTS).collect()
}
