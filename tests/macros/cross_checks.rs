//! Valid code of awkward shapes, which the copies and probes that rustc checks must not turn into errors.

use crate::assert_writes;
use kernel_core::prelude::*;

#[device]
mod shapes {
    use core::ops::{Add, Mul};

    #[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
    pub struct Side<T: Copy = u32, const DOUBLED: bool = false>(pub T);

    pub struct Borrowed<'a, T>(pub &'a T);

    pub trait Area {
        const SCALE: u32 = 1;
        fn area(&self) -> u32;
        fn scaled(&self, by: impl Fn(u32) -> u32) -> u32 {
            by(self.area().pow(1)) * Self::SCALE
        }
    }

    pub trait Times<Rhs: Copy = Self> {
        fn times(self, other: Rhs) -> u32;
    }

    pub trait Grow {
        fn grow(self);
    }

    impl<const DOUBLED: bool> Area for Side<u32, DOUBLED> {
        const SCALE: u32 = if DOUBLED { 2 } else { 1 };
        fn area(&self) -> u32 {
            self.0.pow(2)
        }
        fn scaled(&self, by: impl Fn(u32) -> u32) -> u32 {
            by(self.area() + 1)
        }
    }

    impl<T: Area> Area for [T] {
        fn area(&self) -> u32 {
            self.iter().map(Area::area).sum::<u32>() + 1
        }
    }

    impl<T: Area> Area for Borrowed<'_, T> {
        fn area(&self) -> u32 {
            match self.0.area() {
                0 => 1,
                area => area,
            }
        }
    }

    impl Times for u32 {
        fn times(self, other: Self) -> u32 {
            self * other + 1
        }
    }

    impl Times<u8> for u32 {
        fn times(self, other: u8) -> u32 {
            self * Self::from(other) + 2
        }
    }

    impl Grow for &mut Side {
        fn grow(self) {
            self.0 += 1;
        }
    }

    impl Add<&Self> for Side {
        type Output = Self;
        fn add(mut self, other: &Self) -> Self::Output {
            self.grow();
            Self::Output { 0: self.0 + other.0 - 1 }
        }
    }

    impl<'a, T: Area> Mul<&'a Borrowed<'a, T>> for Side {
        type Output = u32;
        fn mul(self, other: &'a Borrowed<'a, T>) -> u32 {
            self.0 * other.area() + 1
        }
    }
}

use shapes::{Area as _, Borrowed, Grow as _, Side, Times};

#[test]
fn trait_methods_on_references_slices_and_generic_types() {
    #[kernel(workgroup_size = 1)]
    fn run(n: u32, output: &mut [u32]) {
        #![allow(clippy::op_ref)]
        let mut sides = [Side::<u32>(n), Side::default()];
        let mut grow_last = || sides[1].grow();
        grow_last();
        output[0] = sides.area() + sides[..1].area();
        output[1] = Side::<_, true>(n).scaled(|area| area + 1) + Borrowed(&sides[0]).scaled(|area| area);
        output[2] = n.times(2u8) + n.times(n);
        output[3] = (sides[0] + &sides[1]).max(sides[1]) * &Borrowed(&sides[1]);
        assert!(matches!(sides[1].area(), area if area == 1), "{{{}}} of {len}", sides.area(), len = sides.len());
    }
    assert_writes(&[21, 20, 18, 5], |output| run(3, output));
}

#[device]
mod namesakes {
    #[derive(Clone, Copy)]
    pub struct Coin;

    pub trait Face {
        fn face(self) -> u32;
    }

    impl Coin {
        #[allow(clippy::unused_self)]
        pub fn face(self) -> u32 {
            1
        }
    }

    impl Face for Coin {
        fn face(self) -> u32 {
            2
        }
    }

    pub fn hidden() -> (impl Face, Coin) {
        (Coin, Coin)
    }

    pub fn first(mut coins: impl Iterator<Item = Coin>) -> u32 {
        let Some(coin) = coins.next() else { return 0 };
        coin.face()
    }

    pub fn coins() -> impl Iterator<Item = Coin> {
        [Coin; 2].into_iter()
    }

    pub fn faces() -> [u32; 4] {
        let (hidden, shown) = hidden();
        let mut sum = 0;
        for coin in coins() {
            sum += coin.face();
        }
        [hidden.face(), shown.face(), first(coins()), sum]
    }
}

#[test]
fn a_type_has_its_own_methods_only_where_rustc_knows_it() {
    #[kernel(workgroup_size = 1)]
    fn run(output: &mut [u32]) {
        output.copy_from_slice(&namesakes::faces());
    }
    assert_eq!(namesakes::faces(), [2, 1, 1, 2]);
    assert_writes(&namesakes::faces(), |output| run(output));
}

#[device]
mod counters {
    use core::iter::Sum;
    use core::ops::DerefMut;

    pub trait Counter {
        fn count(&self) -> u32;
        fn set(&mut self, count: u32);
        fn bump(&mut self) {
            self.set(self.count() + 1);
        }
    }

    pub struct Tagged<T: ?Sized>(pub u32, pub T);

