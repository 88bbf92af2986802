// Iterators that make their own items, or keep some. `iteration.rs` explains the protocol.

#[derive(Clone)]
struct FromFn<F, T> { f: F, item: PhantomData<T> }

impl<F, T> Iterator for FromFn<F, T> {
    type Item = T;
    const __IS: u32 = SEARCHES;
    fn next(&mut self) -> Option<T> { (self.f)() }
}

#[rust(core::iter::from_fn)]
fn iterator_from_fn<T, F: FnMut() -> Option<T>>(f: F) -> FromFn<F, T> { FromFn { f, item: PhantomData } }

#[derive(Clone)]
struct Successors<T, F> { coming: Option<T>, f: F }

impl<T, F> Iterator for Successors<T, F> {
    type Item = T;
    const __IS: u32 = SEARCHES | PLAIN | FUSED;
    fn next(&mut self) -> Option<T> {
        let item = self.coming.take()?;
        self.coming = (self.f)(&item);
        Some(item)
    }
}

#[rust(core::iter::successors)]
fn successors<T, F: FnMut(&T) -> Option<T>>(first: Option<T>, f: F) -> Successors<T, F> {
    Successors { coming: first, f }
}

#[derive(Clone)]
struct Repeat<T>(T);

impl<T> Iterator for Repeat<T> {
    type Item = T;
    const __IS: u32 = ENDLESS_SOURCE;
    fn __left(&self) -> usize { usize::MAX }
    fn __advance(&mut self, count: usize) -> usize { 0 }
    fn next(&mut self) -> Option<T> { Some(cloned(&self.0)) }
    fn last(self) -> Option<T> { panic!("iterator is infinite") }
    fn count(self) -> usize { panic!("iterator is infinite") }
}

#[rust(core::iter::repeat)]
fn repeat<T>(item: T) -> Repeat<T> { Repeat(item) }

// The last item is the original, and the others are its clones.
#[derive(Clone)]
struct RepeatN<T> { item: T, left: usize }

impl<T> Iterator for RepeatN<T> {
    type Item = T;
    const __IS: u32 = SEARCHES | TRUSTED_LEN | FUSED;
    fn __left(&self) -> usize { self.left }
    fn __advance(&mut self, count: usize) -> usize {
        let dropped = raw_min(count, self.left);
        self.left -= dropped;
        count - dropped
    }
    fn next(&mut self) -> Option<T> {
        if self.left == 0 {
            return None;
        }
        self.left -= 1;
        Some(if self.left == 0 { read(&self.item) } else { cloned(&self.item) })
    }
    fn last(self) -> Option<T> { (self.left > 0).then_some(self.item) }
    fn count(self) -> usize { self.left }
}
impl<T> ExactSizeIterator for RepeatN<T> {}

#[rust(core::iter::repeat_n)]
fn repeat_n<T>(item: T, count: usize) -> RepeatN<T> { RepeatN { item, left: count } }

#[derive(Clone)]
struct RepeatWith<F, T> { f: F, item: PhantomData<T> }

impl<F, T> Iterator for RepeatWith<F, T> {
    type Item = T;
    const __IS: u32 = ENDLESS_SOURCE | PLAIN;
    fn __left(&self) -> usize { usize::MAX }
    fn next(&mut self) -> Option<T> { Some((self.f)()) }
}

#[rust(core::iter::repeat_with)]
fn repeat_with<T, F: FnMut() -> T>(f: F) -> RepeatWith<F, T> { RepeatWith { f, item: PhantomData } }

#[derive(Clone)]
struct Cycle<I> { original: I, current: I }

impl<I: Iterator> Iterator for Cycle<I> {
    type Item = I::Item;
    const __IS: u32 = FUSED;
    // As in `core`, only the first fresh round is tested for being empty.
    fn __search<S: FnMut(I::Item) -> bool>(&mut self, mut stop: S) -> bool {
        let mut round = 0u32;
        loop {
            let mut is_empty = true;
            let found = I::__search(&mut self.current, |item: I::Item| {
                is_empty = false;
                stop(item)
            });
            if found | (is_empty & (round == 1)) {
                return found;
            }
            round = raw_min(round + 1, 2);
            self.current = cloned(&self.original);
        }
    }
    fn __advance(&mut self, count: usize) -> usize {
        let (mut wanted, mut is_fresh) = (count, false);
        loop {
            let missing = I::__advance(&mut self.current, wanted);
            if (missing == 0) | (is_fresh & (missing == wanted)) {
                return missing;
            }
            (wanted, is_fresh) = (missing, true);
            self.current = cloned(&self.original);
        }
    }
    fn next(&mut self) -> Option<I::Item> {
        Iterator::next(&mut self.current).or_else(|| {
            self.current = cloned(&self.original);
            Iterator::next(&mut self.current)
        })
    }
}

#[derive(Clone)]
struct Peekable<I, T> { inner: I, peeked: Option<Option<T>> }

impl<I: Iterator, T> Iterator for Peekable<I, T> {
    type Item = T;
    const __IS: u32 = I::__IS & (TRUSTED_LEN | FUSED);
    fn __left(&self) -> usize {
        if matches!(self.peeked, Some(None)) {
            0
        } else {
            self.inner.__left().saturating_add(self.peeked.is_some() as usize)
        }
    }
    fn __search<S: FnMut(T) -> bool>(&mut self, mut stop: S) -> bool {
        let Some(first) = self.__unpeek() else { return false };
        first.is_some_and(&mut stop) || I::__search(&mut self.inner, &mut stop)
    }
    fn next(&mut self) -> Option<T> { self.peeked.take().unwrap_or_else(|| Iterator::next(&mut self.inner)) }
    fn nth(&mut self, position: usize) -> Option<T> {
        let first = self.__unpeek()?;
        let held = first.is_some() as usize;
        if position < held { first } else { Iterator::nth(&mut self.inner, position - held) }
    }
    fn count(mut self) -> usize {
        match self.__unpeek() { Some(first) => first.is_some() as usize + Iterator::count(self.inner), None => 0 }
    }
    fn last(mut self) -> Option<T> {
        let first = self.__unpeek()?;
        Iterator::last(self.inner).or(first)
    }
    fn fold<B, F: FnMut(B, T) -> B>(mut self, initial: B, mut f: F) -> B {
        let Some(first) = self.__unpeek() else { return initial };
        let state = match first { Some(item) => f(initial, item), None => initial };
        Iterator::fold(self.inner, state, &mut f)
    }
}
impl<I: Iterator, T> Peekable<I, T> {
    // Takes the item that has been peeked at, if any. `None` if the end has been peeked at instead.
    fn __unpeek(&mut self) -> Option<Option<T>> {
        match self.peeked.take() { Some(None) => None, peeked => Some(peeked.flatten()) }
    }
    fn peek(&mut self) -> Option<&T> {
        if self.peeked.is_none() {
            self.peeked = Some(Iterator::next(&mut self.inner));
        }
        match &self.peeked { Some(Some(item)) => Some(item), _ => None }
    }
    fn next_if_eq<U>(&mut self, expected: &U) -> Option<T> where T: PartialEq<U> {
        self.next_if(|item: &T| *item == *expected)
    }
    fn next_if<P: FnOnce(&T) -> bool>(&mut self, accept: P) -> Option<T> {
        if self.peek().is_some_and(accept) { Iterator::next(self) } else { None }
    }
}
