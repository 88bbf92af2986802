//! Views of more than 4 GiB, which only CUDA has. Kernels make and check the data, which never comes to the host.

use kernel_core::prelude::*;
use kernel_core::{Error, Result};
use kernel_std::{Fifo, Matrix, conv1d, inclusive_sum, select_flagged, sort, sum, transpose};

const LEN: usize = u32::MAX as usize;

/// Sets each element to its index times `step`, plus `first`.
#[kernel(workgroup_size = 256)]
fn ramp(first: u32, step: u32, values: &mut [u32]) {
    let i = global_id().x;
    if let Some(value) = values.get_mut(i) {
        *value = (i as u32).wrapping_mul(step).wrapping_add(first);
    }
}

/// Panics unless `values` is a matrix whose elements are `first + row * steps[0] + column * steps[1]`.
#[kernel(workgroup_size = 256)]
fn expect(first: u32, steps: [u32; 2], columns: usize, values: &[u32]) {
    let i = global_id().x;
    if let Some(&value) = values.get(i) {
        let (row, column) = ((i / columns) as u32, (i % columns) as u32);
        assert_eq!(value, first.wrapping_add(row.wrapping_mul(steps[0])).wrapping_add(column.wrapping_mul(steps[1])));
    }
}

#[kernel(workgroup_size = 1)]
fn last_of_triples(triples: &[[u32; 3]], last: &mut u32) {
    *last = triples[triples.len() - 1][2];
}

#[kernel(workgroup_size = 1)]
fn first_byte(bytes: &[u8], first: &mut u8) {
    *first = bytes[0];
}

#[test]
#[ignore = "it needs an NVIDIA card with 50 GiB"]
fn a_view_holds_all_the_words_that_32_bits_can_count() -> Result<()> {
    let device = Device::cuda()?;
    let (mut input, mut output, mut word) = (device.zeros(LEN + 1)?, device.zeros(LEN)?, device.zeros(1)?);
    let (all, too_long) = (Grid::covering(LEN), |result| matches!(result, Err(Error::Limit { .. })));
    assert!(too_long(device.dispatch(all, ramp(0, 1, &mut input))));
    let mut input = input.slice_mut(..LEN);

    device.fill(&mut input, 3u32)?;
    inclusive_sum(&device, &input, &mut output)?;
    device.dispatch(all, expect(3, [0, 3], LEN, &output))?;
    sum(&device, &input, &mut word)?;
    assert_eq!(word.to_vec()?, [u32::MAX.wrapping_mul(3)]);

    // The first flag is zero, and no other.
    device.dispatch(all, ramp(0, 1, &mut input))?;
    select_flagged(&device, &input, &input, &mut output, &mut word)?;
    device.dispatch(all, expect(1, [0, 1], LEN, output.slice(..LEN - 1)))?;
    assert_eq!(word.to_vec()?, [u32::MAX - 1]);
    device.dispatch(Grid::workgroups(1), last_of_triples(input.slice(..).cast()?, &mut word))?;
    assert_eq!(word.to_vec()?, [u32::MAX - 1]);

    // 65,535 × 65,537 is 2^32 − 1.
    transpose(&device, Matrix::new(&input, 65_535, 65_537), Matrix::new(&mut output, 65_537, 65_535))?;
    device.dispatch(all, expect(0, [1, 65_537], 65_535, &output))?;
    device.sync()?;

    let bytes = input.slice(..1 << 30).cast()?;
    assert!(too_long(device.dispatch(Grid::workgroups(1), first_byte(bytes, &mut device.zeros(1)?))));
    assert!(too_long(sort(&device, output.slice_mut(..1 << 30))));
    assert!(too_long(Fifo::<[u32; 2]>::new(&device, 1 << 30).map(drop)));
    let (signal, taps) = (input.slice(..).cast::<f32>()?, device.upload(&[1.0])?);
    assert!(too_long(conv1d(&device, signal, &taps, output.slice_mut(..).cast()?)));
    Ok(())
}
