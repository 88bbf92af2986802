//! Which device a program gets.

use crate::child::{run, setting};
use kernel_core::{CpuOptions, Device, DeviceInfo, DeviceKind, Error, wgpu};
use kernel_workspace::{adapters, cuda_gpus};

/// Runs a program that calls `Device::new()`, with these variables, and gives what it got.
fn chosen(variables: &[(&str, &str)]) -> String {
    run("choosing::the_variables_steer_the_choice", "choose", variables)
}

#[test]
fn the_variables_steer_the_choice() {
    if setting().is_some() {
        return println!("<{:?}>", Device::new());
    }
    let nowhere = ("WGPU_ADAPTER_NAME", "no such adapter");
    assert!(chosen(&[("KERNEL_DEVICE", "check")]).contains("<Ok(Device(CPU executor, finding races))>"));
    assert!(chosen(&[("KERNEL_DEVICE", "cpu")]).contains("<Ok(Device(CPU executor))>"));
    assert!(chosen(&[("KERNEL_DEVICE", ""), nowhere]).contains("<Ok(Device(CPU executor))>"));
    assert!(chosen(&[("KERNEL_DEVICE", "gpu"), nowhere]).contains("WGPU_ADAPTER_NAME=no such adapter"));
    assert!(chosen(&[("KERNEL_DEVICE", "tpu")]).contains("<Err(KERNEL_DEVICE is `tpu`"));
    if let Some(card) = cuda_gpus().first() {
        assert!(chosen(&[("KERNEL_DEVICE", "")]).contains(&format!("<Ok(Device({card}))>")));
        assert!(!chosen(&[("KERNEL_DEVICE", ""), ("WGPU_POWER_PREF", "high")]).contains("CUDA"));
    }
    if let Some(best) = adapters().first() {
        let got = chosen(&[("KERNEL_DEVICE", ""), ("CUDA_VISIBLE_DEVICES", "")]);
        assert!(got.contains(&format!("<Ok(Device({}", best.info().name)) && !got.contains("CUDA"), "{got}");
    }
}

#[test]
#[cfg_attr(not(strict), ignore = "it needs a GPU")]
fn an_opened_adapter_has_its_widest_limits() {
    for adapter in adapters() {
        let device = adapter.open().unwrap();
        assert_eq!(
            (&device.info().name, &device.info().limits),
            (&adapter.info().name, &adapter.as_wgpu().unwrap().limits())
        );
        let DeviceInfo { kind, compute_units, .. } = *device.info();
        assert!(!device.info().is_cpu() && kind != DeviceKind::Executor);
        assert_eq!(kind == DeviceKind::Software, adapter.info().device_type == wgpu::DeviceType::Cpu);
        const NVIDIA: u32 = 0x10DE;
        if (adapter.info().vendor, adapter.info().backend) == (NVIDIA, wgpu::Backend::Vulkan) {
            assert!(compute_units.is_some_and(|units| (1..1000).contains(&units)), "{compute_units:?}");
        }
    }
}

#[test]
fn the_executor_pretends_only_what_can_be() {
    let with = |size| Device::cpu_with(CpuOptions::default().subgroup_size(size));
    assert_eq!(with(Some(64)).unwrap().info().subgroup_sizes, Some((64, 64)));
    assert_eq!(with(None).unwrap().info().matrix_shapes, []);
    for size in [0, 2, 48, 256] {
        assert!(matches!(with(Some(size)), Err(Error::InvalidArgument(_))));
    }
}
