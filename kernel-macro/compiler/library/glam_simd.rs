// What `Vec4` computes differently in each of glam's SIMD back ends. A kernel follows the back end of its host.
//
// This file comes before the others of glam's, so its methods and impls win over those for all vectors.

// The positions in `kernel_ir::GlamBackend::ALL`.
const GLAM_SCALAR: u32 = 0;
const GLAM_SSE2: u32 = 1;
const GLAM_NEON: u32 = 2;
const GLAM_WASM: u32 = 3;
const GLAM_CORE_SIMD: u32 = 4;

// Settled when a pipeline is made. `backend` is a constant.
fn builtin_is_glam_backend(backend: u32) -> bool;

fn glam_is_sse2_or_wasm() -> bool { builtin_is_glam_backend(GLAM_SSE2) | builtin_is_glam_backend(GLAM_WASM) }
fn glam_is_scalar_or_core_simd() -> bool {
    builtin_is_glam_backend(GLAM_SCALAR) | builtin_is_glam_backend(GLAM_CORE_SIMD)
}

impl Vector4<f32> {
    fn __sum_in_order(self) -> f32 { self.x + self.y + self.z + self.w }
    fn dot(self, rhs: Vec4) -> f32 {
        let p = self * rhs;
        let in_pairs = select(builtin_is_glam_backend(GLAM_NEON), (p.x + p.y) + (p.z + p.w), (p.x + p.z) + (p.y + p.w));
        select(builtin_is_glam_backend(GLAM_SCALAR), p.__sum_in_order(), in_pairs)
    }
    fn element_sum(self) -> f32 {
        select(glam_is_scalar_or_core_simd(), self.__sum_in_order(), (self.x + self.y) + (self.z + self.w))
    }
    fn element_product(self) -> f32 {
        select(glam_is_sse2_or_wasm(), (self.x * self.y) * (self.z * self.w), self.x * self.y * self.z * self.w)
    }
    fn normalize(self) -> Vec4 { select(glam_is_sse2_or_wasm(), self / self.length(), self * self.length_recip()) }

    // SSE2 has no rounding instructions, and glam's substitutes never give a negative zero.
    fn __rounded<F: FnMut(f32) -> f32>(self, round: F) -> Vec4 {
        self.map(round).map(|a: f32| select(builtin_is_glam_backend(GLAM_SSE2), a + 0.0, a))
    }
    fn floor(self) -> Vec4 { self.__rounded(|a: f32| a.floor()) }
    fn ceil(self) -> Vec4 { self.__rounded(|a: f32| a.ceil()) }
    fn trunc(self) -> Vec4 { self.__rounded(|a: f32| a.trunc()) }
    fn round(self) -> Vec4 { self.__rounded(|a: f32| a.round()) }
}

// Most back ends round the quotient down, where `f32` rounds it towards zero.
impl Rem<Vector4<f32>> for Vector4<f32> {
    type Output = Vec4;
    fn rem(self, rhs: Vec4) -> Vec4 {
        if glam_is_scalar_or_core_simd() { self.__zip(rhs, |a, b| a % b) } else { self - (self / rhs).floor() * rhs }
    }
}
