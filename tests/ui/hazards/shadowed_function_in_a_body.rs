use kernel_core::prelude::*;

fn outer() {
    #[device]
    fn level() -> u32 {
        1
    }
    {
        fn level() -> u32 {
            2
        }
        #[kernel(workgroup_size = 1)]
        fn run(output: &mut [u32]) {
            output[0] = level();
        }
    }
}

fn main() {}
