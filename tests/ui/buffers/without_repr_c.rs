use kernel_core::prelude::*;

#[device]
#[derive(Clone, Copy)]
pub struct Point {
    pub x: f32,
    pub y: f32,
}

#[kernel(workgroup_size = 64)]
fn example(points: &mut [Point]) {
    points[global_id().x].x = 1.0;
}

fn main() {}
