//! `matmul` and `matmul_with`, on every path.

use crate::matrices::{Host, Placing, Real, cases, dot, force_product, least_device, on_each};
use crate::setups::stalling_executor;
use fastrand::Rng;
use kernel_core::CpuOptions;
use kernel_core::prelude::*;
use kernel_core::tile::TileTarget;
use kernel_std::plans::{Method, methods};
use kernel_std::{Activation, MatmulOptions, Matrix, Precision, matmul, matmul_with};
use kernel_workspace::{devices, tile_devices};

#[derive(Clone, Copy, Debug)]
struct Case {
    /// The batch counts of A, B and C.
    batches: [usize; 3],
    /// `m`, `n` and `k`.
    shape: [usize; 3],
    placings: [Placing; 3],
    alpha: f32,
    beta: f32,
    has_bias: bool,
    activation: Activation,
    residual: Option<Placing>,
}

impl Case {
    fn plain(shape: [usize; 3], placing: Placing) -> Self {
        let (batches, placings) = ([1; 3], [placing; 3]);
        Self {
            batches,
            shape,
            placings,
            alpha: 1.0,
            beta: 0.0,
            has_bias: false,
            activation: Activation::None,
            residual: None,
        }
    }

    fn random(shape: [usize; 3], random: &mut Rng) -> Self {
        let count = random.usize(1..3);
        Self {
            batches: [[count, count, count], [1, count, count], [count, 1, count]][random.usize(..3)],
            shape,
            placings: [(); 3].map(|()| Placing::random(random).transposed(random.bool())),
            alpha: [1.0, -0.5, 0.25][random.usize(..3)],
            beta: [0.0, 1.0, -2.0][random.usize(..3)],
            has_bias: random.bool(),
            activation: [Activation::None, Activation::Relu, Activation::Relu6][random.usize(..3)],
            residual: random.bool().then(|| Placing::random(random).transposed(random.bool())),
        }
    }

    fn check<T: Real>(self, device: &Device, random: &mut Rng) {
        self.check_with::<T>(device, random, |options| options);
    }

    fn check_with<T: Real>(self, device: &Device, random: &mut Rng, more: fn(MatmulOptions<T>) -> MatmulOptions<T>) {
        println!("{self:?}");
        let (Self { batches, placings, alpha, beta, .. }, [m, n, k]) = (self, self.shape);
        let sizes = [[batches[0], m, k], [batches[1], k, n], [batches[2], m, n], [1, 1, n], [batches[0], m, n]];
        let [a, b, c, bias, residual] = sizes.map(|size| T::random(size, random));
        let expected = Host::from_fn(c.size, |at| {
            let bias = if self.has_bias { bias.values[at[2]].value() } else { 0.0 };
            let sum = alpha * dot(&a, &b, at) as f32 + beta * c.at(at).value() + bias;
            let residual = if self.residual.is_some() { residual.at(at).value() } else { 0.0 };
            T::of(
                residual
                    + match self.activation {
                        Activation::Relu => sum.max(0.0),
                        Activation::Relu6 => sum.clamp(0.0, 6.0),
                        _ => sum,
                    },
            )
        });
        let (a, b, bias) =
            (placings[0].upload(device, &a), placings[1].upload(device, &b), Placing::ASKEW.upload(device, &bias));
        let mut c = if beta == 0.0 { placings[2].blank(device, c.size) } else { placings[2].upload(device, &c) };
        let options = more(MatmulOptions::default().alpha(alpha).beta(beta).activation(self.activation));
        let options = if self.has_bias { options.bias(bias.row()) } else { options };
        let residual = self.residual.map(|placing| placing.upload(device, &residual));
        let options = residual.as_ref().map_or(options, |residual| options.residual(residual.matrix()));
        matmul_with(device, a.matrix(), b.matrix(), c.matrix_mut(), options).unwrap();
        c.assert_holds(&expected, Real::key);
    }
}

#[test]
fn empty_and_single_dimensions() {
    on_each(devices(), |device, random| {
        for shape in [[0, 3, 3], [3, 0, 3], [3, 3, 0], [9, 9, 0], [1, 1, 1], [9, 9, 1]] {
            let case = Case { beta: 2.0, has_bias: true, ..Case::plain(shape, Placing::ASKEW) };
            case.check::<f32>(device, random);
        }
        Case::plain([9, 9, 0], Placing::ASKEW).check::<f16>(device, random);
        Case { batches: [0, 1, 0], ..Case::plain([3, 3, 3], Placing::DENSE) }.check::<f32>(device, random);
    });
}

