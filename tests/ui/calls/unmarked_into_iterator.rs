use kernel_core::prelude::*;

#[device]
struct Pair(u32, u32);

impl IntoIterator for Pair {
    type Item = u32;
    type IntoIter = core::array::IntoIter<u32, 2>;

    fn into_iter(self) -> Self::IntoIter {
        [self.0, self.1].into_iter()
    }
}

#[kernel(workgroup_size = 1)]
fn example(output: &mut [u32]) {
    for value in Pair(1, 2) {
        output[0] += value;
    }
}

fn main() {}
