//! Closures, and functions as values.

use crate::differential::Record;
use kernel_core::prelude::*;

agree!(integers: captures as_arguments as_results);

#[device]
fn captures(a: u32, b: u32, out: &mut Record) {
    let mut total = a;
    let mut add = |x| {
        total += x;
        total
    };
    out.put([add(b), add(1)]);
    let frozen = move || total;
    let mut counter = move || {
        total += 1;
        total
    };
    total *= 2;
    out.put([counter(), counter(), frozen(), total]);
    let mut twin = counter;
    out.put([twin(), twin(), counter()]);

    let mut pair = (a, [b, 0]);
    let mut bump = || pair.1[a as usize % 2] += 1;
    pair.0 += 5;
    bump();
    out.put(pair);

    let clamp = |x: u32| -> u32 {
        if x > 100 {
            return 100;
        }
        let scale = |y| y * b;
        scale(x)
    };
    out.put(clamp(a));
}

#[device]
fn twice(f: impl Fn(u32) -> u32, x: u32) -> u32 {
    f(f(x))
}

#[device]
fn repeat<F>(count: u32, mut body: F)
where
    F: FnMut(u32),
{
    for turn in 0..count {
        body(turn);
    }
}

#[device]
fn consume<T>(f: impl FnOnce() -> T) -> T {
    f()
}

#[device]
fn triple(x: u32) -> u32 {
    3 * x
}

#[device]
fn as_arguments(a: u32, b: u32, out: &mut Record) {
    out.put([twice(|x| x ^ x >> 3 ^ b, a), twice(triple, a), twice(u32::swap_bytes, a)]);
    let square = |x| x * x;
    out.put(twice(&square, a) + twice(square, b));
    let mut log = 1;
    let mut note = |turn| log = log * 7 + turn;
    repeat(a % 5, &mut note);
    repeat(b % 3, note);
    out.put(consume(|| (log, Some(a))));
    out.put([a, b].map(Some));
    out.put([a, b, 3].into_iter().fold(0, u32::max));
    out.put([a, b, 3].into_iter().fold(0, core::ops::Add::add));
}

#[device]
fn adder(amount: u32) -> impl Fn(u32) -> u32 {
    move |x| x + amount
}

#[device]
fn evens(end: u32) -> impl Iterator<Item = u32> {
    (0..end).filter(|n| n % 2 == 0)
}

#[device]
struct Filter<F> {
    keep: F,
}

#[device]
fn as_results(a: u32, b: u32, out: &mut Record) {
    out.put(twice(adder(a), b));
    out.put(evens(a % 9).sum::<u32>());
    let filter = Filter { keep: |x: u32| x > b };
    out.put((filter.keep)(a));
}
