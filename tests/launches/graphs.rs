//! A graph does at each replay what the same calls would do afresh.
//!
//! CUDA makes a graph of its own only of four launches or more, so most sequences here have that many.

use crate::app::every_device;
use crate::kernels::{add, double, one, poke};
use crate::panics::poisoned;
use crate::printing::{capture as printed, greet};
use kernel_core::prelude::*;
use kernel_core::wgpu::{Features, TextureFormat};
use kernel_core::{Error, Graph, Result};
use kernel_workspace::{cuda_gpus, devices, devices_with};

/// Panics if its index is out of range, which is known only on the device.
#[kernel(workgroup_size = 1)]
fn count_at(index: &u32, counts: &mut [u32]) {
    counts[*index as usize] += 1;
}

fn add_ones(recorder: &impl Recorder, times: usize, values: &mut Buffer<u32>) -> Result<()> {
    (0..times).try_for_each(|_| recorder.dispatch(one(), add(1, &mut *values)))
}

#[test]
fn a_capture_runs_nothing_and_each_replay_reads_the_inputs_anew() -> Result<()> {
    for device in every_device() {
        let (mut input, mut output) = (device.upload(&[1, 2])?, device.upload(&[7, 7])?);
        let graph = device.capture(|recorder| {
            recorder.dispatch(one(), double(&input, &mut output))?;
            add_ones(recorder, 5, &mut output)
        })?;
        assert_eq!(output.to_vec()?, [7, 7]);
        for value in [3, 10, 3] {
            device.write(&mut input, &[value, 0])?;
            graph.replay()?;
            assert_eq!(output.to_vec()?, [2 * value + 5, 5], "{device}");
        }
        device.capture(|_| Ok(()))?.replay()?;
    }
    Ok(())
}

#[test]
fn long_graphs_keep_their_place_among_other_work() -> Result<()> {
    for device in devices() {
        for launches in [4, 510, 511, 512, 1100] {
            let (mut value, mut before) = (device.zeros(1)?, device.zeros(3)?);
            let graph = device.capture(|recorder| add_ones(recorder, launches, &mut value))?;
            for round in 0..3 {
                device.copy(&value, before.slice_mut(round..=round))?;
                graph.replay()?;
            }
            drop(graph);
            let launches = launches as u32;
            assert_eq!((before.to_vec()?, value.to_vec()?), (vec![0, launches, 2 * launches], vec![3 * launches]));
        }
    }
    Ok(())
}

#[test]
fn transfers_scratch_and_indirect_grids_are_replayed() -> Result<()> {
    for device in every_device() {
        let (mut groups, mut cells, mut bytes) = (device.zeros(1)?, device.zeros(130)?, device.zeros::<u8>(8)?);
        let graph = device.capture(|recorder| {
            let mut sums = recorder.scratch_zeros(130)?;
            recorder.write(sums.slice_mut(129..), &[50])?;
            recorder.fill(sums.slice_mut(128..129), 40)?;
            for amount in [1, 2] {
                recorder.dispatch_indirect(IndirectGrid::workgroups(&groups), add(amount, &mut sums))?;
            }
            recorder.copy(&sums, &mut cells)?;
            recorder.write(bytes.slice_mut(1..2), &[9])?;
            recorder.fill(bytes.slice_mut(2..).cast()?, [1u8, 2, 3])
        })?;
        for count in [3, 0, 1] {
            device.write(&mut groups, &[count])?;
            device.fill(&mut bytes, 5)?;
            graph.replay()?;
            let start = |at| [40, 50].get(usize::wrapping_sub(at, 128)).copied().unwrap_or(0);
            let expected: Vec<u32> =
                (0..130).map(|at| start(at) + if at < 64 * count as usize { 3 } else { 0 }).collect();
            assert_eq!((cells.to_vec()?, bytes.to_vec()?), (expected, vec![5, 9, 1, 2, 3, 1, 2, 3]), "{device}");
        }
    }
    Ok(())
}

#[test]
fn a_grid_that_takes_several_dispatches_is_replayed_whole() -> Result<()> {
    #[kernel(workgroup_size = 1)]
    fn count(total: &AtomicU32) {
        total.fetch_add(1, Relaxed);
    }
    for device in devices() {
        let mut total = device.zeros(1)?;
        let graph = device.capture(|recorder| {
            add_ones(recorder, 4, &mut total)?;
            recorder.dispatch(Grid::workgroups([1, 66_000]), count(&mut total))?;
            add_ones(recorder, 4, &mut total)
        })?;
        graph.replay().and_then(|()| graph.replay())?;
        assert_eq!(total.to_vec()?, [2 * 66_008], "{device}");
    }
    Ok(())
}