#[test]
fn each_tiling_either_side_of_its_edges() {
    on_each(devices(), |device, random| {
        for (entry, method) in methods(device, None).into_iter().enumerate() {
            let Method::Tiled(tiling) = method else { panic!("{method:?} is for other types") };
            force_product(device, Some(method), 1);
            let (step, placing) = if entry % 2 == 0 { (4, Placing::DENSE) } else { (1, Placing::ASKEW) };
            let (m, n, k) = (tiling.rows, tiling.columns, tiling.k_len);
            for shape in [[m - step, n + step, k - step], [m, n, k], [m + step, n - step, 2 * k + step]] {
                Case::plain(shape, placing).check::<f32>(device, random);
            }
        }
    });
}

#[test]
fn the_executors_own_kernel() {
    let options = CpuOptions::default().tile_target(TileTarget::Plain);
    let [fast, checking] = [options.clone().find_races(false), options.overflow_checks(true)];
    on_each(vec![Device::cpu_with(fast).unwrap()], |device, random| {
        for shape in [[64, 64, 64], [63, 130, 129], [129, 65, 63]] {
            Case::random(shape, random).check::<f32>(device, random);
        }
        Case::random([64, 60, 70], random).check::<f16>(device, random);
    });
    on_each(vec![Device::cpu_with(checking).unwrap()], |device, random| {
        force_product(device, Some(Method::Textbook), 2);
        Case::plain([9, 65, 130], Placing::ASKEW).check::<f32>(device, random);
    });
}

#[test]
fn each_tiling_that_is_offered_fits_the_default_limits() {
    on_each(vec![least_device(), stalling_executor(Some(32))], |device, random| {
        for method in [methods(device, None), methods(device, Some(2))].concat() {
            force_product(device, Some(method), 1);
            Case::plain([5, 6, 7], Placing::ASKEW).check::<f16>(device, random);
        }
    });
}

#[test]
fn each_order_of_the_factors() {
    on_each(devices(), |device, random| {
        force_product(device, Some(methods(device, None)[4]), 1);
        for order in 0..4 {
            let placings = [order & 1, order & 2, 0].map(|bit| Placing::ALIGNED.transposed(bit != 0));
            Case { placings, ..Case::plain([36, 40, 44], Placing::DENSE) }.check::<f32>(device, random);
        }
    });
}

#[test]
fn seeded_products() {
    on_each([devices(), vec![least_device()]].concat(), |device, random| {
        for _ in 0..cases(2) {
            let shape = [(); 3].map(|()| random.usize(5..70));
            Case::random(shape, random).check::<f32>(device, random);
        }
    });
}

#[test]
fn split_k() {
    on_each(devices(), |device, random| {
        force_product(device, None, 3);
        for shape in [[20, 21, 150], [2, 37, 150], [37, 1, 129]] {
            Case::random(shape, random).check::<f32>(device, random);
        }
        Case::random([20, 21, 150], random).check::<f16>(device, random);
        Case::random([3, 21, 150], random).check::<bf16>(device, random);
    });
}

#[test]
fn skinny_products() {
    on_each([vec![least_device()], kernel_workspace::gpus()].concat(), |device, random| {
        for shape in [[1, 32, 132], [8, 1, 516], [1, 1, 1100], [4, 300, 4]] {
            Case::plain(shape, Placing::DENSE).check::<f32>(device, random);
        }
        for case in 0..cases(2) {
            let (thin, wide, k) = (random.usize(1..=4), random.usize(1..100), random.usize(1..300));
            let check = if case % 2 == 0 { Case::check::<f16> } else { Case::check::<f32> };
            check(Case::random(if random.bool() { [thin, wide, k] } else { [wide, thin, k] }, random), device, random);
        }
    });
}

fn has_tensor_cores(device: &Device) -> bool {
    device.info().tile_target != TileTarget::Plain
}

fn kernels_of(device: &Device, work: impl FnOnce()) -> String {
    let times = device.profile(|| {
        work();
        Ok(())
    });
    times.unwrap().iter().map(|time| time.kernel).collect::<Vec<_>>().join(" ")
}

