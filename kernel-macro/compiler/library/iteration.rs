// The loops behind iterators, and the properties by which an iterator chooses among them.
//
// A closure with effects, a borrowed iterator or a user's override shows which methods an adaptor calls on its source,
// and how often. So each adaptor makes the calls that `core`'s does, unless the properties in its `__IS` show that a
// counted loop cannot be told from them. Three private methods stand for those that `core` keeps unstable:
// `__search` for `try_fold`, `__advance` for `advance_by`, and `__at` for `__iterator_get_unchecked`.
//
// Names that start with `__` cannot meet a user's. A user's type may have inherent methods with the traits' other
// names, so calls of those go by path. So do calls where method lookup would confuse `I` with `&mut I`.

// A `for` loop may run as one `__search`. That inlines its closure once, and a `break` may leave it half done.
#[flags] const SEARCHES: u32 = 1u32;
// Every method has the effects of `__search` over the same items, and none after the end. It implies `SEARCHES`.
#[flags] const PLAIN: u32 = 2u32;
// `__at` for each position below `__left` has the effects of `next`. It implies `PLAIN`.
#[flags] const COUNTED: u32 = 4u32;
// `__at` from the last position down has the effects of `next_back`. It implies `COUNTED`.
#[flags] const MIRRORS: u32 = 8u32;
// Making an item has no effect, so items may be passed over. It implies `MIRRORS`.
#[flags] const PURE: u32 = 16u32;

// The marker traits on which `core` specialises. `TrustedLen`: `__left` is exact, or `usize::MAX` if there is no end.
#[flags] const TRUSTED_LEN: u32 = 32u32;
// `TrustedRandomAccessNoCoerce`: `Zip::fold` goes by `__at`.
#[flags] const INDEXED: u32 = 64u32;
// `TrustedRandomAccess`: `Take::fold` and all of `Zip` go by `__at`. It implies the last two.
#[flags] const RANDOM_ACCESS: u32 = 128u32;
// `FusedIterator`: `Flatten` asks it again after its end.
#[flags] const FUSED: u32 = 256u32;
// `OneShot`: it has at most one item, so `Flatten` does not keep it.
#[flags] const ONE_SHOT: u32 = 512u32;

#[flags] const PURE_SOURCE: u32 = SEARCHES | PLAIN | COUNTED | MIRRORS | PURE | TRUSTED_LEN | FUSED;
#[flags] const RANDOM_ACCESS_SOURCE: u32 = PURE_SOURCE | INDEXED | RANDOM_ACCESS;
#[flags] const ENDLESS_SOURCE: u32 = SEARCHES | TRUSTED_LEN | FUSED;

fn drive_uncounted<I: Iterator, F: FnMut(I::Item)>(mut iterator: I, mut body: F) {
    if I::__IS & SEARCHES != 0 {
        I::__search(&mut iterator, |item: I::Item| {
            body(item);
            false
        });
    } else {
        while let Some(item) = <I as Iterator>::next(&mut iterator) {
            body(item);
        }
    }
}

fn next_counted<I: Iterator>(iterator: &mut I) -> Option<I::Item> {
    let mut first: Option<I::Item> = None;
    if I::__left(iterator) > 0 {
        first = Some(I::__at(iterator, 0));
        I::__drop_front(iterator, 1);
    }
    first
}

fn next_back_counted<I: Iterator>(iterator: &mut I) -> Option<I::Item> {
    let remaining = I::__left(iterator);
    if remaining == 0 {
        return None;
    }
    let item = I::__at(iterator, remaining - 1);
    I::__drop_back(iterator, 1);
    Some(item)
}

fn next_by_search<I: Iterator>(iterator: &mut I) -> Option<I::Item> {
    let mut first: Option<I::Item> = None;
    I::__search(iterator, |item: I::Item| {
        first = Some(item);
        true
    });
    first
}

fn nth_pure<I: Iterator>(iterator: &mut I, position: usize) -> Option<I::Item> {
    I::__drop_front(iterator, raw_min(position, I::__left(iterator)));
    next_counted(iterator)
}

fn nth_back_pure<I: Iterator>(iterator: &mut I, position: usize) -> Option<I::Item> {
    I::__drop_back(iterator, raw_min(position, I::__left(iterator)));
    next_back_counted(iterator)
}

fn search_counted<I: Iterator, S: FnMut(I::Item) -> bool>(iterator: &mut I, mut stop: S) -> bool {
    let remaining = I::__left(iterator);
    let (mut taken, mut found) = (remaining, false);
    for offset in 0..remaining {
        if stop(I::__at(iterator, offset)) {
            taken = offset + 1;
            found = true;
            break;
        }
    }
    I::__drop_front(iterator, taken);
    found
}

// Passes what `next` gives to `stop`, until that accepts an item or there are no more.
fn search_with<T, N: FnMut() -> Option<T>, S: FnMut(T) -> bool>(mut next: N, mut stop: S) -> bool {
    while let Some(item) = next() {
        if stop(item) {
            return true;
        }
    }
    false
}

fn fold_counted<I: Iterator, B, F: FnMut(B, I::Item) -> B>(mut iterator: I, mut state: B, mut f: F) -> B {
    counted_loop(I::__left(&iterator), |offset: usize| state = f(state, I::__at(&mut iterator, offset)));
    state
}

fn fold_by_next<I: Iterator, B, F: FnMut(B, I::Item) -> B>(iterator: I, mut state: B, mut f: F) -> B {
    I::__drive(iterator, |item: I::Item| state = f(state, item));
    state
}

fn fold_by_search<I: Iterator, B, F: FnMut(B, I::Item) -> B>(mut iterator: I, mut state: B, mut f: F) -> B {
    I::__search(&mut iterator, |item: I::Item| {
        state = f(state, item);
        false
    });
    state
}

fn rfold_by_search<I: Iterator, B, F: FnMut(B, I::Item) -> B>(mut iterator: I, mut state: B, mut f: F) -> B {
    <I as DoubleEndedIterator>::__search_back(&mut iterator, |item: I::Item| {
        state = f(state, item);
        false
    });
    state
}

// `core` compares no items of iterators whose trusted lengths differ.
fn have_different_lengths<A: Iterator, B: Iterator>(a: &A, b: &B) -> bool {
    A::__IS & B::__IS & TRUSTED_LEN != 0 && A::__left(a) != B::__left(b)
}
