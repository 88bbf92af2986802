//! `u128` and `i128`.

use crate::differential::{Record, Recorded, wide};
use kernel_core::prelude::*;
use kernel_core::wgpu::Features;
use kernel_core::{CpuOptions, Error};
use kernel_workspace::{devices, devices_with};
use std::sync::{Arc, Mutex};

agree!(integers: unsigned signed casts in_types);

/// A number of any length, whose halves are often at their edges.
#[device]
fn huge(a: u32, b: u32) -> u128 {
    ((wide(a) as u128) << 64 | wide(b.rotate_left(a)) as u128) >> (b % 5 * 29)
}

#[device]
fn digest(value: u128) -> u32 {
    ((value >> 64) as u64, value as u64).bits()
}

#[device]
fn unsigned(a: u32, b: u32, out: &mut Record) {
    let (x, y) = (huge(a, b), huge(b, a));
    out.put([x + y, x - y, x * y, x & y, x | y, x ^ y, !x, x << b, x >> b, x << (y & 127)].map(digest));
    out.put([x / (y | 1), x % (y >> 3).max(1), x.rotate_left(b), x.swap_bytes(), x.reverse_bits()].map(digest));
    out.put([x < y, x <= y, x == y, x != y, x > y, x >= y, x.overflowing_mul(y).1, x.checked_add(y).is_some()]);
    out.put([x.count_ones(), x.leading_zeros(), x.trailing_zeros(), 1 << (x & 31), u128::BITS]);
    out.put([x.saturating_sub(y), x.abs_diff(y), u128::MAX - x, u128::from_be_bytes(x.to_le_bytes())].map(digest));
}

#[device]
fn signed(a: u32, b: u32, out: &mut Record) {
    let (x, y) = ((huge(a, b) as i128) << (a % 3 * 29), -(huge(b, a) as i128));
    let results = [x * y, -x, x >> b, x.wrapping_div(y | 1), x.wrapping_rem(y | 1), x.min(y), x.saturating_add(y)];
    out.put(results.map(|result| digest(result as u128)));
    out.put([x < y, x >= y, x.overflowing_mul(y).1, x > i128::MIN, x < -170141183460469231731687303715884105727]);
    out.put([x.unsigned_abs(), x.signum() as u128, i128::MAX as u128].map(digest));
}

#[device]
enum Level {
    Low = -3,
    High = 7,
}

#[device]
fn casts(a: u32, b: u32, out: &mut Record) {
    let (x, level) = (huge(a, b), if a % 2 == 0 { Level::Low } else { Level::High });
    out.put([a as u128, a as i32 as u128, b as i8 as u128, (a < b) as u128, level as u128, u128::from(b)].map(digest));
    out.put((x as u8 as u32 + x as i16 as u32, (x as usize, u64::try_from(x).ok())));
    out.put([x as f32, x as i128 as f32, -(x as i128 >> 40) as f32, (x | 1 << 127) as f32, u128::MAX as f32]);
    let float = f32::from_bits(a.rotate_right(b));
    out.put(
        [float as u128, float as i128 as u128, (float * 1e20) as u128, (float * -1e30) as i128 as u128].map(digest),
    );
}

#[device]
const FACTORS: [u128; 6] = [0x2360_ed05_1fc6_5da4_4385_df64_9fcc_f645, u128::MAX / 3, 1 << 127, 0, 1, u128::MAX];

#[device]
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
struct Stream<const STEP: u128> {
    tag: u8,
    state: u128,
}

#[device]
fn in_types(a: u32, b: u32, out: &mut Record) {
    let mut streams = [Stream::<{ 1 << 100 }>::default(); 3];
    for (i, stream) in (0u128..3).zip(&mut streams) {
        stream.state += huge(a, b) + i;
        stream.state *= &FACTORS[b as usize % 6];
    }
    streams[a as usize % 3].state >>= 70;
    out.put((digest(streams.iter().map(|stream| stream.state).sum()), streams[0] < streams[1]));
    out.put(match huge(a, b) {
        0 => 0,
        1..=0xffff_ffff_ffff_ffff_ffff => 1,
        0x8000_0000_0000_0000_0000_0000_0000_0000.. => 2,
        _ => 3,
    });
}

#[test]
fn in_buffers_and_arguments_and_as_doubles() {
    #[kernel(workgroup_size = 64)]
    fn convert(offset: i128, values: &mut [i128], doubles: &mut [[f64; 2]]) {
        let i = global_id().x;
        let [double, _] = doubles[i];
        doubles[i] = [values[i] as f64, values[i] as u128 as f64];
        values[i] = (double as i128 ^ (double as u128 >> 1) as i128).wrapping_add(offset);
    }
    let mut rng = fastrand::Rng::with_seed(1);
    // A lone low bit decides a rounding that is otherwise a tie.
    let tie = |i: u32| ((1 << 53) + 1) << (i % 74) | i128::from(i % 2);
    let values = Vec::from_iter((0..512).map(|i| if i < 148 { tie(i) } else { rng.i128(..) >> (i % 128) }));
    let doubles = Vec::from_iter((0..512).map(|i| [(rng.f64() - 0.5) * 2f64.powi(i % 135 - 2), 0.0]));
    let offset = -3 << 70;
    let expected =
        doubles.iter().map(|&[double, _]| (double as i128 ^ (double as u128 >> 1) as i128).wrapping_add(offset));
    for device in devices_with(Features::SHADER_INT64 | Features::SHADER_F64) {
        let (mut integers, mut floats) = (device.upload(&values).unwrap(), device.upload(&doubles).unwrap());
        device.dispatch(Grid::covering(512), convert(offset, &mut integers, &mut floats)).unwrap();
        assert_eq!(integers.to_vec().unwrap(), Vec::from_iter(expected.clone()), "on {device}");
        assert_eq!(floats.to_vec().unwrap(), Vec::from_iter(values.iter().map(|&x| [x as f64, x as u128 as f64])));
    }
}

#[kernel(workgroup_size = 1)]
fn fail(case: u32, out: &mut u32) {
    let x = (case as i128 - 5) << 100;
    println!("{x} {:#x} {:>45?}", x as u128, Some(x));
    *out = match case {
        1 => (x / (case as i128 - 1)) as u32,
        2 => (0..x.unsigned_abs()).map(|i| i as u32).find(|&i| i > 3).unwrap_or(0),
        _ => (x * x) as u32,
    };
}

#[test]
fn prints_and_panics() {
    let outcome = |device: &Device, case| {
        let mut out = device.zeros(1)?;
        device.dispatch(Grid::workgroups(1), fail(case, &mut out)).and_then(|()| out.to_vec())
    };
    let message = |outcome: Result<_, Error>| outcome.unwrap_err().to_string();
    for device in devices() {
        let printed = Arc::new(Mutex::new(String::new()));
        let sink = printed.clone();
        device.on_print(move |text| sink.lock().unwrap().push_str(text));
        assert_eq!(outcome(&device, 0).unwrap(), [0]);
        let x = -5i128 << 100;
        assert!(printed.lock().unwrap().contains(&format!("{x} {:#x} {:>45?}", x as u128, Some(x))), "{printed:?}");
        assert!(message(outcome(&device, 1)).contains("attempt to divide by zero"));
        assert!(message(outcome(&device, 2)).contains("fewer than 2^64 items"));
    }
    let checking = Device::cpu_with(CpuOptions::default().overflow_checks(true)).unwrap();
    checking.on_print(|_| {});
    assert!(message(outcome(&checking, 0)).contains("overflow"));
    assert_eq!(outcome(&checking, 5).unwrap(), [0]);
}
