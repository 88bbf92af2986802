//! Enums with data, and every kind of pattern.

use crate::differential::Record;
use kernel_core::prelude::*;

agree!(integers: literals_and_ranges enums discriminants arrays_and_slices references);

#[device]
const SPECIAL: u32 = 33;

#[device]
fn literals_and_ranges(a: u32, b: u32, out: &mut Record) {
    out.put(match a {
        0 | 2 => 1,
        SPECIAL => 2,
        n @ 3..8 if n > b => n,
        3..=16 => 4,
        u32::MAX => 5,
        0x8000.. => 6,
        _ => 7,
    });
    out.put(match (a as i8, b & 1 == 0) {
        (i8::MIN..=-2, true) | (-1, false) => 1,
        (..=0, _) => 2,
        (n @ (1 | 3), even) => n + even as i8,
        _ => 0,
    });
    out.put(match (a % 8) as f32 * 0.5 {
        0.0 => 1,
        0.5..2.0 => 2,
        _ => 3,
    });
    // A guard runs once for each alternative that matches.
    let mut tries = 0;
    match (a % 2, b % 2) {
        (x, 0) | (0, x)
            if {
                tries += 1 + x;
                false
            } => {}
        _ => tries += 10,
    }
    out.put(tries);
}

#[device]
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
enum Shape {
    #[default]
    Dot,
    Circle(u8),
    Frame {
        size: [u16; 2],
        filled: bool,
    },
    Inside(Option<i32>, f32),
}

#[device]
fn shape(seed: u32) -> Shape {
    match seed % 5 {
        0 => Shape::default(),
        1 => Shape::Circle(seed as u8),
        2 => Shape::Frame { size: [seed as u16, 4], filled: seed & 8 == 0 },
        _ => Shape::Inside((seed & 4 == 0).then_some(seed as i32), 1.5),
    }
}

#[device]
fn area(shape: &Shape) -> u32 {
    use Shape::*;
    match shape {
        Dot | Circle(0) => 0,
        Circle(radius) => 3 * *radius as u32,
        Frame { size: [width, height], filled: true } => *width as u32 * *height as u32,
        Frame { size, .. } => size[0] as u32,
        Inside(Some(n @ 1..), scale) => (*n as u32).wrapping_mul(*scale as u32 + 1),
        Inside(..) => 1,
    }
}

#[device]
fn enums(a: u32, b: u32, out: &mut Record) {
    let mut shapes = [shape(a), shape(b), Shape::Dot];
    out.put([shapes[0] == shapes[1], shapes[0] < shapes[1], shapes[0] >= shapes[1]]);
    match &mut shapes[(a ^ b) as usize % 3] {
        Shape::Circle(radius) => *radius /= 2,
        Shape::Frame { size, filled } => (size[1], *filled) = (9, true),
        other => *other = Shape::Circle(5),
    }
    for shape in &shapes {
        out.put(area(shape));
    }
    out.put([a as u8, 1].map(Shape::Circle).map(|circle| area(&circle)));
}

#[device]
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[repr(i8)]
enum Level {
    High = 7,
    Higher,
    Low = -2,
}

#[device]
fn discriminants(a: u32, b: u32, out: &mut Record) {
    let levels = [Level::High, Level::Higher, Level::Low];
    let (x, y) = (levels[a as usize % 3], levels[b as usize % 3]);
    out.put((x as i32, y as u8));
    out.put((x.cmp(&y), x.max(y) as i8));
}

#[device]
fn arrays_and_slices(a: u32, b: u32, out: &mut Record) {
    let mut values = [a, b, a ^ b, 4, 5];
    let [first, middle @ .., last] = values;
    out.put((first + last, middle));
    let [_, second, rest @ ..] = &mut values;
    *second += 1;
    rest[a as usize % 3] = 0;
    out.put(values);
    out.put(match &values[..b as usize % 6] {
        [] => 0,
        [only] => *only,
        [0, ..] | [.., 0] => 1,
        [x, y] => x - y,
        [x, inner @ .., y] => x + y + inner.len() as u32,
    });
}

#[device]
struct Span {
    start: u32,
    ends: (u32, u32),
}

#[device]
fn width(&Span { start, ends: (_, end) }: &Span) -> u32 {
    end - start
}

#[device]
fn references(a: u32, b: u32, out: &mut Record) {
    let mut span = Span { start: a, ends: (b, a + b) };
    let Span { ref mut start, ends: (mut copy, ref last) } = span;
    copy += last;
    *start += copy;
    out.put((width(&span), span.ends));
    let moved = Span { start: 3, ..span };
    let &&(x, _) = &&moved.ends;
    out.put(x + moved.start);
    let (mut p, mut q) = (a, b);
    let chosen = if a < b { &mut p } else { &mut q };
    *chosen += 100;
    core::mem::swap(&mut p, &mut q);
    out.put([core::mem::replace(&mut p, 1), std::mem::take(&mut q), p, q]);
}
