//! Times the library, checks every result that it times, and prints a table.
//!
//! `cargo bench -p kernel-std -- [--peers FILE] [--small] [FILTER...]` runs the cases whose names contain any filter,
//! or start with the rest of one that starts with `^`.
//! `--tune` also tunes each case, and prints the time of every candidate.
//! `compare.py`, beside this directory, times the CUDA libraries first and passes their figures in.

mod cliffs;
mod convolution;
mod fft;
mod fifo;
mod floats;
mod gpt2;
mod harness;
mod language;
mod launches;
mod matmul;
mod ordering;
mod scan;
mod sizes;
mod stress;
mod tensors;
mod tracer;
mod transpose;
mod waiting;
mod wide;

use harness::Bench;
use kernel_core::Result;

fn main() -> Result<()> {
    if let Ok(case) = std::env::var(launches::FIRST_MATMUL) {
        return launches::first_matmul(&case);
    }
    if std::env::var_os(gpt2::FIRST_TOKEN).is_some() {
        return gpt2::first_token();
    }
    let mut bench = Bench::from_arguments()?;
    scan::run(&mut bench)?;
    ordering::run(&mut bench)?;
    fft::run(&mut bench)?;
    fifo::run(&mut bench)?;
    transpose::run(&mut bench)?;
    convolution::run(&mut bench)?;
    matmul::run(&mut bench)?;
    tensors::run(&mut bench)?;
    gpt2::run(&mut bench)?;
    language::run(&mut bench)?;
    cliffs::run(&mut bench)?;
    wide::run(&mut bench)?;
    floats::run(&mut bench)?;
    tracer::run(&mut bench)?;
    waiting::run(&mut bench)?;
    launches::run(&mut bench)?;
    sizes::run(&mut bench)?;
    stress::run(&mut bench)?;
    bench.finish();
    Ok(())
}
