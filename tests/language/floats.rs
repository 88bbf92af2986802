//! `f32`, `f64` and `f16`. `tests/floats` has the elementary functions, and whole expressions.

use crate::differential::{Record, float, wide};
use kernel_core::prelude::*;

agree!(floats: single double whole_powers half_conversion);
agree!(integers: half_arithmetic constants);

macro_rules! exact_methods {
    ($name:ident, $float:ident) => {
        #[device]
        fn $name(x: $float, y: $float, out: &mut Record) {
            out.put(x + y);
            out.put(x - y);
            out.put(x * y);
            out.put(x % y);
            out.put(x.rem_euclid(y));
            out.put([-x, x.abs(), x.copysign(y), x.signum()]);
            out.put([x == y, x != y, x < y, x <= y, x > y, x >= y]);
            out.put([!(x < y), !(x >= y)]);
            out.put((x.partial_cmp(&y), x.total_cmp(&y)));
            out.put([x.is_nan(), x.is_finite(), x.is_infinite(), x.is_normal(), x.is_subnormal()]);
            out.put([x.is_sign_negative(), x.is_sign_positive()]);
            // Rust lets these give either of two zeros.
            if x != 0.0 || y != 0.0 {
                out.put([x.min(y), x.max(y)]);
            }
            out.put([x.max(1.0), x.min(-1.0), (2.0 as $float).min(x), (2.0 as $float).max(x)]);
            out.put(x.clamp(-1.0, 2.5));
            out.put(x.floor());
            out.put(x.ceil());
            out.put(x.trunc());
            out.put(x.round());
            out.put(x.round_ties_even());
            out.put(x.fract());
            out.put([x.next_up(), x.next_down()]);
            out.put((x as u32, x as i32));
            out.put((x as u64, x as i64));
            out.put(((x as u8, x as i8), (x as u16, x as i16)));
            out.put($float::from_be_bytes(x.to_be_bytes()));
        }
    };
}
exact_methods!(exact_single, f32);
exact_methods!(exact_double, f64);

#[device]
fn single(a: u32, b: u32, out: &mut Record) {
    let (x, y) = (float(a), float(b));
    exact_single(x, y, out);
    out.put([x / y, x.recip(), x.sqrt(), x.to_degrees(), x.to_radians()]);
    if x.abs() < 1e10 && y.abs() < 1e10 {
        out.put(x.midpoint(y));
        out.near(x.mul_add(y, 1.0), 1.0, (x * y).abs() * f32::EPSILON);
    }
    let (whole, divisor) = ((a % 201) as f32 - 100.25, (b % 8) as f32 - 3.5);
    out.put(whole.div_euclid(divisor));
}

#[device]
fn double(a: u32, b: u32, out: &mut Record) {
    // A conversion need not keep a NaN's sign, which `copysign` and `total_cmp` would show.
    let nan = |bits: u32| f64::from_bits(u64::from(bits & 1 << 31 | 0x7ff8_0000) << 32);
    let widen = |bits, scale| if float(bits).is_nan() { nan(bits) } else { f64::from(float(bits)) * scale };
    exact_double(widen(a, 1.000000001), widen(b, 1.0), out);
    let (x, y) = (f64::from_bits(wide(a) | 1 << 52), f64::from_bits(wide(b) | 1 << 52));
    out.put(x % y);
    out.put(((f64::from(a) + 0.5) * 4096.0).div_euclid(if b & 1 == 0 { 4.0 } else { -1048576.0 }));
    out.put((f64::from(a % 1000) - 500.25).div_euclid(f64::from(b % 7) - 3.5));
    let z = float(a).abs().min(1e30) as f64;
    out.put(((z + 1.0).sqrt() / 3.0) as f32);
}

#[device]
fn whole_powers(a: u32, b: u32, out: &mut Record) {
    let x = float(a);
    out.put([x.powi(2), x.powi(0)]);
    if !(x.abs() > 1e4 || x.abs() < 1e-4) || !x.is_normal() {
        out.put(x.powi((b % 15) as i32 - 7));
    }
}

#[device]
fn constants(a: u32, _b: u32, out: &mut Record) {
    use core::f32::consts;
    out.put([f32::MAX, f32::MIN, f32::MIN_POSITIVE, f32::EPSILON, f32::INFINITY, f32::NEG_INFINITY, f32::NAN]);
    out.put([f64::MAX, f64::MIN, f64::MIN_POSITIVE, f64::EPSILON, f64::INFINITY, f64::NEG_INFINITY, f64::NAN]);
    out.put([consts::PI, consts::TAU, consts::E, consts::SQRT_2, consts::FRAC_1_SQRT_2, consts::FRAC_PI_2]);
    out.put([consts::FRAC_PI_3, consts::FRAC_PI_4, consts::FRAC_PI_6, consts::FRAC_PI_8, consts::FRAC_1_PI]);
    out.put([consts::FRAC_2_PI, consts::FRAC_2_SQRT_PI, consts::LN_2, consts::LN_10, consts::LOG2_E]);
    out.put([consts::LOG2_10, consts::LOG10_E, consts::LOG10_2]);
    out.put([core::f64::consts::PI, std::f64::consts::FRAC_PI_3, std::f64::consts::FRAC_1_SQRT_2]);
    out.put([f16::ZERO, f16::NEG_ZERO, f16::ONE, f16::NEG_ONE, f16::MAX, f16::MIN, f16::EPSILON, f16::PI, f16::E]);
    out.put([f16::MIN_POSITIVE, f16::MIN_POSITIVE_SUBNORMAL, f16::INFINITY, f16::NEG_INFINITY, f16::NAN]);
    // A literal is rounded once, to its own type.
    out.put(((a % 4) as f32 + 16777217.000000001, 16777217.0f64 as u32));
}

#[device]
fn half_conversion(a: u32, b: u32, out: &mut Record) {
    out.put(f16::from_f32(float(a)));
    // Near the ties between neighbours, subnormal ones too.
    let tie = (b & 0x8000_0000) | ((100 + b % 44) << 23) | (a & 0x007f_f000);
    out.put([tie - 1, tie, tie + 1].map(|bits| f16::from_f32(f32::from_bits(bits))));
    let half = f16::from_bits((a ^ b >> 13) as u16);
    out.put((half.to_f32(), half.to_f64()));
    out.put((f32::from(half), f16::from(a as u8)));
}

#[device]
fn half_arithmetic(a: u32, b: u32, out: &mut Record) {
    let (x, y) = (f16::from_bits(a as u16), f16::from_bits(b as u16));
    out.put([x + y, x - y, x * y, x / y, x % y, -x]);
    out.put([x == y, x != y, x < y, x <= y, x > y, x >= y]);
    out.put((x.partial_cmp(&y), x.total_cmp(&y)));
    out.put([x.is_nan(), x.is_finite(), x.is_infinite(), x.is_normal(), x.is_sign_negative()]);
    out.put([x.min(y), x.max(y), x.signum(), x.copysign(y), x.clamp(f16::NEG_ONE, f16::ONE)]);
    let mut z = x;
    z += y;
    z *= y;
    z -= x;
    out.put(z);
    out.put(([x, y].iter().sum::<f16>(), [x, y].into_iter().product::<f16>()));
}
