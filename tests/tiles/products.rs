//! Pipelines and products, from windows and from gathers.

use crate::{assert_same, on_each};
use kernel_core::prelude::*;
use kernel_core::tile::{Matrix, MatrixHost, MatrixMut, MatrixMutHost, Tile, TileTarget, gather, pipeline};
use kernel_core::{FaultKind, Result};

#[kernel(
    workgroup_size = invocations,
    instances(<64, 64, 32>, <64, 48, 16>, <32, 16, 48>, <64, 80, 64>, <128, 32, 32>)
)]
pub fn multiply<const M: usize, const N: usize, const K: usize>(
    #[specialize] invocations: usize,
    a: Matrix<'_, f16>,
    b: Matrix<'_, f16>,
    mut c: MatrixMut<'_, f32>,
) {
    let (top, left) = (workgroup_id().y * M, workgroup_id().x * N);
    let mut sums = Tile::<f32, M, N>::zeros();
    let fetch = |step: usize| (a.window::<M, K>(top, step * K), b.window::<K, N>(step * K, left));
    pipeline(a.columns().div_ceil(K), fetch, |_, (a, b)| sums.add_product(a, b));
    sums.store(&mut c, top, left);
}

/// A matrix of small whole numbers, stored in a seeded way, with NaN all around it.
struct Stored {
    values: Vec<f16>,
    buffer: Buffer<f16>,
    shape: [usize; 2],
    offset: usize,
    stride: usize,
    is_transposed: bool,
}

impl Stored {
    fn new(device: &Device, random: &mut fastrand::Rng, shape: [usize; 2], is_aligned: bool) -> Result<Self> {
        let is_transposed = random.bool();
        let [rows, columns] = if is_transposed { [shape[1], shape[0]] } else { shape };
        let (offset, stride) = if is_aligned {
            (8, columns.next_multiple_of(8))
        } else {
            (random.usize(..3), columns + random.usize(..3))
        };
        let mut values = vec![f16::NAN; offset + rows * stride];
        (0..rows).for_each(|row| values[offset + row * stride..][..columns].fill_with(|| random.i8(-4..5).into()));
        Ok(Self { buffer: device.upload(&values)?, values, shape: [rows, columns], offset, stride, is_transposed })
    }

    fn at(&self, row: usize, column: usize) -> f32 {
        let (row, column) = if self.is_transposed { (column, row) } else { (row, column) };
        self.values[self.offset + row * self.stride + column].to_f32()
    }

    fn matrix(&self) -> MatrixHost<'_, f16> {
        let matrix =
            MatrixHost::new(self.buffer.slice(self.offset..), self.shape[0], self.shape[1]).stride(self.stride);
        if self.is_transposed { matrix.transposed() } else { matrix }
    }
}

#[test]
fn seeded_shapes_strides_and_orders() {
    let effort: usize = std::env::var("KERNEL_TEST_EFFORT").map_or(1, |times| times.parse().unwrap());
    on_each(|device, random| {
        for case in 0..10 * effort {
            let ([m, n, k], is_aligned) = ([90, 100, 330].map(|most| random.usize(..most)), case / 5 % 2 == 0);
            println!("case {case}: {m}×{n}×{k}");
            let (a, b) =
                (Stored::new(device, random, [m, k], is_aligned)?, Stored::new(device, random, [k, n], is_aligned)?);
            let mut c = device.upload(&vec![f32::NAN; m * n])?;
            let (a_matrix, b_matrix, sums) = (a.matrix(), b.matrix(), MatrixMutHost::new(&mut c, m, n));
            let ([rows, columns], launch) = match case % 5 {
                0 => ([64, 64], multiply::<64, 64, 32>(128, a_matrix, b_matrix, sums)),
                1 => ([64, 48], multiply::<64, 48, 16>(128, a_matrix, b_matrix, sums)),
                2 => ([32, 16], multiply::<32, 16, 48>(32, a_matrix, b_matrix, sums)),
                3 if device.info().limits.max_compute_workgroup_storage_size < 32 << 10 => continue,
                3 => ([64, 80], multiply::<64, 80, 64>(128, a_matrix, b_matrix, sums)),
                _ => ([128, 32], multiply::<128, 32, 32>(128, a_matrix, b_matrix, sums)),
            };
            device.dispatch(Grid::workgroups([n.div_ceil(columns), m.div_ceil(rows)]), launch)?;
            let sum = |at: usize| (0..k).map(|k| a.at(at / n, k) * b.at(k, at % n)).sum::<f32>();
            assert_same(&c.to_vec()?, &Vec::from_iter((0..m * n).map(sum)));
        }
        Ok(())
    });
}

