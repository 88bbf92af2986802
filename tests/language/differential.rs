//! Runs a function of two `u32` natively and as a kernel, and compares what it records.

use kernel_core::prelude::*;
use kernel_workspace::devices;
pub use record::{Record, Recorded, float, wide};

#[device]
pub mod record {
    use super::*;
    use core::cmp::Ordering;

    /// Where a function under test puts its results. A slot holds a result's bits, and then its allowed error as a float.
    pub struct Record<'a> {
        pub slots: &'a mut [[u32; 2]],
        pub len: usize,
    }

    impl Record<'_> {
        #[track_caller]
        fn push(&mut self, bits: u32, error: f32) {
            self.slots[self.len] = [bits, error.to_bits()];
            self.len += 1;
        }

        /// A result that must agree to the bit.
        #[track_caller]
        pub fn put<T: Recorded>(&mut self, value: T) {
            self.push(value.bits(), 0.0);
        }

        /// A result that may be off by `ulp` units in the last place, and by `absolute` besides.
        #[track_caller]
        pub fn near(&mut self, value: f32, ulp: f32, absolute: f32) {
            self.push(value.bits(), value.abs() * f32::EPSILON * ulp + absolute + f32::MIN_POSITIVE);
        }
    }

    /// A value as 32 bits. Where it has more, a change in any one part changes them.
    pub trait Recorded {
        fn bits(self) -> u32;
    }

    fn mix(first: u32, second: u32) -> u32 {
        first.wrapping_mul(0x0100_0193).wrapping_add(second)
    }

    impl Recorded for bool {
        fn bits(self) -> u32 {
            self as u32
        }
    }
    impl Recorded for u8 {
        fn bits(self) -> u32 {
            self as u32
        }
    }
    impl Recorded for i8 {
        fn bits(self) -> u32 {
            self as u32
        }
    }
    impl Recorded for u16 {
        fn bits(self) -> u32 {
            self as u32
        }
    }
    impl Recorded for i16 {
        fn bits(self) -> u32 {
            self as u32
        }
    }
    impl Recorded for i32 {
        fn bits(self) -> u32 {
            self as u32
        }
    }
    impl Recorded for usize {
        fn bits(self) -> u32 {
            (self as u64).bits()
        }
    }
    impl Recorded for isize {
        fn bits(self) -> u32 {
            (self as u64).bits()
        }
    }
    impl Recorded for Ordering {
        fn bits(self) -> u32 {
            self as u32
        }
    }
    impl Recorded for u32 {
        fn bits(self) -> u32 {
            self
        }
    }
    impl Recorded for u64 {
        fn bits(self) -> u32 {
            mix((self >> 32) as u32, self as u32)
        }
    }
    impl Recorded for i64 {
        fn bits(self) -> u32 {
            (self as u64).bits()
        }
    }
    // Rust promises nothing of a NaN's payload, and a GPU may flush subnormals.
    impl Recorded for f32 {
        fn bits(self) -> u32 {
            let bits = self.to_bits();
            if bits << 1 > 0xff00_0000 {
                0x7fc0_0000
            } else if bits << 1 < 1 << 24 {
                bits & 1 << 31
            } else {
                bits
            }
        }
    }
    impl Recorded for f64 {
        fn bits(self) -> u32 {
            if self.is_nan() {
                1
            } else if self.is_subnormal() {
                (self.to_bits() & 1 << 63).bits()
            } else {
                self.to_bits().bits()
            }
        }
    }
    impl Recorded for f16 {
        fn bits(self) -> u32 {
            if self.is_nan() { 0x7e00 } else { self.to_bits() as u32 }
        }
    }
    impl<T: Recorded + Copy> Recorded for &T {
        fn bits(self) -> u32 {
            (*self).bits()
        }
    }
    impl<A: Recorded, B: Recorded> Recorded for (A, B) {
        fn bits(self) -> u32 {
            mix(self.0.bits(), self.1.bits())
        }
    }
    impl<T: Recorded + Copy, const N: usize> Recorded for [T; N] {
        fn bits(self) -> u32 {
            let mut bits = 0;
            for i in 0..N {
                bits = mix(bits, self[i].bits());
            }
            bits
        }
    }
    impl<T: Recorded + Copy> Recorded for &[T] {
        fn bits(self) -> u32 {
            let mut bits = self.len() as u32;
            for i in 0..self.len() {
                bits = mix(bits, self[i].bits());
            }
            bits
        }
    }
    impl<T: Recorded> Recorded for Option<T> {
        fn bits(self) -> u32 {
            match self {
                Some(value) => value.bits(),
                None => 0x6e6f_6e65,
            }
        }
    }
    impl<T: Recorded, E: Recorded> Recorded for Result<T, E> {
        fn bits(self) -> u32 {
            match self {
                Ok(value) => value.bits(),
                Err(error) => mix(0x65_7272, error.bits()),
            }
        }
    }

    /// The float with these bits, or zero for a subnormal.
    pub fn float(bits: u32) -> f32 {
        f32::from_bits(if bits & 0x7f80_0000 == 0 { bits & 0x8000_0000 } else { bits })
    }

    /// 64 bits that are an edge case wherever the 32 are.
    pub fn wide(bits: u32) -> u64 {
        let middle = match bits & 0x0001_8000 {
            0 => 0,
            0x0001_8000 => u32::MAX,
            _ => bits.wrapping_mul(0x9e37_79b9),
        };
        ((bits >> 16) as u64) << 48 | (middle as u64) << 16 | (bits & 0xffff) as u64
    }
}

