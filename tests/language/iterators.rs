//! Iterators: the items that they give, the effects that they have, and the state that they are left in.

use crate::differential::{Record, Recorded};
use kernel_core::prelude::*;

agree!(integers: ranges ranges_at_the_limits adaptors open_ended_adaptors consumers searches both_ends effects
    resuming own_iterator generators);

/// A hash that depends on every item, and on their order.
#[device]
fn trace<I: IntoIterator>(items: I) -> u32
where
    I::Item: Recorded,
{
    let mut trace = 1u32;
    for item in items {
        trace = trace * 31 + item.bits();
    }
    trace
}

#[device]
fn ranges(a: u32, b: u32, out: &mut Record) {
    let (start, end, step) = ((a % 16) as i32 - 8, (b % 16) as i32 - 5, (a / 16 % 4 + 1) as usize);
    out.put([trace(start..end), trace(start..=end), trace((start..end).rev()), trace((start..=end).rev())]);
    out.put([trace((start..end).step_by(step)), trace((start..=end).step_by(step))]);
    out.put([trace((start..end).step_by(step).rev()), trace((start..=end).rev().step_by(step))]);
    out.put([trace((start..).take(3)), trace((start..).step_by(step).take_while(|&n| n < end))]);
    out.put([(start..end).len(), (start..=end).count(), (start..end).step_by(step).len()]);
    out.put([(start..end).contains(&2), (start..=end).contains(&2), (..end).contains(&2), (start..).contains(&2)]);
    out.put([(start..end).is_empty(), (start..=end).is_empty(), (start..end) == (0..3)]);
}

#[device]
fn ranges_at_the_limits(a: u32, b: u32, out: &mut Record) {
    out.put([trace(a as u8..=b as u8), trace(a as i8..b as i8), trace((a as i8..=b as i8).rev().step_by(50))]);
    out.put([trace(u32::MAX - a % 4..=u32::MAX), trace((i32::MIN..=i32::MIN + (a % 4) as i32).rev())]);
    out.put([trace((a..b).step_by(1 << 30)), trace((a as i32..b as i32).rev().step_by(0xc000_0000))]);
    out.put([trace(u64::MAX - (a % 4) as u64..=u64::MAX), trace(-2..(b % 4) as i64), trace(a as u64 + 9..3)]);
    out.put(((a..b).nth(5), (a..b).last()));
}

#[device]
fn adaptors(a: u32, b: u32, out: &mut Record) {
    let values = [a, b, a ^ b, 3, a / 3, 8, b / 5];
    let (part, n) = (&values[..a as usize % 8], b as usize % 9);
    out.put([trace(part), trace(values), trace(part.iter().rev()), trace(part.iter().copied().enumerate())]);
    out.put([trace(part.iter().skip(n)), trace(part.iter().take(n)), trace(part.iter().step_by(n + 1))]);
    out.put([trace(part.iter().zip(&values[2..])), trace(part.iter().zip(0..n).rev())]);
    out.put([trace(part.iter().enumerate().skip(1).rev()), trace(part.iter().rev().enumerate().take(n).rev())]);
    out.put([trace(part.iter().cloned().map(|x| x as u8).rev()), trace(core::iter::zip(values, part))]);
    out.put(trace(part.iter().filter(|&&x| x % 2 == 0).enumerate().skip(1).step_by(2).take(n)));
    let mut copy = values;
    for (i, (to, from)) in copy.iter_mut().rev().zip(part).enumerate() {
        *to += from * i as u32;
    }
    copy.iter_mut().step_by(2).for_each(|x| *x = !*x);
    for x in &mut copy {
        *x >>= 1;
    }
    out.put(copy);
}

#[device]
fn open_ended_adaptors(a: u32, b: u32, out: &mut Record) {
    let values = [a, b, a ^ b, 3, a / 3, 8, b / 5];
    let part = &values[..a as usize % 8];
    out.put([trace(part.iter().filter_map(|x| x.checked_sub(b))), trace(part.iter().filter(|x| **x > 3).rev())]);
    out.put([trace(part.iter().take_while(|x| **x != 3)), trace(part.iter().skip_while(|x| **x != 3))]);
    out.put([trace((0..a % 3).chain(5..b % 8)), trace(part.iter().copied().chain(core::iter::once(9)).rev())]);
    out.put([trace((0..a % 4).flat_map(|row| row..b % 5)), trace([[a, b], [1, 2]].into_iter().flatten())]);
    out.put([trace((1u8..).zip(part)), trace(part.iter().zip(1u8..))]);
    out.put(trace(part.iter().scan(0u32, |sum, &x| {
        *sum = sum.checked_add(x)?;
        Some(*sum)
    })));
}

