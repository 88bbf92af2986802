//! Floats give the host's bits on every device, and their functions stay within 4 ULP.

#[macro_use]
mod elementary;

mod accuracy;
mod accuracy_f64;
mod exact;
mod fast_math;
mod patterns;

use kernel_core::{Device, wgpu};
use std::sync::OnceLock;

/// The usual devices, and then each GPU again as an app might open it, with no way to hand its driver our own SPIR-V.
/// There floats stay exact by the means that Metal, DirectX and browsers need.
fn devices() -> Vec<Device> {
    static APPS: OnceLock<Vec<Device>> = OnceLock::new();
    let open = |adapter: &kernel_core::Adapter| {
        let required_features =
            adapter.as_wgpu().unwrap().features() & (wgpu::Features::SHADER_F64 | wgpu::Features::SHADER_INT64);
        let descriptor = wgpu::DeviceDescriptor { required_features, ..Default::default() };
        let (device, queue) =
            futures::executor::block_on(adapter.as_wgpu().unwrap().request_device(&descriptor)).unwrap();
        Device::from_wgpu(&device, &queue).unwrap()
    };
    let apps = APPS.get_or_init(|| kernel_workspace::adapters().iter().map(open).collect());
    kernel_workspace::devices().into_iter().chain(apps.iter().map(|app| app.isolated().unwrap())).collect()
}

/// How many random inputs a test takes. `KERNEL_TEST_FLOATS` raises it for a run on hardware.
fn samples() -> usize {
    std::env::var("KERNEL_TEST_FLOATS").map_or(20_000, |count| count.parse().expect("KERNEL_TEST_FLOATS is a count"))
}

/// Zero, infinity, NaN and a few plain numbers, each with both signs.
fn special_values() -> Vec<f32> {
    [0.0, 0.5, 1.0, 2.0, 3.0, f32::INFINITY, f32::NAN].into_iter().flat_map(|x| [x, -x]).collect()
}
