use kernel_core::prelude::*;

#[device]
struct Count<'a>(&'a mut u32);

impl Drop for Count<'_> {
    fn drop(&mut self) {
        *self.0 += 1;
    }
}

#[kernel(workgroup_size = 1)]
fn run(output: &mut u32) {
    let _count = Count(output);
}

fn main() {}
