pub mod fill {
    #[kernel_core::kernel(workgroup_size = 1)]
    pub fn fill(output: &mut [u32]) {
        output[0] = 1;
    }
}

pub use fill::fill;

fn main() {}
