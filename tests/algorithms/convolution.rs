//! `conv1d`, `conv2d` and their fuller forms.

use crate::matrices::{Host, Placing, Real, cases, least_device, on_each};
use fastrand::Rng;
use kernel_core::prelude::*;
use kernel_std::{Border, ConvOptions, Matrix, Padding, conv1d, conv1d_with, conv2d, conv2d_separable};
use kernel_workspace::devices;

#[derive(Clone, Copy, Debug)]
pub struct Movement {
    pub padding: Padding,
    pub border: Border,
    pub strides: [usize; 2],
    pub dilations: [usize; 2],
}

impl Movement {
    pub const PLAIN: Self = Self { padding: Padding::Valid, border: Border::Zero, strides: [1; 2], dilations: [1; 2] };

    pub fn random(random: &mut Rng) -> Self {
        let padding = [Padding::Valid, Padding::Same, Padding::Full][random.usize(..3)];
        let border = if random.bool() { Border::Zero } else { Border::Clamp };
        let mut steps = || [(); 2].map(|()| [1, 1, 2, 3, 7][random.usize(..5)]);
        Self { padding, border, strides: steps(), dilations: steps() }
    }

    pub fn options(self) -> ConvOptions {
        ConvOptions::default().padding(self.padding).border(self.border).strides(self.strides).dilations(self.dilations)
    }

    /// Where the first tap lies for each output.
    fn starts(self, direction: usize, len: usize, taps: usize) -> Vec<isize> {
        let (len, reach) = (len as isize, ((taps - 1) * self.dilations[direction]) as isize);
        let starts = match self.padding {
            Padding::Same => -(reach / 2)..len - reach / 2,
            Padding::Full if len > 0 => -reach..len,
            _ => 0..len - reach,
        };
        starts.step_by(self.strides[direction]).collect()
    }

    pub fn apply(self, input: &Host<u32>, taps: &Host<u32>) -> Host<u32> {
        let starts =
            [0, 1].map(|direction| self.starts(direction, input.size[1 + direction], taps.size[1 + direction]));
        let locate = |direction: usize, output: usize, tap: usize| {
            let at = starts[direction][output] + (tap * self.dilations[direction]) as isize;
            let nearest = at.clamp(0, input.size[1 + direction] as isize - 1);
            (nearest == at || self.border == Border::Clamp).then_some(nearest as usize)
        };
        Host::from_fn([input.size[0], starts[0].len(), starts[1].len()], |[plane, y, x]| {
            let term = |tap: usize| {
                let (i, j) = (tap / taps.size[2], tap % taps.size[2]);
                Some(input.at([plane, locate(0, y, i)?, locate(1, x, j)?]).wrapping_mul(taps.at([plane, i, j])))
            };
            (0..taps.size[1] * taps.size[2]).filter_map(term).fold(0, u32::wrapping_add)
        })
    }
}

pub fn words(size: [usize; 3], random: &mut Rng) -> Host<u32> {
    Host::from_fn(size, |_| random.u32(..))
}

fn check_signal(
    device: &Device,
    random: &mut Rng,
    [len, taps]: [usize; 2],
    movement: Movement,
    placings: [Placing; 2],
) {
    println!("{len} inputs, {taps} taps, {movement:?}, {placings:?}");
    let (input, filter) = (words([1, 1, len], random), words([1, 1, taps], random));
    let expected = movement.apply(&input, &filter);
    assert_eq!(movement.options().output_len(len, taps), Ok(expected.size[2]));
    let (input, filter) = (placings[0].upload(device, &input), Placing::ASKEW.upload(device, &filter));
    let mut output = placings[1].blank(device, expected.size);
    conv1d_with(device, input.row(), filter.row(), output.row_mut(), movement.options()).unwrap();
    output.assert_holds(&expected, |word| word);
}

fn check_planes(device: &Device, random: &mut Rng, sizes: [[usize; 3]; 2], movement: Movement, placings: [Placing; 2]) {
    println!("{sizes:?}, {movement:?}, {placings:?}");
    let [input, filter] = sizes.map(|size| words(size, random));
    let expected = movement.apply(&input, &filter);
    let (input, filter) = (placings[0].upload(device, &input), Placing::ASKEW.upload(device, &filter));
    let mut output = placings[1].blank(device, expected.size);
    conv2d(device, input.matrix(), filter.matrix(), output.matrix_mut(), movement.options()).unwrap();
    output.assert_holds(&expected, |word| word);
}

#[test]
fn signals_either_side_of_each_tile_edge() {
    on_each(devices(), |device, random| {
        for placing in [Placing::DENSE, Placing::ASKEW] {
            for len in [0, 1, 3, 4, 5, 1026, 1027, 1028, 2050, 2051, 2052] {
                check_signal(device, random, [len, 4], Movement::PLAIN, [placing; 2]);
            }
        }
    });
}

#[test]
fn any_number_of_taps() {
    on_each(devices(), |device, random| {
        for taps in [1, 32, 301] {
            check_signal(device, random, [900, taps], Movement::PLAIN, [Placing::DENSE; 2]);
        }
    });
}

