//! A long run keeps memory flat. `KERNEL_TEST_LAUNCHES=1000000` makes it as long as a real one.

use crate::child::{run, setting};
use crate::kernels::{add, double, one};
use kernel_core::Result;
use kernel_core::prelude::*;
use kernel_workspace::devices;

/// The most that this process has had in memory, in MiB.
fn peak() -> usize {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find(|line| line.starts_with("VmHWM:")).unwrap();
    line.split_whitespace().nth(1).unwrap().parse::<usize>().unwrap() / 1024
}

/// Launches on new buffers of `len` elements, and never waits.
fn churn(device: &Device, rounds: usize, len: usize) -> Result<()> {
    let mut total = device.zeros(1)?;
    for _ in 0..rounds {
        let mut passing = device.zeros(len)?;
        // So that its pages are really in memory.
        device.fill(&mut passing, 0)?;
        device.dispatch(one(), double(&total, passing.slice_mut(..1)))?;
        device.dispatch(one(), add(1, &mut total))?;
    }
    assert_eq!(total.to_vec()?, [rounds as u32]);
    Ok(())
}

#[test]
fn launches_and_allocations_keep_memory_flat() -> Result<()> {
    if setting().is_none() {
        print!("{}", run("memory::launches_and_allocations_keep_memory_flat", "measure", &[]));
        return Ok(());
    }
    let rounds = std::env::var("KERNEL_TEST_LAUNCHES").map_or(4000, |count| count.parse().unwrap());
    for device in devices() {
        churn(&device, 500, 4096)?;
        let start = peak();
        churn(&device, rounds, 4096)?;
        let small = peak() - start;
        churn(&device, 48, 8 << 20)?;
        let large = peak() - start;
        println!(
            "{device}: grew by {small} MiB over {rounds} small buffers, and by {large} over 1536 MiB of large ones"
        );
        assert!(small < 200 && large < 700);
    }
    Ok(())
}
