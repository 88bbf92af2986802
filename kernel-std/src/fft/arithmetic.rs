//! Complex numbers, roots of unity, and the transforms that one invocation does in its registers.

pub use definitions::{Complex, MAX_POINTS, Scalar, butterfly, conjugate, multiply, root, twiddle};

#[kernel_core::device]
mod definitions {
    use core::ops::{Add, Div, Mul, Neg, Sub};
    use kernel_core::prelude::*;

    /// The most points that an invocation holds.
    pub const MAX_POINTS: usize = 16;

    /// A real part and an imaginary one.
    pub type Complex<F> = [F; 2];

    /// `f32` or `f64`.
    pub trait Scalar:
        Pod + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Div<Output = Self> + Neg<Output = Self>
    {
        /// How many terms after the first bring the series of a sine and a cosine to this precision, up to π/4.
        const TERMS: i32;
        const QUARTER_TURN: Self;
        fn from_integer(integer: i32) -> Self;
        fn fused(self, factor: Self, term: Self) -> Self;
        /// Room for a workgroup's points. A pipeline takes only as much as it reaches.
        fn shared_points<'a>() -> &'a mut [Complex<Self>];
    }

    impl Scalar for f32 {
        const TERMS: i32 = 4;
        const QUARTER_TURN: f32 = core::f32::consts::FRAC_PI_2;
        fn from_integer(integer: i32) -> f32 {
            integer as f32
        }
        fn fused(self, factor: f32, term: f32) -> f32 {
            self.mul_add(factor, term)
        }
        fn shared_points<'a>() -> &'a mut [Complex<f32>] {
            shared::<[[f32; 2]; 20480]>()
        }
    }

    impl Scalar for f64 {
        const TERMS: i32 = 8;
        const QUARTER_TURN: f64 = core::f64::consts::FRAC_PI_2;
        fn from_integer(integer: i32) -> f64 {
            integer as f64
        }
        fn fused(self, factor: f64, term: f64) -> f64 {
            self.mul_add(factor, term)
        }
        fn shared_points<'a>() -> &'a mut [Complex<f64>] {
            shared::<[[f64; 2]; 10240]>()
        }
    }

    pub fn multiply<F: Scalar>(a: Complex<F>, b: Complex<F>) -> Complex<F> {
        [a[0].fused(b[0], -(a[1] * b[1])), a[0].fused(b[1], a[1] * b[0])]
    }

    pub fn conjugate<F: Scalar>(z: Complex<F>) -> Complex<F> {
        [z[0], -z[1]]
    }

    /// `exp(-2πi · k / n)`, for `k < n ≤ 2^29`.
    ///
    /// The angle is reduced in integers, which is exact. That makes this cheap enough to need no table.
    pub fn root<F: Scalar>(k: u32, n: u32) -> Complex<F> {
        let quarters = (4 * k + n / 2) / n;
        let rest = (4 * k).wrapping_sub(quarters * n) as i32;
        let angle = F::from_integer(rest) * (F::QUARTER_TURN / F::from_integer(n as i32));
        let square = angle * angle;
        let (sine, cosine) =
            (series(square, 1).fused(square * angle, angle), series(square, 0).fused(square, F::from_integer(1)));
        let [cosine, sine] = if quarters % 2 == 1 { [-sine, cosine] } else { [cosine, sine] };
        if quarters & 2 != 0 { [-cosine, sine] } else { [cosine, -sine] }
    }

    /// The sum of `(-1)^t · square^(t - 1) / (2t + offset)!` for `t` from 1. Its coefficients fold to constants.
    fn series<F: Scalar>(square: F, offset: i32) -> F {
        let (mut coefficients, mut factorial) = ([F::from_integer(0); 8], F::from_integer(1));
        for term in 0..F::TERMS {
            let last = 2 * term + 2 + offset;
            factorial = factorial * F::from_integer(-last * (last - 1));
            coefficients[term as usize] = F::from_integer(1) / factorial;
        }
        let mut sum = coefficients[F::TERMS as usize - 1];
        for term in 1..F::TERMS {
            sum = sum.fused(square, coefficients[(F::TERMS - 1 - term) as usize]);
        }
        sum
    }

    /// Multiplies each of the first `count` points by `root(position * step, n)`.
    ///
    /// Only the powers of two are worked out in full. Each of the others is a product of at most four of those.
    pub fn twiddle<F: Scalar>(points: &mut [Complex<F>], count: usize, step: u32, n: u32) {
        let mut powers = [[F::from_integer(0); 2]; MAX_POINTS];
        for position in 1..count {
            let high = 1 << position.ilog2();
            powers[position] = if position == high {
                root::<F>(position as u32 * step, n)
            } else {
                multiply(powers[position - high], powers[high])
            };
            points[position] = multiply(points[position], powers[position]);
        }
    }

    /// Replaces the first `count` points by their discrete Fourier transform.
    pub fn butterfly<F: Scalar>(points: &mut [Complex<F>], count: usize) {
        let (mut inputs, mut roots) = ([[F::from_integer(0); 2]; MAX_POINTS], [[F::from_integer(0); 2]; MAX_POINTS]);
        for position in 0..count {
            (inputs[position], roots[position]) = (points[position], root::<F>(position as u32, count as u32));
        }
        if !count.is_power_of_two() {
            for k in 0..count {
                points[k] = inputs[0];
                for position in 1..count {
                    let ([x, y], [cosine, sine]) = (inputs[position], roots[position * k % count]);
                    let real = x.fused(cosine, (-y).fused(sine, points[k][0]));
                    points[k] = [real, x.fused(sine, y.fused(cosine, points[k][1]))];
                }
            }
            return;
        }
        for position in 0..count {
            points[position] = inputs[((position as u32).reverse_bits() >> 1 >> (31 - count.ilog2())) as usize];
        }
        for level in 0..count.ilog2() {
            let half = 1 << level;
            for pair in 0..count / 2 {
                let (k, low) = (pair % half, pair / half * 2 * half + pair % half);
                let ([a, b], [x, y]) = (points[low], points[low + half]);
                let turned = if k == 0 {
                    [x, y]
                } else if 2 * k == half {
                    [y, -x]
                } else {
                    multiply([x, y], roots[k * count / (2 * half)])
                };
                (points[low], points[low + half]) = ([a + turned[0], b + turned[1]], [a - turned[0], b - turned[1]]);
            }
        }
    }
}
