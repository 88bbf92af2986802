//! Searching, small containers, grids and image filters.

use crate::differential::Record;
use core::cmp::{Ordering, Reverse};
use kernel_core::prelude::*;

agree!(integers: tree_walk nearest hash_table run_lengths prefix_sums edit_distance filters life machine components);

#[device]
mod containers {
    use core::ops::{Deref, DerefMut};

    pub struct Stack<T, const N: usize> {
        items: [T; N],
        len: usize,
    }

    impl<T: Copy + Default, const N: usize> Stack<T, N> {
        pub fn new() -> Self {
            const { assert!(N > 0) };
            Stack { items: [Default::default(); N], len: 0 }
        }

        pub fn push(&mut self, item: T) -> Result<(), T> {
            *self.items.get_mut(self.len).ok_or(item)? = item;
            self.len += 1;
            Ok(())
        }

        pub fn pop(&mut self) -> Option<T> {
            self.len = self.len.checked_sub(1)?;
            Some(core::mem::take(&mut self.items[self.len]))
        }
    }

    impl<T, const N: usize> Deref for Stack<T, N> {
        type Target = [T];
        fn deref(&self) -> &Self::Target {
            &self.items[..self.len]
        }
    }

    impl<T, const N: usize> DerefMut for Stack<T, N> {
        fn deref_mut(&mut self) -> &mut Self::Target {
            self.items.split_at_mut(self.len).0
        }
    }

    impl<T: Copy + Default, const N: usize> Extend<T> for Stack<T, N> {
        fn extend<I: IntoIterator<Item = T>>(&mut self, items: I) {
            for item in items.into_iter().take(N) {
                _ = self.push(item);
            }
        }
    }

    impl<T: Copy + Default, const N: usize> FromIterator<T> for Stack<T, N> {
        fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
            let mut stack = Self::new();
            stack.extend(items);
            stack
        }
    }

    impl<'a, T, const N: usize> IntoIterator for &'a Stack<T, N> {
        type Item = &'a T;
        type IntoIter = core::slice::Iter<'a, T>;
        fn into_iter(self) -> Self::IntoIter {
            self.iter()
        }
    }

    pub struct Image<'a> {
        pub pixels: &'a [u8],
        pub width: usize,
    }

    impl<'a> Image<'a> {
        pub fn get(&self, x: isize, y: isize) -> Option<u8> {
            let x = usize::try_from(x).ok().filter(|&x| x < self.width)?;
            self.pixels.chunks(self.width).nth(y.try_into().ok()?).map(|row| row[x])
        }

        pub fn around(&self, x: isize, y: isize) -> impl Iterator<Item = Option<u8>> + '_ {
            (-1..=1).flat_map(move |dy| (-1..=1).map(move |dx| self.get(x + dx, y + dy)))
        }
    }
}

use containers::{Image, Stack};

#[device]
fn bytes(a: u32, b: u32) -> [u8; 8] {
    (a as u64 * 0x1_0000_0001 ^ (b as u64) << 13).to_le_bytes()
}

#[device]
fn tree_walk(a: u32, b: u32, out: &mut Record) {
    #[derive(Clone, Copy)]
    enum Node {
        Leaf(u32),
        Split { at: u32, children: [u8; 2] },
    }
    use Node::*;
    let nodes = [Split { at: 8, children: [1, 2] }, Leaf(a), Split { at: 200, children: [3, 4] }, Leaf(b), Leaf(9)];
    let query = a.min(b)..a.max(b);
    let (mut stack, mut found) = (Stack::<u8, 4>::new(), 0u32);
    stack.push(0).unwrap();
    while let Some(index) = stack.pop() {
        match &nodes[usize::from(index)] {
            Leaf(value) => found = found.rotate_left(3) ^ value,
            &Split { at, children: [left, right] } => {
                stack.extend((query.start < at).then_some(left).into_iter().chain((query.end > at).then_some(right)));
            }
        }
    }
    out.put(found);
}

