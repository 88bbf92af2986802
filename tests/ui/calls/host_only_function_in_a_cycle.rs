use kernel_core::prelude::*;

#[device]
mod near {
    pub const STEP: u32 = 1;

    pub fn start(x: u32) -> u32 {
        super::far::hidden::<u32>(x)
    }
}

#[device]
mod far {
    pub fn hidden<T>(x: u32) -> u32 {
        fn inner<T>(x: u32) -> u32 {
            struct T;
            x + super::near::STEP
        }
        inner::<T>(x)
    }
}

#[kernel(workgroup_size = 1)]
fn run(output: &mut [u32]) {
    output[0] = near::start(1);
}

fn main() {}
