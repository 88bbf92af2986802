use kernel_core::prelude::*;

#[kernel(workgroup_size = 64)]
fn example(output: &mut [u32]) {
    for i in (local_index()..output.len()).step_by(64) {
        output[i] = 1;
        barrier();
    }
}

fn main() {}
