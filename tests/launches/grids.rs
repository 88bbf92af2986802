//! Every workgroup of a grid runs once, and no other.

use crate::app::{every_device, limited};
use crate::kernels::{add, poke};
use kernel_core::prelude::*;
use kernel_core::{Result, wgpu};
use kernel_workspace::devices;

/// Counts each workgroup's visit in its own cell, and panics for one outside the grid.
#[kernel(workgroup_size = [2, 1, 2])]
pub fn visit(grid: [usize; 3], visits: &[AtomicU32]) {
    let (id, count) = (workgroup_id(), workgroup_count());
    assert!(count.x == grid[0] && count.y == grid[1] && count.z == grid[2]);
    assert!(id.x < count.x && id.y < count.y && id.z < count.z);
    assert!(global_id().z == 2 * id.z + local_id().z);
    visits[(id.z * count.y + id.y) * count.x + id.x].fetch_add(1, Relaxed);
}

#[test]
fn an_empty_grid_does_nothing() -> Result<()> {
    for device in devices() {
        let mut out = device.upload(&[3])?;
        for grid in
            [Grid::workgroups(0), Grid::covering(0), Grid::workgroups([4, 0]), Grid::covering([usize::MAX, 1, 0])]
        {
            device.dispatch(grid, poke(0, 9, &mut out))?;
        }
        assert_eq!(out.to_vec()?, [3], "{device}");
    }
    Ok(())
}

#[test]
fn a_grid_may_pass_65535_workgroups() -> Result<()> {
    for device in devices() {
        let mut values = device.zeros(4_194_305)?;
        device.dispatch(Grid::workgroups(65_537), add(1, &mut values))?;
        assert_eq!(values.to_vec()?.iter().position(|&value| value != 1), None, "{device}");
    }
    Ok(())
}

#[test]
fn a_grid_may_pass_the_limit_along_any_axis() -> Result<()> {
    for device in limited(wgpu::Limits { max_compute_workgroups_per_dimension: 4, ..Default::default() }) {
        for grid in [[4, 4, 4], [5, 1, 1], [1, 8, 1], [1, 1, 9], [9, 6, 5], [2500, 1, 1]] {
            let mut visits = device.zeros(grid.iter().product())?;
            device.dispatch(Grid::workgroups(grid), visit(grid, &mut visits))?;
            assert_eq!(visits.to_vec()?, vec![4; visits.len()], "{grid:?} on {device}");
        }
    }
    Ok(())
}

#[test]
fn a_panic_in_every_part_of_a_large_grid_is_one_panic() -> Result<()> {
    for device in limited(wgpu::Limits { max_compute_workgroups_per_dimension: 4, ..Default::default() }) {
        for workgroups in [20, 5000] {
            device.dispatch(Grid::workgroups(workgroups), poke(1, 0, &mut device.zeros(1)?))?;
            assert!(device.sync().is_err());
            device.sync()?;
        }
    }
    Ok(())
}

#[test]
fn covering_rounds_each_axis_up() -> Result<()> {
    for device in every_device() {
        for (invocations, grid) in [([1, 1, 1], [1, 1, 1]), ([4, 3, 2], [2, 3, 1]), ([5, 2, 3], [3, 2, 2])] {
            let mut visits = device.zeros(grid.iter().product())?;
            device.dispatch(Grid::covering(invocations), visit(grid, &mut visits))?;
            assert_eq!(visits.to_vec()?, vec![4; visits.len()], "{device}");
        }
    }
    Ok(())
}
