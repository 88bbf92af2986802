// The methods of the integer types. None needs a wider type, which the device may lack.
//
// A method is on `Signed` or `Unsigned` alone where Rust's is, so that it cannot hide one of a user's trait.

fn reporting_overflow<T>(outcome: (T, bool)) -> T {
    report_overflow(outcome.1);
    outcome.0
}

fn unless_overflowed<T>(outcome: (T, bool)) -> Option<T> { if outcome.1 { None } else { Some(outcome.0) } }

// What a result saturates to.
fn limit<T>(negative: bool) -> T { select(negative, T::MIN, T::MAX) }

fn division_overflows<T>(a: T, b: T) -> bool { if T::MIN == 0 { false } else { (a == T::MIN) & (b == !0) } }

fn magnitude<T>(value: T) -> T::Unsigned { select(value < 0, 0 - value, value) as T::Unsigned }

// The high half of the full product of two unsigned numbers, from products of their halves.
fn high_product<T>(a: T, b: T) -> T {
    let half = T::BITS / 2;
    let low = T::MAX >> half;
    let first = (a >> half) * (b & low) + (((a & low) * (b & low)) >> half);
    let second = (a & low) * (b >> half) + (first & low);
    (a >> half) * (b >> half) + (first >> half) + (second >> half)
}

// The low and the high 32 bits, with zeros above a narrower type.
fn low_word<T>(value: T) -> u32 { value as T::Unsigned as u32 }
fn high_word<T>(value: T) -> u32 { (value as u64 >> 32) as u32 }

impl<T: Int> T {
    fn wrapping_add(self, rhs: T) -> T { self + rhs }
    fn wrapping_sub(self, rhs: T) -> T { self - rhs }
    fn wrapping_mul(self, rhs: T) -> T { self * rhs }
    fn wrapping_neg(self) -> T { 0 - self }
    fn wrapping_shl(self, amount: u32) -> T { self << amount }
    fn wrapping_shr(self, amount: u32) -> T { self >> amount }
    fn wrapping_div(self, rhs: T) -> T { self / select(division_overflows(self, rhs), 1, rhs) }
    fn wrapping_rem(self, rhs: T) -> T { self % select(division_overflows(self, rhs), 1, rhs) }
    fn wrapping_div_euclid(self, rhs: T) -> T { self.div_euclid(select(division_overflows(self, rhs), 1, rhs)) }
    fn wrapping_rem_euclid(self, rhs: T) -> T { self.rem_euclid(select(division_overflows(self, rhs), 1, rhs)) }
    fn wrapping_pow(self, exponent: u32) -> T { self.overflowing_pow(exponent).0 }

    fn overflowing_add(self, rhs: T) -> (T, bool) {
        let sum = self + rhs;
        if T::MIN == 0 { (sum, sum < self) } else { (sum, ((sum ^ self) & (sum ^ rhs)) < 0) }
    }
    fn overflowing_sub(self, rhs: T) -> (T, bool) {
        let difference = self - rhs;
        if T::MIN == 0 { (difference, self < rhs) } else { (difference, ((self ^ rhs) & (self ^ difference)) < 0) }
    }
    fn overflowing_mul(self, rhs: T) -> (T, bool) {
        let product = self * rhs;
        let high = high_product(self as T::Unsigned, rhs as T::Unsigned) as T;
        if T::MIN == 0 {
            (product, high != 0)
        } else {
            let signed_high = high - select(self < 0, rhs, 0) - select(rhs < 0, self, 0);
            (product, signed_high != product >> (T::BITS - 1))
        }
    }
    fn overflowing_neg(self) -> (T, bool) { (0 as T).overflowing_sub(self) }
    fn overflowing_shl(self, amount: u32) -> (T, bool) { (self << amount, amount >= T::BITS) }
    fn overflowing_shr(self, amount: u32) -> (T, bool) { (self >> amount, amount >= T::BITS) }
    fn overflowing_div(self, rhs: T) -> (T, bool) { (self.wrapping_div(rhs), division_overflows(self, rhs)) }
    fn overflowing_rem(self, rhs: T) -> (T, bool) { (self.wrapping_rem(rhs), division_overflows(self, rhs)) }
    fn overflowing_div_euclid(self, rhs: T) -> (T, bool) {
        (self.wrapping_div_euclid(rhs), division_overflows(self, rhs))
    }
    fn overflowing_rem_euclid(self, rhs: T) -> (T, bool) {
        (self.wrapping_rem_euclid(rhs), division_overflows(self, rhs))
    }
    // From the exponent's highest bit down, so that every step is a factor of the result.
    fn overflowing_pow(self, exponent: u32) -> (T, bool) {
        let bits = 32 - raw_leading_zeros(exponent);
        let (mut power, mut overflowed) = (1 as T, false);
        counted_loop(bits as usize, |step: usize| {
            let (square, first) = power.overflowing_mul(power);
            let odd = (exponent >> (bits - 1 - step as u32)) & 1 == 1;
            let (next, second) = square.overflowing_mul(select(odd, self, 1));
            power = next;
            overflowed |= first | second;
        });
        (power, overflowed)
    }

