//! Timing the candidates of each choice that some work makes, one choice after another.

use super::choices::{Choice, Choices, Settings};
use kernel_core::wgpu::Features;
use kernel_core::{Device, Error, Result};
use std::cell::RefCell;
use std::fmt::{self, Debug};
use std::sync::Arc;
use std::time::{Duration, Instant};

/// A candidate must take less than this share of the default's time to replace it. A smaller gain may be noise.
const MARGIN: f64 = 0.99;
/// Short work is repeated for about this long in a sample, so that the clock's start and stop weigh little.
const SAMPLE_TIME: Duration = Duration::from_millis(2);
const MAX_RUNS: u32 = 20;
/// A GPU lowers its clocks while the host compiles, so sampling goes on for long enough to raise them again.
const SAMPLING_TIME: Duration = Duration::from_millis(40);
const MIN_SAMPLES: usize = 3;

/// How one candidate fared. Its `Display` is a line of progress.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Trial {
    /// The name of its [`Tunable`](super::Tunable).
    pub tunable: &'static str,
    /// The class of shape that it was tried for.
    pub class: Vec<usize>,
    /// The candidate's `Debug` text.
    pub candidate: String,
    /// The time of all the work with this candidate, or why the device cannot run it.
    pub time: Result<Duration>,
    /// This trial's number, from 1.
    pub number: usize,
    /// The trials that are known so far. It grows if a candidate leads the work to further choices.
    pub total: usize,
}

impl fmt::Display for Trial {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { tunable, class, candidate, number, total, .. } = self;
        write!(f, "[{number}/{total}] {tunable} {class:?}: {candidate}: ")?;
        match &self.time {
            Ok(time) => write!(f, "{:.4} ms", time.as_secs_f64() * 1e3),
            Err(error) => write!(f, "passed over, since {error}"),
        }
    }
}

/// A choice that the work makes. Its first candidate is the default.
#[derive(Clone)]
struct Question {
    tunable: &'static str,
    class: Vec<usize>,
    candidates: Vec<String>,
}

struct Search {
    device: Device,
    questions: Vec<Question>,
    /// The winners so far, and the candidate that is being timed.
    answers: Choices,
}

thread_local! {
    /// It is the thread's, so that what other threads do on the device is neither tuned nor given a slow candidate.
    static SEARCH: RefCell<Option<Search>> = const { RefCell::new(None) };
}

/// Ends this thread's search when dropped, even by a panic.
struct Running;

impl Drop for Running {
    fn drop(&mut self) {
        SEARCH.take();
    }
}

fn with_search<T>(action: impl FnOnce(&mut Search) -> T) -> T {
    SEARCH.with_borrow_mut(|search| action(search.as_mut().expect("a search is running")))
}

pub(super) fn is_running_on(device: &Device) -> bool {
    SEARCH.with_borrow(|search| search.as_ref().is_some_and(|search| search.device == *device))
}

/// Notes that the work has this choice, and gives the search's answer if it has one yet.
pub(super) fn ask(tunable: &'static str, class: &[usize], offered: &[impl Debug]) -> Option<Arc<Choice>> {
    with_search(|search| {
        if !search.questions.iter().any(|known| known.tunable == tunable && known.class == class) {
            let mut candidates = Vec::new();
            for text in offered.iter().map(|candidate| format!("{candidate:?}")) {
                if !candidates.contains(&text) {
                    candidates.push(text);
                }
            }
            search.questions.push(Question { tunable, class: class.to_vec(), candidates });
        }
        search.answers.get(tunable, class)
    })
}

/// Times `work` under each candidate of each choice that it makes on this thread, and has `device` keep the fastest.
///
/// `work` runs many times, so it must put back any input that it changes. `progress` hears of each trial as it ends, and
/// the result has the trial that won each choice. A candidate that passes the device's limits or features is passed
/// over. After any other `Err` the device's choices are as they were.
///
/// It waits for the device, which a browser does not allow. The [module](super) has an example.
pub fn tune(
    device: &Device,
    mut progress: impl FnMut(&Trial),
    mut work: impl FnMut() -> Result<()>,
) -> Result<Vec<Trial>> {
    if SEARCH.with_borrow(Option::is_some) {
        return Err(Error::invalid_argument("tune: the work that is being tuned cannot call `tune` itself"));
    }
    device.sync()?;
    SEARCH.set(Some(Search { device: device.clone(), questions: Vec::new(), answers: Choices::default() }));
    let _running = Running;
    work()?;
    device.sync()?;

    let (mut winners, mut number) = (Vec::<Trial>::new(), 0);
    for position in 0.. {
        let Some(question) = with_search(|search| search.questions.get(position).cloned()) else { break };
        let Question { tunable, class, candidates } = question;
        let answer = |text: &str| with_search(|search| search.answers.set(tunable, &class, text));
        let mut best: Option<(Duration, Trial)> = None;
        for candidate in &candidates {
            answer(candidate);
            let time = match measure(device, &mut work) {
                Ok(time) => Ok(time),
                Err(error @ (Error::Limit { .. } | Error::MissingFeature { .. } | Error::Unsupported { .. })) => {
                    Err(error)
                }
                Err(error) => return Err(error),
            };
            number += 1;
            let total = with_search(|search| search.questions.iter().map(|it| it.candidates.len()).sum());
            let trial = Trial { tunable, class: class.clone(), candidate: candidate.clone(), time, number, total };
            progress(&trial);
            if let Ok(time) = trial.time {
                let score = if *candidate == candidates[0] { time.mul_f64(MARGIN) } else { time };
                if best.as_ref().is_none_or(|(least, _)| score < *least) {
                    best = Some((score, trial));
                }
            }
        }
        answer(best.as_ref().map_or(&candidates[0], |(_, winner)| &winner.candidate));
        winners.extend(best.map(|(_, winner)| winner));
    }
    let keep = |choices: &mut Choices| winners.iter().for_each(|it| choices.set(it.tunable, &it.class, &it.candidate));
    device.extension::<Settings>().edit(keep);
    Ok(winners)
}

/// The least time of one run, by the device's clock if it has one.
fn measure(device: &Device, work: &mut impl FnMut() -> Result<()>) -> Result<Duration> {
    let mut sample = |runs: u32| -> Result<Duration> {
        let mut repeat = || (0..runs).try_for_each(|_| work());
        if device.info().features.contains(Features::TIMESTAMP_QUERY) {
            return Ok(device.time(repeat)? / runs);
        }
        let start = Instant::now();
        repeat()?;
        device.sync().map(|()| start.elapsed() / runs)
    };
    // The first run compiles.
    sample(1)?;
    let start = Instant::now();
    let mut least = sample(1)?;
    let runs = (SAMPLE_TIME.div_duration_f64(least) as u32).clamp(1, MAX_RUNS);
    let mut samples = 1;
    while samples < MIN_SAMPLES || start.elapsed() < SAMPLING_TIME {
        least = least.min(sample(runs)?);
        samples += 1;
    }
    Ok(least)
}
