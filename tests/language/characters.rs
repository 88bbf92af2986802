//! `char`: literals, casts, patterns and methods.

use crate::differential::Record;
use kernel_core::prelude::*;

agree!(integers: conversions classes patterns in_types);

/// Mostly ASCII, but also codes that are near the surrogates, or whose low byte is a letter.
#[device]
fn code(seed: u32) -> u32 {
    let mixed = seed.wrapping_mul(0x9e37_79b9) >> 8;
    let starts = [0, 0, 0, 0, 0x100, 0x7c0, 0xd7c0, 0xdfc0, 0xffc0, 0x10_ffc0];
    starts[(mixed >> 7) as usize % starts.len()] + mixed % 128
}

#[device]
fn character(seed: u32) -> char {
    char::from_u32(code(seed)).unwrap_or(char::REPLACEMENT_CHARACTER)
}

#[device]
#[expect(clippy::char_lit_as_u8, reason = "the cast is what is tested")]
fn conversions(a: u32, b: u32, out: &mut Record) {
    let c = character(a);
    out.put([char::from_u32(a), char::from_u32(code(b))].map(|it| it.map(u32::from)));
    out.put([c as u32, c as u8 as u32, c as i8 as u32, c as u16 as u32, (c as usize + 1) as u32, c as i32 as u32]);
    out.put([a as u8 as char, char::from(b as u8), 200 as char, char::MAX, char::default()].map(|it| it as u32));
    out.put([a.wrapping_add('0' as u32), 'é' as u8 as u32, (u64::from(c) << 20 >> 24) as u32]);
    out.put((c.to_digit(2 + b % 35), char::from_digit(a % 40, b % 37).map(u32::from)));
    out.put([c.len_utf8(), c.len_utf16(), size_of::<char>()]);
}

#[device]
fn classes(a: u32, b: u32, out: &mut Record) {
    let (c, d) = (character(a), character(b));
    out.put([c.is_ascii(), c.is_ascii_digit(), c.is_ascii_lowercase(), c.is_ascii_uppercase(), c.is_digit(12)]);
    out.put([c.is_ascii_alphabetic(), c.is_ascii_alphanumeric(), c.is_ascii_hexdigit(), c.is_ascii_whitespace()]);
    out.put([c.to_ascii_lowercase(), c.to_ascii_uppercase(), c.min(d), c.clamp('0', 'z')].map(u32::from));
    out.put([c == d, c < d, c >= 'a', c.cmp(&d).is_gt(), ('a'..='z').contains(&c), c.eq_ignore_ascii_case(&d)]);
}

#[device]
const SEPARATORS: [char; 2] = [',', '→'];

#[device]
fn patterns(a: u32, b: u32, out: &mut Record) {
    const SPACE: char = ' ';
    out.put(match character(a) {
        SPACE | '\t' => 0,
        digit @ '0'..='9' => digit as u32,
        'a'..'q' => 2,
        '\u{e000}'.. => 3,
        other if SEPARATORS.contains(&other) => 4,
        _ => 5,
    });
    out.put(matches!((character(a), character(b)), ('A'..='Z', ..='m')));
}

#[device]
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
struct Token<const MARK: char> {
    text: char,
    len: u8,
}

#[device]
fn mark<const MARK: char>(token: Token<MARK>) -> char {
    if token.len > 100 { MARK } else { token.text }
}

#[device]
fn in_types(a: u32, b: u32, out: &mut Record) {
    let mut word = [character(a), character(b), 'm', character(a ^ b)];
    word[b as usize % 4] = 'λ';
    word.sort_unstable();
    out.put(word.map(u32::from));
    let token = Token::<'→'> { text: word[a as usize % 4], len: b as u8 };
    out.put((mark(token) as u32, token > Token::default()));
}
