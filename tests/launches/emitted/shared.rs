//! Shared memories whose lifetimes do not overlap share their bytes, and each still starts as zero.

use kernel_core::prelude::*;
use kernel_core::{CpuOptions, Error, wgpu};
use kernel_workspace::{gpus, legal_executor_with};

/// Devices with the 16 KiB of shared memory that every browser has, and the GPUs as they are.
fn small_devices() -> Vec<Device> {
    let options = || CpuOptions::default().limits(wgpu::Limits::default());
    [Device::cpu_with(options()).unwrap(), legal_executor_with(options())].into_iter().chain(gpus()).collect()
}

/// Gives the opposite invocation's `x`, and adds what it found in the tile before it wrote there.
#[device]
fn mirror(x: u32) -> u32 {
    let tile = shared::<[u32; 3072]>();
    let found = tile[local_index() * 48] + tile[local_index() * 48 + 47];
    tile[local_index() * 48] = x;
    tile[local_index() * 48 + 47] = 1000;
    barrier();
    tile[(63 - local_index()) * 48] + found
}

/// Counts the odd values in bytes and in an atomic, whose sum is twice their number.
#[device]
fn count_odd_twice(x: u32) -> u32 {
    let (flags, count) = (shared::<[u8; 6000]>(), shared::<[AtomicU32; 1500]>());
    flags[local_index() * 90] += (x % 2) as u8;
    count[48].fetch_add(x % 2, Relaxed);
    barrier();
    flags.iter().map(|&flag| flag as u32).sum::<u32>() + count[48].load(Relaxed)
}

#[kernel(workgroup_size = 64)]
fn phases(skips: u32, values: &mut [u32]) {
    let kept = shared::<[u32; 64]>();
    kept[local_index()] = values[global_id().x];
    let mut x = mirror(kept[local_index()]);
    if skips == 2 {
        return;
    }
    if skips == 0 {
        x = mirror(x + 1);
    }
    x += 1000 * count_odd_twice(x);
    values[global_id().x] = mirror(x) + 100_000 * kept[63 - local_index()];
}

#[test]
fn four_phases_of_12_kib_fit_in_16() {
    let input: Vec<u32> = (0..192).map(|i| i % 64).collect();
    for device in small_devices() {
        for skips in 0..3 {
            let mut values = device.upload(&input).unwrap();
            device.dispatch(Grid::workgroups(3), phases(skips, &mut values)).unwrap();
            let expected = |&i: &u32| match skips {
                0 => 63 - i + 1 + 64_000 + 100_000 * (63 - i),
                1 => i + 64_000 + 100_000 * (63 - i),
                _ => i,
            };
            assert_eq!(values.to_vec().unwrap(), input.iter().map(expected).collect::<Vec<_>>(), "{}", device.info());
        }
    }
}

#[kernel(workgroup_size = 64)]
fn overlapping(values: &mut [u32]) {
    let kept = shared::<[u32; 3072]>();
    kept[local_index()] = 1;
    values[local_index()] = mirror(2) + kept[local_index()];
}

#[test]
fn memories_that_live_together_keep_their_own_bytes() {
    let device = Device::cpu_with(CpuOptions::default().limits(wgpu::Limits::default())).unwrap();
    let error = device.dispatch(Grid::workgroups(1), overlapping(&mut device.zeros(64).unwrap())).unwrap_err();
    assert!(matches!(error, Error::Limit { .. }) && error.to_string().contains("24576"), "{error}");
}
