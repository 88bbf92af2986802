//! Bad indices, panics, overflow, divergence and endless loops.

use crate::{assert_says, executor, expect_fault, run};
use kernel_core::CpuOptions;
use kernel_core::FaultKind::{BadIndex, Divergence, NoProgress, Overflow, Panic};
use kernel_core::prelude::*;
use kernel_workspace::devices;

#[kernel(workgroup_size = 8)]
fn look_up(place: u32, keys: &[u32], table: &[u32], found: &mut [u32]) {
    let (key, tile) = (keys[global_id().x] as usize, shared::<[u32; 5]>());
    let digits = [1, 2, 3, 4, 5, keys[0]];
    found[global_id().x] = match place {
        0 => table[key],
        1 => tile[key],
        2 => digits[key],
        3 => table[key..].len() as u32,
        // SAFETY: it is not, and the test is that the executor says so.
        _ => unsafe { *table.get_unchecked(key) },
    };
}

fn look_up_nine(device: &Device, place: u32) -> kernel_core::Result<()> {
    let keys = device.upload(&Vec::from_iter((0..16).map(|i| if i == 11 { 9u32 } else { 0 })))?;
    // The buffer goes on past the view, so only the view's own length can give the index away.
    let (table, mut found) = (device.zeros::<u32>(64)?, device.zeros::<u32>(16)?);
    run(device, 2, look_up(place, &keys, table.slice(..4), &mut found))
}

#[test]
fn a_bad_index_names_the_array_the_index_and_the_invocation() {
    let cases = [("table[key]", "`table`", "4"), ("tile[key]", "`tile`", "5"), ("digits[key]", "`digits`", "6")];
    for device in devices() {
        for (place, (source, name, len)) in (0..).zip(cases.into_iter().chain([("table[key..]", "`table`", "4")])) {
            let fault = expect_fault(look_up_nine(&device, place), BadIndex, source);
            assert_eq!((fault.kernel(), fault.workgroup(), fault.local_index()), ("look_up", [1, 0, 0], 3));
            assert_says(&fault.to_string().lines().next().unwrap(), &[name, len, "9"]);
        }
    }
}

#[test]
fn the_executor_checks_unchecked_indices() {
    let fault = expect_fault(look_up_nine(&Device::cpu(), 4), BadIndex, "get_unchecked");
    assert_says(&fault, &["unchecked", "`table`", "is 9", "invocation 3 of workgroup 1"]);
}

/// Panics in a different way for each `case`, on the host and on a device.
#[device]
fn fail(case: u32, x: i32, y: f32) -> i32 {
    match case {
        0 => assert!(x > 0 && y < 1.0),
        1 => assert!(x > 0, "{x} is not positive, and y is {:.2}", y),
        2 => assert_eq!(x, 5),
        3 => assert_ne!([x, 1], [-3, 1], "at {y:?}"),
        4 => panic!(),
        5 => panic!("{x:#06x} {{and}} {}", x < 0),
        6 => unreachable!(),
        7 => unreachable!("case {case}"),
        8 => todo!(),
        9 => return 7 / (x + 3),
        10 => return 7 % (x + 3),
        11 => return i32::MIN / (x + 2),
        12 => debug_assert!(x == 0, "only with debug assertions"),
        13 => return x.checked_add(i32::MIN).unwrap(),
        14 => assert_eq!(Some((x, y)), None),
        _ => assert!(x < 0),
    }
    x
}

#[kernel(workgroup_size = 4)]
fn fail_once(case: u32, x: i32, y: f32, result: &mut i32) {
    if global_id().x == 6 {
        *result = fail(case, x, y);
    }
}

#[test]
fn panics_say_what_rust_says() {
    for device in devices() {
        for case in 0..16 {
            let mut result = device.zeros::<i32>(1).unwrap();
            let launched = run(&device, 2, fail_once(case, -3, 0.125, &mut result));
            let Err(panic) = std::panic::catch_unwind(|| fail(case, -3, 0.125)) else {
                assert_eq!((launched, result.to_vec().unwrap()), (Ok(()), vec![-3]));
                continue;
            };
            let message = panic.downcast_ref::<String>().map_or_else(|| *panic.downcast_ref().unwrap(), String::as_str);
            let fault = expect_fault(launched, Panic, &format!("{case} =>"));
            assert_says(
                &fault,
                &[&format!("panicked: {message}\n  in invocation 2 of workgroup 1"), "fail(case, x, y)"],
            );
        }
    }
}

#[kernel(workgroup_size = 1)]
fn calculate(case: u32, a: i32, b: i32, result: &mut i32) {
    *result = match case {
        0 => a + b,
        1 => (a as u32 - b as u32) as i32,
        2 => (a as i8 * b as i8) as i32,
        3 => a << b,
        4 => -a,
        5 => (((a as i64) << 32) * b as i64) as i32,
        6 => a.abs(),
        7 => (a as u32 + b as u32) as i32,
        8 => (a as u32 * b as u32) as i32,
        _ => a.wrapping_add(b).wrapping_mul(b).saturating_sub(a),
    };
}

