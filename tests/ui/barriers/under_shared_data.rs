use kernel_core::prelude::*;

#[kernel(workgroup_size = 64)]
fn example(input: &[u32], output: &mut [u32]) {
    let rounds = shared::<u32>();
    if local_index() == 0 {
        *rounds = input[0];
    }
    barrier();
    for _ in 0..*rounds {
        output[global_id().x] += 1;
        barrier();
    }
}

fn main() {}
