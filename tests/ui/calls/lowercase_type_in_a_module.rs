use kernel_core::prelude::*;

#[device]
mod wide {
    #[allow(non_camel_case_types)]
    pub struct u256(pub u128, pub u128);

    pub fn low(x: u32) -> u32 {
        u256(x.into(), 0).0 as u32
    }
}

#[kernel(workgroup_size = 1)]
fn run(output: &mut [u32]) {
    output[0] = wide::low(1);
}

fn main() {}
