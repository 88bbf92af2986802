//! The two ways to ask for the device's own arithmetic.

use crate::devices;
use kernel_core::prelude::*;

#[device]
fn exact_forms(x: f32) -> [f32; 10] {
    [3.0 / x, x.sqrt(), x.exp2(), x.log2(), x.sin(), x.cos(), x.exp(), x.log10(), x.powf(1.5), (x / 4.0).tan()]
}

#[kernel(workgroup_size = 64, fast_math, instances(<0>))]
fn whole_kernel<const FIRST: usize>(inputs: &[f32], outputs: &mut [[f32; 10]]) {
    outputs[local_index()] = exact_forms(inputs[FIRST + local_index()]);
}

#[kernel(workgroup_size = 64)]
fn single_operations(inputs: &[f32], outputs: &mut [[f32; 6]]) {
    let x = inputs[local_index()];
    outputs[local_index()] =
        [fast::divide(3.0, x), fast::sqrt(x), fast::exp2(x), fast::log2(x), fast::sin(x), fast::cos(x)];
}

#[test]
fn the_devices_own_operations_are_near_the_hosts() {
    let inputs: Vec<f32> = (1..=64u8).map(|n| f32::from(n) / 21.0).collect();
    for device in devices() {
        let buffer = device.upload(&inputs).unwrap();
        let (mut whole, mut single) = (device.zeros(64).unwrap(), device.zeros(64).unwrap());
        device.dispatch(Grid::workgroups(1), whole_kernel::<0>(&buffer, &mut whole)).unwrap();
        device.dispatch(Grid::workgroups(1), single_operations(&buffer, &mut single)).unwrap();
        for ((&x, whole), single) in inputs.iter().zip(whole.to_vec().unwrap()).zip(single.to_vec().unwrap()) {
            let wanted = exact_forms(x);
            for (found, wanted) in whole.iter().zip(wanted).chain(single.iter().zip(wanted)) {
                assert!((found - wanted).abs() < 1e-3, "{}: {found} is not near {wanted}, for {x}", device.info());
            }
        }
    }
}

#[cfg(feature = "export")]
#[test]
fn only_fast_math_leaves_the_operations_to_the_device() {
    #[kernel(workgroup_size = 64)]
    fn exact_kernel(inputs: &[f32], outputs: &mut [[f32; 10]]) {
        outputs[local_index()] = exact_forms(inputs[local_index()]);
    }

    let (device, language) = (Device::cpu(), kernel_core::export::Language::Wgsl);
    let (inputs, mut outputs) = (device.zeros(0).unwrap(), device.zeros(0).unwrap());
    let fast = whole_kernel::<0>(&inputs, &mut outputs).export(language).unwrap();
    let exact = exact_kernel(&inputs, &mut outputs).export(language).unwrap();
    for call in ["exp2(", "log2(", "sin(", "tan(", "pow("] {
        assert_eq!([&fast, &exact].map(|export| export.text().unwrap().contains(call)), [true, false], "{call}");
    }
}
