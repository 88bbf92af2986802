//! The elementary functions against their values in `f64`, from the least arguments to the greatest.

use crate::{devices, samples, special_values};
use kernel_core::prelude::*;

const MAX_ULP: f64 = 4.0;

accurate! {
    f32;
    exp: |x, _| x.exp(), x.exp();
    exp2: |x, _| x.exp2(), x.exp2();
    exp_m1: |x, _| x.exp_m1(), x.exp_m1();
    ln: |x, _| x.ln(), x.ln();
    log2: |x, _| x.log2(), x.log2();
    log10: |x, _| x.log10(), x.log10();
    log: |x, y| x.log(y), x.log(y);
    ln_1p: |x, _| x.ln_1p(), x.ln_1p();
    powf: |x, y| x.powf(y), x.powf(y);
    cbrt: |x, _| x.cbrt(), x.cbrt();
    hypot: |x, y| x.hypot(y), x.hypot(y);
    sin: |x, _| x.sin(), x.sin();
    cos: |x, _| x.sin_cos().1, x.cos();
    tan: |x, _| x.tan(), x.tan();
    asin: |x, _| x.asin(), x.asin();
    acos: |x, _| x.acos(), x.acos();
    atan: |x, _| x.atan(), x.atan();
    atan2: |x, y| x.atan2(y), x.atan2(y);
    sinh: |x, _| x.sinh(), x.sinh();
    cosh: |x, _| x.cosh(), x.cosh();
    tanh: |x, _| x.tanh(), x.tanh();
    asinh: |x, _| x.asinh(), x.asinh();
    acosh: |x, _| x.acosh(), if x < 1.0 { f64::NAN } else { x.acosh() };
    atanh: |x, _| x.atanh(), x.abs().atanh().copysign(x);
}

fn inputs() -> Vec<[f32; 2]> {
    let mut edges = special_values();
    let limits = [1e-45, f32::MIN_POSITIVE, 0.999_999_94, 1.000_000_1, 88.72, 89.41, 103.9, 1600.0, 1e6, f32::MAX];
    // These two are the nearest to a multiple of π/2, among small angles and among all.
    edges.extend(limits.into_iter().chain([252.898_21, 7.729_179e28]).flat_map(|x| [x, -x]));
    let mut rng = fastrand::Rng::with_seed(1);
    let random = |_| {
        let x = match rng.u8(..8) {
            0..3 => f32::from_bits(rng.u32(..)),
            3 => 0.5 + rng.f32(),
            4 => (f64::from(rng.u32(..) >> rng.u32(..32)) * std::f64::consts::FRAC_PI_2) as f32,
            _ => (rng.f32() - 0.5) * 2f32.powi(rng.i32(-2..9)),
        };
        let y = match rng.u8(..4) {
            0 => f32::from_bits(rng.u32(..)),
            // With this exponent a power may lie anywhere in the range of `f32`.
            1 => (rng.f32() * 280.0 - 150.0) / x.abs().log2(),
            2 => f32::from(rng.i8(..) / 8),
            _ => x * rng.f32() * 3.0,
        };
        // A signalling NaN is left out, since the host's `powf` and `hypot` treat it apart.
        [x, y].map(|it| if it.is_nan() { f32::NAN } else { it })
    };
    let pairs = edges.iter().flat_map(|&x| edges.iter().map(move |&y| [x, y]));
    pairs.chain((0..samples()).map(random)).collect()
}

/// The error in units of the last place of the true result. A wrong sign or a wrong NaN is an infinite error.
fn ulp_error(found: f32, truth: f64) -> f64 {
    if found.is_nan() || truth.is_nan() || found.is_sign_negative() != truth.is_sign_negative() {
        return if found.is_nan() && truth.is_nan() { 0.0 } else { f64::INFINITY };
    }
    let [found, truth] = [found.into(), truth].map(|x: f64| x.abs().min(2f64.powi(f32::MAX_EXP)));
    let binade = f64::from_bits(truth.to_bits() >> 52 << 52).clamp(f32::MIN_POSITIVE.into(), 2f64.powi(127));
    (found - truth).abs() / (binade * f64::from(f32::EPSILON))
}

fn check(name: &str, truth: fn([f64; 2]) -> f64, launch: fn(&Device, &Buffer<[f32; 2]>, &mut Buffer<f32>)) {
    let inputs = inputs();
    for device in devices() {
        let mut outputs = device.zeros(inputs.len()).unwrap();
        launch(&device, &device.upload(&inputs).unwrap(), &mut outputs);
        let mut worst = 0f64;
        for (input, found) in inputs.iter().zip(outputs.to_vec().unwrap()) {
            let wanted = truth(input.map(f64::from));
            // A GPU may flush subnormals, so only the executor is held to the bound where one goes in or comes out.
            let is_flushed = found == 0.0 && wanted != 0.0 && wanted.abs() < 1.1755e-38;
            if !(is_flushed || input.iter().any(|x| x.is_subnormal())) || device.as_wgpu().is_none() {
                let error = ulp_error(found, wanted);
                assert!(error <= MAX_ULP, "{}: {name} of {input:?} is {found:e}, not {wanted:e}", device.info());
                worst = worst.max(error);
            }
        }
        println!("{name} is within {worst:.2} ULP on {}", device.info().name);
    }
}

whole_up_to!(10u8, f32, devices());
