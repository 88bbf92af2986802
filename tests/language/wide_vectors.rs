//! glam's types that are padded to 16 bytes or made of `f64`, and its Euler angles.

use crate::differential::{self, Record, SLOTS};
use kernel_core::prelude::*;
use kernel_core::wgpu::Features;
use kernel_workspace::devices_with;
use std::sync::{Arc, Mutex};

agree!(integers: aligned_vectors affine_transforms angles);

/// Numbers whose sums and products round. For every fourth seed they are small and whole, with zeros of both signs.
#[device]
fn sample(seed: u32) -> glam::Vec4 {
    let bytes = (seed ^ 0x5bd1).wrapping_mul(0x9e37_79b9).to_le_bytes();
    let rough = glam::Vec4::from_array(bytes.map(|byte| (byte as f32 - 127.3) * 0.037));
    if seed.is_multiple_of(4) { rough.map(|x| (x * 0.3).trunc()) } else { rough }
}

#[device]
fn aligned_vectors(a: u32, b: u32, out: &mut Record) {
    use glam::{Quat, Vec3, Vec3A, Vec3Swizzles, vec3a};
    let (u, v) = (Vec3A::from_vec4(sample(a)), Vec3A::from(sample(b).truncate()));
    out.put([u.dot(v), u.element_sum(), u.element_product(), u.length(), u.min_element(), v[a as usize % 3]]);
    out.put([u.cross(v), u.normalize(), u.normalize_or_zero(), u % v, u.floor(), u.round()].map(|w| w.to_array()));
    out.put([u.lerp(v, 0.3), u.reflect(v), u.refract(v, 0.7), u.zxy(), 2.0 * u - Vec3A::Y].map(<[f32; 3]>::from));
    out.put([Vec3A::select(u.cmplt(v), u, vec3a(1.0, 2.0, 3.0)), [u, v].iter().sum()].map(|w| w.to_array()));
    out.put(((Quat::from_vec4(sample(a ^ b)) * u).to_array(), Vec3::from(u.fract()).to_array()));
    out.put((u.extend(v.xy().y).to_array(), [u == v, u.cmpge(v).any(), size_of::<[Vec3A; 2]>() == 32]));
}

#[device]
fn affine_transforms(a: u32, b: u32, out: &mut Record) {
    use glam::{Affine3A, Mat3A, Mat4, Quat, Vec3A};
    let (p, q) = (sample(a).truncate(), sample(b + 1).truncate());
    let first = Affine3A::from_scale_rotation_translation(q, Quat::from_vec4(sample(a ^ b)), p);
    let mut second = Affine3A::from_translation(q) * Affine3A::from_scale(p);
    second *= first;
    out.put([first.inverse(), second, Affine3A::default()].map(|it| Mat4::from(it).to_cols_array()));
    out.put([first.transform_point3(p), second.transform_vector3(q), first.matrix3 * p].map(|w| w.to_array()));
    out.put([first.transform_point3a(p.into()), Mat4::from(first).transform_point3a(Vec3A::ONE)].map(|w| w.to_array()));
    out.put([first.matrix3.transpose() * 0.3, Mat3A::from_quat(Quat::from_vec4(sample(a)))].map(|m| m.to_cols_array()));
    out.put((second.matrix3.determinant(), first.inverse().is_finite()));
}

#[device]
fn angles(a: u32, b: u32, out: &mut Record) {
    use glam::EulerRot::*;
    use glam::{Mat3, Quat};
    let orders = [
        ZYX, ZXY, YXZ, YZX, XYZ, XZY, ZYZ, ZXZ, YXY, YZY, XYX, XZX, ZYXEx, ZXYEx, YXZEx, YZXEx, XYZEx, XZYEx, ZYZEx,
        ZXZEx, YXYEx, YZYEx, XYXEx, XZXEx,
    ];
    let (order, angles) = (orders[(a % 24) as usize], sample(b));
    let turn = Quat::from_euler(order, angles.x, angles.y, angles.z);
    let between = turn.slerp(Quat::from_vec4(sample(a | 1)).normalize(), 0.3);
    for q in [turn, between, turn.slerp(turn, 0.5)] {
        q.to_array().iter().for_each(|&x| out.near(x, 0.0, 1e-5));
    }
    Mat3::from_euler(order, angles.x, angles.y, angles.z).to_cols_array().iter().for_each(|&x| out.near(x, 0.0, 1e-5));
}

