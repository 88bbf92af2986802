use kernel_core::prelude::*;
use kernel_core::tile::{MatrixMut, Tile};

#[kernel(workgroup_size = 256)]
fn example(mut c: MatrixMut<'_, f32>) {
    Tile::<f32, 64, 64>::zeros().store(&mut c, 0, 0);
}

fn main() {}
