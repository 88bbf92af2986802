//! Matrix products. A shape is `m×n×k`: C is `m`×`n`, and `k` is the inner dimension.

use crate::harness::{Bench, Work, random_words};
use kernel_core::Result;
use kernel_core::prelude::*;
use kernel_std::{Float, MatmulOptions, Matrix, Precision, matmul_with};

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Single,
    Half,
    Brain,
    Split,
}

#[derive(Clone, Copy, PartialEq)]
enum Twist {
    None,
    TransposedA,
    TransposedB,
    Offset,
    /// No element is negative, so rounding errors do not cancel.
    Positive,
}

const CASES: [(Kind, [usize; 4], Twist); 26] = [
    (Kind::Single, [1, 4096, 4096, 4096], Twist::None),
    (Kind::Single, [1, 4096, 4096, 4096], Twist::TransposedA),
    (Kind::Single, [1, 4096, 4096, 4096], Twist::TransposedB),
    (Kind::Single, [1, 4096, 4096, 4096], Twist::Offset),
    (Kind::Single, [1, 4095, 4095, 4095], Twist::None),
    (Kind::Single, [1, 512, 512, 512], Twist::None),
    (Kind::Single, [1, 1024, 1024, 1024], Twist::None),
    (Kind::Single, [1, 3000, 3001, 2999], Twist::None),
    (Kind::Single, [1, 64, 8192, 4096], Twist::None),
    (Kind::Single, [1, 1, 8192, 8192], Twist::None),
    (Kind::Single, [64, 256, 256, 256], Twist::None),
    (Kind::Single, [1, 8192, 1, 8192], Twist::None),
    (Kind::Single, [1, 16, 8192, 4096], Twist::None),
    (Kind::Half, [1, 4096, 4096, 4096], Twist::None),
    (Kind::Half, [1, 4096, 4096, 4096], Twist::TransposedB),
    (Kind::Half, [1, 4095, 4095, 4095], Twist::None),
    (Kind::Half, [1, 1024, 1024, 1024], Twist::None),
    (Kind::Half, [1, 1, 8192, 8192], Twist::None),
    (Kind::Half, [1, 8192, 8192, 8192], Twist::None),
    (Kind::Half, [1, 4096, 3072, 768], Twist::None),
    (Kind::Half, [1, 1024, 768, 3072], Twist::None),
    (Kind::Half, [1, 128, 8192, 8192], Twist::None),
    (Kind::Half, [64, 512, 512, 512], Twist::None),
    (Kind::Brain, [1, 4096, 4096, 4096], Twist::None),
    (Kind::Split, [1, 4096, 4096, 4096], Twist::None),
    (Kind::Split, [1, 4096, 4096, 4096], Twist::Positive),
];

pub fn run(bench: &mut Bench) -> Result<()> {
    for (kind, [batches, m, n, k], twist) in CASES {
        let shape @ [batches, m, n, k] = [batches, m, n, k].map(|side| bench.side(side));
        let size = if batches > 1 { format!("{batches} of {m}×{n}×{k}") } else { format!("{m}×{n}×{k}") };
        let (order, remark) = match twist {
            Twist::None => ("", ""),
            Twist::TransposedA => (", Aᵀ", ""),
            Twist::TransposedB => (", Bᵀ", ""),
            Twist::Offset => ("", ", offset 1"),
            Twist::Positive => ("", ", positive"),
        };
        let ty = match kind {
            Kind::Half => "f16",
            Kind::Brain => "bf16",
            _ => "f32",
        };
        let name = format!("matmul {} {size}{order}{remark};", if kind == Kind::Split { "split" } else { ty });
        if !bench.wants(&name) {
            continue;
        }
        let case = Case { name: name.trim_end_matches(';'), peer: &format!("cuBLAS {ty} {size}{order}"), shape, twist };
        let split = MatmulOptions::default().precision(Precision::SplitF16);
        match kind {
            Kind::Single => case.run(bench, MatmulOptions::default(), 1e-5, |x| x, |x| x)?,
            Kind::Split => case.run(bench, split, 1e-5, |x| x, |x| x)?,
            Kind::Half => case.run(bench, MatmulOptions::default(), 5e-4, f16::from_f32, f16::to_f32)?,
            Kind::Brain => case.run(bench, MatmulOptions::default(), 4e-3, bf16::from_f32, bf16::to_f32)?,
        }
    }
    Ok(())
}