#[device]
fn doubles(a: u32, b: u32, out: &mut Record) {
    use glam::{DMat2, DMat3, DMat4, DQuat, DVec3, dvec2};
    let (p, q, r) = (sample(a).as_dvec4() / 3.0, sample(b).as_dvec4() / 7.0, sample(a ^ b ^ 1).as_dvec4() * 1.1);
    let (u, v) = (p.truncate(), q.truncate());
    out.put([
        p.dot(q),
        p.element_sum(),
        p.element_product(),
        u.dot(v),
        u.min_element(),
        dvec2(p.x, q.y).perp_dot(u.truncate()),
    ]);
    out.put([p.lerp(q, 0.3), p.midpoint(q), p.floor(), 2.0 * p - q.abs(), p.reflect(q)].map(|w| w.to_array()));
    let (m, turn) = (DMat4::from_cols(p, q, r, p * q + 1.0), DQuat::from_vec4(r));
    out.put([m * m, m.transpose() * 0.3, DMat4::from_rotation_translation(turn, u)].map(|m| m.to_cols_array()));
    out.put([m.determinant(), DMat3::from_mat4(m).determinant(), DMat2::from_mat3(DMat3::IDENTITY).determinant()]);
    out.put([u.cross(v), turn * u, m.transform_point3(v), DVec3::X + u].map(|w| w.to_array()));
    out.put(((turn * DQuat::from_vec4(p)).to_array(), (u.as_vec3().to_array(), turn.as_quat().to_array())));
}

#[device]
fn double_quotients(a: u32, b: u32, out: &mut Record) {
    use glam::{DMat3, DMat4, DQuat};
    let (p, q) = (sample(a).as_dvec4() / 3.0, sample(b).as_dvec4() / 7.0);
    let m = DMat4::from_cols(p, q, q * q - p, p * q + 1.0);
    out.put((m.inverse().to_cols_array(), DMat3::from_mat4(m).inverse().to_cols_array()));
    out.put([p.normalize(), p.clamp_length_max(1.0), p % q, p.project_onto(q)].map(|w| w.to_array()));
    out.put(DQuat::from_vec4(p).lerp(DQuat::from_vec4(q), 0.3).to_array());
}

#[test]
fn f64_types() {
    #[device]
    fn both(a: u32, b: u32, out: &mut Record) {
        doubles(a, b, out);
        double_quotients(a, b, out);
    }
    #[kernel(workgroup_size = 64)]
    fn run(slots: usize, inputs: &[[u32; 2]], output: &mut [[u32; 2]]) {
        let i = global_id().x;
        if let Some(&[a, b]) = inputs.get(i) {
            both(a, b, &mut Record { slots: &mut output[i * slots..][..slots], len: 0 });
        }
    }
    let devices = devices_with(Features::SHADER_F64 | Features::SHADER_INT64);
    differential::compare_on(devices, &differential::integers(), both, |device, inputs, output| {
        device.dispatch(Grid::covering(inputs.len()), run(SLOTS, inputs, output))
    });
}

#[test]
fn buffers_parameters_and_messages() {
    use glam::{Affine3A, DQuat, DVec3, Vec3A, vec3a};
    #[kernel(workgroup_size = 1)]
    fn carry(by: Affine3A, turn: DQuat, points: &mut [Vec3A], tagged: &mut [(u8, Vec3A, DVec3)]) {
        points[1] = by.transform_point3a(points[0]);
        tagged[1] = (7, tagged[0].1 + points[1], turn * tagged[0].2);
        assert_ne!(tagged[0].2, DVec3::ZERO);
        println!("{by:?} {turn} {:.1} {:?} {}", points[0], tagged[0].2, by.matrix3);
    }
    let (by, turn) =
        (Affine3A::from_rotation_x(0.5) * Affine3A::from_translation(glam::Vec3::ONE), DQuat::from_rotation_y(0.3));
    let (point, first) = (vec3a(1.0, 2.0, 3.0), (1, vec3a(4.0, 5.0, 6.0), DVec3::new(0.1, 0.2, 0.3)));
    for device in devices_with(Features::SHADER_F64 | Features::SHADER_INT64) {
        let printed = Arc::new(Mutex::new(String::new()));
        let sink = printed.clone();
        device.on_print(move |text| sink.lock().unwrap().push_str(text));
        let (mut points, mut tagged) = (device.upload(&[point; 2]).unwrap(), device.encode(&[first; 2]).unwrap());
        device.dispatch(Grid::workgroups(1), carry(by, turn, &mut points, &mut tagged)).unwrap();
        let moved = by.transform_point3a(point);
        assert_eq!(points.to_vec().unwrap(), [point, moved], "on {device}");
        assert_eq!(tagged.decode().unwrap(), [first, (7, first.1 + moved, turn * first.2)], "on {device}");
        let expected = format!("{by:?} {turn} {point:.1} {:?} {}", first.2, by.matrix3);
        assert!(printed.lock().unwrap().contains(&expected), "{printed:?} lacks {expected}");
    }
}
