//! The executor's subgroups, at every size, with a short last one and with lanes that take no part.

use crate::{assert_says, executor, expect_fault, run};
use kernel_core::FaultKind;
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
        let device = executor(|options| options.subgroup_size(Some(size)).find_races(false));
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

#[kernel(workgroup_size = 16)]
fn shuffle_by(case: u32, distances: &mut [u32]) {
    let (own, distance) = (local_index() as u32, distances[local_index()] as usize);
    distances[local_index()] = match case {
        0 => subgroup::shuffle_up(own, distance),
        1 => subgroup::shuffle_down(own, distance),
        2 => subgroup::shuffle_xor(own, distance),
        _ => subgroup::shuffle(own, distance),
    };
}

#[test]
fn the_lanes_of_a_relative_shuffle_must_agree_on_the_distance() {
    let device = executor(|options| options.subgroup_size(Some(8)).find_races(false));
    let go = |case, distance: fn(usize) -> usize| {
        let distances = Vec::from_iter((0..16).map(|index| distance(index) as u32));
        run(&device, 1, shuffle_by(case, &mut device.upload(&distances).unwrap()))
    };
    let one_differs = |index| 1 + usize::from(index == 13);
    for case in 0..3 {
        go(case, |index| 1 + index / 8).unwrap();
        let fault = expect_fault(go(case, one_differs), FaultKind::Panic, &format!("{case} =>"));
        assert_says(&fault, &["gives 2, and invocation 8 gives 1", "invocation 13 of workgroup 0"]);
    }
    go(3, one_differs).unwrap();
}

#[kernel(workgroup_size = 48)]
fn clear_tiles(tiles: &mut [[f32; 256]]) {
    cooperative::Accumulator::<f32, 16, 16>::zero().store(&mut tiles[subgroup::id()], 16);
}

#[test]
fn a_cooperative_matrix_needs_a_full_subgroup() {
    let go = |size| {
        let device = executor(|options| options.subgroup_size(Some(size)));
        run(&device, 1, clear_tiles(&mut device.zeros(3).unwrap()))
    };
    go(16).unwrap();
    let fault = expect_fault(go(32), FaultKind::Panic, ".store(");
    assert_says(&fault, &["has 16 of its 32 lanes", "invocation 32 of workgroup 0"]);
}

/// A butterfly over the first `len` lanes. With `careful`, it uses only what comes from a lane that is there.
#[kernel(workgroup_size = 32)]
fn butterfly(case: u32, careful: bool, values: &mut [f32]) {
    let own = local_index();
    if own >= values.len() {
        return;
    }
    let mut value = values[own];
    // Lane 0 has nobody below it, and discards what it gets.
    let below = subgroup::shuffle_up(value, 1);
    value = if subgroup::lane() > 0 { value.max(below.min(value)) } else { value };
    for mask in [1, 2] {
        let other = subgroup::shuffle_xor(value, mask);
        let combined = match case {
            0 => value.max(other),
            1 => value.min(other),
            2 => value + other,
            _ => value + f32::from(u8::from(other == value)),
        };
        if !careful || own ^ mask < values.len() {
            value = combined;
        }
    }
    values[own] = value;
}

#[test]
fn a_result_may_not_depend_on_a_shuffle_from_an_absent_lane() {
    let go = |device: &Device, case, careful, values: &[f32]| {
        let mut values = device.upload(values)?;
        run(device, 1, butterfly(case, careful, &mut values))?;
        values.to_vec()
    };
    for case in 0..4 {
        let result = go(&Device::cpu(), case, false, &[-5.0, -3.0, -9.0]).map(drop);
        let fault = expect_fault(result, FaultKind::AbsentLane, "subgroup::shuffle_xor(value, mask)");
        assert_says(&fault, &["reads lane 3"]);
    }
    for device in kernel_workspace::devices_with(kernel_core::wgpu::Features::SUBGROUP) {
        assert_eq!(go(&device, 0, true, &[-5.0, -3.0, -9.0]).unwrap(), [-3.0; 3]);
        assert_eq!(go(&device, 2, false, &[1.0, 2.0, 3.0, 4.0]).unwrap(), [10.0; 4]);
    }
}
