//! Arithmetic on types of one's own, and generic over them. Floats hold small whole numbers, so that sums are exact.

use crate::differential::Record;
use kernel_core::prelude::*;

agree!(integers: mandelbrot fibonacci polynomials statistics fixed_point attention_row transform);

#[device]
mod algebra {
    use core::iter::Sum;
    use core::ops::{Add, AddAssign, Index, IndexMut, Mul, Neg, Sub};

    pub trait Ring: Copy + Default + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> {
        const ONE: Self;

        fn power(mut self, mut exponent: u32) -> Self {
            let mut result = Self::ONE;
            while exponent != 0 {
                if exponent % 2 == 1 {
                    result = result * self;
                }
                (self, exponent) = (self * self, exponent >> 1);
            }
            result
        }
    }

    impl Ring for i32 {
        const ONE: Self = 1;
    }

    #[derive(Clone, Copy, Debug, Default, PartialEq)]
    pub struct Complex<T = f32> {
        pub re: T,
        pub im: T,
    }

    impl<T: Ring> Add for Complex<T> {
        type Output = Self;
        fn add(self, Self { re, im }: Self) -> Self::Output {
            Self { re: self.re + re, im: self.im + im }
        }
    }

    impl<'a, T> Mul<&'a Complex<T>> for &'a Complex<T>
    where
        T: Ring,
    {
        type Output = Complex<T>;
        fn mul(self, rhs: &Complex<T>) -> Self::Output {
            Complex { re: self.re * rhs.re - self.im * rhs.im, im: self.re * rhs.im + self.im * rhs.re }
        }
    }

    impl<T: Neg<Output = T>> Complex<T> {
        pub fn conjugate(self) -> Self {
            Self { im: -self.im, ..self }
        }
    }

    #[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
    pub struct Mod<const P: u32>(pub u32);

    impl<const P: u32> From<u32> for Mod<P> {
        fn from(value: u32) -> Self {
            Self(value % P)
        }
    }
    impl<const P: u32> Add for Mod<P> {
        type Output = Self;
        fn add(self, rhs: Self) -> Self {
            (self.0 + rhs.0).into()
        }
    }
    impl<const P: u32> AddAssign<&Self> for Mod<P> {
        fn add_assign(&mut self, rhs: &Self) {
            *self = (self.0 + rhs.0.min(P - 1)).into();
        }
    }
    impl<const P: u32> Sub for Mod<P> {
        type Output = Self;
        fn sub(self, rhs: Self) -> Self {
            Self(self.0.checked_sub(rhs.0).unwrap_or_else(|| self.0 + P - rhs.0))
        }
    }
    impl<const P: u32> Mul for Mod<P> {
        type Output = Self;
        fn mul(self, rhs: Self) -> Self {
            Self::from(self.0 * rhs.0)
        }
    }
    impl<const P: u32> Sum for Mod<P> {
        fn sum<I: Iterator<Item = Self>>(items: I) -> Self {
            items.fold(Self(0), Add::add)
        }
    }
    impl<const P: u32> Ring for Mod<P> {
        const ONE: Self = Self(1);
    }

    #[derive(Clone, Copy)]
    pub struct Matrix<T, const R: usize, const C: usize>(pub [[T; C]; R]);

    impl<T, const R: usize, const C: usize> Index<(usize, usize)> for Matrix<T, R, C> {
        type Output = T;
        fn index(&self, (row, column): (usize, usize)) -> &T {
            &self.0[row][column]
        }
    }
    impl<T, const R: usize, const C: usize> IndexMut<(usize, usize)> for Matrix<T, R, C> {
        fn index_mut(&mut self, at: (usize, usize)) -> &mut Self::Output {
            self.0.get_mut(at.0).and_then(|row| row.get_mut(at.1)).expect("inside the matrix")
        }
    }
    impl<T: Ring + Sum, const R: usize, const K: usize, const C: usize> Mul<&Matrix<T, K, C>> for Matrix<T, R, K> {
        type Output = Matrix<T, R, C>;
        fn mul(self, rhs: &Matrix<T, K, C>) -> Self::Output {
            Matrix(self.0.map(|row| core::array::from_fn(|j| row.iter().zip(0..).map(|(&x, k)| x * rhs[(k, j)]).sum())))
        }
    }

    pub fn horner<'a, T: Ring + 'a>(coefficients: impl IntoIterator<Item = &'a T>, x: T) -> T {
        coefficients.into_iter().fold(T::default(), |sum, c| sum * x + *c)
    }
}

use algebra::*;

