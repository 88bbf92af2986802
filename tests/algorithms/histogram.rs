//! Histograms.

use crate::operators::OnesCount;
use crate::setups::{Setup, assert_same, everywhere, on_devices};
use kernel_core::prelude::*;
use kernel_std::{EvenBins, HistogramBinning, Input, histogram};

/// `expected` gives an element's bin, which may be out of range on either side.
#[track_caller]
fn check<T: Pod>(
    setup: &Setup,
    values: &[T],
    bins: usize,
    binning: impl HistogramBinning<T>,
    expected: impl Fn(T) -> i64,
) {
    let mut counts = vec![0u32; bins];
    for bin in values.iter().map(|&value| expected(value)).filter(|bin| (0..bins as i64).contains(bin)) {
        counts[bin as usize] += 1;
    }
    let mut output = setup.embed(1, &vec![7; bins]);
    histogram(&setup.device, setup.embed(3, values).view(), output.view_mut(), binning).unwrap();
    assert_same(&output.read(), &counts);
}

#[test]
fn even_bins_at_every_length() {
    everywhere(|setup| {
        let tile = setup.tilings.histogram.size();
        for len in [0, 1, tile - 1, tile, tile + 1, 5 * tile + 17] {
            let values = setup.words(len);
            check(setup, &values, 256, EvenBins { start: 0, width: 1 << 24 }, |value| i64::from(value >> 24));
            check(setup, &vec![12u32; len], 3, EvenBins { start: 2, width: 5 }, |_| 2);
        }
    });
}

#[test]
fn any_number_of_bins() {
    on_devices(|setup| {
        let values = Vec::from_iter(setup.words(20_000).into_iter().map(|word| word % 16_000));
        for bins in [0, 1, 257, 4096, 4097, 9000] {
            check(setup, &values, bins, EvenBins { start: 100, width: 3 }, |value| {
                (i64::from(value) - 100).div_euclid(3)
            });
        }
    });
}

#[test]
fn other_elements_and_binnings() {
    on_devices(|setup| {
        let words = setup.words(5000);
        check(setup, &words, 20, OnesCount, |word| word.count_ones().into());

        let signed = [bytemuck::cast_slice(&words), &[i32::MIN, i32::MAX][..]].concat();
        let (start, width) = (-2_000_000_000, 100_000_007);
        check(setup, &signed, 50, EvenBins { start, width }, |x| {
            (i64::from(x) - i64::from(start)).div_euclid(width.into())
        });

        let bytes = &bytemuck::cast_slice::<u32, u8>(&words)[1..];
        check(setup, bytes, 256, EvenBins { start: 0, width: 1 }, i64::from);

        let odd_ones = [f32::NAN, f32::INFINITY, f32::NEG_INFINITY, -4.1];
        let floats = Vec::from_iter(words.iter().map(|word| (word % 200) as f32 / 16.0 - 6.0).chain(odd_ones));
        let bin = |x: f32| if x.is_nan() { -1 } else { ((x + 4.0) * 2.0).floor() as i64 };
        check(setup, &floats, 16, EvenBins { start: -4.0, width: 0.5 }, bin);
    });
}

#[test]
fn bins_may_span_more_than_their_type_can_subtract() {
    on_devices(|setup| {
        let (start, width) = (-1_200_000_000, 800_000_000);
        let signed = [i32::MIN, start - 1, start, -1, 0, 1_999_999_999, 2_000_000_000, i32::MAX];
        check(setup, &signed, 4, EvenBins { start, width }, |x| {
            (i64::from(x) - i64::from(start)).div_euclid(width.into())
        });
        check(setup, &[0u8, 89, 90, 180, 255], 5, EvenBins { start: 0, width: 90 }, |x| (x / 90).into());
        let floats = [f32::MIN, -2.9e38, -1e37, 1e37, 2.9e38, f32::MAX, f32::INFINITY];
        check(setup, &floats, 6, EvenBins { start: -3e38, width: 1e38 }, |x| {
            ((f64::from(x) + 3e38) / 1e38).floor() as i64
        });
    });
}

#[test]
fn floats_beside_an_edge_fall_on_their_own_side() {
    on_devices(|setup| {
        for (start, width) in [(0.0, 41.0), (-1.0, 0.25), (-1e6, 62500.0), (3.0, 7.0f32)] {
            let edges = (0..20).map(|n| start + n as f32 * width);
            let beside =
                |edge: f32| if edge == 0.0 { [-1e-20, 0.0, 1e-20] } else { [edge.next_down(), edge, edge.next_up()] };
            let floats = Vec::from_iter(edges.clone().flat_map(beside));
            check(setup, &floats, 19, EvenBins { start, width }, |x| {
                edges.clone().filter(|&edge| edge <= x).count() as i64 - 1
            });
        }
    });
}

#[test]
fn counted_inputs_and_bad_bins() {
    on_devices(|setup| {
        let (device, input, mut bins) = (&setup.device, setup.upload(&[0u32, 1, 1, 0]), setup.upload(&[7, 7]));
        assert!(histogram(device, &input, &mut bins, EvenBins { start: 0, width: 0 }).is_err());
        assert_eq!(bins.to_vec().unwrap(), [7, 7]);
        histogram(device, Input::counted(&input, &setup.upload(&[3])), &mut bins, EvenBins { start: 0, width: 1 })
            .unwrap();
        assert_eq!(bins.to_vec().unwrap(), [1, 2]);
    });
}
