// Adaptors that give one item for each of their source's. `iterator.rs` explains the protocol.

// `B` is the closure's result, kept here so that `Item` needs no bound to find it.
#[derive(Clone)]
struct Map<I, F, B> { inner: I, f: F, item: PhantomData<B> }

impl<I: Iterator, F, B> Iterator for Map<I, F, B> {
    type Item = B;
    const __COUNTED: bool = I::__COUNTED;
    const __PURE: bool = false;
    const __MIRRORS: bool = I::__MIRRORS;
    fn __turns(&self) -> usize { self.inner.__turns() }
    fn __drop_front(&mut self, count: usize) { self.inner.__drop_front(count); }
    fn __drop_back(&mut self, count: usize) { self.inner.__drop_back(count); }
    fn __at(&mut self, turn: usize) -> B { (self.f)(self.inner.__at(turn)) }
    fn __search<S: FnMut(B) -> bool>(&mut self, mut stop: S) -> bool {
        Iterator::__search(&mut self.inner, |item: I::Item| stop((self.f)(item)))
    }
}
impl<I: Iterator, F, B> DoubleEndedIterator for Map<I, F, B> {
    fn next_back(&mut self) -> Option<B> {
        match DoubleEndedIterator::next_back(&mut self.inner) { Some(item) => Some((self.f)(item)), None => None }
    }
}
impl<I: Iterator, F, B> ExactSizeIterator for Map<I, F, B> {
    fn len(&self) -> usize { ExactSizeIterator::len(&self.inner) }
}

#[derive(Clone)]
struct Copied<I, T> { inner: I, item: PhantomData<T> }

impl<I: Iterator, T> Iterator for Copied<I, T> {
    type Item = T;
    const __COUNTED: bool = I::__COUNTED;
    const __PURE: bool = I::__PURE;
    const __MIRRORS: bool = I::__MIRRORS;
    fn __turns(&self) -> usize { self.inner.__turns() }
    fn __drop_front(&mut self, count: usize) { self.inner.__drop_front(count); }
    fn __drop_back(&mut self, count: usize) { self.inner.__drop_back(count); }
    fn __at(&mut self, turn: usize) -> T { read::<T>(self.inner.__at(turn)) }
    fn __search<S: FnMut(T) -> bool>(&mut self, mut stop: S) -> bool {
        Iterator::__search(&mut self.inner, |item: I::Item| stop(read::<T>(item)))
    }
}
impl<I: Iterator, T> DoubleEndedIterator for Copied<I, T> {
    fn next_back(&mut self) -> Option<T> {
        match DoubleEndedIterator::next_back(&mut self.inner) { Some(item) => Some(read::<T>(item)), None => None }
    }
}
impl<I: Iterator, T> ExactSizeIterator for Copied<I, T> {
    fn len(&self) -> usize { ExactSizeIterator::len(&self.inner) }
}

#[derive(Clone)]
struct Cloned<I, T> { inner: I, item: PhantomData<T> }

impl<I: Iterator, T> Iterator for Cloned<I, T> {
    type Item = T;
    const __COUNTED: bool = I::__COUNTED;
    const __PURE: bool = false;
    const __MIRRORS: bool = I::__MIRRORS;
    fn __turns(&self) -> usize { self.inner.__turns() }
    fn __drop_front(&mut self, count: usize) { self.inner.__drop_front(count); }
    fn __drop_back(&mut self, count: usize) { self.inner.__drop_back(count); }
    fn __at(&mut self, turn: usize) -> T { <T as Clone>::clone(self.inner.__at(turn)) }
    fn __search<S: FnMut(T) -> bool>(&mut self, mut stop: S) -> bool {
        Iterator::__search(&mut self.inner, |item: I::Item| stop(<T as Clone>::clone(item)))
    }
}
impl<I: Iterator, T> DoubleEndedIterator for Cloned<I, T> {
    fn next_back(&mut self) -> Option<T> {
        DoubleEndedIterator::next_back(&mut self.inner).map(|item: I::Item| <T as Clone>::clone(item))
    }
}
impl<I: Iterator, T> ExactSizeIterator for Cloned<I, T> {
    fn len(&self) -> usize { ExactSizeIterator::len(&self.inner) }
}

