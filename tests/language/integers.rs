//! Every operator, cast and method of every integer type.

use crate::differential::{Record, float, wide};
use kernel_core::prelude::*;

macro_rules! any_integer {
    ($int:ident) => {
        #[device]
        fn operands(a: u32, b: u32) -> ($int, $int) {
            if $int::BITS == 64 { (wide(a) as $int, wide(b) as $int) } else { (a as $int, b as $int) }
        }

        #[device]
        fn operators_and_casts(a: u32, b: u32, out: &mut Record) {
            let (x, y) = operands(a, b);
            out.put([x + y, x - y, x * y, x & y, x | y, x ^ y, !x]);
            out.put([x << b, x >> b, x << y, x >> (b as i8)]);
            out.put([x == y, x != y, x < y, x <= y, x > y, x >= y]);
            out.put((x.cmp(&y), x.partial_cmp(&y)));
            out.put([x.min(y), x.max(y), x.clamp(3, 100), &x + &y, $int::MIN, $int::MAX, $int::default()]);
            let mut z = x;
            z += y;
            z *= 3;
            z ^= x;
            z <<= 1;
            z -= y;
            z >>= 2u8;
            z |= 4;
            z &= !1;
            z /= 3;
            z %= 101;
            out.put(z);
            out.put(((x as u8, x as i8), (x as u16, x as i16)));
            out.put(((x as u32, x as i32), (x as u64, x as i64)));
            out.put([float(a) as $int, (a as i32 as f32 * 0.5) as $int, (x < y) as $int, (b as f64 * -1.5) as $int]);
            out.near(x as f32, 1.0, 0.0);
            out.put((u8::try_from(x).ok(), i16::try_from(x).ok()));
            out.put((u32::try_from(x).ok(), i64::try_from(x).ok()));
            let converted: Result<i32, _> = x.try_into();
            out.put((converted.is_ok(), $int::from(x > y)));
        }

        #[device]
        fn overflow_families(a: u32, b: u32, out: &mut Record) {
            let (x, y) = operands(a, b);
            out.put([x.wrapping_add(y), x.wrapping_sub(y), x.wrapping_mul(y), x.wrapping_neg()]);
            out.put([x.wrapping_shl(b), x.wrapping_shr(b), x.unbounded_shl(b), x.unbounded_shr(b)]);
            out.put([x.overflowing_add(y), x.overflowing_sub(y), x.overflowing_neg()]);
            out.put([x.overflowing_mul(y), x.overflowing_shl(b), x.overflowing_shr(b)]);
            out.put([x.checked_add(y), x.checked_sub(y), x.checked_mul(y), x.checked_neg()]);
            out.put([x.checked_shl(b), x.checked_shr(b), x.checked_div(y), x.checked_rem(y)]);
            out.put([x.checked_div_euclid(y), x.checked_rem_euclid(y)]);
            out.put([x.saturating_add(y), x.saturating_sub(y), x.saturating_mul(y)]);
            out.put((x.checked_pow(b % 70), x.overflowing_pow(b)));
            out.put([x.saturating_pow(b % 70), x.wrapping_pow(b), x.pow(3)]);
            if y != 0 {
                out.put([x.wrapping_div(y), x.wrapping_rem(y), x.saturating_div(y)]);
                out.put([x.overflowing_div(y), x.overflowing_rem(y)]);
                out.put([x.overflowing_div_euclid(y), x.overflowing_rem_euclid(y)]);
            }
            if x.checked_div(y).is_some() {
                out.put([x / y, x % y, x.div_euclid(y), x.rem_euclid(y)]);
            }
        }

        #[device]
        fn bits_and_roots(a: u32, b: u32, out: &mut Record) {
            let (x, y) = operands(a, b);
            out.put([x.count_ones(), x.count_zeros(), x.leading_zeros(), x.trailing_zeros()]);
            out.put([x.leading_ones(), x.trailing_ones(), $int::BITS]);
            out.put([x.reverse_bits(), x.swap_bytes(), x.rotate_left(b), x.rotate_right(b)]);
            out.put([x.to_be(), x.to_le(), $int::from_be(y), $int::from_le(y)]);
            out.put([x.to_le_bytes(), x.to_be_bytes(), x.to_ne_bytes()]);
            out.put([$int::from_be_bytes(x.to_le_bytes()), $int::from_le_bytes(y.to_ne_bytes())]);
            out.put((x.abs_diff(y), x.midpoint(y)));
            out.put(x.checked_ilog2());
            if x > 0 {
                out.put(([x.ilog2(), x.ilog10(), x.ilog(y.max(2))], x.isqrt()));
            }
        }
    };
}

