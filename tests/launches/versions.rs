//! What is written twice, once for each version of naga or glam that a Cargo feature can choose. CI runs it with both.

use crate::kernels::one;
use kernel_core::Result;
use kernel_core::glam::{Vec3, Vec3A, Vec4};
use kernel_core::prelude::*;
use kernel_core::wgpu::Features;
use kernel_workspace::devices_with;

#[device]
fn extremes(p: Vec4) -> [f32; 36] {
    let (q, u) = (Vec4::new(p.w, p.x, p.y, p.z), Vec3::new(p.x, p.y, p.z));
    let elements = Vec4::new(p.min_element(), p.max_element(), u.min_element(), u.max_element());
    let (a, b, wide) = (Vec3A::from(u), Vec3A::new(q.x, q.y, q.z), p.as_dvec4());
    let of_wide =
        [wide.min_element(), wide.max_element(), wide.truncate().min_element(), wide.truncate().max_element()];
    let all = [
        elements,
        p.min(q),
        p.max(q),
        p.clamp(Vec4::ZERO, Vec4::ONE),
        p.saturate(),
        a.min(b).extend(a.min_element()),
        a.max(b).extend(a.max_element()),
        a.saturate().extend(0.0),
        Vec4::from_array(of_wide.map(|it| it as f32)),
    ];
    core::array::from_fn(|i| all[i / 4][i % 4])
}

#[test]
fn minima_and_maxima_treat_nan_and_zeros_as_the_hosts_glam_does() -> Result<()> {
    #[kernel(workgroup_size = 25)]
    fn all_extremes(vectors: &[Vec4], results: &mut [[f32; 36]]) {
        results[global_id().x] = extremes(vectors[global_id().x]);
    }
    let edges = [f32::NAN, 0.0, -0.0, 2.0, -3.0];
    let vectors: Vec<_> = (0..625).map(|i| Vec4::from_array([1, 5, 25, 125].map(|it| edges[i / it % 5]))).collect();
    let bits = |floats: [f32; 36]| floats.map(|float| (!float.is_nan()).then_some(float.to_bits()));
    for device in devices_with(Features::SHADER_F64 | Features::SHADER_INT64) {
        let mut results = device.zeros(vectors.len())?;
        device.dispatch(Grid::covering(vectors.len()), all_extremes(&device.upload(&vectors)?, &mut results))?;
        for (found, &vector) in results.to_vec()?.into_iter().zip(&vectors) {
            assert_eq!(bits(found), bits(extremes(vector)), "{vector} on {device}");
        }
    }
    Ok(())
}

#[test]
fn bits_are_regrouped_between_widths() -> Result<()> {
    #[kernel(workgroup_size = 1)]
    fn regroup(scale: f64, floats: &mut [f64], longs: &mut [i64], halves: &mut [[u16; 4]]) {
        floats[0] = floats[1] / scale;
        longs[0] = longs[1] * 3 + floats[1].to_bits() as i64;
        halves[0] = halves[1].map(|half| half.wrapping_add(0x101));
        halves[1][2] = 7;
    }
    for device in devices_with(Features::SHADER_F64 | Features::SHADER_INT64) {
        let (mut floats, mut longs) = (device.upload(&[0.0, -0.1])?, device.upload(&[0, -0x1234_5678_9abc])?);
        let mut halves = device.upload(&[[0; 4], [1, 0x8002, 0xffff, 0x7c01]])?;
        device.dispatch(one(), regroup(3.3, &mut floats, &mut longs, &mut halves))?;
        assert_eq!(floats.to_vec()?[0], -0.1 / 3.3, "{device}");
        assert_eq!(longs.to_vec()?[0], -0x1234_5678_9abc * 3 + (-0.1f64).to_bits() as i64, "{device}");
        assert_eq!(halves.to_vec()?, [[0x102, 0x8103, 0x100, 0x7d02], [1, 0x8002, 7, 0x7c01]], "{device}");
    }
    Ok(())
}

#[test]
#[cfg_attr(not(strict), ignore = "it needs a GPU")]
fn the_first_devices_of_two_wgpu_instances_are_told_apart() -> Result<()> {
    if kernel_workspace::adapters().is_empty() {
        return Ok(());
    }
    let devices = [Device::gpu()?, Device::gpu()?];
    let [(first, _), (second, queue)] = devices.each_ref().map(|device| device.as_wgpu().unwrap());
    let (ours, again) = (devices[1].upload(&[7u32])?, Device::from_wgpu(second, queue)?);
    devices[1].flush()?;
    first.destroy();
    assert!(devices[0].upload(&[1u32]).and_then(|buffer| buffer.to_vec()).is_err());
    assert_eq!(again.wrap::<u32>(ours.as_wgpu().unwrap())?.to_vec()?[0], 7);
    Ok(())
}
