// Adaptors that give one item for each of their source's. `iteration.rs` explains the protocol.

// `B` is the closure's result, kept here so that `Item` needs no bound to find it.
#[derive(Clone)]
struct Map<I, F, B> { inner: I, f: F, item: PhantomData<B> }

impl<I: Iterator, F, B> Iterator for Map<I, F, B> {
    type Item = B;
    const __IS: u32 = I::__IS & !PURE;
    fn __left(&self) -> usize { self.inner.__left() }
    fn __drop_front(&mut self, count: usize) { self.inner.__drop_front(count); }
    fn __drop_back(&mut self, count: usize) { self.inner.__drop_back(count); }
    fn __at(&mut self, offset: usize) -> B { (self.f)(self.inner.__at(offset)) }
    fn __search<S: FnMut(B) -> bool>(&mut self, mut stop: S) -> bool {
        I::__search(&mut self.inner, |item: I::Item| stop((self.f)(item)))
    }
    fn next(&mut self) -> Option<B> {
        match Iterator::next(&mut self.inner) { Some(item) => Some((self.f)(item)), None => None }
    }
    fn fold<S, G: FnMut(S, B) -> S>(mut self, initial: S, mut g: G) -> S {
        Iterator::fold(self.inner, initial, |state: S, item: I::Item| g(state, (self.f)(item)))
    }
}
impl<I: Iterator, F, B> DoubleEndedIterator for Map<I, F, B> {
    fn __search_back<S: FnMut(B) -> bool>(&mut self, mut stop: S) -> bool {
        I::__search_back(&mut self.inner, |item: I::Item| stop((self.f)(item)))
    }
    fn next_back(&mut self) -> Option<B> {
        match DoubleEndedIterator::next_back(&mut self.inner) { Some(item) => Some((self.f)(item)), None => None }
    }
    fn rfold<S, G: FnMut(S, B) -> S>(mut self, initial: S, mut g: G) -> S {
        DoubleEndedIterator::rfold(self.inner, initial, |state: S, item: I::Item| g(state, (self.f)(item)))
    }
}
impl<I: Iterator, F, B> ExactSizeIterator for Map<I, F, B> {
    fn len(&self) -> usize { ExactSizeIterator::len(&self.inner) }
}

#[derive(Clone)]
struct Copied<I, T> { inner: I, item: PhantomData<T> }

impl<I: Iterator, T> Iterator for Copied<I, T> {
    type Item = T;
    const __IS: u32 = I::__IS;
    fn __left(&self) -> usize { self.inner.__left() }
    fn __drop_front(&mut self, count: usize) { self.inner.__drop_front(count); }
    fn __drop_back(&mut self, count: usize) { self.inner.__drop_back(count); }
    fn __at(&mut self, offset: usize) -> T { read::<T>(self.inner.__at(offset)) }
    fn __search<S: FnMut(T) -> bool>(&mut self, mut stop: S) -> bool {
        I::__search(&mut self.inner, |item: I::Item| stop(read::<T>(item)))
    }
    fn __advance(&mut self, count: usize) -> usize { I::__advance(&mut self.inner, count) }
    fn next(&mut self) -> Option<T> {
        match Iterator::next(&mut self.inner) { Some(item) => Some(read::<T>(item)), None => None }
    }
    fn fold<S, G: FnMut(S, T) -> S>(self, initial: S, mut g: G) -> S {
        Iterator::fold(self.inner, initial, |state: S, item: I::Item| g(state, read::<T>(item)))
    }
    fn nth(&mut self, position: usize) -> Option<T> { Iterator::nth(&mut self.inner, position).copied() }
    fn last(self) -> Option<T> { Iterator::last(self.inner).copied() }
    fn count(self) -> usize { Iterator::count(self.inner) }
}
impl<I: Iterator, T> DoubleEndedIterator for Copied<I, T> {
    fn __search_back<S: FnMut(T) -> bool>(&mut self, mut stop: S) -> bool {
        I::__search_back(&mut self.inner, |item: I::Item| stop(read::<T>(item)))
    }
    fn __advance_back(&mut self, count: usize) -> usize { I::__advance_back(&mut self.inner, count) }
    fn next_back(&mut self) -> Option<T> {
        match DoubleEndedIterator::next_back(&mut self.inner) { Some(item) => Some(read::<T>(item)), None => None }
    }
    fn rfold<S, G: FnMut(S, T) -> S>(self, initial: S, mut g: G) -> S {
        DoubleEndedIterator::rfold(self.inner, initial, |state: S, item: I::Item| g(state, read::<T>(item)))
    }
}
impl<I: Iterator, T> ExactSizeIterator for Copied<I, T> {
    fn len(&self) -> usize { ExactSizeIterator::len(&self.inner) }
}

