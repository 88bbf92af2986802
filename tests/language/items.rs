//! Methods, traits, generics, and items inside bodies.

use crate::differential::Record;
use kernel_core::prelude::*;

agree!(integers: methods_and_operators traits derives inner_items newtypes
    names_that_the_library_also_has);

#[device]
mod geometry {
    use core::ops::{Add, AddAssign, Index, IndexMut, Mul, Neg, Not, Shl};

    #[derive(Clone, Copy, Default, PartialEq)]
    pub struct Point<T> {
        pub x: T,
        pub y: T,
    }

    pub type Pixel = Point<i32>;

    impl<T: Copy> Point<T> {
        pub const fn new(x: T, y: T) -> Self {
            Self { x, y }
        }

        pub fn convert<U: From<T>>(&self) -> Point<U> {
            Point { x: self.x.into(), y: U::from(self.y) }
        }

        pub fn flip(&mut self) -> &mut Self {
            (self.x, self.y) = (self.y, self.x);
            self
        }
    }

    impl Pixel {
        pub const UNIT: Self = Self::new(1, -1);
    }

    impl<T: Add<Output = T>> Add for Point<T> {
        type Output = Self;
        fn add(self, other: Self) -> Self {
            Point { x: self.x + other.x, y: self.y + other.y }
        }
    }
    impl AddAssign<i32> for Pixel {
        fn add_assign(&mut self, amount: i32) {
            self.x += amount;
        }
    }
    impl Mul<i32> for Pixel {
        type Output = Pixel;
        fn mul(self, scale: i32) -> Pixel {
            Pixel::new(self.x * scale, self.y * scale)
        }
    }
    impl Mul for Pixel {
        type Output = i32;
        fn mul(self, other: Pixel) -> i32 {
            self.x * other.x + self.y * other.y
        }
    }
    impl Mul<Pixel> for i32 {
        type Output = Pixel;
        fn mul(self, point: Pixel) -> Pixel {
            point * (self + 1)
        }
    }
    impl Neg for &Pixel {
        type Output = Pixel;
        fn neg(self) -> Pixel {
            *self * -1
        }
    }
    impl Not for Pixel {
        type Output = bool;
        fn not(self) -> bool {
            self.x == 0
        }
    }
    impl Shl<u32> for Pixel {
        type Output = i32;
        fn shl(self, amount: u32) -> i32 {
            self.y << amount
        }
    }

    pub struct Table<const ROWS: usize, const COLUMNS: usize>(pub [[u32; COLUMNS]; ROWS]);

    impl<const ROWS: usize, const COLUMNS: usize> Index<(u32, u32)> for Table<ROWS, COLUMNS> {
        type Output = u32;
        fn index(&self, (row, column): (u32, u32)) -> &u32 {
            &self.0[row as usize % ROWS][column as usize % COLUMNS]
        }
    }
    impl<const ROWS: usize, const COLUMNS: usize> IndexMut<(u32, u32)> for Table<ROWS, COLUMNS> {
        fn index_mut(&mut self, (row, column): (u32, u32)) -> &mut u32 {
            &mut self.0[row as usize % ROWS][column as usize % COLUMNS]
        }
    }
}

#[device]
fn methods_and_operators(a: u32, b: u32, out: &mut Record) {
    use geometry::{Pixel, Point, Table};
    let mut p: Pixel = Point::new(a as i8, b as i8).convert();
    p.flip().flip().flip().x += 1;
    p += 4;
    let q = -&(p + Pixel::UNIT * 3) + 2 * p + Pixel::default();
    out.put([q.x, q.y, p * q, q << b]);
    out.put([!p, p == q]);
    let mut table = Table([[1; 3]; 2]);
    table[(a, b)] = 7;
    table[(b, a)] += table[(0, 0)];
    out.put(table.0);
}

#[device]
mod algebra {
    use core::marker::PhantomData;

    pub trait Monoid {
        type Value: Copy;
        const IDENTITY: Self::Value;
        const NAME: u32 = 7;
        fn combine(a: Self::Value, b: Self::Value) -> Self::Value;
        fn reduce(values: &[Self::Value]) -> Self::Value {
            values.iter().fold(Self::IDENTITY, |total, &value| Self::combine(total, value))
        }
    }

    pub trait Group: Monoid {
        fn invert(value: Self::Value) -> Self::Value;
    }

