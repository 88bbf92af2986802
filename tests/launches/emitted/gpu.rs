//! Launches an emitted shader from its interface, with all of wgpu's checks off.

use kernel_core::{Device, wgpu};
use kernel_ir::Kernel;
use kernel_ir::abi::{Feature, GridMode, LaunchValues, Target, ViewRange};
use kernel_ir::legalize::legalize;
use kernel_naga::{Dialect, Resource};
use wgpu::util::DeviceExt;

pub struct Gpu {
    device: wgpu::Device,
    queue: wgpu::Queue,
}

pub fn gpus() -> Vec<Gpu> {
    let raw =
        |device: &Device| device.as_wgpu().map(|(device, queue)| Gpu { device: device.clone(), queue: queue.clone() });
    kernel_workspace::gpus().iter().filter_map(raw).collect()
}

impl Gpu {
    pub fn features(&self) -> Vec<Feature> {
        let enabled = |feature: &Feature| {
            self.device.features().contains(wgpu::Features::from_name(feature.wgpu_name()).expect("a wgpu feature"))
        };
        Feature::ALL.into_iter().filter(enabled).collect()
    }

    /// Runs the launch on `buffers`, which it updates, and gives whether it panicked.
    pub fn run(
        &self,
        kernel: &Kernel,
        (target, dialect): (&Target, Dialect),
        buffers: &mut [Vec<u8>],
        views: &[ViewRange],
        workgroups: u32,
    ) -> bool {
        let shader = kernel_naga::emit(&legalize(kernel.clone(), target).unwrap(), target, dialect).unwrap();
        shader.validate(wgpu::naga::valid::Capabilities::all()).unwrap();
        let kernel_naga::Shader { module, interface, .. } = shader;
        let descriptor = wgpu::ShaderModuleDescriptor {
            label: None,
            source: wgpu::ShaderSource::Naga(std::borrow::Cow::Owned(module)),
        };
        // WGSL defines division by zero, so the emitter leaves it to the back end there.
        let checks = wgpu::ShaderRuntimeChecks {
            int_div_checks: dialect == Dialect::Wgsl,
            ..wgpu::ShaderRuntimeChecks::unchecked()
        };
        // SAFETY: these kernels keep their addresses in range or guard them, and their loops end.
        let module = unsafe { self.device.create_shader_module_trusted(descriptor, checks) };
        let pipeline = self.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: None,
            layout: None,
            module: &module,
            entry_point: Some(&interface.entry_point),
            compilation_options: wgpu::PipelineCompilationOptions {
                zero_initialize_workgroup_memory: target.zeroes_shared,
                ..Default::default()
            },
            cache: None,
        });

        let mut parameters = Vec::new();
        let launch =
            LaunchValues { scalars: &[], views, first_workgroup: [0; 3], workgroups: [workgroups, 1, 1], slot: 0 };
        interface.parameters.encode(&launch, &mut parameters);
        let (parameters, reports) = (self.upload(&parameters), self.upload(&vec![0; target.reports.bytes() as usize]));
        let uploaded: Vec<_> = buffers.iter().map(|bytes| self.upload(bytes)).collect();
        let entry = |(binding, entry): (u32, &kernel_naga::Binding)| {
            let buffer = match entry.resource {
                Resource::Buffer { buffer, .. } => &uploaded[buffer],
                Resource::Parameters => &parameters,
                _ => &reports,
            };
            wgpu::BindGroupEntry { binding, resource: buffer.as_entire_binding() }
        };
        let entries: Vec<_> = (0..).zip(&interface.bindings).map(entry).collect();
        let layout = pipeline.get_bind_group_layout(0);
        let group = self.device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &layout,
            entries: &entries,
        });

        let mut encoder = self.device.create_command_encoder(&Default::default());
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(&pipeline);
        pass.set_bind_group(0, &group, &[]);
        pass.dispatch_workgroups(workgroups + u32::from(target.layout.grid == GridMode::Folded), 1, 1);
        drop(pass);
        self.queue.submit([encoder.finish()]);
        buffers
            .iter_mut()
            .zip(&uploaded)
            .for_each(|(bytes, buffer)| *bytes = download(&self.device, &self.queue, buffer));
        target.reports.panicked(&download(&self.device, &self.queue, &reports), 0)
    }

    fn upload(&self, contents: &[u8]) -> wgpu::Buffer {
        let usage = wgpu::BufferUsages::STORAGE | wgpu::BufferUsages::UNIFORM | wgpu::BufferUsages::COPY_SRC;
        self.device.create_buffer_init(&wgpu::util::BufferInitDescriptor { label: None, contents, usage })
    }
}

pub fn download(device: &wgpu::Device, queue: &wgpu::Queue, buffer: &wgpu::Buffer) -> Vec<u8> {
    let (sender, receiver) = std::sync::mpsc::channel();
    wgpu::util::DownloadBuffer::read_buffer(device, queue, &buffer.slice(..), move |bytes| {
        sender.send(bytes.unwrap().to_vec()).unwrap();
    });
    device.poll(wgpu::PollType::wait_indefinitely()).unwrap();
    receiver.recv().unwrap()
}
