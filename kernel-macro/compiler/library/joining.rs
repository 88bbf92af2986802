// Adaptors that join iterators. `iteration.rs` explains the protocol.

// Over two sources with random access, of which one has effects, `core` leaves both where they are and takes their
// items from `index` up to `end`. Otherwise those fields stay 0, and the sources move.
#[derive(Clone)]
struct Zip<A, B> { a: A, b: B, index: usize, end: usize }

fn zipped<A: Iterator, B: Iterator>(a: A, b: B) -> Zip<A, B> {
    let by_index = A::__IS & B::__IS & (RANDOM_ACCESS | PURE) == RANDOM_ACCESS;
    let end = if by_index { raw_min(A::__left(&a), B::__left(&b)) } else { 0 };
    Zip { a, b, index: 0, end }
}

// Takes items from the back, with their effects, until at most `len` are left.
fn shorten<I: Iterator>(iterator: &mut I, from: usize, len: usize) {
    if I::__IS & PURE != 0 {
        I::__drop_back(iterator, from.saturating_sub(len));
    } else {
        counted_loop(from.saturating_sub(len), |_: usize| drop(<I as DoubleEndedIterator>::next_back(iterator)));
    }
}

// With trusted lengths `core` counts the pairs first, and so takes no item too many.
fn fold_pairs<A: Iterator, B: Iterator, S, F: FnMut(S, (A::Item, B::Item)) -> S>(
    mut zip: Zip<A, B>,
    mut state: S,
    mut f: F,
) -> S {
    if A::__IS & B::__IS & TRUSTED_LEN == 0 {
        fold_by_next(zip, state, f)
    } else if A::__IS & B::__IS & COUNTED != 0 {
        fold_counted(zip, state, f)
    } else {
        for offset in 0..zip.__left() {
            let a = if A::__IS & COUNTED != 0 { Some(zip.a.__at(offset)) } else { Iterator::next(&mut zip.a) };
            if let Some(pair) = a.zip(Iterator::next(&mut zip.b)) {
                state = f(state, pair);
            }
        }
        state
    }
}

// The properties of a `Zip` of sources with these. Its `next` may take an item from `a` and then find `b` at its end.
// It is counted only where that cannot show.
fn zipping(a: u32, b: u32) -> u32 {
    let markers = a & b & (TRUSTED_LEN | INDEXED | RANDOM_ACCESS | FUSED);
    if a & b & PURE != 0 {
        a & b & RANDOM_ACCESS_SOURCE
    } else if a & b & RANDOM_ACCESS != 0 || (a & PURE != 0 && b & COUNTED != 0) {
        markers | (SEARCHES | PLAIN | COUNTED)
    } else {
        markers | SEARCHES
    }
}

impl<A: Iterator, B: Iterator> Iterator for Zip<A, B> {
    type Item = (A::Item, B::Item);
    const __IS: u32 = zipping(A::__IS, B::__IS);
    fn __left(&self) -> usize {
        if Self::__IS & (RANDOM_ACCESS | PURE) == RANDOM_ACCESS {
            self.end - self.index
        } else {
            raw_min(self.a.__left(), self.b.__left())
        }
    }
    fn __at(&mut self, offset: usize) -> (A::Item, B::Item) {
        let index = if Self::__IS & (RANDOM_ACCESS | PURE) == RANDOM_ACCESS { self.index + offset } else { offset };
        (self.a.__at(index), self.b.__at(index))
    }
    fn __drop_front(&mut self, count: usize) {
        if Self::__IS & (RANDOM_ACCESS | PURE) == RANDOM_ACCESS {
            self.index += count;
        } else {
            self.a.__drop_front(count);
            self.b.__drop_front(count);
        }
    }
    fn __drop_back(&mut self, count: usize) {
        let kept = Self::__left(self) - count;
        let (from_a, from_b) = (self.a.__left() - kept, self.b.__left() - kept);
        self.a.__drop_back(from_a);
        self.b.__drop_back(from_b);
    }
    fn __search<S: FnMut((A::Item, B::Item)) -> bool>(&mut self, mut stop: S) -> bool {
        if Self::__IS & COUNTED != 0 {
            search_counted(self, stop)
        } else if A::__IS & B::__IS & COUNTED != 0 {
            let found = search_counted(self, stop);
            if !found {
                Iterator::next(&mut self.a);
            }
            found
        } else if A::__IS & SEARCHES != 0 {
            search_while(&mut self.a, |a: A::Item| Iterator::next(&mut self.b).map(|b: B::Item| (a, b)), stop)
        } else {
            search_with(|| Iterator::next(self), stop)
        }
    }
    fn next(&mut self) -> Option<(A::Item, B::Item)> {
        if Self::__IS & COUNTED != 0 {
            next_counted(self)
        } else {
            Some((Iterator::next(&mut self.a)?, Iterator::next(&mut self.b)?))
        }
    }
    fn fold<S, F: FnMut(S, (A::Item, B::Item)) -> S>(self, state: S, f: F) -> S {
        if Self::__IS & (COUNTED | INDEXED) != 0 { fold_counted(self, state, f) } else { fold_pairs(self, state, f) }
    }
}
impl<A: Iterator, B: Iterator> DoubleEndedIterator for Zip<A, B> {
    fn next_back(&mut self) -> Option<(A::Item, B::Item)> {
        if Self::__IS & (RANDOM_ACCESS | PURE) != RANDOM_ACCESS {
            let (a_len, b_len) = (ExactSizeIterator::len(&self.a), ExactSizeIterator::len(&self.b));
            shorten(&mut self.a, a_len, b_len);
            shorten(&mut self.b, b_len, a_len);
            return DoubleEndedIterator::next_back(&mut self.a).zip(DoubleEndedIterator::next_back(&mut self.b));
        }
        if self.index == self.end {
            return None;
        }
        // Only the first call finds `end` at the length of a source. It makes the surplus items, for their effects.
        let (a_len, b_len) = (self.a.__left(), self.b.__left());
        if self.end == raw_min(a_len, b_len) {
            shorten(&mut self.a, a_len, self.end);
            shorten(&mut self.b, b_len, self.end);
        }
        self.end -= 1;
        Some((self.a.__at(self.end), self.b.__at(self.end)))
    }
}
impl<A: Iterator, B: Iterator> ExactSizeIterator for Zip<A, B> {}

