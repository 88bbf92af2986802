//! The softmax of each row of a matrix in one kernel, made of kernel-std's workgroup reductions.
//!
//! ```text
//! cargo run --release --example softmax
//! ```

use kernel_core::Result;
use kernel_core::prelude::*;
use kernel_std::blocks::Workgroup;
use kernel_std::{Max, Sum};

#[device]
const GROUP: usize = 128;

/// One workgroup for each row. Taking away the row's greatest score keeps `exp` from overflowing.
#[kernel(workgroup_size = GROUP)]
fn softmax_rows(columns: usize, scores: &[f32], probabilities: &mut [f32]) {
    let start = workgroup_id().x * columns;
    let (row, out) = (&scores[start..][..columns], &mut probabilities[start..][..columns]);
    let mine = || (local_index()..columns).step_by(GROUP);
    let mut workgroup = Workgroup::<f32, GROUP>::new();

    let greatest = workgroup.reduce(mine().map(|column| row[column]).fold(f32::MIN, f32::max), Max);
    let total = workgroup.reduce(mine().map(|column| (row[column] - greatest).exp()).sum::<f32>(), Sum);
    for column in mine() {
        out[column] = (row[column] - greatest).exp() / total;
    }
}

/// The softmax of each whole row of `columns` scores.
pub fn softmax(device: &Device, scores: &[f32], columns: usize) -> Result<Vec<f32>> {
    let rows = scores.len() / columns;
    let (scores, mut probabilities) = (device.upload(scores)?, device.zeros(rows * columns)?);
    device.dispatch(Grid::workgroups(rows), softmax_rows(columns, &scores, &mut probabilities))?;
    probabilities.to_vec()
}

/// The greatest difference between these probabilities and the host's, as a share of the greatest in their row.
pub fn worst_error(scores: &[f32], probabilities: &[f32], columns: usize) -> f64 {
    let errors = scores.chunks(columns).zip(probabilities.chunks(columns)).flat_map(|(row, found)| {
        let greatest = row.iter().copied().fold(f32::MIN, f32::max);
        let weights = row.iter().map(move |&score| (f64::from(score) - f64::from(greatest)).exp());
        let total: f64 = weights.clone().sum();
        weights.zip(found).map(move |(weight, &found)| (f64::from(found) * total - weight).abs())
    });
    errors.max_by(f64::total_cmp).unwrap_or(0.0)
}

fn main() -> Result<()> {
    let device = Device::new()?;
    println!("softmax of [1, 2, 3] is {:?}", softmax(&device, &[1.0, 2.0, 3.0], 3)?);

    let (rows, columns, mut random) = (512, 1000, fastrand::Rng::with_seed(1));
    let scores: Vec<_> = (0..rows * columns).map(|_| 1000.0 + 20.0 * random.f32()).collect();
    let error = worst_error(&scores, &softmax(&device, &scores, columns)?, columns);
    println!("{rows}×{columns} on {device}: the worst error is {error:.1e}");
    assert!(error < 1e-5);
    Ok(())
}
