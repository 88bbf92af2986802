//! A long run keeps memory flat, and running out of it is an `Err`.
//!
//! `KERNEL_TEST_LAUNCHES=1000000` makes the long run as long as a real one. `--ignored` fills a graphics card.

use crate::child::{run, setting};
use crate::kernels::{add, double, one};
use kernel_core::prelude::*;
use kernel_core::{Error, Result, wgpu};
use kernel_workspace::{devices, gpus};
use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::AtomicUsize;

/// Counts the heap exactly, so that a short run shows a leak of a few bytes a launch.
struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;
static LIVE_BYTES: AtomicUsize = AtomicUsize::new(0);
static ALLOCATIONS: AtomicUsize = AtomicUsize::new(0);

// SAFETY: every call goes to the system's allocator as it is.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are the same.
        counted(unsafe { System.alloc(layout) }, layout)
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are the same.
        counted(unsafe { System.alloc_zeroed(layout) }, layout)
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        LIVE_BYTES.fetch_sub(layout.size(), Relaxed);
        // SAFETY: the caller's promises are the same.
        unsafe { System.dealloc(pointer, layout) }
    }
}

fn counted(pointer: *mut u8, layout: Layout) -> *mut u8 {
    if !pointer.is_null() {
        LIVE_BYTES.fetch_add(layout.size(), Relaxed);
        ALLOCATIONS.fetch_add(1, Relaxed);
    }
    pointer
}

/// Whether this is the process that should do the work. If not, that one has passed.
fn is_alone(test: &str) -> bool {
    if setting().is_none() {
        print!("{}", run(&format!("memory::{test}"), "measure", &[]));
    }
    setting().is_some()
}

/// A line of the kernel's account of this process, in MiB.
fn status(name: &str) -> usize {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find(|line| line.starts_with(name)).unwrap();
    line.split_whitespace().nth(1).unwrap().parse::<usize>().unwrap() / 1024
}

/// Launches on new buffers of `len` elements, and waits only at the end.
fn churn(device: &Device, rounds: usize, len: usize) -> Result<()> {
    let mut total = device.zeros(1)?;
    for _ in 0..rounds {
        let mut passing = device.zeros(len)?;
        // So that its pages are really in memory.
        device.fill(&mut passing, 0)?;
        device.dispatch(one(), double(&total, passing.slice_mut(..1)))?;
        device.dispatch(one(), add(1, &mut total))?;
    }
    assert_eq!(total.to_vec()?, [rounds as u32]);
    device.sync()
}

#[test]
fn launches_and_allocations_keep_memory_flat() -> Result<()> {
    if !is_alone("launches_and_allocations_keep_memory_flat") {
        return Ok(());
    }
    let rounds = std::env::var("KERNEL_TEST_LAUNCHES").map_or(4000, |count| count.parse().unwrap());
    for device in devices() {
        churn(&device, 1000, 4)?;
        let (heap, peak) = (LIVE_BYTES.load(Relaxed), status("VmHWM"));
        churn(&device, rounds, 4)?;
        let (kept, small) = (LIVE_BYTES.load(Relaxed).saturating_sub(heap) >> 10, status("VmHWM") - peak);
        churn(&device, 40, 8 << 20)?;
        let large = status("VmHWM") - peak;
        println!("{device}: {rounds} rounds kept {kept} KiB and peaked {small} MiB higher; 1280 MiB peaked at {large}");
        // wgpu's own tables grow a little with the number of batches that have been in flight at once.
        assert!(kept < 512 && small < 200 && large < 700);
    }
    Ok(())
}

#[test]
#[cfg_attr(not(strict), ignore = "it needs a GPU")]
fn a_repeated_launch_allocates_nothing_of_its_own() -> Result<()> {
    if !is_alone("a_repeated_launch_allocates_nothing_of_its_own") {
        return Ok(());
    }
    for device in gpus() {
        let (from, mut to) = (device.zeros(1)?, device.zeros(1)?);
        device.dispatch(one(), double(&from, &mut to))?;
        device.sync()?;
        let before = ALLOCATIONS.load(Relaxed);
        (0..500).try_for_each(|_| device.dispatch(one(), double(&from, &mut to)))?;
        // The batch's own lists grow by doubling.
        assert!(ALLOCATIONS.load(Relaxed) - before < 50, "{device}");
    }
    Ok(())
}

