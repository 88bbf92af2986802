//! Programs in several modules and files, which nest and name each other, with `#[device]` on each item or on a module.

mod geometry;
mod material;

use crate::assert_writes;
use geometry::Hit;
use kernel_core::prelude::*;
use material::{Material, Shade};

#[test]
fn files_of_lone_items_that_name_each_other() {
    #[kernel(workgroup_size = 1)]
    fn run(x: u32, output: &mut [u32]) {
        let hit = Hit { distance: x, material: Material::new(2) + Material::MATTE };
        output[0] = hit.material.shade(&hit);
        output[1] = geometry::brightness(x);
    }
    assert_eq!(geometry::brightness(3), 103);
    assert_writes(&[109, 103], |output| run(3, output));
}

#[device]
mod shapes {
    pub struct Hit {
        pub distance: u32,
        pub paint: super::paints::Paint,
    }

    pub fn depth() -> u32 {
        u32::try_from(size_of::<[u8; super::paints::LAYERS]>()).unwrap_or(0)
    }
}

#[device]
mod paints {
    use crate::structure::lights::Light;

    pub const LAYERS: usize = 5;

    #[derive(Clone, Copy)]
    pub struct Paint(pub u32);

    impl Paint {
        pub fn shade(self, hit: &super::shapes::Hit) -> u32 {
            self.0 * hit.distance + Light::power()
        }

        pub fn name(self) -> String {
            self.0.to_string()
        }
    }
}

#[device]
#[allow(unused_qualifications)]
mod lights {
    pub struct Light;

    impl Light {
        pub fn power() -> u32 {
            use super::shapes::depth;
            depth() * 100 + crate::structure::lights::BIAS
        }
    }

    pub const BIAS: u32 = 1000;
}

#[test]
#[allow(unused_qualifications)]
fn device_modules_that_name_each_other() {
    #[kernel(workgroup_size = 1)]
    fn run(x: u32, output: &mut [u32]) {
        let hit = shapes::Hit { distance: x, paint: paints::Paint(2) };
        output[0] = hit.paint.shade(&hit);
    }
    assert_writes(&[1506], |output| run(3, output));
    assert_eq!(paints::Paint(2).name(), "2");
}

#[device]
#[allow(clippy::wildcard_imports)]
mod cases {
    macro_rules! twice {
        ($x:expr) => {
            $x * 2
        };
    }

    const BASE: u32 = 100;

    struct Counter(u32);

    pub use small::nested_modules_use_their_parents;

    mod small {
        use super::*;

        pub(super) trait Step {
            fn step(self) -> u32;
        }

        impl Step for u32 {
            fn step(self) -> u32 {
                self + tiny::one()
            }
        }

        pub fn nested_modules_use_their_parents(x: u32) -> u32 {
            twice!(Counter(x).0) + BASE + tiny::offset()
        }

        mod tiny {
            pub fn one() -> u32 {
                1
            }

            pub fn offset() -> u32 {
                super::super::BASE * 10
            }
        }
    }

    #[cfg(not(any(test, miri)))]
    mod chosen {
        pub const LEVEL: u32 = 10;
    }

    #[cfg(any(test, miri))]
    mod chosen {
        pub const LEVEL: u32 = 20;
    }

    use small::Step;

    pub fn parents_use_their_nested_modules(x: u32) -> u32 {
        x.step() + chosen::LEVEL
    }
}

agree_on! {
    nested_modules_use_their_parents => 1106,
    parents_use_their_nested_modules => 24,
}

/// More items than one chain can gather.
#[rustfmt::skip]
mod many {
    use kernel_core::prelude::*;

    #[device] struct Sum(u32);
    #[device] impl Sum { const START: Self = Self(N69); }
    #[device] const N0: u32 = 1;
    #[device] const N1: u32 = N0 + 1; #[device] const N2: u32 = N1 + 1; #[device] const N3: u32 = N2 + 1;
    #[device] const N4: u32 = N3 + 1; #[device] const N5: u32 = N4 + 1; #[device] const N6: u32 = N5 + 1;
    #[device] const N7: u32 = N6 + 1; #[device] const N8: u32 = N7 + 1; #[device] const N9: u32 = N8 + 1;
    #[device] const N10: u32 = N9 + 1; #[device] const N11: u32 = N10 + 1; #[device] const N12: u32 = N11 + 1;
    #[device] const N13: u32 = N12 + 1; #[device] const N14: u32 = N13 + 1; #[device] const N15: u32 = N14 + 1;
    #[device] const N16: u32 = N15 + 1; #[device] const N17: u32 = N16 + 1; #[device] const N18: u32 = N17 + 1;
    #[device] const N19: u32 = N18 + 1; #[device] const N20: u32 = N19 + 1; #[device] const N21: u32 = N20 + 1;
    #[device] const N22: u32 = N21 + 1; #[device] const N23: u32 = N22 + 1; #[device] const N24: u32 = N23 + 1;
    #[device] const N25: u32 = N24 + 1; #[device] const N26: u32 = N25 + 1; #[device] const N27: u32 = N26 + 1;
    #[device] const N28: u32 = N27 + 1; #[device] const N29: u32 = N28 + 1; #[device] const N30: u32 = N29 + 1;
    #[device] const N31: u32 = N30 + 1; #[device] const N32: u32 = N31 + 1; #[device] const N33: u32 = N32 + 1;
    #[device] const N34: u32 = N33 + 1; #[device] const N35: u32 = N34 + 1; #[device] const N36: u32 = N35 + 1;
    #[device] const N37: u32 = N36 + 1; #[device] const N38: u32 = N37 + 1; #[device] const N39: u32 = N38 + 1;
    #[device] const N40: u32 = N39 + 1; #[device] const N41: u32 = N40 + 1; #[device] const N42: u32 = N41 + 1;
    #[device] const N43: u32 = N42 + 1; #[device] const N44: u32 = N43 + 1; #[device] const N45: u32 = N44 + 1;
    #[device] const N46: u32 = N45 + 1; #[device] const N47: u32 = N46 + 1; #[device] const N48: u32 = N47 + 1;
    #[device] const N49: u32 = N48 + 1; #[device] const N50: u32 = N49 + 1; #[device] const N51: u32 = N50 + 1;
    #[device] const N52: u32 = N51 + 1; #[device] const N53: u32 = N52 + 1; #[device] const N54: u32 = N53 + 1;
    #[device] const N55: u32 = N54 + 1; #[device] const N56: u32 = N55 + 1; #[device] const N57: u32 = N56 + 1;
    #[device] const N58: u32 = N57 + 1; #[device] const N59: u32 = N58 + 1; #[device] const N60: u32 = N59 + 1;
    #[device] const N61: u32 = N60 + 1; #[device] const N62: u32 = N61 + 1; #[device] const N63: u32 = N62 + 1;
    #[device] const N64: u32 = N63 + 1; #[device] const N65: u32 = N64 + 1; #[device] const N66: u32 = N65 + 1;
    #[device] const N67: u32 = N66 + 1; #[device] const N68: u32 = N67 + 1; #[device] const N69: u32 = N68 + 1;

