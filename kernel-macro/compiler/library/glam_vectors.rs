// glam's vectors. One generic struct for each length stands for its `Vec`, `DVec`, `IVec`, `UVec` and `BVec` types.
//
// They lack glam's alignment of 16, which moves no field of a struct that has no padding, as one in a buffer must.

#[derive(Clone, Copy, PartialEq, Default, Debug)]
struct Vector2<T> { x: T, y: T }
#[rust(glam::Vec2, bare)]
type Vec2 = Vector2<f32>;
#[rust(glam::vec2, bare)]
fn vec2(x: f32, y: f32) -> Vec2 { Vector2 { x, y } }
#[rust(glam::DVec2, bare)]
type DVec2 = Vector2<f64>;
#[rust(glam::dvec2, bare)]
fn dvec2(x: f64, y: f64) -> DVec2 { Vector2 { x, y } }
#[rust(glam::IVec2, bare)]
type IVec2 = Vector2<i32>;
#[rust(glam::ivec2, bare)]
fn ivec2(x: i32, y: i32) -> IVec2 { Vector2 { x, y } }
#[rust(glam::UVec2, bare)]
type UVec2 = Vector2<u32>;
#[rust(glam::uvec2, bare)]
fn uvec2(x: u32, y: u32) -> UVec2 { Vector2 { x, y } }
#[rust(glam::BVec2, bare)]
type BVec2 = Vector2<bool>;

#[derive(Clone, Copy, PartialEq, Default, Debug)]
struct Vector3<T> { x: T, y: T, z: T }
#[rust(glam::Vec3, bare)]
type Vec3 = Vector3<f32>;
#[rust(glam::vec3, bare)]
fn vec3(x: f32, y: f32, z: f32) -> Vec3 { Vector3 { x, y, z } }
#[rust(glam::DVec3, bare)]
type DVec3 = Vector3<f64>;
#[rust(glam::dvec3, bare)]
fn dvec3(x: f64, y: f64, z: f64) -> DVec3 { Vector3 { x, y, z } }
#[rust(glam::IVec3, bare)]
type IVec3 = Vector3<i32>;
#[rust(glam::ivec3, bare)]
fn ivec3(x: i32, y: i32, z: i32) -> IVec3 { Vector3 { x, y, z } }
#[rust(glam::UVec3, bare)]
type UVec3 = Vector3<u32>;
#[rust(glam::uvec3, bare)]
fn uvec3(x: u32, y: u32, z: u32) -> UVec3 { Vector3 { x, y, z } }
#[rust(glam::BVec3, bare)]
type BVec3 = Vector3<bool>;

#[derive(Clone, Copy, PartialEq, Default, Debug)]
struct Vector4<T> { x: T, y: T, z: T, w: T }
#[rust(glam::Vec4, bare)]
type Vec4 = Vector4<f32>;
#[rust(glam::vec4, bare)]
fn vec4(x: f32, y: f32, z: f32, w: f32) -> Vec4 { Vector4 { x, y, z, w } }
#[rust(glam::DVec4, bare)]
type DVec4 = Vector4<f64>;
#[rust(glam::dvec4, bare)]
fn dvec4(x: f64, y: f64, z: f64, w: f64) -> DVec4 { Vector4 { x, y, z, w } }
#[rust(glam::IVec4, bare)]
type IVec4 = Vector4<i32>;
#[rust(glam::ivec4, bare)]
fn ivec4(x: i32, y: i32, z: i32, w: i32) -> IVec4 { Vector4 { x, y, z, w } }
#[rust(glam::UVec4, bare)]
type UVec4 = Vector4<u32>;
#[rust(glam::uvec4, bare)]
fn uvec4(x: u32, y: u32, z: u32, w: u32) -> UVec4 { Vector4 { x, y, z, w } }
#[rust(glam::BVec4, bare)]
type BVec4 = Vector4<bool>;

