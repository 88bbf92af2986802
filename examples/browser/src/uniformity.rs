//! A browser's uniformity analysis rejects some barriers that are sound. These kernels must run there all the same.

use crate::expect;
use kernel_core::prelude::*;
use wasm_bindgen::JsError;

/// `rounds` decides which barriers are reached, and shares a read-write binding with `values`.
#[kernel(workgroup_size = 4)]
fn rotate(rounds: &[u32], values: &mut [u32]) {
    let mut left = rounds[0];
    while left > 0 {
        for _ in 0..rounds[1] {
            let next = values[(local_index() + 1) % 4];
            barrier();
            values[local_index()] = next;
            barrier();
        }
        left -= 1;
    }
}

#[kernel(workgroup_size = 1)]
fn alone(values: &mut [u32]) {
    if values[0] > 0 {
        values[0] = workgroup_broadcast(values[0] + 1);
    }
}

pub async fn doubted_barriers(device: &Device) -> Result<String, JsError> {
    let mut buffer = device.upload(&[3, 3, 10, 20, 30, 40])?;
    let (rounds, values) = buffer.split_at_mut(2);
    device.dispatch(Grid::workgroups(1), rotate(rounds, values))?;
    device.dispatch(Grid::workgroups(1), alone(&mut buffer))?;
    expect("barriers", &buffer.to_vec_async().await?, [4, 3, 20, 30, 40, 10].into_iter())
}
