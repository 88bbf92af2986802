//! Views start anywhere, may be empty, and may share a buffer.

use crate::app::{every_device, limited};
use crate::kernels::{add, counting, double, one};
use kernel_core::prelude::*;
use kernel_core::{Error, Result, wgpu};
use kernel_workspace::devices;
use std::panic::{AssertUnwindSafe, catch_unwind};

#[kernel(workgroup_size = 1)]
fn measure(input: &[u32], out: &mut u32) {
    *out = input.len() as u32 + 7;
}

#[test]
fn an_empty_input_has_length_zero() -> Result<()> {
    for device in every_device() {
        let (mut empty, full, mut out) = (device.upload(&[])?, device.zeros(64)?, device.zeros(1)?);
        device.dispatch(one(), add(1, &mut empty))?;
        assert_eq!(empty.to_vec()?, []);
        for input in [empty.slice(..), full.slice(..0), full.slice(3..3), full.slice(64..)] {
            device.write(&mut out, &[0])?;
            device.dispatch(one(), measure(input, &mut out))?;
            assert_eq!((out.to_vec()?, input.to_vec()?), (vec![7], vec![]), "{device}");
        }
    }
    Ok(())
}

#[test]
fn a_view_starts_at_its_first_element_and_leaves_the_rest() -> Result<()> {
    for device in every_device() {
        for range in [3..8, 0..1, 4..68, 63..130, 64..65, 199..200] {
            let (mut values, mut len) = (device.upload(&counting(200))?, device.zeros(1)?);
            device.dispatch(Grid::covering(200), add(1000, values.slice_mut(range.clone())))?;
            device.dispatch(one(), measure(values.slice(range.clone()), &mut len))?;
            let expected: Vec<_> = (0..200).map(|at| at as u32 + 1000 * u32::from(range.contains(&at))).collect();
            assert_eq!(values.to_vec()?, expected, "{range:?} on {device}");
            assert_eq!(values.slice(range.clone()).to_vec()?, expected[range.clone()]);
            assert_eq!(len.to_vec()?, [range.len() as u32 + 7]);
        }
    }
    Ok(())
}

#[test]
fn narrow_and_wide_elements_touch_no_neighbour() -> Result<()> {
    #[kernel(workgroup_size = 16)]
    fn bump(bytes: &mut [u8], quads: &mut [[u32; 4]]) {
        let i = local_index();
        if i < bytes.len() {
            bytes[i] += 100;
        }
        if i < quads.len() {
            quads[i] = quads[i].map(|word| word + 100);
        }
    }
    for device in devices() {
        for start in 0..6 {
            let (mut bytes, mut words) = (device.upload(&[1u8; 15])?, device.upload(&[1u32; 15])?);
            device
                .dispatch(one(), bump(bytes.slice_mut(start..start + 8), words.slice_mut(start..start + 8).cast()?))?;
            let expected: Vec<u8> = (0..15).map(|at| if (start..start + 8).contains(&at) { 101 } else { 1 }).collect();
            assert_eq!(bytes.to_vec()?, expected, "{start} on {device}");
            assert_eq!(bytes.slice(start + 7..).to_vec()?, expected[start + 7..]);
            assert_eq!(words.to_vec()?, expected.into_iter().map(u32::from).collect::<Vec<_>>());
        }
    }
    Ok(())
}

#[test]
fn one_half_of_a_buffer_is_read_while_the_other_is_written() -> Result<()> {
    for device in every_device() {
        let mut values = device.upload(&counting(128))?;
        let (first, second) = values.split_at_mut(64);
        device.dispatch(Grid::covering(64), double(first, second))?;
        assert_eq!(values.slice(127..).to_vec()?, [126], "{device}");
        let (first, second) = values.split_at_mut(3);
        device.dispatch(one(), double(second.slice(122..), first))?;
        assert_eq!(values.slice(..4).to_vec()?, [244, 248, 252, 3], "{device}");
    }
    Ok(())
}

#[test]
fn one_buffer_may_be_both_inputs() -> Result<()> {
    #[kernel(workgroup_size = 3)]
    fn sum(a: &[u32], b: &[u32], out: &mut [u32]) {
        out[local_index()] = a[local_index()] + b[local_index()];
    }
    for device in every_device() {
        let (a, b, mut out) = (device.upload(&[1, 2, 3, 4])?, device.upload(&[10, 20, 30])?, device.zeros(3)?);
        for (b, expected) in [(a.slice(..), [2, 4, 6]), (b.slice(..), [11, 22, 33]), (a.slice(1..), [3, 5, 7])] {
            device.dispatch(one(), sum(&a, b, &mut out))?;
            assert_eq!(out.to_vec()?, expected, "{device}");
        }
    }
    Ok(())
}

#[test]
fn a_buffer_larger_than_a_binding_is_used_through_views() -> Result<()> {
    const LEN: usize = 400_001;
    for device in limited(wgpu::Limits { max_storage_buffer_binding_size: 1200 << 10, ..Default::default() }) {
        let mut values = device.upload(&counting(LEN))?;
        for start in (0..LEN).step_by(150_001) {
            device.dispatch(Grid::covering(150_001), add(5, values.slice_mut(start..LEN.min(start + 150_001))))?;
        }
        device.dispatch(one(), add(1, values.slice_mut(LEN..)))?;
        assert!(values.to_vec()? == counting(LEN + 5)[5..], "{device}");
        device.fill(values.slice_mut(1..).cast()?, [1u32, 2, 3, 4, 5])?;
        assert!(values.slice(1..).to_vec()? == [1, 2, 3, 4, 5].repeat(LEN / 5), "{device}");
        let (from, mut to) = values.split_at_mut(LEN - 2);
        device.copy(from.slice(..2), to.slice_mut(..))?;
        assert_eq!(values.slice(LEN - 3..).to_vec()?, [3, 5, 1], "{device}");
    }
    Ok(())
}

#[test]
fn a_cast_keeps_the_bytes_or_says_why_it_cannot() -> Result<()> {
    for device in devices() {
        let bytes = device.upload(&[1u8, 0, 0, 0, 0, 0, 128, 63, 9])?;
        assert_eq!(bytes.slice(..8).cast::<u32>()?.to_vec()?, [1, 0x3f80_0000]);
        assert_eq!(bytes.slice(4..8).cast::<f32>()?.to_vec()?, [1.0]);
        for (range, reason) in [(0..9, "whole number"), (1..9, "multiple of 4")] {
            let result = bytes.slice(range).cast::<u32>();
            assert!(matches!(result, Err(Error::InvalidArgument(why)) if why.contains(reason)));
        }
    }
    Ok(())
}

#[test]
fn a_bad_range_panics_as_for_a_slice() -> Result<()> {
    let buffer = Device::cpu().upload(&counting(4))?;
    assert_eq!(buffer.slice(1..).slice(1..=2).to_vec()?, [2, 3]);
    for (start, end) in [(0, 5), (3, 2), (5, 5), (0, usize::MAX)] {
        assert!(catch_unwind(AssertUnwindSafe(|| buffer.slice(start..end).len())).is_err());
    }
    assert!(catch_unwind(AssertUnwindSafe(|| buffer.slice(..2).slice(..3).len())).is_err());
    Ok(())
}
