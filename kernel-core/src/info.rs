//! What a device can do.

use kernel_ir::abi::{Feature, MatrixShape};
use kernel_ir::tile::TileTarget;
use std::fmt;

/// NVIDIA's number among PCI vendors.
pub(crate) const NVIDIA: u32 = 0x10de;

/// What a [`Device`](crate::Device) is and what it can do. For the executor, what it pretends to be able to do.
///
/// ```
/// let device = kernel_core::Device::new()?;
/// let info = device.info();
/// println!("{info} has {} bytes of shared memory", info.limits.max_compute_workgroup_storage_size);
/// # Ok::<(), kernel_core::Error>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct DeviceInfo {
    /// The adapter's name, or the executor's.
    pub name: String,
    /// What sort of processor it is.
    pub kind: DeviceKind,
    /// Whether it is the executor while it looks for races or follows a seed. A library that has other kernels for the
    /// executor than for GPUs should then run those for GPUs.
    pub is_checking: bool,
    /// How many processors run workgroups side by side: NVIDIA's SMs, AMD's compute units or Arm's shader cores.
    ///
    /// It is `None` where the driver does not say, as on Metal, on DirectX 12, in a browser and in software.
    pub compute_units: Option<usize>,
    /// What wgpu knows of the adapter, or `None` for the executor and on CUDA.
    pub adapter: Option<wgpu::AdapterInfo>,
    /// What CUDA knows of the card, or `None` unless it is a CUDA device.
    pub cuda: Option<CudaInfo>,
    /// The limits that launches are held to.
    pub limits: wgpu::Limits,
    /// The features that are enabled.
    pub features: wgpu::Features,
    /// The least and the greatest size that a subgroup may have, or `None` without subgroup operations.
    pub subgroup_sizes: Option<(usize, usize)>,
    /// The cooperative matrix products on offer.
    pub matrix_shapes: Vec<MatrixShape>,
    /// How it computes with [tiles](crate::tile).
    pub tile_target: TileTarget,
}

/// What CUDA knows of a card.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CudaInfo {
    /// The card's number, as in PyTorch's `cuda:0`.
    pub ordinal: usize,
    /// The major and the minor number of its compute capability.
    pub compute_capability: (u32, u32),
    /// The major and the minor number of the newest CUDA that its driver takes.
    pub version: (u32, u32),
}

/// What sort of processor a [`Device`](crate::Device) is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DeviceKind {
    /// A graphics card, with memory of its own.
    DiscreteGpu,
    /// A GPU that shares the host's memory.
    IntegratedGpu,
    /// A GPU that a virtual machine provides.
    VirtualGpu,
    /// A GPU driver that runs on the CPU, such as lavapipe.
    Software,
    /// The built-in executor.
    Executor,
    /// The driver does not say, as in most browsers.
    Unknown,
}

impl DeviceInfo {
    /// Whether this is the built-in executor.
    pub fn is_cpu(&self) -> bool {
        self.kind == DeviceKind::Executor
    }

    pub(crate) fn has(&self, feature: Feature) -> bool {
        self.features.contains(flag_of(feature))
    }

    /// The most bytes in a view whose addresses, which are 32 bits wide, count units of this size.
    pub(crate) fn view_bytes(&self, unit: u32) -> u64 {
        match self.limits.max_storage_buffer_binding_size {
            limit if limit > u32::MAX.into() => limit.min(u64::from(u32::MAX) * u64::from(unit)),
            _ => self.binding_bytes(),
        }
    }

    /// The most bytes that a view of any type may have. It is also all that a shader can reach in one binding.
    pub(crate) fn binding_bytes(&self) -> u64 {
        self.limits.max_storage_buffer_binding_size.min(u32::MAX.into()) & !15
    }
}

impl fmt::Display for DeviceInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.adapter, self.cuda) {
            (Some(adapter), _) => describe(adapter, f),
            (None, Some(CudaInfo { version: (major, minor), .. })) => write!(f, "{} (CUDA {major}.{minor})", self.name),
            (None, None) => f.write_str(&self.name),
        }
    }
}

pub(crate) fn describe(adapter: &wgpu::AdapterInfo, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    let wgpu::AdapterInfo { name, backend, driver_info, .. } = adapter;
    // Browsers keep the name to themselves.
    let name = if name.is_empty() { "an unnamed GPU" } else { name };
    if driver_info.is_empty() {
        write!(f, "{name} ({backend:?})")
    } else {
        write!(f, "{name} ({backend:?}, {driver_info})")
    }
}

/// The side of the square cooperative matrices that tiles can use, if any are on offer.
pub(crate) fn fragment_side(shapes: &[MatrixShape]) -> Option<u32> {
    [16, 8].into_iter().find(|&side| shapes.contains(&MatrixShape::new([side; 3], true, false)))
}

/// The best target for tiles that needs no more than these cooperative matrices.
pub(crate) fn portable_tile_target(shapes: &[MatrixShape]) -> TileTarget {
    fragment_side(shapes).map_or(TileTarget::Plain, |_| TileTarget::Cooperative)
}

pub(crate) fn flag_of(feature: Feature) -> wgpu::Features {
    wgpu::Features::from_name(feature.wgpu_name()).expect("every feature has a flag in wgpu")
}

/// Every feature that a kernel can use.
pub(crate) fn kernel_features() -> wgpu::Features {
    Feature::ALL.into_iter().map(flag_of).fold(wgpu::Features::empty(), wgpu::Features::union)
}
