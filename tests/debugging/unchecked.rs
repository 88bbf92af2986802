//! The executor without its checks, which gangs small workgroups together and shares a launch among threads.

use crate::{executor, expect_fault, run};
use kernel_core::prelude::*;
use kernel_core::{FaultKind, Result};

/// Enough workgroups for any of these kernels to be given to several threads.
const MANY: usize = 3000;

fn unchecked() -> Device {
    executor(|options| options.find_races(false))
}

#[kernel(workgroup_size = [x, y, z])]
fn identify(#[specialize] x: usize, #[specialize] y: usize, #[specialize] z: usize, out: &mut [[u32; 5]]) {
    let (id, group, count) = (global_id(), workgroup_id(), workgroup_count());
    let at = (id.z * count.y * y + id.y) * count.x * x + id.x;
    out[at] = [group.x, group.y * 100 + group.z, local_index(), local_id().x, local_id().y * z + local_id().z]
        .map(|it| it as u32);
}

#[test]
fn every_invocation_of_a_gang_has_its_own_ids() -> Result<()> {
    for [x, y, z] in [[1, 1, 1], [64, 1, 1], [1, 16, 1], [8, 8, 1], [16, 2, 3], [5, 3, 2]] {
        for grid in [[1, 1, 1], [37, 3, 2], [130, 2, 1]] {
            let results = [Device::cpu(), unchecked()].map(|device| {
                let mut out = device.zeros(x * y * z * grid.iter().product::<usize>())?;
                device.dispatch(Grid::workgroups(grid), identify(x, y, z, &mut out))?;
                out.to_vec()
            });
            assert!(results[0].is_ok() && results[0] == results[1], "{grid:?} of {:?}", [x, y, z]);
        }
    }
    Ok(())
}

#[kernel(workgroup_size = [W, H], instances(<8, 8>, <16, 16>, <24, 2>))]
fn differences<const W: usize, const H: usize>(width: usize, input: &[i16], output: &mut [f64]) {
    let (x, y) = (global_id().x, global_id().y);
    if x > 0 && x < width && (y + 1) * width < input.len() {
        let i = y * width + x;
        output[i] = f64::from(input[i + width]) - f64::from(input[i - 1]) + f64::from(input[y]);
    }
}

#[test]
fn a_stencil_is_right_inside_and_at_ragged_edges() -> Result<()> {
    let (device, width, height) = (unchecked(), 413, 150);
    let values: Vec<i16> = (0..width * height).map(|i| (i * 7919) as i16).collect();
    let at = |i: usize| f64::from(values[i]);
    let inside = |i: usize| !i.is_multiple_of(width) && i + width < values.len();
    let expected: Vec<_> =
        (0..values.len()).map(|i| if inside(i) { at(i + width) - at(i - 1) + at(i / width) } else { 0.0 }).collect();
    let input = device.upload(&values)?;
    for shape in 0..3 {
        let mut output = device.zeros(values.len())?;
        let launch = match shape {
            0 => differences::<8, 8>(width, &input, &mut output),
            1 => differences::<16, 16>(width, &input, &mut output),
            _ => differences::<24, 2>(width, &input, &mut output),
        };
        device.dispatch(Grid::covering([width, height]), launch)?;
        assert!(output.to_vec()? == expected, "shape {shape}");
    }
    Ok(())
}

#[test]
fn the_lowest_workgroup_that_panics_is_named_every_time() -> Result<()> {
    #[kernel(workgroup_size = [8, 4])]
    fn picky(values: &mut [u32]) {
        let group = workgroup_id().x;
        assert!(group < 1501 || local_index() != 13, "no {group}");
        values[group * 32 + local_index()] += 1;
    }
    let device = unchecked();
    for _ in 0..10 {
        let mut values = device.zeros(32 * 4 * MANY)?;
        let fault = expect_fault(run(&device, 4 * MANY, picky(&mut values)), FaultKind::Panic, "assert!");
        crate::assert_says(&fault, &["no 1501", "invocation 13 of workgroup 1501,"]);
    }
    Ok(())
}

#[test]
fn atomics_lose_nothing_between_threads() -> Result<()> {
    #[kernel(workgroup_size = 64)]
    fn tally(counts: &[AtomicU32], highest: &AtomicU64, total: &AtomicF32) {
        let i = global_id().x;
        counts[i % 3].fetch_add(1, Relaxed);
        highest.fetch_max((i as u64) << 20, Relaxed);
        total.fetch_add(1.0, Relaxed);
    }
    let device = unchecked();
    let (mut counts, mut highest, mut total) = (device.zeros(3)?, device.zeros(1)?, device.zeros(1)?);
    run(&device, MANY, tally(&mut counts, &mut highest, &mut total))?;
    assert_eq!(counts.to_vec()?, [64 * MANY as u32 / 3; 3]);
    assert_eq!((highest.to_vec()?, total.to_vec()?), (vec![(64 * MANY as u64 - 1) << 20], vec![(64 * MANY) as f32]));
    Ok(())
}

