//! Fourier transforms, against their definition in `f64`.

use crate::matrices::{Host, Placing};
use crate::numbers::Tested;
use crate::setups::{Setup, on_devices, on_stalling_executor};
use kernel_std::tiling::{FFT_TILING, FftTiling};
use kernel_std::*;

type Complex = [f64; 2];

trait Float: FftFloat + Tested {
    /// The greatest error that is allowed, relative to the root mean square of the results.
    const TOLERANCE: f64;
    fn rounded(value: f64) -> Self;
}

impl Float for f32 {
    const TOLERANCE: f64 = 2e-6;
    fn rounded(value: f64) -> Self {
        value as f32
    }
}

impl Float for f64 {
    const TOLERANCE: f64 = 1e-14;
    fn rounded(value: f64) -> Self {
        value
    }
}

/// The transform of a line, split by its least factor so that long ones are quick.
fn transformed(line: &[Complex]) -> Vec<Complex> {
    let len = line.len();
    let Some(factor) = (2..=len).find(|&factor| len.is_multiple_of(factor)) else { return line.to_vec() };
    let parts = Vec::from_iter(
        (0..factor).map(|first| transformed(&Vec::from_iter(line[first..].iter().step_by(factor).copied()))),
    );
    let add_term = |k: usize, sum: Complex, (j, part): (usize, &Vec<Complex>)| {
        let ((sine, cosine), [x, y]) =
            ((-std::f64::consts::TAU * (j * k % len) as f64 / len as f64).sin_cos(), part[k % part.len()]);
        [sum[0] + x * cosine - y * sine, sum[1] + x * sine + y * cosine]
    };
    (0..len).map(|k| parts.iter().enumerate().fold([0.0; 2], |sum, term| add_term(k, sum, term))).collect()
}

fn spectrum_of(signal: &Host<Complex>, of_planes: bool) -> Host<Complex> {
    let by_rows = |it: &Host<Complex>| Host {
        size: it.size,
        values: it.values.chunks(it.size[2]).flat_map(transformed).collect(),
    };
    let turned = |it: Host<Complex>| {
        Host::from_fn([it.size[0], it.size[2], it.size[1]], |[batch, row, column]| it.at([batch, column, row]))
    };
    if of_planes { turned(by_rows(&turned(by_rows(signal)))) } else { by_rows(signal) }
}

/// Checks a forward transform, and that the inverse one brings the signal back.
#[track_caller]
fn check<F: Float>(setup: &mut Setup, size: [usize; 3], of_planes: bool, is_real: bool, [from, to]: [Placing; 2]) {
    println!("{size:?}, of planes: {of_planes}, real: {is_real}, {from:?} to {to:?}");
    let mut part = |is_zero: bool| if is_zero { 0.0 } else { f64::from(setup.random.f32() - 0.5) };
    let signal = Host::from_fn(size, |_| [part(false), part(is_real)]);
    let (whole, device) = (spectrum_of(&signal, of_planes), &setup.device);
    let expected =
        Host::from_fn([size[0], size[1], if is_real { size[2] / 2 + 1 } else { size[2] }], |at| whole.at(at));
    let mut spectrum = to.blank::<[F; 2]>(device, expected.size);

    if is_real {
        let input = from.upload(device, &Host::from_fn(size, |at| F::rounded(signal.at(at)[0])));
        let mut back = from.blank::<F>(device, size);
        if of_planes {
            rfft2(device, input.matrix(), spectrum.matrix_mut())
                .and_then(|()| irfft2(device, spectrum.matrix(), back.matrix_mut()))
        } else {
            rfft(device, input.matrix(), spectrum.matrix_mut())
                .and_then(|()| irfft(device, spectrum.matrix(), back.matrix_mut()))
        }
        .unwrap();
        assert_close(&back.read().values.into_iter().map(|x| [x, F::of(0)]).collect::<Vec<_>>(), &signal.values, 2.0);
    } else {
        let input = from.upload(device, &Host::from_fn(size, |at| signal.at(at).map(F::rounded)));
        let mut back = from.blank::<[F; 2]>(device, size);
        if of_planes {
            fft2(device, input.matrix(), spectrum.matrix_mut())
                .and_then(|()| ifft2(device, spectrum.matrix(), back.matrix_mut()))
        } else {
            fft(device, input.matrix(), spectrum.matrix_mut())
                .and_then(|()| ifft(device, spectrum.matrix(), back.matrix_mut()))
        }
        .unwrap();
        assert_close(&back.read().values, &signal.values, 2.0);
    }
    assert_close(&spectrum.read().values, &expected.values, 1.0);
}

#[track_caller]
fn assert_close<F: Float>(actual: &[[F; 2]], expected: &[Complex], transforms: f64) {
    let typical = (expected.as_flattened().iter().map(|part| part * part).sum::<f64>() / expected.len() as f64).sqrt();
    for (at, (actual, expected)) in actual.as_flattened().iter().zip(expected.as_flattened()).enumerate() {
        let error = (actual.wide() - expected).abs() / typical;
        assert!(error <= transforms * F::TOLERANCE, "part {at} is {actual:?} for {expected}: an error of {error:e}");
    }
}

