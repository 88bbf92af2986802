//! Numbers as people write them: with either decimal mark, groups of thousands, and a currency.

use std::fmt;

/// What may stand between groups of digits, besides the mark that is not the decimal one.
const GROUPERS: [char; 6] = [' ', '\u{a0}', '\u{202f}', '\u{2009}', '\'', '’'];
const CURRENCIES: [char; 5] = ['$', '€', '£', '¥', '₹'];

/// `digits · 10^exponent`
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Decimal {
    /// Its digits as a whole number, with the sign.
    pub digits: i128,
    /// The power of ten that the last digit stands for.
    pub exponent: i32,
}

impl Decimal {
    /// Reads a number whose decimal mark is `mark`. `(5)` and `5-` are negative, as in accounts.
    pub fn parse(text: &str, mark: char) -> Option<Self> {
        let bare = |text| str::trim_matches(text, |it: char| it.is_whitespace() || CURRENCIES.contains(&it));
        let text = bare(text);
        let negated = text.strip_prefix('(').and_then(|it| it.strip_suffix(')'));
        let negated = negated.or(text.strip_prefix(['-', '−'])).or(text.strip_suffix('-'));
        let size = bare(negated.or(text.strip_prefix('+')).unwrap_or(text));

        let (size, power) = size.split_once(['e', 'E']).unwrap_or((size, "0"));
        let (whole, fraction) = size.split_once(mark).unwrap_or((size, ""));
        let groups = Vec::from_iter(whole.split(|it| GROUPERS.contains(&it) || it == '.' || it == ','));
        // India has groups of two before the last.
        let is_grouped = |first: &str, middle: &[&str], last: &str| {
            (1..=3).contains(&first.len())
                && !first.starts_with('0')
                && middle.iter().all(|group| (2..=3).contains(&group.len()))
                && last.len() == 3
        };
        let all = groups.concat() + fraction;
        if matches!(&groups[..], [first, middle @ .., last] if !is_grouped(first, middle, last))
            || all.is_empty()
            || !all.bytes().all(|it| it.is_ascii_digit())
        {
            return None;
        }
        let significant = all.trim_end_matches('0');
        if significant.is_empty() {
            return Some(Self::default());
        }
        let shift = i16::try_from(all.len() - significant.len()).ok()? - i16::try_from(fraction.len()).ok()?;
        let (digits, exponent) =
            (significant.parse::<i128>().ok()?, i32::from(power.parse::<i16>().ok()?) + i32::from(shift));
        Some(Self { digits: if negated.is_some() { -digits } else { digits }, exponent })
            .filter(|it| it.to_f64().is_finite())
    }

    /// The number as a count of `10^exponent`, if that is whole and fits.
    pub fn in_units_of<T: TryFrom<i128>>(self, exponent: i32) -> Option<T> {
        let factor = 10i128.checked_pow((self.exponent - exponent).try_into().ok()?)?;
        self.digits.checked_mul(factor)?.try_into().ok()
    }

    /// The nearest `f64`.
    pub fn to_f64(self) -> f64 {
        format!("{}e{}", self.digits, self.exponent).parse().expect("that is how a float is written")
    }
}

impl fmt::Display for Decimal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (places, zeros) = (self.exponent.min(0).unsigned_abs() as usize, "0".repeat(self.exponent.max(0) as usize));
        let digits = format!("{:0width$}{zeros}", self.digits.unsigned_abs(), width = places + 1);
        let (whole, fraction) = digits.split_at(digits.len() - places);
        write!(f, "{}{whole}{}{fraction}", if self.digits < 0 { "-" } else { "" }, if places > 0 { "." } else { "" })
    }
}
