//! One device serves many threads.

use crate::kernels::{add, one};
use crate::panics::poisoned;
use kernel_core::prelude::*;
use kernel_core::{Error, Launch, Result};
use kernel_workspace::devices;
use std::thread;

const _: fn() = || {
    fn shareable<T: Send + Sync>() {}
    shareable::<(Device, Buffer<u32>, View<'_, u32>, ViewMut<'_, u32>, Launch<'_>, Error)>();
};

#[test]
fn eight_threads_get_their_own_results_and_their_own_panics() {
    let work = |device: Device, id: u32| -> Result<()> {
        let mut values = device.zeros(50)?;
        for round in 1..=10 {
            let bad = (round % 3 == id % 3).then(|| poisoned(&device, 100 + id as usize)).transpose()?;
            (0..20).try_for_each(|_| device.dispatch(one(), add(id, &mut values)))?;
            let read =
                if id.is_multiple_of(2) { values.to_vec() } else { futures::executor::block_on(values.to_vec_async()) };
            assert_eq!(read?, [20 * round * id; 50]);
            if let Some(bad) = bad {
                assert!(bad.to_vec().unwrap_err().to_string().contains(&format!("is {}", 100 + id)));
            }
        }
        Ok(())
    };
    for device in devices() {
        let threads: Vec<_> =
            (0..8).zip(vec![device.clone(); 8]).map(|(id, device)| thread::spawn(move || work(device, id))).collect();
        threads.into_iter().for_each(|thread| thread.join().unwrap().unwrap());
        device.sync().unwrap();
    }
}

#[test]
fn another_threads_read_does_not_swallow_a_panic() -> Result<()> {
    for device in devices() {
        let bad = poisoned(&device, 4)?;
        thread::scope(|scope| {
            scope.spawn(|| assert_eq!(device.upload(&[1u32]).unwrap().to_vec().unwrap(), [1]));
        });
        assert!(device.sync().is_err(), "{device}");
        thread::scope(|scope| {
            scope.spawn(|| assert!(bad.to_vec().is_err()));
        });
    }
    Ok(())
}
