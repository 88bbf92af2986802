//! The FIFO, from a kernel of one's own and from the host.

use crate::harness::{Bench, COPY, Work};
use crate::scan::same;
use kernel_core::Result;
use kernel_core::prelude::*;
use kernel_std::blocks::Queue;
use kernel_std::{Fifo, sort};

/// The elements that a workgroup moves with one call.
#[device]
pub const PART: usize = 2048;

#[kernel(workgroup_size = 256)]
pub fn push_parts(input: &[u32], mut queue: Queue<'_, u32>) {
    let start = workgroup_id().x * PART;
    let part = &input[start..input.len().min(start + PART)];
    assert!(queue.push_slice(part) == part.len(), "the queue is full");
}

#[kernel(workgroup_size = 256)]
pub fn pop_parts(mut queue: Queue<'_, u32>, output: &mut [u32]) {
    let (start, len) = (workgroup_id().x * PART, output.len());
    let part = &mut output[start..len.min(start + PART)];
    assert!(queue.pop_slice(part) == part.len(), "the queue is empty");
}

pub fn run(bench: &mut Bench) -> Result<()> {
    let len = bench.len();
    for (suffix, from, in_kernel) in [("in a kernel", 0, true), ("unaligned", 1, true), ("from the host", 0, false)] {
        let names = ["push", "pop"].map(|verb| format!("FIFO {verb}, {suffix}"));
        if !names.iter().any(|name| bench.wants(name)) {
            continue;
        }
        let (device, len) = (bench.device.clone(), len - from);
        let (input, mut output) = (device.upload(&Vec::from_iter(0..(from + len) as u32))?, device.zeros(from + len)?);
        let (input, grid) = (input.slice(from..), Grid::workgroups(len.div_ceil(PART)));
        let (mut fifo, mut moved) = (Fifo::new(&device, len + from)?, device.zeros(1)?);

        // Pushes and pops must take turns, so each is timed alone, with the launch that settles the queue before it.
        // An untimed copy comes first, so that the device does not wait for the host between those two launches.
        let (mut times, mut spare) = ([Vec::new(), Vec::new()], device.zeros(len)?);
        for _ in 0..if bench.small { 3 } else { 25 } {
            device.copy(input, &mut spare)?;
            times[0].push(device.time(|| match in_kernel {
                true => device.dispatch(grid, push_parts(input, fifo.queue(&device)?)),
                false => fifo.push(&device, input, &mut moved),
            })?);
            device.copy(input, &mut spare)?;
            times[1].push(device.time(|| match in_kernel {
                true => device.dispatch(grid, pop_parts(fifo.queue(&device)?, output.slice_mut(from..))),
                false => fifo.pop(&device, output.slice_mut(from..), &mut moved),
            })?);
        }
        if in_kernel {
            sort(&device, output.slice_mut(from..))?;
        }
        let correct = fifo.len()? == 0 && same(&device, output.slice(from..), input)?;
        for (name, times) in names.iter().zip(times) {
            let time = crate::harness::median(times.iter().map(|time| time.as_secs_f64() * 1e3).collect());
            bench.report(name, time, Work::Bytes(8 * len), COPY, correct)?;
        }
    }
    Ok(())
}
