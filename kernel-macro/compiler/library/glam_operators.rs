// The operators of glam's vectors: between two vectors, and with a number on either side.

impl<V: Vector> Add<V> for V {
    type Output = V;
    fn add(self, rhs: V) -> V { self.__zip(rhs, |a, b| a + b) }
}
impl<T: Number, V: Vector<Element = T>> Add<T> for V {
    type Output = V;
    fn add(self, rhs: T) -> V { self.map(|a| a + rhs) }
}
impl<T: Number, V: Vector<Element = T>> Add<V> for T {
    type Output = V;
    fn add(self, rhs: V) -> V { rhs.map(|b| self + b) }
}
impl<V: Vector> AddAssign<V> for V {
    fn add_assign(&mut self, rhs: V) { *self = *self + rhs; }
}
impl<T: Number, V: Vector<Element = T>> AddAssign<T> for V {
    fn add_assign(&mut self, rhs: T) { *self = *self + rhs; }
}

impl<V: Vector> Sub<V> for V {
    type Output = V;
    fn sub(self, rhs: V) -> V { self.__zip(rhs, |a, b| a - b) }
}
impl<T: Number, V: Vector<Element = T>> Sub<T> for V {
    type Output = V;
    fn sub(self, rhs: T) -> V { self.map(|a| a - rhs) }
}
impl<T: Number, V: Vector<Element = T>> Sub<V> for T {
    type Output = V;
    fn sub(self, rhs: V) -> V { rhs.map(|b| self - b) }
}
impl<V: Vector> SubAssign<V> for V {
    fn sub_assign(&mut self, rhs: V) { *self = *self - rhs; }
}
impl<T: Number, V: Vector<Element = T>> SubAssign<T> for V {
    fn sub_assign(&mut self, rhs: T) { *self = *self - rhs; }
}

impl<V: Vector> Mul<V> for V {
    type Output = V;
    fn mul(self, rhs: V) -> V { self.__zip(rhs, |a, b| a * b) }
}
impl<T: Number, V: Vector<Element = T>> Mul<T> for V {
    type Output = V;
    fn mul(self, rhs: T) -> V { self.map(|a| a * rhs) }
}
impl<T: Number, V: Vector<Element = T>> Mul<V> for T {
    type Output = V;
    fn mul(self, rhs: V) -> V { rhs.map(|b| self * b) }
}
impl<V: Vector> MulAssign<V> for V {
    fn mul_assign(&mut self, rhs: V) { *self = *self * rhs; }
}
impl<T: Number, V: Vector<Element = T>> MulAssign<T> for V {
    fn mul_assign(&mut self, rhs: T) { *self = *self * rhs; }
}

impl<V: Vector> Div<V> for V {
    type Output = V;
    fn div(self, rhs: V) -> V { self.__zip(rhs, |a, b| a / b) }
}
impl<T: Number, V: Vector<Element = T>> Div<T> for V {
    type Output = V;
    fn div(self, rhs: T) -> V { self.map(|a| a / rhs) }
}
impl<T: Number, V: Vector<Element = T>> Div<V> for T {
    type Output = V;
    fn div(self, rhs: V) -> V { rhs.map(|b| self / b) }
}
impl<V: Vector> DivAssign<V> for V {
    fn div_assign(&mut self, rhs: V) { *self = *self / rhs; }
}
impl<T: Number, V: Vector<Element = T>> DivAssign<T> for V {
    fn div_assign(&mut self, rhs: T) { *self = *self / rhs; }
}

impl<V: Vector> Rem<V> for V {
    type Output = V;
    fn rem(self, rhs: V) -> V { self.__zip(rhs, |a, b| a % b) }
}
impl<T: Number, V: Vector<Element = T>> Rem<T> for V {
    type Output = V;
    fn rem(self, rhs: T) -> V { self % V::splat(rhs) }
}
impl<T: Number, V: Vector<Element = T>> Rem<V> for T {
    type Output = V;
    fn rem(self, rhs: V) -> V { V::splat(self) % rhs }
}
impl<V: Vector> RemAssign<V> for V {
    fn rem_assign(&mut self, rhs: V) { *self = *self % rhs; }
}
impl<T: Number, V: Vector<Element = T>> RemAssign<T> for V {
    fn rem_assign(&mut self, rhs: T) { *self = *self % rhs; }
}

