use kernel_core::prelude::*;

#[kernel(workgroup_size = 64)]
fn example(pairs: &mut [(u32, f32)]) {
    pairs[global_id().x].0 = 1;
}

fn main() {}
