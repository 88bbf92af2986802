//! Software drivers with known faults give a right answer or an `Err`.

use crate::child::{run, setting};
use crate::kernels::one;
use kernel_core::prelude::*;
use kernel_core::{Adapter, MatrixShape, Result};
use kernel_workspace::{can_be_tested, devices, wgpu_gpus};

#[kernel(workgroup_size = lanes)]
fn square(#[specialize] lanes: usize, factor: &[f16], product: &mut [f32]) {
    if subgroup::id() == 0 {
        let (a, b) = (cooperative::A::<f16, 8, 8>::load(factor, 8), cooperative::B::<f16, 8, 8>::load(factor, 8));
        cooperative::mul_add(a, b, cooperative::Accumulator::<f32, 8, 8>::zero()).store(product, 8);
    }
}

#[kernel(workgroup_size = 1)]
fn mix(rounds: u32, state: &mut u32) {
    for round in 0..rounds {
        *state = state.wrapping_mul(31) ^ round;
    }
}

fn assert_mixes(device: &Device, rounds: u32) -> Result<()> {
    let mut state = device.upload(&[1])?;
    device.dispatch(one(), mix(rounds, &mut state))?;
    assert_eq!(state.to_vec()?, [(0..rounds).fold(1u32, |state, round| state.wrapping_mul(31) ^ round)], "{device}");
    Ok(())
}

#[test]
#[cfg_attr(not(strict), ignore = "it needs a GPU")]
fn lavapipe_offers_only_what_works_at_each_vector_width() -> Result<()> {
    if setting().is_none() {
        for width in ["128", "256", "512"] {
            let test = "drivers::lavapipe_offers_only_what_works_at_each_vector_width";
            run(test, "open", &[("LP_NATIVE_VECTOR_WIDTH", width)]);
        }
        return Ok(());
    }
    for device in wgpu_gpus() {
        assert_mixes(&device, 10)?;
        if device.info().matrix_shapes.contains(&MatrixShape::new([8; 3], true, false)) {
            let (twos, mut product) = (device.upload(&[f16::from_f32(2.0); 64])?, device.zeros(64)?);
            device.dispatch(one(), square(device.info().subgroup_sizes.unwrap().1, &twos, &mut product))?;
            assert_eq!(product.to_vec()?, [32.0; 64], "{device}");
        }
    }
    Ok(())
}

#[test]
fn a_driver_that_cuts_loops_short_is_caught() -> Result<()> {
    devices().iter().try_for_each(|device| assert_mixes(device, 1_000_000))?;
    for adapter in Adapter::all()?.iter().filter(|adapter| adapter.defect().is_some() && can_be_tested(adapter)) {
        let device = adapter.open()?;
        assert_mixes(&device, 1000)?;
        if let Err(error) = assert_mixes(&device, 1_000_000) {
            assert!(error.to_string().contains("cut the kernel's loops short"), "{error}");
            println!("{adapter}: {error}");
        }
    }
    Ok(())
}
