//! kernel-std against host references.

mod arithmetic;
mod attention;
mod blocks;
mod convolution;
mod cuda_tilings;
mod fft;
mod fifo;
mod histogram;
mod large_views;
mod matmul;
mod matrices;
mod numbers;
mod operators;
mod ordering;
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
