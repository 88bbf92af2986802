//! Scratch buffers are reused, and carry nothing over that matters.

use crate::kernels::{add, one, poke};
use kernel_core::Result;
use kernel_core::prelude::*;
use kernel_workspace::{devices, wgpu_gpus};

#[test]
#[cfg_attr(not(strict), ignore = "it needs a GPU")]
fn a_repeated_call_gets_the_same_buffers() -> Result<()> {
    for device in wgpu_gpus() {
        let call = || -> Result<_> {
            let buffers = [device.scratch::<u32>(1000)?, device.scratch(1000)?, device.scratch_zeros(3)?];
            Ok(buffers.map(|buffer| buffer.as_wgpu().unwrap().clone()))
        };
        let first = call()?;
        assert_ne!(first[0], first[1]);
        assert_eq!((call()?, call()?), (first.clone(), first.clone()));
        device.release_scratch();
        assert!(call()?.iter().all(|buffer| !first.contains(buffer)));
    }
    Ok(())
}

#[test]
fn zeroing_and_reuse_keep_their_place_in_line() -> Result<()> {
    for device in devices() {
        let mut out = device.zeros(4)?;
        for round in 0..4 {
            let mut scratch = device.scratch_zeros(10 - round)?;
            assert_eq!(scratch.len(), 10 - round);
            device.dispatch(one(), add(round as u32 + 1, &mut scratch))?;
            device.copy(scratch.slice(6..7), out.slice_mut(round..=round))?;
        }
        assert_eq!(out.to_vec()?, [1, 2, 3, 4], "{device}");
    }
    Ok(())
}

#[test]
fn poison_passes_through_a_scratch_buffer_but_not_through_the_pool() -> Result<()> {
    for device in devices() {
        let [mut bad, mut good] = [device.zeros(1)?, device.zeros(1)?];
        for (index, out) in [(9, &mut bad), (0, &mut good)] {
            let mut scratch = device.scratch(2)?;
            device.dispatch(one(), poke(index, 5, &mut scratch))?;
            device.copy(scratch.slice(..1), out)?;
        }
        assert_eq!(good.to_vec()?, [5], "{device}");
        assert!(bad.to_vec().is_err(), "{device}");
    }
    Ok(())
}
