//! A kernel with its arguments.

mod arguments;
mod check;
mod compiled;
#[cfg(any(feature = "glam", feature = "glam-0-33"))]
mod glam_backend;
mod image;
mod owned;
mod tables;

pub use arguments::Arguments;
pub(crate) use arguments::{Few, ViewArgument};
pub use compiled::{Compiled, Instance};
pub(crate) use image::ImageArgument;
pub(crate) use owned::OwnedLaunch;

use crate::error::Result;
use crate::storage::{Access, Span, Storage, Use};
use kernel_ir::abi::TextureTarget;
use kernel_ir::tile::TileSettings;
use kernel_ir::{Kernel, Specialization};
use smallvec::SmallVec;
use std::fmt;
use std::sync::Arc;

/// What identifies a specialised kernel. A back end adds whatever else its code depends on.
#[derive(PartialEq, Eq, Hash)]
pub(crate) struct KernelKey {
    /// The address of its [`Compiled`].
    address: usize,
    /// The values of its specialised parameters.
    values: SmallVec<[u64; 32]>,
    iteration_limit: Option<u32>,
    resident_workgroups: Option<u32>,
    large_views: bool,
    aligned_views: Few<bool>,
}

/// A kernel with its arguments: what calling a `#[kernel]` function gives, and [`dispatch`](crate::Device::dispatch) takes.
///
/// It borrows the buffers until it is dispatched. See [`kernel`](macro@crate::kernel) for an example.
#[must_use = "a kernel does not run until its launch is given to `dispatch`"]
pub struct Launch<'a> {
    compiled: &'static Compiled,
    pub(crate) arguments: Arguments<'a>,
    /// `None` leaves the limit to the device.
    pub(crate) iteration_limit: Option<u32>,
    pub(crate) resident_workgroups: Option<u32>,
}

/// Pairs a kernel with its arguments.
#[inline]
pub fn launch<'a>(kernel: &'static Compiled, arguments: Arguments<'a>) -> Launch<'a> {
    Launch { compiled: kernel, arguments, iteration_limit: None, resident_workgroups: None }
}

impl<'a> Launch<'a> {
    /// The kernel's name, with its generic arguments.
    pub fn name(&self) -> &'static str {
        &self.kernel().name
    }

    /// Sets the iterations after which a `loop` or a `while` in this launch is a fault. The default is 2^26.
    ///
    /// The limit keeps a mistake from hanging the GPU. Each invocation counts each run of each loop afresh, and every
    /// device stops at the same iteration. A `for` over a range has no limit. Each value compiles a pipeline of its own.
    ///
    /// ```
    /// use kernel_core::prelude::*;
    ///
    /// #[kernel(workgroup_size = 1)]
    /// fn collatz(n: &mut u32) {
    ///     while *n != 1 {
    ///         *n = if *n % 2 == 0 { *n / 2 } else { 3 * *n + 1 };
    ///     }
    /// }
    ///
    /// let device = Device::new()?;
    /// let mut n = device.upload(&[27])?;
    /// device.dispatch(Grid::workgroups(1), collatz(&mut n).iteration_limit(100))?;
    /// assert!(n.to_vec().unwrap_err().to_string().contains("after 100 iterations"));
    /// # Ok::<(), kernel_core::Error>(())
    /// ```
    pub fn iteration_limit(self, iterations: u32) -> Self {
        Self { iteration_limit: Some(iterations.max(1)), ..self }
    }

    /// Gives each invocation as many registers as leave room for this many workgroups on a compute unit.
    ///
    /// A higher count hides more latency, until values no longer fit their registers. It is the second argument of CUDA's
    /// `__launch_bounds__`, and other devices ignore it. A [pipeline](crate::tile::pipeline) then takes only its share of shared
    /// memory. Zero leaves the choice to the driver, as is the default. It changes no result, and each value compiles a pipeline of its own.
    pub fn resident_workgroups(self, count: usize) -> Self {
        Self { resident_workgroups: (count > 0).then(|| count.try_into().unwrap_or(u32::MAX)), ..self }
    }

    pub(crate) fn kernel(&self) -> &'static Kernel {
        self.compiled.kernel()
    }

    pub(crate) fn key(&self) -> KernelKey {
        KernelKey {
            address: self.kernel_address(),
            values: self.specialized_values().collect(),
            iteration_limit: self.iteration_limit,
            resident_workgroups: self.resident_workgroups,
            large_views: self.has_large_views(),
            aligned_views: self.aligned_views(),
        }
    }

    /// For each view, whether it starts at a multiple of 16 bytes in its buffer. Only the lowering of tiles asks.
    fn aligned_views(&self) -> Few<bool> {
        let views = if self.compiled.decoded().has_tiles { &self.arguments.views[..] } else { &[] };
        views.iter().map(|view| view.span.offset.is_multiple_of(16)).collect()
    }

    fn has_large_views(&self) -> bool {
        self.arguments.views.iter().any(|view| u32::try_from(view.span.bytes).is_err())
    }

    fn specialized_values(&self) -> impl Iterator<Item = u64> {
        self.compiled.decoded().specialized.iter().map(|&position| self.arguments.scalars[position])
    }

    pub(crate) fn specialization(&self) -> Specialization {
        let values = self.specialized_values().collect();
        Specialization {
            values,
            debug_assertions: self.compiled.debug_assertions,
            large_views: self.has_large_views(),
            tiles: TileSettings {
                aligned_views: self.aligned_views().into_vec(),
                resident_workgroups: self.resident_workgroups,
                ..TileSettings::default()
            },
            #[cfg(any(feature = "glam", feature = "glam-0-33"))]
            glam_backend: glam_backend::detect(),
            ..Specialization::default()
        }
    }

    /// One view of each distinct buffer, and the position among those of each view's buffer.
    pub(crate) fn distinct_buffers(&self) -> (Few<Span<'a>>, Few<usize>) {
        let mut buffers = Few::<Span<'a>>::new();
        let positions = self.arguments.views.iter().map(|view| {
            buffers.iter().position(|seen| seen.storage.is(view.span.storage)).unwrap_or_else(|| {
                buffers.push(view.span);
                buffers.len() - 1
            })
        });
        let positions = positions.collect();
        (buffers, positions)
    }

    pub(crate) fn texture_targets(&self) -> Result<Vec<TextureTarget>> {
        self.arguments.images.iter().map(|image| image.target(self.kernel())).collect()
    }

    #[inline]
    pub(crate) fn storages(&self) -> impl Iterator<Item = &Arc<Storage>> {
        let Arguments { views, images, .. } = &self.arguments;
        views.iter().map(|view| view.span.storage).chain(images.iter().map(|image| &image.view.texture))
    }

    pub(crate) fn uses(&self) -> impl Iterator<Item = Use> {
        let used = |view: &ViewArgument<'_>| match (view.writable, self.arguments.overwrites) {
            (false, _) => view.span.used(Access::Read),
            (true, false) => view.span.used(Access::Write),
            (true, true) => view.span.replaced(),
        };
        self.arguments.views.iter().map(used).chain(self.arguments.images.iter().map(ImageArgument::used))
    }
}

impl fmt::Debug for Launch<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Launch").field("kernel", &self.name()).finish_non_exhaustive()
    }
}
