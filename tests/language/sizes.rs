//! `usize` and `isize` give the 64-bit host's answers, on devices with 64-bit integers and without.

use crate::differential::{Record, SLOTS, compare_on, float, integers};
use kernel_core::CpuOptions;
use kernel_core::prelude::*;
use kernel_core::wgpu::{self, Features};
use kernel_workspace::{adapters, devices};

/// The usual devices, and each of them again with no 64-bit integers.
fn all_devices() -> Vec<Device> {
    let mut all = devices();
    let kept = |features: Features| features & Features::SUBGROUP;
    for device in devices().iter().filter(|device| device.as_wgpu().is_none()) {
        all.push(Device::cpu_with(CpuOptions::default().features(kept(device.info().features))).unwrap());
    }
    for adapter in adapters() {
        let adapter = adapter.as_wgpu().unwrap();
        let descriptor = wgpu::DeviceDescriptor { required_features: kept(adapter.features()), ..Default::default() };
        let (device, queue) = futures::executor::block_on(adapter.request_device(&descriptor)).unwrap();
        all.push(Device::from_wgpu_adapter(adapter, &device, &queue).unwrap());
    }
    all
}

macro_rules! agree_everywhere {
    ($($name:ident)*) => {mod agreeing {$(
        mod $name {
            use super::super::{Record, SLOTS, all_devices, compare_on, integers};
            use kernel_core::prelude::*;

            #[kernel(workgroup_size = 64)]
            fn run(inputs: &[[u32; 2]], output: &mut [[u32; 2]], slots: usize) {
                let i = global_id().x;
                if let Some(&[a, b]) = inputs.get(i) {
                    super::super::$name(a, b, &mut Record { slots: &mut output[i * slots..][..slots], len: 0 });
                }
            }

            #[test]
            fn agrees() {
                compare_on(all_devices(), &integers(), super::super::$name, |device, inputs, output| {
                    device.dispatch(Grid::covering(inputs.len()), run(inputs, output, SLOTS))
                });
            }
        }
    )*}};
}

agree_everywhere!(arithmetic casts_and_constants idioms);

#[device]
fn arithmetic(a: u32, b: u32, out: &mut Record) {
    let (x, y) = (a as usize, b as usize);
    let (product, difference) = (x * y, x as isize - y as isize);
    out.put([x + y, x - y, product, !x, x << b, product >> b, product.min(x << 8), (x - 1).min(y)]);
    out.put([product / (y % 1000 + 1), product % (x + 1), x / (product | 1), x % (product | 1), product / 10]);
    out.put([-difference, difference * difference, difference >> 1, (difference << 9) / -7, difference % 1000]);
    out.put([x.checked_add(y), x.checked_mul(y << 4), x.checked_sub(y), x.checked_pow(3)]);
    out.put([x.saturating_add(y), product.saturating_mul(y), x.wrapping_neg(), x.next_power_of_two()]);
    out.put([x.leading_zeros(), (x - y).count_ones(), (x << 16).trailing_zeros(), (!x).leading_ones()]);
    out.put(([x, y, x].iter().sum::<usize>(), [x, y, 3].into_iter().product::<usize>()));
}

#[device]
const POOL_BYTES: usize = 4 * 1024 * 1024 * 1024;

#[device]
fn casts_and_constants(a: u32, b: u32, out: &mut Record) {
    let (x, signed) = (a as usize * b as usize, a as i32 as isize * b as isize);
    out.put([a as i32 as usize, b as i8 as usize, signed as usize, float(a) as usize, (a as f32 * 1e6) as usize]);
    out.put([a as isize, x as isize, float(b) as isize, (a as i32 as f32 * 1e10) as isize]);
    out.put((u32::try_from(x).ok(), (usize::try_from(signed).ok(), i32::try_from(signed).ok())));
    out.near(x as f32, 1.0, 0.0);
    out.near(signed as f32, 1.0, 0.0);
    out.put([POOL_BYTES, usize::MAX, isize::MIN as usize, 5_000_000_000, size_of::<usize>(), size_of::<[isize; 3]>()]);
    out.put((usize::BITS, x < POOL_BYTES));
}

