//! Whole routines, as people write them for compute shaders. The other tests take one construct at a time.

mod algorithms;
#[cfg(feature = "glam")]
mod graphics;
mod numerics;
mod random;
