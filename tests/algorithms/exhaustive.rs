//! The property tests that go through many types and shapes, and so make hundreds of pipelines.
//!
//! CI runs them on the executor and on lavapipe. Only the pipelines of the other tests, among which is
//! [`one_of_each`](crate::one_of_each), go through its further compilers and drivers.

mod arithmetic;
mod fft;
mod large_elements;
mod long_filters;
mod merging;
mod moving;
mod runs;
mod segmented_sort;
mod sorting;
mod top_k;
