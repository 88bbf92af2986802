// The conversions of glam's vectors.

impl<T> From<[T; 2]> for Vector2<T> {
    fn from(array: [T; 2]) -> Self { Self::from_array(array) }
}
impl<T> From<Vector2<T>> for [T; 2] {
    fn from(vector: Vector2<T>) -> [T; 2] { vector.to_array() }
}
impl<T> From<(T, T)> for Vector2<T> {
    fn from((x, y): (T, T)) -> Self { Vector2 { x, y } }
}
impl<T> From<Vector2<T>> for (T, T) {
    fn from(v: Vector2<T>) -> Self { (v.x, v.y) }
}
impl<T: Number> From<Vector2<bool>> for Vector2<T> {
    fn from(mask: Vector2<bool>) -> Self { Self::select(mask, Self::ONE, Self::ZERO) }
}

impl<T> From<[T; 3]> for Vector3<T> {
    fn from(array: [T; 3]) -> Self { Self::from_array(array) }
}
impl<T> From<Vector3<T>> for [T; 3] {
    fn from(vector: Vector3<T>) -> [T; 3] { vector.to_array() }
}
impl<T> From<(T, T, T)> for Vector3<T> {
    fn from((x, y, z): (T, T, T)) -> Self { Vector3 { x, y, z } }
}
impl<T> From<Vector3<T>> for (T, T, T) {
    fn from(v: Vector3<T>) -> Self { (v.x, v.y, v.z) }
}
impl<T: Number> From<Vector3<bool>> for Vector3<T> {
    fn from(mask: Vector3<bool>) -> Self { Self::select(mask, Self::ONE, Self::ZERO) }
}

impl<T> From<[T; 4]> for Vector4<T> {
    fn from(array: [T; 4]) -> Self { Self::from_array(array) }
}
impl<T> From<Vector4<T>> for [T; 4] {
    fn from(vector: Vector4<T>) -> [T; 4] { vector.to_array() }
}
impl<T> From<(T, T, T, T)> for Vector4<T> {
    fn from((x, y, z, w): (T, T, T, T)) -> Self { Vector4 { x, y, z, w } }
}
impl<T> From<Vector4<T>> for (T, T, T, T) {
    fn from(v: Vector4<T>) -> Self { (v.x, v.y, v.z, v.w) }
}
impl<T: Number> From<Vector4<bool>> for Vector4<T> {
    fn from(mask: Vector4<bool>) -> Self { Self::select(mask, Self::ONE, Self::ZERO) }
}

impl<T> From<(Vector2<T>, T)> for Vector3<T> {
    fn from((v, z): (Vector2<T>, T)) -> Self { Self::new(v.x, v.y, z) }
}
impl<T> From<(Vector3<T>, T)> for Vector4<T> {
    fn from((v, w): (Vector3<T>, T)) -> Self { v.extend(w) }
}
impl<T> From<(Vector2<T>, T, T)> for Vector4<T> {
    fn from((v, z, w): (Vector2<T>, T, T)) -> Self { v.extend(z).extend(w) }
}
impl<T> From<(Vector2<T>, Vector2<T>)> for Vector4<T> {
    fn from((a, b): (Vector2<T>, Vector2<T>)) -> Self { a.extend(b.x).extend(b.y) }
}