    pub struct Sum;
    impl Monoid for Sum {
        type Value = u32;
        const IDENTITY: u32 = 0;
        fn combine(a: u32, b: u32) -> u32 {
            a + b
        }
    }
    impl Group for Sum {
        fn invert(value: u32) -> u32 {
            value.wrapping_neg()
        }
    }

    pub struct Greatest;
    impl Monoid for Greatest {
        type Value = i8;
        const IDENTITY: i8 = i8::MIN;
        const NAME: u32 = 8;
        fn combine(a: i8, b: i8) -> i8 {
            a.max(b)
        }
    }

    pub struct Both<A, B>(PhantomData<(A, B)>);
    impl<A: Monoid, B: Monoid> Monoid for Both<A, B> {
        type Value = (A::Value, B::Value);
        const IDENTITY: Self::Value = (A::IDENTITY, B::IDENTITY);
        const NAME: u32 = A::NAME * 10 + B::NAME;
        fn combine(a: Self::Value, b: Self::Value) -> Self::Value {
            (A::combine(a.0, b.0), <B as Monoid>::combine(a.1, b.1))
        }
    }

    pub fn difference<G: Group>(a: G::Value, b: G::Value) -> G::Value {
        G::combine(a, G::invert(b))
    }
}

#[device]
fn traits(a: u32, b: u32, out: &mut Record) {
    use algebra::{Both, Greatest, Monoid, Sum};
    type Pair = Both<Sum, Greatest>;
    out.put(Pair::reduce(&[(a, b as i8), (b, a as i8), (1, -3)]));
    out.put((Pair::NAME, algebra::difference::<Sum>(a, b)));
}

#[device]
mod versions {
    use core::cmp::Ordering;

    /// Its `Clone`, `Default` and comparisons are not the derived ones.
    pub struct Odd(pub u32);
    impl Clone for Odd {
        fn clone(&self) -> Self {
            Odd(self.0 + 2)
        }
    }
    impl Default for Odd {
        fn default() -> Self {
            Odd(1)
        }
    }
    impl PartialEq for Odd {
        fn eq(&self, other: &Self) -> bool {
            self.0 % 4 == other.0 % 4
        }
    }
    impl PartialOrd for Odd {
        fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
            (other.0 % 4).partial_cmp(&(self.0 % 4))
        }
    }

    #[derive(Clone, Default, PartialEq, PartialOrd)]
    pub struct Version {
        pub major: [Odd; 2],
        pub minor: (f32, Option<u8>),
    }
}

#[device]
fn derives(a: u32, b: u32, out: &mut Record) {
    use versions::{Odd, Version};
    let make = |n: u32| Version { major: [Odd(n), Odd(n / 4)], minor: ([0.0, f32::NAN][n as usize / 16 % 2], None) };
    let (x, y) = (make(a), make(b));
    out.put([x == y, x != y, x < y, x <= y, x > y, x >= y]);
    out.put(x.partial_cmp(&y));
    out.put((x.clone().major[1].0, Version::default().major[0].0));
}

#[device]
const PRIMES: [u32; 5] = [2, 3, 5, 7, 11];

#[device]
const fn squares<const N: usize>() -> [u32; N] {
    let mut table = [0; N];
    let mut i = 0;
    while i < N {
        table[i] = (i * i) as u32;
        i += 1;
    }
    table
}

#[device]
fn inner_items(a: u32, b: u32, out: &mut Record) {
    use core::mem::swap as exchange;
    const LEN: usize = PRIMES.len() + 1;
    const SQUARES: [u32; LEN] = squares();
    struct Meters(u32);
    fn longer(length: Meters) -> Meters {
        Meters(length.0 + LEN as u32)
    }
    let (mut x, mut y) = (SQUARES[a as usize % LEN], PRIMES[b as usize % 5]);
    exchange(&mut x, &mut y);
    out.put([longer(Meters(x)).0, y, const { 3 * 4 }]);
}

#[device]
mod lookalikes {
    pub trait Measure: Copy {
        fn min(self, other: Self) -> Self;
        fn abs(self) -> Self;
        fn index(self) -> u32;
    }

    impl Measure for u32 {
        fn min(self, other: u32) -> u32 {
            self ^ other
        }
        fn abs(self) -> u32 {
            self + 1
        }
        fn index(self) -> u32 {
            self + 2
        }
    }

