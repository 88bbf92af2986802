//! Every number type, for tests that are generic over them.

use crate::setups::{Setup, assert_same};
use kernel_core::prelude::*;
use kernel_core::wgpu::Features;
use kernel_std::{Number, Order};
use std::cmp::Ordering;
use std::fmt::Debug;

pub trait Tested: Number + PartialEq + Debug {
    const IS_FLOAT: bool;
    /// Wraps an integer, and rounds a float.
    fn of(value: i64) -> Self;
    fn wide(self) -> f64;
    /// The order of a sort, by the standard library's comparisons.
    fn compare(&self, other: &Self) -> Ordering;
}

macro_rules! integers {
    ($($number:ty),*) => {$(
        impl Tested for $number {
            const IS_FLOAT: bool = false;
            fn of(value: i64) -> Self {
                value as Self
            }
            fn wide(self) -> f64 {
                self as f64
            }
            fn compare(&self, other: &Self) -> Ordering {
                self.cmp(other)
            }
        }
    )*};
}

macro_rules! floats {
    ($($number:ty => $of:expr),*) => {$(
        impl Tested for $number {
            const IS_FLOAT: bool = true;
            fn of(value: i64) -> Self {
                $of(value as f64)
            }
            fn wide(self) -> f64 {
                self.into()
            }
            fn compare(&self, other: &Self) -> Ordering {
                self.total_cmp(other)
            }
        }
    )*};
}

integers!(u8, i8, u16, i16, u32, i32, u64, i64);
floats!(f16 => f16::from_f64, bf16 => |value| bf16::from_f32(value as f32), f32 => |value| value as f32, f64 => |value| value);

/// Calls `$test::<T>($setup)` for each number type that [`Setup::tries`].
macro_rules! for_each_number {
    ($test:ident($setup:expr)) => {
        $crate::numbers::for_each_number!($test($setup): u8, i8, u16, i16, kernel_core::f16, kernel_core::bf16, u32, i32, f32, u64, i64, f64)
    };
    ($test:ident($setup:expr): $($number:ty),*) => {{$(
        if $setup.tries::<$number>() {
            println!("with {}", stringify!($number));
            $test::<$number>($setup);
        }
    )*}};
}
pub(crate) use for_each_number;

impl Setup {
    /// Whether a test of every type runs this one here. A software driver is slow to compile, and CI puts its pipelines
    /// through several more compilers. So it gets only `f16` and `i64`, unless `KERNEL_TEST_EFFORT` is set.
    pub fn tries<T: Tested>(&self) -> bool {
        let is_sampled = if T::IS_FLOAT {
            std::any::TypeId::of::<T>() == std::any::TypeId::of::<f16>()
        } else {
            size_of::<T>() == 8 && T::of(-1).wide() < 0.0
        };
        is_sampled || self.is_thorough()
    }

    /// Whether this device runs the cases that a software driver leaves out.
    pub fn is_thorough(&self) -> bool {
        self.device.info().kind != kernel_core::DeviceKind::Software || crate::matrices::cases(1) > 1
    }

    /// Whether the device can do arithmetic on `T`. Comparing keys needs no feature.
    pub fn computes_in<T: Tested>(&self) -> bool {
        !T::IS_FLOAT
            || size_of::<T>() < 8
            || self.device.info().features.contains(Features::SHADER_F64 | Features::SHADER_INT64)
    }

    /// Keys with any bits, so floats include NaN. Half repeat a few, among which are the first and last in each order.
    pub fn keys<T: Tested>(&mut self, len: usize) -> Vec<T> {
        let sign = 1u64 << (8 * size_of::<T>() - 1);
        let common = [0, 1, u64::MAX, sign, sign - 1, self.random.u64(..), self.random.u64(..) << 32];
        let mut bits =
            || if self.random.bool() { self.random.u64(..) } else { common[self.random.usize(..common.len())] };
        (0..len).map(|_| bytemuck::pod_read_unaligned(&bits().to_le_bytes()[..size_of::<T>()])).collect()
    }

    /// Operands whose sums are exact in any order: any integers, or small whole floats.
    pub fn operands<T: Tested>(&mut self, len: usize) -> Vec<T> {
        (0..len).map(|_| T::of(if T::IS_FLOAT { self.random.i64(-9..=20) } else { self.random.i64(..) })).collect()
    }

    pub fn order(&mut self) -> Order {
        if self.random.bool() { Order::Ascending } else { Order::Descending }
    }
}

pub fn in_order<T: Tested>(order: Order, a: &T, b: &T) -> Ordering {
    if order == Order::Ascending { a.compare(b) } else { b.compare(a) }
}

/// The indices of `keys` in the order of a stable sort.
pub fn stable_order<T: Tested>(keys: &[T], order: Order) -> Vec<u32> {
    let mut indices = Vec::from_iter(0..keys.len() as u32);
    indices.sort_by(|&a, &b| in_order(order, &keys[a as usize], &keys[b as usize]));
    indices
}

/// A value of any size that tells its index.
pub fn tags<V: Pod>(len: usize) -> Vec<V> {
    let bytes = |index: usize| Vec::from_iter((0..size_of::<V>()).map(|at| (index >> (at % 3 * 8)) as u8 ^ at as u8));
    (0..len).map(|index| bytemuck::pod_read_unaligned(&bytes(index))).collect()
}

pub fn picked<T: Copy>(source: &[T], indices: &[u32]) -> Vec<T> {
    indices.iter().map(|&index| source[index as usize]).collect()
}

/// As [`assert_same`], bit for bit.
#[track_caller]
pub fn assert_identical<T: Pod>(actual: &[T], expected: &[T]) {
    let [actual, expected] = [actual, expected].map(|all| Vec::from_iter(all.iter().map(bytemuck::bytes_of)));
    assert_same(&actual, &expected);
}
