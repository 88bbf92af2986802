//! What is in the picture. Only the host runs this.

use super::camera::Camera;
use super::material::Material;
use super::sphere::Sphere;
use kernel_core::glam::vec3;

pub fn camera(width: u32, height: u32) -> Camera {
    Camera::looking_at(vec3(0.0, 2.4, 9.0), vec3(0.0, 0.7, 0.0), 0.5, width, height)
}

/// Three large spheres on the ground, in a ring of small ones.
pub fn contents() -> (Vec<Sphere>, Vec<Material>) {
    let materials = vec![
        Material::Matte(vec3(0.5, 0.5, 0.5)),
        Material::Matte(vec3(0.8, 0.15, 0.1)),
        Material::Glass { refractive_index: 1.5 },
        Material::Metal { colour: vec3(0.9, 0.7, 0.3), roughness: 0.05 },
        Material::Matte(vec3(0.1, 0.3, 0.8)),
        Material::Lamp(vec3(4.0, 3.0, 1.5)),
    ];
    let resting = |x, z, radius, material| Sphere { centre: vec3(x, radius, z), radius, material };
    let mut spheres = vec![Sphere { centre: vec3(0.0, -500.0, 0.0), radius: 500.0, material: 0 }];
    spheres.extend([resting(-2.1, 0.0, 1.0, 1), resting(0.0, 0.0, 1.0, 2), resting(2.1, 0.0, 1.0, 3)]);
    spheres.extend((0..15).map(|i| {
        let (sin, cos) = (std::f32::consts::TAU * i as f32 / 15.0).sin_cos();
        resting(3.7 * sin, 2.6 * cos, 0.25, 1 + i % 5)
    }));
    (spheres, materials)
}
