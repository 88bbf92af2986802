//! Particles that a kernel steps and a plain wgpu render pass draws, from the same buffer and in the same encoder.
//!
//! ```text
//! cargo run --release --example particles -- particles.png
//! ```

use futures::executor::block_on;
use kernel_core::prelude::*;
use kernel_core::wgpu;
use std::error::Error;
use std::path::{Path, PathBuf};

/// The picture's width and height.
pub const SIDE: u32 = 512;

/// One element of the kernel's slice, and one vertex of the render pass.
#[device]
#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub struct Particle {
    /// The position, from -1 to 1 across the picture.
    pub position: [f32; 2],
    /// The velocity, in the position's units a second.
    pub velocity: [f32; 2],
}

/// Moves each particle through one time step, as the centre attracts it.
#[device]
pub fn advanced(Particle { position: [x, y], velocity: [u, v] }: Particle, seconds: f32) -> Particle {
    let squared = x * x + y * y + 0.01;
    let pull = 0.2 * seconds / (squared * squared.sqrt());
    let velocity = [u - pull * x, v - pull * y];
    Particle { position: [x + velocity[0] * seconds, y + velocity[1] * seconds], velocity }
}

#[kernel(workgroup_size = 64)]
fn step(seconds: f32, particles: &mut [Particle]) {
    if let Some(particle) = particles.get_mut(global_id().x) {
        *particle = advanced(*particle, seconds);
    }
}

/// Two spokes in nearly circular orbits, which wind up into a spiral.
pub fn spokes(count: usize) -> Vec<Particle> {
    let mut random = fastrand::Rng::with_seed(1);
    let particle = |_| {
        let radius = 0.1 + 0.75 * random.f32();
        let (sin, cos) = (f32::from(random.u8(..2)) * std::f32::consts::PI + random.f32() + random.f32()).sin_cos();
        let speed = radius * (0.2 / (radius * radius + 0.01).powf(1.5)).sqrt() * (0.97 + 0.06 * random.f32());
        Particle { position: [radius * cos, radius * sin], velocity: [-speed * sin, speed * cos] }
    };
    (0..count).map(particle).collect()
}

const SHADER: &str = "
    struct Dot { @builtin(position) position: vec4f, @location(0) color: vec4f }
    @vertex fn place(@location(0) position: vec2f, @location(1) velocity: vec2f) -> Dot {
        let heat = smoothstep(0.5, 1.1, length(velocity));
        return Dot(vec4f(position, 0.0, 1.0), vec4f(mix(vec3f(0.1, 0.2, 0.5), vec3f(0.5, 0.3, 0.1), heat), 0.0));
    }
    @fragment fn paint(dot: Dot) -> @location(0) vec4f { return dot.color; }
";

/// The rendering state, which any wgpu app has already.
struct Renderer {
    pipeline: wgpu::RenderPipeline,
    target: wgpu::Texture,
}

