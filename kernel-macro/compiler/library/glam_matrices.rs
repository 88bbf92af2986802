// glam's matrices, which are made of columns.

// The methods that matrices of all sizes share.
trait SquareMatrix {
    type Column;
    fn __zip<F: FnMut(Self::Column, Self::Column) -> Self::Column>(self, rhs: Self, f: F) -> Self;
    fn __times(self, column: Self::Column) -> Self::Column;
    fn mul_scalar(&self, rhs: f32) -> Self { self.__zip(*self, |a, _| a * rhs) }
    fn div_scalar(&self, rhs: f32) -> Self { self.__zip(*self, |a, _| a / rhs) }
    fn abs(&self) -> Self { self.__zip(*self, |a, _| a.abs()) }
}

impl<M: SquareMatrix> Add<M> for M {
    type Output = M;
    fn add(self, rhs: M) -> M { self.__zip(rhs, |a, b| a + b) }
}
impl<M: SquareMatrix> AddAssign<M> for M {
    fn add_assign(&mut self, rhs: M) { *self = *self + rhs; }
}
impl<M: SquareMatrix> Sub<M> for M {
    type Output = M;
    fn sub(self, rhs: M) -> M { self.__zip(rhs, |a, b| a - b) }
}
impl<M: SquareMatrix> SubAssign<M> for M {
    fn sub_assign(&mut self, rhs: M) { *self = *self - rhs; }
}
impl<M: SquareMatrix> Mul<M> for M {
    type Output = M;
    fn mul(self, rhs: M) -> M { rhs.__zip(rhs, |column, _| self.__times(column)) }
}
impl<M: SquareMatrix> MulAssign<M> for M {
    fn mul_assign(&mut self, rhs: M) { *self = *self * rhs; }
}
impl<M: SquareMatrix> Mul<f32> for M {
    type Output = M;
    fn mul(self, rhs: f32) -> M { self.mul_scalar(rhs) }
}
impl<M: SquareMatrix> MulAssign<f32> for M {
    fn mul_assign(&mut self, rhs: f32) { *self = *self * rhs; }
}
impl<M: SquareMatrix> Div<f32> for M {
    type Output = M;
    fn div(self, rhs: f32) -> M { self.div_scalar(rhs) }
}
impl<M: SquareMatrix> DivAssign<f32> for M {
    fn div_assign(&mut self, rhs: f32) { *self = *self / rhs; }
}
impl<M: SquareMatrix> Mul<M> for f32 {
    type Output = M;
    fn mul(self, rhs: M) -> M { rhs.mul_scalar(self) }
}
impl<M: SquareMatrix> Neg for M {
    type Output = M;
    fn neg(self) -> M { self.__zip(self, |a, _| -a) }
}

#[rust(glam::Mat2, bare)]
#[derive(Clone, Copy, PartialEq, Debug)]
struct Mat2 { x_axis: Vec2, y_axis: Vec2 }

impl Default for Mat2 {
    fn default() -> Mat2 { Mat2::IDENTITY }
}
impl SquareMatrix for Mat2 {
    type Column = Vec2;
    fn __zip<F: FnMut(Vec2, Vec2) -> Vec2>(self, rhs: Mat2, mut f: F) -> Mat2 {
        Mat2::from_cols(f(self.x_axis, rhs.x_axis), f(self.y_axis, rhs.y_axis))
    }
    fn __times(self, v: Vec2) -> Vec2 { self.x_axis * v.x + self.y_axis * v.y }
}
impl Mul<Vec2> for Mat2 {
    type Output = Vec2;
    fn mul(self, rhs: Vec2) -> Vec2 { self.__times(rhs) }
}
impl Mat2 {
    const ZERO: Mat2 = Mat2::from_diagonal(Vec2::ZERO);
    const IDENTITY: Mat2 = Mat2::from_diagonal(Vec2::ONE);
    fn from_cols(x_axis: Vec2, y_axis: Vec2) -> Mat2 { Mat2 { x_axis, y_axis } }
    fn from_diagonal(d: Vec2) -> Mat2 { Mat2::from_cols(Vec2::ZERO.with_x(d.x), Vec2::ZERO.with_y(d.y)) }
    fn from_cols_slice(m: &[f32]) -> Mat2 { Mat2::from_cols(Vec2::from_slice(&m[0..]), Vec2::from_slice(&m[2..])) }
    fn from_cols_array(m: &[f32; 4]) -> Mat2 { Mat2::from_cols_slice(m) }
    fn from_cols_array_2d(m: &[[f32; 2]; 2]) -> Mat2 { Mat2::from_cols(Vec2::from_array(m[0]), Vec2::from_array(m[1])) }
    fn to_cols_array_2d(&self) -> [[f32; 2]; 2] { [self.x_axis.to_array(), self.y_axis.to_array()] }
    fn to_cols_array(&self) -> [f32; 4] {
        let columns = self.to_cols_array_2d();
        array_from_fn(|i: usize| columns[i / 2][i % 2])
    }
    fn col(&self, index: usize) -> Vec2 { [self.x_axis, self.y_axis][index] }
    fn row(&self, index: usize) -> Vec2 { self.transpose().col(index) }
    fn transpose(&self) -> Mat2 {
        let (a, b) = (self.x_axis, self.y_axis);
        Mat2::from_cols(vec2(a.x, b.x), vec2(a.y, b.y))
    }
    fn mul_vec2(&self, rhs: Vec2) -> Vec2 { self.__times(rhs) }
    fn mul_mat2(&self, rhs: &Mat2) -> Mat2 { *self * *rhs }
    fn is_finite(&self) -> bool { self.x_axis.is_finite() & self.y_axis.is_finite() }
    fn determinant(&self) -> f32 { self.x_axis.perp_dot(self.y_axis) }
    fn inverse(&self) -> Mat2 {
        let (a, b) = (self.x_axis, self.y_axis);
        Mat2::from_cols(vec2(b.y, -a.y), vec2(-b.x, a.x)) * (1.0 / self.determinant())
    }
    fn from_angle(angle: f32) -> Mat2 {
        let direction = Vec2::from_angle(angle);
        Mat2::from_cols(direction, direction.perp())
    }
    fn from_mat3(m: Mat3) -> Mat2 { Mat2::from_cols(m.x_axis.truncate(), m.y_axis.truncate()) }
}

