//! A kernel panics where Rust does, and says the same kind of thing.

use kernel_core::prelude::*;
use kernel_core::{CpuOptions, FaultKind};
use kernel_workspace::devices;

/// Case `which` panics if `n` is 0, and not if it is 1.
#[device]
fn attempt(which: u32, n: usize, values: &mut [u32]) -> u32 {
    let (zero, len) = (n as u32, values.len());
    match which {
        0 => values[len - n],
        1 => values[..=len - n].len() as u32,
        2 => values[2..n + 1].len() as u32,
        3 => 7 / zero,
        4 => 7 % zero,
        5 => ((i32::MIN + n as i32) / -(len as i32 / 4)) as u32,
        6 => ((i8::MIN + n as i8) % -(len as i8 / 4)) as u32,
        7 => 7u32.div_ceil(zero),
        8 => zero.ilog2(),
        9 => *values.get(len - n).unwrap(),
        10 => zero.checked_sub(1).expect("nothing left"),
        11 => u8::try_from(256 - zero).unwrap().into(),
        12 => (0..3).step_by(n).sum(),
        13 => values.chunks_exact(n).count() as u32,
        14 => values.windows(n).count() as u32,
        15 => values.split_at(len + 1 - n).0[0],
        16 => {
            values[..n + 1].copy_from_slice(&[1, 2]);
            0
        }
        17 => {
            values.swap(0, len - n);
            0
        }
        18 => 5u32.clamp(1, zero),
        19 => 0.5f32.clamp(1.0, n as f32) as u32,
        _ => (0..2).map(|i| values[len - n - i]).skip(1).sum(),
    }
}

const MESSAGES: [&str; 21] = [
    "index",
    "range",
    "range",
    "zero",
    "zero",
    "overflow",
    "overflow",
    "zero",
    "logarithm",
    "`None`",
    "nothing left",
    "`Err`",
    "step",
    "chunk",
    "window",
    "range",
    "length",
    "index",
    "min <= max",
    "min <= max",
    "index",
];

#[test]
fn the_library_panics_where_rusts_does() {
    #[kernel(workgroup_size = 1)]
    fn run(which: u32, n: usize, values: &mut [u32]) {
        values[0] = attempt(which, n, values);
    }
    for device in devices() {
        for (which, message) in (0..).zip(MESSAGES) {
            let launch = |n| {
                let mut values = device.upload(&[5u32, 6, 7, 8])?;
                device.dispatch(Grid::workgroups(1), run(which, n, &mut values))?;
                device.sync()?;
                values.to_vec()
            };
            assert_eq!(launch(1).unwrap()[0], attempt(which, 1, &mut [5, 6, 7, 8]), "case {which}");
            assert!(std::panic::catch_unwind(|| attempt(which, 0, &mut [5, 6, 7, 8])).is_err(), "case {which}");
            let error = launch(0).expect_err("it must panic");
            assert!(error.to_string().lines().take(2).any(|line| line.contains(message)), "case {which}: {error}");
            assert_eq!(error.fault().unwrap().file(), file!(), "case {which}");
        }
    }
}

#[test]
fn a_range_too_long_to_count_panics_and_never_loses_turns() {
    #[kernel(workgroup_size = 1)]
    fn first_items(which: u32, last: u64, output: &mut u32) {
        *output = match which {
            0 => (0..=last).take(3).sum::<u64>() as u32,
            _ => (i64::MIN..=(last / 2) as i64 - (last != u64::MAX) as i64).take(3).count() as u32,
        };
    }
    for device in kernel_workspace::devices_with(kernel_core::wgpu::Features::SHADER_INT64) {
        for which in 0..2 {
            let mut output = device.zeros(1).unwrap();
            device.dispatch(Grid::workgroups(1), first_items(which, u64::MAX - 1, &mut output)).unwrap();
            assert_eq!(output.to_vec().unwrap(), [3]);
            device.dispatch(Grid::workgroups(1), first_items(which, u64::MAX, &mut output)).unwrap();
            assert!(device.sync().unwrap_err().to_string().contains("fewer than 2^64"));
        }
    }
}

#[test]
fn overflow_is_reported_on_request_where_a_debug_build_reports_it() {
    #[kernel(workgroup_size = 1)]
    fn overflow(which: u32, x: i8, output: &mut i32) {
        *output = i32::from(match which {
            0 => x.abs(),
            1 => x.pow(2),
            2 => [x, x].iter().sum(),
            3 => x - 1,
            _ => {
                x.wrapping_abs().wrapping_pow(3).saturating_sub(1).rotate_left(9)
                    ^ (x..5).rev().step_by(7).fold(0, i8::max)
            }
        });
    }
    let device = Device::cpu_with(CpuOptions::default().overflow_checks(true)).unwrap();
    for which in 0..5 {
        let mut output = device.zeros(1).unwrap();
        let result =
            device.dispatch(Grid::workgroups(1), overflow(which, i8::MIN, &mut output)).and_then(|()| device.sync());
        assert_eq!(result.err().map(|error| error.fault().unwrap().kind()), (which < 4).then_some(FaultKind::Overflow));
    }
}

#[test]
fn reaching_the_unreachable_panics() {
    #[kernel(workgroup_size = 1)]
    fn halve(x: u32, output: &mut [u32]) {
        // SAFETY: a kernel checks this.
        output[0] = if x.is_multiple_of(2) { x / 2 } else { unsafe { core::hint::unreachable_unchecked() } };
    }
    for device in devices() {
        let run = |x| {
            let mut output = device.zeros::<u32>(1)?;
            device.dispatch(Grid::workgroups(1), halve(x, &mut output))?;
            output.to_vec()
        };
        assert_eq!(run(6).unwrap(), [3]);
        assert!(run(7).unwrap_err().to_string().contains("unreachable_unchecked"));
    }
}