#[device]
fn mandelbrot(a: u32, b: u32, out: &mut Record) {
    let c = Complex { re: (a % 5) as i32 - 2, im: (b % 3) as i32 - 1 };
    let orbit = core::iter::successors(Some(Complex::default()), |z| Some(z * z + c));
    let escaped = orbit.take(12).enumerate().find(|(_, z)| (z * &z.conjugate()).re > 4);
    out.put(escaped.map(|(turn, Complex { re, .. })| (turn, re)));
}

#[device]
fn fibonacci(a: u32, b: u32, out: &mut Record) {
    type F = Mod<10_007>;
    let step = Matrix([[1, 1], [1, 0]].map(|row| row.map(F::from)));
    let mut state = Matrix([[a.into(), F::ONE]]);
    state[(0, 1)] += &b.into();
    for _ in 0..b % 5 {
        state = state * &step;
    }
    out.put(state.0[0].into_iter().max().unwrap_or_default().0);
}

#[device]
fn polynomials(a: u32, b: u32, out: &mut Record) {
    out.put(horner(&[3, -2, b as i32], a as i32).power(3));
    let (x, table) = (Mod::<251>::from(a), [Mod(1), Mod(7), b.into()]);
    out.put(horner(table.iter().rev().skip(1), x).power(249).0);
}

#[device]
fn statistics(a: u32, b: u32, out: &mut Record) {
    #[derive(Default)]
    struct Moments {
        count: u32,
        sum: f32,
        range: Option<(f32, f32)>,
    }
    let mut samples = (u64::from(a) << 32 | u64::from(b)).to_ne_bytes().map(f32::from);
    let mut moments = Moments::default();
    for x in samples.into_iter().filter(|x| (1.0..=200.0).contains(x)) {
        moments.count += 1;
        moments.sum += x;
        let (low, high) = moments.range.get_or_insert((x, x));
        (*low, *high) = (low.min(x), high.max(x));
    }
    let (low, high) = moments.range.unzip();
    out.put((moments.count, moments.sum));
    out.put((low, high));
    out.put(samples.iter().enumerate().max_by(|a, b| a.1.partial_cmp(b.1).unwrap()).map(|(i, _)| i));
    out.put(samples.iter().cloned().fold(f32::NEG_INFINITY, f32::max));
    out.put(samples.iter().is_sorted());
    samples.sort_by(f32::total_cmp);
    out.put((samples[3] + samples[4]) / 2.);
}

#[device]
fn fixed_point(a: u32, b: u32, out: &mut Record) {
    let quantize = |x: f32, scale: f32| (x * scale).round().clamp(i8::MIN.into(), i8::MAX as _) as i8;
    let weights = a.to_le_bytes().map(|byte| quantize(f32::from(byte) - 100.0, 2.0));
    let dot: i32 = core::iter::zip(weights, b.to_le_bytes()).map(|(w, x)| i32::from(w) * i32::from(x)).sum();
    out.put(i16::try_from((dot + (1 << 3)) >> 4).unwrap_or(if dot < 0 { i16::MIN } else { i16::MAX }));
    out.put(u8::try_from(dot.unsigned_abs().isqrt()).ok());
    out.put(a.div_ceil(core::mem::size_of::<[u16; 3]>() as u32));
}

#[device]
fn attention_row(a: u32, b: u32, out: &mut Record) {
    let keys = [a, b, a ^ b].map(|word| word.to_le_bytes().map(|byte| (byte % 4) as f32));
    let query = [0.5, -1.0, 0.25, 1.0];
    let mut scores = keys.each_ref().map(|key| key.iter().zip(query).map(|(k, q)| k * q).sum::<f32>());
    let peak = scores.iter().copied().reduce(f32::max).unwrap_or_default();
    let total: f32 = scores
        .iter_mut()
        .map(|score| {
            *score = (*score - peak).exp();
            *score
        })
        .sum();
    for score in &scores {
        out.near(score / total, 64.0, 0.0);
    }
}

#[device]
fn transform(a: u32, b: u32, out: &mut Record) {
    const N: usize = 8;
    let mut data = (u64::from(a) << 32 | u64::from(b)).to_le_bytes().map(|byte| Mod::<257>(byte.into()));
    for i in 0..N {
        let j = ((i as u32).reverse_bits() >> (u32::BITS - N.ilog2())) as usize;
        if i < j {
            data.swap(i, j);
        }
    }
    for len in (1..=N.trailing_zeros()).map(|level| 1 << level) {
        let root = Mod(3).power(256 / len as u32);
        for block in data.chunks_exact_mut(len) {
            let (evens, odds) = block.split_at_mut(len / 2);
            let twiddles = core::iter::successors(Some(Mod::ONE), |&w| Some(w * root));
            for ((u, v), w) in evens.iter_mut().zip(odds.iter_mut()).zip(twiddles) {
                (*u, *v) = (*u + *v * w, *u - *v * w);
            }
        }
    }
    out.put(data.map(|Mod(x)| x));
}