    fn checked_add(self, rhs: T) -> Option<T> { unless_overflowed(self.overflowing_add(rhs)) }
    fn checked_sub(self, rhs: T) -> Option<T> { unless_overflowed(self.overflowing_sub(rhs)) }
    fn checked_mul(self, rhs: T) -> Option<T> { unless_overflowed(self.overflowing_mul(rhs)) }
    fn checked_neg(self) -> Option<T> { unless_overflowed(self.overflowing_neg()) }
    fn checked_shl(self, amount: u32) -> Option<T> { unless_overflowed(self.overflowing_shl(amount)) }
    fn checked_shr(self, amount: u32) -> Option<T> { unless_overflowed(self.overflowing_shr(amount)) }
    fn checked_pow(self, exponent: u32) -> Option<T> { unless_overflowed(self.overflowing_pow(exponent)) }
    fn checked_div(self, rhs: T) -> Option<T> {
        if (rhs == 0) | division_overflows(self, rhs) { None } else { Some(raw_divide(self, rhs)) }
    }
    fn checked_rem(self, rhs: T) -> Option<T> {
        if (rhs == 0) | division_overflows(self, rhs) { None } else { Some(raw_remainder(self, rhs)) }
    }
    fn checked_div_euclid(self, rhs: T) -> Option<T> {
        if (rhs == 0) | division_overflows(self, rhs) { None } else { Some(self.div_euclid(rhs)) }
    }
    fn checked_rem_euclid(self, rhs: T) -> Option<T> {
        if (rhs == 0) | division_overflows(self, rhs) { None } else { Some(self.rem_euclid(rhs)) }
    }
    fn checked_ilog10(self) -> Option<u32> { if self > 0 { Some(self.ilog10()) } else { None } }
    fn checked_ilog2(self) -> Option<u32> { if self > 0 { Some(T::BITS - 1 - self.leading_zeros()) } else { None } }

    fn saturating_add(self, rhs: T) -> T {
        if T::MIN == 0 {
            self + raw_min(rhs, !self)
        } else {
            let (sum, overflowed) = self.overflowing_add(rhs);
            select(overflowed, limit::<T>(self < 0), sum)
        }
    }
    fn saturating_sub(self, rhs: T) -> T {
        if T::MIN == 0 {
            raw_max(self, rhs) - rhs
        } else {
            let (difference, overflowed) = self.overflowing_sub(rhs);
            select(overflowed, limit::<T>(self < 0), difference)
        }
    }
    fn saturating_mul(self, rhs: T) -> T {
        let (product, overflowed) = self.overflowing_mul(rhs);
        select(overflowed, limit::<T>((self ^ rhs) < 0), product)
    }
    fn min_value() -> T { T::MIN }
    fn max_value() -> T { T::MAX }
    fn saturating_div(self, rhs: T) -> T { select(division_overflows(self, rhs), T::MAX, self.wrapping_div(rhs)) }
    fn saturating_pow(self, exponent: u32) -> T {
        let (power, overflowed) = self.overflowing_pow(exponent);
        select(overflowed, limit::<T>((self < 0) & (exponent & 1 == 1)), power)
    }

    fn unbounded_shl(self, amount: u32) -> T { select(amount < T::BITS, self << amount, 0) }
    fn unbounded_shr(self, amount: u32) -> T { select(amount < T::BITS, self >> amount, self >> (T::BITS - 1) >> 1) }

