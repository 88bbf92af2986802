//! Arithmetic, comparisons and conversions, compared with the host's to the bit.

use crate::{devices, samples, special_values};
use kernel_core::prelude::*;
use kernel_core::wgpu::Features;

/// Makes a test of a `#[device] fn([f32; 3]) -> [f32; N]`, on those devices that have the features.
macro_rules! same_bits {
    ($test:ident: $function:ident, $count:literal, $inputs:expr $(, $features:expr)?) => {
        #[test]
        fn $test() {
            #[kernel(workgroup_size = 64)]
            fn run(inputs: &[[f32; 3]], outputs: &mut [[f32; $count]]) {
                let i = global_id().x;
                if i < inputs.len() {
                    outputs[i] = $function(inputs[i]);
                }
            }

            let (inputs, features): (Vec<[f32; 3]>, _) = ($inputs, Features::empty() $(| $features)?);
            for device in devices().iter().filter(|device| device.info().features.contains(features)) {
                let (buffer, mut outputs) = (device.upload(&inputs).unwrap(), device.zeros(inputs.len()).unwrap());
                device.dispatch(Grid::covering(inputs.len()), run(&buffer, &mut outputs)).unwrap();
                for (&input, found) in inputs.iter().zip(outputs.to_vec().unwrap()) {
                    assert_same(device, &input, &found, &$function(input));
                }
            }
        }
    };
}

fn assert_same(device: &Device, input: &[f32], found: &[f32], wanted: &[f32]) {
    for (k, (found, wanted)) in found.iter().zip(wanted).enumerate() {
        let same = found.to_bits() == wanted.to_bits() || found.is_nan() && wanted.is_nan();
        assert!(same, "{}: result {k} of {input:?} is {found:?}, not {wanted:?}", device.info());
    }
}

/// Every triple of special values, and then random triples.
fn triples(mut random: impl FnMut(&mut fastrand::Rng) -> f32) -> Vec<[f32; 3]> {
    let (special, mut rng) = (special_values(), fastrand::Rng::with_seed(1));
    let pick = |i: usize| [1, special.len(), special.len().pow(2)].map(|step| special[i / step % special.len()]);
    let random = (0..samples()).map(|_| [(); 3].map(|()| random(&mut rng)));
    (0..special.len().pow(3)).map(pick).chain(random).collect()
}

/// Numbers of such sizes that no subnormal arises from a few operations, since a device may flush those.
fn moderate() -> Vec<[f32; 3]> {
    triples(|rng| (rng.f32() - 0.5) * 2f32.powi(rng.i32(-6..12)))
}

same_bits!(quotients_and_roots_are_correctly_rounded: quotients_and_roots, 7, {
    let mut inputs = triples(|rng| f32::from_bits(rng.u32(..) >> if rng.u8(..8) == 0 { rng.u32(9..32) } else { 0 }));
    inputs.extend([[2e38, 2e38, f32::MAX], [f32::MIN_POSITIVE, f32::MAX, 1e-45], [3e-45, 2.0, 1e-40]]);
    inputs
});
/// These are built from integer operations, so they keep subnormals on every device.
#[device]
fn quotients_and_roots([a, b, c]: [f32; 3]) -> [f32; 7] {
    [a / b, c / b, a.recip(), a / 41.0, 7.0 / c, a.sqrt(), c.sqrt()]
}

same_bits!(whole_quotients_are_whole: whole_quotients, 5, (1..=200u16).flat_map(|b| (1..=100).map(move |q| [b * q, b, q].map(f32::from))).collect());
#[device]
fn whole_quotients([a, b, q]: [f32; 3]) -> [f32; 5] {
    [(a / b).floor(), (a / b).ceil(), a.div_euclid(b), (a / 41.0).floor(), (q * q).sqrt().floor()]
}

