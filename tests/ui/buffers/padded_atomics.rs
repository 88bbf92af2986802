use kernel_core::prelude::*;

#[device]
#[repr(C)]
pub struct Counter {
    pub count: AtomicU32,
    pub kind: u8,
}

fn main() {}
