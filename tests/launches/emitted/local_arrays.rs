//! Local arrays up to the stated limits work. Spelled out scalar by scalar, they take a driver minutes or lose the device.

use kernel_core::prelude::*;
use kernel_core::{Error, Launch, wgpu};
use kernel_workspace::{devices, legal_executor};

/// Enough invocations that a large GPU runs many workgroups at once.
const INVOCATIONS: usize = 1024;

#[device]
fn scatter<const N: usize>(seed: u32) -> u32 {
    let mut marks = [0u32; N];
    marks[seed as usize * 61 % N] = seed;
    marks[N - 1 - seed as usize % 7] += 5;
    marks[seed as usize * 61 % N] + marks[N - 1 - seed as usize % 5] + marks[seed as usize % N]
}

#[kernel(workgroup_size = 64, instances(<1024>, <3072>, <4096>, <8192>, <16384>))]
fn one_array<const N: usize>(values: &mut [u32]) {
    values[global_id().x] = scatter::<N>(values[global_id().x]);
}

#[kernel(workgroup_size = 64)]
fn two_arrays(values: &mut [u32]) {
    values[global_id().x] = scatter::<16384>(scatter::<16384>(values[global_id().x]));
}

/// Copies that are direct, late and within one memory, and a fill, each of a length that leaves a rest.
#[device]
fn copy_around(seed: u32) -> u32 {
    let i = seed as usize % 4000;
    let mut first = [1u32; 4093];
    first[i] = seed;
    let mut second = first;
    let before = second;
    second[i + 1] += 10;
    first[i] = 3;
    let mut pair = [[2u8; 1001]; 2];
    pair[i % 2][i % 1001] = 9;
    pair[1 - i % 2] = pair[i % 2];
    let sum = first[i] + second[i] + second[i + 1] + before[i + 1] + before[4092] + second[4092 - i % 2];
    first = [seed; 4093];
    sum + first[4092 - i % 3] + pair[i / 2 % 2][i % 1001] as u32 + pair[i / 4 % 2][1000] as u32
}

#[kernel(workgroup_size = 64)]
fn copies(values: &mut [u32]) {
    values[global_id().x] = copy_around(values[global_id().x]);
}

/// `bytes` is the size of the kernel's arrays. NVIDIA's Vulkan driver takes fewer than the language allows.
fn compare(bytes: usize, native: fn(u32) -> u32, launch: fn(&mut Buffer<u32>) -> Launch<'_>) {
    let input: Vec<u32> = (0..INVOCATIONS as u32).collect();
    let expected: Vec<_> = input.iter().map(|&seed| native(seed)).collect();
    for device in devices().into_iter().chain([legal_executor()]) {
        let len = if device.info().is_cpu() { 64 } else { INVOCATIONS };
        let mut values = device.upload(&input[..len]).unwrap();
        let queued = device.dispatch(Grid::workgroups(len / 64), launch(&mut values));
        let adapter = device.info().adapter.as_ref();
        if bytes > 12 << 10 && adapter.is_some_and(|it| it.vendor == 0x10de && it.backend == wgpu::Backend::Vulkan) {
            assert!(matches!(queued, Err(Error::Limit { limit: "max_local_array_size", .. })), "{queued:?}");
            assert_eq!(values.to_vec().unwrap(), input[..len]);
            continue;
        }
        queued.unwrap();
        assert_eq!(values.to_vec().unwrap(), expected[..len], "{}", device.info());
    }
}

/// Three arrays of 4 KiB, with many copies from one to another.
#[device]
fn look_up_in_copies(seed: u32) -> u32 {
    let (mut table, mut at) = ([0u128; 256], 0);
    while at < 256 {
        table[at] = (at as u128 * 0x1234_5677) << 50 | u128::from(seed);
        at += 1;
    }
    let (copy, mut state) = (table, u128::from(seed));
    let step = |table: [u128; 256], state: u128| table[state as u8 as usize] ^ state >> 8;
    for _ in 0..8 {
        state = step(copy, state);
    }
    (state ^ state >> 64) as u32
}

#[kernel(workgroup_size = 64)]
fn many_copies(values: &mut [u32]) {
    values[global_id().x] = look_up_in_copies(values[global_id().x]);
}

#[test]
fn arrays_that_the_driver_cannot_compile_do_not_lose_the_device() {
    let input = Vec::from_iter(0..64);
    for device in devices() {
        let mut values = device.upload(&input).unwrap();
        let expected = match device.dispatch(Grid::workgroups(1), many_copies(&mut values)) {
            Ok(()) => Vec::from_iter(input.iter().map(|&seed| look_up_in_copies(seed))),
            Err(error) => {
                let is_nvidia = device.info().adapter.as_ref().is_some_and(|it| it.vendor == 0x10de);
                assert!(is_nvidia && error.to_string().contains("local arrays"), "{error}");
                input.clone()
            }
        };
        assert_eq!(values.to_vec().unwrap(), expected, "{device}");
    }
}

#[test]
fn arrays_of_4_12_16_and_32_kib() {
    compare(4 << 10, scatter::<1024>, |values| one_array::<1024>(values));
    compare(12 << 10, scatter::<3072>, |values| one_array::<3072>(values));
    compare(16 << 10, scatter::<4096>, |values| one_array::<4096>(values));
    compare(32 << 10, scatter::<8192>, |values| one_array::<8192>(values));
}

#[test]
fn an_array_at_the_limit_of_64_kib() {
    compare(64 << 10, scatter::<16384>, |values| one_array::<16384>(values));
}

#[test]
fn arrays_at_the_limit_of_128_kib_in_all() {
    compare(128 << 10, |seed| scatter::<16384>(scatter::<16384>(seed)), |values| two_arrays(values));
}

#[test]
fn long_copies_and_fills() {
    compare(2 * size_of::<[u32; 4093]>(), copy_around, |values| copies(values));
}

#[test]
fn more_than_128_kib_in_all_does_not_compile() {
    let source = "
        fn mark(i: u32) -> u32 { let mut marks = [0; 12_000]; marks[i as usize] = 1; marks[i as usize / 2] }
        #[kernel(workgroup_size = 1)] fn thrice(x: &mut u32) { *x = mark(mark(mark(*x))); }";
    let errors = kernel_compiler::compile_source(source).unwrap_err();
    assert!(errors[0].message.contains("take 144000 bytes in every invocation"), "{}", errors[0].message);
}
