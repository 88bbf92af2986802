//! The atomic that `core` lacks.

use core::fmt;
use core::sync::atomic::{AtomicU32, Ordering};

/// An `f32` that invocations can update at once. A kernel's `&[AtomicF32]` takes a `&mut Buffer<f32>`.
///
/// It works on every device. The order of the additions varies, so the last bits of a sum do too.
///
/// ```
/// use kernel_core::prelude::*;
///
/// let total = AtomicF32::new(1.0);
/// assert_eq!(total.fetch_add(0.5, Relaxed), 1.0);
/// assert_eq!(total.load(Relaxed), 1.5);
/// ```
#[derive(Default)]
#[repr(transparent)]
pub struct AtomicF32(AtomicU32);

impl AtomicF32 {
    /// An atomic that holds `value`.
    pub const fn new(value: f32) -> Self {
        Self(AtomicU32::new(value.to_bits()))
    }

    /// Reads the value.
    pub fn load(&self, order: Ordering) -> f32 {
        f32::from_bits(self.0.load(order))
    }

    /// Writes `value`.
    pub fn store(&self, value: f32, order: Ordering) {
        self.0.store(value.to_bits(), order);
    }

    /// Writes `value`, and returns the old value.
    pub fn swap(&self, value: f32, order: Ordering) -> f32 {
        f32::from_bits(self.0.swap(value.to_bits(), order))
    }

    /// Adds `value`, and returns the old value.
    pub fn fetch_add(&self, value: f32, order: Ordering) -> f32 {
        self.update(order, |old| old + value)
    }

    /// Subtracts `value`, and returns the old value.
    pub fn fetch_sub(&self, value: f32, order: Ordering) -> f32 {
        self.fetch_add(-value, order)
    }

    /// Keeps the lesser of the value and `value`, and returns the old value. NaN is passed over, as by [`f32::min`].
    pub fn fetch_min(&self, value: f32, order: Ordering) -> f32 {
        self.update(order, |old| if value < old || old.is_nan() { value } else { old })
    }

    /// Keeps the greater of the value and `value`, and returns the old value. NaN is passed over, as by [`f32::max`].
    pub fn fetch_max(&self, value: f32, order: Ordering) -> f32 {
        self.update(order, |old| if value > old || old.is_nan() { value } else { old })
    }

    fn update(&self, order: Ordering, change: impl Fn(f32) -> f32) -> f32 {
        let of_bits = |bits| Some(change(f32::from_bits(bits)).to_bits());
        let (Ok(old) | Err(old)) = self.0.fetch_update(order, Ordering::Relaxed, of_bits);
        f32::from_bits(old)
    }
}

impl fmt::Debug for AtomicF32 {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.load(Ordering::Relaxed).fmt(formatter)
    }
}
