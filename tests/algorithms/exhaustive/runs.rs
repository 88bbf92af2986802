//! Runs of equal keys.

use crate::numbers::{Tested, assert_identical, for_each_number};
use crate::setups::{Setup, assert_same, on_devices_cheaply, on_hostile_devices};
use kernel_std::*;

/// The keys and the lengths of the runs.
fn runs_of<K: Tested>(keys: &[K]) -> (Vec<K>, Vec<u32>) {
    keys.chunk_by(|a, b| a.compare(b).is_eq()).map(|run| (run[0], run.len() as u32)).unzip()
}

#[track_caller]
fn check_runs<K: Tested>(setup: &mut Setup, len: usize, spare: usize, longest: usize) {
    let (mut keys, values) = (Vec::new(), setup.words(len + spare));
    while keys.len() < len + spare {
        keys.extend(vec![setup.keys::<K>(1)[0]; setup.random.usize(1..=longest)]);
    }
    keys.truncate(len + spare);
    let ((firsts, lengths), mut rest) = (runs_of(&keys[..len]), &values[..]);
    let sums = Vec::from_iter(
        lengths.iter().map(|&len| rest.split_off(..len as usize).unwrap().iter().copied().fold(0, u32::wrapping_add)),
    );
    let (device, buffer, count, runs) =
        (&setup.device, setup.embed(1, &keys), setup.upload(&[len as u32]), firsts.len());
    let input = || if spare > 0 { Input::counted(buffer.view(), &count) } else { buffer.view().into() };

    for call in 0..if setup.is_thorough() { 3 } else { 2 } {
        let (mut output, mut totals, mut found) = (setup.embed(1, &keys), setup.embed(1, &values), setup.upload(&[7]));
        let (unique_keys, column) = (output.view_mut(), totals.view_mut());
        let expected: &[u32] = match call {
            0 => reduce_by_key(device, input(), &setup.upload(&values), unique_keys, column, &mut found, Sum)
                .map(|()| &sums[..]),
            1 => run_lengths(device, input(), unique_keys, column, &mut found).map(|()| &lengths[..]),
            _ => unique(device, input(), unique_keys, &mut found).map(|()| &[][..]),
        }
        .unwrap();
        assert_eq!(found.to_vec().unwrap(), [runs as u32]);
        assert_identical(&output.read(), &[&firsts, &keys[runs..]].concat());
        assert_same(&totals.read(), &[expected, &values[expected.len()..]].concat());
    }
}

#[test]
fn runs_are_found_at_every_length() {
    on_hostile_devices(|setup| {
        let tile = setup.tilings.select.size();
        let long = setup.long_length(setup.tilings.segmented_reduce) / 2;
        for (len, spare, longest) in
            [(0, 0, 1), (0, 5, 2), (1, 0, 1), (tile, 0, 1), (tile, 9, 3), (tile + 1, 0, 40), (long, 0, 3 * tile)]
        {
            check_runs::<u32>(setup, len, spare, longest);
        }
    });
}

fn check_runs_of<K: Tested>(setup: &mut Setup) {
    check_runs::<K>(setup, setup.tilings.select.size() + 77, 3, 6);
}

#[test]
fn every_type_has_runs() {
    on_devices_cheaply(|setup| for_each_number!(check_runs_of(setup)));
}

#[test]
fn more_tiles_than_one_round_of_the_join_takes() {
    on_devices_cheaply(|setup| {
        let tile = setup.tilings.segmented_reduce.size();
        check_runs::<u32>(setup, tile * (tile + 9), 0, 3 * tile);
    });
}
