//! Tests that plainly written kernels cost nothing extra: their checks are proved, their arrays are in registers, and
//! iterators come out as the loops that they stand for.

use crate::compile_source;
use kernel_ir::{Kernel, Op, Space, Specialization, specialize, walk};

fn compile(function: &str) -> Kernel {
    let source = format!("#[kernel(workgroup_size = 64)] {function}");
    let kernel = compile_source(&source).unwrap_or_else(|errors| panic!("{}", errors[0].message));
    specialize(&kernel, &Specialization::default()).unwrap()
}

/// What a kernel would take to run. Variables are registers, and cost nothing.
#[derive(Debug, Default, PartialEq)]
struct Cost {
    operations: usize,
    accesses: usize,
    branches: usize,
    loops: usize,
    /// Checks, and accesses with a guard.
    checks: usize,
    arrays: usize,
}

fn cost(kernel: &Kernel) -> Cost {
    let arrays = kernel.memories.iter().filter(|memory| matches!(memory.space, Space::Private { .. })).count();
    let mut cost = Cost { arrays, ..Cost::default() };
    walk(&kernel.body, &mut |statement| match statement.op {
        Op::Let(..) => cost.operations += 1,
        Op::Load { address, .. } | Op::Store { address, .. } => {
            cost.accesses += 1;
            cost.checks += usize::from(address.guard != true.into());
        }
        Op::If { .. } | Op::Scope { .. } => cost.branches += 1,
        Op::For { .. } | Op::Loop { .. } => cost.loops += 1,
        Op::Check { .. } => cost.checks += 1,
        _ => {}
    });
    cost
}

fn with_body(body: &str) -> Kernel {
    compile(&format!(
        "fn f(n: usize, taps: [u32; 4], a: &[u32], b: &[u32], out: &mut [u32], sum: &mut u32) {{ {body} }}"
    ))
}

#[test]
fn the_tiled_convolution_is_straight_code_with_no_check() {
    let kernel = compile(
        "fn convolve(taps: [u32; 4], input: &[u32], output: &mut [u32]) {
            let tile = shared::<[u32; 64 + 3]>();
            let (local, start) = (local_index(), workgroup_id().x * 64);
            for i in (local..tile.len()).step_by(64) {
                if start + i < input.len() { tile[i] = input[start + i]; }
            }
            barrier();
            if start + local < output.len() { output[start + local] = dot(&tile[local..], taps); }
        }
        fn dot(window: &[u32], taps: [u32; 4]) -> u32 {
            let mut sum = 0;
            for j in 0..4 { sum += window[j] * taps[j]; }
            sum
        }",
    );
    let Cost { accesses, loops, checks, arrays, .. } = cost(&kernel);
    assert_eq!((accesses, loops, checks, arrays), (9, 0, 0, 0), "{kernel}");
}