struct Case<'a> {
    name: &'a str,
    peer: &'a str,
    shape: [usize; 4],
    twist: Twist,
}

impl Case<'_> {
    fn run<T: Float>(
        &self,
        bench: &mut Bench,
        options: MatmulOptions<T>,
        tolerance: f64,
        narrow: impl Fn(f32) -> T,
        widen: impl Fn(T) -> f32 + Copy,
    ) -> Result<()> {
        let ([batches, m, n, k], device) = (self.shape, bench.device.clone());
        let (offset, least) =
            (usize::from(self.twist == Twist::Offset), if self.twist == Twist::Positive { 0.0 } else { -1.0 });
        let random = |len: usize, seed| -> Vec<T> {
            let value = |word: u32| narrow(least + (1.0 - least) * (word as f32 / u32::MAX as f32));
            random_words(offset + len, seed).into_iter().map(value).collect()
        };
        let (a, b) = (random(batches * m * k, 7), random(batches * k * n, 8));
        let (flips_a, flips_b) = (self.twist == Twist::TransposedA, self.twist == Twist::TransposedB);

        // Freivalds' check: `C · x = A · (B · x)` for a random `x` tests every element, in quadratic time.
        let x: Vec<f64> = random(n, 9)[..n].iter().map(|&value| widen(value).into()).collect();
        let factors = a[offset..].chunks(m * k).zip(b[offset..].chunks(k * n));
        let product = |(a, b)| times(a, m, flips_a, &times(b, k, flips_b, &x, widen), widen);
        let expected: Vec<f64> = factors.flat_map(product).collect();

        let (a, b) = (device.upload(&a)?, device.upload(&b)?);
        let matrix = |data, rows, columns, flips| {
            if flips { Matrix::new(data, columns, rows).transposed() } else { Matrix::new(data, rows, columns) }
                .batch(batches)
        };
        let (a, b) = (matrix(a.slice(offset..), m, k, flips_a), matrix(b.slice(offset..), k, n, flips_b));
        bench.with_each_variant(|bench| {
            let mut c = device.zeros::<T>(offset + batches * m * n)?;
            let call = || matmul_with(&device, a, b, Matrix::new(c.slice_mut(offset..), m, n).batch(batches), options);
            let time = bench.time(call)?;
            let found = times(&c.slice(offset..).to_vec()?, batches * m, false, &x, widen);
            let squares = |values: &mut dyn Iterator<Item = f64>| values.map(|value| value * value).sum::<f64>();
            let distance = squares(&mut found.iter().zip(&expected).map(|(found, expected)| found - expected));
            let error = (distance / squares(&mut expected.iter().copied())).sqrt();
            // With one row there is one sum to compare, which may happen to be near zero.
            let correct = error <= if found.len() < 64 { 10.0 * tolerance } else { tolerance };
            let work = Work::Flops(2.0 * self.shape.iter().map(|&side| side as f64).product::<f64>());
            bench.report(&format!("{} (error {error:.1e})", self.name), time, work, self.peer, correct)
        })
    }
}

/// A matrix of `rows` rows, perhaps stored by columns, times a vector.
fn times<T: Copy>(matrix: &[T], rows: usize, by_columns: bool, x: &[f64], widen: impl Fn(T) -> f32) -> Vec<f64> {
    if !by_columns {
        let dot = |row: &[T]| row.iter().zip(x).map(|(&value, x)| f64::from(widen(value)) * x).sum();
        return matrix.chunks(x.len()).map(dot).collect();
    }
    let mut sums = vec![0.0; rows];
    for (column, x) in matrix.chunks(rows).zip(x) {
        sums.iter_mut().zip(column).for_each(|(sum, &value)| *sum += f64::from(widen(value)) * x);
    }
    sums
}
