//! What the compile-time checks refuse and, above all, what they let pass. `tests/ui` has their full messages.

const ITEMS: &str = "
    fn wait() { barrier(); }
    fn clamp_to(x: usize, end: usize) -> usize { if x >= end { return end; } x }
    fn sum(tile: &[u32], count: usize) -> u32 { let mut sum = 0; for i in 0..count { sum += tile[i]; } sum }";

/// The errors in a kernel with this body.
fn errors(size: &str, body: &str) -> Vec<String> {
    let source = format!(
        "{ITEMS}
        #[kernel(workgroup_size = {size})]
        fn test(n: usize, #[specialize] s: usize, input: &[u32], output: &mut [u32], atomics: &[AtomicU32]) {{
            let (id, tile, other) = (local_index(), shared::<[u32; 64]>(), shared::<[u32; 64]>());
            {body}
        }}"
    );
    crate::compile_source(&source).err().into_iter().flatten().map(|error| error.message).collect()
}

#[track_caller]
fn accepts(size: &str, bodies: &[&str]) {
    let refused: Vec<_> =
        bodies.iter().map(|body| (body, errors(size, body))).filter(|case| !case.1.is_empty()).collect();
    assert!(refused.is_empty(), "{refused:#?}");
}

/// Each body has exactly one error, which says `what`.
#[track_caller]
fn refuses(size: &str, what: &str, bodies: &[&str]) {
    let cases = bodies.iter().map(|body| (body, errors(size, body)));
    let wrong: Vec<_> = cases.filter(|(_, errors)| !matches!(&errors[..], [error] if error.contains(what))).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn divergent_barriers_are_refused() {
    refuses(
        "64",
        "only some invocations of a workgroup",
        &[
            "if id < 4 { barrier(); }",
            "if id < 4 { output[id] = 1; } else { wait(); wait(); }",
            "if id % 2 == 1 { return; } barrier(); barrier();",
            "if input[id] == 0 { barrier(); }",
            "if output[0] == 0 { barrier(); }",
            "if id == 0 { tile[0] = input[0]; } barrier(); if tile[0] == 0 { barrier(); }",
            "if atomics[0].load(Relaxed) == 0 { barrier(); }",
            "if subgroup::id() == 0 { barrier(); }",
            "if subgroup::any(id == 0) { barrier(); }",
            "if id == 0 { output[0] = workgroup_broadcast(input[id]); }",
            "for _ in 0..id { barrier(); }",
            "for _ in (id..n).step_by(64) { barrier(); }",
            "for i in 0..n { barrier(); if i == id { break; } }",
            "for i in 0..n { if i == id { continue; } barrier(); }",
            "for i in 0..n { barrier(); if i == id { return; } }",
            "for _ in 0..n { for j in 0..n { barrier(); if j == id { return; } } }",
            "'rows: for _ in 0..n { barrier(); for j in 0..n { if j == id { break 'rows; } } }",
            "for i in 0..n { barrier(); if i == id { continue; } break; }",
            "let mut x = 0; if id == 0 { x = n; } if x == 0 { barrier(); }",
            "let (mut a, mut b, mut c) = (0, 0, 0); while a < n { barrier(); a = b; b = c; c += id; }",
            "let mut i = 0; while input[i] < id as u32 { i += 1; } if i == 3 { barrier(); }",
            "let mut a = [0; 40]; a[n] = id; if a[3] == 0 { barrier(); }",
            "let mut a = [0; 40]; a[id % 40] = 1; if a[n] == 0 { barrier(); }",
            "let mut a = [0; 40]; for i in 0..n { if a[i] == 0 { barrier(); } a[i + 1] = id; }",
            "if clamp_to(id, n) == 0 { barrier(); }",
        ],
    );
}

#[test]
fn uniform_barriers_are_accepted() {
    accepts(
        "64",
        &[
            "if n % 2 == 1 { return; } barrier();",
            "if s > input.len() || workgroup_id().x == workgroup_count().x - 1 { wait(); }",
            "if input[workgroup_id().x] == 0 { barrier(); }",
            "for _ in 0..input[n] { barrier(); }",
            "if local_id().y == 0 { barrier(); }",
            "if subgroup::size() == 32 { barrier(); }",
            "if id < 4 { output[id] = 1; } barrier();",
            "output[clamp_to(id, n)] = 1; barrier();",
            "for i in 0..n { if i == id { break; } output[i] = 1; } barrier();",
            "for i in 0..n { barrier(); if i == id { continue; } output[i] = 1; }",
            "for i in 0..n { for j in 0..n { if j == id { break; } output[i] += 1; } barrier(); }",
            "barrier(); if id == 0 { return; } output[id] = 1;",
            "let mut x = id; output[x] = 1; x = n; if x == 0 { barrier(); }",
            "let mut x = id; for _ in 0..n { x = workgroup_broadcast(x); if x == 0 { barrier(); } x += id; }",
            "let mut a = [n; 40]; a[1] = id; output[0] = a[n] as u32; if a[0] == 0 { barrier(); }",
            "assert!(input[id] > 0); barrier();",
            "if input[id] == 0 { panic!(); } barrier();",
            "let x = match input[id] { 0 => 1, 1 => 5, _ => unreachable!() }; barrier(); output[id] = x;",
            "output[id] = input.get(id).copied().unwrap(); barrier();",
            "loop {
            let job = workgroup_broadcast(if id == 0 { atomics[0].fetch_add(1, Relaxed) } else { 0 });
            if job as usize >= n { break; }
            barrier();
        }",
        ],
    );
}

