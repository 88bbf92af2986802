//! An element type, an operator, a predicate and a binning from outside kernel-std.

use kernel_core::prelude::*;
use kernel_std::{Binning, Operator, Predicate, kernels};

pub use own::{Affine, Compose, ComposeBytes, Fieldwise, MultipleOf, OnesCount};

#[device]
mod own {
    use super::*;

    /// The map `x ↦ scale · x + shift`.
    #[repr(C)]
    #[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
    pub struct Affine {
        pub scale: u32,
        pub shift: u32,
    }

    /// One map after another, which does not commute.
    #[derive(Clone, Copy)]
    pub struct Compose;

    impl Operator<Affine> for Compose {
        fn identity(self) -> Affine {
            Affine { scale: 1, shift: 0 }
        }

        fn combine(self, earlier: Affine, later: Affine) -> Affine {
            let shift = later.scale.wrapping_mul(earlier.shift).wrapping_add(later.shift);
            Affine { scale: later.scale.wrapping_mul(earlier.scale), shift }
        }
    }

    /// As [`Compose`] on bytes, with a third that counts the maps. Such an element is not made of words.
    #[derive(Clone, Copy)]
    pub struct ComposeBytes;

    impl Operator<[u8; 3]> for ComposeBytes {
        fn identity(self) -> [u8; 3] {
            [1, 0, 0]
        }

        fn combine(self, earlier: [u8; 3], later: [u8; 3]) -> [u8; 3] {
            let shift = later[0].wrapping_mul(earlier[1]).wrapping_add(later[1]);
            [later[0].wrapping_mul(earlier[0]), shift, earlier[2].wrapping_add(later[2])]
        }
    }

    /// Adds elements of an awkward size, modulo a number that the host chooses.
    #[derive(Clone, Copy)]
    pub struct Fieldwise {
        pub modulus: u32,
    }

    impl Operator<[u32; 5]> for Fieldwise {
        fn identity(self) -> [u32; 5] {
            [0; 5]
        }

        fn combine(self, earlier: [u32; 5], later: [u32; 5]) -> [u32; 5] {
            core::array::from_fn(|field| (earlier[field] + later[field]) % self.modulus)
        }
    }

    #[derive(Clone, Copy)]
    pub struct MultipleOf(pub u32);

    impl Predicate<Affine> for MultipleOf {
        fn keeps(self, element: Affine) -> bool {
            element.shift.is_multiple_of(self.0)
        }
    }

    #[derive(Clone, Copy)]
    pub struct OnesCount;

    impl Binning<u32> for OnesCount {
        fn bin(self, element: u32) -> usize {
            element.count_ones() as usize
        }
    }
}

instantiate!(kernels::scan::<Affine, Compose>);
instantiate!(kernels::scan::<[u8; 3], ComposeBytes>);
instantiate!(kernels::scan::<[u32; 5], Fieldwise>);
instantiate!(kernels::segmented_scan::<Affine, Compose>);
instantiate!(kernels::select::<Affine, MultipleOf>);
instantiate!(kernels::select::<Affine, kernel_std::Flagged>);
instantiate!(kernels::count_bins::<u32, OnesCount>);

/// Odd scales are invertible, so no map hides a mistake before it.
pub fn random_maps(random: &mut fastrand::Rng, len: usize) -> Vec<Affine> {
    (0..len).map(|_| Affine { scale: random.u32(..) | 1, shift: random.u32(..) }).collect()
}

/// The exclusive and the inclusive scan, starting afresh wherever `is_head` says.
pub fn host_scans<T: Copy>(input: &[T], operator: impl Operator<T>, is_head: impl Fn(usize) -> bool) -> [Vec<T>; 2] {
    let mut total = operator.identity();
    let steps = input.iter().enumerate().map(|(at, &element)| {
        let before = if is_head(at) { operator.identity() } else { total };
        total = operator.combine(before, element);
        (before, total)
    });
    steps.unzip().into()
}
