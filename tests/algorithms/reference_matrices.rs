//! The reference convolution, transpose and matrix kernels.

use crate::matrices::{Host, Placing, Real, dot, least_device, on_each};
use fastrand::Rng;
use kernel_core::prelude::*;
use kernel_core::{Error, Instance};
use kernel_std::Activation;
use kernel_std::reference::convolution::{Filter, convolution};
use kernel_std::reference::gemm::*;
use kernel_std::reference::transpose::{TransposeShape, transpose};
use kernel_workspace::devices;

#[test]
fn the_convolution_wraps_and_gives_three_outputs_fewer() {
    on_each(devices(), |device, random| {
        for len in [0, 3, 4, 66, 67, 68, 200] {
            let (input, taps) =
                (Host::from_fn([1, 1, len], |_| random.u32(..)).values, [(); 4].map(|()| random.u32(..)));
            let dot = |window: &[u32]| {
                window.iter().zip(taps).fold(0u32, |sum, (x, tap)| sum.wrapping_add(x.wrapping_mul(tap)))
            };
            let expected: Vec<_> = input.windows(4).map(dot).collect();
            let (filter, input) = (device.upload(&[Filter { taps }]).unwrap(), device.upload(&input).unwrap());
            let mut output = device.zeros(expected.len()).unwrap();
            device.dispatch(Grid::covering(expected.len()), convolution(&filter, &input, &mut output)).unwrap();
            assert_eq!(output.to_vec().unwrap(), expected);
        }
    });
}

fn check_transpose<T: Real>(
    device: &Device,
    [x, y, z]: [usize; 3],
    activation: Activation,
    most: f32,
) -> Result<(), Error>
where
    transpose<T>: Instance<T>,
{
    let least = if activation == Activation::None { f32::MIN } else { 0.0 };
    for [m, n] in [[1, 1], [32, 128], [33, 130]] {
        let (vectors, pad_n) = (usize::div_ceil(n, 4), usize::next_multiple_of(n, 4) + 8);
        let source = Host::from_fn([m, pad_n / 4, 4], |[row, column, lane]| {
            T::of((row * 7 + column * 3 + lane) as f32 % 19.0 - 9.0)
        });
        let expected = Host::from_fn([vectors, m, 4], |[row, column, lane]| {
            source.at([column, row, lane]).value().clamp(least, most)
        });
        let (source, mut result) = (device.upload(source.values.as_chunks::<4>().0)?, device.zeros(vectors * m)?);
        let launch =
            transpose::<T>(x, y, z, activation, TransposeShape { m, n, pad_m: m, pad_n }, &source, &mut result);
        device.dispatch(Grid::workgroups([vectors.div_ceil(32), m.div_ceil(32)]), launch)?;
        assert_eq!(result.to_vec()?.as_flattened().iter().map(|x| x.value()).collect::<Vec<_>>(), expected.values);
    }
    Ok(())
}

#[test]
fn the_transpose_loses_no_cell_with_any_workgroup() {
    on_each(devices(), |device, _| {
        if device.info().limits.max_compute_workgroup_storage_size >= 16_896 {
            check_transpose::<f32>(device, [16, 16, 1], Activation::None, f32::MAX).unwrap();
            check_transpose::<f32>(device, [7, 3, 2], Activation::Relu6, 6.0).unwrap();
        }
        check_transpose::<f16>(device, [5, 5, 1], Activation::Relu, f32::MAX).unwrap();
    });
}

#[test]
fn only_the_transpose_of_halves_fits_the_default_limits() {
    check_transpose::<f16>(&least_device(), [8, 8, 1], Activation::None, f32::MAX).unwrap();
    let error = check_transpose::<f32>(&least_device(), [8, 8, 1], Activation::None, f32::MAX).unwrap_err();
    assert!(matches!(error, Error::Limit { limit: "max_compute_workgroup_storage_size", .. }), "{error}");
}

