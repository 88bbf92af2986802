// `core::ops`. Operators on scalars are built in: their impls here serve calls by name, such as `fold(0, Add::add)`.

#[rust(core::ops::Add)]
trait Add<Rhs = Self> {
    type Output;
    fn add(self, rhs: Rhs) -> Self::Output;
}
#[rust(core::ops::AddAssign)]
trait AddAssign<Rhs = Self> {
    fn add_assign(&mut self, rhs: Rhs);
}
impl<T: Number> Add<T> for T {
    type Output = T;
    fn add(self, rhs: T) -> T { self + rhs }
}
impl<T: Number> AddAssign<T> for T {
    fn add_assign(&mut self, rhs: T) { *self += rhs; }
}

#[rust(core::ops::Sub)]
trait Sub<Rhs = Self> {
    type Output;
    fn sub(self, rhs: Rhs) -> Self::Output;
}
#[rust(core::ops::SubAssign)]
trait SubAssign<Rhs = Self> {
    fn sub_assign(&mut self, rhs: Rhs);
}
impl<T: Number> Sub<T> for T {
    type Output = T;
    fn sub(self, rhs: T) -> T { self - rhs }
}
impl<T: Number> SubAssign<T> for T {
    fn sub_assign(&mut self, rhs: T) { *self -= rhs; }
}

#[rust(core::ops::Mul)]
trait Mul<Rhs = Self> {
    type Output;
    fn mul(self, rhs: Rhs) -> Self::Output;
}
#[rust(core::ops::MulAssign)]
trait MulAssign<Rhs = Self> {
    fn mul_assign(&mut self, rhs: Rhs);
}
impl<T: Number> Mul<T> for T {
    type Output = T;
    fn mul(self, rhs: T) -> T { self * rhs }
}
impl<T: Number> MulAssign<T> for T {
    fn mul_assign(&mut self, rhs: T) { *self *= rhs; }
}

#[rust(core::ops::Div)]
trait Div<Rhs = Self> {
    type Output;
    fn div(self, rhs: Rhs) -> Self::Output;
}
#[rust(core::ops::DivAssign)]
trait DivAssign<Rhs = Self> {
    fn div_assign(&mut self, rhs: Rhs);
}
impl<T: Number> Div<T> for T {
    type Output = T;
    fn div(self, rhs: T) -> T { self / rhs }
}
impl<T: Number> DivAssign<T> for T {
    fn div_assign(&mut self, rhs: T) { *self /= rhs; }
}

#[rust(core::ops::Rem)]
trait Rem<Rhs = Self> {
    type Output;
    fn rem(self, rhs: Rhs) -> Self::Output;
}
#[rust(core::ops::RemAssign)]
trait RemAssign<Rhs = Self> {
    fn rem_assign(&mut self, rhs: Rhs);
}
impl<T: Number> Rem<T> for T {
    type Output = T;
    fn rem(self, rhs: T) -> T { self % rhs }
}
impl<T: Number> RemAssign<T> for T {
    fn rem_assign(&mut self, rhs: T) { *self %= rhs; }
}

#[rust(core::ops::BitAnd)]
trait BitAnd<Rhs = Self> {
    type Output;
    fn bitand(self, rhs: Rhs) -> Self::Output;
}
#[rust(core::ops::BitAndAssign)]
trait BitAndAssign<Rhs = Self> {
    fn bitand_assign(&mut self, rhs: Rhs);
}
impl<T: Scalar> BitAnd<T> for T {
    type Output = T;
    fn bitand(self, rhs: T) -> T { self & rhs }
}
impl<T: Scalar> BitAndAssign<T> for T {
    fn bitand_assign(&mut self, rhs: T) { *self &= rhs; }
}

#[rust(core::ops::BitOr)]
trait BitOr<Rhs = Self> {
    type Output;
    fn bitor(self, rhs: Rhs) -> Self::Output;
}
#[rust(core::ops::BitOrAssign)]
trait BitOrAssign<Rhs = Self> {
    fn bitor_assign(&mut self, rhs: Rhs);
}
impl<T: Scalar> BitOr<T> for T {
    type Output = T;
    fn bitor(self, rhs: T) -> T { self | rhs }
}
impl<T: Scalar> BitOrAssign<T> for T {
    fn bitor_assign(&mut self, rhs: T) { *self |= rhs; }
}

#[rust(core::ops::BitXor)]
trait BitXor<Rhs = Self> {
    type Output;
    fn bitxor(self, rhs: Rhs) -> Self::Output;
}
#[rust(core::ops::BitXorAssign)]
trait BitXorAssign<Rhs = Self> {
    fn bitxor_assign(&mut self, rhs: Rhs);
}
impl<T: Scalar> BitXor<T> for T {
    type Output = T;
    fn bitxor(self, rhs: T) -> T { self ^ rhs }
}
impl<T: Scalar> BitXorAssign<T> for T {
    fn bitxor_assign(&mut self, rhs: T) { *self ^= rhs; }
}

#[rust(core::ops::Shl)]
trait Shl<Rhs = Self> {
    type Output;
    fn shl(self, rhs: Rhs) -> Self::Output;
}
#[rust(core::ops::ShlAssign)]
trait ShlAssign<Rhs = Self> {
    fn shl_assign(&mut self, rhs: Rhs);
}
impl<T: Int, U: Int> Shl<U> for T {
    type Output = T;
    fn shl(self, rhs: U) -> T { self << rhs }
}
impl<T: Int, U: Int> ShlAssign<U> for T {
    fn shl_assign(&mut self, rhs: U) { *self <<= rhs; }
}

#[rust(core::ops::Shr)]
trait Shr<Rhs = Self> {
    type Output;
    fn shr(self, rhs: Rhs) -> Self::Output;
}
#[rust(core::ops::ShrAssign)]
trait ShrAssign<Rhs = Self> {
    fn shr_assign(&mut self, rhs: Rhs);
}
impl<T: Int, U: Int> Shr<U> for T {
    type Output = T;
    fn shr(self, rhs: U) -> T { self >> rhs }
}
impl<T: Int, U: Int> ShrAssign<U> for T {
    fn shr_assign(&mut self, rhs: U) { *self >>= rhs; }
}

#[rust(core::ops::Neg)]
trait Neg {
    type Output;
    fn neg(self) -> Self::Output;
}
impl<T: Number> Neg for T {
    type Output = T;
    fn neg(self) -> T { -self }
}

#[rust(core::ops::Not)]
trait Not {
    type Output;
    fn not(self) -> Self::Output;
}
impl<T: Scalar> Not for T {
    type Output = T;
    fn not(self) -> T { !self }
}

#[rust(core::ops::Index)]
trait Index<I> {
    type Output;
    fn index(&self, index: I) -> &Self::Output;
}
#[rust(core::ops::IndexMut)]
trait IndexMut<I>: Index<I> {
    fn index_mut(&mut self, index: I) -> &mut Self::Output;
}

#[rust(core::ops::Deref)]
trait Deref {
    type Target;
    fn deref(&self) -> &Self::Target;
}
#[rust(core::ops::DerefMut)]
trait DerefMut: Deref {
    fn deref_mut(&mut self) -> &mut Self::Target;
}
impl<T> Deref for &T {
    type Target = T;
    fn deref(&self) -> &T { *self }
}
impl<T> Deref for &mut T {
    type Target = T;
    fn deref(&self) -> &T { *self }
}
impl<T> DerefMut for &mut T {
    fn deref_mut(&mut self) -> &mut T { *self }
}
