//! Buffers of enums, `Option`, `bool`, tuples, and structs that are not `Pod`.

use kernel_core::prelude::*;
use kernel_core::wgpu::Features;
use kernel_core::{CpuOptions, Encode, Instance};
use kernel_workspace::{devices, devices_with, legal_executor};
use std::fmt::Debug;

#[device]
mod scene {
    use super::*;

    pub trait Step: Copy {
        /// Reads every field, and changes each.
        fn step(self) -> Self;
    }

    #[derive(Clone, Copy, Debug, PartialEq)]
    pub enum Material<T> {
        Black,
        Matte(u8, T),
        Glass { is_thin: bool, index: f16, tint: [u16; 3] },
    }

    /// rustc reorders these fields.
    #[derive(Clone, Copy, Debug, PartialEq)]
    pub struct Sphere {
        pub layer: i8,
        pub material: Material<f32>,
        pub is_lit: bool,
        pub name: Option<char>,
        pub edge: (u8, i16),
    }

    #[derive(Clone, Copy, Debug, PartialEq)]
    #[repr(u8)]
    pub enum Turn {
        Left = 200,
        Right = 3,
    }

    impl Step for bool {
        fn step(self) -> Self {
            !self
        }
    }

    impl Step for Turn {
        fn step(self) -> Self {
            if self as u8 == 200 { Self::Right } else { Self::Left }
        }
    }

    impl Step for Sphere {
        fn step(self) -> Self {
            let material = match self.material {
                Material::Black => Material::Matte(self.edge.0, -1.5),
                Material::Matte(byte, float) => {
                    Material::Glass { is_thin: byte > 9, index: f16::from_f32(float), tint: [1, 2, 3] }
                }
                Material::Glass { is_thin: true, .. } => Material::Black,
                Material::Glass { index, tint, .. } => Material::Matte(tint[2] as u8, index.to_f32()),
            };
            let name = self.name.xor(self.is_lit.then_some('λ'));
            Self {
                layer: -self.layer,
                material,
                is_lit: !self.is_lit,
                name,
                edge: (self.edge.0 / 2, self.edge.1 - 300),
            }
        }
    }

    pub type Wide = (u8, Result<f64, [bool; 3]>, Option<usize>, u128);

    impl Step for Wide {
        fn step(self) -> Self {
            let (byte, result, size, huge) = self;
            let result = result.map_or_else(|flags| Ok(f64::from(u8::from(flags[2]))), |x| Err([x > 0.0, false, true]));
            (byte / 3, result, size.map(|size| size / 2).or(Some(9)), !huge)
        }
    }
}

use scene::{Material, Sphere, Step, Turn, Wide};

#[kernel(workgroup_size = 64, instances(<bool>, <Turn>, <Sphere>, <Wide>))]
fn step_each<T: Step>(input: &[T], output: &mut [T]) {
    if let Some(value) = input.get(global_id().x) {
        output[global_id().x] = value.step();
    }
}

/// The views start inside their buffers, and the elements around them stay as they are.
fn check<T: Step + Encode + Debug + PartialEq>(devices: Vec<Device>, values: &[T])
where
    step_each<T>: Instance<T>,
{
    let (values, mut expected) = (values.repeat(23), values.repeat(23));
    let last = values.len() - 1;
    (1..last).for_each(|i| expected[i] = values[i + 1].step());
    for device in devices.into_iter().chain([legal_executor()]) {
        let (input, mut output) = (device.encode(&values).unwrap(), device.encode(&values).unwrap());
        device.dispatch(Grid::covering(last), step_each(input.slice(2..), output.slice_mut(1..last))).unwrap();
        assert_eq!(output.decode().unwrap(), expected, "on {device}");
    }
}

#[test]
fn bools_and_plain_enums() {
    check(devices(), &[true, false, false]);
    check(devices(), &[Turn::Left, Turn::Right, Turn::Right]);
}

#[test]
fn structs_of_enums() {
    let glass = |is_thin| Material::Glass { is_thin, index: f16::from_f32(1.25), tint: [9, 8, 0x107] };
    let materials = [Material::Black, Material::Matte(200, 0.5), glass(true), glass(false), Material::Matte(3, 2.0)];
    let sphere = |(i, material): (u8, _)| Sphere {
        layer: 3 - i as i8,
        material,
        is_lit: i % 2 == 0,
        name: (i > 2).then_some('é'),
        edge: (250 - i, -7),
    };
    check(devices(), &Vec::from_iter((0..).zip(materials).map(sphere)));
}

#[test]
fn tuples_of_wide_numbers() {
    let values = [(9, Ok(2.5), None, 1 << 100), (255, Err([false, false, true]), Some(1 << 31), 7)];
    check::<Wide>(devices_with(Features::SHADER_F64 | Features::SHADER_INT64), &values);
}

#[kernel(workgroup_size = 2)]
fn choose(flags: &[[bool; 2]], first: &Option<Turn>, pairs: &mut [(Turn, u8)]) {
    let i = global_id().x;
    if let (true, Some(turn)) = (flags[i][1], *first) {
        pairs[i].0 = turn;
    }
}

#[test]
fn transfers_and_writes_of_one_field() {
    for device in devices() {
        let (flags, first) =
            (device.encode(&[[false, true], [true, false]]).unwrap(), device.encode(&[Some(Turn::Right)]).unwrap());
        let mut pairs = device.encode(&[(Turn::Left, 0); 3]).unwrap();
        device.write_encoded(pairs.slice_mut(..2), &[(Turn::Left, 1), (Turn::Left, 2)]).unwrap();
        device.dispatch(Grid::covering(2), choose(&flags, &first, &mut pairs)).unwrap();
        let (front, back) = pairs.split_at_mut(2);
        device.copy(front.slice(..1), back).unwrap();
        let read = futures::executor::block_on(pairs.decode_async()).unwrap();
        assert_eq!(read, [(Turn::Right, 1), (Turn::Left, 2), (Turn::Right, 1)], "on {device}");
        assert!(device.write_encoded(&mut pairs, &[]).is_err());
    }
}

#[test]
fn bytes_that_are_no_value_are_an_error() {
    use kernel_ir::{Op, walk_mut};
    // The kernel's stores are spoilt, as a faulty device might spoil them.
    let spoil = |kernel: &mut kernel_ir::Kernel| {
        walk_mut(&mut kernel.body, &mut |statement| {
            if let Op::Store { cell, values, .. } = &mut statement.op {
                (cell.ty, values[0]) = (kernel_ir::Scalar::U32, 2u32.into());
            }
        });
    };
    fn spoilt<T: Step + Encode + Debug>(device: &Device, value: T) -> String
    where
        step_each<T>: Instance<T>,
    {
        let (input, mut output) = (device.encode(&[value]).unwrap(), device.encode(&[value; 2]).unwrap());
        device.dispatch(Grid::covering(1), step_each(&input, output.slice_mut(1..))).unwrap();
        output.decode().unwrap_err().to_string()
    }
    let device = Device::cpu_with(CpuOptions::default().edit_kernels(spoil)).unwrap();
    assert!(spoilt(&device, true).contains("element 1 of the view holds no valid `bool`"));
    assert!(spoilt(&device, Turn::Left).contains("Turn`"));
}