#[device]
fn idioms(a: u32, b: u32, out: &mut Record) {
    let (i, mut table) = (a as usize, [3, 1, 4, 1, 5, 9, 2, 6usize]);
    table[b as usize % 8] = i << 20;
    out.put([i.wrapping_sub(1) < b as usize, i.wrapping_sub(b as usize) <= 7, i - 2 == b as usize]);
    out.put([table.get((i as isize - 1) as usize), table.get(i << 32), table.get(i + u32::MAX as usize + 1)]);
    out.put([table.get(i..i + 2), table.get(1..POOL_BYTES + 3)].map(|part| part.map(|part| part.len())));
    out.put((table[(float(a) as usize).min(7)], table[i.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 61]));
    let mut found = usize::MAX;
    for position in 0..usize::MAX {
        if position == table.len() {
            break;
        } else if table[position] == b as usize {
            found = position;
        }
    }
    out.put((found, table.iter().take(usize::MAX).skip(i << 32).count()));
    let (mut position, mut steps) = (i, 0u32);
    while position < u32::MAX as usize {
        position += b as usize | 1 << 30;
        steps += 1;
    }
    out.put((position, (steps, (i << 8..i << 9).len())));
}

#[test]
fn resampling_a_second_of_sound_picks_the_hosts_samples() {
    #[kernel(workgroup_size = 64)]
    fn resample(sound: &[u32], resampled: &mut [u32]) {
        let (i, rate) = (global_id().x, resampled.len());
        if i < rate {
            resampled[i] = sound[i * sound.len() / rate];
        }
    }
    let (from, to) = (96_000, 88_200);
    let expected: Vec<_> = (0..to).map(|i| (i * from / to) as u32).collect();
    for device in all_devices() {
        let (sound, mut resampled) =
            (device.upload(&Vec::from_iter(0..from as u32)).unwrap(), device.zeros(to).unwrap());
        device.dispatch(Grid::covering(to), resample(&sound, &mut resampled)).unwrap();
        assert!(resampled.to_vec().unwrap() == expected, "on {device}");
    }
}

#[test]
fn what_is_too_large_for_a_gpu_panics() {
    #[kernel(workgroup_size = 1)]
    fn too_large(which: u32, side: usize, values: &mut [u32]) {
        match which {
            0 => values[side * side] = 1,
            1 => values[..side * side + 1].fill(1),
            2 => assert!(side == 0, "{:?}", (-(side as isize) << 20, side)),
            _ => (0..side * side + 1).for_each(|i| values[0] ^= i as u32),
        }
    }
    let messages = ["index is 4294967296 but", "0..4294967297", "(-68719476736, 65536)", "fewer than 2^32 iterations"];
    for device in all_devices() {
        for (which, message) in (0..).zip(messages) {
            let mut values = device.zeros(4).unwrap();
            device.dispatch(Grid::workgroups(1), too_large(which, 1 << 16, &mut values)).unwrap();
            let error = device.sync().unwrap_err().to_string();
            assert!(error.contains(message), "{error} on {device}");
        }
    }
}

#[test]
fn sizes_pass_whole_between_invocations() {
    #[device]
    fn own(local: usize, scale: usize) -> usize {
        (local * 37 % 11 + 1) * scale * scale + local
    }
    #[kernel(workgroup_size = 4)]
    fn exchange(scale: usize, output: &mut [[[u32; 2]; 10]]) {
        let (local, sizes) = (local_index(), shared::<[usize; 4]>());
        let value = own(local, scale);
        sizes[local] = value;
        let first = workgroup_broadcast(value);
        let mut results = [first, sizes[3 - local], 0, 0, 0, 0, 0, 0, 0, 0];
        if subgroup::available() {
            results[2..6].copy_from_slice(&[
                subgroup::add(value),
                subgroup::min(value),
                subgroup::max(value),
                subgroup::xor(value),
            ]);
            results[6..9].copy_from_slice(&[
                subgroup::exclusive_add(value),
                subgroup::mul(value),
                subgroup::exclusive_mul(value),
            ]);
            results[9] = subgroup::shuffle_xor(value, 1);
        }
        output[local] = results.map(|size| [size as u32, (size >> 32) as u32]);
    }
    for device in all_devices() {
        for scale in [3, 0xffff, 0x7654_3210] {
            let values = [0, 1, 2, 3].map(|local| own(local, scale));
            let expected = [0, 1, 2, 3].map(|local| {
                let (all, before) = (|| values.into_iter(), || values[..local].iter());
                let (least, most, bits) = (all().min().unwrap(), all().max().unwrap(), all().fold(0, |a, b| a ^ b));
                let (sum, product, other) = (all().sum(), all().product(), values[local ^ 1]);
                let mut results = [
                    values[0],
                    values[3 - local],
                    sum,
                    least,
                    most,
                    bits,
                    before().sum(),
                    product,
                    before().product(),
                    other,
                ];
                if device.info().subgroup_sizes.is_none() {
                    results[2..].fill(0);
                }
                results.map(|size| [size as u32, (size >> 32) as u32])
            });
            let mut output = device.zeros(4).unwrap();
            device.dispatch(Grid::workgroups(1), exchange(scale, &mut output)).unwrap();
            assert_eq!(output.to_vec().unwrap(), expected, "with {scale} on {device}");
        }
    }
}
