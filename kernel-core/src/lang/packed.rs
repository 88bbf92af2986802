//! Several small numbers in one `u32`, with the first in the lowest bits.
//!
//! The host and every device compute the same bits. To pack bytes as they are, use [`u32::from_le_bytes`].
//!
//! ```
//! use kernel_core::prelude::*;
//!
//! let pixel = packed::pack_unorm8([1.0, 0.2, -3.0, 1.0]);
//! assert_eq!(pixel, 0xff00_33ff);
//! assert_eq!(packed::extract_bits(pixel, 8, 8), 0x33);
//! assert_eq!(packed::dot_u8(pixel, 0x0001_0101), 255 + 51);
//! ```

use half::f16;

/// The low `32 / N` bits of each field, side by side.
fn join<const N: usize>(fields: [u32; N]) -> u32 {
    let width = 32 / N as u32;
    (0..).zip(fields).fold(0, |word, (position, field)| insert_bits(word, field, position * width, width))
}

/// The nearest of the steps of `1 / scale` from `low` to 1. NaN gives 0.
fn quantize(x: f32, low: f32, scale: f32) -> u32 {
    (x.clamp(low, 1.0) * scale).round_ties_even() as i32 as u32
}

/// A number of steps of `1 / scale`, as a float. It multiplies by the reciprocal, since exact division is slow on a GPU.
fn dequantize(steps: f32, scale: f32) -> f32 {
    (steps * (1.0 / scale)).max(-1.0)
}

/// Four bytes, each clamped to `0..=255`.
pub fn pack_u8(values: [u32; 4]) -> u32 {
    join(values.map(|value| value.min(255)))
}

/// Four unsigned bytes.
pub fn unpack_u8(word: u32) -> [u32; 4] {
    word.to_le_bytes().map(u32::from)
}

/// Four bytes, each clamped to `-128..=127`.
pub fn pack_i8(values: [i32; 4]) -> u32 {
    join(values.map(|value| value.clamp(-128, 127) as u32))
}

/// Four signed bytes.
pub fn unpack_i8(word: u32) -> [i32; 4] {
    word.to_le_bytes().map(|byte| i32::from(byte as i8))
}

/// Two halves, each clamped to `0..=65535`.
pub fn pack_u16(values: [u32; 2]) -> u32 {
    join(values.map(|value| value.min(65535)))
}

/// Two unsigned halves.
pub fn unpack_u16(word: u32) -> [u32; 2] {
    [word & 0xffff, word >> 16]
}

/// Two halves, each clamped to `-32768..=32767`.
pub fn pack_i16(values: [i32; 2]) -> u32 {
    join(values.map(|value| value.clamp(-32768, 32767) as u32))
}

/// Two signed halves.
pub fn unpack_i16(word: u32) -> [i32; 2] {
    unpack_u16(word).map(|half| i32::from(half as i16))
}

/// Four floats, clamped to `0.0..=1.0`, as bytes from 0 to 255. NaN gives 0, as in the other normalised forms.
pub fn pack_unorm8(values: [f32; 4]) -> u32 {
    join(values.map(|value| quantize(value, 0.0, 255.0)))
}

/// Four unsigned bytes, scaled to `0.0..=1.0`.
pub fn unpack_unorm8(word: u32) -> [f32; 4] {
    unpack_u8(word).map(|steps| dequantize(steps as f32, 255.0))
}

/// Four floats, clamped to `-1.0..=1.0`, as bytes from -127 to 127.
pub fn pack_snorm8(values: [f32; 4]) -> u32 {
    join(values.map(|value| quantize(value, -1.0, 127.0)))
}

/// Four signed bytes, scaled to `-1.0..=1.0`. Both -128 and -127 give -1.
pub fn unpack_snorm8(word: u32) -> [f32; 4] {
    unpack_i8(word).map(|steps| dequantize(steps as f32, 127.0))
}

/// Two floats, clamped to `0.0..=1.0`, as halves from 0 to 65535.
pub fn pack_unorm16(values: [f32; 2]) -> u32 {
    join(values.map(|value| quantize(value, 0.0, 65535.0)))
}

/// Two unsigned halves, scaled to `0.0..=1.0`.
pub fn unpack_unorm16(word: u32) -> [f32; 2] {
    unpack_u16(word).map(|steps| dequantize(steps as f32, 65535.0))
}

