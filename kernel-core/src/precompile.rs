//! Compiling kernels ahead of their use, side by side.

use crate::backend::{Backend, Command};
use crate::deferred::{Compile, Deferred};
use crate::device::Device;
use crate::error::Result;
use crate::parallel::{Threads, share};
use crate::recorder::Transaction;
use crate::sink::Sink;
use rustc_hash::FxHashMap;
use std::sync::OnceLock;

impl Device {
    /// Compiles every kernel that `work` gives its recorder, on all the host's cores, and runs none of its work.
    ///
    /// Otherwise each kernel is compiled by its first launch, one after another. A pipeline depends on the specialised
    /// values and on how views are aligned and share buffers, and an algorithm may choose its kernels by length. So give
    /// it arguments like the real ones. Their contents do not matter, and are left alone.
    ///
    /// It gives the `Err` of `work`, or that of the first kernel that cannot run on this device. It returns when all
    /// are compiled, so call it on another thread to load data meanwhile.
    ///
    /// ```
    /// use kernel_core::prelude::*;
    ///
    /// #[kernel(workgroup_size = 1)]
    /// fn raise(#[specialize] power: u32, value: &mut u32) {
    ///     *value = value.pow(power);
    /// }
    ///
    /// let device = Device::new()?;
    /// let mut value = device.upload(&[2])?;
    /// device.precompile(|recorder| {
    ///     (1..=4).try_for_each(|power| recorder.dispatch(Grid::workgroups(1), raise(power, &mut value)))
    /// })?;
    /// device.dispatch(Grid::workgroups(1), raise(3, &mut value))?;
    /// assert_eq!(value.to_vec()?, [8]);
    /// # Ok::<(), kernel_core::Error>(())
    /// ```
    pub fn precompile(&self, work: impl FnOnce(&Transaction<'_>) -> Result<()>) -> Result<()> {
        self.backend().check_alive()?;
        let deferred = Deferred::new(self.backend(), Compile::Later);
        work(&Transaction(Sink::deferring(self, &deferred, self.pool())))?;
        compile_all(self.backend(), &deferred.take_commands())
    }
}

/// Compiles the launches among these commands, and makes the checks that only a back end can.
pub(crate) fn compile_all(backend: &dyn Backend, commands: &[Command]) -> Result<()> {
    // All the launches of one kernel go to one thread, so that no two threads compile the same pipeline.
    let (mut kernels, mut positions) = (Vec::new(), FxHashMap::default());
    for command in commands {
        let Command::Launch(launch, size, _) = command else { continue };
        let position = *positions.entry(launch.launch().key()).or_insert(kernels.len());
        kernels.resize_with(kernels.len().max(position + 1), || (Vec::new(), OnceLock::new()));
        kernels[position].0.push((launch, size));
    }
    let threads = Threads::for_compiling(if backend.prepares_in_parallel() { kernels.len() } else { 1 });
    share(threads, kernels.iter(), |kernels| {
        for (launches, failure) in kernels {
            let prepared =
                launches.iter().try_for_each(|(launch, size)| backend.prepare(&launch.launch(), size.size()));
            _ = prepared.map_err(|error| failure.set(error));
        }
        Ok(())
    })?;
    // The earliest kernel's error, whichever thread failed first.
    kernels.into_iter().find_map(|(_, failure)| failure.into_inner()).map_or(Ok(()), Err)
}
