//! The elementary functions of `f64` against pxfm's, which are correctly rounded or very nearly.

use crate::{devices, samples, special_values};
use kernel_core::prelude::*;
use kernel_core::wgpu::Features;

/// The reference is itself half a place off, so this keeps the true error under 4 ULP.
const MAX_DISTANCE: u64 = 3;

accurate! {
    f64;
    exp: |x, _| x.exp(), pxfm::f_exp(x);
    exp2: |x, _| x.exp2(), pxfm::f_exp2(x);
    exp_m1: |x, _| x.exp_m1(), pxfm::f_expm1(x);
    ln: |x, _| x.ln(), pxfm::f_log(x);
    log2: |x, _| x.log2(), pxfm::f_log2(x);
    log10: |x, _| x.log10(), pxfm::f_log10(x);
    log: |x, y| x.log(y), pxfm::f_log(x) / pxfm::f_log(y);
    ln_1p: |x, _| x.ln_1p(), pxfm::f_log1p(x);
    powf: |x, y| x.powf(y), pxfm::f_pow(x, y);
    cbrt: |x, _| x.cbrt(), pxfm::f_cbrt(x);
    hypot: |x, y| x.hypot(y), pxfm::f_hypot(x, y);
    sin: |x, _| x.sin(), pxfm::f_sin(x);
    cos: |x, _| x.sin_cos().1, pxfm::f_cos(x);
    tan: |x, _| x.tan(), pxfm::f_tan(x);
    asin: |x, _| x.asin(), pxfm::f_asin(x);
    acos: |x, _| x.acos(), pxfm::f_acos(x);
    atan: |x, _| x.atan(), pxfm::f_atan(x);
    atan2: |x, y| x.atan2(y), pxfm::f_atan2(x, y);
    sinh: |x, _| x.sinh(), pxfm::f_sinh(x);
    cosh: |x, _| x.cosh(), pxfm::f_cosh(x);
    tanh: |x, _| x.tanh(), pxfm::f_tanh(x);
    asinh: |x, _| x.asinh(), pxfm::f_asinh(x);
    acosh: |x, _| x.acosh(), pxfm::f_acosh(x);
    atanh: |x, _| x.atanh(), pxfm::f_atanh(x);
}

fn devices_with_f64() -> impl Iterator<Item = Device> {
    devices()
        .into_iter()
        .filter(|device| device.info().features.contains(Features::SHADER_F64 | Features::SHADER_INT64))
}

fn inputs() -> Vec<[f64; 2]> {
    let mut edges = Vec::from_iter(special_values().into_iter().map(f64::from));
    let limits = [5e-324, f64::MIN_POSITIVE, 1f64.next_down(), 1f64.next_up(), 709.78, 710.47, 745.1, 1.6e6, f64::MAX];
    let nearest_to_a_right_angle = 6_381_956_970_095_103.0 * 2f64.powi(797);
    edges.extend(limits.into_iter().chain([nearest_to_a_right_angle]).flat_map(|x| [x, -x]));
    let mut rng = fastrand::Rng::with_seed(1);
    let random = |_| {
        let x = match rng.u8(..8) {
            0..2 => f64::from_bits(rng.u64(..)),
            2 => 1.0 + (rng.f64() - 0.5) * 2f64.powi(rng.i32(-52..1)),
            3 => 0.5 + rng.f64(),
            4 => f64::from(rng.u32(..) >> rng.u32(..32)) * std::f64::consts::FRAC_PI_2,
            5 => (rng.f64() - 0.5) * 2f64.powi(rng.i32(-64..64)),
            _ => (rng.f64() - 0.5) * 2f64.powi(rng.i32(-2..12)),
        };
        let y = match rng.u8(..4) {
            0 => f64::from_bits(rng.u64(..)),
            // With this exponent a power may lie anywhere in the range of `f64`.
            1 => (rng.f64() * 2110.0 - 1080.0) / x.abs().log2(),
            2 => f64::from(rng.i8(..) / 8),
            _ => x * rng.f64() * 3.0,
        };
        [x, y].map(|it| if it.is_nan() { f64::NAN } else { it })
    };
    let pairs = edges.iter().flat_map(|&x| edges.iter().map(move |&y| [x, y]));
    pairs.chain((0..samples()).map(random)).collect()
}

/// How many floats apart two numbers are. A wrong sign or a wrong NaN is very far.
fn distance(found: f64, wanted: f64) -> u64 {
    match (found.is_nan(), wanted.is_nan()) {
        (false, false) => found.to_bits().abs_diff(wanted.to_bits()),
        (true, true) => 0,
        _ => u64::MAX,
    }
}

fn check(name: &str, truth: fn([f64; 2]) -> f64, launch: fn(&Device, &Buffer<[f64; 2]>, &mut Buffer<f64>)) {
    let inputs = inputs();
    let truths = Vec::from_iter(inputs.iter().copied().map(truth));
    for device in devices_with_f64() {
        let mut outputs = device.zeros(inputs.len()).unwrap();
        launch(&device, &device.upload(&inputs).unwrap(), &mut outputs);
        let mut worst = 0;
        for ((input, &wanted), found) in inputs.iter().zip(&truths).zip(outputs.to_vec().unwrap()) {
            // A GPU may flush subnormals, so wgpu is not held to the bound where one goes in or comes out.
            let is_flushed = found == 0.0 && wanted.is_subnormal();
            if !(is_flushed || input.iter().any(|x| x.is_subnormal())) || device.as_wgpu().is_none() {
                let error = distance(found, wanted);
                assert!(error <= MAX_DISTANCE, "{}: {name} of {input:?} is {found:e}, not {wanted:e}", device.info());
                worst = worst.max(error);
            }
        }
        println!("{name} is within {worst} places on {}", device.info().name);
    }
}

whole_up_to!(100u8, f64, devices_with_f64());
