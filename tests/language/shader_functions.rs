//! `packed` and `fast` give on a device what they give on the host.

use crate::differential::{Record, float};
use kernel_core::prelude::*;

agree!(integers: packed_integers bit_fields);
agree!(floats: packed_floats fast_functions);

#[device]
fn packed_integers(a: u32, b: u32, out: &mut Record) {
    let (x, y) = (a as i32, b as i32);
    out.put([packed::pack_u8([a, b, a >> 24, 7]), packed::pack_i8([x, y, x >> 24, -7])]);
    out.put([packed::pack_u16([a, b]), packed::pack_i16([x, y])]);
    out.put((packed::unpack_u8(a), packed::unpack_i8(a)));
    out.put((packed::unpack_u16(a), packed::unpack_i16(a)));
    out.put((packed::unpack_unorm8(a), packed::unpack_snorm8(a)));
    out.put((packed::unpack_unorm16(a), packed::unpack_snorm16(a)));
    out.put(packed::unpack_f16(a));
    out.put((packed::dot_u8(a, b), packed::dot_i8(a, b)));
}

#[device]
fn bit_fields(a: u32, b: u32, out: &mut Record) {
    let word = (a ^ b).wrapping_mul(0x9e37_79b9) ^ 0x8421_1248;
    out.put(packed::extract_bits(word, a, b));
    out.put(packed::extract_signed_bits(word, a, b));
    out.put(packed::insert_bits(word, !word >> 3, a, b));
}

#[device]
fn packed_floats(a: u32, b: u32, out: &mut Record) {
    let (x, y) = (float(a), float(b));
    out.put([packed::pack_unorm8([x, y, -x, 0.5]), packed::pack_snorm8([x, y, -x, 0.5])]);
    out.put([packed::pack_unorm16([x, y]), packed::pack_snorm16([x, y])]);
    if !x.is_nan() && !y.is_nan() {
        out.put(packed::pack_f16([x, y]));
    }
}

#[device]
fn fast_functions(a: u32, b: u32, out: &mut Record) {
    let (x, y) = (float(a), float(b));
    if !(x.is_normal() && y.is_normal()) {
        return;
    }
    out.put([fast::min(x, y), fast::max(x, y), fast::clamp(x, -1.0, 2.0), fast::round(x)]);
    out.near(fast::inverse_sqrt(x.abs()), 3.0, 0.0);
    if (1e-4..6e4).contains(&x.abs()) {
        out.put((fast::to_i32(x), fast::to_u32(x.abs())));
        out.near(fast::to_f16(x).to_f32(), 8192.0, 0.0);
        out.put(fast::from_f16(f16::from_f32(x)));
        out.near(fast::powf(x.abs(), 1.5), 100.0, 0.0);
    }
}
