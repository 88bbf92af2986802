// The trigonometric functions of `f32` and their inverses, each within 4 ULP over its whole range.
//
// As in `exponentials.rs`, only a `fast_math` kernel uses the device's own instructions.

impl f32 {
    fn sin(self) -> f32 { self.sin_cos().0 }
    fn cos(self) -> f32 { self.sin_cos().1 }
    fn sin_cos(self) -> (f32, f32) {
        if fast_math() {
            return (raw_sin(self), raw_cos(self));
        }
        let (quadrant, r) = reduced_angle(self);
        let z = r * r;
        let sine = (r * z).mul_add((-0.00019518021f32).mul_add(z, 0.008332188).mul_add(z, -0.16666655), r);
        let cosine = 2.4432105e-5f32.mul_add(z, -0.0013887308).mul_add(z, 0.041666646).mul_add(z, -0.5).mul_add(z, 1.0);
        let is_odd = quadrant & 1 == 1;
        (
            negated_by(select(is_odd, cosine, sine), (quadrant << 30) ^ self.to_bits()),
            negated_by(select(is_odd, sine, cosine), (quadrant + 1) << 30),
        )
    }
    fn tan(self) -> f32 {
        if fast_math() {
            return raw_tan(self);
        }
        let (quadrant, r) = reduced_angle(self);
        let z = r * r;
        let tail = 0.009424281f32.mul_add(z, 0.0030557783).mul_add(z, 0.024469016).mul_add(z, 0.053400762);
        let tangent = (r * z).mul_add(tail.mul_add(z, 0.1333892).mul_add(z, 0.33333153), r);
        negated_by(select(quadrant & 1 == 1, near_quotient(-1.0, tangent), tangent), self.to_bits())
    }

    fn asin(self) -> f32 {
        let angle = reduced_arcsine(self);
        select(raw_abs(self) > 0.5, right_angle_minus(2.0 * angle), angle).copysign(self)
    }
    fn acos(self) -> f32 {
        let angle = reduced_arcsine(self);
        let steep = select(self < 0.0, right_angle_minus(angle), angle);
        select(raw_abs(self) > 0.5, 2.0 * steep, right_angle_minus(angle.copysign(self)))
    }
    fn atan(self) -> f32 {
        let size = raw_abs(self);
        let angle = small_arctangent(select(size > 1.0, near_quotient(1.0, within(size, 1.0, 1e18)), size));
        select(size > 1.0, right_angle_minus(angle), angle).copysign(self)
    }
    fn atan2(self, x: f32) -> f32 {
        let (rise, run) = (self.__magnitude_bits(), x.__magnitude_bits());
        let (small, large) = (raw_min(rise, run), raw_max(rise, run));
        // Under `fast_math` a device may divide by way of a reciprocal, which must not be subnormal.
        let scale: f32 = select(fast_math() & (large > 0x7e00_0000), 0.125, 1.0);
        let quotient = (f32::from_bits(small) * scale) / (f32::from_bits(large) * scale);
        let octant = small_arctangent(select(small == 0, 0.0, select(small == large, 1.0, quotient)));
        let quadrant = select(rise > run, right_angle_minus(octant), octant);
        let angle = select(x.is_sign_negative(), 2.0 * right_angle_minus(0.5 * quadrant), quadrant);
        select(large > 0x7f80_0000, f32::NAN, angle.copysign(self))
    }
}

// `-x` if the top bit of `sign` is set, and else `x`.
fn negated_by(x: f32, sign: u32) -> f32 { f32::from_bits(x.to_bits() ^ (sign & 0x8000_0000)) }

// `π/2 - angle`, with the part of `π/2` that an `f32` cannot hold.
fn right_angle_minus(angle: f32) -> f32 { F32_FRAC_PI_2 - (angle + 4.371139e-8) }