/// `c += relu(rows of table · w) · w`, a few times over, with a gather, staged panels and a left factor in registers.
#[kernel(workgroup_size = 128)]
fn two_layers(rounds: usize, table: &[f16], starts: &[u32], w: Matrix<'_, f16>, mut c: MatrixMut<'_, f32>) {
    let at = |row: usize, column: usize| starts.get(row).map(|&start| start as usize + column);
    let (rows, w) = (gather::<_, 64, 32, _>(table, at).stage(), w.window::<32, 32>(0, 0).stage());
    let mut sums = Tile::<f32, 64, 32>::load(c.as_matrix(), 0, 0);
    for _ in 0..rounds {
        let mut hidden = Tile::<f32, 64, 32>::zeros();
        hidden.add_product(rows, w);
        sums.add_product(hidden.map(|x| f16::from_f32(x.max(0.0))), w.transposed());
    }
    sums.store(&mut c, 0, 0);
}

#[test]
fn a_gather_feeds_a_product_that_feeds_another() {
    on_each(|device, random| {
        let (table, w) = (
            Vec::from_iter((0..500).map(|_| f16::from(random.i8(-4..5)))),
            Stored::new(device, random, [32, 32], true)?,
        );
        // Half of the rows start at a whole run.
        let starts = Vec::from_iter((0..50).map(|row| random.u32(..=468) & if row % 2 == 0 { !7 } else { !0 }));
        let mut c = device.upload(&[1.0; 60 * 32])?;
        let (table_buffer, starts_buffer) = (device.upload(&table)?, device.upload(&starts)?);
        device.dispatch(
            Grid::workgroups(1),
            two_layers(3, &table_buffer, &starts_buffer, w.matrix(), MatrixMutHost::new(&mut c, 60, 32)),
        )?;
        let hidden = |start: u32, j: usize| {
            (0..32).map(|k| table[start as usize + k].to_f32() * w.at(k, j)).sum::<f32>().max(0.0)
        };
        let sum = |at: usize| {
            starts.get(at / 32).map_or(0.0, |&start| (0..32).map(|j| hidden(start, j) * w.at(at % 32, j)).sum())
        };
        assert_same(&c.to_vec()?, &Vec::from_iter((0..60 * 32).map(|at| 1.0 + 3.0 * sum(at))));

        let past_the_end = device.upload(&[469])?;
        let launch = two_layers(1, &table_buffer, &past_the_end, w.matrix(), MatrixMutHost::new(&mut c, 60, 32));
        let error = device.dispatch(Grid::workgroups(1), launch).and_then(|()| device.sync()).unwrap_err();
        assert_eq!(error.fault().map(|fault| fault.kind()), Some(FaultKind::Panic));
        assert!(error.to_string().contains("a gather reads 8 elements from index 493, but the len is 500"), "{error}");
        Ok(())
    });
}

#[test]
fn a_launch_that_cannot_hold_its_tiles_says_what_would_fit() -> Result<()> {
    let device = Device::cpu_with(kernel_workspace::tile_options(TileTarget::Plain))?;
    let (zeros, mut c) = (device.zeros::<f16>(16)?, device.zeros(16)?);
    let mut error = |invocations, rows| {
        let a = MatrixHost::new(&zeros, rows, 4);
        let launch = multiply::<64, 80, 64>(invocations, a, a, MatrixMutHost::new(&mut c, 4, 4));
        device.dispatch(Grid::workgroups(1), launch).unwrap_err().to_string()
    };
    for (error, expected) in [
        (error(96, 4), "128"),
        (error(128, 4), "so make them at most"),
        (error(128, 5), "is stored as 5×4 and needs 20 elements, but its view has 16"),
    ] {
        assert!(error.contains(expected), "{error}");
    }
    Ok(())
}
