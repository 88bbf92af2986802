//! What a wgpu adapter or device can really do, which is not always what wgpu says.

use super::{versions, vulkan};
use crate::info::{DeviceInfo, DeviceKind, flag_of, kernel_features};
use kernel_ir::abi::{Feature, MatrixShape};
use wgpu::{Backend, CooperativeScalarType, DeviceType, Features};

/// The features to open an adapter with.
pub(super) fn wanted_features(adapter: &wgpu::Adapter) -> Features {
    let runtime = Features::IMMEDIATES | Features::TIMESTAMP_QUERY | versions::PIPELINE_SUBGROUP_SIZE;
    let about = adapter.get_info();
    // Only SPIR-V is passed through, to tell the driver that floats are exact.
    let passthrough = if about.backend == Backend::Vulkan { Features::PASSTHROUGH_SHADERS } else { Features::empty() };
    usable(adapter.features() & (kernel_features() | runtime | passthrough), &about)
}

/// Leaves out what an adapter may list but cannot do.
fn usable(features: Features, about: &wgpu::AdapterInfo) -> Features {
    match about.backend {
        Backend::BrowserWebGpu => features - Features::IMMEDIATES - flag_of(Feature::Subgroups),
        // lavapipe lists its 8×8 matrices at every vector width, but has them only with subgroups of 8. With 4 it cannot
        // be opened with them, and with 16 it crashes on them.
        Backend::Vulkan if about.name.contains("llvmpipe") && about.subgroup_max_size != 8 => {
            features - flag_of(Feature::CooperativeMatrices)
        }
        _ => features,
    }
}

/// Without the adapter, the shapes of cooperative matrices are unknown.
pub(super) fn device_info(adapter: Option<&wgpu::Adapter>, device: &wgpu::Device) -> DeviceInfo {
    let about = adapter.map_or_else(|| device.adapter_info(), wgpu::Adapter::get_info);
    let features = usable(device.features(), &about);
    let has = |feature| features.contains(flag_of(feature));
    let properties = adapter.filter(|_| has(Feature::CooperativeMatrices) && has(Feature::Subgroups));
    let properties = properties.map(wgpu::Adapter::cooperative_matrix_properties).unwrap_or_default();
    let shapes = properties.iter().filter_map(matrix_shape);
    let matrix_shapes: Vec<_> =
        shapes.filter(|shape| features.contains(versions::FOR_HALF_MATRICES) || !shape.half_factors).collect();
    DeviceInfo {
        name: about.name.clone(),
        kind: match about.device_type {
            DeviceType::DiscreteGpu => DeviceKind::DiscreteGpu,
            DeviceType::IntegratedGpu => DeviceKind::IntegratedGpu,
            DeviceType::VirtualGpu => DeviceKind::VirtualGpu,
            DeviceType::Cpu => DeviceKind::Software,
            DeviceType::Other => DeviceKind::Unknown,
        },
        is_checking: false,
        compute_units: vulkan::compute_units(device),
        limits: device.limits(),
        features,
        subgroup_sizes: has(Feature::Subgroups).then(|| subgroup_sizes(&about)),
        tile_target: crate::info::portable_tile_target(&matrix_shapes),
        matrix_shapes,
        adapter: Some(about),
        cuda: None,
    }
}

/// wgpu gives 4 to 64 for every Metal device, but Apple's own GPUs, the A and M series, always run 32.
fn subgroup_sizes(about: &wgpu::AdapterInfo) -> (usize, usize) {
    let model = about.name.strip_prefix("Apple ").and_then(|model| model.strip_prefix(['A', 'M']));
    if about.backend == Backend::Metal && model.is_some_and(|number| number.starts_with(|c: char| c.is_ascii_digit())) {
        return (32, 32);
    }
    (about.subgroup_min_size as usize, about.subgroup_max_size as usize)
}

fn matrix_shape(properties: &wgpu::CooperativeMatrixProperties) -> Option<MatrixShape> {
    let is_half = |ty| match ty {
        CooperativeScalarType::F16 => Some(true),
        CooperativeScalarType::F32 => Some(false),
        _ => None,
    };
    let [m, n, k] = [properties.m_size, properties.n_size, properties.k_size];
    let (half_factors, half_sums) = (is_half(properties.ab_type)?, is_half(properties.cr_type)?);
    let expressible = [m, n, k].iter().all(|side| matches!(side, 8 | 16)) && !properties.saturating_accumulation;
    expressible.then_some(MatrixShape::new([m, n, k], half_factors, half_sums))
}

/// What is known to be wrong with a driver.
pub(crate) fn defect(about: &wgpu::AdapterInfo) -> Option<&'static str> {
    cuts_loops_short(&about.name, &about.driver_info)
        .then_some("lavapipe and llvmpipe before Mesa 26 may be unable to run more than 65,535 iterations of loops")
}

/// Whether a driver may silently end loops early. Mesa 22's software drivers do and Mesa 26's do not, and the versions
/// between are not trusted.
pub(super) fn cuts_loops_short(name: &str, driver_info: &str) -> bool {
    let version = driver_info.split_once("Mesa ").and_then(|(_, rest)| rest.split('.').next()?.parse::<u32>().ok());
    name.contains("llvmpipe") && version.is_none_or(|major| major < 26)
}

#[cfg(test)]
mod tests {
    use super::{cuts_loops_short, subgroup_sizes};
    use wgpu::{AdapterInfo, Backend, DeviceType};

    #[test]
    fn only_old_llvmpipe_is_distrusted() {
        let name = "llvmpipe (LLVM 15.0.6, 256 bits)";
        assert!(cuts_loops_short(name, "Mesa 22.3.6 (LLVM 15.0.6)"));
        assert!(cuts_loops_short(name, "4.5 (Core Profile) Mesa 22.3.6"));
        assert!(cuts_loops_short(name, ""));
        assert!(!cuts_loops_short(name, "Mesa 26.2.0 (LLVM 21.1.0)"));
        assert!(!cuts_loops_short("AMD Radeon RX 6600", "Mesa 22.3.6"));
    }

    #[test]
    fn only_apples_own_gpus_are_known_to_have_subgroups_of_32() {
        let sizes = |name: &str, backend| {
            let blank = AdapterInfo::new(DeviceType::IntegratedGpu, backend);
            subgroup_sizes(&AdapterInfo { name: name.to_owned(), subgroup_min_size: 4, subgroup_max_size: 64, ..blank })
        };
        for name in ["Apple M1", "Apple M4 Max", "Apple A17 Pro GPU"] {
            assert_eq!(sizes(name, Backend::Metal), (32, 32), "{name}");
        }
        for name in ["Apple Paravirtual device", "AMD Radeon Pro 5500M", "Intel(R) UHD Graphics 630"] {
            assert_eq!(sizes(name, Backend::Metal), (4, 64), "{name}");
        }
        assert_eq!(sizes("Apple M1", Backend::Vulkan), (4, 64));
    }
}
