//! Numbers as their bits, so that one kernel serves all the types of one width.
//!
//! What the bits mean is a `#[specialize]` parameter, which costs a pipeline nothing and the build much less than an
//! instance for each type would. 64 bits are a pair of words, so a device needs no 64-bit integers to hold them.

pub use definitions::{Bits, KeyOrder, Kind, narrow, widen};

#[kernel_core::device]
mod definitions {
    use kernel_core::prelude::*;

    /// How the bits of a number are read.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub enum Kind {
        Unsigned,
        Signed,
        Float,
        Bf16,
    }

    /// The bits of a number: `u8`, `u16`, `u32` or `[u32; 2]`.
    ///
    /// Generic code computes in `u64`. The compiler takes 32 bits wherever they are enough.
    pub trait Bits: Pod {
        const WIDTH: u32;
        /// What holds these bits in registers and in shared memory: one word, or two.
        type Word: Bits;
        /// The bits, extended by zeros.
        fn value(self) -> u64;
        /// The low bits of `value`.
        fn of(value: u64) -> Self;
    }

    impl Bits for u8 {
        const WIDTH: u32 = 8;
        type Word = u32;
        fn value(self) -> u64 {
            self as u64
        }
        fn of(value: u64) -> Self {
            value as u8
        }
    }

    impl Bits for u16 {
        const WIDTH: u32 = 16;
        type Word = u32;
        fn value(self) -> u64 {
            self as u64
        }
        fn of(value: u64) -> Self {
            value as u16
        }
    }

    impl Bits for u32 {
        const WIDTH: u32 = 32;
        type Word = u32;
        fn value(self) -> u64 {
            self as u64
        }
        fn of(value: u64) -> Self {
            value as u32
        }
    }

    impl Bits for [u32; 2] {
        const WIDTH: u32 = 64;
        type Word = [u32; 2];
        fn value(self) -> u64 {
            (self[1] as u64) << 32 | self[0] as u64
        }
        fn of(value: u64) -> Self {
            [value as u32, (value >> 32) as u32]
        }
    }

    /// The same number in at least 32 bits. A float becomes an `f32`.
    pub fn widen<B: Bits>(bits: B, kind: Kind) -> B::Word {
        let (word, spare) = (bits.value() as u32, 32u32.saturating_sub(B::WIDTH));
        <B::Word as Bits>::of(if B::WIDTH < 32 && kind == Kind::Signed {
            ((word << spare) as i32 >> spare) as u64
        } else if B::WIDTH == 16 && kind == Kind::Float {
            f16::from_bits(word as u16).to_f32().to_bits() as u64
        } else if B::WIDTH == 16 && kind == Kind::Bf16 {
            (word << 16) as u64
        } else {
            bits.value()
        })
    }

    /// Undoes [`widen`]. An integer wraps, and a float is rounded.
    pub fn narrow<B: Bits>(word: B::Word, kind: Kind) -> B {
        B::of(if B::WIDTH == 16 && kind == Kind::Float {
            f16::from_f32(f32::from_bits(word.value() as u32)).to_bits() as u64
        } else if B::WIDTH == 16 && kind == Kind::Bf16 {
            bf16::from_f32(f32::from_bits(word.value() as u32)).to_bits() as u64
        } else {
            word.value()
        })
    }

    /// How keys are ordered.
    #[derive(Clone, Copy)]
    pub struct KeyOrder {
        pub kind: Kind,
        pub descends: bool,
    }

    impl KeyOrder {
        /// A key's position in this order among all values of its type.
        pub fn rank<B: Bits>(self, key: B) -> u64 {
            B::of(key.value() ^ self.flipped_bits(key) ^ self.reversal()).value()
        }

        /// The key that has this rank.
        pub fn key<B: Bits>(self, rank: u64) -> B {
            let ascending = rank ^ self.reversal();
            // A float's sign is the opposite of the top bit of its rank.
            B::of(ascending ^ self.flipped_bits(B::of(!ascending)))
        }

        /// The key that sorts last.
        pub fn last<B: Bits>(self) -> B {
            self.key::<B>(u64::MAX)
        }

        fn flipped_bits<B: Bits>(self, key: B) -> u64 {
            let top_word = ((key.value() >> B::WIDTH.saturating_sub(32)) as u32) << 32u32.saturating_sub(B::WIDTH);
            match self.kind {
                Kind::Unsigned => 0,
                Kind::Signed => 1 << (B::WIDTH - 1),
                Kind::Float | Kind::Bf16 => (top_word as i32 >> 31) as u64 | 1 << (B::WIDTH - 1),
            }
        }

        fn reversal(self) -> u64 {
            if self.descends { u64::MAX } else { 0 }
        }
    }
}
