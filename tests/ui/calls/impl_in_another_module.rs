use kernel_core::prelude::*;

#[device]
mod counts {
    pub struct Count(pub u32);
}

#[device]
mod methods {
    impl super::counts::Count {
        pub fn get(&self) -> u32 {
            self.0
        }
    }
}

#[kernel(workgroup_size = 1)]
fn run(output: &mut [u32]) {
    output[0] = counts::Count(1).get();
}

fn main() {}
