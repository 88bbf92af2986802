// Where `f16` and `bf16` differ. `half.rs` has the rest of both.

impl f16 {
    const ONE: f16 = f16(0x3c00);
    const NEG_ONE: f16 = f16(0xbc00);
    const EPSILON: f16 = f16(0x1400);
    const MAX: f16 = f16(0x7bff);
    const MIN: f16 = f16(0xfbff);
    const MIN_POSITIVE: f16 = f16(0x0400);
    const INFINITY: f16 = f16(0x7c00);
    const NEG_INFINITY: f16 = f16(0xfc00);
    const NAN: f16 = f16(0x7e00);
    const E: f16 = f16(0x4170);
    const PI: f16 = f16(0x4248);
    const MANTISSA_DIGITS: u32 = 11;

    fn to_f32(self) -> f32 { raw_widen_f16(self.0 as u32) }
    fn from_f32(value: f32) -> f16 { f16(raw_narrow_to_f16(value) as u16) }
}

impl bf16 {
    const ONE: bf16 = bf16(0x3f80);
    const NEG_ONE: bf16 = bf16(0xbf80);
    const EPSILON: bf16 = bf16(0x3c00);
    const MAX: bf16 = bf16(0x7f7f);
    const MIN: bf16 = bf16(0xff7f);
    const MIN_POSITIVE: bf16 = bf16(0x0080);
    const INFINITY: bf16 = bf16(0x7f80);
    const NEG_INFINITY: bf16 = bf16(0xff80);
    const NAN: bf16 = bf16(0x7fc0);
    const E: bf16 = bf16(0x402e);
    const PI: bf16 = bf16(0x4049);
    const MANTISSA_DIGITS: u32 = 8;

    fn to_f32(self) -> f32 { bitcast::<u32, f32>((self.0 as u32) << 16) }
    fn from_f32(value: f32) -> bf16 { bf16(raw_narrow_to_bf16(value) as u16) }
}
