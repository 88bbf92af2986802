use kernel_core::prelude::*;

mod other {
    pub use core::hash::Hash as Default;
}

#[device]
#[derive(other::Default)]
struct Options {
    level: u32,
}

impl Default for Options {
    fn default() -> Self {
        Self { level: 6 }
    }
}

#[kernel(workgroup_size = 1)]
fn run(output: &mut [u32]) {
    output[0] = Options::default().level;
}

fn main() {}
