//! glam's vectors and matrices.

use crate::differential::Record;
use kernel_core::prelude::*;
use kernel_workspace::devices;

agree!(integers: float_vectors lengths integer_vectors matrices transforms);

/// Quarters from -8 to 8, whose sums and products are exact however they are fused.
#[device]
fn sample(seed: u32) -> glam::Vec4 {
    let bytes = (seed ^ 0x5bd1).wrapping_mul(0x9e37_79b9).to_le_bytes();
    glam::Vec4::from_array(bytes.map(|byte| ((byte % 64) as f32 - 32.0) * 0.25))
}

/// Adding zero would be optimised away, so zeros of both signs are made alike as integers.
#[device]
fn exact<const N: usize>(values: [f32; N]) -> [i32; N] {
    values.map(|value| (value * 256.0) as i32)
}

#[device]
fn float_vectors(a: u32, b: u32, out: &mut Record) {
    use glam::{Vec2, Vec3, Vec3Swizzles, Vec4, Vec4Swizzles, vec2, vec3};
    let (p, q) = (sample(a), sample(b));
    let (u, v) = (p.truncate(), q.xyz());
    out.put(exact((p + q * 2.0 - 0.5 * p * q + 1.0).to_array()));
    out.put(exact((-u / 2.0 + Vec3::X - Vec3::NEG_Z + Vec3::ONE + v % 3.0).into()));
    out.put(exact([p.dot(q), u.dot(v), u.xy().perp_dot(v.yz()), u.length_squared(), u.distance_squared(v)]));
    out.put(exact([p.min_element(), u.max_element(), p.element_sum(), u.element_product(), p[b as usize % 4]]));
    out.put([u.cross(v), u.min(v), u.max(v), u.abs(), u.floor(), u.ceil(), u.round()].map(|w| exact(w.to_array())));
    out.put([u.fract(), u.fract_gl(), u.signum(), u.saturate(), u.step(v), u.zyx()].map(|w| exact(w.to_array())));
    out.put([u.lerp(v, 0.25), u.midpoint(v), u.mul_add(v, u), u.reflect(Vec3::Y)].map(|w| exact(w.to_array())));
    out.put(exact(Vec3::select(u.cmplt(v), u, Vec3::splat(9.0)).extend(1.0).with_y(3.0).to_array()));
    out.put([u.cmpge(v).all(), u.cmpeq(v).any(), u == v, p != q, u.is_finite(), u.is_nan(), u.abs_diff_eq(v, 4.0)]);
    let mut w = vec3(1.0, 2.0, 3.0);
    w += u;
    w *= 2.0;
    w.y -= 1.0;
    w[a as usize % 3] = 0.5;
    let Vec3 { x, y, z } = w;
    out.put(exact([x, y, z]));
    out.put(exact((vec2(x, y).perp() + Vec2::from((z, 1.0)).rotate(Vec2::new(2.0, 3.0))).to_array()));
    out.put(exact([p, q, Vec4::W, Vec4::default()].iter().sum::<Vec4>().to_array()));
    out.put(exact((p * 2.0).round().to_array()));
}

#[device]
fn lengths(a: u32, b: u32, out: &mut Record) {
    let (u, v) = (sample(a).truncate() + 0.125, sample(b).truncate() + 0.125);
    out.near(u.length(), 4.0, 0.0);
    out.near(u.distance(v), 4.0, 0.0);
    out.near(u.normalize().y, 8.0, 0.0);
    out.near((u - v).normalize_or_zero().x, 8.0, 0.0);
    out.near(u.clamp_length(2.0, 5.0).z, 8.0, 0.0);
    out.near(u.project_onto(v).x, 8.0, 0.0);
    out.near(u.reject_from(v).x, 8.0, 1e-5);
    out.near(u.normalize().refract(glam::Vec3::Z, 0.75).z, 8.0, 1e-5);
    out.put((u.normalize().is_normalized(), (u - v).try_normalize().is_some()));
}

