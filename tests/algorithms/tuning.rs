//! Tuning, and its file. No test depends on a time: a winner is the one candidate that the device can run.

use kernel_core::prelude::*;
use kernel_core::{CpuOptions, Error, Result};
use kernel_std::tuning::{self, Tunable, load, reset, save, size_class, tune};
use std::path::PathBuf;

static WIDTH: Tunable<usize> = Tunable::new("tests::width");

fn width(device: &Device, len: usize) -> usize {
    WIDTH.choose(device, &[size_class(len)], 1, || vec![2, 1, 3])
}

/// Tunes work in which, after its first run, only `winner` is within the limits.
fn tune_to(device: &Device, len: usize, winner: usize) -> Result<Vec<String>> {
    let (mut is_first, mut heard) = (true, Vec::new());
    let work = || {
        let is_refused = (width(device, len) != winner) & !std::mem::take(&mut is_first);
        Error::check_limit(u32::from(is_refused), 0u32, "a test's", || "the width".to_owned())
    };
    let winners = tune(device, |trial| heard.push(trial.to_string()), work)?;
    assert_eq!(Vec::from_iter(winners.iter().map(|it| &it.candidate)), [&winner.to_string()]);
    Ok(heard)
}

/// A path that no other test uses. The file is removed when this is dropped.
struct Temporary(PathBuf);

impl Temporary {
    fn new(name: &str) -> Self {
        Self(std::env::temp_dir().join(format!("kernel-tuning-{}-{name}.csv", std::process::id())))
    }
}

impl Drop for Temporary {
    fn drop(&mut self) {
        _ = std::fs::remove_file(&self.0);
    }
}

#[test]
fn the_winner_is_kept_for_its_device_and_class_alone() -> Result<()> {
    for device in kernel_workspace::devices() {
        assert_eq!(width(&device, 100), 1);
        let heard = tune_to(&device, 100, 3)?;
        assert_eq!(heard.len(), 3);
        assert!(heard[1].starts_with("[2/3] tests::width [128]: 2: passed over"), "{heard:?}");
        assert!(heard[2].starts_with("[3/3] tests::width [128]: 3: ") && heard[2].ends_with(" ms"), "{heard:?}");
        assert_eq!([65, 128, 129].map(|len| width(&device.clone(), len)), [3, 3, 1]);
        assert_eq!(width(&device.isolated()?, 100), 1);
        assert_eq!(WIDTH.choose(&device, &[128], 1, || vec![2]), 1, "the winner is not on offer here");

        WIDTH.force(&device, Some(9));
        assert_eq!(width(&device, 100), 9);
        WIDTH.force(&device, None);
        assert_eq!(width(&device, 100), 3);
        reset(&device);
        assert_eq!(width(&device, 100), 1);
    }
    Ok(())
}

#[test]
fn a_search_that_fails_changes_nothing() -> Result<()> {
    let device = Device::cpu();
    tune_to(&device, 100, 2)?;
    let fail_at_3 = || if width(&device, 100) == 3 { Err(Error::invalid_argument("no")) } else { Ok(()) };
    assert_eq!(tune(&device, |_| {}, fail_at_3).unwrap_err().to_string(), "no");
    assert!(tune(&device, |_| {}, || tune(&device, |_| {}, || Ok(())).map(drop)).is_err());
    let panicking = || tune(&device, |_| panic!("on purpose"), || Ok(_ = width(&device, 100)));
    assert!(std::panic::catch_unwind(std::panic::AssertUnwindSafe(panicking)).is_err());
    assert_eq!(width(&device, 100), 2);
    tune_to(&device, 100, 3).map(drop)
}

#[test]
fn other_threads_never_get_a_candidate_on_trial() -> Result<()> {
    let (device, mut seen) = (Device::cpu(), Vec::new());
    let elsewhere = || std::thread::scope(|scope| scope.spawn(|| width(&device, 100)).join().unwrap());
    tune(&device, |_| seen.push(elsewhere()), || Ok(_ = width(&device, 100)))?;
    assert_eq!(seen, [1; 3]);
    Ok(())
}

#[test]
fn a_file_carries_the_choices_to_another_run() -> Result<()> {
    let file = Temporary::new("carried");
    for device in kernel_workspace::devices() {
        tune_to(&device, 100, 3)?;
        save(&device, &file.0)?;
        let later = device.isolated()?;
        tune_to(&later, 1000, 2)?;
        load(&later, &file.0)?;
        assert_eq!([100, 1000, 10].map(|len| width(&later, len)), [3, 2, 1]);
    }
    Ok(())
}

/// A file of version 1, which every later kernel-std must read or refuse by its version.
const VERSION_1: &str = r#"kernel-std tuning,1
device,"CPU executor, finding races (no GPU; 256 invocations, 16384 shared bytes, 32 to 32 lanes)"
choice,tests::width,128,3
checksum,1987173063
"#;