#[test]
fn cooperative_matrices_need_whole_subgroups() {
    let body = |test: &str| {
        format!(
            "if {test} {{ cooperative::Accumulator::<f32, 8, 8>::zero().store(&mut shared::<[f32; 64]>()[..], 8); }}"
        )
    };
    accepts("64", &[&body("subgroup::id() == 0"), &body("subgroup::first(id) < n")]);
    refuses("64", "only some invocations of a subgroup", &[&body("subgroup::lane() == 0"), &body("id < n")]);
}

#[test]
fn a_subgroup_must_agree_on_which_cooperative_matrix_it_holds() {
    let choices = |by: &str| {
        [format!("if {by} == 0 {{ sum = ones; }}"), format!("sum = [sum, ones][{by} % 2];")].map(|choice| {
            format!(
                "let (floats, mut sum) = (shared::<[f32; 64]>(), cooperative::Accumulator::<f32, 8, 8>::zero());
                let ones = cooperative::Accumulator::<f32, 8, 8>::load(&floats[..], 8);
                {choice} barrier(); sum.store(&mut floats[..], 8);"
            )
        })
    };
    accepts("64", &choices("subgroup::id()").each_ref().map(String::as_str));
    refuses("64", "only some invocations of a subgroup", &choices("id").each_ref().map(String::as_str));
}

#[test]
fn certain_races_are_refused() {
    refuses(
        "64",
        "data race on `tile[",
        &[
            "tile[id] = input[id]; output[id] = tile[63 - id];",
            "tile[id] = input[id]; other[id] = 1; output[id] = tile[63 - id] + other[63 - id];",
            "if id == 37 { tile[5] = 1; } if id == 59 { output[0] = tile[5]; }",
            "tile[0] = input[id]; barrier(); output[id] = tile[0];",
            "tile[id / 2] += 1; barrier(); output[id] = tile[id];",
            "tile[id] = input[id]; if id == 0 { output[0] = sum(tile, 64); }",
            "if global_id().x < input.len() { tile[id] = input[id]; } output[id] = tile[0];",
            "tile[id] = input[id]; barrier(); let x = tile[(id + 1) % 64]; tile[id] = x;",
            "for i in 0..input.len() / 64 { tile[id] = input[i]; barrier(); output[id] += tile[63 - id]; }",
            "let mut step = 32; while step > 0 { if id < step { tile[id] += tile[id + step]; } step /= 2; } output[id] = tile[id];",
            "tile[id] = 1; if input[id] == 0 { output[id] = 1; } for i in 0..n { output[i] = 2; } output[id] = tile[0];",
            "tile[id] = 1; for i in 0..100_000 { output[i] = 2; } output[id] = tile[0];",
            "let steps = [0, 0, 1]; tile[id] = 1; for step in steps { output[id] += tile[(id + step) % 64]; }",
        ],
    );
    refuses(
        "[8, 8]",
        "data race",
        &["let at = local_id(); tile[at.y * 8 + at.x] = 1; output[id] = tile[at.x * 8 + at.y];"],
    );
    refuses("s", "data race", &["tile[id] = input[id]; output[id] = tile[id + 1];"]);
}

