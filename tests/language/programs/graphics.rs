//! Rays, particles and noise, with glam.

use crate::differential::Record;
use glam::{
    BVec3, FloatExt, IVec2, IVec3, Mat3, Mat4, UVec3, Vec2, Vec2Swizzles, Vec3, Vec3Swizzles, Vec4, Vec4Swizzles, vec2,
    vec3,
};
use kernel_core::prelude::*;

agree!(integers: ray_marching ray_hits n_body noise voxels rasterizer shading);

#[device]
fn point(seed: u32) -> Vec3 {
    let [x, y, z, _] = seed.wrapping_mul(0x9e37_79b9).to_be_bytes();
    (UVec3::new(x.into(), y.into(), z.into()) % 16).as_vec3() * 0.25 - 1.875
}

#[device]
fn record(out: &mut Record, vector: Vec3) {
    vector.to_array().iter().for_each(|&part| out.near(part, 256.0, 2e-4));
}

#[device]
mod scene {
    use glam::{Vec2, Vec3, Vec3Swizzles};

    pub trait Field {
        fn distance(&self, p: Vec3) -> f32;

        fn moved(self, by: impl Into<Vec3>) -> Moved<Self>
        where
            Self: Sized,
        {
            Moved(self, by.into())
        }
    }

    pub struct Ball {
        pub radius: f32,
    }
    pub struct Torus(pub Vec2);
    pub struct Moved<F>(F, Vec3);
    pub struct Formula<F>(pub F);

    impl Field for Ball {
        fn distance(&self, p: Vec3) -> f32 {
            p.length() - self.radius
        }
    }
    impl Field for Torus {
        fn distance(&self, p: Vec3) -> f32 {
            Vec2::new(p.xz().length() - self.0.x, p.y).length() - self.0.y
        }
    }
    impl<F: Field> Field for Moved<F> {
        fn distance(&self, p: Vec3) -> f32 {
            self.0.distance(p - self.1)
        }
    }
    impl<F: Fn(Vec3) -> f32> Field for Formula<F> {
        fn distance(&self, p: Vec3) -> f32 {
            (self.0)(p)
        }
    }
    impl<A: Field, B: Field> Field for (A, B) {
        fn distance(&self, p: Vec3) -> f32 {
            f32::min(self.0.distance(p), self.1.distance(p))
        }
    }

    /// It has a method that glam's vectors have too, where theirs wins.
    pub trait Norm {
        fn length(self) -> f32;
    }
    impl Norm for Vec2 {
        fn length(self) -> f32 {
            self.length() + 100.0
        }
    }
}

use scene::{Ball, Field, Formula, Torus};

#[device]
fn ray_marching(a: u32, b: u32, out: &mut Record) {
    let cube = Formula(|p: Vec3| (p.abs() - 0.5).max(Vec3::ZERO).length());
    let world = ((Ball { radius: 1. }.moved([0., 0., 4.]), Torus(vec2(2., 0.25)).moved(Vec3::NEG_Y)), cube);
    let (origin, direction) = (point(a), point(b).normalize());
    let depth = (0..4).fold(0., |t, _| t + world.distance(origin + t * direction));
    out.near(depth, 256.0, 1e-4);
    record(out, Vec3::from(Vec3::AXES.map(|axis| world.distance(origin + axis * 0.5))));
}

#[device]
fn ray_hits(a: u32, b: u32, out: &mut Record) {
    let (origin, direction) = (point(a), point(b));
    let [near, far] = [Vec3::NEG_ONE, Vec3::ONE].map(|corner| (corner - origin) * direction.recip());
    out.near(near.min(far).max_element(), 16.0, 0.0);
    let triangle = |[p, q, r]: &[Vec3; 3]| {
        let (u, v, s) = (q - p, r - p, origin - p);
        let determinant = Some(u.dot(direction.cross(v))).filter(|d| d.abs() > f32::EPSILON)?;
        let weights = vec2(s.dot(direction.cross(v)), direction.dot(s.cross(u))) * determinant.signum();
        (weights.cmpge(Vec2::ZERO).all() && weights.element_sum() <= determinant.abs())
            .then(|| v.dot(s.cross(u)) / determinant)
    };
    let mesh = [Vec3::AXES, [Vec3::splat(-2.0), vec3(2.0, -2.0, 0.0), 2.0 * Vec3::Y]];
    out.near(mesh.iter().filter_map(triangle).min_by(f32::total_cmp).unwrap_or(-1.0), 8.0, 0.0);
}

#[device]
#[derive(Clone, Copy, Default)]
struct Body {
    position: Vec3,
    velocity: Vec3,
    mass: f32,
}