#[test]
fn overflow_is_reported_on_request() {
    let (plain, strict) = (Device::cpu(), executor(|options| options.overflow_checks(true)));
    let go =
        |device: &Device, case, (a, b)| run(device, 1, calculate(case, a, b, &mut device.zeros::<i32>(1).unwrap()));
    let cases = [
        ((i32::MAX - 1, 1), (i32::MAX, 1), "attempt to add with overflow"),
        ((2, 2), (2, 3), "attempt to subtract with overflow"),
        ((-16, 8), (16, 8), "attempt to multiply with overflow"),
        ((7, 31), (7, 32), "attempt to shift left with overflow"),
        ((i32::MAX, 0), (i32::MIN, 0), "with overflow"),
        ((i32::MIN, 1), (i32::MIN, -1), "attempt to multiply with overflow"),
        ((i32::MIN + 1, 0), (i32::MIN, 0), "with overflow"),
        ((-2, 1), (-2, 2), "attempt to add with overflow"),
        ((65_535, 65_537), (65_536, 65_536), "attempt to multiply with overflow"),
    ];
    for (case, (fits, overflows, message)) in (0..).zip(cases) {
        go(&strict, case, fits).unwrap();
        go(&plain, case, overflows).unwrap();
        assert_says(&expect_fault(go(&strict, case, overflows), Overflow, &format!("{case} =>")), &[message]);
    }
    go(&strict, 9, (i32::MAX, i32::MAX)).unwrap();
}

#[kernel(workgroup_size = 32)]
fn leave_early(limit: usize) {
    // An atomic lets a seeded schedule run the subgroups apart.
    shared::<AtomicU32>().fetch_add(1, Relaxed);
    if local_index() >= limit {
        return;
    }
    println!("stands for a barrier");
}

/// The compiler refuses every barrier that could diverge, so this puts one in behind its back.
fn with_prints_as_barriers(options: CpuOptions) -> CpuOptions {
    options.edit_kernels(|kernel| {
        kernel_ir::walk_mut(&mut kernel.body, &mut |kernel_ir::Statement { op, .. }| {
            if let kernel_ir::Op::Print { .. } = op {
                *op = kernel_ir::Op::Barrier;
            }
        });
    })
}

#[test]
fn a_divergent_barrier_names_who_is_missing_and_why() {
    let device = executor(with_prints_as_barriers);
    run(&device, 2, leave_early(32)).unwrap();
    run(&device, 2, leave_early(0)).unwrap();
    let fault = expect_fault(run(&device, 2, leave_early(20)), Divergence, "stands for a barrier");
    assert_says(&fault, &["invocation 0 of workgroup 0 reaches it", "invocation 20 of workgroup 0 does not"]);
}

#[test]
fn a_barrier_that_a_whole_subgroup_misses_is_divergent_under_every_seed() {
    for seed in 0..8 {
        let device = executor(|options| with_prints_as_barriers(options).subgroup_size(Some(16)).seed(seed));
        let fault = expect_fault(run(&device, 1, leave_early(16)), Divergence, "stands for a barrier");
        assert_says(&fault, &["invocation 0 of workgroup 0 reaches it", "invocation 16 of workgroup 0 does not"]);
    }
}

#[kernel(workgroup_size = 8)]
fn stride(step: u32, end: u32, sums: &mut [u32]) {
    let mut i = 0;
    while i != end {
        sums[local_index()] += 1;
        i += step;
    }
}

#[test]
fn a_loop_that_cannot_end_is_stopped() {
    let device = executor(|options| options.turn_limit(50_000));
    let mut sums = device.zeros::<u32>(8).unwrap();
    run(&device, 1, stride(1, 49_000, &mut sums)).unwrap();
    assert_eq!(sums.to_vec().unwrap(), [49_000; 8]);
    let stuck = expect_fault(run(&device, 1, stride(0, 5, &mut sums)), NoProgress, "while i != end");
    assert_says(&stuck, &["changes nothing that could end it"]);
    let endless = expect_fault(run(&device, 1, stride(2, 5, &mut sums)), NoProgress, "while i != end");
    assert_says(&endless, &["after 50000 iterations"]);
}

#[kernel(workgroup_size = 2)]
fn count_down_in_memory(counts: &mut [u32]) {
    let mut own = [0u32; 300];
    own[counts[local_index()] as usize % 300] = 2000;
    while own[counts[local_index()] as usize % 300] > 0 {
        own[7] -= 1;
    }
    while counts[local_index()] < 3000 {
        counts[local_index()] += 1;
    }
}

#[test]
fn progress_that_shows_only_in_memory_counts() {
    let device = Device::cpu();
    let mut counts = device.upload(&[7u32, 307]).unwrap();
    run(&device, 1, count_down_in_memory(&mut counts)).unwrap();
    assert_eq!(counts.to_vec().unwrap(), [3000; 2]);
}
