//! `conv2d_channels`, against its definition.

use crate::matrices::{Placing, Real, cases, on_each};
use crate::setups::assert_same;
use fastrand::Rng;
use kernel_core::prelude::*;
use kernel_std::plans::{CHANNELS, channels_tilings};
use kernel_std::{Activation, Channel, ChannelOptions, Tensor, conv2d_channels};
use kernel_workspace::tile_devices;

#[derive(Clone, Copy, Debug)]
struct Case {
    input: [usize; 4],
    filters: usize,
    taps: [usize; 2],
    strides: [usize; 2],
    padding: [usize; 2],
    dilations: [usize; 2],
    /// Whether it has a bias and an activation.
    is_fused: bool,
    placing: Placing,
}

impl Case {
    fn plain(input: [usize; 4], filters: usize) -> Self {
        let ones = [1; 2];
        Self {
            input,
            filters,
            taps: [3; 2],
            strides: ones,
            padding: ones,
            dilations: ones,
            is_fused: false,
            placing: Placing::DENSE,
        }
    }

    fn random(random: &mut Rng) -> Self {
        let [taps, strides, dilations, padding] =
            [1..4, 1..4, 1..3, 0..4].map(|range| [(); 2].map(|()| random.usize(range.clone())));
        let input = [random.usize(1..3), random.usize(5..14), random.usize(5..14), [3, 8, 20][random.usize(..3)]];
        let placing = [Placing::DENSE, Placing::ASKEW][random.usize(..2)];
        Self {
            input,
            filters: random.usize(1..50),
            taps,
            strides,
            padding,
            dilations,
            is_fused: random.bool(),
            placing,
        }
    }

    fn check<T: Real + Channel>(self, device: &Device, random: &mut Rng) {
        println!("{self:?}");
        let (Self { filters, taps, strides, padding, dilations, .. }, [batches, height, width, channels]) =
            (self, self.input);
        let options = ChannelOptions::default().strides(strides).padding(padding).dilations(dilations);
        let ([tall, wide], depth) = (options.output_size([height, width], taps), taps[0] * taps[1] * channels);
        let [image, weights, bias] =
            [batches * height * width * channels, filters * depth, filters].map(|len| T::random([1, 1, len], random));
        let element = |at: usize| {
            let (filter, pixel) = (at % filters, at / filters);
            let term = |k: usize| {
                let (tap, place) =
                    ([k / channels / taps[1], k / channels % taps[1]], [pixel / wide % tall, pixel % wide]);
                let [y, x] = [0, 1].map(|axis| {
                    (place[axis] * strides[axis] + tap[axis] * dilations[axis]).wrapping_sub(padding[axis])
                });
                if y >= height || x >= width {
                    return 0.0;
                }
                let from = ((pixel / wide / tall * height + y) * width + x) * channels + k % channels;
                image.values[from].value() * weights.values[filter * depth + k].value()
            };
            let sum: f32 = (0..depth).map(term).sum();
            T::of(if self.is_fused { (sum + bias.values[filter].value()).max(0.0) } else { sum }).value()
        };
        let expected = Vec::from_iter((0..batches * tall * wide * filters).map(element));

        let [image, weights, bias] = [image, weights, bias].map(|host| self.placing.upload(device, &host));
        let mut output = self.placing.blank::<T>(device, [1, 1, expected.len()]);
        let options = if self.is_fused { options.bias(bias.row()).activation(Activation::Relu) } else { options };
        let (input, weights) =
            (Tensor::new(image.row(), self.input), Tensor::new(weights.row(), [filters, taps[0], taps[1], channels]));
        conv2d_channels(device, input, weights, Tensor::new(output.row_mut(), [batches, tall, wide, filters]), options)
            .unwrap();
        assert_same(&Vec::from_iter(output.read().values.into_iter().map(T::value)), &expected);
    }
}

#[test]
fn seeded_filters() {
    on_each(tile_devices(), |device, random| {
        for case in 0..cases(3) {
            [Case::check::<f16>, Case::check::<f32>, Case::check::<bf16>][case % 3](
                Case::random(random),
                device,
                random,
            );
        }
    });
}

#[test]
fn each_tiling_past_its_edges() {
    on_each(tile_devices(), |device, random| {
        for (bytes, check) in [(2, Case::check::<f16> as fn(Case, &Device, &mut Rng)), (4, Case::check::<f32>)] {
            for tiling in channels_tilings(device, bytes) {
                println!("{tiling:?}");
                CHANNELS.force(device, Some(tiling));
                let channels = if device.info().is_cpu() { 8 } else { 72 };
                check(Case::plain([2, 11, 12, channels], 136), device, random);
            }
        }
    });
}

#[test]
fn empty_dimensions() {
    on_each(tile_devices(), |device, random| {
        for (input, filters) in [([0, 4, 4, 8], 3), ([1, 4, 4, 0], 3), ([1, 4, 4, 8], 0), ([1, 0, 4, 3], 2)] {
            Case { is_fused: true, padding: [2; 2], ..Case::plain(input, filters) }.check::<f32>(device, random);
        }
    });
}

#[test]
fn shapes_that_do_not_agree_are_refused() {
    let device = Device::cpu();
    let (zeros, mut out) = (device.zeros::<f32>(500).unwrap(), device.zeros(500).unwrap());
    let plain = ChannelOptions::default();
    for (weights, options, expected) in [
        ([2, 3, 3, 5], plain, "with 5 input channels"),
        ([2, 2, 2, 4], plain, "which give 1×4×4×2, but `output` is 1×3×3×2"),
        ([2, 3, 3, 4], plain.strides([0, 1]), "must be at least 1"),
        ([2, 3, 3, 4], plain.bias(&zeros), "the bias has 500 elements"),
    ] {
        let (input, output) = (Tensor::new(&zeros, [1, 5, 5, 4]), Tensor::new(&mut out, [1, 3, 3, 2]));
        let error = conv2d_channels(&device, input, Tensor::new(&zeros, weights), output, options).unwrap_err();
        assert!(error.to_string().ends_with(expected), "{error}");
    }
}
