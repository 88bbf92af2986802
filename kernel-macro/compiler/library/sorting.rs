// Sorting slices, and testing whether they are sorted.

// Up to this length `core` uses an insertion sort, and these sorts make the same comparisons.
const MAX_INSERTION_SORT: usize = 20;
// Below this length `core`'s `is_sorted` stops at the first pair that is out of order.
const SORTED_TEST_BLOCK: usize = 33;

// Nothing can tell how integers were sorted, so they need no branches.
impl<T: Int> [T] {
    fn sort(&mut self) { insertion_sort(self, false, |a: &T, b: &T| *a < *b); }
    fn sort_unstable(&mut self) { self.sort(); }
}

impl<T> [T] {
    fn sort(&mut self) { sort_with(self, true, |a: &T, b: &T| *a < *b); }
    fn sort_by<F: FnMut(&T, &T) -> Ordering>(&mut self, mut order: F) {
        sort_with(self, true, |a: &T, b: &T| order(a, b).is_lt());
    }
    fn sort_by_key<K, F: FnMut(&T) -> K>(&mut self, mut key: F) {
        sort_with(self, true, |a: &T, b: &T| key(a) < key(b));
    }
    fn is_sorted(&self) -> bool {
        assert!(
            !has_effects(|| self[0] <= self[1]) || slice_len(self) < SORTED_TEST_BLOCK,
            "in a kernel, `is_sorted` on more than 32 elements needs a comparison that has no effects"
        );
        self.windows(2).all(|pair: &[T]| pair[0] <= pair[1])
    }
    fn sort_unstable(&mut self) { sort_with(self, false, |a: &T, b: &T| *a < *b); }
    fn sort_unstable_by<F: FnMut(&T, &T) -> Ordering>(&mut self, mut order: F) {
        sort_with(self, false, |a: &T, b: &T| order(a, b).is_lt());
    }
    fn sort_unstable_by_key<K, F: FnMut(&T) -> K>(&mut self, mut key: F) {
        sort_with(self, false, |a: &T, b: &T| key(a) < key(b));
    }
}

// Its loops are counted and never left early, so on a small array it unrolls to a sorting network in registers.
// With `stops`, an element that has found its place is compared no more.
fn insertion_sort<T, F: FnMut(&T, &T) -> bool>(slice: &mut [T], stops: bool, mut is_less: F) {
    counted_loop(slice_len(slice), |sorted: usize| {
        let mut is_moving = true;
        counted_loop(sorted, |step: usize| {
            let (left, right) = (slice_element(slice, sorted - step - 1), slice_element(slice, sorted - step));
            is_moving = (!stops || is_moving) && is_less(right, left);
            if is_moving {
                swap(left, right);
            }
        });
    });
}

// On a longer slice `core` uses recursive algorithms, so this panics if the choice of algorithm could show.
fn sort_with<T, F: FnMut(&T, &T) -> bool>(slice: &mut [T], is_stable: bool, mut is_less: F) {
    if is_zero_sized::<T>() {
        return;
    }
    insertion_sort(slice, true, &mut is_less);
    if slice_len(slice) <= MAX_INSERTION_SORT {
        return;
    }
    if has_effects(|| is_less(&slice[0], &slice[1])) {
        panic!("in a kernel, sorting more than 20 elements needs a comparison that has no effects");
    } else {
        require_one_sorted_order(slice, is_stable, &mut is_less);
    }
}

// In a total order, one element is less than a later one exactly if some pair of neighbours between them rises.
fn require_one_sorted_order<T, F: FnMut(&T, &T) -> bool>(sorted: &[T], is_stable: bool, mut is_less: F) {
    let (mut is_total, mut has_distinct_ties) = (true, false);
    counted_loop(slice_len(sorted), |last: usize| {
        let (later, mut has_risen): (&T, bool) = (slice_element(sorted, last), false);
        counted_loop(last, |step: usize| {
            let (left, right) = (slice_element(sorted, last - step - 1), slice_element(sorted, last - step));
            let rises = is_less(left, right);
            has_risen |= rises;
            is_total &= (is_less(left, later) == has_risen) & !is_less(later, left);
            if !is_stable {
                has_distinct_ties |= !rises & !have_same_bits::<T>(left, right);
            }
        });
    });
    assert!(is_total, "user-provided comparison function does not correctly implement a total order");
    assert!(
        !has_distinct_ties,
        "an unstable sort of more than 20 elements may put equal ones in another order than the host: use a stable sort"
    );
}
