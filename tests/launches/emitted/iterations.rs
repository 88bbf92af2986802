//! The iteration limit cuts a loop short at the same iteration on every device.

use kernel_core::prelude::*;
use kernel_core::{CpuOptions, FaultKind, Launch, Result};
use kernel_workspace::{devices, legal_executor};

/// Runs a `while` of `iterations` iterations, `rounds` times.
#[kernel(workgroup_size = 2, instances(<false>, <true>))]
fn spin<const BARRIERS: bool>(rounds: u32, iterations: u32, step: u32, totals: &mut [u32]) {
    let mut total = 0;
    for _ in 0..rounds {
        let mut left = iterations;
        while left != 0 {
            left -= step;
            total += 1;
            if BARRIERS {
                barrier();
            }
        }
    }
    totals[local_index()] = total;
}

fn total(device: &Device, launch: impl FnOnce(&mut Buffer<u32>) -> Launch<'_>) -> Result<u32> {
    let mut totals = device.zeros(2)?;
    device.dispatch(Grid::workgroups(1), launch(&mut totals))?;
    Ok(totals.to_vec()?[1])
}

#[test]
fn each_run_of_a_loop_is_counted_afresh_and_exactly() {
    for device in devices().into_iter().chain([legal_executor()]) {
        for (limit, barriers) in [(1, false), (1000, false), (2048, false), (2500, true)] {
            let run = |rounds, iterations| {
                total(&device, |totals| {
                    let launch = if barriers {
                        spin::<true>(rounds, iterations, 1, totals)
                    } else {
                        spin::<false>(rounds, iterations, 1, totals)
                    };
                    launch.iteration_limit(limit)
                })
            };
            assert_eq!(run(20, limit - 1).unwrap(), 20 * (limit - 1), "{}", device.info());
            let error = run(20, limit).unwrap_err();
            assert_eq!(error.fault().unwrap().kind(), FaultKind::NoProgress);
            let says = |text: &str| error.to_string().contains(text);
            assert!(says(&format!("after {limit} iterations")) && says("`Launch::iteration_limit`"), "{error}");
        }
    }
}

#[test]
fn a_launch_overrides_the_executors_own_limit() {
    let device = Device::cpu_with(CpuOptions::default().turn_limit(100)).unwrap();
    assert_eq!(total(&device, |totals| spin::<false>(50, 99, 1, totals)).unwrap(), 4950);
    assert!(total(&device, |totals| spin::<false>(1, 100, 1, totals)).is_err());
    assert_eq!(total(&device, |totals| spin::<false>(1, 100, 1, totals).iteration_limit(101)).unwrap(), 100);
}

#[kernel(workgroup_size = 1)]
fn strides(end: u32, stride: usize, count: &mut [u32]) {
    count[1] = (0u32..).step_by(stride).take_while(|&position| position < end).count() as u32;
}

#[test]
fn a_long_step_through_an_endless_range_is_one_iteration() {
    for device in devices() {
        assert_eq!(total(&device, |count| strides(1 << 30, 1 << 27, count).iteration_limit(100)).unwrap(), 8);
    }
}
