//! glam's vectors, matrices and quaternions.

use crate::differential::Record;
use kernel_core::prelude::*;
use kernel_workspace::devices;

agree!(integers: float_vectors lengths integer_vectors matrices transforms rounded_vectors rounded_matrices edges
    quaternions quaternion_angles);

/// Quarters from -8 to 8, whose sums and products are exact.
#[device]
fn sample(seed: u32) -> glam::Vec4 {
    let bytes = (seed ^ 0x5bd1).wrapping_mul(0x9e37_79b9).to_le_bytes();
    glam::Vec4::from_array(bytes.map(|byte| ((byte % 64) as f32 - 32.0) * 0.25))
}

/// The values as whole numbers of 256ths.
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
    out.put([u.length(), u.distance(v), u.length_recip()]);
    out.put([u.normalize(), (u - v).normalize_or_zero(), u.clamp_length(2.0, 5.0)].map(|w| w.to_array()));
    out.put([u.project_onto(v), u.reject_from(v), u.normalize().refract(glam::Vec3::Z, 0.75)].map(|w| w.to_array()));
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
        out.put((m4.inverse().to_cols_array(), (m3.inverse().to_cols_array(), m2.inverse().to_cols_array())));
    }
}

/// Numbers from -7 to 7 with all their bits in use, so that the order of operations shows.
#[device]
fn rough(seed: u32) -> glam::Vec4 {
    let part = |factor: u32| (seed ^ 0x5bd1).wrapping_mul(factor) as i32 as f32 * 3e-9;
    glam::vec4(part(0x9e37_79b9), part(0x85eb_ca6b), part(0xc2b2_ae35), part(0x27d4_eb2f))
}

#[device]
fn rounded_vectors(a: u32, b: u32, out: &mut Record) {
    let (p, q, r) = (rough(a), rough(b), rough(a + b + 1));
    out.put([p.dot(q), p.element_sum(), p.element_product(), p.length(), p.length_recip(), p.distance(q)]);
    out.put([p.normalize(), p.normalize_or_zero(), p.mul_add(q, r), p.lerp(q, r.x)].map(|w| w.to_array()));
    out.put([p % q, p % 1.5, 2.0 % q, p.rem_euclid(q), p.div_euclid(q), p / r.x].map(|w| w.to_array()));
    out.put([p.floor(), p.ceil(), p.trunc(), p.round(), p.fract(), p.fract_gl()].map(|w| w.to_array()));
    out.put([p.project_onto(q), p.reflect(q), p.refract(q, 0.3), p.move_towards(q, 3.0)].map(|w| w.to_array()));
    out.put([p.clamp_length(6.0, 8.0), p.smoothstep(q, r), p.midpoint(q), p.recip()].map(|w| w.to_array()));
    let (u, v, w) = (p.truncate(), q.truncate(), r.truncate());
    let (first, second) = u.normalize().any_orthonormal_pair();
    out.put([u.cross(v), u.mul_add(v, w), u % v, u.round(), first, second].map(|w| w.to_array()));
    out.put([u.dot(v), u.element_product(), u.truncate().perp_dot(v.truncate())]);
    out.put(u.truncate().rotate(v.truncate()).to_array());
}

#[device]
fn rounded_matrices(a: u32, b: u32, out: &mut Record) {
    use glam::{Mat2, Mat3, Mat4};
    let (m4, v) = (Mat4::from_cols(rough(a), rough(b + 7), rough(a + 1), rough(b * 3 + 2)), rough(a ^ b));
    let (m3, u) = (Mat3::from_mat4(m4), v.truncate());
    let m2 = Mat2::from_mat3(m3);
    out.put([m4.determinant(), m3.determinant(), m2.determinant()]);
    out.put([m4.inverse(), m4 * m4, m4 / v.x].map(|m| m.to_cols_array()));
    out.put([m3.inverse(), m3 * m3, Mat3::from_axis_angle(u, 0.0)].map(|m| m.to_cols_array()));
    out.put([m2.inverse(), m2 * m2].map(|m| m.to_cols_array()));
    out.put([m4.transform_point3(u), m4.transform_vector3(u), m4.project_point3(u), m3 * u].map(|w| w.to_array()));
    out.put(((m4 * v).to_array(), m3.transform_point2(u.truncate()).to_array()));
}

