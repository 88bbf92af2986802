//! A call that gives `Err` has written nothing, even if it is made of several.

use crate::app::{apps, every_device, limited};
use crate::kernels::{add, counting, double, one, poke};
use crate::panics::poisoned;
use kernel_core::prelude::*;
use kernel_core::{Error, Result, wgpu};
use kernel_workspace::devices;
use std::panic::{AssertUnwindSafe, catch_unwind};

#[kernel(workgroup_size = 1)]
fn widen(values: &mut [u32]) {
    values[0] = (values[0] as f64).sqrt() as u32;
}

/// Uses each kind of work, and leaves `[12, 14, 19]` in a buffer of three.
fn a_bit_of_everything(recorder: &impl Recorder, values: &mut Buffer<u32>) -> Result<()> {
    let mut scratch = recorder.scratch_zeros(3)?;
    recorder.write(scratch.slice_mut(1..), &[1, 2])?;
    recorder.fill(&mut *values, 9)?;
    recorder.dispatch_indirect(IndirectGrid::workgroups(&recorder.device().upload(&[1])?), add(6, &mut scratch))?;
    recorder.dispatch(one(), double(scratch.slice(..2), values.slice_mut(..2)))?;
    recorder.copy(values.slice(2..), scratch.slice_mut(..1))?;
    recorder.dispatch(one(), add(10, scratch.slice_mut(..1)))?;
    recorder.copy(scratch.slice(..1), values.slice_mut(2..))
}

#[test]
fn all_of_it_runs_in_order() -> Result<()> {
    for device in every_device() {
        let mut values = device.zeros(3)?;
        let answer = device.all_or_nothing(|recorder| a_bit_of_everything(recorder, &mut values).map(|()| 42))?;
        assert_eq!((answer, values.to_vec()?), (42, vec![12, 14, 19]), "{device}");
    }
    Ok(())
}

#[test]
fn whatever_refuses_a_later_step_takes_back_the_earlier_ones() -> Result<()> {
    for device in limited(wgpu::Limits::default()) {
        let (mut values, foreign) = (device.upload(&[1, 2, 3])?, device.isolated()?.zeros(3)?);
        let mut spoiled = poisoned(&device, 4)?;
        device.sync().unwrap_err();
        for refusal in 0..5 {
            let error = device.all_or_nothing(|recorder| {
                a_bit_of_everything(recorder, &mut values)?;
                recorder.fill(&mut spoiled, 0)?;
                recorder.dispatch(one(), poke(3, 0, &mut values))?;
                match refusal {
                    0 => recorder.dispatch(one(), double(&foreign, &mut values)),
                    1 => recorder.dispatch(one(), widen(&mut values)),
                    2 => recorder.scratch::<u32>(usize::MAX).map(drop),
                    3 => recorder.write(&mut values, &[0]),
                    _ => Err(Error::invalid_argument("the caller's own check")),
                }
            });
            assert!(error.is_err_and(|error| error.fault().is_none()));
            device.sync()?;
            assert_eq!(values.to_vec()?, [1, 2, 3], "{refusal} on {device}");
            assert!(spoiled.to_vec().is_err(), "a fill that was taken back cures nothing");
        }
    }
    Ok(())
}

#[test]
fn an_inner_failure_takes_back_only_the_inner_work() -> Result<()> {
    for device in devices() {
        let mut value = device.zeros(1)?;
        device.all_or_nothing(|outer| {
            outer.dispatch(one(), add(1, &mut value))?;
            let mut inner = |amount, end: fn() -> Result<()>| {
                outer.all_or_nothing(|inner| inner.dispatch(one(), add(amount, &mut value)).and_then(|()| end()))
            };
            inner(10, || Err(Error::invalid_argument("given up"))).unwrap_err();
            catch_unwind(AssertUnwindSafe(|| inner(100, || panic!("given up")))).unwrap_err();
            inner(1000, || Ok(()))
        })?;
        assert_eq!(value.to_vec()?, [1001], "{device}");
    }
    Ok(())
}

#[test]
#[cfg_attr(not(strict), ignore = "it needs a GPU")]
fn it_works_in_an_apps_encoder() -> Result<()> {
    for app in apps() {
        let (mut kept, mut taken_back, mut encoder) = (app.device.zeros(3)?, app.device.zeros(3)?, app.encoder());
        app.device.record(&mut encoder, |frame| {
            let given_up = frame.all_or_nothing(|recorder| {
                a_bit_of_everything(recorder, &mut taken_back)?;
                recorder.dispatch(one(), widen(&mut taken_back))
            });
            assert!(matches!(given_up, Err(Error::MissingFeature { .. })));
            frame.all_or_nothing(|recorder| a_bit_of_everything(recorder, &mut kept))
        })?;
        assert_eq!(kept.to_vec()?, [0; 3], "nothing runs before the app submits");
        app.submit(encoder);
        assert_eq!((kept.to_vec()?, taken_back.to_vec()?), (vec![12, 14, 19], vec![0; 3]));
    }
    Ok(())
}

#[test]
fn its_scratch_goes_to_no_other_work_until_it_is_queued() -> Result<()> {
    for device in devices() {
        let mut result = device.zeros(50)?;
        let other = device.all_or_nothing(|recorder| {
            let mut scratch = recorder.scratch(50)?;
            recorder.write(&mut scratch, &counting(50))?;
            recorder.copy(&scratch, &mut result)?;
            drop(scratch);
            device.scratch_zeros::<u32>(50)
        })?;
        assert_eq!((result.to_vec()?, other.to_vec()?), (counting(50), vec![0; 50]), "{device}");
    }
    Ok(())
}

#[test]
fn a_refused_indirect_launch_leaves_no_panic_of_its_grid() -> Result<()> {
    for device in limited(wgpu::Limits::default()) {
        let (impossible, mut values) = (device.upload(&[u32::MAX; 3])?, device.zeros(1)?);
        let refusal = device.dispatch_indirect(IndirectGrid::workgroups(&impossible), widen(&mut values));
        assert!(matches!(refusal, Err(Error::MissingFeature { .. })));
        device.sync()?;
    }
    Ok(())
}

/// A copy from a uniform buffer takes a kernel, which cannot bind one so large.
#[test]
#[cfg_attr(not(strict), ignore = "it needs a GPU")]
fn a_transfer_whose_kernel_is_refused_changes_no_poison() -> Result<()> {
    for app in apps() {
        let from = app.device.wrap::<u32>(&app.buffer(&counting(20_000), wgpu::BufferUsages::UNIFORM))?;
        let (mut sound, mut spoiled) = (app.device.upload(&[2; 4])?, poisoned(&app.device, 4)?);
        for to in [&mut sound, &mut spoiled] {
            assert!(matches!(app.device.copy(from.slice(..4), to), Err(Error::Limit { .. })));
        }
        assert_eq!(sound.to_vec()?, [2; 4]);
        assert!(spoiled.to_vec().unwrap_err().fault().is_some());
    }
    Ok(())
}
