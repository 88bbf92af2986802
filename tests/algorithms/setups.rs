//! The devices, schedules and sizes that the one-dimensional algorithms are tested on.

use fastrand::Rng;
use kernel_core::prelude::*;
use kernel_core::{CpuOptions, DeviceKind, wgpu};
use kernel_std::tiling::{Family, TILINGS, Tiling, Tilings};
use std::fmt::Debug;
use std::ops::Range;

/// A device, and the tiles that the algorithms use on it.
pub struct Setup {
    pub device: Device,
    pub tilings: Tilings,
    pub random: Rng,
    /// How many tiles a long input has.
    many_tiles: usize,
}

/// Runs `test` on each device. The executor, while it checks, takes the tilings of large cards, which CI would otherwise
/// never run.
pub fn on_devices(test: impl Fn(&mut Setup)) {
    for device in kernel_workspace::devices() {
        let is_hardware = !matches!(device.info().kind, DeviceKind::Executor | DeviceKind::Software);
        let large = Tilings::for_family(device.info(), Family::Large);
        let own = Tilings::of(&device);
        let tilings = if device.info().is_cpu() && own.family != Family::Executor { large } else { own };
        run(device, tilings, if is_hardware { 300 } else { 5 }, &test);
    }
}

/// Runs `test` with the executor's own tilings: as users get them, and while it stalls workgroups and finds races.
pub fn on_executors_tilings(test: impl Fn(&mut Setup)) {
    let fast = Device::cpu_with(CpuOptions::default().find_races(false)).unwrap();
    let tilings = Tilings::of(&fast);
    assert_eq!((tilings.family, Tilings::of(&Device::cpu()).family), (Family::Executor, Family::Portable));
    run(fast, tilings, 9, &test);
    let stalling = Device::cpu_with(CpuOptions::default().overflow_checks(true).seed(seed())).unwrap();
    run(stalling, tilings.map(|tiling| Tiling { spin_limit: 2, ..tiling }), 3, &test);
}

/// Runs `test` where look-backs fall back: on executors that stall workgroups, with each size of subgroup and WebGPU's
/// default limits, and on each GPU with a spin limit of zero. Small tiles make the chains long.
pub fn on_hostile_devices(test: impl Fn(&mut Setup)) {
    for size in SUBGROUP_SIZES {
        // Subgroups of 64 get the statuses and the order of tiles that large devices have.
        let (device, is_large) = (stalling_executor(size), size == Some(64));
        let change = |tiling| Tiling { spin_limit: 2, long_words: is_large, ticketed: !is_large, ..tiling };
        run(device.clone(), small_tilings(&device).map(change), 80, &test);
    }
    for gpu in kernel_workspace::gpus() {
        run(gpu.clone(), small_tilings(&gpu).map(|tiling| Tiling { spin_limit: 0, ..tiling }), 80, &test);
    }
}

/// As [`on_hostile_devices`], for algorithms whose workgroups mostly work alone: with fewer sizes of subgroup.
pub fn on_small_tiles(test: impl Fn(&mut Setup)) {
    for device in [None, Some(32)].map(stalling_executor).into_iter().chain(kernel_workspace::gpus()) {
        let spin_limit = if device.info().is_cpu() { 2 } else { 0 };
        run(device.clone(), small_tilings(&device).map(|tiling| Tiling { spin_limit, ..tiling }), 20, &test);
    }
}

/// Runs `test` on one executor that stalls workgroups, for algorithms in which no workgroup waits for another.
pub fn on_stalling_executor(test: impl Fn(&mut Setup)) {
    let device = stalling_executor(Some(32));
    run(device.clone(), small_tilings(&device), 5, &test);
}

/// Runs a test that makes many pipelines. Only hardware gets its usual tiles, which take far longer to compile.
pub fn on_devices_cheaply(test: impl Fn(&mut Setup)) {
    for device in kernel_workspace::devices() {
        let (small, few) = (small_tilings(&device), |tiling| Tiling { items: 1, ..tiling });
        let small = Tilings {
            sort: few(small.sort),
            stable_sort: few(small.stable_sort),
            wide_sort: few(small.wide_sort),
            wide_stable_sort: few(small.wide_stable_sort),
            ..small
        };
        let is_hardware = !matches!(device.info().kind, DeviceKind::Executor | DeviceKind::Software);
        run(device.clone(), if is_hardware { Tilings::of(&device) } else { small }, 5, &test);
    }
}

