// Double-double arithmetic: a number as a sum `(high, low)` of two `f64`, with about 100 bits.
//
// The sums are Knuth's and Dekker's, and so is the product. None uses `mul_add`, since a device may not fuse it.

// `a + b`, exactly.
fn two_sum(a: f64, b: f64) -> (f64, f64) {
    let sum = a + b;
    let from_b = sum - a;
    (sum, (a - (sum - from_b)) + (b - from_b))
}

// The same, where `large` is zero or no smaller than `small`.
fn fast_two_sum(large: f64, small: f64) -> (f64, f64) {
    let sum = large + small;
    (sum, small - (sum - large))
}

// `a * b`. The halves of the factors are so short that only the least of their products is rounded.
fn two_product(a: f64, b: f64) -> (f64, f64) {
    let upper_half = |x: f64| f64::from_bits(x.to_bits() & 0xffff_ffff_f800_0000);
    let (a_high, b_high, product) = (upper_half(a), upper_half(b), a * b);
    let (a_low, b_low) = (a - a_high, b - b_high);
    (product, a_high * b_high - product + a_high * b_low + a_low * b_high + a_low * b_low)
}

fn double_double_sum(a: (f64, f64), b: (f64, f64)) -> (f64, f64) {
    let (high, low) = two_sum(a.0, b.0);
    fast_two_sum(high, low + (a.1 + b.1))
}

fn double_double_product(a: (f64, f64), b: (f64, f64)) -> (f64, f64) {
    let (high, low) = two_product(a.0, b.0);
    fast_two_sum(high, low + (a.0 * b.1 + a.1 * b.0))
}
