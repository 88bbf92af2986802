// Adaptors that choose items by their position. `iteration.rs` explains the protocol.

#[derive(Clone)]
struct Take<I> { inner: I, left: usize }

impl<I: Iterator> Take<I> {
    // Drops the source's items that lie past the taken ones, and says whether any may be left.
    fn __trim(&mut self) -> bool {
        let len = ExactSizeIterator::len(&self.inner);
        self.left > 0
            && (len <= self.left || DoubleEndedIterator::nth_back(&mut self.inner, len - self.left - 1).is_some())
    }
}
impl<I: Iterator> Iterator for Take<I> {
    type Item = I::Item;
    const __IS: u32 = I::__IS & if I::__IS & PURE != 0 {
        PURE_SOURCE
    } else if I::__IS & (RANDOM_ACCESS | COUNTED) == RANDOM_ACCESS {
        // `fold` goes by `__at`, which on such a source does not have the effects of a search.
        SEARCHES | TRUSTED_LEN | FUSED
    } else {
        SEARCHES | PLAIN | COUNTED | TRUSTED_LEN | FUSED
    };
    fn __left(&self) -> usize { raw_min(self.left, self.inner.__left()) }
    fn __at(&mut self, offset: usize) -> I::Item { self.inner.__at(offset) }
    fn __drop_front(&mut self, count: usize) {
        self.left -= count;
        self.inner.__drop_front(count);
    }
    fn __drop_back(&mut self, count: usize) { self.left = Self::__left(self) - count; }
    fn __search<S: FnMut(I::Item) -> bool>(&mut self, mut stop: S) -> bool {
        if I::__IS & COUNTED != 0 {
            search_counted(self, stop)
        } else {
            let mut found = false;
            if self.left > 0 {
                I::__search(&mut self.inner, |item: I::Item| {
                    self.left -= 1;
                    found = stop(item);
                    found | (self.left == 0)
                });
            }
            found
        }
    }
    fn __advance(&mut self, count: usize) -> usize {
        let wanted = raw_min(self.left, count);
        let passed = wanted - I::__advance(&mut self.inner, wanted);
        self.left -= passed;
        count - passed
    }
    fn next(&mut self) -> Option<I::Item> {
        if self.left == 0 {
            return None;
        }
        self.left -= 1;
        Iterator::next(&mut self.inner)
    }
    fn nth(&mut self, position: usize) -> Option<I::Item> {
        if self.left == 0 {
            return None;
        }
        let reached = raw_min(position, self.left - 1);
        self.left -= reached + 1;
        let item = Iterator::nth(&mut self.inner, reached);
        if reached == position { item } else { None }
    }
    fn fold<B, F: FnMut(B, I::Item) -> B>(self, initial: B, f: F) -> B {
        if I::__IS & (COUNTED | RANDOM_ACCESS) != 0 {
            fold_counted(self, initial, f)
        } else {
            fold_by_search(self, initial, f)
        }
    }
}
impl<I: Iterator> DoubleEndedIterator for Take<I> {
    fn __search_back<S: FnMut(I::Item) -> bool>(&mut self, stop: S) -> bool {
        self.__trim() && I::__search_back(&mut self.inner, stop)
    }
    fn __advance_back(&mut self, count: usize) -> usize {
        let surplus = ExactSizeIterator::len(&self.inner).saturating_sub(self.left);
        let wanted = surplus.saturating_add(count);
        let passed = wanted - I::__advance_back(&mut self.inner, wanted) - surplus;
        self.left -= passed;
        count - passed
    }
    fn next_back(&mut self) -> Option<I::Item> {
        if self.left == 0 {
            return None;
        }
        let surplus = ExactSizeIterator::len(&self.inner).saturating_sub(self.left);
        self.left -= 1;
        DoubleEndedIterator::nth_back(&mut self.inner, surplus)
    }
    fn nth_back(&mut self, position: usize) -> Option<I::Item> {
        let (len, exists) = (ExactSizeIterator::len(&self.inner), position < self.left);
        if !exists & (len == 0) {
            return None;
        }
        let reached = select(exists, len.saturating_sub(self.left) + position, len - 1);
        self.left -= select(exists, position + 1, 0);
        let item = DoubleEndedIterator::nth_back(&mut self.inner, reached);
        if exists { item } else { None }
    }
    fn rfold<B, F: FnMut(B, I::Item) -> B>(mut self, initial: B, f: F) -> B {
        if self.__trim() { DoubleEndedIterator::rfold(self.inner, initial, f) } else { initial }
    }
}
impl<I: Iterator> ExactSizeIterator for Take<I> {}

