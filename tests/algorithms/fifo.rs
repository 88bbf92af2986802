//! The queue in a buffer.

use crate::operators::random_maps;
use crate::setups::{assert_same, everywhere, on_devices};
use kernel_core::prelude::*;
use kernel_std::blocks::Queue;
use kernel_std::{Fifo, Input};
use std::collections::VecDeque;

/// Each workgroup pushes its own part of `input`, and notes how much of it fitted.
#[kernel(workgroup_size = 64)]
fn push_parts(part: usize, input: &[u32], mut queue: Queue<'_, u32>, pushed: &mut [u32]) {
    let count = queue.push_slice(&input[workgroup_id().x * part..][..part]);
    if local_index() == 0 {
        pushed[workgroup_id().x] = count as u32;
    }
}

#[kernel(workgroup_size = 64)]
fn pop_parts(part: usize, mut queue: Queue<'_, u32>, output: &mut [u32], popped: &mut [u32]) {
    let count = queue.pop_slice(&mut output[workgroup_id().x * part..][..part]);
    if local_index() == 0 {
        popped[workgroup_id().x] = count as u32;
    }
}

/// Replaces each node of a binary tree by its children, and counts the visit.
#[kernel(workgroup_size = 32)]
fn descend(mut queue: Queue<'_, u32>, visits: &[AtomicU32]) {
    if let Some(node) = queue.pop() {
        visits[node as usize].fetch_add(1, Relaxed);
        for child in [2 * node + 1, 2 * node + 2] {
            if (child as usize) < visits.len() {
                assert!(queue.push(child), "the queue is full");
            }
        }
    }
}

#[test]
fn the_host_calls_behave_as_a_deque() {
    on_devices(|setup| {
        for capacity in [0, 1, 7, 2500] {
            let (mut fifo, mut model) = (Fifo::new(&setup.device, capacity).unwrap(), VecDeque::new());
            let mut moved = setup.upload(&[7]);
            for _ in 0..12 {
                let len = setup.random.usize(..capacity + 3);
                let maps = random_maps(&mut setup.random, len);
                let mut data = setup.embed(1, &maps);
                if setup.random.bool() {
                    let offered = setup.random.usize(len / 2..=len);
                    let count = setup.upload(&[offered as u32]);
                    fifo.push(&setup.device, Input::counted(data.view(), &count), &mut moved).unwrap();
                    let fitting = offered.min(capacity - model.len());
                    model.extend(&maps[..fitting]);
                    assert_eq!(moved.to_vec().unwrap(), [fitting as u32]);
                } else {
                    fifo.pop(&setup.device, data.view_mut(), &mut moved).unwrap();
                    let oldest = Vec::from_iter(model.drain(..len.min(model.len())));
                    assert_eq!(moved.to_vec().unwrap(), [oldest.len() as u32]);
                    assert_same(&data.read(), &[&oldest, &maps[oldest.len()..]].concat());
                }
                assert_eq!(fifo.len().unwrap(), model.len());
            }
        }
    });
}

#[test]
fn kernels_lose_and_duplicate_nothing_when_it_fills_and_empties() {
    everywhere(|setup| {
        let device = &setup.device;
        // A part of 8,200 takes the other way of claiming slots.
        for (part, parts, capacity) in [(37, 30, 1000), (8200, 3, 20_000)] {
            let mut fifo = Fifo::new(device, capacity).unwrap();
            let (mut counts, mut output) = (device.zeros(parts).unwrap(), device.zeros(part * parts).unwrap());
            // What each launch pushed, sorted, and how much of that is still in the queue.
            let (mut pushed, mut popped) = (Vec::<Vec<u32>>::new(), Vec::new());
            let mut held = 0;
            for (round, poppers) in [parts / 2, parts / 3, parts].into_iter().enumerate() {
                let values = Vec::from_iter((0..part * parts).map(|at| (round << 20 | at) as u32));
                let input = setup.upload(&values);
                let launch = push_parts(part, &input, fifo.queue(device).unwrap(), &mut counts);
                device.dispatch(Grid::workgroups(parts), launch).unwrap();
                pushed.push(accepted(&values, part, &counts.to_vec().unwrap()));
                assert_eq!((pushed[round].len(), fifo.len().unwrap()), (capacity - held, capacity));

                let launch = pop_parts(part, fifo.queue(device).unwrap(), &mut output, &mut counts);
                device.dispatch(Grid::workgroups(poppers), launch).unwrap();
                let left = accepted(&output.to_vec().unwrap(), part, &counts.to_vec().unwrap()[..poppers]);
                assert_eq!(left.len(), capacity.min(poppers * part));
                held = capacity - left.len();
                popped.extend(left.into_iter().map(|value| (value >> 20, round, value)));
            }
            popped.sort();
            assert!(
                popped.is_sorted_by_key(|&(_, round, _)| round),
                "a later launch's element overtook an earlier one"
            );
            let mut popped = Vec::from_iter(popped.into_iter().map(|(_, _, value)| value));
            popped.sort();
            assert_same(&popped, &pushed.concat());
            assert_eq!(fifo.len().unwrap(), 0);
        }
    });
}

/// The first `counts[n]` elements of each part.
fn accepted(values: &[u32], part: usize, counts: &[u32]) -> Vec<u32> {
    values.chunks(part).zip(counts).flat_map(|(part, &count)| &part[..count as usize]).copied().collect()
}

#[test]
fn one_launch_pops_and_pushes_without_seeing_its_own_pushes() {
    everywhere(|setup| {
        let device = &setup.device;
        let (mut fifo, mut visits) = (Fifo::new(device, 384).unwrap(), device.zeros(511).unwrap());
        fifo.push(device, &setup.upload(&[0]), &mut setup.upload(&[0])).unwrap();
        for level in 0..9 {
            assert_eq!(fifo.len().unwrap(), 1 << level);
            let (queue, len) = fifo.queue_and_len(device).unwrap();
            device.dispatch_indirect(IndirectGrid::covering(len), descend(queue, &mut visits)).unwrap();
        }
        assert_eq!(fifo.len().unwrap(), 0);
        assert_same(&visits.to_vec().unwrap(), &[1; 511]);
    });
}

#[test]
fn a_full_queue_is_reported_and_can_be_cleared() {
    on_devices(|setup| {
        let device = &setup.device;
        let (mut fifo, mut pushed) = (Fifo::new(device, 2).unwrap(), setup.upload(&[0]));
        fifo.push(device, &setup.upload(&[0]), &mut pushed).unwrap();
        device.dispatch(Grid::workgroups(1), descend(fifo.queue(device).unwrap(), &mut setup.upload(&[0; 9]))).unwrap();
        assert!(fifo.len().unwrap_err().to_string().contains("the queue is full"));

        fifo.clear(device).unwrap();
        let mut output = setup.upload(&[0; 3]);
        fifo.push(device, &setup.upload(&[4, 5, 6]), &mut pushed).unwrap();
        fifo.pop(device, &mut output, &mut pushed).unwrap();
        assert_eq!(output.to_vec().unwrap(), [4, 5, 0]);
        assert!(Fifo::<u32>::new(device, (1 << 30) + 1).is_err());
    });
}
