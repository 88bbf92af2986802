//! A kernel reaches device items by every route that Rust has for names.

use crate::assert_writes;
use core::cmp::max;
use core::f32::consts::PI;
use core::mem::swap;
use kernel_core::prelude::*;
use kernel_workspace::upstream::{self, salted as renamed};

mod left {
    #[allow(clippy::wildcard_imports)]
    use super::right::*;
    use kernel_core::prelude::*;

    #[device]
    pub(crate) fn step(x: u32) -> u32 {
        base(x) + 1
    }

    #[device]
    pub const LEFT: u32 = 5;
}

mod right {
    #[allow(clippy::wildcard_imports)]
    use super::left::*;
    use kernel_core::prelude::*;

    #[device]
    pub(super) fn other_step(x: u32) -> u32 {
        step(x) + base(x) + LEFT
    }

    #[device]
    pub fn base(x: u32) -> u32 {
        x * 10
    }
}

mod namesake {
    #[kernel_core::device]
    pub fn step(x: u32) -> u32 {
        x + 7
    }
}

#[test]
#[allow(unused_qualifications)]
fn paths_globs_diamonds_and_namesakes() {
    #[kernel(workgroup_size = 1)]
    fn run(x: u32, output: &mut [u32]) {
        output[0] = left::step(x);
        output[1] = crate::collecting::right::other_step(x);
        output[2] = self::namesake::step(x);
        output[3] = defined_later(x);
    }
    assert_writes(&[31, 66, 10, 33], |output| run(3, output));
}

#[device]
fn defined_later(x: u32) -> u32 {
    x + right::base(x)
}

#[test]
fn another_crate_brings_its_private_items() {
    #[kernel(workgroup_size = upstream::WIDTH)]
    fn run(output: &mut [u32]) {
        use upstream::salted;
        let i = local_index();
        output[i] = if i < 2 { renamed(1) } else { salted(2) };
    }
    assert_writes(&[2002, 2002, 2004, 2004], |output| run(output));
}

#[test]
fn items_in_function_bodies() {
    #[device]
    const SCALE: u32 = 3;
    #[device]
    struct Pair(u32, u32);
    #[device]
    fn scaled(pair: &Pair) -> u32 {
        (pair.0 + pair.1) * SCALE
    }
    #[kernel(workgroup_size = 1)]
    fn run(output: &mut [u32]) {
        const OFFSET: u32 = SCALE + 1;
        fn twice(x: u32) -> u32 {
            x * 2
        }
        output[0] = twice(scaled(&Pair(1, 2))) + OFFSET;
    }
    assert_writes(&[22], |output| run(output));
}

#[device]
fn at_least_three(x: u32) -> u32 {
    max(x, if PI > 3.0 { 3 } else { 0 })
}

#[test]
fn device_code_sees_standard_items_imported_around_it() {
    #[kernel(workgroup_size = 1)]
    fn run(mut a: u32, mut b: u32, output: &mut [u32]) {
        swap(&mut a, &mut b);
        output[0] = at_least_three(a) * 10 + b;
    }
    assert_writes(&[31], |output| run(1, 2, output));
}

#[device]
mod shapes {
    use super::right::base;
    use core::ops::Add;

    #[derive(Clone, Copy, PartialEq)]
    pub enum Turn {
        Left,
        Right = 4,
    }

    #[derive(Clone, Copy)]
    pub struct Point {
        pub x: u32,
    }

    pub trait Weight {
        fn weight(self) -> u32;
    }

    impl Weight for u32 {
        fn weight(self) -> u32 {
            private(self)
        }
    }

    impl Add for Point {
        type Output = Self;
        fn add(self, other: Self) -> Self {
            Self { x: self.x + base(other.x) }
        }
    }

    impl Point {
        pub const ONE: Self = Self { x: 1 };

        pub fn turned(self, turn: Turn) -> u32 {
            use Turn::{Left, Right};
            match turn {
                Left => self.x,
                Right => self.x + turn as u32,
            }
        }
    }

    fn private(x: u32) -> u32 {
        x + 100
    }
}

#[test]
fn a_module_brings_its_impls() {
    #[kernel(workgroup_size = 1)]
    fn run(turn: shapes::Turn, output: &mut [u32]) {
        #[allow(clippy::enum_glob_use)]
        use shapes::Turn::*;
        use shapes::{Point, Weight};
        output[0] = (Point::ONE + Point { x: 2 }).turned(turn);
        output[1] = output[0].weight() + u32::from(turn == Left);
    }
    assert_writes(&[25, 125], |output| run(shapes::Turn::Right, output));
    assert_writes(&[21, 122], |output| run(shapes::Turn::Left, output));
}

#[test]
fn a_variable_may_take_the_name_of_the_function_that_makes_it() {
    #[kernel(workgroup_size = 1)]
    fn run(kernel: u32, device: u32, r#type: u32, output: &mut [u32]) {
        let defined_later = defined_later(kernel);
        output[0] = defined_later + device * r#type;
    }
    assert_writes(&[17], |output| run(1, 2, 3, output));
}

