use kernel_core::prelude::*;

// Device code sees one `impl`, and so takes the literal for a `u32`. rustc sees two, and falls back to `i32`.
#[device]
mod bits {
    pub trait Top {
        fn top(self) -> u32;
    }

    impl Top for u32 {
        fn top(self) -> u32 {
            self >> 30
        }
    }
}

impl bits::Top for i32 {
    fn top(self) -> u32 {
        (self >> 30) as u32
    }
}

#[kernel(workgroup_size = 1)]
fn run(output: &mut [u32]) {
    output[0] = bits::Top::top(1 << 31);
}

fn main() {}
