use kernel_core::prelude::*;

#[kernel(workgroup_size = 1)]
fn run(output: &mut [u32]) {
    fn black_box(x: u32) -> u32 {
        x + 1
    }
    output[0] = black_box(1);
    {
        use core::hint::*;
        output[1] = black_box(1);
    }
}

fn main() {}
