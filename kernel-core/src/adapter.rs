//! Finding, choosing and opening GPUs.

use crate::gpu::{Context, block_on};
use crate::info::{describe, kernel_features};
use crate::{CpuOptions, Device, Error, Result};
use std::cmp::Reverse;
use std::fmt;
use wgpu::{DeviceType, PowerPreference};

/// The variable that overrides the choice of [`Device::new`].
const DEVICE_VARIABLE: &str = "KERNEL_DEVICE";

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
        may_block("Adapter::all")?;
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

    /// Why it cannot be trusted, if its driver is known to give wrong answers. [`Device::new`] passes over it then.
    pub fn defect(&self) -> Option<&'static str> {
        defect(&self.info.name, &self.info.driver_info)
    }

    /// The wgpu adapter.
    pub fn as_wgpu(&self) -> &wgpu::Adapter {
        &self.raw
    }

    /// Opens it, with its widest limits and every feature of use to kernels.
    pub fn open(&self) -> Result<Device> {
        may_block("Adapter::open")?;
        block_on(self.open_async())
    }

    /// See [`open`](Self::open).
    pub async fn open_async(&self) -> Result<Device> {
        let wanted = kernel_features() | wgpu::Features::IMMEDIATES | wgpu::Features::TIMESTAMP_QUERY;
        let descriptor = wgpu::DeviceDescriptor {
            label: Some("kernel-core"),
            required_features: Context::usable(self.raw.features() & wanted, self.info.backend),
            required_limits: self.raw.limits(),
            // SAFETY: the one experimental feature is cooperative matrices, whose shapes, types and addresses we check.
            experimental_features: unsafe { wgpu::ExperimentalFeatures::enabled() },
            ..Default::default()
        };
        let opened = self.raw.request_device(&descriptor).await;
        let (device, queue) = opened.map_err(|why| Error::NoAdapter(format!("{}: {why}", self.info.name)))?;
        let context = Context::new(Some(&self.raw), device, queue);
        context.watch_for_loss();
        Device::on_gpu(context.into())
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

/// Mesa 22 has the fault and 26 does not. The versions between are not trusted, since the fault is silent.
pub(crate) fn defect(name: &str, driver_info: &str) -> Option<&'static str> {
    let version = driver_info.split_once("Mesa ").and_then(|(_, rest)| rest.split('.').next()?.parse::<u32>().ok());
    (name.contains("llvmpipe") && version.is_none_or(|major| major < 26))
        .then_some("lavapipe and llvmpipe before Mesa 26 may silently end all loops after 65,535 turns")
}

fn may_block(call: &'static str) -> Result<()> {
    if cfg!(target_family = "wasm") { Err(Error::WouldBlock(call)) } else { Ok(()) }
}

async fn open_first(adapters: impl IntoIterator<Item = Adapter>) -> Result<Device> {
    let mut first_error = None;
    for adapter in adapters {
        match adapter.open_async().await {
            Ok(device) => return Ok(device),
            Err(error) => _ = first_error.get_or_insert(error),
        }
    }
    Err(first_error.unwrap_or_else(|| {
        let filter = ["WGPU_ADAPTER_NAME", "WGPU_BACKEND"].map(|name| Some((name, std::env::var(name).ok()?)));
        let filter: String = filter.iter().flatten().map(|(name, value)| format!(" with {name}={value}")).collect();
        Error::NoAdapter(format!("wgpu found no adapter that runs compute shaders{filter}; `Device::cpu()` needs none"))
    }))
}

impl Device {
    /// The best GPU whose driver is sound, or else the executor without race tracking. It logs which.
    ///
    /// The variable `KERNEL_DEVICE` overrides the choice: `check` gives [`Device::cpu`], `cpu` the executor without
    /// race tracking, and `gpu` [`Device::gpu`].
    pub fn new() -> Result<Self> {
        may_block("Device::new")?;
        block_on(Self::new_async())
    }

    /// See [`new`](Self::new).
    pub async fn new_async() -> Result<Self> {
        let unchecked = || Self::cpu_with(CpuOptions::default().find_races(false));
        let choice = std::env::var_os(DEVICE_VARIABLE).unwrap_or_default();
        let device = match choice.to_string_lossy().trim().to_lowercase().as_str() {
            "check" => Self::cpu(),
            "cpu" => unchecked()?,
            "gpu" => Self::gpu_async().await?,
            "" => {
                let mut adapters = Adapter::all_async().await;
                adapters.retain(|adapter| {
                    adapter.defect().inspect(|why| log::warn!("passing over {}: {why}", adapter.info.name)).is_none()
                });
                open_first(adapters).await.inspect_err(|why| log::info!("{why}")).or_else(|_| unchecked())?
            }
            other => {
                let problem = format!("{DEVICE_VARIABLE} is `{other}`, but it can only be `check`, `cpu` or `gpu`");
                return Err(Error::InvalidArgument(problem));
            }
        };
        log::info!("kernels run on {}", device.info());
        Ok(device)
    }

    /// The best of [`Adapter::all`], software ones included. It logs a warning if that has a known defect.
    pub fn gpu() -> Result<Self> {
        may_block("Device::gpu")?;
        block_on(Self::gpu_async())
    }

    /// See [`gpu`](Self::gpu).
    pub async fn gpu_async() -> Result<Self> {
        open_first(Adapter::all_async().await).await
    }
}

#[cfg(test)]
mod tests {
    use super::defect;

    #[test]
    fn only_old_llvmpipe_is_distrusted() {
        let name = "llvmpipe (LLVM 15.0.6, 256 bits)";
        assert!(defect(name, "Mesa 22.3.6 (LLVM 15.0.6)").is_some());
        assert!(defect(name, "4.5 (Core Profile) Mesa 22.3.6").is_some());
        assert!(defect(name, "").is_some());
        assert!(defect(name, "Mesa 26.2.0 (LLVM 21.1.0)").is_none());
        assert!(defect("AMD Radeon RX 6600", "Mesa 22.3.6").is_none());
    }
}
