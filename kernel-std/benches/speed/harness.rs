//! Arguments, timing and the table.

use kernel_core::prelude::*;
use kernel_core::{DeviceKind, Result};
use kernel_std::tuning;
use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

/// The row that memory-bound work is compared with. It is measured when first asked for.
pub const COPY: &str = "copy";

const SAMPLES: usize = 15;
/// Calls run back to back for about this long in a sample, so that the clock's start and stop weigh little.
const SAMPLE_MILLISECONDS: f64 = 2.0;
const MAX_CALLS: f64 = 20.0;
/// A GPU lowers its clocks while the host prepares a case, and takes a while under load to raise them.
const WARM_UP: Duration = Duration::from_millis(100);

/// What one call gets through.
#[derive(Clone, Copy)]
pub enum Work {
    /// Read plus written.
    Bytes(usize),
    Flops(f64),
    Items(usize),
}

pub struct Bench {
    pub device: Device,
    /// Whether sizes are cut down, as they are for a software device.
    pub small: bool,
    filters: Vec<String>,
    /// The milliseconds of each peer, and of each row so far.
    known: HashMap<String, f64>,
    /// The names of the peers, which are always timed at full size.
    peers: HashSet<String>,
    /// Whether each case is also tuned, and whether that is happening now.
    tunes: bool,
    is_tuning: bool,
    wrong: usize,
}

impl Bench {
    pub fn from_arguments() -> Result<Self> {
        let device = Device::new()?;
        let small = matches!(device.info().kind, DeviceKind::Executor | DeviceKind::Software);
        let (filters, known, peers) = Default::default();
        let mut bench = Self { device, small, filters, known, peers, tunes: false, is_tuning: false, wrong: 0 };
        let mut arguments = std::env::args().skip(1);
        while let Some(argument) = arguments.next() {
            match argument.as_str() {
                "--bench" => {}
                "--small" => bench.small = true,
                "--tune" => bench.tunes = true,
                "--peers" => bench.read_peers(&arguments.next().expect("`--peers` needs a file")),
                option if option.starts_with("--") => {
                    panic!("`{option}` is no option: try `--peers`, `--tune` or `--small`")
                }
                _ => bench.filters.push(argument),
            }
        }
        println!("{}\n", bench.device.info());
        println!("| {:<58} | {:>9} | {:>14} | {:>6} | Against", "Case", "ms", "Throughput", "Speed");
        println!("|{:-<60}|{:->10}:|{:->15}:|{:->7}:|---", "", "", "", "");
        Ok(bench)
    }

    /// Each line is a name, a tab and milliseconds.
    fn read_peers(&mut self, path: &str) {
        let text = std::fs::read_to_string(path).unwrap_or_else(|error| panic!("cannot read {path}: {error}"));
        for (name, time) in text.lines().filter_map(|line| line.split_once('\t')) {
            self.known.insert(name.to_owned(), time.parse().expect("milliseconds"));
            self.peers.insert(name.to_owned());
        }
    }

    /// A figure from the peers' file. Those are for full sizes.
    pub fn peer(&self, name: &str) -> Option<f64> {
        self.known.get(name).copied().filter(|_| self.peers.contains(name) && !self.small)
    }

    /// Whether the arguments ask for this case.
    pub fn wants(&self, name: &str) -> bool {
        let matches =
            |filter: &String| filter.strip_prefix('^').map_or(name.contains(filter), |it| name.starts_with(it));
        self.filters.is_empty() || self.filters.iter().any(matches)
    }

    /// The length of the one-dimensional cases, and of [`COPY`]: 2^26, or less if small.
    pub fn len(&self) -> usize {
        self.side(8192).pow(2)
    }

    /// A matrix's side: as given, or less if small.
    pub fn side(&self, side: usize) -> usize {
        if self.small { side.div_ceil(32) } else { side }
    }

