//! Work that wgpu reports as done, but that did not run or whose end went unheard, never reads as `Ok`.

use crate::app::{FULL, apps};
use crate::kernels::{add, double, one, poke};
use futures::executor::block_on;
use kernel_core::prelude::*;
use kernel_core::{Error, Result, wgpu};
use kernel_workspace::adapters;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, mpsc};

fn encoder(device: &Device) -> wgpu::CommandEncoder {
    device.as_wgpu().unwrap().0.create_command_encoder(&Default::default())
}

#[test]
#[cfg_attr(not(strict), ignore = "it needs a GPU")]
fn counting_passes_raises_no_false_alarm() -> Result<()> {
    for adapter in adapters() {
        let device = adapter.open_aborting("double")?;
        let (other, mut values, count) = (device.isolated()?, device.zeros(1)?, device.upload(&[1])?);
        let mut encoders = [(); 3].map(|()| encoder(&device));
        for encoder in &mut encoders {
            device.record(encoder, |frame| frame.dispatch(one(), add(1000, &mut values)))?;
        }
        (0..600).try_for_each(|_| device.dispatch(one(), add(1, &mut values)))?;
        assert_eq!(other.upload(&[5u32])?.to_vec()?, [5]);
        let [first, dropped, last] = encoders;
        device.as_wgpu().unwrap().1.submit([last.finish(), first.finish()]);
        drop(dropped);
        device.dispatch_indirect(IndirectGrid::workgroups(&count), add(1, &mut values))?;
        device.sync()?;
        assert_eq!(values.to_vec()?, [2601]);
    }
    Ok(())
}

#[test]
#[cfg_attr(not(strict), ignore = "it needs a GPU")]
fn a_pass_that_the_driver_aborts_loses_the_device() -> Result<()> {
    for (adapter, way) in adapters().iter().flat_map(|adapter| (0..3).map(move |way| (adapter, way))) {
        let device = adapter.open_aborting("double")?;
        let (from, mut to, mut later) = (device.upload(&[1])?, device.zeros(1)?, device.zeros(1)?);
        assert_eq!(to.to_vec()?, [0]);
        let read = if way == 0 {
            let mut encoder = encoder(&device);
            device.record(&mut encoder, |frame| frame.dispatch(one(), double(&from, &mut to)))?;
            device.as_wgpu().unwrap().1.submit([encoder.finish()]);
            to.to_vec()
        } else {
            // The copy and the pass after it run, as they would on Metal.
            device.dispatch(one(), double(&from, &mut to))?;
            device.copy(&to, &mut later)?;
            device.dispatch(one(), add(1, &mut later))?;
            if way == 1 { later.to_vec() } else { block_on(later.to_vec_async()) }
        };
        assert!(matches!(&read, Err(Error::DeviceLost(why)) if why.contains("aborted")), "{read:?}");
    }
    Ok(())
}

#[test]
#[cfg_attr(not(strict), ignore = "it needs a GPU")]
fn a_recording_whose_submit_wgpu_refuses_poisons_what_it_would_write() -> Result<()> {
    for app in apps() {
        app.gpu.on_uncaptured_error(Arc::new(|_| {}));
        let (device, raw) = (&app.device, app.buffer(&[1], FULL));
        let (mut out, mut encoder) = (device.upload(&[5])?, app.encoder());
        device.record(&mut encoder, |frame| frame.dispatch(one(), double(&device.wrap(&raw)?, &mut out)))?;
        let commands = encoder.finish();
        raw.destroy();
        app.queue.submit([commands]);
        let read = out.to_vec();
        assert!(matches!(read, Err(Error::Backend(_))), "{read:?}");
    }
    Ok(())
}

#[test]
#[cfg_attr(not(strict), ignore = "it needs a GPU")]
fn a_panic_in_an_apps_callback_hides_no_panic_of_a_kernel() -> Result<()> {
    for (app, recorded) in [false, true].into_iter().flat_map(|recorded| apps().into_iter().zip([recorded])) {
        let (device, mut values) = (&app.device, app.device.zeros(1)?);
        let readable = app.buffer(&[0], wgpu::BufferUsages::MAP_READ);
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            let mut encoder = app.encoder();
            encoder
                .map_buffer_on_submit(&readable, wgpu::MapMode::Read, .., |_| panic!("the app's callback is broken"));
            if recorded {
                device.record(&mut encoder, |frame| frame.dispatch(one(), poke(1, 0, &mut values)))?;
            } else {
                device.dispatch(one(), poke(1, 0, &mut values))?;
            }
            app.submit(encoder);
            device.flush().inspect(|()| app.wait())
        }));
        assert!(!matches!(outcome, Ok(Ok(()))), "the callback ran");
        assert!(values.to_vec().is_err(), "recorded: {recorded}");
    }
    Ok(())
}

#[test]
#[cfg_attr(not(strict), ignore = "it needs a GPU")]
fn a_callback_that_uses_the_device_is_refused_and_does_not_hang() -> Result<()> {
    for app in apps() {
        let (value, (sender, received)) = (Arc::new(app.device.upload(&[5u32])?), mpsc::channel());
        let (readable, captured) = (app.buffer(&[0], wgpu::BufferUsages::MAP_READ), value.clone());
        // The callback also drops the last handle to another device.
        let other = app.device.isolated()?.upload(&[6u32])?;
        readable.map_async(wgpu::MapMode::Read, .., move |_| {
            drop(other);
            sender.send(captured.to_vec()).unwrap();
        });
        assert_eq!(value.to_vec()?, [5]);
        assert!(matches!(received.try_recv(), Ok(Err(Error::InvalidArgument(why))) if why.contains("callback")));
    }
    Ok(())
}
