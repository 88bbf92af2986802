//! What a kernel is given is what the host meant.

use crate::app::every_device;
use crate::kernels::{add, one};
use kernel_core::prelude::*;
use kernel_core::{Error, Result};
use kernel_workspace::devices;

#[device]
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Particle {
    id: u32,
    v: [f32; 3],
    w: f32,
}

#[test]
fn a_struct_keeps_the_hosts_layout() -> Result<()> {
    #[kernel(workgroup_size = 2)]
    fn weigh(particles: &[Particle], extra: Particle, out: &mut [f32]) {
        let p = particles[local_index()];
        out[local_index()] = p.id as f32 + p.v[2] + p.w;
        out[2 + local_index()] = extra.id as f32 + extra.v[2] + extra.w;
    }
    let particles = [Particle { id: 1, v: [2.0, 3.0, 4.0], w: 5.0 }, Particle { id: 6, v: [7.0, 8.0, 9.0], w: 10.0 }];
    for device in every_device() {
        let mut out = device.zeros(4)?;
        device.dispatch(one(), weigh(&device.upload(&particles)?, particles[1], &mut out))?;
        assert_eq!(out.to_vec()?, [10.0, 25.0, 25.0, 25.0], "{device}");
    }
    Ok(())
}

#[test]
fn a_glam_vector_keeps_the_hosts_layout() -> Result<()> {
    use kernel_core::glam::Vec3;
    #[device]
    #[repr(C)]
    #[derive(Clone, Copy, Pod, Zeroable)]
    struct Body {
        id: u32,
        v: Vec3,
        w: f32,
    }
    #[kernel(workgroup_size = 2)]
    fn weigh(bodies: &[Body], wind: Vec3, out: &mut [f32]) {
        let body = bodies[local_index()];
        out[local_index()] = body.id as f32 + body.v.z + body.w;
        out[2 + local_index()] = (body.v + wind).y;
    }
    let bodies =
        [Body { id: 1, v: Vec3::new(2.0, 3.0, 4.0), w: 5.0 }, Body { id: 6, v: Vec3::new(7.0, 8.0, 9.0), w: 10.0 }];
    for device in devices() {
        let mut out = device.zeros(4)?;
        device.dispatch(one(), weigh(&device.upload(&bodies)?, Vec3::new(1.0, 20.0, 300.0), &mut out))?;
        assert_eq!(out.to_vec()?, [10.0, 25.0, 23.0, 28.0], "{device}");
    }
    Ok(())
}

#[test]
fn every_kind_of_value_arrives() -> Result<()> {
    #[device]
    #[derive(Clone, Copy)]
    enum Shape {
        Point,
        Circle(u32),
        Brick { wide: i8, high: u16 },
    }
    #[kernel(workgroup_size = 1)]
    fn show(
        flag: bool,
        small: (u8, i16, f16),
        sizes: [usize; 2],
        maybe: Option<i32>,
        shape: Shape,
        out: &mut [i32; 8],
    ) {
        let area = match shape {
            Shape::Point => 0,
            Shape::Circle(radius) => radius as i32,
            Shape::Brick { wide, high } => wide as i32 * high as i32,
        };
        let (half, maybe) = (small.2.to_f32() as i32, maybe.unwrap_or(-1));
        *out = [flag as i32, small.0 as i32, small.1 as i32, half, sizes[0] as i32, sizes[1] as i32, maybe, area];
    }
    let cases = [
        (Shape::Point, None, 0),
        (Shape::Circle(9), Some(-5), 9),
        (Shape::Brick { wide: -3, high: 40_000 }, Some(0), -120_000),
    ];
    for device in every_device() {
        for (shape, maybe, area) in cases {
            let (mut out, sizes) = (device.zeros(1)?, [7, u32::MAX as usize]);
            device.dispatch(one(), show(true, (200, -300, f16::from_f32(-6.0)), sizes, maybe, shape, &mut out))?;
            assert_eq!(out.to_vec()?, [[1, 200, -300, -6, 7, -1, maybe.unwrap_or(-1), area]], "{device}");
        }
    }
    Ok(())
}

#[test]
fn parameters_too_large_for_immediates_arrive() -> Result<()> {
    #[kernel(workgroup_size = 1)]
    fn pick(table: [u32; 200], index: usize, out: &mut [u32]) {
        out[index] = table[index];
    }
    for device in devices() {
        let mut out = device.zeros(200)?;
        for index in 0..200 {
            device.dispatch(one(), pick(std::array::from_fn(|at| (at * index) as u32), index, &mut out))?;
        }
        assert_eq!(out.to_vec()?, (0..200).map(|at| at * at).collect::<Vec<u32>>(), "{device}");
    }
    Ok(())
}

