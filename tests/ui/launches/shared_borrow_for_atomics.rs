use kernel_core::prelude::*;

#[kernel(workgroup_size = 64)]
fn count(total: &AtomicU32) {
    total.fetch_add(1, Relaxed);
}

fn main() -> kernel_core::Result<()> {
    let device = Device::cpu();
    let total = device.zeros::<u32>(1)?;
    device.dispatch(Grid::covering(64), count(&total))
}
