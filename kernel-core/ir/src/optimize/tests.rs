//! Tests of the passes on kernels built as IR. Those on kernels written in Rust are the compiler's.

mod differential;
mod findings;
mod idioms;
mod launch;
mod narrowing;
mod passes;
mod proofs;
mod shapes;