#[test]
fn packed_factors_multiply() {
    on_each(devices(), |device, random| {
        for [m, n, k] in [[1, 1, 5], [8, 12, 5], [33, 18, 5]] {
            let (a, b) = (f32::random([1, m, k], random), f32::random([1, k, n], random));
            let (blocks, strips) = (m.div_ceil(4), n.div_ceil(4));
            let [mut packed_a, mut packed_b, mut c] = [[1, blocks, 4 * k], [1, strips, 4 * k], [1, m, n]]
                .map(|size| Placing::ASKEW.blank::<f32>(device, size));
            let [of_a, of_b, of_c] = [packed_a.layout(), packed_b.layout(), c.layout()];
            let [from_a, from_b] = [&a, &b].map(|host| Placing::ASKEW.upload(device, host));

            let launch = interleave_4x4(8, 4, &from_a.buffer, from_a.layout(), &mut packed_a.buffer, of_a);
            device.dispatch(Grid::covering([k, blocks]), launch).unwrap();
            let interleaved = |[_, block, at]: [usize; 3]| {
                if 4 * block + at % 4 < m { a.at([0, 4 * block + at % 4, at / 4]) } else { 0.0 }
            };
            packed_a.assert_holds(&Host::from_fn([1, blocks, 4 * k], interleaved), Real::key);

            let launch = transpose_1x4(8, 4, &from_b.buffer, from_b.layout(), &mut packed_b.buffer, of_b);
            device.dispatch(Grid::covering([strips, k]), launch).unwrap();
            let striped = |[_, strip, at]: [usize; 3]| {
                if 4 * strip + at % 4 < n { b.at([0, at / 4, 4 * strip + at % 4]) } else { 0.0 }
            };
            packed_b.assert_holds(&Host::from_fn([1, strips, 4 * k], striped), Real::key);

            let launch =
                multiply_packed(8, 4, -2.0, k, &packed_a.buffer, of_a, &packed_b.buffer, of_b, &mut c.buffer, of_c);
            device.dispatch(Grid::covering([strips, blocks]), launch).unwrap();
            c.assert_holds(&Host::from_fn([1, m, n], |at| -2.0 * dot(&a, &b, at) as f32), Real::key);
        }
    });
}

fn check_plain<T: Real, const ROWS: usize>(device: &Device, random: &mut Rng)
where
    multiply_plain<T, ROWS>: Instance<T>,
    accumulate_biases<T>: Instance<T>,
{
    for [m, n, k] in [[1, 1, 37], [13, 35, 37]] {
        let [a, b, biases] = [[1, m, k], [1, k, n], [1, 1, n]].map(|size| T::random(size, random));
        let [left, right, vector] = [&a, &b, &biases].map(|host| Placing::ASKEW.upload(device, host));
        let mut c = Placing::ASKEW.blank::<T>(device, [1, m, n]);
        let [of_a, of_b, of_c] = [left.layout(), right.layout(), c.layout()];
        let launch =
            multiply_plain::<T, ROWS>(4, 3, 0.5, k, &left.buffer, of_a, &right.buffer, of_b, &mut c.buffer, of_c);
        device.dispatch(Grid::covering([n.div_ceil(4), m.div_ceil(ROWS)]), launch).unwrap();
        device
            .dispatch(Grid::covering([n, m]), accumulate_biases::<T>(8, 8, vector.row(), &mut c.buffer, of_c))
            .unwrap();
        let expected =
            Host::from_fn([1, m, n], |at| T::of(0.5 * dot(&a, &b, at) as f32 + biases.values[at[2]].value()));
        c.assert_holds(&expected, Real::key);
    }
}

#[test]
fn plain_factors_multiply_and_take_biases() {
    on_each([devices(), vec![least_device()]].concat(), |device, random| {
        check_plain::<f32, 1>(device, random);
        check_plain::<f16, 2>(device, random);
        check_plain::<f16, 3>(device, random);
        check_plain::<f32, 4>(device, random);
    });
}

#[test]
fn matrices_add() {
    on_each(devices(), |device, random| {
        let [source, target] = [(); 2].map(|()| f32::random([1, 9, 17], random));
        let (from, mut to) = (Placing::ALIGNED.upload(device, &source), Placing::ASKEW.upload(device, &target));
        let layout = to.layout();
        device
            .dispatch(
                Grid::covering([17, 9]),
                add_matrix(8, 8, 3.0, &from.buffer, from.layout(), &mut to.buffer, layout),
            )
            .unwrap();
        to.assert_holds(&Host::from_fn(target.size, |at| target.at(at) + 3.0 * source.at(at)), Real::key);
    });
}
