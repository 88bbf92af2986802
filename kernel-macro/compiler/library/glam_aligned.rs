// `Vec3A`, `Mat3A` and `Affine3A`, whose vectors of three take the room of four.
//
// `build.rs` gives `Vector3A` a copy of each `impl` of `Vector3`'s, and the compiler gives it its alignment.

#[derive(Clone, Copy, PartialEq, Default, Debug)]
struct Vector3A<T> { x: T, y: T, z: T }

#[rust(glam::Vec3A, bare)]
type Vec3A = Vector3A<f32>;
#[rust(glam::vec3a, bare)]
fn vec3a(x: f32, y: f32, z: f32) -> Vec3A { Vector3A { x, y, z } }
#[rust(glam::BVec3A, bare)]
type BVec3A = Vector3A<bool>;

impl Vector3A<f32> {
    fn from_vec4(v: Vec4) -> Vec3A { vec3a(v.x, v.y, v.z) }
    fn to_vec3(self) -> Vec3 { vec3(self.x, self.y, self.z) }
}

impl Vector3<f32> {
    fn to_vec3a(self) -> Vec3A { vec3a(self.x, self.y, self.z) }
    fn __cross_as_simd(self, rhs: Vec3) -> Vec3 { self.to_vec3a().cross(rhs.to_vec3a()).to_vec3() }
}

impl Vector3<f64> {
    fn __cross_as_simd(self, rhs: DVec3) -> DVec3 { self.cross(rhs) }
}

impl From<Vec3> for Vector3A<f32> {
    fn from(v: Vec3) -> Vec3A { v.to_vec3a() }
}
impl From<Vec3A> for Vector3<f32> {
    fn from(v: Vec3A) -> Vec3 { v.to_vec3() }
}

impl Quat {
    fn mul_vec3a(self, v: Vec3A) -> Vec3A { self.mul_vec3(v.to_vec3()).to_vec3a() }
    fn as_dquat(self) -> DQuat { DQuat::from_vec4(self.__vector().as_dvec4()) }
}
impl DQuat {
    fn as_quat(self) -> Quat { Quat::from_vec4(self.__vector().as_vec4()) }
}
impl Mul<Vec3A> for Quat {
    type Output = Vec3A;
    fn mul(self, rhs: Vec3A) -> Vec3A { self.mul_vec3a(rhs) }
}

impl Mat4 {
    fn transform_point3a(&self, p: Vec3A) -> Vec3A { self.transform_point3(p.to_vec3()).to_vec3a() }
    fn transform_vector3a(&self, v: Vec3A) -> Vec3A { self.transform_vector3(v.to_vec3()).to_vec3a() }
}

#[rust(glam::Mat3A, bare)]
#[derive(Clone, Copy, PartialEq, Debug)]
struct Mat3A { x_axis: Vec3A, y_axis: Vec3A, z_axis: Vec3A }

impl Default for Mat3A {
    fn default() -> Mat3A { Mat3A::IDENTITY }
}

impl From<Mat3> for Mat3A {
    fn from(m: Mat3) -> Mat3A { Mat3A::from_cols(m.x_axis.to_vec3a(), m.y_axis.to_vec3a(), m.z_axis.to_vec3a()) }
}
impl From<Mat3A> for Mat3 {
    fn from(m: Mat3A) -> Mat3 { Mat3::from_cols(m.x_axis.to_vec3(), m.y_axis.to_vec3(), m.z_axis.to_vec3()) }
}

impl SquareMatrix for Mat3A {
    type Column = Vec3A;

    fn __zip<F: FnMut(Vec3A, Vec3A) -> Vec3A>(self, rhs: Mat3A, mut f: F) -> Mat3A {
        Mat3A::from_cols(f(self.x_axis, rhs.x_axis), f(self.y_axis, rhs.y_axis), f(self.z_axis, rhs.z_axis))
    }
    fn __times(self, v: Vec3A) -> Vec3A { self.x_axis * v.x + self.y_axis * v.y + self.z_axis * v.z }
}

impl Mul<Vec3A> for Mat3A {
    type Output = Vec3A;
    fn mul(self, rhs: Vec3A) -> Vec3A { self.__times(rhs) }
}
impl Mul<Vec3> for Mat3A {
    type Output = Vec3;
    fn mul(self, rhs: Vec3) -> Vec3 { self.mul_vec3(rhs) }
}
impl Mul<Vec3A> for Mat3 {
    type Output = Vec3A;
    fn mul(self, rhs: Vec3A) -> Vec3A { (self * rhs.to_vec3()).to_vec3a() }
}

impl Mat3A {
    const ZERO: Mat3A = Mat3A::from(Mat3::ZERO);
    const IDENTITY: Mat3A = Mat3A::from(Mat3::IDENTITY);