same_bits!(nothing_is_fused_or_regrouped: sums_and_products, 12, moderate());
#[device]
fn sums_and_products([a, b, c]: [f32; 3]) -> [f32; 12] {
    let (sum, from_b) = (a + b, (a + b) - a);
    [
        a * b + c,
        a * b - c * c,
        (a - (sum - from_b)) + (b - from_b),
        (a + 12_582_912.0) - 12_582_912.0,
        a * 3.0 * 5.0,
        a + 0.1 + 0.2,
        a * b + a * c,
        a + a + a,
        a / b * b,
        a / b / c,
        c.abs().sqrt() * c.abs().sqrt(),
        (a * b).mul_add(0.5, 0.0) + c,
    ]
}

same_bits!(zeros_and_nan_are_kept: identities, 22, moderate());
#[device]
#[expect(
    clippy::eq_op,
    clippy::manual_clamp,
    clippy::neg_cmp_op_on_partial_ord,
    reason = "drivers simplify these forms"
)]
fn identities([a, b, c]: [f32; 3]) -> [f32; 22] {
    let truth = |condition: bool| f32::from(u8::from(condition));
    [
        a + 0.0,
        0.0 - a,
        a * 0.0,
        a - a,
        a + -a,
        -(a - b),
        a / a,
        a * truth(a > 0.0),
        if a < 0.0 { 0.0 } else { a },
        if a > 0.0 { a } else { 0.0 },
        if a < b { b } else { a },
        if a == 0.0 { 0.0 } else { a },
        if a < 0.0 { -a } else { a },
        a.clamp(0.0, 1.0),
        a.max(0.25).min(1.0),
        f32::INFINITY.min(a),
        truth(a != a),
        truth(!(a < b)),
        truth(a * b <= c),
        truth(a + 1.0 > a),
        truth(a.abs() >= 0.0),
        truth((a * b).is_nan()),
    ]
}

same_bits!(conversions_round_to_even: conversions, 8, triples(|rng| f32::from_bits(rng.u32(..) | 1 << 23)));
#[device]
fn conversions([a, b, _]: [f32; 3]) -> [f32; 8] {
    let (word, halves) = (if a.is_nan() { 0 } else { a.to_bits() }, [a, b].map(f16::from_f32));
    [
        word as f32,
        word as i32 as f32,
        (word >> 7) as f32,
        (word as f32 as u32 % 4096) as f32,
        (a as i32) as f32,
        halves[0].to_f32(),
        (halves[0] / halves[1]).to_f32(),
        (halves[0] * halves[1] + halves[0]).to_f32(),
    ]
}

same_bits!(f64_is_as_exact: in_f64, 12, moderate(), Features::SHADER_F64 | Features::SHADER_INT64);
#[device]
#[expect(clippy::eq_op, reason = "drivers simplify this form")]
fn in_f64([a, b, c]: [f32; 3]) -> [f32; 12] {
    let [x, y, z] = [a, b, c].map(|single| f64::from(single) * 1.000_000_123);
    // The low bits of an `f64` with its sign, or a special value as it is.
    let tail = |x: f64| if x.is_normal() { ((x.to_bits() % 4096) as f32).copysign(x as f32) } else { x as f32 };
    let long = if x.is_nan() { 0 } else { x.to_bits().rotate_left(12) };
    // Just past a tie between two `f32`, which a conversion by way of `f64` would miss.
    let past_tie = (long >> 39 << 39) + (long & 1);
    [
        tail(x * y + z),
        tail((x + y) - x),
        tail(x / y),
        tail(z.sqrt()),
        tail(x + 0.0),
        tail(x - x),
        tail(-(x * 0.0)),
        tail(if x < y { y } else { x }),
        tail(f64::from(x as f32)),
        tail(long as f64),
        past_tie as f32,
        past_tie as i64 as f32,
    ]
}

#[device]
fn kahan_sum(terms: &[f32]) -> f32 {
    let (mut total, mut lost) = (0.0f32, 0.0f32);
    for &term in terms {
        let corrected = term - lost;
        let next = total + corrected;
        (lost, total) = ((next - total) - corrected, next);
    }
    total
}

#[kernel(workgroup_size = 1)]
fn sums(terms: &[f32], kahan: &mut f32, atomic: &[AtomicF32]) {
    *kahan = kahan_sum(terms);
    atomic[0].fetch_add(terms[1] * terms[1], Relaxed);
}

