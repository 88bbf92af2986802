//! Tests of the passes on kernels built as IR. Those on kernels written in Rust are the compiler's.

mod builder;
mod differential;
mod findings;
mod generator;
mod launch;
mod proofs;
mod shapes;
