// Adaptors that leave items out, or join iterators. `iterator.rs` explains the protocol.

// Takes items from the back, with their effects, until at most `len` are left.
fn shorten<I: Iterator>(iterator: &mut I, len: usize) {
    let surplus = <I as ExactSizeIterator>::len(iterator).saturating_sub(len);
    if I::__PURE {
        I::__drop_back(iterator, surplus);
    } else {
        counted_loop(surplus, |_: usize| {
            <I as DoubleEndedIterator>::next_back(iterator);
        });
    }
}

#[derive(Clone)]
struct Zip<A, B> { a: A, b: B }

impl<A: Iterator, B: Iterator> Iterator for Zip<A, B> {
    type Item = (A::Item, B::Item);
    const __COUNTED: bool = A::__COUNTED & B::__COUNTED;
    const __PURE: bool = A::__PURE & B::__PURE;
    fn __turns(&self) -> usize { raw_min(self.a.__turns(), self.b.__turns()) }
    fn __at(&mut self, turn: usize) -> (A::Item, B::Item) { (self.a.__at(turn), self.b.__at(turn)) }
    fn __drop_front(&mut self, count: usize) {
        self.a.__drop_front(count);
        self.b.__drop_front(count);
    }
    fn __drop_back(&mut self, count: usize) {
        let kept = Self::__turns(self) - count;
        let (from_a, from_b) = (self.a.__turns() - kept, self.b.__turns() - kept);
        self.a.__drop_back(from_a);
        self.b.__drop_back(from_b);
    }
    fn __search<S: FnMut((A::Item, B::Item)) -> bool>(&mut self, mut stop: S) -> bool {
        if Self::__COUNTED {
            search_counted(self, stop)
        } else {
            let mut found = false;
            Iterator::__search(&mut self.a, |a: A::Item| match Iterator::next(&mut self.b) {
                Some(b) => {
                    found = stop((a, b));
                    found
                }
                None => true,
            });
            found
        }
    }
}
impl<A: Iterator, B: Iterator> DoubleEndedIterator for Zip<A, B> {
    fn next_back(&mut self) -> Option<(A::Item, B::Item)> {
        let len = ExactSizeIterator::len(self);
        shorten(&mut self.a, len);
        shorten(&mut self.b, len);
        DoubleEndedIterator::next_back(&mut self.a).zip(DoubleEndedIterator::next_back(&mut self.b))
    }
}
impl<A: Iterator, B: Iterator> ExactSizeIterator for Zip<A, B> {
    fn len(&self) -> usize { raw_min(ExactSizeIterator::len(&self.a), ExactSizeIterator::len(&self.b)) }
}

#[derive(Clone)]
struct Take<I> { inner: I, left: usize }

impl<I: Iterator> Iterator for Take<I> {
    type Item = I::Item;
    const __COUNTED: bool = I::__COUNTED;
    const __PURE: bool = I::__PURE;
    fn __turns(&self) -> usize { raw_min(self.left, self.inner.__turns()) }
    fn __at(&mut self, turn: usize) -> I::Item { self.inner.__at(turn) }
    fn __drop_front(&mut self, count: usize) {
        self.left -= count;
        self.inner.__drop_front(count);
    }
    fn __drop_back(&mut self, count: usize) { self.left = Self::__turns(self) - count; }
    fn __search<S: FnMut(I::Item) -> bool>(&mut self, mut stop: S) -> bool {
        if I::__COUNTED {
            search_counted(self, stop)
        } else {
            let mut found = false;
            if self.left > 0 {
                Iterator::__search(&mut self.inner, |item: I::Item| {
                    self.left -= 1;
                    found = stop(item);
                    found | (self.left == 0)
                });
            }
            found
        }
    }
}
impl<I: Iterator> DoubleEndedIterator for Take<I> {
    fn next_back(&mut self) -> Option<I::Item> {
        if self.left == 0 {
            return None;
        }
        shorten(&mut self.inner, self.left);
        self.left -= 1;
        DoubleEndedIterator::next_back(&mut self.inner)
    }
}
impl<I: Iterator> ExactSizeIterator for Take<I> {
    fn len(&self) -> usize { raw_min(self.left, ExactSizeIterator::len(&self.inner)) }
}

