use kernel_core::prelude::*;

fn step(x: u32) -> u32 {
    x + 1
}

macro_rules! apply {
    ($function:ident) => {
        #[kernel(workgroup_size = 1)]
        fn run(output: &mut [u32]) {
            let step = |x: u32| x * 2;
            output[0] = step($function(1));
        }
    };
}

apply!(step);

fn main() {}
