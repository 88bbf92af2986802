//! The text of panics and prints, which the host formats from the scalars that an invocation hands back.

use crate::{Constant, Scalar};
use serde::{Deserialize, Serialize};
use std::fmt;

/// A format string taken apart. Arrays, tuples and structs are already spelled out as text around their scalars.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Message {
    /// The pieces in order. `println!` ends with a newline.
    pub pieces: Vec<Piece>,
}

/// A part of a [`Message`].
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Piece {
    /// Text as it stands.
    Text(String),
    /// The next argument.
    Argument {
        /// What follows the colon in Rust's `{:...}`, with no `$` or `*` in it.
        spec: String,
        /// The width of the Rust type. 16 with `half` set is an `f16`, whose bits arrive as a `U32`.
        bits: u8,
        /// Whether it is an `f16`.
        half: bool,
    },
    /// The next argument, which is the code of a `char`.
    Character {
        /// As for [`Argument`](Self::Argument).
        spec: String,
    },
    /// A 64-bit integer on a device that lacks them. The next two arguments are its low and its high word.
    Words {
        /// As for [`Argument`](Self::Argument).
        spec: String,
        /// `U64` or `I64`.
        ty: Scalar,
    },
    /// The next four arguments, which are the `U32` words of a 128-bit integer, lowest first.
    Int128 {
        /// As for [`Argument`](Self::Argument).
        spec: String,
        /// Whether it is an `i128`.
        signed: bool,
    },
    /// An enum. The next argument is the number of the variant to show, and the arguments of every variant follow.
    Variants(Vec<Message>),
}

impl Message {
    /// Formats as Rust would. An argument that is missing, because a GPU did not keep it, shows as `?`.
    pub fn render(&self, arguments: &[Constant]) -> String {
        let mut text = String::new();
        self.write(&mut arguments.iter(), &mut text);
        text
    }

    fn write(&self, arguments: &mut std::slice::Iter<'_, Constant>, text: &mut String) {
        for piece in &self.pieces {
            match piece {
                Piece::Text(piece) => text.push_str(piece),
                Piece::Argument { spec, bits, half } => match arguments.next() {
                    Some(&value) => text.push_str(&Spec::parse(spec).format(value, *bits, *half)),
                    None => text.push('?'),
                },
                Piece::Character { spec } => match arguments.next().and_then(|code| char::from_u32(code.bits as u32)) {
                    Some(character) => text.push_str(&Spec::parse(spec).format_character(character)),
                    None => text.push('?'),
                },
                Piece::Words { spec, ty } => match (arguments.next(), arguments.next()) {
                    (Some(low), Some(high)) => {
                        let value = Constant::new(*ty, high.bits << 32 | low.bits);
                        text.push_str(&Spec::parse(spec).format(value, 64, false));
                    }
                    _ => text.push('?'),
                },
                Piece::Int128 { spec, signed } => {
                    let words: Vec<_> = arguments.by_ref().take(4).collect();
                    let bits = words.iter().rfold(0, |bits, word| bits << 32 | u128::from(word.bits));
                    let (spec, signed) = (Spec::parse(spec), *signed);
                    let shown = spec.padded(&Int128 { bits, signed, style: spec.style });
                    text.push_str(if words.len() == 4 { &shown } else { "?" });
                }
                Piece::Variants(variants) => {
                    let shown = arguments.next().map(|number| number.bits).filter(|&n| n < variants.len() as u64);
                    if shown.is_none() {
                        text.push('?');
                    }
                    for (number, variant) in (0..).zip(variants) {
                        let mut hidden = String::new();
                        variant.write(arguments, if shown == Some(number) { text } else { &mut hidden });
                    }
                }
            }
        }
    }
}

/// `[[fill]align][sign][#][0][width][.precision][type]`, as `std::fmt` defines it.
struct Spec<'a> {
    fill: char,
    align: Option<char>,
    plus: bool,
    alternate: bool,
    zero: bool,
    width: u16,
    precision: Option<u16>,
    style: &'a str,
}

