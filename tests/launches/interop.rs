//! Life inside an app that has its own wgpu device.

use crate::app::{FULL, apps};
use crate::kernels::{add, counting, double, one, poke};
use kernel_core::prelude::*;
use kernel_core::wgpu::BufferUsages;
use kernel_core::{Error, Result};

/// Written as a library's call is: against any recorder, with a scratch buffer.
fn quadruple(recorder: &impl Recorder, from: &Buffer<u32>, to: &mut Buffer<u32>) -> Result<()> {
    let mut doubled = recorder.scratch(from.len())?;
    recorder.dispatch(Grid::covering(from.len()), double(from, &mut doubled))?;
    recorder.dispatch(Grid::covering(from.len()), double(&doubled, to))
}

#[test]
#[cfg_attr(not(strict), ignore = "it needs a GPU")]
fn only_what_the_app_enabled_is_used() {
    for app in apps() {
        let info = app.device.info();
        assert_eq!((info.features, &info.limits), (app.gpu.features(), &app.gpu.limits()));
        assert_eq!((info.subgroup_sizes, info.matrix_shapes.len()), (None, 0));
    }
}

#[test]
#[cfg_attr(not(strict), ignore = "it needs a GPU")]
fn kernels_work_on_the_apps_buffers_in_place() -> Result<()> {
    for app in apps() {
        for len in [1, 3, 4, 70] {
            let (uniform, storage) =
                (app.buffer(&counting(len), BufferUsages::UNIFORM), app.buffer(&vec![0; len], FULL));
            let (from, mut to) = (app.device.wrap::<u32>(&uniform)?, app.device.wrap::<u32>(&storage)?);
            app.device.dispatch(Grid::covering(len), double(&from, &mut to))?;
            app.device.dispatch(Grid::covering(len), add(1, to.slice_mut(len - 1..)))?;
            let mut expected: Vec<_> = counting(len).iter().map(|value| 2 * value).collect();
            expected[len - 1] += 1;
            assert_eq!(app.device.wrap::<u32>(&storage)?.to_vec()?, expected);
        }
    }
    Ok(())
}

#[test]
#[cfg_attr(not(strict), ignore = "it needs a GPU")]
fn a_buffer_does_what_its_usage_allows() -> Result<()> {
    for app in apps() {
        let device = &app.device;
        let mut uniform = device.wrap::<u32>(&app.buffer(&[1, 2], BufferUsages::UNIFORM | BufferUsages::COPY_DST))?;
        let mut storage = device.wrap::<u32>(&app.buffer(&[3, 4], BufferUsages::STORAGE))?;
        let mut vertices = device.wrap::<u32>(&app.buffer(&[5, 6], BufferUsages::VERTEX))?;
        let mut ours = device.zeros(2)?;
        let refusals = [
            (device.dispatch(one(), add(1, &mut uniform)), "STORAGE"),
            (device.dispatch(one(), double(&vertices, &mut ours)), "UNIFORM"),
            (device.write(&mut vertices, &[0, 0]), "COPY_DST"),
            (device.copy(&vertices, &mut ours), "COPY_SRC"),
            (storage.to_vec().map(drop), "COPY_SRC"),
        ];
        for (result, usage) in refusals {
            assert!(matches!(&result, Err(Error::InvalidArgument(why)) if why.contains(usage)), "{result:?}");
        }
        device.fill(uniform.slice_mut(1..), 8)?;
        device.copy(&uniform, &mut storage)?;
        device.write(storage.slice_mut(..1), &[9])?;
        device.copy(&storage, &mut ours)?;
        assert_eq!(ours.to_vec()?, [9, 8]);
    }
    Ok(())
}

#[test]
#[cfg_attr(not(strict), ignore = "it needs a GPU")]
fn wrapping_cannot_smuggle_in_an_alias_or_another_devices_buffer() -> Result<()> {
    for (app, other) in apps().into_iter().zip(apps()) {
        let raw = app.buffer(&[1, 2, 3, 4], FULL);
        let (first, mut second) = (app.device.wrap::<u32>(&raw)?, app.device.wrap::<u32>(&raw)?);
        let error = app.device.dispatch(one(), double(first.slice(1..), second.slice_mut(2..))).unwrap_err();
        assert!(error.to_string().contains("overlap"), "{error}");
        assert!(app.device.copy(&first, &mut second).is_err());
        app.device.dispatch(one(), double(first.slice(..2), second.slice_mut(2..)))?;
        assert_eq!(first.to_vec()?, [1, 2, 2, 4]);
        assert!(matches!(other.device.wrap::<u32>(&raw), Err(Error::ForeignBuffer { .. })));
        assert!(matches!(app.device.wrap::<[u32; 5]>(&raw), Err(Error::InvalidArgument(_))));
        assert!(matches!(Device::cpu().wrap::<u32>(&raw), Err(Error::InvalidArgument(_))));
    }
    Ok(())
}