#[rust(glam::Mat3, bare)]
#[derive(Clone, Copy, PartialEq, Debug)]
struct Mat3 { x_axis: Vec3, y_axis: Vec3, z_axis: Vec3 }

impl Default for Mat3 {
    fn default() -> Mat3 { Mat3::IDENTITY }
}
impl SquareMatrix for Mat3 {
    type Column = Vec3;
    fn __zip<F: FnMut(Vec3, Vec3) -> Vec3>(self, rhs: Mat3, mut f: F) -> Mat3 {
        Mat3::from_cols(f(self.x_axis, rhs.x_axis), f(self.y_axis, rhs.y_axis), f(self.z_axis, rhs.z_axis))
    }
    fn __times(self, v: Vec3) -> Vec3 { self.x_axis * v.x + self.y_axis * v.y + self.z_axis * v.z }
}
impl Mul<Vec3> for Mat3 {
    type Output = Vec3;
    fn mul(self, rhs: Vec3) -> Vec3 { self.__times(rhs) }
}
impl Mat3 {
    const ZERO: Mat3 = Mat3::from_diagonal(Vec3::ZERO);
    const IDENTITY: Mat3 = Mat3::from_diagonal(Vec3::ONE);
    fn from_cols(x_axis: Vec3, y_axis: Vec3, z_axis: Vec3) -> Mat3 { Mat3 { x_axis, y_axis, z_axis } }
    fn from_diagonal(d: Vec3) -> Mat3 {
        Mat3::from_cols(Vec3::ZERO.with_x(d.x), Vec3::ZERO.with_y(d.y), Vec3::ZERO.with_z(d.z))
    }
    fn from_cols_slice(m: &[f32]) -> Mat3 {
        Mat3::from_cols(Vec3::from_slice(&m[0..]), Vec3::from_slice(&m[3..]), Vec3::from_slice(&m[6..]))
    }
    fn from_cols_array(m: &[f32; 9]) -> Mat3 { Mat3::from_cols_slice(m) }
    fn from_cols_array_2d(m: &[[f32; 3]; 3]) -> Mat3 {
        Mat3::from_cols(Vec3::from_array(m[0]), Vec3::from_array(m[1]), Vec3::from_array(m[2]))
    }
    fn to_cols_array_2d(&self) -> [[f32; 3]; 3] {
        [self.x_axis.to_array(), self.y_axis.to_array(), self.z_axis.to_array()]
    }
    fn to_cols_array(&self) -> [f32; 9] {
        let columns = self.to_cols_array_2d();
        array_from_fn(|i: usize| columns[i / 3][i % 3])
    }
    fn col(&self, index: usize) -> Vec3 { [self.x_axis, self.y_axis, self.z_axis][index] }
    fn row(&self, index: usize) -> Vec3 { self.transpose().col(index) }
    fn transpose(&self) -> Mat3 {
        let (a, b, c) = (self.x_axis, self.y_axis, self.z_axis);
        Mat3::from_cols(vec3(a.x, b.x, c.x), vec3(a.y, b.y, c.y), vec3(a.z, b.z, c.z))
    }
    fn mul_vec3(&self, rhs: Vec3) -> Vec3 { self.__times(rhs) }
    fn mul_mat3(&self, rhs: &Mat3) -> Mat3 { *self * *rhs }
    fn is_finite(&self) -> bool { self.x_axis.is_finite() & self.y_axis.is_finite() & self.z_axis.is_finite() }
    fn determinant(&self) -> f32 { self.x_axis.dot(self.y_axis.cross(self.z_axis)) }
    fn inverse(&self) -> Mat3 {
        let (a, b, c) = (self.x_axis, self.y_axis, self.z_axis);
        Mat3::from_cols(b.cross(c), c.cross(a), a.cross(b)).transpose() * (1.0 / self.determinant())
    }
    fn from_mat4(m: Mat4) -> Mat3 { Mat3::from_cols(m.x_axis.truncate(), m.y_axis.truncate(), m.z_axis.truncate()) }
    fn from_rotation_x(angle: f32) -> Mat3 {
        let (sin, cos) = angle.sin_cos();
        Mat3::from_cols(Vec3::X, vec3(0.0, cos, sin), vec3(0.0, -sin, cos))
    }
    fn from_rotation_y(angle: f32) -> Mat3 {
        let (sin, cos) = angle.sin_cos();
        Mat3::from_cols(vec3(cos, 0.0, -sin), Vec3::Y, vec3(sin, 0.0, cos))
    }
    fn from_rotation_z(angle: f32) -> Mat3 {
        let (sin, cos) = angle.sin_cos();
        Mat3::from_cols(vec3(cos, sin, 0.0), vec3(-sin, cos, 0.0), Vec3::Z)
    }
    fn from_axis_angle(axis: Vec3, angle: f32) -> Mat3 {
        let (sin, cos) = angle.sin_cos();
        let (s, rest) = (axis * sin, 1.0 - cos);
        let (diagonal, mixed) = (axis * axis * rest + cos, axis.yzx() * axis.zxy() * rest);
        Mat3::from_cols(
            vec3(diagonal.x, mixed.z + s.z, mixed.y - s.y),
            vec3(mixed.z - s.z, diagonal.y, mixed.x + s.x),
            vec3(mixed.y + s.y, mixed.x - s.x, diagonal.z),
        )
    }
    fn from_translation(by: Vec2) -> Mat3 { Mat3::from_cols(Vec3::X, Vec3::Y, by.extend(1.0)) }
    fn from_scale(scale: Vec2) -> Mat3 { Mat3::from_diagonal(scale.extend(1.0)) }
    fn from_angle(angle: f32) -> Mat3 { Mat3::from_rotation_z(angle) }
    fn transform_vector2(&self, v: Vec2) -> Vec2 { Mat2::from_mat3(*self).__times(v) }
    fn transform_point2(&self, p: Vec2) -> Vec2 { self.transform_vector2(p) + self.z_axis.truncate() }
}

