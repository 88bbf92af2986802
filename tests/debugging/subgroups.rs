//! The executor's subgroups, at every size, with a short last one and with lanes that take no part.

use crate::{executor, run};
use kernel_core::prelude::*;

#[device]
const GROUP: usize = 203;

#[device]
fn takes_part(index: usize) -> bool {
    !index.is_multiple_of(5)
}

#[device]
fn value_of(index: usize) -> u32 {
    (index as u32).wrapping_mul(0x9e37_79b9) >> 12
}

#[kernel(workgroup_size = GROUP)]
fn collectives(results: &mut [[u32; 14]]) {
    let value = value_of(local_index());
    let (up, down) = (subgroup::shuffle_up(value, 1), subgroup::shuffle_down(value, 2));
    let (across, second) = (subgroup::shuffle_xor(value, 3), subgroup::shuffle(value, 1));
    if takes_part(local_index()) {
        let [a, b, c, d] = subgroup::ballot(value % 2 == 1);
        let (sum, least) = (subgroup::add(value), subgroup::min(value));
        let (through, before) = (subgroup::inclusive_add(value), subgroup::exclusive_mul(value | 1));
        let (first, place) =
            (subgroup::first(value), (subgroup::count() << 16 | subgroup::id() << 8 | subgroup::lane()) as u32);
        results[local_index()] = [up, down, across, second, a, b, c, d, sum, least, through, before, first, place];
    }
}

#[test]
fn collectives_cover_the_lanes_that_take_part() {
    for size in [4, 8, 16, 32, 64, 128] {
        let device = executor(|options| options.subgroup_size(Some(size)));
        let mut results = device.zeros::<[u32; 14]>(GROUP).unwrap();
        run(&device, 1, collectives(&mut results)).unwrap();
        for (index, result) in results.to_vec().unwrap().into_iter().enumerate().filter(|&(index, _)| takes_part(index))
        {
            let (lane, start) = (index % size, index / size * size);
            let group = start..GROUP.min(start + size);
            let sources = [index.wrapping_sub(1), index + 2, index ^ 3, start + 1];
            for (source, shuffled) in sources.into_iter().zip(result) {
                // What comes from outside is unspecified, and must not look like the lane's own value.
                assert!(if group.contains(&source) { shuffled == value_of(source) } else { shuffled >> 20 != 0 });
            }
            let present = || group.clone().filter(|&other| takes_part(other));
            let values = |end: usize| present().filter(move |&other| other < end).map(value_of);
            let votes: u128 = present().map(|other| u128::from(value_of(other) % 2) << (other - start)).sum();
            assert_eq!(result[4..8], [0, 32, 64, 96].map(|shift| (votes >> shift) as u32));
            let expected = [
                values(GROUP).sum(),
                values(GROUP).min().unwrap(),
                values(index + 1).sum(),
                values(index).fold(1, |product, value| (value | 1).wrapping_mul(product)),
                values(GROUP).next().unwrap(),
                (GROUP.div_ceil(size) << 16 | (index / size) << 8 | lane) as u32,
            ];
            assert_eq!(result[8..], expected, "invocation {index} in subgroups of {size}");
        }
    }
}

#[test]
fn a_device_without_subgroups_refuses_them() {
    let device = executor(|options| options.subgroup_size(None));
    let error = device.dispatch(Grid::workgroups(1), collectives(&mut device.zeros(GROUP).unwrap())).unwrap_err();
    assert!(matches!(error, kernel_core::Error::MissingFeature { .. }), "{error}");
}
