//! The package's build script. It writes the random programs that `tests/language/generated.rs` tests.

mod source;
mod types;
mod writer;

use std::fmt::Write;
use std::ops::Range;
use std::{env, fs, path::Path};

const VARIABLE: &str = "KERNEL_TEST_PROGRAMS";
const QUICK_SEEDS: Range<u64> = 0..40;
/// Enough to spread the cost of a pipeline, and few enough that drivers compile it in linear time.
const PROGRAMS_PER_KERNEL: usize = 10;

fn main() {
    // The tests that mean nothing without a GPU are ignored unless this variable promises one.
    println!("cargo::rerun-if-env-changed=KERNEL_TEST_STRICT");
    println!("cargo::rustc-check-cfg=cfg(strict)");
    if env::var_os("KERNEL_TEST_STRICT").is_some_and(|value| !value.is_empty()) {
        println!("cargo::rustc-cfg=strict");
    }

    println!("cargo::rerun-if-env-changed={VARIABLE}");
    println!("cargo::rerun-if-changed=tests/language/generator");
    let seeds = env::var(VARIABLE).map_or(Some(QUICK_SEEDS), |text| {
        let (first, end) = text.split_once("..")?;
        Some(first.parse().ok()?..end.parse().ok()?)
    });
    let seeds: Vec<u64> = seeds.unwrap_or_else(|| panic!("{VARIABLE} must be a range such as 0..1000")).collect();
    let grammar = writer::Grammar::new();
    let batches: String = seeds.chunks(PROGRAMS_PER_KERNEL).map(|seeds| batch(&grammar, seeds)).collect();
    let source = source::vocabulary("#[device]") + &batches;
    fs::write(Path::new(&env::var("OUT_DIR").unwrap()).join("programs.rs"), source).unwrap();
}

/// Some programs, a kernel that runs them, and its test.
fn batch(grammar: &writer::Grammar, seeds: &[u64]) -> String {
    let (mut programs, mut calls, mut names) = (String::new(), String::new(), String::new());
    for (position, &seed) in seeds.iter().enumerate() {
        let program = grammar.program(seed);
        writeln!(programs, "mod device_{seed} {{\nuse super::vocabulary;\n{}}}", program.for_kernel("#[device]"))
            .unwrap();
        programs += &program.for_oracle(&format!("native_{seed}"));
        writeln!(calls, "output[{position} * inputs.len() + i] = device_{seed}::program(a, b);").unwrap();
        write!(names, "native_{seed}::program, ").unwrap();
    }
    let first = seeds[0];
    format!(
        "{programs}
#[kernel(workgroup_size = 64)]
fn run_{first}(inputs: &[[u32; 2]], output: &mut [u32]) {{
let i = global_id().x;
let [a, b] = inputs[i];
{calls}}}

#[test]
fn from_{first}() {{
check_batch({first}, &[{names}], |device, inputs, output| {{
device.dispatch(Grid::covering(inputs.len()), run_{first}(inputs, output))
}});
}}

"
    )
}