#[test]
fn seeded_signals() {
    on_each([devices(), vec![least_device()]].concat(), |device, random| {
        for _ in 0..cases(2) {
            let (sizes, movement) = ([random.usize(..1500), random.usize(1..24)], Movement::random(random));
            let placings = [(); 2].map(|()| Placing::random(random));
            check_signal(device, random, sizes, movement, placings);
        }
    });
}

#[test]
fn signed_and_float_samples() {
    on_each(devices(), |device, _| {
        let (input, taps) = (device.upload(&[i32::MAX, -2, 3]).unwrap(), device.upload(&[2, -1]).unwrap());
        let mut output = device.zeros(2).unwrap();
        conv1d(device, &input, &taps, &mut output).unwrap();
        assert_eq!(output.to_vec().unwrap(), [0, -7]);

        // An infinity reaches only the outputs whose taps touch it.
        let input: Vec<_> = (0..40).map(|i| if i == 20 { f32::INFINITY } else { i as f32 }).collect();
        let expected: Vec<f32> = input.windows(17).map(|window| window.iter().map(|x| 0.5 * x).sum()).collect();
        let mut output = device.zeros(24).unwrap();
        conv1d(device, &device.upload(&input).unwrap(), &device.upload(&[0.5; 17]).unwrap(), &mut output).unwrap();
        assert_eq!(output.to_vec().unwrap(), expected);
    });
}

#[test]
fn planes_either_side_of_each_tile_edge() {
    on_each(devices(), |device, random| {
        let same = Movement { padding: Padding::Same, ..Movement::PLAIN };
        for [rows, columns] in [[0, 5], [5, 0], [1, 1], [15, 127], [16, 128], [17, 129], [33, 260]] {
            check_planes(device, random, [[1, rows, columns], [1, 3, 3]], same, [Placing::ALIGNED; 2]);
        }
        let clamped = Movement { border: Border::Clamp, ..same };
        check_planes(device, random, [[2, 33, 70], [2, 5, 5]], clamped, [Placing::ASKEW; 2]);
        check_planes(device, random, [[1, 20, 64], [1, 4, 19]], clamped, [Placing::DENSE; 2]);
    });
}

#[test]
fn seeded_planes() {
    on_each(devices(), |device, random| {
        for _ in 0..cases(3) {
            let input = [random.usize(1..3), random.usize(1..50), random.usize(1..70)];
            let filter = [if random.bool() { input[0] } else { 1 }, random.usize(1..5), random.usize(1..5)];
            let (movement, placings) = (Movement::random(random), [(); 2].map(|()| Placing::random(random)));
            check_planes(device, random, [input, filter], movement, placings);
        }
    });
}

#[test]
fn a_separable_filter_is_the_product_of_its_two() {
    on_each(devices(), |device, random| {
        for _ in 0..cases(1) {
            let (movement, lens) = (Movement::random(random), [random.usize(1..6), random.usize(1..6)]);
            let [input, vertical, horizontal] =
                [[2, 37, 45], [1, 1, lens[0]], [1, 1, lens[1]]].map(|size| f32::random(size, random));
            let as_words = |host: &Host<f32>| Host::from_fn(host.size, |at| host.at(at) as i32 as u32);
            let filter = Host::from_fn([1, lens[0], lens[1]], |[_, i, j]| vertical.values[i] * horizontal.values[j]);
            let expected = movement.apply(&as_words(&input), &as_words(&filter));
            let [input, vertical, horizontal] =
                [input, vertical, horizontal].map(|host| Placing::ASKEW.upload(device, &host));
            let mut output = Placing::ALIGNED.blank(device, expected.size);
            let (rows, options) = ([vertical.row(), horizontal.row()], movement.options());
            conv2d_separable(device, input.matrix(), rows[0], rows[1], output.matrix_mut(), options).unwrap();
            output.assert_holds(&Host::from_fn(expected.size, |at| expected.at(at) as i32 as f32), Real::key);
        }
    });
}

#[test]
fn what_does_not_fit_is_refused() {
    let device = Device::cpu();
    let (input, mut output) = (device.upload(&[1u32; 12]).unwrap(), device.upload(&[9u32; 4]).unwrap());
    let (plain, full) = (ConvOptions::default(), ConvOptions::default().padding(Padding::Full));
    for (taps, options, expected) in [
        (3, plain, "12 inputs and 3 taps give 10 outputs, but `output` has 4"),
        (0, plain, "the number of taps must be at least 1"),
        (3, plain.stride(0), "the stride must be at least 1"),
        (3, plain.dilation(0), "the dilation must be at least 1"),
        (3, full.dilation(usize::MAX), "the length of the padded input"),
    ] {
        let error = conv1d_with(&device, &input, input.slice(..taps), &mut output, options).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
    let (image, taps) = (Matrix::new(&input, 3, 4), Matrix::new(&input, 2, 2));
    for (image, taps, expected) in [
        (image, taps, "`input` is 3×4 and a 2×2 filter gives planes of 2×3, but `output` is 2×2"),
        (image, taps.batch(2), "`input` is 3×4, but `taps` is a batch of 2 of 2×2"),
        (image.transposed(), taps, "`input` must be row-major"),
    ] {
        let error = conv2d(&device, image, taps, Matrix::new(&mut output, 2, 2), plain).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
    assert_eq!(output.to_vec().unwrap(), [9; 4]);
}
