//! O'Neill's PCG random numbers.

pub use inner::*;
use kernel_core::prelude::*;
#[device]
mod inner {
    #[derive(Clone, Copy, Debug)]
    pub struct Pcg {
        state: u64,
        inc: u64,
    }

    impl Pcg {
        const MUL: u64 = 6364136223846793005;
        pub fn new(seed: u64, stream: u64) -> Self {
            let mut r = Self { state: 0, inc: stream << 1 | 1 };
            r.next_u32();
            r.state = r.state.wrapping_add(seed);
            r.next_u32();
            r
        }
        pub fn next_u32(&mut self) -> u32 {
            let old = self.state;
            self.state = old.wrapping_mul(Self::MUL).wrapping_add(self.inc);
            ((((old >> 18) ^ old) >> 27) as u32).rotate_right((old >> 59) as u32)
        }
        pub fn f32(&mut self) -> f32 {
            (self.next_u32() >> 8) as f32 / (1 << 24) as f32
        }
    }
}
