//! Branches, loops, and the order in which things happen.

use crate::differential::Record;
use kernel_core::prelude::*;

agree!(integers: labels conditions_that_bind question_mark late_initialization evaluation_order options results);

#[device]
fn labels(a: u32, b: u32, out: &mut Record) {
    let mut sum = 0;
    'rows: for row in 0..a % 6 {
        let mut column = 0;
        'columns: while column < 5 {
            column += 1;
            for depth in 0..3 {
                match (row + column + depth + b) % 11 {
                    0 => continue 'rows,
                    1 => continue 'columns,
                    2 if row > 2 => break 'rows,
                    3 => break 'columns,
                    4 => break,
                    _ => sum = sum * 3 + depth,
                }
            }
        }
        sum += 1000;
    }
    out.put(sum);
    out.put('search: {
        if a < b {
            break 'search (1, a);
        }
        for i in 0..4 {
            if b >> i == 1 {
                break 'search (2, i);
            }
        }
        (3, 0)
    });
    let mut n = a % 100;
    out.put('outer: loop {
        loop {
            n += 7;
            if n % 5 == 0 {
                break 'outer [n, b];
            } else if n % 2 == 0 {
                break;
            }
        }
        n *= 3;
    });
}

#[device]
fn conditions_that_bind(a: u32, b: u32, out: &mut Record) {
    if let Some(difference) = a.checked_sub(b)
        && difference > 2
        && let Some(quotient) = a.checked_div(b)
    {
        out.put(difference + quotient);
    } else if let (0, low @ 0..=7) = (a & 1, b) {
        out.put(low);
    }
    let mut left = a % 50;
    while let Some(next) = left.checked_sub(7)
        && next != 3
    {
        left = next;
    }
    out.put(left);
    out.put(matches!(a, 1 | 5..=9 if b > 3));
    let Some(sum) = a.checked_add(b) else { return };
    out.put(sum);
}

#[device]
mod failures {
    #[derive(Clone, Copy, PartialEq)]
    pub enum Failure {
        Odd,
        Large(u32),
    }

    impl From<u8> for Failure {
        fn from(excess: u8) -> Self {
            Self::Large(excess.into())
        }
    }

    fn small(x: u32) -> Result<u32, u8> {
        if x < 100 { Ok(x) } else { Err(x as u8) }
    }

    pub fn halved_sum(a: u32, b: u32) -> Result<u32, Failure> {
        let sum = small(a)? + small(b)?;
        (sum % 2 == 0).then_some(sum / 2).ok_or(Failure::Odd)
    }
}

#[device]
fn scaled(values: &[u32], index: usize, by: u32) -> Option<u32> {
    values.get(index)?.checked_mul(by)?.checked_add(1)
}

#[device]
fn question_mark(a: u32, b: u32, out: &mut Record) {
    use failures::Failure;
    out.put(scaled(&[a, 2, 3], b as usize % 5, b));
    out.put(match failures::halved_sum(a, b) {
        Ok(half) => half,
        Err(Failure::Odd) => 500,
        Err(Failure::Large(excess)) => 1000 + excess,
    });
}

#[device]
fn late_initialization(a: u32, b: u32, out: &mut Record) {
    let (low, high);
    if a < b {
        (low, high) = (a, b);
    } else {
        low = b;
        high = a;
    }
    out.put((low, high));
    let (mut x, mut y, mut cells) = (a, b, [0; 3]);
    (x, y) = (y, x + y);
    [cells[2], _, cells[0]] = [x, 9, y];
    (x, ..) = (cells[0], 1, 2);
    out.put((cells, x));
}

#[device]
fn next(counter: &mut u32) -> u32 {
    *counter = *counter * 3 + 1;
    *counter
}

#[device]
struct Three {
    first: u32,
    second: u32,
    third: u32,
}

#[device]
fn evaluation_order(a: u32, _b: u32, out: &mut Record) {
    let mut n = a;
    out.put(n + next(&mut n) * n);
    out.put([n, next(&mut n), n]);
    let three = Three { third: next(&mut n), first: n, second: next(&mut n) };
    out.put([three.first, three.second, three.third]);
    let mut cells = [1, 2, 3];
    cells[next(&mut n) as usize % 3] = next(&mut n);
    cells[next(&mut n) as usize % 3] ^= next(&mut n);
    out.put(cells);
    let pair = (cells, {
        cells[1] = 0;
        cells
    });
    out.put(pair);
    out.put(&[next(&mut n), 1, 2][n as usize % 3..]);
    out.put([next(&mut n); 3]);
    out.put(n.wrapping_sub(next(&mut n)));
}

#[device]
fn options(a: u32, b: u32, out: &mut Record) {
    let (x, y) = ((a % 3 != 0).then_some(a), (b % 3 != 0).then_some(b));
    out.put([x.is_some(), x.is_none(), x.is_some_and(|v| v > 5), x.is_none_or(|v| v > 5)]);
    out.put([x == y, x != Some(1), x < y, x >= y]);
    out.put([x.unwrap_or(4), x.unwrap_or_else(|| b), x.unwrap_or_default(), x.map_or(1, |v| v * 2)]);
    out.put([x.and(y), x.or(y), x.xor(y), x.or_else(|| y), x.and_then(|v| v.checked_sub(b)), x.filter(|v| v & 1 == 0)]);
    out.put([x.max(y), x.map(|_| y).flatten(), x.as_ref().copied(), x.clone(), Option::default(), a.into()]);
    out.put((x.zip(y), (x.ok_or(7u8), x.map_or_else(|| 0, |v| v as i16))));
    let mut slot = x;
    if let Some(value) = slot.as_mut() {
        *value += 1;
    }
    out.put([slot.take(), slot, slot.replace(b), slot]);
    slot = y;
    *slot.get_or_insert(10) += 5;
    out.put(slot.expect("it was just filled") + Some(a).unwrap());
    for value in x.into_iter() {
        out.put(value);
    }
}

#[device]
fn results(a: u32, b: u32, out: &mut Record) {
    let make = |v: u32| if v % 3 == 0 { Err(v as i8) } else { Ok(v) };
    let (x, y) = (make(a), make(b));
    out.put([x.is_ok(), x.is_err(), x.is_ok_and(|v| v > 5), x.is_err_and(|e| e < 0), x == y, x < y]);
    out.put((x.ok(), x.err()));
    out.put([x.unwrap_or(1), x.unwrap_or_else(|e| e as u32), x.unwrap_or_default(), x.map_or(2, |v| !v)]);
    out.put([x.and(y), x.or(y), x.and_then(|v| make(v / 2)), x.or_else(|e| make(e as u32 + 1))]);
    out.put(x.map(|v| v as u8).map_err(|e| e > 0));
    out.put(if x.is_ok() { x.unwrap() } else { x.unwrap_err() as u32 });
    let order = a.cmp(&b);
    out.put([order.reverse(), order.then(b.cmp(&3)), order.then_with(|| a.cmp(&3))]);
    out.put([order.is_lt(), order.is_le(), order.is_eq(), order.is_ne(), order.is_ge(), order.is_gt()]);
    out.put([(a % 2, b).cmp(&(b % 2, a)), [a % 2, b].cmp(&[b % 2, a])]);
    out.put((core::cmp::min((a % 2, a), (b % 2, b)), std::cmp::max(a, b)));
}