#[device]
fn nearest(a: u32, b: u32, out: &mut Record) {
    let mut best: Stack<(u8, usize), 3> = bytes(a, b).iter().map(|x| x.abs_diff(100)).zip(0..3).collect();
    best.sort_unstable_by_key(|&(distance, index)| (distance, Reverse(index)));
    if let [first, .., last] = &mut best[..] {
        core::mem::swap(&mut first.1, &mut last.1);
    }
    for &pair in &best {
        out.put(pair);
    }
    out.put(best.binary_search_by(|(distance, _)| distance.cmp(&255).then(Ordering::Less)).unwrap_or_else(|at| at));
}

#[device]
fn hash_table(a: u32, b: u32, out: &mut Record) {
    let mut slots = [None::<(u8, u32)>; 4];
    let mut dropped = 0;
    'keys: for key in bytes(a, b).map(|byte| byte % 7) {
        for probe in (key as usize..).map(|slot| slot % 4).take(3) {
            match &mut slots[probe] {
                Some((held, count)) if *held == key => *count += 1,
                empty @ None => *empty = Some((key, 1)),
                Some(_) => continue,
            }
            continue 'keys;
        }
        dropped += 1;
    }
    out.put(dropped);
    out.put(slots.iter().flatten().max_by_key(|(_, count)| *count).copied());
    slots.as_mut().iter_mut().flatten().for_each(|(key, _)| *key += 1);
    out.put(slots.iter().flatten().flat_map(|(_, count)| i8::try_from(count * 50)).last());
    out.put(slots[0].map(|(key, _)| i8::try_from(key * 30)).transpose().unwrap_or(Some(-1)));
    out.put(slots.iter_mut().filter_map(Option::take).map(|(key, _)| key as u32).product::<u32>());
}

#[device]
fn run_lengths(a: u32, b: u32, out: &mut Record) {
    let data = bytes(a, b).map(|byte| byte >> 6);
    let mut items = data.iter().peekable();
    while let Some(first) = items.next() {
        let mut run = 1;
        while items.next_if_eq(&first).is_some() {
            run += 1;
        }
        out.put((*first, run));
    }
    out.put(data.windows(2).filter(|pair| pair[0] != pair[1]).count());
    out.put(data.iter().eq(data.iter().rev()));
    out.put(data.iter().rposition(|&x| x > 0));
}

#[device]
fn prefix_sums(a: u32, b: u32, out: &mut Record) {
    let (keys, mut counts, mut sorted) = (bytes(a, b), [0usize; 4], [0; 8]);
    keys.iter().for_each(|key| counts[(key & 3) as usize] += 1);
    counts.iter_mut().fold(0, |sum, count| sum + core::mem::replace(count, sum));
    for key in keys {
        let next = &mut counts[key as usize & 3];
        sorted[*next] = key;
        *next += 1;
    }
    out.put(sorted);
    let running = keys.iter().scan(0u16, |sum, &key| {
        *sum += key as u16;
        Some(*sum)
    });
    out.put(running.take_while(|&sum| sum < 400).last());
    out.put(keys.iter().try_fold(0u8, |sum, key| sum.checked_add(*key / 4)));
    out.put(keys.iter().map(|key| key.checked_sub(1).map(u32::from)).sum::<Option<u32>>());
}

#[device]
fn edit_distance(a: u32, b: u32, out: &mut Record) {
    use core::cmp::min;
    let (mut previous, mut current) = (&mut [0, 1, 2, 3, 4], &mut [0; 5]);
    for (i, x) in (1..).zip(a.to_le_bytes()) {
        current[0] = i;
        for (j, y) in b.to_le_bytes().into_iter().enumerate() {
            current[j + 1] = min(min(current[j], previous[j + 1]) + 1, previous[j] + u32::from(x != y));
        }
        core::mem::swap(&mut previous, &mut current);
    }
    out.put(previous.last().copied());
}

#[device]
fn filters(a: u32, b: u32, out: &mut Record) {
    const SOBEL: [[i16; 3]; 3] = [[-1, 0, 1], [-2, 0, 2], [-1, 0, 1]];
    let image = Image { pixels: &bytes(a, b), width: 4 };
    let (x, y) = ((a % 4) as isize, (b % 2) as isize);
    let taps = image.around(x, y).zip(SOBEL.as_flattened());
    out.put(taps.map(|(pixel, weight)| weight * pixel.unwrap_or(0) as i16).sum::<i16>().abs().min(255) as u8);
    let mut window = [0; 9];
    window.iter_mut().zip(image.around(x, y).flatten()).for_each(|(cell, pixel)| *cell = pixel);
    window.sort_unstable();
    out.put(window[6]);
    let [r, g, b, _] = a.to_be_bytes().map(|channel| channel as f32 / 255.0);
    let linear = |c: f32| if c <= 0.04045 { c / 12.92 } else { ((c + 0.055) / 1.055).powf(2.4) };
    out.near(0.2126 * linear(r) + 0.7152 * linear(g) + 0.0722 * linear(b), 64.0, 1e-6);
}