// `n` and `r`, where `|x| = n π/2 + r` and `r` is within about `π/4` of zero. Only the low two bits of `n` count.
fn reduced_angle(x: f32) -> (u32, f32) {
    let size = raw_abs(x);
    if size <= 1600.0 {
        // `n` has 10 bits, and the first three parts of `π/2` have at most 14, so those products are exact.
        let n = raw_round_ties_even(size * F32_FRAC_2_PI);
        let r = n.mul_add(4.470348358154297e-6, n.mul_add(-1.57080078125, size));
        (raw_convert::<f32, u32>(n), n.mul_add(-7.443548e-13, n.mul_add(-1.5892510418780148e-8, r)))
    } else {
        let (n, r) = reduced_huge_angle(x.__magnitude_bits());
        (n, select(x.is_finite(), r, f32::NAN))
    }
}

// Payne and Hanek's reduction: the significand is multiplied by just those 96 bits of `2/π` that bear on the fraction.
fn reduced_huge_angle(bits: u32) -> (u32, f32) {
    let (significand, start) = ((bits & 0x007f_ffff) | 0x0080_0000, (bits >> 23) - 120);
    let (word, shift) = (start >> 5, start & 31);
    // The bits of `2/π`, after a word of zeros. They are picked by selects, since a table would need memory.
    let pick = |a: u32, b: u32, c: u32, d: u32, e: u32| {
        select(word < 2, select(word == 0, a, b), select(word == 2, c, select(word == 3, d, e)))
    };
    let first = pick(0, 0xa2f9_836e, 0x4e44_1529, 0xfc27_57d1, 0xf534_ddc0);
    let second = pick(0xa2f9_836e, 0x4e44_1529, 0xfc27_57d1, 0xf534_ddc0, 0xdb62_9599);
    let third = pick(0x4e44_1529, 0xfc27_57d1, 0xf534_ddc0, 0xdb62_9599, 0x3c43_9041);
    let fourth = pick(0xfc27_57d1, 0xf534_ddc0, 0xdb62_9599, 0x3c43_9041, 0xfe51_63ab);
    let window = |upper: u32, lower: u32| (upper << shift) | ((lower >> 1) >> (31 - shift));

    // The product counts quadrants, with two bits before the point and 62 after it.
    let (low, carry) = significand.carrying_mul(window(second, third), high_product(significand, window(third, fourth)));
    let high = significand * window(first, second) + carry;
    let quadrant = (high + 0x2000_0000) >> 30;
    let high = high - (quadrant << 30);
    let sign = ((high as i32) >> 31) as u32;
    // No `f32` is so near a multiple of `π/2` that the fraction's leading bit lies past the low word's first.
    let (high, low) = (high ^ sign, low ^ sign);
    let zeros = raw_leading_zeros(high | 1);
    let leading = (high << zeros) | (low >> (32 - zeros));
    let radians = high_product(leading, 0xc90f_daa2) as f32 * power_of_two(-29 - zeros as i32);
    (quadrant, negated_by(radians, sign))
}

// The arcsine of `|x|` up to a half. Past that it is the arcsine of `sqrt((1 - |x|) / 2)`, which is half of `acos |x|`.
fn reduced_arcsine(x: f32) -> f32 {
    let size = raw_abs(x);
    let z = select(size > 0.5, 0.5 - 0.5 * size, size * size);
    let t = select(size > 0.5, raw_sqrt(z), size);
    let tail = 0.042211805f32.mul_add(z, 0.02415209).mul_add(z, 0.04547604).mul_add(z, 0.07495252);
    (t * z).mul_add(tail.mul_add(z, 0.16666754), t)
}

// For `t` from 0 to 1.
fn small_arctangent(t: f32) -> f32 {
    let z = t * t;
    let tail = 0.00292042161f32.mul_add(z, -0.0163669199).mul_add(z, 0.0432103482).mul_add(z, -0.075520975);
    let tail = tail.mul_add(z, 0.106659556).mul_add(z, -0.142110444).mul_add(z, 0.199937717).mul_add(z, -0.333331527);
    (t * z).mul_add(tail, t)
}