#[test]
fn halves_use_tensor_cores_where_there_are_any() {
    let executors = [None, Some(4), Some(64)].map(stalling_executor);
    on_each([devices(), executors.to_vec()].concat(), |device, random| {
        let kernels = kernels_of(device, || Case::plain([40, 24, 72], Placing::DENSE).check::<f16>(device, random));
        assert_eq!(kernels.contains("multiply_affine"), has_tensor_cores(device), "{kernels}");
    });
}

#[test]
fn each_tiling_of_halves_either_side_of_its_edges() {
    on_each(tile_devices(), |device, random| {
        for method in methods(device, Some(2)) {
            let Method::Tiles(tiling) = method else { panic!("{method:?} is for other types") };
            println!("{tiling:?}");
            force_product(device, Some(method), 1);
            let [m, n, k] = tiling.block.shape(2);
            // The second has more steps than any pipeline has stages.
            for shape in [[m - 1, n + 8, 24], [m + 1, n - 8, 9 * k + 8]] {
                Case::plain(shape, Placing::DENSE).check::<f16>(device, random);
            }
        }
    });
}

#[test]
fn each_order_of_halves_with_a_short_last_panel() {
    on_each(tile_devices(), |device, random| {
        for order in 0..4 {
            let placings = [order & 1, order & 2, 0].map(|bit| Placing::DENSE.transposed(bit != 0));
            Case { placings, ..Case::plain([40, 24, 77], Placing::DENSE) }.check::<f16>(device, random);
        }
    });
}

#[test]
fn halves_are_rounded_to_the_nearest_over_their_whole_range() {
    on_each(devices(), |device, random| {
        // With a K of 1 each sum is exact. Short factors make ties, and the rows reach from underflow to overflow.
        let mut short = |exponent: i32| f16::from_f32(random.i32(-127..128) as f32 * 2f32.powi(exponent));
        let a = Host::from_fn([1, 24, 1], |[_, row, _]| short(row as i32 - 14));
        let b = Host::from_fn([1, 1, 64], |[_, _, column]| short(if column < 32 { -14 } else { -2 }));
        let expected = Host::from_fn([1, 24, 64], |at| f16::from_f32(dot(&a, &b, at) as f32));
        let [left, right] = [&a, &b].map(|host| Placing::DENSE.upload(device, host));
        let mut c = Placing::DENSE.blank(device, expected.size);
        matmul(device, left.matrix(), right.matrix(), c.matrix_mut()).unwrap();
        c.assert_holds(&expected, Real::key);
    });
}

#[test]
fn what_pads_a_short_panel_makes_no_nan_of_an_infinity() {
    fn check<T: Real>(device: &Device) {
        let infinite_at_end = |k: usize| T::of(if k == 10 { f32::INFINITY } else { 1.0 });
        let a = Host::from_fn([1, 8, 11], |[_, _, k]| infinite_at_end(k));
        let b = Host::from_fn([1, 11, 8], |[_, k, _]| infinite_at_end(k));
        let [left, right] = [&a, &b].map(|host| Placing::DENSE.upload(device, host));
        let mut c = Placing::DENSE.blank(device, [1, 8, 8]);
        matmul(device, left.matrix(), right.matrix(), c.matrix_mut()).unwrap();
        c.assert_holds(&Host::from_fn([1, 8, 8], |_| T::of(f32::INFINITY)), Real::key);
    }
    on_each(devices(), |device, _| {
        check::<f32>(device);
        check::<f16>(device);
    });
}

#[test]
fn seeded_products_of_halves() {
    on_each(tile_devices(), |device, random| {
        for _ in 0..cases(2) {
            let shape = [(); 3].map(|()| random.usize(5..70));
            Case::random(shape, random).check::<f16>(device, random);
            Case::random(shape, random).check::<bf16>(device, random);
        }
    });
}

#[test]
fn seeded_split_products() {
    on_each([devices(), vec![least_device()]].concat(), |device, random| {
        let seeded = (0..cases(1)).map(|_| [random.usize(5..40), random.usize(5..40), random.usize(65..150)]);
        // The first has three segments, and leaves most of its tile's columns outside.
        for shape in [vec![[9, 9, 2100]], seeded.collect()].concat() {
            let case = Case::random(shape, random);
            let kernels =
                kernels_of(device, || case.check_with(device, random, |all| all.precision(Precision::SplitF16)));
            assert_eq!(kernels.contains("multiply_affine"), has_tensor_cores(device), "{kernels}");
        }
    });
}

