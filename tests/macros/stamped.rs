//! Items that a `macro_rules!` writes.

use crate::assert_writes;
use kernel_core::prelude::*;

macro_rules! doubled {
    ($name:ident, $ty:ty, $value:expr) => {
        #[device]
        fn $name() -> $ty {
            $value * 2
        }
    };
}

doubled!(six, u32, 1 + 2);

#[test]
fn an_expression_keeps_its_grouping_on_both_sides() {
    #[kernel(workgroup_size = 1)]
    fn run(output: &mut [u32]) {
        output[0] = six();
    }
    assert_eq!(six(), 6);
    assert_writes(&[6], |output| run(output));
}

macro_rules! identical_modules {
    ($($module:ident = $value:literal),*) => {$(
        pub mod $module {
            #[kernel_core::device]
            const VALUE: u32 = $value;

            #[kernel_core::device]
            pub fn value() -> u32 {
                VALUE
            }
        }
    )*};
}

identical_modules!(first = 1, second = 2);

#[test]
fn the_same_tokens_stamped_twice_stay_two_items() {
    #[kernel(workgroup_size = 1)]
    fn run(output: &mut [u32]) {
        output[0] = first::value() * 10 + second::value();
    }
    assert_writes(&[12], |output| run(output));
}

macro_rules! whole_kernel {
    ($name:ident, $size:expr, $body:expr) => {
        #[kernel(workgroup_size = $size * 2)]
        fn $name(output: &mut [u32]) {
            let value = $crate::stamped::six();
            let value = value - $body;
            output[local_index()] = value;
        }
    };
}

whole_kernel!(stamped_kernel, 1 + 1, 3 - 1);

#[test]
fn a_whole_kernel() {
    assert_writes(&[4; 4], |output| stamped_kernel(output));
}

macro_rules! with_statements {
    ($name:ident, $output:ident, $($statement:stmt)?) => {
        #[kernel(workgroup_size = 1)]
        #[allow(redundant_semicolons)]
        fn $name($output: &mut [u32]) {
            $output[0] = 1;
            $($statement)?;
        }
    };
}

with_statements!(with_none, output,);

#[test]
fn an_empty_statement_does_nothing() {
    assert_writes(&[1], |output| with_none(output));
}
