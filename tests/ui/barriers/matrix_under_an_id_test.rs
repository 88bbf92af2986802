use kernel_core::prelude::*;

#[kernel(workgroup_size = 64)]
fn example(output: &mut [f32]) {
    if local_index() == 0 {
        cooperative::Accumulator::<f32, 8, 8>::zero().store(output, 8);
    }
}

fn main() {}
