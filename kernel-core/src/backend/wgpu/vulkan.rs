//! What Vulkan can tell of a device and wgpu does not pass on.

/// The number of compute units, from the property extensions of NVIDIA, AMD and Arm.
#[cfg(any(windows, target_os = "linux", target_os = "android", target_os = "freebsd"))]
pub(super) fn compute_units(device: &wgpu::Device) -> Option<usize> {
    use ash::vk;

    // SAFETY: the device is only asked about, and nothing of it is destroyed or kept.
    let device = unsafe { device.as_hal::<wgpu::hal::api::Vulkan>() }?;
    let (shared, physical) = (device.shared_instance(), device.raw_physical_device());
    if shared.instance_api_version() < vk::API_VERSION_1_1 {
        return None;
    }
    let instance = shared.raw_instance();
    // SAFETY: the physical device is this instance's own, and `device` keeps both alive.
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

/// wgpu has no Vulkan back end on this system.
#[cfg(not(any(windows, target_os = "linux", target_os = "android", target_os = "freebsd")))]
pub(super) fn compute_units(_: &wgpu::Device) -> Option<usize> {
    None
}
