// The iterator traits, and the methods that consume an iterator.
//
// Names that start with `__` are this library's own, so that they cannot meet a user's. An iterator defines one of:
// - `__COUNTED` and the four methods after it. A loop over it is then one counted loop.
// - `__search`, by way of another iterator's. A loop over it is then the loop of that one.
// - `next`, as users' iterators do. A loop over it is open-ended.
//
// A type may have methods of its own with these traits' names, so calls on unknown types go by path. So do
// those where method lookup would confuse `I` with `&mut I`, which is an iterator too.

#[rust(core::iter::Iterator, bare)]
trait Iterator {
    type Item;

    // Whether it knows how many items are left, and can make each from its position.
    const __COUNTED: bool = false;
    // Whether making an item has no effect, so that items may be passed over. It implies `__MIRRORS`.
    const __PURE: bool = Self::__COUNTED;
    // Whether `__at` from the last turn down has the effects that `next_back` has. It implies `__COUNTED`.
    const __MIRRORS: bool = Self::__PURE;
    fn __turns(&self) -> usize { compile_error("this iterator does not know its length") }
    // `turn < self.__turns()`, which nothing checks. It leaves the iterator's position alone.
    fn __at(&mut self, turn: usize) -> Self::Item { compile_error("this iterator does not know its length") }
    // `count <= Self::__turns(self)`. The dropped items are not made.
    fn __drop_front(&mut self, count: usize) { compile_error("this iterator does not know its length") }
    fn __drop_back(&mut self, count: usize) { compile_error("this iterator does not know its length") }

    // Takes items until `stop` accepts one, and says whether it did. It inlines `stop` once.
    fn __search<S: FnMut(Self::Item) -> bool>(&mut self, mut stop: S) -> bool {
        if Self::__COUNTED { search_counted(self, stop) } else { search_by_next(self, stop) }
    }

    fn __drive<F: FnMut(Self::Item)>(mut self, mut body: F) {
        if Self::__COUNTED {
            counted_loop(self.__turns(), |turn: usize| body(self.__at(turn)));
        } else {
            Self::__search(&mut self, |item: Self::Item| {
                body(item);
                false
            });
        }
    }

    fn next(&mut self) -> Option<Self::Item> {
        let mut first: Option<Self::Item> = None;
        if Self::__COUNTED {
            if Self::__turns(self) > 0 {
                first = Some(self.__at(0));
                self.__drop_front(1);
            }
        } else {
            self.__search(|item: Self::Item| {
                first = Some(item);
                true
            });
        }
        first
    }
    fn size_hint(&self) -> (usize, Option<usize>) { compile_error("kernels have no `size_hint`: use `len`") }

    // Adaptors

