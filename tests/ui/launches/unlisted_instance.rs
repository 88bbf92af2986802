use kernel_core::prelude::*;

#[kernel(workgroup_size = 64, instances(<u32>, <f32>))]
fn fill<T: Copy>(value: T, output: &mut [T]) {
    output[global_id().x] = value;
}

fn main() -> kernel_core::Result<()> {
    let device = Device::cpu();
    let mut values = device.zeros::<i32>(64)?;
    device.dispatch(Grid::covering(64), fill::<i32>(1, &mut values))
}
