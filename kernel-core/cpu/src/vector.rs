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
}
