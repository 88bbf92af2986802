// Adaptors that choose items by a closure. `iteration.rs` explains the protocol.

#[derive(Clone)]
struct Filter<I, P> { inner: I, keep: P }

impl<I: Iterator, P> Iterator for Filter<I, P> {
    type Item = I::Item;
    const __IS: u32 = I::__IS & (SEARCHES | PLAIN | FUSED | ONE_SHOT);
    fn __search<S: FnMut(I::Item) -> bool>(&mut self, mut stop: S) -> bool {
        I::__search(&mut self.inner, |item: I::Item| (self.keep)(&item) && stop(item))
    }
    fn next(&mut self) -> Option<I::Item> { Iterator::find(&mut self.inner, &mut self.keep) }
    fn fold<B, F: FnMut(B, I::Item) -> B>(mut self, initial: B, mut f: F) -> B {
        let step = |state: B, item: I::Item| if (self.keep)(&item) { f(state, item) } else { state };
        Iterator::fold(self.inner, initial, step)
    }
}
impl<I: Iterator, P> DoubleEndedIterator for Filter<I, P> {
    fn __search_back<S: FnMut(I::Item) -> bool>(&mut self, mut stop: S) -> bool {
        I::__search_back(&mut self.inner, |item: I::Item| (self.keep)(&item) && stop(item))
    }
    fn next_back(&mut self) -> Option<I::Item> { DoubleEndedIterator::rfind(&mut self.inner, &mut self.keep) }
    fn rfold<B, F: FnMut(B, I::Item) -> B>(mut self, initial: B, mut f: F) -> B {
        let step = |state: B, item: I::Item| if (self.keep)(&item) { f(state, item) } else { state };
        DoubleEndedIterator::rfold(self.inner, initial, step)
    }
}

#[derive(Clone)]
struct FilterMap<I, F, B> { inner: I, f: F, item: PhantomData<B> }

impl<I: Iterator, F, B> Iterator for FilterMap<I, F, B> {
    type Item = B;
    const __IS: u32 = I::__IS & (SEARCHES | PLAIN | FUSED | ONE_SHOT);
    fn __search<S: FnMut(B) -> bool>(&mut self, mut stop: S) -> bool {
        I::__search(&mut self.inner, |item: I::Item| match (self.f)(item) { Some(kept) => stop(kept), None => false })
    }
    fn next(&mut self) -> Option<B> { Iterator::find_map(&mut self.inner, &mut self.f) }
    fn fold<S, G: FnMut(S, B) -> S>(mut self, initial: S, mut g: G) -> S {
        let step = |state: S, item: I::Item| match (self.f)(item) { Some(kept) => g(state, kept), None => state };
        Iterator::fold(self.inner, initial, step)
    }
}
impl<I: Iterator, F, B> DoubleEndedIterator for FilterMap<I, F, B> {
    fn __search_back<S: FnMut(B) -> bool>(&mut self, mut stop: S) -> bool {
        I::__search_back(&mut self.inner, |item: I::Item| (self.f)(item).is_some_and(&mut stop))
    }
    fn next_back(&mut self) -> Option<B> { next_by_search(&mut Rev { inner: self }) }
    fn rfold<S, G: FnMut(S, B) -> S>(mut self, initial: S, mut g: G) -> S {
        let step = |state: S, item: I::Item| match (self.f)(item) { Some(kept) => g(state, kept), None => state };
        DoubleEndedIterator::rfold(self.inner, initial, step)
    }
}

#[derive(Clone)]
struct TakeWhile<I, P> { inner: I, keep: P, done: bool }