#[device]
fn quaternions(a: u32, b: u32, out: &mut Record) {
    use glam::{Mat3, Mat4, Quat, Vec4, quat};
    // Every fourth case has zeros of both signs.
    let coarse = |v: Vec4| if a.is_multiple_of(4) { v.map(|x| (x * 0.3).trunc()) } else { v };
    let (p, q, v) = (Quat::from_vec4(coarse(rough(a))), Quat::from_vec4(coarse(rough(b))), coarse(rough(a ^ b)));
    let (u, mut total) = (v.truncate(), Quat::default());
    total += p;
    total *= q;
    total -= quat(1.0, 2.0, 3.0, v.w);
    total *= v.x;
    total /= 3.0;
    out.put([p * q, q.mul_quat(p), p + q, p - q, -p, p * v.y, p / v.z, total].map(|it| it.to_array()));
    out.put([p.conjugate(), q.inverse(), p.normalize(), p.lerp(q, v.w), Quat::NAN].map(<[f32; 4]>::from));
    out.put([p * u, q.mul_vec3(u), p.xyz(), Vec4::from(q).truncate(), Quat::IDENTITY * u].map(|w| w.to_array()));
    out.put([p.dot(q), p.length(), p.length_squared(), p.length_recip(), p.x, q.w]);
    out.put([p == q, p.is_finite(), p.is_nan(), p.normalize().is_normalized(), p.abs_diff_eq(q, 7.0)]);
    out.put(Mat3::from_quat(p).to_cols_array());
    out.put(Mat4::from_scale_rotation_translation(u, p, q.xyz()).to_cols_array());
    out.put(Mat4::from_rotation_translation(Quat::from_array(v.to_array()), u).to_cols_array());
}

#[device]
fn quaternion_angles(a: u32, b: u32, out: &mut Record) {
    use glam::{Quat, Vec3};
    let (v, angle) = (sample(a).truncate() * 0.25, sample(b).x);
    let rotation = Quat::from_rotation_x(angle) * Quat::from_rotation_y(0.5) * Quat::from_rotation_z(-angle);
    let (scaled, none) = (Quat::from_scaled_axis(v), Quat::from_scaled_axis(Vec3::ZERO));
    let about = Quat::from_axis_angle(Vec3::new(0.6, 0.0, 0.8), angle);
    for w in [rotation * v, about * v, scaled.to_scaled_axis(), none.to_axis_angle().0] {
        w.to_array().iter().for_each(|&x| out.near(x, 0.0, 1e-4));
    }
}

#[device]
fn edges(a: u32, b: u32, out: &mut Record) {
    let edge = |i: u32| [0.0, -0.0, -0.5, 2.5, -0.3, f32::NAN, f32::INFINITY, -8_388_609.0][i as usize % 8];
    let (p, q) = (glam::vec4(edge(a), edge(b), edge(a >> 3), edge(b >> 3)), glam::Vec4::splat(edge(a >> 6)));
    out.put([p.floor(), p.ceil(), p.trunc(), p.round(), p.fract(), p.fract_gl(), p.signum()].map(|w| w.to_array()));
    out.put([p.min(q), p.max(q), p.saturate(), p.step(q), p % q, -p].map(|w| w.to_array()));
    let (u, v) = (p.truncate(), p.truncate().truncate());
    out.put([p.min_element(), p.max_element(), u.min_element(), v.max_element(), p.element_sum(), p.dot(q)]);
    out.put([p.min_position(), u.max_position(), v.min_position(), v.max_position()]);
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
