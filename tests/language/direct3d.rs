//! Kernels that FXC or DXC refused. Here they must give the right values, and `.ci/direct3d` compiles their pipelines.

use crate::differential::Record;
use kernel_core::Result;
use kernel_core::prelude::*;
use kernel_workspace::devices;

agree!(integers: choices_between_literals short_chunks copies_of_a_long_array);

#[device]
fn choices_between_literals(a: u32, b: u32, out: &mut Record) {
    out.put((if a > 9 { 0.5f32 } else { 1.0 }) * (if b > 9 { 0.5 } else { 1.0 }));
    // Read as a double and then rounded, these digits give the next float.
    out.put((if a > b { 7.038531e-26f32 } else { 0.1 }).to_bits());
}

/// The unrolled loop has branches that never run, and that index past the array's end.
#[device]
fn short_chunks(a: u32, b: u32, out: &mut Record) {
    let values: [u32; 7] = core::array::from_fn(|i| a ^ i as u32);
    out.put(values.chunks(b as usize % 4 + 1).fold(0u32, |all, chunk| all * 3 + chunk.iter().sum::<u32>()));
}

#[device]
fn copies_of_a_long_array(a: u32, b: u32, out: &mut Record) {
    let mut counts = [1u32; 1000];
    for i in 0..a as usize % 33 {
        counts[i * 30] += 1;
    }
    let before = counts;
    counts[b as usize % 33 * 30] = 7;
    out.put([before[b as usize % 33 * 30], counts[a as usize % 33 * 30]]);
}

#[kernel(workgroup_size = 64)]
fn write_alike(values: &mut [u32], image: StorageTexture2d<u32>) {
    let next = values[0] + 1;
    values[1] = next;
    image.store([0, 0], [next; 4]);
}

#[test]
fn all_invocations_may_write_one_value_to_one_place() -> Result<()> {
    // The executor reports this as a race unless it is told not to look.
    let executor = Device::cpu_with(kernel_core::CpuOptions::default().find_races(false))?;
    for device in kernel_workspace::wgpu_gpus().into_iter().chain([executor]) {
        let mut values = device.upload(&[4, 0])?;
        let image = device.image(kernel_core::wgpu::TextureFormat::R32Uint, [1, 1], 1)?;
        device.dispatch(Grid::workgroups(1), write_alike(&mut values, &image))?;
        assert_eq!(values.to_vec()?, [4, 5], "{device}");
    }
    Ok(())
}

/// `rounds` decides which barriers are reached, and shares a writable binding with `values`.
#[kernel(workgroup_size = 4)]
fn rotate(rounds: &[u32], values: &mut [u32]) {
    let mut left = rounds[0];
    while left > 0 {
        for _ in 0..rounds[1] {
            let next = values[(local_index() + 1) % 4];
            barrier();
            values[local_index()] = next;
            barrier();
        }
        left -= 1;
    }
}

#[test]
fn a_barrier_may_depend_on_a_buffer_that_is_written_elsewhere() -> Result<()> {
    for device in devices() {
        let mut buffer = device.upload(&[3, 3, 10, 20, 30, 40])?;
        let (rounds, values) = buffer.split_at_mut(2);
        device.dispatch(Grid::workgroups(1), rotate(rounds, values))?;
        assert_eq!(buffer.to_vec()?, [3, 3, 20, 30, 40, 10], "{device}");
    }
    Ok(())
}