#[test]
fn iterators_and_options_cost_what_their_plain_equivalents_do() {
    let pairs = [
        (
            "*sum = a.iter().zip(b).map(|(x, y)| x * y).sum::<u32>();",
            "let mut s = 0; for i in 0..a.len().min(b.len()) { s += a[i] * b[i]; } *sum = s;",
        ),
        (
            "*sum = a.iter().filter(|x| **x % 2 == 0).map(|x| x * 3).fold(0, |s, x| s ^ x);",
            "let mut s = 0; for i in 0..a.len() { let x = a[i]; if x % 2 == 0 { s ^= x * 3; } } *sum = s;",
        ),
        (
            "for (i, x) in out.iter_mut().enumerate().rev() { *x = i as u32; }",
            "for i in (0..out.len()).rev() { out[i] = i as u32; }",
        ),
        (
            "*sum = a.chunks_exact(4).map(|chunk| chunk[3]).sum::<u32>();",
            "let mut s = 0; for i in 0..a.len() / 4 { s += a[i * 4 + 3]; } *sum = s;",
        ),
        (
            "*sum = a.windows(3).map(|window| window[0] * window[2]).sum::<u32>();",
            "let mut s = 0; for i in 0..a.len().saturating_sub(2) { s += a[i] * a[i + 2]; } *sum = s;",
        ),
        (
            "if let (Some(x), Some(y)) = (a.get(n), out.get_mut(n)) { *y = *x; }",
            "if n < a.len() && n < out.len() { out[n] = a[n]; }",
        ),
        ("*sum = a.get(n).copied().unwrap_or(0);", "*sum = if n < a.len() { a[n] } else { 0 };"),
        ("*sum = taps.iter().copied().max().unwrap();", "*sum = taps[0].max(taps[1]).max(taps[2]).max(taps[3]);"),
        (
            "*sum = taps.map(|tap| tap * 3).into_iter().skip(1).take(2).sum::<u32>();",
            "*sum = taps[1] * 3 + taps[2] * 3;",
        ),
    ];
    for (fluent, plain) in pairs {
        let (fluent, plain) = (with_body(fluent), with_body(plain));
        assert_eq!(cost(&fluent), Cost { checks: 0, arrays: 0, ..cost(&plain) }, "{fluent}\n{plain}");
    }
}

#[test]
fn everyday_indexing_needs_no_check() {
    let bodies = [
        "for i in (1..a.len()).step_by(3) { *sum += a[i] - a[i - 1]; }",
        "for i in 1..=a.len() { *sum += a[i - 1]; }",
        "for i in (global_id().x..a.len().min(out.len())).step_by(4096) { out[i] = a[i]; }",
        "let mut i = a.len(); while i > 0 { i -= 1; *sum += a[i]; }",
        "let (mut low, mut high) = (0, a.len());
         while low < high { let i = low + (high - low) / 2; if a[i] < 7 { low = i + 1 } else { high = i } }",
        "if let Some(part) = a.get(n..n + 256) { for k in 0..4 { *sum += part[local_index() + k * 64]; } }",
        "if n * 4 + 1 < a.len() { *sum = a[n]; }",
        "if a.len() != out.len() { return; } for i in 0..a.len() { out[i] = a[i]; }",
        "if !a.is_empty() { *sum = a[n % a.len()] + a[n.min(a.len() - 1)] + a[a.len() / 2]; }",
        "let tile = shared::<[u32; 64]>(); let (i, mut step) = (local_index(), 32);
         while step > 0 { barrier(); if i < step { tile[i] += tile[i + step]; } step /= 2; }",
        "let tile = shared::<[u32; 64]>(); let (i, mut step) = (local_index(), 1);
         while step < n { if i >= step { *sum += tile[i - step]; } step *= 2; }",
        "let stages = shared::<[[u32; 64]; 2]>(); let mut stage = 0;
         for _ in 0..n { stages[stage][local_index()] = 1; stage ^= 1; }",
        "let mut kept = [0; 4]; for i in n..n + 4 { kept[i - n] = i as u32; } *sum = kept[1] + kept[3];",
        "let mut kept = [0; 4]; for i in 0..n.min(4) { kept[i] = taps[i]; } *sum = kept[1] + kept[3];",
        "let mut sorted = taps; sorted.sort(); *sum = sorted[1];",
    ];
    for body in bodies {
        let kernel = with_body(body);
        let Cost { checks, arrays, .. } = cost(&kernel);
        assert_eq!((checks, arrays), (0, 0), "{body}\n{kernel}");
    }
}

