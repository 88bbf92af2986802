//! `attention`, against a softmax in `f64`.

use crate::matrices::{Real, assert_near, cases, on_each};
use fastrand::Rng;
use kernel_core::prelude::*;
use kernel_std::plans::{ATTENTION, attention_tilings};
use kernel_std::{AttentionOptions, Half, Tensor, attention};
use kernel_workspace::tile_devices;

/// A tensor's place in its buffer.
#[derive(Clone, Copy, Debug)]
struct Layout {
    shape: [usize; 4],
    strides: [usize; 3],
    offset: usize,
}

impl Layout {
    /// `style` picks heads outside positions or inside them, and then no gaps, aligned ones or odd ones.
    fn new(shape @ [_, heads, len, size]: [usize; 4], style: usize) -> Self {
        let gap = [0, 8, 1][style / 2];
        let row = size + gap;
        let [head, position] = if style.is_multiple_of(2) { [len * row + gap, row] } else { [row, heads * row + gap] };
        Self { shape, strides: [heads * len * row + (heads + len) * gap, head, position], offset: gap }
    }

    fn index(self, [batch, head, position]: [usize; 3]) -> usize {
        self.offset + batch * self.strides[0] + head * self.strides[1] + position * self.strides[2]
    }

    fn rows(self) -> impl Iterator<Item = [usize; 3]> {
        let [batches, heads, len, _] = self.shape;
        (0..batches * heads * len).map(move |n| [n / len / heads, n / len % heads, n % len])
    }

    /// A buffer's contents, with NaN in every gap.
    fn fill<T: Real>(self, mut value: impl FnMut() -> f32) -> Vec<T> {
        let mut all = vec![T::of(f32::NAN); self.offset + self.shape[0] * self.strides[0]];
        self.rows().for_each(|row| all[self.index(row)..][..self.shape[3]].fill_with(|| T::of(value())));
        all
    }

    fn row<T: Real>(self, all: &[T], row: [usize; 3]) -> impl Iterator<Item = f64> {
        all[self.index(row)..][..self.shape[3]].iter().map(|value| value.value().into())
    }
}

#[derive(Clone, Copy, Debug)]
struct Case {
    batches: usize,
    /// Those of the keys, and how many of the queries' share each.
    heads: [usize; 2],
    queries: usize,
    keys: usize,
    size: usize,
    is_causal: bool,
    styles: [usize; 4],
}

impl Case {
    fn plain(queries: usize, keys: usize, size: usize) -> Self {
        Self { batches: 1, heads: [1, 1], queries, keys, size, is_causal: true, styles: [0; 4] }
    }

    fn random(queries: usize, keys: usize, random: &mut Rng) -> Self {
        Self {
            batches: random.usize(1..3),
            heads: [random.usize(1..3), random.usize(1..3)],
            is_causal: queries <= keys && random.bool(),
            styles: [(); 4].map(|()| random.usize(..6)),
            ..Self::plain(queries, keys, [64, 128, 80, 7][random.usize(..4)])
        }
    }

