use kernel_core::prelude::*;

mod host {
    macro_rules! plain {
        ($name:ident) => {
            pub fn $name(x: u32) -> u32 {
                x
            }
        };
    }
    plain!(same);
}

#[device]
fn helper(x: u32) -> u32 {
    host::same(x)
}

fn main() {}
