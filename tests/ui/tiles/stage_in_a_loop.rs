use kernel_core::prelude::*;
use kernel_core::tile::{Matrix};

#[kernel(workgroup_size = 128)]
fn example(a: Matrix<'_, f16>) {
    for step in 0..a.rows() {
        a.window::<64, 64>(step, 0).stage();
    }
}

fn main() {}
