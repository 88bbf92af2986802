//! What only a kernel has: ids, buffers of every element, atomics, subgroups and cooperative matrices.

use bytemuck::Pod;
use kernel_core::prelude::*;
use kernel_core::wgpu::Features;
use kernel_core::{CpuOptions, Instance};
use kernel_workspace::{devices, devices_with, gpus_with};

#[test]
fn ids_describe_the_launch() {
    #[kernel(workgroup_size = [4, 2, 3])]
    fn locate(output: &mut [[u32; 4]]) {
        let code = |p: kernel_core::Xyz| (p.x + 100 * p.y + 10_000 * p.z) as u32;
        let (id, size, count) = (global_id(), workgroup_size(), workgroup_count());
        let flat = id.x + size.x * count.x * (id.y + size.y * count.y * id.z);
        output[flat] = [code(local_id()), code(workgroup_id()), code(count), local_index() as u32];
    }
    for device in devices() {
        let mut output = device.zeros(8 * 6 * 6).unwrap();
        device.dispatch(Grid::workgroups([2, 3, 2]), locate(&mut output)).unwrap();
        for (flat, found) in (0..).zip(output.to_vec().unwrap()) {
            let (x, y, z) = (flat % 8, flat / 8 % 6, flat / 48);
            let local = x % 4 + 100 * (y % 2) + 10_000 * (z % 3);
            assert_eq!(found, [local, x / 4 + 100 * (y / 2) + 10_000 * (z / 3), 20_302, x % 4 + y % 2 * 4 + z % 3 * 8]);
        }
    }
}

#[kernel(workgroup_size = 64, instances(<u8>, <i8>, <u16>, <i16>, <f16>, <u64>, <i64>, <f64>))]
fn reverse_and_add<T: Pod + core::ops::Add<Output = T>>(amount: T, input: &[T], output: &mut [T]) {
    let tile = shared::<[T; 64]>();
    let i = local_index();
    if i < input.len() {
        tile[i] = input[i] + amount;
    }
    barrier();
    if i < output.len() {
        output[i] = tile[input.len() - 1 - i];
    }
}

/// The kernel writes through views that start and end inside a word, whose other bytes must be left alone.
fn check_elements<T>(features: Features, make: fn(u8) -> T)
where
    T: Pod + core::ops::Add<Output = T> + PartialEq + core::fmt::Debug + for<'a> kernel_core::Parameter<'a, Host = T>,
    T: kernel_core::Stored<Element = T>,
    reverse_and_add<T>: Instance<T>,
{
    let values: Vec<T> = (0..64).map(|i| make(i * 4)).collect();
    let mut expected = values.clone();
    (0..58).for_each(|i| expected[3 + i] = values[58 - i] + make(77));
    for device in devices_with(features) {
        let (input, mut output) = (device.upload(&values).unwrap(), device.upload(&values).unwrap());
        let launch = reverse_and_add::<T>(make(77), input.slice(1..59), output.slice_mut(3..61));
        device.dispatch(Grid::workgroups(1), launch).unwrap();
        assert_eq!(output.to_vec().unwrap(), expected);
    }
}

#[test]
fn narrow_elements_work_on_every_device() {
    check_elements(Features::empty(), |n| n);
    check_elements(Features::empty(), |n| n as i8);
    check_elements(Features::empty(), |n| u16::from(n) * 257);
    check_elements(Features::empty(), |n| i16::from(n) * -200);
    check_elements(Features::empty(), |n| f16::from_f32(f32::from(n) * 0.3));
}

#[test]
fn wide_elements_need_their_features() {
    check_elements(Features::SHADER_INT64, |n| u64::from(n) * 0x0101_0101_0101_0101);
    check_elements(Features::SHADER_INT64, |n| i64::from(n) * -0x0001_0101_0101_0101);
    check_elements(Features::SHADER_F64, |n| f64::from(n) / 3.0);

    let device = Device::cpu_with(CpuOptions::default().features(Features::empty())).unwrap();
    let (input, mut output) = (device.upload(&[1u64]).unwrap(), device.zeros::<u64>(1).unwrap());
    let error = device.dispatch(Grid::workgroups(1), reverse_and_add::<u64>(1, &input, &mut output)).unwrap_err();
    assert!(error.to_string().contains("SHADER_INT64"), "{error}");
}

#[device]
#[repr(C)]
struct Statistics {
    count: AtomicU32,
    least: AtomicI32,
    total: AtomicF32,
    bits: [AtomicU32; 3],
    claims: AtomicU32,
    saturated: AtomicU32,
}

