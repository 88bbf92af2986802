//! `transpose` and `transpose_with`.

use crate::matrices::{Host, Placing, Real, cases, least_device, on_each};
use fastrand::Rng;
use kernel_core::prelude::*;
use kernel_std::{Activation, Matrix, transpose, transpose_with};
use kernel_workspace::devices;
use std::fmt::Debug;

fn check<T: Pod + PartialEq + Debug>(device: &Device, random: &mut Rng, size: [usize; 3], placings: [Placing; 2]) {
    println!("{size:?} of {} bytes, {placings:?}", size_of::<T>());
    let from =
        Host::<T>::from_fn(size, |_| bytemuck::pod_read_unaligned(&random.u128(..).to_le_bytes()[..size_of::<T>()]));
    let expected = Host::from_fn([size[0], size[2], size[1]], |[batch, row, column]| from.at([batch, column, row]));
    let mut to = placings[1].blank(device, expected.size);
    transpose(device, placings[0].upload(device, &from).matrix(), to.matrix_mut()).unwrap();
    to.assert_holds(&expected, |element| element);
}

#[test]
fn either_side_of_each_tile_edge() {
    on_each(devices(), |device, random| {
        for rows in [0, 1, 63, 64, 65] {
            for columns in [0, 1, 63, 64, 129] {
                check::<u32>(device, random, [1, rows, columns], [Placing::DENSE; 2]);
            }
        }
    });
}

#[test]
fn seeded_batches_of_each_element_size() {
    on_each([devices(), vec![least_device()]].concat(), |device, random| {
        for check in [check::<u16>, check::<u32>, check::<[u32; 2]>, check::<[u32; 4]>].repeat(cases(1)) {
            let size = [random.usize(1..4), random.usize(1..90), random.usize(1..90)];
            let placings = [(); 2].map(|()| Placing::random(random).transposed(random.usize(..4) == 0));
            check(device, random, size, placings);
        }
        check::<u16>(device, random, [2, 72, 80], [Placing::ALIGNED; 2]);
        check::<u32>(device, random, [1, 3, 1100], [Placing::ALIGNED; 2]);
        check::<[u32; 4]>(device, random, [1, 300, 2], [Placing::DENSE; 2]);
    });
}

#[test]
fn activations_apply_to_each_float() {
    fn check<T: Real>(device: &Device, activation: Activation, expected: [f32; 8]) {
        let from = [-1.5, 0.25, 6.0, 7.0, f32::NAN, f32::INFINITY, f32::NEG_INFINITY, 5.5].map(T::of);
        let (from, mut to) = (device.upload(from.as_chunks::<2>().0).unwrap(), device.zeros(4).unwrap());
        transpose_with(device, Matrix::new(&from, 2, 2), Matrix::new(&mut to, 2, 2), activation).unwrap();
        let found: Vec<_> = to.to_vec().unwrap().as_flattened().iter().map(|value| value.key()).collect();
        assert_eq!(found, expected.map(Real::key));
    }
    on_each(devices(), |device, _| {
        check::<f32>(device, Activation::Relu, [0.0, 0.25, f32::NAN, f32::INFINITY, 6.0, 7.0, 0.0, 5.5]);
        check::<f16>(device, Activation::Relu6, [0.0, 0.25, f32::NAN, 6.0, 6.0, 6.0, 0.0, 5.5]);
    });
}

#[test]
fn what_does_not_fit_is_refused() {
    let device = Device::cpu();
    let (from, mut to) = (device.upload(&[1u32; 12]).unwrap(), device.upload(&[9u32; 12]).unwrap());
    let mut refusal = |from: Matrix<&Buffer<u32>>, describe: fn(&mut Buffer<u32>) -> Matrix<&mut Buffer<u32>>| {
        transpose(&device, from, describe(&mut to)).unwrap_err().to_string()
    };
    let error = refusal(Matrix::new(&from, 3, 4), |to| Matrix::new(to, 3, 4));
    assert!(error.ends_with("`from` is 3×4, so its transpose is 4×3, but `to` is 3×4"), "{error}");
    let error = refusal(Matrix::new(&from, 3, 4).stride(5), |to| Matrix::new(to, 4, 3));
    assert!(error.ends_with("`from` is 3×4 and needs 14 elements, but its buffer has 12"), "{error}");
    let error = refusal(Matrix::new(&from, 3, 4).stride(3), |to| Matrix::new(to, 4, 3));
    assert!(error.ends_with("the rows of `from` have 4 elements, but its stride is 3"), "{error}");
    let error = refusal(Matrix::new(&from, usize::MAX, 4), |to| Matrix::new(to, 4, usize::MAX));
    assert!(error.contains("more elements than can be counted"), "{error}");
    let error = refusal(Matrix::new(&from, 2, 2).batch(2), |to| Matrix::new(to, 2, 2).batch(2).batch_stride(3));
    assert!(error.ends_with("must lie one after another or side by side"), "{error}");
    assert_eq!(to.to_vec().unwrap(), [9; 12]);

    let (from, mut to) = (device.zeros::<[u32; 3]>(1).unwrap(), device.zeros(1).unwrap());
    let error = transpose(&device, Matrix::new(&from, 1, 1), Matrix::new(&mut to, 1, 1)).unwrap_err().to_string();
    assert!(error.ends_with("`[u32; 3]` takes 12"), "{error}");
}

#[test]
fn outputs_may_lie_side_by_side() {
    on_each(devices(), |device, _| {
        let (from, mut to) = (device.upload(&[1u32, 2, 3, 4, 5, 6, 7, 8]).unwrap(), device.zeros(8).unwrap());
        let side_by_side = Matrix::new(&mut to, 2, 2).stride(4).batch(2).batch_stride(2);
        transpose(device, Matrix::new(&from, 2, 2).batch(2), side_by_side).unwrap();
        assert_eq!(to.to_vec().unwrap(), [1, 3, 5, 7, 2, 4, 6, 8]);
    });
}