const INTEGER_EDGES: &[i64] = &[
    0,
    1,
    2,
    3,
    5,
    7,
    8,
    16,
    31,
    32,
    33,
    64,
    127,
    128,
    255,
    256,
    0x7fff,
    0x8000,
    0xffff,
    0x1_0000,
    0x7fff_ffff,
    0x8000_0000,
    0x8000_0001,
    -1,
    -2,
    -7,
    -128,
];

const FLOAT_EDGES: &[f32] = &[
    0.0,
    1e-30,
    1e-4,
    0.3,
    0.49999997,
    0.5,
    1.0,
    1.5,
    2.0,
    2.5,
    3.0,
    10.0,
    88.0,
    255.5,
    65519.0,
    65520.0,
    8388609.0,
    2147483648.0,
    4294967296.0,
    1e30,
    f32::MIN_POSITIVE,
    f32::MAX,
    f32::INFINITY,
    f32::NAN,
];

/// Every pair of `edges`, and then `count` random pairs.
fn pairs(edges: &[u32], count: usize, mut random: impl FnMut(&mut fastrand::Rng) -> u32) -> Vec<[u32; 2]> {
    let mut rng = fastrand::Rng::with_seed(1);
    let all = edges.iter().flat_map(|&a| edges.iter().map(move |&b| [a, b]));
    all.chain((0..count).map(|_| [random(&mut rng), random(&mut rng)])).collect()
}

/// Inputs for functions that take their arguments as integers.
pub fn integers() -> Vec<[u32; 2]> {
    let edges: Vec<_> = INTEGER_EDGES.iter().map(|&edge| edge as u32).collect();
    pairs(&edges, 300, |rng| rng.u32(..) >> (rng.u32(..3) * 12))
}

/// Inputs for functions that take their arguments as the bits of floats.
pub fn floats() -> Vec<[u32; 2]> {
    let edges: Vec<_> = FLOAT_EDGES.iter().flat_map(|edge| [edge.to_bits(), (-edge).to_bits()]).collect();
    pairs(&edges, 2000, |rng| if rng.u8(..4) == 0 { rng.u32(..) } else { (rng.f32() * 8.0 - 4.0).to_bits() })
}

/// The most results that a function may record.
pub const SLOTS: usize = 128;

/// Launches a kernel that records `SLOTS` results for each input.
pub type Launcher = fn(&Device, &Buffer<[u32; 2]>, &mut Buffer<[u32; 2]>) -> kernel_core::Result<()>;

