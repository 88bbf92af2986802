//! How many workgroups a launch runs.

use crate::{Error, Result, View};

/// The size of a launch, along one, two or three axes.
///
/// It may be empty, or larger than the device's limit for one dispatch. Along each axis it holds at most 2³²
/// invocations, so that ids fit a kernel's `usize`, and in all at most 2³¹ workgroups.
///
/// ```
/// use kernel_core::Grid;
///
/// let pixels = Grid::covering([1920, 1080]);
/// let rows = Grid::workgroups(1080);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Grid {
    size: [usize; 3],
    in_invocations: bool,
}

/// A `usize`, or an array of up to three.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be the size of a grid",
    note = "give a `usize`, or an array of them such as `[width as usize, height as usize]`"
)]
pub trait GridSize: sealed::Sides {}

mod sealed {
    pub trait Sides {
        /// The size along x, y and z.
        fn sides(self) -> [usize; 3];
    }
}

macro_rules! sizes {
    ($($ty:ty => |$size:pat_param| $sides:expr;)*) => {$(
        impl GridSize for $ty {}

        impl sealed::Sides for $ty {
            fn sides(self) -> [usize; 3] {
                let $size = self;
                $sides
            }
        }
    )*};
}

sizes! {
    usize => |x| [x, 1, 1];
    [usize; 1] => |[x]| [x, 1, 1];
    [usize; 2] => |[x, y]| [x, y, 1];
    [usize; 3] => |sides| sides;
}

impl Grid {
    /// Exactly this many workgroups.
    pub fn workgroups(count: impl GridSize) -> Self {
        Self { size: count.sides(), in_invocations: false }
    }

    /// The fewest workgroups that hold this many invocations. The kernel must ignore those left over.
    pub fn covering(invocations: impl GridSize) -> Self {
        Self { size: invocations.sides(), in_invocations: true }
    }

    /// The workgroups along each axis, or `None` if there are none.
    pub(crate) fn resolve(self, kernel: &str, workgroup: [u32; 3]) -> Result<Option<[u32; 3]>> {
        if self.size.contains(&0) {
            return Ok(None);
        }
        let mut counts = [0; 3];
        for axis in 0..3 {
            let (size, side) = (self.size[axis] as u64, u64::from(workgroup[axis]));
            let count = if self.in_invocations { size.div_ceil(side) } else { size };
            Error::check_limit(count.saturating_mul(side), 1u64 << 32, "ids in kernels are 32 bits wide", || {
                format!("the number of invocations along {} in the grid of kernel `{kernel}`", ["x", "y", "z"][axis])
            })?;
            counts[axis] = count;
        }
        let total = counts.into_iter().fold(1, u64::saturating_mul);
        Error::check_limit(total, kernel_cpu::MAX_WORKGROUPS, "workgroups in one launch", || {
            format!("the number of workgroups in the grid of kernel `{kernel}`")
        })?;
        Ok(Some(counts.map(|count| count as u32)))
    }
}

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
    pub(crate) counts: View<'a, u32>,
    pub(crate) in_invocations: bool,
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
