//! The few vector instructions that LLVM does not find by itself, each with a portable form.

/// Sixteen bytes, as four words.
pub(crate) type Vector = [u32; 4];

#[cfg(not(target_arch = "x86_64"))]
pub(crate) use portable::*;
#[cfg(target_arch = "x86_64")]
pub(crate) use x86::*;

#[cfg(not(target_arch = "x86_64"))]
mod portable {
    use super::Vector;

    #[inline(always)]
    pub fn transpose(rows: [Vector; 4]) -> [Vector; 4] {
        std::array::from_fn(|column| rows.map(|row| row[column]))
    }

    #[inline(always)]
    pub fn prefetch(_: *const u8) {}

    /// No other processor has this yet, so there each cell is an atomic of its own.
    #[derive(Clone, Copy)]
    pub enum RelaxedVectors {}

    impl RelaxedVectors {
        #[inline(always)]
        pub fn detect() -> Option<Self> {
            None
        }

        pub unsafe fn load(self, _: *const Vector) -> Vector {
            match self {}
        }

        pub unsafe fn store(self, _: *mut Vector, _: Vector) {
            match self {}
        }
    }
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use super::Vector;
    use std::arch::asm;
    use std::arch::x86_64::*;
    use std::mem::transmute;

    #[inline(always)]
    pub fn transpose(rows: [Vector; 4]) -> [Vector; 4] {
        // SAFETY: every x86-64 processor has SSE2, and both types are 64 bytes in which any bits are a value.
        unsafe {
            let [a, b, c, d] = transmute::<[Vector; 4], [__m128i; 4]>(rows);
            let (ab, cd) = (_mm_unpacklo_epi32(a, b), _mm_unpacklo_epi32(c, d));
            let (high_ab, high_cd) = (_mm_unpackhi_epi32(a, b), _mm_unpackhi_epi32(c, d));
            transmute::<[__m128i; 4], [Vector; 4]>([
                _mm_unpacklo_epi64(ab, cd),
                _mm_unpackhi_epi64(ab, cd),
                _mm_unpacklo_epi64(high_ab, high_cd),
                _mm_unpackhi_epi64(high_ab, high_cd),
            ])
        }
    }

    /// Starts to bring an address into the cache.
    #[inline(always)]
    pub fn prefetch(address: *const u8) {
        // SAFETY: a prefetch is a hint that cannot fault, whatever its address.
        unsafe { _mm_prefetch::<_MM_HINT_T1>(address.cast()) }
    }

    /// Relaxed atomic accesses to sixteen bytes in one instruction, which Rust has no way to ask for.
    ///
    /// On x86-64 a relaxed atomic is an ordinary move. So a vector move does what a run of them may do, in any order,
    /// and the compiler can assume nothing more of assembly. It needs AVX, since older encodings are slow among AVX
    /// code.
    #[derive(Clone, Copy)]
    pub struct RelaxedVectors(());

    impl RelaxedVectors {
        #[inline(always)]
        pub fn detect() -> Option<Self> {
            is_x86_feature_detected!("avx").then_some(Self(()))
        }

        /// # Safety
        /// The bytes must be fit for relaxed atomic loads.
        #[inline(always)]
        pub unsafe fn load(self, from: *const Vector) -> Vector {
            let vector: __m128i;
            // SAFETY: the processor has AVX, and the caller has promised the rest.
            unsafe {
                asm!("vmovdqu {}, [{}]", lateout(xmm_reg) vector, in(reg) from, options(nostack, readonly));
                transmute::<__m128i, Vector>(vector)
            }
        }

        /// # Safety
        /// The bytes must be fit for relaxed atomic stores.
        #[inline(always)]
        pub unsafe fn store(self, to: *mut Vector, vector: Vector) {
            // SAFETY: the processor has AVX, and the caller has promised the rest.
            unsafe {
                let vector = transmute::<Vector, __m128i>(vector);
                asm!("vmovdqu [{}], {}", in(reg) to, in(xmm_reg) vector, options(nostack));
            }
        }
    }

    /// As [`RelaxedVectors::store`], for eight words.
    ///
    /// # Safety
    /// The words must be fit for relaxed atomic stores. So too for the next two.
    #[inline]
    #[target_feature(enable = "avx2")]
    pub unsafe fn store_relaxed(to: *mut [Vector; 2], words: __m256) {
        // SAFETY: the caller has promised it.
        unsafe { asm!("vmovups [{}], {}", in(reg) to, in(ymm_reg) words, options(nostack, preserves_flags)) }
    }

    /// Stores the words whose bits are set in `mask`, and does not touch the others.
    #[inline]
    #[target_feature(enable = "avx2")]
    pub unsafe fn store_relaxed_under(to: *mut [Vector; 2], words: __m256, mask: u8) {
        // SAFETY: the caller has promised it.
        unsafe {
            // A masked store is slow on some processors.
            if mask == u8::MAX {
                store_relaxed(to, words);
            } else if mask != 0 {
                let shifts = _mm256_setr_epi32(31, 30, 29, 28, 27, 26, 25, 24);
                let signs = _mm256_sllv_epi32(_mm256_set1_epi32(mask.into()), shifts);
                asm!("vmaskmovps [{}], {}, {}", in(reg) to, in(ymm_reg) signs, in(ymm_reg) words, options(nostack));
            }
        }
    }

    /// Stores the low half and the high half of eight words in two places.
    #[inline]
    #[target_feature(enable = "avx2")]
    pub unsafe fn store_relaxed_halves([low, high]: [*mut Vector; 2], words: __m256) {
        // SAFETY: the caller has promised it.
        unsafe {
            asm!(
                "vmovups [{low}], {words:x}",
                "vextractf128 [{high}], {words}, 1",
                low = in(reg) low, high = in(reg) high, words = in(ymm_reg) words, options(nostack, preserves_flags),
            );
        }
    }

    /// Loads the low half and the high half of eight words from two places.
    ///
    /// # Safety
    /// The words must be fit for relaxed atomic loads.
    #[inline]
    #[target_feature(enable = "avx2")]
    pub unsafe fn load_relaxed_halves([low, high]: [*mut Vector; 2]) -> __m256 {
        let words;
        // SAFETY: the caller has promised it.
        unsafe {
            asm!(
                "vmovups {words:x}, [{low}]",
                "vinsertf128 {words}, {words}, [{high}], 1",
                low = in(reg) low, high = in(reg) high, words = out(ymm_reg) words,
                options(nostack, readonly, preserves_flags),
            );
        }
        words
    }
}
