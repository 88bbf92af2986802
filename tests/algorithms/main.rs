//! kernel-std against host references.

mod attention;
mod blocks;
mod convolution;
mod cuda_tilings;
mod exhaustive;
mod fifo;
mod group_by;
mod histogram;
mod large_views;
mod matmul;
mod matrices;
mod numbers;
mod one_of_each;
mod operators;
mod reference_kernels;
mod reference_matrices;
mod refusals;
mod scan;
mod scratch;
mod select;
mod setups;
mod sort;
mod transpose;
mod tuning;
