//! The executor finds races that depend on data or parameters, and no others.

use crate::{assert_says, executor, expect_fault, run};
use kernel_core::FaultKind::Race;
use kernel_core::prelude::*;

#[kernel(workgroup_size = 64)]
fn rotate(by: usize, wait: bool, values: &mut [u32]) {
    let tile = shared::<[u32; 64]>();
    tile[local_index()] = values[global_id().x];
    if wait {
        barrier();
    }
    values[global_id().x] = tile[(local_index() + by) % 64];
}

#[test]
fn a_missing_barrier_names_both_accesses() {
    let device = Device::cpu();
    let mut values = device.upload(&Vec::from_iter(0..128u32)).unwrap();
    run(&device, 2, rotate(0, false, &mut values)).unwrap();
    run(&device, 2, rotate(5, true, &mut values)).unwrap();
    assert_eq!(values.to_vec().unwrap(), Vec::from_iter((0..128).map(|i| i / 64 * 64 + (i + 5) % 64)));
    let fault = expect_fault(run(&device, 2, rotate(5, false, &mut values)), Race, "= tile[");
    let write = "tile[local_index()] = values[global_id().x];";
    assert_says(&fault, &["race on `tile[5]`", "invocation 5 of workgroup 0 writes", write, "0 of workgroup 0 reads"]);
    assert!(values.to_vec().is_err(), "what a racy launch wrote is poisoned");
}

#[test]
fn tracking_can_be_off() {
    let device = executor(|options| options.find_races(false));
    run(&device, 1, rotate(5, false, &mut device.zeros::<u32>(64).unwrap())).unwrap();
}

#[kernel(workgroup_size = 4)]
fn gather_then_scatter(wait: bool, from: &[u32], to: &[u32], values: &mut [u32]) {
    let value = values[from[global_id().x] as usize];
    if wait {
        barrier();
    }
    values[to[global_id().x] as usize] = value + 1;
}

/// Random accesses by three workgroups, against the definition of a race.
#[test]
fn exactly_the_unordered_conflicts_are_races_under_every_schedule() {
    let devices = [Device::cpu(), executor(|options| options.seed(1)), executor(|options| options.seed(2))];
    let (mut random, mut races) = (fastrand::Rng::with_seed(3), 0);
    for _ in 0..200 {
        let (mut from, mut to, wait) = (Vec::from_iter(0..12), Vec::from_iter(0..12), random.bool());
        for _ in 0..2 {
            (if random.bool() { &mut from } else { &mut to })[random.usize(..12)] = random.u32(..24);
        }
        let mut pairs = (0..12).flat_map(|a| (0..12).map(move |b| (a, b))).filter(|(a, b)| a != b);
        let racy = pairs.any(|(a, b)| to[a] == to[b] || from[a] == to[b] && !(wait && a / 4 == b / 4));
        let results = devices.each_ref().map(|device| {
            let (from, to) = (device.upload(&from).unwrap(), device.upload(&to).unwrap());
            run(device, 3, gather_then_scatter(wait, &from, &to, &mut device.zeros::<u32>(24).unwrap()))
        });
        assert_eq!(results[0].is_err(), racy, "{from:?} {to:?} {wait}");
        assert!(results.iter().all(|result| *result == results[0]), "{results:?}");
        races += usize::from(racy);
    }
    assert!((40..160).contains(&races));
}

#[kernel(workgroup_size = [2, 2])]
fn mark_column(marks: &mut [u32]) {
    if local_index() == 3 {
        marks[workgroup_id().x] = 1;
    }
}

#[test]
fn workgroups_race_even_when_they_write_the_same_value() {
    let device = Device::cpu();
    let mut marks = device.zeros::<u32>(9).unwrap();
    device.dispatch(Grid::workgroups([3, 2]), mark_column(marks.slice_mut(5..))).unwrap();
    let fault = expect_fault(device.sync(), Race, "marks[workgroup_id().x] = 1");
    assert_says(
        &fault,
        &["`marks[0]`", "invocation 3 of workgroup 0 writes", "invocation 3 of workgroup (0, 1) writes"],
    );
}

#[kernel(workgroup_size = 8)]
fn narrow(sharing: usize, bytes: &mut [u8], halves: &mut [f16]) {
    let i = global_id().x;
    halves[i] = f16::from_f32(i as f32);
    bytes[i / sharing] = i as u8;
}

#[device]
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
struct Pair {
    left: u32,
    right: u32,
}

#[kernel(workgroup_size = 2)]
fn fields(whole: bool, pairs: &mut [Pair]) {
    if local_index() == 0 {
        pairs[1].right = 7;
    } else if whole {
        pairs[1] = Pair { left: 0, right: 0 };
    } else {
        pairs[1].left = 6;
    }
}

#[test]
fn neighbouring_bytes_and_fields_do_not_race() {
    let device = Device::cpu();
    let (mut bytes, mut halves) = (device.zeros::<u8>(17).unwrap(), device.zeros::<f16>(16).unwrap());
    run(&device, 2, narrow(1, bytes.slice_mut(1..), &mut halves)).unwrap();
    assert_eq!(bytes.to_vec().unwrap()[1..], Vec::from_iter(0..16));
    expect_fault(run(&device, 2, narrow(2, &mut bytes, &mut halves)), Race, "bytes[i / sharing]");

    let mut pairs = device.zeros::<Pair>(2).unwrap();
    run(&device, 1, fields(false, &mut pairs)).unwrap();
    assert_eq!(pairs.to_vec().unwrap()[1], Pair { left: 6, right: 7 });
    assert_says(&run(&device, 1, fields(true, &mut pairs)).unwrap_err(), &["race on `pairs[1]`"]);
}

#[kernel(workgroup_size = 32)]
fn count_twice(total: &[AtomicU32]) {
    let count = shared::<AtomicU32>();
    count.fetch_add(1, Relaxed);
    barrier();
    total[0].fetch_add(count.load(Relaxed), Relaxed);
}

#[test]
fn atomics_do_not_race() {
    let device = Device::cpu();
    let mut total = device.zeros::<u32>(1).unwrap();
    run(&device, 3, count_twice(&mut total)).unwrap();
    assert_eq!(total.to_vec().unwrap(), [3 * 32 * 32]);
}

#[kernel(workgroup_size = 16)]
fn anyone(found: &mut [u32]) {
    #[racy]
    let flag = shared::<u32>();
    if local_index() > 3 {
        *flag = 1;
    }
    barrier();
    found[local_index()] = *flag;
}

#[test]
fn a_race_that_is_meant_is_allowed() {
    for device in kernel_workspace::devices() {
        let mut found = device.zeros::<u32>(16).unwrap();
        run(&device, 1, anyone(&mut found)).unwrap();
        assert_eq!(found.to_vec().unwrap(), [1; 16]);
    }
}

#[device]
fn bump(counts: &mut [u32], at: usize) {
    counts[at] += 1;
}

#[kernel(workgroup_size = 4)]
fn histogram(keys: &[u32], counts: &mut [u32]) {
    bump(&mut counts[2..], keys[global_id().x] as usize);
}

#[test]
fn a_race_in_a_helper_names_the_parameter_and_the_call() {
    let device = Device::cpu();
    let keys = device.upload(&[0u32, 3, 1, 3]).unwrap();
    let result = run(&device, 1, histogram(&keys, &mut device.zeros::<u32>(8).unwrap()));
    assert_says(
        &expect_fault(result, Race, "counts[at] += 1"),
        &["`counts[5]`", "called from", "bump(&mut counts[2..]"],
    );
}