#[test]
fn atomics_are_fields_of_structs_in_buffers() {
    #[kernel(workgroup_size = 32)]
    fn gather(statistics: &Statistics) {
        use core::sync::atomic::Ordering;
        let i = global_id().x as u32;
        let (local, half) = (shared::<AtomicU32>(), shared::<AtomicF32>());
        local.fetch_add(3, Relaxed);
        local.fetch_sub(1, Ordering::Relaxed);
        half.fetch_add(0.5, Relaxed);
        barrier();
        if local_index() == 0 {
            statistics.count.fetch_add(local.swap(0, Relaxed), Relaxed);
            statistics.total.fetch_sub(half.load(Relaxed), Relaxed);
        }
        statistics.least.fetch_min(5 - i as i32, Relaxed);
        statistics.total.fetch_add(i as f32, Relaxed);
        statistics.bits[0].fetch_or(1 << (i % 8), Relaxed);
        statistics.bits[1].fetch_xor(i + 1, Relaxed);
        statistics.bits[2].fetch_max(i, Relaxed);
        if statistics.claims.compare_exchange(0, 1, Relaxed, Relaxed).is_ok() {
            statistics.claims.fetch_add(10, Relaxed);
        }
        let _ = statistics.saturated.fetch_update(Relaxed, Relaxed, |n| (n < 100).then_some(n + 1));
    }
    for device in devices() {
        let mut statistics = device.zeros(1).unwrap();
        device.dispatch(Grid::workgroups(4), gather(&mut statistics)).unwrap();
        let words: Vec<u32> = bytemuck::pod_collect_to_vec(&statistics.to_vec().unwrap());
        assert_eq!(words, [256, -122i32 as u32, (8128.0f32 - 64.0).to_bits(), 255, 128, 127, 11, 100]);
    }
}

#[test]
fn atomics_have_64_bits_where_the_device_has() {
    #[kernel(workgroup_size = 64)]
    fn gather(total: &AtomicU64, least: &AtomicI64) {
        total.fetch_add(u32::MAX.into(), Relaxed);
        least.fetch_min(-(local_index() as i64) << 33, Relaxed);
    }
    for device in devices_with(Features::SHADER_INT64 | Features::SHADER_INT64_ATOMIC_ALL_OPS) {
        let (mut total, mut least) = (device.zeros(1).unwrap(), device.zeros(1).unwrap());
        device.dispatch(Grid::workgroups(2), gather(&mut total, &mut least)).unwrap();
        assert_eq!((total.to_vec().unwrap()[0], least.to_vec().unwrap()[0]), (128 * u64::from(u32::MAX), -63 << 33));
    }
}

#[test]
fn a_broadcast_value_may_decide_a_barrier() {
    #[kernel(workgroup_size = 8)]
    fn drain(next: &AtomicU32, tiles: &mut [[u32; 8]]) {
        loop {
            let mine = if local_index() == 0 { next.fetch_add(1, Relaxed) } else { 0 };
            let (tile, doubled) = workgroup_broadcast((mine as usize, mine * 2));
            let Some(tile) = tiles.get_mut(tile) else { break };
            tile[local_index()] = doubled;
        }
    }
    for device in devices() {
        let (mut next, mut tiles) = (device.zeros(1).unwrap(), device.zeros(5).unwrap());
        device.dispatch(Grid::workgroups(2), drain(&mut next, &mut tiles)).unwrap();
        assert_eq!(tiles.to_vec().unwrap(), [0, 2, 4, 6, 8].map(|n| [n; 8]));
    }
}

#[kernel(workgroup_size = 128)]
fn across_lanes(output: &mut [[u32; 20]]) {
    if !subgroup::available() {
        output[local_index()][0] = u32::MAX;
        return;
    }
    let (lane, size) = (subgroup::lane(), subgroup::size());
    let x = (subgroup::id() * size + lane) as u32 * 7 % 11 + 1;
    let (pair, up, down) =
        (subgroup::shuffle((x, x as u8), size - 1 - lane), subgroup::shuffle_up(x, 1), subgroup::shuffle_down(x, 2));
    output[subgroup::id() * size + lane] = [
        size as u32,
        subgroup::count() as u32,
        subgroup::add(x as f32) as u32,
        subgroup::mul(x | 1),
        subgroup::min(-(x as i32)) as u32,
        subgroup::max(x),
        subgroup::and(x | 8),
        subgroup::or(x),
        subgroup::xor(x),
        subgroup::inclusive_add(x),
        subgroup::exclusive_add(x),
        subgroup::inclusive_mul(x | 1),
        subgroup::exclusive_mul(x | 1),
        u32::from(subgroup::all(x > 1)) + 2 * u32::from(subgroup::any(x == 3)),
        subgroup::ballot(x % 2 == 0)[0],
        subgroup::first(x),
        pair.0 + u32::from(pair.1),
        if lane >= 1 { up } else { 0 },
        if lane + 2 < size { down } else { 0 },
        subgroup::shuffle_xor(x, 1),
    ];
}

