//! Sklansky's prefix sum of one block in shared memory.

use kernel_core::prelude::*;

/// The values that one workgroup sums.
#[device]
pub const BLOCK: usize = 1024;

#[device]
const INVOCATIONS: usize = BLOCK / 2;

/// The inclusive prefix sum of [`BLOCK`] values, for each workgroup of the grid.
///
/// Its 512 invocations pass WebGPU's default limit.
#[kernel(workgroup_size = INVOCATIONS)]
pub fn prefix_sum(input: &[f32], output: &mut [f32]) {
    let sums = shared::<[f32; BLOCK]>();
    let (id, start) = (local_index(), workgroup_id().x * BLOCK);
    for at in [2 * id, 2 * id + 1] {
        sums[at] = input[start + at];
    }
    barrier();

    // In each step, the last sum of every lower half is added to all of its upper half.
    for step in 0..BLOCK.ilog2() {
        let mask = (1 << step) - 1;
        let read = ((id >> step) << (step + 1)) + mask;
        sums[read + 1 + (id & mask)] += sums[read];
        barrier();
    }
    store_pair(sums, id, &mut output[start..]);
}

#[device]
fn store_pair(sums: &[f32; BLOCK], id: usize, output: &mut [f32]) {
    for at in [2 * id, 2 * id + 1] {
        output[at] = sums[at];
    }
}