// The methods that vectors of all lengths share. Each does glam's operations in glam's order.
trait Vector {
    type Element;
    type Mask;
    fn splat(value: Self::Element) -> Self;
    fn map<F: FnMut(Self::Element) -> Self::Element>(self, f: F) -> Self;
    fn __zip<F: FnMut(Self::Element, Self::Element) -> Self::Element>(self, rhs: Self, f: F) -> Self;
    fn __test<F: FnMut(Self::Element, Self::Element) -> bool>(self, rhs: Self, f: F) -> Self::Mask;
    fn __fold<F: FnMut(Self::Element, Self::Element) -> Self::Element>(self, f: F) -> Self::Element;

    fn min(self, rhs: Self) -> Self { self.__zip(rhs, |a, b| select(a < b, a, b)) }
    fn max(self, rhs: Self) -> Self { self.__zip(rhs, |a, b| select(a > b, a, b)) }
    fn clamp(self, min: Self, max: Self) -> Self { self.max(min).min(max) }
    fn min_element(self) -> Self::Element { self.__fold(|a, b| select(a < b, a, b)) }
    fn max_element(self) -> Self::Element { self.__fold(|a, b| select(a > b, a, b)) }
    fn min_position(self) -> usize { self.__position(|a, b| a < b) }
    fn max_position(self) -> usize { self.__position(|a, b| a > b) }
    fn __position<F: FnMut(Self::Element, Self::Element) -> bool>(self, mut beats: F) -> usize {
        let parts = self.to_array();
        (1..parts.len()).fold(0usize, |best: usize, i: usize| select(beats(parts[i], parts[best]), i, best))
    }
    fn bitmask(self) -> u32 { self.to_array().iter().rfold(0u32, |bits: u32, set: &bool| bits << 1 | *set as u32) }
    fn element_sum(self) -> Self::Element { self.__fold(|a, b| a + b) }
    fn element_product(self) -> Self::Element { self.__fold(|a, b| a * b) }
    fn dot(self, rhs: Self) -> Self::Element { (self * rhs).element_sum() }
    fn length_squared(self) -> Self::Element { self.dot(self) }
    fn distance_squared(self, rhs: Self) -> Self::Element { (self - rhs).length_squared() }
    fn cmpeq(self, rhs: Self) -> Self::Mask { self.__test(rhs, |a, b| a == b) }
    fn cmpne(self, rhs: Self) -> Self::Mask { self.__test(rhs, |a, b| a != b) }
    fn cmplt(self, rhs: Self) -> Self::Mask { self.__test(rhs, |a, b| a < b) }
    fn cmple(self, rhs: Self) -> Self::Mask { self.__test(rhs, |a, b| a <= b) }
    fn cmpgt(self, rhs: Self) -> Self::Mask { self.__test(rhs, |a, b| a > b) }
    fn cmpge(self, rhs: Self) -> Self::Mask { self.__test(rhs, |a, b| a >= b) }
    fn copysign(self, rhs: Self) -> Self { self.__zip(rhs, |a, b| a.copysign(b)) }
    fn div_euclid(self, rhs: Self) -> Self { self.__zip(rhs, |a, b| a.div_euclid(b)) }
    fn rem_euclid(self, rhs: Self) -> Self { self.__zip(rhs, |a, b| a.rem_euclid(b)) }
    fn wrapping_add(self, rhs: Self) -> Self { self.__zip(rhs, |a, b| a.wrapping_add(b)) }
    fn wrapping_sub(self, rhs: Self) -> Self { self.__zip(rhs, |a, b| a.wrapping_sub(b)) }
    fn wrapping_mul(self, rhs: Self) -> Self { self.__zip(rhs, |a, b| a.wrapping_mul(b)) }
    fn saturating_add(self, rhs: Self) -> Self { self.__zip(rhs, |a, b| a.saturating_add(b)) }
    fn saturating_sub(self, rhs: Self) -> Self { self.__zip(rhs, |a, b| a.saturating_sub(b)) }
    fn saturating_mul(self, rhs: Self) -> Self { self.__zip(rhs, |a, b| a.saturating_mul(b)) }
    fn abs(self) -> Self { self.map(|a| a.abs()) }
    fn signum(self) -> Self { self.map(|a| a.signum()) }
    fn floor(self) -> Self { self.map(|a| a.floor()) }
    fn ceil(self) -> Self { self.map(|a| a.ceil()) }
    fn trunc(self) -> Self { self.map(|a| a.trunc()) }
    fn round(self) -> Self { self.map(|a| a.round()) }
    fn fract(self) -> Self { self - self.trunc() }
    fn recip(self) -> Self { self.map(|a| a.recip()) }
    fn sqrt(self) -> Self { self.map(|a| a.sqrt()) }
    fn exp(self) -> Self { self.map(|a| a.exp()) }
    fn exp2(self) -> Self { self.map(|a| a.exp2()) }
    fn ln(self) -> Self { self.map(|a| a.ln()) }
    fn log2(self) -> Self { self.map(|a| a.log2()) }
    fn sin(self) -> Self { self.map(|a| a.sin()) }
    fn cos(self) -> Self { self.map(|a| a.cos()) }
    fn fract_gl(self) -> Self { self - self.floor() }
    fn powf(self, exponent: Self::Element) -> Self { self.map(|a| a.powf(exponent)) }
    fn saturate(self) -> Self { self.clamp(Self::splat(0.0), Self::splat(1.0)) }
    fn step(self, rhs: Self) -> Self { self.__zip(rhs, |a, b| select(b < a, 0.0, 1.0)) }
    fn mul_add(self, a: Self, b: Self) -> Self {
        let (x, y, z) = (self.to_array(), a.to_array(), b.to_array());
        Self::from_array(array_from_fn(|i: usize| x[i].mul_add(y[i], z[i])))
    }
    fn is_finite(self) -> bool { self.__test(self, |a, _| a.is_finite()).all() }
    fn is_nan(self) -> bool { self.__test(self, |a, _| a.is_nan()).any() }
    fn abs_diff_eq(self, rhs: Self, tolerance: Self::Element) -> bool {
        self.__test(rhs, |a, b| (a - b).abs() <= tolerance).all()
    }
    fn length(self) -> Self::Element { self.dot(self).sqrt() }
    fn length_recip(self) -> Self::Element { 1.0 / self.length() }
    fn distance(self, rhs: Self) -> Self::Element { (self - rhs).length() }
    fn normalize(self) -> Self { self * self.length_recip() }
    fn try_normalize(self) -> Option<Self> {
        let scale = self.length_recip();
        (scale.is_finite() & (scale > 0.0)).then_some(self * scale)
    }
    fn normalize_or(self, fallback: Self) -> Self { self.try_normalize().unwrap_or(fallback) }
    fn normalize_or_zero(self) -> Self { self.normalize_or(Self::splat(0.0)) }
    fn is_normalized(self) -> bool { (self.dot(self) - 1.0).abs() <= 2e-4 }
    fn clamp_length_max(self, max: Self::Element) -> Self {
        select(self.dot(self) > max * max, self / self.length() * max, self)
    }
    fn clamp_length_min(self, min: Self::Element) -> Self {
        select(self.dot(self) < min * min, self / self.length() * min, self)
    }
    fn clamp_length(self, min: Self::Element, max: Self::Element) -> Self {
        select(self.dot(self) < min * min, self / self.length() * min, self.clamp_length_max(max))
    }
    fn lerp(self, rhs: Self, s: Self::Element) -> Self { self * (1.0 - s) + rhs * s }
    fn midpoint(self, rhs: Self) -> Self { (self + rhs) * 0.5 as Self::Element }
    fn move_towards(self, goal: Self, most: Self::Element) -> Self {
        let (way, distance) = (goal - self, goal.distance(self));
        select((distance <= most) | (distance <= 1e-4), goal, self + way / distance * most)
    }
    fn smoothstep(self, low: Self, high: Self) -> Self {
        ((self - low) / (high - low)).saturate().map(|t| t * t * (3.0 - 2.0 * t))
    }
    fn project_onto(self, rhs: Self) -> Self { rhs * (self.dot(rhs) / rhs.dot(rhs)) }
    fn reject_from(self, rhs: Self) -> Self { self - self.project_onto(rhs) }
    fn reflect(self, normal: Self) -> Self { self - normal * (2.0 * self.dot(normal)) }
    fn refract(self, normal: Self, eta: Self::Element) -> Self {
        let cosine = normal.dot(self);
        let k = 1.0 - eta * eta * (1.0 - cosine * cosine);
        select(k >= 0.0, self * eta - normal * (eta * cosine + k.sqrt()), Self::splat(0.0))
    }
}

