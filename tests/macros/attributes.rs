//! Attributes and derives mean to a kernel what they mean to rustc.

use kernel_core::prelude::*;

#[device]
#[rustfmt::skip]
mod cases {
    #[derive(Clone, Copy, Default)]
    enum Filter {
        #[cfg_attr(not(test), default)]
        Nearest,
        #[cfg_attr(test, cfg_attr(test, default), allow(dead_code))]
        Linear,
    }

    pub fn a_conditional_default_variant(x: u32) -> u32 {
        Filter::default() as u32 * 10 + Filter::Nearest as u32 + x
    }

    #[cfg_attr(test, derive(PartialEq, PartialOrd))]
    #[cfg_attr(not(test), derive(NoSuchMacro))]
    struct Version(u32, u32);

    pub fn a_conditional_derive(x: u32) -> u32 {
        u32::from(Version(x, 9) < Version(4, 0))
    }

    #[derive(Copy)]
    struct Generation(u32);

    #[allow(clippy::expl_impl_clone_on_copy, clippy::non_canonical_clone_impl)]
    impl Clone for Generation {
        fn clone(&self) -> Self {
            Self(self.0 + 1)
        }
    }

    #[derive(Clone, Copy)]
    struct Copied<const N: usize>(Generation);

    #[derive(Clone, Copy)]
    struct Generic<T>(Generation, T);

    // rustc expands the first derive before it has seen the second.
    #[derive(Clone)]
    #[derive(Copy)]
    struct Cloned(Generation);

    #[allow(clippy::clone_on_copy)]
    pub fn a_derived_clone_copies_only_a_copy_type_without_type_parameters(x: u32) -> u32 {
        let first = Generation(x);
        Copied::<1>(first).clone().0.0 * 100 + Generic(first, ()).clone().0.0 * 10 + Cloned(first).clone().0.0
    }
}

agree_on! {
    a_conditional_default_variant => 13,
    a_conditional_derive => 1,
    a_derived_clone_copies_only_a_copy_type_without_type_parameters => 344,
}

#[test]
fn a_condition_inside_a_kernel() {
    #[kernel(workgroup_size = 1)]
    fn run(#[cfg_attr(test, specialize)] x: u32, output: &mut [u32]) {
        #[derive(Default)]
        #[allow(dead_code)]
        enum Side {
            #[cfg_attr(not(test), default)]
            Left,
            #[cfg_attr(test, default)]
            Right,
        }
        output[0] = Side::default() as u32 + x;
    }
    crate::assert_writes(&[4], |output| run(3, output));
}
