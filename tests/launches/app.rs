//! Stands in for a program that opened its own wgpu device.

use futures::executor::block_on;
use kernel_core::wgpu::BufferUsages;
use kernel_core::wgpu::util::DeviceExt;
use kernel_core::{Device, wgpu};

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
    let gpus = apps_with(limits).into_iter().map(|app| app.device);
    std::iter::once(Device::cpu_with(options).unwrap()).chain(gpus).collect()
}

/// The usual devices, and apps' too: those pass parameters in a uniform buffer, as a browser does.
pub fn every_device() -> Vec<Device> {
    kernel_workspace::devices().into_iter().chain(apps().into_iter().map(|app| app.device)).collect()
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
