use kernel_core::prelude::*;

#[device]
mod even {
    pub fn is_even(x: u32) -> bool {
        x == 0 || super::odd::check(x - 1)
    }
}

#[device]
mod odd {
    pub fn check(x: u32) -> bool {
        x != 0 && super::even::is_even(x - 1)
    }
}

#[kernel(workgroup_size = 1)]
fn run(output: &mut [u32]) {
    output[0] = even::is_even(output[0]) as u32;
}

fn main() {}
