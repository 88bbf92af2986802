//! The reference scan and FIFO.

use crate::setups::{assert_same, on_devices, stalling_executor};
use kernel_core::Error;
use kernel_core::prelude::*;
use kernel_std::reference::fifo::{Command, Outcome, run_commands};
use kernel_std::reference::scan::prefix_sum;
use std::collections::VecDeque;

#[test]
fn the_scan_sums_each_block() {
    on_devices(|setup| {
        let values = Vec::from_iter(setup.words(2048).into_iter().map(|word| (word % 64) as f32 / 8.0 - 3.0));
        let (input, mut output) = (setup.upload(&values), setup.device.zeros(2048).unwrap());
        let launched = setup.device.dispatch(Grid::workgroups(2), prefix_sum(&input, &mut output));
        if setup.device.info().limits.max_compute_invocations_per_workgroup < 512 {
            return assert!(matches!(launched, Err(Error::Limit { .. })));
        }
        launched.unwrap();
        let expected = Vec::from_iter((0..2048).map(|at| values[at / 1024 * 1024..=at].iter().sum::<f32>()));
        assert_same(&output.to_vec().unwrap(), &expected);
    });
}

#[test]
fn the_scan_is_too_wide_for_default_limits() {
    let device = stalling_executor(None);
    let (input, mut output) = (device.zeros(1024).unwrap(), device.zeros(1024).unwrap());
    assert!(matches!(device.dispatch(Grid::workgroups(1), prefix_sum(&input, &mut output)), Err(Error::Limit { .. })));
}

#[test]
fn the_fifo_follows_its_commands() {
    const UNWRITTEN: Outcome = Outcome { status: 9, value: 9, len: 9, is_empty: 9 };
    on_devices(|setup| {
        // It fills up, runs dry, and then fills up across the end of the ring.
        let commands = Vec::from_iter((0..2100).map(|at| {
            let op = if setup.random.u32(..10) < 7 { [1, 2, 1][at / 700] } else { setup.random.u32(..7) };
            Command { op, lane: setup.random.u32(..68), value: setup.random.u32(..), reserved: 5 }
        }));
        let mut model = VecDeque::new();
        let expected = Vec::from_iter(commands.iter().map(|command| {
            let (status, value) = match command.op {
                _ if command.lane >= 64 => return UNWRITTEN,
                1 if model.len() == 256 => (1, u32::MAX),
                1 => {
                    model.push_back(command.value);
                    (0, u32::MAX)
                }
                2 => model.pop_front().map_or((2, u32::MAX), |oldest| (0, oldest)),
                4 => (0, model.is_empty().into()),
                _ => (0, u32::MAX),
            };
            Outcome { status, value, len: model.len() as u32, is_empty: model.is_empty().into() }
        }));
        assert!([1, 2].into_iter().all(|status| expected.iter().any(|outcome| outcome.status == status)));

        let (commands, mut outcomes) = (setup.upload(&commands), setup.upload(&[UNWRITTEN; 2100]));
        setup.device.dispatch(Grid::workgroups(1), run_commands(&commands, &mut outcomes)).unwrap();
        assert_same(&outcomes.to_vec().unwrap(), &expected);
    });
}