impl<'a> Spec<'a> {
    fn parse(spec: &'a str) -> Self {
        fn flag(rest: &mut &str, flag: char) -> bool {
            rest.strip_prefix(flag).map(|after| *rest = after).is_some()
        }
        fn number(rest: &mut &str) -> Option<u16> {
            let (digits, after) = rest.split_at(rest.bytes().take_while(u8::is_ascii_digit).count());
            *rest = after;
            digits.parse().ok()
        }

        let mut characters = spec.chars();
        let (fill, align, mut rest) = match (characters.next(), characters.next()) {
            (Some(fill), Some(align @ ('<' | '^' | '>'))) => (fill, Some(align), characters.as_str()),
            (Some(align @ ('<' | '^' | '>')), _) => (' ', Some(align), &spec[1..]),
            _ => (' ', None, spec),
        };
        let plus = flag(&mut rest, '+');
        flag(&mut rest, '-');
        let alternate = flag(&mut rest, '#');
        let zero = flag(&mut rest, '0');
        let width = number(&mut rest).unwrap_or(0);
        let precision = if flag(&mut rest, '.') { number(&mut rest) } else { None };
        Self { fill, align, plus, alternate, zero, width, precision, style: rest.trim() }
    }

    fn format(&self, value: Constant, bits: u8, half: bool) -> String {
        self.padded(&Argument { value, bits, half, style: self.style })
    }

    fn padded(&self, argument: &dyn fmt::Display) -> String {
        let (bare, padded) = (self.with_flags(argument, 0), self.with_flags(argument, self.width));
        // A fill cannot be chosen at run time, so std pads with spaces where it would pad at all, and they are replaced.
        let padding = padded.bytes().filter(|&byte| byte == b' ').count();
        match self.align {
            Some(align) if padding > 0 => self.pad(&bare, align, padding),
            _ => padded,
        }
    }

    /// Rust shows a `char` as a string of one, and its `Debug` ignores every flag.
    fn format_character(&self, character: char) -> String {
        if self.style.ends_with('?') {
            return format!("{character:?}");
        }
        let bare = String::from_iter((self.precision != Some(0)).then_some(character));
        self.pad(&bare, self.align.unwrap_or('<'), usize::from(self.width).saturating_sub(bare.chars().count()))
    }

    fn pad(&self, bare: &str, align: char, padding: usize) -> String {
        let before = match align {
            '<' => 0,
            '^' => padding / 2,
            _ => padding,
        };
        let fill = |count| std::iter::repeat_n(self.fill, count);
        fill(before).chain(bare.chars()).chain(fill(padding - before)).collect()
    }

    fn with_flags(&self, argument: &dyn fmt::Display, width: u16) -> String {
        macro_rules! by_flags {
            ($($flags:pat => $text:literal,)*) => {
                match ((self.plus, self.alternate, self.zero), self.precision) {$(
                    ($flags, None) => format!(concat!("{0:", $text, "1$}"), argument, width.into()),
                    ($flags, Some(precision)) => {
                        format!(concat!("{0:", $text, "1$.2$}"), argument, width.into(), precision.into())
                    }
                )*}
            };
        }
        by_flags! {
            (false, false, false) => "",
            (false, false, true) => "0",
            (false, true, false) => "#",
            (false, true, true) => "#0",
            (true, false, false) => "+",
            (true, false, true) => "+0",
            (true, true, false) => "+#",
            (true, true, true) => "+#0",
        }
    }
}

/// Displays a scalar as its Rust type, through the trait that `style` names.
struct Argument<'a> {
    value: Constant,
    bits: u8,
    half: bool,
    style: &'a str,
}

impl fmt::Display for Argument<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        macro_rules! through {
            ($value:expr $(, $style:pat => $trait:ident)*) => {
                match self.style {
                    $($style => fmt::$trait::fmt(&$value, f),)*
                    "" => fmt::Display::fmt(&$value, f),
                    _ => fmt::Debug::fmt(&$value, f),
                }
            };
        }
        macro_rules! integer {
            ($type:ty) => {
                through!(self.value.bits as $type, "x" | "x?" => LowerHex, "X" | "X?" => UpperHex, "b" => Binary,
                    "o" => Octal, "e" => LowerExp, "E" => UpperExp)
            };
        }
        let bits = self.value.bits;
        match (self.value.ty, self.bits) {
            (Scalar::U32, 16) if self.half => through!(half::f16::from_bits(bits as u16), "x" => LowerHex,
                "X" => UpperHex, "b" => Binary, "e" => LowerExp, "E" => UpperExp),
            (Scalar::Bool, _) => through!(bits != 0),
            (Scalar::F32, _) => through!(f32::from_bits(bits as u32), "e" => LowerExp, "E" => UpperExp),
            (Scalar::F64, _) => through!(f64::from_bits(bits), "e" => LowerExp, "E" => UpperExp),
            (Scalar::U32 | Scalar::U64, _) => integer!(u64),
            (Scalar::I32, 8) => integer!(i8),
            (Scalar::I32, 16) => integer!(i16),
            // An `i64` that was narrowed shows all its sign bits in hexadecimal.
            (Scalar::I32, 64) => through!(i64::from(bits as i32), "x" | "x?" => LowerHex, "X" | "X?" => UpperHex,
                "b" => Binary, "o" => Octal, "e" => LowerExp, "E" => UpperExp),
            (Scalar::I32, _) => integer!(i32),
            (Scalar::I64, _) => integer!(i64),
        }
    }
}

