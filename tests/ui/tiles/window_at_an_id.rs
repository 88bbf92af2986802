use kernel_core::prelude::*;
use kernel_core::tile::{Matrix};

#[kernel(workgroup_size = 128)]
fn example(a: Matrix<'_, f16>) {
    a.window::<64, 64>(local_index(), 0).stage();
}

fn main() {}
