//! Runs loops with the widest vectors that the processor has.
//!
//! A program for x86-64 may assume only SSE2. So each loop over lanes is compiled three times from one source, and the
//! processor picks among them when it runs. Elsewhere the target's own vectors are the widest.

/// The lanes that one step of a loop covers. That many words fill a cache line, or one AVX-512 vector.
pub(crate) const CHUNK: usize = 16;

#[cfg(target_arch = "x86_64")]
pub(crate) use x86::{boxed_widest, widest};

/// Calls `work`.
#[cfg(not(target_arch = "x86_64"))]
#[inline(always)]
pub(crate) fn widest<R>(work: impl FnOnce() -> R) -> R {
    work()
}

/// Boxes a function.
#[cfg(not(target_arch = "x86_64"))]
pub(crate) fn boxed_widest<A, B, C>(work: impl Fn(&A, &B, &C) + Send + Sync + 'static) -> Boxed<A, B, C> {
    Box::new(work)
}

pub(crate) type Boxed<A, B, C> = Box<dyn Fn(&A, &B, &C) + Send + Sync>;

/// Shows that the processor has AVX2 and fused multiply-adds.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Avx2(());

impl Avx2 {
    #[inline(always)]
    pub fn detect() -> Option<Self> {
        #[cfg(target_arch = "x86_64")]
        let is_there = x86::level() >= x86::Level::Avx2;
        #[cfg(not(target_arch = "x86_64"))]
        let is_there = false;
        is_there.then_some(Self(()))
    }
}

/// Ends one step of a loop over chunks. It keeps LLVM from vectorising across chunks, which takes many shuffles.
#[inline(always)]
pub(crate) fn end_of_chunk() {
    std::hint::black_box(());
}

/// Runs a test with each width of vector that the processor has.
#[cfg(test)]
pub(crate) fn at_each_width(mut test: impl FnMut()) {
    #[cfg(target_arch = "x86_64")]
    for level in [x86::Level::Sse2, x86::Level::Avx2] {
        x86::CEILING.set(level);
        test();
        x86::CEILING.set(x86::Level::Avx512);
    }
    test();
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use super::Boxed;
    use std::sync::LazyLock;

    #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
    pub enum Level {
        Sse2,
        Avx2,
        Avx512,
    }

    #[cfg(test)]
    thread_local!(pub static CEILING: std::cell::Cell<Level> = const { std::cell::Cell::new(Level::Avx512) });

    macro_rules! has {
        ($($feature:tt)*) => { $(is_x86_feature_detected!($feature))&&* };
    }

    static LEVEL: LazyLock<Level> = LazyLock::new(|| {
        match (has!("avx2" "fma" "bmi1" "bmi2" "lzcnt" "popcnt"), has!("avx512f" "avx512bw" "avx512dq" "avx512vl")) {
            (true, true) => Level::Avx512,
            (true, false) => Level::Avx2,
            (false, _) => Level::Sse2,
        }
    });

    #[inline(always)]
    pub fn level() -> Level {
        #[cfg(test)]
        if CEILING.get() < *LEVEL {
            return CEILING.get();
        }
        *LEVEL
    }

    /// Calls `work`, compiled for the widest vectors. That reaches only what is inlined, so mark the closure and its
    /// callees `#[inline(always)]`.
    #[inline(always)]
    pub fn widest<R>(work: impl FnOnce() -> R) -> R {
        match level() {
            Level::Sse2 => sse2::call(work),
            // SAFETY: the processor was found to have each feature that the function enables.
            Level::Avx2 => unsafe { avx2::call(work) },
            // SAFETY: as for AVX2.
            Level::Avx512 => unsafe { avx512::call(work) },
        }
    }

    /// As [`widest`], with the choice made once for many calls.
    pub fn boxed_widest<A, B, C>(work: impl Fn(&A, &B, &C) + Send + Sync + 'static) -> Boxed<A, B, C> {
        match level() {
            Level::Sse2 => sse2::boxed(work),
            // SAFETY: the processor was found to have each feature that the function enables.
            Level::Avx2 => unsafe { avx2::boxed(work) },
            // SAFETY: as for AVX2.
            Level::Avx512 => unsafe { avx512::boxed(work) },
        }
    }

    macro_rules! level {
        ($name:ident, #[$attribute:meta]) => {
            mod $name {
                #[$attribute]
                pub fn call<R>(work: impl FnOnce() -> R) -> R {
                    work()
                }

                /// A closure has the features of the function that makes it.
                #[$attribute]
                pub fn boxed<A, B, C>(work: impl Fn(&A, &B, &C) + Send + Sync + 'static) -> super::Boxed<A, B, C> {
                    Box::new(move |a, b, c| work(a, b, c))
                }
            }
        };
    }

    level!(sse2, #[inline(never)]);
    level!(avx2, #[target_feature(enable = "avx2,fma,bmi1,bmi2,lzcnt,popcnt")]);
    level!(avx512, #[target_feature(enable = "avx2,fma,bmi1,bmi2,lzcnt,popcnt,avx512f,avx512bw,avx512dq,avx512vl")]);
}
