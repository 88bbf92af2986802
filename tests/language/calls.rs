//! The library calls the user's code as `core` does: the same methods, as often, and in the same order.

use crate::differential::{Record, Recorded};
use core::cmp::{Ordering, Reverse};
use kernel_core::prelude::*;
use kernel_workspace::devices;
use probes::*;

agree!(integers: total_and_partial_orders overridden_operators wide_discriminants clones short_sorts long_sorts
    zips borrowed_sources overridden_forward overridden_backward sources_that_resume repeats ranges_past_their_ends);

#[device]
mod probes {
    use core::cmp::Ordering;

    /// Its three orders and two equalities all differ, so a result shows which was called.
    #[derive(Clone, Copy)]
    pub struct Fickle(pub u32);

    impl PartialEq for Fickle {
        fn eq(&self, other: &Self) -> bool {
            self.0 % 2 == other.0 % 2
        }
        fn ne(&self, other: &Self) -> bool {
            self.0 % 3 < other.0 % 3
        }
    }
    impl Eq for Fickle {}
    #[expect(clippy::non_canonical_partial_ord_impl, reason = "it shows which method is called")]
    impl PartialOrd for Fickle {
        fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
            (self.0 % 7 != 6).then(|| (self.0 % 4).cmp(&(other.0 % 4)))
        }
        fn lt(&self, other: &Self) -> bool {
            self.0 % 5 < other.0 % 5
        }
        fn ge(&self, other: &Self) -> bool {
            self.0 % 9 >= other.0 % 9
        }
    }
    impl Ord for Fickle {
        fn cmp(&self, other: &Self) -> Ordering {
            (other.0 % 3).cmp(&(self.0 % 3))
        }
    }
    impl PartialEq<u32> for Fickle {
        fn eq(&self, other: &u32) -> bool {
            self.0 == *other
        }
    }
    impl PartialEq<&u32> for Fickle {
        fn eq(&self, other: &&u32) -> bool {
            self.0 > **other
        }
    }

    #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
    pub struct Derived(pub Fickle, pub u8);

    #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
    #[repr(u32)]
    pub enum Unsigned {
        High = 0xffff_fff0,
        Higher,
        Low = 2,
    }

    #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
    #[repr(i64)]
    pub enum Wide {
        Huge = 1 << 40,
        Least = -1 << 50,
        Small = 1,
    }

    /// Counts the `clone`s in its history by ones, and the `clone_from`s by sixteens.
    #[derive(Copy)]
    pub struct Lineage(pub u32);

    #[expect(clippy::non_canonical_clone_impl, reason = "it shows which method is called")]
    impl Clone for Lineage {
        fn clone(&self) -> Self {
            Self(self.0 + 1)
        }
        fn clone_from(&mut self, source: &Self) {
            self.0 = source.0 + 16;
        }
    }

    #[derive(Clone)]
    pub struct ClonedByField(pub Lineage);

    #[derive(Clone, Copy)]
    pub struct ClonedByCopy(pub Lineage);

    /// A range that notes which of its methods are called, and with what.
    pub struct Spy<'a>(pub core::ops::Range<u32>, pub &'a mut u32);

    impl Spy<'_> {
        fn note(&mut self, call: usize) {
            *self.1 = *self.1 * 31 + call as u32;
        }
    }
    impl Iterator for Spy<'_> {
        type Item = u32;
        fn next(&mut self) -> Option<u32> {
            self.note(1);
            self.0.next()
        }
        fn size_hint(&self) -> (usize, Option<usize>) {
            (self.0.len(), Some(self.0.len()))
        }
        fn nth(&mut self, position: usize) -> Option<u32> {
            self.note(100 + position);
            self.0.nth(position)
        }
        fn count(mut self) -> usize {
            self.note(2);
            self.0.count()
        }
        fn last(mut self) -> Option<u32> {
            self.note(3);
            self.0.last()
        }
        fn fold<B, F: FnMut(B, u32) -> B>(mut self, initial: B, f: F) -> B {
            self.note(4);
            self.0.fold(initial, f)
        }
        fn find<P: FnMut(&u32) -> bool>(&mut self, accept: P) -> Option<u32> {
            self.note(5);
            self.0.find(accept)
        }
        fn find_map<B, F: FnMut(u32) -> Option<B>>(&mut self, f: F) -> Option<B> {
            self.note(6);
            self.0.find_map(f)
        }
    }
    impl DoubleEndedIterator for Spy<'_> {
        fn next_back(&mut self) -> Option<u32> {
            self.note(7);
            self.0.next_back()
        }
        fn nth_back(&mut self, position: usize) -> Option<u32> {
            self.note(200 + position);
            self.0.nth_back(position)
        }
        fn rfold<B, F: FnMut(B, u32) -> B>(mut self, initial: B, f: F) -> B {
            self.note(8);
            self.0.rfold(initial, f)
        }
        fn rfind<P: FnMut(&u32) -> bool>(&mut self, accept: P) -> Option<u32> {
            self.note(9);
            self.0.rfind(accept)
        }
    }
    impl ExactSizeIterator for Spy<'_> {}

    pub fn noted(log: &mut u32, item: u32) -> u32 {
        *log = *log * 31 + item + 1;
        item
    }
}