#[test]
fn each_tiling_of_a_split_product_adds_its_segments() {
    let are_newest = |device: &Device| !device.info().is_cpu() || device.info().tile_target == TileTarget::Wgmma;
    on_each(tile_devices().into_iter().filter(are_newest).collect(), |device, random| {
        for method in methods(device, Some(2)).into_iter().take(2) {
            force_product(device, Some(method), 1);
            Case::random([9, 130, 1100], random).check_with(device, random, |all| all.precision(Precision::SplitF16));
        }
    });
}

#[test]
fn a_split_product_holds_its_error_on_badly_scaled_lines() {
    on_each(devices(), |device, random| {
        let (side, k) = (8, if device.info().is_cpu() { 200 } else { 2100 });
        // The least scale keeps each term of a sum normal, since a device may flush subnormals to zero.
        let scales: [f32; 8] = [1e-16, 1e-9, 1e-3, 1.0, 0.0, 7e4, 1e10, 1e17];
        // With mixed signs a lost low half shows. With one sign, the rounding errors of the sums do not cancel.
        for least in [-1.0, 0.0] {
            let mut value = || least + (1.0 - least) * random.f32();
            let a = Host::from_fn([1, side, k], |[_, row, _]| scales[row] * value());
            let b = Host::from_fn([1, k, side], |[_, _, column]| scales[column] * value());
            let [left, right] = [&a, &b].map(|host| Placing::DENSE.upload(device, host));
            let mut c = device.zeros(side * side).unwrap();
            let split = MatmulOptions::default().precision(Precision::SplitF16);
            matmul_with(device, left.matrix(), right.matrix(), Matrix::new(&mut c, side, side), split).unwrap();
            for (at, found) in c.to_vec().unwrap().into_iter().enumerate() {
                let (row, column) = (at / side, at % side);
                let expected = dot(&a, &b, [0, row, column]);
                let typical = f64::from(scales[row] * scales[column]) * (k as f64).sqrt() / 3.0;
                let error = (f64::from(found) - expected).abs();
                assert!(error <= 1e-5 * expected.abs().max(typical), "element {at} is {found}, not {expected}");
            }
        }
    });
}

#[test]
fn an_alpha_of_zero_reads_no_factor() {
    on_each(devices(), |device, _| {
        let (nans, mut c) = (device.upload(&[f32::NAN; 36]).unwrap(), device.upload(&[1.5; 36]).unwrap());
        let (nans, options) = (Matrix::new(&nans, 6, 6), MatmulOptions::default().alpha(0.0).beta(2.0));
        matmul_with(device, nans, nans, Matrix::new(&mut c, 6, 6), options).unwrap();
        assert_eq!(c.to_vec().unwrap(), [3.0; 36]);
    });
}

#[test]
fn shapes_that_do_not_agree_are_refused() {
    let device = Device::cpu();
    let (ones, mut c) = (device.upload(&[1.0f32; 12]).unwrap(), device.upload(&[9.0; 4]).unwrap());
    let matrix = |rows, columns| Matrix::new(&ones, rows, columns);
    for (a, b, expected) in [
        (matrix(2, 3), matrix(4, 2), "`a` is 2×3, but `b` is 4×2"),
        (matrix(2, 3), matrix(3, 4), "so their product is 2×4, but `c` is 2×2"),
        (matrix(2, 3).batch(2), matrix(3, 2), "so their product is a batch of 2 of 2×2, but `c` is 2×2"),
        (matrix(2, 7), matrix(7, 2), "`a` is 2×7 and needs 14 elements, but its buffer has 12"),
    ] {
        let error = matmul(&device, a, b, Matrix::new(&mut c, 2, 2)).unwrap_err().to_string();
        assert!(error.ends_with(expected), "{error}");
    }
    let options = MatmulOptions::default().bias(&ones);
    let error = matmul_with(&device, matrix(2, 3), matrix(3, 2), Matrix::new(&mut c, 2, 2), options).unwrap_err();
    assert!(error.to_string().ends_with("`c` is 2×2, but the bias has 12 elements"), "{error}");
    assert_eq!(c.to_vec().unwrap(), [9.0; 4]);
}
