// `core::f32::consts` and `core::f64::consts`.

#[rust(core::f32::consts::PI)]
const F32_PI: f32 = 3.141592653589793;
#[rust(core::f32::consts::TAU)]
const F32_TAU: f32 = 6.283185307179586;
#[rust(core::f32::consts::E)]
const F32_E: f32 = 2.718281828459045;
#[rust(core::f32::consts::SQRT_2)]
const F32_SQRT_2: f32 = 1.4142135623730951;
#[rust(core::f32::consts::FRAC_1_SQRT_2)]
const F32_FRAC_1_SQRT_2: f32 = 0.7071067811865476;
#[rust(core::f32::consts::FRAC_PI_2)]
const F32_FRAC_PI_2: f32 = 1.5707963267948966;
#[rust(core::f32::consts::FRAC_PI_3)]
const F32_FRAC_PI_3: f32 = 1.0471975511965979;
#[rust(core::f32::consts::FRAC_PI_4)]
const F32_FRAC_PI_4: f32 = 0.7853981633974483;
#[rust(core::f32::consts::FRAC_PI_6)]
const F32_FRAC_PI_6: f32 = 0.5235987755982989;
#[rust(core::f32::consts::FRAC_PI_8)]
const F32_FRAC_PI_8: f32 = 0.39269908169872414;
#[rust(core::f32::consts::FRAC_1_PI)]
const F32_FRAC_1_PI: f32 = 0.3183098861837907;
#[rust(core::f32::consts::FRAC_2_PI)]
const F32_FRAC_2_PI: f32 = 0.6366197723675814;
#[rust(core::f32::consts::FRAC_2_SQRT_PI)]
const F32_FRAC_2_SQRT_PI: f32 = 1.1283791670955126;
#[rust(core::f32::consts::LN_2)]
const F32_LN_2: f32 = 0.6931471805599453;
#[rust(core::f32::consts::LN_10)]
const F32_LN_10: f32 = 2.302585092994046;
#[rust(core::f32::consts::LOG2_E)]
const F32_LOG2_E: f32 = 1.4426950408889634;
#[rust(core::f32::consts::LOG2_10)]
const F32_LOG2_10: f32 = 3.321928094887362;
#[rust(core::f32::consts::LOG10_E)]
const F32_LOG10_E: f32 = 0.4342944819032518;
#[rust(core::f32::consts::LOG10_2)]
const F32_LOG10_2: f32 = 0.3010299956639812;

#[rust(core::f64::consts::PI)]
const F64_PI: f64 = 3.141592653589793;
#[rust(core::f64::consts::TAU)]
const F64_TAU: f64 = 6.283185307179586;
#[rust(core::f64::consts::E)]
const F64_E: f64 = 2.718281828459045;
#[rust(core::f64::consts::SQRT_2)]
const F64_SQRT_2: f64 = 1.4142135623730951;
#[rust(core::f64::consts::FRAC_1_SQRT_2)]
const F64_FRAC_1_SQRT_2: f64 = 0.7071067811865476;
#[rust(core::f64::consts::FRAC_PI_2)]
const F64_FRAC_PI_2: f64 = 1.5707963267948966;
#[rust(core::f64::consts::FRAC_PI_3)]
const F64_FRAC_PI_3: f64 = 1.0471975511965979;
#[rust(core::f64::consts::FRAC_PI_4)]
const F64_FRAC_PI_4: f64 = 0.7853981633974483;
#[rust(core::f64::consts::FRAC_PI_6)]
const F64_FRAC_PI_6: f64 = 0.5235987755982989;
#[rust(core::f64::consts::FRAC_PI_8)]
const F64_FRAC_PI_8: f64 = 0.39269908169872414;
#[rust(core::f64::consts::FRAC_1_PI)]
const F64_FRAC_1_PI: f64 = 0.3183098861837907;
#[rust(core::f64::consts::FRAC_2_PI)]
const F64_FRAC_2_PI: f64 = 0.6366197723675814;
#[rust(core::f64::consts::FRAC_2_SQRT_PI)]
const F64_FRAC_2_SQRT_PI: f64 = 1.1283791670955126;
#[rust(core::f64::consts::LN_2)]
const F64_LN_2: f64 = 0.6931471805599453;
#[rust(core::f64::consts::LN_10)]
const F64_LN_10: f64 = 2.302585092994046;
#[rust(core::f64::consts::LOG2_E)]
const F64_LOG2_E: f64 = 1.4426950408889634;
#[rust(core::f64::consts::LOG2_10)]
const F64_LOG2_10: f64 = 3.321928094887362;
#[rust(core::f64::consts::LOG10_E)]
const F64_LOG10_E: f64 = 0.4342944819032518;
#[rust(core::f64::consts::LOG10_2)]
const F64_LOG10_2: f64 = 0.3010299956639812;
