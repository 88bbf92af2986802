//! The `_async` calls work on any executor, and do not spin.

use crate::kernels::{add, one};
use crate::panics::poisoned;
use futures::executor::block_on;
use futures::future::{join_all, poll_fn};
use kernel_core::Result;
use kernel_core::prelude::*;
use kernel_workspace::devices;

#[test]
fn a_read_sees_the_buffer_as_it_was_at_the_call() -> Result<()> {
    for device in devices() {
        let mut value = device.zeros(1)?;
        let mut reads = Vec::new();
        for _ in 0..40 {
            device.dispatch(one(), add(1, &mut value))?;
            reads.push(value.to_vec_async());
        }
        drop((value, device));
        reads.reverse();
        let values: Result<Vec<_>> = block_on(join_all(reads)).into_iter().collect();
        assert_eq!(values?.concat(), (1..=40).rev().collect::<Vec<u32>>());
    }
    Ok(())
}

#[test]
fn a_read_sees_the_poison_as_it_was_at_the_call() -> Result<()> {
    for device in devices() {
        let buffer = poisoned(&device, 4)?;
        let before = buffer.to_vec_async();
        buffer.clear_poison();
        assert_eq!(buffer.to_vec()?, [7; 4]);
        assert!(block_on(before).is_err(), "{device}");
    }
    Ok(())
}

#[test]
fn a_future_is_woken_and_does_not_spin() -> Result<()> {
    for device in devices() {
        let mut values = device.zeros(1 << 16)?;
        (0..5).try_for_each(|_| device.dispatch(Grid::covering(1 << 16), add(1, &mut values)))?;
        let (mut read, mut polls) = (Box::pin(values.to_vec_async()), 0);
        let counted = poll_fn(move |task| {
            polls += 1;
            read.as_mut().poll(task).map(|values| (values, polls))
        });
        let (values, polls) = std::thread::spawn(|| block_on(counted)).join().unwrap();
        assert_eq!(values?, [5; 1 << 16]);
        assert!(polls < 100, "{polls} polls on {device}");
    }
    Ok(())
}

#[test]
fn a_dropped_future_loses_no_panic() -> Result<()> {
    for device in devices() {
        poisoned(&device, 4)?;
        drop(device.sync_async());
        assert!(block_on(device.sync_async()).is_err(), "{device}");
        drop(poisoned(&device, 4)?.to_vec_async());
        assert!(block_on(device.sync_async()).is_err(), "{device}");
        block_on(device.sync_async())?;
    }
    Ok(())
}

#[test]
fn a_blocking_call_works_inside_an_executor() -> Result<()> {
    for device in devices() {
        assert_eq!(block_on(async { device.upload(&[1u32])?.to_vec() })?, [1]);
    }
    Ok(())
}
