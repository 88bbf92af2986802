//! Rays, and the pinhole camera that sends them out.

use kernel_core::device;
use kernel_core::glam::{Vec2, Vec3};

#[device]
#[derive(Clone, Copy)]
pub struct Ray {
    pub origin: Vec3,
    /// Its length is 1.
    pub direction: Vec3,
}

#[device]
#[derive(Clone, Copy)]
pub struct Camera {
    pub width: u32,
    pub height: u32,
    position: Vec3,
    forward: Vec3,
    /// The steps from one pixel to the next, on a screen at distance 1.
    right: Vec3,
    down: Vec3,
}

#[device]
impl Camera {
    /// `field` is the height of the view at distance 1.
    pub fn looking_at(position: Vec3, target: Vec3, field: f32, width: u32, height: u32) -> Self {
        let forward = (target - position).normalize();
        let right = forward.cross(Vec3::Y).normalize() * (field / height as f32);
        Self { width, height, position, forward, right, down: forward.cross(right) }
    }

    /// The ray through a point of the picture, which is measured in pixels from the top left.
    pub fn ray(&self, point: Vec2) -> Ray {
        let offset = point - 0.5 * Vec2::new(self.width as f32, self.height as f32);
        let direction = self.forward + offset.x * self.right + offset.y * self.down;
        Ray { origin: self.position, direction: direction.normalize() }
    }
}