#[device]
fn by_loop<T: Recorded>(items: impl Iterator<Item = T>) -> u32 {
    let mut trace = 1;
    for item in items {
        trace = trace * 31 + item.bits();
    }
    trace
}

#[device]
fn by_fold<T: Recorded>(items: impl Iterator<Item = T>) -> u32 {
    items.fold(1, |trace, item| trace * 31 + item.bits())
}

#[device]
fn total_and_partial_orders(a: u32, b: u32, out: &mut Record) {
    let (x, y, p, q) = (Fickle(a), Fickle(b), a as u8 >> 6, b as u8 >> 6);
    out.put([(x, p).cmp(&(y, q)), Derived(x, p).cmp(&Derived(y, q)), [x, y].cmp(&[y, y]), Some(x).cmp(&Some(y))]);
    out.put([(x, p).partial_cmp(&(y, q)), Derived(x, p).partial_cmp(&Derived(y, q)), [x, y].partial_cmp(&[y, y])]);
    out.put([[x, y][..].cmp(&[y][..]), Reverse(x).cmp(&Reverse(y)), Ok::<_, u8>(x).cmp(&Ok(y))]);
    out.put([(x, 0u8), (y, 1), (Fickle(a ^ b), 2)].into_iter().max().map(|(_, position)| position));
}

#[device]
fn overridden_operators(a: u32, b: u32, out: &mut Record) {
    let (x, y) = (Fickle(a), Fickle(b));
    out.put([(1u8, x) < (1, y), (x, 1u8) < (y, 1), (1u8, x) >= (1, y), (x, (y, x)) < (x, (y, y)), (x,) <= (y,)]);
    out.put([Derived(x, 1) < Derived(y, 1), Some(x) < Some(y), [x] < [y], Reverse(x) < Reverse(y), &x >= &y]);
    out.put([(x, 1u8) == (y, 1), (x, 1u8) != (y, 1), Derived(x, 1) != Derived(y, 1), Some(x) != Some(y)]);
    out.put([[x, y] == [y, y], [x][..] != [y][..], [x, y].starts_with(&[y]), [x, y].ends_with(&[x]), [x].contains(&y)]);
    out.put([x == b, x == &b, &x == &b, (x..y).contains(&Fickle(3)), [x, y].is_sorted(), [x].into_iter().eq([y])]);
    out.put([x.max(y).0, x.min(y).0, (1u8, x).max((1, y)).1.0]);
}

#[device]
fn wide_discriminants(a: u32, b: u32, out: &mut Record) {
    let (i, j) = (a as usize % 3, b as usize % 3);
    let (unsigned, wide) = ([Unsigned::High, Unsigned::Higher, Unsigned::Low], [Wide::Huge, Wide::Least, Wide::Small]);
    out.put([unsigned[i].cmp(&unsigned[j]), wide[i].cmp(&wide[j])]);
    out.put([unsigned[i] < unsigned[j], wide[i] >= wide[j]]);
    out.put((unsigned[i].max(unsigned[j]) as u32, wide[i].min(wide[j]) as i64));
}

#[device]
fn clones(a: u32, b: u32, out: &mut Record) {
    let item = Lineage(a);
    out.put([ClonedByField(item).clone().0.0, ClonedByCopy(item).clone().0.0, [item].clone()[0].0]);
    out.put([(item, 1u8).clone().0.0, Some(item).clone().unwrap().0, Reverse(item).clone().0.0]);
    let mut items = [Lineage(0); 3];
    items[b as usize % 4..].fill(item);
    out.put(items.map(|item| item.0));
    let source = items;
    items[1..].clone_from_slice(&source[..2]);
    out.put(items.map(|item| item.0));
    items.clone_from(&source);
    out.put(items.map(|item| item.0));
    let (mut maybe, mut result) = ((b > 5).then_some(item), if b > 5 { Ok(item) } else { Err(item) });
    maybe.clone_from(&Some(item));
    result.clone_from(&Err(item));
    out.put((maybe.map(|item| item.0), result.err().map(|item| item.0)));
}

