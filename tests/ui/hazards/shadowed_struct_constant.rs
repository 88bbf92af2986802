use kernel_core::prelude::*;

#[device]
mod marked {
    pub struct Step(pub u32);

    pub const STEP: Step = Step(1);
}

use marked::*;

const STEP: Step = Step(2);

#[kernel(workgroup_size = 1)]
fn run(output: &mut [u32]) {
    output[0] = STEP.0;
}

fn main() {}