#[test]
fn each_launch_keeps_its_own_values_and_its_place_in_line() -> Result<()> {
    #[kernel(workgroup_size = 1)]
    fn mix(value: u32, hash: &mut u32) {
        *hash = hash.wrapping_mul(31).wrapping_add(value);
    }
    for device in every_device() {
        let mut hash = device.zeros(1)?;
        (0..1500).try_for_each(|value| device.dispatch(one(), mix(value, &mut hash)))?;
        assert_eq!(hash.to_vec()?, [(0..1500).fold(0u32, |hash, value| hash.wrapping_mul(31).wrapping_add(value))]);
    }
    Ok(())
}

#[test]
fn a_size_past_32_bits_is_refused_by_name() -> Result<()> {
    for device in devices() {
        let mut out = device.zeros(1)?;
        let error = device.dispatch(one(), crate::kernels::poke(1 << 32, 9, &mut out)).unwrap_err();
        assert!(matches!(&error, Error::InvalidArgument(why) if why.contains("`index`") && why.contains("4294967296")));
        assert_eq!(out.to_vec()?, [0]);
    }
    Ok(())
}

#[test]
fn unused_parameters_are_harmless() -> Result<()> {
    #[kernel(workgroup_size = 1)]
    fn ignore(_scale: f32, _input: &[u32], _spare: &mut [u32], value: u32, out: &mut u32) {
        *out = value;
    }
    #[kernel(workgroup_size = 1)]
    fn nothing() {}
    for device in every_device() {
        let (input, mut spare, mut out) = (device.zeros(3)?, device.upload(&[4])?, device.zeros(1)?);
        device.dispatch(one(), nothing())?;
        device.dispatch(one(), ignore(1.0, &input, &mut spare, 5, &mut out))?;
        device.dispatch(one(), nothing())?;
        assert_eq!((spare.to_vec()?, out.to_vec()?), (vec![4], vec![5]), "{device}");
    }
    Ok(())
}

#[test]
fn a_reference_takes_exactly_one_element() -> Result<()> {
    #[kernel(workgroup_size = 1)]
    fn increment(from: &u32, to: &mut u32) {
        *to = *from + 1;
    }
    for device in devices() {
        let (from, mut to) = (device.upload(&[5, 6])?, device.zeros(2)?);
        for wrong in [from.slice(..), from.slice(..0)] {
            let error = device.dispatch(one(), increment(wrong, to.slice_mut(1..))).unwrap_err();
            assert!(error.to_string().contains("`from`") && error.to_string().contains("one element"), "{error}");
        }
        device.dispatch(one(), increment(from.slice(1..), to.slice_mut(1..)))?;
        assert_eq!(to.to_vec()?, [0, 7], "{device}");
    }
    Ok(())
}

#[test]
fn each_specialised_value_has_its_own_pipeline() -> Result<()> {
    #[kernel(workgroup_size = 2 * width)]
    fn count(#[specialize] width: usize, #[specialize] step: u32, total: &AtomicU32) {
        total.fetch_add(step + (workgroup_size().x - 2 * width) as u32, Relaxed);
    }
    for device in devices() {
        for (width, step) in [(1, 1), (8, 1), (8, 3), (1, 1)] {
            let mut total = device.zeros(1)?;
            device.dispatch(Grid::covering(17), count(width, step, &mut total))?;
            assert_eq!(total.to_vec()?, [17usize.next_multiple_of(2 * width) as u32 * step], "{device}");
        }
        for impossible in [0, (1 << 31) + 1] {
            let error = device.dispatch(one(), count(impossible, 1, &mut device.zeros(1)?)).unwrap_err();
            assert!(error.to_string().contains("no possible workgroup size"), "{error}");
        }
    }
    Ok(())
}

#[test]
fn a_struct_of_views_is_one_argument() -> Result<()> {
    #[device]
    struct Tally<'a> {
        weights: &'a [u32],
        total: &'a AtomicU32,
        scale: u32,
    }
    #[kernel(workgroup_size = 3)]
    fn tally(tally: Tally<'_>) {
        tally.total.fetch_add(tally.scale * tally.weights[local_index()], Relaxed);
    }
    for device in devices() {
        let (weights, mut total) = (device.upload(&[1, 2, 3])?, device.zeros(1)?);
        device
            .dispatch(one(), tally(TallyHost { weights: weights.slice(..), total: total.slice_mut(..), scale: 10 }))?;
        device.dispatch(one(), add(1, &mut total))?;
        assert_eq!(total.to_vec()?, [61], "{device}");
    }
    Ok(())
}
