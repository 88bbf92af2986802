//! Runs workgroups on all the host's cores, when nothing is being checked.

use crate::machine::{Machine, Stop};
use crate::program::Instruction;
use crate::region::SharedRegion;
use crate::workgroup::{Pause, Workgroup};
use rayon_core::{ThreadPool, ThreadPoolBuilder};
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};
use std::sync::{LazyLock, Mutex, PoisonError};

/// A launch whose [cost](crate::Program::cost) is less than this ends about as soon as another thread could wake.
/// This crate's tests are all that short.
const MIN_COST: u64 = if cfg!(test) { 1 } else { 200_000 };

/// A thread takes workgroups of about this cost at a time, so that it seldom touches the count that all of them share.
const BATCH_COST: u64 = 100_000;

/// The pool is our own, since a launch holds its device's lock: in the program's pool, it could come to wait behind a
/// job that wants that lock. It is `None` where threads cannot be started, as in a browser.
static POOL: LazyLock<Option<ThreadPool>> =
    LazyLock::new(|| ThreadPoolBuilder::new().thread_name(|number| format!("kernel-cpu {number}")).build().ok());

/// What the threads of one launch need.
pub(crate) struct Team<'a> {
    pool: &'static ThreadPool,
    threads: usize,
    batch: u32,
    regions: Vec<SharedRegion<'a>>,
}

/// What they share while they run.
struct Progress {
    next: AtomicU64,
    end: u32,
    /// The lowest workgroup that has met a fault. Those below it still run, so the fault is the same every time.
    first_faulty: AtomicU32,
    is_anyone_stuck: AtomicBool,
    /// The workgroups that stopped short of their ends.
    stopped: Mutex<Vec<(Workgroup, Option<Stop>)>>,
}

impl<'a> Machine<'a> {
    /// A team for the launch, if it may have one and is long enough to gain from it.
    pub fn team(&self) -> Option<Team<'a>> {
        let (program, options) = (self.program, self.options);
        let has = |test: fn(&Instruction) -> bool| program.instructions.iter().any(test);
        let is_long = self.workgroups > 1 && program.cost.saturating_mul(self.workgroups.into()) >= MIN_COST;
        // One thread prints in the order of the workgroups.
        if !is_long || options.find_races || options.threads < 2 || has(|it| matches!(it, Instruction::Print { .. })) {
            return None;
        }
        let pool = POOL.as_ref()?;
        let threads = pool.current_num_threads().min(options.threads).min(self.workgroups as usize);
        // Workgroups that may wait for each other start in order, and none is left over in the batch of a stuck one.
        let may_wait = has(|it| matches!(it, Instruction::Atomic { .. } | Instruction::Repeat { open: Some(_), .. }));
        let fair_share = u64::from(self.workgroups) / (4 * threads as u64);
        let batch = if may_wait { 1 } else { (BATCH_COST / program.cost.max(1)).min(fair_share).max(1) as u32 };
        Some(Team { pool, threads, batch, regions: self.shared_regions()? }).filter(|_| threads > 1)
    }

    /// Each view as threads may share it. It gives `None` if no one width of atomics serves all accesses to some bytes.
    fn shared_regions(&self) -> Option<Vec<SharedRegion<'a>>> {
        let mut atomic_sizes = vec![0; self.program.uses.len()];
        for instruction in &self.program.instructions {
            if let Instruction::Atomic { result, place, .. } = instruction {
                atomic_sizes[place.memory.index()] |= result.ty.bits() as usize / 8;
            }
        }
        let mut regions = vec![None; self.bindings.len()];
        for (views, _) in self.overlapping_views() {
            let uses = || views.iter().map(|&view| self.program.uses[view]);
            let atomic = views.iter().fold(0, |sizes, &view| sizes | atomic_sizes[view]);
            let plain = uses().filter(|it| it.plain).map(|it| it.granule).min();
            // A plain access can be made in pieces, but an atomic cannot.
            let width = match (atomic, plain) {
                _ if !uses().any(|it| it.written) => None,
                (0, Some(width)) | (width @ (4 | 8), None) | (width @ 4, Some(4)) => Some(width as u8),
                _ => return None,
            };
            for view in views {
                // SAFETY: views that overlap get the same width, and while a team runs, no other region of them is
                // used.
                regions[view] = Some(unsafe { self.bindings[view].region.shared(width) }?);
            }
        }
        regions.into_iter().collect()
    }

    /// Runs workgroups from the start of `numbers` until none is left, or one is stuck. Gives those that are stuck.
    pub fn run_in_parallel(&self, team: &Team<'a>, numbers: &mut Range<u32>) -> Result<Vec<Workgroup>, Stop> {
        let progress = Progress {
            next: u64::from(numbers.start).into(),
            end: numbers.end,
            first_faulty: u32::MAX.into(),
            is_anyone_stuck: false.into(),
            stopped: Mutex::default(),
        };
        let make_machine = self.maker(&team.regions);
        let work = || make_machine().take_workgroups(team.batch, &progress);
        let run = || {
            team.pool.in_place_scope(|scope| {
                (1..team.threads).for_each(|_| scope.spawn(|_| work()));
                work();
            });
        };
        if rayon_core::current_thread_index().is_none() {
            run();
        } else {
            // A thread of the program's pool would run that pool's jobs while it waited for ours.
            std::thread::scope(|scope| {
                if std::thread::Builder::new().spawn_scoped(scope, run).is_err() {
                    work();
                }
            });
        }

        numbers.start = progress.next.into_inner().min(numbers.end.into()) as u32;
        let mut stopped = progress.stopped.into_inner().unwrap_or_else(PoisonError::into_inner);
        stopped.sort_by_key(|(workgroup, _)| workgroup.number);
        stopped.into_iter().map(|(workgroup, fault)| fault.map_or(Ok(workgroup), Err)).collect()
    }

    fn take_workgroups(&mut self, batch: u32, progress: &Progress) {
        let mut spare = None;
        while !progress.is_anyone_stuck.load(Relaxed) {
            let first = progress.next.fetch_add(batch.into(), Relaxed);
            for number in first..first + u64::from(batch) {
                if number >= progress.end.min(progress.first_faulty.load(Relaxed)).into() {
                    return;
                }
                let mut workgroup = Workgroup::start(self, number as u32, spare.take());
                let fault = match workgroup.run(self) {
                    Ok(Pause::Finished) => {
                        spare = Some(workgroup);
                        continue;
                    }
                    Ok(Pause::Yielded) => unreachable!("only a seeded schedule interrupts"),
                    // It may only be waiting for another thread. `run_in_order` finds out, once all of them have
                    // stopped.
                    Ok(Pause::Stuck(_)) => {
                        progress.is_anyone_stuck.store(true, Relaxed);
                        None
                    }
                    Err(fault) => {
                        progress.first_faulty.fetch_min(number as u32, Relaxed);
                        Some(fault)
                    }
                };
                return progress.stopped.lock().unwrap_or_else(PoisonError::into_inner).push((workgroup, fault));
            }
        }
    }
}
