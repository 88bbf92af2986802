//! Measures the time and the memory that the executor takes to check a tiled convolution for races.
//!
//! `cargo run --release --example check_speed`

use kernel_core::CpuOptions;
use kernel_core::prelude::*;
use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::AtomicUsize;
use std::time::Instant;

#[device]
const GROUP: usize = 64;
#[device]
const TAPS: usize = 4;

#[kernel(workgroup_size = GROUP)]
fn convolve(taps: [u32; TAPS], input: &[u32], output: &mut [u32]) {
    let tile = shared::<[u32; GROUP + TAPS - 1]>();
    let (local, start) = (local_index(), workgroup_id().x * GROUP);
    for i in (local..tile.len()).step_by(GROUP) {
        if start + i < input.len() {
            tile[i] = input[start + i];
        }
    }
    barrier();
    if start + local < output.len() {
        output[start + local] = (0..TAPS).map(|j| tile[local + j] * taps[j]).sum();
    }
}

fn main() -> kernel_core::Result<()> {
    println!(
        "{:>10}  {:<11}  {:>9}  {:>11}  {:>22}",
        "values", "races", "seconds", "CPU seconds", "extra memory / buffers"
    );
    for (len, find_races) in [(1 << 20, true), (10 << 20, true), (1 << 20, false), (10 << 20, false)] {
        let device = Device::cpu_with(CpuOptions::default().find_races(find_races).threads(1))?;
        let values = Vec::from_iter(0..len as u32);
        let (input, mut output) = (device.upload(&values)?, device.zeros::<u32>(len - TAPS + 1)?);

        let (before, start, cpu_start) = (IN_USE.load(Relaxed), Instant::now(), cpu_seconds());
        PEAK.store(before, Relaxed);
        device.dispatch(Grid::covering(output.len()), convolve([1, 2, 3, 4], &input, &mut output))?;
        device.sync()?;
        let (seconds, extra) = (start.elapsed().as_secs_f64(), PEAK.load(Relaxed) - before);
        let cpu = cpu_seconds() - cpu_start;

        assert!(output.to_vec()?.into_iter().eq(values.windows(TAPS).map(|w| w[0] + 2 * w[1] + 3 * w[2] + 4 * w[3])));
        let ratio = extra as f64 / (size_of::<u32>() * (input.len() + output.len())) as f64;
        println!(
            "{len:>10}  {:<11}  {seconds:>9.3}  {cpu:>11.3}  {ratio:>22.2}",
            if find_races { "tracked" } else { "not tracked" }
        );
    }
    Ok(())
}

/// The time that this thread has run, which other programs do not add to. NaN except on Linux.
fn cpu_seconds() -> f64 {
    let statistics = std::fs::read_to_string("/proc/thread-self/schedstat").unwrap_or_default();
    statistics.split(' ').next().and_then(|nanoseconds| nanoseconds.parse().ok()).unwrap_or(f64::NAN) / 1e9
}

static IN_USE: AtomicUsize = AtomicUsize::new(0);
static PEAK: AtomicUsize = AtomicUsize::new(0);

/// The system's allocator, with a count of the bytes in use.
struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: every call goes to `System` unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        PEAK.fetch_max(IN_USE.fetch_add(layout.size(), Relaxed) + layout.size(), Relaxed);
        // SAFETY: the caller's promises are those that `System` needs.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        IN_USE.fetch_sub(layout.size(), Relaxed);
        // SAFETY: the pointer came from `alloc`, and so from `System`.
        unsafe { System.dealloc(pointer, layout) }
    }
}
