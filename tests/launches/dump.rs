//! `KERNEL_DUMP` leaves the files of each pipeline.

use crate::child::{run, setting};
use crate::kernels::{add, one};
use kernel_core::Result;
use kernel_workspace::devices;
use std::fs;
use std::path::Path;

const TEST: &str = "dump::each_pipeline_leaves_its_ir_and_its_shader";

#[test]
fn each_pipeline_leaves_its_ir_and_its_shader() -> Result<()> {
    if setting().is_some() {
        for device in devices() {
            let mut value = device.zeros(1)?;
            (0..3).try_for_each(|_| device.dispatch(one(), add(1, &mut value)))?;
            assert_eq!(value.to_vec()?, [3]);
        }
        return Ok(());
    }
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("dump");
    _ = fs::remove_dir_all(&folder);
    run(TEST, "launch", &[("KERNEL_DUMP", folder.to_str().unwrap())]);

    let devices = devices();
    let pipelines = devices.len();
    let read = |number: usize, extension: &str| fs::read_to_string(folder.join(format!("add-{number}.{extension}")));
    assert!((0..pipelines).all(|number| read(number, "ir").unwrap().contains("amount")));
    assert!(read(pipelines, "ir").is_err(), "a pipeline is dumped once");
    for (number, device) in devices.iter().enumerate().filter(|(_, device)| !device.info().is_cpu()) {
        let (extension, entry) = if device.info().cuda.is_some() { ("ptx", ".entry") } else { ("wgsl", "@compute") };
        assert!(read(number, "legal.ir").unwrap().contains("amount"));
        assert!(read(number, extension).unwrap().contains(entry));
    }

    let not_a_folder = folder.join("add-0.ir");
    run(TEST, "launch", &[("KERNEL_DUMP", not_a_folder.to_str().unwrap())]);
    Ok(())
}