#[test]
#[cfg_attr(not(strict), ignore = "it needs a GPU")]
fn a_buffer_that_the_app_destroys_poisons_its_batch_and_spares_the_device() -> Result<()> {
    for app in apps() {
        let (raw, mut out) = (app.buffer(&[1], FULL), app.device.upload(&[5])?);
        app.device.sync()?;
        app.device.dispatch(one(), double(&app.device.wrap(&raw)?, &mut out))?;
        raw.destroy();
        assert!(matches!(out.to_vec(), Err(Error::Backend(why)) if why.contains("destroyed")));
        out.clear_poison();
        assert_eq!(out.to_vec()?, [5]);
    }
    Ok(())
}

#[test]
#[cfg_attr(not(strict), ignore = "it needs a GPU")]
fn recorded_work_runs_between_the_apps_own_commands() -> Result<()> {
    for app in apps() {
        let device = &app.device;
        let (source, target) = (app.buffer(&[1, 2, 3], FULL), app.buffer(&[0; 3], FULL));
        let (mut input, mut output, mut count) = (device.zeros(3)?, device.zeros(3)?, device.zeros(1)?);
        device.dispatch(one(), add(1, &mut count))?;
        let mut encoder = app.encoder();
        encoder.copy_buffer_to_buffer(&source, 0, input.as_wgpu().unwrap(), 0, 12);
        device.record(&mut encoder, |recording| {
            recording.write(input.slice_mut(..1), &[10])?;
            quadruple(recording, &input, &mut output)?;
            (0..1200).try_for_each(|_| recording.dispatch(one(), add(1, &mut output)))?;
            recording.dispatch_indirect(IndirectGrid::workgroups(&count), add(10_000, &mut output))
        })?;
        encoder.copy_buffer_to_buffer(output.as_wgpu().unwrap(), 0, &target, 0, 12);
        assert_eq!(output.to_vec()?, [0; 3], "nothing runs before the app submits");
        app.submit(encoder);
        assert_eq!(device.wrap::<u32>(&target)?.to_vec()?, [11_240, 11_208, 11_212]);
    }
    Ok(())
}

#[test]
#[cfg_attr(not(strict), ignore = "it needs a GPU")]
fn encoders_may_be_submitted_in_any_order_or_never() -> Result<()> {
    for app in apps() {
        let (device, mut values) = (&app.device, app.device.upload(&[0])?);
        let mut record = |index, value| -> Result<_> {
            let mut encoder = app.encoder();
            device.record(&mut encoder, |recording| recording.dispatch(one(), poke(index, value, &mut values)))?;
            Ok(encoder)
        };
        let (first, second, never) = (record(0, 1)?, record(0, 2)?, record(9, 3)?);
        app.submit(second);
        app.submit(first);
        drop(never);
        let mut encoder = app.encoder();
        let given_up = device.record(&mut encoder, |recording| {
            recording.fill(&mut values, 0)?;
            recording.write(&mut values, &[1, 2])
        });
        app.submit(encoder);
        assert!(given_up.is_err());
        assert_eq!(values.to_vec()?, [1]);
        device.sync()?;
    }
    Ok(())
}

#[test]
#[cfg_attr(not(strict), ignore = "it needs a GPU")]
fn a_recordings_scratch_is_not_shared_until_it_has_run() -> Result<()> {
    for app in apps() {
        let raw = |buffer: Buffer<u32>| buffer.as_wgpu().unwrap().clone();
        let mut encoder = app.encoder();
        let lent = app.device.record(&mut encoder, |recording| recording.scratch(100).map(raw))?;
        let held = app.device.scratch::<u32>(100)?;
        assert_ne!(held.as_wgpu(), Some(&lent));
        app.submit(encoder);
        app.device.sync()?;
        assert_eq!(app.device.scratch(100).map(raw)?, lent);
    }
    Ok(())
}

