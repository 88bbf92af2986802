use kernel_core::prelude::*;

#[device]
mod rows {
    pub struct Row(pub [u32; 4]);

    impl core::ops::Deref for Row {
        type Target = [u32];

        fn deref(&self) -> &[u32] {
            &self.0
        }
    }

    pub trait Fits<T: Copy> {
        fn fits(&self, value: T) -> bool;
    }

    impl Fits<usize> for Row {
        fn fits(&self, position: usize) -> bool {
            position < self.len()
        }
    }
}

impl rows::Row {
    fn len(&self) -> usize {
        3
    }
}

fn main() {}
