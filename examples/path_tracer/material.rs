//! What a surface does with the light that meets it.

use super::random::Random;
use super::sphere::Hit;
use kernel_core::device;
use kernel_core::glam::Vec3;

#[device]
#[derive(Clone, Copy)]
pub enum Material {
    Matte(Vec3),
    Metal { colour: Vec3, roughness: f32 },
    Glass { refractive_index: f32 },
    Lamp(Vec3),
}

#[device]
pub enum Outcome {
    /// The path goes on, and keeps this share of each colour.
    Scattered { direction: Vec3, share: Vec3 },
    /// The path ends, in this much light.
    Ended(Vec3),
}

#[device]
impl Material {
    pub fn meet(self, incoming: Vec3, hit: &Hit, random: &mut Random) -> Outcome {
        let (direction, share) = match self {
            Self::Lamp(light) => return Outcome::Ended(light),
            Self::Matte(colour) => (hit.normal + random.direction(), colour),
            Self::Metal { colour, roughness } => {
                let direction = incoming.reflect(hit.normal) + roughness * random.direction();
                if direction.dot(hit.normal) <= 0.0 {
                    return Outcome::Ended(Vec3::ZERO);
                }
                (direction, colour)
            }
            Self::Glass { refractive_index } => {
                let ratio = if hit.is_from_inside { refractive_index } else { 1.0 / refractive_index };
                let refracted = incoming.refract(hit.normal, ratio);
                let is_reflected =
                    refracted == Vec3::ZERO || random.fraction() < reflectance(-incoming.dot(hit.normal), ratio);
                (if is_reflected { incoming.reflect(hit.normal) } else { refracted }, Vec3::ONE)
            }
        };
        Outcome::Scattered { direction: direction.normalize_or(hit.normal), share }
    }
}

/// The share of light that glass reflects, by Schlick's approximation.
#[device]
fn reflectance(cosine: f32, ratio: f32) -> f32 {
    let head_on = ((1.0 - ratio) / (1.0 + ratio)).powi(2);
    head_on + (1.0 - head_on) * (1.0 - cosine).powi(5)
}
