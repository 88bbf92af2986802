//! What is built on tiles, beside the plain product. Each case checks a seeded sample of its results.

use crate::harness::{Bench, COPY, Work};
use kernel_core::Result;
use kernel_core::prelude::*;
use kernel_std::{Activation, AttentionOptions, ChannelOptions, Float, MatmulOptions, Matrix, Quantized, Tensor};
use kernel_std::{attention, conv2d_channels, layer_norm, matmul, matmul_with, matvec_quantized, softmax};

pub fn run(bench: &mut Bench) -> Result<()> {
    users_product(bench)?;
    fused_product(bench)?;
    byte_product(bench)?;
    for (batches, heads, queries, keys, size) in
        [(4, [16, 16], 4096, 4096, 64), (4, [16, 16], 4096, 4096, 128), (8, [32, 8], 1, 8192, 128)]
    {
        attend(
            bench,
            [bench.side(batches), bench.side(queries), bench.side(keys), size],
            heads.map(|it| bench.side(it)),
        )?;
    }
    convolve(bench, "f16", f16::from_f32, f16::to_f32)?;
    convolve(bench, "f32", |x| x, |x| x)?;
    [4, 8].into_iter().try_for_each(|bits| quantized(bench, bits))?;
    rows(bench)
}

/// Values from -1 to 1 that an `f16` holds, and the same on the device.
fn noise<T: Float>(device: &Device, len: usize, seed: u64, narrow: fn(f32) -> T) -> Result<(Vec<f32>, Buffer<T>)> {
    let mut random = fastrand::Rng::with_seed(seed);
    let values = Vec::from_iter((0..len).map(|_| f16::from_f32(2.0 * random.f32() - 1.0).to_f32()));
    let buffer = device.upload(&Vec::from_iter(values.iter().map(|&value| narrow(value))))?;
    Ok((values, buffer))
}

/// Whether a sample of the results, with the first and the last, is within `tolerance` times the larger of 1 and its reference.
fn sample_agrees<T: Pod>(
    found: &Buffer<T>,
    widen: fn(T) -> f32,
    tolerance: f32,
    expected: impl Fn(usize) -> f32,
) -> Result<bool> {
    let (found, mut random) = (found.to_vec()?, fastrand::Rng::with_seed(1));
    let mut sample = (0..300).map(|_| random.usize(..found.len())).chain([0, found.len() - 1]);
    Ok(sample.all(|at| {
        let expected = expected(at);
        (widen(found[at]) - expected).abs() <= tolerance * expected.abs().max(1.0)
    }))
}

fn dot(left: &[f32], right: &[f32]) -> f32 {
    left.iter().zip(right).map(|(&x, &y)| f64::from(x * y)).sum::<f64>() as f32
}

mod guide {
    use kernel_core::prelude::*;
    use kernel_core::tile::{Matrix, MatrixMut, Tile, pipeline};

    /// The guide's product, with its three sizes as parameters.
    #[kernel(workgroup_size = 256, instances(<128, 128, 16>, <128, 256, 64>))]
    pub fn product<const M: usize, const N: usize, const K: usize>(
        a: Matrix<'_, f16>,
        b: Matrix<'_, f16>,
        mut c: MatrixMut<'_, f16>,
    ) {
        let (top, left) = (workgroup_id().x * M, workgroup_id().y * N);
        let mut sums = Tile::<f32, M, N>::zeros();
        let fetch = |step: usize| (a.window::<M, K>(top, step * K), b.window::<K, N>(step * K, left));
        pipeline(a.columns().div_ceil(K), fetch, |_, (a, b)| sums.add_product(a, b));
        sums.map(f16::from_f32).store(&mut c, top, left);
    }
}

