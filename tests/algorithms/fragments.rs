//! Attention on cooperative matrices, whose fragments pass through shared memory between two products.
//!
//! A driver packs shared variables as tightly as their types allow, while tensor cores ignore the low bits of an
//! address. So the lone words here are what matters: they once moved the panels off their alignment on NVIDIA cards.

use kernel_core::prelude::*;
use kernel_core::wgpu::Features;
use kernel_workspace::devices_with;

/// One head of size `S`. Each workgroup is one subgroup, and takes `S` queries.
#[kernel(workgroup_size = lanes, instances(<8, 1>, <8, 2>, <8, 3>, <16, 1>, <16, 2>, <16, 3>))]
fn attend<const S: usize, const WORDS: usize>(
    #[specialize] lanes: usize,
    queries: &[f16],
    keys: &[f16],
    values: &[f16],
    output: &mut [f32],
) {
    use kernel_core::cooperative::{A, Accumulator, B, mul_add};
    let (steps, scores) = (shared::<AtomicU32>(), shared::<[[f32; S]; S]>());
    let (weights, marks) = (shared::<[[f16; S]; S]>(), shared::<[u32; WORDS]>());
    let (me, first) = (local_index(), workgroup_id().x * S * S);
    let query = A::<f16, S, S>::load(&queries[first..], S);
    let (mut sums, mut total) = (Accumulator::<f32, S, S>::zero(), 0.0f32);
    for block in 0..keys.len() / (S * S) {
        let key = B::<f16, S, S>::load_column_major(&keys[block * S * S..], S);
        mul_add(query, key, Accumulator::<f32, S, S>::zero()).store(scores.as_flattened_mut(), S);
        barrier();
        if me < S {
            weights[me] = scores[me].map(|score| f16::from_f32(score.exp()));
            total += weights[me].iter().map(|weight| weight.to_f32()).sum::<f32>();
        }
        if me == 0 {
            marks[block % WORDS] = steps.fetch_add(1, Relaxed);
        }
        barrier();
        assert_eq!(workgroup_broadcast(marks[block % WORDS]), block as u32);
        let value = B::<f16, S, S>::load(&values[block * S * S..], S);
        sums = mul_add(A::<f16, S, S>::load(weights.as_flattened(), S), value, sums);
    }
    sums.store(scores.as_flattened_mut(), S);
    barrier();
    if me < S {
        output[first + me * S..][..S].copy_from_slice(&scores[me].map(|sum| sum / total));
    }
}

fn on_host(size: usize, [queries, keys, values]: &[Vec<f16>; 3]) -> Vec<f32> {
    let attend = |query: &[f16]| {
        let score = |key: &[f16]| query.iter().zip(key).map(|(q, k)| q.to_f32() * k.to_f32()).sum::<f32>();
        let weights: Vec<f32> = keys.chunks(size).map(|key| score(key).exp()).collect();
        let mean = |d: usize| {
            let sum: f32 = weights.iter().zip(values.chunks(size)).map(|(weight, row)| weight * row[d].to_f32()).sum();
            sum / weights.iter().sum::<f32>()
        };
        (0..size).map(mean).collect::<Vec<_>>()
    };
    queries.chunks(size).flat_map(attend).collect()
}

#[test]
fn attention_is_right_whatever_else_is_in_shared_memory() -> kernel_core::Result<()> {
    const BLOCKS: usize = 5;
    let mut rng = fastrand::Rng::with_seed(1);
    for device in devices_with(Features::EXPERIMENTAL_COOPERATIVE_MATRIX | Features::SHADER_F16) {
        let (_, lanes) = device.info().subgroup_sizes.unwrap();
        let size = if lanes >= 16 && device.info().matrix_shapes.iter().any(|shape| shape.m == 16) { 16 } else { 8 };
        let inputs =
            [(); 3].map(|()| (0..BLOCKS * size * size).map(|_| f16::from_f32(rng.f32() * 2.0 - 1.0)).collect());
        let wanted = on_host(size, &inputs);
        let [q, k, v] = inputs.map(|input| device.upload(&input).unwrap());
        for words in 1..=3 {
            let mut output = device.zeros(wanted.len())?;
            let launch = match (size, words) {
                (8, 1) => attend::<8, 1>(lanes, &q, &k, &v, &mut output),
                (8, 2) => attend::<8, 2>(lanes, &q, &k, &v, &mut output),
                (8, _) => attend::<8, 3>(lanes, &q, &k, &v, &mut output),
                (_, 1) => attend::<16, 1>(lanes, &q, &k, &v, &mut output),
                (_, 2) => attend::<16, 2>(lanes, &q, &k, &v, &mut output),
                (_, _) => attend::<16, 3>(lanes, &q, &k, &v, &mut output),
            };
            device.dispatch(Grid::workgroups(BLOCKS), launch)?;
            for (at, (found, wanted)) in output.to_vec()?.iter().zip(&wanted).enumerate() {
                assert!(
                    (found - wanted).abs() < 2e-3,
                    "{}, {words} words: {at} is {found}, not {wanted}",
                    device.info()
                );
            }
        }
    }
    Ok(())
}