fn agrees(found: u32, [expected, error]: [u32; 2]) -> bool {
    let (found_float, expected_float) = (f32::from_bits(found), f32::from_bits(expected));
    let close = || (f64::from(found_float) - f64::from(expected_float)).abs() <= f64::from(f32::from_bits(error));
    found == expected || (error != 0 && expected_float.is_finite() && close())
}

/// Panics unless every device records what `native` does.
pub fn compare(inputs: &[[u32; 2]], native: fn(u32, u32, &mut Record), launch: Launcher) {
    compare_on(devices(), inputs, native, launch);
}

/// As [`compare`], on some devices.
pub fn compare_on(devices: Vec<Device>, inputs: &[[u32; 2]], native: fn(u32, u32, &mut Record), launch: Launcher) {
    let mut expected = vec![[0; 2]; inputs.len() * SLOTS];
    for (&[a, b], slots) in inputs.iter().zip(expected.chunks_mut(SLOTS)) {
        native(a, b, &mut Record { slots, len: 0 });
    }
    assert!(expected.iter().any(|slot| slot[0] != 0), "the function records nothing");
    let mut wrong = 0;
    for device in devices.into_iter().chain([kernel_workspace::legal_executor()]) {
        let mut output = device.zeros(expected.len()).unwrap();
        launch(&device, &device.upload(inputs).unwrap(), &mut output).unwrap_or_else(|error| panic!("{error}"));
        let output = output.to_vec().unwrap_or_else(|error| panic!("{error}"));
        let mut reported = [false; SLOTS];
        for (index, (found, expected)) in output.iter().zip(&expected).enumerate() {
            let slot = index % SLOTS;
            if found[0] == expected[0] || agrees(found[0], *expected) || std::mem::replace(&mut reported[slot], true) {
                continue;
            }
            let [a, b] = inputs[index / SLOTS];
            let [a_text, b_text, found, expected] =
                [a, b, found[0], expected[0]].map(|bits| format!("{bits:#x} ({:?})", f32::from_bits(bits)));
            eprintln!("{}: for {a_text} and {b_text}, result {slot} is {found}, not {expected}", device.info().name);
            // With no room for that result, the native function panics at the line that records it.
            let _ = std::panic::catch_unwind(|| native(a, b, &mut Record { slots: &mut vec![[0; 2]; slot], len: 0 }));
            wrong += 1;
        }
    }
    assert_eq!(wrong, 0, "results differ from rustc's");
}

/// Makes a test of each `#[device] fn(u32, u32, &mut Record)`, or with `-> u32`, of each `fn(u32, u32) -> u32`.
macro_rules! agree {
    ($inputs:ident: $($name:ident)*) => {
        mod $inputs {
            $(agree!(@test $inputs $name |a, b, out| super::super::$name(a, b, out));)*
        }
    };
    ($inputs:ident -> u32: $($name:ident)*) => {
        mod $inputs {
            $(agree!(@test $inputs $name |a, b, out| out.put(super::super::$name(a, b)));)*
        }
    };
    (@test $inputs:ident $name:ident |$a:ident, $b:ident, $out:ident| $call:expr) => {
        mod $name {
            use kernel_core::prelude::*;
            use $crate::differential::{self, Record, SLOTS};

            #[kernel(workgroup_size = 64)]
            fn run(slots: usize, inputs: &[[u32; 2]], output: &mut [[u32; 2]]) {
                let i = global_id().x;
                if i < inputs.len() {
                    let [$a, $b] = inputs[i];
                    let $out = &mut Record { slots: &mut output[i * slots..][..slots], len: 0 };
                    $call;
                }
            }

            #[test]
            fn agrees() {
                differential::compare(&differential::$inputs(), |$a, $b, $out| $call, |device, inputs, output| {
                    device.dispatch(Grid::covering(inputs.len()), run(SLOTS, inputs, output))
                });
            }
        }
    };
}
