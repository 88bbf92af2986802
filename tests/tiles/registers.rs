//! Loads, maps, reductions and stores, among ordinary kernel code.

use crate::{assert_same, on_each};
use kernel_core::prelude::*;
use kernel_core::tile::{Matrix, MatrixHost, MatrixMut, MatrixMutHost, Rows, Tile};

#[kernel(workgroup_size = invocations)]
fn medley(
    #[specialize] invocations: usize,
    input: Matrix<'_, i16>,
    line: &[i32],
    mut output: MatrixMut<'_, i32>,
    peaks: &mut [i32],
    count: &[AtomicU32],
) {
    let (top, left) = (workgroup_id().x * 64, 3);
    let mut tile = Tile::<i16, 64, 48>::load(input.batch(1), top, left).map(i32::from);
    for round in 0..output.rows() % 4 {
        tile = tile.map_at(|row, column, x| x + (row * round + column) as i32);
    }
    if count.len() > 1 {
        tile =
            tile.zip(Tile::repeat_row(line, left), |x, y| x - y).zip(Tile::repeat_column(line, top), |x, y| x + 2 * y);
    }
    let peak = tile.reduce_rows(i32::max).zip(Rows::from_fn(|row| row as i32), |peak, row| peak + row);
    peak.store(peaks, top);
    count[0].fetch_add(1, Relaxed);
    tile.zip_rows(peak, |x, peak| x - peak).store(&mut output, top, left);
}

#[test]
fn each_operation_matches_the_host() {
    on_each(|device, random| {
        for (invocations, rows, columns, is_transposed) in
            [(128, 70, 40, false), (64, 127, 60, true), (32, 2, 4, false)]
        {
            let input = Vec::from_iter((0..2 * rows * columns).map(|_| random.i16(..)));
            let line = Vec::from_iter((0..45).map(|_| random.i32(-999..999)));
            let element = |row: usize, column: usize| {
                let at = if is_transposed { column * rows + row } else { row * columns + column };
                let x = if column < columns { input[rows * columns + at].into() } else { 0 };
                let added: usize = (0..rows % 4).map(|round| row % 64 * round + column - 3).sum();
                x + added as i32 - line.get(column).unwrap_or(&0) + 2 * line.get(row).unwrap_or(&0)
            };
            let peaks = Vec::from_iter(
                (0..rows).map(|row| (3..51).map(|column| element(row, column)).max().unwrap() + row as i32 % 64),
            );
            let expected = |at: usize| match (at / columns, at % columns) {
                (row, column @ 3..51) => element(row, column) - peaks[row],
                _ => -7,
            };

            let (from, line) = (device.upload(&input)?, device.upload(&line)?);
            let (mut output, mut found, mut count) =
                (device.upload(&vec![-7; rows * columns])?, device.zeros(rows)?, device.zeros(2)?);
            let from = if is_transposed {
                MatrixHost::new(&from, columns, rows).transposed()
            } else {
                MatrixHost::new(&from, rows, columns)
            };
            let to = MatrixMutHost::new(&mut output, rows, columns);
            let launch = medley(invocations, from.batch(2, rows * columns), &line, to, &mut found, &mut count);
            device.dispatch(Grid::workgroups(rows.div_ceil(64)), launch)?;
            assert_same(&found.to_vec()?, &peaks);
            assert_same(&output.to_vec()?, &Vec::from_iter((0..rows * columns).map(expected)));
            assert_eq!(count.to_vec()?[0] as usize, invocations * rows.div_ceil(64));
        }
        Ok(())
    });
}

mod namesakes {
    //! A program's own items may have the names that tiles use, and so may its modules.

    use self::tile::{Factor, Matrix, Tile, pipeline};
    use kernel_core::prelude::*;

    #[device]
    mod tile {
        #[derive(Clone, Copy)]
        pub struct Tile(pub u32);
        pub type Matrix = [u32; 2];
        pub trait Factor {
            fn factor(self) -> u32;
        }
        impl Factor for Tile {
            fn factor(self) -> u32 {
                self.0
            }
        }
        pub fn pipeline(x: u32) -> u32 {
            x + 1
        }
    }

    #[device]
    fn twice<T: Factor>(it: T) -> Matrix {
        [it.factor(); 2]
    }

    #[kernel(workgroup_size = 1)]
    fn own_names(out: &mut [u32]) {
        out[0] = twice(Tile(pipeline(4)))[1] + tile::Tile(10).0;
    }

    #[test]
    fn they_stay_the_programs() -> kernel_core::Result<()> {
        let device = Device::cpu();
        let mut out = device.zeros(1)?;
        device.dispatch(Grid::workgroups(1), own_names(&mut out))?;
        assert_eq!(out.to_vec()?, [15]);
        Ok(())
    }
}
