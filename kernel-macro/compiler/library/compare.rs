// `core::cmp`

#[rust(core::cmp::Ordering, bare)]
#[derive(Clone, Copy, PartialEq, PartialOrd, Ord, Debug)]
enum Ordering {
    Less = -1,
    Equal = 0,
    Greater = 1,
}

fn ordering_of(less: bool, greater: bool) -> Ordering {
    select(less, Ordering::Less, select(greater, Ordering::Greater, Ordering::Equal))
}

impl Ordering {
    fn is_eq(self) -> bool { matches!(self, Ordering::Equal) }
    fn is_ne(self) -> bool { !self.is_eq() }
    fn is_lt(self) -> bool { matches!(self, Ordering::Less) }
    fn is_gt(self) -> bool { matches!(self, Ordering::Greater) }
    fn is_le(self) -> bool { !self.is_gt() }
    fn is_ge(self) -> bool { !self.is_lt() }
    fn reverse(self) -> Ordering { ordering_of(self.is_gt(), self.is_lt()) }
    fn then(self, other: Ordering) -> Ordering { select(self.is_eq(), other, self) }
    fn then_with<F: FnOnce() -> Ordering>(self, other: F) -> Ordering { if self.is_eq() { other() } else { self } }
}

#[rust(core::cmp::PartialEq, bare)]
trait PartialEq<Rhs = Self> {
    fn eq(&self, other: &Rhs) -> bool;
    fn ne(&self, other: &Rhs) -> bool { !<Self as PartialEq<Rhs>>::eq(self, other) }
}
#[rust(core::cmp::Eq, bare)]
trait Eq: PartialEq {}

impl<T: Scalar> PartialEq<T> for T {
    fn eq(&self, other: &T) -> bool { *self == *other }
}
impl<A: PartialEq<B>, B> PartialEq<&B> for &A {
    fn eq(&self, other: &&B) -> bool { **self == **other }
    fn ne(&self, other: &&B) -> bool { **self != **other }
}
impl<T> PartialEq<[T]> for [T] {
    fn eq(&self, other: &[T]) -> bool { slices_equal(self, other) }
}
impl<T, const N: usize> PartialEq<[T; N]> for [T; N] {
    fn eq(&self, other: &[T; N]) -> bool { slices_equal::<T>(self, other) }
}
impl<T, const N: usize> PartialEq<[T; N]> for [T] {
    fn eq(&self, other: &[T; N]) -> bool { slices_equal::<T>(self, other) }
}
impl<T, const N: usize> PartialEq<[T]> for [T; N] {
    fn eq(&self, other: &[T]) -> bool { slices_equal::<T>(self, other) }
}
impl<T, const N: usize> PartialEq<[T; N]> for &[T] {
    fn eq(&self, other: &[T; N]) -> bool { slices_equal::<T>(*self, other) }
}
impl<T: Derives<PartialEq>> PartialEq<T> for T {
    fn eq(&self, other: &T) -> bool { structural_eq(self, other) }
    fn ne(&self, other: &T) -> bool { structural_ne(self, other) }
}

// `core` compares the elements by `ne`, which a type may override.
fn slices_equal<T>(a: &[T], b: &[T]) -> bool {
    let mut equal = slice_len(a) == slice_len(b);
    counted_loop(raw_min(slice_len(a), slice_len(b)), |index: usize| {
        equal = equal && !(*slice_element(a, index) != *slice_element(b, index));
    });
    equal
}

#[rust(core::cmp::PartialOrd, bare)]
trait PartialOrd<Rhs = Self>: PartialEq<Rhs> {
    fn partial_cmp(&self, other: &Rhs) -> Option<Ordering>;
    fn lt(&self, other: &Rhs) -> bool { matches!(partial_order(self, other), Some(Ordering::Less)) }
    fn gt(&self, other: &Rhs) -> bool { matches!(partial_order(self, other), Some(Ordering::Greater)) }
    fn le(&self, other: &Rhs) -> bool { matches!(partial_order(self, other), Some(Ordering::Less | Ordering::Equal)) }
    fn ge(&self, other: &Rhs) -> bool {
        matches!(partial_order(self, other), Some(Ordering::Greater | Ordering::Equal))
    }
}

// The traits' methods, whatever methods of those names a user's type has of its own.
fn partial_order<A, B>(a: &A, b: &B) -> Option<Ordering> { <A as PartialOrd<B>>::partial_cmp(a, b) }
fn total_order<T>(a: &T, b: &T) -> Ordering { <T as Ord>::cmp(a, b) }