// A source that has ended is not asked again, unless it is the last in the direction of travel.
#[derive(Clone)]
struct Chain<A, B> { a: A, b: B, a_done: bool, b_done: bool }

impl<A: Iterator, B: Iterator> Iterator for Chain<A, B> {
    type Item = A::Item;
    const __IS: u32 = A::__IS & B::__IS & (TRUSTED_LEN | FUSED);
    fn __left(&self) -> usize {
        select(self.a_done, 0, self.a.__left()).saturating_add(select(self.b_done, 0, self.b.__left()))
    }
    fn __search<S: FnMut(A::Item) -> bool>(&mut self, mut stop: S) -> bool {
        self.a_done = self.a_done || !A::__search(&mut self.a, &mut stop);
        !self.a_done || (!self.b_done && B::__search(&mut self.b, &mut stop))
    }
    fn __advance(&mut self, count: usize) -> usize {
        let missing = if self.a_done { count } else { A::__advance(&mut self.a, count) };
        self.a_done |= missing > 0;
        if self.a_done & !self.b_done { B::__advance(&mut self.b, missing) } else { missing }
    }
    fn next(&mut self) -> Option<A::Item> {
        let item = if self.a_done { None } else { Iterator::next(&mut self.a) };
        self.a_done = item.is_none();
        if self.a_done & !self.b_done { Iterator::next(&mut self.b) } else { item }
    }
    fn nth(&mut self, position: usize) -> Option<A::Item> {
        let missing = if self.a_done { position } else { A::__advance(&mut self.a, position) };
        let item = if self.a_done | (missing > 0) { None } else { Iterator::next(&mut self.a) };
        self.a_done = item.is_none();
        if self.a_done & !self.b_done { Iterator::nth(&mut self.b, missing) } else { item }
    }
    fn find<P: FnMut(&A::Item) -> bool>(&mut self, mut accept: P) -> Option<A::Item> {
        let item = if self.a_done { None } else { Iterator::find(&mut self.a, &mut accept) };
        self.a_done = item.is_none();
        if self.a_done & !self.b_done { Iterator::find(&mut self.b, &mut accept) } else { item }
    }
    fn count(self) -> usize {
        let first = if self.a_done { 0 } else { Iterator::count(self.a) };
        first + if self.b_done { 0 } else { Iterator::count(self.b) }
    }
    fn last(self) -> Option<A::Item> {
        let first = if self.a_done { None } else { Iterator::last(self.a) };
        if self.b_done { first } else { Iterator::last(self.b).or(first) }
    }
    fn fold<S, F: FnMut(S, A::Item) -> S>(self, initial: S, mut f: F) -> S {
        let state = if self.a_done { initial } else { Iterator::fold(self.a, initial, &mut f) };
        if self.b_done { state } else { Iterator::fold(self.b, state, &mut f) }
    }
}
impl<A: Iterator, B: Iterator> DoubleEndedIterator for Chain<A, B> {
    fn __search_back<S: FnMut(A::Item) -> bool>(&mut self, mut stop: S) -> bool {
        self.b_done = self.b_done || !B::__search_back(&mut self.b, &mut stop);
        !self.b_done || (!self.a_done && A::__search_back(&mut self.a, &mut stop))
    }
    fn __advance_back(&mut self, count: usize) -> usize {
        let missing = if self.b_done { count } else { B::__advance_back(&mut self.b, count) };
        self.b_done |= missing > 0;
        if self.b_done & !self.a_done { A::__advance_back(&mut self.a, missing) } else { missing }
    }
    fn next_back(&mut self) -> Option<A::Item> {
        let item = if self.b_done { None } else { DoubleEndedIterator::next_back(&mut self.b) };
        self.b_done = item.is_none();
        if self.b_done & !self.a_done { DoubleEndedIterator::next_back(&mut self.a) } else { item }
    }
    fn nth_back(&mut self, position: usize) -> Option<A::Item> {
        let missing = if self.b_done { position } else { B::__advance_back(&mut self.b, position) };
        let item = if self.b_done | (missing > 0) { None } else { DoubleEndedIterator::next_back(&mut self.b) };
        self.b_done = item.is_none();
        if self.b_done & !self.a_done { DoubleEndedIterator::nth_back(&mut self.a, missing) } else { item }
    }
    fn rfind<P: FnMut(&A::Item) -> bool>(&mut self, mut accept: P) -> Option<A::Item> {
        let item = if self.b_done { None } else { DoubleEndedIterator::rfind(&mut self.b, &mut accept) };
        self.b_done = item.is_none();
        if self.b_done & !self.a_done { DoubleEndedIterator::rfind(&mut self.a, &mut accept) } else { item }
    }
    fn rfold<S, F: FnMut(S, A::Item) -> S>(self, initial: S, mut f: F) -> S {
        let state = if self.b_done { initial } else { DoubleEndedIterator::rfold(self.b, initial, &mut f) };
        if self.a_done { state } else { DoubleEndedIterator::rfold(self.a, state, &mut f) }
    }
}

