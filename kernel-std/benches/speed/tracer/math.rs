//! Rotations and random directions.

use super::rng::Pcg;
use glam::{Vec3, vec3};
use kernel_core::prelude::*;
pub use quat::Quaternion;
use std::f32::consts::TAU;

#[device]
mod quat {
    use super::*;
    #[repr(C)]
    #[derive(Clone, Copy, Debug, Pod, Zeroable)]
    pub struct Quaternion {
        pub v: Vec3,
        pub w: f32,
    }
    impl Quaternion {
        pub fn from_axis_angle(axis: Vec3, angle: f32) -> Self {
            let (s, c) = (angle * 0.5).sin_cos();
            Self { v: axis * s, w: c }
        }
    }
    impl std::ops::Mul for Quaternion {
        type Output = Self;
        fn mul(self, r: Self) -> Self {
            Self { v: self.w * r.v + r.w * self.v + self.v.cross(r.v), w: self.w * r.w - self.v.dot(r.v) }
        }
    }
    impl std::ops::Mul<Vec3> for Quaternion {
        type Output = Vec3;
        fn mul(self, p: Vec3) -> Vec3 {
            let t = 2.0 * self.v.cross(p);
            p + self.w * t + self.v.cross(t)
        }
    }
}

#[device]
pub fn unit_vector(rng: &mut Pcg) -> Vec3 {
    let z = 1.0 - 2.0 * rng.f32();
    let r = (1.0 - z * z).max(0.0).sqrt();
    let (s, c) = (TAU * rng.f32()).sin_cos();
    vec3(r * c, r * s, z)
}

#[device]
pub fn cosine_hemisphere(n: Vec3, rng: &mut Pcg) -> Vec3 {
    let (t, b) = n.any_orthonormal_pair();
    let u = rng.f32();
    let (s, c) = (TAU * rng.f32()).sin_cos();
    (t * c + b * s) * u.sqrt() + n * (1.0 - u).sqrt()
}