#[device]
fn short_sorts(a: u32, b: u32, out: &mut Record) {
    let (values, len, mut log) = ([a, b, a ^ b, 3, a / 3, 8], b as usize % 7, 0);
    let mut sorted = values;
    sorted[..len].sort_by(|x, y| noted(&mut log, *x).cmp(&noted(&mut log, *y)));
    out.put((sorted, log));
    sorted = values;
    sorted.sort_unstable_by_key(|x| noted(&mut log, *x) % 3);
    out.put((sorted, log));
    let mut fickle = values.map(Fickle);
    fickle.sort();
    out.put(fickle.map(|item| item.0));
    let mut floats = values.map(|x| if x % 4 == 0 { f32::NAN } else { (x % 16) as f32 });
    floats.sort_by(|x, y| x.partial_cmp(y).unwrap_or(Ordering::Equal));
    out.put(floats);
}

#[device]
fn long_sorts(a: u32, b: u32, out: &mut Record) {
    let mut values: [u32; 30] = core::array::from_fn(|i| (a + i as u32 * b) * 0x9e37_79b9 >> 27);
    let len = 18 + b as usize % 13;
    values[..len].sort_by_key(|x| x % 4);
    out.put(values);
    values[..len].sort_unstable_by(|x, y| y.cmp(x));
    out.put(values);
}

#[kernel(workgroup_size = 1)]
fn sort_in_a_way_that_shows(way: u32, values: &mut [u32]) {
    let mut calls = 0;
    match way {
        0 => values.sort_unstable_by_key(|x| x % 2),
        1 => values.sort_by_key(|x| noted(&mut calls, *x)),
        _ => values.sort_by(|x, y| if (x + 1) % 3 == y % 3 { Ordering::Less } else { Ordering::Greater }),
    }
}

#[test]
fn a_long_sort_panics_if_its_algorithm_could_show() {
    for device in devices() {
        for (way, text) in [(0, "use a stable sort"), (1, "no effects"), (2, "total order")] {
            let sort = |len: u32| {
                let mut values = device.upload(&Vec::from_iter(0..len))?;
                device.dispatch(Grid::workgroups(1), sort_in_a_way_that_shows(way, &mut values))?;
                values.to_vec()
            };
            sort(20).unwrap();
            let error = sort(21).unwrap_err().to_string();
            assert!(error.contains(text), "{error}");
        }
    }
}

#[device]
fn zips(a: u32, b: u32, out: &mut Record) {
    let (m, n, mut log) = (a % 6, b % 6, 0);
    out.put((by_loop((0..m).map(|x| noted(&mut log, x)).zip(0..n)), log));
    out.put((by_loop((0..m).map(|x| noted(&mut log, x)).zip(1..=n)), log));
    out.put((by_fold((0..m).map(|x| noted(&mut log, x)).zip(1..=n)), log));
    out.put((by_fold((0..m).inspect(|&x| _ = noted(&mut log, x)).zip(0..n)), log));
    out.put((by_loop((0..m).map(|x| noted(&mut log, x)).skip(2).zip(0..n)), log));
    out.put((by_loop((0..m).map(|x| noted(&mut log, x)).skip(2).zip(0..n).rev()), log));
    out.put((by_loop((0..n).zip((0..m).map(|x| noted(&mut log, x))).rev()), log));
    out.put((by_loop([a, b, 3].into_iter().map(|x| noted(&mut log, x)).zip(0..n)), log));
    out.put((by_fold([a, b, 3].into_iter().map(|x| noted(&mut log, x)).skip(1).zip(0..n)), log));
    out.put((by_fold((0..m).map(|x| noted(&mut log, x)).skip(3).take(2)), log));
    out.put(((0..m).map(|x| noted(&mut log, x)).eq(0..n), log));
}

#[device]
fn borrowed_sources(a: u32, b: u32, out: &mut Record) {
    let (mut items, n) = (0..a % 32, b % 4);
    out.put((by_fold(items.by_ref().zip(0..n)), items.next()));
    out.put((by_loop(items.by_ref().zip(0..n)), items.next()));
    out.put((by_fold(items.by_ref().zip((0..n).filter(|_| true))), items.next()));
    out.put((by_fold(items.by_ref().zip((0..n).chain(Some(1)))), items.next()));
    out.put((by_fold(items.by_ref().zip([[1u8, 2]].into_iter().flatten())), items.next()));
    out.put((items.by_ref().step_by(3).nth(n as usize), items.next()));
    out.put((items.by_ref().take(3).rev().nth(n as usize), items.len()));
}

