//! Capitals may name variables, variants may be imported by the file, and glam's names are free to take.
#![allow(non_snake_case, clippy::enum_glob_use, clippy::redundant_closure_call)]

use crate::assert_writes;
use Shape::*;
use Turn::Left;
use core::cmp::Ordering::Less;
use kernel_core::prelude::*;

#[device]
#[derive(Clone, Copy)]
enum Shape {
    Dot,
    Square(u32),
    Oblong { width: u32, height: u32 },
}

#[device]
enum Turn {
    Left = 5,
}

#[device]
fn area(shape: Shape) -> u32 {
    match shape {
        Dot => 0,
        Square(side) => side * side,
        Oblong { width, height } => width * height,
    }
}

#[test]
fn variants_that_the_file_imports() {
    #[kernel(workgroup_size = 1)]
    fn run(x: u32, output: &mut [u32]) {
        output[0] = area(Dot) + area(Square(x)) + area(Oblong { width: x, height: 10 });
        output[1] = Left as u32 + u32::from(x.cmp(&4) == Less);
    }
    assert_writes(&[39, 6], |output| run(3, output));
}

mod cases {
    use kernel_core::prelude::*;

    #[device]
    const LIMIT: u32 = 4;

    #[device]
    pub fn capitals_in_patterns_that_cannot_fail(x: u32) -> u32 {
        let (M, [N, _]) = (x, [x + 1, 0]);
        let mut total = M * N;
        for (I, J) in [(1, 2), (3, 4)] {
            total += (|(A, B): (u32, u32), C| A * B + C)((I, J), 100);
        }
        total
    }

    #[device]
    pub fn capitals_in_patterns_that_can(x: u32) -> u32 {
        let LIMIT: u32 = x else { return if let Some(K) = x.checked_sub(1) { K * 2 } else { 0 } };
        50
    }

    #[test]
    fn capitals_in_a_kernel() {
        #[kernel(workgroup_size = 1)]
        fn run(x: u32, output: &mut [u32]) {
            let (M, N) = (x, LIMIT);
            output[0] = match x.checked_add(M * N) {
                Some(LIMIT) | None => 0,
                Some(Sum) => Sum,
            };
        }
        crate::assert_writes(&[15], |output| run(3, output));
    }
}

#[test]
fn capitals_in_functions() {
    #[kernel(workgroup_size = 1)]
    fn run(x: u32, output: &mut [u32]) {
        output[0] = cases::capitals_in_patterns_that_cannot_fail(x);
        output[1] = cases::capitals_in_patterns_that_can(x);
    }
    assert_eq!([cases::capitals_in_patterns_that_cannot_fail(3), cases::capitals_in_patterns_that_can(3)], [226, 4]);
    assert_writes(&[226, 4], |output| run(3, output));
}

mod own {
    use kernel_core::prelude::*;

    #[device]
    pub struct Vec3 {
        pub x: u32,
    }

    #[device]
    pub fn vec3(x: u32) -> Vec3 {
        Vec3 { x: x + 1 }
    }

    #[device]
    pub mod lengths {
        use super::Vec3;

        pub fn length(vector: &Vec3) -> u32 {
            vector.x * 2
        }
    }
}

mod reexported {
    pub use kernel_core::glam::UVec2;
}

#[test]
fn a_vector_of_the_users_own_beside_one_of_glams() {
    use own::{Vec3, vec3};
    use reexported::UVec2;
    #[kernel(workgroup_size = 1)]
    fn run(x: u32, output: &mut [u32]) {
        output[0] = own::lengths::length(&vec3(x)) + Vec3 { x: 10 }.x + UVec2::splat(100).y;
    }
    assert_writes(&[118], |output| run(3, output));
}

/// kernel-core has a trait of this name, with a `ZERO` and a `to_f32`.
mod own_real {
    use kernel_core::prelude::*;

    #[device]
    mod numbers {
        pub trait Real: Copy {
            const ZERO: Self;
            fn to_f32(self) -> f32;
        }

        impl Real for f32 {
            const ZERO: Self = 1.0;

            fn to_f32(self) -> f32 {
                self * 2.0
            }
        }
    }

    use numbers::Real;

    #[kernel(workgroup_size = 1, instances(<f32>))]
    fn run<T: Real>(output: &mut [f32]) {
        output[0] = T::ZERO.to_f32() + 3f32.to_f32();
    }

    #[test]
    fn is_the_one_that_a_kernel_means() {
        let device = Device::cpu();
        let mut output = device.zeros(1).unwrap();
        device.dispatch(Grid::workgroups(1), run::<f32>(&mut output)).unwrap();
        assert_eq!(output.to_vec().unwrap(), [8.0]);
    }
}