#[device]
fn integer_vectors(a: u32, b: u32, out: &mut Record) {
    use glam::{IVec2, UVec3, ivec2, uvec3};
    let (u, v) = (uvec3(a, b, 3), UVec3::new(b, 7, a));
    out.put([u + v, u * v - 1, u / 3, u % 5, u & v, u ^ 9, !u | v, u << 3u32, u >> 1i32].map(|w| w.to_array()));
    out.put([u.min(v), u.saturating_sub(v), u.wrapping_mul(v), UVec3::MAX].map(|w| w.to_array()));
    let p = ivec2(a as i32 >> 8, b as i8 as i32);
    out.put(
        [-p, p.abs(), p.signum(), p.rem_euclid(IVec2::splat(5)), p.clamp(IVec2::NEG_ONE, IVec2::ONE)]
            .map(|w| w.to_array()),
    );
    out.put((u.dot(v), (p.as_uvec2().to_array(), (p.as_vec2() * 0.5).as_ivec2().to_array())));
}

#[device]
fn matrices(a: u32, b: u32, out: &mut Record) {
    use glam::{Mat2, Mat3, Mat4};
    let m4 = Mat4::from_cols(sample(a), sample(b), sample(a + 1), sample(b + 2));
    let (m3, v) = (Mat3::from_mat4(m4), sample(a ^ b));
    let m2 = Mat2::from_mat3(m3);
    out.put(exact((m4 * m4.transpose() - m4 * 2.0 + Mat4::IDENTITY).to_cols_array()));
    out.put(exact((-m3 * m3 + 0.5 * Mat3::default()).to_cols_array()));
    out.put(exact((m2 * Mat2::from_cols_array(&[1.0, 2.0, 3.0, 4.0])).to_cols_array()));
    out.put((exact((m4 * v).to_array()), exact((m3 * v.truncate() + m3.row(1) + m3.col(b as usize % 3)).to_array())));
    out.put(exact([m2.determinant(), m3.determinant(), m4.determinant(), m2.y_axis.x]));
    if m4.determinant() != 0.0 && m3.determinant() != 0.0 && m2.determinant() != 0.0 {
        m4.inverse().to_cols_array().iter().for_each(|&x| out.near(x, 6.0, 0.0));
        m3.inverse().to_cols_array().iter().for_each(|&x| out.near(x, 6.0, 0.0));
        m2.inverse().to_cols_array().iter().for_each(|&x| out.near(x, 6.0, 0.0));
    }
}

#[device]
fn transforms(a: u32, b: u32, out: &mut Record) {
    use glam::{Mat2, Mat3, Mat4, Vec2, vec3};
    let (p, angle) = (sample(a).truncate(), sample(b).x * 0.25);
    let turn = Mat4::from_rotation_x(angle) * Mat4::from_rotation_y(0.5) * Mat4::from_rotation_z(-angle);
    let m = Mat4::from_translation(p) * turn * Mat4::from_scale(p) * Mat4::from_axis_angle(vec3(0.6, 0.0, 0.8), angle);
    for v in [m.transform_point3(p), m.transform_vector3(p), m.project_point3(p)] {
        v.to_array().iter().for_each(|&x| out.near(x, 0.0, 1e-3));
    }
    let flat = Mat3::from_translation(Vec2::ONE) * Mat3::from_angle(angle) * Mat3::from_scale(p.truncate());
    out.near(flat.transform_point2(Mat2::from_angle(angle) * Vec2::X).y, 0.0, 1e-4);
}

#[device]
#[derive(Clone, Copy, Debug, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct Particle {
    position: glam::Vec3,
    mass: f32,
    velocity: glam::Vec4,
}

#[test]
fn buffers_and_parameters_have_the_hosts_bytes() {
    #[kernel(workgroup_size = 4)]
    fn step(turn: glam::Mat3, pull: glam::Vec4, particles: &mut [Particle]) {
        let particle = &mut particles[global_id().x];
        particle.velocity += pull * particle.mass;
        particle.position = turn * particle.position + particle.velocity.truncate();
    }
    let (turn, pull) = (glam::Mat3::from_cols_array(&[1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0, 9.0]), sample(9));
    let before =
        [1, 2, 3, 4].map(|i| Particle { position: sample(i).truncate(), mass: i as f32, velocity: sample(!i) });
    let after = before.map(|Particle { position, mass, velocity }| {
        let velocity = velocity + pull * mass;
        Particle { position: turn * position + velocity.truncate(), mass, velocity }
    });
    for device in devices() {
        let mut particles = device.upload(&before).unwrap();
        device.dispatch(Grid::workgroups(1), step(turn, pull, &mut particles)).unwrap();
        assert_eq!(particles.to_vec().unwrap(), after);
    }
}
