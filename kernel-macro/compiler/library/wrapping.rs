// `core::num::Wrapping`. The library's own operators wrap, and report no overflow.

#[rust(core::num::Wrapping)]
#[derive(Clone, Copy, PartialEq, PartialOrd, Ord, Default, Debug)]
struct Wrapping<T>(T);

impl<T> Add<Wrapping<T>> for Wrapping<T> {
    type Output = Wrapping<T>;
    fn add(self, rhs: Wrapping<T>) -> Wrapping<T> { Wrapping(self.0 + rhs.0) }
}
impl<T> AddAssign<Wrapping<T>> for Wrapping<T> {
    fn add_assign(&mut self, rhs: Wrapping<T>) { self.0 = self.0 + rhs.0; }
}
impl<T> AddAssign<T> for Wrapping<T> {
    fn add_assign(&mut self, rhs: T) { self.0 = self.0 + rhs; }
}

impl<T> Sub<Wrapping<T>> for Wrapping<T> {
    type Output = Wrapping<T>;
    fn sub(self, rhs: Wrapping<T>) -> Wrapping<T> { Wrapping(self.0 - rhs.0) }
}
impl<T> SubAssign<Wrapping<T>> for Wrapping<T> {
    fn sub_assign(&mut self, rhs: Wrapping<T>) { self.0 = self.0 - rhs.0; }
}
impl<T> SubAssign<T> for Wrapping<T> {
    fn sub_assign(&mut self, rhs: T) { self.0 = self.0 - rhs; }
}

impl<T> Mul<Wrapping<T>> for Wrapping<T> {
    type Output = Wrapping<T>;
    fn mul(self, rhs: Wrapping<T>) -> Wrapping<T> { Wrapping(self.0 * rhs.0) }
}
impl<T> MulAssign<Wrapping<T>> for Wrapping<T> {
    fn mul_assign(&mut self, rhs: Wrapping<T>) { self.0 = self.0 * rhs.0; }
}
impl<T> MulAssign<T> for Wrapping<T> {
    fn mul_assign(&mut self, rhs: T) { self.0 = self.0 * rhs; }
}

impl<T> Div<Wrapping<T>> for Wrapping<T> {
    type Output = Wrapping<T>;
    fn div(self, rhs: Wrapping<T>) -> Wrapping<T> { Wrapping(self.0.wrapping_div(rhs.0)) }
}
impl<T> DivAssign<Wrapping<T>> for Wrapping<T> {
    fn div_assign(&mut self, rhs: Wrapping<T>) { self.0 = self.0.wrapping_div(rhs.0); }
}
impl<T> DivAssign<T> for Wrapping<T> {
    fn div_assign(&mut self, rhs: T) { self.0 = self.0.wrapping_div(rhs); }
}

impl<T> Rem<Wrapping<T>> for Wrapping<T> {
    type Output = Wrapping<T>;
    fn rem(self, rhs: Wrapping<T>) -> Wrapping<T> { Wrapping(self.0.wrapping_rem(rhs.0)) }
}
impl<T> RemAssign<Wrapping<T>> for Wrapping<T> {
    fn rem_assign(&mut self, rhs: Wrapping<T>) { self.0 = self.0.wrapping_rem(rhs.0); }
}
impl<T> RemAssign<T> for Wrapping<T> {
    fn rem_assign(&mut self, rhs: T) { self.0 = self.0.wrapping_rem(rhs); }
}

impl<T> BitAnd<Wrapping<T>> for Wrapping<T> {
    type Output = Wrapping<T>;
    fn bitand(self, rhs: Wrapping<T>) -> Wrapping<T> { Wrapping(self.0 & rhs.0) }
}
impl<T> BitAndAssign<Wrapping<T>> for Wrapping<T> {
    fn bitand_assign(&mut self, rhs: Wrapping<T>) { self.0 = self.0 & rhs.0; }
}
impl<T> BitAndAssign<T> for Wrapping<T> {
    fn bitand_assign(&mut self, rhs: T) { self.0 = self.0 & rhs; }
}

impl<T> BitOr<Wrapping<T>> for Wrapping<T> {
    type Output = Wrapping<T>;
    fn bitor(self, rhs: Wrapping<T>) -> Wrapping<T> { Wrapping(self.0 | rhs.0) }
}
impl<T> BitOrAssign<Wrapping<T>> for Wrapping<T> {
    fn bitor_assign(&mut self, rhs: Wrapping<T>) { self.0 = self.0 | rhs.0; }
}
impl<T> BitOrAssign<T> for Wrapping<T> {
    fn bitor_assign(&mut self, rhs: T) { self.0 = self.0 | rhs; }
}

impl<T> BitXor<Wrapping<T>> for Wrapping<T> {
    type Output = Wrapping<T>;
    fn bitxor(self, rhs: Wrapping<T>) -> Wrapping<T> { Wrapping(self.0 ^ rhs.0) }
}
impl<T> BitXorAssign<Wrapping<T>> for Wrapping<T> {
    fn bitxor_assign(&mut self, rhs: Wrapping<T>) { self.0 = self.0 ^ rhs.0; }
}
impl<T> BitXorAssign<T> for Wrapping<T> {
    fn bitxor_assign(&mut self, rhs: T) { self.0 = self.0 ^ rhs; }
}

impl<T> Shl<usize> for Wrapping<T> {
    type Output = Wrapping<T>;
    fn shl(self, rhs: usize) -> Wrapping<T> { Wrapping(self.0 << rhs) }
}
impl<T> ShlAssign<usize> for Wrapping<T> {
    fn shl_assign(&mut self, rhs: usize) { self.0 = self.0 << rhs; }
}

impl<T> Shr<usize> for Wrapping<T> {
    type Output = Wrapping<T>;
    fn shr(self, rhs: usize) -> Wrapping<T> { Wrapping(self.0 >> rhs) }
}
impl<T> ShrAssign<usize> for Wrapping<T> {
    fn shr_assign(&mut self, rhs: usize) { self.0 = self.0 >> rhs; }
}

impl<T> Neg for Wrapping<T> {
    type Output = Wrapping<T>;
    fn neg(self) -> Wrapping<T> { Wrapping(0 - self.0) }
}
impl<T> Not for Wrapping<T> {
    type Output = Wrapping<T>;
    fn not(self) -> Wrapping<T> { Wrapping(!self.0) }
}
