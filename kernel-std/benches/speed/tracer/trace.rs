//! Following rays through the scene.

use super::{
    bvh::{LEAF, Node},
    geom::*,
    material::*,
    math::Quaternion,
    rng::Pcg,
};
use glam::{Vec3, vec3};
use kernel_core::prelude::*;
pub use scene::*;

#[device]
mod scene {
    use super::*;

    #[derive(Clone, Copy)]
    pub struct Camera {
        pub position: Vec3,
        pub rotation: Quaternion,
        pub size: [u32; 2],
    }

    pub struct Scene<'a> {
        pub nodes: &'a [Node],
        pub prims: &'a [Primitive],
        pub materials: &'a [PackedMaterial],
    }

    impl Scene<'_> {
        pub fn closest(&self, ray: &Ray, any: bool) -> Option<(f32, usize)> {
            let inv = ray.dir.recip();
            let (mut stack, mut top, mut at) = ([0u32; 64], 0, 0u32);
            let (mut t_max, mut best) = (1e30f32, None);
            loop {
                if at & LEAF != 0 {
                    let index = (at & !LEAF) as usize;
                    if let Some(t) = self.prims[index].shape().intersect(ray, t_max) {
                        (t_max, best) = (t, Some(index));
                        if any {
                            break;
                        }
                    }
                } else {
                    let Node { boxes, children: [left, right], .. } = self.nodes[at as usize];
                    match boxes.map(|b| b.hit(ray, inv, t_max)) {
                        [Some(a), Some(b)] => {
                            (at, stack[top]) = if a <= b { (left, right) } else { (right, left) };
                            top += 1;
                            continue;
                        }
                        [Some(_), None] => {
                            at = left;
                            continue;
                        }
                        [None, Some(_)] => {
                            at = right;
                            continue;
                        }
                        [None, None] => {}
                    }
                }
                if top == 0 {
                    break;
                }
                top -= 1;
                at = stack[top];
            }
            best.map(|index| (t_max, index))
        }

        pub fn radiance(&self, mut ray: Ray, rng: &mut Pcg) -> Vec3 {
            const SUN: Vec3 = vec3(0.48, 0.8, 0.36);
            let (mut sum, mut weight) = (Vec3::ZERO, Vec3::ONE);
            for _bounce in 0..8 {
                let Some((t, index)) = self.closest(&ray, false) else {
                    return sum + weight * Vec3::splat(0.5).lerp(vec3(0.2, 0.3, 0.6), ray.dir.y.max(0.0));
                };
                let (prim, p) = (self.prims[index], ray.at(t));
                let outward = prim.shape().normal(p);
                let front = outward.dot(ray.dir) < 0.0;
                let n = if front { outward } else { -outward };
                let material = unpack(self.materials[prim.material as usize]);
                match material {
                    Material::Light(colour) => sum += weight * colour,
                    Material::Lambert { albedo }
                        if n.dot(SUN) > 0.0 && self.closest(&Ray { origin: p, dir: SUN }, true).is_none() =>
                    {
                        sum += weight * albedo * n.dot(SUN) * 0.6
                    }
                    _ => {}
                }
                let Some((dir, colour)) = scatter(&material, &ray, n, front, rng) else { break };
                weight *= colour;
                ray = Ray { origin: p, dir };
            }
            sum
        }

        pub fn pixel(&self, camera: Camera, [x, y]: [u32; 2], frame: u32, samples: u32) -> Vec3 {
            let [w, h] = camera.size.map(|v| v as f32);
            let mut rng = Pcg::new(frame.into(), (y * camera.size[0] + x).into());
            (0..samples)
                .map(|_| {
                    let view = vec3((x as f32 + rng.f32() - w / 2.0) / h, (h / 2.0 - y as f32 - rng.f32()) / h, -1.0);
                    self.radiance(Ray { origin: camera.position, dir: (camera.rotation * view).normalize() }, &mut rng)
                })
                .sum::<Vec3>()
                / samples as f32
        }
    }
}
