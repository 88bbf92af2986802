//! Choosing between the variants of a kernel by timing them on the device at hand.
//!
//! Code that has a choice asks a [`Tunable`], and gets its default. [`tune`] runs some work under each candidate of
//! each choice that the work makes, and the device then remembers the fastest. Nothing is timed at any other moment.
//! [`save`] and [`load`] carry the choices to a later run. The algorithms of this crate choose their tiles in this way.
//!
//! ```
//! use kernel_core::prelude::*;
//! use kernel_std::tuning::{self, Tunable, size_class};
//!
//! #[kernel(workgroup_size = invocations)]
//! fn double(#[specialize] invocations: usize, values: &mut [u32]) {
//!     if let Some(value) = values.get_mut(global_id().x) {
//!         *value = value.wrapping_mul(2);
//!     }
//! }
//!
//! static INVOCATIONS: Tunable<usize> = Tunable::new("my_crate::double");
//!
//! fn double_all(device: &Device, values: &mut Buffer<u32>) -> kernel_core::Result<()> {
//!     let invocations = INVOCATIONS.choose(device, &[size_class(values.len())], 64, || vec![128, 256]);
//!     device.dispatch(Grid::covering(values.len()), double(invocations, values))
//! }
//!
//! let device = Device::new()?;
//! let mut values = device.zeros(10_000)?;
//! let winners = tuning::tune(&device, |trial| eprintln!("{trial}"), || double_all(&device, &mut values))?;
//! assert_eq!(winners.len(), 1);
//! # Ok::<(), kernel_core::Error>(())
//! ```

mod choices;
mod file;
mod search;

use choices::{Choices, Settings};
use kernel_core::Device;
use std::fmt::Debug;
use std::marker::PhantomData;

pub use file::{load, save};
pub use search::{Trial, tune};

/// A choice between candidates of type `C`, such as tile shapes, which differ in speed alone.
///
/// A candidate is known by its `Debug` text, in a file too, so two that differ must print differently.
#[derive(Debug)]
pub struct Tunable<C> {
    name: &'static str,
    candidate: PhantomData<fn() -> C>,
}

impl<C: Clone + Debug + Send + Sync + 'static> Tunable<C> {
    /// The name identifies it in a file. Start it with your crate's.
    pub const fn new(name: &'static str) -> Self {
        Self { name, candidate: PhantomData }
    }

    /// The candidate that was fastest on this device for this class of shape, or else `default`.
    ///
    /// Calls with the same `class` share a choice. Make it of the [`size_class`] of each length, and of whatever else
    /// matters to speed, such as an element's size. `others` is called only if there is a choice to make or to look up.
    ///
    /// Unless one is [forced](Self::force), the result is `default` or one of `others`, whatever a file has said. So
    /// list only those that are right for this call. One that passes the device's limits may be listed: it never wins.
    pub fn choose(&self, device: &Device, class: &[usize], default: C, others: impl FnOnce() -> Vec<C>) -> C {
        let settings = device.extension::<Settings>();
        if let Some(forced) = settings.forced(self.name) {
            return forced;
        }
        let is_searching = search::is_running_on(device);
        let kept = settings.choice(self.name, class);
        if kept.is_none() && !is_searching {
            return default;
        }
        let mut candidates = others();
        candidates.insert(0, default);
        let on_trial = if is_searching { search::ask(self.name, class, &candidates) } else { None };
        let position = on_trial.or(kept).and_then(|choice| choice.position_among(&candidates));
        candidates.swap_remove(position.unwrap_or(0))
    }

    /// Makes [`choose`](Self::choose) give this candidate for every class on this device, or with `None`, ends that.
    ///
    /// It is for tests. The candidate need not be a listed one, and is not saved.
    pub fn force(&self, device: &Device, candidate: Option<C>) {
        device.extension::<Settings>().force(self.name, candidate);
    }

    /// The candidate that is [forced](Self::force) on this device.
    pub fn forced(&self, device: &Device) -> Option<C> {
        device.extension::<Settings>().forced(self.name)
    }
}

/// A length, rounded up to a power of two, so that similar lengths share a choice.
pub fn size_class(len: usize) -> usize {
    len.checked_next_power_of_two().unwrap_or(usize::MAX)
}

/// Forgets all that [`tune`] and [`load`] have chosen for this device.
pub fn reset(device: &Device) {
    device.extension::<Settings>().edit(|choices| *choices = Choices::default());
}
