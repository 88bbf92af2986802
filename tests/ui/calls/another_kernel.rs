use kernel_core::prelude::*;

#[kernel(workgroup_size = 1)]
fn clear(cell: &mut u32) {
    *cell = 0;
}

#[kernel(workgroup_size = 1)]
fn example(cell: &mut u32) {
    clear(cell);
}

fn main() {}
