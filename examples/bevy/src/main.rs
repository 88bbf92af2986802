//! A kernel moves particles on Bevy's own wgpu device, and a render pass draws them from the same buffer.
//!
//! In this folder: `cargo run --release`

use bevy::core_pipeline::schedule::{Core2d, Core2dSystems};
use bevy::math::Vec2;
use bevy::prelude::*;
use bevy::render::renderer::{RenderContext, RenderDevice, RenderQueue, ViewQuery};
use bevy::render::view::ViewTarget;
use bevy::render::{RenderApp, RenderStartup};
use kernel_core::prelude::{Buffer, Device, Grid, Pod, Recorder, Zeroable, device, global_id, kernel};
use kernel_core::wgpu;

const COUNT: usize = 50_000;

/// The vectors are Bevy's, which are glam's.
#[device]
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Particle {
    position: Vec2,
    velocity: Vec2,
}

/// Pulls each particle towards a sun that circles the middle of the window.
#[kernel(workgroup_size = 256)]
fn orbit(sun: Vec2, seconds: f32, particles: &mut [Particle]) {
    if let Some(particle) = particles.get_mut(global_id().x) {
        let way = sun - particle.position;
        let distance = (way.length_squared() + 0.01).sqrt();
        particle.velocity += way * (0.2 * seconds / distance.powi(3));
        particle.position += particle.velocity * seconds;
    }
}

const SHADER: &str = "
    struct Point { @builtin(position) position: vec4f, @location(0) speed: f32 }

    @vertex fn place(@location(0) position: vec2f, @location(1) velocity: vec2f) -> Point {
        return Point(vec4f(position, 0.0, 1.0), length(velocity));
    }

    @fragment fn paint(point: Point) -> @location(0) vec4f {
        return vec4f(mix(vec3f(0.1, 0.3, 1.0), vec3f(1.0, 0.6, 0.1), saturate(2.0 * point.speed - 0.8)), 1.0);
    }
";

/// It lives in Bevy's render world, as the wgpu device does.
#[derive(Resource)]
struct Swarm {
    device: Device,
    particles: Buffer<Particle>,
}

fn main() -> AppExit {
    let mut app = App::new();
    app.add_plugins(DefaultPlugins).insert_resource(ClearColor(Color::BLACK));
    app.world_mut().spawn((Camera2d, Msaa::Off));
    let draw = move_and_draw.after(Core2dSystems::MainPass).before(Core2dSystems::EarlyPostProcess);
    app.sub_app_mut(RenderApp).add_systems(RenderStartup, make_swarm).add_systems(Core2d, draw);
    app.run()
}

fn make_swarm(mut commands: Commands, gpu: Res<RenderDevice>, queue: Res<RenderQueue>) -> Result {
    let device = Device::from_wgpu(gpu.wgpu_device(), &queue)?;
    let in_orbit = |i: usize| {
        let (direction, radius) = (Vec2::from_angle(2.4 * i as f32), 0.25 + 0.6 * i as f32 / COUNT as f32);
        Particle { position: direction * radius, velocity: direction.perp() * (0.2 / radius).sqrt() }
    };
    let particles = device.upload(&Vec::from_iter((0..COUNT).map(in_orbit)))?;
    commands.insert_resource(Swarm { device, particles });
    Ok(())
}

fn move_and_draw(
    view: ViewQuery<&ViewTarget>,
    time: Res<Time>,
    mut swarm: ResMut<Swarm>,
    mut pipeline: Local<Option<wgpu::RenderPipeline>>,
    mut context: RenderContext,
) -> Result {
    let (Swarm { device, particles }, target) = (&mut *swarm, view.into_inner());
    let pipeline = pipeline.get_or_insert_with(|| points(context.render_device().wgpu_device(), target));
    // This gives the panic of an earlier frame's kernel, if there was one.
    device.check()?;

    let (sun, seconds) = (0.1 * Vec2::from_angle(time.elapsed_secs()), time.delta_secs().min(0.05));
    let encoder = context.command_encoder();
    device.record(encoder, |frame| frame.dispatch(Grid::covering(COUNT), orbit(sun, seconds, &mut *particles)))?;

    let color_attachments = &[Some(target.get_color_attachment())];
    let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor { color_attachments, ..default() });
    pass.set_pipeline(pipeline);
    pass.set_vertex_buffer(0, particles.as_wgpu().ok_or("the device is wgpu's")?.slice(..));
    pass.draw(0..COUNT as u32, 0..1);
    Ok(())
}

/// A pipeline that draws each particle as a point.
fn points(gpu: &wgpu::Device, target: &ViewTarget) -> wgpu::RenderPipeline {
    let source = wgpu::ShaderSource::Wgsl(SHADER.into());
    let module = &gpu.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source });
    let particle = wgpu::VertexBufferLayout {
        array_stride: size_of::<Particle>() as u64,
        step_mode: wgpu::VertexStepMode::Vertex,
        attributes: &wgpu::vertex_attr_array![0 => Float32x2, 1 => Float32x2],
    };
    let targets = &[Some(target.main_texture_format().into())];
    gpu.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
        label: Some("particles"),
        layout: None,
        vertex: wgpu::VertexState {
            module,
            entry_point: None,
            compilation_options: default(),
            buffers: &[Some(particle)],
        },
        fragment: Some(wgpu::FragmentState { module, entry_point: None, compilation_options: default(), targets }),
        primitive: wgpu::PrimitiveState { topology: wgpu::PrimitiveTopology::PointList, ..default() },
        depth_stencil: None,
        multisample: default(),
        multiview_mask: None,
        cache: None,
    })
}
