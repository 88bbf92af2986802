//! Every message in `docs/debugging.md` is one that the compiler or a device really gives.

use crate::compile_errors::expected_messages;
use crate::{executor, run};
use kernel_core::prelude::*;

#[kernel(workgroup_size = 64)]
fn histogram(keys: &[u32], counts: &mut [u32]) {
    let key = keys[global_id().x] as usize;
    counts[key] += 1;
}

#[kernel(workgroup_size = 64)]
fn rotate(by: usize, values: &mut [u32]) {
    let tile = shared::<[u32; 64]>();
    tile[local_index()] = values[global_id().x];
    values[global_id().x] = tile[(local_index() + by) % 64];
}

#[kernel(workgroup_size = 64)]
fn shift(input: &[u32], output: &mut [u32]) {
    // SAFETY: it is not, for the last invocation.
    output[global_id().x] = unsafe { *input.get_unchecked(global_id().x + 1) };
}

#[kernel(workgroup_size = 64)]
fn spend(price: u32, balances: &mut [u32]) {
    let balance = &mut balances[global_id().x];
    assert!(*balance > 0, "account {} is empty", global_id().x);
    *balance -= price;
}

#[kernel(workgroup_size = 1)]
fn relay(done: &[AtomicU32]) {
    let id = workgroup_id().x;
    while id > 0 && done[id - 1].load(Relaxed) == 0 {}
    done[id].store(1, Relaxed);
}

fn faults() -> kernel_core::Result<Vec<String>> {
    let (device, strict) = (Device::cpu(), executor(|options| options.overflow_checks(true)));
    let hostile = executor(|options| options.seed(1));
    let keys = device.upload(&Vec::from_iter((0..128).map(|i| i % 100)))?;
    let results = [
        run(&device, 2, histogram(&keys, &mut device.zeros(100)?)),
        run(&device, 2, histogram(&keys, &mut device.zeros(70)?)),
        run(&device, 1, rotate(1, &mut device.zeros(64)?)),
        run(&device, 2, shift(&keys, &mut device.zeros(128)?)),
        run(&device, 1, spend(5, &mut device.upload(&Vec::from_iter((0..64).rev()))?)),
        run(&strict, 1, spend(5, &mut strict.upload(&[3; 64])?)),
        run(&hostile, 8, relay(&mut hostile.zeros(8)?)),
    ];
    Ok(results.map(|result| result.unwrap_err().to_string()).into())
}

#[test]
fn the_manual_shows_real_messages() {
    let page = include_str!("../../docs/debugging.md");
    let shown: Vec<_> = page.split("```text\n").skip(1).map(|block| block.split_once("\n```").unwrap().0).collect();
    let (faults, errors) = (faults().unwrap(), expected_messages());
    let missing: Vec<_> = faults.iter().map(String::as_str).filter(|fault| !shown.contains(fault)).collect();
    assert!(missing.is_empty(), "the manual does not show:\n{}", missing.join("\n\n"));
    for block in shown {
        let real = faults.iter().any(|fault| fault == block) || errors.iter().any(|(_, error)| error.contains(block));
        assert!(real, "nothing gives this message:\n{block}");
    }
}