impl<T: Scalar> PartialOrd<T> for T {
    fn partial_cmp(&self, other: &T) -> Option<Ordering> {
        let (less, greater) = (*self < *other, *self > *other);
        if less | greater | (*self == *other) { Some(ordering_of(less, greater)) } else { None }
    }
    fn lt(&self, other: &T) -> bool { *self < *other }
    fn gt(&self, other: &T) -> bool { *self > *other }
    fn le(&self, other: &T) -> bool { *self <= *other }
    fn ge(&self, other: &T) -> bool { *self >= *other }
}
impl<A: PartialOrd<B>, B> PartialOrd<&B> for &A {
    fn partial_cmp(&self, other: &&B) -> Option<Ordering> { partial_order::<A, B>(*self, *other) }
    fn lt(&self, other: &&B) -> bool { **self < **other }
    fn gt(&self, other: &&B) -> bool { **self > **other }
    fn le(&self, other: &&B) -> bool { **self <= **other }
    fn ge(&self, other: &&B) -> bool { **self >= **other }
}
impl<T> PartialOrd<[T]> for [T] {
    fn partial_cmp(&self, other: &[T]) -> Option<Ordering> {
        for index in 0..raw_min(slice_len(self), slice_len(other)) {
            let order = partial_order::<T, T>(slice_element(self, index), slice_element(other, index));
            if !matches!(order, Some(Ordering::Equal)) {
                return order;
            }
        }
        Some(total_order(&slice_len(self), &slice_len(other)))
    }
}
impl<T, const N: usize> PartialOrd<[T; N]> for [T; N] {
    fn partial_cmp(&self, other: &[T; N]) -> Option<Ordering> { partial_order::<[T], [T]>(self, other) }
}
impl<T: Derives<PartialOrd>> PartialOrd<T> for T {
    fn partial_cmp(&self, other: &T) -> Option<Ordering> {
        let order = structural_partial_cmp(self, other);
        if order == 2 { None } else { Some(ordering_of(order < 0, order > 0)) }
    }
    fn lt(&self, other: &T) -> bool { structural_lt(self, other) }
    fn gt(&self, other: &T) -> bool { structural_gt(self, other) }
    fn le(&self, other: &T) -> bool { structural_le(self, other) }
    fn ge(&self, other: &T) -> bool { structural_ge(self, other) }
}

#[rust(core::cmp::Ord, bare)]
trait Ord: Eq + PartialOrd {
    fn cmp(&self, other: &Self) -> Ordering;
    fn min(self, other: Self) -> Self { if other < self { other } else { self } }
    fn max(self, other: Self) -> Self { if other < self { self } else { other } }
    fn clamp(self, min: Self, max: Self) -> Self {
        assert!(min <= max, "clamp needs min <= max");
        if self < min { min } else if self > max { max } else { self }
    }
}
impl<T: Int> Ord for T {
    fn cmp(&self, other: &T) -> Ordering { ordering_of(*self < *other, *self > *other) }
    fn min(self, other: T) -> T { raw_min(self, other) }
    fn max(self, other: T) -> T { raw_max(self, other) }
    fn clamp(self, min: T, max: T) -> T {
        assert!(min <= max, "clamp needs min <= max, but min is {} and max is {}", min, max);
        raw_min(raw_max(self, min), max)
    }
}
impl Ord for bool {
    fn cmp(&self, other: &bool) -> Ordering { ordering_of(!*self & *other, *self & !*other) }
}
impl<T: Ord> Ord for &T {
    fn cmp(&self, other: &Self) -> Ordering { total_order::<T>(*self, *other) }
}
impl<T> Ord for [T] {
    fn cmp(&self, other: &[T]) -> Ordering {
        for index in 0..raw_min(slice_len(self), slice_len(other)) {
            let order = total_order::<T>(slice_element(self, index), slice_element(other, index));
            if order.is_ne() {
                return order;
            }
        }
        total_order(&slice_len(self), &slice_len(other))
    }
}
impl<T, const N: usize> Ord for [T; N] {
    fn cmp(&self, other: &[T; N]) -> Ordering { total_order::<[T]>(self, other) }
}
impl<T: Derives<Ord>> Ord for T {
    fn cmp(&self, other: &T) -> Ordering {
        let order = structural_cmp(self, other);
        ordering_of(order < 0, order > 0)
    }
}

#[rust(core::cmp::min)]
fn lesser<T>(a: T, b: T) -> T { <T as Ord>::min(a, b) }
#[rust(core::cmp::max)]
fn greater<T>(a: T, b: T) -> T { <T as Ord>::max(a, b) }

#[rust(core::cmp::Reverse)]
#[derive(Copy, PartialEq, Default, Debug)]
struct Reverse<T>(T);

impl<T: Clone> Clone for Reverse<T> {
    fn clone(&self) -> Reverse<T> { Reverse(cloned(&self.0)) }
    fn clone_from(&mut self, source: &Reverse<T>) { <T as Clone>::clone_from(&mut self.0, &source.0); }
}
impl<T> PartialOrd<Reverse<T>> for Reverse<T> {
    fn partial_cmp(&self, other: &Reverse<T>) -> Option<Ordering> { partial_order(&other.0, &self.0) }
    fn lt(&self, other: &Reverse<T>) -> bool { other.0 < self.0 }
    fn gt(&self, other: &Reverse<T>) -> bool { other.0 > self.0 }
    fn le(&self, other: &Reverse<T>) -> bool { other.0 <= self.0 }
    fn ge(&self, other: &Reverse<T>) -> bool { other.0 >= self.0 }
}
impl<T> Ord for Reverse<T> {
    fn cmp(&self, other: &Reverse<T>) -> Ordering { total_order(&other.0, &self.0) }
}