/// A software driver's memory is this process's, so a limit on addresses runs it out without troubling the machine.
#[test]
fn running_out_of_memory_harms_no_other_buffer() -> Result<()> {
    if !is_alone("running_out_of_memory_harms_no_other_buffer") {
        return Ok(());
    }
    // Later versions keep their memory in a file, and never run out. This one's defect concerns only long loops.
    let can_run_out = |info: &wgpu::AdapterInfo| {
        info.name.contains("llvmpipe") && info.backend == wgpu::Backend::Vulkan && info.driver_info.contains("Mesa 22")
    };
    let software = kernel_core::Adapter::all()?.into_iter().filter(|adapter| can_run_out(adapter.info()));
    for device in software.map(|adapter| adapter.open().unwrap()).chain([Device::cpu()]) {
        let mut bystander = device.upload(&[1])?;
        device.dispatch(one(), add(1, &mut bystander))?;
        device.sync()?;
        let bytes = ((status("VmSize") + 1024) << 20) as libc::rlim_t;
        // SAFETY: the pointer is to a whole `rlimit`, which outlives the call.
        let set = unsafe {
            libc::setrlimit(libc::RLIMIT_AS, &libc::rlimit { rlim_cur: bytes, rlim_max: libc::RLIM_INFINITY })
        };
        assert_eq!(set, 0);

        device.dispatch(one(), add(1, &mut bystander))?;
        let hoard: Result<Vec<_>> = (0..8).map(|_| device.zeros::<u8>(600 << 20)).collect();
        assert!(matches!(hoard, Err(Error::OutOfMemory { .. })), "{hoard:?}");
        drop(device.scratch::<u8>(600 << 20)?);
        device.zeros::<u8>(600 << 20).expect("idle scratch memory gives way");
        assert_eq!(bystander.to_vec()?, [3], "{device}");
    }
    Ok(())
}

#[test]
#[ignore = "it needs a graphics card, and takes all of that card's memory for a moment"]
fn a_full_graphics_card_is_an_error_that_harms_no_other_buffer() -> Result<()> {
    const BYTES: usize = 256 << 20;
    let is_card = |device: &Device| device.info().kind == kernel_core::DeviceKind::DiscreteGpu;
    let device = gpus().into_iter().find(is_card).expect("there is a graphics card");
    let mut bystander = device.upload(&[1])?;
    device.dispatch(one(), add(1, &mut bystander))?;

    let mut hoard = Vec::new();
    let error = (0..4096).try_for_each(|_| device.zeros::<u8>(BYTES).map(|buffer| hoard.push(buffer))).unwrap_err();
    println!("{device} took {} MiB, and then: {error}", hoard.len() * (BYTES >> 20));
    assert!(matches!(error, Error::OutOfMemory { .. }) && !hoard.is_empty(), "{error}");
    assert_eq!(bystander.to_vec()?, [2]);

    hoard.clear();
    let mut late = device.zeros::<u32>(BYTES / 4)?;
    device.dispatch(one(), double(&bystander, late.slice_mut(..1)))?;
    assert_eq!(late.slice(..2).to_vec()?, [4, 0]);
    device.sync()
}

#[test]
fn checking_a_few_accesses_to_a_large_view_takes_little_memory() -> Result<()> {
    #[kernel(workgroup_size = 64)]
    fn sprinkle(spacing: usize, values: &mut [u32]) {
        values[local_index() * spacing] += 1;
    }
    if !is_alone("checking_a_few_accesses_to_a_large_view_takes_little_memory") {
        return Ok(());
    }
    let (device, spacing) = (Device::cpu(), 1 << 21);
    let mut values = device.zeros(64 * spacing)?;
    let before = status("VmPeak");
    device.dispatch(one(), sprinkle(spacing, &mut values))?;
    assert_eq!(values.slice(63 * spacing..63 * spacing + 2).to_vec()?, [1, 0]);
    // Explaining a race runs the launch again.
    device.dispatch(Grid::workgroups(2), sprinkle(spacing, &mut values))?;
    assert!(device.sync().unwrap_err().to_string().contains("data race"));
    // The view has 512 MiB.
    assert!(status("VmPeak") - before < 100);
    Ok(())
}
