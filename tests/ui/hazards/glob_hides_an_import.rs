use kernel_core::prelude::*;

#[kernel(workgroup_size = 1)]
fn run(output: &mut [u32]) {
    use core::mem::swap;
    let (mut a, mut b) = (1, 2);
    swap(&mut a, &mut b);
    output[0] = unsafe {
        use core::ptr::*;
        swap(&mut a, &mut b);
        a
    };
}

fn main() {}
