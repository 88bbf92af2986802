use kernel_core::prelude::*;

#[kernel(workgroup_size = 1, instances(<u32>))]
fn copy<T: Copy>(values: &mut [T]) {
    values[0] = values[1];
}

instantiate!(copy::<u32>);

fn main() {}
