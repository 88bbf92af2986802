use kernel_core::prelude::*;

#[device]
fn level() -> u32 {
    {
        #![cfg(any())]
        return 2;
    }
    1
}

fn main() {}
