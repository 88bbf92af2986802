// Slices and arrays. `&` and `&mut` convert to each other freely here, and inside another type by `relabel`.

// The first `N` elements of a slice, with no check that it has them.
fn leading_array<T, const N: usize>(slice: &[T]) -> &mut [T; N] { slice_element(slice_cast::<T, [T; N]>(slice, 1), 0) }

impl<T> [T] {
    fn len(&self) -> usize { slice_len(self) }
    fn is_empty(&self) -> bool { slice_len(self) == 0 }

    fn get<I: SliceIndex<T>>(&self, index: I) -> Option<&I::Output> { relabel(index.__get(self)) }
    fn get_mut<I: SliceIndex<T>>(&mut self, index: I) -> Option<&mut I::Output> { index.__get(self) }
    unsafe fn get_unchecked<I: SliceIndex<T>>(&self, index: I) -> &I::Output { index.__trusted(self) }
    unsafe fn get_unchecked_mut<I: SliceIndex<T>>(&mut self, index: I) -> &mut I::Output { index.__trusted(self) }
    fn first(&self) -> Option<&T> { if slice_len(self) > 0 { Some(slice_element(self, 0)) } else { None } }
    fn first_mut(&mut self) -> Option<&mut T> { relabel(self.first()) }
    fn last(&self) -> Option<&T> {
        if slice_len(self) > 0 { Some(slice_element(self, slice_len(self) - 1)) } else { None }
    }
    fn last_mut(&mut self) -> Option<&mut T> { relabel(self.last()) }
    fn first_chunk<const N: usize>(&self) -> Option<&[T; N]> {
        if slice_len(self) >= N { Some(leading_array::<T, N>(self)) } else { None }
    }
    fn first_chunk_mut<const N: usize>(&mut self) -> Option<&mut [T; N]> { relabel(self.first_chunk::<N>()) }
    fn last_chunk<const N: usize>(&self) -> Option<&[T; N]> {
        let len = slice_len(self);
        if len >= N { Some(leading_array::<T, N>(slice_part(self, len - N, N))) } else { None }
    }
    fn last_chunk_mut<const N: usize>(&mut self) -> Option<&mut [T; N]> { relabel(self.last_chunk::<N>()) }

    fn split_at(&self, middle: usize) -> (&[T], &[T]) {
        (slice_range(self, 0, middle), slice_range(self, middle, slice_len(self)))
    }
    fn split_at_mut(&mut self, middle: usize) -> (&mut [T], &mut [T]) { relabel(self.split_at(middle)) }
    fn split_at_checked(&self, middle: usize) -> Option<(&[T], &[T])> {
        let len = slice_len(self);
        if middle <= len { Some((slice_part(self, 0, middle), slice_part(self, middle, len - middle))) } else { None }
    }
    fn split_at_mut_checked(&mut self, middle: usize) -> Option<(&mut [T], &mut [T])> {
        relabel(self.split_at_checked(middle))
    }
    fn split_first(&self) -> Option<(&T, &[T])> {
        let len = slice_len(self);
        if len > 0 { Some((slice_element(self, 0), slice_part(self, 1, len - 1))) } else { None }
    }
    fn split_first_mut(&mut self) -> Option<(&mut T, &mut [T])> { relabel(self.split_first()) }
    fn split_last(&self) -> Option<(&T, &[T])> {
        let len = slice_len(self);
        if len > 0 { Some((slice_element(self, len - 1), slice_part(self, 0, len - 1))) } else { None }
    }
    fn split_last_mut(&mut self) -> Option<(&mut T, &mut [T])> { relabel(self.split_last()) }
    fn as_chunks<const N: usize>(&self) -> (&[[T; N]], &[T]) {
        assert!(N != 0, "chunk size must be non-zero");
        let len = slice_len(self);
        let chunks = raw_divide(len, N);
        (slice_cast::<T, [T; N]>(self, chunks), slice_part(self, chunks * N, raw_remainder(len, N)))
    }
    fn as_chunks_mut<const N: usize>(&mut self) -> (&mut [[T; N]], &mut [T]) { relabel(self.as_chunks::<N>()) }

