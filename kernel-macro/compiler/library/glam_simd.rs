// What `Vec4` and `Vec3A` compute differently in each of glam's SIMD back ends. A kernel follows the back end of its host.
//
// This file comes before the others of glam's, so its methods and impls win over those for all vectors.

// The positions in `kernel_ir::GlamBackend::ALL`.
const GLAM_SCALAR: u32 = 0;
const GLAM_SSE2: u32 = 1;
const GLAM_NEON: u32 = 2;
const GLAM_WASM: u32 = 3;
const GLAM_CORE_SIMD: u32 = 4;
const GLAM_SSE2_WITH_FMA: u32 = 5;

// Settled when a pipeline is made. `backend` is a constant.
fn builtin_is_glam_backend(backend: u32) -> bool;

// glam has `f64` types in its scalar back end alone. `build.rs` puts this in place of the builtin for them.
fn is_f64_backend(backend: u32) -> bool { backend == GLAM_SCALAR }

fn glam_is_sse2() -> bool { builtin_is_glam_backend(GLAM_SSE2) | builtin_is_glam_backend(GLAM_SSE2_WITH_FMA) }
fn glam_is_sse2_or_wasm() -> bool { glam_is_sse2() | builtin_is_glam_backend(GLAM_WASM) }
fn glam_is_scalar_or_core_simd() -> bool {
    builtin_is_glam_backend(GLAM_SCALAR) | builtin_is_glam_backend(GLAM_CORE_SIMD)
}

// SSE2 has no rounding instructions, and glam's substitutes never give a negative zero.
fn as_rounded_by_simd<V>(rounded: V) -> V { rounded.map(|a: f32| select(glam_is_sse2(), a + 0.0, a)) }

// Most back ends round the quotient down, where `f32` rounds it towards zero.
fn simd_remainder<V>(left: V, right: V) -> V {
    if glam_is_scalar_or_core_simd() { left.__zip(right, |a, b| a % b) } else { left - (left / right).floor() * right }
}

impl<T> Vector4<T> {
    fn __sum_in_order(self) -> T { self.x + self.y + self.z + self.w }
}

// The SIMD back ends add in pairs, and so does `__fold`.
impl Vector4<f64> {
    fn dot(self, rhs: DVec4) -> f64 { (self * rhs).__sum_in_order() }
    fn element_sum(self) -> f64 { self.__sum_in_order() }
    fn element_product(self) -> f64 { self.x * self.y * self.z * self.w }
}

impl Vector4<f32> {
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

    fn floor(self) -> Vec4 { as_rounded_by_simd(self.map(|a: f32| a.floor())) }
    fn ceil(self) -> Vec4 { as_rounded_by_simd(self.map(|a: f32| a.ceil())) }
    fn trunc(self) -> Vec4 { as_rounded_by_simd(self.map(|a: f32| a.trunc())) }
    fn round(self) -> Vec4 { as_rounded_by_simd(self.map(|a: f32| a.round())) }
}

impl Rem<Vector4<f32>> for Vector4<f32> {
    type Output = Vec4;
    fn rem(self, rhs: Vec4) -> Vec4 { simd_remainder(self, rhs) }
}

impl Vector3A<f32> {
    fn dot(self, rhs: Vec3A) -> f32 { self.to_vec3().dot(rhs.to_vec3()) }
    // A fourth lane of zero takes the sign from a negative zero.
    fn element_sum(self) -> f32 {
        let sum = self.x + self.y + self.z;
        select(builtin_is_glam_backend(GLAM_SCALAR), sum, sum + 0.0)
    }
    fn cross(self, rhs: Vec3A) -> Vec3A {
        let (ahead, a, b) = (self.yzx() * rhs.zxy(), self.zxy(), rhs.yzx());
        let is_fused = builtin_is_glam_backend(GLAM_NEON) | builtin_is_glam_backend(GLAM_SSE2_WITH_FMA);
        select(is_fused, (-a).mul_add(b, ahead), ahead - a * b)
    }
    fn normalize(self) -> Vec3A { select(glam_is_sse2_or_wasm(), self / self.length(), self * self.length_recip()) }

    fn floor(self) -> Vec3A { as_rounded_by_simd(self.map(|a: f32| a.floor())) }
    fn ceil(self) -> Vec3A { as_rounded_by_simd(self.map(|a: f32| a.ceil())) }
    fn trunc(self) -> Vec3A { as_rounded_by_simd(self.map(|a: f32| a.trunc())) }
    fn round(self) -> Vec3A { as_rounded_by_simd(self.map(|a: f32| a.round())) }
}

impl Rem<Vector3A<f32>> for Vector3A<f32> {
    type Output = Vec3A;
    fn rem(self, rhs: Vec3A) -> Vec3A { simd_remainder(self, rhs) }
}
