//! What the tests share: the devices that they run on, device items in another crate, and the manual as doctests.
//!
//! `CONTRIBUTING.md` lists the variables that steer them. A test that checks nothing without a GPU has the attribute
//! `#[cfg_attr(not(strict), ignore = "it needs a GPU")]`, so that it cannot pass by being skipped.

pub mod upstream;

#[cfg(doctest)]
mod docs;

use kernel_core::tile::TileTarget;
use kernel_core::wgpu::{Backend, Features, Limits};
use kernel_core::{Adapter, CpuOptions, Device};
use std::sync::OnceLock;

/// The executor, finding races, and then each of [`gpus`]. There is always at least one.
pub fn devices() -> Vec<Device> {
    devices_with(Features::empty())
}

/// Those of [`devices`] that have these features. The executor has all that kernels can use.
pub fn devices_with(features: Features) -> Vec<Device> {
    let executor = wanted("cpu").then(|| {
        let is_checked = std::env::var_os("KERNEL_TEST_UNCHECKED").is_none();
        Device::cpu_with(CpuOptions::default().find_races(is_checked)).unwrap()
    });
    executor.into_iter().chain(gpus_with(features)).collect()
}

/// The executor as each target for tiles, with a device's room for shared memory, and then each of [`gpus`].
pub fn tile_devices() -> Vec<Device> {
    let targets = [TileTarget::Plain, TileTarget::Cooperative, TileTarget::Mma, TileTarget::Wgmma];
    let executors = targets.into_iter().filter(|_| wanted("cpu")).map(|it| Device::cpu_with(tile_options(it)).unwrap());
    executors.chain(gpus()).collect()
}

/// The options of an executor that stands for WebGPU's least device, for Vulkan's, for Ampere or for Hopper.
pub fn tile_options(target: TileTarget) -> CpuOptions {
    kernel_ir::verify_every_pass();
    let options = CpuOptions::default().overflow_checks(true).tile_target(target);
    let kibibytes = match target {
        TileTarget::Plain => return options.limits(Limits::default()).subgroup_size(None),
        TileTarget::Cooperative => 48,
        TileTarget::Mma => 99,
        _ => 227,
    };
    options
        .limits(Limits { max_compute_workgroup_storage_size: kibibytes << 10, ..Device::cpu().info().limits.clone() })
}

/// The executor, running each kernel's legal IR as a GPU would get it.
pub fn legal_executor() -> Device {
    legal_executor_with(CpuOptions::default())
}

/// As [`legal_executor`], with other options.
pub fn legal_executor_with(options: CpuOptions) -> Device {
    kernel_ir::verify_every_pass();
    Device::cpu_with(options.legalize_kernels()).unwrap()
}

/// A device on each card that CUDA can use, and then on each of [`adapters`].
///
/// An adapter is opened once, but each call gives devices with queues of their own, so that tests that run side by
/// side do not hear of each other's panics.
pub fn gpus() -> Vec<Device> {
    gpus_with(Features::empty())
}

/// Those of [`gpus`] that have these features.
pub fn gpus_with(features: Features) -> Vec<Device> {
    kernel_ir::verify_every_pass();
    static OPENED: OnceLock<Vec<Device>> = OnceLock::new();
    let opened =
        OPENED.get_or_init(|| cards().iter().chain(adapters()).map(|adapter| adapter.open().unwrap()).collect());
    let capable = opened.iter().filter(|device| device.info().features.contains(features));
    let capable: Vec<_> = capable.map(|device| device.isolated().unwrap()).collect();
    if capable.is_empty() && !opened.is_empty() {
        skip(&format!("no adapter has {features:?}"));
    }
    capable
}

/// Those of [`gpus`] that are reached through wgpu.
pub fn wgpu_gpus() -> Vec<Device> {
    gpus().into_iter().filter(|device| device.as_wgpu().is_some()).collect()
}

/// Those of [`gpus`] that are reached through CUDA.
pub fn cuda_gpus() -> Vec<Device> {
    gpus().into_iter().filter(|device| device.info().cuda.is_some()).collect()
}

/// The cards that CUDA can use. Most machines have none, so that is a failure only if the tests were told to use one.
fn cards() -> Vec<Adapter> {
    let mut cards = if wanted("cuda") { Adapter::all().unwrap() } else { Vec::new() };
    cards.retain(|adapter| adapter.as_wgpu().is_none());
    assert!(!cards.is_empty() || wanted("wgpu") || wanted("cpu"), "there is no card: {:?}", Device::cuda());
    cards
}

/// Each sound adapter of wgpu's, for a test that opens a device of its own.
pub fn adapters() -> &'static [Adapter] {
    static FOUND: OnceLock<Vec<Adapter>> = OnceLock::new();
    if !wanted("wgpu") {
        return &[];
    }
    let found = FOUND.get_or_init(|| {
        let mut adapters = Adapter::all().unwrap();
        adapters.retain(|adapter| adapter.as_wgpu().is_some());
        adapters.retain(|adapter| {
            adapter.defect().inspect(|why| eprintln!("passing over {}: {why}", adapter.info().name)).is_none()
        });
        // OpenGL is a second way to a GPU that is tested already, unless it is the only one.
        if adapters.iter().any(|adapter| adapter.info().backend != Backend::Gl) {
            adapters.retain(|adapter| adapter.info().backend != Backend::Gl);
        }
        adapters.retain(can_be_tested);
        adapters
    });
    if found.is_empty() {
        skip("there is no sound adapter");
    }
    found
}

/// OpenGL may be listed and yet not open, as NVIDIA's is with no display. Any other adapter must open.
pub fn can_be_tested(adapter: &Adapter) -> bool {
    adapter.info().backend != Backend::Gl
        || adapter.open().inspect_err(|why| eprintln!("passing over {adapter}: {why}")).is_ok()
}

fn wanted(kind: &str) -> bool {
    match std::env::var("KERNEL_TEST_DEVICES").unwrap_or_default().as_str() {
        "" => true,
        "gpu" => kind != "cpu",
        only @ ("cpu" | "cuda" | "wgpu") => only == kind,
        other => panic!("KERNEL_TEST_DEVICES is `{other}`, but it can only be `cpu`, `gpu`, `cuda` or `wgpu`"),
    }
}

/// Says why a test leaves something out, or fails it under `KERNEL_TEST_STRICT`.
pub fn skip(why: &str) {
    let strict = std::env::var_os("KERNEL_TEST_STRICT").is_some_and(|value| !value.is_empty());
    assert!(!strict && wanted("cpu"), "this test must run on a GPU, but {why}");
    eprintln!("not run on a GPU: {why}");
}
