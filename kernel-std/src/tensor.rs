//! A buffer seen as an array of four dimensions.

use kernel_core::prelude::*;
use kernel_core::{Error, Result};
use std::fmt;

/// A buffer or a view, seen as an array of four dimensions whose last is contiguous.
///
/// `S` is as for a [`Matrix`](crate::Matrix). A shape that does not fit is an `Err` from the call that is given it.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Tensor<S> {
    pub(crate) data: S,
    pub(crate) shape: [usize; 4],
    pub(crate) strides: [usize; 3],
}

fn dense_strides([_, second, third, last]: [usize; 4]) -> [usize; 3] {
    [second.saturating_mul(third).saturating_mul(last), third.saturating_mul(last), last]
}

impl<S> Tensor<S> {
    /// An array with no gaps, whose last index varies fastest.
    pub fn new(data: S, shape: [usize; 4]) -> Self {
        Self { data, shape, strides: dense_strides(shape) }
    }

    /// Sets the distance in elements between neighbours along each of the first three dimensions.
    pub fn strides(self, strides: [usize; 3]) -> Self {
        Self { strides, ..self }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.shape.contains(&0)
    }

    pub(crate) fn is_dense(&self) -> bool {
        (0..3).all(|axis| self.shape[axis] <= 1 || self.strides[axis] == dense_strides(self.shape)[axis])
    }

    /// Checks the layout of the input that `operation` calls `name`.
    pub(crate) fn input<'a, T: Pod>(self, operation: &'static str, name: &str) -> Result<Tensor<View<'a, T>>>
    where
        S: Into<View<'a, T>>,
    {
        let tensor = Tensor { data: self.data.into(), shape: self.shape, strides: self.strides };
        tensor.check_extent(operation, name, tensor.data.len())?;
        Ok(tensor)
    }

    /// Checks the layout of an output.
    pub(crate) fn output<'a, T: Pod>(self, operation: &'static str, name: &str) -> Result<Tensor<ViewMut<'a, T>>>
    where
        S: Into<ViewMut<'a, T>>,
    {
        let tensor = Tensor { data: self.data.into(), shape: self.shape, strides: self.strides };
        tensor.check_extent(operation, name, tensor.data.len())?;
        // From the least stride up, each must pass all that the ones before it reach.
        let mut axes: Vec<_> = tensor.strides.into_iter().zip(tensor.shape).filter(|&(_, len)| len > 1).collect();
        axes.sort_unstable();
        let reach =
            |reach: usize, &(stride, len): &(usize, usize)| (stride >= reach).then(|| reach + (len - 1) * stride);
        if !tensor.is_empty() && axes.iter().try_fold(tensor.shape[3], reach).is_none() {
            let strides = tensor.strides;
            return Err(Error::invalid_argument(format!(
                "{operation}: `{name}` is {tensor} with strides of {strides:?}, so its elements may overlap"
            )));
        }
        Ok(tensor)
    }

    fn check_extent(&self, operation: &'static str, name: &str, len: usize) -> Result<()> {
        let extent = |end: usize, axis: usize| (self.shape[axis] - 1).checked_mul(self.strides[axis])?.checked_add(end);
        let needed = match if self.is_empty() { Some(0) } else { (0..3).try_fold(self.shape[3], extent) } {
            Some(extent) if extent <= len => return Ok(()),
            Some(extent) => format!("`{name}` is {self} and needs {extent} elements"),
            None => format!("`{name}` is {self} and needs more elements than can be counted"),
        };
        Err(Error::shape_mismatch(operation, needed, format!("its buffer has {len}")))
    }
}

impl<S> fmt::Display for Tensor<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [first, second, third, last] = self.shape;
        write!(f, "{first}×{second}×{third}×{last}")
    }
}
