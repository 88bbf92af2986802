//! Checks thousands of generated programs against rustc, in two steps that may run on different machines.
//!
//! | Test | Needs | Does |
//! |---|---|---|
//! | `record` | rustc | Compiles the programs `KERNEL_TEST_SEEDS=FIRST..END` natively, and saves their answers |
//! | `replay` | Only this binary | Compiles each saved program as a kernel, and compares on every device |
//!
//! `KERNEL_TEST_ANSWERS` names the folder for the answers. `replay` leaves the source of each failure there.

#[path = "language/generator"]
mod generator {
    #[allow(dead_code, reason = "the programs that rustc compiles use the rest")]
    pub mod oracle;
    pub mod source;
    pub mod types;
    pub mod writer;
}

use generator::writer::Grammar;
use generator::{oracle, source};
use kernel_core::__private::{Arguments, Compiled, launch};
use kernel_core::{Device, Grid};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;
use std::{env, fs, thread};

/// Enough to spread the cost of linking, and few enough to keep rustc's memory small.
const PROGRAMS_PER_FILE: usize = 200;

const KERNEL: &str = "#[kernel(workgroup_size = 64)]
fn run(inputs: &[[u32; 2]], output: &mut [u32]) {
    let [a, b] = inputs[global_id().x];
    output[global_id().x] = program(a, b);
}";

fn folder() -> PathBuf {
    env::var_os("KERNEL_TEST_ANSWERS").expect("KERNEL_TEST_ANSWERS must name a folder").into()
}

fn seeds() -> Option<Range<u64>> {
    let text = env::var("KERNEL_TEST_SEEDS").ok()?;
    let range = text.split_once("..").and_then(|(first, end)| Some(first.parse().ok()?..end.parse().ok()?));
    Some(range.expect("KERNEL_TEST_SEEDS must be a range such as 0..1000"))
}

/// Shows whether saved answers are for the program that a seed gives today.
fn fingerprint(grammar: &Grammar, seed: u64) -> u64 {
    let mut hasher = DefaultHasher::new();
    (source::vocabulary(""), grammar.program(seed).for_oracle(""), oracle::inputs()).hash(&mut hasher);
    hasher.finish()
}

/// Runs `work` on each job, on all processors, and gives the failures.
fn in_parallel<T: Send>(jobs: Vec<T>, work: impl Fn(T) -> Result<(), String> + Sync) -> Vec<String> {
    let (jobs, failures) = (Mutex::new(jobs.into_iter()), Mutex::new(Vec::new()));
    let worker = || {
        while let Some(job) = { jobs.lock().unwrap().next() } {
            if let Err(failure) = work(job) {
                eprintln!("{failure}");
                failures.lock().unwrap().push(failure);
            }
        }
    };
    thread::scope(|scope| {
        for _ in 0..thread::available_parallelism().map_or(1, usize::from) {
            // As much stack as rustc gives a macro.
            thread::Builder::new().stack_size(16 << 20).spawn_scoped(scope, worker).unwrap();
        }
    });
    failures.into_inner().unwrap()
}

/// The newest build of kernel-core beside this binary.
fn kernel_core_library() -> PathBuf {
    let files = fs::read_dir(env::current_exe().unwrap().parent().unwrap()).unwrap().map(Result::unwrap);
    let is_it = |name: &str| name.starts_with("libkernel_core-") && name.ends_with(".rlib");
    let builds = files.filter(|file| is_it(&file.file_name().to_string_lossy()));
    builds.max_by_key(|file| file.metadata().unwrap().modified().unwrap()).expect("kernel-core is built").path()
}

/// Saves a line for each seed: the seed, its fingerprint, and each answer in hexadecimal, or `-` where there is none.
fn record_file(grammar: &Grammar, seeds: &[u64]) -> Result<(), String> {
    let mut text = "#![allow(warnings, overflowing_literals, arithmetic_overflow, unconditional_panic)]\n".to_owned();
    text += &source::vocabulary("");
    text += &format!("mod oracle {{\n{}}}\n", include_str!("language/generator/oracle.rs"));
    let mut table = String::new();
    for &seed in seeds {
        text += &grammar.program(seed).for_oracle(&format!("native_{seed}"));
        table += &format!("(\"{seed} {}\", native_{seed}::program),", fingerprint(grammar, seed));
    }
    text += &format!("const PROGRAMS: &[(&str, oracle::Program)] = &[{table}];");
    text += r#"fn main() {
        for &(name, program) in PROGRAMS {
            let words = oracle::answers(program).into_iter().map(|it| it.map_or("-".into(), |it| format!("{it:x}")));
            println!("{name} {}", Vec::from_iter(words).join(" "));
        }
    }"#;
    let binary = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("programs_{}", seeds[0]));
    let (file, library) = (binary.with_extension("rs"), kernel_core_library());
    fs::write(&file, text).unwrap();
    let mut rustc = Command::new(env::var_os("RUSTC").unwrap_or("rustc".into()));
    rustc.args(["--edition=2024", "-Cdebug-assertions=off", "-Ccodegen-units=1", "-o"]).args([&binary, &file]);
    rustc.arg("-L").arg(library.parent().unwrap()).arg(format!("--extern=kernel_core={}", library.display()));
    let run = |command: &mut Command| {
        let output = command.output().unwrap();
        if output.status.success() {
            Ok(output.stdout)
        } else {
            Err(String::from_utf8_lossy(&output.stderr).into_owned())
        }
    };
    run(&mut rustc)?;
    fs::write(folder().join(format!("{}.answers", seeds[0])), run(&mut Command::new(&binary))?).unwrap();
    [binary, file].into_iter().for_each(|path| fs::remove_file(path).unwrap());
    Ok(())
}