#[test]
fn neighbouring_cells_of_every_width_do_not_disturb_each_other() -> Result<()> {
    #[device]
    #[repr(C)]
    #[derive(Clone, Copy, Debug, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
    struct Mixed {
        long: u64,
        word: u32,
        half: u16,
        bytes: [u8; 2],
    }
    // Workgroups that are far apart, and so on different threads, write the two bytes of each element.
    #[kernel(workgroup_size = 64)]
    fn bump(cells: &mut [Mixed]) {
        let (i, side) = (global_id().x % cells.len(), global_id().x / cells.len());
        cells[i].bytes[side] += 1 + side as u8;
        if side == 0 {
            cells[i].long += (i as u64) << 24;
            cells[i].half += 300;
        } else {
            cells[i].word += i as u32;
        }
    }
    let device = unchecked();
    let mut cells = device.upload(&vec![Mixed { long: 1, word: 2, half: 3, bytes: [4, 5] }; 32 * MANY])?;
    run(&device, MANY, bump(&mut cells))?;
    let expected = |i: u32| Mixed { long: 1 + (u64::from(i) << 24), word: 2 + i, half: 303, bytes: [5, 7] };
    assert!(cells.to_vec()?.into_iter().eq((0..32 * MANY as u32).map(expected)));
    Ok(())
}

#[test]
fn a_race_leaves_one_of_the_values_that_were_written() -> Result<()> {
    #[kernel(workgroup_size = 64)]
    fn scribble(cells: &mut [u32]) {
        let seen = cells[(local_index() + 1) % 64];
        assert!(seen.is_multiple_of(0x10001));
        cells[local_index()] = (1 + workgroup_id().x as u32) * 0x10001;
    }
    let device = unchecked();
    let mut cells = device.zeros(64)?;
    run(&device, 10 * MANY, scribble(&mut cells))?;
    assert!(cells.to_vec()?.iter().all(|&cell| cell != 0 && cell.is_multiple_of(0x10001)));
    Ok(())
}

#[test]
fn workgroups_may_wait_for_each_other_but_not_for_ever() -> Result<()> {
    /// Each passes on a count, from the workgroup that is `distance` away within its run of eight.
    #[kernel(workgroup_size = 1)]
    fn relay(distance: isize, counts: &[AtomicU32]) {
        let (me, mut count) = (workgroup_id().x, 0);
        if (0..8).contains(&((me % 8) as isize + distance)) {
            while count == 0 {
                count = counts[(me as isize + distance) as usize].load(Relaxed);
            }
        }
        counts[me].store(count + 1, Relaxed);
    }
    let device = unchecked();
    for (distance, run_of_eight) in [(-1, [1, 2, 3, 4, 5, 6, 7, 8]), (1, [8, 7, 6, 5, 4, 3, 2, 1])] {
        let mut counts = device.zeros(400)?;
        run(&device, 400, relay(distance, &mut counts))?;
        assert_eq!(counts.to_vec()?, run_of_eight.repeat(50));
    }
    expect_fault(run(&device, 400, relay(0, &mut device.zeros(400)?)), FaultKind::NoProgress, "while");
    Ok(())
}

#[test]
fn one_thread_adds_floats_in_the_order_of_the_invocations() -> Result<()> {
    #[kernel(workgroup_size = 64)]
    fn harmonic(total: &AtomicF32) {
        total.fetch_add(1.0 / (1 + global_id().x) as f32, Relaxed);
    }
    let device = executor(|options| options.find_races(false).threads(1));
    let mut total = device.zeros(1)?;
    run(&device, MANY, harmonic(&mut total))?;
    assert_eq!(total.to_vec()?, [(1..=64 * MANY).map(|i| 1.0 / i as f32).sum::<f32>()]);
    Ok(())
}

#[test]
fn the_jobs_of_a_rayon_pool_may_share_a_device() {
    #[kernel(workgroup_size = 64)]
    fn number(values: &mut [u32]) {
        values[global_id().x] = global_id().x as u32;
    }
    let device = unchecked();
    let job = || {
        let mut values = device.zeros(256 * MANY).unwrap();
        run(&device, 4 * MANY, number(&mut values)).unwrap();
        assert_eq!(values.slice(256 * MANY - 1..).to_vec().unwrap(), [256 * MANY as u32 - 1]);
    };
    let pool = rayon_core::ThreadPoolBuilder::new().num_threads(2).build().unwrap();
    pool.scope(|scope| (0..20).for_each(|_| scope.spawn(|_| job())));
}

#[test]
#[cfg(feature = "algorithms")]
fn scans_and_sorts_look_back_across_threads() -> Result<()> {
    let (device, mut random) = (unchecked(), fastrand::Rng::with_seed(1));
    let mut keys: Vec<u32> = (0..200_003).map(|_| random.u32(..)).collect();
    let (mut buffer, mut sums) = (device.upload(&keys)?, device.zeros(keys.len())?);
    kernel_std::inclusive_sum(&device, &buffer, &mut sums)?;
    let expected = keys.iter().scan(0u32, |sum, &key| {
        *sum = sum.wrapping_add(key);
        Some(*sum)
    });
    assert!(sums.to_vec()?.into_iter().eq(expected));
    kernel_std::sort(&device, &mut buffer)?;
    keys.sort_unstable();
    assert!(buffer.to_vec()? == keys);
    Ok(())
}
