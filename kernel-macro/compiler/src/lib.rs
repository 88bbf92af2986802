//! The compiler behind the macros of kernel-core.
