use kernel_core::prelude::*;

#[device]
const GROUP: usize = 64;
#[device]
const TAPS: usize = 4;

#[device]
fn dot(window: &[u32], taps: [u32; TAPS]) -> u32 {
    let mut sum = 0;
    for j in 0..TAPS {
        sum += window[j] * taps[j];
    }
    sum
}

#[kernel(workgroup_size = GROUP)]
fn convolve(taps: [u32; TAPS], input: &[u32], output: &mut [u32]) {
    let tile = shared::<[u32; GROUP + TAPS - 1]>();
    let (local, start) = (local_index(), workgroup_id().x * GROUP);
    for i in (local..tile.len()).step_by(GROUP) {
        if start + i < input.len() {
            tile[i] = input[start + i];
        }
    }
    if start + local < output.len() {
        output[start + local] = dot(&tile[local..], taps);
    }
}

fn main() {}
