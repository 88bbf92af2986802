//! Stands in for a program that opened its own wgpu device.

use futures::executor::block_on;
use kernel_core::wgpu::BufferUsages;
use kernel_core::wgpu::util::DeviceExt;
use kernel_core::{Device, wgpu};
use std::sync::{Mutex, PoisonError};

/// The usages with which a wrapped buffer can do all that one of ours can.
pub const FULL: BufferUsages = BufferUsages::STORAGE.union(BufferUsages::COPY_SRC).union(BufferUsages::COPY_DST);

pub struct App {
    pub gpu: wgpu::Device,
    pub queue: wgpu::Queue,
    pub device: Device,
}

/// One on each adapter, with no features and WebGPU's default limits.
pub fn apps() -> Vec<App> {
    apps_with(wgpu::Limits::default())
}

pub fn apps_with(limits: wgpu::Limits) -> Vec<App> {
    let descriptor = wgpu::DeviceDescriptor { required_limits: limits, ..Default::default() };
    let open = |adapter: &kernel_core::Adapter| {
        let (gpu, queue) = block_on(adapter.as_wgpu().unwrap().request_device(&descriptor)).unwrap();
        App { device: Device::from_wgpu(&gpu, &queue).unwrap(), gpu, queue }
    };
    kernel_workspace::adapters().iter().map(open).collect()
}

/// The executor and each adapter, held to these limits and without features.
pub fn limited(limits: wgpu::Limits) -> Vec<Device> {
    let options = kernel_core::CpuOptions::default().limits(limits.clone()).features(wgpu::Features::empty());
    std::iter::once(Device::cpu_with(options).unwrap()).chain(shared_apps_devices(limits)).collect()
}

/// Isolated devices on apps that are opened once for each set of limits. A card's driver is slow to open a device.
fn shared_apps_devices(limits: wgpu::Limits) -> Vec<Device> {
    static OPENED: Mutex<Vec<(wgpu::Limits, Vec<Device>)>> = Mutex::new(Vec::new());
    let mut opened = OPENED.lock().unwrap_or_else(PoisonError::into_inner);
    let position = opened.iter().position(|(known, _)| *known == limits).unwrap_or_else(|| {
        opened.push((limits.clone(), apps_with(limits).into_iter().map(|app| app.device).collect()));
        opened.len() - 1
    });
    opened[position].1.iter().map(|device| device.isolated().unwrap()).collect()
}

/// The usual devices, and apps' too: those pass parameters in a uniform buffer, as a browser does.
pub fn every_device() -> Vec<Device> {
    kernel_workspace::devices().into_iter().chain(shared_apps_devices(wgpu::Limits::default())).collect()
}

impl App {
    pub fn buffer(&self, values: &[u32], usage: BufferUsages) -> wgpu::Buffer {
        let contents = bytemuck::cast_slice(values);
        self.gpu.create_buffer_init(&wgpu::util::BufferInitDescriptor { label: None, contents, usage })
    }

    pub fn encoder(&self) -> wgpu::CommandEncoder {
        self.gpu.create_command_encoder(&Default::default())
    }

    pub fn submit(&self, encoder: wgpu::CommandEncoder) {
        self.queue.submit([encoder.finish()]);
    }

    pub fn wait(&self) {
        self.gpu.poll(wgpu::PollType::wait_indefinitely()).unwrap();
    }
}
