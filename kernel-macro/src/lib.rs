//! The procedural macros of kernel-core.
