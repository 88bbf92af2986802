//! The kernels that the runtime itself launches.

use crate::gpu::Size;
use crate::prelude::*;
use crate::recorder::Sink;
use crate::view::Span;
use crate::{Error, Launch, Result};

/// Each invocation writes four words at once, and the one after them all writes what is left.
#[kernel(workgroup_size = 64)]
fn fill_words(word: u32, to: &mut [u32]) {
    let ((fours, rest), i) = (to.as_chunks_mut::<4>(), global_id().x);
    if i < fours.len() {
        fours[i] = [word; 4];
    } else if i == fours.len() {
        rest.fill(word);
    }
}

#[kernel(workgroup_size = 64)]
fn repeat_words(pattern: &[u32], to: &mut [u32]) {
    let i = global_id().x;
    if i < to.len() {
        to[i] = pattern[i % pattern.len()];
    }
}

#[kernel(workgroup_size = 64)]
fn repeat_bytes(pattern: &[u8], to: &mut [u8]) {
    let i = global_id().x;
    if i < to.len() {
        to[i] = pattern[i % pattern.len()];
    }
}

/// The same limit as a [`Grid`] has.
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
        let size = launch.check(self.device)?;
        self.device.check_owns(grid.counts.span, || "an indirect grid".to_owned())?;
        if !(1..=3).contains(&grid.counts.len()) {
            return Err(Error::InvalidArgument(format!(
                "an indirect grid takes a view of one, two or three counts, not of {}",
                grid.counts.len()
            )));
        }
        let per_workgroup = if grid.in_invocations { size } else { [1; 3] };
        let most = size.map(|side| u32::try_from((1u64 << 32) / u64::from(side)).unwrap_or(u32::MAX));
        let row = self.device.info().limits.max_compute_workgroups_per_dimension;
        let mut plan = Recorder::scratch::<[u32; 6]>(&self, 1)?;
        self.dispatch(Grid::workgroups(1), &indirect_grid(grid.counts, per_workgroup, most, row, &mut plan))?;
        self.run(launch, Size::Planned(plan.owner.span()))
    }
}

/// Cuts a target into pieces that can each be bound, and that start at a multiple of `period` bytes.
fn pieces(sink: Sink<'_>, to: Span<'_>, period: usize) -> impl Iterator<Item = std::ops::Range<usize>> + use<> {
    let (bytes, step) = (to.bytes, (sink.device.info().binding_bytes() as usize / 2 / period).max(1) * period);
    (0..bytes).step_by(step).map(move |start| start..start + step.min(bytes - start))
}

/// Fills a target that is whole words.
pub(crate) fn fill(sink: Sink<'_>, word: u32, to: Span<'_>) -> Result<()> {
    pieces(sink, to, 4).try_for_each(|piece| {
        sink.dispatch(Grid::covering(piece.len().div_ceil(16)), &fill_words(word, ViewMut::new(to.part(piece))))
    })
}

/// Covers `to` with copies of `pattern`. If they are of one size, that is a plain copy.
pub(crate) fn repeat(sink: Sink<'_>, pattern: Span<'_>, to: Span<'_>) -> Result<()> {
    let in_words = (pattern.offset | pattern.bytes | to.offset | to.bytes).is_multiple_of(4);
    let is_copy = pattern.bytes == to.bytes;
    pieces(sink, to, if is_copy { 4 } else { pattern.bytes }).try_for_each(|piece| {
        let (pattern, to) = (if is_copy { pattern.part(piece.clone()) } else { pattern }, to.part(piece));
        if in_words {
            sink.dispatch(Grid::covering(to.bytes / 4), &repeat_words(View::new(pattern), ViewMut::new(to)))
        } else {
            sink.dispatch(Grid::covering(to.bytes), &repeat_bytes(View::new(pattern), ViewMut::new(to)))
        }
    })
}
