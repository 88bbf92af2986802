//! The functions that the page calls. A browser cannot block, so every read is `async`.

mod algorithms;
mod faults;
mod textures;
mod uniformity;

use kernel_core::prelude::*;
use wasm_bindgen::prelude::*;

/// The Mandelbrot set, in fixed point so that the host's answer is the GPU's to the bit.
#[device]
fn colour(x: usize, y: usize, size: [usize; 2]) -> [u8; 4] {
    const ONE: i32 = 1 << 12;
    let scale = |at: usize| at as i32 * 3 * ONE / size[0] as i32;
    let c = (scale(x) - 2 * ONE - ONE / 8, scale(y) - scale(size[1] / 2));
    let (mut re, mut im) = (0, 0);
    for turn in 0..64 {
        if re * re + im * im > 4 * ONE * ONE {
            return [(turn * 12).min(255) as u8, (turn * 5).min(255) as u8, (64 + turn * 3) as u8, 255];
        }
        (re, im) = ((re * re - im * im) / ONE + c.0, 2 * re * im / ONE + c.1);
    }
    [0, 0, 0, 255]
}

#[kernel(workgroup_size = [8, 8])]
fn paint(size: [usize; 2], pixels: &mut [[u8; 4]]) {
    let id = global_id();
    if id.x < size[0] && id.y < size[1] {
        pixels[id.y * size[0] + id.x] = colour(id.x, id.y, size);
    }
}

#[wasm_bindgen]
pub struct Gpu(Device);

#[wasm_bindgen]
impl Gpu {
    pub async fn open() -> Result<Gpu, JsError> {
        Ok(Self(Device::gpu_async().await?))
    }

    pub fn name(&self) -> String {
        self.0.info().to_string()
    }

    /// The picture's RGBA bytes.
    pub async fn picture(&self, width: usize, height: usize) -> Result<Vec<u8>, JsError> {
        let mut pixels = self.0.zeros(width * height)?;
        self.0.dispatch(Grid::covering([width, height]), paint([width, height], &mut pixels))?;
        let pixels = pixels.to_vec_async().await?;
        expect("picture", &pixels, (0..width * height).map(|at| colour(at % width, at / width, [width, height])))?;
        Ok(pixels.into_flattened())
    }

    /// Runs each algorithm, and gives a line for each.
    pub async fn check(&self) -> Result<Vec<String>, JsError> {
        Ok(vec![
            algorithms::convolution(&self.0).await?,
            algorithms::scan(&self.0).await?,
            algorithms::transposition(&self.0).await?,
            algorithms::queue(&self.0).await?,
            algorithms::product(&self.0).await?,
            algorithms::product_on_tiles(&self.0).await?,
            algorithms::causal_attention(&self.0).await?,
            textures::store_load_and_sample(&self.0).await?,
            uniformity::doubted_barriers(&self.0).await?,
            faults::panic_and_print(&self.0).await?,
        ])
    }
}

/// Compares the GPU's values with the host's.
fn expect<T: PartialEq>(what: &str, found: &[T], expected: impl Iterator<Item = T>) -> Result<String, JsError> {
    if found == expected.collect::<Vec<_>>() {
        Ok(format!("{what}: {} values agree with the host's", found.len()))
    } else {
        Err(JsError::new(&format!("{what}: the GPU's values differ from the host's")))
    }
}
