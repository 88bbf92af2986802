//! Which device a program gets.

use crate::adapter::{Adapter, check_may_block};
use crate::backend::cpu::{Cpu, CpuOptions};
use crate::block_on::block_on;
use crate::device::Device;
use crate::error::{Error, Result};
use std::sync::Arc;

/// The variable that overrides the choice of [`Device::new`].
const DEVICE_VARIABLE: &str = "KERNEL_DEVICE";

impl Device {
    /// An NVIDIA card through CUDA, or else the best of wgpu's GPUs whose driver is sound, or else the executor without
    /// race tracking. It logs which. If one of wgpu's variables is set, such as `WGPU_BACKEND`, it passes over CUDA.
    ///
    /// The variable `KERNEL_DEVICE` overrides the choice: `check` gives [`Device::cpu`], `cpu` the executor without
    /// race tracking, `gpu` [`Device::gpu`], and `cuda` [`Device::cuda`].
    pub fn new() -> Result<Self> {
        check_may_block("Device::new")?;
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
            "cuda" => Self::cuda()?,
            "" => best_gpu().await.inspect_err(|why| log::info!("{why}")).or_else(|_| unchecked())?,
            other => {
                let problem =
                    format!("{DEVICE_VARIABLE} is `{other}`, but it can only be `check`, `cpu`, `gpu` or `cuda`");
                return Err(Error::InvalidArgument(problem));
            }
        };
        log::info!("kernels run on {}", device.info());
        Ok(device)
    }

    /// The best of wgpu's adapters, software ones included. It logs a warning if that has a known defect.
    pub fn gpu() -> Result<Self> {
        check_may_block("Device::gpu")?;
        block_on(Self::gpu_async())
    }

    /// See [`gpu`](Self::gpu).
    pub async fn gpu_async() -> Result<Self> {
        open_first(Adapter::of_wgpu().await).await
    }

    /// The first of NVIDIA's cards that can be used through CUDA. `CUDA_VISIBLE_DEVICES` chooses among them.
    ///
    /// It needs only NVIDIA's driver, for CUDA 12.0 or later, and a card of compute capability 7.5 or later.
    pub fn cuda() -> Result<Self> {
        let mut first_error = None;
        for card in Adapter::of_cuda() {
            match card.and_then(|card| card.open()) {
                Ok(device) => return Ok(device),
                Err(error) => _ = first_error.get_or_insert(error),
            }
        }
        Err(first_error.unwrap_or_else(|| Error::NoAdapter("CUDA has no card".to_owned())))
    }

    /// The built-in executor, which finds races and other bugs that a GPU hides.
    pub fn cpu() -> Self {
        Self::on(Arc::new(Cpu::new(CpuOptions::default())))
    }

    /// The built-in executor, set to pretend to be another device or to follow a hostile schedule.
    pub fn cpu_with(options: CpuOptions) -> Result<Self> {
        options.check().map(|()| Self::on(Arc::new(Cpu::new(options))))
    }
}

async fn best_gpu() -> Result<Device> {
    // wgpu is not started unless it is needed, since listing its adapters loads every graphics driver.
    for card in Adapter::preferred_cards() {
        match card.open_async().await {
            Ok(device) => return Ok(device),
            Err(why) => log::info!("passing over CUDA on {}: {why}", card.info().name),
        }
    }
    let mut adapters = Adapter::of_wgpu().await;
    adapters.retain(|adapter| {
        adapter.defect().inspect(|why| log::warn!("passing over {}: {why}", adapter.info().name)).is_none()
    });
    open_first(adapters).await
}

async fn open_first(adapters: impl IntoIterator<Item = Adapter>) -> Result<Device> {
    let mut first_error = None;
    for adapter in adapters {
        match adapter.open_async().await {
            Ok(device) => return Ok(device),
            Err(error) => {
                log::warn!("passing over {adapter}: {error}");
                first_error.get_or_insert(error);
            }
        }
    }
    Err(first_error.unwrap_or_else(|| {
        let filter = ["WGPU_ADAPTER_NAME", "WGPU_BACKEND"].map(|name| Some((name, std::env::var(name).ok()?)));
        let filter: String = filter.iter().flatten().map(|(name, value)| format!(" with {name}={value}")).collect();
        Error::NoAdapter(format!("wgpu found no adapter that runs compute shaders{filter}; `Device::cpu()` needs none"))
    }))
}
