//! How many workgroups a launch runs.

use crate::error::{Error, Result};

/// The size of a launch, along one, two or three axes.
///
/// It may be empty, or larger than the device's limit for one dispatch. Along each axis it holds at most 2³²
/// invocations, so that ids fit 32 bits, and in all at most 2³¹ workgroups.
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
