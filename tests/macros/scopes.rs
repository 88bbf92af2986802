//! A name means to a kernel what it means to rustc, under hygiene and among items that hide each other.
#![allow(clippy::items_after_statements)]

use kernel_core::prelude::*;

mod cases {
    use kernel_core::prelude::*;

    #[device]
    pub fn an_inner_function_hides_a_variable(x: u32) -> u32 {
        let shift = |value: u32| value + 1;
        let shifted = shift(x);
        {
            fn shift(value: u32) -> u32 {
                value << 4
            }
            shift(shifted)
        }
    }

    #[device]
    #[allow(non_snake_case, unused_variables)]
    pub fn an_inner_constant_hides_a_parameter(LIMIT: u32) -> u32 {
        const LIMIT: u32 = 50;
        LIMIT
    }

    #[device]
    fn squared(x: u32) -> u32 {
        x * x
    }

    #[device]
    pub fn imports_hide_variables(x: u32) -> u32 {
        let (max, step, mem) = (|a: u32, _: u32| a, |a: u32| a, 100);
        let mut before = max(step(x), 7);
        {
            use self::squared as step;
            #[allow(clippy::wildcard_imports)]
            use core::cmp::*;
            use core::mem;
            max(step(x), 7) + mem::take(&mut before) + mem
        }
    }

    macro_rules! with_a_closure_named_squared {
        ($name:ident, $function:ident) => {
            #[device]
            pub fn $name(x: u32) -> u32 {
                let squared = |value: u32| value + 1;
                squared($function(x))
            }
        };
    }

    with_a_closure_named_squared!(a_macros_variable_does_not_hide_the_callers_function, squared);

    macro_rules! with_variables_named_x {
        ($name:ident, $x:ident) => {
            #[device]
            pub fn $name($x: u32) -> u32 {
                let x = 10;
                let (x, $x) = (x * $x, $x + 1);
                x + $x
            }
        };
    }

    with_variables_named_x!(variables_of_a_macro_and_of_its_caller_are_distinct, x);

    macro_rules! with_a_label_named_search {
        ($name:ident, $label:lifetime) => {
            #[device]
            pub fn $name(x: u32) -> u32 {
                $label: {
                    let inner = 'search: {
                        if x == 0 {
                            break 'search 1;
                        }
                        break $label x;
                    };
                    inner + 100
                }
            }
        };
    }

    with_a_label_named_search!(labels_of_a_macro_and_of_its_caller_are_distinct, 'search);
}

agree_on! {
    an_inner_function_hides_a_variable => 64,
    an_inner_constant_hides_a_parameter => 50,
    imports_hide_variables => 112,
    a_macros_variable_does_not_hide_the_callers_function => 10,
    variables_of_a_macro_and_of_its_caller_are_distinct => 34,
    labels_of_a_macro_and_of_its_caller_are_distinct => 3,
}

#[device]
fn which() -> u32 {
    1
}

#[test]
fn a_path_from_self_passes_over_the_body_around_the_kernel() {
    #[device]
    fn which_else() -> u32 {
        2
    }
    use which_else as which;
    #[kernel(workgroup_size = 1)]
    fn run(output: &mut [u32]) {
        output[0] = self::which() * 10 + which();
    }
    crate::assert_writes(&[12], |output| run(output));
}

mod with_standard_names_imported {
    use core::panic;
    use kernel_core::prelude::*;

    type Result<T> = core::result::Result<T, u8>;

    #[test]
    fn standard_macros_and_an_alias_of_result() {
        #[kernel(workgroup_size = 1)]
        fn run(x: u32, output: &mut [u32]) {
            use std::matches;
            let outcome: Result<u32> = if x == 0 { Err(1u8) } else { Ok(x) };
            let Ok(value) = outcome else { panic!("zero") };
            output[0] = u32::from(matches!(value, 3));
        }
        crate::assert_writes(&[1], |output| run(3, output));
    }
}

#[device]
mod tables {
    #[derive(Clone, Copy)]
    pub struct Gain(u32);

    impl Gain {
        pub fn of(self, x: u32) -> u32 {
            self.0 * x
        }
    }

    pub const DOUBLE: Gain = Gain(2);
    pub const STEPS: &[u32] = &[5, 6];
    pub const MIXED: ([[i8; 2]; 100], f32, f64, bool, i64) = ([[-1, 2]; 100], f32::NAN, -0.5, true, -7);
}

#[test]
fn constants_of_every_shape_pass_their_guards() {
    #[device]
    const IN_A_BODY: Option<u32> = Some(1000);
    #[kernel(workgroup_size = 1)]
    fn run(x: u32, output: &mut [u32]) {
        let step = tables::STEPS[1] + u32::from(tables::MIXED.0[99][0].unsigned_abs());
        output[0] = tables::DOUBLE.of(x) * 10 + step + IN_A_BODY.unwrap_or(x);
    }
    crate::assert_writes(&[1067], |output| run(3, output));
}
