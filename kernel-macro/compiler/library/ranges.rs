// Ranges, and the counted loops that they make.

#[rust(core::ops::Range, bare)]
#[derive(Clone, PartialEq, Default, Debug)]
struct Range<T> { start: T, end: T }
#[rust(core::ops::RangeInclusive)]
#[derive(Clone, PartialEq, Debug)]
struct RangeInclusive<T> { start: T, end: T, exhausted: bool }
#[rust(core::ops::RangeFrom)]
#[derive(Clone, PartialEq, Debug)]
struct RangeFrom<T> { start: T }
#[rust(core::ops::RangeTo)]
#[derive(Clone, Copy, PartialEq, Debug)]
struct RangeTo<T> { end: T }
#[rust(core::ops::RangeToInclusive)]
#[derive(Clone, Copy, PartialEq, Debug)]
struct RangeToInclusive<T> { end: T }
#[rust(core::ops::RangeFull)]
#[derive(Clone, Copy, PartialEq, Debug)]
struct RangeFull;

// Numbers are compared with no branch. Another type's comparison may have effects, and so must short-circuit.
impl<T: Number> Range<T> {
    fn contains(&self, item: &T) -> bool { (self.start <= *item) & (*item < self.end) }
}
impl<T: Number> RangeInclusive<T> {
    fn contains(&self, item: &T) -> bool { !self.exhausted & (self.start <= *item) & (*item <= self.end) }
}
impl<T> Range<T> {
    fn contains(&self, item: &T) -> bool { self.start <= *item && *item < self.end }
    fn is_empty(&self) -> bool { !(self.start < self.end) }
}
impl<T> RangeInclusive<T> {
    fn new(start: T, end: T) -> RangeInclusive<T> { RangeInclusive { start, end, exhausted: false } }
    fn start(&self) -> &T { &self.start }
    fn end(&self) -> &T { &self.end }
    fn into_inner(self) -> (T, T) { (self.start, self.end) }
    fn contains(&self, item: &T) -> bool { self.start <= *item && *item <= self.end }
    fn is_empty(&self) -> bool { self.exhausted | !(self.start <= self.end) }
}
impl<T> RangeFrom<T> {
    fn contains(&self, item: &T) -> bool { self.start <= *item }
}
impl<T> RangeTo<T> {
    fn contains(&self, item: &T) -> bool { *item < self.end }
}
impl<T> RangeToInclusive<T> {
    fn contains(&self, item: &T) -> bool { *item <= self.end }
}

// The distance between a range's ends. After a panic it is too short, so what the items assume still holds.
fn range_span<T>(span: T) -> usize {
    if T::BITS == 128 {
        assert!(halves(span).1 == 0, "a range in a kernel must have fewer than 2^64 items: use `start..`");
    }
    span as usize
}

impl<T> Iterator for Range<T> {
    type Item = T;
    const __IS: u32 = RANDOM_ACCESS_SOURCE;
    fn __left(&self) -> usize { range_span((raw_max(self.end, self.start) - self.start) as T::Unsigned) }
    fn __at(&mut self, offset: usize) -> T {
        let item = self.start + offset as T;
        assume(self.start <= item);
        assume(item < self.end);
        item
    }
    fn __drop_front(&mut self, count: usize) { self.start += count as T; }
    fn __drop_back(&mut self, count: usize) { self.end -= count as T; }
    // Past the end, `core` sets `start` to `end` even in a range that runs backwards.
    fn nth(&mut self, position: usize) -> Option<T> {
        self.start = raw_min(self.start, self.end);
        nth_pure(self, position)
    }
    // As the default, with fewer calls to inline: nearly every kernel has one.
    fn __drive<F: FnMut(T)>(self, mut body: F) {
        let (start, end) = (self.start, self.end);
        counted_loop(self.__left(), |offset: usize| {
            let item = start + offset as T;
            assume(start <= item);
            assume(item < end);
            body(item);
        });
    }
}
impl<T> DoubleEndedIterator for Range<T> {
    fn nth_back(&mut self, position: usize) -> Option<T> {
        self.end = raw_max(self.start, self.end);
        nth_back_pure(self, position)
    }
}
impl<T> ExactSizeIterator for Range<T> {}

impl<T> Iterator for RangeInclusive<T> {
    type Item = T;
    const __IS: u32 = PURE_SOURCE;
    fn __left(&self) -> usize {
        let empty = self.exhausted | (self.end < self.start);
        let span = range_span((raw_max(self.end, self.start) - self.start) as T::Unsigned);
        // The count then wraps to zero, so what the items assume still holds after the panic.
        assert!(span != usize::MAX, "a range in a kernel must have fewer than 2^64 items: use `start..`");
        select(empty, 0, span + 1)
    }
    fn __at(&mut self, offset: usize) -> T {
        let item = self.start + offset as T;
        assume(self.start <= item);
        assume(item <= self.end);
        item
    }
    fn __drop_front(&mut self, count: usize) {
        let last = (count > 0) & (count == Self::__left(self));
        self.start += (count - last as usize) as T;
        self.exhausted |= last;
    }
    fn __drop_back(&mut self, count: usize) {
        let last = (count > 0) & (count == Self::__left(self));
        self.end -= (count - last as usize) as T;
        self.exhausted |= last;
    }
}
impl<T> DoubleEndedIterator for RangeInclusive<T> {}
impl<T> ExactSizeIterator for RangeInclusive<T> {}

impl<T> Iterator for RangeFrom<T> {
    type Item = T;
    const __IS: u32 = ENDLESS_SOURCE;
    fn __left(&self) -> usize { usize::MAX }
    fn nth(&mut self, position: usize) -> Option<T> {
        let item = self.start + position as T;
        report_overflow((position as T::Unsigned as usize != position) | (item < self.start));
        self.start = item;
        Iterator::next(self)
    }
    fn next(&mut self) -> Option<T> {
        let item = self.start;
        report_overflow(item == T::MAX);
        self.start = item + 1;
        Some(item)
    }
}
