// `kernel_core::fast`.

#[rust(crate::fast::min)]
fn fast_min(a: f32, b: f32) -> f32 { raw_min(a, b) }
#[rust(crate::fast::max)]
fn fast_max(a: f32, b: f32) -> f32 { raw_max(a, b) }
#[rust(crate::fast::clamp)]
fn fast_clamp(x: f32, low: f32, high: f32) -> f32 { raw_min(raw_max(x, low), high) }
#[rust(crate::fast::round)]
fn fast_round(x: f32) -> f32 { raw_round_ties_even(x) }
#[rust(crate::fast::to_u32)]
fn fast_to_u32(x: f32) -> u32 { raw_convert::<f32, u32>(x) }
#[rust(crate::fast::to_i32)]
fn fast_to_i32(x: f32) -> i32 { raw_convert::<f32, i32>(x) }
#[rust(crate::fast::to_f16)]
fn fast_to_f16(x: f32) -> f16 { f16(raw_float_to_half(x) as u16) }
#[rust(crate::fast::from_f16)]
fn fast_from_f16(x: f16) -> f32 { raw_half_to_float(x.0 as u32) }
#[rust(crate::fast::divide)]
fn fast_divide(a: f32, b: f32) -> f32 { raw_fast_divide(a, b) }
#[rust(crate::fast::sqrt)]
fn fast_sqrt(x: f32) -> f32 { raw_fast_sqrt(x) }
#[rust(crate::fast::exp2)]
fn fast_exp2(x: f32) -> f32 { raw_exp2(x) }
#[rust(crate::fast::log2)]
fn fast_log2(x: f32) -> f32 { raw_log2(x) }
#[rust(crate::fast::sin)]
fn fast_sin(x: f32) -> f32 { raw_sin(x) }
#[rust(crate::fast::cos)]
fn fast_cos(x: f32) -> f32 { raw_cos(x) }
#[rust(crate::fast::inverse_sqrt)]
fn fast_inverse_sqrt(x: f32) -> f32 { raw_inverse_sqrt(x) }
#[rust(crate::fast::powf)]
fn fast_powf(base: f32, exponent: f32) -> f32 { raw_pow(base, exponent) }
