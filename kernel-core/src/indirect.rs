//! Launches whose size is read on the device.

use crate::backend::Size;
use crate::error::{Error, Result};
use crate::grid::Grid;
use crate::launch::Launch;
use crate::macros::{device, kernel};
use crate::sink::Sink;
use crate::view::{View, ViewMut};

/// The size of a launch, read from one, two or three `u32` on the device when the launch's turn comes.
///
/// The kernel may write to the buffer that holds the counts. A size past the limits of a [`Grid`] is a panic, and the
/// kernel does not run.
///
/// ```
/// use kernel_core::prelude::*;
///
/// #[kernel(workgroup_size = 64)]
/// fn mark(count: &u32, cells: &mut [u32]) {
///     if global_id().x < *count as usize {
///         cells[global_id().x] = 1;
///     }
/// }
///
/// let device = Device::new()?;
/// let (count, mut cells) = (device.upload(&[2])?, device.zeros(3)?);
/// device.dispatch_indirect(IndirectGrid::covering(&count), mark(&count, &mut cells))?;
/// assert_eq!(cells.to_vec()?, [1, 1, 0]);
/// # Ok::<(), kernel_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct IndirectGrid<'a> {
    counts: View<'a, u32>,
    in_invocations: bool,
}

impl<'a> IndirectGrid<'a> {
    /// As [`Grid::workgroups`].
    pub fn workgroups(counts: impl Into<View<'a, u32>>) -> Self {
        Self { counts: counts.into(), in_invocations: false }
    }

    /// As [`Grid::covering`].
    pub fn covering(counts: impl Into<View<'a, u32>>) -> Self {
        Self { counts: counts.into(), in_invocations: true }
    }
}

/// The most workgroups in an indirect grid, as in a [`Grid`].
#[device]
const MAX_WORKGROUPS: u32 = 1 << 31;

/// Writes the words of a [`Size::Planned`]. wgpu would silently skip a dispatch that is too large along an axis, so
/// the grid is folded into rows of at most `row` workgroups.
#[kernel(workgroup_size = 1)]
fn indirect_grid(counts: &[u32], per_workgroup: [u32; 3], most: [u32; 3], row: u32, plan: &mut [u32; 6]) {
    let mut grid = [1; 3];
    for axis in 0..3 {
        if axis < counts.len() {
            grid[axis] = counts[axis].div_ceil(per_workgroup[axis]);
        }
    }
    let total = grid[0].saturating_mul(grid[1]).saturating_mul(grid[2]);
    let rows = total.div_ceil(row);
    let fits = grid[0] <= most[0] && grid[1] <= most[1] && grid[2] <= most[2] && total <= MAX_WORKGROUPS && rows <= row;
    *plan = if fits && total > 0 { [grid[0], grid[1], grid[2], total.div_ceil(rows), rows, 1] } else { [0; 6] };
    assert!(
        fits || total == 0,
        "an indirect grid of {:?} workgroups is past the limit of 2^31 in all, or of 2^32 invocations along an axis",
        grid
    );
}

impl Sink<'_> {
    pub(crate) fn dispatch_indirect(self, grid: IndirectGrid<'_>, launch: &Launch<'_>) -> Result<()> {
        let device = self.device;
        let size = launch.check(device.id(), device.info())?;
        grid.counts.span.storage.check_owner(device.id(), || "an indirect grid".to_owned())?;
        if !(1..=3).contains(&grid.counts.len()) {
            return Err(Error::InvalidArgument(format!(
                "an indirect grid takes a view of one, two or three counts, not of {}",
                grid.counts.len()
            )));
        }
        let per_workgroup = if grid.in_invocations { size } else { [1; 3] };
        let most = size.map(|side| u32::try_from((1u64 << 32) / u64::from(side)).unwrap_or(u32::MAX));
        let row = device.info().limits.max_compute_workgroups_per_dimension;
        let plan = self.scratch(1, size_of::<[u32; 6]>())?;
        // A launch that the device refuses must not leave its plan queued, since that may panic.
        self.prepare(launch, Size::Planned(plan.span()))?;
        let planning = indirect_grid(grid.counts, per_workgroup, most, row, ViewMut::new(device, plan.span()));
        self.dispatch(Grid::workgroups(1), &planning)?;
        self.launch(launch, Size::Planned(plan.span()))
    }
}
