use kernel_core::prelude::*;

#[kernel(workgroup_size = 1)]
fn run(output: &mut [u32]) {
    let step = 1;
    macro_rules! advance {
        ($x:expr) => {
            $x + step
        };
    }
    let step = 2;
    output[0] = advance!(step);
}

fn main() {}
