//! A panic comes back with its place, and poisons all that depends on it.

use crate::app::every_device;
use crate::kernels::{POKE_LINE, add, double, one, poke};
use kernel_core::prelude::*;
use kernel_core::{FaultKind, Result};
use kernel_workspace::devices;

/// A buffer of four sevens, which a panic at `index` has poisoned.
pub fn poisoned(device: &Device, index: usize) -> Result<Buffer<u32>> {
    let mut buffer = device.upload(&[7; 4])?;
    device.dispatch(one(), poke(index, 1, &mut buffer))?;
    Ok(buffer)
}

#[test]
fn a_write_past_the_end_names_its_line_and_writes_nothing() -> Result<()> {
    for device in every_device() {
        let mut buffer = device.upload(&[7; 8])?;
        for (len, index) in [(8, 8), (8, u32::MAX as usize), (8, 1 << 30), (4, 4), (0, 0)] {
            device.dispatch(one(), poke(index, 1, buffer.slice_mut(..len)))?;
            let error = device.sync().unwrap_err();
            let fault = error.fault().unwrap();
            assert_eq!((fault.kind(), fault.kernel(), fault.line()), (FaultKind::BadIndex, "poke", POKE_LINE));
            assert!(error.to_string().contains(&format!("kernels.rs:{POKE_LINE}")), "{error}");
            assert!(error.to_string().contains(&format!("is {index}")), "{error}");
            assert_eq!(buffer.to_vec().unwrap_err(), error);
            buffer.clear_poison();
            assert_eq!(buffer.to_vec()?, [7; 8], "{device}");
        }
    }
    Ok(())
}

#[test]
fn a_zero_divisor_names_its_invocation() -> Result<()> {
    #[kernel(workgroup_size = 8)]
    fn invert(values: &mut [u32]) {
        values[global_id().x] = 100 / values[global_id().x];
    }
    for device in devices() {
        let mut values = device.upload(&(0..32).map(|at| u32::from(at != 21)).collect::<Vec<_>>())?;
        device.dispatch(Grid::covering(32), invert(&mut values))?;
        let error = values.to_vec().unwrap_err();
        let fault = error.fault().unwrap();
        assert_eq!(
            (fault.kind(), fault.workgroup(), fault.local_index()),
            (FaultKind::Panic, [2, 0, 0], 5),
            "{device}"
        );
        assert!(error.to_string().contains("divide by zero"), "{error}");
    }
    Ok(())
}

#[test]
fn each_panic_is_reported_once_and_in_order() -> Result<()> {
    for device in every_device() {
        let mut fine = device.zeros(1)?;
        let mut buffers = Vec::new();
        for index in [10, 20, 30] {
            buffers.push(poisoned(&device, index)?);
            (0..300).try_for_each(|_| device.dispatch(one(), poke(0, 5, &mut fine)))?;
        }
        assert_eq!(fine.to_vec()?, [5]);
        assert!(buffers[1].to_vec().unwrap_err().to_string().contains("is 20"));
        assert!(device.sync().unwrap_err().to_string().contains("is 10"));
        assert!(device.check().unwrap_err().to_string().contains("is 30"));
        device.sync()?;
        assert!(buffers.iter().all(|buffer| buffer.to_vec().is_err()), "poison outlasts the report on {device}");
    }
    Ok(())
}

#[test]
fn poison_flows_forward_and_only_forward() -> Result<()> {
    for device in devices() {
        let mut source = device.upload(&[1; 4])?;
        let [mut earlier, mut later, mut copied, mut last] = [(); 4].map(|()| device.zeros(4).unwrap());
        let input = device.upload(&[1; 2])?;
        device.dispatch(one(), double(&source, &mut earlier))?;
        device.dispatch(one(), double(&input, &mut source))?;
        device.dispatch(one(), double(&source, &mut later))?;
        device.copy(&later, &mut copied)?;
        device.dispatch(one(), double(copied.slice(..1), last.slice_mut(3..)))?;
        let error = source.to_vec().unwrap_err();
        for buffer in [&later, &copied, &last] {
            assert_eq!(buffer.slice(..1).to_vec().unwrap_err(), error, "{device}");
        }
        assert_eq!((earlier.to_vec()?, input.to_vec()?), (vec![2; 4], vec![1; 2]), "{device}");
        device.sync()?;
    }
    Ok(())
}

#[test]
fn only_overwriting_a_whole_buffer_cures_it() -> Result<()> {
    type Overwrite = fn(&Device, ViewMut<'_, u32>) -> Result<()>;
    let ways: [(Overwrite, u32); 4] = [
        (|device, mut to| device.write(&mut to, &[3; 4]).or_else(|_| device.write(to, &[3; 3])), 3),
        (|device, to| device.fill(to, 0), 0),
        (|device, to| device.fill(to, 3), 3),
        (|device, to| device.copy(&device.upload(&vec![3; to.len()])?, to), 3),
    ];
    for device in devices() {
        for (overwrite, value) in ways {
            let mut buffer = poisoned(&device, 4)?;
            overwrite(&device, buffer.slice_mut(1..))?;
            device.dispatch(one(), add(1, &mut buffer))?;
            assert!(buffer.to_vec().is_err(), "{device}");
            overwrite(&device, buffer.slice_mut(..))?;
            assert_eq!(buffer.to_vec()?, [value; 4], "{device}");
        }
    }
    Ok(())
}

#[test]
fn clearing_poison_keeps_its_place_in_line() -> Result<()> {
    for device in devices() {
        let mut buffer = poisoned(&device, 4)?;
        buffer.clear_poison();
        assert_eq!(buffer.to_vec()?, [7; 4], "{device}");
        assert!(device.sync().is_err(), "the panic is still reported");
        buffer.clear_poison();
        device.dispatch(one(), poke(4, 1, &mut buffer))?;
        assert!(buffer.to_vec().is_err(), "{device}");
    }
    Ok(())
}

#[test]
fn rare_panics_are_found_among_batches_in_flight() -> Result<()> {
    for device in devices() {
        let (mut random, mut healthy) = (fastrand::Rng::with_seed(5), device.zeros(1)?);
        for round in 0..60 {
            let mut outputs = Vec::new();
            for _ in 0..random.usize(1..12) {
                let index = if random.u8(..8) == 0 { 1 + round } else { 0 };
                let (output, _) = outputs.push_mut((device.zeros(1)?, index));
                device.dispatch(one(), poke(index, 3, output))?;
                match random.u8(..4) {
                    0 => device.flush()?,
                    1 => drop(healthy.to_vec_async()),
                    _ => device.dispatch(one(), poke(0, 1, &mut healthy))?,
                }
            }
            for (output, index) in outputs {
                assert_eq!(output.to_vec().ok(), (index == 0).then(|| vec![3]), "round {round} on {device}");
            }
            device.sync()?;
        }
    }
    Ok(())
}
