//! Each kind of bug is found, by the compiler or by a device, and told in the user's terms.

mod atomics;
#[cfg(feature = "algorithms")]
mod barrier_removal;
mod compile_errors;
mod faults;
mod manual;
mod printing;
mod races;
mod schedules;
mod static_check;
mod subgroups;
mod unchecked;

use kernel_core::prelude::*;
use kernel_core::{CpuOptions, Fault, FaultKind, Launch};

fn executor(options: impl FnOnce(CpuOptions) -> CpuOptions) -> Device {
    Device::cpu_with(options(CpuOptions::default())).unwrap()
}

/// Launches some workgroups and waits for them.
fn run(device: &Device, workgroups: usize, launch: Launch<'_>) -> kernel_core::Result<()> {
    device.dispatch(Grid::workgroups(workgroups), launch).unwrap();
    device.sync()
}

/// The fault of a launch that must fail in this way, on a line that holds `source`.
#[track_caller]
fn expect_fault(result: kernel_core::Result<()>, kind: FaultKind, source: &str) -> Fault {
    let error = result.expect_err("the launch must fail");
    let fault = error.fault().unwrap_or_else(|| panic!("no kernel caused this: {error}"));
    assert_eq!(fault.kind(), kind, "{fault}");
    let file = std::fs::read_to_string(fault.file()).unwrap();
    let line = file.lines().nth(fault.line() as usize - 1).unwrap().trim();
    assert!(line.contains(source), "`{source}` is not on the line of: {fault}");
    assert_says(fault, &[line]);
    fault.clone()
}

#[track_caller]
fn assert_says(message: &impl ToString, parts: &[&str]) {
    let message = message.to_string();
    for part in parts {
        assert!(message.contains(part), "`{part}` is missing from: {message}");
    }
}
