//! Rays, boxes, spheres and triangles.

use glam::Vec3;
use kernel_core::prelude::*;
pub use types::*;

#[device]
mod types {
    use super::*;
    #[derive(Clone, Copy, Debug)]
    pub struct Ray {
        pub origin: Vec3,
        pub dir: Vec3,
    }
    impl Ray {
        pub fn at(&self, t: f32) -> Vec3 {
            self.origin + t * self.dir
        }
    }

    #[repr(C)]
    #[derive(Clone, Copy, Debug, Pod, Zeroable, PartialEq)]
    pub struct Aabb {
        pub min: Vec3,
        pub max: Vec3,
    }
    impl Aabb {
        pub const EMPTY: Self = Self { min: Vec3::INFINITY, max: Vec3::NEG_INFINITY };
        pub fn union(self, o: Self) -> Self {
            Self { min: self.min.min(o.min), max: self.max.max(o.max) }
        }
        pub fn hit(&self, ray: &Ray, inv: Vec3, t_max: f32) -> Option<f32> {
            let (a, b) = ((self.min - ray.origin) * inv, (self.max - ray.origin) * inv);
            let near = a.min(b).max_element().max(0.0);
            (near <= a.max(b).min_element().min(t_max)).then_some(near)
        }
    }

    #[derive(Clone, Copy, Debug)]
    pub enum Shape {
        Sphere { centre: Vec3, radius: f32 },
        Triangle([Vec3; 3]),
    }

    /// `Shape` cannot be a buffer's element, so this is packed by hand.
    #[repr(C)]
    #[derive(Clone, Copy, Debug, Pod, Zeroable)]
    pub struct Primitive {
        pub a: Vec3,
        pub kind: u32,
        pub b: Vec3,
        pub material: u32,
        pub c: Vec3,
        pub pad: u32,
    }
    impl Primitive {
        pub fn new(shape: Shape, material: u32) -> Self {
            match shape {
                Shape::Sphere { centre, radius } => {
                    Self { a: centre, kind: 0, b: Vec3::splat(radius), material, c: Vec3::ZERO, pad: 0 }
                }
                Shape::Triangle([a, b, c]) => Self { a, kind: 1, b, material, c, pad: 0 },
            }
        }
        pub fn shape(self) -> Shape {
            if self.kind == 0 {
                Shape::Sphere { centre: self.a, radius: self.b.x }
            } else {
                Shape::Triangle([self.a, self.b, self.c])
            }
        }
    }

    impl Shape {
        pub fn bounds(&self) -> Aabb {
            match *self {
                Self::Sphere { centre, radius } => Aabb { min: centre - radius, max: centre + radius },
                Self::Triangle(p) => p.iter().fold(Aabb::EMPTY, |b, &p| b.union(Aabb { min: p, max: p })),
            }
        }
        pub fn intersect(&self, ray: &Ray, t_max: f32) -> Option<f32> {
            let t = match *self {
                Self::Sphere { centre, radius } => {
                    let oc = ray.origin - centre;
                    let b = oc.dot(ray.dir);
                    let disc = b * b - oc.length_squared() + radius * radius;
                    if disc < 0.0 {
                        return None;
                    }
                    let root = disc.sqrt();
                    if -b - root > 1e-3 { -b - root } else { -b + root }
                }
                Self::Triangle([a, b, c]) => {
                    let (e1, e2, s) = (b - a, c - a, ray.origin - a);
                    let (p, q) = (ray.dir.cross(e2), s.cross(e1));
                    let inv = e1.dot(p).recip();
                    let (u, v) = (s.dot(p) * inv, ray.dir.dot(q) * inv);
                    if !(u >= 0.0 && v >= 0.0 && u + v <= 1.0) {
                        return None;
                    }
                    e2.dot(q) * inv
                }
            };
            (1e-3..t_max).contains(&t).then_some(t)
        }
        pub fn normal(&self, p: Vec3) -> Vec3 {
            match *self {
                Self::Sphere { centre, .. } => (p - centre).normalize(),
                Self::Triangle([a, b, c]) => (b - a).cross(c - a).normalize(),
            }
        }
    }
}
