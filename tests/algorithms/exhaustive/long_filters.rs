//! Convolutions with long filters, of doubles, and by FFT.

use crate::convolution::{Movement, words};
use crate::matrices::{Host, Placing, cases};
use crate::numbers::Tested;
use crate::setups::{Setup, assert_same, on_devices, on_stalling_executor};
use fastrand::Rng;
use kernel_std::{Border, ConvMethod, ConvOptions, Padding, Sample, conv1d, conv1d_with, conv2d};

/// Small whole numbers, on the host and as floats. Their sums are exact in any order.
fn small<F: Tested>(size: [usize; 3], random: &mut Rng) -> (Host<u32>, Host<F>) {
    let whole = Host::from_fn(size, |_| random.i32(-4..=4) as u32);
    let floats = Host::from_fn(size, |at| F::of((whole.at(at) as i32).into()));
    (whole, floats)
}

/// Gives the greatest error of any output.
fn float_error<F: Tested + Sample>(
    setup: &mut Setup,
    sizes: [[usize; 3]; 2],
    movement: Movement,
    method: ConvMethod,
) -> f64 {
    let [(input, float_input), (taps, float_taps)] = sizes.map(|size| small::<F>(size, &mut setup.random));
    let (device, expected) = (&setup.device, movement.apply(&input, &taps));
    let (input, taps) = (Placing::ASKEW.upload(device, &float_input), Placing::DENSE.upload(device, &float_taps));
    let mut output = Placing::ASKEW.blank::<F>(device, expected.size);
    conv2d(device, input.matrix(), taps.matrix(), output.matrix_mut(), movement.options().method(method)).unwrap();
    let errors = output
        .read()
        .values
        .into_iter()
        .zip(expected.values)
        .map(|(found, whole)| found.wide() - f64::from(whole as i32));
    errors.map(f64::abs).max_by(f64::total_cmp).unwrap()
}

#[test]
fn long_filters_along_long_rows() {
    on_devices(|setup| {
        let same = Movement { padding: Padding::Same, ..Movement::PLAIN };
        let full = Movement { padding: Padding::Full, border: Border::Clamp, ..Movement::PLAIN };
        let cases = [
            ([2, 1, 5400], [2, 1, 141], same),
            ([1, 2, 5300], [1, 1, 17], full),
            ([1, 1, 2623], [1, 1, 64], Movement::PLAIN),
            ([1, 1, 1100], [1, 1, 256], same),
        ];
        for (input, taps, movement) in cases.into_iter().take(if setup.is_thorough() { 4 } else { 1 }) {
            assert_eq!(float_error::<f32>(setup, [input, taps], movement, ConvMethod::Direct), 0.0);
        }
        if setup.is_thorough() {
            let [input, taps] = [[1, 1, 3000], [1, 1, 35]].map(|size| words(size, &mut setup.random));
            let (expected, device) = (same.apply(&input, &taps), &setup.device);
            let mut output = setup.embed(1, &input.values);
            conv1d_with(
                device,
                &setup.upload(&input.values),
                &setup.upload(&taps.values),
                output.view_mut(),
                same.options(),
            )
            .unwrap();
            assert_eq!(output.read(), expected.values);
        }
    });
}

#[test]
fn doubles_are_convolved() {
    on_devices(|setup| {
        if setup.computes_in::<f64>() {
            let same = Movement { padding: Padding::Same, ..Movement::PLAIN };
            assert_eq!(float_error::<f64>(setup, [[1, 20, 40], [1, 3, 3]], same, ConvMethod::Direct), 0.0);
            if setup.is_thorough() {
                assert_eq!(float_error::<f64>(setup, [[1, 1, 3300], [1, 1, 150]], same, ConvMethod::Direct), 0.0);
                assert!(float_error::<f64>(setup, [[1, 1, 900], [1, 1, 50]], same, ConvMethod::Fft) < 1e-12);
            }
        }
    });
}

#[test]
fn a_convolution_by_fft_is_close_to_the_direct_one() {
    on_devices(|setup| {
        let same = Movement { padding: Padding::Same, ..Movement::PLAIN };
        assert!(float_error::<f32>(setup, [[1, 2, 700], [1, 1, 60]], same, ConvMethod::Fft) < 1e-4);
        for case in 0..if setup.is_thorough() { cases(6) } else { 0 } {
            let random = &mut setup.random;
            let taps = [1 + case % 2, random.usize(1..4), random.usize(1..6)];
            let (input, movement) = ([2, random.usize(15..40), random.usize(29..70)], Movement::random(random));
            assert!(float_error::<f32>(setup, [input, taps], movement, ConvMethod::Fft) < 1e-4, "{movement:?}");
        }
        let (integers, options) = (setup.upload(&[1u32]), ConvOptions::default().method(ConvMethod::Fft));
        assert!(conv1d_with(&setup.device, &integers, &integers, &mut setup.upload(&[0]), options).is_err());
    });
}

#[test]
fn a_long_filter_is_right_under_any_schedule() {
    on_stalling_executor(|setup| {
        let (same, sizes) = (Movement { padding: Padding::Same, ..Movement::PLAIN }, [[1, 2, 2700], [1, 1, 141]]);
        assert_eq!(float_error::<f32>(setup, sizes, same, ConvMethod::Direct), 0.0);
        assert!(float_error::<f64>(setup, sizes, same, ConvMethod::Fft) < 1e-12);
    });
}

/// An FFT would spread the first input over its whole block, which is why it is not the default at any length.
#[test]
fn by_default_an_output_depends_only_on_the_inputs_under_its_taps() {
    on_stalling_executor(|setup| {
        let (taps, mut output) = (setup.upload(&[1.0f32; 4096]), setup.upload(&[0.0; 1025]));
        for first in [1e9, f32::NAN] {
            let input = setup.upload(&[&[first][..], &[1.0; 5119]].concat());
            conv1d(&setup.device, &input, &taps, &mut output).unwrap();
            assert_same(&output.slice(1..).to_vec().unwrap(), &[4096.0; 1024]);
        }
    });
}