struct Int128<'a> {
    bits: u128,
    signed: bool,
    style: &'a str,
}

impl fmt::Display for Int128<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (bits, signed) = (&self.bits, &self.bits.cast_signed());
        match (self.style, self.signed) {
            ("x" | "x?", _) => fmt::LowerHex::fmt(bits, f),
            ("X" | "X?", _) => fmt::UpperHex::fmt(bits, f),
            ("b", _) => fmt::Binary::fmt(bits, f),
            ("o", _) => fmt::Octal::fmt(bits, f),
            ("e", false) => fmt::LowerExp::fmt(bits, f),
            ("e", true) => fmt::LowerExp::fmt(signed, f),
            ("E", false) => fmt::UpperExp::fmt(bits, f),
            ("E", true) => fmt::UpperExp::fmt(signed, f),
            (_, false) => fmt::Display::fmt(bits, f),
            (_, true) => fmt::Display::fmt(signed, f),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn argument(spec: &str, bits: u8, half: bool) -> Piece {
        Piece::Argument { spec: spec.to_owned(), bits, half }
    }

    macro_rules! same_as_rust {
        ($value:expr, $constant:expr, $bits:expr, $half:expr; $($spec:literal)*) => {$(
            let message = Message { pieces: vec![argument($spec, $bits, $half)] };
            assert_eq!(message.render(&[$constant.into()]), format!(concat!("{:", $spec, "}"), $value), $spec);
        )*};
    }

    #[test]
    fn integers_format_as_in_rust() {
        macro_rules! every_spec {
            ($value:expr, $constant:expr, $bits:expr) => {
                same_as_rust!($value, $constant, $bits, false; "" "?" "#?" "7" "<7" "^8" "é>7" "<<7" "0^7" "+" "-" "07"
                    "<+07" "x" "#X" "#010x" "#b" "*^#14o" "e" ".1E" "02x?" "#X?" ".3" "0" "10");
            };
        }
        for value in [0, 1, -1, 100, i8::MIN] {
            every_spec!(value, i32::from(value), 8);
            every_spec!(value as u8, u32::from(value as u8), 8);
            every_spec!(i16::from(value), i32::from(value), 16);
            every_spec!(i32::from(value), i32::from(value), 32);
            every_spec!(i64::from(value), i64::from(value), 64);
            every_spec!(value as u64, value as u64, 64);
        }
    }

    #[test]
    fn floats_and_bools_format_as_in_rust() {
        macro_rules! every_spec {
            ($value:expr, $constant:expr, $bits:expr, $half:expr) => {
                same_as_rust!($value, $constant, $bits, $half; "" "?" "x?" ".0" "9.2" "_<9.2?" "+09.1" "^09" "e" "-^12.2E");
            };
        }
        for value in [0.0, -0.0, 0.1, -2.5, 1e20, 1e-7, f32::NAN, f32::NEG_INFINITY] {
            let half = half::f16::from_f32(value);
            every_spec!(value, value, 32, false);
            every_spec!(f64::from(value), f64::from(value), 64, false);
            every_spec!(half, u32::from(half.to_bits()), 16, true);
        }
        for value in [false, true] {
            same_as_rust!(value, value, 1, false; "" "?" "7" ">7" "-^8?" "07" ".2" ">06.1");
        }
    }

    #[test]
    fn an_enum_shows_one_variant_and_a_lost_argument_shows_as_unknown() {
        let variant = |name: &str| Message { pieces: vec![Piece::Text(name.to_owned()), argument("", 32, false)] };
        let variants = Piece::Variants(vec![variant("Ok "), variant("Err ")]);
        let message = Message { pieces: vec![variants, Piece::Text(", ".to_owned()), argument("", 32, false)] };
        assert_eq!(message.render(&[0u32, 5, 6, 7].map(Constant::from)), "Ok 5, 7");
        assert_eq!(message.render(&[1u32, 5, 6].map(Constant::from)), "Err 6, ?");
        assert_eq!(message.render(&[]), "?, ?");
    }
}