fn users_product(bench: &mut Bench) -> Result<()> {
    use kernel_core::tile::{MatrixHost, MatrixMutHost};
    let (device, n) = (bench.device.clone(), bench.side(4096));
    let has_room = device.info().limits.max_compute_workgroup_storage_size >= 99 << 10;
    let name = format!(
        "the guide's product, f16 {n}×{n}×{n}, Bᵀ, tiles of {}",
        if has_room { "128×256×64" } else { "128×128×16" }
    );
    if !bench.wants(&name) {
        return Ok(());
    }
    let ((a, left), (b, right)) = (noise(&device, n * n, 1, f16::from_f32)?, noise(&device, n * n, 2, f16::from_f32)?);
    let mut c = device.zeros(n * n)?;
    let time = bench.time(|| {
        let (a, b, c) = (
            MatrixHost::new(&left, n, n),
            MatrixHost::new(&right, n, n).transposed(),
            MatrixMutHost::new(&mut c, n, n),
        );
        let (across, launch) = if has_room {
            (256, guide::product::<128, 256, 64>(a, b, c))
        } else {
            (128, guide::product::<128, 128, 16>(a, b, c))
        };
        device.dispatch(Grid::workgroups([n.div_ceil(128), n.div_ceil(across)]), launch)
    })?;
    let correct = sample_agrees(&c, f16::to_f32, 2e-3, |at| dot(&a[at / n * n..][..n], &b[at % n * n..]))?;
    bench.report(&name, time, Work::Flops(2.0 * (n as f64).powi(3)), "Triton f16 4096×4096×4096, Bᵀ", correct)
}

fn fused_product(bench: &mut Bench) -> Result<()> {
    let (device, [m, n, k]) = (bench.device.clone(), [4096, 3072, 768].map(|side| bench.side(side)));
    let name = format!("matmul f16 {m}×{n}×{k}, Bᵀ, with bias, GELU and a residual");
    if !bench.wants(&name) {
        return Ok(());
    }
    let halves = |len, seed| noise(&device, len, seed, f16::from_f32);
    let [a, b, bias, residual] = [halves(m * k, 1)?, halves(n * k, 2)?, halves(n, 3)?, halves(m * n, 4)?];
    let options =
        MatmulOptions::default().bias(&bias.1).activation(Activation::Gelu).residual(Matrix::new(&residual.1, m, n));
    bench.with_each_variant(|bench| {
        let (mut c, right) = (device.zeros(m * n)?, Matrix::new(&b.1, n, k).transposed());
        let time =
            bench.time(|| matmul_with(&device, Matrix::new(&a.1, m, k), right, Matrix::new(&mut c, m, n), options))?;
        let sum = |at: usize| dot(&a.0[at / n * k..][..k], &b.0[at % n * k..]) + bias.0[at % n];
        let correct = sample_agrees(&c, f16::to_f32, 2e-3, |at| Activation::Gelu.apply(sum(at)) + residual.0[at])?;
        bench.report(&name, time, Work::Flops(2.0 * (m * n * k) as f64), "PyTorch linear, GELU and add", correct)
    })
}

fn byte_product(bench: &mut Bench) -> Result<()> {
    let (device, n, mut random) = (bench.device.clone(), bench.side(4096), fastrand::Rng::with_seed(1));
    let name = format!("matmul i8 {n}×{n}×{n}, Bᵀ");
    if !bench.wants(&name) {
        return Ok(());
    }
    let [a, b] = [(); 2].map(|()| Vec::from_iter((0..n * n).map(|_| random.i8(..))));
    let (left, right) = (device.upload(&a)?, device.upload(&b)?);
    bench.with_each_variant(|bench| {
        let (mut c, right) = (device.zeros::<i32>(n * n)?, Matrix::new(&right, n, n).transposed());
        let time = bench.time(|| matmul(&device, Matrix::new(&left, n, n), right, Matrix::new(&mut c, n, n)))?;
        let sum = |at: usize| {
            a[at / n * n..][..n].iter().zip(&b[at % n * n..]).map(|(&x, &y)| i32::from(x) * i32::from(y)).sum::<i32>()
        };
        let correct = sample_agrees(&c, |sum| sum as f32, 0.0, |at| sum(at) as f32)?;
        bench.report(&name, time, Work::Flops(2.0 * (n as f64).powi(3)), "cuBLAS i8 4096×4096×4096, Bᵀ", correct)
    })
}

