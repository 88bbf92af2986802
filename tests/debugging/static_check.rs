//! The static check reports only what is certain, and looks again once specialised values are known.

use crate::{assert_says, expect_fault};
use kernel_core::FaultKind;
use kernel_core::prelude::*;
use kernel_workspace::devices;

#[kernel(workgroup_size = lanes)]
fn rotate(#[specialize] lanes: usize, #[specialize] waits: bool, values: &mut [u32]) {
    let (staged, own) = (shared::<[u32; 32]>(), local_index());
    staged[own] = values[own];
    if waits {
        barrier();
    }
    values[own] = staged[(own + 1) % lanes];
}

#[test]
fn a_race_that_specialised_values_make_certain_is_refused() {
    for device in devices() {
        let mut values = device.upload(&[1u32, 2, 3, 4]).unwrap();
        let refused = device.dispatch(Grid::workgroups(1), rotate(4, false, &mut values));
        let fault = expect_fault(refused, FaultKind::Race, "values[own] = staged[");
        assert_says(&fault, &["`staged[1]`", "invocation 1 of workgroup 0 writes it", "staged[own] = values[own]"]);
        // A lone invocation needs no barrier, and the launch that was refused has written nothing.
        device.dispatch(Grid::workgroups(1), rotate(1, false, &mut values)).unwrap();
        device.dispatch(Grid::workgroups(1), rotate(4, true, &mut values)).unwrap();
        assert_eq!(values.to_vec().unwrap(), [2, 3, 4, 1]);
    }
}

#[kernel(workgroup_size = 8)]
fn pick(#[specialize] step: usize, out: &mut [u32]) {
    let table = shared::<[u32; 16]>();
    // SAFETY: it is sound for steps up to 2, and the test expects the rest to be refused.
    out[local_index()] = unsafe { *table.get_unchecked(local_index() * step) } + 1;
}

#[test]
fn an_unchecked_index_that_specialised_values_put_out_of_range_is_refused() {
    for device in devices() {
        let mut out = device.zeros::<u32>(8).unwrap();
        let refused = device.dispatch(Grid::workgroups(1), pick(3, &mut out));
        assert_says(&expect_fault(refused, FaultKind::BadIndex, "get_unchecked"), &["index is 18", "invocation 6"]);
        device.dispatch(Grid::workgroups(1), pick(2, &mut out)).unwrap();
        assert_eq!(out.to_vec().unwrap(), [1; 8]);
    }
}

/// Each of its three stores would race with large buffers, and none does with the few values that it is meant for.
#[kernel(workgroup_size = 16)]
fn spread(values: &[u32], out: &mut [[u32; 3]]) {
    let (spaced, folded, rows) = (shared::<[u32; 16]>(), shared::<[u32; 4]>(), shared::<[u32; 128]>());
    let (own, len) = (local_index(), values.len());
    if own < len {
        spaced[own * 16 / len] = values[own];
        folded[own % 4] = values[own];
    }
    for (position, &value) in values.iter().enumerate().take(8) {
        rows[own * 4 + position] = value;
    }
    barrier();
    out[own] = [spaced[own], folded[own % 4], rows[own]];
}

#[test]
fn a_kernel_that_is_sound_for_short_buffers_compiles() {
    for device in devices() {
        let (values, mut out) = (device.upload(&[1u32, 2, 3, 4]).unwrap(), device.zeros(16).unwrap());
        device.dispatch(Grid::workgroups(1), spread(&values, &mut out)).unwrap();
        let expected = (0..16).map(|own| [if own % 4 == 0 { own / 4 + 1 } else { 0 }, own % 4 + 1, own % 4 + 1]);
        assert_eq!(out.to_vec().unwrap(), Vec::from_iter(expected));
    }
}

#[test]
fn a_length_hides_no_race_that_every_length_has() {
    let alarms = |body: &str| {
        let source = format!(
            "#[kernel(workgroup_size = 64)] fn example(a: &[u32], b: &mut [u32]) {{
                let (tile, own) = (shared::<[u32; 65]>(), local_index());
                {body}
            }}"
        );
        let Err(errors) = kernel_compiler::compile_source(&source) else { return false };
        assert_says(&format!("{errors:?}"), &["data race on `tile["]);
        true
    };
    assert!(alarms("tile[own] = 1; if own < b.len() { b[own] = tile[63 - own]; }"));
    assert!(alarms("tile[own] = 1; if own + 9 < b.len() { b[own] = tile[own + 1]; }"));
    assert!(alarms("for &x in a { tile[own] = x; barrier(); b[own] += tile[63 - own]; }"));
    assert!(!alarms("tile[own * (a.len() - b.len())] = 1;"));
    assert!(!alarms("if own % workgroup_count().x == 0 { tile[0] = 1; }"));
}
