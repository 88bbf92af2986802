// Iterators over slices and arrays. All are counted, so no element needs a bounds check.
//
// `R` is the type of an item, which is a shared or a mutable reference.

// The slice without its first `count` elements. It must have that many.
fn without_front<T>(slice: &[T], count: usize) -> &[T] { slice_part(slice, count, slice_len(slice) - count) }

#[derive(Clone)]
struct SliceIter<T, R> { slice: &[T], item: PhantomData<R> }

#[rust(core::slice::Iter)]
type SharedIter<T> = SliceIter<T, &T>;
#[rust(core::slice::IterMut)]
type MutableIter<T> = SliceIter<T, &mut T>;

impl<T, R> SliceIter<T, R> {
    fn as_slice(&self) -> &[T] { self.slice }
}
impl<T, R> Iterator for SliceIter<T, R> {
    type Item = R;
    const __IS: u32 = RANDOM_ACCESS_SOURCE;
    fn __left(&self) -> usize { slice_len(self.slice) }
    fn __at(&mut self, offset: usize) -> R { slice_element(self.slice, offset) }
    fn __drop_front(&mut self, count: usize) { self.slice = without_front(self.slice, count); }
    fn __drop_back(&mut self, count: usize) { self.slice = slice_part(self.slice, 0, slice_len(self.slice) - count); }
}
impl<T, R> DoubleEndedIterator for SliceIter<T, R> {}
impl<T, R> ExactSizeIterator for SliceIter<T, R> {}

impl<T> IntoIterator for &[T] {
    type Item = &T;
    type IntoIter = SliceIter<T, &T>;
    fn into_iter(self) -> SliceIter<T, &T> { SliceIter { slice: self, item: PhantomData } }
}
impl<T> IntoIterator for &mut [T] {
    type Item = &mut T;
    type IntoIter = SliceIter<T, &mut T>;
    fn into_iter(self) -> SliceIter<T, &mut T> { SliceIter { slice: self, item: PhantomData } }
}
impl<T, const N: usize> IntoIterator for &[T; N] {
    type Item = &T;
    type IntoIter = SliceIter<T, &T>;
    const __LEN: Option<usize> = Some(N);
    fn into_iter(self) -> SliceIter<T, &T> { SliceIter { slice: self, item: PhantomData } }
}
impl<T, const N: usize> IntoIterator for &mut [T; N] {
    type Item = &mut T;
    type IntoIter = SliceIter<T, &mut T>;
    const __LEN: Option<usize> = Some(N);
    fn into_iter(self) -> SliceIter<T, &mut T> { SliceIter { slice: self, item: PhantomData } }
}

#[rust(core::array::IntoIter)]
#[derive(Clone)]
struct ArrayIter<T, const N: usize> { items: [T; N], start: usize, count: usize }

impl<T, const N: usize> IntoIterator for [T; N] {
    type Item = T;
    type IntoIter = ArrayIter<T, N>;
    const __LEN: Option<usize> = Some(N);
    fn into_iter(self) -> ArrayIter<T, N> { ArrayIter { items: self, start: 0, count: N } }
}
impl<T, const N: usize> Iterator for ArrayIter<T, N> {
    type Item = T;
    const __IS: u32 = PURE_SOURCE | select(is_copy::<T>(), INDEXED, 0) | select(N <= 1, ONE_SHOT, 0);
    fn __left(&self) -> usize { self.count }
    fn __at(&mut self, offset: usize) -> T { read(slice_element::<T>(&self.items, self.start + offset)) }
    fn __drop_front(&mut self, count: usize) {
        self.start += count;
        self.count -= count;
    }
    fn __drop_back(&mut self, count: usize) { self.count -= count; }
}
impl<T, const N: usize> DoubleEndedIterator for ArrayIter<T, N> {}
impl<T, const N: usize> ExactSizeIterator for ArrayIter<T, N> {}

#[derive(Clone)]
struct ChunksExact<T, R> { slice: &[T], size: usize, count: usize, remainder: R }

impl<T, R> ChunksExact<T, R> {
    fn remainder(&self) -> &[T] { self.remainder }
    fn into_remainder(self) -> &mut [T] { self.remainder }
}
impl<T, R> Iterator for ChunksExact<T, R> {
    type Item = R;
    const __IS: u32 = RANDOM_ACCESS_SOURCE;
    fn __left(&self) -> usize { self.count }
    fn __at(&mut self, offset: usize) -> R { slice_part(self.slice, offset * self.size, self.size) }
    fn __drop_front(&mut self, count: usize) {
        self.slice = without_front(self.slice, count * self.size);
        self.count -= count;
    }
    fn __drop_back(&mut self, count: usize) { self.count -= count; }
}
impl<T, R> DoubleEndedIterator for ChunksExact<T, R> {}
impl<T, R> ExactSizeIterator for ChunksExact<T, R> {}

#[derive(Clone)]
struct Chunks<T, R> { slice: &[T], size: usize, item: PhantomData<R> }

impl<T, R> Chunks<T, R> {
    fn __elements_in(&self, chunks: usize) -> usize {
        select(chunks == self.__left(), slice_len(self.slice), chunks * self.size)
    }
}
impl<T, R> Iterator for Chunks<T, R> {
    type Item = R;
    const __IS: u32 = RANDOM_ACCESS_SOURCE;
    fn __left(&self) -> usize { steps_in(slice_len(self.slice), self.size) }
    fn __at(&mut self, offset: usize) -> R {
        let start = offset * self.size;
        slice_part(self.slice, start, raw_min(self.size, slice_len(self.slice) - start))
    }
    fn __drop_front(&mut self, count: usize) { self.slice = without_front(self.slice, self.__elements_in(count)); }
    fn __drop_back(&mut self, count: usize) {
        self.slice = slice_part(self.slice, 0, self.__elements_in(Self::__left(self) - count));
    }
}
impl<T, R> DoubleEndedIterator for Chunks<T, R> {}
impl<T, R> ExactSizeIterator for Chunks<T, R> {}

#[derive(Clone)]
struct Windows<T> { slice: &[T], size: usize }

impl<T> Iterator for Windows<T> {
    type Item = &[T];
    const __IS: u32 = RANDOM_ACCESS_SOURCE;
    fn __left(&self) -> usize { slice_len(self.slice).saturating_sub(self.size - 1) }
    fn __at(&mut self, offset: usize) -> &[T] { slice_part(self.slice, offset, self.size) }
    fn __drop_front(&mut self, count: usize) { self.slice = without_front(self.slice, count); }
    fn __drop_back(&mut self, count: usize) { self.slice = slice_part(self.slice, 0, slice_len(self.slice) - count); }
}
impl<T> DoubleEndedIterator for Windows<T> {}
impl<T> ExactSizeIterator for Windows<T> {}

#[derive(Clone)]
struct ArrayWindows<T, const N: usize>(Windows<T>);

impl<T, const N: usize> Iterator for ArrayWindows<T, N> {
    type Item = &[T; N];
    const __IS: u32 = RANDOM_ACCESS_SOURCE;
    fn __left(&self) -> usize { self.0.__left() }
    fn __at(&mut self, offset: usize) -> &[T; N] { leading_array::<T, N>(self.0.__at(offset)) }
    fn __drop_front(&mut self, count: usize) { self.0.__drop_front(count); }
    fn __drop_back(&mut self, count: usize) { self.0.__drop_back(count); }
}
impl<T, const N: usize> DoubleEndedIterator for ArrayWindows<T, N> {}
impl<T, const N: usize> ExactSizeIterator for ArrayWindows<T, N> {}