    fn pow(self, exponent: u32) -> T { reporting_overflow(self.overflowing_pow(exponent)) }
    fn abs_diff(self, other: T) -> T::Unsigned { (raw_max(self, other) - raw_min(self, other)) as T::Unsigned }
    fn div_euclid(self, rhs: T) -> T {
        let quotient = self / rhs;
        if T::MIN == 0 { quotient } else { quotient - select(self - quotient * rhs < 0, select(rhs > 0, 1, !0), 0) }
    }
    fn rem_euclid(self, rhs: T) -> T {
        let remainder = self % rhs;
        if T::MIN == 0 { remainder } else { remainder + select(remainder < 0, magnitude(rhs) as T, 0) }
    }
    // Rounded towards zero.
    fn midpoint(self, other: T) -> T {
        let floor = (self & other) + ((self ^ other) >> 1);
        floor + select(floor < 0, (self ^ other) & 1, 0)
    }
    fn ilog2(self) -> u32 {
        assert!(self > 0, "argument of integer logarithm must be positive");
        T::BITS - 1 - (self | 1).leading_zeros()
    }
    fn ilog10(self) -> u32 { self.ilog(10) }
    fn ilog(self, base: T) -> u32 {
        assert!(self > 0, "argument of integer logarithm must be positive");
        assert!(base >= 2, "base of integer logarithm must be at least 2");
        let (mut left, mut digits) = (self, 0u32);
        for _ in 0..T::BITS - self.leading_zeros() {
            if left < base {
                break;
            }
            left = raw_divide(left, base);
            digits += 1;
        }
        digits
    }
    // One bit of the root for each iteration, from the highest.
    fn isqrt(self) -> T {
        assert!(self >= 0, "argument of integer square root cannot be negative");
        let mut root: T::Unsigned = 0;
        for bit in (0..T::BITS / 2).rev() {
            let trial = root | ((1 as T::Unsigned) << bit);
            root = select(trial * trial <= self as T::Unsigned, trial, root);
        }
        root as T
    }

    fn count_ones(self) -> u32 {
        if T::BITS == 128 {
            halves(self).0.count_ones() + halves(self).1.count_ones()
        } else {
            let low = raw_count_ones(low_word(self));
            if T::BITS == 64 { low + raw_count_ones(high_word(self)) } else { low }
        }
    }
    fn count_zeros(self) -> u32 { (!self).count_ones() }
    fn leading_zeros(self) -> u32 {
        if T::BITS == 128 {
            let (low, high) = halves(self);
            select(high == 0, 64 + low.leading_zeros(), high.leading_zeros())
        } else {
            let low = raw_leading_zeros(low_word(self));
            if T::BITS == 64 {
                select(high_word(self) == 0, 32 + low, raw_leading_zeros(high_word(self)))
            } else {
                low - (32 - T::BITS)
            }
        }
    }
    fn trailing_zeros(self) -> u32 {
        if T::BITS == 128 {
            let (low, high) = halves(self);
            select(low == 0, 64 + high.trailing_zeros(), low.trailing_zeros())
        } else {
            let low = raw_trailing_zeros(low_word(self));
            if T::BITS == 64 {
                select(low == 32, 32 + raw_trailing_zeros(high_word(self)), low)
            } else {
                raw_min(low, T::BITS)
            }
        }
    }
    fn leading_ones(self) -> u32 { (!self).leading_zeros() }
    fn trailing_ones(self) -> u32 { (!self).trailing_zeros() }
    fn reverse_bits(self) -> T {
        if T::BITS == 128 {
            from_halves(halves(self).1.reverse_bits(), halves(self).0.reverse_bits())
        } else {
            let low = raw_reverse_bits(low_word(self));
            if T::BITS == 64 {
                (((low as u64) << 32) | raw_reverse_bits(high_word(self)) as u64) as T
            } else {
                (low >> (32 - T::BITS)) as T
            }
        }
    }
    fn rotate_left(self, amount: u32) -> T { self.rotate_right(0 - amount) }
    fn rotate_right(self, amount: u32) -> T { (self as T::Unsigned >> amount) as T | (self << (0 - amount)) }
    fn swap_bytes(self) -> T {
        let mut swapped: T = 0;
        for byte in 0..T::BITS / 8 {
            swapped |= ((self >> (8 * byte)) as u8 as T) << (T::BITS - 8 - 8 * byte);
        }
        swapped
    }
    fn to_le(self) -> T { self }
    fn to_be(self) -> T { self.swap_bytes() }
    fn from_le(value: T) -> T { value }
    fn from_be(value: T) -> T { value.swap_bytes() }
}

impl<T: Unsigned> T {
    fn cast_signed(self) -> T::Signed { self as T::Signed }
    fn div_ceil(self, rhs: T) -> T { self / rhs + (raw_remainder(self, rhs) != 0) as T }
    fn is_multiple_of(self, rhs: T) -> bool { select(rhs == 0, self, raw_remainder(self, rhs)) == 0 }
    fn next_multiple_of(self, rhs: T) -> T {
        let remainder = self % rhs;
        reporting_overflow(self.overflowing_add(select(remainder == 0, 0, rhs - remainder)))
    }
    fn checked_next_multiple_of(self, rhs: T) -> Option<T> {
        let remainder = raw_remainder(self, rhs);
        if rhs == 0 { None } else { self.checked_add(select(remainder == 0, 0, rhs - remainder)) }
    }
    fn is_power_of_two(self) -> bool { (self != 0) & (self & (self - 1) == 0) }
    fn next_power_of_two(self) -> T { reporting_overflow(power_of_two_from(self)) }
    fn checked_next_power_of_two(self) -> Option<T> { unless_overflowed(power_of_two_from(self)) }

