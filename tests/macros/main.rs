//! How the macros find items, and what they generate, under the strictest lints that a user's crate might have.
#![forbid(unsafe_code)]
#![deny(warnings, clippy::pedantic, unused_qualifications, unused_results)]

mod collecting;
mod cross_checks;
mod generics;
mod parameters;
mod stamped;

use kernel_core::{Buffer, Grid, Launch};

/// Runs one workgroup on every device, and compares what it leaves in a zeroed buffer.
#[track_caller]
fn assert_writes(expected: &[u32], launch: impl Fn(&mut Buffer<u32>) -> Launch<'_>) {
    for device in kernel_workspace::devices() {
        let mut output = device.zeros(expected.len()).unwrap();
        device.dispatch(Grid::workgroups(1), launch(&mut output)).unwrap();
        assert_eq!(output.to_vec().unwrap(), expected, "on {device:?}");
    }
}