const DENSE: [Placing; 2] = [Placing::DENSE; 2];

#[test]
fn rows_of_every_kind_of_length() {
    on_devices(|setup| {
        // One stage, three, an odd radix, and a large prime.
        let sample = [8, 512, 6, 17];
        let more = [1, 2, 3, 4, 16, 32, 64, 256, 13, 15, 49, 120, 1080, 2 * 19, 4096, 8192, 1 << 14];
        for &len in sample.iter().chain(if setup.is_thorough() { &more[..] } else { &[] }) {
            check::<f32>(setup, [1, if len > 2000 { 1 } else { 5 }, len], false, false, DENSE);
        }
    });
}

#[test]
fn real_rows_and_planes_in_any_layout() {
    on_devices(|setup| {
        check::<f32>(setup, [2, 32, 64], true, true, [Placing::ASKEW, Placing::ALIGNED]);
        let sizes = [[2, 3, 1], [1, 1, 2], [3, 2, 7], [2, 17, 34], [1, 64, 2], [1, 48, 20], [2, 1, 128], [1, 512, 4]];
        for (case, size) in sizes.into_iter().enumerate().take(if setup.is_thorough() { usize::MAX } else { 0 }) {
            for (of_planes, is_real) in [(case % 2 == 0, true), (case % 2 == 1, case % 3 == 0)] {
                let placings =
                    [(); 2].map(|()| Placing::random(&mut setup.random).transposed(setup.random.usize(..4) == 0));
                check::<f32>(setup, size, of_planes, is_real, placings);
            }
        }
    });
}

#[test]
fn an_inverse_real_transform_ignores_what_no_real_signal_has() {
    on_devices(|setup| {
        for len in [17usize, 34, 6, 512].into_iter().take(if setup.is_thorough() { 4 } else { 1 }) {
            let mut spectrum = Vec::from_iter((0..len / 2 + 1).map(|_| [setup.random.f32(), setup.random.f32()]));
            let [clean, large, not_a_number] = [0.0, 1e9, f32::NAN].map(|imaginary| {
                spectrum[0][1] = imaginary;
                spectrum[if len % 2 == 0 { len / 2 } else { 0 }][1] = imaginary;
                let (input, mut output) = (setup.upload(&spectrum), setup.upload(&vec![0.0; len]));
                irfft(&setup.device, Matrix::new(&input, 1, input.len()), Matrix::new(&mut output, 1, len)).unwrap();
                output.to_vec().unwrap()
            });
            assert_eq!([&large, &not_a_number], [&clean; 2], "{len}");
        }
    });
}

#[test]
fn long_lines_take_several_passes() {
    on_devices(|setup| {
        if setup.is_thorough() {
            FFT_TILING.force(&setup.device, Some(FftTiling { points: 128, across: 4, resident: 0 }));
            check::<f32>(setup, [1, 2, 1 << 11], false, true, DENSE);
            check::<f32>(setup, [2, 1024, 3], true, false, [Placing::ASKEW; 2]);
        }
        FFT_TILING.force(&setup.device, Some(FftTiling { points: 512, across: 8, resident: 0 }));
        check::<f32>(setup, [1, 3, 1024], false, false, DENSE);
    });
}

#[test]
fn a_transform_is_right_under_any_schedule() {
    on_stalling_executor(|setup| {
        check::<f32>(setup, [2, 3, 2048], false, false, DENSE);
        check::<f32>(setup, [2, 17, 120], true, true, [Placing::ASKEW; 2]);
    });
}

#[test]
fn doubles_keep_their_precision() {
    on_devices(|setup| {
        if setup.computes_in::<f64>() {
            check::<f64>(setup, [1, 2, 64], false, false, DENSE);
        }
        if setup.computes_in::<f64>() && setup.is_thorough() {
            check::<f64>(setup, [1, 1, 4096], false, false, DENSE);
            check::<f64>(setup, [2, 23, 90], true, true, DENSE);
        }
    });
}

#[test]
fn shapes_that_do_not_agree_leave_the_output_alone() {
    on_devices(|setup| {
        let (device, real, mut complex) = (&setup.device, setup.upload(&[1.0f32; 8]), setup.upload(&[[7.0f32; 2]; 8]));
        let error = rfft(device, Matrix::new(&real, 1, 8), Matrix::new(&mut complex, 1, 8)).unwrap_err().to_string();
        assert!(error.contains("8 real columns make 5 complex ones"), "{error}");
        assert!(
            fft2(device, Matrix::new(&setup.upload(&[[0.0; 2]; 8]), 2, 4), Matrix::new(&mut complex, 4, 2)).is_err()
        );
        rfft2(device, Matrix::new(&real, 3, 0), Matrix::new(&mut complex, 3, 0)).unwrap();
        assert_eq!(complex.to_vec().unwrap(), [[7.0; 2]; 8]);
    });
}
