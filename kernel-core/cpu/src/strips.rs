//! Takes a strip of lanes through all the links of a chain, with its running value in the processor's own registers.
//!
//! The compiler would not keep portable arrays there from one link to the next, so this is written for AVX2. Other
//! processors run a chain's instructions one by one.

#![cfg_attr(not(target_arch = "x86_64"), expect(dead_code))]

use crate::lanes::Lanes;
use crate::pattern::{Pattern, STRIP};
use crate::region::Region;
use crate::simd::Avx2;
use crate::vector::prefetch;

/// What one link makes of the running value `x`, and of its operands `a` and `b`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Link {
    /// `a`
    Start,
    AddFloats,
    /// `x - a`
    SubtractFloats,
    /// `a - x`
    SubtractFromFloats,
    MultiplyFloats,
    /// `x / a`
    DivideFloats,
    /// `a / x`
    DivideIntoFloats,
    /// `x + a * b`, rounded twice.
    AddProduct,
    /// `a * b + x`, rounded once.
    MulAddTo,
    /// `x * a + b`, rounded once.
    MulAdd,
    Add,
    Subtract,
    SubtractFrom,
    Multiply,
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight,
}

impl Link {
    #[inline(always)]
    pub fn operands(self) -> usize {
        if matches!(self, Self::AddProduct | Self::MulAddTo | Self::MulAdd) { 2 } else { 1 }
    }
}

/// A word for each lane. The pattern's whole extent from `start` on may be read plainly.
#[derive(Clone, Copy)]
pub(crate) struct Source<'a> {
    start: *const u8,
    pattern: &'a Pattern,
}

impl<'a> Source<'a> {
    /// It gives `None` unless every lane's word is inside the region, and no other thread may write there.
    #[inline(always)]
    pub fn new(region: Region<'a>, at: u64, pattern: &'a Pattern) -> Option<Self> {
        Sources::new(region, at, pattern)?.at(0)
    }
}

/// A source, and those that differ from it only by starting further on.
#[derive(Clone, Copy)]
pub(crate) struct Sources<'a> {
    first: Source<'a>,
    /// How many bytes further on they may start.
    room: u64,
}

impl<'a> Sources<'a> {
    #[inline(always)]
    pub fn new(region: Region<'a>, at: u64, pattern: &'a Pattern) -> Option<Self> {
        let bytes = (region.len() as u64).checked_sub(at)?;
        let first = Source { start: region.for_plain_reads(at, bytes)?, pattern };
        Some(Self { first, room: bytes.checked_sub(pattern.extent())? })
    }

    #[inline(always)]
    pub fn at(&self, bytes: u64) -> Option<Source<'a>> {
        (bytes <= self.room).then(|| Source { start: self.first.start.wrapping_add(bytes as usize), ..self.first })
    }
}

/// A place for each lane's word. The pattern is consecutive, and its whole extent from `start` on may be written by
/// relaxed vectors.
#[derive(Clone, Copy)]
pub(crate) struct Sink<'a> {
    start: *mut u8,
    pattern: &'a Pattern,
    /// Whether lanes that take no part must leave their places alone.
    is_masked: bool,
}

impl<'a> Sink<'a> {
    /// It gives `None` unless the pattern is consecutive, and every lane's word is inside the region.
    #[inline(always)]
    pub fn new(region: Region<'a>, at: u64, pattern: &'a Pattern, is_masked: bool) -> Option<Self> {
        let start = region.for_relaxed_words(at, pattern.extent(), true).filter(|_| pattern.is_consecutive())?;
        Some(Self { start, pattern, is_masked })
    }
}

/// A link and its operands. One that takes a single operand repeats it.
#[derive(Clone, Copy)]
pub(crate) struct Step<'a> {
    link: Link,
    /// The link and the layouts of its operands. Neighbours that have the same share a dispatch.
    code: u32,
    sources: [Source<'a>; 2],
}

impl<'a> Step<'a> {
    #[inline(always)]
    pub fn new(link: Link, sources: [Source<'a>; 2]) -> Self {
        let [a, b] = sources.map(|source| source.pattern.layout() as u32);
        Self { link, code: (link as u32) << 4 | a << 2 | b, sources }
    }
}

/// Memory that the same chain will probably access next time. It may be outside any region.
#[derive(Clone, Copy)]
pub(crate) struct Forecast<'a> {
    start: *const u8,
    pattern: &'a Pattern,
}