    #[test]
    fn a_large_group() {
        #[kernel(workgroup_size = 1)]
        fn run(output: &mut [u32]) {
            output[0] = Sum::START.0;
        }
        crate::assert_writes(&[Sum::START.0], |output| run(output));
    }
}

#[device]
mod double {
    pub fn double(x: u32) -> u32 {
        x + super::triple::unit() * x
    }
}
use double::double;

mod triple;
use self::triple::triple;

#[test]
#[allow(unused_qualifications)]
fn functions_that_are_named_as_their_modules() {
    #[kernel(workgroup_size = 1)]
    fn run(x: u32, output: &mut [u32]) {
        output[0] = double(x) + double::double(x) * 10;
        output[1] = triple(x) + crate::structure::triple(x) * 10;
    }
    assert_writes(&[66, 99], |output| run(3, output));
}

mod settings;
mod text;
use text::titles;

#[test]
fn a_device_module_names_an_unmarked_type_of_another_file() {
    #[kernel(workgroup_size = 1)]
    fn run(x: u32, output: &mut [u32]) {
        output[0] = settings::beside_a_host_type(x);
    }
    assert_writes(&[4], |output| run(3, output));
    assert_eq!(titles::len(&settings::Settings("four".to_owned())), 4);
}

#[device]
mod nested {
    pub use self::halve::halve;

    mod halve {
        pub fn halve(x: u32) -> u32 {
            x / 2
        }
    }

    #[derive(Clone, Copy)]
    pub struct Count<T>(pub T);

    mod by_type {
        mod unsigned {
            use super::super::Count;

            const STEP: u32 = 10;

            impl Count<u32> {
                pub fn stepped(self) -> Self {
                    Self(self.0 + STEP)
                }
            }
        }
    }

    mod operators {
        use super::Count;

        macro_rules! operator {
            ($name:ident $method:ident) => {
                impl<T: core::ops::$name<Output = T>> core::ops::$name for Count<T> {
                    type Output = Self;

                    fn $method(self, other: Self) -> Self {
                        Self(self.0.$method(other.0))
                    }
                }
            };
        }
        operator!(Mul mul);
    }
}

#[test]
fn private_modules_hold_impls_and_namesakes() {
    #[kernel(workgroup_size = 1)]
    fn run(x: u32, output: &mut [u32]) {
        output[0] = (nested::Count(x).stepped() * nested::Count(2)).0;
        output[1] = nested::halve(x);
    }
    assert_writes(&[26, 1], |output| run(3, output));
}

/// Each module is private, and is reached through the one around it, as in libm.
#[device]
mod facade {
    pub use self::magnitude::magnitude;

    mod support {
        mod number {
            pub trait Number: Copy + PartialOrd {
                const ZERO: Self;
                fn negated(self) -> Self;
                fn size(self) -> Self;
            }

            macro_rules! number {
                ($ty:ty, $function:ident) => {
                    impl Number for $ty {
                        const ZERO: Self = 0;
                        fn negated(self) -> Self {
                            -self
                        }
                        fn size(self) -> Self {
                            super::super::generic::$function(self)
                        }
                    }
                };
            }
            number!(i32, magnitude);
        }
        pub use number::Number;
    }

    mod generic {
        mod magnitude {
            use super::super::support::Number;

            pub fn magnitude<T: Number>(x: T) -> T {
                if x < T::ZERO { x.negated() } else { x }
            }
        }
        pub use magnitude::magnitude;
    }

    mod magnitude {
        use super::support::Number;

        pub fn magnitude(x: i32) -> i32 {
            super::generic::magnitude(x) + Number::size(x - 1)
        }
    }
}

#[test]
fn a_cycle_may_run_through_private_modules_and_macros() {
    #[kernel(workgroup_size = 1)]
    fn run(x: i32, output: &mut [u32]) {
        output[0] = facade::magnitude(x).cast_unsigned();
    }
    assert_writes(&[7], |output| run(-3, output));
}