impl<T> Vector for Vector2<T> {
    type Element = T;
    type Mask = Vector2<bool>;
    fn splat(value: T) -> Self { Vector2 { x: value, y: value } }
    fn map<F: FnMut(T) -> T>(self, mut f: F) -> Self { Vector2 { x: f(self.x), y: f(self.y) } }
    fn __zip<F: FnMut(T, T) -> T>(self, rhs: Self, mut f: F) -> Self {
        Vector2 { x: f(self.x, rhs.x), y: f(self.y, rhs.y) }
    }
    fn __test<F: FnMut(T, T) -> bool>(self, rhs: Self, mut f: F) -> Vector2<bool> {
        Vector2 { x: f(self.x, rhs.x), y: f(self.y, rhs.y) }
    }
    fn __fold<F: FnMut(T, T) -> T>(self, mut f: F) -> T { f(self.x, self.y) }
    fn min_position(self) -> usize { !(self.x <= self.y) as usize }
    fn max_position(self) -> usize { !(self.x >= self.y) as usize }
}
impl<T> Vector2<T> {
    const ZERO: Self = Self::splat(0 as T);
    const ONE: Self = Self::splat(1 as T);
    const NEG_ONE: Self = Self::splat(-1 as T);
    const MIN: Self = Self::splat(T::MIN);
    const MAX: Self = Self::splat(T::MAX);
    const INFINITY: Self = Self::splat(T::INFINITY);
    const NEG_INFINITY: Self = Self::splat(T::NEG_INFINITY);
    const NAN: Self = Self::splat(T::NAN);
    const X: Self = Self::ZERO.with_x(1 as T);
    const Y: Self = Self::ZERO.with_y(1 as T);
    const NEG_X: Self = Self::ZERO.with_x(-1 as T);
    const NEG_Y: Self = Self::ZERO.with_y(-1 as T);
    const AXES: [Self; 2] = [Self::X, Self::Y];
    fn new(x: T, y: T) -> Self { Vector2 { x, y } }
    fn from_array(a: [T; 2]) -> Self { Vector2 { x: a[0], y: a[1] } }
    fn to_array(&self) -> [T; 2] { [self.x, self.y] }
    fn from_slice(slice: &[T]) -> Self { Vector2 { x: slice[0], y: slice[1] } }
    fn write_to_slice(self, slice: &mut [T]) { slice[..2].copy_from_slice(&self.to_array()); }
    fn select(mask: Vector2<bool>, accept: Self, reject: Self) -> Self {
        Self::from_array(array_from_fn(|i: usize| select(mask[i], accept[i], reject[i])))
    }
    fn with_x(self, x: T) -> Self { Vector2 { x, y: self.y } }
    fn with_y(self, y: T) -> Self { Vector2 { x: self.x, y } }
    fn extend(self, z: T) -> Vector3<T> { Vector3 { x: self.x, y: self.y, z } }
    fn as_vec2(self) -> Vec2 { vec2(self.x as f32, self.y as f32) }
    fn as_dvec2(self) -> DVec2 { dvec2(self.x as f64, self.y as f64) }
    fn as_ivec2(self) -> IVec2 { ivec2(self.x as i32, self.y as i32) }
    fn as_uvec2(self) -> UVec2 { uvec2(self.x as u32, self.y as u32) }
    fn all(self) -> bool { self.__fold(|a, b| a & b) }
    fn any(self) -> bool { self.__fold(|a, b| a | b) }
    fn perp(self) -> Self { Vector2 { x: -self.y, y: self.x } }
    fn perp_dot(self, rhs: Self) -> T { self.x * rhs.y - self.y * rhs.x }
    fn rotate(self, rhs: Self) -> Self { rhs * self.x + rhs.perp() * self.y }
    fn from_angle(angle: T) -> Self { Vector2 { x: angle.cos(), y: angle.sin() } }
    fn to_angle(self) -> T { self.y.atan2(self.x) }
}
impl<T> Index<usize> for Vector2<T> {
    type Output = T;
    fn index(&self, index: usize) -> &T {
        assert!(index < 2, "index out of bounds");
        match index { 0 => &self.x, _ => &self.y }
    }
}
impl<T> IndexMut<usize> for Vector2<T> {
    fn index_mut(&mut self, index: usize) -> &mut T { <Self as Index<usize>>::index(self, index) }
}

