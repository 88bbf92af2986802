//! Transposes of as many bytes as the copy moves.

use crate::harness::{Bench, COPY, Work, random_words};
use kernel_core::Result;
use kernel_core::prelude::*;
use kernel_std::{Matrix, transpose};

type Case = fn(&mut Bench, &str, [usize; 2], usize, &str) -> Result<()>;

pub fn run(bench: &mut Bench) -> Result<()> {
    let side = bench.side(8192);
    let aligned = format!("transpose {side}×{side}, 4 bytes");
    let cases: [(Case, _, _, _); 7] = [
        (case::<u32>, 4, [side, side], 0),
        (case::<u32>, 4, [side - 1, side + 1], 0),
        (case::<u32>, 4, [side, side], 1),
        (case::<u16>, 2, [side, 2 * side], 0),
        (case::<[u32; 2]>, 8, [side, side / 2], 0),
        (case::<[u32; 4]>, 16, [side / 2, side / 2], 0),
        (case::<u32>, 4, [side * side / 8, 8], 0),
    ];
    for (case, bytes, [rows, columns], offset) in cases {
        let suffix = if offset > 0 { ", offset 1" } else { "" };
        let name = format!("transpose {rows}×{columns}, {bytes} bytes{suffix}");
        let against = if offset > 0 || rows % 4 != 0 { &aligned } else { COPY };
        if bench.wants(&name) {
            case(bench, &name, [rows, columns], offset, against)?;
        }
    }
    Ok(())
}

pub fn case<T: Pod + PartialEq>(
    bench: &mut Bench,
    name: &str,
    [rows, columns]: [usize; 2],
    offset: usize,
    against: &str,
) -> Result<()> {
    let (device, len) = (bench.device.clone(), rows * columns);
    let words = random_words((offset + len) * size_of::<T>() / 4, 2);
    let values: &[T] = bytemuck::cast_slice(&words);
    let from = device.upload(values)?;
    let mut to = device.zeros::<T>(offset + len)?;
    let from = Matrix::new(from.slice(offset..), rows, columns);
    let time = bench.time(|| transpose(&device, from, Matrix::new(to.slice_mut(offset..), columns, rows)))?;
    let found = to.slice(offset..).to_vec()?;
    // In strips, so that the host's cache keeps up.
    let strip_is_right = |top: usize| {
        let is_right = |row, column| found[column * rows + row] == values[offset + row * columns + column];
        (0..columns).all(|column| (top..rows.min(top + 8)).all(|row| is_right(row, column)))
    };
    bench.report(name, time, Work::Bytes(2 * len * size_of::<T>()), against, (0..rows).step_by(8).all(strip_is_right))
}
