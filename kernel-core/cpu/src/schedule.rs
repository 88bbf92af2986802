//! The order in which workgroups run.

use crate::machine::{Machine, Stop};
use crate::workgroup::{Pause, Workgroup};

/// The most workgroups that are under way together. More would only cost memory.
const RESIDENT: usize = 24;

/// The most workgroups that may wait for later ones, where that is let pass.
const WAITING: usize = 256;

impl Machine<'_> {
    pub fn run_workgroups(&mut self) -> Result<(), Stop> {
        match self.random.as_mut().map(fastrand::Rng::fork) {
            Some(random) => self.run_hostile(random),
            None => self.run_in_order(),
        }
    }

    /// Runs each workgroup to its end, on several threads where it can. One that waits for a later one is a fault when
    /// looking for bugs; otherwise it gets the help that most GPUs would give it.
    fn run_in_order(&mut self) -> Result<(), Stop> {
        let mut numbers = 0..self.workgroups;
        let mut waiting = std::collections::VecDeque::new();
        let (mut spare, mut stuck, mut fruitless) = (None, false, 0);
        let team = self.team();
        loop {
            if let Some(team) = team.as_ref().filter(|_| waiting.is_empty() && !numbers.is_empty()) {
                waiting.extend(self.run_in_parallel(team, &mut numbers)?);
            }
            let start_another = waiting.is_empty() || stuck && waiting.len() < WAITING;
            let next = if start_another { numbers.next() } else { None };
            let mut workgroup = match next {
                Some(number) => Workgroup::start(self, number, spare.take()),
                None => match waiting.pop_front() {
                    Some(workgroup) => workgroup,
                    None => return Ok(()),
                },
            };
            let before = self.buffer_changes();
            match workgroup.run(self)? {
                Pause::Finished => (spare, stuck, fruitless) = (Some(workgroup), false, 0),
                Pause::Stuck(fault) => {
                    fruitless = if self.buffer_changes() == before { fruitless + 1 } else { 0 };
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
        let stall_odds = 2 << random.u64(..4);
        let mut numbers = 0..self.workgroups;
        let mut residents: Vec<Resident> = Vec::new();
        let (mut spare, mut finished) = (None, 0);
        // A workgroup that only polls is ever less likely to stall, so that it outlasts the one that it waits for.
        let waking_time = |random: &mut fastrand::Rng, finished: usize, polls: u64| {
            let stalls = random.u64(..(polls + 1).saturating_pow(2).saturating_mul(stall_odds)) == 0;
            if stalls { finished + random.usize(1..=2 * capacity) } else { 0 }
        };
        loop {
            while residents.len() < capacity
                && let Some(number) = numbers.next()
            {
                let mut workgroup = Workgroup::start(self, number, spare.take());
                workgroup.split(self.program, &mut random);
                residents.push(Resident { workgroup, wakes: waking_time(&mut random, finished, 0), polls: 0 });
            }
            let Some(first_waking) = residents.iter().map(|resident| resident.wakes).min() else { return Ok(()) };
            let awake = || (0..residents.len()).filter(|&slot| residents[slot].wakes <= first_waking.max(finished));
            let slot = awake().nth(random.usize(..awake().count())).expect("counted");
            let (resident, before) = (&mut residents[slot], self.buffer_changes());
            match resident.workgroup.run(self)? {
                Pause::Finished => (spare, finished) = (Some(residents.swap_remove(slot).workgroup), finished + 1),
                Pause::Yielded => {
                    resident.polls = if self.buffer_changes() == before { resident.polls + 1 } else { 0 };
                    resident.wakes = waking_time(&mut random, finished, resident.polls);
                }
                Pause::Stuck(fault) => return Err(Stop::Fault(fault)),
            }
        }
    }

    fn buffer_changes(&self) -> u64 {
        self.changes[..self.bindings.len()].iter().sum()
    }
}

/// A workgroup that is under way in a seeded schedule.
struct Resident {
    workgroup: Workgroup,
    /// It is stalled until this many workgroups have finished, or until no other can run.
    wakes: usize,
    /// How often in a row it has paused with no change to a buffer.
    polls: u64,
}