impl<T> Vector for Vector3<T> {
    type Element = T;
    type Mask = Vector3<bool>;
    fn splat(value: T) -> Self { Vector3 { x: value, y: value, z: value } }
    fn map<F: FnMut(T) -> T>(self, mut f: F) -> Self { Vector3 { x: f(self.x), y: f(self.y), z: f(self.z) } }
    fn __zip<F: FnMut(T, T) -> T>(self, rhs: Self, mut f: F) -> Self {
        Vector3 { x: f(self.x, rhs.x), y: f(self.y, rhs.y), z: f(self.z, rhs.z) }
    }
    fn __test<F: FnMut(T, T) -> bool>(self, rhs: Self, mut f: F) -> Vector3<bool> {
        Vector3 { x: f(self.x, rhs.x), y: f(self.y, rhs.y), z: f(self.z, rhs.z) }
    }
    fn __fold<F: FnMut(T, T) -> T>(self, mut f: F) -> T {
        let partial = f(self.x, self.y);
        f(partial, self.z)
    }
}
impl<T> Vector3<T> {
    const ZERO: Self = Self::splat(0 as T);
    const ONE: Self = Self::splat(1 as T);
    const NEG_ONE: Self = Self::splat(-1 as T);
    const MIN: Self = Self::splat(T::MIN);
    const MAX: Self = Self::splat(T::MAX);
    const INFINITY: Self = Self::splat(T::INFINITY);
    const NEG_INFINITY: Self = Self::splat(T::NEG_INFINITY);
    const NAN: Self = Self::splat(T::NAN);
    const X: Self = Self::ZERO.with_x(1 as T);
    const Y: Self = Self::ZERO.with_y(1 as T);
    const Z: Self = Self::ZERO.with_z(1 as T);
    const NEG_X: Self = Self::ZERO.with_x(-1 as T);
    const NEG_Y: Self = Self::ZERO.with_y(-1 as T);
    const NEG_Z: Self = Self::ZERO.with_z(-1 as T);
    const AXES: [Self; 3] = [Self::X, Self::Y, Self::Z];
    fn new(x: T, y: T, z: T) -> Self { Vector3 { x, y, z } }
    fn from_array(a: [T; 3]) -> Self { Vector3 { x: a[0], y: a[1], z: a[2] } }
    fn to_array(&self) -> [T; 3] { [self.x, self.y, self.z] }
    fn from_slice(slice: &[T]) -> Self { Vector3 { x: slice[0], y: slice[1], z: slice[2] } }
    fn write_to_slice(self, slice: &mut [T]) { slice[..3].copy_from_slice(&self.to_array()); }
    fn select(mask: Vector3<bool>, accept: Self, reject: Self) -> Self {
        Self::from_array(array_from_fn(|i: usize| select(mask[i], accept[i], reject[i])))
    }
    fn with_x(self, x: T) -> Self { Vector3 { x, y: self.y, z: self.z } }
    fn with_y(self, y: T) -> Self { Vector3 { x: self.x, y, z: self.z } }
    fn with_z(self, z: T) -> Self { Vector3 { x: self.x, y: self.y, z } }
    fn extend(self, w: T) -> Vector4<T> { Vector4 { x: self.x, y: self.y, z: self.z, w } }
    fn truncate(self) -> Vector2<T> { Vector2 { x: self.x, y: self.y } }
    fn as_vec3(self) -> Vec3 { vec3(self.x as f32, self.y as f32, self.z as f32) }
    fn as_dvec3(self) -> DVec3 { dvec3(self.x as f64, self.y as f64, self.z as f64) }
    fn as_ivec3(self) -> IVec3 { ivec3(self.x as i32, self.y as i32, self.z as i32) }
    fn as_uvec3(self) -> UVec3 { uvec3(self.x as u32, self.y as u32, self.z as u32) }
    fn all(self) -> bool { self.__fold(|a, b| a & b) }
    fn any(self) -> bool { self.__fold(|a, b| a | b) }
    fn any_orthonormal_pair(self) -> (Self, Self) {
        // Duff and others, "Building an orthonormal basis, revisited".
        let (x, y, sign) = (self.x, self.y, self.z.signum());
        let scale = -1.0 / (sign + self.z);
        let mixed = x * y * scale;
        (Self::new(1.0 + sign * x * x * scale, sign * mixed, -sign * x), Self::new(mixed, sign + y * y * scale, -y))
    }
    fn cross(self, rhs: Self) -> Self { self.yzx() * rhs.zxy() - rhs.yzx() * self.zxy() }
}
impl<T> Index<usize> for Vector3<T> {
    type Output = T;
    fn index(&self, index: usize) -> &T {
        assert!(index < 3, "index out of bounds");
        match index { 0 => &self.x, 1 => &self.y, _ => &self.z }
    }
}
impl<T> IndexMut<usize> for Vector3<T> {
    fn index_mut(&mut self, index: usize) -> &mut T { <Self as Index<usize>>::index(self, index) }
}