impl<'a> Forecast<'a> {
    #[inline(always)]
    pub fn new(region: Region<'a>, at: u64, pattern: &'a Pattern) -> Self {
        Self { start: region.address_of(at), pattern }
    }

    /// Whether the two would ask for much the same cache lines.
    #[inline(always)]
    pub fn covers(self, other: Self) -> bool {
        std::ptr::eq(self.pattern, other.pattern) && self.start.addr().abs_diff(other.start.addr()) < 64
    }

    #[inline(always)]
    fn prefetch(self, strip: usize) {
        // A chunk fills a cache line.
        for &offset in self.pattern.offsets(strip) {
            prefetch(self.start.wrapping_add(offset as usize));
        }
    }
}

impl Avx2 {
    /// Runs the steps on each strip that has a running lane, and writes the last one's values to the sink.
    #[inline(always)]
    pub fn run_strips(self, steps: &[Step<'_>], sink: Sink<'_>, forecasts: &[Forecast<'_>], lanes: &Lanes) {
        // SAFETY: `self` shows that the processor has the features.
        #[cfg(target_arch = "x86_64")]
        unsafe {
            x86::run(steps, sink, forecasts, lanes);
        }
        #[cfg(not(target_arch = "x86_64"))]
        let _ = (steps, sink, forecasts, lanes, STRIP);
    }
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use super::*;
    use crate::pattern::Layout;
    use crate::vector::{store_relaxed, store_relaxed_under};
    use std::arch::x86_64::*;

    /// The lanes in a vector, which is half a chunk, and the vectors in a strip.
    const VECTOR: usize = 8;
    const VECTORS: usize = STRIP / VECTOR;

    /// The bytes to a vector of a strip whose chunks are consecutive.
    #[inline(always)]
    fn in_chunks(offsets: &[u32; VECTORS / 2], vector: usize) -> usize {
        offsets[vector / 2] as usize + 4 * VECTOR * (vector % 2)
    }

    /// Binds `$read` to a function that gives each vector of an operand in one strip, and runs `$body`.
    ///
    /// The function may be given only sources of this layout.
    macro_rules! reading {
        ($layout:expr, $read:ident, $body:expr) => {
            match $layout {
                Layout::Consecutive => reading!(@$read, $body, |offsets, vector| {
                    (offsets[0] as usize + 4 * VECTOR * vector, true)
                }),
                Layout::Same => reading!(@$read, $body, |offsets, _| (offsets[0] as usize, false)),
                Layout::ConsecutiveInChunks => reading!(@$read, $body, |offsets, vector| (in_chunks(offsets, vector), true)),
                Layout::SameInChunks => reading!(@$read, $body, |offsets, vector| (offsets[vector / 2] as usize, false)),
            }
        };
        (@$read:ident, $body:expr, |$offsets:ident, $vector:pat_param| $place:expr) => {{
            let $read = |source: Source<'_>, strip: usize, $vector: usize| {
                let $offsets = source.pattern.offsets(strip);
                let (offset, is_consecutive) = $place;
                let at = source.start.wrapping_add(offset).cast::<f32>();
                // SAFETY: this is how the source's layout reads, so it stays within the pattern's extent.
                unsafe { if is_consecutive { _mm256_loadu_ps(at) } else { _mm256_set1_ps(at.read_unaligned()) } }
            };
            $body
        }};
    }

    #[target_feature(enable = "avx2,fma")]
    pub fn run(steps: &[Step<'_>], sink: Sink<'_>, forecasts: &[Forecast<'_>], lanes: &Lanes) {
        let span = lanes.span();
        for strip in span.start / STRIP..span.end.div_ceil(STRIP) {
            let running = lanes.mask().word(strip);
            if running == 0 {
                continue;
            }
            forecasts.iter().for_each(|forecast| forecast.prefetch(strip));
            let (mut values, mut rest) = ([_mm256_setzero_ps(); VECTORS], steps);
            while let Some(&Step { link, code, sources: [a, b] }) = rest.first() {
                /// Runs the steps that have this code, and so the layouts of `a` and `b`.
                macro_rules! repeat {
                    (|$x:pat_param, $step:ident, $vector:ident| $value:expr) => {
                        while let Some(($step, later)) = rest.split_first().filter(|(step, _)| step.code == code) {
                            for $vector in 0..VECTORS {
                                let $x = values[$vector];
                                values[$vector] = $value;
                            }
                            rest = later;
                        }
                    };
                }
                macro_rules! floats {
                    (|$x:pat_param, $a:ident| $value:expr) => {
                        reading!(a.pattern.layout(), read, {
                            repeat!(|$x, step, vector| {
                                let $a = read(step.sources[0], strip, vector);
                                $value
                            })
                        })
                    };
                    (|$x:ident, $a:ident, $b:ident| $value:expr) => {
                        reading!(a.pattern.layout(), read_a, {
                            reading!(b.pattern.layout(), read_b, {
                                repeat!(|$x, step, vector| {
                                    let $a = read_a(step.sources[0], strip, vector);
                                    let $b = read_b(step.sources[1], strip, vector);
                                    $value
                                })
                            })
                        })
                    };
                }
                macro_rules! integers {
                    (|$x:ident, $a:ident| $value:expr) => {
                        floats!(|x, a| {
                            let ($x, $a) = (_mm256_castps_si256(x), _mm256_castps_si256(a));
                            _mm256_castsi256_ps($value)
                        })
                    };
                }
                let distance = |bits| _mm256_and_si256(bits, _mm256_set1_epi32(31));
                match link {
                    Link::Start => floats!(|_, a| a),
                    Link::AddFloats => floats!(|x, a| _mm256_add_ps(x, a)),
                    Link::SubtractFloats => floats!(|x, a| _mm256_sub_ps(x, a)),
                    Link::SubtractFromFloats => floats!(|x, a| _mm256_sub_ps(a, x)),
                    Link::MultiplyFloats => floats!(|x, a| _mm256_mul_ps(x, a)),
                    Link::DivideFloats => floats!(|x, a| _mm256_div_ps(x, a)),
                    Link::DivideIntoFloats => floats!(|x, a| _mm256_div_ps(a, x)),
                    Link::AddProduct => floats!(|x, a, b| _mm256_add_ps(x, _mm256_mul_ps(a, b))),
                    Link::MulAddTo => floats!(|x, a, b| _mm256_fmadd_ps(a, b, x)),
                    Link::MulAdd => floats!(|x, a, b| _mm256_fmadd_ps(x, a, b)),
                    Link::Add => integers!(|x, a| _mm256_add_epi32(x, a)),
                    Link::Subtract => integers!(|x, a| _mm256_sub_epi32(x, a)),
                    Link::SubtractFrom => integers!(|x, a| _mm256_sub_epi32(a, x)),
                    Link::Multiply => integers!(|x, a| _mm256_mullo_epi32(x, a)),
                    Link::And => integers!(|x, a| _mm256_and_si256(x, a)),
                    Link::Or => integers!(|x, a| _mm256_or_si256(x, a)),
                    Link::Xor => integers!(|x, a| _mm256_xor_si256(x, a)),
                    Link::ShiftLeft => integers!(|x, a| _mm256_sllv_epi32(x, distance(a))),
                    Link::ShiftRight => integers!(|x, a| _mm256_srlv_epi32(x, distance(a))),
                }
            }

            let offsets = *sink.pattern.offsets(strip);
            let place = |vector: usize| sink.start.wrapping_add(in_chunks(&offsets, vector)).cast();
            if running == u64::MAX || !sink.is_masked {
                for (vector, value) in values.into_iter().enumerate() {
                    // SAFETY: a vector of a consecutive pattern is within its extent.
                    unsafe { store_relaxed(place(vector), value) };
                }
            } else {
                for (vector, value) in values.into_iter().enumerate() {
                    // SAFETY: as above.
                    unsafe { store_relaxed_under(place(vector), value, (running >> (VECTOR * vector)) as u8) };
                }
            }
        }
    }
}
