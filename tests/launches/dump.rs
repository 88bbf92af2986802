//! `KERNEL_DUMP` leaves the files of each pipeline.

use crate::child::{run, setting};
use crate::kernels::{add, one};
use kernel_core::Result;
use kernel_workspace::{devices, gpus};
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

    let (pipelines, first_gpu) = (devices().len(), devices().len() - gpus().len());
    let read = |number: usize, extension: &str| fs::read_to_string(folder.join(format!("add-{number}.{extension}")));
    assert!((0..pipelines).all(|number| read(number, "ir").unwrap().contains("amount")));
    assert!(read(pipelines, "ir").is_err(), "a pipeline is dumped once");
    for number in first_gpu..pipelines {
        assert!(read(number, "legal.ir").unwrap().contains("amount"));
        assert!(read(number, "wgsl").unwrap().contains("@compute"));
        let on_vulkan = devices()[number].info().features.contains(kernel_core::wgpu::Features::PASSTHROUGH_SHADERS);
        assert_eq!(folder.join(format!("add-{number}.spv")).exists(), on_vulkan);
    }

    let not_a_folder = folder.join("add-0.ir");
    run(TEST, "launch", &[("KERNEL_DUMP", not_a_folder.to_str().unwrap())]);
    Ok(())
}