/// The device's tilings, with tiles of about 256 elements wherever an algorithm allows it.
pub fn small_tilings(device: &Device) -> Tilings {
    let (usual, small) = (Tilings::of(device), |items, tiling| Tiling { invocations: 64, items, ..tiling });
    Tilings {
        scan: small(4, usual.scan),
        segmented_scan: small(4, usual.segmented_scan),
        segmented_reduce: small(4, usual.segmented_reduce),
        reduce: small(4, usual.reduce),
        select: small(4, usual.select),
        short_sort: small(3, usual.short_sort),
        merge: small(3, usual.merge),
        wide_merge: small(3, usual.wide_merge),
        counting_workgroups: 2,
        ..usual
    }
}

/// Runs `test` as both [`on_devices`] and [`on_hostile_devices`] do.
pub fn everywhere(test: impl Fn(&mut Setup)) {
    on_devices(&test);
    on_hostile_devices(&test);
}

pub const SUBGROUP_SIZES: [Option<usize>; 4] = [None, Some(4), Some(32), Some(64)];

/// An executor that stalls workgroups at random. It also reports overflow, which a debug build of the same code would
/// panic at.
pub fn stalling_executor(subgroup_size: Option<usize>) -> Device {
    let options = CpuOptions::default().subgroup_size(subgroup_size).limits(wgpu::Limits::default());
    Device::cpu_with(options.overflow_checks(true).seed(seed() + subgroup_size.unwrap_or(0) as u64)).unwrap()
}

/// Set `KERNEL_TEST_SEED` to try other data, shapes and schedules.
pub fn seed() -> u64 {
    std::env::var("KERNEL_TEST_SEED").map_or(1, |seed| seed.parse().expect("KERNEL_TEST_SEED is a number"))
}

pub fn run(device: Device, tilings: Tilings, many_tiles: usize, test: &impl Fn(&mut Setup)) {
    let (info, spin_limit) = (device.info(), tilings.scan.spin_limit);
    println!("on {info}, with subgroups of {:?} and a spin limit of {spin_limit}", info.subgroup_sizes);
    TILINGS.force(&device, Some(tilings));
    let mut setup = Setup { tilings, device, random: Rng::with_seed(seed()), many_tiles };
    test(&mut setup);
    setup.device.sync().unwrap();
}

impl Setup {
    /// Nothing, one, either side of the edges of a vector and of the first tiles, and two random lengths.
    pub fn lengths(&mut self, tiling: Tiling) -> Vec<usize> {
        let tile = tiling.size();
        let random = [self.random.usize(2..tile), self.long_length(tiling)];
        [0, 1, 3, 4, 5, tile - 1, tile, tile + 1, 2 * tile - 1, 2 * tile, 2 * tile + 1]
            .into_iter()
            .chain(random)
            .collect()
    }

    pub fn long_length(&mut self, tiling: Tiling) -> usize {
        self.many_tiles * tiling.size() - self.random.usize(..tiling.size())
    }

    pub fn words(&mut self, len: usize) -> Vec<u32> {
        (0..len).map(|_| self.random.u32(..)).collect()
    }

    /// Uploads `values` at an offset in a larger buffer.
    pub fn embed<T: Pod>(&self, offset: usize, values: &[T]) -> Embedded<T> {
        let margin = |len| vec![bytemuck::pod_read_unaligned::<T>(&vec![MARGIN; size_of::<T>()]); len];
        let buffer = self.device.upload(&[&margin(offset), values, &margin(5)].concat()).unwrap();
        Embedded { buffer, range: offset..offset + values.len() }
    }

    pub fn upload<T: Pod>(&self, values: &[T]) -> Buffer<T> {
        self.device.upload(values).unwrap()
    }
}

const MARGIN: u8 = 0x5c;

/// A view with margins that nothing may write to.
pub struct Embedded<T> {
    buffer: Buffer<T>,
    range: Range<usize>,
}

impl<T: Pod> Embedded<T> {
    pub fn view(&self) -> View<'_, T> {
        self.buffer.slice(self.range.clone())
    }

    pub fn view_mut(&mut self) -> ViewMut<'_, T> {
        self.buffer.slice_mut(self.range.clone())
    }

    pub fn clear_poison(&mut self) {
        self.buffer.clear_poison();
    }

    #[track_caller]
    pub fn read(&self) -> Vec<T> {
        let all = self.buffer.to_vec().unwrap();
        for margin in [&all[..self.range.start], &all[self.range.end..]] {
            assert!(bytemuck::cast_slice::<T, u8>(margin).iter().all(|&byte| byte == MARGIN), "a write left its view");
        }
        all[self.range.clone()].to_vec()
    }
}

/// `assert_eq!` that shows the first difference, rather than all of two long slices.
#[track_caller]
pub fn assert_same<T: PartialEq + Debug>(actual: &[T], expected: &[T]) {
    assert_eq!(actual.len(), expected.len());
    if let Some(at) = (0..actual.len()).find(|&at| actual[at] != expected[at]) {
        panic!("element {at} of {} is {:?}, but should be {:?}", actual.len(), actual[at], expected[at]);
    }
}
