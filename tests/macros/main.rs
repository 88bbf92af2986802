//! How the macros find items, and what they generate, under the strictest lints that a user's crate might have.
#![forbid(unsafe_code)]
#![deny(warnings, clippy::pedantic, unused_qualifications, unused_results)]

/// Makes a test of each `#[device] fn(u32) -> u32`: given 3, it gives this value on the host and on every device.
macro_rules! agree_on {
    ($($name:ident => $expected:expr,)*) => {$(
        #[test]
        fn $name() {
            #[kernel(workgroup_size = 1)]
            fn run(x: u32, output: &mut [u32]) {
                output[0] = cases::$name(x);
            }
            assert_eq!(cases::$name(3), $expected, "on the host");
            crate::assert_writes(&[$expected], |output| run(3, output));
        }
    )*};
}

mod attributes;
mod bounds;
mod collecting;
mod conditions;
mod cross_checks;
mod generics;
mod host_only;
mod imports;
mod lookups;
mod names;
mod own_macros;
mod packs;
mod parameters;
mod scopes;
mod stamped;
mod structure;
mod unimported;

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
