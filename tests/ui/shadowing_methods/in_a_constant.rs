use kernel_core::prelude::*;

#[device]
mod limits {
    pub trait Limit {
        const LIMIT: usize = 1;
    }

    pub struct Small;

    impl Limit for Small {}

    pub const TWICE: usize = 2 * Small::LIMIT;
}

impl limits::Small {
    const LIMIT: usize = 2;
}

fn main() {}
