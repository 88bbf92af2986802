// `kernel_core::packed`.

fn join_bytes(a: u32, b: u32, c: u32, d: u32) -> u32 { (a & 0xff) | ((b & 0xff) << 8) | ((c & 0xff) << 16) | (d << 24) }
fn join_halves(low: u32, high: u32) -> u32 { (low & 0xffff) | (high << 16) }

fn quantize(x: f32, low: f32, scale: f32) -> u32 {
    let steps = raw_round_ties_even(raw_min(raw_max(x, low), 1.0) * scale);
    select(x.is_nan(), 0, raw_convert::<f32, i32>(steps) as u32)
}

fn low_bits(count: u32) -> u32 { !u32::MAX.unbounded_shl(count) }

#[rust(crate::packed::pack_u8)]
fn packed_pack_u8(values: [u32; 4]) -> u32 {
    let fields = values.map(|value: u32| raw_min(value, 255));
    join_bytes(fields[0], fields[1], fields[2], fields[3])
}
#[rust(crate::packed::unpack_u8)]
fn packed_unpack_u8(word: u32) -> [u32; 4] { [word & 0xff, (word >> 8) & 0xff, (word >> 16) & 0xff, word >> 24] }
#[rust(crate::packed::pack_i8)]
fn packed_pack_i8(values: [i32; 4]) -> u32 {
    let fields = values.map(|value: i32| value.clamp(-128, 127) as u32);
    join_bytes(fields[0], fields[1], fields[2], fields[3])
}
#[rust(crate::packed::unpack_i8)]
fn packed_unpack_i8(word: u32) -> [i32; 4] {
    [word as i8 as i32, (word >> 8) as i8 as i32, (word >> 16) as i8 as i32, word as i32 >> 24]
}
#[rust(crate::packed::pack_u16)]
fn packed_pack_u16(values: [u32; 2]) -> u32 { join_halves(raw_min(values[0], 65535), raw_min(values[1], 65535)) }
#[rust(crate::packed::unpack_u16)]
fn packed_unpack_u16(word: u32) -> [u32; 2] { [word & 0xffff, word >> 16] }
#[rust(crate::packed::pack_i16)]
fn packed_pack_i16(values: [i32; 2]) -> u32 {
    let fields = values.map(|value: i32| value.clamp(-32768, 32767) as u32);
    join_halves(fields[0], fields[1])
}
#[rust(crate::packed::unpack_i16)]
fn packed_unpack_i16(word: u32) -> [i32; 2] { [word as i16 as i32, word as i32 >> 16] }
#[rust(crate::packed::pack_unorm8)]
fn packed_pack_unorm8(values: [f32; 4]) -> u32 {
    let fields = values.map(|value: f32| quantize(value, 0.0, 255.0));
    join_bytes(fields[0], fields[1], fields[2], fields[3])
}
#[rust(crate::packed::unpack_unorm8)]
fn packed_unpack_unorm8(word: u32) -> [f32; 4] { packed_unpack_u8(word).map(|steps: u32| steps as f32 * (1.0 / 255.0)) }
#[rust(crate::packed::pack_snorm8)]
fn packed_pack_snorm8(values: [f32; 4]) -> u32 {
    let fields = values.map(|value: f32| quantize(value, -1.0, 127.0));
    join_bytes(fields[0], fields[1], fields[2], fields[3])
}
#[rust(crate::packed::unpack_snorm8)]
fn packed_unpack_snorm8(word: u32) -> [f32; 4] {
    packed_unpack_i8(word).map(|steps: i32| raw_max(steps as f32 * (1.0 / 127.0), -1.0))
}
#[rust(crate::packed::pack_unorm16)]
fn packed_pack_unorm16(values: [f32; 2]) -> u32 {
    let fields = values.map(|value: f32| quantize(value, 0.0, 65535.0));
    join_halves(fields[0], fields[1])
}
#[rust(crate::packed::unpack_unorm16)]
fn packed_unpack_unorm16(word: u32) -> [f32; 2] {
    packed_unpack_u16(word).map(|steps: u32| steps as f32 * (1.0 / 65535.0))
}
#[rust(crate::packed::pack_snorm16)]
fn packed_pack_snorm16(values: [f32; 2]) -> u32 {
    let fields = values.map(|value: f32| quantize(value, -1.0, 32767.0));
    join_halves(fields[0], fields[1])
}
#[rust(crate::packed::unpack_snorm16)]
fn packed_unpack_snorm16(word: u32) -> [f32; 2] {
    packed_unpack_i16(word).map(|steps: i32| raw_max(steps as f32 * (1.0 / 32767.0), -1.0))
}
#[rust(crate::packed::pack_f16)]
fn packed_pack_f16(values: [f32; 2]) -> u32 {
    join_halves(f16::from_f32(values[0]).0 as u32, f16::from_f32(values[1]).0 as u32)
}
#[rust(crate::packed::unpack_f16)]
fn packed_unpack_f16(word: u32) -> [f32; 2] { [f16(word as u16).to_f32(), f16((word >> 16) as u16).to_f32()] }
#[rust(crate::packed::dot_u8)]
fn packed_dot_u8(a: u32, b: u32) -> u32 { raw_dot_u8(a, b) }
#[rust(crate::packed::dot_i8)]
fn packed_dot_i8(a: u32, b: u32) -> i32 { raw_dot_i8(a as i32, b as i32) }
#[rust(crate::packed::extract_bits)]
fn packed_extract_bits(word: u32, offset: u32, count: u32) -> u32 { word.unbounded_shr(offset) & low_bits(count) }
#[rust(crate::packed::extract_signed_bits)]
fn packed_extract_signed_bits(word: u32, offset: u32, count: u32) -> i32 {
    let spare = 32 - raw_min(count, 32u32.saturating_sub(offset));
    (word.unbounded_shr(offset).unbounded_shl(spare) as i32).unbounded_shr(spare)
}
#[rust(crate::packed::insert_bits)]
fn packed_insert_bits(word: u32, field: u32, offset: u32, count: u32) -> u32 {
    let mask = low_bits(count).unbounded_shl(offset);
    (word & !mask) | (field.unbounded_shl(offset) & mask)
}
