// The operators and casts of `u128` and `i128`. The compiler calls these by name, with `T` as one of the two.

fn halves<T>(value: T) -> (u64, u64) { relabel(value) }
fn from_halves<T>(low: u64, high: u64) -> T { relabel((low, high)) }

// A high half, shifted as its type's sign asks.
fn shift_high_half<T>(high: u64, amount: u32) -> u64 {
    if T::MIN == 0 { high >> amount } else { (high as i64 >> amount) as u64 }
}

fn extend_to_int128<U, T>(value: U) -> T { from_halves(value as u64, (value >> 63 >> 1) as u64) }

fn int128_equal<T>(a: T, b: T) -> bool {
    let ((a_low, a_high), (b_low, b_high)) = (halves(a), halves(b));
    (a_low == b_low) & (a_high == b_high)
}

fn int128_less<T>(a: T, b: T) -> bool {
    let ((a_low, a_high), (b_low, b_high)) = (halves(a), halves(b));
    let by_high = if T::MIN == 0 { a_high < b_high } else { (a_high as i64) < b_high as i64 };
    by_high | ((a_high == b_high) & (a_low < b_low))
}

fn int128_raw_min<T>(a: T, b: T) -> T { select(b < a, b, a) }
fn int128_raw_max<T>(a: T, b: T) -> T { select(b < a, a, b) }

fn int128_bitand<T>(a: T, b: T) -> T { from_halves(halves(a).0 & halves(b).0, halves(a).1 & halves(b).1) }
fn int128_bitor<T>(a: T, b: T) -> T { from_halves(halves(a).0 | halves(b).0, halves(a).1 | halves(b).1) }
fn int128_bitxor<T>(a: T, b: T) -> T { from_halves(halves(a).0 ^ halves(b).0, halves(a).1 ^ halves(b).1) }

fn int128_add<T>(a: T, b: T) -> T {
    let ((a_low, a_high), (b_low, b_high)) = (halves(a), halves(b));
    let low = a_low + b_low;
    from_halves(low, a_high + b_high + (low < a_low) as u64)
}

fn int128_sub<T>(a: T, b: T) -> T {
    let ((a_low, a_high), (b_low, b_high)) = (halves(a), halves(b));
    from_halves(a_low - b_low, a_high - b_high - (a_low < b_low) as u64)
}

fn int128_mul<T>(a: T, b: T) -> T {
    let ((a_low, a_high), (b_low, b_high)) = (halves(a), halves(b));
    from_halves(a_low * b_low, high_product(a_low, b_low) + a_low * b_high + a_high * b_low)
}

// Shifts of a half mask their amount, so `!amount` is 63 less it. Two steps let the bits that cross be none.
fn int128_shl<T>(value: T, amount: u32) -> T {
    let (low, high) = halves(value);
    let (new_low, new_high) = (low << amount, (high << amount) | (low >> 1 >> !amount));
    select(amount & 64 == 0, from_halves(new_low, new_high), from_halves(0, new_low))
}

fn int128_shr<T>(value: T, amount: u32) -> T {
    let (low, high) = halves(value);
    let (new_low, new_high) = ((low >> amount) | (high << 1 << !amount), shift_high_half::<T>(high, amount));
    let sign = if T::MIN == 0 { 0 } else { shift_high_half::<T>(high, 63) };
    select(amount & 64 == 0, from_halves(new_low, new_high), from_halves(new_high, sign))
}

// The user's own operators, whose overflow the executor can report.
fn int128_reporting_add<T>(a: T, b: T) -> T { reporting_overflow(a.overflowing_add(b)) }
fn int128_reporting_sub<T>(a: T, b: T) -> T { reporting_overflow(a.overflowing_sub(b)) }
fn int128_reporting_mul<T>(a: T, b: T) -> T { reporting_overflow(a.overflowing_mul(b)) }
fn int128_reporting_shl<T>(a: T, amount: u32) -> T { reporting_overflow(a.overflowing_shl(amount)) }
fn int128_reporting_shr<T>(a: T, amount: u32) -> T { reporting_overflow(a.overflowing_shr(amount)) }

// The quotient and the remainder, by long division with one iteration for each bit that the quotient can have.
fn long_division(dividend: u128, divisor: u128) -> (u128, u128) {
    let bits = (divisor.leading_zeros() + 1).saturating_sub(dividend.leading_zeros());
    let (mut quotient, mut left, mut part) = (0u128, dividend, divisor << (bits - 1));
    counted_loop(bits as usize, |_: usize| {
        let fits = part <= left;
        left = select(fits, left - part, left);
        quotient = (quotient << 1) | fits as u128;
        part >>= 1;
    });
    (quotient, left)
}

fn int128_raw_divide<T>(a: T, b: T) -> T {
    let quotient = long_division(magnitude(a), raw_max(magnitude(b), 1)).0 as T;
    select((a ^ b) < 0, 0 - quotient, quotient)
}

fn int128_raw_remainder<T>(a: T, b: T) -> T {
    let remainder = long_division(magnitude(a), raw_max(magnitude(b), 1)).1 as T;
    select(a < 0, 0 - remainder, remainder)
}

fn int128_div<T>(a: T, b: T) -> T {
    assert!(b != 0, "attempt to divide by zero");
    assert!(!division_overflows(a, b), "attempt to divide with overflow");
    raw_divide(a, b)
}

fn int128_rem<T>(a: T, b: T) -> T {
    assert!(b != 0, "attempt to calculate the remainder with a divisor of zero");
    assert!(!division_overflows(a, b), "attempt to calculate the remainder with overflow");
    raw_remainder(a, b)
}

// The leading 64 bits round as the whole does, if the lowest of them also stands for all that were dropped.
fn int128_to_float<T, F>(value: T) -> F {
    let size = magnitude(value);
    let dropped = 64 - halves(size).1.leading_zeros();
    let leading = (size >> dropped) as u64 | (size >> dropped << dropped != size) as u64;
    let scale = (1u64 << (dropped / 2)) as F * (1u64 << (dropped - dropped / 2)) as F;
    let float = leading as F * scale;
    select(value < 0, -float, float)
}

fn float_to_int128<F, T>(float: F) -> T {
    let (bits, fraction_bits) = (float.__magnitude_bits() as u64, F::MANTISSA_DIGITS - 1);
    let exponent = (bits >> fraction_bits) as i32 - (F::MAX_EXP - 1);
    let significand = ((bits & ((1u64 << fraction_bits) - 1)) | (1u64 << fraction_bits)) as u128;
    let shift = exponent - fraction_bits as i32;
    let size = select(shift < 0, significand >> -shift, significand << shift) as T;
    let (is_negative, is_signed) = (float.is_sign_negative(), T::MIN != 0);
    let is_too_large = (exponent >= 128 - is_signed as i32) | (is_negative & !is_signed);
    let value = select(is_too_large, limit::<T>(is_negative), select(is_negative, 0 - size, size));
    select(float.is_nan() | (exponent < 0), 0, value)
}