    fn overflowing_add_signed(self, rhs: T::Signed) -> (T, bool) {
        let sum = self + rhs as T;
        (sum, (sum < self) != (rhs < 0))
    }
    fn wrapping_add_signed(self, rhs: T::Signed) -> T { self + rhs as T }
    fn checked_add_signed(self, rhs: T::Signed) -> Option<T> { unless_overflowed(self.overflowing_add_signed(rhs)) }
    fn saturating_add_signed(self, rhs: T::Signed) -> T { self.checked_add_signed(rhs).unwrap_or(limit::<T>(rhs < 0)) }
    fn overflowing_sub_signed(self, rhs: T::Signed) -> (T, bool) {
        (self - rhs as T, (self < rhs as T) != (rhs < 0))
    }
    fn wrapping_sub_signed(self, rhs: T::Signed) -> T { self - rhs as T }
    fn checked_sub_signed(self, rhs: T::Signed) -> Option<T> { unless_overflowed(self.overflowing_sub_signed(rhs)) }
    fn saturating_sub_signed(self, rhs: T::Signed) -> T { self.checked_sub_signed(rhs).unwrap_or(limit::<T>(rhs > 0)) }

    fn carrying_add(self, rhs: T, carry: bool) -> (T, bool) {
        let (partial, first) = self.overflowing_add(rhs);
        let (sum, second) = partial.overflowing_add(carry as T);
        (sum, first | second)
    }
    fn borrowing_sub(self, rhs: T, borrow: bool) -> (T, bool) {
        let (partial, first) = self.overflowing_sub(rhs);
        let (difference, second) = partial.overflowing_sub(borrow as T);
        (difference, first | second)
    }
    fn carrying_mul(self, rhs: T, carry: T) -> (T, T) {
        let (low, carried) = (self * rhs).overflowing_add(carry);
        (low, high_product(self, rhs) + carried as T)
    }
}

// The least power of two that is at least `value`, which wraps to 0.
fn power_of_two_from<T>(value: T) -> (T, bool) {
    T::MAX.unbounded_shr(value.saturating_sub(1).leading_zeros()).overflowing_add(1)
}

impl<T: Signed> T {
    fn cast_unsigned(self) -> T::Unsigned { self as T::Unsigned }
    fn abs(self) -> T { reporting_overflow(self.overflowing_abs()) }
    fn unsigned_abs(self) -> T::Unsigned { magnitude(self) }
    fn wrapping_abs(self) -> T { magnitude(self) as T }
    fn overflowing_abs(self) -> (T, bool) { (magnitude(self) as T, self == T::MIN) }
    fn checked_abs(self) -> Option<T> { unless_overflowed(self.overflowing_abs()) }
    fn saturating_abs(self) -> T { select(self == T::MIN, T::MAX, magnitude(self) as T) }
    fn saturating_neg(self) -> T { select(self == T::MIN, T::MAX, 0 - self) }
    fn signum(self) -> T { raw_min(raw_max(self, !0), 1) }
    fn is_positive(self) -> bool { self > 0 }
    fn is_negative(self) -> bool { self < 0 }

    fn overflowing_add_unsigned(self, rhs: T::Unsigned) -> (T, bool) { (self + rhs as T, self + (rhs as T) < self) }
    fn wrapping_add_unsigned(self, rhs: T::Unsigned) -> T { self + rhs as T }
    fn checked_add_unsigned(self, rhs: T::Unsigned) -> Option<T> {
        unless_overflowed(self.overflowing_add_unsigned(rhs))
    }
    fn saturating_add_unsigned(self, rhs: T::Unsigned) -> T { self.checked_add_unsigned(rhs).unwrap_or(T::MAX) }
    fn overflowing_sub_unsigned(self, rhs: T::Unsigned) -> (T, bool) { (self - rhs as T, self - (rhs as T) > self) }
    fn wrapping_sub_unsigned(self, rhs: T::Unsigned) -> T { self - rhs as T }
    fn checked_sub_unsigned(self, rhs: T::Unsigned) -> Option<T> {
        unless_overflowed(self.overflowing_sub_unsigned(rhs))
    }
    fn saturating_sub_unsigned(self, rhs: T::Unsigned) -> T { self.checked_sub_unsigned(rhs).unwrap_or(T::MIN) }
}
