// The types, traits and functions that every program may use. The generator pastes this into a module.

use core::ops::{Add, AddAssign, Mul, Neg, Range};

/// A value as 32 bits. Where it has more, a change in any one part changes them. All NaNs are alike.
pub trait Bits {
    fn bits(self) -> u32;
}
impl Bits for bool { fn bits(self) -> u32 { self as u32 } }
impl Bits for u8 { fn bits(self) -> u32 { self as u32 } }
impl Bits for i8 { fn bits(self) -> u32 { self as u32 } }
impl Bits for u16 { fn bits(self) -> u32 { self as u32 } }
impl Bits for i16 { fn bits(self) -> u32 { self as u32 } }
impl Bits for u32 { fn bits(self) -> u32 { self as u32 } }
impl Bits for i32 { fn bits(self) -> u32 { self as u32 } }
impl Bits for u64 { fn bits(self) -> u32 { (self as u32, (self as u64 >> 32) as u32).bits() } }
impl Bits for i64 { fn bits(self) -> u32 { (self as u32, (self as u64 >> 32) as u32).bits() } }
impl Bits for usize { fn bits(self) -> u32 { (self as u32, (self as u64 >> 32) as u32).bits() } }
impl Bits for isize { fn bits(self) -> u32 { (self as u32, (self as u64 >> 32) as u32).bits() } }
impl Bits for f32 { fn bits(self) -> u32 { if self.is_nan() { 1 } else { self.to_bits() } } }
impl Bits for f64 { fn bits(self) -> u32 { if self.is_nan() { 1 } else { self.to_bits().bits() } } }
impl<A: Bits, B: Bits> Bits for (A, B) { fn bits(self) -> u32 { self.0.bits() * 0x0100_0193 + self.1.bits() } }
impl<T: Bits + Copy> Bits for [T; 3] { fn bits(self) -> u32 { (self[0], (self[1], self[2])).bits() } }
impl<T: Bits> Bits for Option<T> {
    fn bits(self) -> u32 { match self { Some(value) => value.bits(), None => 0x6e6f_6e65 } }
}
impl<T: Bits, E: Bits> Bits for Result<T, E> {
    fn bits(self) -> u32 { match self { Ok(value) => value.bits(), Err(error) => (0x65_7272u32, error).bits() } }
}

/// The float with these bits, unless that is subnormal or a signalling NaN.
pub fn real(bits: u32) -> f32 {
    let value = f32::from_bits(if bits & 0x7f80_0000 == 0 { bits & 0x8000_0000 } else { bits });
    if value.is_nan() { f32::NAN } else { value }
}

/// 64 bits that are an edge case wherever the 32 are.
pub fn wide(bits: u32) -> u64 {
    let middle = match bits & 0x0001_8000 { 0 => 0, 0x0001_8000 => u32::MAX, _ => bits * 0x9e37_79b9 };
    ((bits >> 16) as u64) << 48 | (middle as u64) << 16 | (bits & 0xffff) as u64
}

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
impl<T: Bits + Copy> Weigh for Pair<T> {
    type Part = T;
    fn part(&self) -> T {
        self.1
    }
    fn weight(&self) -> u32 {
        self.0.bits() + Self::BIAS
    }
}

impl Bits for Point {
    fn bits(self) -> u32 {
        (self.x, self.y).bits()
    }
}
impl<T: Bits> Bits for Pair<T> {
    fn bits(self) -> u32 {
        (self.0, self.1).bits()
    }
}
impl Bits for Shape {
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

/// A value that is not `Copy`.
pub struct Owned<T>(pub T);

impl<T> Owned<T> {
    pub fn release(self) -> T { self.0 }
}

/// A range that notes which of its methods are called, and with what.
pub struct Spy<'a>(pub Range<u8>, pub &'a mut u32);

impl Spy<'_> {
    fn note(&mut self, call: usize) { *self.1 = *self.1 * 31 + call as u32; }
}
impl Iterator for Spy<'_> {
    type Item = u8;
    fn next(&mut self) -> Option<u8> { self.note(1); self.0.next() }
    fn size_hint(&self) -> (usize, Option<usize>) { (self.0.len(), Some(self.0.len())) }
    fn nth(&mut self, position: usize) -> Option<u8> { self.note(100 + position); self.0.nth(position) }
    fn count(mut self) -> usize { self.note(2); self.0.count() }
    fn last(mut self) -> Option<u8> { self.note(3); self.0.last() }
    fn fold<B, F: FnMut(B, u8) -> B>(mut self, initial: B, f: F) -> B { self.note(4); self.0.fold(initial, f) }
    fn find<P: FnMut(&u8) -> bool>(&mut self, accept: P) -> Option<u8> { self.note(5); self.0.find(accept) }
}
impl DoubleEndedIterator for Spy<'_> {
    fn next_back(&mut self) -> Option<u8> { self.note(6); self.0.next_back() }
    fn nth_back(&mut self, position: usize) -> Option<u8> { self.note(200 + position); self.0.nth_back(position) }
    fn rfold<B, F: FnMut(B, u8) -> B>(mut self, initial: B, f: F) -> B { self.note(7); self.0.rfold(initial, f) }
}
impl ExactSizeIterator for Spy<'_> {}