    fn iter(&self) -> SliceIter<T, &T> { SliceIter { slice: self, item: PhantomData } }
    fn iter_mut(&mut self) -> SliceIter<T, &mut T> { SliceIter { slice: self, item: PhantomData } }
    fn chunks(&self, size: usize) -> Chunks<T, &[T]> {
        Chunks { slice: self, size: piece_size(size), item: PhantomData }
    }
    fn chunks_mut(&mut self, size: usize) -> Chunks<T, &mut [T]> { relabel(self.chunks(size)) }
    fn chunks_exact(&self, size: usize) -> ChunksExact<T, &[T]> {
        let (len, size) = (slice_len(self), piece_size(size));
        let count = raw_divide(len, size);
        let remainder: &[T] = slice_part(self, count * size, raw_remainder(len, size));
        ChunksExact { slice: self, size, count, remainder }
    }
    fn chunks_exact_mut(&mut self, size: usize) -> ChunksExact<T, &mut [T]> { relabel(self.chunks_exact(size)) }
    fn windows(&self, size: usize) -> Windows<T> { Windows { slice: self, size: piece_size(size) } }
    fn array_windows<const N: usize>(&self) -> ArrayWindows<T, N> { ArrayWindows(self.windows(N)) }

    fn swap(&mut self, a: usize, b: usize) { swap(&mut self[a], &mut self[b]); }
    fn fill(&mut self, value: T) {
        counted_loop(slice_len(self), |index: usize| {
            // The last element gets the original.
            if clones_by_copy::<T>() || index + 1 == slice_len(self) {
                *slice_element(self, index) = value;
            } else {
                <T as Clone>::clone_from(slice_element(self, index), &value);
            }
        });
    }
    fn fill_with<F: FnMut() -> T>(&mut self, mut f: F) {
        counted_loop(slice_len(self), |index: usize| *slice_element(self, index) = f());
    }
    fn copy_from_slice(&mut self, source: &[T]) {
        counted_loop(equal_len(self, source), |index: usize| {
            *slice_element(self, index) = read(slice_element(source, index));
        });
    }
    fn clone_from_slice(&mut self, source: &[T]) {
        counted_loop(equal_len(self, source), |index: usize| {
            let (to, from) = (slice_element(self, index), slice_element(source, index));
            if clones_by_copy::<T>() { *to = read(from) } else { <T as Clone>::clone_from(to, from) }
        });
    }
    // It copies from the end if the destination lies further on, so that nothing is overwritten before it is read.
    fn copy_within<I: SliceIndex<T, Output = [T]>>(&mut self, source: I, start: usize) {
        let downwards = start <= source.__start();
        let from: &[T] = &self[source];
        let (len, tail) = (slice_len(from), slice_range(self, start, slice_len(self)));
        let to = slice_range(tail, 0, len);
        counted_loop(len, |offset: usize| {
            let index = select(downwards, offset, len - 1 - offset);
            *slice_element(to, index) = read(slice_element(from, index));
        });
    }
    fn swap_with_slice(&mut self, other: &mut [T]) {
        counted_loop(equal_len(self, other), |index: usize| {
            swap(slice_element(self, index), slice_element(other, index));
        });
    }
    fn reverse(&mut self) {
        let len = slice_len(self);
        counted_loop(len / 2, |index: usize| swap(slice_element(self, index), slice_element(self, len - 1 - index)));
    }
    fn rotate_left(&mut self, count: usize) {
        let (front, back) = self.split_at(count);
        front.reverse();
        back.reverse();
        self.reverse();
    }
    fn rotate_right(&mut self, count: usize) {
        assert!(count <= slice_len(self), "cannot rotate {} elements by {}", slice_len(self), count);
        self.rotate_left(slice_len(self).saturating_sub(count));
    }

