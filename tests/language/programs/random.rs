//! Hashes and random numbers.

use crate::differential::Record;
use core::num::Wrapping;
use kernel_core::prelude::*;

agree!(integers: generators philox murmur checksums sha_rounds morton_codes varints);

#[device]
mod rng {
    pub trait Rng {
        fn next_u32(&mut self) -> u32;

        fn next_f32(&mut self) -> f32 {
            (self.next_u32() >> 8) as f32 * (1.0 / (1u32 << 24) as f32)
        }

        fn below(&mut self, bound: u32) -> u32 {
            ((u64::from(self.next_u32()) * u64::from(bound)) >> 32) as u32
        }

        fn shuffle<T>(&mut self, items: &mut [T]) {
            for i in (1..items.len()).rev() {
                items.swap(i, self.below(i as u32 + 1) as usize);
            }
        }
    }

    impl<R: Rng + ?Sized> Rng for &mut R {
        fn next_u32(&mut self) -> u32 {
            (**self).next_u32()
        }
    }

    #[derive(Clone, Debug)]
    pub struct Pcg {
        state: u64,
        increment: u64,
    }

    impl Pcg {
        const MULTIPLIER: u64 = 6_364_136_223_846_793_005;

        pub const fn new(seed: u64, stream: u64) -> Self {
            Self { state: seed.wrapping_add(stream), increment: stream << 1 | 1 }
        }
    }

    impl Rng for Pcg {
        fn next_u32(&mut self) -> u32 {
            let next = self.state.wrapping_mul(Self::MULTIPLIER).wrapping_add(self.increment);
            let old = core::mem::replace(&mut self.state, next);
            ((((old >> 18) ^ old) >> 27) as u32).rotate_right((old >> 59) as _)
        }
    }

    pub struct Xoshiro(pub [u32; 4]);

    impl Rng for Xoshiro {
        fn next_u32(&mut self) -> u32 {
            let Self([a, b, c, d]) = self;
            let (result, t) = (b.wrapping_mul(5).rotate_left(7).wrapping_mul(9), *b << 9);
            *c ^= *a;
            *d ^= *b;
            *b ^= *c;
            *a ^= *d;
            *c ^= t;
            *d = d.rotate_left(11);
            result
        }
    }

    pub fn dice(mut rng: impl Rng) -> impl Iterator<Item = u32> {
        core::iter::repeat_with(move || rng.below(6) + 1)
    }
}

use rng::{Pcg, Rng as _, Xoshiro, dice};

#[device]
fn generators(a: u32, b: u32, out: &mut Record) {
    let mut pcg = Pcg::new(a.into(), b as u64);
    let mut xoshiro = Xoshiro(core::array::from_fn(|_| pcg.next_u32()));
    let mut deck: [u8; 8] = core::array::from_fn(|i| i as u8);
    xoshiro.shuffle(&mut deck);
    out.put(deck);
    out.put(pcg.clone().next_f32());
    out.put(dice(&mut xoshiro).take(5).sum::<u32>());
    out.put(dice(pcg).take(20).position(|roll| roll == 6));
}

#[device]
fn philox(a: u32, b: u32, out: &mut Record) {
    const M: (u32, u32) = (0xD251_1F53, 0xCD9E_8D57);
    let split = |x: u32, y: u32| {
        let product = x as u64 * y as u64;
        ((product >> 32) as u32, product as u32)
    };
    let (counter, _) = (0..4).fold(([a, b, 0, 1], [Wrapping(b), Wrapping(7)]), |(c, [k0, k1]), _| {
        let ((hi0, lo0), (hi1, lo1)) = (split(M.0, c[0]), split(M.1, c[2]));
        ([hi1 ^ c[1] ^ k0.0, lo1, hi0 ^ c[3] ^ k1.0, lo0], [k0 + Wrapping(0x9E37_79B9), k1 + Wrapping(0xBB67_AE85)])
    });
    out.put(counter);
}

#[device]
fn murmur(a: u32, b: u32, out: &mut Record) {
    let mut bytes = [0u8; 11];
    bytes[..4].copy_from_slice(&a.to_le_bytes());
    bytes[4..8].copy_from_slice(&b.to_be_bytes());
    bytes[8..].copy_from_slice(b"key");
    let data = &bytes[..b as usize % 12];
    let scramble = |k: u32| k.wrapping_mul(0xcc9e_2d51).rotate_left(15).wrapping_mul(0x1b87_3593);
    let mut chunks = data.chunks_exact(4);
    let mut hash = a;
    for chunk in &mut chunks {
        hash ^= scramble(u32::from_le_bytes(chunk.try_into().unwrap()));
        hash = hash.rotate_left(13).wrapping_mul(5).wrapping_add(0xe654_6b64);
    }
    hash ^= scramble(chunks.remainder().iter().rev().fold(0, |k, &byte| k << 8 | u32::from(byte)));
    out.put(hash ^ data.len() as u32);
}