#[test]
fn possible_races_are_left_to_the_executor() {
    accepts(
        "64",
        &[
            "tile[id] = input[id]; barrier(); output[id] = tile[63 - id];",
            "tile[id] = input[id]; wait(); output[id] = sum(tile, 64);",
            "tile[id] = input[id]; tile[id] += 1; output[id] = tile[id] + other[0];",
            "tile[id] = input[id]; output[id] = tile[workgroup_broadcast(id)];",
            "tile[id] = input[id]; if n > 0 { barrier(); } output[id] = tile[0];",
            "tile[id] = input[id]; for _ in 0..n { barrier(); } output[id] = tile[0];",
            "tile[id] = input[id]; if n > 0 { return; } output[id] = tile[0];",
            "tile[input[id] as usize] = 1; output[id] = tile[id];",
            "tile[id * n % 64] = 1; output[id] = tile[id * s % 64];",
            "if input[id] == 7 { tile[0] = 1; } barrier(); output[id] = tile[0];",
            "if input[id] != 7 { return; } tile[0] = 1; output[id] = tile[1];",
            "let mut at = 0; if n > 0 { at = id; } tile[at] = 1; output[id] = tile[at];",
            "let mut at = 0; for i in 0..1000 { if i == 500 { at = id; } } tile[at] = 1; output[id] = tile[at];",
            "let mut at = [0; 40]; at[n] = id; tile[at[0]] = 1; output[id] = tile[at[0]];",
            "assert!(input.len() == 1); if id < input.len() { tile[0] = 1; } barrier(); output[id] = tile[0];",
            "if subgroup::lane() == 0 { tile[subgroup::id()] = 1; } barrier(); output[id] = tile[0];",
            "let bytes = shared::<[u8; 64]>(); bytes[id] = 1; output[id] = bytes[id] as u32;",
            "#[racy] let flag = shared::<u32>(); *flag = 1; output[id] = *flag;",
            "let count = shared::<AtomicU32>(); output[id] = count.fetch_add(1, Relaxed) + count.load(Relaxed);",
            "for i in 0..input.len() { tile[id] = input[i]; barrier(); output[id] += tile[63 - id]; barrier(); }",
        ],
    );
    accepts("1", &["tile[0] = input[id]; output[id] = tile[0];"]);
}

#[test]
fn certain_bad_indices_are_refused() {
    refuses(
        "64",
        "in every launch",
        &[
            "output[id] = tile[id + 1];",
            "tile[id + 1] = 1; barrier(); output[id] = tile[id + 2];",
            "output[id] = tile[id - 1];",
            "output[id] = sum(&tile[id..], 4);",
            "output[id] = tile[id..id + 2].len() as u32;",
            "output[id] = tile[64];",
            "for i in 0..=64 { output[id] += tile[i]; }",
            "let big = shared::<[u32; 5000]>(); for i in 0..5001 { output[id] += big[i]; }",
            "for i in (id..67).step_by(64) { tile[i] = input[i]; }",
            "if n > 0 { output[id] = 1; } output[id] = unsafe { *tile.get_unchecked(id * 2) };",
            "let few = [1, 2, 3]; output[id] = few[id % 4];",
        ],
    );
    refuses("s", "in every launch", &["output[id] = tile[id + 64];"]);
}

#[test]
fn possible_bad_indices_are_left_to_the_launch() {
    accepts(
        "64",
        &[
            "if id + 1 < 64 { output[id] = tile[id + 1]; }",
            "if id > 0 && tile[id - 1] == 0 { output[id] = 1; }",
            "output[id] = tile[id + n] + tile[id + s] + input[id + 1_000_000];",
            "output[id] = tile[global_id().x];",
            "if n > 0 { output[id] = tile[id + 1]; }",
            "if workgroup_id().x > 0 { output[id] = tile[id + 1]; }",
            "if id + 1 < input.len() { output[id] = tile[id + 1]; }",
            "for i in 0..input.len() { output[id] += tile[i]; }",
            "if id >= n { return; } output[id] = tile[id + 1];",
            "for i in 0..1000 { if input[i] == 0 { break; } output[id] += tile[i]; }",
            "let big = shared::<[u32; 500]>(); for i in 0..1000 { if i == 500 { break; } output[id] += big[i]; }",
            "output[id] = tile.get(id + 1).copied().unwrap_or(0);",
        ],
    );
    accepts("s", &["output[id] = tile[id + 63];"]);
}

#[test]
fn endless_and_deeply_nested_loops_do_not_hold_up_the_checks() {
    let nest = |depth| {
        "for _ in 0..200 { ".repeat(depth) + "x += tile[(id + x) % 64] as usize; barrier();" + &"}".repeat(depth)
    };
    accepts(
        "1024",
        &[
            &format!("let mut x = id; if id < 64 {{ tile[id] = 1; }} barrier(); {} output[id] = x as u32;", nest(24)),
            "let mut x = id; loop { x += 1; if id == 0 { tile[x % 64] = 1; } barrier(); output[id] = tile[0]; barrier(); }",
        ],
    );
}

#[test]
fn separate_mistakes_are_reported_together() {
    let errors =
        errors("64", "if id == 0 { barrier(); }\n if input[id] == 0 { barrier(); }\n output[id] = tile[id + 1];");
    assert_eq!(errors.len(), 3, "{errors:#?}");
    assert!(errors[0].contains("invocation's id") && errors[2].contains("in every launch"), "{errors:#?}");
}
