//! A repeated call takes its scratch memory from the pool.

use kernel_core::Result;
use kernel_core::prelude::*;
use kernel_std::{MatmulOptions, Matrix, Precision, Sum};

const SIDE: usize = 70;
const LEN: usize = 20_000;

/// Queues each algorithm that needs scratch memory.
fn call_each(device: &Device, words: &mut [Buffer<u32>; 3], floats: &mut [Buffer<f32>; 2]) -> Result<()> {
    let ([input, output, count], [factor, product]) = (words, floats);
    kernel_std::inclusive_sum(device, &*input, &mut *output)?;
    kernel_std::inclusive_scan_in_place(device, &mut *output, Sum)?;
    kernel_std::sum(device, &*input, &mut *count)?;
    kernel_std::select_flagged(device, &*input, &*input, &mut *output, &mut *count)?;
    kernel_std::sort(device, &mut *output)?;
    let (factor, split) = (Matrix::new(&*factor, SIDE, SIDE), MatmulOptions::default().precision(Precision::SplitF16));
    kernel_std::matmul_with(device, factor, factor, Matrix::new(product, SIDE, SIDE), split)
}

#[test]
#[cfg_attr(not(strict), ignore = "it needs a GPU")]
fn a_repeated_call_allocates_nothing() -> Result<()> {
    // Each is opened afresh, since other tests allocate on the usual devices meanwhile.
    for device in kernel_workspace::adapters().iter().map(|adapter| adapter.open().unwrap()) {
        let report = || device.as_wgpu().unwrap().0.generate_allocator_report();
        if report().is_none() {
            kernel_workspace::skip("an adapter does not list its allocations");
            continue;
        }
        let allocations = || report().unwrap().allocations.len();
        let mut words = [device.zeros(LEN)?, device.zeros(LEN)?, device.zeros(1)?];
        let mut floats = [device.zeros(SIDE * SIDE)?, device.zeros(SIDE * SIDE)?];
        call_each(&device, &mut words, &mut floats)?;

        // Nothing has been submitted, so whatever a call allocates is still alive.
        let first = allocations();
        call_each(&device, &mut words, &mut floats)?;
        assert_eq!(allocations(), first, "{device}");
        device.release_scratch();
        call_each(&device, &mut words, &mut floats)?;
        assert!(allocations() > first, "the count does not show scratch memory on {device}");
        device.sync()?;
    }
    Ok(())
}
