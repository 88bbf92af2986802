use kernel_core::prelude::*;

mod prelude {
    pub fn local_index() -> usize {
        7
    }
}

#[kernel(workgroup_size = 1)]
fn run(output: &mut [u32]) {
    use crate::prelude::*;
    output[local_index()] = 1;
}

fn main() {}
