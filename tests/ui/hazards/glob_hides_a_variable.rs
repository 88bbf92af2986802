use kernel_core::prelude::*;

#[kernel(workgroup_size = 1)]
fn run(output: &mut [u32]) {
    let select_unpredictable = |_: bool, x: u32, _: u32| x + 1;
    output[0] = select_unpredictable(true, 1u32, 2u32);
    {
        use core::hint::*;
        output[1] = select_unpredictable(true, 1u32, 2u32);
    }
}

fn main() {}