#[test]
fn sums_in_loops_and_atomics_round_at_each_step() {
    let terms: Vec<f32> = std::iter::once(16_777_216.0).chain([0.1; 4000]).collect();
    for device in devices() {
        let (mut kahan, mut atomic) = (device.zeros(1).unwrap(), device.upload(&[-(0.1f32 * 0.1)]).unwrap());
        device.dispatch(Grid::workgroups(1), sums(&device.upload(&terms).unwrap(), &mut kahan, &mut atomic)).unwrap();
        let found = [kahan.to_vec().unwrap(), atomic.to_vec().unwrap()].concat();
        assert_same(&device, &[], &found, &[16_777_616.0, 0.0]);
    }
}

/// `mul_add` on loaded numbers, and on numbers that a driver can see to be constant though our optimiser cannot.
#[kernel(workgroup_size = 1)]
fn product_errors(x: f32, any: u32, errors: &mut [f32; 2]) {
    let hidden = f32::from_bits(any ^ (any ^ 0.1f32.to_bits()));
    *errors = [x, hidden].map(|x| x.mul_add(x, -(x * x)));
}

#[test]
fn mul_add_rounds_once_or_the_device_never_fuses() {
    let error = 0.1f32.mul_add(0.1, -(0.1 * 0.1));
    for device in devices() {
        let mut errors = device.zeros(1).unwrap();
        device.dispatch(Grid::workgroups(1), product_errors(0.1, 7, &mut errors)).unwrap();
        let found = errors.to_vec().unwrap()[0];
        assert!(found == [error; 2] || found == [0.0; 2] && device.as_wgpu().is_some(), "{}: {found:?}", device.info());
    }
}

/// The first two cells get every value directly, and the third by way of shared memory.
#[kernel(workgroup_size = 64)]
fn extremes(values: &[f32], cells: &[AtomicF32], olds: &mut [f32]) {
    let (value, greatest) = (core::hint::black_box(values[global_id().x]), shared::<AtomicF32>());
    olds[global_id().x] = cells[0].fetch_min(value, Relaxed);
    cells[1].fetch_max(value, Relaxed);
    greatest.fetch_max(value, Relaxed);
    barrier();
    if local_index() == 0 {
        cells[2].fetch_add(greatest.load(Relaxed), Relaxed);
    }
}

#[test]
fn atomic_min_and_max_pass_over_nan() {
    let mut rng = fastrand::Rng::with_seed(1);
    let values = Vec::from_iter((0..1024).map(|at| if at % 7 == 3 { f32::NAN } else { f32::from(rng.i16(..)) }));
    let (least, greatest) = (AtomicF32::new(1e6), AtomicF32::new(f32::NAN));
    values.iter().for_each(|&value| _ = (least.fetch_min(value, Relaxed), greatest.fetch_max(value, Relaxed)));
    let maximum = |values: &[f32]| values.iter().copied().fold(0.0, f32::max);
    let expected = [values.iter().copied().fold(0.0, f32::min), maximum(&values), values.chunks(64).map(maximum).sum()];
    assert_eq!([least.load(Relaxed), greatest.load(Relaxed)], expected[..2]);
    for device in devices() {
        let (mut cells, mut olds) = (device.upload(&[1e6, f32::NAN, 0.0]).unwrap(), device.zeros(1024).unwrap());
        device
            .dispatch(Grid::covering(1024), extremes(&device.upload(&values).unwrap(), &mut cells, &mut olds))
            .unwrap();
        assert_eq!(cells.to_vec().unwrap(), expected, "{}", device.info());
        let olds = olds.to_vec().unwrap();
        assert!(olds.iter().all(|old| *old == 1e6 || values.contains(old)));
        let replaced_the_first = olds.iter().zip(&values).filter(|(old, value)| **old == 1e6 && !value.is_nan());
        assert_eq!(replaced_the_first.count(), 1, "{}", device.info());
    }
}
