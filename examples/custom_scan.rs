//! A scan with an element type and an operator of our own: a running average, which looks as if it had to be a loop.
//!
//! ```text
//! cargo run --release --example custom_scan
//! ```
//!
//! Each sample turns the average `y` into `keep · y + (1 - keep) · sample`. Such steps compose into steps of the same
//! form, and composing is associative, though it does not commute. So a scan finds every average at once.

use kernel_core::Result;
use kernel_core::prelude::*;
use steps::{Step, Then};

#[device]
mod steps {
    use kernel_core::prelude::*;
    use kernel_std::Operator;

    /// A step, in which `y` becomes `scale · y + offset`.
    #[repr(C)]
    #[derive(Clone, Copy, Pod, Zeroable)]
    pub struct Step {
        pub scale: f32,
        pub offset: f32,
    }

    /// The operator that composes two steps into one.
    #[derive(Clone, Copy)]
    pub struct Then;

    impl Operator<Step> for Then {
        fn identity(self) -> Step {
            Step { scale: 1.0, offset: 0.0 }
        }

        fn combine(self, earlier: Step, later: Step) -> Step {
            Step { scale: later.scale * earlier.scale, offset: later.scale * earlier.offset + later.offset }
        }
    }
}

// Compiles kernel-std's scan for these two types, here, while this example builds.
instantiate!(kernel_std::kernels::scan::<Step, Then>);

/// The average after each sample, starting from zero.
pub fn running_average(device: &Device, samples: &[f32], keep: f32) -> Result<Vec<f32>> {
    let steps: Vec<_> = samples.iter().map(|sample| Step { scale: keep, offset: (1.0 - keep) * sample }).collect();
    let (steps, mut composed) = (device.upload(&steps)?, device.zeros(samples.len())?);
    kernel_std::inclusive_scan(device, &steps, &mut composed, Then)?;
    Ok(composed.to_vec()?.iter().map(|step| step.offset).collect())
}

/// The greatest difference between these averages and those of a plain loop.
pub fn worst_error(samples: &[f32], averages: &[f32], keep: f32) -> f64 {
    let mut average = 0.0;
    let errors = samples.iter().zip(averages).map(|(&sample, &found)| {
        average = f64::from(keep) * average + f64::from(1.0 - keep) * f64::from(sample);
        (f64::from(found) - average).abs()
    });
    errors.max_by(f64::total_cmp).unwrap_or(0.0)
}

fn main() -> Result<()> {
    let device = Device::new()?;
    println!("the running average of [8, 8, 0, 0] is {:?}", running_average(&device, &[8.0, 8.0, 0.0, 0.0], 0.5)?);

    let mut random = fastrand::Rng::with_seed(1);
    let samples: Vec<_> = (0..1_000_000).map(|at| (at as f32 / 5000.0).sin() + random.f32() - 0.5).collect();
    let error = worst_error(&samples, &running_average(&device, &samples, 0.99)?, 0.99);
    println!("{} samples on {device}: the worst error is {error:.1e}", samples.len());
    assert!(error < 1e-4);
    Ok(())
}
