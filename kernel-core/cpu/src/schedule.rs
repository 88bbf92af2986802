//! The order in which workgroups run.

use crate::machine::{Machine, Stop};
use crate::workgroup::{Pause, Workgroup};

/// The most workgroups that are under way together. More would only cost memory.
const RESIDENT: usize = 24;

/// The most workgroups that may wait for later ones, where that is let pass.
const WAITING: usize = 256;

impl Machine<'_, '_> {
    pub fn run_workgroups(&mut self) -> Result<(), Stop> {
        match self.random.as_mut().map(fastrand::Rng::fork) {
            Some(random) => self.run_hostile(random),
            None => self.run_in_order(),
        }
    }

    /// Runs each workgroup to its end. One that waits for a later one is a fault when looking for bugs; otherwise it
    /// gets the help that most GPUs would give it.
    fn run_in_order(&mut self) -> Result<(), Stop> {
        let mut numbers = 0..self.workgroups;
        let mut waiting = std::collections::VecDeque::new();
        let (mut spare, mut stuck, mut fruitless) = (None, false, 0);
        loop {
            let start_another = waiting.is_empty() || stuck && waiting.len() < WAITING;
            let next = if start_another { numbers.next() } else { None };
            let mut workgroup = match next {
                Some(number) => Workgroup::start(self, number, spare.take()),
                None => match waiting.pop_front() {
                    Some(workgroup) => workgroup,
                    None => return Ok(()),
                },
            };
            let before: u64 = self.changes.iter().sum();
            match workgroup.run(self)? {
                Pause::Finished => (spare, stuck, fruitless) = (Some(workgroup), false, 0),
                Pause::Stuck(fault) => {
                    fruitless = if self.changes.iter().sum::<u64>() == before { fruitless + 1 } else { 0 };
                    stuck = true;
                    waiting.push_back(workgroup);
                    // Twice round, because a workgroup may get somewhere without changing any memory.
                    if self.options.find_races || fruitless > 2 * WAITING {
                        return Err(Stop::Fault(fault));
                    }
                }
                Pause::Yielded => unreachable!("only a seeded schedule interrupts"),
            }
        }
    }

    /// Starts workgroups somewhat out of order, switches between them after barriers and atomics, and now and then
    /// stalls one until several others have finished. Whatever needs a stalled workgroup to go on makes no progress.
    fn run_hostile(&mut self, mut random: fastrand::Rng) -> Result<(), Stop> {
        let capacity = random.usize(RESIDENT / 6..=RESIDENT);
        let stall_odds = 2 << random.u32(..5);
        let mut numbers = 0..self.workgroups;
        // Each with the count of finished workgroups at which it wakes.
        let mut resident: Vec<(Workgroup, usize)> = Vec::new();
        let (mut spare, mut finished) = (None, 0);
        loop {
            while resident.len() < capacity
                && let Some(number) = numbers.next()
            {
                resident.push((Workgroup::start(self, number, spare.take()), 0));
            }
            let Some(first_waking) = resident.iter().map(|&(_, wakes)| wakes).min() else { return Ok(()) };
            let awake = || (0..resident.len()).filter(|&slot| resident[slot].1 <= first_waking.max(finished));
            let slot = awake().nth(random.usize(..awake().count())).expect("counted");
            let (workgroup, wakes) = &mut resident[slot];
            match workgroup.run(self)? {
                Pause::Finished => (spare, finished) = (Some(resident.swap_remove(slot).0), finished + 1),
                Pause::Yielded if random.u32(..stall_odds) == 0 => *wakes = finished + random.usize(1..=2 * capacity),
                Pause::Yielded => {}
                Pause::Stuck(fault) => return Err(Stop::Fault(fault)),
            }
        }
    }
}
