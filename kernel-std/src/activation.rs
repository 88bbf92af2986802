//! The functions that can be fused into the end of a kernel.

use kernel_core::prelude::*;

pub use definitions::Activation;

#[device]
mod definitions {
    use core::f32::consts::LOG2_E;
    use kernel_core::prelude::*;

    /// A function applied to each result before it is stored. NaN stays NaN.
    ///
    /// The smooth ones use the device's own `exp2`, and are within 10⁻⁶ · max(1, |x|) of the true value.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    #[non_exhaustive]
    pub enum Activation {
        /// `x`
        None,
        /// `max(x, 0)`
        Relu,
        /// `min(max(x, 0), 6)`
        Relu6,
        /// `x · Φ(x)`, where Φ is the normal distribution function
        Gelu,
        /// `x / 2 · (1 + tanh(√(2/π) · (x + 0.044715 · x³)))`, the form of GELU that GPT-2 has
        GeluTanh,
        /// `x / (1 + exp(-x))`
        Silu,
    }

    impl Activation {
        /// The function's value, in a kernel or on the host.
        pub fn apply(self, x: f32) -> f32 {
            match self {
                Activation::Gelu => gelu(x),
                Activation::GeluTanh => gated(x, x * (x * x).mul_add(0.044715 * TANH_SCALE, TANH_SCALE)),
                Activation::Silu => gated(x, x * LOG2_E),
                // This keeps a NaN in a `fast_math` kernel too, where a driver may turn the comparisons below into `max`.
                _ if x.is_nan() => x,
                Activation::Relu | Activation::Relu6 if x < 0.0 => 0.0,
                Activation::Relu6 if x > 6.0 => 6.0,
                _ => x,
            }
        }
    }

    /// 2 · √(2/π) · log₂ e, since (1 + tanh(y)) / 2 is the logistic function of 2y.
    const TANH_SCALE: f32 = 2.302_208_2;
    /// A minimax fit to log₂ Φ(-x), from the highest power down, whose error in GELU is 10⁻⁷.
    const LOG_TAIL: [f32; 7] =
        [2.798_307_7e-5, -7.229_025e-4, 7.922_404e-3, -5.315_619_6e-2, -0.458_971, -1.151_133_8, -1.0];

    fn gelu(x: f32) -> f32 {
        // Past 14 the tail is below the least `f32`, and the fit turns upward.
        let size = fast::min(x.abs(), 14.0);
        let mut exponent = LOG_TAIL[0];
        for power in 1..LOG_TAIL.len() {
            exponent = exponent.mul_add(size, LOG_TAIL[power]);
        }
        (-size).mul_add(fast::exp2(exponent), if x < 0.0 { 0.0 } else { x })
    }

    /// `x / (1 + 2^-exponent)`, where the exponent has the sign of `x` and is no smaller.
    fn gated(x: f32, exponent: f32) -> f32 {
        let quotient = fast::divide(x, 1.0 + fast::exp2(-exponent));
        if exponent < -120.0 { 0.0 } else { quotient }
    }
}
