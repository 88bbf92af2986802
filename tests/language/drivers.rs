//! What the emitter writes differently because a driver gets it wrong. Only hardware shows the faults themselves.

use crate::differential::{Record, float, wide};
use kernel_core::prelude::*;

agree!(integers: long_division long_division_by_constants double_division double_roots hidden_constants other_operations);
agree!(floats: floats_to_longs floats_to_doubles choices_keep_nan);

/// Code that NVIDIA's driver 580 gets wrong, or fails to compile, in a shader that holds certain other operations.
#[device]
fn bystanders(a: u32, b: u32, out: &mut Record) {
    out.put(u16::from_be_bytes((a as u16).to_le_bytes()).wrapping_neg());
    out.put((u64::from(b) << 48).checked_sub(a.into()).map_or(0, |difference| difference >> 32));
    let x = b as i32;
    let order = if x < 1 { -1 } else { (x > 1) as i32 };
    let order = if x > 1 { x } else { order };
    let order = if (a < b) & (order == 0) { 1 } else { order };
    out.put(if order == 1 { 296_954_231 } else { 7u32 });
}

/// 64 bits with no pattern to them.
#[device]
fn scrambled(a: u32, b: u32, round: u32) -> u64 {
    let mixed = (u64::from(a) << 32 | u64::from(b)).wrapping_add(round.into()).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (mixed ^ mixed >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9)
}

#[device]
fn long_division(a: u32, b: u32, out: &mut Record) {
    bystanders(a, b, out);
    for bits in 0..64 {
        let (x, y) = (scrambled(a, b, bits), (scrambled(b, a, bits + 64) >> bits).max(1));
        // The estimates have the least room just at and below a multiple.
        let multiple = x - x % y;
        let unsigned = [x, multiple, multiple.wrapping_sub(1), u64::MAX, wide(a)].map(|x| (x / y, x % y));
        out.put((unsigned, [(x as i64).checked_div(y as i64), (x as i64).checked_rem((y as i64).wrapping_neg())]));
    }
}

#[device]
fn long_division_by_constants(a: u32, b: u32, out: &mut Record) {
    bystanders(a, b, out);
    for x in [wide(a), scrambled(a, b, 0), u64::MAX - u64::from(b)] {
        out.put([x / 3, x / 7, x % 10, x / 4096, x % 1_000_000_007, x / 0x1_0000_0001, x % ((1 << 61) - 1)]);
        out.put([x / (1 << 63), x / ((1 << 63) + 1), x % 0xffff_ffff_0000_0001, x / u64::MAX, 1000 / (x | 1)]);
        let x = x as i64;
        out.put([x / 2, x % 8, x / -7, x % -641, x / i64::MAX, x / i64::MIN, x.wrapping_div(-1)]);
    }
}

#[device]
fn floats_to_longs(a: u32, b: u32, out: &mut Record) {
    bystanders(a, b, out);
    let (single, double) = (float(a), f64::from(float(a)) * (1.0 + f64::from(b) / 4294967296.0));
    // Cut to 32 bits, the result wraps. It does not saturate again.
    out.put((single as u64 as u32, single as i64 as i32));
    for scale in [1.0f32, 65536.0, 4294967296.0, 1.1529215e18] {
        out.put(((single * scale) as u64, (single * scale) as i64));
        out.put(((double * f64::from(scale)) as u64, (double * f64::from(scale)) as i64));
    }
}

#[device]
fn floats_to_doubles(a: u32, b: u32, out: &mut Record) {
    bystanders(a, b, out);
    out.put([f64::from(float(a)), f64::from(f32::from_bits(a & 1 << 31 | 1 << 23 | b >> 9))]);
}

/// Any `f64` but a subnormal, which a device may take for zero.
#[device]
fn double(bits: u64) -> f64 {
    f64::from_bits(if bits << 1 >> 53 == 0 { bits & 1 << 63 } else { bits })
}

