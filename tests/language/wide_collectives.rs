//! 64-bit numbers in subgroup operations and float atomics.

use kernel_core::CpuOptions;
use kernel_core::prelude::*;
use kernel_core::wgpu::Features;
use kernel_workspace::{devices_with, legal_executor};

const INVOCATIONS: usize = 128;

/// Each invocation whose bit of `present` is set gives its subgroup, its lane and its results.
#[kernel(workgroup_size = 128, instances(<u64>, <i64>, <f64>))]
fn combine<T: subgroup::Number>(present: u32, values: &[T], places: &mut [[u32; 2]], results: &mut [[T; 8]]) {
    let i = local_index();
    let value = values[i];
    if present >> (i % 32) & 1 == 1 {
        places[i] = [subgroup::id() as u32, subgroup::lane() as u32];
        results[i] = [
            subgroup::add(value),
            subgroup::inclusive_add(value),
            subgroup::exclusive_add(value),
            subgroup::mul(value),
            subgroup::inclusive_mul(value),
            subgroup::exclusive_mul(value),
            subgroup::min(value),
            subgroup::max(value),
        ];
    }
}

fn check<T>(values: [T; INVOCATIONS], sum: fn(&[T]) -> T, product: fn(&[T]) -> T)
where
    T: subgroup::Number + Pod + PartialOrd + std::fmt::Debug,
    combine<T>: kernel_core::Instance<T>,
{
    let mut devices = devices_with(Features::SUBGROUP | Features::SHADER_F64 | Features::SHADER_INT64);
    devices.extend([4, 128].map(|size| Device::cpu_with(CpuOptions::default().subgroup_size(Some(size))).unwrap()));
    for (device, present) in devices.iter().flat_map(|device| [(device, u32::MAX), (device, 0x6db6_a51e)]) {
        let (mut places, mut results) = (device.zeros(INVOCATIONS).unwrap(), device.zeros(INVOCATIONS).unwrap());
        let input = device.upload(&values).unwrap();
        device.dispatch(Grid::workgroups(1), combine::<T>(present, &input, &mut places, &mut results)).unwrap();
        let (places, results) = (places.to_vec().unwrap(), results.to_vec().unwrap());
        let active = || (0..INVOCATIONS).filter(|i| present >> (i % 32) & 1 == 1);
        for i in active() {
            let [subgroup, lane] = places[i];
            let before = |end| {
                Vec::from_iter(active().filter(|&j| places[j][0] == subgroup && places[j][1] < end).map(|j| values[j]))
            };
            let (all, inclusive, exclusive) = (before(u32::MAX), before(lane + 1), before(lane));
            let order = |a: &&T, b: &&T| a.partial_cmp(b).unwrap();
            let (least, most) = (*all.iter().min_by(order).unwrap(), *all.iter().max_by(order).unwrap());
            let expected = [
                sum(&all),
                sum(&inclusive),
                sum(&exclusive),
                product(&all),
                product(&inclusive),
                product(&exclusive),
                least,
                most,
            ];
            assert_eq!(results[i], expected, "in invocation {i} with lanes {present:#x} on {device}");
        }
    }
}

#[test]
fn integers_across_a_subgroup() {
    let mut rng = fastrand::Rng::with_seed(1);
    let signed = std::array::from_fn(|_| rng.i64(..) >> rng.u32(..48) | 1);
    check(
        signed,
        |all| all.iter().fold(0, |a, &b| a.wrapping_add(b)),
        |all| all.iter().fold(1, |a, &b| a.wrapping_mul(b)),
    );
    let unsigned = signed.map(i64::cast_unsigned);
    check(
        unsigned,
        |all| all.iter().fold(0, |a, &b| a.wrapping_add(b)),
        |all| all.iter().fold(1, |a, &b| a.wrapping_mul(b)),
    );
}

#[test]
fn floats_across_a_subgroup() {
    // Every sum and product of these is exact in any order, and some need more bits than an `f32` has.
    let mut rng = fastrand::Rng::with_seed(1);
    let mut values = std::array::from_fn(|_| 2f64.powi(rng.i32(-3..4)) * if rng.bool() { 1.0 } else { -1.0 });
    values[2] = -8.0 - 2f64.powi(-35);
    check(values, |all| all.iter().sum(), |all| all.iter().product());
}

#[test]
fn atomics_of_f64() {
    #[kernel(workgroup_size = 64)]
    fn gather(values: &[f64], totals: &[AtomicF64]) {
        let (value, partial) = (values[global_id().x], shared::<AtomicF64>());
        partial.fetch_add(value, Relaxed);
        totals[0].fetch_sub(value, Relaxed);
        totals[1].fetch_min(value, Relaxed);
        totals[2].fetch_max(value, Relaxed);
        barrier();
        if local_index() == 0 {
            totals[3].fetch_add(partial.load(Relaxed), Relaxed);
        }
    }
    let values: Vec<_> = (0..256).map(|i| f64::from(i * 37 % 101 - 40) + 2f64.powi(-30)).collect();
    let (sum, tiny) = (values.iter().sum::<f64>(), 2f64.powi(-30));
    let features = Features::SHADER_F64 | Features::SHADER_INT64 | Features::SHADER_INT64_ATOMIC_ALL_OPS;
    for device in devices_with(features).into_iter().chain([legal_executor()]) {
        let mut totals = device.zeros(4).unwrap();
        device.dispatch(Grid::covering(256), gather(&device.upload(&values).unwrap(), &mut totals)).unwrap();
        assert_eq!(totals.to_vec().unwrap(), [-sum, tiny - 40.0, tiny + 60.0, sum], "on {device}");
    }
}
