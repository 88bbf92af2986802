//! kernel-std's algorithms in graphs, and compiled ahead.

use crate::precompiling::{dump_folder, pipelines};
use kernel_core::Result;
use kernel_core::prelude::*;
use kernel_std::{Fifo, inclusive_sum, select_flagged, sort};
use kernel_workspace::devices;

const LEN: usize = 5000;

struct Buffers {
    keys: Buffer<u32>,
    flags: Buffer<u32>,
    sums: Buffer<u32>,
    selected: Buffer<u32>,
    kept: Buffer<u32>,
}

impl Buffers {
    fn new(device: &Device) -> Result<Self> {
        let [keys, flags, sums, selected, kept] = [LEN, LEN, LEN, LEN, 1].map(|len| device.zeros(len));
        Ok(Self { keys: keys?, flags: flags?, sums: sums?, selected: selected?, kept: kept? })
    }

    fn queue(&mut self, recorder: &impl Recorder) -> Result<()> {
        sort(recorder, &mut self.keys)?;
        inclusive_sum(recorder, &self.keys, &mut self.sums)?;
        select_flagged(recorder, &self.sums, &self.flags, &mut self.selected, &mut self.kept)
    }

    /// Writes new inputs, and gives what should be selected.
    fn refill(&mut self, device: &Device, seed: u64) -> Result<Vec<u32>> {
        let mut random = fastrand::Rng::with_seed(seed);
        let (mut keys, flags): (Vec<_>, Vec<_>) = (0..LEN).map(|_| (random.u32(..800_000), random.u32(..2))).unzip();
        device.write(&mut self.keys, &keys)?;
        device.write(&mut self.flags, &flags)?;
        keys.sort_unstable();
        (1..LEN).for_each(|at| keys[at] += keys[at - 1]);
        Ok(keys.into_iter().zip(flags).filter_map(|(sum, flag)| (flag != 0).then_some(sum)).collect())
    }

    fn result(&self) -> Result<Vec<u32>> {
        self.selected.slice(..self.kept.to_vec()?[0] as usize).to_vec()
    }
}

#[test]
fn a_sort_a_scan_and_a_selection_are_replayed_on_new_inputs() -> Result<()> {
    for device in devices() {
        let mut buffers = Buffers::new(&device)?;
        let graph = device.capture(|recorder| buffers.queue(recorder))?;
        for seed in 0..3 {
            let expected = buffers.refill(&device, seed)?;
            graph.replay()?;
            assert!(buffers.result()? == expected, "seed {seed} on {device}");
        }
    }
    Ok(())
}

#[test]
fn a_queue_keeps_its_elements_from_replay_to_replay() -> Result<()> {
    for device in devices() {
        let (mut fifo, mut count) = (Fifo::<u32>::new(&device, 100)?, device.zeros(1)?);
        let (input, mut output) = (device.upload(&[1, 2, 3])?, device.zeros(2)?);
        let graph = device.capture(|recorder| {
            fifo.push(recorder, &input, &mut count)?;
            fifo.pop(recorder, &mut output, &mut count)
        })?;
        for (popped, left) in [([1, 2], 1), ([3, 1], 2), ([2, 3], 3)] {
            graph.replay()?;
            assert_eq!((output.to_vec()?, fifo.len()?), (popped.to_vec(), left), "{device}");
        }
    }
    Ok(())
}

#[test]
fn precompiled_algorithms_compile_nothing_more() -> Result<()> {
    let Some(folder) = dump_folder("captured_algorithms::precompiled_algorithms_compile_nothing_more") else {
        return Ok(());
    };
    for device in devices() {
        let (mut stand_ins, mut buffers, before) = (Buffers::new(&device)?, Buffers::new(&device)?, pipelines(&folder));
        device.precompile(|recorder| stand_ins.queue(recorder))?;
        let (compiled, expected) = (pipelines(&folder), buffers.refill(&device, 7)?);
        buffers.queue(&device)?;
        assert!(buffers.result()? == expected, "{device}");
        assert!(compiled > before + 3 && pipelines(&folder) == compiled, "{device}");
    }
    Ok(())
}
