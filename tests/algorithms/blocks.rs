//! The building blocks, inside kernels of one's own.

use crate::operators::{Affine, Compose, host_scans, random_maps};
use crate::setups::{assert_same, everywhere};
use kernel_core::prelude::*;
use kernel_std::blocks::{Tile, Workgroup, WorkgroupFifo, subgroup_reduce, subgroup_scan};
use kernel_std::{Operator, Sum};

/// The workgroup has two axes, and no subgroup size divides it.
#[kernel(workgroup_size = [7, 10])]
fn scan_three_ways(input: &[Affine], scans: &mut [[Affine; 4]], tile_scan: &mut [Affine]) {
    let mut workgroup = Workgroup::<Affine, 70>::new();
    let scanned = workgroup.scan(input[local_index()], Compose);
    let total = workgroup.reduce(input[local_index()], Compose);
    scans[local_index()] = [scanned.exclusive, scanned.inclusive, scanned.total, total];

    let (tile, mut before) = (Tile::wide(4), Compose.identity());
    for start in (0..input.len()).step_by(tile.size()) {
        let mut items = [Compose.identity(); 4];
        tile.load(&input[start..], &mut items);
        let total = workgroup.inclusive_scan_tile(tile, &mut items, Compose);
        tile.store(&items.map(|item| Compose.combine(before, item)), &mut tile_scan[start..]);
        before = Compose.combine(before, total);
    }
}

#[test]
fn workgroup_scans_keep_the_order_in_a_ragged_workgroup() {
    everywhere(|setup| {
        let maps = random_maps(&mut setup.random, 700);
        let [exclusive, inclusive] = host_scans(&maps, Compose, |_| false);
        let (input, mut scans, mut tile_scan) =
            (setup.upload(&maps), setup.device.zeros(70).unwrap(), setup.upload(&maps));
        setup.device.dispatch(Grid::workgroups(1), scan_three_ways(&input, &mut scans, &mut tile_scan)).unwrap();
        let expected = Vec::from_iter((0..70).map(|at| [exclusive[at], inclusive[at], inclusive[69], inclusive[69]]));
        assert_same(&scans.to_vec().unwrap(), &expected);
        assert_same(&tile_scan.to_vec().unwrap(), &inclusive);
    });
}

#[kernel(workgroup_size = 70)]
fn scan_subgroups(output: &mut [[u32; 3]]) {
    let value = local_index() as u32;
    let lane = subgroup_scan(1u32, Sum).exclusive;
    output[local_index()] = [lane, subgroup_scan(value, Sum).inclusive, subgroup_reduce(value, Sum)];
}

#[test]
fn subgroup_scans_cover_their_own_lanes() {
    everywhere(|setup| {
        let mut output = setup.device.zeros(70).unwrap();
        setup.device.dispatch(Grid::workgroups(1), scan_subgroups(&mut output)).unwrap();
        let output = output.to_vec().unwrap();
        let size = output.iter().map(|[lane, ..]| lane + 1).max().unwrap();
        let (least, most) = setup.device.info().subgroup_sizes.unwrap_or((1, 1));
        assert!((least.min(70)..=most).contains(&(size as usize)));
        let expected = (0..70).map(|at| {
            let first = at / size * size;
            [at - first, (first..=at).sum(), (first..70.min(first + size)).sum()]
        });
        assert_same(&output, &Vec::from_iter(expected));
    });
}

/// Walks a binary tree breadth first, with fewer invocations than its widest level has nodes.
#[kernel(workgroup_size = 16)]
fn walk_tree(rounds: &mut [u32], refused: &[AtomicU32]) {
    let mut queue = WorkgroupFifo::<u32, 80>::new();
    if local_index() == 0 {
        assert!(queue.push(0));
    }
    queue.settle();
    let mut round = 1;
    while queue.available() > 0 {
        if let Some(node) = queue.pop() {
            rounds[node as usize] += round;
            for child in [2 * node + 1, 2 * node + 2] {
                assert!(child as usize >= rounds.len() || queue.push(child));
            }
        }
        queue.settle();
        round += 1;
    }
    for _ in 0..6 {
        refused[0].fetch_add(!queue.push(0) as u32, Relaxed);
    }
}

#[test]
fn the_workgroup_fifo_goes_by_rounds() {
    everywhere(|setup| {
        let (mut rounds, mut refused) = (setup.device.zeros(127).unwrap(), setup.upload(&[0]));
        setup.device.dispatch(Grid::workgroups(1), walk_tree(&mut rounds, &mut refused)).unwrap();
        let mut rounds = rounds.to_vec().unwrap();
        assert!((1..127).all(|node| rounds[(node - 1) / 2] < rounds[node]));
        rounds.sort();
        let expected =
            [1, 2, 4, 8, 16, 16, 16, 16, 16, 16, 16].into_iter().zip(1..).flat_map(|(n, round)| vec![round; n]);
        assert_same(&rounds, &Vec::from_iter(expected));
        assert_eq!(refused.to_vec().unwrap(), [6 * 16 - 80]);
    });
}