    fn by_ref(&mut self) -> &mut Self { self }
    fn map<B, F: FnMut(Self::Item) -> B>(self, f: F) -> Map<Self, F, B> { Map { inner: self, f, item: PhantomData } }
    fn inspect<F: FnMut(&Self::Item)>(self, f: F) -> Inspect<Self, F> { Inspect { inner: self, f } }
    fn copied<T>(self) -> Copied<Self, T> where Self: Iterator<Item = &T> { Copied { inner: self, item: PhantomData } }
    fn cloned<T>(self) -> Cloned<Self, T> where Self: Iterator<Item = &T> { Cloned { inner: self, item: PhantomData } }
    fn enumerate(self) -> Enumerate<Self> { Enumerate { inner: self, count: 0 } }
    fn zip<U: IntoIterator>(self, other: U) -> Zip<Self, U::IntoIter> {
        Zip { a: self, b: IntoIterator::into_iter(other) }
    }
    fn rev(self) -> Rev<Self> { Rev { inner: self } }
    fn take(self, count: usize) -> Take<Self> { Take { inner: self, left: count } }
    fn skip(mut self, count: usize) -> Skip<Self> {
        if Self::__PURE {
            let count = raw_min(count, self.__turns());
            self.__drop_front(count);
            Skip { inner: self, pending: 0 }
        } else {
            Skip { inner: self, pending: count }
        }
    }
    fn step_by(self, step: usize) -> StepBy<Self> {
        assert!(step != 0, "the step of `step_by` must not be zero");
        StepBy { inner: self, step: raw_max(step, 1), pending: 0 }
    }
    fn filter<P: FnMut(&Self::Item) -> bool>(self, keep: P) -> Filter<Self, P> { Filter { inner: self, keep } }
    fn filter_map<B, F: FnMut(Self::Item) -> Option<B>>(self, f: F) -> FilterMap<Self, F, B> {
        FilterMap { inner: self, f, item: PhantomData }
    }
    fn take_while<P: FnMut(&Self::Item) -> bool>(self, keep: P) -> TakeWhile<Self, P> {
        TakeWhile { inner: self, keep, done: false }
    }
    fn skip_while<P: FnMut(&Self::Item) -> bool>(self, skip: P) -> SkipWhile<Self, P> {
        SkipWhile { inner: self, skip, started: false }
    }
    fn scan<S, B, F: FnMut(&mut S, Self::Item) -> Option<B>>(self, state: S, f: F) -> Scan<Self, S, F, B> {
        Scan { inner: self, state, f, item: PhantomData }
    }
    fn map_while<B, F: FnMut(Self::Item) -> Option<B>>(self, f: F) -> MapWhile<Self, F, B> {
        MapWhile { inner: self, f, item: PhantomData }
    }
    fn peekable(self) -> Peekable<Self, Self::Item> { Peekable { inner: self, peeked: None } }
    fn cycle(self) -> Cycle<Self> { Cycle { current: Clone::clone(&self), original: self } }
    fn chain<U: IntoIterator<Item = Self::Item>>(self, other: U) -> Chain<Self, U::IntoIter> {
        Chain { a: self, b: IntoIterator::into_iter(other), a_done: false, b_done: false }
    }
    fn flatten(self) -> Flatten<Self, <Self::Item as IntoIterator>::IntoIter> { Flatten { outer: self, current: None } }
    fn flat_map<U: IntoIterator, F: FnMut(Self::Item) -> U>(self, f: F) -> Flatten<Map<Self, F, U>, U::IntoIter> {
        Flatten { outer: Map { inner: self, f, item: PhantomData }, current: None }
    }

    // Consumers

