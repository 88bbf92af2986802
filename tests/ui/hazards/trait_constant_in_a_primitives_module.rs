use kernel_core::prelude::*;

#[device]
mod units {
    pub trait One {
        const ONE: u32 = 1;
    }

    impl One for u32 {}
}

mod u32 {
    pub const ONE: u32 = 2;
}

#[kernel(workgroup_size = 1)]
fn run(output: &mut [u32]) {
    #[allow(unused_imports)]
    use units::One;
    output[0] = u32::ONE;
}

fn main() {}
