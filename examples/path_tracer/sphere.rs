//! Where a ray meets a sphere.

use super::camera::Ray;
use super::material::Material;
use kernel_core::device;
use kernel_core::glam::Vec3;

/// Anything nearer is taken for the surface that the ray has just left.
#[device]
const NEAREST: f32 = 1e-3;

#[device]
#[derive(Clone, Copy)]
pub struct Sphere {
    pub centre: Vec3,
    pub radius: f32,
    /// Its place among the scene's materials.
    pub material: u32,
}

#[device]
pub struct Hit {
    pub point: Vec3,
    /// It points to the side that the ray came from.
    pub normal: Vec3,
    pub is_from_inside: bool,
    pub material: Material,
}

#[device]
impl Sphere {
    pub fn distance_along(&self, ray: &Ray) -> Option<f32> {
        let to_centre = self.centre - ray.origin;
        let middle = to_centre.dot(ray.direction);
        let half_chord_squared = self.radius * self.radius - (to_centre - middle * ray.direction).length_squared();
        let half_chord = (half_chord_squared > 0.0).then(|| half_chord_squared.sqrt())?;
        [middle - half_chord, middle + half_chord].into_iter().find(|&distance| distance > NEAREST)
    }

    pub fn hit(&self, ray: &Ray, distance: f32, materials: &[Material]) -> Hit {
        let point = ray.origin + distance * ray.direction;
        let outward = (point - self.centre).normalize();
        let is_from_inside = outward.dot(ray.direction) > 0.0;
        let normal = if is_from_inside { -outward } else { outward };
        Hit { point, normal, is_from_inside, material: materials[self.material as usize] }
    }
}
