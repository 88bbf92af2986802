//! Poison belongs to the memory, however many buffers or images stand for it.

use crate::app::{FULL, apps};
use crate::kernels::{double, one, poke};
use crate::panics::poisoned;
use kernel_core::prelude::*;
use kernel_core::{Image, Result, wgpu};
use kernel_workspace::wgpu_gpus;

#[test]
#[cfg_attr(not(strict), ignore = "it needs a GPU")]
fn a_later_wrapper_finds_the_poison_of_one_that_is_gone() -> Result<()> {
    for app in apps() {
        for waits in [false, true] {
            let (device, raw) = (&app.device, app.buffer(&[1, 2], FULL));
            device.dispatch(one(), poke(2, 0, &mut device.wrap(&raw)?))?;
            if waits {
                device.sync().unwrap_err();
                // This submit lets go of the first wrapper's bind group.
                device.sync()?;
            }
            assert!(device.wrap::<u32>(&raw)?.to_vec().is_err());
            device.fill(&mut device.wrap(&raw)?, 3u32)?;
            assert_eq!(device.wrap::<u32>(&raw)?.to_vec()?, [3, 3]);
        }
    }
    Ok(())
}

#[test]
#[cfg_attr(not(strict), ignore = "it needs a GPU")]
fn our_own_buffer_and_a_wrapper_of_it_share_their_poison() -> Result<()> {
    for device in wgpu_gpus() {
        let ours = poisoned(&device, 4)?;
        let mut wrapper = device.wrap::<u32>(ours.as_wgpu().unwrap())?;
        assert!(wrapper.to_vec().is_err());
        wrapper.clear_poison();
        assert_eq!(ours.to_vec()?, [7; 4]);
        device.dispatch(one(), poke(4, 0, &mut wrapper))?;
        assert!(ours.to_vec().is_err());
    }
    Ok(())
}

#[test]
#[cfg_attr(not(strict), ignore = "it needs a GPU")]
fn a_shorter_wrapper_cannot_cure_what_lies_past_its_end() -> Result<()> {
    for app in apps() {
        let (device, raw) = (&app.device, app.buffer(&[1; 4], FULL));
        let (mut words, mut triple) = (device.wrap::<u32>(&raw)?, device.wrap::<[u32; 3]>(&raw)?);
        device.dispatch(one(), poke(4, 0, &mut words))?;
        device.fill(&mut triple, [2; 3])?;
        assert!(words.to_vec().is_err());
        words.clear_poison();
        device.dispatch(one(), poke(3, 0, triple.slice_mut(..).cast()?))?;
        device.fill(&mut triple, [3; 3])?;
        assert_eq!(words.to_vec()?, [3, 3, 3, 1]);
    }
    Ok(())
}

#[test]
#[cfg_attr(not(strict), ignore = "it needs a GPU")]
fn poison_passes_in_order_between_two_devices_on_one_wgpu_device() -> Result<()> {
    for app in apps() {
        for second in [Device::from_wgpu(&app.gpu, &app.queue)?, app.device.isolated()?] {
            let (first, raw) = (&app.device, app.buffer(&[1], FULL));
            let (mut written, read) = (first.wrap::<u32>(&raw)?, second.wrap::<u32>(&raw)?);
            let [mut before, mut between, mut after] = [second.zeros(1)?, second.zeros(1)?, second.zeros(1)?];
            let derive = |to: &mut Buffer<u32>| second.dispatch(one(), double(&read, to)).and_then(|()| second.flush());
            derive(&mut before)?;
            first.dispatch(one(), poke(1, 0, &mut written)).and_then(|()| first.flush())?;
            derive(&mut between)?;
            first.write(&mut written, &[4]).and_then(|()| first.flush())?;
            derive(&mut after)?;
            second.sync().expect("the panic is the first device's to report");
            assert_eq!((before.to_vec()?, after.to_vec()?), (vec![2], vec![8]));
            assert_eq!(between.to_vec().unwrap_err().fault().unwrap().kernel(), "poke");
        }
    }
    Ok(())
}

#[test]
#[cfg_attr(not(strict), ignore = "it needs a GPU")]
fn every_wrapper_of_a_texture_shares_its_poison() -> Result<()> {
    #[kernel(workgroup_size = 1)]
    fn paint(x: usize, to: StorageTexture2d<u32>) {
        to.store([x, 0], [1; 4]);
    }
    #[kernel(workgroup_size = 1)]
    fn look(from: Texture2d<u32>, red: &mut u32) {
        *red = from.load([0, 0], 0)[0];
    }
    for device in wgpu_gpus() {
        let red = |image: &Image| {
            let mut red = device.zeros(1)?;
            device.dispatch(one(), look(image, &mut red)).and_then(|()| red.to_vec())
        };
        let ours = device.image(wgpu::TextureFormat::R32Uint, [1, 1], 1)?;
        let wrap = || device.wrap_texture(ours.as_wgpu().unwrap());
        device.dispatch(one(), paint(1, &wrap()?))?;
        assert!(red(&ours).is_err() && red(&wrap()?).is_err());
        wrap()?.clear_poison();
        assert_eq!(red(&ours)?, [0]);
    }
    Ok(())
}

/// A buffer that is remembered for its poison cannot be freed, so only those whose panic is unreported all are.
#[test]
#[cfg_attr(not(strict), ignore = "it needs a GPU")]
fn a_program_that_panics_into_ever_new_buffers_keeps_only_some() -> Result<()> {
    for app in apps() {
        let device = &app.device;
        let spoil = || {
            let raw = app.buffer(&[1], FULL);
            device.dispatch(one(), poke(1, 0, &mut device.wrap(&raw)?)).map(|()| raw)
        };
        let (unreported, reported) = (spoil()?, spoil()?);
        device.wrap::<u32>(&reported)?.to_vec().unwrap_err();
        for _ in 0..1100 {
            device.wrap::<u32>(&spoil()?)?.to_vec().unwrap_err();
        }
        assert!(device.wrap::<u32>(&unreported)?.to_vec().is_err());
        assert_eq!(device.wrap::<u32>(&reported)?.to_vec()?, [1]);
    }
    Ok(())
}
