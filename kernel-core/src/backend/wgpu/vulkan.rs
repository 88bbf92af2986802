//! What Vulkan can tell of a device and wgpu does not pass on.

use kernel_naga::spirv::Profile;

/// The number of compute units, from the property extensions of NVIDIA, AMD and Arm.
#[cfg(any(windows, target_os = "linux", target_os = "android", target_os = "freebsd"))]
pub(super) fn compute_units(device: &wgpu::Device) -> Option<usize> {
    use ash::vk;

    // SAFETY: the device is only asked about, and nothing of it is destroyed or kept.
    let device = unsafe { device.as_hal::<wgpu::hal::api::Vulkan>() }?;
    let (shared, physical) = (device.shared_instance(), device.raw_physical_device());
    let instance = shared.raw_instance();
    // SAFETY: the physical device is this instance's own, and `device` keeps both alive.
    let version = unsafe { instance.get_physical_device_properties(physical) }.api_version;
    if version.min(shared.instance_api_version()) < vk::API_VERSION_1_1 {
        return None;
    }
    // SAFETY: as above.
    let extensions = unsafe { instance.enumerate_device_extension_properties(physical) }.ok()?;
    let has = |name| extensions.iter().any(|extension| extension.extension_name_as_c_str() == Ok(name));

    let mut nvidia = vk::PhysicalDeviceShaderSMBuiltinsPropertiesNV::default();
    let mut amd = vk::PhysicalDeviceShaderCoreProperties2AMD::default();
    let mut arm = vk::PhysicalDeviceShaderCoreBuiltinsPropertiesARM::default();
    let properties = vk::PhysicalDeviceProperties2::default();
    let mut properties = if has(ash::nv::shader_sm_builtins::NAME) {
        properties.push_next(&mut nvidia)
    } else if has(ash::amd::shader_core_properties2::NAME) {
        properties.push_next(&mut amd)
    } else if has(ash::arm::shader_core_builtins::NAME) {
        properties.push_next(&mut arm)
    } else {
        return None;
    };
    // SAFETY: as above. The call is part of Vulkan 1.1, and the device has the extension of the chained structure.
    unsafe { instance.get_physical_device_properties2(physical, &mut properties) };
    let counts = [nvidia.shader_sm_count, amd.active_compute_unit_count, arm.shader_core_count];
    counts.into_iter().find(|&count| count > 0).map(|count| count as usize)
}

/// The SPIR-V that a device takes, if it has Vulkan 1.2, where float controls are part of the core.
#[cfg(any(windows, target_os = "linux", target_os = "android", target_os = "freebsd"))]
pub(super) fn spirv_profile(device: &wgpu::Device) -> Option<Profile> {
    use crate::info::NVIDIA;
    use ash::vk;
    use kernel_naga::spirv::FloatControls;
    const SWIFTSHADER: u32 = 0x1ae0;

    // SAFETY: the device is only asked about, and nothing of it is destroyed or kept.
    let device = unsafe { device.as_hal::<wgpu::hal::api::Vulkan>() }?;
    let (shared, physical) = (device.shared_instance(), device.raw_physical_device());
    // SAFETY: the physical device is this instance's own, and `device` keeps both alive.
    let about = unsafe { shared.raw_instance().get_physical_device_properties(physical) };
    let version = about.api_version.min(shared.instance_api_version());
    if version < vk::API_VERSION_1_2 {
        return None;
    }
    let mut floats = vk::PhysicalDeviceFloatControlsProperties::default();
    let mut properties = vk::PhysicalDeviceProperties2::default().push_next(&mut floats);
    // SAFETY: as above. The call and the chained structure are part of Vulkan 1.2.
    unsafe { shared.raw_instance().get_physical_device_properties2(physical, &mut properties) };

    // Some devices want one mode for all widths. We set none for `f16`, so those keep their defaults.
    let is_free = |independence| independence == vk::ShaderFloatControlsIndependence::ALL;
    let controls = |[special_values, subnormals, rounding]: [vk::Bool32; 3]| FloatControls {
        // SwiftShader rounds some conversions twice, so it needs the workarounds of a device that promises nothing.
        special_values: special_values == vk::TRUE && about.vendor_id != SWIFTSHADER,
        subnormals: subnormals == vk::TRUE && is_free(floats.denorm_behavior_independence),
        // NVIDIA rounds to even anyway. If told to, it also makes each `fast::divide` an exact and slow division.
        rounding: rounding == vk::TRUE && is_free(floats.rounding_mode_independence) && about.vendor_id != NVIDIA,
    };
    let has_1_3 = version >= vk::API_VERSION_1_3;
    Some(Profile {
        version: if has_1_3 { (1, 6) } else { (1, 5) },
        dot_products: has_1_3,
        single: controls([
            floats.shader_signed_zero_inf_nan_preserve_float32,
            floats.shader_denorm_preserve_float32,
            floats.shader_rounding_mode_rte_float32,
        ]),
        double: controls([
            floats.shader_signed_zero_inf_nan_preserve_float64,
            floats.shader_denorm_preserve_float64,
            floats.shader_rounding_mode_rte_float64,
        ]),
    })
}

/// wgpu has no Vulkan back end on this system.
#[cfg(not(any(windows, target_os = "linux", target_os = "android", target_os = "freebsd")))]
pub(super) fn spirv_profile(_: &wgpu::Device) -> Option<Profile> {
    None
}

/// wgpu has no Vulkan back end on this system.
#[cfg(not(any(windows, target_os = "linux", target_os = "android", target_os = "freebsd")))]
pub(super) fn compute_units(_: &wgpu::Device) -> Option<usize> {
    None
}
