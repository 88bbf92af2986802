//! The executor that runs and checks kernel-core kernels on the CPU. An internal part of `kernel-core`, with no stable
//! interface.
//!
//! A [`Program`] is a specialised kernel as a flat list of instructions. Each instruction acts on a whole workgroup,
//! under a mask of the invocations that take part. A launch stops at its first [`Fault`].

mod fault;
mod launch;

pub use fault::*;
pub use launch::*;

/// A kernel that is ready to run.
#[derive(Debug)]
pub struct Program {
    kernel: kernel_ir::Kernel,
}

impl Program {
    /// Prepares a kernel that was specialised `for_executor`, and for this subgroup size.
    pub fn new(kernel: kernel_ir::Kernel, _subgroup_size: Option<u32>) -> Self {
        Self { kernel }
    }

    /// The kernel that it runs.
    pub fn kernel(&self) -> &kernel_ir::Kernel {
        &self.kernel
    }

    /// Runs every workgroup, or stops at the first fault.
    pub fn run(&self, _launch: Launch<'_, '_>, _options: &Options) -> Outcome {
        unimplemented!("the interpreter")
    }
}
