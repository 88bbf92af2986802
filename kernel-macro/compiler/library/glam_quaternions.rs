// glam's `Quat`, and the matrices that are made from one. Its SIMD back ends differ here too: see `glam_simd.rs`.

#[rust(glam::Quat, bare)]
#[derive(Clone, Copy, PartialEq, Debug)]
struct Quat { x: f32, y: f32, z: f32, w: f32 }
#[rust(glam::quat, bare)]
fn quat(x: f32, y: f32, z: f32, w: f32) -> Quat { Quat { x, y, z, w } }

impl Quat {
    const IDENTITY: Quat = Quat::from_vec4(Vec4::W);
    const NAN: Quat = Quat::from_vec4(Vec4::splat(f32::NAN));
    fn from_xyzw(x: f32, y: f32, z: f32, w: f32) -> Quat { Quat { x, y, z, w } }
    fn from_vec4(v: Vec4) -> Quat { quat(v.x, v.y, v.z, v.w) }
    fn from_array(parts: [f32; 4]) -> Quat { Quat::from_vec4(Vec4::from_array(parts)) }
    fn to_array(&self) -> [f32; 4] { self.__vector().to_array() }
    fn __vector(self) -> Vec4 { vec4(self.x, self.y, self.z, self.w) }
    fn xyz(self) -> Vec3 { self.__vector().truncate() }

    fn from_axis_angle(axis: Vec3, angle: f32) -> Quat {
        let (sin, cos) = (angle * 0.5).sin_cos();
        Quat::from_vec4((axis * sin).extend(cos))
    }
    fn from_scaled_axis(v: Vec3) -> Quat {
        select(v.length() == 0.0, Quat::IDENTITY, Quat::from_axis_angle(v / v.length(), v.length()))
    }
    // A product with the axis would give its zeros a sign.
    fn from_rotation_x(angle: f32) -> Quat { Quat { y: 0.0, z: 0.0, ..Quat::from_axis_angle(Vec3::X, angle) } }
    fn from_rotation_y(angle: f32) -> Quat { Quat { x: 0.0, z: 0.0, ..Quat::from_axis_angle(Vec3::Y, angle) } }
    fn from_rotation_z(angle: f32) -> Quat { Quat { x: 0.0, y: 0.0, ..Quat::from_axis_angle(Vec3::Z, angle) } }
    fn to_axis_angle(self) -> (Vec3, f32) {
        let sin = self.xyz().length();
        select(sin >= 1e-8, (self.xyz() / sin, 2.0 * sin.atan2(self.w)), (Vec3::X, 0.0))
    }
    fn to_scaled_axis(self) -> Vec3 {
        let (axis, angle) = self.to_axis_angle();
        axis * angle
    }

    fn conjugate(self) -> Quat { Quat::from_vec4((-self.xyz()).extend(self.w)) }
    fn inverse(self) -> Quat { self.conjugate() }
    fn dot(self, rhs: Quat) -> f32 { self.__vector().dot(rhs.__vector()) }
    fn length(self) -> f32 { self.__vector().length() }
    fn length_squared(self) -> f32 { self.dot(self) }
    fn length_recip(self) -> f32 { self.__vector().length_recip() }
    fn normalize(self) -> Quat { Quat::from_vec4(self.__vector().normalize()) }
    fn is_finite(self) -> bool { self.__vector().is_finite() }
    fn is_nan(self) -> bool { self.__vector().is_nan() }
    fn is_normalized(self) -> bool { self.__vector().is_normalized() }
    fn abs_diff_eq(self, rhs: Quat, tolerance: f32) -> bool { self.__vector().abs_diff_eq(rhs.__vector(), tolerance) }
    fn from_euler(order: EulerRot, first: f32, second: f32, third: f32) -> Quat {
        let (axes, is_extrinsic) = order.__axes();
        let about = |position: usize, angle: f32| Quat::from_axis_angle(Vec3::AXES[axes[position] as usize], angle);
        let (a, b, c) = (about(0, first), about(1, second), about(2, third));
        select(is_extrinsic, c, a) * b * select(is_extrinsic, a, c)
    }

    // Each of glam's back ends has approximations of its own for the sines, so the last bits differ from theirs.
    fn slerp(self, end: Quat, s: f32) -> Quat {
        let (cos, end) = (self.dot(end).abs(), select(self.dot(end) < 0.0, -end, end));
        if cos > 1.0 - f32::EPSILON {
            return (self * (1.0 - s) + end * s).normalize();
        }
        let angle = cos.acos();
        (self * (angle * (1.0 - s)).sin() + end * (angle * s).sin()) / angle.sin()
    }

    // It takes the shorter way round. The SIMD back ends count a negative zero as negative.
    fn lerp(self, end: Quat, s: f32) -> Quat {
        let cos = self.dot(end);
        let is_far = select(builtin_is_glam_backend(GLAM_SCALAR), cos < 0.0, cos.is_sign_negative());
        (self * (1.0 - s) + select(is_far, -end, end) * s).normalize()
    }

