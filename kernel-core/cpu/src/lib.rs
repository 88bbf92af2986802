//! The executor that runs and checks kernel-core kernels on the CPU.