// `outer_done` fuses an outer iterator that does not promise to be fused itself.
#[derive(Clone)]
struct Flatten<I, U> { outer: I, outer_done: bool, current: Option<U> }

impl<I: Iterator, U: Iterator> Flatten<I, U> {
    // Passes each inner iterator to `stop` until that accepts one, which stays current.
    fn __search_inner<S: FnMut(&mut U) -> bool>(&mut self, by_next: bool, mut stop: S) -> bool {
        loop {
            if let Some(current) = &mut self.current {
                if stop(current) {
                    return true;
                }
                self.current = None;
            }
            if self.outer_done {
                return false;
            }
            let inner = if by_next { Iterator::next(&mut self.outer) } else { next_by_search(&mut self.outer) };
            let Some(inner) = inner else {
                self.outer_done = I::__IS & FUSED == 0;
                return false;
            };
            self.current = Some(IntoIterator::into_iter(inner));
        }
    }
    fn __fold_inner<B, F: FnMut(B, U) -> B>(self, initial: B, mut f: F) -> B {
        let state = match self.current { Some(current) => f(initial, current), None => initial };
        if self.outer_done {
            state
        } else {
            Iterator::fold(self.outer, state, |state: B, inner: I::Item| f(state, IntoIterator::into_iter(inner)))
        }
    }
}
impl<I: Iterator, U: Iterator> Iterator for Flatten<I, U> {
    type Item = U::Item;
    const __IS: u32 = I::__IS & (FUSED | select(<I::Item as IntoIterator>::__LEN.is_some(), TRUSTED_LEN, 0));
    fn __left(&self) -> usize {
        let each = <I::Item as IntoIterator>::__LEN.unwrap_or(0);
        let current = match &self.current { Some(current) => U::__left(current), None => 0 };
        self.outer.__left().saturating_mul(each).saturating_add(current)
    }
    fn __search<S: FnMut(U::Item) -> bool>(&mut self, mut stop: S) -> bool {
        self.__search_inner(false, |inner: &mut U| U::__search(inner, &mut stop))
    }
    fn __advance(&mut self, count: usize) -> usize {
        let mut missing = count;
        if U::__IS & ONE_SHOT == 0 || count > 0 {
            self.__search_inner(false, |inner: &mut U| {
                missing = U::__advance(inner, missing);
                missing == 0
            });
        }
        missing
    }
    fn next(&mut self) -> Option<U::Item> {
        let mut item: Option<U::Item> = None;
        self.__search_inner(true, |inner: &mut U| {
            item = <U as Iterator>::next(inner);
            item.is_some()
        });
        item
    }
    fn count(self) -> usize { self.__fold_inner(0usize, |seen: usize, inner: U| seen + Iterator::count(inner)) }
    fn last(self) -> Option<U::Item> {
        self.__fold_inner(None, |last: Option<U::Item>, inner: U| Iterator::last(inner).or(last))
    }
    fn fold<B, F: FnMut(B, U::Item) -> B>(self, initial: B, mut f: F) -> B {
        self.__fold_inner(initial, |state: B, inner: U| Iterator::fold(inner, state, &mut f))
    }
}
