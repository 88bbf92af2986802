use kernel_core::prelude::*;

#[device]
mod parity {
    pub fn even(n: u32) -> bool {
        n == 0 || odd(n - 1)
    }

    pub fn odd(n: u32) -> bool {
        n != 0 && even(n - 1)
    }
}

#[kernel(workgroup_size = 64)]
fn example(output: &mut [u32]) {
    output[0] = parity::even(output[0]) as u32;
}

fn main() {}
