//! Bugs that a launch runs into.

use kernel_ir::Kernel;
use kernel_ir::abi;
use std::fmt;
use std::sync::Arc;

/// A bug that a launch ran into. Its `Display` tells the whole story, with the source text.
///
/// ```
/// use kernel_core::FaultKind;
/// use kernel_core::prelude::*;
///
/// #[kernel(workgroup_size = 4)]
/// fn number(cells: &mut [u32]) {
///     cells[local_index()] = 1;
/// }
///
/// let device = Device::new()?;
/// device.dispatch(Grid::workgroups(1), number(&mut device.zeros(3)?))?;
/// let error = device.sync().unwrap_err();
/// let fault = error.fault().unwrap();
/// assert_eq!((fault.kind(), fault.kernel(), fault.local_index()), (FaultKind::BadIndex, "number", 3));
/// # Ok::<(), kernel_core::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault(Arc<kernel_cpu::Fault>);

/// The kind of a [`Fault`]. A GPU reports the first three, and [`Device::cpu`](crate::Device::cpu) all of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FaultKind {
    /// A failed assertion, a `panic!` or a bad divisor.
    Panic,
    /// An index or a range out of bounds.
    BadIndex,
    /// A loop that does not end.
    NoProgress,
    /// Arithmetic at which a debug build would panic.
    Overflow,
    /// Two accesses to one place, one of them a write, that nothing orders.
    Race,
    /// A barrier that only some invocations reach.
    Divergence,
    /// A result that depends on a shuffle from a lane that takes no part.
    AbsentLane,
}

impl Fault {
    /// What went wrong.
    pub fn kind(&self) -> FaultKind {
        match self.0.kind {
            kernel_cpu::FaultKind::Panic { .. } => FaultKind::Panic,
            kernel_cpu::FaultKind::BadIndex { .. } => FaultKind::BadIndex,
            kernel_cpu::FaultKind::NoProgress { .. } => FaultKind::NoProgress,
            kernel_cpu::FaultKind::Overflow { .. } => FaultKind::Overflow,
            kernel_cpu::FaultKind::Race { .. } | kernel_cpu::FaultKind::MissingWait { .. } => FaultKind::Race,
            kernel_cpu::FaultKind::Divergence { .. } => FaultKind::Divergence,
            kernel_cpu::FaultKind::AbsentLane { .. } => FaultKind::AbsentLane,
        }
    }

    /// The kernel's name.
    pub fn kernel(&self) -> &str {
        &self.0.kernel
    }

    /// The source file, as `file!()` gives it.
    pub fn file(&self) -> &str {
        &self.0.location.file
    }

    /// The line, from 1.
    pub fn line(&self) -> u32 {
        self.0.location.line
    }

    /// The column, from 1.
    pub fn column(&self) -> u32 {
        self.0.location.column
    }

    /// The position in the grid of the workgroup that ran into it.
    pub fn workgroup(&self) -> [usize; 3] {
        self.0.invocation.workgroup.map(|id| id as usize)
    }

    /// The flat position in that workgroup of the invocation that ran into it.
    pub fn local_index(&self) -> usize {
        self.0.invocation.local_index as usize
    }

    pub(crate) fn new(fault: kernel_cpu::Fault) -> Self {
        Self(Arc::new(fault))
    }

    /// A GPU's panic in the executor's form, so that both read alike.
    pub(crate) fn of_panic(kernel: &Kernel, panic: abi::Panic) -> Self {
        Self::new(kernel_cpu::Fault::of_panic(kernel, panic))
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
