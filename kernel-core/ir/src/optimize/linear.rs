//! Linear forms: sums of values with whole coefficients, over the mathematical integers.

use crate::ValueId;

/// The most values in one sum.
const CAPACITY: usize = 6;
/// These two limits keep the value of any sum of 64-bit integers inside an `i128`.
const MAX_COEFFICIENT: u64 = 1 << 56;
const MAX_CONSTANT: u128 = 1 << 120;

/// A constant plus multiples of values. Whatever would outgrow it gives `None`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Linear {
    pub constant: i128,
    len: usize,
    /// Each value with its coefficient. The newest value comes first, and no coefficient is zero.
    terms: [(ValueId, i64); CAPACITY],
}

impl Linear {
    pub const fn constant(constant: i128) -> Self {
        Self { constant, len: 0, terms: [(ValueId(0), 0); CAPACITY] }
    }

    pub fn value(value: ValueId) -> Self {
        let mut sum = Self::constant(0);
        sum.len = 1;
        sum.terms[0] = (value, 1);
        sum
    }

    pub fn terms(&self) -> &[(ValueId, i64)] {
        &self.terms[..self.len]
    }

    pub fn coefficient(&self, value: ValueId) -> i64 {
        self.terms().iter().find(|term| term.0.0 == value.0).map_or(0, |term| term.1)
    }

    pub fn plus(mut self, constant: i128) -> Option<Self> {
        self.constant += constant;
        if self.constant.unsigned_abs() <= MAX_CONSTANT { Some(self) } else { None }
    }

    pub fn times(&self, factor: i64) -> Option<Self> {
        self.combine(factor, &Self::constant(0), 0)
    }

    pub fn minus(&self, other: &Self) -> Option<Self> {
        self.combine(1, other, -1)
    }

    /// `self * own + other * theirs`.
    pub fn combine(&self, own: i64, other: &Self, theirs: i64) -> Option<Self> {
        let constant = scaled(self.constant, own)?.checked_add(scaled(other.constant, theirs)?)?;
        if constant.unsigned_abs() > MAX_CONSTANT {
            return None;
        }
        let mut sum = Self::constant(constant);
        let (mut i, mut j) = (0, 0);
        while i < self.len || j < other.len {
            let from_self = i < self.len && (j == other.len || self.terms[i].0.0 >= other.terms[j].0.0);
            let from_other = j < other.len && (i == self.len || self.terms[i].0.0 <= other.terms[j].0.0);
            let mut term = (ValueId(0), 0);
            if from_self {
                term = (self.terms[i].0, self.terms[i].1.checked_mul(own)?);
                i += 1;
            }
            if from_other {
                term = (other.terms[j].0, other.terms[j].1.checked_mul(theirs)?.checked_add(term.1)?);
                j += 1;
            }
            if term.1 != 0 {
                if sum.len == CAPACITY || term.1.unsigned_abs() > MAX_COEFFICIENT {
                    return None;
                }
                sum.terms[sum.len] = term;
                sum.len += 1;
            }
        }
        Some(sum)
    }
}

/// A checked product of two `i128` is slow, and nearly every constant fits the half that needs no check.
fn scaled(constant: i128, factor: i64) -> Option<i128> {
    let half = constant as i64 as i128;
    if half == constant { Some(half * factor as i128) } else { constant.checked_mul(factor as i128) }
}