    fn for_each<F: FnMut(Self::Item)>(self, f: F) { Iterator::__drive(self, f); }
    fn fold<B, F: FnMut(B, Self::Item) -> B>(self, initial: B, mut f: F) -> B {
        let mut state = initial;
        Iterator::__drive(self, |item: Self::Item| state = f(state, item));
        state
    }
    fn reduce<F: FnMut(Self::Item, Self::Item) -> Self::Item>(mut self, f: F) -> Option<Self::Item> {
        match Iterator::next(&mut self) { Some(first) => Some(Iterator::fold(self, first, f)), None => None }
    }
    fn try_fold<B, R: Try<Value = B>, F: FnMut(B, Self::Item) -> R>(&mut self, initial: B, mut f: F) -> R {
        let mut state = R::__succeed(initial);
        self.__search(|item: Self::Item| {
            if let Some(value) = R::__value(state) {
                state = f(value, item);
            }
            R::__value(state).is_none()
        });
        state
    }
    fn try_for_each<R: Try<Value = ()>, F: FnMut(Self::Item) -> R>(&mut self, mut f: F) -> R {
        Iterator::try_fold(self, (), |_: (), item: Self::Item| f(item))
    }
    fn sum<S: Sum<Self::Item>>(self) -> S { <S as Sum<Self::Item>>::sum(self) }
    fn product<P: Product<Self::Item>>(self) -> P { <P as Product<Self::Item>>::product(self) }
    fn collect<C: FromIterator<Self::Item>>(self) -> C { <C as FromIterator<Self::Item>>::from_iter(self) }
    fn eq<U: IntoIterator>(mut self, other: U) -> bool where Self::Item: PartialEq<U::Item> {
        let mut other = IntoIterator::into_iter(other);
        let differs = self.__search(|a: Self::Item| !Iterator::next(&mut other).is_some_and(|b: U::Item| a == b));
        !differs && Iterator::next(&mut other).is_none()
    }
    fn ne<U: IntoIterator>(self, other: U) -> bool where Self::Item: PartialEq<U::Item> {
        !Iterator::eq(self, other)
    }
    fn is_sorted(mut self) -> bool {
        let Some(mut last) = Iterator::next(&mut self) else { return true };
        Iterator::all(&mut self, |item: Self::Item| replace(&mut last, item) <= item)
    }
    fn count(self) -> usize {
        if Self::__PURE { self.__turns() } else { Iterator::fold(self, 0usize, |seen: usize, _: Self::Item| seen + 1) }
    }
    fn last(mut self) -> Option<Self::Item> {
        if Self::__PURE { last_counted(&mut self) } else { Iterator::reduce(self, |_: Self::Item, b: Self::Item| b) }
    }
    fn nth(&mut self, position: usize) -> Option<Self::Item> {
        if Self::__PURE {
            self.__drop_front(raw_min(position, Self::__turns(self)));
            Iterator::next(self)
        } else {
            let mut seen = 0usize;
            Iterator::find(self, |_: &Self::Item| {
                seen += 1;
                seen > position
            })
        }
    }
    fn min(self) -> Option<Self::Item> {
        Iterator::min_by(self, |a: &Self::Item, b: &Self::Item| total_order(a, b))
    }
    fn max(self) -> Option<Self::Item> {
        Iterator::max_by(self, |a: &Self::Item, b: &Self::Item| total_order(a, b))
    }
    fn min_by<F: FnMut(&Self::Item, &Self::Item) -> Ordering>(self, mut order: F) -> Option<Self::Item> {
        Iterator::reduce(self, |a: Self::Item, b: Self::Item| if order(&a, &b).is_gt() { b } else { a })
    }
    fn max_by<F: FnMut(&Self::Item, &Self::Item) -> Ordering>(self, mut order: F) -> Option<Self::Item> {
        Iterator::reduce(self, |a: Self::Item, b: Self::Item| if order(&a, &b).is_gt() { a } else { b })
    }
    fn min_by_key<K, F: FnMut(&Self::Item) -> K>(self, mut key: F) -> Option<Self::Item> {
        let keyed = Iterator::map(self, |item: Self::Item| (key(&item), item));
        let least = keyed.min_by(|a: &(K, Self::Item), b: &(K, Self::Item)| total_order(&a.0, &b.0));
        match least { Some((_, item)) => Some(item), None => None }
    }
    fn max_by_key<K, F: FnMut(&Self::Item) -> K>(self, mut key: F) -> Option<Self::Item> {
        let keyed = Iterator::map(self, |item: Self::Item| (key(&item), item));
        let greatest = keyed.max_by(|a: &(K, Self::Item), b: &(K, Self::Item)| total_order(&a.0, &b.0));
        match greatest { Some((_, item)) => Some(item), None => None }
    }
    fn any<F: FnMut(Self::Item) -> bool>(&mut self, f: F) -> bool { self.__search(f) }
    fn all<F: FnMut(Self::Item) -> bool>(&mut self, mut f: F) -> bool { !self.__search(|item: Self::Item| !f(item)) }
    fn position<P: FnMut(Self::Item) -> bool>(&mut self, mut accept: P) -> Option<usize> {
        let mut seen = 0usize;
        let found = self.__search(|item: Self::Item| {
            seen += 1;
            accept(item)
        });
        if found { Some(seen - 1) } else { None }
    }
    fn rposition<P: FnMut(Self::Item) -> bool>(&mut self, accept: P) -> Option<usize> {
        let len = ExactSizeIterator::len(self);
        match (Rev { inner: self }).position(accept) { Some(from_end) => Some(len - 1 - from_end), None => None }
    }
    fn find<P: FnMut(&Self::Item) -> bool>(&mut self, mut accept: P) -> Option<Self::Item> {
        Iterator::find_map(self, |item: Self::Item| if accept(&item) { Some(item) } else { None })
    }
    fn find_map<B, F: FnMut(Self::Item) -> Option<B>>(&mut self, mut f: F) -> Option<B> {
        let mut found: Option<B> = None;
        self.__search(|item: Self::Item| {
            found = f(item);
            found.is_some()
        });
        found
    }
}

fn search_counted<I: Iterator, S: FnMut(I::Item) -> bool>(iterator: &mut I, mut stop: S) -> bool {
    let turns = I::__turns(iterator);
    let (mut taken, mut found) = (turns, false);
    for turn in 0..turns {
        if stop(I::__at(iterator, turn)) {
            taken = turn + 1;
            found = true;
            break;
        }
    }
    I::__drop_front(iterator, taken);
    found
}

fn search_by_next<I: Iterator, S: FnMut(I::Item) -> bool>(iterator: &mut I, mut stop: S) -> bool {
    while let Some(item) = <I as Iterator>::next(iterator) {
        if stop(item) {
            return true;
        }
    }
    false
}