    fn contains(&self, wanted: &T) -> bool { self.iter().any(|item: &T| *item == *wanted) }
    fn starts_with(&self, start: &[T]) -> bool {
        slice_len(start) <= slice_len(self) && slices_equal(start, slice_part(self, 0, slice_len(start)))
    }
    fn ends_with(&self, end: &[T]) -> bool {
        let (len, wanted) = (slice_len(self), slice_len(end));
        wanted <= len && slices_equal(end, slice_part(self, len - wanted, wanted))
    }
    fn binary_search(&self, wanted: &T) -> Result<usize, usize> {
        self.binary_search_by(|item: &T| total_order(item, wanted))
    }
    fn binary_search_by_key<K, F: FnMut(&T) -> K>(&self, wanted: &K, mut key: F) -> Result<usize, usize> {
        self.binary_search_by(|item: &T| total_order(&key(item), wanted))
    }
    // The position stays within `size` of `base`, and each iteration halves `size`, rounding up.
    fn binary_search_by<F: FnMut(&T) -> Ordering>(&self, mut order: F) -> Result<usize, usize> {
        let (mut base, mut size) = (0usize, slice_len(self));
        if size == 0 {
            return Err(0);
        }
        counted_loop((usize::BITS - (size - 1).leading_zeros()) as usize, |_: usize| {
            let middle = base + size / 2;
            base = select(order(slice_element(self, middle)).is_gt(), base, middle);
            size -= size / 2;
        });
        let last = order(slice_element(self, base));
        if last.is_eq() { Ok(base) } else { Err(base + last.is_lt() as usize) }
    }
    fn partition_point<P: FnMut(&T) -> bool>(&self, mut before: P) -> usize {
        match self.binary_search_by(|item: &T| select(before(item), Ordering::Less, Ordering::Greater)) {
            Ok(index) => index,
            Err(index) => index,
        }
    }
}

impl<T, const N: usize> [[T; N]] {
    fn as_flattened(&self) -> &[T] { slice_cast::<[T; N], T>(self, slice_len(self) * N) }
    fn as_flattened_mut(&mut self) -> &mut [T] { self.as_flattened() }
}

// The common length of two slices. After the panic it is the shorter one, so that no access goes out of bounds.
fn equal_len<T>(a: &[T], b: &[T]) -> usize {
    let (to, from) = (slice_len(a), slice_len(b));
    assert!(to == from, "source slice length ({}) does not match destination slice length ({})", from, to);
    raw_min(to, from)
}

fn piece_size(size: usize) -> usize {
    assert!(size != 0, "the size of a chunk or a window must not be zero");
    raw_max(size, 1)
}

impl<T, const N: usize> [T; N] {
    fn map<F: FnMut(T) -> U, U>(self, mut f: F) -> [U; N] { array_from_fn(|index: usize| f(self[index])) }
    fn each_ref(&self) -> [&T; N] { array_from_fn(|index: usize| &self[index]) }
    fn each_mut(&mut self) -> [&mut T; N] { array_from_fn(|index: usize| &mut self[index]) }
    fn as_slice(&self) -> &[T] { self }
    fn as_mut_slice(&mut self) -> &mut [T] { self }
}

#[rust(core::array::from_fn)]
fn from_fn<T, const N: usize, F: FnMut(usize) -> T>(element: F) -> [T; N] { array_from_fn(element) }

// Indices

// `slice[range]`, with the operands in the order that Rust evaluates them.
trait SlicePart<R> {
    fn __part(&self, range: R) -> &mut Self;
}
impl<T> SlicePart<Range<usize>> for [T] {
    fn __part(&self, range: Range<usize>) -> &mut [T] { slice_range(self, range.start, range.end) }
}
impl<T> SlicePart<RangeFrom<usize>> for [T] {
    fn __part(&self, range: RangeFrom<usize>) -> &mut [T] { slice_range(self, range.start, slice_len(self)) }
}
impl<T> SlicePart<RangeTo<usize>> for [T] {
    fn __part(&self, range: RangeTo<usize>) -> &mut [T] { slice_range(self, 0, range.end) }
}
impl<T> SlicePart<RangeFull> for [T] {
    fn __part(&self, range: RangeFull) -> &mut [T] { self }
}
impl<T> SlicePart<RangeInclusive<usize>> for [T] {
    fn __part(&self, range: RangeInclusive<usize>) -> &mut [T] {
        slice_range(self, range.start + range.exhausted as usize, after(range.end))
    }
}
impl<T> SlicePart<RangeToInclusive<usize>> for [T] {
    fn __part(&self, range: RangeToInclusive<usize>) -> &mut [T] { slice_range(self, 0, after(range.end)) }
}