#[device]
fn double_division(a: u32, b: u32, out: &mut Record) {
    bystanders(a, b, out);
    let unusual = [0.0, -0.0, f64::INFINITY, f64::NEG_INFINITY, f64::NAN, f64::MAX, f64::MIN_POSITIVE, 1.0];
    let [x, y] = [a, b].map(|bits| unusual[bits as usize % 8]);
    out.put([x / y, x / 3.0, 3.0 / y, double(wide(a)) / double(wide(b)), f64::from(a) / f64::from(b)]);
    for round in 0..100 {
        let (x, y) = (double(scrambled(a, b, round)), double(scrambled(b, a, round + 100)));
        // A divisor whose bits are nearly all set leaves a quotient closest to a tie.
        let awkward = f64::from_bits(2f64.to_bits() - 1 - u64::from(round));
        out.put([
            x / y,
            y / awkward,
            awkward.recip(),
            x / 10.0,
            f64::from(a >> 8) * f64::from(round) / f64::from(round),
        ]);
    }
}

#[device]
fn double_roots(a: u32, b: u32, out: &mut Record) {
    bystanders(a, b, out);
    out.put([double(wide(a)), f64::from(float(a)), f64::from(b >> 6) * f64::from(b >> 6)].map(f64::sqrt));
    for round in 0..100 {
        let near_power = f64::from_bits(f64::from(1 << (a % 3)).to_bits() + u64::from(round) - 50);
        out.put([double(scrambled(a, b, round) >> 1).sqrt(), near_power.sqrt()]);
    }
}

/// Operands that a driver can see to be constant, though our own optimiser cannot.
#[device]
fn hidden_constants(a: u32, _b: u32, out: &mut Record) {
    let hidden = |constant: u32| f64::from(a ^ (a ^ constant));
    out.put([2, 3, 5, 6, 7, 8, 10, 11].map(|n| hidden(n).sqrt()));
    out.put([3, 5, 7, 9, 11, 13, 49, 103].map(|n| [hidden(n).recip(), hidden(17) / hidden(n), hidden(n) / 10.0]));
}

/// The rest of what a driver may have to build from several instructions.
#[device]
fn other_operations(a: u32, b: u32, out: &mut Record) {
    bystanders(a, b, out);
    let (long, x) = (wide(a), f64::from(b as i32) * 0.375);
    out.put((long.wrapping_mul(wide(b)), (long << b, long as i64 >> b)));
    out.put(((long >> 40) as f32, (long as i64 >> 11) as f64));
    out.put([x.floor(), x.round_ties_even(), x.mul_add(2.0, 1.0), x % 7.0]);
    out.put((x as u32, (x as i32, (x as i32 >> 8) as f64 as f32)));
    out.put((a.checked_div(b), (a as i32).checked_rem(b as i32)));
    out.put((packed::dot_u8(a, b), fast::to_f16(f32::from(a as u8))));
    let y = f32::from(b as u8) / 256.0 + 0.25;
    out.near(y.exp() + y.ln() + y.sin() + y.atan() + y.powf(y) + y.sqrt(), 64.0, 1e-5);
}

#[device]
fn choices_keep_nan(a: u32, b: u32, out: &mut Record) {
    let (x, y) = (float(a), float(b));
    out.put(if x < 0.0 { 0.0 } else { x });
    out.put(if x < y { y } else { x });
    out.put(if x <= y { x } else { y });
    out.put(if x < 0.0 {
        0.0
    } else if x > 1.0 {
        1.0
    } else {
        x
    });
    let mut largest = x;
    for turn in 0..=b % 3 {
        let candidate = float(b ^ turn << 30);
        if candidate > largest {
            largest = candidate;
        }
    }
    out.put(largest);
}

mod assembler {
    use crate::differential::Record;
    use kernel_core::prelude::*;

    agree!(integers: widened_and_shifted both_and_either);

    /// NVIDIA's assembler extended the sign of the `u32`.
    #[device]
    fn widened_and_shifted(a: u32, b: u32, out: &mut Record) {
        out.put((i64::from(b) << 3) + i64::from(a as i8));
        out.put(((i64::from(a) << 4) + i64::from(b & 255)).clamp(2, 90));
        out.put(((a as i32 as u64) << 3).wrapping_add(b.into()));
    }

    /// It fused the `&` with the `|`, and then took one for the other.
    #[device]
    fn both_and_either(a: u32, b: u32, out: &mut Record) {
        let (x, y, z) = (b & 1 == 0, b & 4 == 0, a & 4 == 0);
        let (with_z, both, either) = (z & x, x & y, x | y);
        out.put((either, (if x { with_z } else { y }, if x { both } else { y })));
    }
}
