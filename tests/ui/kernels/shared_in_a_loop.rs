use kernel_core::prelude::*;

#[kernel(workgroup_size = 64)]
fn example(output: &mut [u32]) {
    for i in 0..output.len() {
        let cell = shared::<u32>();
        output[i] = *cell;
    }
}

fn main() {}