impl<I: Iterator, P> Iterator for TakeWhile<I, P> {
    type Item = I::Item;
    const __IS: u32 = I::__IS & (SEARCHES | PLAIN | FUSED);
    fn __search<S: FnMut(I::Item) -> bool>(&mut self, mut stop: S) -> bool {
        let stopped = !self.done && I::__search(&mut self.inner, |item: I::Item| {
            self.done = !(self.keep)(&item);
            self.done || stop(item)
        });
        stopped & !self.done
    }
    fn next(&mut self) -> Option<I::Item> {
        if self.done {
            return None;
        }
        let item = Iterator::next(&mut self.inner)?;
        self.done = !(self.keep)(&item);
        if self.done { None } else { Some(item) }
    }
    fn fold<B, F: FnMut(B, I::Item) -> B>(self, initial: B, f: F) -> B { fold_by_search(self, initial, f) }
}

#[derive(Clone)]
struct SkipWhile<I, P> { inner: I, skip: P, started: bool }

impl<I: Iterator, P> SkipWhile<I, P> {
    fn __wants(&mut self, item: &I::Item) -> bool {
        self.started = self.started || !(self.skip)(item);
        self.started
    }
}
impl<I: Iterator, P> Iterator for SkipWhile<I, P> {
    type Item = I::Item;
    const __IS: u32 = I::__IS & (SEARCHES | PLAIN | FUSED);
    fn __search<S: FnMut(I::Item) -> bool>(&mut self, mut stop: S) -> bool {
        if I::__IS & SEARCHES != 0 {
            return I::__search(&mut self.inner, |item: I::Item| self.__wants(&item) && stop(item));
        }
        if !self.started {
            let Some(first) = Iterator::next(self) else { return false };
            if stop(first) {
                return true;
            }
        }
        I::__search(&mut self.inner, &mut stop)
    }
    fn next(&mut self) -> Option<I::Item> { Iterator::find(&mut self.inner, |item: &I::Item| self.__wants(item)) }
    fn fold<B, F: FnMut(B, I::Item) -> B>(mut self, mut state: B, mut f: F) -> B {
        if I::__IS & PLAIN != 0 {
            return fold_by_search(self, state, f);
        }
        if !self.started {
            let Some(first) = Iterator::next(&mut self) else { return state };
            state = f(state, first);
        }
        Iterator::fold(self.inner, state, &mut f)
    }
}

// Searches what `f` makes of each item, until it makes nothing.
fn search_while<I: Iterator, B, F: FnMut(I::Item) -> Option<B>, S: FnMut(B) -> bool>(
    inner: &mut I,
    mut f: F,
    mut stop: S,
) -> bool {
    let mut found = false;
    I::__search(inner, |item: I::Item| match f(item) {
        Some(mapped) => {
            found = stop(mapped);
            found
        }
        None => true,
    });
    found
}

#[derive(Clone)]
struct Scan<I, T, F, B> { inner: I, state: T, f: F, item: PhantomData<B> }

impl<I: Iterator, T, F, B> Iterator for Scan<I, T, F, B> {
    type Item = B;
    const __IS: u32 = I::__IS & SEARCHES;
    fn __search<S: FnMut(B) -> bool>(&mut self, stop: S) -> bool {
        search_while(&mut self.inner, |item: I::Item| (self.f)(&mut self.state, item), stop)
    }
    fn next(&mut self) -> Option<B> {
        match Iterator::next(&mut self.inner) { Some(item) => (self.f)(&mut self.state, item), None => None }
    }
    fn fold<S, G: FnMut(S, B) -> S>(self, initial: S, g: G) -> S { fold_by_search(self, initial, g) }
}

#[derive(Clone)]
struct MapWhile<I, F, B> { inner: I, f: F, item: PhantomData<B> }

impl<I: Iterator, F, B> Iterator for MapWhile<I, F, B> {
    type Item = B;
    const __IS: u32 = I::__IS & SEARCHES;
    fn __search<S: FnMut(B) -> bool>(&mut self, stop: S) -> bool { search_while(&mut self.inner, &mut self.f, stop) }
    fn next(&mut self) -> Option<B> { Iterator::next(&mut self.inner).and_then(&mut self.f) }
    fn fold<S, G: FnMut(S, B) -> S>(self, initial: S, g: G) -> S { fold_by_search(self, initial, g) }
}
