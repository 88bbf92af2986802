use kernel_core::prelude::*;

#[device]
struct Serial(u32);

impl Clone for Serial {
    fn clone(&self) -> Self {
        Self(self.0 + 1)
    }
}

#[device]
#[derive(Clone)]
struct Ticket(Serial);

#[kernel(workgroup_size = 1)]
fn run(output: &mut [u32]) {
    output[0] = Ticket(Serial(1)).clone().0.0;
}

fn main() {}