#[test]
fn indexing_that_can_fail_keeps_its_check() {
    let bodies = [
        "for i in 0..=a.len() { *sum += a[i]; }",
        "for i in 0..a.len() - 1 { *sum += a[i]; }",
        "if (n - 1) < a.len() { *sum = a[n]; }",
        "if ((n * 4) as u32 as usize) < a.len() { *sum = a[n]; }",
        "if (n as i32) < a.len() as i32 { *sum = a[n]; }",
        "assert!(n < a.len()); *sum = a[n];",
        "let mut i = a.len(); while i > 0 { *sum += a[i]; i -= 1; }",
        "let mut i = a.len(); while i > 0 { i -= 2; *sum += a[i]; }",
        "let mut i = n; while i >= a.len() { i /= 2; } *sum = a[i];",
    ];
    for body in bodies {
        let kernel = with_body(body);
        assert!(cost(&kernel).checks >= 2, "{body}\n{kernel}");
    }
}

#[test]
fn everyday_sizes_take_one_word() {
    let bodies = [
        "for i in (global_id().x..a.len().min(out.len())).step_by(4096) { out[i] = a[i]; }",
        "let mut i = a.len(); while i > 0 { i -= 1; *sum += a[i]; }",
        "let mut i = 0; while i < a.len() { *sum += a[i]; i += 1; }",
        "let mut i = n; while i > 0 { i /= 2; *sum += 1; } *sum += a[i];",
        "let (mut low, mut high) = (0, a.len());
         while low < high { let i = low + (high - low) / 2; if a[i] < 7 { low = i + 1 } else { high = i } }",
        "if global_id().x.wrapping_sub(1) < a.len() { *sum = a[global_id().x - 1]; }",
        "*sum = a[global_id().x / n] + a[global_id().x % n] + a[n.min(a.len() - 1)];",
        "*sum = a[((*sum as f32 * 0.3) as usize).min(n)];",
        "let found = if n > 7 { n / 2 } else { usize::MAX }; if found < a.len() { *sum = a[found]; }",
        "let mut hash = n; for &x in a { hash = hash.wrapping_mul(31) + x as usize; } *sum = hash as u32;",
        "*sum = a[workgroup_broadcast(local_index() + 1)];",
    ];
    for body in bodies {
        let kernel = with_body(body);
        assert!(!kernel.values.iter().any(|ty| ty.is_int64()), "{body}\n{kernel}");
    }
}

#[test]
fn a_read_only_cell_is_read_once() {
    let reads = |body| cost(&with_body(body)).accesses - 1;
    assert_eq!(reads("*sum = a[n] * a[n];"), 1);
    assert_eq!(reads("let first = out[n]; barrier(); *sum = first * out[n];"), 2);
}

#[test]
fn a_long_table_is_not_built_and_a_known_entry_is_not_loaded() {
    let with = |body: &str| {
        compile(&format!(
            "fn f(n: usize, out: &mut u32) {{ {body} }}
            const TABLE: [u32; 20] = [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20];"
        ))
    };
    let Cost { accesses, arrays, .. } = cost(&with("*out = TABLE[n % 20];"));
    assert_eq!((accesses, arrays), (2, 0));
    assert_eq!(cost(&with("*out = TABLE.iter().sum();")), Cost { accesses: 1, ..Cost::default() });
    assert!(with("*out = TABLE.len() as u32;").tables.is_empty());
}

#[test]
fn a_row_of_halves_is_one_load() {
    let kernel = compile(
        "fn f(rows: &[[f16; 8]], out: &mut f32) { *out = rows[global_id().x].iter().map(|&w| fast::from_f16(w)).sum(); }",
    );
    assert_eq!(cost(&kernel).accesses, 2);
}

#[test]
fn loops_stay_rolled_in_a_kernel_that_would_grow_too_long() {
    let with_calls = |count: usize| {
        compile(&format!(
            "fn f(out: &mut u32) {{ {} }}
            fn stir(mut x: u32) -> u32 {{
                for i in 0..16u32 {{ for j in 0..32u32 {{ x = (x ^ x >> 7).wrapping_mul(i + j + 3); }} }}
                x
            }}",
            "*out = stir(*out);".repeat(count)
        ))
    };
    assert_eq!(cost(&with_calls(2)).loops, 0);
    assert!(cost(&with_calls(30)).operations < 1000);
}
