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

    pub trait Positions {
        fn positions(&self) -> impl Iterator<Item = usize>;
    }

    impl Positions for Row {
        fn positions(&self) -> impl Iterator<Item = usize> {
            0..self.len()
        }
    }
}

impl rows::Row {
    fn len(&self) -> usize {
        3
    }
}

fn main() {}
