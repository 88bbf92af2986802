//! How surfaces scatter light.

use super::{geom::Ray, math::*, rng::Pcg};
use glam::Vec3;
use kernel_core::prelude::*;

#[device]
#[derive(Clone, Copy, Debug)]
pub enum Material {
    Lambert { albedo: Vec3 },
    Metal { albedo: Vec3, fuzz: f32 },
    Glass { ior: f32 },
    Light(Vec3),
}

#[device]
pub fn scatter(m: &Material, ray: &Ray, n: Vec3, front: bool, rng: &mut Pcg) -> Option<(Vec3, Vec3)> {
    use Material::*;
    match *m {
        Lambert { albedo } => Some((cosine_hemisphere(n, rng), albedo)),
        Metal { albedo, fuzz } => {
            let d = (ray.dir.reflect(n) + fuzz * unit_vector(rng)).try_normalize()?;
            (d.dot(n) > 0.0).then_some((d, albedo))
        }
        Glass { ior } => {
            let eta = if front { ior.recip() } else { ior };
            let r = ray.dir.refract(n, eta);
            let r0 = ((1.0 - eta) / (1.0 + eta)).powi(2);
            let fresnel = r0 + (1.0 - r0) * (1.0 + ray.dir.dot(n)).powi(5);
            Some((if r == Vec3::ZERO || rng.f32() < fresnel { ray.dir.reflect(n) } else { r }, Vec3::ONE))
        }
        Light(_) => None,
    }
}

/// `Material` cannot be a buffer's element, so this is packed by hand.
#[device]
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct PackedMaterial {
    pub colour: Vec3,
    pub kind: u32,
    pub value: f32,
}

#[device]
pub fn unpack(p: PackedMaterial) -> Material {
    match p.kind {
        0 => Material::Lambert { albedo: p.colour },
        1 => Material::Metal { albedo: p.colour, fuzz: p.value },
        2 => Material::Glass { ior: p.value },
        _ => Material::Light(p.colour),
    }
}

pub fn pack(m: Material) -> PackedMaterial {
    let (kind, colour, value) = match m {
        Material::Lambert { albedo } => (0, albedo, 0.0),
        Material::Metal { albedo, fuzz } => (1, albedo, fuzz),
        Material::Glass { ior } => (2, Vec3::ONE, ior),
        Material::Light(colour) => (3, colour, 0.0),
    };
    PackedMaterial { colour, kind, value }
}
