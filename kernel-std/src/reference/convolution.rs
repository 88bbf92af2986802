//! The reference convolution.

use kernel_core::prelude::*;

/// The invocations in a workgroup of [`convolution`], and so the outputs that it makes.
#[device]
pub const CONVOLUTION_GROUP: usize = 64;

/// The taps of a [`Filter`].
#[device]
pub const TAPS: usize = 4;

/// What [`convolution`] finds in its filter's buffer.
#[device]
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
pub struct Filter {
    /// The weight of each input, from the first on.
    pub taps: [u32; TAPS],
}

/// `output[i] = Σ input[i + j] · taps[j]`, wrapping. `n` inputs give `n - 3` outputs; launch it covering those.
#[kernel(workgroup_size = CONVOLUTION_GROUP)]
pub fn convolution(filter: &Filter, input: &[u32], output: &mut [u32]) {
    let tile = shared::<[u32; CONVOLUTION_GROUP + TAPS - 1]>();
    let taps = shared::<[u32; TAPS]>();
    let (local, start) = (local_index(), workgroup_id().x * CONVOLUTION_GROUP);
    for i in (local..tile.len()).step_by(CONVOLUTION_GROUP) {
        if start + i < input.len() {
            tile[i] = input[start + i];
        }
    }
    if local < TAPS {
        taps[local] = filter.taps[local];
    }
    barrier();

    if start + local + TAPS <= input.len() {
        let mut sum = 0u32;
        for j in 0..TAPS {
            sum = sum.wrapping_add(tile[local + j].wrapping_mul(taps[j]));
        }
        output[start + local] = sum;
    }
}