    fn mul_quat(self, rhs: Quat) -> Quat {
        let r = rhs.__vector();
        let (by_w, by_x) = (r * self.w, vec4(r.w, -r.z, r.y, -r.x) * self.x);
        let (by_y, by_z) = (vec4(r.z, r.w, -r.x, -r.y) * self.y, vec4(-r.y, r.x, r.w, -r.z) * self.z);
        let in_pairs = (by_w + by_x) + (by_y + by_z);
        Quat::from_vec4(select(builtin_is_glam_backend(GLAM_SCALAR), by_w + by_x + by_y + by_z, in_pairs))
    }
    fn mul_vec3(self, v: Vec3) -> Vec3 {
        let (axis, w) = (self.xyz(), self.w);
        v * (w * w - axis.length_squared()) + axis * (v.dot(axis) * 2.0) + axis.__cross_as_simd(v) * (w * 2.0)
    }
}

impl Default for Quat {
    fn default() -> Quat { Quat::IDENTITY }
}
impl From<Quat> for Vector4<f32> {
    fn from(q: Quat) -> Vec4 { q.__vector() }
}
impl From<Quat> for [f32; 4] {
    fn from(q: Quat) -> [f32; 4] { q.to_array() }
}
impl Neg for Quat {
    type Output = Quat;
    fn neg(self) -> Quat { self * -1.0f32 }
}
impl Mul<Vec3> for Quat {
    type Output = Vec3;
    fn mul(self, rhs: Vec3) -> Vec3 { self.mul_vec3(rhs) }
}
impl Add<Quat> for Quat {
    type Output = Quat;
    fn add(self, rhs: Quat) -> Quat { Quat::from_vec4(self.__vector() + rhs.__vector()) }
}
impl AddAssign<Quat> for Quat {
    fn add_assign(&mut self, rhs: Quat) { *self = *self + rhs; }
}
impl Sub<Quat> for Quat {
    type Output = Quat;
    fn sub(self, rhs: Quat) -> Quat { Quat::from_vec4(self.__vector() - rhs.__vector()) }
}
impl SubAssign<Quat> for Quat {
    fn sub_assign(&mut self, rhs: Quat) { *self = *self - rhs; }
}
impl Mul<Quat> for Quat {
    type Output = Quat;
    fn mul(self, rhs: Quat) -> Quat { self.mul_quat(rhs) }
}
impl MulAssign<Quat> for Quat {
    fn mul_assign(&mut self, rhs: Quat) { *self = *self * rhs; }
}
impl Mul<f32> for Quat {
    type Output = Quat;
    fn mul(self, rhs: f32) -> Quat { Quat::from_vec4(self.__vector() * rhs) }
}
impl MulAssign<f32> for Quat {
    fn mul_assign(&mut self, rhs: f32) { *self = *self * rhs; }
}
impl Div<f32> for Quat {
    type Output = Quat;
    fn div(self, rhs: f32) -> Quat { Quat::from_vec4(self.__vector() / rhs) }
}
impl DivAssign<f32> for Quat {
    fn div_assign(&mut self, rhs: f32) { *self = *self / rhs; }
}

impl Mat3 {
    fn from_euler(order: EulerRot, a: f32, b: f32, c: f32) -> Mat3 { Mat3::from_quat(Quat::from_euler(order, a, b, c)) }
    fn from_quat(q: Quat) -> Mat3 {
        let (axis, twice) = (q.xyz(), q.xyz() * 2.0);
        let (squares, by_w) = (axis * twice, twice * q.w);
        // Each of these leaves out one axis: yz, xz and xy.
        let mixed = axis.yxx() * twice.zzy();
        let (diagonal, more, less) = (1.0 - (squares.yxx() + squares.zzy()), mixed + by_w, mixed - by_w);
        Mat3::from_cols(
            vec3(diagonal.x, more.z, less.y),
            vec3(less.z, diagonal.y, more.x),
            vec3(more.y, less.x, diagonal.z),
        )
    }
}

impl Mat4 {
    fn from_euler(order: EulerRot, a: f32, b: f32, c: f32) -> Mat4 { Mat4::from_quat(Quat::from_euler(order, a, b, c)) }
    fn from_quat(q: Quat) -> Mat4 { Mat4::from_mat3(Mat3::from_quat(q)) }
    fn from_rotation_translation(q: Quat, by: Vec3) -> Mat4 { Mat4 { w_axis: by.extend(1.0), ..Mat4::from_quat(q) } }
    fn from_scale_rotation_translation(scale: Vec3, q: Quat, by: Vec3) -> Mat4 {
        let m = Mat4::from_quat(q);
        Mat4::from_cols(m.x_axis * scale.x, m.y_axis * scale.y, m.z_axis * scale.z, by.extend(1.0))
    }
}