#[test]
fn a_function_that_is_only_passed_is_found_too() {
    #[device]
    const START: u32 = 4;
    #[device]
    fn tripled(x: u32) -> u32 {
        x * 3
    }
    #[kernel(workgroup_size = 1)]
    fn alone(output: &mut [u32]) {
        output.copy_from_slice(&[1, 2].map(tripled));
    }
    #[kernel(workgroup_size = 1)]
    fn among_others(output: &mut [u32]) {
        output.copy_from_slice(&[START, at_least_three(1)].map(tripled));
    }
    assert_writes(&[3, 6], |output| alone(output));
    assert_writes(&[12, 9], |output| among_others(output));
}

#[test]
fn a_kernel_may_name_as_many_items_as_the_limit_says() {
    macro_rules! kernel_that_adds {
        ($($name:ident)*) => {
            $(#[device] const $name: u32 = 1;)*
            #[kernel(workgroup_size = 1)]
            fn run(output: &mut [u32]) {
                output.copy_from_slice(&[0 $(+ $name)*].map(at_least_three));
            }
        };
    }
    kernel_that_adds! {
        N0 N1 N2 N3 N4 N5 N6 N7 N8 N9 N10 N11 N12 N13 N14 N15 N16 N17 N18 N19 N20 N21
        N22 N23 N24 N25 N26 N27 N28 N29 N30 N31 N32 N33 N34 N35 N36 N37 N38 N39 N40 N41 N42 N43
        N44 N45 N46 N47 N48 N49 N50 N51 N52 N53 N54 N55 N56 N57 N58 N59 N60 N61 N62 N63 N64 N65
        N66 N67 N68 N69 N70 N71 N72 N73 N74 N75 N76 N77 N78 N79 N80 N81 N82 N83 N84 N85 N86 N87
        N88 N89 N90 N91 N92 N93 N94 N95 N96 N97 N98 N99 N100 N101 N102 N103 N104 N105 N106 N107 N108
    }
    assert_writes(&[109], |output| run(output));
}

#[test]
fn a_variable_is_no_item_though_it_is_called_or_in_capitals() {
    #[kernel(workgroup_size = 1)]
    #[allow(non_snake_case)]
    fn run(M: u32, output: &mut [u32]) {
        let N = M + 1;
        let scaled = |x: u32| x * N;
        for Cell in output {
            *Cell = scaled(if let K @ 1.. = M { K } else { 0 });
        }
    }
    assert_writes(&[6, 6], |output| run(2, output));
}

#[device]
mod halves {
    #[allow(clippy::wildcard_imports)]
    use super::*;

    #[allow(clippy::unnecessary_wraps)]
    pub fn defined_later<T: Copy>(x: T) -> Option<[T; 2]> {
        Some(std::array::from_fn(|_| x))
    }

    pub fn widen(x: f16) -> u32 {
        max(x.to_bits().into(), 1)
    }
}

pub(crate) use halves::widen;

#[test]
fn a_qualified_name_may_equal_one_in_the_callers_module() {
    #[kernel(workgroup_size = 1)]
    fn run(x: f16, output: &mut [u32]) {
        output.copy_from_slice(&halves::defined_later(defined_later(widen(x))).unwrap());
    }
    assert_writes(&[22, 22], |output| run(f16::from_bits(2), output));
}

/// It has enough functions for each to travel apart from the module.
#[device]
#[rustfmt::skip]
mod large {
    pub struct Grid<const N: usize>(pub u32);
    pub fn first(x: u32) -> Grid<{ 1 + 1 }> { Grid(r#loop(x)) }
    impl<const N: usize> Grid<N> { pub fn size(&self) -> u32 { only_a_method_calls_this(self.0) } }
    pub const SEED: u32 = only_a_constant_calls_this();
    const fn only_a_constant_calls_this() -> u32 { 1000 }
    fn only_a_method_calls_this(x: u32) -> u32 { x * 2 }
    fn r#loop(x: u32) -> u32 { [x].map(passed)[0] }
    fn passed(x: u32) -> u32 { x + 1 }
    pub fn second(x: u32) -> u32 { a(x) + passed(x) }
    pub fn for_the_host() -> String { String::new() }
    fn a(x: u32) -> u32 { b(x) + 1 }
    fn b(x: u32) -> u32 { c(x) + 1 }
    fn c(x: u32) -> u32 { d(x) + 1 }
    fn d(x: u32) -> u32 { e(x) + 1 }
    fn e(x: u32) -> u32 { f(x) + 1 }
    fn f(x: u32) -> u32 { g(x) + 1 }
    fn g(x: u32) -> u32 { h(x) + 1 }
    fn h(x: u32) -> u32 { i(x) + 1 }
    fn i(x: u32) -> u32 { j(x) + 1 }
    fn j(x: u32) -> u32 { x }
}

#[device]
fn through_a_large_module(x: u32) -> u32 {
    large::second(x)
}

#[test]
fn parts_of_a_large_module_come_together() {
    #[kernel(workgroup_size = 1)]
    fn run(x: u32, output: &mut [u32]) {
        output[0] = large::first(x).size() + large::SEED + through_a_large_module(x) * 10;
    }
    assert_writes(&[1168], |output| run(3, output));
    assert!(large::for_the_host().is_empty());
}