impl<T> Vector for Vector4<T> {
    type Element = T;
    type Mask = Vector4<bool>;
    fn splat(value: T) -> Self { Vector4 { x: value, y: value, z: value, w: value } }
    fn map<F: FnMut(T) -> T>(self, mut f: F) -> Self {
        Vector4 { x: f(self.x), y: f(self.y), z: f(self.z), w: f(self.w) }
    }
    fn __zip<F: FnMut(T, T) -> T>(self, rhs: Self, mut f: F) -> Self {
        Vector4 { x: f(self.x, rhs.x), y: f(self.y, rhs.y), z: f(self.z, rhs.z), w: f(self.w, rhs.w) }
    }
    fn __test<F: FnMut(T, T) -> bool>(self, rhs: Self, mut f: F) -> Vector4<bool> {
        Vector4 { x: f(self.x, rhs.x), y: f(self.y, rhs.y), z: f(self.z, rhs.z), w: f(self.w, rhs.w) }
    }
    fn __fold<F: FnMut(T, T) -> T>(self, mut f: F) -> T {
        let (low, high) = (f(self.x, self.y), f(self.z, self.w));
        f(low, high)
    }
}
impl<T> Vector4<T> {
    const ZERO: Self = Self::splat(0 as T);
    const ONE: Self = Self::splat(1 as T);
    const NEG_ONE: Self = Self::splat(-1 as T);
    const MIN: Self = Self::splat(T::MIN);
    const MAX: Self = Self::splat(T::MAX);
    const INFINITY: Self = Self::splat(T::INFINITY);
    const NEG_INFINITY: Self = Self::splat(T::NEG_INFINITY);
    const NAN: Self = Self::splat(T::NAN);
    const X: Self = Self::ZERO.with_x(1 as T);
    const Y: Self = Self::ZERO.with_y(1 as T);
    const Z: Self = Self::ZERO.with_z(1 as T);
    const W: Self = Self::ZERO.with_w(1 as T);
    const NEG_X: Self = Self::ZERO.with_x(-1 as T);
    const NEG_Y: Self = Self::ZERO.with_y(-1 as T);
    const NEG_Z: Self = Self::ZERO.with_z(-1 as T);
    const NEG_W: Self = Self::ZERO.with_w(-1 as T);
    const AXES: [Self; 4] = [Self::X, Self::Y, Self::Z, Self::W];
    fn new(x: T, y: T, z: T, w: T) -> Self { Vector4 { x, y, z, w } }
    fn from_array(a: [T; 4]) -> Self { Vector4 { x: a[0], y: a[1], z: a[2], w: a[3] } }
    fn to_array(&self) -> [T; 4] { [self.x, self.y, self.z, self.w] }
    fn from_slice(slice: &[T]) -> Self { Vector4 { x: slice[0], y: slice[1], z: slice[2], w: slice[3] } }
    fn write_to_slice(self, slice: &mut [T]) { slice[..4].copy_from_slice(&self.to_array()); }
    fn select(mask: Vector4<bool>, accept: Self, reject: Self) -> Self {
        Self::from_array(array_from_fn(|i: usize| select(mask[i], accept[i], reject[i])))
    }
    fn with_x(self, x: T) -> Self { Vector4 { x, y: self.y, z: self.z, w: self.w } }
    fn with_y(self, y: T) -> Self { Vector4 { x: self.x, y, z: self.z, w: self.w } }
    fn with_z(self, z: T) -> Self { Vector4 { x: self.x, y: self.y, z, w: self.w } }
    fn with_w(self, w: T) -> Self { Vector4 { x: self.x, y: self.y, z: self.z, w } }
    fn truncate(self) -> Vector3<T> { Vector3 { x: self.x, y: self.y, z: self.z } }
    fn as_vec4(self) -> Vec4 { vec4(self.x as f32, self.y as f32, self.z as f32, self.w as f32) }
    fn as_dvec4(self) -> DVec4 { dvec4(self.x as f64, self.y as f64, self.z as f64, self.w as f64) }
    fn as_ivec4(self) -> IVec4 { ivec4(self.x as i32, self.y as i32, self.z as i32, self.w as i32) }
    fn as_uvec4(self) -> UVec4 { uvec4(self.x as u32, self.y as u32, self.z as u32, self.w as u32) }
    fn all(self) -> bool { self.__fold(|a, b| a & b) }
    fn any(self) -> bool { self.__fold(|a, b| a | b) }
}
impl<T> Index<usize> for Vector4<T> {
    type Output = T;
    fn index(&self, index: usize) -> &T {
        assert!(index < 4, "index out of bounds");
        match index { 0 => &self.x, 1 => &self.y, 2 => &self.z, _ => &self.w }
    }
}
impl<T> IndexMut<usize> for Vector4<T> {
    fn index_mut(&mut self, index: usize) -> &mut T { <Self as Index<usize>>::index(self, index) }
}

// Importing these is how a user gets the swizzles, which `build.rs` writes as the vectors' own methods.
#[rust(glam::Vec2Swizzles)]
trait Vec2Swizzles {}
#[rust(glam::Vec3Swizzles)]
trait Vec3Swizzles {}
#[rust(glam::Vec4Swizzles)]
trait Vec4Swizzles {}

#[rust(glam::FloatExt)]
trait FloatExt {
    fn lerp(self, rhs: Self, t: Self) -> Self { self * (1.0 - t) + rhs * t }
    fn inverse_lerp(start: Self, end: Self, value: Self) -> Self { (value - start) / (end - start) }
    fn remap(self, start: Self, end: Self, new_start: Self, new_end: Self) -> Self {
        new_start.lerp(new_end, Self::inverse_lerp(start, end, self))
    }
    fn smoothstep(self, low: Self, high: Self) -> Self {
        let t = Self::inverse_lerp(low, high, self).saturate();
        t * t * (3.0 - 2.0 * t)
    }
    fn fract_gl(self) -> Self { self - self.floor() }
    fn step(self, value: Self) -> Self { select(value < self, 0.0, 1.0) }
    fn saturate(self) -> Self { self.clamp(0.0, 1.0) }
}
impl<T: Float> FloatExt for T {}
