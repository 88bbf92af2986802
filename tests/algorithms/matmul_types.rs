//! Products whose results have a type of their own, the smooth activations, and the user's own epilogue.

use crate::matrices::{Host, Placing, Real, assert_near, cases, dot, force_product, on_each};
use crate::setups::assert_same;
use fastrand::Rng;
use kernel_core::prelude::*;
use kernel_core::wgpu::Features;
use kernel_std::plans::methods;
use kernel_std::{Activation, MatmulOptions, Matrix, ProductOf, matmul, matmul_fused, matmul_with};
use kernel_workspace::{devices, devices_with, tile_devices};

fn placings(random: &mut Rng) -> [Placing; 3] {
    [(); 3].map(|()| Placing::random(random).transposed(random.bool()))
}

fn product<T: Pod, O: ProductOf<T>>(device: &Device, placings: [Placing; 3], a: &Host<T>, b: &Host<T>) -> Host<O> {
    println!("{:?} by {:?}, as {placings:?}", a.size, b.size);
    let mut c = placings[2].blank(device, [a.size[0], a.size[1], b.size[2]]);
    matmul(device, placings[0].upload(device, a).matrix(), placings[1].upload(device, b).matrix(), c.matrix_mut())
        .unwrap();
    c.read()
}

#[test]
fn halves_give_sums_that_only_a_single_holds() {
    fn check<T: Real>(device: &Device, random: &mut Rng, [m, n, k]: [usize; 3])
    where
        f32: ProductOf<T>,
    {
        let [a, b] = [[2, m, k], [1, k, n]].map(|size| Host::from_fn(size, |_| T::of(random.i32(-128..128) as f32)));
        let found = product::<T, f32>(device, placings(random), &a, &b);
        assert_same(&found.values, &Host::from_fn(found.size, |at| dot(&a, &b, at) as f32).values);
    }
    on_each(tile_devices(), |device, random| {
        for _ in 0..cases(1) {
            let shape = [(); 3].map(|()| random.usize(5..90));
            check::<f16>(device, random, shape);
            check::<bf16>(device, random, shape);
        }
        check::<bf16>(device, random, [1, 70, 300]);
    });
}

fn check_bytes(device: &Device, random: &mut Rng, placings: [Placing; 3], [m, n, k]: [usize; 3]) {
    let [a, b] = [[1, m, k], [1, k, n]].map(|size| Host::from_fn(size, |_| random.i8(..)));
    let term = |row, column, k| i32::from(a.at([0, row, k])) * i32::from(b.at([0, k, column]));
    let expected = Host::from_fn([1, m, n], |[_, row, column]| (0..k).map(|k| term(row, column, k)).sum());
    assert_same(&product::<i8, i32>(device, placings, &a, &b).values, &expected.values);
}

#[test]
fn bytes_give_exact_sums() {
    on_each(tile_devices(), |device, random| {
        for _ in 0..cases(2) {
            let (placings, shape) = (placings(random), [(); 3].map(|()| random.usize(1..150)));
            check_bytes(device, random, placings, shape);
        }
    });
}

#[test]
fn each_tiling_of_bytes() {
    on_each(
        tile_devices()
            .into_iter()
            .filter(|it| it.info().tile_target >= kernel_core::tile::TileTarget::Mma)
            .chain(devices())
            .collect(),
        |device, random| {
            for method in methods(device, Some(1)) {
                force_product(device, Some(method), 1);
                check_bytes(
                    device,
                    random,
                    [Placing::DENSE, Placing::DENSE.transposed(true), Placing::DENSE],
                    [130, 72, 400],
                );
            }
        },
    );
}

#[test]
fn doubles_keep_their_digits() {
    on_each(devices_with(Features::SHADER_F64), |device, random| {
        for _ in 0..cases(1) {
            let [m, n, k] = [(); 3].map(|()| random.usize(1..70));
            let [a, b] = [[1, m, k], [1, k, n]].map(|size| Host::from_fn(size, |_| f64::from(random.i32(..) >> 10)));
            let sum = |[_, row, column]: [usize; 3]| (0..k).map(|k| a.at([0, row, k]) * b.at([0, k, column])).sum();
            let found = product::<f64, f64>(device, placings(random), &a, &b);
            assert_same(&found.values, &Host::from_fn(found.size, sum).values);
        }
    });
}

