//! The package's build script. It writes the random programs that `tests/language/generated.rs` tests.

mod types;
mod writer;

use std::fmt::Write;
use std::ops::Range;
use std::{env, fs, path::Path};

const VARIABLE: &str = "KERNEL_TEST_PROGRAMS";
const QUICK_SEEDS: Range<u64> = 0..60;
/// Enough to spread the cost of a pipeline, and few enough that drivers compile it in linear time.
const PROGRAMS_PER_KERNEL: usize = 10;

fn main() {
    println!("cargo::rerun-if-env-changed={VARIABLE}");
    println!("cargo::rerun-if-changed=tests/language/generator");
    let seeds = env::var(VARIABLE).map_or(Some(QUICK_SEEDS), |text| {
        let (first, end) = text.split_once("..")?;
        Some(first.parse().ok()?..end.parse().ok()?)
    });
    let seeds: Vec<u64> = seeds.unwrap_or_else(|| panic!("{VARIABLE} must be a range such as 0..1000")).collect();
    let rules = writer::Rule::parse_all(include_str!("rules.txt"));
    let source: String = seeds.chunks(PROGRAMS_PER_KERNEL).map(|seeds| batch(&rules, seeds)).collect();
    fs::write(Path::new(&env::var("OUT_DIR").unwrap()).join("programs.rs"), source).unwrap();
}

/// Some programs, a kernel that runs them, and its test.
fn batch(rules: &[writer::Rule], seeds: &[u64]) -> String {
    let (first, count) = (seeds[0], seeds.len());
    let (mut programs, mut calls, mut names) = (String::new(), String::new(), String::new());
    for (position, &seed) in seeds.iter().enumerate() {
        writeln!(
            programs,
            "pub fn program_{seed}(mut a: u32, mut b: u32) -> u32 {{\n{}}}",
            writer::program(rules, seed)
        )
        .unwrap();
        writeln!(calls, "output[i * {count} + {position}] = programs_{first}::program_{seed}(a, b);").unwrap();
        write!(names, "programs_{first}::program_{seed}, ").unwrap();
    }
    format!(
        "#[device]
mod programs_{first} {{
use super::*;
{programs}}}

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
