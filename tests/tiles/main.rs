//! `kernel_core::tile`, as a user writes it, on each target.

mod halves;
mod products;
mod registers;
mod waits;

use kernel_core::Device;

/// Runs `test` on each device, with the same random numbers.
fn on_each(test: impl Fn(&Device, &mut fastrand::Rng) -> kernel_core::Result<()>) {
    let seed = std::env::var("KERNEL_TEST_SEED").map_or(1, |seed| seed.parse().expect("KERNEL_TEST_SEED is a number"));
    for device in kernel_workspace::tile_devices() {
        println!("on {}, as {:?}", device.info(), device.info().tile_target);
        test(&device, &mut fastrand::Rng::with_seed(seed)).unwrap();
        device.sync().unwrap();
    }
}

#[track_caller]
fn assert_same<T: PartialEq + std::fmt::Debug>(found: &[T], expected: &[T]) {
    assert_eq!(found.len(), expected.len());
    if let Some(at) = (0..found.len()).find(|&at| found[at] != expected[at]) {
        panic!("element {at} of {} is {:?}, but should be {:?}", found.len(), found[at], expected[at]);
    }
}
