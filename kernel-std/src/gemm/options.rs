//! What a caller can ask of a product beside its factors.

use super::affine::{Narrow, Scale};
use crate::activation::Activation;
use crate::matrix::{Checked, Matrix};
use kernel_core::prelude::*;
use kernel_core::{Error, Result};

/// What the result of a product can hold: `f16`, `bf16`, `f32`, `f64` or `i32`.
///
/// Its `Scale` is the type of the sums, and of `alpha` and `beta`: `f32` for the first three, and otherwise the type itself.
pub trait MatmulOutput: Narrow + Pod {}

impl<T: Narrow + Pod> MatmulOutput for T {}

/// How a product of `f32` matrices is computed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Precision {
    /// Every product and sum is in `f32`.
    #[default]
    Full,
    /// On tensor cores, from two `f16` halves of each element. Where a device has none, or the product is skinny, this
    /// is `Full`.
    ///
    /// Each row of `a` and column of `b` is scaled by its own power of two first, so the relative error stays under
    /// about 10⁻⁵ however they are scaled. It is larger where tiny elements of a row meet huge ones of a column. An
    /// infinity makes NaN of its whole row or column.
    SplitF16,
}

/// The rest of `c = activation(alpha · a · b + beta · c + bias) + residual`, for a `c` of `T`. The default is `c = a · b`.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct MatmulOptions<'a, T: MatmulOutput> {
    pub(super) alpha: T::Scale,
    pub(super) beta: T::Scale,
    pub(super) bias: Option<View<'a, T>>,
    pub(super) activation: Activation,
    pub(super) precision: Precision,
    residual: Option<Matrix<View<'a, T>>>,
}

impl<T: MatmulOutput> Default for MatmulOptions<'_, T> {
    fn default() -> Self {
        let (alpha, beta) = (T::Scale::ONE, T::Scale::ZERO);
        Self { alpha, beta, bias: None, activation: Activation::None, precision: Precision::Full, residual: None }
    }
}

impl<'a, T: MatmulOutput> MatmulOptions<'a, T> {
    /// Scales the product. If it is 0, `a` and `b` are not read.
    pub fn alpha(self, alpha: T::Scale) -> Self {
        Self { alpha, ..self }
    }

    /// Scales what `c` holds. If it is 0, `c` is not read, and may hold NaN.
    pub fn beta(self, beta: T::Scale) -> Self {
        Self { beta, ..self }
    }

    /// Adds a vector, with one element for each column of `c`, to every row.
    pub fn bias(self, bias: impl Into<View<'a, T>>) -> Self {
        Self { bias: Some(bias.into()), ..self }
    }

    /// Applies a function to each result. `f64` and `i32` have only `Relu` and `Relu6`.
    pub fn activation(self, activation: Activation) -> Self {
        Self { activation, ..self }
    }

    /// Adds a matrix of `c`'s shape, after the activation. It is a batch as long as `c`'s, or a single matrix.
    pub fn residual(self, residual: Matrix<impl Into<View<'a, T>>>) -> Self {
        Self { residual: Some(residual.map_data(Into::into)), ..self }
    }

    /// Checks the options against `c`, and gives the residual.
    pub(super) fn check<C>(&self, c: &Checked<C>) -> Result<Option<Checked<View<'a, T>>>> {
        let mismatch = |other: String| Err(Error::shape_mismatch("matmul", format!("`c` is {c}"), other));
        if let Some(bias) = self.bias.filter(|bias| bias.len() != c.columns()) {
            return mismatch(format!("the bias has {} elements", bias.len()));
        }
        if !T::Scale::IS_F32 && !matches!(self.activation, Activation::None | Activation::Relu | Activation::Relu6) {
            let (activation, ty) = (self.activation, std::any::type_name::<T>());
            return Err(Error::invalid_argument(format!(
                "matmul: {activation:?} is computed in `f32`, so `c` cannot be `{ty}`"
            )));
        }
        match self.residual.map(|residual| residual.input("matmul", "residual")).transpose()? {
            Some(it)
                if (it.rows(), it.columns()) != (c.rows(), c.columns())
                    || ![1, c.batches()].contains(&it.batches()) =>
            {
                mismatch(format!("the residual is {it}"))
            }
            residual => Ok(residual),
        }
    }
}

impl MatmulOptions<'_, f32> {
    /// Allows a faster and slightly less exact product of `f32` factors.
    pub fn precision(self, precision: Precision) -> Self {
        Self { precision, ..self }
    }
}
