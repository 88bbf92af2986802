// The iterator traits, and the methods that consume an iterator. `iteration.rs` explains the names with `__`.

#[rust(core::iter::Iterator, bare)]
trait Iterator {
    type Item;

    // The iterator's properties, as a set of the flags in `iteration.rs`.
    const __IS: u32 = 0;
    // How many items are left.
    fn __left(&self) -> usize {
        let (lower, upper) = Iterator::size_hint(self);
        assert!(upper == Some(lower), "the `size_hint` of an `ExactSizeIterator` must be exact");
        lower
    }
    // The item at `offset < self.__left()`, which nothing checks. It leaves the iterator's position alone.
    fn __at(&mut self, offset: usize) -> Self::Item { compile_error("this iterator does not know its length") }
    // Drops `count <= self.__left()` items without making them.
    fn __drop_front(&mut self, count: usize) { compile_error("this iterator does not know its length") }
    fn __drop_back(&mut self, count: usize) { compile_error("this iterator does not know its length") }

    // Takes items until `stop` accepts one, and says whether it did.
    fn __search<S: FnMut(Self::Item) -> bool>(&mut self, stop: S) -> bool {
        if Self::__IS & COUNTED != 0 { search_counted(self, stop) } else { search_with(|| Iterator::next(self), stop) }
    }

    // Passes over `count` items, and says how many of them were missing.
    fn __advance(&mut self, count: usize) -> usize {
        let mut missing = count;
        if Self::__IS & PURE != 0 {
            let dropped = raw_min(count, Self::__left(self));
            Self::__drop_front(self, dropped);
            missing -= dropped;
        } else if count > 0 {
            Self::__search(self, |_: Self::Item| {
                missing -= 1;
                missing == 0
            });
        }
        missing
    }

    // Runs a `for` loop.
    fn __drive<F: FnMut(Self::Item)>(mut self, mut body: F) {
        if Self::__IS & COUNTED != 0 {
            counted_loop(self.__left(), |offset: usize| body(self.__at(offset)));
        } else {
            drive_uncounted(self, body);
        }
    }

    // Only counted iterators keep this default.
    fn next(&mut self) -> Option<Self::Item> { next_counted(self) }
    fn size_hint(&self) -> (usize, Option<usize>) { compile_error("kernels have no `size_hint`: use `len`") }

    // Adaptors