#[derive(Clone)]
struct Cloned<I, T> { inner: I, item: PhantomData<T> }

impl<I: Iterator, T> Iterator for Cloned<I, T> {
    type Item = T;
    const __IS: u32 = I::__IS & !PURE;
    fn __left(&self) -> usize { self.inner.__left() }
    fn __drop_front(&mut self, count: usize) { self.inner.__drop_front(count); }
    fn __drop_back(&mut self, count: usize) { self.inner.__drop_back(count); }
    fn __at(&mut self, offset: usize) -> T { cloned::<T>(self.inner.__at(offset)) }
    fn __search<S: FnMut(T) -> bool>(&mut self, mut stop: S) -> bool {
        I::__search(&mut self.inner, |item: I::Item| stop(cloned::<T>(item)))
    }
    fn next(&mut self) -> Option<T> {
        match Iterator::next(&mut self.inner) { Some(item) => Some(cloned::<T>(item)), None => None }
    }
    fn fold<S, G: FnMut(S, T) -> S>(self, initial: S, mut g: G) -> S {
        Iterator::fold(self.inner, initial, |state: S, item: I::Item| g(state, cloned::<T>(item)))
    }
}
impl<I: Iterator, T> DoubleEndedIterator for Cloned<I, T> {
    fn __search_back<S: FnMut(T) -> bool>(&mut self, mut stop: S) -> bool {
        I::__search_back(&mut self.inner, |item: I::Item| stop(cloned::<T>(item)))
    }
    fn next_back(&mut self) -> Option<T> {
        match DoubleEndedIterator::next_back(&mut self.inner) { Some(item) => Some(cloned::<T>(item)), None => None }
    }
    fn rfold<S, G: FnMut(S, T) -> S>(self, initial: S, mut g: G) -> S {
        DoubleEndedIterator::rfold(self.inner, initial, |state: S, item: I::Item| g(state, cloned::<T>(item)))
    }
}
impl<I: Iterator, T> ExactSizeIterator for Cloned<I, T> {
    fn len(&self) -> usize { ExactSizeIterator::len(&self.inner) }
}

#[derive(Clone)]
struct Inspect<I, F> { inner: I, f: F }

