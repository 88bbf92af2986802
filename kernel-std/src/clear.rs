//! Zeroing between two launches.
//!
//! [`Recorder::fill`] would end the compute pass, which on an H100 takes 10 µs more than a kernel does.

use kernel_core::Result;
use kernel_core::prelude::*;

/// Scratch memory that is all zero.
pub(crate) fn zeroed_words(recorder: &impl Recorder, len: usize) -> Result<Buffer<u32>> {
    let mut words = recorder.scratch(len)?;
    zero(recorder, (&mut words).into()).map(|()| words)
}

pub(crate) fn zero(recorder: &impl Recorder, words: ViewMut<'_, u32>) -> Result<()> {
    if words.is_empty() {
        Ok(())
    } else {
        recorder.dispatch(Grid::covering(words.len().div_ceil(4)), zero_words(words))
    }
}

#[kernel(workgroup_size = 256)]
fn zero_words(words: &mut [u32]) {
    let (fours, rest) = words.as_chunks_mut::<4>();
    if global_id().x < fours.len() {
        fours[global_id().x] = [0; 4];
    } else if global_id().x == fours.len() {
        rest.fill(0);
    }
}
