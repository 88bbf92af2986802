//! Launches whose size is on the device.

use crate::app::{every_device, limited};
use crate::grids::visit;
use crate::kernels::{add, one, poke};
use kernel_core::prelude::*;
use kernel_core::{Error, Result, wgpu};
use kernel_workspace::devices;

#[test]
fn the_size_comes_from_an_earlier_launch() -> Result<()> {
    for device in every_device() {
        let (mut counts, mut values) = (device.zeros(2)?, device.zeros(200)?);
        for count in [0, 1, 64, 65] {
            device.dispatch(one(), poke(1, count, &mut counts))?;
            device.dispatch_indirect(IndirectGrid::covering(counts.slice(1..)), add(1, &mut values))?;
        }
        assert_eq!(values.to_vec()?, [vec![3; 64], vec![1; 64], vec![0; 72]].concat(), "{device}");
    }
    Ok(())
}

#[test]
fn every_workgroup_runs_once_past_the_limit_too() -> Result<()> {
    for device in limited(wgpu::Limits { max_compute_workgroups_per_dimension: 16, ..Default::default() }) {
        for counts in [&[16][..], &[17], &[251], &[3, 19], &[5, 3, 7], &[1, 1, 33], &[7, 0, 2]] {
            let grid = [0, 1, 2].map(|axis| counts.get(axis).map_or(1, |&count| count as usize));
            let mut visits = device.zeros(grid.iter().product())?;
            device.dispatch_indirect(IndirectGrid::workgroups(&device.upload(counts)?), visit(grid, &mut visits))?;
            assert_eq!(visits.to_vec()?, vec![4; visits.len()], "{counts:?} on {device}");
        }
    }
    Ok(())
}

#[test]
fn the_kernel_may_write_to_the_buffer_of_the_count() -> Result<()> {
    for device in devices() {
        let mut buffer = device.upload(&[1, 10, 20])?;
        let (count, rest) = buffer.split_at_mut(1);
        device.dispatch_indirect(IndirectGrid::workgroups(count), add(1, rest))?;
        assert_eq!(buffer.to_vec()?, [1, 11, 21], "{device}");
    }
    Ok(())
}

#[test]
fn an_impossible_size_is_a_panic_and_not_a_silent_skip() -> Result<()> {
    for device in devices() {
        for counts in [[(1 << 26) + 1, 1, 1], [1 << 16, 1 << 16, 1], [1, u32::MAX, u32::MAX]] {
            let mut values = device.zeros(1)?;
            device.dispatch_indirect(IndirectGrid::workgroups(&device.upload(&counts)?), add(1, &mut values))?;
            let error = values.to_vec().unwrap_err().to_string();
            assert!(error.contains(&format!("indirect grid of {counts:?}")), "{error}");
            values.clear_poison();
            assert_eq!(values.to_vec()?, [0], "{device}");
        }
    }
    Ok(())
}

#[test]
fn it_takes_one_to_three_counts() -> Result<()> {
    for device in devices() {
        let (counts, mut values) = (device.zeros(4)?, device.zeros(1)?);
        for counts in [counts.slice(..0), counts.slice(..)] {
            let result = device.dispatch_indirect(IndirectGrid::workgroups(counts), add(1, &mut values));
            assert!(matches!(result, Err(Error::InvalidArgument(_))));
        }
    }
    Ok(())
}