impl<I: Iterator, F> Iterator for Inspect<I, F> {
    type Item = I::Item;
    const __IS: u32 = I::__IS & (SEARCHES | PLAIN | COUNTED | MIRRORS | FUSED);
    fn __left(&self) -> usize { self.inner.__left() }
    fn __drop_front(&mut self, count: usize) { self.inner.__drop_front(count); }
    fn __drop_back(&mut self, count: usize) { self.inner.__drop_back(count); }
    fn __at(&mut self, offset: usize) -> I::Item { self.__show(self.inner.__at(offset)) }
    fn __search<S: FnMut(I::Item) -> bool>(&mut self, mut stop: S) -> bool {
        I::__search(&mut self.inner, |item: I::Item| stop(self.__show(item)))
    }
    fn next(&mut self) -> Option<I::Item> {
        match Iterator::next(&mut self.inner) { Some(item) => Some(self.__show(item)), None => None }
    }
    fn fold<S, G: FnMut(S, I::Item) -> S>(mut self, initial: S, mut g: G) -> S {
        Iterator::fold(self.inner, initial, |state: S, item: I::Item| g(state, self.__show(item)))
    }
}
impl<I: Iterator, F> DoubleEndedIterator for Inspect<I, F> {
    fn __search_back<S: FnMut(I::Item) -> bool>(&mut self, mut stop: S) -> bool {
        I::__search_back(&mut self.inner, |item: I::Item| stop(self.__show(item)))
    }
    fn next_back(&mut self) -> Option<I::Item> {
        match DoubleEndedIterator::next_back(&mut self.inner) { Some(item) => Some(self.__show(item)), None => None }
    }
    fn rfold<S, G: FnMut(S, I::Item) -> S>(mut self, initial: S, mut g: G) -> S {
        DoubleEndedIterator::rfold(self.inner, initial, |state: S, item: I::Item| g(state, self.__show(item)))
    }
}
impl<I: Iterator, F> ExactSizeIterator for Inspect<I, F> {
    fn len(&self) -> usize { ExactSizeIterator::len(&self.inner) }
}
impl<I: Iterator, F> Inspect<I, F> {
    fn __show(&mut self, item: I::Item) -> I::Item {
        (self.f)(&item);
        item
    }
}

#[derive(Clone)]
struct Enumerate<I> { inner: I, count: usize }

impl<I: Iterator> Enumerate<I> {
    fn __number(&mut self, item: I::Item) -> (usize, I::Item) {
        self.count += 1;
        (self.count - 1, item)
    }
    fn __number_back(&self, item: Option<I::Item>) -> Option<(usize, I::Item)> {
        match item { Some(item) => Some((self.count + ExactSizeIterator::len(&self.inner), item)), None => None }
    }
}
impl<I: Iterator> Iterator for Enumerate<I> {
    type Item = (usize, I::Item);
    const __IS: u32 = I::__IS & !ONE_SHOT;
    fn __left(&self) -> usize { self.inner.__left() }
    fn __at(&mut self, offset: usize) -> (usize, I::Item) { (self.count + offset, self.inner.__at(offset)) }
    fn __drop_front(&mut self, count: usize) {
        self.count += count;
        self.inner.__drop_front(count);
    }
    fn __drop_back(&mut self, count: usize) { self.inner.__drop_back(count); }
    fn __search<S: FnMut((usize, I::Item)) -> bool>(&mut self, mut stop: S) -> bool {
        if I::__IS & COUNTED != 0 {
            search_counted(self, stop)
        } else {
            I::__search(&mut self.inner, |item: I::Item| stop(self.__number(item)))
        }
    }
    fn __advance(&mut self, count: usize) -> usize {
        let missing = I::__advance(&mut self.inner, count);
        self.count += count - missing;
        missing
    }
    fn next(&mut self) -> Option<(usize, I::Item)> {
        match Iterator::next(&mut self.inner) { Some(item) => Some(self.__number(item)), None => None }
    }
    fn nth(&mut self, position: usize) -> Option<(usize, I::Item)> {
        let item = Iterator::nth(&mut self.inner, position)?;
        self.count += position;
        Some(self.__number(item))
    }
    fn count(self) -> usize { Iterator::count(self.inner) }
    fn fold<B, F: FnMut(B, (usize, I::Item)) -> B>(mut self, initial: B, mut f: F) -> B {
        if I::__IS & COUNTED != 0 {
            fold_counted(self, initial, f)
        } else {
            Iterator::fold(self.inner, initial, |state: B, item: I::Item| f(state, self.__number(item)))
        }
    }
}
impl<I: Iterator> DoubleEndedIterator for Enumerate<I> {
    fn __search_back<S: FnMut((usize, I::Item)) -> bool>(&mut self, mut stop: S) -> bool {
        let mut position = self.count + ExactSizeIterator::len(&self.inner);
        I::__search_back(&mut self.inner, |item: I::Item| {
            position -= 1;
            stop((position, item))
        })
    }
    fn __advance_back(&mut self, count: usize) -> usize { I::__advance_back(&mut self.inner, count) }
    fn next_back(&mut self) -> Option<(usize, I::Item)> {
        let item = DoubleEndedIterator::next_back(&mut self.inner);
        self.__number_back(item)
    }
    fn nth_back(&mut self, position: usize) -> Option<(usize, I::Item)> {
        let item = DoubleEndedIterator::nth_back(&mut self.inner, position);
        self.__number_back(item)
    }
    fn rfold<B, F: FnMut(B, (usize, I::Item)) -> B>(self, initial: B, mut f: F) -> B {
        let mut position = self.count + ExactSizeIterator::len(&self.inner);
        DoubleEndedIterator::rfold(self.inner, initial, |state: B, item: I::Item| {
            position -= 1;
            f(state, (position, item))
        })
    }
}
impl<I: Iterator> ExactSizeIterator for Enumerate<I> {
    fn len(&self) -> usize { ExactSizeIterator::len(&self.inner) }
}