/// The closures keep the host from sharing a dependency's instance of `sum`, which would check for overflow.
#[device]
fn consumers(a: u32, b: u32, out: &mut Record) {
    let values = [a, b, a ^ b, 3, a / 3, 8, b / 5];
    let part = &values[..b as usize % 8];
    out.put([
        part.iter().map(|x| x).sum::<u32>(),
        part.iter().map(|x| x).product(),
        part.iter().fold(1, |total, x| total * 3 - x),
    ]);
    out.put([part.iter().map(|&x| (x % 64) as f32).sum::<f32>(), part.iter().map(|&x| (x % 4) as f32).product()]);
    out.put([part.iter().min(), part.iter().max(), part.iter().last()]);
    out.put([part.iter().min_by_key(|x| *x % 3), part.iter().max_by_key(|x| *x % 3)]);
    out.put(part.iter().copied().enumerate().max_by(|p, q| (p.1 % 2).cmp(&(q.1 % 2))));
    out.put(part.iter().map(|&x| x as i8 as f32).min_by(f32::total_cmp));
    out.put([part.iter().copied().reduce(|x, y| x * 5 + y), part.iter().copied().filter(|x| x % 2 == 1).last()]);
    out.put([part.iter().count(), part.iter().filter(|x| **x > 3).count(), part.iter().map(|x| x + 1).skip(2).len()]);
}

#[device]
fn searches(a: u32, b: u32, out: &mut Record) {
    let values = [a, b, a ^ b, 3, a / 3, 8, b / 5];
    let part = &values[..b as usize % 8];
    out.put([part.iter().any(|&x| x == 3), part.iter().all(|&x| x > 2), (0..a % 9).map(|x| x * x).any(|x| x == b)]);
    out.put([part.iter().position(|&x| x < 4), part.iter().rposition(|&x| x < 4)]);
    out.put([part.iter().find(|x| **x % 2 == 0), part.iter().rfind(|x| **x % 2 == 0), part.iter().nth(a as usize % 5)]);
    out.put([part.iter().find_map(|x| x.checked_sub(8)), (0..9).filter(|x| x % 3 != a % 3).nth(b as usize % 8)]);
}

/// Takes items from the end that each bit of `choices` names.
#[device]
fn alternate<I>(mut items: I, choices: u32) -> u32
where
    I: DoubleEndedIterator + ExactSizeIterator,
    I::Item: Recorded,
{
    let mut trace = 1u32;
    for bit in 0..5 + choices % 2 {
        let item = if choices >> bit & 1 == 0 { items.next() } else { items.next_back() };
        trace = (trace * 31 + item.bits()) * 31 + items.len() as u32;
    }
    trace
}

#[device]
fn both_ends(a: u32, b: u32, out: &mut Record) {
    let values = [a, b, a ^ b, 3, a / 3, 8, b / 5];
    let (n, part) = (a as usize % 11, &values[..a as usize % 8]);
    out.put([alternate(2..n, b), alternate(251..=(245 + n) as u8, b), alternate(values.into_iter(), b)]);
    out.put([alternate((0..n).step_by(3), b), alternate((0..n).map(|x| x * 2).step_by(3), b)]);
    out.put([alternate(part.iter().zip(2..7).enumerate(), b), alternate(part.iter().skip(1).take(4).rev(), b)]);
    out.put([alternate((0..n).map(|x| x + 1).skip(2), b), alternate((0..n).map(|x| x + 1).take(4).zip(part), b)]);
    out.put([alternate(part.chunks(2), b), alternate(part.chunks_exact(2), b), alternate(part.windows(3), b)]);
}

#[device]
fn noting(log: &mut u32, end: u32) -> impl DoubleEndedIterator<Item = u32> + ExactSizeIterator {
    (0..end).map(move |n| {
        *log = *log * 11 + n + 1;
        n
    })
}