impl<V: Vector> BitAnd<V> for V {
    type Output = V;
    fn bitand(self, rhs: V) -> V { self.__zip(rhs, |a, b| a & b) }
}
impl<T: Number, V: Vector<Element = T>> BitAnd<T> for V {
    type Output = V;
    fn bitand(self, rhs: T) -> V { self.map(|a| a & rhs) }
}
impl<V: Vector> BitAndAssign<V> for V {
    fn bitand_assign(&mut self, rhs: V) { *self = *self & rhs; }
}
impl<T: Number, V: Vector<Element = T>> BitAndAssign<T> for V {
    fn bitand_assign(&mut self, rhs: T) { *self = *self & rhs; }
}

impl<V: Vector> BitOr<V> for V {
    type Output = V;
    fn bitor(self, rhs: V) -> V { self.__zip(rhs, |a, b| a | b) }
}
impl<T: Number, V: Vector<Element = T>> BitOr<T> for V {
    type Output = V;
    fn bitor(self, rhs: T) -> V { self.map(|a| a | rhs) }
}
impl<V: Vector> BitOrAssign<V> for V {
    fn bitor_assign(&mut self, rhs: V) { *self = *self | rhs; }
}
impl<T: Number, V: Vector<Element = T>> BitOrAssign<T> for V {
    fn bitor_assign(&mut self, rhs: T) { *self = *self | rhs; }
}

impl<V: Vector> BitXor<V> for V {
    type Output = V;
    fn bitxor(self, rhs: V) -> V { self.__zip(rhs, |a, b| a ^ b) }
}
impl<T: Number, V: Vector<Element = T>> BitXor<T> for V {
    type Output = V;
    fn bitxor(self, rhs: T) -> V { self.map(|a| a ^ rhs) }
}
impl<V: Vector> BitXorAssign<V> for V {
    fn bitxor_assign(&mut self, rhs: V) { *self = *self ^ rhs; }
}
impl<T: Number, V: Vector<Element = T>> BitXorAssign<T> for V {
    fn bitxor_assign(&mut self, rhs: T) { *self = *self ^ rhs; }
}

impl<V: Vector> Shl<V> for V {
    type Output = V;
    fn shl(self, rhs: V) -> V { self.__zip(rhs, |a, b| a << b) }
}
impl<V: Vector, T: Int> Shl<T> for V {
    type Output = V;
    fn shl(self, rhs: T) -> V { self.map(|a| a << rhs) }
}
impl<V: Vector> ShlAssign<V> for V {
    fn shl_assign(&mut self, rhs: V) { *self = *self << rhs; }
}
impl<V: Vector, T: Int> ShlAssign<T> for V {
    fn shl_assign(&mut self, rhs: T) { *self = *self << rhs; }
}

impl<V: Vector> Shr<V> for V {
    type Output = V;
    fn shr(self, rhs: V) -> V { self.__zip(rhs, |a, b| a >> b) }
}
impl<V: Vector, T: Int> Shr<T> for V {
    type Output = V;
    fn shr(self, rhs: T) -> V { self.map(|a| a >> rhs) }
}
impl<V: Vector> ShrAssign<V> for V {
    fn shr_assign(&mut self, rhs: V) { *self = *self >> rhs; }
}
impl<V: Vector, T: Int> ShrAssign<T> for V {
    fn shr_assign(&mut self, rhs: T) { *self = *self >> rhs; }
}

impl<V: Vector> Neg for V {
    type Output = V;
    fn neg(self) -> V { self.map(|a| -a) }
}
impl<V: Vector> Not for V {
    type Output = V;
    fn not(self) -> V { self.map(|a| !a) }
}
impl<V: Vector> CopiesToSum for V {}
impl<V: Vector> Sum<V> for V {
    fn sum<I: Iterator<Item = V>>(items: I) -> V { Iterator::fold(items, V::ZERO, |total: V, item: V| total + item) }
}
