use kernel_core::prelude::*;

#[kernel(workgroup_size = 64)]
fn scale(factor: f32, input: &[f32], output: &mut [f32]) {
    output[global_id().x] = factor * input[global_id().x];
}

fn main() -> kernel_core::Result<()> {
    let device = Device::cpu();
    let mut values = device.zeros::<f32>(96)?;
    device.dispatch(Grid::covering(64), scale(2.0, values.slice(..64), values.slice_mut(32..)))
}