#[test]
#[ignore = "it takes minutes, and needs KERNEL_TEST_SEEDS and KERNEL_TEST_ANSWERS"]
fn record() {
    let (grammar, seeds) = (Grammar::new(), Vec::from_iter(seeds().expect("KERNEL_TEST_SEEDS must be set")));
    fs::create_dir_all(folder()).unwrap();
    let failures = in_parallel(seeds.chunks(PROGRAMS_PER_FILE).collect(), |seeds| record_file(&grammar, seeds));
    assert!(failures.is_empty(), "some programs are not valid Rust, or panic");
}

fn run_kernel(device: &Device, compiled: &'static Compiled) -> kernel_core::Result<Vec<u32>> {
    let inputs = device.upload(&oracle::inputs())?;
    let mut output = device.zeros::<u32>(inputs.len())?;
    let mut arguments = Arguments::new();
    arguments.read::<[u32; 2]>((&inputs).into());
    arguments.write::<u32>((&mut output).into());
    device.dispatch(Grid::covering(inputs.len()), launch(compiled, arguments))?;
    output.to_vec()
}

fn replay_program(text: &str, answers: &[Option<u32>]) -> Result<(), String> {
    let kernel = kernel_compiler::compile_source(text)
        .map_err(|errors| format!("does not compile: line {}: {}", errors[0].span.start().line, errors[0].message))?;
    // SAFETY: the bytes are a kernel that this version of the compiler has just made.
    let compiled = Box::leak(Box::new(unsafe { Compiled::new(kernel.to_bytes().leak(), false) }));
    kernel_workspace::devices().iter().try_for_each(|device| {
        let name = &device.info().name;
        let found = run_kernel(device, compiled).map_err(|error| format!("fails on {name}: {error}"))?;
        oracle::difference(answers, &found).map_or(Ok(()), |difference| Err(format!("on {name} {difference}")))
    })
}

#[test]
#[ignore = "it takes minutes, and needs the answers that `record` saves"]
fn replay() {
    let (grammar, wanted) = (Grammar::new(), seeds().unwrap_or(0..u64::MAX));
    let files = fs::read_dir(folder()).unwrap().map(|file| file.unwrap().path());
    let files = files.filter(|path| path.extension().is_some_and(|extension| extension == "answers"));
    let saved: String = files.map(|path| fs::read_to_string(path).unwrap()).collect();
    let mut programs = Vec::new();
    for mut words in saved.lines().map(|line| line.split(' ')) {
        let [seed, print] = [(); 2].map(|()| words.next().unwrap().parse::<u64>().unwrap());
        if wanted.contains(&seed) {
            programs.push((seed, print, Vec::from_iter(words.map(|word| u32::from_str_radix(word, 16).ok()))));
        }
    }
    let (count, answers) = (programs.len(), programs.iter().flat_map(|(.., answers)| answers).flatten().count());
    assert!(answers > 0, "there are no answers in {}", folder().display());
    let failures = in_parallel(programs, |(seed, print, answers)| {
        if print != fingerprint(&grammar, seed) {
            return Err(format!("program {seed} has changed since its answers were saved"));
        }
        let mut text = format!("{}{KERNEL}\n{}", grammar.program(seed).for_kernel(""), source::vocabulary(""));
        // Half of the programs keep most of their calls.
        if seed % 2 == 1 {
            text = text.replace("pub fn ", "#[inline(never)] pub fn ").replace("{ fn ", "{ #[inline(never)] fn ");
        }
        let outcome = std::panic::catch_unwind(|| replay_program(&text, &answers));
        outcome.unwrap_or_else(|_| Err("makes the compiler or the runtime panic".into())).map_err(|failure| {
            fs::write(folder().join(format!("{seed}.rs")), &text).unwrap();
            format!("program {seed} {failure}")
        })
    });
    eprintln!("{} of {count} programs agree with rustc, on {answers} inputs in all", count - failures.len());
    assert!(failures.is_empty(), "see {}", folder().display());
}