#[test]
fn a_panic_belongs_to_its_own_launch_and_its_own_replay() -> Result<()> {
    for device in every_device() {
        let [mut index, mut scrap, mut early, mut late] = [(); 4].map(|()| device.zeros::<u32>(1).unwrap());
        let (first, mut counts) = (device.zeros(1)?, device.zeros(2)?);
        let graph = device.capture(|recorder| {
            (0..3).try_for_each(|_| recorder.dispatch(one(), count_at(&first, &mut early)))?;
            recorder.fill(&mut counts, 0)?;
            recorder.dispatch(one(), count_at(&index, &mut counts))?;
            recorder.dispatch(one(), count_at(&first, &mut late))
        })?;
        // Nothing waits between the replays, and other launches that can panic come between them.
        let mut results = Vec::new();
        for at in [1, 5, 0, 6, 1] {
            device.write(&mut index, &[at])?;
            device.dispatch(one(), poke(0, 1, &mut scrap))?;
            graph.replay()?;
            device.copy(&counts, results.push_mut(device.zeros(2)?))?;
        }
        for at in ["is 5", "is 6"] {
            let error = device.sync().unwrap_err();
            assert!(error.fault().unwrap().kernel() == "count_at" && error.to_string().contains(at), "{error}");
        }
        device.sync()?;
        let results: Vec<_> = results.iter().map(|result| result.to_vec().ok()).collect();
        assert_eq!(results, [Some(vec![0, 1]), None, Some(vec![1, 0]), None, Some(vec![0, 1])], "{device}");
        assert_eq!((early.to_vec()?, late.to_vec()?, scrap.to_vec()?), (vec![15], vec![5], vec![1]));
    }
    Ok(())
}

#[test]
fn poison_passes_through_a_replay_and_is_cleared_by_one() -> Result<()> {
    for device in devices() {
        let (mut input, mut output) = (poisoned(&device, 9)?, device.zeros(4)?);
        let graph = device.capture(|recorder| {
            let mut between = recorder.scratch(4)?;
            recorder.dispatch(one(), double(&input, &mut between))?;
            add_ones(recorder, 4, &mut between)?;
            recorder.copy(&between, &mut output)
        })?;
        graph.replay()?;
        assert!(output.to_vec().unwrap_err().to_string().contains("is 9"));
        let accept = device.capture(|recorder| recorder.clear_poison(&input))?;
        assert!(input.to_vec().is_err());
        accept.replay().and_then(|()| graph.replay())?;
        assert_eq!(output.to_vec()?, [18; 4], "{device}");
        device.fill(&mut input, 1).and_then(|()| graph.replay())?;
        assert_eq!(output.to_vec()?, [6; 4], "{device}");
        assert!(matches!(Device::cpu().clear_poison(&input), Err(Error::ForeignBuffer { .. })));
    }
    Ok(())
}

#[test]
fn each_replay_prints() -> Result<()> {
    for device in devices() {
        let (output, mut value) = (printed(&device), device.zeros(1)?);
        let graph = device.capture(|recorder| {
            (0..2).try_for_each(|round| {
                add_ones(recorder, 4, &mut value)?;
                recorder.dispatch(one(), greet(round))
            })
        })?;
        graph.replay().and_then(|()| graph.replay())?;
        assert_eq!(value.to_vec()?, [16]);
        let expected: String = (0..8).map(|at| format!("round {}, invocation {}\n", at / 2 % 2, at % 2)).collect();
        assert_eq!(*output.lock().unwrap(), expected, "{device}");
    }
    Ok(())
}

#[test]
fn a_graph_keeps_dropped_buffers_and_scratch_from_all_other_work() -> Result<()> {
    for device in devices() {
        let (table, mut borrowed, mut output) = (device.upload(&[10; 4])?, device.scratch(4)?, device.zeros(8)?);
        device.fill(&mut borrowed, 20)?;
        let graph = device.capture(|recorder| {
            recorder.dispatch(one(), double(&table, output.slice_mut(..4)))?;
            recorder.dispatch(one(), double(&borrowed, output.slice_mut(4..)))?;
            drop(borrowed);
            add_ones(recorder, 4, &mut recorder.scratch_zeros(4)?)
        })?;
        drop(table);
        for _ in 0..2 {
            let mut others = [device.scratch(4)?, device.scratch(4)?, device.zeros(4)?];
            others.iter_mut().try_for_each(|other| device.fill(other, 99u32))?;
            graph.replay()?;
            assert_eq!(output.to_vec()?, [20, 20, 20, 20, 40, 40, 40, 40], "{device}");
            assert!(others.iter().all(|other| other.to_vec() == Ok(vec![99; 4])), "{device}");
            device.release_scratch();
        }
    }
    Ok(())
}

