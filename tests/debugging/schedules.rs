//! Seeded schedules bring out what depends on the order of workgroups.

use crate::{assert_says, executor, expect_fault, run};
use kernel_core::FaultKind::NoProgress;
use kernel_core::prelude::*;
use std::collections::HashSet;
use std::sync::atomic::Ordering;

#[kernel(workgroup_size = 4)]
fn take_tickets(next: &AtomicU32, tickets: &mut [u32]) {
    tickets[global_id().x] = next.fetch_add(1, std::sync::atomic::Ordering::Relaxed);
}

#[test]
fn a_seed_fixes_one_of_many_orders() {
    let order = |device: Device| {
        let mut tickets = device.zeros::<u32>(40).unwrap();
        run(&device, 10, take_tickets(&mut device.zeros::<u32>(1).unwrap(), &mut tickets)).unwrap();
        tickets.to_vec().unwrap()
    };
    let seeded = |seed| order(executor(|options| options.seed(seed)));
    assert_eq!(order(Device::cpu()), Vec::from_iter(0..40));
    assert_eq!(seeded(1), seeded(1));
    let orders: HashSet<_> = (0..8).map(seeded).collect();
    assert_eq!(orders.len(), 8);
    for mut order in orders {
        order.sort();
        assert_eq!(order, Vec::from_iter(0..40));
    }
}

/// Each workgroup waits for the one that started before it, for at most `spin_limit` iterations unless that is 0.
#[kernel(workgroup_size = 1)]
fn relay(spin_limit: u32, next: &AtomicU32, done: &[AtomicU32], gave_up: &mut [u32]) {
    let ticket = next.fetch_add(1, Relaxed) as usize;
    if ticket > 0 && spin_limit == 0 {
        while done[ticket - 1].load(Relaxed) == 0 {}
    } else if ticket > 0 {
        gave_up[ticket] = u32::from(!(0..spin_limit).any(|_| done[ticket - 1].load(Relaxed) == 1));
    }
    done[ticket].store(1, Relaxed);
}

fn run_relay(device: &Device, spin_limit: u32) -> kernel_core::Result<Vec<u32>> {
    let (mut next, mut done, mut gave_up) = (device.zeros(1)?, device.zeros(12)?, device.zeros(12)?);
    run(device, 12, relay(spin_limit, &mut next, &mut done, &mut gave_up))?;
    gave_up.to_vec()
}

#[test]
fn any_workgroup_can_be_stalled_for_longer_than_another_waits() {
    assert_eq!(run_relay(&Device::cpu(), 500).unwrap(), [0; 12]);
    let mut stalled = [false; 11];
    for seed in 0..60 {
        let gave_up = run_relay(&executor(|options| options.seed(seed)), 500).unwrap();
        stalled.iter_mut().zip(&gave_up[1..]).for_each(|(stalled, &gave_up)| *stalled |= gave_up == 1);
    }
    assert_eq!(stalled, [true; 11]);
}

#[test]
fn waiting_without_a_fallback_makes_no_progress() {
    run_relay(&Device::cpu(), 0).unwrap();
    let stuck = (0..20).find_map(|seed| run_relay(&executor(|options| options.seed(seed)), 0).err()).unwrap();
    assert_says(&expect_fault(Err(stuck), NoProgress, "while done[ticket - 1]"), &["waits on `done`"]);
}

#[kernel(workgroup_size = 1)]
fn increment_in_two_steps(count: &AtomicU32) {
    count.store(count.load(Ordering::Relaxed) + 1, Ordering::Relaxed);
}

#[test]
fn workgroups_interleave_between_atomics() {
    let count = |device: Device| {
        let mut count = device.zeros::<u32>(1).unwrap();
        run(&device, 50, increment_in_two_steps(&mut count)).unwrap();
        count.to_vec().unwrap()[0]
    };
    assert_eq!(count(Device::cpu()), 50);
    assert!(count(executor(|options| options.seed(0))) < 50);
}

#[kernel(workgroup_size = 128)]
fn count_heads(wait: bool, seen: &mut [u32]) {
    let count = shared::<AtomicU32>();
    count.fetch_add(1, Relaxed);
    if wait {
        barrier();
    }
    seen[global_id().x] = count.load(Relaxed);
}

#[test]
fn unchecked_a_missing_barrier_between_atomics_gives_wrong_results() {
    let device = executor(|options| options.seed(0).find_races(false));
    for wait in [true, false] {
        let mut seen = device.zeros::<u32>(256).unwrap();
        run(&device, 2, count_heads(wait, &mut seen)).unwrap();
        assert_eq!(seen.to_vec().unwrap() == [128; 256], wait);
    }
}

#[kernel(workgroup_size = 64)]
fn work_through(jobs: u32, next: &AtomicU32) {
    while workgroup_broadcast(if local_index() == 0 { next.fetch_add(1, Relaxed) } else { 0 }) < jobs {}
}

/// A subgroup that is a barrier ahead in one iteration and behind in the next seems, to the rest, not to have moved.
#[test]
fn a_long_loop_that_one_subgroup_drives_makes_progress() {
    for seed in 0..16 {
        let device = executor(|options| options.seed(seed).turn_limit(3000));
        let mut next = device.zeros::<u32>(1).unwrap();
        run(&device, 1, work_through(2500, &mut next)).unwrap();
        assert_eq!(next.to_vec().unwrap(), [2501]);
    }
}

#[kernel(workgroup_size = 64)]
fn wait_together(flag: &AtomicU32) {
    while workgroup_broadcast(flag.load(Relaxed)) == 0 {}
}

#[test]
fn a_whole_workgroup_that_waits_for_ever_is_stopped_at_once() {
    for seed in 0..16 {
        let device = executor(|options| options.seed(seed).turn_limit(100_000));
        let stuck = expect_fault(run(&device, 1, wait_together(&mut device.zeros(1).unwrap())), NoProgress, "while");
        assert_says(&stuck, &["changes nothing that could end it"]);
    }
}
