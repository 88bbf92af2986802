//! Where an invocation is in its launch.

use super::kernel_only;

/// A position or a size along the three axes of a launch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Xyz {
    /// The axis that varies fastest.
    pub x: usize,
    /// The second axis.
    pub y: usize,
    /// The third axis.
    pub z: usize,
}

/// This invocation's position in the whole grid: `workgroup_id() * workgroup_size() + local_id()` on each axis.
///
/// A grid is made of whole workgroups, so compare it with the data's length before you index.
#[track_caller]
pub fn global_id() -> Xyz {
    kernel_only("global_id")
}

/// This invocation's position in its workgroup.
#[track_caller]
pub fn local_id() -> Xyz {
    kernel_only("local_id")
}

/// [`local_id`] as one number, with `x` varying fastest.
#[track_caller]
pub fn local_index() -> usize {
    kernel_only("local_index")
}

/// This workgroup's position in the grid.
#[track_caller]
pub fn workgroup_id() -> Xyz {
    kernel_only("workgroup_id")
}

/// The number of workgroups in the grid.
#[track_caller]
pub fn workgroup_count() -> Xyz {
    kernel_only("workgroup_count")
}

/// The number of invocations in a workgroup, as `#[kernel(workgroup_size = ..)]` gives it.
#[track_caller]
pub fn workgroup_size() -> Xyz {
    kernel_only("workgroup_size")
}
