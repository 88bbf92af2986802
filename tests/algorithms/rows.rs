//! Reductions, argmax, softmax and the norms of each row.

use crate::matrices::{Host, Placing, Real, assert_near, cases, least_device, on_each};
use fastrand::Rng;
use kernel_core::prelude::*;
use kernel_std::{Matrix, RowFloat, Sum, argmax_rows, layer_norm, reduce_rows, rms_norm, softmax};
use kernel_workspace::devices;

/// Batches, rows and columns: short rows, one vector for each invocation, and many.
fn sizes(random: &mut Rng) -> Vec<[usize; 3]> {
    let seeded = (0..cases(1)).map(|_| [random.usize(1..3), random.usize(1..20), random.usize(17..700)]);
    seeded.chain([[2, 70, 5], [1, 1, 4100], [1, 3, 64]]).collect()
}

fn placing(random: &mut Rng) -> Placing {
    Placing::random(random).transposed(random.usize(..4) == 0)
}

fn everywhere() -> Vec<Device> {
    [devices(), vec![least_device()]].concat()
}

#[device]
mod affine {
    use kernel_std::Operator;

    /// Composes maps `x -> x * a + b`, which gives another answer in any other order.
    #[derive(Clone, Copy)]
    pub struct Compose;

    impl Operator<[u32; 2]> for Compose {
        fn identity(self) -> [u32; 2] {
            [1, 0]
        }

        fn combine(self, [a, b]: [u32; 2], [c, d]: [u32; 2]) -> [u32; 2] {
            [a.wrapping_mul(c), b.wrapping_mul(c).wrapping_add(d)]
        }
    }
}

instantiate!(kernel_std::kernels::row_reduction::<[u32; 2], affine::Compose>);

#[test]
fn rows_are_reduced_in_order() {
    use kernel_std::Operator;
    on_each(everywhere(), |device, random| {
        for size in sizes(random) {
            let host = Host::from_fn(size, |_| [random.u32(..) | 1, random.u32(..)]);
            let mut results = device.zeros(size[0] * size[1]).unwrap();
            reduce_rows(device, placing(random).upload(device, &host).matrix(), &mut results, affine::Compose).unwrap();
            let compose =
                |row: &[[u32; 2]]| row.iter().fold([1, 0], |total, &next| affine::Compose.combine(total, next));
            assert_eq!(results.to_vec().unwrap(), Vec::from_iter(host.values.chunks(size[2]).map(compose)), "{size:?}");
        }
        let (nothing, mut results) = (device.zeros::<u32>(0).unwrap(), device.upload(&[7; 3]).unwrap());
        reduce_rows(device, Matrix::new(&nothing, 3, 0), &mut results, Sum).unwrap();
        assert_eq!(results.to_vec().unwrap(), [0; 3]);
    });
}

#[test]
fn argmax_gives_the_first_of_the_greatest_and_passes_over_nan() {
    on_each(everywhere(), |device, random| {
        for size in sizes(random) {
            let values = [f32::NAN, f32::NEG_INFINITY, -2.0, -1.0, -0.5];
            let host = Host::from_fn(size, |[_, row, _]| f16::from_f32(values[random.usize(..=(row + 4) % 5)]));
            let mut columns = device.zeros(size[0] * size[1]).unwrap();
            argmax_rows(device, placing(random).upload(device, &host).matrix(), &mut columns).unwrap();
            let argmax = |row: &[f16]| {
                let peak = row.iter().fold(f32::NEG_INFINITY, |peak, x| peak.max(x.to_f32()));
                row.iter().position(|x| x.to_f32() == peak).unwrap_or(0) as u32
            };
            assert_eq!(columns.to_vec().unwrap(), Vec::from_iter(host.values.chunks(size[2]).map(argmax)), "{size:?}");
        }
    });
}

fn check_norms<T: Real + RowFloat>(device: &Device, random: &mut Rng, size: [usize; 3], tolerance: f64) {
    println!("{size:?}");
    // A mean that dwarfs the spread would ruin a variance taken from the sum of squares, and a softmax with no peak.
    let host = Host::from_fn(size, |_| T::of(100.0 + 8.0 * random.f32()));
    let [weight, bias] = [(); 2].map(|()| T::random([1, 1, size[2]], random));
    let (input, mut output) = (placing(random).upload(device, &host), placing(random).blank::<T>(device, size));
    let [weights, biases] = [&weight, &bias].map(|host| Placing::ASKEW.upload(device, host));
    for kind in 0..3 {
        match kind {
            0 => softmax(device, input.matrix(), output.matrix_mut()),
            1 => layer_norm(device, input.matrix(), weights.row(), biases.row(), output.matrix_mut(), 0.25),
            _ => rms_norm(device, input.matrix(), weights.row(), output.matrix_mut(), 0.25),
        }
        .unwrap();
        let normalize = |row: &[T]| {
            let row = Vec::from_iter(row.iter().map(|x| f64::from(x.value())));
            let mean_of = |f: &dyn Fn(f64) -> f64| row.iter().map(|&x| f(x)).sum::<f64>() / row.len() as f64;
            let centre = if kind == 1 { mean_of(&|x| x) } else { 0.0 };
            let (spread, mean_weight) = ((mean_of(&|x| (x - centre).powi(2)) + 0.25).sqrt(), mean_of(&f64::exp));
            Vec::from_iter(row.iter().enumerate().map(|(at, x)| match kind {
                0 => x.exp() / mean_weight,
                _ => {
                    (x - centre) / spread * f64::from(weight.values[at].value())
                        + f64::from(bias.values[at].value()) * f64::from(2 - kind)
                }
            }))
        };
        // Shares are scaled to a mean of one, so that the tolerance means something.
        let scale = if kind == 0 { size[2] as f32 } else { 1.0 };
        let expected = Vec::from_iter(host.values.chunks(size[2]).flat_map(normalize));
        assert_near(output.read().values.into_iter().map(|x| x.value() * scale), &expected, tolerance);
    }
}

#[test]
fn softmax_and_the_norms() {
    on_each(everywhere(), |device, random| {
        for size in sizes(random) {
            check_norms::<f32>(device, random, size, 1e-4);
        }
        check_norms::<f16>(device, random, [1, 5, 100], 1e-3);
        check_norms::<bf16>(device, random, [1, 5, 100], 5e-3);
    });
}

#[test]
fn shapes_that_do_not_agree_are_refused() {
    let device = Device::cpu();
    let (zeros, mut out, mut columns) =
        (device.zeros::<f32>(6).unwrap(), device.zeros(6).unwrap(), device.zeros(2).unwrap());
    let input = Matrix::new(&zeros, 2, 3);
    for (result, expected) in [
        (softmax(&device, input, Matrix::new(&mut out, 3, 2)), "`input` is 2×3, but `output` is 3×2"),
        (rms_norm(&device, input, &zeros, Matrix::new(&mut out, 2, 3), 0.0), "`weight` has 6 elements"),
        (reduce_rows(&device, input, &mut out, Sum), "there is room for 6 results"),
        (argmax_rows(&device, Matrix::new(&zeros, 2, 0), &mut columns), "its rows have no greatest element"),
    ] {
        let error = result.unwrap_err().to_string();
        assert!(error.ends_with(expected), "{error}");
    }
}
