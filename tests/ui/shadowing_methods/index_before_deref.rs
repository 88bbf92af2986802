use kernel_core::prelude::*;

#[device]
mod grid {
    pub struct Mirrored(pub [u32; 4]);

    impl core::ops::Deref for Mirrored {
        type Target = [u32; 4];

        fn deref(&self) -> &[u32; 4] {
            &self.0
        }
    }
}

impl core::ops::Index<usize> for grid::Mirrored {
    type Output = u32;

    fn index(&self, i: usize) -> &u32 {
        &self.0[3 - i]
    }
}

#[kernel(workgroup_size = 1)]
fn run(output: &mut [u32]) {
    output[0] = grid::Mirrored([1, 2, 3, 4])[0];
}

fn main() {}