#[test]
fn a_file_that_is_damaged_or_not_this_devices_changes_nothing() -> Result<()> {
    let file = Temporary::new("damaged");
    let open = |lanes| {
        let limits = kernel_core::wgpu::Limits::default();
        Device::cpu_with(CpuOptions::default().subgroup_size(Some(lanes)).limits(limits))
    };
    let (device, other) = (open(32)?, open(8)?);
    tune_to(&device, 100, 3)?;
    save(&device, &file.0)?;
    assert_eq!(std::fs::read_to_string(&file.0).unwrap(), VERSION_1);
    assert!(load(&other, &file.0).unwrap_err().to_string().contains("but this device is"));
    assert_eq!(width(&other, 100), 1);

    tune_to(&device, 100, 2)?;
    let refusal = |bytes: &[u8]| {
        std::fs::write(&file.0, bytes).unwrap();
        let error = load(&device, &file.0).unwrap_err().to_string();
        assert_eq!(width(&device, 100), 2);
        error
    };
    for at in 0..VERSION_1.trim_end().len() {
        let mut flipped = VERSION_1.as_bytes().to_vec();
        flipped[at] ^= 1;
        refusal(&flipped);
        assert!(refusal(&VERSION_1.as_bytes()[..at]).contains("damaged"));
    }
    assert!(refusal(b"kernel-std tuning,2\n\xff").contains("version 2"));
    assert!(refusal(&vec![b' '; 17 << 20]).contains("at most 16 MiB"));
    assert!(load(&device, file.0.join("absent")).is_err() && save(&device, std::env::temp_dir()).is_err());

    // A checkout on Windows changes the ends of lines.
    std::fs::write(&file.0, VERSION_1.replace('\n', "\r\n")).unwrap();
    load(&device, &file.0)?;
    assert_eq!(width(&device, 100), 3);
    Ok(())
}

/// A wrong candidate could win on somebody's card, so each must give what the default does. Other tests check that.
#[test]
#[ignore = "it compiles a hundred pipelines; run it after changing a list of candidates"]
fn every_candidate_of_kernel_std_gives_the_same_result() -> Result<()> {
    use kernel_std::*;
    type Call = fn(&Device, &Buffer<u32>, &mut Buffer<u32>, &mut Buffer<u32>) -> Result<()>;
    const LEN: usize = 1 << 15;
    let calls: [Call; 14] = [
        |device, words, a, _| inclusive_sum(device, words, a),
        |device, words, a, _| inclusive_sum::<u64>(device, words.slice(..).cast()?, a.slice_mut(..).cast()?),
        |device, words, a, _| sum(device, words, a.slice_mut(..1)),
        |device, words, a, _| histogram(device, words, a.slice_mut(..256), EvenBins { start: 0, width: 1 << 24 }),
        |device, words, a, b| unique(device, words, a, b.slice_mut(..1)),
        |device, words, a, b| reduce_by_key(device, words, words, a, b, &mut device.zeros(1)?, Sum),
        |device, words, a, _| argsort(device, words, a, SortOptions::default().bits(16..32)),
        |device, words, a, _| device.copy(words, &mut *a).and_then(|()| sort::<u64>(device, a.slice_mut(..).cast()?)),
        |device, words, a, _| argsort(device, words.slice(..300), a.slice_mut(..300), Order::Descending),
        |device, words, a, _| {
            device.copy(words, &mut *a)?;
            sort_segmented(device, a, &device.upload(&[0, 9, 700, 30_000])?, Order::Ascending)
        },
        |device, _, a, b| {
            iota(device, &mut *a, 0)?;
            merge(device, a.slice(..LEN / 2), a.slice(..LEN / 2), b, Order::Ascending)
        },
        |device, words, a, _| conv1d(device, words.slice(..9000), words.slice(..40), a.slice_mut(..8961)),
        // The transform of a constant is exact, however it is grouped.
        |device, _, a, b| {
            let (mut signal, spectrum) = (a.slice_mut(..).cast()?, b.slice_mut(..).cast()?);
            device.fill(&mut signal, [1.0f32, 2.0])?;
            fft2(device, Matrix::new(&signal, 4096, 4), Matrix::new(spectrum, 4096, 4))
        },
        |device, words, a, b| top_k(device, words, a.slice_mut(..900), b.slice_mut(..900), Order::Descending),
    ];
    let mut random = fastrand::Rng::with_seed(crate::setups::seed());
    let words = Vec::from_iter((0..LEN).map(|_| random.u32(..) & 0xff01_0001));
    for device in kernel_workspace::devices() {
        let input = device.upload(&words)?;
        for (number, call) in calls.iter().enumerate() {
            let mut expected = None;
            let check = || {
                let (mut a, mut b) = (device.zeros(LEN)?, device.zeros(LEN)?);
                call(&device, &input, &mut a, &mut b)?;
                // The sign of a zero in a spectrum depends on the grouping.
                let found = Vec::from_iter(
                    [a.to_vec()?, b.to_vec()?].concat().into_iter().map(|word| if word == 1 << 31 { 0 } else { word }),
                );
                assert!(*expected.get_or_insert_with(|| found.clone()) == found, "call {number} on {device}");
                Ok(())
            };
            assert!(!tune(&device, |trial| println!("{trial}"), check)?.is_empty());
        }
    }
    Ok(())
}

#[test]
fn kernel_stds_own_choices_are_tuned_and_stay_right() -> Result<()> {
    let (device, words) = (Device::cpu(), Vec::from_iter(0..3000u32));
    let (input, mut output, mut kept) = (device.upload(&words)?, device.zeros(3000)?, device.zeros(1)?);
    let mut select = || kernel_std::select_flagged(&device, &input, &input, &mut output, &mut kept);
    let winners = tuning::tune(&device, |trial| assert!(trial.time.is_ok(), "{trial}"), &mut select)?;
    assert_eq!((winners.len(), winners[0].tunable, &winners[0].class[..]), (1, "kernel_std::select", &[4096, 4][..]));
    select()?;
    assert_eq!(output.slice(..2999).to_vec()?, words[1..]);
    Ok(())
}