#[derive(Clone)]
struct Rev<I> { inner: I }

impl<I: Iterator> Iterator for Rev<I> {
    type Item = I::Item;
    const __IS: u32 = I::__IS & if I::__IS & MIRRORS != 0 { PURE_SOURCE } else { TRUSTED_LEN | FUSED };
    fn __left(&self) -> usize { self.inner.__left() }
    fn __at(&mut self, offset: usize) -> I::Item {
        let mirrored = self.inner.__left() - 1 - offset;
        self.inner.__at(mirrored)
    }
    fn __drop_front(&mut self, count: usize) { self.inner.__drop_back(count); }
    fn __drop_back(&mut self, count: usize) { self.inner.__drop_front(count); }
    fn __search<S: FnMut(I::Item) -> bool>(&mut self, stop: S) -> bool {
        if I::__IS & MIRRORS != 0 { search_counted(self, stop) } else { I::__search_back(&mut self.inner, stop) }
    }
    fn __advance(&mut self, count: usize) -> usize { I::__advance_back(&mut self.inner, count) }
    fn next(&mut self) -> Option<I::Item> { DoubleEndedIterator::next_back(&mut self.inner) }
    fn nth(&mut self, position: usize) -> Option<I::Item> { DoubleEndedIterator::nth_back(&mut self.inner, position) }
    fn fold<B, F: FnMut(B, I::Item) -> B>(self, initial: B, f: F) -> B {
        if I::__IS & MIRRORS != 0 {
            fold_counted(self, initial, f)
        } else {
            DoubleEndedIterator::rfold(self.inner, initial, f)
        }
    }
    fn find<P: FnMut(&I::Item) -> bool>(&mut self, mut accept: P) -> Option<I::Item> {
        if I::__IS & MIRRORS != 0 {
            Iterator::find_map(self, |item: I::Item| if accept(&item) { Some(item) } else { None })
        } else {
            DoubleEndedIterator::rfind(&mut self.inner, accept)
        }
    }
}
impl<I: Iterator> DoubleEndedIterator for Rev<I> {
    fn __search_back<S: FnMut(I::Item) -> bool>(&mut self, stop: S) -> bool { I::__search(&mut self.inner, stop) }
    fn __advance_back(&mut self, count: usize) -> usize { I::__advance(&mut self.inner, count) }
    fn next_back(&mut self) -> Option<I::Item> { Iterator::next(&mut self.inner) }
    fn nth_back(&mut self, position: usize) -> Option<I::Item> { Iterator::nth(&mut self.inner, position) }
    fn rfold<B, F: FnMut(B, I::Item) -> B>(self, initial: B, f: F) -> B { Iterator::fold(self.inner, initial, f) }
    fn rfind<P: FnMut(&I::Item) -> bool>(&mut self, accept: P) -> Option<I::Item> {
        Iterator::find(&mut self.inner, accept)
    }
}
impl<I: Iterator> ExactSizeIterator for Rev<I> {
    fn len(&self) -> usize { ExactSizeIterator::len(&self.inner) }
}