macro_rules! unsigned {
    ($($module:ident: $int:ident $signed:ident;)*) => {$(mod $module {
        use super::*;
        any_integer!($int);
        agree!(integers: operators_and_casts overflow_families bits_and_roots unsigned_methods);

        #[device]
        fn unsigned_methods(a: u32, b: u32, out: &mut Record) {
            let (x, y) = operands(a, b);
            let offset: $signed = y.cast_signed();
            out.put([x.is_power_of_two(), x.is_multiple_of(y)]);
            out.put([x.checked_next_power_of_two(), x.checked_next_multiple_of(y)]);
            out.put([x.checked_add_signed(offset), x.checked_sub_signed(offset)]);
            out.put([x.overflowing_add_signed(offset), x.overflowing_sub_signed(offset)]);
            out.put([x.wrapping_add_signed(offset), x.saturating_add_signed(offset)]);
            out.put([x.wrapping_sub_signed(offset), x.saturating_sub_signed(offset), x.next_power_of_two()]);
            out.put([x.carrying_add(y, a & 2 == 0), x.borrowing_sub(y, a & 2 == 0)]);
            out.put(x.carrying_mul(y, !x));
            if y != 0 {
                out.put([x.div_ceil(y), x.next_multiple_of(y)]);
            }
        }
    })*};
}

macro_rules! signed {
    ($($module:ident: $int:ident $unsigned:ident;)*) => {$(mod $module {
        use super::*;
        any_integer!($int);
        agree!(integers: operators_and_casts overflow_families bits_and_roots signed_methods);

        #[device]
        fn signed_methods(a: u32, b: u32, out: &mut Record) {
            let (x, y) = operands(a, b);
            let offset: $unsigned = y.cast_unsigned();
            out.put([-x, x.abs(), x.wrapping_abs(), x.saturating_abs(), x.saturating_neg(), x.signum()]);
            out.put((x.unsigned_abs(), (x.checked_abs(), x.overflowing_abs())));
            out.put([x.is_positive(), x.is_negative()]);
            out.put([x.checked_add_unsigned(offset), x.checked_sub_unsigned(offset)]);
            out.put([x.overflowing_add_unsigned(offset), x.overflowing_sub_unsigned(offset)]);
            out.put([x.wrapping_add_unsigned(offset), x.saturating_add_unsigned(offset)]);
            out.put([x.wrapping_sub_unsigned(offset), x.saturating_sub_unsigned(offset)]);
        }
    })*};
}

unsigned! { of_u8: u8 i8; of_u16: u16 i16; of_u32: u32 i32; of_u64: u64 i64; of_usize: usize isize; }
signed! { of_i8: i8 u8; of_i16: i16 u16; of_i32: i32 u32; of_i64: i64 u64; of_isize: isize usize; }

agree!(integers: conversions booleans wrapping_and_ascii);

#[device]
fn conversions(a: u32, b: u32, out: &mut Record) {
    let (byte, short) = (a as u8, b as i16);
    out.put((u32::from(byte), i64::from(short)));
    out.put((f32::from(short), f64::from(a)));
    let (word, long, real): (i32, u64, f32) = (short.into(), a.into(), byte.into());
    out.put((word, (long, real)));
    out.put((usize::from(byte), f32::from(a < b)));
    out.put([byte, 9].map(u32::from));
    out.put([u16::from_be_bytes((a as u16).to_le_bytes()) % 5, u16::from_be_bytes((b as u16).to_le_bytes())]);
    out.put([b'a' + byte % 26, 0b1010, 0o17, 0x_f0]);
}

#[device]
fn booleans(a: u32, b: u32, out: &mut Record) {
    let (p, mut q) = (a & 1 == 1, b & 1 == 1);
    out.put([p & q, p | q, p ^ q, !p, p == q, p != q, p < q, p <= q, p > q, p >= q, p.max(q), bool::default()]);
    q ^= p;
    q |= a > b;
    q &= a != 7;
    out.put((p.cmp(&q), (p.then_some(a), q.then(|| b))));
}

#[device]
fn wrapping_and_ascii(a: u32, b: u32, out: &mut Record) {
    use core::num::Wrapping;
    let (x, mut y) = (Wrapping(a as i32), Wrapping(b as i32 | 1));
    out.put([x + y, x - y, x * y, x / y, x % y, x & y | !x ^ -y, x << b as usize >> 3].map(|z| z.0));
    y *= x;
    y += 7;
    y >>= 2;
    out.put((y.0, x < y));
    let c = (a + b) as u8;
    out.put([c.is_ascii(), c.is_ascii_digit(), c.is_ascii_lowercase(), c.is_ascii_uppercase()]);
    out.put([c.is_ascii_alphabetic(), c.is_ascii_alphanumeric(), c.is_ascii_hexdigit(), c.is_ascii_whitespace()]);
    out.put([c.to_ascii_lowercase(), c.to_ascii_uppercase()]);
}

/// On CUDA these are multiplications, whose form depends on the divisor.
mod constant_divisors {
    use crate::differential::Record;
    use kernel_core::prelude::*;

    agree!(integers: quotients);

    #[device]
    fn quotients(a: u32, b: u32, out: &mut Record) {
        let long = u64::from(a) << 32 | u64::from(b);
        out.put([3, 7, 10, 641, 0x8000_0001, u32::MAX].map(|divisor| (a / divisor, a % divisor)));
        out.put(
            [2, 7, -7, -1, -8, i32::MAX, i32::MIN].map(|it| ((a as i32).wrapping_div(it), (a as i32).wrapping_rem(it))),
        );
        out.put([3, 7, 1_000_000_007, 1 << 63 | 1, u64::MAX].map(|divisor| (long / divisor, long % divisor)));
        let long = long as i64;
        out.put([4, 7, -10, -1, i64::MAX, i64::MIN].map(|it| (long.wrapping_div(it), long.wrapping_rem(it))));
    }
}
