use kernel_core::prelude::*;

#[kernel(workgroup_size = 64)]
fn example(input: &[u32], output: &mut [u32]) {
    let (sums, id) = (shared::<[u32; 64]>(), local_index());
    sums[id] = input[global_id().x];
    barrier();
    for step in [32, 16, 8, 4, 2, 1] {
        if id < step {
            sums[id] += sums[id + step];
        }
    }
    if id == 0 {
        output[workgroup_id().x] = sums[0];
    }
}

fn main() {}