    impl<T: ?Sized> Counter for Tagged<T> {
        fn count(&self) -> u32 {
            self.0
        }
        fn set(&mut self, count: u32) {
            self.0 = count.max(self.count());
        }
    }

    impl<'a> Sum<&'a Self> for Tagged<()> {
        fn sum<I: Iterator<Item = &'a Self>>(items: I) -> Self {
            Self(items.map(|item| item.0 * 10).sum(), ())
        }
    }

    pub fn bumped(counter: &mut (impl Counter + ?Sized)) -> u32 {
        counter.bump();
        counter.count()
    }

    pub fn bumped_through<D: DerefMut<Target: Counter>>(mut pointer: D) -> u32 {
        pointer.bump();
        pointer.count()
    }
}

#[test]
fn receivers_that_may_have_no_size() {
    #[kernel(workgroup_size = 1)]
    fn run(output: &mut [u32]) {
        use counters::{Tagged, bumped, bumped_through};
        let mut counter = Tagged(5, ());
        output[0] = bumped(&mut counter);
        output[1] = bumped_through(&mut counter);
        output[2] = [counter].iter().sum::<Tagged<()>>().0;
    }
    assert_writes(&[6, 7, 70], |output| run(output));
}

#[device]
mod series {
    pub trait Series {
        type Term;

        fn terms(&self, count: u32) -> impl Iterator<Item = Self::Term>;
        fn stepper() -> impl Fn(u32) -> u32;
    }

    pub trait Mix<Other: Copy, const LOUD: bool = false>
    where
        Self::Mixed: Copy,
    {
        type Mixed;

        fn mix<T: Into<u32>>(self, other: Other, by: impl Fn(T) -> u32, seed: T) -> Self::Mixed;
    }

    #[derive(Clone)]
    pub struct Scaled<S: Series, const FACTOR: u8>(pub S);

    #[derive(Clone)]
    pub struct Mapped<F: Fn(u32) -> u32>(pub F);

    #[derive(Clone)]
    pub struct Naturals;

    pub type Doubled<S> = Scaled<S, 2>;
    pub type TermOf<S> = <S as Series>::Term;
    pub type Lanes<T, const N: usize> = [T; N];

    impl Series for Naturals {
        type Term = u32;

        fn terms(&self, count: u32) -> impl Iterator<Item = Self::Term> {
            (1..).take(count as usize)
        }

        fn stepper() -> impl Fn(u32) -> u32 {
            |term| term.pow(1) + 1
        }
    }

    impl<S: Series<Term = u32>, const FACTOR: u8> Series for Scaled<S, FACTOR> {
        type Term = u32;

        fn terms(&self, count: u32) -> impl Iterator<Item = u32> {
            self.0.terms(count + 1).map(|term| term * u32::from(FACTOR))
        }

        fn stepper() -> impl Fn(u32) -> u32 {
            S::stepper()
        }
    }

    impl Mix<&u32> for Naturals {
        type Mixed = u32;

        fn mix<T: Into<u32>>(self, other: &u32, by: impl Fn(T) -> u32, seed: T) -> Self::Mixed {
            let mixed: Self::Mixed = by(seed) + 1;
            mixed + other
        }
    }
}

#[device]
fn sum_of_doubled<S: series::Series<Term = u32> + Clone>(doubled: &series::Doubled<S>) -> series::TermOf<S> {
    use series::Series;
    doubled.clone().terms(2).sum()
}

#[test]
fn bounded_types_generic_aliases_and_awkward_trait_methods() {
    #[kernel(workgroup_size = 1)]
    fn run(x: u32, output: &mut [u32]) {
        use series::{Lanes, Mapped, Mix, Naturals, Scaled, Series};
        let mapped = Mapped(|value| value + x);
        let results: Lanes<u32, 4> = [
            sum_of_doubled(&Scaled(Naturals)),
            Naturals::stepper()(x),
            Naturals.mix(&x, |seed| seed * 2, 5u32),
            (mapped.clone().0)(1) + mapped.0(0),
        ];
        output.copy_from_slice(&results);
    }
    assert_writes(&[12, 4, 14, 7], |output| run(3, output));
}

#[device]
struct Outside(u32);

#[test]
#[allow(non_local_definitions)]
fn impls_and_constants_inside_a_body() {
    #[kernel(workgroup_size = 1)]
    fn run(x: u32, output: &mut [u32]) {
        struct Inside(u32);
        trait Halve {
            fn whole(&self) -> u32;
            fn half(&self) -> u32 {
                self.whole().div_ceil(2)
            }
        }
        impl Halve for Inside {
            fn whole(&self) -> u32 {
                self.0 + Self::SPARE
            }
        }
        impl Inside {
            const SPARE: u32 = match cubed(2) {
                0 => 1,
                other => other,
            };
        }
        impl Outside {
            fn bumped(&self) -> u32 {
                self.0 + 1
            }
        }
        const fn cubed(x: u32) -> u32 {
            x.pow(3)
        }
        output[0] = Inside(x).half() * 10 + Outside(x).bumped();
    }
    assert_writes(&[64], |output| run(3, output));
}