fn attend(bench: &mut Bench, [batches, queries, keys, size]: [usize; 4], [heads, key_heads]: [usize; 2]) -> Result<()> {
    let case = if queries == 1 {
        format!("one query of {batches}×{heads} on {batches}×{key_heads}×{keys}×{size}")
    } else {
        format!("causal {batches}×{heads}×{keys}×{size}")
    };
    let (device, name) = (bench.device.clone(), format!("attention f16, {case}"));
    if !bench.wants(&name) {
        return Ok(());
    }
    let (shape, of_keys) = ([batches, heads, queries, size], [batches, key_heads, keys, size]);
    let halves = |shape: [usize; 4], seed| noise(&device, shape.iter().product(), seed, f16::from_f32);
    let [q, k, v] = [halves(shape, 1)?, halves(of_keys, 2)?, halves(of_keys, 3)?];
    // With this scale a few keys count for most, so that the results are not all near zero.
    let options = AttentionOptions::default().causal(true).scale(1.0);
    let expected = |at: usize| {
        let (row, first) = (at / size, at / size / queries / (heads / key_heads) * keys);
        let seen = first..=first + keys - queries + row % queries;
        let weights = Vec::from_iter(seen.clone().map(|key| dot(&q.0[row * size..][..size], &k.0[key * size..]).exp()));
        dot(&weights, &Vec::from_iter(seen.map(|key| v.0[key * size + at % size]))) / weights.iter().sum::<f32>()
    };
    bench.with_each_variant(|bench| {
        let (mut out, [k, v]) = (device.zeros(q.0.len())?, [&k, &v].map(|it| Tensor::new(&it.1, of_keys)));
        let time =
            bench.time(|| attention(&device, Tensor::new(&q.1, shape), k, v, Tensor::new(&mut out, shape), options))?;
        let work = if queries == 1 {
            Work::Bytes(4 * of_keys.iter().product::<usize>())
        } else {
            Work::Flops(2.0 * (q.0.len() * keys) as f64)
        };
        bench.report(
            &name,
            time,
            work,
            &format!("PyTorch attention, {case}"),
            sample_agrees(&out, f16::to_f32, 2e-3, expected)?,
        )
    })
}

fn convolve<T: kernel_std::Channel>(
    bench: &mut Bench,
    ty: &str,
    narrow: fn(f32) -> T,
    widen: fn(T) -> f32,
) -> Result<()> {
    let (device, batches, side, channels) =
        (bench.device.clone(), bench.side(64), if bench.small { 7 } else { 56 }, 128);
    let case = format!("{ty} 3×3, {batches}×{side}×{side}×{channels} to {channels}");
    let name = format!("conv2d_channels {case}");
    if !bench.wants(&name) {
        return Ok(());
    }
    let (shape, taps) = ([batches, side, side, channels], [channels, 3, 3, channels]);
    let (image, weights) =
        (noise(&device, shape.iter().product(), 1, narrow)?, noise(&device, taps.iter().product(), 2, narrow)?);
    let term = |at: usize, tap: usize| {
        let pixel = at / channels;
        let (y, x) = ((pixel / side % side + tap / 3).wrapping_sub(1), (pixel % side + tap % 3).wrapping_sub(1));
        let filter = &weights.0[(at % channels * 9 + tap) * channels..][..channels];
        if y < side && x < side {
            dot(filter, &image.0[((pixel / side / side * side + y) * side + x) * channels..])
        } else {
            0.0
        }
    };
    bench.with_each_variant(|bench| {
        let (mut output, options) = (device.zeros(image.0.len())?, ChannelOptions::default().padding([1, 1]));
        let (input, filters) = (Tensor::new(&image.1, shape), Tensor::new(&weights.1, taps));
        let time = bench.time(|| conv2d_channels(&device, input, filters, Tensor::new(&mut output, shape), options))?;
        let correct = sample_agrees(&output, widen, 2e-3, |at| (0..9).map(|tap| term(at, tap)).sum())?;
        bench.report(
            &name,
            time,
            Work::Flops(18.0 * (image.0.len() * channels) as f64),
            &format!("cuDNN {case}"),
            correct,
        )
    })
}