    fn from_cols(x_axis: Vec3A, y_axis: Vec3A, z_axis: Vec3A) -> Mat3A { Mat3A { x_axis, y_axis, z_axis } }
    fn from_diagonal(diagonal: Vec3) -> Mat3A { Mat3A::from(Mat3::from_diagonal(diagonal)) }
    fn from_cols_array(m: &[f32; 9]) -> Mat3A { Mat3A::from(Mat3::from_cols_array(m)) }
    fn from_mat4(m: Mat4) -> Mat3A { Mat3A::from(Mat3::from_mat4(m)) }
    fn from_rotation_x(angle: f32) -> Mat3A { Mat3A::from(Mat3::from_rotation_x(angle)) }
    fn from_rotation_y(angle: f32) -> Mat3A { Mat3A::from(Mat3::from_rotation_y(angle)) }
    fn from_rotation_z(angle: f32) -> Mat3A { Mat3A::from(Mat3::from_rotation_z(angle)) }
    fn from_axis_angle(axis: Vec3, angle: f32) -> Mat3A { Mat3A::from(Mat3::from_axis_angle(axis, angle)) }
    fn from_quat(q: Quat) -> Mat3A { Mat3A::from(Mat3::from_quat(q)) }
    fn to_cols_array(&self) -> [f32; 9] { Mat3::from(*self).to_cols_array() }
    fn col(&self, index: usize) -> Vec3A { [self.x_axis, self.y_axis, self.z_axis][index] }
    fn row(&self, index: usize) -> Vec3A { self.transpose().col(index) }
    fn transpose(&self) -> Mat3A { Mat3A::from(Mat3::from(*self).transpose()) }
    fn mul_vec3(&self, rhs: Vec3) -> Vec3 { self.__times(rhs.to_vec3a()).to_vec3() }
    fn mul_vec3a(&self, rhs: Vec3A) -> Vec3A { self.__times(rhs) }
    fn is_finite(&self) -> bool { Mat3::from(*self).is_finite() }
    fn determinant(&self) -> f32 { self.x_axis.dot(self.y_axis.cross(self.z_axis)) }
    fn inverse(&self) -> Mat3A {
        let (a, b, c) = (self.x_axis, self.y_axis, self.z_axis);
        Mat3A::from_cols(b.cross(c), c.cross(a), a.cross(b)).transpose() * (1.0 / self.determinant())
    }
}

#[rust(glam::Affine3A, bare)]
#[derive(Clone, Copy, PartialEq, Debug)]
struct Affine3A { matrix3: Mat3A, translation: Vec3A }

impl Default for Affine3A {
    fn default() -> Affine3A { Affine3A::IDENTITY }
}

impl Affine3A {
    const ZERO: Affine3A = Affine3A::from_mat3(Mat3::ZERO);
    const IDENTITY: Affine3A = Affine3A::from_mat3(Mat3::IDENTITY);

    fn from_cols(x_axis: Vec3A, y_axis: Vec3A, z_axis: Vec3A, translation: Vec3A) -> Affine3A {
        Affine3A { matrix3: Mat3A { x_axis, y_axis, z_axis }, translation }
    }
    fn from_mat3_translation(m: Mat3, by: Vec3) -> Affine3A {
        Affine3A { matrix3: Mat3A::from(m), translation: by.to_vec3a() }
    }
    fn from_mat3(m: Mat3) -> Affine3A { Affine3A::from_mat3_translation(m, Vec3::ZERO) }
    fn from_mat4(m: Mat4) -> Affine3A { Affine3A::from_mat3_translation(Mat3::from_mat4(m), m.w_axis.truncate()) }
    fn from_translation(by: Vec3) -> Affine3A { Affine3A::from_mat3_translation(Mat3::IDENTITY, by) }
    fn from_scale(scale: Vec3) -> Affine3A { Affine3A::from_mat3(Mat3::from_diagonal(scale)) }
    fn from_rotation_x(angle: f32) -> Affine3A { Affine3A::from_mat3(Mat3::from_rotation_x(angle)) }
    fn from_rotation_y(angle: f32) -> Affine3A { Affine3A::from_mat3(Mat3::from_rotation_y(angle)) }
    fn from_rotation_z(angle: f32) -> Affine3A { Affine3A::from_mat3(Mat3::from_rotation_z(angle)) }
    fn from_axis_angle(axis: Vec3, angle: f32) -> Affine3A { Affine3A::from_mat3(Mat3::from_axis_angle(axis, angle)) }
    fn from_quat(q: Quat) -> Affine3A { Affine3A::from_mat3(Mat3::from_quat(q)) }
    fn from_rotation_translation(q: Quat, by: Vec3) -> Affine3A {
        Affine3A::from_mat3_translation(Mat3::from_quat(q), by)
    }
    fn from_scale_rotation_translation(scale: Vec3, q: Quat, by: Vec3) -> Affine3A {
        Affine3A::from_mat4(Mat4::from_scale_rotation_translation(scale, q, by))
    }

    fn transform_vector3a(&self, v: Vec3A) -> Vec3A { self.matrix3 * v }
    fn transform_point3a(&self, p: Vec3A) -> Vec3A { self.matrix3 * p + self.translation }
    fn transform_vector3(&self, v: Vec3) -> Vec3 { self.matrix3 * v }
    fn transform_point3(&self, p: Vec3) -> Vec3 { self.transform_point3a(p.to_vec3a()).to_vec3() }
    fn is_finite(&self) -> bool { self.matrix3.is_finite() & self.translation.is_finite() }
    fn inverse(&self) -> Affine3A {
        let matrix3 = self.matrix3.inverse();
        Affine3A { matrix3, translation: -(matrix3 * self.translation) }
    }
}

impl Mul<Affine3A> for Affine3A {
    type Output = Affine3A;
    fn mul(self, rhs: Affine3A) -> Affine3A {
        Affine3A { matrix3: self.matrix3 * rhs.matrix3, translation: self.transform_point3a(rhs.translation) }
    }
}
impl MulAssign<Affine3A> for Affine3A {
    fn mul_assign(&mut self, rhs: Affine3A) { *self = *self * rhs; }
}

impl From<Affine3A> for Mat4 {
    fn from(a: Affine3A) -> Mat4 { Mat4 { w_axis: a.translation.extend(1.0), ..Mat4::from_mat3(Mat3::from(a.matrix3)) } }
}
