// Iterators that make their own items, or keep some. `iterator.rs` explains the protocol.

#[derive(Clone)]
struct FromFn<F, T> { f: F, item: PhantomData<T> }

impl<F, T> Iterator for FromFn<F, T> {
    type Item = T;
    fn next(&mut self) -> Option<T> { (self.f)() }
}

#[rust(core::iter::from_fn)]
fn iterator_from_fn<T, F: FnMut() -> Option<T>>(f: F) -> FromFn<F, T> { FromFn { f, item: PhantomData } }

#[derive(Clone)]
struct Successors<T, F> { coming: Option<T>, f: F }

impl<T, F> Iterator for Successors<T, F> {
    type Item = T;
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
    fn next(&mut self) -> Option<T> { Some(<T as Clone>::clone(&self.0)) }
}

#[rust(core::iter::repeat)]
fn repeat<T>(item: T) -> Repeat<T> { Repeat(item) }

#[rust(core::iter::repeat_n)]
fn repeat_n<T>(item: T, count: usize) -> Take<Repeat<T>> { Iterator::take(Repeat(item), count) }

#[derive(Clone)]
struct RepeatWith<F, T> { f: F, item: PhantomData<T> }

impl<F, T> Iterator for RepeatWith<F, T> {
    type Item = T;
    fn next(&mut self) -> Option<T> { Some((self.f)()) }
}

#[rust(core::iter::repeat_with)]
fn repeat_with<T, F: FnMut() -> T>(f: F) -> RepeatWith<F, T> { RepeatWith { f, item: PhantomData } }

#[derive(Clone)]
struct Cycle<I> { original: I, current: I }

impl<I: Iterator> Iterator for Cycle<I> {
    type Item = I::Item;
    fn next(&mut self) -> Option<I::Item> {
        Iterator::next(&mut self.current).or_else(|| {
            self.current = <I as Clone>::clone(&self.original);
            Iterator::next(&mut self.current)
        })
    }
}

#[derive(Clone)]
struct Peekable<I, T> { inner: I, peeked: Option<Option<T>> }

impl<I: Iterator, T> Iterator for Peekable<I, T> {
    type Item = T;
    fn next(&mut self) -> Option<T> { self.peeked.take().unwrap_or_else(|| Iterator::next(&mut self.inner)) }
}
impl<I: Iterator, T> Peekable<I, T> {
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