// `skip` has already dropped the items of a pure source. Others must still be made, for their effects.
#[derive(Clone)]
struct Skip<I> { inner: I, pending: usize }

impl<I: Iterator> Iterator for Skip<I> {
    type Item = I::Item;
    const __COUNTED: bool = I::__PURE;
    fn __turns(&self) -> usize { self.inner.__turns() }
    fn __at(&mut self, turn: usize) -> I::Item { self.inner.__at(turn) }
    fn __drop_front(&mut self, count: usize) { self.inner.__drop_front(count); }
    fn __drop_back(&mut self, count: usize) { self.inner.__drop_back(count); }
    fn __search<S: FnMut(I::Item) -> bool>(&mut self, mut stop: S) -> bool {
        if I::__PURE {
            Iterator::__search(&mut self.inner, stop)
        } else {
            Iterator::__search(&mut self.inner, |item: I::Item| {
                let wanted = self.pending == 0;
                self.pending -= !wanted as usize;
                wanted && stop(item)
            })
        }
    }
}
impl<I: Iterator> DoubleEndedIterator for Skip<I> {
    fn next_back(&mut self) -> Option<I::Item> {
        if ExactSizeIterator::len(self) > 0 { DoubleEndedIterator::next_back(&mut self.inner) } else { None }
    }
}
impl<I: Iterator> ExactSizeIterator for Skip<I> {
    fn len(&self) -> usize { ExactSizeIterator::len(&self.inner).saturating_sub(self.pending) }
}

// `pending` counts the items to pass over before the next, and stays 0 for a pure source.
#[derive(Clone)]
struct StepBy<I> { inner: I, step: usize, pending: usize }

// `len.div_ceil(step)`, for a step that is not 0.
fn steps_in(len: usize, step: usize) -> usize { select(len == 0, 0, raw_divide(raw_max(len, 1) - 1, step) + 1) }

// The length from the first to the last of `steps` items, both included.
fn span_of(steps: usize, step: usize) -> usize { select(steps == 0, 0, (steps - 1) * step + 1) }

impl<I: Iterator> Iterator for StepBy<I> {
    type Item = I::Item;
    const __COUNTED: bool = I::__PURE;
    fn __turns(&self) -> usize { steps_in(self.inner.__turns(), self.step) }
    fn __at(&mut self, turn: usize) -> I::Item { self.inner.__at(turn * self.step) }
    fn __drop_front(&mut self, count: usize) {
        let dropped = select(count == Self::__turns(self), self.inner.__turns(), count * self.step);
        self.inner.__drop_front(dropped);
    }
    fn __drop_back(&mut self, count: usize) {
        let dropped = self.inner.__turns() - span_of(Self::__turns(self) - count, self.step);
        self.inner.__drop_back(dropped);
    }
    fn __search<S: FnMut(I::Item) -> bool>(&mut self, mut stop: S) -> bool {
        if I::__PURE {
            search_counted(self, stop)
        } else {
            Iterator::__search(&mut self.inner, |item: I::Item| {
                let wanted = self.pending == 0;
                self.pending = select(wanted, self.step, self.pending) - 1;
                wanted && stop(item)
            })
        }
    }
}
impl<I: Iterator> DoubleEndedIterator for StepBy<I> {
    fn next_back(&mut self) -> Option<I::Item> {
        let steps = ExactSizeIterator::len(self);
        shorten(&mut self.inner, select(steps == 0, 0, self.pending + span_of(steps, self.step)));
        DoubleEndedIterator::next_back(&mut self.inner)
    }
}
impl<I: Iterator> ExactSizeIterator for StepBy<I> {
    fn len(&self) -> usize { steps_in(ExactSizeIterator::len(&self.inner).saturating_sub(self.pending), self.step) }
}

#[derive(Clone)]
struct Filter<I, P> { inner: I, keep: P }

