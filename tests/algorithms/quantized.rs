//! `matvec_quantized`.

use crate::matrices::{Real, cases, least_device, on_each};
use fastrand::Rng;
use kernel_core::prelude::*;
use kernel_std::{Quantized, QuantizedFloat, matvec_quantized};
use kernel_workspace::devices;

fn check<T: Real + QuantizedFloat>(device: &Device, random: &mut Rng, bits: usize, [rows, columns, block]: [usize; 3]) {
    println!("{rows}×{columns} of {bits} bits, in blocks of {block}");
    let weights = Vec::from_iter((0..rows * columns).map(|_| random.i8(..) >> (8 - bits)));
    let (scales, x) =
        (T::random([1, 1, rows * columns / block], random).values, T::random([1, 1, columns], random).values);
    let term = |at: usize| f32::from(weights[at]) * scales[at / block].value() * x[at % columns].value();
    let expected =
        Vec::from_iter((0..rows).map(|row| T::of((row * columns..(row + 1) * columns).map(term).sum()).value()));

    let pairs = Vec::from_iter(weights.chunks(2).map(|pair| pair[0] as u8 & 15 | (pair[1] as u8) << 4));
    let (bytes, pairs, scales) =
        (device.upload(&weights).unwrap(), device.upload(&pairs).unwrap(), device.upload(&scales).unwrap());
    let shape = [rows, columns];
    let matrix = if bits == 8 {
        Quantized::int8(&bytes, &scales, shape, block)
    } else {
        Quantized::int4(&pairs, &scales, shape, block)
    };
    let mut y = device.upload(&vec![T::of(f32::NAN); rows]).unwrap();
    matvec_quantized(device, matrix, &device.upload(&x).unwrap(), &mut y).unwrap();
    assert_eq!(Vec::from_iter(y.to_vec().unwrap().into_iter().map(T::value)), expected);
}

#[test]
fn seeded_matrices() {
    on_each([devices(), vec![least_device()]].concat(), |device, random| {
        for (case, bits) in (0..cases(3)).flat_map(|case| [(case, 4), (case, 8)]) {
            let block = 32 * random.usize(1..5);
            let shape = [random.usize(1..12), block * random.usize(1..40), block];
            [check::<f32>, check::<f16>, check::<bf16>][case % 3](device, random, bits, shape);
        }
        check::<f32>(device, random, 4, [0, 64, 32]);
        check::<f32>(device, random, 8, [3, 0, 32]);
    });
}

#[test]
fn shapes_that_do_not_agree_are_refused() {
    let device = Device::cpu();
    let (weights, x, mut y) = (device.zeros(64).unwrap(), device.zeros::<f32>(64).unwrap(), device.zeros(1).unwrap());
    for (block, expected) in
        [(48, "that divides the 64 columns"), (64, "their scales number 1 elements, but there are 2")]
    {
        let error = matvec_quantized(&device, Quantized::int8(&weights, x.slice(..2), [1, 64], block), &x, &mut y);
        assert!(error.as_ref().unwrap_err().to_string().ends_with(expected), "{error:?}");
    }
}
