//! The scene: hills of triangles, with small objects above them.

use super::{geom::*, material::*, math::*, rng::Pcg};
use glam::{Vec3, vec3};

pub fn make(side: u32, objects: u32) -> (Vec<Primitive>, Vec<PackedMaterial>) {
    let ground = |i: u32, j: u32| {
        let (x, z) = (i as f32 / side as f32 * 40.0 - 20.0, j as f32 / side as f32 * 40.0 - 20.0);
        vec3(x, 0.5 * x.sin() * z.cos(), z)
    };
    let mut prims = Vec::new();
    for j in 0..side {
        for i in 0..side {
            prims.push(Primitive::new(Shape::Triangle([ground(i, j), ground(i, j + 1), ground(i + 1, j)]), 0));
            prims.push(Primitive::new(Shape::Triangle([ground(i + 1, j), ground(i, j + 1), ground(i + 1, j + 1)]), 0));
        }
    }
    let mut rng = Pcg::new(7, 7);
    for k in 0..objects {
        let centre = vec3(rng.f32() * 36.0 - 18.0, 0.8 + rng.f32() * 2.0, rng.f32() * 36.0 - 18.0);
        let rotation = Quaternion::from_axis_angle(unit_vector(&mut rng), k as f32);
        let shape = if k % 3 == 0 {
            Shape::Triangle([Vec3::X, Vec3::Y, Vec3::Z].map(|p| centre + rotation * p * 0.6))
        } else {
            Shape::Sphere { centre, radius: 0.3 }
        };
        prims.push(Primitive::new(shape, 1 + k % 4));
    }
    let materials = [
        Material::Lambert { albedo: Vec3::splat(0.6) },
        Material::Lambert { albedo: vec3(0.8, 0.2, 0.2) },
        Material::Metal { albedo: vec3(0.9, 0.8, 0.5), fuzz: 0.1 },
        Material::Glass { ior: 1.5 },
        Material::Light(vec3(1.0, 2.0, 1.5)),
    ];
    (prims, materials.map(pack).to_vec())
}
