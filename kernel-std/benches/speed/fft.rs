//! Fourier transforms, beside cuFFT.

use crate::harness::{Bench, Work, small_floats};
use crate::scan::measure;
use kernel_core::Result;
use kernel_std::{Matrix, fft, fft2, rfft};
use std::f64::consts::TAU;

#[derive(Clone, Copy, PartialEq)]
enum Transform {
    Rows,
    RealRows,
    Plane,
}

pub fn run(bench: &mut Bench) -> Result<()> {
    for (name, transform, sides) in [
        ("FFT 4096 rows of 4096", Transform::Rows, [4096, 4096]),
        ("FFT 4096 real rows of 4096", Transform::RealRows, [4096, 4096]),
        ("FFT 4096×4096", Transform::Plane, [4096, 4096]),
        ("FFT 1080×1920", Transform::Plane, [1080, 1920]),
    ] {
        if bench.wants(name) {
            case(bench, name, transform, sides.map(|side| bench.side(side)))?;
        }
    }
    Ok(())
}

/// Point `k` of the transform of each row of `len` values.
fn dots(values: &[[f32; 2]], len: usize, k: usize) -> impl Iterator<Item = [f64; 2]> {
    let roots = Vec::from_iter((0..len).map(|j| (-TAU * (j * k % len) as f64 / len as f64).sin_cos()));
    values.chunks(len).map(move |row| {
        let terms = row.iter().map(|point| point.map(f64::from)).zip(&roots);
        terms.fold([0.0; 2], |[a, b], ([x, y], (sine, cosine))| [a + x * cosine - y * sine, b + x * sine + y * cosine])
    })
}

/// Three columns of the result are checked against the definition, and the whole by Parseval's theorem.
fn case(bench: &mut Bench, name: &str, transform: Transform, [rows, len]: [usize; 2]) -> Result<()> {
    let (device, is_real) = (bench.device.clone(), transform == Transform::RealRows);
    let parts = Vec::from_iter(small_floats(2 * rows * len, 7).into_iter().map(|part| part + 0.5));
    let signal = Vec::from_iter(parts.as_chunks::<2>().0.iter().map(|&[x, y]| [x, if is_real { 0.0 } else { y }]));
    let (complex, real) = (device.upload(&signal)?, device.upload(&Vec::from_iter(signal.iter().map(|it| it[0])))?);
    let (columns, points) =
        (if is_real { len / 2 + 1 } else { len }, if transform == Transform::Plane { rows * len } else { len });
    let energy = |values: &[[f32; 2]]| values.as_flattened().iter().map(|&part| f64::from(part).powi(2)).sum::<f64>();
    let (total, tolerance) = (energy(&signal) * points as f64, 2e-5 * (points as f64).sqrt());
    let expected = [1, len / 3, len / 2 - 1].map(|k| {
        let column = Vec::from_iter(dots(&signal, len, k));
        let rounded = Vec::from_iter(column.iter().map(|point| point.map(|part| part as f32)));
        (
            k,
            if transform == Transform::Plane {
                Vec::from_iter((0..rows).flat_map(|row| dots(&rounded, rows, row)))
            } else {
                column
            },
        )
    });
    measure(
        bench,
        (name, Work::Bytes(rows * (8 * columns + len * if is_real { 4 } else { 8 })), &format!("cu{name}")),
        |device| device.zeros(rows * columns),
        |device, output| {
            let output = Matrix::new(output, rows, columns);
            match transform {
                Transform::Rows => fft(device, Matrix::new(&complex, rows, len), output),
                Transform::RealRows => rfft(device, Matrix::new(&real, rows, len), output),
                Transform::Plane => fft2(device, Matrix::new(&complex, rows, len), output),
            }
        },
        |_, output| {
            let found = output.to_vec()?;
            let is_close = |found: [f32; 2], exact: &[f64; 2]| {
                (0..2).all(|it| (f64::from(found[it]) - exact[it]).abs() < tolerance)
            };
            let agrees = expected
                .iter()
                .all(|(k, column)| found.chunks(columns).zip(column).all(|(row, exact)| is_close(row[*k], exact)));
            // A real row's spectrum leaves out the mirror images of all but its first and last point.
            let mirrored: f64 = found.chunks(columns).filter(|_| is_real).map(|row| energy(&row[1..len / 2])).sum();
            Ok(agrees && ((energy(&found) + mirrored) / total - 1.0).abs() < 1e-5)
        },
    )
}