/// Two floats, clamped to `-1.0..=1.0`, as halves from -32767 to 32767.
pub fn pack_snorm16(values: [f32; 2]) -> u32 {
    join(values.map(|value| quantize(value, -1.0, 32767.0)))
}

/// Two signed halves, scaled to `-1.0..=1.0`. Both -32768 and -32767 give -1.
pub fn unpack_snorm16(word: u32) -> [f32; 2] {
    unpack_i16(word).map(|steps| dequantize(steps as f32, 32767.0))
}

/// Two floats, each rounded to the nearest `f16`.
pub fn pack_f16(values: [f32; 2]) -> u32 {
    join(values.map(|value| f16::from_f32(value).to_bits().into()))
}

/// Two `f16`.
pub fn unpack_f16(word: u32) -> [f32; 2] {
    unpack_u16(word).map(|bits| f16::from_bits(bits as u16).to_f32())
}

/// The dot product of two sets of four unsigned bytes.
pub fn dot_u8(a: u32, b: u32) -> u32 {
    unpack_u8(a).into_iter().zip(unpack_u8(b)).map(|(a, b)| a * b).sum()
}

/// The dot product of two sets of four signed bytes.
pub fn dot_i8(a: u32, b: u32) -> i32 {
    unpack_i8(a).into_iter().zip(unpack_i8(b)).map(|(a, b)| a * b).sum()
}

/// The `count` lowest bits set.
fn mask(count: u32) -> u32 {
    !u32::MAX.unbounded_shl(count)
}

/// The `count` bits of `word` from bit `offset` up. A field stops at the end of the word.
pub fn extract_bits(word: u32, offset: u32, count: u32) -> u32 {
    word.unbounded_shr(offset) & mask(count)
}

/// As [`extract_bits`], with the field's highest bit as its sign. An empty field is 0.
pub fn extract_signed_bits(word: u32, offset: u32, count: u32) -> i32 {
    let spare = 32 - count.min(32u32.saturating_sub(offset));
    (word.unbounded_shr(offset).unbounded_shl(spare) as i32).unbounded_shr(spare)
}

/// `word` with the `count` bits from bit `offset` up replaced by the lowest bits of `field`.
pub fn insert_bits(word: u32, field: u32, offset: u32, count: u32) -> u32 {
    let mask = mask(count).unbounded_shl(offset);
    word & !mask | field.unbounded_shl(offset) & mask
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn normalised_values_reach_both_ends_and_survive_a_round_trip() {
        assert_eq!(unpack_unorm8(0xff00_00ff), [1.0, 0.0, 0.0, 1.0]);
        assert_eq!(unpack_snorm8(0x8081_007f), [1.0, 0.0, -1.0, -1.0]);
        assert_eq!(unpack_unorm16(0xffff), [1.0, 0.0]);
        assert_eq!(unpack_snorm16(0x8001_7fff), [1.0, -1.0]);
        for word in 0..=0xffff {
            assert_eq!(pack_unorm8(unpack_unorm8(word)), word);
            assert_eq!(pack_unorm16(unpack_unorm16(word)), word);
            assert_eq!(pack_snorm16(unpack_snorm16(word)), if word == 0x8000 { 0x8001 } else { word });
        }
        assert_eq!(pack_snorm8([f32::NAN, -9.0, 9.0, 0.5]), 0x407f_8100);
    }

    #[test]
    fn integers_are_clamped() {
        assert_eq!(pack_u8([1, 256, 3, u32::MAX]), 0xff03_ff01);
        assert_eq!(unpack_i8(pack_i8([-1, 200, -200, 5])), [-1, 127, -128, 5]);
        assert_eq!(unpack_i16(pack_i16([-40_000, 40_000])), [-32768, 32767]);
        assert_eq!(dot_i8(0x0000_80ff, 0x0000_8002), 128 * 128 - 2);
    }

    #[test]
    fn fields_stop_at_the_end_of_the_word() {
        assert_eq!(extract_bits(0xabcd_1234, 24, 99), 0xab);
        assert_eq!(extract_bits(0xabcd_1234, 32, 4), 0);
        assert_eq!(extract_signed_bits(0xabcd_1234, 28, 8), -6);
        assert_eq!(extract_signed_bits(u32::MAX, 3, 0), 0);
        assert_eq!(insert_bits(0xabcd_1234, 0xf00, 28, 12), 0x0bcd_1234);
        assert_eq!(insert_bits(1, 7, 0, 32), 7);
    }
}