#[device]
fn overridden_forward(a: u32, b: u32, out: &mut Record) {
    let (m, n, mut log) = (a % 8, b as usize % 4, 0);
    out.put((by_loop(Spy(0..m, &mut log).skip(n)), log));
    out.put((by_fold(Spy(0..m, &mut log).skip(n)), log));
    out.put((by_loop(Spy(0..m, &mut log).step_by(n + 1)), log));
    out.put((by_fold(Spy(0..m, &mut log).step_by(n + 1)), log));
    out.put((by_loop(Spy(0..m, &mut log).filter(|x| x % 2 == 1)), log));
    out.put((by_loop(Spy(0..m, &mut log).filter_map(|x| x.checked_sub(2))), log));
    out.put((by_fold(Spy(0..m, &mut log).skip_while(|&x| x < 2).enumerate()), log));
    out.put((Spy(0..m, &mut log).take(3).enumerate().nth(n), log));
    out.put((Spy(0..m, &mut log).by_ref().peekable().nth(n), log));
    out.put(((0..2).chain(Spy(0..m, &mut log)).nth(n), log));
    out.put((Spy(0..m, &mut log).skip(n).enumerate().count(), log));
    out.put((Spy(0..m, &mut log).chain(0..n as u32).last(), log));
    out.put((Spy(0..m, &mut log).map(|x| x + 1).sum::<u32>(), log));
    out.put((Spy(0..m, &mut log).max(), log));
    out.put((Some(Spy(0..m, &mut log)).into_iter().flatten().count(), log));
}

#[device]
fn overridden_backward(a: u32, b: u32, out: &mut Record) {
    let (m, n, mut log) = (a % 8, b as usize % 4, 0);
    out.put((by_loop(Spy(0..m, &mut log).take(n).rev()), log));
    out.put((by_fold(Spy(0..m, &mut log).take(n).rev()), log));
    out.put((by_loop(Spy(0..m, &mut log).step_by(n + 1).rev()), log));
    out.put((by_fold(Spy(0..m, &mut log).step_by(n + 1).rev()), log));
    out.put((by_fold(Spy(0..m, &mut log).enumerate().rev()), log));
    out.put((by_loop(Spy(0..m, &mut log).filter(|x| x % 2 == 1).rev()), log));
    out.put((Spy(0..m, &mut log).skip(2).rev().nth(n), log));
    out.put((Spy(0..m, &mut log).take(2).nth_back(n), log));
    out.put((Spy(0..m, &mut log).rev().find(|&x| x < 2), log));
    out.put((Spy(0..m, &mut log).rposition(|x| x < 2), log));
}

#[device]
fn poll<T: Recorded>(mut items: impl Iterator<Item = T>, position: usize) -> u32 {
    let mut trace = items.by_ref().count() as u32;
    for _ in 0..3 {
        trace = (trace * 31 + items.next().bits()) * 31 + items.nth(position).bits();
    }
    trace
}

#[device]
fn sources_that_resume(a: u32, b: u32, out: &mut Record) {
    let (gaps, n) = ((0..20u32).map_while(move |i| (a >> i & 3 != 0).then_some(i)), b as usize % 3);
    out.put([poll(gaps.clone().flat_map(|x| [x, 1]), n), poll(gaps.clone().chain(gaps.clone()), n)]);
    out.put([poll(gaps.clone().take(9), n), poll(gaps.clone().skip(2), n), poll(gaps.clone().step_by(2), n)]);
    out.put([poll(gaps.clone().enumerate(), n), poll(gaps.clone().peekable(), n), poll(gaps.zip(0..9), n)]);
}

#[device]
fn repeats(a: u32, b: u32, out: &mut Record) {
    use core::iter::{repeat, repeat_n};
    let (item, n) = (Lineage(a), b as usize % 4);
    out.put([by_loop(repeat_n(item, n).map(|item| item.0)), by_loop(repeat(item).take(n).map(|item| item.0))]);
    out.put([repeat_n(item, n).last().map(|item| item.0), repeat_n(item, 3).nth(n).map(|item| item.0)]);
    out.put(by_fold([item].into_iter().cycle().take(n).map(|item| item.0)));
    out.put(by_loop((a as u64..).step_by(1 << 30).take(n)));
}

#[device]
fn ranges_past_their_ends(a: u32, b: u32, out: &mut Record) {
    let (mut forward, mut backward, mut inclusive) = (a % 8..b % 8, a % 8..b % 8, a % 8..=b % 8);
    out.put([forward.nth(2), backward.nth_back(2), inclusive.nth(2)]);
    out.put([forward.start, forward.end, backward.start, backward.end, *inclusive.start(), *inclusive.end()]);
}
