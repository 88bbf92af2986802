//! The executor finds a barrier that is missing between atomics on shared memory, and spares what needs none.

use crate::{assert_says, executor, expect_fault, run};
use kernel_core::FaultKind::Race;
use kernel_core::prelude::*;

/// Has a barrier at each step but `skipped`.
#[kernel(workgroup_size = 64)]
fn tally(skipped: u32, keys: &[u32], totals: &[AtomicU32]) {
    let (bins, any_odd, own) = (shared::<[AtomicU32; 8]>(), shared::<AtomicU32>(), local_index());
    let step = |number: u32| {
        if number != skipped {
            barrier();
        }
    };
    if own < 8 {
        bins[own].store(100, Relaxed);
    }
    step(0);
    let key = keys[global_id().x];
    bins[key as usize % 8].fetch_add(1, Relaxed);
    step(1);
    if own < 8 {
        totals[own].fetch_add(bins[own].load(Relaxed) - 100, Relaxed);
        any_odd.store(0, Relaxed);
    }
    step(2);
    if key % 2 == 1 {
        any_odd.store(1, Relaxed);
    }
    step(3);
    totals[8].fetch_max(any_odd.load(Relaxed), Relaxed);
}

fn run_tally(device: &Device, skipped: u32) -> kernel_core::Result<Vec<u32>> {
    let (keys, mut totals) = (device.upload(&Vec::from_iter((0..128).map(|key| key / 2)))?, device.zeros(9)?);
    run(device, 2, tally(skipped, &keys, &mut totals))?;
    totals.to_vec()
}

#[test]
fn each_missing_barrier_is_found_under_every_schedule() {
    let pairs = [
        ["bins[own].store(100", "].fetch_add(1"],
        ["].fetch_add(1", "bins[own].load("],
        ["any_odd.store(0", "any_odd.store(1"],
        ["any_odd.store(1", "any_odd.load("],
    ];
    for (skipped, [earlier, later]) in (0..).zip(pairs) {
        let fault = expect_fault(run_tally(&Device::cpu(), skipped).map(drop), Race, later);
        assert_says(&fault, &["lacks a barrier between atomics", earlier, "#[racy]"]);
        for seed in 0..4 {
            let error = run_tally(&executor(|options| options.seed(seed)), skipped).unwrap_err();
            assert_says(&error, &[earlier, later]);
        }
    }
    for device in kernel_workspace::devices() {
        assert_eq!(run_tally(&device, u32::MAX).unwrap(), [16, 16, 16, 16, 16, 16, 16, 16, 1]);
    }
}

#[kernel(workgroup_size = 64)]
fn in_any_order(out: &mut [u32]) {
    let (own, keys) = (local_index() as u32, shared::<[AtomicU32; 16]>());
    let (greatest, capped, flag) = (shared::<AtomicU32>(), shared::<AtomicU32>(), shared::<AtomicU32>());
    #[racy]
    let progress = shared::<AtomicU32>();

    // A load that only saves an update.
    if own > greatest.load(Relaxed) {
        greatest.fetch_max(own, Relaxed);
    }
    // A loop round a compare-and-swap.
    let _ = capped.fetch_update(Relaxed, Relaxed, |count| (count < 10).then_some(count + 1));
    // A hash set, which is probed while others insert.
    let (key, mut slot) = (own % 5 + 1, 0);
    loop {
        let seen = keys[slot].load(Relaxed);
        if seen == key || (seen == 0 && keys[slot].compare_exchange(0, key, Relaxed, Relaxed).is_ok()) {
            break;
        }
        slot += usize::from(seen != 0);
    }
    // One flag, raised in two places.
    if own == 1 {
        flag.store(1, Relaxed);
    }
    if own == 40 {
        flag.store(1, Relaxed);
    }
    progress.fetch_add(1, Relaxed);
    let counts_itself = progress.load(Relaxed) > 0;

    barrier();
    if own == 0 {
        let sum: u32 = keys.iter().map(|key| key.load(Relaxed)).sum();
        let results = [greatest.load(Relaxed), capped.load(Relaxed), sum, flag.load(Relaxed), counts_itself.into()];
        out.copy_from_slice(&results);
    }
}

#[test]
fn what_is_right_in_any_order_needs_no_barrier() {
    let seeded = (0..4).map(|seed| executor(|options| options.seed(seed)));
    for device in kernel_workspace::devices().into_iter().chain(seeded) {
        let mut out = device.zeros::<u32>(5).unwrap();
        run(&device, 1, in_any_order(&mut out)).unwrap();
        assert_eq!(out.to_vec().unwrap(), [63, 10, 15, 1, 1]);
    }
}
