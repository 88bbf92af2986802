//! kernel-std against host references.

mod blocks;
mod fifo;
mod histogram;
mod operators;
mod reference_kernels;
mod scan;
mod select;
mod setups;
mod sort;