    /// The median milliseconds of a call, by the device's clock.
    pub fn time(&self, mut call: impl FnMut() -> Result<()>) -> Result<f64> {
        if self.is_tuning {
            tuning::tune(&self.device, |trial| println!("    {trial}"), &mut call)?;
        }
        let mut sample = |calls: usize| -> Result<f64> {
            Ok(self.device.time(|| (0..calls).try_for_each(|_| call()))?.as_secs_f64() * 1e3 / calls as f64)
        };
        sample(1)?;
        let calls = (SAMPLE_MILLISECONDS / sample(1)?).clamp(1.0, MAX_CALLS) as usize;
        let samples = if self.small { 3 } else { SAMPLES };
        let start = Instant::now();
        while !self.small && start.elapsed() < WARM_UP {
            sample(calls)?;
        }
        Ok(median((0..samples).map(|_| sample(calls)).collect::<Result<_>>()?))
    }

    /// The median milliseconds by the host's clock, after warming up. `run` must wait for its work.
    pub fn time_on_host(&self, mut run: impl FnMut() -> Result<()>) -> Result<f64> {
        run()?;
        let (start, mut runs) = (Instant::now(), 0);
        while !self.small && start.elapsed() < WARM_UP {
            run()?;
            runs += 1;
        }
        let sample = |_| {
            let start = Instant::now();
            run().map(|()| start.elapsed().as_secs_f64() * 1e3)
        };
        // A short run gets as many samples as the warm-up had.
        Ok(median((0..if self.small { 1 } else { runs.max(7) }).map(sample).collect::<Result<_>>()?))
    }

    /// Runs a case with the defaults, and then tuned if `--tune` says so.
    pub fn with_each_variant(&mut self, mut case: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        case(self)?;
        if self.tunes {
            self.is_tuning = true;
            case(self)?;
            self.is_tuning = false;
            tuning::reset(&self.device);
        }
        Ok(())
    }

    /// Prints a row. `against` names a peer, an earlier row or [`COPY`], or is empty.
    pub fn report(&mut self, name: &str, milliseconds: f64, work: Work, against: &str, correct: bool) -> Result<()> {
        if against == COPY && !self.known.contains_key(COPY) {
            crate::sizes::copy(self, COPY, self.len(), "CUDA copy")?;
        }
        let throughput = match work {
            Work::Bytes(bytes) => format!("{:.1} GB/s", bytes as f64 / milliseconds / 1e6),
            Work::Flops(flops) => format!("{:.2} TFLOP/s", flops / milliseconds / 1e9),
            Work::Items(items) => format!("{:.2} M/s", items as f64 / milliseconds / 1e3),
        };
        let (speed, against) = match self.known.get(against).filter(|_| !(self.small && self.peers.contains(against))) {
            _ if !correct => ("WRONG".to_owned(), String::new()),
            Some(theirs) => (format!("{:.2}×", theirs / milliseconds), format!("{against}: {theirs:.4}")),
            None => Default::default(),
        };
        let name = format!("{name}{}", if self.is_tuning { " [tuned]" } else { "" });
        println!("| {name:<58} | {milliseconds:>9.4} | {throughput:>14} | {speed:>6} | {against}");
        self.wrong += usize::from(!correct);
        self.known.insert(name, milliseconds);
        Ok(())
    }

    /// Fails the process if any result was wrong.
    pub fn finish(self) {
        assert!(self.wrong == 0, "{} results were wrong", self.wrong);
    }
}

pub fn median(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}

/// The same `len` random words for the same seed.
pub fn random_words(len: usize, seed: u64) -> Vec<u32> {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..len).map(|_| random.u32(..)).collect()
}

/// Whole numbers from -8 to 7, whose sums are exact in any order.
pub fn small_floats(len: usize, seed: u64) -> Vec<f32> {
    random_words(len, seed).into_iter().map(|word| (word % 16) as f32 - 8.0).collect()
}
