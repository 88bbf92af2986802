use kernel_core::prelude::*;

#[device]
#[rustfmt::skip]
mod large {
    pub fn a1() {} pub fn a2() {} pub fn a3() {} pub fn a4() {}
    pub fn b1() {} pub fn b2() {} pub fn b3() {} pub fn b4() {}
    pub fn c1() {} pub fn c2() {} pub fn c3() {} pub fn c4() {}
    pub fn d1() {} pub fn d2() {} pub fn d3() {} pub fn d4() {}
    pub fn hidden<T>(x: u32) -> u32 { struct T; x }
}

#[kernel(workgroup_size = 1)]
fn run(output: &mut [u32]) {
    output[0] = large::hidden::<u32>(1);
}

fn main() {}
