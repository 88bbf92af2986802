use kernel_core::prelude::*;

#[device]
mod steps {
    #[test]
    pub fn step() {}
}

fn main() {}
