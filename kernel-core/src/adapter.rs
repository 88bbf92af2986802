//! Finding and opening GPUs.

use crate::backend::cuda::{Card, Cuda};
use crate::backend::wgpu::{Stream, defect};
use crate::block_on::block_on;
use crate::device::Device;
use crate::error::{Error, Result};
use crate::info::{DeviceKind, NVIDIA, describe};
use std::cmp::Reverse;
use std::fmt;
use std::sync::Arc;
use wgpu::{DeviceType, PowerPreference};

/// The variables with which a user chooses among wgpu's adapters, and so asks for wgpu.
const WGPU_VARIABLES: [&str; 3] = ["WGPU_ADAPTER_NAME", "WGPU_BACKEND", "WGPU_POWER_PREF"];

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
    api: Api,
    info: wgpu::AdapterInfo,
}

/// The back end through which an adapter is reached.
#[derive(Clone)]
enum Api {
    Wgpu(wgpu::Adapter),
    Cuda(Box<Card>),
}

impl Adapter {
    /// Every adapter that can run compute shaders, the best first.
    ///
    /// NVIDIA's cards are listed through CUDA, and again through wgpu. It honours wgpu's variables, and if one of
    /// `WGPU_BACKEND`, `WGPU_ADAPTER_NAME` and `WGPU_POWER_PREF` is set, it lists only wgpu's adapters.
    pub fn all() -> Result<Vec<Self>> {
        check_may_block("Adapter::all")?;
        Ok(block_on(Self::all_async()))
    }

    /// See [`all`](Self::all).
    pub async fn all_async() -> Vec<Self> {
        let mut adapters = Self::preferred_cards();
        adapters.extend(Self::of_wgpu().await);
        adapters
    }

    /// The cards that CUDA can use, unless the user has asked for wgpu.
    pub(crate) fn preferred_cards() -> Vec<Self> {
        if WGPU_VARIABLES.iter().any(|name| std::env::var_os(name).is_some()) {
            return Vec::new();
        }
        Self::of_cuda().into_iter().filter_map(|card| card.inspect_err(|why| log::info!("{why}")).ok()).collect()
    }

    /// Each card in CUDA's order, or why it or all of CUDA cannot be used.
    pub(crate) fn of_cuda() -> Vec<Result<Self>> {
        let adapter = |card: Card| {
            let is_discrete = card.info.kind == DeviceKind::DiscreteGpu;
            let device_type = if is_discrete { DeviceType::DiscreteGpu } else { DeviceType::IntegratedGpu };
            let blank = wgpu::AdapterInfo::new(device_type, wgpu::Backend::Noop);
            let info =
                wgpu::AdapterInfo { name: card.info.name.clone(), vendor: NVIDIA, driver: "CUDA".to_owned(), ..blank };
            Self { api: Api::Cuda(Box::new(card)), info }
        };
        let cards = Card::all().unwrap_or_else(|why| vec![Err(why)]);
        cards.into_iter().map(|card| card.map(adapter)).collect()
    }

    /// wgpu's adapters, the best first.
    pub(crate) async fn of_wgpu() -> Vec<Self> {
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
            .map(|raw| Self { info: raw.get_info(), api: Api::Wgpu(raw) })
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

    /// Its name, kind, back end and driver. For CUDA, `driver` is `"CUDA"` and `backend` is `Noop`.
    pub fn info(&self) -> &wgpu::AdapterInfo {
        &self.info
    }

    /// What is known to be wrong with its driver. [`Device::new`] passes over it then.
    ///
    /// If it is opened all the same, a launch that runs into the defect panics.
    pub fn defect(&self) -> Option<&'static str> {
        defect(&self.info)
    }

    /// The wgpu adapter, or `None` for a card that is reached through CUDA.
    pub fn as_wgpu(&self) -> Option<&wgpu::Adapter> {
        if let Api::Wgpu(raw) = &self.api { Some(raw) } else { None }
    }

    /// Opens it, with its widest limits and every feature of use to kernels.
    ///
    /// An adapter that is listed may still refuse, as NVIDIA's OpenGL does with no display. [`Device::new`] and
    /// [`Device::gpu`] then go on to the next.
    pub fn open(&self) -> Result<Device> {
        check_may_block("Adapter::open")?;
        block_on(self.open_async())
    }

    /// See [`open`](Self::open).
    pub async fn open_async(&self) -> Result<Device> {
        Ok(match &self.api {
            Api::Wgpu(raw) => Device::on(Arc::new(Stream::open(raw, None).await?)),
            Api::Cuda(card) => Device::on(Arc::new(Cuda::open(card)?)),
        })
    }

    /// Opens it as if its driver silently aborted each compute pass that runs this kernel, as Metal's may.
    ///
    /// It is for tests, and no part of the stable interface.
    #[doc(hidden)]
    pub fn open_aborting(&self, kernel: &'static str) -> Result<Device> {
        let raw = self.as_wgpu().ok_or_else(|| Error::invalid_argument("only wgpu has compute passes"))?;
        Ok(Device::on(Arc::new(block_on(Stream::open(raw, Some(kernel)))?)))
    }
}

/// Its name, back end and driver, which tell it from the same GPU reached another way.
impl fmt::Display for Adapter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.api {
            Api::Wgpu(_) => describe(&self.info, f),
            Api::Cuda(card) => card.info.fmt(f),
        }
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
