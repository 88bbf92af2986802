//! The methods of slices and arrays.

use crate::differential::Record;
use kernel_core::prelude::*;

agree!(integers: access pieces mutation ordered arrays casts transmutes);

#[device]
fn casts(a: u32, b: u32, out: &mut Record) {
    let mut pairs = [[a as i32, -1], <[i32; 2] as Zeroable>::zeroed()];
    bytemuck::cast_slice_mut::<[i32; 2], u32>(&mut pairs)[b as usize % 4] ^= b;
    out.put(pairs);
    out.put(bytemuck::cast_slice::<[i32; 2], u32>(&pairs[b as usize % 2..]));
}

#[device]
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Header {
    tag: i8,
    flags: u8,
    level: i16,
    size: u32,
}

#[device]
#[allow(clippy::missing_transmute_annotations)]
fn transmutes(a: u32, b: u32, out: &mut Record) {
    use core::mem::transmute;
    // SAFETY: every type here is made of numbers, with no padding.
    unsafe {
        out.put(transmute::<[i16; 2], u32>([a as i16, b as i16]));
        out.put(transmute::<u32, [i8; 4]>(a));
        out.put(transmute::<[f32; 1], i32>([(a % 1000) as f32 - 7.5]));
        out.put(transmute::<[u32; 3], [[u16; 3]; 2]>([a, b, a ^ b]));
        let Header { tag, flags, level, size } = transmute::<[u32; 2], Header>([a, b]);
        out.put(((tag, flags), (level, size)));
        let whole: i64 = transmute(Header { tag: b as i8, flags, level, size: !size });
        out.put((whole, transmute::<i64, [i16; 4]>(whole)));
    }
}

#[device]
fn access(a: u32, b: u32, out: &mut Record) {
    let values = [a, b, a ^ b, 3, a / 3, 8, b / 5];
    let (part, i, j) = (&values[..a as usize % 8], b as usize % 9, b as usize / 9 % 9);
    out.put([part.get(i), part.get(b as usize), part.first(), part.last()]);
    out.put([part.get(i..j), part.get(i..), part.get(..j), part.get(i..=j), part.get(..=b as usize), part.get(..)]);
    out.put((part.len(), part.is_empty()));
    out.put([part.first_chunk::<2>(), part.last_chunk()]);
    out.put((part.split_first(), (part.split_last(), part.split_at_checked(i))));
    if i < part.len() {
        out.put([&part[i..], &part[..i], &part[..=i], &part[i..=i], &part[..][i..part.len()]]);
        out.put(part.split_at(i));
        // SAFETY: `i` is less than the length.
        out.put(unsafe { (*part.get_unchecked(i), part.get_unchecked(i..)) });
    }
    out.put([part.contains(&3), part.starts_with(&[a, b]), part.ends_with(&[3])]);
    out.put([part == [a, b], *part == values[..2], part < &values[1..], values != [0; 7]]);
    out.put(<[u32; 2]>::try_from(part).ok());
    let (owned, borrowed): ([u32; 2], &[u32; 3]) =
        (values[i % 5..][..2].try_into().unwrap(), values[4..].try_into().unwrap());
    out.put((owned, borrowed));
}

#[device]
fn pieces(a: u32, b: u32, out: &mut Record) {
    let mut values = [a, b, a ^ b, 3, a / 3, 8, b / 5];
    let (len, size) = (a as usize % 8, b as usize % 4 + 1);
    for chunk in values[..len].chunks(size) {
        out.put(chunk);
    }
    for window in values[..len].windows(size) {
        out.put(window);
    }
    let exact = values[..len].chunks_exact(size);
    out.put(exact.remainder());
    exact.for_each(|chunk| out.put(chunk));
    out.put(values[..len].as_chunks::<3>());
    for (i, chunk) in values[..len].chunks_exact_mut(size).enumerate() {
        chunk[size - 1] += i as u32;
    }
    values.chunks_mut(size).for_each(|chunk| chunk[0] ^= 1);
    let (pairs, rest) = values[1..].as_chunks_mut::<2>();
    pairs[b as usize % 3] = [rest.len() as u32, 77];
    out.put(pairs.as_flattened());
    out.put(values);
}

#[device]
fn mutation(a: u32, b: u32, out: &mut Record) {
    let mut values = [a as u16, b as u16, 2, 3, 4, 5, 6];
    let (i, j) = (a as usize % 7, b as usize % 7);
    values.swap(i, j);
    values[i..].reverse();
    values.copy_within(i / 2..=i / 2 + 2, j / 2);
    values.rotate_left(j);
    values[1..].rotate_right(i);
    out.put(values);
    let (front, back) = values.split_at_mut(3);
    front[..i % 3].copy_from_slice(&back[..i % 3]);
    front[2..].swap_with_slice(&mut back[3..]);
    back[..j % 4].fill(9);
    out.put(values);
    let mut n = 0;
    values[..j].fill_with(|| {
        n += 2;
        n
    });
    if let Some(value) = values.get_mut(b as usize) {
        *value = 100;
    }
    if let Some((first, rest)) = values[i..].split_first_mut() {
        *first += rest.len() as u16;
    }
    *values.last_mut().unwrap() += 1;
    out.put(values);
}

#[device]
fn ordered(a: u32, b: u32, out: &mut Record) {
    let mut values = [a, b, a ^ b, 3, a / 3, 8, b / 5];
    values.sort_by_key(|x| x % 4);
    out.put((values, values.is_sorted()));
    values.sort_by_key(|&x| core::cmp::Reverse(x % 5));
    out.put(values.each_ref());
    let part = &mut values[..a as usize % 8];
    part.sort_unstable();
    out.put((&*part, part.is_sorted()));
    out.put(part.partition_point(|&x| x < b));
    out.put(part.binary_search(&8).map(|index| part[index]));
}

#[device]
fn arrays(a: u32, b: u32, out: &mut Record) {
    let mut grid: [[u32; 3]; 4] =
        core::array::from_fn(|row| std::array::from_fn(|column| a * row as u32 + column as u32));
    grid[a as usize % 4][b as usize % 3] = 0;
    grid[b as usize % 4] = grid[a as usize % 4].map(|x| x + 1);
    out.put(grid);
    let mut order = 0;
    out.put([a, b, 5].map(|x| {
        order += 1;
        (x as u8, order)
    }));
    out.put((<[i16; 2]>::default(), grid.clone().as_slice().len()));
    let empty: [u32; 0] = [];
    out.put((empty.first(), empty.iter().sum::<u32>()));
    let mut large = [1u8; 300];
    large[a as usize % 300] = b as u8;
    out.put(large.iter().map(|&x| u32::from(x)).sum::<u32>());
}
