//! A bounding volume hierarchy, built on the device from Morton codes as Karras describes.

use super::geom::{Aabb, Primitive};
use glam::Vec3;
use kernel_core::prelude::*;

#[device]
pub const LEAF: u32 = 1 << 31;

#[device]
#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable, PartialEq)]
pub struct Node {
    pub boxes: [Aabb; 2],
    pub children: [u32; 2],
    pub pad: [u32; 2],
}

#[device]
pub fn morton(p: Vec3, world: Aabb) -> u64 {
    let cell =
        ((p - world.min) / (world.max - world.min) * 2097152.0).clamp(Vec3::ZERO, Vec3::splat(2097151.0)).as_uvec3();
    let [x, y, z] =
        cell.to_array().map(|v| (0..21).fold(0u64, |code, bit| code | u64::from(v >> bit & 1) << (3 * bit)));
    x << 2 | y << 1 | z
}

#[device]
pub fn children_of(codes: &[u64], i: i32) -> [u32; 2] {
    let delta = |j: i32| match usize::try_from(j).ok().and_then(|j| codes.get(j)) {
        None => -1,
        Some(&c) if c == codes[i as usize] => 64 + (i ^ j).leading_zeros() as i32,
        Some(&c) => (c ^ codes[i as usize]).leading_zeros() as i32,
    };
    let d = (delta(i + 1) - delta(i - 1)).signum();
    let furthest = |floor: i32| {
        let mut step = 2;
        while delta(i + step * d) > floor {
            step *= 2;
        }
        let mut len = 0;
        while step > 1 {
            step /= 2;
            if delta(i + (len + step) * d) > floor {
                len += step;
            }
        }
        len
    };
    let j = i + furthest(delta(i - d)) * d;
    let split = i + furthest(delta(j)) * d + d.min(0);
    [
        split as u32 | if i.min(j) == split { LEAF } else { 0 },
        (split + 1) as u32 | if i.max(j) == split + 1 { LEAF } else { 0 },
    ]
}

#[kernel(workgroup_size = 128)]
pub fn encode(world: Aabb, prims: &[Primitive], codes: &mut [u64], order: &mut [u32]) {
    let i = global_id().x;
    let Some(p) = prims.get(i) else { return };
    let b = p.shape().bounds();
    codes[i] = morton((b.min + b.max) * 0.5, world);
    order[i] = i as u32;
}

#[kernel(workgroup_size = 128)]
pub fn key_half(shift: u32, codes: &[u64], order: &[u32], keys: &mut [u32]) {
    let i = global_id().x;
    if i < keys.len() {
        keys[i] = (codes[order[i] as usize] >> shift) as u32;
    }
}

#[kernel(workgroup_size = 128)]
pub fn gather<T: Pod>(from: &[T], order: &[u32], to: &mut [T]) {
    let i = global_id().x;
    if i < to.len() {
        to[i] = from[order[i] as usize];
    }
}
instantiate!(gather::<u64>);
instantiate!(gather::<Primitive>);

#[kernel(workgroup_size = 128)]
pub fn link(codes: &[u64], nodes: &mut [Node]) {
    let i = global_id().x;
    if let Some(node) = nodes.get_mut(i) {
        node.children = children_of(codes, i as i32);
    }
}

/// With no fence between workgroups, the boxes climb one level for each launch.
#[kernel(workgroup_size = 128)]
pub fn refit(pass: u32, prims: &[Primitive], nodes: &mut [Node], done: &[AtomicU32]) {
    let i = global_id().x;
    if i >= nodes.len() || done[i].load(Relaxed) != 0 {
        return;
    }
    let children = nodes[i].children;
    if children.iter().all(|&c| c & LEAF != 0 || (1..pass).contains(&done[c as usize].load(Relaxed))) {
        nodes[i].boxes = children.map(|c| match c & LEAF {
            0 => nodes[c as usize].boxes[0].union(nodes[c as usize].boxes[1]),
            _ => prims[(c & !LEAF) as usize].shape().bounds(),
        });
        done[i].store(pass, Relaxed);
    }
}

pub fn build(
    device: &Device,
    prims: &Buffer<Primitive>,
    world: Aabb,
) -> kernel_core::Result<(Buffer<Primitive>, Buffer<Node>)> {
    let n = prims.len();
    let (mut codes, mut order, mut keys) = (device.zeros(n)?, device.zeros(n)?, device.zeros::<u32>(n)?);
    device.dispatch(Grid::covering(n), encode(world, prims, &mut codes, &mut order))?;
    for shift in [0, 32] {
        device.dispatch(Grid::covering(n), key_half(shift, &codes, &order, &mut keys))?;
        kernel_std::sort_pairs(device, &mut keys, &mut order)?;
    }
    let (mut sorted_codes, mut sorted) = (device.zeros::<u64>(n)?, device.zeros::<Primitive>(n)?);
    device.dispatch(Grid::covering(n), gather(&codes, &order, &mut sorted_codes))?;
    device.dispatch(Grid::covering(n), gather(prims, &order, &mut sorted))?;
    let (mut nodes, mut done) = (device.zeros(n - 1)?, device.zeros::<u32>(n - 1)?);
    device.dispatch(Grid::covering(n - 1), link(&sorted_codes, &mut nodes))?;
    for pass in 1.. {
        device.dispatch(Grid::covering(n - 1), refit(pass, &sorted, &mut nodes, &mut done))?;
        if pass % 16 == 0 && done.slice(..1).to_vec()?[0] != 0 {
            break;
        }
    }
    Ok((sorted, nodes))
}
