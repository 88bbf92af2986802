use kernel_core::prelude::*;

mod maths {
    #[kernel_core::device]
    pub mod double {
        pub fn double(x: u32) -> u32 {
            x * 2
        }
    }
    #[allow(unused_imports)]
    pub use double::double;
}

#[allow(unused_imports)]
use maths::*;

fn double(x: u32) -> u32 {
    x
}

#[kernel(workgroup_size = 1)]
fn run(output: &mut [u32]) {
    output[0] = double(1);
}

fn main() {}
