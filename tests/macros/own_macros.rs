//! The `macro_rules!` that an item defines expand in device code as they do for rustc.
#![allow(clippy::items_after_statements, clippy::manual_swap)]

use kernel_core::prelude::*;

#[device]
#[rustfmt::skip]
mod cases {
    macro_rules! sum {
        () => { 0 };
        ($first:expr $(, $rest:expr)* $(,)?) => { $first + sum!($($rest),*) };
    }

    macro_rules! product {
        ($a:expr, $b:expr) => { $a * $b };
    }

    pub fn expressions_stay_in_one_piece(x: u32) -> u32 {
        2 * sum!(x, 1, u32::pow(2, 3),) + product!(x + 1, x - 1) * 100 + product!({ x }, 2).pow(2) * 1000
    }

    macro_rules! vectors {
        ($($(#[$attribute:meta])* $visibility:vis struct $name:ident { $($field:ident: $ty:ty = $value:literal),+ })*) => {$(
            $(#[$attribute])*
            $visibility struct $name { $($field: $ty),+ }

            impl $name {
                const START: Self = Self { $($field: $value),+ };

                accessors!($($field),+);
            }
        )*};
    }

    macro_rules! accessors {
        ($($field:ident),+) => {
            fn total(self) -> i64 {
                let Self { $($field),+ } = self;
                0 $(+ <i64>::from($field))+
            }
        };
    }

    vectors! {
        #[derive(Clone, Copy)]
        pub struct Two { x: i32 = -1, y: u8 = 20 }
        struct One { x: u16 = 300 }
    }

    pub fn items_and_members(x: u32) -> u32 {
        let two = Two::START;
        u32::try_from(two.total() + two.total() + One::START.total()).unwrap_or(0) + x
    }

    pub fn variables_of_each_call_are_distinct(x: u32) -> u32 {
        macro_rules! swap {
            ($a:expr, $b:expr) => { let held = $a; $a = $b; $b = held; };
        }
        macro_rules! with_square {
            ($value:expr, $name:ident => $body:expr) => {{ let x = $value; let $name = x * x; $body + x }};
        }
        let (mut held, mut other) = (1, 2);
        swap!(held, other);
        held * 1000 + other * 100 + with_square!(x + 1, square => with_square!(x, y => y + square + x))
    }

    pub fn a_macro_sees_the_variables_before_its_definition(x: u32) -> u32 {
        let mut state = x;
        macro_rules! round {
            ($($shift:literal)*) => { $(state = state.rotate_left($shift) ^ x;)* };
        }
        round!(1 2);
        round! { 4 }
        state
    }

    pub fn labels_of_each_call_are_distinct(x: u32) -> u32 {
        macro_rules! repeat {
            ($body:block) => { 'rounds: for round in 0.. { if round == 2 { break 'rounds; } $body } };
        }
        let mut count = 0;
        'rounds: for round in 0..x {
            repeat!({ count += 10 + round; if count > 25 { break 'rounds; } });
        }
        count
    }

    pub fn a_forwarded_fragment_is_opaque(x: u32) -> u32 {
        macro_rules! classify {
            (1) => { 1 };
            ($name:ident) => { 2 };
            ($number:literal) => { 3 };
            ($ty:ty) => { 4 };
            ($other:expr) => { 5 };
        }
        macro_rules! as_expression { ($value:expr) => { classify!($value) }; }
        macro_rules! as_tree { ($value:tt) => { classify!($value) }; }
        macro_rules! as_type { ($value:ty) => { classify!($value) }; }
        [as_tree!(1), as_tree!(x), as_expression!(1), as_type!(u32), as_expression!(x)].iter().fold(x, |all, digit| all * 10 + digit)
    }

    pub fn operators_patterns_and_statements(x: u32) -> u32 {
        macro_rules! update {
            ($place:ident;) => {};
            ($place:ident; $operator:tt $value:tt $($rest:tt)*) => { $place $operator $value; update!($place; $($rest)*); };
        }
        macro_rules! pick {
            ($value:expr; $($pattern:pat $(if $guard:expr)? => $result:expr),*) => {
                match $value { $(whole @ $pattern $(if $guard)? => whole + $result,)* other => other }
            };
        }
        macro_rules! run { ($($statement:stmt);*) => {{ $($statement)* }}; }
        struct Point { x: u32 }
        macro_rules! point { ($value:expr) => {{ let x = $value + 1; assert!(matches!(x, y if y > 0), "{x}"); Point { x } }}; }
        let mut y = x;
        update!(y; <<= 2 += 1 *= 2);
        y + pick!(x; 0 => 1, 2 | 3 if y > 1 => 100) + run!(let z: u32 = 1000; z * point!(x).x)
    }

    #[cfg(test)]
    macro_rules! level { () => { 1 }; }
    #[cfg(not(test))]
    macro_rules! level { () => { 2 }; }

    pub fn the_innermost_enabled_definition_wins(x: u32) -> u32 {
        let inner = {
            macro_rules! level { () => { if cfg!(test) { 30 } else { 40 } }; }
            level!()
        };
        macro_rules! add_under {
            ($sum:ident, $($clause:tt)*) => { #[cfg(all(test, $($clause)*))] let $sum = $sum + 1; };
        }
        add_under!(inner, not(test));
        add_under!(inner, any(test, windows));
        x * 100 + inner + level!()
    }
}

agree_on! {
    expressions_stay_in_one_piece => 36824,
    items_and_members => 341,
    variables_of_each_call_are_distinct => 2135,
    a_macro_sees_the_variables_before_its_definition => 371,
    labels_of_each_call_are_distinct => 31,
    a_forwarded_fragment_is_opaque => 312_345,
    operators_patterns_and_statements => 4129,
    the_innermost_enabled_definition_wins => 332,
}

#[test]
fn a_macro_inside_a_kernel() {
    #[kernel(workgroup_size = 1)]
    fn run(x: u32, output: &mut [u32]) {
        macro_rules! store {
            ($($index:literal => $value:expr),*) => { $(output[$index] = $value * x;)* };
        }
        store!(0 => 1 + 1, 1 => 5);
    }
    crate::assert_writes(&[6, 15], |output| run(3, output));
}

#[device]
mod statements {
    macro_rules! choose {
        () => {};
        ($($tokens:tt)+) => {
            #[cfg(true)]
            same! { $($tokens)+ }
            #[cfg(false)]
            same! { 0 }
            choose! {}
        };
    }

    macro_rules! same {
        ($($tokens:tt)+) => { $($tokens)+ };
    }

    pub trait Halved {
        fn halved(self) -> Self;
    }

    macro_rules! halved {
        ($ty:ty) => {
            impl Halved for $ty {
                fn halved(self) -> Self {
                    assert!(self % 2 == 0, "{self} is odd");
                    choose! { self / 2 }
                }
            }
        };
    }
    halved!(u32);
}

#[test]
fn a_call_is_the_value_of_a_block_if_nothing_follows_once_expanded() {
    #[kernel(workgroup_size = 1)]
    fn run(x: u32, output: &mut [u32]) {
        output[0] = statements::Halved::halved(x);
    }
    crate::assert_writes(&[3], |output| run(6, output));
}
