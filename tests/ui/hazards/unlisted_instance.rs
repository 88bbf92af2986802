use kernel_core::prelude::*;

#[kernel(workgroup_size = 1, instances(<u32>))]
fn copy<T: Copy>(input: &T, output: &mut T) {
    *output = *input;
}

fn launch(device: &Device, input: &Buffer<f32>, output: &mut Buffer<f32>) {
    device.dispatch(Grid::workgroups(1), copy::<f32>(input, output)).unwrap();
}

fn main() {}