#[test]
fn subgroup_operations_match_their_definitions() {
    let executors = [4, 32, 128].map(|size| Device::cpu_with(CpuOptions::default().subgroup_size(Some(size))).unwrap());
    for device in executors.into_iter().chain(gpus_with(Features::SUBGROUP)) {
        let mut output = device.zeros(128).unwrap();
        device.dispatch(Grid::workgroups(1), across_lanes(&mut output)).unwrap();
        let output = output.to_vec().unwrap();
        let size = output[0][0] as usize;
        let values: Vec<u32> = (0..128).map(|i| i * 7 % 11 + 1).collect();
        for (i, found) in output.into_iter().enumerate() {
            let (lanes, lane) = (&values[i / size * size..][..size], i % size);
            let fold = |lanes: &[u32], start, f: fn(u32, u32) -> u32| lanes.iter().copied().fold(start, f);
            let (sum, product) = (|lanes| fold(lanes, 0, |a, x| a + x), |lanes| fold(lanes, 1, |a, x| a * (x | 1)));
            let expected = [
                size as u32,
                128 / size as u32,
                sum(lanes),
                product(lanes),
                fold(lanes, 0, u32::max).wrapping_neg(),
                fold(lanes, 0, u32::max),
                fold(lanes, !0, |a, x| a & (x | 8)),
                fold(lanes, 0, |a, x| a | x),
                fold(lanes, 0, |a, x| a ^ x),
                sum(&lanes[..=lane]),
                sum(&lanes[..lane]),
                product(&lanes[..=lane]),
                product(&lanes[..lane]),
                u32::from(!lanes.contains(&1)) + 2 * u32::from(lanes.contains(&3)),
                (0..32).zip(lanes).map(|(bit, x)| u32::from(x % 2 == 0) << bit).sum(),
                lanes[0],
                2 * lanes[size - 1 - lane],
                lane.checked_sub(1).map_or(0, |below| lanes[below]),
                lanes.get(lane + 2).copied().unwrap_or(0),
                lanes[lane ^ 1],
            ];
            assert_eq!(found, expected, "invocation {i} on {}", device.info().name);
        }
    }
    let device = Device::cpu_with(CpuOptions::default().subgroup_size(None)).unwrap();
    let mut output = device.zeros(128).unwrap();
    device.dispatch(Grid::workgroups(1), across_lanes(&mut output)).unwrap();
    assert_eq!(output.to_vec().unwrap()[127][0], u32::MAX);
}

/// `c = a · bᵀ + c`, stored by columns. Only the first subgroup works.
#[kernel(workgroup_size = 64, instances(<8>, <16>))]
fn multiply<const N: usize>(stride: usize, a: &[f16], b: &[f16], c: &mut [f32]) {
    use cooperative::{A, Accumulator, B};
    if subgroup::id() == 0 {
        let (left, right) = (A::<f16, N, N>::load(a, stride), B::<f16, N, N>::load_column_major(b, stride));
        let zero = cooperative::mul_add(left, B::zero(), Accumulator::load(c, N));
        cooperative::mul_add(left, right, zero).store_column_major(c, N);
    }
}

#[test]
fn cooperative_matrices_multiply_and_check_their_tiles() {
    for device in devices_with(Features::EXPERIMENTAL_COOPERATIVE_MATRIX | Features::SHADER_F16) {
        let n = if device.info().matrix_shapes.iter().any(|shape| shape.m == 16) { 16 } else { 8 };
        let run = |stride: usize, len: usize| {
            let matrix = |seed| (0..len).map(|i| f16::from((i * seed % 7) as u8)).collect::<Vec<_>>();
            let (a, b) = (device.upload(&matrix(3))?, device.upload(&matrix(5))?);
            let mut c = device.upload(&(0..n * n).map(|i| i as f32).collect::<Vec<_>>())?;
            let launch =
                if n == 16 { multiply::<16>(stride, &a, &b, &mut c) } else { multiply::<8>(stride, &a, &b, &mut c) };
            device.dispatch(Grid::workgroups(1), launch)?;
            device.sync()?;
            c.to_vec()
        };
        let len = (n - 1) * 24 + n;
        let entry = |row, column| {
            (0..n).map(|k| (row * 24 + k) * 3 % 7 * ((column * 24 + k) * 5 % 7)).sum::<usize>() + row * n + column
        };
        assert_eq!(run(24, len).unwrap(), (0..n * n).map(|i| entry(i % n, i / n) as f32).collect::<Vec<_>>());
        for (stride, len) in [(24, len - 1), (0, len), (1 << 31, len)] {
            assert!(run(stride, len).unwrap_err().fault().is_some(), "a stride of {stride} in {len} elements");
        }
    }
}
