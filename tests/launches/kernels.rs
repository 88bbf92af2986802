//! Kernels that tests of several topics launch.

use kernel_core::prelude::*;

#[kernel(workgroup_size = 64)]
pub fn add(amount: u32, values: &mut [u32]) {
    let i = global_id().x;
    if i < values.len() {
        values[i] += amount;
    }
}

#[kernel(workgroup_size = 64)]
pub fn double(from: &[u32], to: &mut [u32]) {
    let i = global_id().x;
    if i < to.len() {
        to[i] = 2 * from[i];
    }
}

/// The line at which [`poke`] panics if its index is out of range.
pub const POKE_LINE: u32 = line!() + 4;

#[kernel(workgroup_size = 1)]
pub fn poke(index: usize, value: u32, to: &mut [u32]) {
    to[index] = value;
}

pub fn one() -> Grid {
    Grid::workgroups(1)
}

pub fn counting(len: usize) -> Vec<u32> {
    (0..len as u32).collect()
}