#[device]
fn n_body(a: u32, b: u32, out: &mut Record) {
    let before = [a, b, a ^ !b].map(|seed| Body { position: point(seed), mass: 2.0, ..Default::default() });
    let mut bodies = before;
    for (i, Body { position, velocity, .. }) in bodies.iter_mut().enumerate() {
        let others = before.iter().enumerate().filter_map(|(j, other)| (i != j).then_some(other));
        let pull = |other: &Body| {
            let offset = other.position - *position;
            offset * other.mass * (offset.length_squared() + 0.5).powf(-1.5)
        };
        *velocity += others.map(pull).sum::<Vec3>() * 0.1;
        *position -= &-&*velocity;
    }
    record(out, bodies.iter().map(|body| &body.position).sum::<Vec3>() / bodies.len() as f32);
    record(out, bodies[0].position.move_towards(bodies[1].velocity, 0.25));
}

#[device]
fn noise(a: u32, b: u32, out: &mut Record) {
    let hash = |cell: IVec2| {
        let mixed = cell.as_uvec2().wrapping_mul(glam::uvec2(1_597_334_673, 3_812_015_801));
        ((mixed.x ^ mixed.y ^ b) >> 24) as f32 / 256.0
    };
    let value = |p: Vec2| {
        let (cell, f) = (p.floor().as_ivec2(), p.fract_gl());
        let t = f * f * (3.0 - 2.0 * f);
        let row = |y| hash(cell + IVec2::new(0, y)).lerp(hash(cell + IVec2::new(1, y)), t.x);
        row(0).lerp(row(1), t.y)
    };
    let p = point(a).zx();
    record(out, (p, -&p.x).into());
    out.near((0..3).map(|octave| value(p * 2f32.powi(octave)) / (1 << octave) as f32).sum(), 64.0, 1e-5);
    record(out, p.xyx() + point(b).xxyy().wzx());
}

#[device]
fn voxels(a: u32, b: u32, out: &mut Record) {
    let (mut cell, step) = (point(a).floor().as_ivec3(), point(b).signum().as_ivec3());
    let (mut next, stride) = (point(a ^ b).abs(), point(b).abs());
    for _ in 0..4 {
        let mask: BVec3 = next.cmple(next.yzx().min(next.zxy())) & !cell.cmpeq(IVec3::splat(3));
        next += Vec3::select(mask, stride, Vec3::ZERO);
        cell += IVec3::from(mask) * step;
        out.put(mask.bitmask());
    }
    cell[next.min_position()] <<= 1;
    let (x, y, z) = cell.clamp(IVec3::splat(-4), IVec3::splat(4)).into();
    out.put([x, y, z]);
}

#[device]
fn rasterizer(a: u32, b: u32, out: &mut Record) {
    let model = Mat4::from_translation(vec3(0.0, 0.0, 5.0)) * Mat4::from_rotation_y(core::f32::consts::FRAC_PI_6);
    let project = |p: Vec3| {
        let clip = model * Vec4::from((p, 1.0));
        clip.xy() / clip.z
    };
    let [p, q, r] = [a, b, !a].map(point).map(project);
    let edge = |from: Vec2, to: Vec2| (to - from).perp_dot(-from);
    out.near(scene::Norm::length(p) - p.length(), 8.0, 0.0);
    record(out, vec3(edge(q, r), edge(r, p), edge(p, q)));
    record(out, Mat3::from_mat4(model).inverse().transpose() * point(b));
}

#[device]
fn shading(a: u32, b: u32, out: &mut Record) {
    use core::f32::consts::{PI, TAU};
    let (normal, view) = (point(a).normalize(), point(b).normalize_or_zero());
    let (sine, cosine) = (TAU * (b % 8) as f32 / 8.0).sin_cos();
    let light = Mat3::from_cols(Vec3::X, Vec3::Z, normal) * vec3(cosine, sine, 0.5);
    let cosine = normal.dot(view).clamp(0.0, 1.0);
    let fresnel = Vec3::splat(0.04).lerp(Vec3::ONE, (1.0 - cosine).powi(5));
    let color = (1.0 - fresnel) * light.dot(normal).max(0.0) / PI + fresnel * (-view).reflect(normal).abs();
    record(out, (color * (2.51 * color + 0.03) / (color * (2.43 * color + 0.59) + 0.14)).map(|c| c.min(1.0)));
    let (tangent, bitangent) = normal.any_orthonormal_pair();
    record(out, tangent + 2.0 * bitangent + view.smoothstep(Vec3::NEG_ONE, Vec3::ONE));
    out.near(view.x.smoothstep(-0.5, 0.5) + point(a).x.fract_gl() + 0.5f32.step(point(b).y), 64.0, 1e-5);
    out.put((Vec4::from((point(a).xy(), point(b).yz())) - Vec4::from((Vec2::ONE, 0.0, 0.5))).max_position());
    out.near(cosine.remap(0.0, 1.0, -1.0, 3.0), 64.0, 1e-5);
}