// The properties of an adaptor that passes over items of a source with these. `core` trusts its length only if the
// source has random access.
fn stepping(source: u32) -> u32 {
    let trusted = if source & RANDOM_ACCESS != 0 { TRUSTED_LEN } else { 0 };
    if source & PURE != 0 {
        trusted | (SEARCHES | PLAIN | COUNTED | MIRRORS | PURE)
    } else if source & PLAIN != 0 {
        trusted | (SEARCHES | PLAIN)
    } else {
        trusted
    }
}

// `skip` has already dropped the items of a pure source. Others must still be made, for their effects.
#[derive(Clone)]
struct Skip<I> { inner: I, pending: usize }

impl<I: Iterator> Skip<I> {
    // Passes over the pending items, and says whether they were all there.
    fn __catch_up(&mut self) -> bool {
        let pending = replace(&mut self.pending, 0);
        I::__IS & PURE != 0 || pending == 0 || Iterator::nth(&mut self.inner, pending - 1).is_some()
    }
}
impl<I: Iterator> Iterator for Skip<I> {
    type Item = I::Item;
    const __IS: u32 = stepping(I::__IS) | I::__IS & (INDEXED | RANDOM_ACCESS | FUSED);
    fn __left(&self) -> usize {
        if I::__IS & PURE != 0 { self.inner.__left() } else { self.inner.__left().saturating_sub(self.pending) }
    }
    fn __at(&mut self, offset: usize) -> I::Item {
        if I::__IS & PURE != 0 {
            self.inner.__at(offset)
        } else {
            counted_loop(select(offset == 0, self.pending, 0), |skipped: usize| drop(self.inner.__at(skipped)));
            self.inner.__at(self.pending + offset)
        }
    }
    fn __drop_front(&mut self, count: usize) { self.inner.__drop_front(count); }
    fn __drop_back(&mut self, count: usize) { self.inner.__drop_back(count); }
    fn __search<S: FnMut(I::Item) -> bool>(&mut self, mut stop: S) -> bool {
        if I::__IS & (PLAIN | PURE) == PLAIN {
            I::__search(&mut self.inner, |item: I::Item| {
                let wanted = self.pending == 0;
                self.pending -= !wanted as usize;
                wanted && stop(item)
            })
        } else {
            self.__catch_up() && I::__search(&mut self.inner, stop)
        }
    }
    fn __advance(&mut self, count: usize) -> usize {
        let wanted = self.pending.saturating_add(count);
        let passed = wanted - I::__advance(&mut self.inner, wanted);
        let skipped = raw_min(passed, self.pending);
        self.pending -= skipped;
        count - (passed - skipped)
    }
    fn next(&mut self) -> Option<I::Item> {
        if I::__IS & (PLAIN | PURE) == PLAIN {
            next_by_search(self)
        } else if I::__IS & PURE != 0 || self.pending == 0 {
            Iterator::next(&mut self.inner)
        } else {
            Iterator::nth(&mut self.inner, replace(&mut self.pending, 0))
        }
    }
    fn nth(&mut self, position: usize) -> Option<I::Item> {
        Iterator::nth(&mut self.inner, replace(&mut self.pending, 0).saturating_add(position))
    }
    fn count(mut self) -> usize { if self.__catch_up() { Iterator::count(self.inner) } else { 0 } }
    fn last(mut self) -> Option<I::Item> { if self.__catch_up() { Iterator::last(self.inner) } else { None } }
    fn fold<B, F: FnMut(B, I::Item) -> B>(mut self, initial: B, f: F) -> B {
        if I::__IS & PLAIN != 0 {
            fold_by_next(self, initial, f)
        } else if self.__catch_up() {
            Iterator::fold(self.inner, initial, f)
        } else {
            initial
        }
    }
}
impl<I: Iterator> DoubleEndedIterator for Skip<I> {
    fn __search_back<S: FnMut(I::Item) -> bool>(&mut self, mut stop: S) -> bool {
        let (mut left, mut found) = (Self::__left(self), false);
        if left > 0 {
            I::__search_back(&mut self.inner, |item: I::Item| {
                left -= 1;
                found = stop(item);
                found | (left == 0)
            });
        }
        found
    }
    fn __advance_back(&mut self, count: usize) -> usize {
        let passed = raw_min(Self::__left(self), count);
        I::__advance_back(&mut self.inner, passed);
        count - passed
    }
    fn next_back(&mut self) -> Option<I::Item> {
        if Self::__left(self) > 0 { DoubleEndedIterator::next_back(&mut self.inner) } else { None }
    }
    fn nth_back(&mut self, position: usize) -> Option<I::Item> {
        let len = Self::__left(self);
        if len == 0 {
            return None;
        }
        let item = DoubleEndedIterator::nth_back(&mut self.inner, raw_min(position, len - 1));
        if position < len { item } else { None }
    }
    fn rfold<B, F: FnMut(B, I::Item) -> B>(self, initial: B, f: F) -> B { rfold_by_search(self, initial, f) }
}
impl<I: Iterator> ExactSizeIterator for Skip<I> {}

