//! Cooperative matrices reach memory of their own type, whatever else the kernel does with it.

use kernel_core::prelude::*;
use kernel_core::wgpu::Features;
use kernel_core::{MatrixShape, Result};
use kernel_workspace::gpus_with;

/// The left factor goes through shared memory in 16-byte pieces, and the right one comes straight from its buffer.
#[kernel(workgroup_size = lanes, instances(<8>, <16>))]
fn product<const N: usize>(
    #[specialize] lanes: usize,
    left: &[[f16; 8]],
    right: &[f16],
    stride: usize,
    out: &mut [f32],
) {
    let tile = shared::<[[f16; 8]; 32]>();
    for i in (local_index()..N * N / 8).step_by(workgroup_size().x) {
        tile[i] = left[i];
    }
    barrier();
    if local_index() == 0 {
        tile[0][1] = f16::from_f32(9.0);
    }
    barrier();
    if subgroup::id() == 0 {
        let a = cooperative::A::<f16, N, N>::load(tile.as_flattened(), N);
        let b = cooperative::B::<f16, N, N>::load(right, stride);
        cooperative::mul_add(a, b, cooperative::Accumulator::<f32, N, N>::zero()).store(out, N);
    }
}

fn multiply(device: &Device, n: usize, left: &[f16], right: &[f16], start: usize, stride: usize) -> Result<Vec<f32>> {
    let (left, right) = (device.upload(left.as_chunks().0)?, device.upload(right)?);
    let (mut out, lanes) = (device.zeros(n * n)?, device.info().subgroup_sizes.unwrap().1);
    let launch = match n {
        8 => product::<8>(lanes, &left, right.slice(start..), stride, &mut out),
        _ => product::<16>(lanes, &left, right.slice(start..), stride, &mut out),
    };
    device.dispatch(Grid::workgroups(1), launch)?;
    out.to_vec()
}

#[test]
#[cfg_attr(not(strict), ignore = "it needs a GPU")]
fn tiles_of_halves_multiply_unless_misaligned() {
    for device in gpus_with(Features::EXPERIMENTAL_COOPERATIVE_MATRIX | Features::SHADER_F16) {
        let is_square = |&n: &u32| device.info().matrix_shapes.contains(&MatrixShape::new([n; 3], true, false));
        let n = [8, 16].into_iter().find(is_square).expect("a square shape") as usize;
        let halves =
            |len: usize, period: usize| (0..len).map(|i| f16::from_f32((i % period) as f32)).collect::<Vec<_>>();
        let (mut left, right) = (halves(n * n, 5), halves(32 * n, 7));
        let found = multiply(&device, n, &left, &right, 8, 24).unwrap();
        for (start, stride) in [(1, 24), (8, 25)] {
            let error = multiply(&device, n, &left, &right, start, stride).unwrap_err();
            assert!(error.to_string().contains("16 bytes"), "{error}");
        }
        left[1] = f16::from_f32(9.0);
        let dot = |at: usize| (0..n).map(|k| left[at / n * n + k].to_f32() * right[8 + k * 24 + at % n].to_f32()).sum();
        assert_eq!(found, (0..n * n).map(dot).collect::<Vec<f32>>());
    }
}
