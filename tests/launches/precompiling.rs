//! Kernels are compiled ahead of their use, once each, and nothing runs.

use crate::app::limited;
use crate::child::{run, setting};
use crate::kernels::{add, one};
use kernel_core::prelude::*;
use kernel_core::{Error, Result, wgpu};
use kernel_workspace::devices;
use std::fs;
use std::path::Path;

#[kernel(workgroup_size = 1)]
fn add_constant(#[specialize] amount: u32, value: &mut u32) {
    *value += amount;
}

/// Gives the folder into which this process dumps its pipelines, or else has such a process pass the test.
pub fn dump_folder(test: &str) -> Option<String> {
    if setting().is_none() {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(test.replace(':', "-"));
        _ = fs::remove_dir_all(&folder);
        fs::create_dir_all(&folder).unwrap();
        run(test, folder.to_str().unwrap(), &[("KERNEL_DUMP", folder.to_str().unwrap())]);
    }
    setting()
}

/// How many pipelines have been compiled.
pub fn pipelines(folder: &str) -> usize {
    let names = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    names.filter(|name| name.ends_with(".ir") && !name.ends_with(".legal.ir")).count()
}

#[test]
fn each_kernel_is_compiled_once_and_not_again_by_its_launch() -> Result<()> {
    fn work(recorder: &impl Recorder, count: &Buffer<u32>, value: &mut Buffer<u32>) -> Result<()> {
        (0..40).try_for_each(|at| recorder.dispatch(one(), add_constant(at / 2, &mut *value)))?;
        recorder.dispatch_indirect(IndirectGrid::covering(count), add(1000, value))
    }
    let Some(folder) = dump_folder("precompiling::each_kernel_is_compiled_once_and_not_again_by_its_launch") else {
        return Ok(());
    };
    for device in devices() {
        let (count, mut value, before) = (device.upload(&[1])?, device.zeros(1)?, pipelines(&folder));
        device.precompile(|recorder| work(recorder, &count, &mut value))?;
        // An indirect grid takes a kernel of the runtime's own.
        assert_eq!((pipelines(&folder) - before, value.to_vec()?), (22, vec![0]), "{device}");
        work(&device, &count, &mut value)?;
        assert_eq!((pipelines(&folder) - before, value.to_vec()?), (22, vec![1380]), "{device}");
    }
    Ok(())
}

#[test]
fn the_first_kernel_that_cannot_run_gives_its_error() -> Result<()> {
    #[kernel(workgroup_size = 1)]
    fn precise(values: &mut [u32]) {
        values[0] = (values[0] as f64).sqrt() as u32;
    }
    #[kernel(workgroup_size = 1)]
    fn long(values: &mut [u64]) {
        values[0] *= 3;
    }
    for device in limited(wgpu::Limits::default()) {
        let mut values = device.upload(&[4, 4])?;
        let result = device.precompile(|recorder| {
            recorder.dispatch(one(), add(1, &mut values))?;
            recorder.dispatch(one(), precise(&mut values))?;
            recorder.dispatch(one(), long(values.slice_mut(..).cast()?))
        });
        assert!(matches!(&result, Err(Error::MissingFeature { what, .. }) if what.contains("precise")), "{result:?}");
        assert_eq!(device.precompile(|_| Err(Error::invalid_argument("no"))), Err(Error::invalid_argument("no")));
        assert_eq!(values.to_vec()?, [4, 4], "{device}");
    }
    Ok(())
}
