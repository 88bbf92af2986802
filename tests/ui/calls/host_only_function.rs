use kernel_core::prelude::*;

#[device]
fn doubled(x: u32) -> u32 {
    x * 2
}

#[device]
mod mixed {
    pub fn digits(x: u32) -> u32 {
        let x = crate::doubled(x);
        let text: String = x.to_string();
        text.len() as u32
    }
}

#[kernel(workgroup_size = 1)]
fn run(output: &mut [u32]) {
    output[0] = mixed::digits(1);
}

fn main() {}