trait SliceIndex<T> {
    type Output;
    fn __get(self, slice: &[T]) -> Option<&mut Self::Output>;
    fn __trusted(self, slice: &[T]) -> &mut Self::Output;
}

fn part_if_inside<T>(slice: &[T], start: usize, end: usize) -> Option<&mut [T]> {
    if start <= end && end <= slice_len(slice) { Some(slice_part(slice, start, end - start)) } else { None }
}

// One past an inclusive end. It saturates, and no slice is that long.
fn after(last: usize) -> usize { raw_min(last, usize::MAX - 1) + 1 }

impl<T> SliceIndex<T> for usize {
    type Output = T;
    fn __get(self, slice: &[T]) -> Option<&mut T> {
        if self < slice_len(slice) { Some(slice_element(slice, self)) } else { None }
    }
    fn __trusted(self, slice: &[T]) -> &mut T { slice_element_trusted(slice, self) }
}
impl<T> SliceIndex<T> for Range<usize> {
    type Output = [T];
    fn __get(self, slice: &[T]) -> Option<&mut [T]> { part_if_inside(slice, self.start, self.end) }
    fn __trusted(self, slice: &[T]) -> &mut [T] { slice_range_trusted(slice, self.start, self.end) }
}
impl<T> SliceIndex<T> for RangeFrom<usize> {
    type Output = [T];
    fn __get(self, slice: &[T]) -> Option<&mut [T]> { part_if_inside(slice, self.start, slice_len(slice)) }
    fn __trusted(self, slice: &[T]) -> &mut [T] { slice_range_trusted(slice, self.start, slice_len(slice)) }
}
impl<T> SliceIndex<T> for RangeTo<usize> {
    type Output = [T];
    fn __get(self, slice: &[T]) -> Option<&mut [T]> { part_if_inside(slice, 0, self.end) }
    fn __trusted(self, slice: &[T]) -> &mut [T] { slice_range_trusted(slice, 0, self.end) }
}
impl<T> SliceIndex<T> for RangeFull {
    type Output = [T];
    fn __get(self, slice: &[T]) -> Option<&mut [T]> { Some(slice) }
    fn __trusted(self, slice: &[T]) -> &mut [T] { slice }
}
impl<T> SliceIndex<T> for RangeInclusive<usize> {
    type Output = [T];
    fn __get(self, slice: &[T]) -> Option<&mut [T]> {
        part_if_inside(slice, self.start + self.exhausted as usize, after(self.end))
    }
    fn __trusted(self, slice: &[T]) -> &mut [T] {
        slice_range_trusted(slice, self.start + self.exhausted as usize, after(self.end))
    }
}
impl<T> SliceIndex<T> for RangeToInclusive<usize> {
    type Output = [T];
    fn __get(self, slice: &[T]) -> Option<&mut [T]> { part_if_inside(slice, 0, after(self.end)) }
    fn __trusted(self, slice: &[T]) -> &mut [T] { slice_range_trusted(slice, 0, after(self.end)) }
}

impl Range<usize> {
    fn __start(&self) -> usize { self.start }
}
impl RangeInclusive<usize> {
    fn __start(&self) -> usize { self.start }
}
impl RangeFrom<usize> {
    fn __start(&self) -> usize { self.start }
}
impl RangeTo<usize> {
    fn __start(&self) -> usize { 0 }
}
impl RangeToInclusive<usize> {
    fn __start(&self) -> usize { 0 }
}
impl RangeFull {
    fn __start(&self) -> usize { 0 }
}
