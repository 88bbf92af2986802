//! Finding and opening GPUs.

use crate::backend::wgpu::{Stream, defect};
use crate::block_on::block_on;
use crate::device::Device;
use crate::error::{Error, Result};
use crate::info::describe;
use std::cmp::Reverse;
use std::fmt;
use std::sync::Arc;
use wgpu::{DeviceType, PowerPreference};

/// A GPU, or a driver that stands in for one.
///
/// ```
/// for adapter in kernel_core::Adapter::all()? {
///     println!("{adapter}: {}", adapter.defect().unwrap_or("sound"));
/// }
/// # Ok::<(), kernel_core::Error>(())
/// ```
#[derive(Clone)]
pub struct Adapter {
    raw: wgpu::Adapter,
    info: wgpu::AdapterInfo,
}

impl Adapter {
    /// Every adapter that can run compute shaders, the best first.
    ///
    /// It honours wgpu's variables, among them `WGPU_BACKEND`, `WGPU_ADAPTER_NAME` and `WGPU_POWER_PREF`.
    pub fn all() -> Result<Vec<Self>> {
        check_may_block("Adapter::all")?;
        Ok(block_on(Self::all_async()))
    }

    /// See [`all`](Self::all).
    pub async fn all_async() -> Vec<Self> {
        let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
        let preference = PowerPreference::from_env().unwrap_or(PowerPreference::HighPerformance);
        let found = if cfg!(target_family = "wasm") {
            let options = wgpu::RequestAdapterOptions { power_preference: preference, ..Default::default() };
            instance.request_adapter(&options).await.into_iter().collect()
        } else {
            instance.enumerate_adapters(wgpu::Backends::all()).await
        };
        let wanted = std::env::var("WGPU_ADAPTER_NAME").unwrap_or_default().to_lowercase();
        let mut adapters: Vec<_> = found
            .into_iter()
            .filter(|raw| raw.get_downlevel_capabilities().flags.contains(wgpu::DownlevelFlags::COMPUTE_SHADERS))
            .map(|raw| Self { info: raw.get_info(), raw })
            .filter(|adapter| adapter.info.name.to_lowercase().contains(&wanted))
            .collect();
        adapters.sort_by_key(|adapter| Reverse(adapter.merit(preference)));
        adapters
    }

    fn merit(&self, preference: PowerPreference) -> impl Ord + use<> {
        let kind = match self.info.device_type {
            DeviceType::IntegratedGpu if preference == PowerPreference::LowPower => 5,
            DeviceType::DiscreteGpu => 4,
            DeviceType::IntegratedGpu => 3,
            DeviceType::VirtualGpu => 2,
            DeviceType::Other => 1,
            DeviceType::Cpu => 0,
        };
        (self.defect().is_none(), kind, self.info.backend != wgpu::Backend::Gl)
    }

    /// Its name, kind, back end and driver.
    pub fn info(&self) -> &wgpu::AdapterInfo {
        &self.info
    }

    /// What is known to be wrong with its driver. [`Device::new`] passes over it then.
    ///
    /// If it is opened all the same, a launch that runs into the defect panics.
    pub fn defect(&self) -> Option<&'static str> {
        defect(&self.info)
    }

    /// The wgpu adapter.
    pub fn as_wgpu(&self) -> &wgpu::Adapter {
        &self.raw
    }

    /// Opens it, with its widest limits and every feature of use to kernels.
    pub fn open(&self) -> Result<Device> {
        check_may_block("Adapter::open")?;
        block_on(self.open_async())
    }

    /// See [`open`](Self::open).
    pub async fn open_async(&self) -> Result<Device> {
        Ok(Device::on(Arc::new(Stream::open(&self.raw, None).await?)))
    }

    /// Opens it as if its driver silently aborted each compute pass that runs this kernel, as Metal's may.
    ///
    /// It is for tests, and no part of the stable interface.
    #[doc(hidden)]
    pub fn open_aborting(&self, kernel: &'static str) -> Result<Device> {
        Ok(Device::on(Arc::new(block_on(Stream::open(&self.raw, Some(kernel)))?)))
    }
}

/// Its name, back end and driver, which tell it from the same GPU reached another way.
impl fmt::Display for Adapter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        describe(&self.info, f)
    }
}

impl fmt::Debug for Adapter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Adapter({self})")
    }
}

/// Refuses a blocking call in a browser.
pub(crate) fn check_may_block(call: &'static str) -> Result<()> {
    if cfg!(target_family = "wasm") { Err(Error::WouldBlock(call)) } else { Ok(()) }
}
