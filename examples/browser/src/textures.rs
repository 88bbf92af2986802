//! Textures work in a browser too.

use kernel_core::prelude::*;
use kernel_core::wgpu::TextureFormat;
use wasm_bindgen::JsError;

#[kernel(workgroup_size = [4, 4])]
fn ramp(to: StorageTexture2d<f32>) {
    let id = local_id();
    to.store([id.x, id.y], [id.x as f32, id.y as f32, 0.0, 1.0]);
}

#[kernel(workgroup_size = 1)]
fn probe(from: Texture2d<f32>, texels: &mut [[f32; 4]]) {
    texels[0] = from.load([3, 1], 0);
    texels[1] = from.sample([0.5, 0.25], 0.0);
}

pub async fn store_load_and_sample(device: &Device) -> Result<String, JsError> {
    let (image, mut texels) = (device.image(TextureFormat::Rgba16Float, [4, 4], 1)?, device.zeros(2)?);
    device.dispatch(Grid::workgroups(1), ramp(&image))?;
    device.dispatch(Grid::workgroups(1), probe(&image, &mut texels))?;
    crate::expect("textures", &texels.to_vec_async().await?, [[3.0, 1.0, 0.0, 1.0], [1.5, 0.5, 0.0, 1.0]].into_iter())
}
