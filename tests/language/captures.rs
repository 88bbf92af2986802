//! A closure captures places, not variables, so what it consumed or reborrowed may be given a new value while it lives.

use crate::differential::Record;
use kernel_core::prelude::*;
use owners::*;

agree!(integers: consumed_values reborrowed_targets references_in_structs changed_and_consumed nested across_iterations);

#[device]
mod owners {
    pub struct Ticket(pub u32);

    pub struct Wallet {
        pub ticket: Ticket,
        pub coins: [u32; 2],
    }

    pub enum Sleeve {
        Only(Ticket, u32),
    }

    pub struct Reader<'a> {
        pub rest: &'a [u32],
        pub count: u32,
    }

    impl Reader<'_> {
        pub fn first_of_two(&mut self) -> u32 {
            let first = || self.rest[0];
            self.rest = &self.rest[1..];
            self.count += 1;
            first() * 3 + self.rest[0]
        }
    }

    pub fn redeem(ticket: Ticket) -> u32 {
        ticket.0
    }

    pub fn spend(wallet: Wallet) -> u32 {
        wallet.ticket.0 + wallet.coins[wallet.ticket.0 as usize % 2]
    }

    /// The closure consumes `old` even where `T` turns out to be `Copy`.
    pub fn exchange<T>(mut old: T, new: T) -> (T, T) {
        let take = || old;
        old = new;
        (take(), old)
    }
}

#[device]
fn consumed_values(a: u32, b: u32, out: &mut Record) {
    let mut ticket = Ticket(a);
    let later = || redeem(ticket);
    ticket = Ticket(b);
    out.put((later(), ticket.0));

    let mut wallet = Wallet { ticket: Ticket(a), coins: [1, b] };
    let field = || redeem(wallet.ticket);
    wallet.ticket = Ticket(7);
    wallet.coins[0] = 9;
    let rest = || spend(Wallet { coins: [2, 3], ..wallet });
    wallet.ticket = Ticket(8);
    let whole = || spend(wallet);
    wallet = Wallet { ticket: Ticket(0), coins: [0; 2] };
    out.put([field(), rest(), whole(), wallet.ticket.0]);

    let (mut maybe, mut sleeve, mut pair) =
        ((a > b).then(|| Ticket(a)), Sleeve::Only(Ticket(b), 1), [Ticket(a), Ticket(2)]);
    let by_patterns = || {
        let (Sleeve::Only(only, _), extra) = (sleeve, 1);
        let [first, _] = pair;
        redeem(only) + extra + redeem(first) * if let Some(ticket) = maybe { redeem(ticket) } else { 5 }
    };
    (maybe, sleeve, pair) = (None, Sleeve::Only(Ticket(0), 4), [Ticket(0), Ticket(0)]);
    let only_its_field = || {
        let Sleeve::Only(only, _) = sleeve;
        redeem(only)
    };
    sleeve = Sleeve::Only(Ticket(a), 2);
    let Sleeve::Only(_, number) = sleeve;
    out.put([by_patterns(), only_its_field(), maybe.is_some() as u32, pair[0].0, number]);

    let mut range = 0..a % 5;
    let length = || range.count();
    range = 0..9;
    out.put((length(), range.len()));
    out.put(exchange(a, b));
}

#[device]
fn first(values: &[u32]) -> u32 {
    values[0]
}

#[device]
fn reborrowed_targets(a: u32, b: u32, out: &mut Record) {
    let values = [a, b, 5, 8];
    let mut rest = &values[..];
    let (indexed, passed, measured) = (|i: usize| rest[i], || first(rest), || rest.len());
    let matched = || if let [x, ..] = *rest { x } else { 0 };
    rest = &rest[1 + a as usize % 2..];
    out.put([indexed(1), passed(), measured() as u32, matched(), rest[0]]);

    let (mut x, mut y) = (a, b);
    let mut target = &mut x;
    let mut add = |amount| *target += amount;
    target = &mut y;
    add(3);
    *target ^= 1;
    add(4);
    out.put((x, y));

    let mut cursor = &values[0];
    let mut advance = |to: usize| {
        let old = *cursor;
        cursor = &values[to];
        old
    };
    out.put([advance(1), advance(2), *cursor]);
}

#[device]
fn references_in_structs(a: u32, b: u32, out: &mut Record) {
    let values = [a, b, 5, 8];
    let mut reader = Reader { rest: &values, count: 0 };
    out.put([reader.first_of_two(), reader.first_of_two(), reader.count]);
    let mut counted = || {
        reader.count += 1;
        reader.rest[0]
    };
    reader.rest = &values[a as usize % 4..];
    out.put([counted(), counted(), reader.count, reader.rest[0]]);
}

#[device]
fn changed_and_consumed(a: u32, b: u32, out: &mut Record) {
    let mut ticket = Ticket(a);
    let stamp = || {
        ticket.0 += 1;
        redeem(ticket)
    };
    out.put(stamp());

    let mut copied = (a, Some(b));
    let mut bump = || {
        copied.0 += 1;
        copied
    };
    out.put([bump(), bump()]);
    out.put(copied);
    copied = (0, None);
    out.put(copied);
}

#[device]
fn nested(a: u32, b: u32, out: &mut Record) {
    let (values, mut ticket, mut count) = ([a, b, 3], Ticket(a), b);
    let mut rest = &values[..];
    let outer = || {
        let mut inner = move || {
            count += 1;
            count
        };
        let innermost = || redeem(ticket) + rest[0];
        inner() + inner() + innermost()
    };
    (ticket, rest) = (Ticket(1), &values[2..]);
    out.put([outer(), ticket.0, rest[0], count]);
}

#[device]
fn across_iterations(a: u32, b: u32, out: &mut Record) {
    let mut pending = None;
    for i in 0..a % 4 {
        let wallet = Wallet { ticket: Ticket(i), coins: [b + i, a] };
        let pay = || spend(wallet);
        if let Some(earlier) = pending.replace(pay) {
            out.put(earlier());
        }
    }
    out.put(a);
}
