//! Random programs, which `generator/` writes while this package builds, go through the macros and agree with rustc.
//!
//! `KERNEL_TEST_PROGRAMS=FIRST..END` chooses them by their seeds. `tests/recorded.rs` is far cheaper for thousands.

#![allow(warnings, overflowing_literals, arithmetic_overflow, unconditional_panic, clippy::all)]

#[path = "generator/oracle.rs"]
mod oracle;

use kernel_core::prelude::*;
use kernel_workspace::devices;

type Launcher = fn(&Device, &Buffer<[u32; 2]>, &mut Buffer<u32>) -> kernel_core::Result<()>;

/// Panics unless a kernel that runs each of `programs` on each input gives what they give natively.
fn check_batch(first_seed: usize, programs: &[oracle::Program], launch: Launcher) {
    let (inputs, mut wrong) = (oracle::inputs(), Vec::new());
    for device in devices().into_iter().chain([kernel_workspace::legal_executor()]) {
        let mut output = device.zeros(inputs.len() * programs.len()).unwrap();
        launch(&device, &device.upload(&inputs).unwrap(), &mut output).unwrap_or_else(|error| panic!("{error}"));
        let output = output.to_vec().unwrap_or_else(|error| panic!("{error}"));
        for (position, (&program, found)) in programs.iter().zip(output.chunks(inputs.len())).enumerate() {
            if let Some(difference) = oracle::difference(&oracle::answers(program), found) {
                wrong.push(format!("program {} on {} {difference}", first_seed + position, device.info().name));
            }
        }
    }
    assert!(wrong.is_empty(), "see {}/programs.rs:\n{}", env!("OUT_DIR"), wrong.join("\n"));
}

include!(concat!(env!("OUT_DIR"), "/programs.rs"));