#[derive(Clone)]
struct Inspect<I, F> { inner: I, f: F }

impl<I: Iterator, F> Iterator for Inspect<I, F> {
    type Item = I::Item;
    const __COUNTED: bool = I::__COUNTED;
    const __PURE: bool = false;
    const __MIRRORS: bool = I::__MIRRORS;
    fn __turns(&self) -> usize { self.inner.__turns() }
    fn __drop_front(&mut self, count: usize) { self.inner.__drop_front(count); }
    fn __drop_back(&mut self, count: usize) { self.inner.__drop_back(count); }
    fn __at(&mut self, turn: usize) -> I::Item { self.__show(self.inner.__at(turn)) }
    fn __search<S: FnMut(I::Item) -> bool>(&mut self, mut stop: S) -> bool {
        Iterator::__search(&mut self.inner, |item: I::Item| stop(self.__show(item)))
    }
}
impl<I: Iterator, F> DoubleEndedIterator for Inspect<I, F> {
    fn next_back(&mut self) -> Option<I::Item> {
        match DoubleEndedIterator::next_back(&mut self.inner) { Some(item) => Some(self.__show(item)), None => None }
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

impl<I: Iterator> Iterator for Enumerate<I> {
    type Item = (usize, I::Item);
    const __COUNTED: bool = I::__COUNTED;
    const __PURE: bool = I::__PURE;
    const __MIRRORS: bool = I::__MIRRORS;
    fn __turns(&self) -> usize { self.inner.__turns() }
    fn __at(&mut self, turn: usize) -> (usize, I::Item) { (self.count + turn, self.inner.__at(turn)) }
    fn __drop_front(&mut self, count: usize) {
        self.count += count;
        self.inner.__drop_front(count);
    }
    fn __drop_back(&mut self, count: usize) { self.inner.__drop_back(count); }
    fn __search<S: FnMut((usize, I::Item)) -> bool>(&mut self, mut stop: S) -> bool {
        if I::__COUNTED {
            search_counted(self, stop)
        } else {
            Iterator::__search(&mut self.inner, |item: I::Item| {
                self.count += 1;
                stop((self.count - 1, item))
            })
        }
    }
}
impl<I: Iterator> DoubleEndedIterator for Enumerate<I> {
    fn next_back(&mut self) -> Option<(usize, I::Item)> {
        match DoubleEndedIterator::next_back(&mut self.inner) {
            Some(item) => Some((self.count + ExactSizeIterator::len(&self.inner), item)),
            None => None,
        }
    }
}
impl<I: Iterator> ExactSizeIterator for Enumerate<I> {
    fn len(&self) -> usize { ExactSizeIterator::len(&self.inner) }
}

#[derive(Clone)]
struct Rev<I> { inner: I }

impl<I: Iterator> Iterator for Rev<I> {
    type Item = I::Item;
    const __COUNTED: bool = I::__MIRRORS;
    const __PURE: bool = I::__PURE;
    const __MIRRORS: bool = I::__MIRRORS;
    fn __turns(&self) -> usize { self.inner.__turns() }
    fn __at(&mut self, turn: usize) -> I::Item {
        let mirrored = self.inner.__turns() - 1 - turn;
        self.inner.__at(mirrored)
    }
    fn __drop_front(&mut self, count: usize) { self.inner.__drop_back(count); }
    fn __drop_back(&mut self, count: usize) { self.inner.__drop_front(count); }
    fn next(&mut self) -> Option<I::Item> { DoubleEndedIterator::next_back(&mut self.inner) }
}
impl<I: Iterator> DoubleEndedIterator for Rev<I> {
    fn next_back(&mut self) -> Option<I::Item> { Iterator::next(&mut self.inner) }
}
impl<I: Iterator> ExactSizeIterator for Rev<I> {
    fn len(&self) -> usize { ExactSizeIterator::len(&self.inner) }
}
