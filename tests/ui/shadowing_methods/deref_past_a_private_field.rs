use kernel_core::prelude::*;

mod samples {
    #[kernel_core::device]
    #[derive(Default)]
    pub struct Sample {
        level: u32,
    }

    pub struct Calibration {
        pub level: u32,
    }

    impl core::ops::Deref for Sample {
        type Target = Calibration;

        fn deref(&self) -> &Calibration {
            &Calibration { level: 9 }
        }
    }
}

#[kernel(workgroup_size = 1)]
fn run(output: &mut [u32]) {
    output[0] = samples::Sample::default().level;
}

fn main() {}
