//! The atomics that `core` lacks.

use core::fmt;
use core::sync::atomic::{AtomicU32, AtomicU64, Ordering};

macro_rules! atomic_float {
    ($(#[$doc:meta])* $name:ident, $float:ident, $cell:ident) => {
        $(#[$doc])*
        #[derive(Default)]
        #[repr(transparent)]
        pub struct $name($cell);

        impl $name {
            /// An atomic that holds `value`.
            pub const fn new(value: $float) -> Self {
                Self($cell::new(value.to_bits()))
            }

            /// Reads the value.
            pub fn load(&self, order: Ordering) -> $float {
                $float::from_bits(self.0.load(order))
            }

            /// Writes `value`.
            pub fn store(&self, value: $float, order: Ordering) {
                self.0.store(value.to_bits(), order);
            }

            /// Writes `value`, and returns the old value.
            pub fn swap(&self, value: $float, order: Ordering) -> $float {
                $float::from_bits(self.0.swap(value.to_bits(), order))
            }

            /// Adds `value`, and returns the old value.
            pub fn fetch_add(&self, value: $float, order: Ordering) -> $float {
                self.update(order, |old| old + value)
            }

            /// Subtracts `value`, and returns the old value.
            pub fn fetch_sub(&self, value: $float, order: Ordering) -> $float {
                self.fetch_add(-value, order)
            }

            /// Keeps the lesser of the value and `value`, and returns the old value. NaN is passed over.
            pub fn fetch_min(&self, value: $float, order: Ordering) -> $float {
                self.update(order, |old| if value < old || old.is_nan() { value } else { old })
            }

            /// Keeps the greater of the value and `value`, and returns the old value. NaN is passed over.
            pub fn fetch_max(&self, value: $float, order: Ordering) -> $float {
                self.update(order, |old| if value > old || old.is_nan() { value } else { old })
            }

            fn update(&self, order: Ordering, change: impl Fn($float) -> $float) -> $float {
                let of_bits = |bits| Some(change($float::from_bits(bits)).to_bits());
                let (Ok(old) | Err(old)) = self.0.fetch_update(order, Ordering::Relaxed, of_bits);
                $float::from_bits(old)
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.load(Ordering::Relaxed).fmt(formatter)
            }
        }
    };
}

atomic_float! {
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
    AtomicF32, f32, AtomicU32
}

atomic_float! {
    /// As [`AtomicF32`], for an `f64`. The device needs `f64` and 64-bit atomics.
    AtomicF64, f64, AtomicU64
}