    impl Measure for f32 {
        fn min(self, other: f32) -> f32 {
            self + other
        }
        fn abs(self) -> f32 {
            -self
        }
        fn index(self) -> u32 {
            3
        }
    }

    /// Here the bound chooses the methods, though `f32` has its own.
    pub fn through_the_bound<T: Measure>(x: T, y: T) -> T {
        x.min(y).abs()
    }

    pub struct Countdown(pub u32);

    impl Countdown {
        pub fn drive(&self) -> u32 {
            self.0
        }
        pub fn next(&self) -> u32 {
            77
        }
    }

    impl Iterator for Countdown {
        type Item = u32;
        fn next(&mut self) -> Option<u32> {
            self.0 = self.0.checked_sub(1)?;
            Some(self.0)
        }
    }
}

#[device]
fn names_that_the_library_also_has(a: u32, b: u32, out: &mut Record) {
    use lookalikes::{Countdown, Measure, through_the_bound};
    let x = (a % 9) as f32;
    out.put((through_the_bound(a, b), through_the_bound(x, 2.0)));
    out.put(([a.abs(), a.index()], [x.abs(), x.min(2.0), Measure::abs(x + 1.0)]));
    let countdown = Countdown(a % 5);
    out.put((countdown.drive(), countdown.next()));
    for n in countdown {
        out.put(n);
    }
    out.put(Countdown(b % 7).map(|n| n * 2).skip(1).sum::<u32>());
}

#[device]
mod wrappers {
    use core::ops::{Deref, DerefMut};

    pub struct Counted<T> {
        pub inner: T,
        pub writes: u32,
    }

    impl<T> Deref for Counted<T> {
        type Target = T;
        fn deref(&self) -> &T {
            &self.inner
        }
    }
    impl<T> DerefMut for Counted<T> {
        fn deref_mut(&mut self) -> &mut T {
            self.writes += 1;
            &mut self.inner
        }
    }

    pub struct Row(pub [u32; 2]);

    impl<'a> IntoIterator for &'a Row {
        type Item = &'a u32;
        type IntoIter = core::slice::Iter<'a, u32>;
        fn into_iter(self) -> Self::IntoIter {
            self.0.iter()
        }
    }
    impl<'a> IntoIterator for &'a mut Row {
        type Item = &'a mut u32;
        type IntoIter = core::slice::IterMut<'a, u32>;
        fn into_iter(self) -> Self::IntoIter {
            self.0[1..].iter_mut()
        }
    }

    pub fn clear_first(values: &mut [u32; 3]) {
        ::core::mem::take(&mut values[0]);
    }

    pub fn total(values: impl AsRef<[u32]>) -> u32 {
        values.as_ref().iter().fold(0, |total, x| total + x)
    }
}

#[device]
fn newtypes(a: u32, b: u32, out: &mut Record) {
    use wrappers::{Counted, Row, clear_first, total};
    let mut cells = Counted { inner: [a, b, 3], writes: 0 };
    cells[b as usize % 3] += cells[0];
    cells.reverse();
    clear_first(&mut cells);
    out.put((*cells, [cells.writes, cells.len() as u32, total(&cells[1..]), total([a, 1])]));
    let mut row = Counted { inner: Row([a, b]), writes: 0 };
    row.0[0] ^= 5;
    for cell in &mut *row {
        *cell += 1;
    }
    for cell in &*row {
        out.put((cell, row.writes));
    }
}

mod pending_types {
    use crate::differential::Record;
    use kernel_core::prelude::*;

    agree!(integers: ranks);

    #[device]
    mod ranked {
        pub struct Holder<V>(pub V);
        pub trait Preferred {
            fn rank(&self) -> u32 {
                1
            }
        }
        pub trait Fallback {
            fn rank(&self) -> u32 {
                2
            }
        }
        impl<V: Clone + Ord> Preferred for Holder<V> {}
        impl<V> Fallback for &Holder<V> {}
    }

    /// When the method is looked for, the type inside the `Option` is not known yet.
    #[device]
    fn ranks(a: u32, b: u32, out: &mut Record) {
        use ranked::{Fallback, Holder, Preferred};
        out.put((&Holder([a; 3].get(b as usize % 5).copied())).rank());
        out.put((&Holder(Some(7))).rank());
        out.put((&Holder(Some(a as f32))).rank());
    }
}
