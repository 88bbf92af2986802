use kernel_core::prelude::*;

mod other {
    pub use core::prelude::v1::Hash as Default;
}

use other::Default;

#[device]
#[derive(Default)]
struct Options {
    level: u32,
}

fn main() {}
