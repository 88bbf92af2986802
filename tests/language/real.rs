//! Kernels, device functions and host code that are generic over `f32` and `f64`.

use kernel_core::prelude::*;
use kernel_core::wgpu::Features;
use kernel_core::{CpuOptions, Real};
use kernel_workspace::devices_with;

#[device]
#[derive(Clone, Copy)]
struct Spring<T> {
    stiffness: T,
    rest: T,
}

#[device]
fn results<T: Real>(spring: Spring<T>, x: T) -> [T; 12] {
    let mut force = -spring.stiffness * (x - spring.rest);
    force /= T::from_f64(0.1) + T::from_usize(3);
    [
        force,
        x.abs().sqrt().max(T::ONE),
        x.mul_add(x, T::PI) % T::from_i32(3),
        (0..4).map(|i| x.powi(i)).sum::<T>(),
        x.clamp(T::ZERO, T::EPSILON).copysign(T::MIN),
        if x < T::default() || !x.is_finite() { T::INFINITY } else { T::from_f32(x.to_f32()).floor() },
        T::from_i32(x.to_i32()),
        x.sin_cos().0,
        x.exp(),
        x.hypot(force),
        x.atan2(force),
        x.tanh(),
    ]
}

#[kernel(workgroup_size = 64)]
fn evaluate<T: Real>(spring: Spring<T>, inputs: &[T], outputs: &mut [[T; 12]], greatest: &T::Atomic) {
    let i = global_id().x;
    outputs[i] = results(spring, inputs[i]);
    T::fetch_max(greatest, inputs[i], Relaxed);
}

#[kernel(workgroup_size = 64, instances(<_, 2, _>))]
fn total<T, const SCALE: usize, U: Real>(values: &[T], sum: &[U::Atomic])
where
    T: Real,
{
    let scaled = values[global_id().x] * T::from_usize(SCALE);
    U::fetch_add(&sum[0], U::from_f32(scaled.to_f32()), Relaxed);
}

instantiate!(total::<_, 3, _>);

#[kernel(workgroup_size = 1)]
fn blend<T: Real>(share: T, ends: [T; 2], output: &mut [T]) {
    output[0] = ends[0] + (ends[1] - ends[0]) * share;
}

/// It needs no `where` clause.
fn check<T: Real>(device: &Device) {
    let inputs = Vec::from_iter((0..64).map(|i| T::from_i32(i - 20) / T::from_f64(4.0)));
    let spring = Spring { stiffness: T::from_f64(1.7), rest: T::from_f64(0.3) };
    let (buffer, mut outputs, mut cell) =
        (device.upload(&inputs).unwrap(), device.zeros(64).unwrap(), device.zeros(1).unwrap());
    device.dispatch(Grid::covering(64), evaluate(spring, &buffer, &mut outputs, &mut cell)).unwrap();
    for (found, &x) in outputs.to_vec().unwrap().iter().zip(&inputs) {
        let expected = results(spring, x);
        // The elementary functions are within 4 ULP.
        let is_near = |i: usize| (found[i] - expected[i]).abs() <= T::EPSILON * T::from_i32(5) * expected[i].abs();
        assert!(found[..7] == expected[..7] && (7..12).all(is_near), "{found:?}, not {expected:?}, on {device}");
    }
    device.dispatch(Grid::covering(64), total::<T, 2, T>(&buffer, &mut cell)).unwrap();
    device.dispatch(Grid::covering(64), total::<T, 3, T>(&buffer, &mut cell)).unwrap();
    assert_eq!(cell.to_vec().unwrap(), [inputs[63] + inputs.iter().copied().sum::<T>() * T::from_i32(5)]);
    device.dispatch(Grid::covering(1), blend(T::from_f64(0.25), [T::ONE, T::from_i32(9)], &mut cell)).unwrap();
    assert_eq!(cell.to_vec().unwrap(), [T::from_i32(3)]);
}

#[test]
fn one_bound_serves_both_floats() {
    let without_f64 = Device::cpu_with(CpuOptions::default().features(Features::empty())).unwrap();
    devices_with(Features::empty()).iter().chain([&without_f64]).for_each(check::<f32>);
    let features = Features::SHADER_F64 | Features::SHADER_INT64 | Features::SHADER_INT64_ATOMIC_ALL_OPS;
    devices_with(features).iter().for_each(check::<f64>);
}
