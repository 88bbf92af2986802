//! Follows a path of light back from the camera.

use super::camera::{Camera, Ray};
use super::material::{Material, Outcome};
use super::random::Random;
use super::sphere::{Hit, Sphere};
use kernel_core::device;
use kernel_core::glam::{Vec2, Vec3};

#[device]
const MAX_BOUNCES: u32 = 12;

#[device]
pub struct Scene<'a> {
    pub spheres: &'a [Sphere],
    pub materials: &'a [Material],
}

#[device]
impl Scene<'_> {
    /// The light along one random path through a pixel.
    pub fn sample(&self, camera: &Camera, x: u32, y: u32, sample: u32) -> Vec3 {
        let mut random = Random::new([x, y, sample]);
        let mut ray = camera.ray(Vec2::new(x as f32 + random.fraction(), y as f32 + random.fraction()));
        let mut kept = Vec3::ONE;
        for _ in 0..MAX_BOUNCES {
            let Some(hit) = self.first_hit(&ray) else { return kept * sky(ray.direction) };
            match hit.material.meet(ray.direction, &hit, &mut random) {
                Outcome::Ended(light) => return kept * light,
                Outcome::Scattered { direction, share } => {
                    kept *= share;
                    ray = Ray { origin: hit.point, direction };
                }
            }
        }
        Vec3::ZERO
    }

    fn first_hit(&self, ray: &Ray) -> Option<Hit> {
        let met = self.spheres.iter().filter_map(|sphere| Some((sphere.distance_along(ray)?, sphere)));
        let (distance, sphere) = met.min_by(|a, b| a.0.total_cmp(&b.0))?;
        Some(sphere.hit(ray, distance, self.materials))
    }
}

#[device]
fn sky(direction: Vec3) -> Vec3 {
    Vec3::new(0.9, 0.8, 0.7).lerp(Vec3::new(0.2, 0.35, 0.7), direction.y.max(0.0).sqrt())
}