fn quantized(bench: &mut Bench, bits: usize) -> Result<()> {
    let (device, n, block, mut random) = (bench.device.clone(), bench.side(8192), 128, fastrand::Rng::with_seed(1));
    let name = format!("matvec_quantized {bits} bits, {n}×{n}, blocks of {block}");
    if !bench.wants(&name) {
        return Ok(());
    }
    let weights = Vec::from_iter((0..n * n).map(|_| random.i8(..) >> (8 - bits)));
    let pairs = Vec::from_iter(weights.chunks(2).map(|pair| pair[0] as u8 & 15 | (pair[1] as u8) << 4));
    let (whole, pairs, mut y) = (device.upload(&weights)?, device.upload(&pairs)?, device.zeros(n)?);
    let (scales, x) = (noise(&device, n * n / block, 1, f16::from_f32)?, noise(&device, n, 2, f16::from_f32)?);
    let matrix = if bits == 8 {
        Quantized::int8(&whole, &scales.1, [n, n], block)
    } else {
        Quantized::int4(&pairs, &scales.1, [n, n], block)
    };
    let time = bench.time(|| matvec_quantized(&device, matrix, &x.1, &mut y))?;
    let row =
        |row: usize| Vec::from_iter((row * n..(row + 1) * n).map(|at| f32::from(weights[at]) * scales.0[at / block]));
    let correct = sample_agrees(&y, f16::to_f32, 2e-3, |at| dot(&row(at), &x.0))?;
    bench.report(&name, time, Work::Bytes(n * n * bits / 8), "cuBLAS f16 1×8192×8192", correct)
}

fn rows(bench: &mut Bench) -> Result<()> {
    let (device, rows, len) = (bench.device.clone(), bench.side(16384), bench.side(4096));
    for operation in ["softmax", "layer_norm"] {
        let name = format!("{operation} f16 {rows}×{len}");
        if !bench.wants(&name) {
            continue;
        }
        let ((values, input), (weights, weight)) =
            (noise(&device, rows * len, 1, f16::from_f32)?, noise(&device, len, 2, f16::from_f32)?);
        let (input, mut output, is_softmax) =
            (Matrix::new(&input, rows, len), device.zeros(rows * len)?, operation == "softmax");
        let time = bench.time(|| match Matrix::new(&mut output, rows, len) {
            output if is_softmax => softmax(&device, input, output),
            output => layer_norm(&device, input, &weight, &weight, output, 1e-5),
        })?;
        let expected = |at: usize| {
            let mean = |f: &dyn Fn(f32) -> f32| {
                values[at / len * len..][..len].iter().map(|&x| f(x)).sum::<f32>() / len as f32
            };
            if is_softmax {
                return values[at].exp() / mean(&f32::exp) / len as f32 * 4096.0;
            }
            let centre = mean(&|x| x);
            ((values[at] - centre) / (mean(&|x| (x - centre).powi(2)) + 1e-5).sqrt() + 1.0) * weights[at % len]
        };
        let widen: fn(f16) -> f32 = if is_softmax { |share| share.to_f32() * 4096.0 } else { f16::to_f32 };
        let peer = format!("PyTorch {name}");
        let against = if bench.peer(&peer).is_some() { &peer } else { COPY };
        bench.report(
            &name,
            time,
            Work::Bytes(4 * rows * len),
            against,
            sample_agrees(&output, widen, 2e-3, expected)?,
        )?;
    }
    Ok(())
}