#[test]
#[cfg_attr(not(strict), ignore = "it needs a GPU")]
fn a_frame_loop_hears_of_a_panic_without_waiting() -> Result<()> {
    for app in apps() {
        let (device, mut values, mut derived) = (&app.device, app.device.zeros(3)?, app.device.zeros(3)?);
        let mut heard = Vec::new();
        for index in [0, 1, 3, 2] {
            let mut encoder = app.encoder();
            device.record(&mut encoder, |recording| recording.dispatch(one(), poke(index, 1, &mut values)))?;
            app.submit(encoder);
            // Stands in for the wait for the next frame.
            app.wait();
            heard.push(device.check().is_err());
        }
        assert_eq!(heard, [false, false, true, false]);
        quadruple(device, &values, &mut derived)?;
        assert!(derived.to_vec().is_err());
    }
    Ok(())
}

#[test]
#[cfg_attr(not(strict), ignore = "it needs a GPU")]
fn poison_follows_the_order_of_submission() -> Result<()> {
    for app in apps() {
        let (device, mut values) = (&app.device, app.device.zeros(1)?);
        let (mut before, mut after) = (device.zeros(1)?, device.zeros(1)?);
        let mut encoder = app.encoder();
        device.record(&mut encoder, |recording| recording.dispatch(one(), poke(1, 1, &mut values)))?;
        quadruple(device, &values, &mut before)?;
        device.flush()?;
        app.submit(encoder);
        quadruple(device, &values, &mut after)?;
        assert!(after.to_vec().is_err());
        assert_eq!(before.to_vec()?, [0]);
    }
    Ok(())
}

#[test]
#[cfg_attr(not(strict), ignore = "it needs a GPU")]
fn poison_follows_encoders_that_are_submitted_out_of_order() -> Result<()> {
    for (app, panic_first) in [true, false].into_iter().flat_map(|first| apps().into_iter().zip([first])) {
        let (device, mut values, mut derived) = (&app.device, app.device.zeros(1)?, app.device.zeros(1)?);
        let (mut reads, mut panics) = (app.encoder(), app.encoder());
        device.record(&mut reads, |recording| quadruple(recording, &values, &mut derived))?;
        device.record(&mut panics, |recording| recording.dispatch(one(), poke(1, 1, &mut values)))?;
        app.queue.submit(if panic_first { [panics, reads] } else { [reads, panics] }.map(|encoder| encoder.finish()));
        assert_eq!((derived.to_vec().is_err(), values.to_vec().is_err()), (panic_first, true));
    }
    Ok(())
}

#[test]
#[cfg_attr(not(strict), ignore = "it needs a GPU")]
fn a_panic_is_not_missed_while_another_thread_polls() -> Result<()> {
    for app in apps() {
        let (device, mut values) = (&app.device, app.device.zeros(1)?);
        let (ask, asked) = std::sync::mpsc::channel();
        std::thread::scope(|scope| {
            scope.spawn(|| asked.into_iter().for_each(|()| app.wait()));
            (0..50).try_for_each(move |_| {
                let mut encoder = device.as_wgpu().unwrap().0.create_command_encoder(&Default::default());
                device.record(&mut encoder, |recording| recording.dispatch(one(), poke(1, 1, &mut values)))?;
                device.as_wgpu().unwrap().1.submit([encoder.finish()]);
                ask.send(()).unwrap();
                assert!(values.to_vec().is_err());
                device.fill(&mut values, 0)
            })
        })?;
    }
    Ok(())
}

#[test]
#[cfg_attr(not(strict), ignore = "it needs a GPU")]
fn a_flush_puts_our_work_before_the_apps() -> Result<()> {
    for app in apps() {
        let (mut values, target) = (app.device.upload(&[1])?, app.buffer(&[0], FULL));
        app.device.dispatch(one(), add(1, &mut values))?;
        app.device.flush()?;
        let mut encoder = app.encoder();
        encoder.copy_buffer_to_buffer(values.as_wgpu().unwrap(), 0, &target, 0, 4);
        app.submit(encoder);
        app.queue.write_buffer(values.as_wgpu().unwrap(), 0, &50u32.to_le_bytes());
        app.device.dispatch(one(), add(1, &mut values))?;
        assert_eq!((app.device.wrap::<u32>(&target)?.to_vec()?, values.to_vec()?), (vec![2], vec![51]));
        assert!(values.as_wgpu().unwrap().usage().contains(BufferUsages::VERTEX | BufferUsages::INDIRECT));
    }
    Ok(())
}