impl Renderer {
    fn new(gpu: &wgpu::Device) -> Self {
        let format = wgpu::TextureFormat::Rgba8Unorm;
        let module = gpu.create_shader_module(wgpu::ShaderModuleDescriptor {
            label: None,
            source: wgpu::ShaderSource::Wgsl(SHADER.into()),
        });
        let vertices = wgpu::VertexBufferLayout {
            array_stride: size_of::<Particle>() as u64,
            step_mode: wgpu::VertexStepMode::Vertex,
            attributes: &wgpu::vertex_attr_array![0 => Float32x2, 1 => Float32x2],
        };
        let blend = Some(wgpu::BlendState::PREMULTIPLIED_ALPHA_BLENDING);
        let pipeline = gpu.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
            label: None,
            layout: None,
            vertex: wgpu::VertexState {
                module: &module,
                entry_point: None,
                compilation_options: Default::default(),
                buffers: &[Some(vertices)],
            },
            fragment: Some(wgpu::FragmentState {
                module: &module,
                entry_point: None,
                compilation_options: Default::default(),
                targets: &[Some(wgpu::ColorTargetState { blend, ..format.into() })],
            }),
            primitive: wgpu::PrimitiveState { topology: wgpu::PrimitiveTopology::PointList, ..Default::default() },
            depth_stencil: None,
            multisample: Default::default(),
            multiview_mask: None,
            cache: None,
        });
        let target = gpu.create_texture(&wgpu::TextureDescriptor {
            label: None,
            size: wgpu::Extent3d { width: SIDE, height: SIDE, depth_or_array_layers: 1 },
            mip_level_count: 1,
            sample_count: 1,
            dimension: wgpu::TextureDimension::D2,
            format,
            usage: wgpu::TextureUsages::RENDER_ATTACHMENT | wgpu::TextureUsages::COPY_SRC,
            view_formats: &[],
            texture_binding_view_dimension: None,
        });
        Self { pipeline, target }
    }

    fn draw(&self, encoder: &mut wgpu::CommandEncoder, vertices: &wgpu::Buffer, count: u32) {
        let view = self.target.create_view(&Default::default());
        let ops = wgpu::Operations { load: wgpu::LoadOp::Clear(wgpu::Color::BLACK), store: wgpu::StoreOp::Store };
        let attachment = wgpu::RenderPassColorAttachment { view: &view, depth_slice: None, resolve_target: None, ops };
        let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            color_attachments: &[Some(attachment)],
            ..Default::default()
        });
        pass.set_pipeline(&self.pipeline);
        pass.set_vertex_buffer(0, vertices.slice(..));
        pass.draw(0..count, 0..1);
    }

    fn capture(&self, encoder: &mut wgpu::CommandEncoder, buffer: &wgpu::Buffer) {
        let layout = wgpu::TexelCopyBufferLayout { bytes_per_row: Some(4 * SIDE), ..Default::default() };
        let to = wgpu::TexelCopyBufferInfo { buffer, layout };
        encoder.copy_texture_to_buffer(self.target.as_image_copy(), to, self.target.size());
    }
}

/// The time that one frame simulates.
pub const SECONDS: f32 = 1.0 / 60.0;

/// Runs some frames, and gives the last as RGBA bytes.
pub fn animate(adapter: &wgpu::Adapter, start: &[Particle], frames: usize) -> Result<Vec<u8>, Box<dyn Error>> {
    let (gpu, queue) = block_on(adapter.request_device(&Default::default()))?;
    let renderer = Renderer::new(&gpu);

    let device = Device::from_wgpu(&gpu, &queue)?;
    let mut particles = device.upload(start)?;
    for _ in 0..frames {
        let mut encoder = gpu.create_command_encoder(&Default::default());
        device
            .record(&mut encoder, |frame| frame.dispatch(Grid::covering(start.len()), step(SECONDS, &mut particles)))?;
        renderer.draw(&mut encoder, particles.as_wgpu().expect("it is on a GPU"), start.len() as u32);
        queue.submit([encoder.finish()]);
        // Reports a kernel's panic in an earlier frame, without waiting for this one.
        device.check()?;
    }

    let picture = device.zeros::<u8>((4 * SIDE * SIDE) as usize)?;
    let mut encoder = gpu.create_command_encoder(&Default::default());
    renderer.capture(&mut encoder, picture.as_wgpu().expect("it is on a GPU"));
    queue.submit([encoder.finish()]);
    device.sync()?;
    Ok(picture.to_vec()?)
}

fn command() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<_> = std::env::args_os().skip(1).map(PathBuf::from).collect();
    let path = match &arguments[..] {
        [] => Path::new("particles.png"),
        [path] if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("png")) => path,
        _ => return Err("usage: particles [PICTURE.png]".into()),
    };
    let adapters = kernel_core::Adapter::all()?;
    let found = adapters.iter().find_map(|adapter| Some((adapter, adapter.as_wgpu()?)));
    let (adapter, raw) = found.ok_or("this example draws, so it needs a GPU or a software driver")?;
    let picture = animate(raw, &spokes(50_000), 120)?;
    image::save_buffer(path, &picture, SIDE, SIDE, image::ColorType::Rgba8)
        .map_err(|why| format!("cannot write {}: {why}", path.display()))?;
    println!("wrote {} on {adapter}", path.display());
    Ok(())
}

fn main() {
    if let Err(error) = command() {
        eprintln!("{error}");
        std::process::exit(1);
    }
}
