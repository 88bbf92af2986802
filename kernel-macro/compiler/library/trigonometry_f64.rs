// The trigonometric functions of `f64` and their inverses, each within 4 ULP over its whole range.

impl f64 {
    fn sin(self) -> f64 { self.sin_cos().0 }
    fn cos(self) -> f64 { self.sin_cos().1 }
    fn sin_cos(self) -> (f64, f64) {
        let (quadrant, r) = reduced_angle_f64(self);
        let (sine, cosine, is_odd) = (small_sine(r), small_cosine(r), quadrant & 1 == 1);
        (
            negated_by_f64(select(is_odd, cosine, sine), (quadrant << 30) ^ high_word(self.to_bits())),
            negated_by_f64(select(is_odd, sine, cosine), (quadrant + 1) << 30),
        )
    }
    fn tan(self) -> f64 {
        let (sine, cosine) = self.sin_cos();
        sine / cosine
    }

    fn asin(self) -> f64 {
        let angle = reduced_arcsine_f64(self);
        select(raw_abs(self) > 0.5, right_angle_minus_f64(2.0 * angle), angle).copysign(self)
    }
    fn acos(self) -> f64 {
        let angle = reduced_arcsine_f64(self);
        let steep = select(self < 0.0, right_angle_minus_f64(angle), angle);
        select(raw_abs(self) > 0.5, 2.0 * steep, right_angle_minus_f64(angle.copysign(self)))
    }
    fn atan(self) -> f64 { self.atan2(1.0) }
    fn atan2(self, x: f64) -> f64 {
        let (rise, run) = (self.__magnitude_bits(), x.__magnitude_bits());
        let (small, large) = (select(rise > run, run, rise), select(rise > run, rise, run));
        let quotient = f64::from_bits(small) / f64::from_bits(large);
        let octant = small_arctangent_f64(select(small == 0, 0.0, select(small == large, 1.0, quotient)));
        let quadrant = select(rise > run, right_angle_minus_f64(octant), octant);
        let angle = select(x.is_sign_negative(), 2.0 * right_angle_minus_f64(0.5 * quadrant), quadrant);
        select(large > 0x7ff0_0000_0000_0000, f64::NAN, angle.copysign(self))
    }
}

// `π/2` as a double-double.
const RIGHT_ANGLE: (f64, f64) = (1.5707963267948966, 6.123233995736766e-17);

// `-x` if the top bit of `sign` is set, and else `x`.
fn negated_by_f64(x: f64, sign: u32) -> f64 { f64::from_bits(x.to_bits() ^ (((sign & 0x8000_0000) as u64) << 32)) }

fn right_angle_minus_f64(angle: f64) -> f64 { (RIGHT_ANGLE.0 - angle) + RIGHT_ANGLE.1 }

// These two take a double-double within about `π/4` of zero.
fn small_sine(r: (f64, f64)) -> f64 {
    let z = r.0 * r.0;
    let tail = polynomial(z, [
        -7.586584848459799e-13, 1.605852971266686e-10, -2.5052106220409384e-8, 2.7557319219304477e-6,
        -0.0001984126984126502, 0.008333333333333331, -0.16666666666666666,
    ]);
    r.0 + (r.0 * z).mul_add(tail, r.1)
}

fn small_cosine(r: (f64, f64)) -> f64 {
    let z = r.0 * r.0;
    let tail = polynomial(z, [
        -1.1382468815765352e-11, 2.087614399539826e-9, -2.755731726081361e-7, 2.4801587298744625e-5,
        -0.0013888888888887382, 0.041666666666666664,
    ]);
    1.0 + z.mul_add(-0.5, (z * z).mul_add(tail, -r.0 * r.1))
}

// `n` and `r`, where `|x| = n π/2 + r` and `r` is within about `π/4` of zero. Only the low two bits of `n` count.
fn reduced_angle_f64(x: f64) -> (u32, (f64, f64)) {
    let size = f64::from_bits(x.__magnitude_bits());
    if size <= 1.6e6 {
        // `n` has 20 bits, and the first three parts of `π/2` have 33, so those products are exact.
        let n = nearest_whole(size * F64_FRAC_2_PI);
        let first = two_sum(n.mul_add(-1.5707963267341256, size), n * -6.077100506303966e-11);
        let second = two_sum(first.0, n * -2.0222662487111665e-21);
        (raw_convert::<f64, u32>(n), fast_two_sum(second.0, n.mul_add(-8.4784276603689e-32, first.1 + second.1)))
    } else {
        let (n, r) = reduced_huge_angle_f64(x.__magnitude_bits());
        (n, (select(x.is_finite(), r.0, f64::NAN), r.1))
    }
}

