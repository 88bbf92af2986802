//! Writes, fills and copies touch what they name, in order with launches.

use crate::app::every_device;
use crate::kernels::{add, counting, one};
use kernel_core::prelude::*;
use kernel_core::{Error, Result};
use kernel_workspace::{devices, gpus_with};

#[test]
fn a_write_does_not_overtake_a_queued_launch() -> Result<()> {
    for device in every_device() {
        for len in [1, 10_000] {
            let (mut values, mut before) = (device.zeros(len)?, device.zeros(len)?);
            device.dispatch(Grid::covering(len), add(1, &mut values))?;
            device.copy(&values, &mut before)?;
            device.write(&mut values, &vec![10; len])?;
            device.dispatch(Grid::covering(len), add(2, &mut values))?;
            assert_eq!((before.to_vec()?, values.to_vec()?), (vec![1; len], vec![12; len]), "{device}");
        }
    }
    Ok(())
}

#[test]
fn random_transfers_of_bytes_match_a_vec() -> Result<()> {
    const LEN: usize = 61;
    for device in every_device() {
        let mut random = fastrand::Rng::with_seed(1);
        let pattern: Vec<u8> = (0..LEN as u8).collect();
        let (other, mut buffer, mut model) = (device.upload(&pattern)?, device.zeros::<u8>(LEN)?, vec![0; LEN]);
        for step in 0..300 {
            let grain = [1, 4][random.usize(..2)];
            let len = random.usize(..=30 / grain) * grain;
            let start = if random.u8(..4) == 0 { LEN - len } else { random.usize(..=(LEN - len) / grain) * grain };
            let (to, from) = (start..start + len, random.usize(..=(LEN - len) / grain) * grain);
            match random.u8(..5) {
                0 => {
                    random.fill(&mut model[to.clone()]);
                    device.write(buffer.slice_mut(to.clone()), &model[to])?;
                }
                1 => {
                    let byte = [0, random.u8(..)][random.usize(..2)];
                    model[to.clone()].fill(byte);
                    device.fill(buffer.slice_mut(to), byte)?;
                }
                2 => {
                    let (to, pixel) = (start..start + len / 3 * 3, [1, 2, random.u8(..)]);
                    model[to.clone()].copy_from_slice(&pixel.repeat(len / 3));
                    device.fill(buffer.slice_mut(to).cast()?, pixel)?;
                }
                3 if from + len <= start => {
                    model.copy_within(from..from + len, start);
                    let (before, mut after) = buffer.split_at_mut(start);
                    device.copy(before.slice(from..from + len), after.slice_mut(..len))?;
                }
                _ => {
                    model[to.clone()].copy_from_slice(&pattern[from..from + len]);
                    device.copy(other.slice(from..from + len), buffer.slice_mut(to))?;
                }
            }
            if step % 3 == 0 {
                assert_eq!(buffer.to_vec()?, model, "step {step} on {device}");
            }
        }
    }
    Ok(())
}

#[test]
fn a_fill_repeats_an_element_of_any_size() -> Result<()> {
    for device in devices() {
        let (mut halves, mut floats, mut rows) = (device.zeros(7)?, device.zeros(3)?, device.zeros(3)?);
        device.fill(halves.slice_mut(2..6), 0x0102u16)?;
        device.fill(&mut floats, -0.0f32)?;
        device.fill(rows.slice_mut(1..), [1u32, 2, 3])?;
        assert_eq!(halves.to_vec()?, [0, 0, 0x0102, 0x0102, 0x0102, 0x0102, 0], "{device}");
        assert_eq!(floats.slice(..).cast::<u32>()?.to_vec()?, [1 << 31; 3]);
        assert_eq!(rows.to_vec()?, [[0; 3], [1, 2, 3], [1, 2, 3]]);
    }
    Ok(())
}

#[test]
fn a_write_larger_than_its_staging_arrives_whole() -> Result<()> {
    let bytes = bytemuck::cast_slice::<u32, u8>(&counting(1001)).repeat(9000);
    for device in devices() {
        assert!(device.upload(&bytes[1..])?.to_vec()? == bytes[1..], "{device}");
    }
    Ok(())
}

#[test]
fn lengths_that_differ_are_both_named_and_nothing_is_written() -> Result<()> {
    for device in devices() {
        let (three, mut two) = (device.zeros(3)?, device.upload(&[8, 9])?);
        for result in [device.write(&mut two, &[1, 2, 3]), device.copy(&three, &mut two)] {
            let error = result.unwrap_err();
            assert!(matches!(error, Error::ShapeMismatch { .. }));
            assert!(error.to_string().contains("has 3") && error.to_string().contains("has 2"), "{error}");
        }
        device.dispatch(one(), add(1, &mut two))?;
        assert_eq!(two.to_vec()?, [9, 10]);
    }
    Ok(())
}

#[test]
fn a_fill_of_words_stops_at_both_ends_of_its_view() -> Result<()> {
    for device in every_device() {
        for (word, start) in [(0, 0), (0, 1), (7, 3), (7, 4)] {
            for len in [1, 3, 4, 5, 256, 257] {
                let (mut buffer, mut model) = (device.upload(&[9u32; 264])?, [9; 264]);
                device.fill(buffer.slice_mut(start..start + len), word)?;
                model[start..start + len].fill(word);
                assert_eq!(buffer.to_vec()?, model, "{len} from {start} on {device}");
            }
        }
    }
    Ok(())
}

#[test]
#[cfg_attr(not(strict), ignore = "it needs a GPU")]
fn only_a_large_clearing_leaves_the_compute_pass() -> Result<()> {
    for device in
        gpus_with(kernel_core::wgpu::Features::TIMESTAMP_QUERY).into_iter().filter(|it| it.as_wgpu().is_some())
    {
        for (len, kernels) in [(1000, 1), (2 << 20, 0)] {
            let mut words = device.zeros(len)?;
            device.fill(words.slice_mut(len - 2..), [1u32; 3])?;
            assert_eq!(device.profile(|| device.fill(&mut words, [0; 3]))?.len(), kernels);
            assert_eq!(words.slice(len - 2..).to_vec()?, [[0; 3]; 2]);
        }
    }
    Ok(())
}