#[device]
fn life(a: u32, b: u32, out: &mut Record) {
    const SIDE: i32 = 5;
    let alive = |x: i32, y: i32| (a ^ b << 7) >> (y.rem_euclid(SIDE) * SIDE + x.rem_euclid(SIDE)) & 1 == 1;
    let next = (0..SIDE * SIDE).map(|i| (i % SIDE, i / SIDE)).map(|(x, y)| {
        let offsets = [(-1, -1), (0, -1), (1, -1), (-1, 0), (1, 0), (-1, 1), (0, 1), (1, 1)];
        matches!((alive(x, y), offsets.iter().filter(|(dx, dy)| alive(x + dx, y + dy)).count()), (true, 2) | (_, 3))
    });
    out.put(next.rfold(0, |board, cell| board << 1 | cell as u32));
}

#[device]
mod bytecode {
    #[derive(Clone, Copy, PartialEq)]
    #[repr(u8)]
    pub enum Op {
        Push = 0,
        Add = 1 << 0,
        Negate,
        Skip = Self::Negate as u8 + 1,
    }

    pub struct Unknown(pub u8);

    pub enum Fault {
        Decode(Unknown),
        Empty,
    }

    impl From<Unknown> for Fault {
        fn from(unknown: Unknown) -> Self {
            Self::Decode(unknown)
        }
    }

    impl TryFrom<u8> for Op {
        type Error = Unknown;
        fn try_from(byte: u8) -> Result<Self, Self::Error> {
            [Self::Push, Self::Add, Self::Negate, Self::Skip]
                .into_iter()
                .find(|&op| op as u8 == byte)
                .ok_or(Unknown(byte))
        }
    }
}

#[device]
fn machine(a: u32, b: u32, out: &mut Record) {
    use bytecode::{Fault, Op};
    let mut stack = Stack::<i32, 8>::new();
    let mut run = |code: &[u8]| -> Result<i32, Fault> {
        let mut code = code.iter().copied();
        while let Some(byte) = code.next() {
            match (byte % 5).try_into()? {
                Op::Push => drop(stack.push(byte.into())),
                Op::Add => {
                    let top = stack.pop().ok_or(Fault::Empty)?;
                    let Some(below) = stack.last_mut() else { return Ok(top) };
                    *below += top;
                }
                Op::Negate => stack.iter_mut().for_each(|x| *x = -*x),
                Op::Skip => _ = code.nth(1),
            }
        }
        stack.first().cloned().ok_or(Fault::Empty)
    };
    out.put(run(&bytes(a, b)).unwrap_or_else(|fault| if let Fault::Decode(op) = fault { op.0 as _ } else { -1 }));
}

#[device]
fn components(a: u32, b: u32, out: &mut Record) {
    fn root(parents: &mut [usize], mut node: usize) -> usize {
        while parents[node] != node {
            parents[node] = parents[parents[node]];
            node = parents[node];
        }
        node
    }
    let mut parents: [_; 8] = core::array::from_fn(core::convert::identity);
    for edge in bytes(a, b).chunks(2).rev().map(|pair| [pair[0], pair[1]].map(|end| end as usize % 8)) {
        let [x, y] = edge.map(|end| root(&mut parents, end));
        match x.cmp(&y) {
            Ordering::Less => parents[y] = x,
            Ordering::Greater => parents[x] = y,
            Ordering::Equal => (),
        }
    }
    out.put(parents);
    let [first, .., last] = parents.each_mut();
    core::mem::swap(first, last);
    let padded = parents.into_iter().skip(6).chain(core::iter::repeat_n(1, 2)).chain(core::iter::empty());
    out.put(padded.ne([0, 0, 1, 1]));
}