// Payne and Hanek's reduction: the significand is multiplied by just those 192 bits of `2/π` that bear on the fraction.
fn reduced_huge_angle_f64(bits: u64) -> (u32, (f64, f64)) {
    let (significand, start) = ((bits & 0x000f_ffff_ffff_ffff) | 0x0010_0000_0000_0000, (high_word(bits) >> 20) - 1013);
    let (word, shift) = (start >> 6, start & 63);
    let (first, second) = (two_over_pi(word), two_over_pi(word + 1));
    let (third, fourth) = (two_over_pi(word + 2), two_over_pi(word + 3));
    let window = |upper: u64, lower: u64, by: u32| (upper << by) | ((lower >> 1) >> (63 - by));

    // The product counts quadrants, with two bits before the point and 126 after it.
    let from_below = high_product(significand, window(third, fourth, shift));
    let (low, carry) = significand.carrying_mul(window(second, third, shift), from_below);
    let high = significand * window(first, second, shift) + carry;
    let quadrant = (high + 0x2000_0000_0000_0000) >> 62;
    let high = high - (quadrant << 62);
    let sign = ((high as i64) >> 63) as u64;
    // No `f64` is so near a multiple of `π/2` that the fraction's leading bit lies past the high word.
    let zeros = ((high ^ sign) | 1).leading_zeros();
    let leading = window(high ^ sign, low ^ sign, zeros);
    let fraction = two_sum(high_word(leading) as f64 * 4294967296.0, low_word(leading) as f64);
    let scale = negated_by_f64(power_of_two_f64(-62 - zeros as i32), sign as u32);
    (quadrant as u32, double_double_product(fraction, (RIGHT_ANGLE.0 * scale, RIGHT_ANGLE.1 * scale)))
}

// The bits of `2/π`, after a word of zeros. A table would need memory in every invocation.
fn two_over_pi(word: u32) -> u64 {
    match word {
        1 => 0xa2f9_836e_4e44_1529, 2 => 0xfc27_57d1_f534_ddc0, 3 => 0xdb62_9599_3c43_9041,
        4 => 0xfe51_63ab_debb_c561, 5 => 0xb724_6e3a_424d_d2e0, 6 => 0x0649_2eea_09d1_921c,
        7 => 0xfe1d_eb1c_b129_a73e, 8 => 0xe882_35f5_2ebb_4484, 9 => 0xe99c_7026_b45f_7e41,
        10 => 0x3991_d639_8353_39f4, 11 => 0x9c84_5f8b_bdf9_283b, 12 => 0x1ff8_97ff_de05_980f,
        13 => 0xef2f_118b_5a0a_6d1f, 14 => 0x6d36_7ecf_27cb_09b7, 15 => 0x4f46_3f66_9e5f_ea2d,
        16 => 0x7527_bac7_ebe5_f17b, 17 => 0x3d07_39f7_8a52_92ea, 18 => 0x6bfb_5fb1_1f8d_5d08,
        19 => 0x5603_3046_fc7b_6bab,
        _ => 0,
    }
}

// The arcsine of `|x|` up to a half. Past that it is the arcsine of `sqrt((1 - |x|) / 2)`, which is half of `acos |x|`.
fn reduced_arcsine_f64(x: f64) -> f64 {
    let size = raw_abs(x);
    let z = select(size > 0.5, 0.5 - 0.5 * size, size * size);
    let t = select(size > 0.5, raw_sqrt(z), size);
    let tail = polynomial(z, [
        0.028757851367421566, -0.014851887071247204, 0.01740087944269402, 0.005457506718640358, 0.01032281435018578,
        0.011479177415184906, 0.013971212973552933, 0.017352392720869973, 0.02237217294214989, 0.030381944138531247,
        0.04464285714635543, 0.07499999999998433, 0.16666666666666669,
    ]);
    (t * z).mul_add(tail, t)
}

// For `t` from 0 to 1. Past a half, the angle is measured from `π/4`.
fn small_arctangent_f64(t: f64) -> f64 {
    let u = select(t > 0.5, (t - 1.0) / (t + 1.0), t);
    let tail = polynomial(u * u, [
        -0.009215792047089858, 0.025006503566489507, -0.03806653672057366, 0.04628024868570153,
        -0.05240099507994713, 0.05879578429582425, -0.06666435677235948, 0.07692294712540285, -0.09090908620322523,
        0.11111111100917376, -0.14285714285599188, 0.19999999999999488, -0.3333333333333333,
    ]);
    let rest = u * u * u * tail;
    select(t > 0.5, (F64_FRAC_PI_4 + u) + (rest + 0.5 * RIGHT_ANGLE.1), u + rest)
}
