use kernel_core::prelude::*;

#[device]
#[derive(Clone, Copy)]
enum Turn {
    Left,
    Right,
}

use Turn::*;

macro_rules! define {
    ($name:ident) => {
        #[allow(non_upper_case_globals)]
        const $name: Turn = Right;
    };
}

define!(Left);

#[kernel(workgroup_size = 1)]
fn run(output: &mut [u32]) {
    output[0] = Left as u32;
}

fn main() {}