#[device]
const CRC_TABLE: [u32; 16] = {
    let mut table = [0; 16];
    let mut i = 0;
    while i < table.len() {
        let (mut crc, mut bit) = (i as u32, 0);
        while bit < 4 {
            crc = if crc & 1 != 0 { 0xEDB8_8320 ^ crc >> 1 } else { crc >> 1 };
            bit += 1;
        }
        table[i] = crc;
        i += 1;
    }
    table
};

#[device]
fn checksums(a: u32, b: u32, out: &mut Record) {
    const HEX: &[u8; 16] = b"0123456789abcdef";
    let bytes = || [a, b].into_iter().flat_map(u32::to_le_bytes);
    let nibbles = bytes().flat_map(|byte| [byte & 15, byte >> 4]);
    out.put(!nibbles.fold(!0, |crc: u32, nibble| CRC_TABLE[(crc as u8 ^ nibble) as usize & 15] ^ crc >> 4));
    out.put(bytes().fold(0xcbf2_9ce4_8422_2325_u64, |hash, byte| (hash ^ byte as u64).wrapping_mul(0x100_0000_01b3)));
    let (mut low, mut high) = (1, 0);
    bytes().map(u32::from).for_each(|byte| {
        low = (low + byte) % 65_521;
        high = (high + low) % 65_521;
    });
    out.put(high << 16 | low);
    out.put(HEX[a as usize & 0xf]);
    out.put(a.to_le_bytes().starts_with(b"\x01\0"));
}

#[device]
fn sha_rounds(a: u32, b: u32, out: &mut Record) {
    #[inline(always)]
    fn sigma(x: u32, [p, q, r]: [u32; 3]) -> u32 {
        x.rotate_right(p) ^ x.rotate_right(q) ^ x.rotate_right(r)
    }
    const K: &[u32] = &[0x428a_2f98, 0x7137_4491, 0xb5c0_fbcf, 0xe9b5_dba5];
    let start = [a, b, 3, 4, !a, !b, 7, 8];
    let mut state = start;
    for (k, w) in K.iter().zip([a, b].iter().cycle()) {
        let [a, b, c, .., e, f, g, h] = state;
        let t = [h, sigma(e, [6, 11, 25]), e & f ^ !e & g, *k, *w].into_iter().reduce(u32::wrapping_add).unwrap();
        state.rotate_right(1);
        state[4] = state[4].wrapping_add(t);
        state[0] = t.wrapping_add(sigma(a, [2, 13, 22])).wrapping_add(a & b ^ a & c ^ b & c);
    }
    state.iter_mut().zip(&start).for_each(|(word, first)| *word = word.wrapping_add(*first));
    out.put(state);
}

#[device]
fn morton_codes(a: u32, b: u32, out: &mut Record) {
    const STEPS: [(u32, u32); 4] = [(8, 0x00ff_00ff), (4, 0x0f0f_0f0f), (2, 0x3333_3333), (1, 0x5555_5555)];
    let spread = |v: u16| STEPS.iter().fold(v as u32, |v, &(shift, mask)| (v | v << shift) & mask);
    let code = spread(a as u16) | spread(b as u16) << 1;
    out.put(code);
    let set_bits = core::iter::successors((code != 0).then_some(code), |&m| Some(m & (m - 1)).filter(|m| *m > 0));
    out.put(set_bits.map(u32::trailing_zeros).last());
    out.put(a.checked_ilog10().map_or(1, |digits| digits + 1));
}

#[device]
#[derive(Clone, Copy, Debug, PartialEq)]
enum VarintError {
    Truncated,
    TooLong { at: usize },
}

#[device]
fn read_varint(input: &mut &[u8]) -> Result<u32, VarintError> {
    let mut value = 0;
    for (at, shift) in (0..21).step_by(7).enumerate() {
        let (&byte, rest) = input.split_first().ok_or(VarintError::Truncated)?;
        *input = rest;
        value |= u32::from(byte & 0x7f) << shift;
        match byte {
            ..0x80 => return Ok(value),
            _ if at == 2 => return Err(VarintError::TooLong { at }),
            _ => {}
        }
    }
    unreachable!()
}

#[device]
fn varints(a: u32, b: u32, out: &mut Record) {
    let bytes = (u64::from(a) << 32 | u64::from(b)).to_le_bytes();
    let mut input = bytes.as_slice();
    let error = loop {
        match read_varint(&mut input) {
            Ok(zigzag) => out.put((zigzag >> 1) as i32 ^ -((zigzag & 1) as i32)),
            Err(error) => break error,
        }
    };
    out.put((error == VarintError::Truncated, input.len()));
    out.put(matches!(error, VarintError::TooLong { at: 1.. }));
}