impl<I: Iterator, P> Iterator for Filter<I, P> {
    type Item = I::Item;
    fn __search<S: FnMut(I::Item) -> bool>(&mut self, mut stop: S) -> bool {
        Iterator::__search(&mut self.inner, |item: I::Item| (self.keep)(&item) && stop(item))
    }
}
impl<I: Iterator, P> DoubleEndedIterator for Filter<I, P> {
    fn next_back(&mut self) -> Option<I::Item> {
        DoubleEndedIterator::rfind(&mut self.inner, |item: &I::Item| (self.keep)(item))
    }
}

#[derive(Clone)]
struct FilterMap<I, F, B> { inner: I, f: F, item: PhantomData<B> }

impl<I: Iterator, F, B> Iterator for FilterMap<I, F, B> {
    type Item = B;
    fn __search<S: FnMut(B) -> bool>(&mut self, mut stop: S) -> bool {
        Iterator::__search(&mut self.inner, |item: I::Item| match (self.f)(item) {
            Some(mapped) => stop(mapped),
            None => false,
        })
    }
}
impl<I: Iterator, F, B> DoubleEndedIterator for FilterMap<I, F, B> {
    fn next_back(&mut self) -> Option<B> { (Rev { inner: &mut self.inner }).find_map(|item: I::Item| (self.f)(item)) }
}

#[derive(Clone)]
struct TakeWhile<I, P> { inner: I, keep: P, done: bool }

impl<I: Iterator, P> Iterator for TakeWhile<I, P> {
    type Item = I::Item;
    fn __search<S: FnMut(I::Item) -> bool>(&mut self, mut stop: S) -> bool {
        let stopped = !self.done && Iterator::__search(&mut self.inner, |item: I::Item| {
            self.done = !(self.keep)(&item);
            self.done || stop(item)
        });
        stopped & !self.done
    }
}

#[derive(Clone)]
struct SkipWhile<I, P> { inner: I, skip: P, started: bool }

impl<I: Iterator, P> Iterator for SkipWhile<I, P> {
    type Item = I::Item;
    fn __search<S: FnMut(I::Item) -> bool>(&mut self, mut stop: S) -> bool {
        Iterator::__search(&mut self.inner, |item: I::Item| {
            self.started = self.started || !(self.skip)(&item);
            self.started && stop(item)
        })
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
    fn __search<S: FnMut(B) -> bool>(&mut self, stop: S) -> bool {
        search_while(&mut self.inner, |item: I::Item| (self.f)(&mut self.state, item), stop)
    }
}

#[derive(Clone)]
struct MapWhile<I, F, B> { inner: I, f: F, item: PhantomData<B> }

impl<I: Iterator, F, B> Iterator for MapWhile<I, F, B> {
    type Item = B;
    fn __search<S: FnMut(B) -> bool>(&mut self, stop: S) -> bool {
        search_while(&mut self.inner, |item: I::Item| (self.f)(item), stop)
    }
}

#[derive(Clone)]
struct Chain<A, B> { a: A, b: B, a_done: bool, b_done: bool }

impl<A: Iterator, B: Iterator> Iterator for Chain<A, B> {
    type Item = A::Item;
    fn next(&mut self) -> Option<A::Item> {
        let item = if self.a_done { None } else { Iterator::next(&mut self.a) };
        self.a_done = item.is_none();
        if self.a_done & !self.b_done { Iterator::next(&mut self.b) } else { item }
    }
}
impl<A: Iterator, B: Iterator> DoubleEndedIterator for Chain<A, B> {
    fn next_back(&mut self) -> Option<A::Item> {
        let item = if self.b_done { None } else { DoubleEndedIterator::next_back(&mut self.b) };
        self.b_done = item.is_none();
        if self.b_done & !self.a_done { DoubleEndedIterator::next_back(&mut self.a) } else { item }
    }
}

#[derive(Clone)]
struct Flatten<I, U> { outer: I, current: Option<U> }

impl<I: Iterator, U: Iterator> Iterator for Flatten<I, U> {
    type Item = U::Item;
    fn next(&mut self) -> Option<U::Item> {
        loop {
            if let Some(current) = &mut self.current {
                if let Some(item) = <U as Iterator>::next(current) {
                    return Some(item);
                }
                self.current = None;
            }
            match Iterator::next(&mut self.outer) {
                Some(inner) => self.current = Some(IntoIterator::into_iter(inner)),
                None => return None,
            }
        }
    }
}