    fn check<T: Real + Half>(self, device: &Device, random: &mut Rng) {
        println!("{self:?}");
        let Self { batches, heads: [key_heads, group], queries, keys, size, .. } = self;
        let (of_queries, of_keys) = ([batches, key_heads * group, queries, size], [batches, key_heads, keys, size]);
        let layouts @ [q, k, v, out] =
            [0, 1, 2, 3].map(|at| Layout::new([of_queries, of_keys, of_keys, of_queries][at], self.styles[at]));
        // Scores this far apart make a few keys count for most, so that one wrongly seen or hidden shows.
        let inputs =
            [(q, 6.0), (k, 3.0), (v, 2.0)].map(|(layout, range)| layout.fill::<T>(|| (random.f32() - 0.5) * range));
        let mut expected = Vec::new();
        for at @ [batch, head, position] in q.rows() {
            let seen = if self.is_causal { keys - queries + position + 1 } else { keys };
            let score = |key| {
                q.row(&inputs[0], at)
                    .zip(k.row(&inputs[1], [batch, head / group, key]))
                    .map(|(x, y)| x * y)
                    .sum::<f64>()
            };
            let weights = Vec::from_iter((0..seen).map(|key| (score(key) / (size as f64).sqrt()).exp()));
            let (total, mut sums) = (weights.iter().sum::<f64>(), vec![0.0; size]);
            for (key, weight) in weights.into_iter().enumerate() {
                sums.iter_mut()
                    .zip(v.row(&inputs[2], [batch, head / group, key]))
                    .for_each(|(sum, value)| *sum += weight / total * value);
            }
            expected.extend(sums);
        }
        let buffers = inputs.each_ref().map(|values| device.upload(values).unwrap());
        let [q, k, v] = [0, 1, 2].map(|at| {
            Tensor::new(buffers[at].slice(layouts[at].offset..), layouts[at].shape).strides(layouts[at].strides)
        });
        let mut results = device.upload(&out.fill::<T>(|| f32::NAN)).unwrap();
        let tensor = Tensor::new(results.slice_mut(out.offset..), out.shape).strides(out.strides);
        attention(device, q, k, v, tensor, AttentionOptions::default().causal(self.is_causal)).unwrap();

        let results = results.to_vec().unwrap();
        let tolerance = if T::of(257.0).value() == 257.0 { 1e-3 } else { 8e-3 };
        assert_near(out.rows().flat_map(|row| out.row(&results, row)).map(|value| value as f32), &expected, tolerance);
        assert_eq!(results.iter().filter(|value| !value.value().is_nan()).count(), expected.len(), "a gap was written");
    }
}

#[test]
fn seeded_shapes_strides_and_masks() {
    on_each(tile_devices(), |device, random| {
        for case in 0..cases(2) {
            let check = if case % 2 == 0 { Case::check::<f16> } else { Case::check::<bf16> };
            check(Case::random(random.usize(2..80), random.usize(1..150), random), device, random);
        }
    });
}

#[test]
fn each_tiling_past_its_edges() {
    on_each(tile_devices(), |device, random| {
        for size in [64, 128] {
            for tiling in attention_tilings(device, size) {
                println!("{tiling:?}");
                ATTENTION.force(device, Some(tiling));
                Case::plain(130, if device.info().is_cpu() { 139 } else { 1100 }, size).check::<f16>(device, random);
            }
        }
    });
}

#[test]
fn one_query_against_a_cache() {
    on_each(tile_devices(), |device, random| {
        // Past 1,024 keys they are split. A group of more than 16 heads takes the ordinary path.
        for (keys, group) in [(1, 1), (200, 4), (1100, 3), (20, 17)] {
            Case { heads: [2, group], ..Case::random(1, keys, random) }.check::<f16>(device, random);
        }
    });
}

#[test]
fn shapes_that_do_not_agree_are_refused() {
    let device = Device::cpu();
    let (zeros, mut out) = (device.zeros::<f16>(1000).unwrap(), device.zeros(1000).unwrap());
    let (plain, causal) = (AttentionOptions::default(), AttentionOptions::default().causal(true));
    for (q, k, options, expected) in [
        ([1, 3, 2, 8], [1, 2, 2, 8], plain, "`k`'s heads must divide `q`'s"),
        ([1, 1, 3, 8], [1, 1, 2, 8], causal, "so some query would see no key"),
        ([1, 1, 1, 8], [1, 1, 0, 8], plain, "so some query would see no key"),
        ([1, 1, 1, 129], [1, 1, 1, 129], plain, "128"),
        ([1, 1, 1, 8], [1, 1, 200, 8], plain, "needs 1600 elements, but its buffer has 1000"),
        ([1, 1, 1, 8], [1, 1, 1, 8], plain.scale(0.0), "must be a positive number, not 0"),
    ] {
        let (k, out) = (Tensor::new(&zeros, k), Tensor::new(&mut out, q));
        let error = attention(&device, Tensor::new(&zeros, q), k, k, out, options).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
}