// A pure source always stands at the next item. Any other stands just after the last, once it has `started`.
#[derive(Clone)]
struct StepBy<I> { inner: I, step: usize, started: bool }

// `len.div_ceil(step)`, for a step that is not 0.
fn steps_in(len: usize, step: usize) -> usize { select(len == 0, 0, raw_divide(raw_max(len, 1) - 1, step) + 1) }

// The length from the first to the last of `steps` items, both included.
fn span_of(steps: usize, step: usize) -> usize { select(steps == 0, 0, (steps - 1) * step + 1) }

fn len_after_gap<I: Iterator>(steps: &StepBy<I>) -> usize { steps.inner.__left().saturating_sub(steps.__gap()) }

impl<I: Iterator> StepBy<I> {
    // How many of the source's items lie before the next one that is wanted.
    fn __gap(&self) -> usize { select(self.started, self.step - 1, 0) }
    // How many of the source's items lie after the last one that is wanted.
    fn __gap_back(&self) -> usize {
        let over = raw_remainder(ExactSizeIterator::len(&self.inner), self.step);
        select(self.started, over, select(over == 0, self.step, over) - 1)
    }
}
impl<I: Iterator> Iterator for StepBy<I> {
    type Item = I::Item;
    const __IS: u32 = stepping(I::__IS);
    fn __left(&self) -> usize {
        steps_in(if I::__IS & PURE != 0 { I::__left(&self.inner) } else { len_after_gap(self) }, self.step)
    }
    fn __at(&mut self, offset: usize) -> I::Item { self.inner.__at(offset * self.step) }
    fn __drop_front(&mut self, count: usize) {
        let dropped = select(count == Self::__left(self), self.inner.__left(), count * self.step);
        self.inner.__drop_front(dropped);
    }
    fn __drop_back(&mut self, count: usize) {
        let dropped = self.inner.__left() - span_of(Self::__left(self) - count, self.step);
        self.inner.__drop_back(dropped);
    }
    fn __search<S: FnMut(I::Item) -> bool>(&mut self, mut stop: S) -> bool {
        if I::__IS & PURE != 0 {
            search_counted(self, stop)
        } else if I::__IS & PLAIN != 0 {
            let mut gap = self.__gap();
            self.started = true;
            I::__search(&mut self.inner, |item: I::Item| {
                let wanted = gap == 0;
                gap = select(wanted, self.step, gap) - 1;
                wanted && stop(item)
            })
        } else {
            let next = || match replace(&mut self.started, true) {
                true => Iterator::nth(&mut self.inner, self.step - 1),
                false => Iterator::next(&mut self.inner),
            };
            search_with(next, stop)
        }
    }
    fn next(&mut self) -> Option<I::Item> {
        if I::__IS & PURE != 0 {
            next_counted(self)
        } else {
            let gap = self.__gap();
            self.started = true;
            Iterator::nth(&mut self.inner, gap)
        }
    }
    fn nth(&mut self, position: usize) -> Option<I::Item> {
        if I::__IS & PURE != 0 {
            return nth_pure(self, position);
        }
        let mut earlier = position;
        if !replace(&mut self.started, true) {
            let first = Iterator::next(&mut self.inner);
            if position == 0 {
                return first;
            }
            earlier -= 1;
        }
        Iterator::nth(&mut self.inner, earlier.saturating_mul(self.step).saturating_add(self.step - 1))
    }
    fn fold<B, F: FnMut(B, I::Item) -> B>(self, initial: B, f: F) -> B {
        if I::__IS & PURE != 0 { fold_counted(self, initial, f) } else { fold_by_search(self, initial, f) }
    }
}
impl<I: Iterator> DoubleEndedIterator for StepBy<I> {
    fn __search_back<S: FnMut(I::Item) -> bool>(&mut self, stop: S) -> bool {
        let mut gap = self.__gap_back();
        search_with(|| DoubleEndedIterator::nth_back(&mut self.inner, replace(&mut gap, self.step - 1)), stop)
    }
    fn next_back(&mut self) -> Option<I::Item> {
        let gap = self.__gap_back();
        DoubleEndedIterator::nth_back(&mut self.inner, gap)
    }
    fn nth_back(&mut self, position: usize) -> Option<I::Item> {
        let gap = position.saturating_mul(self.step).saturating_add(self.__gap_back());
        DoubleEndedIterator::nth_back(&mut self.inner, gap)
    }
    fn rfold<B, F: FnMut(B, I::Item) -> B>(self, initial: B, f: F) -> B { rfold_by_search(self, initial, f) }
}
impl<I: Iterator> ExactSizeIterator for StepBy<I> {}