#[test]
fn smooth_activations_are_as_near_as_promised() {
    fn normal_tail(x: f64) -> f64 {
        // Simpson's rule, from x to where nothing is left.
        let (step, density) = ((14.0 - x).max(0.0) / 4000.0, |t: f64| (-t * t / 2.0).exp());
        let weight = |i: u32| if i == 0 || i == 4000 { 1.0 } else { f64::from(2 + i % 2 * 2) };
        (0..=4000).map(|i| weight(i) * density(x + f64::from(i) * step)).sum::<f64>() * step
            / 3.0
            / std::f64::consts::TAU.sqrt()
    }
    type Reference = fn(f64) -> f64;
    let functions: [(Activation, Reference); 3] = [
        (Activation::Gelu, |x| x * if x < 0.0 { normal_tail(-x) } else { 1.0 - normal_tail(x) }),
        (Activation::GeluTanh, |x| x / 2.0 * (1.0 + (0.797_884_560_802_865_4 * (x + 0.044715 * x.powi(3))).tanh())),
        (Activation::Silu, |x| x / (1.0 + (-x).exp())),
    ];
    let inputs = Vec::from_iter((-400..400).map(|i| i as f32 / 37.0).chain([-1e30, -1e4, -90.0, 90.0, 1e4, 1e30]));
    on_each(devices(), |device, _| {
        let (row, one) = (device.upload(&inputs).unwrap(), device.upload(&[1.0]).unwrap());
        for (activation, reference) in functions {
            let (mut c, options) =
                (device.zeros::<f32>(inputs.len()).unwrap(), MatmulOptions::default().activation(activation));
            let (b, c_matrix) = (Matrix::new(&row, 1, inputs.len()), Matrix::new(&mut c, 1, inputs.len()));
            matmul_with(device, Matrix::new(&one, 1, 1), b, c_matrix, options).unwrap();
            for (&x, found) in inputs.iter().zip(c.to_vec().unwrap()) {
                let error = (f64::from(found) - reference(x.into())).abs();
                assert!(error <= 1e-6 * f64::from(x.abs().max(1.0)), "{activation:?} of {x} is not {found}");
            }
        }
    });
}

#[device]
mod epilogues {
    use kernel_core::prelude::*;
    use kernel_std::Epilogue;

    /// Turns the sums of quantised factors back into floats, and adds them to the lower triangle.
    #[derive(Clone, Copy)]
    pub struct Dequantize {
        pub shift: f32,
    }

    impl Epilogue<i32, f16> for Dequantize {
        fn apply(self, [_, row, column]: [usize; 3], sum: i32, held: f16, scales: &[f32]) -> f16 {
            if column > row { held } else { f16::from_f32(sum as f32 * scales[column] + self.shift + held.to_f32()) }
        }
    }
}

instantiate!(kernel_std::kernels::fused_product::<i8, f16, epilogues::Dequantize>);

#[test]
fn an_epilogue_of_ones_own_sees_each_element_once() {
    on_each(tile_devices(), |device, random| {
        for _ in 0..cases(1) {
            let ([m, n, k], placings) = ([(); 3].map(|()| random.usize(1..90)), placings(random));
            let [a, b] = [[2, m, k], [2, k, n]].map(|size| Host::from_fn(size, |_| random.i8(..)));
            let (held, scales) =
                (f16::random([2, m, n], random), Vec::from_iter((0..n).map(|_| random.f32() / 1000.0)));
            let expected = Host::from_fn(held.size, |at @ [batch, row, column]| {
                let sum: f64 =
                    (0..k).map(|k| f64::from(a.at([batch, row, k])) * f64::from(b.at([batch, k, column]))).sum();
                f64::from(held.at(at)) + if column > row { 0.0 } else { sum * f64::from(scales[column]) + 0.5 }
            });
            let (a, b, mut c) =
                (placings[0].upload(device, &a), placings[1].upload(device, &b), placings[2].upload(device, &held));
            let (epilogue, scales) = (epilogues::Dequantize { shift: 0.5 }, device.upload(&scales).unwrap());
            matmul_fused(device, a.matrix(), b.matrix(), c.matrix_mut(), epilogue, Some((&scales).into())).unwrap();
            assert_near(c.read().values.into_iter().map(f16::to_f32), &expected.values, 1e-3);
        }
    });
}

#[test]
fn options_that_do_not_suit_the_result_are_refused() {
    let device = Device::cpu();
    let (ones, sums, mut c) =
        (device.upload(&[1i8; 4]).unwrap(), device.zeros(6).unwrap(), device.zeros::<i32>(4).unwrap());
    for (options, expected) in [
        (MatmulOptions::default().activation(Activation::Gelu), "Gelu is computed in `f32`, so `c` cannot be `i32`"),
        (MatmulOptions::default().residual(Matrix::new(&sums, 2, 3)), "`c` is 2×2, but the residual is 2×3"),
    ] {
        let ones = Matrix::new(&ones, 2, 2);
        let error = matmul_with(&device, ones, ones, Matrix::new(&mut c, 2, 2), options).unwrap_err().to_string();
        assert!(error.ends_with(expected), "{error}");
    }
}
