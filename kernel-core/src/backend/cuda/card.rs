//! Finding NVIDIA's cards, and what each can do.

use super::driver::Driver;
use crate::error::{Error, Result};
use crate::info::{CudaInfo, DeviceInfo, DeviceKind, kernel_features};
use kernel_ir::tile::TileTarget;
use kernel_ptx::{Architecture, MATRIX_SHAPES, SUBGROUP_SIZE};
use std::ffi::{CStr, c_int, c_uint};

// Values of `CUdevice_attribute`.
const MULTIPROCESSORS: c_uint = 16;
const INTEGRATED: c_uint = 18;
const VOLUME_SIDES: [c_uint; 3] = [24, 25, 26];
const MIPMAPPED_SIDES: [c_uint; 2] = [73, 74];
const CAPABILITY_MAJOR: c_uint = 75;
const CAPABILITY_MINOR: c_uint = 76;
const SHARED_BYTES_ON_REQUEST: c_uint = 97;
const HAS_POOLS: c_uint = 115;

/// The threads of a block, on every card. Blocks are flat, so any axis of a workgroup may have them all.
const MAX_INVOCATIONS: u32 = 1024;

/// A card that our PTX can run on.
#[derive(Clone)]
pub(crate) struct Card {
    pub(super) driver: &'static Driver,
    /// The driver's `CUdevice`.
    pub(super) device: c_int,
    pub(super) architecture: Architecture,
    pub(super) bytes: u64,
    pub(super) has_pools: bool,
    pub info: DeviceInfo,
}

impl Card {
    /// Every card in CUDA's order, or for each that cannot be used, why not.
    pub fn all() -> Result<Vec<Result<Self>>> {
        let driver = Driver::get().map_err(Error::NoAdapter)?;
        let (mut version, mut count) = (0, 0);
        // SAFETY: each call stores one `int`.
        let statuses = unsafe { [(driver.version)(&mut version), (driver.device_count)(&mut count)] };
        statuses.into_iter().try_for_each(|status| driver.describe(status)).map_err(Error::NoAdapter)?;
        check_version(version as u32)?;
        Ok((0..count).map(|ordinal| Self::new(driver, ordinal, version as u32).map_err(Error::NoAdapter)).collect())
    }

    fn new(driver: &'static Driver, ordinal: c_int, version: u32) -> Result<Self, String> {
        let (mut device, mut name, mut bytes) = (0, [0u8; 256], 0);
        // SAFETY: each pointer is to as much as the call stores.
        unsafe {
            driver.describe((driver.device)(&mut device, ordinal))?;
            driver.describe((driver.device_name)(name.as_mut_ptr().cast(), name.len() as c_int - 1, device))?;
            driver.describe((driver.device_bytes)(&mut bytes, device))?;
        }
        let name = CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into_owned();
        let attribute = |attribute| {
            let mut value = 0;
            // SAFETY: the call stores one `int`.
            driver.describe(unsafe { (driver.device_attribute)(&mut value, attribute, device) }).map(|()| value as u32)
        };
        let (major, minor) = (attribute(CAPABILITY_MAJOR)?, attribute(CAPABILITY_MINOR)?);
        let too_old = || format!("{name} has compute capability {major}.{minor}, and CUDA kernels need 7.5");
        let architecture = Architecture::of(major, minor).ok_or_else(too_old)?;
        let texture_side = attribute(MIPMAPPED_SIDES[0])?.min(attribute(MIPMAPPED_SIDES[1])?);
        let volume_side = attribute(VOLUME_SIDES[0])?.min(attribute(VOLUME_SIDES[1])?).min(attribute(VOLUME_SIDES[2])?);
        let info = DeviceInfo {
            name,
            kind: if attribute(INTEGRATED)? == 0 { DeviceKind::DiscreteGpu } else { DeviceKind::IntegratedGpu },
            is_checking: false,
            compute_units: Some(attribute(MULTIPROCESSORS)? as usize),
            adapter: None,
            cuda: Some(CudaInfo {
                ordinal: ordinal as usize,
                compute_capability: (major, minor),
                version: split(version),
            }),
            limits: limits(attribute(SHARED_BYTES_ON_REQUEST)?, texture_side, volume_side),
            features: kernel_features() | wgpu::Features::TIMESTAMP_QUERY,
            subgroup_sizes: Some((SUBGROUP_SIZE as usize, SUBGROUP_SIZE as usize)),
            matrix_shapes: MATRIX_SHAPES.to_vec(),
            tile_target: architecture.tile_target().min(tile_ceiling()?),
        };
        Ok(Self { driver, device, architecture, bytes: bytes as u64, has_pools: attribute(HAS_POOLS)? != 0, info })
    }
}

/// The newest target for tiles that `KERNEL_CUDA_TILES` allows, so that one card can stand in for older ones.
fn tile_ceiling() -> Result<TileTarget, String> {
    match std::env::var("KERNEL_CUDA_TILES").unwrap_or_default().as_str() {
        "" | "wgmma" => Ok(TileTarget::Wgmma),
        "mma" => Ok(TileTarget::Mma),
        "cooperative" => Ok(TileTarget::Cooperative),
        "plain" => Ok(TileTarget::Plain),
        other => Err(format!("KERNEL_CUDA_TILES is `{other}`, but must be `wgmma`, `mma`, `cooperative` or `plain`")),
    }
}

/// The major and the minor number of a version, which the driver gives as one.
fn split(version: u32) -> (u32, u32) {
    (version / 1000, version % 1000 / 10)
}

fn check_version(version: u32) -> Result<()> {
    if version >= Architecture::MIN_DRIVER_VERSION {
        return Ok(());
    }
    let [(major, minor), (least_major, least_minor)] = [version, Architecture::MIN_DRIVER_VERSION].map(split);
    Err(Error::NoAdapter(format!(
        "NVIDIA's driver is for CUDA {major}.{minor}, and kernels need {least_major}.{least_minor}; update it"
    )))
}

fn limits(shared_bytes: u32, texture_side: u32, volume_side: u32) -> wgpu::Limits {
    wgpu::Limits {
        // Only the card's memory limits a buffer, and passing that is `OutOfMemory`.
        max_buffer_size: 1 << 40,
        // An address in a kernel counts words in 32 bits.
        max_storage_buffer_binding_size: 4 * u64::from(u32::MAX),
        // Only the size of the parameter block limits their number.
        max_storage_buffers_per_shader_stage: 1024,
        max_compute_workgroup_storage_size: shared_bytes,
        max_compute_invocations_per_workgroup: MAX_INVOCATIONS,
        max_compute_workgroup_size_x: MAX_INVOCATIONS,
        max_compute_workgroup_size_y: MAX_INVOCATIONS,
        max_compute_workgroup_size_z: MAX_INVOCATIONS,
        max_texture_dimension_2d: texture_side,
        max_texture_dimension_3d: volume_side,
        ..wgpu::Limits::default()
    }
}

#[cfg(test)]
mod tests {
    use super::check_version;
    use crate::error::Error;

    #[test]
    fn an_old_driver_is_refused_with_both_versions() {
        assert!(
            matches!(check_version(11_080), Err(Error::NoAdapter(why)) if why.contains("11.8") && why.contains("12.0"))
        );
        assert_eq!((check_version(12_000), check_version(13_010)), (Ok(()), Ok(())));
    }
}
