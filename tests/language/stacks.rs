//! Local arrays that are used as stacks are zeroed lazily, and must still read as zeros wherever nothing was written.

use crate::differential::Record;
use kernel_core::prelude::*;

agree!(integers: gaps refilled structs narrow_and_wide);

#[device]
fn gaps(a: u32, b: u32, out: &mut Record) {
    let (mut stack, mut top) = ([0u32; 48], 0);
    for step in 0..a % 13 {
        match b >> (2 * step) & 3 {
            0 => top += 3,
            1 if top > 0 => top -= 1,
            _ => top += 1,
        }
        stack[top] += step + 1;
    }
    out.put([stack[top], stack[top + 1], stack[b as usize % 48], stack[a as usize % 48], stack[0], stack[47]]);
    out.put((0..b as usize % 49).fold(0u32, |hash, at| hash.wrapping_mul(31) + stack[at]));
}

#[device]
fn refilled(a: u32, b: u32, out: &mut Record) {
    let mut hash = 0u32;
    for round in 0..2 + b % 3 {
        let (mut stack, mut top) = ([0.0f32; 40], 0);
        for step in 0..(a >> (5 * round)) % 19 {
            stack[top] = -((step + round) as f32);
            top = if b >> step & 1 == 0 { top + 1 } else { top + 2 };
        }
        hash = (0..36).fold(hash, |hash, at| hash.wrapping_mul(31) ^ stack[at + a as usize % 5].to_bits());
    }
    out.put(hash);
}

#[device]
fn structs(a: u32, b: u32, out: &mut Record) {
    let (mut stack, mut top) = ([[0u32; 3]; 16], 0);
    for step in 0..a % 16 {
        if b >> step & 1 == 0 {
            stack[top] = [step, a, b];
        } else {
            stack[top][1] = !step;
        }
        top += 1;
    }
    out.put([stack[b as usize % 16], stack[top.max(1) - 1], stack[top]]);
}

#[device]
fn narrow_and_wide(a: u32, b: u32, out: &mut Record) {
    let (mut bytes, mut longs, mut top) = ([0u8; 200], [0u64; 32], 1);
    for step in 0..a % 10 {
        bytes[5 * top] = !(step as u8);
        longs[top] = u64::MAX - u64::from(b);
        top += 3;
    }
    out.put([bytes[b as usize % 200], bytes[5 * top - 1], bytes[5 * top.max(3) - 15], bytes[a as usize % 8]]);
    out.put([longs[b as usize % 32], longs[top], longs[top.max(3) - 3], longs[a as usize % 4]]);
}
