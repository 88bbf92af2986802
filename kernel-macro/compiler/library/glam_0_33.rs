// Where glam 0.33 differs from 0.34: in which of NaN and the two zeros a minimum or a maximum gives.
//
// With that version, this file comes before all others of glam's, so its methods win.

fn glam_lesser<T>(a: T, b: T) -> T { select(a < b, a, b) }
fn glam_greater<T>(a: T, b: T) -> T { select(a > b, a, b) }

// NEON's instructions give NaN if either operand is one, and order the zeros by their signs.
fn glam_lesser_lane(a: f32, b: f32) -> f32 {
    let neon = select(a.is_nan() | (a < b) | ((a == b) & a.is_sign_negative()), a, b);
    let others = select(builtin_is_glam_backend(GLAM_WASM), glam_lesser(b, a), glam_lesser(a, b));
    select(builtin_is_glam_backend(GLAM_NEON), neon, others)
}
fn glam_greater_lane(a: f32, b: f32) -> f32 {
    let neon = select(a.is_nan() | (a > b) | ((a == b) & b.is_sign_negative()), a, b);
    let others = select(builtin_is_glam_backend(GLAM_WASM), glam_greater(b, a), glam_greater(a, b));
    select(builtin_is_glam_backend(GLAM_NEON), neon, others)
}

// Across one vector, NEON passes over NaN.
fn glam_across(a: f32, b: f32, picked: f32) -> f32 {
    select(builtin_is_glam_backend(GLAM_NEON) & (a.is_nan() | b.is_nan()), select(a.is_nan(), b, a), picked)
}
fn glam_lesser_across(a: f32, b: f32) -> f32 { glam_across(a, b, glam_lesser_lane(a, b)) }
fn glam_greater_across(a: f32, b: f32) -> f32 { glam_across(a, b, glam_greater_lane(a, b)) }

impl<T: Float> Vector3<T> {
    fn min_element(self) -> T { glam_lesser(self.x, glam_lesser(self.y, self.z)) }
    fn max_element(self) -> T { glam_greater(self.x, glam_greater(self.y, self.z)) }
}

impl Vector4<f64> {
    fn min_element(self) -> f64 { glam_lesser(self.x, glam_lesser(self.y, glam_lesser(self.z, self.w))) }
    fn max_element(self) -> f64 { glam_greater(self.x, glam_greater(self.y, glam_greater(self.z, self.w))) }
}

impl Vector3A<f32> {
    fn min(self, rhs: Vec3A) -> Vec3A { self.__zip(rhs, |a, b| glam_lesser_lane(a, b)) }
    fn max(self, rhs: Vec3A) -> Vec3A { self.__zip(rhs, |a, b| glam_greater_lane(a, b)) }
    fn min_element(self) -> f32 { self.__extreme(|a, b| glam_lesser_across(a, b)) }
    fn max_element(self) -> f32 { self.__extreme(|a, b| glam_greater_across(a, b)) }
    fn __extreme<F: FnMut(f32, f32) -> f32>(self, mut pick: F) -> f32 {
        let (even, rest) = (pick(self.x, self.z), pick(self.y, self.z));
        pick(select(builtin_is_glam_backend(GLAM_SCALAR), self.x, even), rest)
    }
}

impl Vector4<f32> {
    fn min(self, rhs: Vec4) -> Vec4 { self.__zip(rhs, |a, b| glam_lesser_lane(a, b)) }
    fn max(self, rhs: Vec4) -> Vec4 { self.__zip(rhs, |a, b| glam_greater_lane(a, b)) }
    fn min_element(self) -> f32 { self.__extreme(|a, b| glam_lesser_across(a, b)) }
    fn max_element(self) -> f32 { self.__extreme(|a, b| glam_greater_across(a, b)) }
    fn __extreme<F: FnMut(f32, f32) -> f32>(self, mut pick: F) -> f32 {
        let (last, even, odd) = (pick(self.z, self.w), pick(self.x, self.z), pick(self.y, self.w));
        let rest = pick(self.y, last);
        select(builtin_is_glam_backend(GLAM_SCALAR), pick(self.x, rest), pick(even, odd))
    }
}