fn last_counted<I: Iterator>(iterator: &mut I) -> Option<I::Item> {
    let turns = I::__turns(iterator);
    if turns == 0 {
        return None;
    }
    let item = I::__at(iterator, turns - 1);
    I::__drop_back(iterator, 1);
    Some(item)
}

#[rust(core::iter::DoubleEndedIterator, bare)]
trait DoubleEndedIterator: Iterator {
    fn next_back(&mut self) -> Option<Self::Item> { last_counted(self) }
    fn nth_back(&mut self, position: usize) -> Option<Self::Item> { (Rev { inner: self }).nth(position) }
    fn rfind<P: FnMut(&Self::Item) -> bool>(&mut self, accept: P) -> Option<Self::Item> {
        (Rev { inner: self }).find(accept)
    }
    fn rfold<B, F: FnMut(B, Self::Item) -> B>(self, initial: B, f: F) -> B { (Rev { inner: self }).fold(initial, f) }
}

#[rust(core::iter::ExactSizeIterator, bare)]
trait ExactSizeIterator: Iterator {
    fn len(&self) -> usize { if Self::__COUNTED { self.__turns() } else { Iterator::size_hint(self).0 } }
}

// It goes by `next`, because a `break` out of a counted loop would not move the iterator that is borrowed.
impl<I: Iterator> Iterator for &mut I {
    type Item = I::Item;
    fn next(&mut self) -> Option<I::Item> { <I as Iterator>::next(*self) }
}
impl<I: DoubleEndedIterator> DoubleEndedIterator for &mut I {
    fn next_back(&mut self) -> Option<I::Item> { <I as DoubleEndedIterator>::next_back(*self) }
}
impl<I: ExactSizeIterator> ExactSizeIterator for &mut I {
    fn len(&self) -> usize { <I as ExactSizeIterator>::len(*self) }
}

#[rust(core::iter::IntoIterator, bare)]
trait IntoIterator {
    type Item;
    type IntoIter: Iterator<Item = Self::Item>;
    fn into_iter(self) -> Self::IntoIter;
}
impl<I: Iterator> IntoIterator for I {
    type Item = I::Item;
    type IntoIter = I;
    fn into_iter(self) -> I { self }
}

// Only a user's own types have these two.
#[rust(core::iter::FromIterator, bare)]
trait FromIterator<A> {
    fn from_iter<I: IntoIterator<Item = A>>(items: I) -> Self;
}
#[rust(core::iter::Extend, bare)]
trait Extend<A> {
    fn extend<I: IntoIterator<Item = A>>(&mut self, items: I);
}

#[rust(core::iter::Sum)]
trait Sum<A = Self> {
    fn sum<I: Iterator<Item = A>>(items: I) -> Self;
}
impl<T: Int> Sum<T> for T {
    fn sum<I: Iterator<Item = T>>(items: I) -> T {
        let mut total: T = 0;
        Iterator::__drive(items, |item: T| total = reporting_overflow(total.overflowing_add(item)));
        total
    }
}
impl<T: Float> Sum<T> for T {
    fn sum<I: Iterator<Item = T>>(items: I) -> T {
        let mut total: T = -0.0;
        Iterator::__drive(items, |item: T| total += item);
        total
    }
}
impl<T: Sum<T>> Sum<&T> for T {
    fn sum<I: Iterator<Item = &T>>(items: I) -> T { <T as Sum<T>>::sum(Iterator::copied::<T>(items)) }
}

#[rust(core::iter::Product)]
trait Product<A = Self> {
    fn product<I: Iterator<Item = A>>(items: I) -> Self;
}
impl<T: Int> Product<T> for T {
    fn product<I: Iterator<Item = T>>(items: I) -> T {
        let mut total: T = 1;
        Iterator::__drive(items, |item: T| total = reporting_overflow(total.overflowing_mul(item)));
        total
    }
}
impl<T: Float> Product<T> for T {
    fn product<I: Iterator<Item = T>>(items: I) -> T {
        let mut total: T = 1.0;
        Iterator::__drive(items, |item: T| total *= item);
        total
    }
}
impl<T: Product<T>> Product<&T> for T {
    fn product<I: Iterator<Item = &T>>(items: I) -> T { <T as Product<T>>::product(Iterator::copied::<T>(items)) }
}

#[rust(core::iter::zip)]
fn zip<A: IntoIterator, B: IntoIterator>(a: A, b: B) -> Zip<A::IntoIter, B::IntoIter> {
    Zip { a: IntoIterator::into_iter(a), b: IntoIterator::into_iter(b) }
}