#[device]
fn effects(a: u32, b: u32, out: &mut Record) {
    let (mut log, end, n) = (0, a % 8, b as usize % 5);
    out.put((trace(noting(&mut log, end).skip(n)), log));
    out.put((trace(noting(&mut log, end).step_by(n + 1)), log));
    out.put((trace(noting(&mut log, end).take(n)), log));
    out.put((trace(noting(&mut log, end).take(n).rev()), log));
    out.put((trace(noting(&mut log, end).skip(n).rev()), log));
    out.put((trace(noting(&mut log, end).step_by(n + 1).rev()), log));
    out.put((trace(noting(&mut log, end).enumerate().rev()), log));
    out.put((trace(noting(&mut log, end).filter(|x| x % 2 == 1).take(n)), log));
    out.put((noting(&mut log, end).count(), log));
    out.put((noting(&mut log, end).last(), log));
    let found = noting(&mut log, end).nth(n);
    out.put((found, log));
    let found = noting(&mut log, end).any(|x| x == b);
    out.put((found, log));
    out.put(((0..end).inspect(|x| log += x).skip(n).len(), log));
    out.put(((0..end).inspect(|x| log += x).skip(n).max(), log));
}

#[device]
fn resuming(a: u32, b: u32, out: &mut Record) {
    let mut items = (0..a % 16).enumerate();
    out.put([items.find(|&(_, x)| x == b % 4), items.next(), items.nth(1)]);
    for (i, x) in items.by_ref() {
        if x % 3 == 0 {
            out.put(i);
            break;
        }
    }
    out.put(trace(items.by_ref().take(2)));
    out.put((trace(items.clone()), items.position(|(_, x)| x > 12)));
    while let Some((i, _)) = items.next() {
        out.put(i);
    }
}

#[device]
mod sequences {
    pub struct Collatz(pub u32);

    impl Iterator for Collatz {
        type Item = u32;
        fn next(&mut self) -> Option<u32> {
            self.0 = match self.0 {
                0 | 1 => return None,
                n if n % 2 == 0 => n / 2,
                n => 3 * n + 1,
            };
            Some(self.0)
        }
    }

    pub struct Digits(pub [u8; 3]);

    impl IntoIterator for Digits {
        type Item = u8;
        type IntoIter = core::array::IntoIter<u8, 3>;
        fn into_iter(self) -> Self::IntoIter {
            self.0.into_iter()
        }
    }

    pub struct Tally(pub u32);

    impl core::iter::Sum<u32> for Tally {
        fn sum<I: Iterator<Item = u32>>(items: I) -> Self {
            Tally(items.fold(0, |total, item| total ^ item))
        }
    }
}

#[device]
fn own_iterator(a: u32, b: u32, out: &mut Record) {
    use sequences::{Collatz, Digits, Tally};
    out.put([trace(Collatz(a % 50)), trace(Collatz(a % 50).zip(Collatz(b % 50)).skip(1).step_by(2))]);
    out.put((Collatz(a % 50).max(), Collatz(b % 50).sum::<Tally>().0));
    out.put(trace(Digits([a as u8, 2, b as u8])));
}

#[device]
fn generators(a: u32, b: u32, out: &mut Record) {
    use core::iter;
    let values = [a, b, a ^ b, 3, a / 3];
    let (part, mut left) = (&values[..a as usize % 6], b % 7);
    out.put([trace(iter::repeat(a).take(3)), trace(iter::successors(Some(a | 1), |x| x.checked_mul(900)))]);
    out.put(trace(iter::from_fn(|| left.checked_sub(2).inspect(|&next| left = next))));
    out.put([trace(part.iter().cycle().take(7)), trace(part.iter().map_while(|x| x.checked_sub(4)))]);
    out.put([trace(part.array_windows::<2>().rev()), trace(a.checked_sub(b).iter())]);
    out.put(part.iter().try_fold(1u32, |sum, &x| sum.checked_add(x)));
    out.put(part.iter().try_for_each(|&x| if x == 3 { Err(x + 1) } else { Ok(()) }).err());
    let mut items = part.iter().copied().peekable();
    while let Some(item) = items.next() {
        out.put([Some(item), items.next_if(|&next| next < item), items.peek().copied()]);
    }
}
