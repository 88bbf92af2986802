//! A GPU runs on after a panic. Each kind of loop must still end soon, and the first cause must be the one reported.

use kernel_core::prelude::*;
use kernel_core::{FaultKind, Launch};
use kernel_workspace::{gpus, legal_executor};

/// The devices that run on after a panic.
fn legal_devices() -> impl Iterator<Item = Device> {
    gpus().into_iter().chain([legal_executor()])
}

#[kernel(workgroup_size = 16)]
fn wrapped_count(n: u32, out: &mut [u32]) {
    assert!(n > 0, "the cause");
    let mut sum = 1u32;
    for i in 0..n - 1 {
        for j in 0..n - 1 {
            sum = sum * 31 + (i ^ j);
        }
    }
    out[local_index()] = sum;
}

#[kernel(workgroup_size = 16)]
fn waits_for_the_panicked(n: u32, flag: &[AtomicU32]) {
    if workgroup_id().x == 0 {
        assert!(n > 0, "the cause");
        flag[0].store(1, Relaxed);
    }
    while flag[0].load(Relaxed) == 0 {}
}

#[kernel(workgroup_size = 16)]
fn one_panics_among_barriers(n: u32, out: &mut [u32]) {
    let count = shared::<u32>();
    assert!(n > 0 || local_index() != 9, "the cause");
    for _ in 0..n - 1 {
        loop {
            if local_index() == 0 {
                *count += 2;
            }
            if workgroup_broadcast(if local_index() == 0 { *count } else { 0 }) == 1 {
                break;
            }
        }
    }
    out[local_index()] = 1;
}

/// Were invocation 9 to leave the first loop early, it would reach fewer barriers than the rest.
#[kernel(workgroup_size = 16)]
fn a_loop_counts_barriers(n: u32, out: &mut [u32]) {
    assert!(n > 0 || local_index() != 9, "the cause");
    let (mut left, mut rounds) = (n + 1000, 0);
    while left > 1 {
        left /= 2;
        rounds += 1;
    }
    for _ in 0..rounds {
        barrier();
    }
    out[local_index()] = rounds;
}

#[test]
fn loops_end_after_a_panic() {
    for device in legal_devices() {
        let mut out = device.zeros(16).unwrap();
        let run = |workgroups: usize, launch: Launch<'_>| {
            let name = launch.name();
            device.dispatch(Grid::workgroups(workgroups), launch).unwrap();
            let error = device.sync().unwrap_err();
            assert!(error.to_string().contains("the cause"), "{name}: {error}");
        };
        run(1, wrapped_count(0, &mut out));
        run(64, waits_for_the_panicked(0, &mut out));
        out.clear_poison();
        assert_eq!(out.to_vec().unwrap(), [0; 16], "an invocation wrote after its panic");
        run(1, one_panics_among_barriers(0, &mut out));
        run(1, a_loop_counts_barriers(0, &mut out));
    }
}

#[kernel(workgroup_size = 1)]
fn never_ends(step: u32, out: &mut u32) {
    let mut x = 1u32;
    while x != 0 {
        while x != 0 {
            x += step;
        }
    }
    *out = x;
}

#[test]
#[cfg_attr(not(strict), ignore = "it needs a GPU")]
fn a_loop_that_never_ends_is_reported() {
    for device in gpus() {
        device.dispatch(Grid::workgroups(1), never_ends(2, &mut device.zeros(1).unwrap())).unwrap();
        assert_eq!(device.sync().unwrap_err().fault().unwrap().kind(), FaultKind::NoProgress);
    }
}

#[kernel(workgroup_size = 4)]
fn far_out_of_range(far: usize, input: &[[u32; 4]], out: &mut [u32]) {
    let (tile, mut own) = (shared::<[[u32; 4]; 4]>(), [0; 200]);
    own[local_index() * 50] = 1;
    tile[far + local_index()] = input[far];
    own[far] = tile[far + local_index()][1];
    out[far] = own[local_index()];
}

#[test]
fn a_far_index_stays_inside_memory() {
    for device in legal_devices() {
        let (input, mut out) = (device.upload(&[[1; 4]]).unwrap(), device.upload(&[7; 4]).unwrap());
        device.dispatch(Grid::workgroups(1), far_out_of_range(0x3000_0000, &input, &mut out)).unwrap();
        let error = device.sync().unwrap_err().to_string();
        assert!(error.contains("805306368") && error.contains("input"), "{error}");
        out.clear_poison();
        assert_eq!(out.to_vec().unwrap(), [7; 4]);
    }
}
