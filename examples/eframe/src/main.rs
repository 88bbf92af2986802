//! A kernel paints a Julia set on eframe's own wgpu device, and egui shows that texture. Nothing is copied.
//!
//! In this folder: `cargo run --release`

use eframe::egui;
use kernel_core::prelude::*;
use kernel_core::{Image, wgpu};
use std::error::Error;

const SIZE: [usize; 2] = [760, 500];

#[kernel(workgroup_size = [8, 8])]
fn julia(constant: [f32; 2], picture: StorageTexture2d<f32>) {
    let ([width, height], id) = (picture.size(), global_id());
    if id.x >= width || id.y >= height {
        return;
    }
    let scaled = |at: usize, side: usize| (at as f32 - side as f32 / 2.0) * 2.2 / height as f32;
    let (mut x, mut y, mut steps) = (scaled(id.x, width), scaled(id.y, height), 0u32);
    while steps < 200 && x * x + y * y < 4.0 {
        (x, y, steps) = (x * x - y * y + constant[0], 2.0 * x * y + constant[1], steps + 1);
    }
    let heat = (steps as f32 / 200.0).sqrt();
    picture.store([id.x, id.y], [1.5 * heat, heat * heat, 2.0 * heat * (1.0 - heat), 1.0]);
}

struct Explorer {
    device: Device,
    picture: Image,
    texture: egui::TextureId,
    constant: [f32; 2],
    is_painted: bool,
}

impl Explorer {
    fn new(context: &eframe::CreationContext<'_>) -> Result<Self, Box<dyn Error + Send + Sync>> {
        let state = context.wgpu_render_state.as_ref().ok_or("eframe is not running on wgpu")?;
        let device = Device::from_wgpu(&state.device, &state.queue)?;
        let picture = device.image(wgpu::TextureFormat::Rgba8Unorm, SIZE, 1)?;
        let view = picture.as_wgpu().ok_or("the device is wgpu's")?.create_view(&Default::default());
        let texture = state.renderer.write().register_native_texture(&state.device, &view, wgpu::FilterMode::Linear);
        Ok(Self { device, picture, texture, constant: [-0.8, 0.156], is_painted: false })
    }

    fn paint(&mut self) -> kernel_core::Result<()> {
        if !self.is_painted {
            self.device.dispatch(Grid::covering(SIZE), julia(self.constant, &self.picture))?;
            self.is_painted = true;
        }
        // This submits the launch ahead of egui's frame, and gives the panic of an earlier one, if there was one.
        self.device.check()
    }
}

impl eframe::App for Explorer {
    fn ui(&mut self, ui: &mut egui::Ui, _: &mut eframe::Frame) {
        egui::CentralPanel::default().show(ui, |ui| {
            for (part, name) in self.constant.iter_mut().zip(["real", "imaginary"]) {
                self.is_painted &= !ui.add(egui::Slider::new(part, -1.0..=1.0).text(name)).changed();
            }
            match self.paint() {
                Ok(()) => ui.image((self.texture, egui::Vec2::from(SIZE.map(|side| side as f32)))),
                Err(error) => ui.colored_label(egui::Color32::RED, error.to_string()),
            };
        });
    }
}

fn main() -> eframe::Result {
    eframe::run_native("Julia sets", Default::default(), Box::new(|context| Ok(Box::new(Explorer::new(context)?))))
}