    fn by_ref(&mut self) -> &mut Self { self }
    fn map<B, F: FnMut(Self::Item) -> B>(self, f: F) -> Map<Self, F, B> { Map { inner: self, f, item: PhantomData } }
    fn inspect<F: FnMut(&Self::Item)>(self, f: F) -> Inspect<Self, F> { Inspect { inner: self, f } }
    fn copied<T>(self) -> Copied<Self, T> where Self: Iterator<Item = &T> { Copied { inner: self, item: PhantomData } }
    fn cloned<T>(self) -> Cloned<Self, T> where Self: Iterator<Item = &T> { Cloned { inner: self, item: PhantomData } }
    fn enumerate(self) -> Enumerate<Self> { Enumerate { inner: self, count: 0 } }
    fn zip<U: IntoIterator>(self, other: U) -> Zip<Self, U::IntoIter> { zipped(self, IntoIterator::into_iter(other)) }
    fn rev(self) -> Rev<Self> { Rev { inner: self } }
    fn take(self, count: usize) -> Take<Self> { Take { inner: self, left: count } }
    fn skip(mut self, count: usize) -> Skip<Self> {
        if Self::__IS & PURE != 0 {
            let count = raw_min(count, self.__left());
            self.__drop_front(count);
            Skip { inner: self, pending: 0 }
        } else {
            Skip { inner: self, pending: count }
        }
    }
    fn step_by(self, step: usize) -> StepBy<Self> {
        assert!(step != 0, "the step of `step_by` must not be zero");
        StepBy { inner: self, step: raw_max(step, 1), started: false }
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
    fn cycle(self) -> Cycle<Self> { Cycle { original: Clone::clone(&self), current: self } }
    fn chain<U: IntoIterator<Item = Self::Item>>(self, other: U) -> Chain<Self, U::IntoIter> {
        Chain { a: self, b: IntoIterator::into_iter(other), a_done: false, b_done: false }
    }
    fn flatten(self) -> Flatten<Self, <Self::Item as IntoIterator>::IntoIter> {
        Flatten { outer: self, outer_done: false, current: None }
    }
    fn flat_map<U: IntoIterator, F: FnMut(Self::Item) -> U>(self, f: F) -> Flatten<Map<Self, F, U>, U::IntoIter> {
        Flatten { outer: Map { inner: self, f, item: PhantomData }, outer_done: false, current: None }
    }

    // Consumers

    fn for_each<F: FnMut(Self::Item)>(self, mut f: F) { Iterator::fold(self, (), |_: (), item: Self::Item| f(item)) }
    fn fold<B, F: FnMut(B, Self::Item) -> B>(self, mut state: B, mut f: F) -> B {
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
        if have_different_lengths::<Self, U::IntoIter>(&self, &other) {
            return false;
        }
        let differs = self.__search(|a: Self::Item| !Iterator::next(&mut other).is_some_and(|b: U::Item| a == b));
        !differs && Iterator::next(&mut other).is_none()
    }
    fn ne<U: IntoIterator>(self, other: U) -> bool where Self::Item: PartialEq<U::Item> {
        !Iterator::eq(self, other)
    }
    fn is_sorted(self) -> bool { Iterator::is_sorted_by(self, |a: &Self::Item, b: &Self::Item| *a <= *b) }
    fn is_sorted_by<F: FnMut(&Self::Item, &Self::Item) -> bool>(mut self, mut in_order: F) -> bool {
        let Some(mut last) = Iterator::next(&mut self) else { return true };
        Iterator::all(&mut self, |item: Self::Item| {
            let holds = in_order(&last, &item);
            last = item;
            holds
        })
    }
    fn count(self) -> usize {
        if Self::__IS & PURE != 0 {
            self.__left()
        } else {
            Iterator::fold(self, 0usize, |seen: usize, _: Self::Item| seen + 1)
        }
    }
    fn last(mut self) -> Option<Self::Item> {
        if Self::__IS & PURE != 0 {
            next_back_counted(&mut self)
        } else {
            Iterator::fold(self, None, |_: Option<Self::Item>, item: Self::Item| Some(item))
        }
    }
    fn nth(&mut self, position: usize) -> Option<Self::Item> {
        if Self::__IS & PURE != 0 {
            nth_pure(self, position)
        } else if Self::__advance(self, position) == 0 {
            Iterator::next(self)
        } else {
            None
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
    fn rposition<P: FnMut(Self::Item) -> bool>(&mut self, mut accept: P) -> Option<usize> {
        let mut position = ExactSizeIterator::len(self);
        let found = DoubleEndedIterator::__search_back(self, |item: Self::Item| {
            position -= 1;
            accept(item)
        });
        if found { Some(position) } else { None }
    }
    fn find<P: FnMut(&Self::Item) -> bool>(&mut self, mut accept: P) -> Option<Self::Item> {
        let mut found: Option<Self::Item> = None;
        self.__search(|item: Self::Item| {
            found = if accept(&item) { Some(item) } else { None };
            found.is_some()
        });
        found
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

#[rust(core::iter::DoubleEndedIterator, bare)]
trait DoubleEndedIterator: Iterator {
    fn __search_back<S: FnMut(Self::Item) -> bool>(&mut self, stop: S) -> bool {
        search_with(|| DoubleEndedIterator::next_back(self), stop)
    }
    fn __advance_back(&mut self, count: usize) -> usize {
        let mut missing = count;
        if Self::__IS & PURE != 0 {
            let dropped = raw_min(count, Self::__left(self));
            Self::__drop_back(self, dropped);
            missing -= dropped;
        } else {
            while missing > 0 && DoubleEndedIterator::next_back(self).is_some() {
                missing -= 1;
            }
        }
        missing
    }

    // Only pure iterators keep this default.
    fn next_back(&mut self) -> Option<Self::Item> { next_back_counted(self) }
    fn nth_back(&mut self, position: usize) -> Option<Self::Item> {
        if Self::__IS & PURE != 0 {
            nth_back_pure(self, position)
        } else if Self::__advance_back(self, position) == 0 {
            DoubleEndedIterator::next_back(self)
        } else {
            None
        }
    }
    fn rfind<P: FnMut(&Self::Item) -> bool>(&mut self, mut accept: P) -> Option<Self::Item> {
        let mut found: Option<Self::Item> = None;
        self.__search_back(|item: Self::Item| {
            found = if accept(&item) { Some(item) } else { None };
            found.is_some()
        });
        found
    }
    fn rfold<B, F: FnMut(B, Self::Item) -> B>(self, initial: B, f: F) -> B {
        fold_by_next(Rev { inner: self }, initial, f)
    }
}

#[rust(core::iter::ExactSizeIterator, bare)]
trait ExactSizeIterator: Iterator {
    fn len(&self) -> usize { Self::__left(self) }
}

// A `for` loop over it goes by `next`, because a `break` out of a search would not move the borrowed iterator.
impl<I: Iterator> Iterator for &mut I {
    type Item = I::Item;
    const __IS: u32 = I::__IS & (TRUSTED_LEN | FUSED | ONE_SHOT);
    fn __left(&self) -> usize { I::__left(*self) }
    fn __search<S: FnMut(I::Item) -> bool>(&mut self, stop: S) -> bool { I::__search(*self, stop) }
    fn __advance(&mut self, count: usize) -> usize { I::__advance(*self, count) }
    fn next(&mut self) -> Option<I::Item> { <I as Iterator>::next(*self) }
    fn nth(&mut self, position: usize) -> Option<I::Item> { <I as Iterator>::nth(*self, position) }
    fn fold<B, F: FnMut(B, I::Item) -> B>(self, initial: B, f: F) -> B { fold_by_search(self, initial, f) }
}
impl<I: DoubleEndedIterator> DoubleEndedIterator for &mut I {
    fn __search_back<S: FnMut(I::Item) -> bool>(&mut self, stop: S) -> bool { I::__search_back(*self, stop) }
    fn __advance_back(&mut self, count: usize) -> usize { I::__advance_back(*self, count) }
    fn next_back(&mut self) -> Option<I::Item> { <I as DoubleEndedIterator>::next_back(*self) }
    fn nth_back(&mut self, position: usize) -> Option<I::Item> { <I as DoubleEndedIterator>::nth_back(*self, position) }
    fn rfold<B, F: FnMut(B, I::Item) -> B>(self, initial: B, f: F) -> B { rfold_by_search(self, initial, f) }
}
impl<I: ExactSizeIterator> ExactSizeIterator for &mut I {
    fn len(&self) -> usize { <I as ExactSizeIterator>::len(*self) }
}

#[rust(core::iter::IntoIterator, bare)]
trait IntoIterator {
    type Item;
    type IntoIter: Iterator<Item = Self::Item>;
    // How many items every value of this type has, for an array or a reference to one.
    const __LEN: Option<usize> = None;
    fn into_iter(self) -> Self::IntoIter;
}
impl<I: Iterator> IntoIterator for I {
    type Item = I::Item;
    type IntoIter = I;
    fn into_iter(self) -> I { self }
}

// Only a user's own types implement `FromIterator` and `Extend`.
#[rust(core::iter::FromIterator, bare)]
trait FromIterator<A> {
    fn from_iter<I: IntoIterator<Item = A>>(items: I) -> Self;
}
#[rust(core::iter::Extend, bare)]
trait Extend<A> {
    fn extend<I: IntoIterator<Item = A>>(&mut self, items: I);
}

// The types whose references can be summed and multiplied as their values are.
trait CopiesToSum {}
impl<T: Number> CopiesToSum for T {}

#[rust(core::iter::Sum)]
trait Sum<A = Self> {
    fn sum<I: Iterator<Item = A>>(items: I) -> Self;
}
impl<T: Int> Sum<T> for T {
    fn sum<I: Iterator<Item = T>>(items: I) -> T {
        Iterator::fold(items, 0, |total: T, item: T| reporting_overflow(total.overflowing_add(item)))
    }
}
impl<T: Float> Sum<T> for T {
    fn sum<I: Iterator<Item = T>>(items: I) -> T { Iterator::fold(items, -0.0, |total: T, item: T| total + item) }
}
impl<T: CopiesToSum> Sum<&T> for T {
    fn sum<I: Iterator<Item = &T>>(items: I) -> T { <T as Sum<T>>::sum(Iterator::copied::<T>(items)) }
}

#[rust(core::iter::Product)]
trait Product<A = Self> {
    fn product<I: Iterator<Item = A>>(items: I) -> Self;
}
impl<T: Int> Product<T> for T {
    fn product<I: Iterator<Item = T>>(items: I) -> T {
        Iterator::fold(items, 1, |total: T, item: T| reporting_overflow(total.overflowing_mul(item)))
    }
}
impl<T: Float> Product<T> for T {
    fn product<I: Iterator<Item = T>>(items: I) -> T { Iterator::fold(items, 1.0, |total: T, item: T| total * item) }
}
impl<T: CopiesToSum> Product<&T> for T {
    fn product<I: Iterator<Item = &T>>(items: I) -> T { <T as Product<T>>::product(Iterator::copied::<T>(items)) }
}

#[rust(core::iter::zip)]
fn zip<A: IntoIterator, B: IntoIterator>(a: A, b: B) -> Zip<A::IntoIter, B::IntoIter> {
    zipped(IntoIterator::into_iter(a), IntoIterator::into_iter(b))
}