#[test]
fn a_capture_that_fails_has_done_nothing() -> Result<()> {
    /// A stride of zero is a certain race, which is found when the pipeline is compiled.
    #[kernel(workgroup_size = 2)]
    fn strided(#[specialize] stride: usize, out: &mut [u32]) {
        let tile = shared::<[u32; 2]>();
        tile[stride * local_index()] = local_index() as u32;
        barrier();
        out[local_index()] = tile[0];
    }
    for device in devices() {
        let (mut ours, theirs) = (device.upload(&[5])?, Device::cpu().zeros(1)?);
        let foreign = device.capture(|recorder| {
            recorder.fill(&mut ours, 0)?;
            recorder.dispatch(one(), double(&theirs, &mut ours))
        });
        assert!(matches!(foreign, Err(Error::ForeignBuffer { .. })), "{foreign:?}");
        let refused = device.capture(|recorder| {
            add_ones(recorder, 4, &mut ours)?;
            recorder.dispatch(one(), strided(0, &mut ours))
        });
        assert_eq!(refused.unwrap_err(), device.dispatch(one(), strided(0, &mut ours)).unwrap_err());
        assert_eq!(ours.to_vec()?, [5], "{device}");
    }
    Ok(())
}

#[test]
fn other_threads_see_whole_replays() -> Result<()> {
    for device in devices() {
        let mut value = device.zeros(1)?;
        let graph: Graph = device.capture(|recorder| {
            let mut copy = recorder.scratch(1)?;
            recorder.copy(&value, &mut copy)?;
            add_ones(recorder, 5, &mut value)?;
            recorder.write(&mut value, &[1])?;
            add_ones(recorder, 10, &mut copy)?;
            recorder.copy(&copy, &mut value)
        })?;
        std::thread::scope(|scope| {
            let replay = || (0..100).for_each(|_| graph.replay().unwrap());
            let threads = [scope.spawn(replay), scope.spawn(replay)];
            while !threads.iter().all(|thread| thread.is_finished()) {
                assert_eq!(value.to_vec().unwrap()[0] % 10, 0, "{device}");
            }
        });
        assert_eq!(value.to_vec()?, [2000], "{device}");
    }
    Ok(())
}

#[test]
fn a_replay_is_timed_and_profiled() -> Result<()> {
    for device in devices_with(Features::TIMESTAMP_QUERY) {
        let mut value = device.zeros(1)?;
        let graph = device.capture(|recorder| add_ones(recorder, 6, &mut value))?;
        device.time(|| graph.replay())?;
        let kernels: Vec<_> = device.profile(|| graph.replay())?.iter().map(|time| time.kernel).collect();
        assert_eq!((kernels, value.to_vec()?), (vec!["add"; 6], vec![12]), "{device}");
    }
    Ok(())
}

#[test]
fn a_graph_keeps_its_images() -> Result<()> {
    #[kernel(workgroup_size = 1)]
    fn paint(value: &u32, to: StorageTexture2d<u32>) {
        to.store([0, 0], [*value + 1; 4]);
    }
    #[kernel(workgroup_size = 1)]
    fn fetch(from: Texture2d<u32>, value: &mut u32) {
        *value = from.load([0, 0], 0)[0];
    }
    for device in devices() {
        let (image, mut value) = (device.image(TextureFormat::R32Uint, [1, 1], 1)?, device.zeros(1)?);
        let graph = device.capture(|recorder| {
            (0..2).try_for_each(|_| {
                recorder.dispatch(one(), paint(&value, &image))?;
                recorder.dispatch(one(), fetch(&image, &mut value))
            })
        })?;
        drop(image);
        for expected in [2, 4] {
            graph.replay()?;
            assert_eq!(value.to_vec()?, [expected], "{device}");
        }
    }
    Ok(())
}

#[test]
#[cfg_attr(not(strict), ignore = "it needs an NVIDIA card")]
fn cuda_replays_graphs_of_its_own() -> Result<()> {
    for device in cuda_gpus() {
        let mut value = device.zeros(1)?;
        for (launches, graphs) in [(3, 0), (4, 1), (1100, 3)] {
            let graph = device.capture(|recorder| add_ones(recorder, launches, &mut value))?;
            assert!(format!("{graph:?}").contains(&format!("native_graphs: {graphs}")), "{graph:?}");
        }
    }
    Ok(())
}