// For each column, the determinant of the three other columns of these rows, expanded along the first of those.
fn minors_of_rows(a: Vec4, b: Vec4, c: Vec4) -> Vec4 {
    let pairs = |p: Vec4, q: Vec4| p.zzyy() * q.wwwz() - p.wwwz() * q.zzyy();
    a.yxxx() * pairs(b, c) - b.yxxx() * pairs(a, c) + c.yxxx() * pairs(a, b)
}

#[rust(glam::Mat4, bare)]
#[derive(Clone, Copy, PartialEq, Debug)]
struct Mat4 { x_axis: Vec4, y_axis: Vec4, z_axis: Vec4, w_axis: Vec4 }

impl Default for Mat4 {
    fn default() -> Mat4 { Mat4::IDENTITY }
}
impl SquareMatrix for Mat4 {
    type Column = Vec4;
    fn __zip<F: FnMut(Vec4, Vec4) -> Vec4>(self, rhs: Mat4, mut f: F) -> Mat4 {
        Mat4::from_cols(
            f(self.x_axis, rhs.x_axis),
            f(self.y_axis, rhs.y_axis),
            f(self.z_axis, rhs.z_axis),
            f(self.w_axis, rhs.w_axis),
        )
    }
    fn __times(self, v: Vec4) -> Vec4 { self.x_axis * v.x + self.y_axis * v.y + self.z_axis * v.z + self.w_axis * v.w }
}
impl Mul<Vec4> for Mat4 {
    type Output = Vec4;
    fn mul(self, rhs: Vec4) -> Vec4 { self.__times(rhs) }
}
impl Mat4 {
    const ZERO: Mat4 = Mat4::from_diagonal(Vec4::ZERO);
    const IDENTITY: Mat4 = Mat4::from_diagonal(Vec4::ONE);
    fn from_cols(x_axis: Vec4, y_axis: Vec4, z_axis: Vec4, w_axis: Vec4) -> Mat4 {
        Mat4 { x_axis, y_axis, z_axis, w_axis }
    }
    fn from_diagonal(d: Vec4) -> Mat4 {
        Mat4::from_cols(Vec4::ZERO.with_x(d.x), Vec4::ZERO.with_y(d.y), Vec4::ZERO.with_z(d.z), Vec4::ZERO.with_w(d.w))
    }
    fn from_cols_slice(m: &[f32]) -> Mat4 {
        Mat4::from_cols(
            Vec4::from_slice(&m[0..]),
            Vec4::from_slice(&m[4..]),
            Vec4::from_slice(&m[8..]),
            Vec4::from_slice(&m[12..]),
        )
    }
    fn from_cols_array(m: &[f32; 16]) -> Mat4 { Mat4::from_cols_slice(m) }
    fn from_cols_array_2d(m: &[[f32; 4]; 4]) -> Mat4 {
        Mat4::from_cols(Vec4::from_array(m[0]), Vec4::from_array(m[1]), Vec4::from_array(m[2]), Vec4::from_array(m[3]))
    }
    fn to_cols_array_2d(&self) -> [[f32; 4]; 4] {
        [self.x_axis.to_array(), self.y_axis.to_array(), self.z_axis.to_array(), self.w_axis.to_array()]
    }
    fn to_cols_array(&self) -> [f32; 16] {
        let columns = self.to_cols_array_2d();
        array_from_fn(|i: usize| columns[i / 4][i % 4])
    }
    fn col(&self, index: usize) -> Vec4 { [self.x_axis, self.y_axis, self.z_axis, self.w_axis][index] }
    fn row(&self, index: usize) -> Vec4 { self.transpose().col(index) }
    fn transpose(&self) -> Mat4 {
        let (a, b, c, d) = (self.x_axis, self.y_axis, self.z_axis, self.w_axis);
        Mat4::from_cols(
            vec4(a.x, b.x, c.x, d.x),
            vec4(a.y, b.y, c.y, d.y),
            vec4(a.z, b.z, c.z, d.z),
            vec4(a.w, b.w, c.w, d.w),
        )
    }
    fn mul_vec4(&self, rhs: Vec4) -> Vec4 { self.__times(rhs) }
    fn mul_mat4(&self, rhs: &Mat4) -> Mat4 { *self * *rhs }
    fn is_finite(&self) -> bool {
        self.x_axis.is_finite() & self.y_axis.is_finite() & self.z_axis.is_finite() & self.w_axis.is_finite()
    }
    // The inverse, times the determinant.
    fn __adjugate(&self) -> Mat4 {
        let Mat4 { x_axis: a, y_axis: b, z_axis: c, w_axis: d } = self.transpose();
        let signs = vec4(1.0, -1.0, 1.0, -1.0);
        Mat4::from_cols(
            minors_of_rows(b, c, d) * signs,
            minors_of_rows(a, c, d) * -signs,
            minors_of_rows(a, b, d) * signs,
            minors_of_rows(a, b, c) * -signs,
        )
    }
    fn determinant(&self) -> f32 {
        let (column, cofactors) = (self.x_axis, self.__adjugate().transpose().x_axis);
        select(builtin_is_glam_backend(GLAM_NEON), (column * cofactors).__sum_in_order(), column.dot(cofactors))
    }
    fn inverse(&self) -> Mat4 {
        let adjugate = self.__adjugate();
        adjugate * (1.0 / self.x_axis.dot(adjugate.transpose().x_axis))
    }
    fn from_mat3(m: Mat3) -> Mat4 {
        Mat4::from_cols(m.x_axis.extend(0.0), m.y_axis.extend(0.0), m.z_axis.extend(0.0), Vec4::W)
    }
    fn from_rotation_x(angle: f32) -> Mat4 { Mat4::from_mat3(Mat3::from_rotation_x(angle)) }
    fn from_rotation_y(angle: f32) -> Mat4 { Mat4::from_mat3(Mat3::from_rotation_y(angle)) }
    fn from_rotation_z(angle: f32) -> Mat4 { Mat4::from_mat3(Mat3::from_rotation_z(angle)) }
    fn from_axis_angle(axis: Vec3, angle: f32) -> Mat4 { Mat4::from_mat3(Mat3::from_axis_angle(axis, angle)) }
    fn from_translation(by: Vec3) -> Mat4 { Mat4::from_cols(Vec4::X, Vec4::Y, Vec4::Z, by.extend(1.0)) }
    fn from_scale(scale: Vec3) -> Mat4 { Mat4::from_diagonal(scale.extend(1.0)) }
    fn transform_vector3(&self, v: Vec3) -> Vec3 { Mat3::from_mat4(*self).__times(v) }
    fn transform_point3(&self, p: Vec3) -> Vec3 { self.__times(p.extend(1.0)).truncate() }
    fn project_point3(&self, p: Vec3) -> Vec3 {
        let projected = self.__times(p.extend(1.0));
        projected.truncate() / projected.w
    }
}
