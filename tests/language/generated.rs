//! Random programs, which `generator/` writes while this package builds.
//!
//! `KERNEL_TEST_PROGRAMS=FIRST..END` chooses them by their seeds. A failure names the seed.

#![allow(unused, unreachable_code, irrefutable_let_patterns, overflowing_literals, arithmetic_overflow)]
#![allow(unconditional_panic, unused_comparisons, clippy::all)]

use crate::differential::{self, Recorded, float, wide};
use kernel_core::prelude::*;
use kernel_workspace::devices;
use vocabulary::{Pair, Point, Shape, Weigh, apply};

/// The types, traits and functions that the programs use.
#[device]
mod vocabulary {
    use crate::differential::Recorded;
    use core::ops::{Add, AddAssign, Mul, Neg};

    #[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
    pub struct Point {
        pub x: i32,
        pub y: u8,
    }

    #[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
    pub struct Pair<T>(pub T, pub T);

    #[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
    pub enum Shape {
        #[default]
        Empty,
        Line(i16, bool),
        Marker {
            at: Point,
            size: u32,
        },
    }

    impl Add for Point {
        type Output = Self;
        fn add(self, other: Self) -> Self {
            Self { x: self.x + other.x, y: self.y ^ other.y }
        }
    }
    impl AddAssign for Point {
        fn add_assign(&mut self, other: Self) {
            self.x -= other.x;
        }
    }
    impl Mul<u8> for Point {
        type Output = Self;
        fn mul(self, scale: u8) -> Self {
            Self { y: self.y * scale, ..self }
        }
    }
    impl Neg for Point {
        type Output = Self;
        fn neg(self) -> Self {
            Self { x: -self.x, y: !self.y }
        }
    }

    impl<T: Copy> Pair<T> {
        pub fn side(&mut self, left: bool) -> &mut T {
            if left { &mut self.0 } else { &mut self.1 }
        }
        pub fn map<U>(self, mut f: impl FnMut(T) -> U) -> Pair<U> {
            Pair(f(self.0), f(self.1))
        }
    }

    pub trait Weigh {
        const BIAS: u32 = 3;
        type Part;
        fn part(&self) -> Self::Part;
        fn weight(&self) -> u32 {
            Self::BIAS
        }
    }
    impl Weigh for Point {
        const BIAS: u32 = 5;
        type Part = u8;
        fn part(&self) -> u8 {
            self.y
        }
    }
    impl<T: Recorded + Copy> Weigh for Pair<T> {
        type Part = T;
        fn part(&self) -> T {
            self.1
        }
        fn weight(&self) -> u32 {
            self.0.bits() + Self::BIAS
        }
    }

    impl Recorded for Point {
        fn bits(self) -> u32 {
            (self.x, self.y).bits()
        }
    }
    impl<T: Recorded> Recorded for Pair<T> {
        fn bits(self) -> u32 {
            (self.0, self.1).bits()
        }
    }
    impl Recorded for Shape {
        fn bits(self) -> u32 {
            match self {
                Self::Empty => 1,
                Self::Line(length, dashed) => (length, dashed).bits(),
                Self::Marker { at, size } => (at, size).bits(),
            }
        }
    }

    pub fn apply<T>(times: u8, mut value: T, mut f: impl FnMut(T) -> T) -> T {
        for _ in 0..times % 3 {
            value = f(value);
        }
        value
    }
}

type Program = fn(u32, u32) -> u32;
type Launcher = fn(&Device, &Buffer<[u32; 2]>, &mut Buffer<u32>) -> kernel_core::Result<()>;

/// Panics unless a kernel that runs each of `programs` on each input gives what they give natively.
fn check_batch(first_seed: usize, programs: &[Program], launch: Launcher) {
    let inputs: Vec<_> = differential::integers().into_iter().step_by(8).take(128).collect();
    let mut wrong = Vec::new();
    for device in devices().into_iter().chain([kernel_workspace::legal_executor()]) {
        let mut output = device.zeros(inputs.len() * programs.len()).unwrap();
        launch(&device, &device.upload(&inputs).unwrap(), &mut output).unwrap_or_else(|error| panic!("{error}"));
        let output = output.to_vec().unwrap_or_else(|error| panic!("{error}"));
        for (position, program) in programs.iter().enumerate() {
            let found = output[position..].iter().step_by(programs.len());
            if let Some((input, _)) = inputs.iter().zip(found).find(|&(&[a, b], &found)| program(a, b) != found) {
                wrong.push(format!("program {} on {} for {input:#x?}", first_seed + position, device.info().name));
            }
        }
    }
    assert!(wrong.is_empty(), "see {}/programs.rs: {}", env!("OUT_DIR"), wrong.join("; ").replace('\n', ""));
}

include!(concat!(env!("OUT_DIR"), "/programs.rs"));
