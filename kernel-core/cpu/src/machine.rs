//! One launch: the state that its workgroups share, and the second run that explains a race.

use crate::absent_lanes::AbsentReads;
use crate::race::{Conflict, Shadow, Touch};
use crate::texture::{Stores, Texture};
use crate::{Access, Bytes, Fault, FaultKind, Invocation, Launch, Location, MAX_WORKGROUPS, Options, Outcome, Program};
use kernel_ir::{LocationId, Space};
use std::ops::Range;

impl Program {
    /// Runs every workgroup, or stops at the first fault.
    ///
    /// # Panics
    /// If the launch's arguments do not fit the kernel, or it has more than [`MAX_WORKGROUPS`].
    pub fn run(&self, launch: Launch<'_, '_>, options: &Options) -> Outcome {
        self.run_with_textures(launch, &[], options)
    }

    /// As [`run`](Self::run), for a kernel that takes textures.
    pub fn run_with_textures(&self, launch: Launch<'_, '_>, textures: &[&dyn Texture], options: &Options) -> Outcome {
        match &self.host {
            Some(host) => host.run(self, launch, textures, options),
            None => self.dispatch(launch, textures, options),
        }
    }

    pub(crate) fn dispatch(&self, mut launch: Launch<'_, '_>, textures: &[&dyn Texture], options: &Options) -> Outcome {
        let workgroups = launch.workgroups.into_iter().map(u64::from).fold(1, u64::saturating_mul);
        assert!(workgroups <= MAX_WORKGROUPS, "the executor cannot run a grid of {:?}", launch.workgroups);
        let mut machine = Machine::new(self, &mut launch, options, workgroups as u32);
        machine.textures = textures;
        let can_race = (0..self.uses.len()).any(|memory| machine.can_race(memory));
        let checks = options.find_races && (can_race || self.has_atomic_roles_or_subgroups());
        let originals = if checks { machine.copy_written_views() } else { Vec::new() };
        let stop = machine.start(if checks { Mode::Track } else { Mode::Plain }, options.seed).err();
        let mut outcome = std::mem::take(&mut machine.outcome);
        outcome.fault = stop.map(|stop| match stop {
            Stop::Fault(fault) => fault,
            Stop::Conflict(conflict) => machine.explain(*conflict, &originals),
            Stop::Found(..) => unreachable!("nothing is being watched"),
        });
        if checks && outcome.fault.is_none() {
            outcome.fault = machine.find_dependence_on_absent_lanes(&originals);
        }
        outcome
    }
}

/// The position and the bytes of each view that the kernel may write.
pub(crate) type WrittenViews = Vec<(usize, Vec<u8>)>;

/// Why a run ended early.
pub(crate) enum Stop {
    Fault(Box<Fault>),
    Conflict(Box<Conflict>),
    /// The access that [`Mode::Watch`] waited for.
    Found(Box<(Touch, LocationId)>),
}

/// What a run does about races.
#[derive(Clone, Copy)]
pub(crate) enum Mode {
    Plain,
    Track,
    /// Stops at the first access that races with this one.
    Watch(Conflict),
}

/// Where a buffer memory is.
pub(crate) struct Binding {
    pub buffer: usize,
    pub bytes: Range<usize>,
    /// Which shadow covers it, if any, and how far into that shadow it starts.
    pub shadow: Option<(usize, usize)>,
}

pub(crate) struct Machine<'a, 'b> {
    pub program: &'a Program,
    pub options: &'a Options,
    pub scalars: &'a [u64],
    pub views: &'a [crate::View],
    pub grid: [u32; 3],
    pub workgroups: u32,
    pub buffers: &'a mut [Bytes<'b>],
    pub bindings: Vec<Binding>,
    pub textures: &'a [&'a dyn Texture],
    /// `None` unless the run looks for races.
    pub texel_stores: Option<Stores>,
    /// A hash of all that the run has stored to textures.
    pub texel_hash: u64,
    pub absent_reads: AbsentReads,
    /// The size and the granule of each of `shadows`.
    shadow_shapes: Vec<(usize, usize)>,
    pub shadows: Vec<Shadow>,
    pub mode: Mode,
    pub random: Option<fastrand::Rng>,
    /// For each memory, how many instructions have changed it.
    pub changes: Vec<u64>,
    /// For each lane, the byte at which the access under way starts.
    pub starts: Vec<usize>,
    pub outcome: Outcome,
}

impl<'a, 'b> Machine<'a, 'b> {
    fn new(program: &'a Program, launch: &'a mut Launch<'_, 'b>, options: &'a Options, workgroups: u32) -> Self {
        let bindings = launch.views.iter().zip(&program.kernel.memories).map(|(view, memory)| {
            let end = view.byte_offset + view.len as usize * memory.element_bytes as usize;
            Binding { buffer: view.buffer, bytes: view.byte_offset..end, shadow: None }
        });
        let mut machine = Self {
            program,
            options,
            scalars: launch.scalars,
            views: launch.views,
            grid: launch.workgroups,
            workgroups,
            bindings: bindings.collect(),
            buffers: launch.buffers,
            textures: &[],
            texel_stores: None,
            texel_hash: 0,
            absent_reads: AbsentReads::default(),
            shadow_shapes: Vec::new(),
            shadows: Vec::new(),
            mode: Mode::Plain,
            random: None,
            changes: vec![0; program.uses.len()],
            starts: vec![0; program.lanes],
            outcome: Outcome::default(),
        };
        machine.plan_shadows();
        machine
    }

    /// Gives one shadow to each run of overlapping views in which a race is possible.
    fn plan_shadows(&mut self) {
        let mut order: Vec<usize> = (0..self.bindings.len()).collect();
        order.sort_by_key(|&view| (self.bindings[view].buffer, self.bindings[view].bytes.start));
        let mut rest = &order[..];
        while let Some(&first) = rest.first() {
            let (buffer, mut hull) = (self.bindings[first].buffer, self.bindings[first].bytes.clone());
            let overlapping = rest[1..].iter().map(|&view| &self.bindings[view]).take_while(|next| {
                let overlaps = next.buffer == buffer && next.bytes.start < hull.end;
                hull.end = if overlaps { hull.end.max(next.bytes.end) } else { hull.end };
                overlaps
            });
            let views = rest.split_off(..1 + overlapping.count()).expect("counted within it");
            let uses = || views.iter().map(|&view| self.program.uses[view]);
            if uses().any(|view| view.written) && uses().any(|view| view.plain) {
                let mut sizes = uses().fold(0, |sizes, view| sizes | view.granule);
                for &view in views {
                    let start = self.bindings[view].bytes.start - hull.start;
                    self.bindings[view].shadow = Some((self.shadow_shapes.len(), start));
                    sizes |= start;
                }
                self.shadow_shapes.push((hull.len(), 1 << sizes.trailing_zeros()));
            }
        }
    }

    /// Whether a memory needs tracking.
    pub fn can_race(&self, memory: usize) -> bool {
        let used = self.program.uses[memory];
        match self.program.kernel.memories[memory].space {
            Space::Buffer { .. } => self.bindings[memory].shadow.is_some(),
            Space::Shared { racy, .. } => !racy && used.written && used.plain,
            Space::Private { .. } => false,
        }
    }

    pub fn views_hold(&self, expected: &WrittenViews) -> bool {
        expected.iter().all(|(view, bytes)| {
            let binding = &self.bindings[*view];
            self.buffers[binding.buffer].get()[binding.bytes.clone()] == **bytes
        })
    }

    pub fn copy_written_views(&self) -> WrittenViews {
        let written = self.bindings.iter().enumerate().filter(|&(view, _)| self.program.uses[view].written);
        written
            .map(|(view, binding)| (view, self.buffers[binding.buffer].get()[binding.bytes.clone()].to_vec()))
            .collect()
    }

    fn start(&mut self, mode: Mode, seed: Option<u64>) -> Result<(), Stop> {
        self.mode = mode;
        self.random = seed.map(fastrand::Rng::with_seed);
        self.texel_stores = (self.options.find_races && !matches!(mode, Mode::Watch(_))).then(Stores::default);
        self.texel_hash = 0;
        self.shadows.clear();
        if let Mode::Track = mode {
            self.shadows.extend(self.shadow_shapes.iter().map(|&(bytes, granule)| Shadow::new(bytes, granule)));
        }
        self.run_workgroups()
    }

    pub fn restart(&mut self, originals: &WrittenViews, mode: Mode, seed: Option<u64>) -> Result<(), Stop> {
        for (view, original) in originals {
            let binding = &self.bindings[*view];
            self.buffers[binding.buffer].get_mut()[binding.bytes.clone()].copy_from_slice(original);
        }
        self.start(mode, seed)
    }

    fn explain(&mut self, mut conflict: Conflict, originals: &WrittenViews) -> Box<Fault> {
        // Every seed reports the race that the plain order meets first, if it meets any.
        let mut seed = self.options.seed;
        if seed.is_some()
            && let Err(Stop::Conflict(first)) = self.restart(originals, Mode::Track, None)
        {
            (conflict, seed) = (*first, None);
        }
        let Err(Stop::Found(found)) = self.restart(originals, Mode::Watch(conflict), seed) else {
            unreachable!("a launch runs the same way each time, so the earlier access comes again");
        };
        let (earlier, location) = *found;
        let memory = &self.program.kernel.memories[conflict.memory.index()];
        let kind = FaultKind::Race {
            element: memory.element_at(conflict.byte),
            access: conflict.touch.kind,
            earlier: Access {
                kind: earlier.kind,
                location: Location::new(&self.program.kernel, location),
                invocation: self.invocation(earlier.workgroup, earlier.lane),
            },
        };
        self.fault(kind, conflict.location, conflict.touch.workgroup, conflict.touch.lane)
    }

    pub fn invocation(&self, workgroup: u32, lane: usize) -> Invocation {
        let [x, y, _] = self.grid;
        Invocation { workgroup: [workgroup % x, workgroup / x % y, workgroup / x / y], local_index: lane as u32 }
    }

    #[cold]
    pub fn fault(&self, kind: FaultKind, location: LocationId, workgroup: u32, lane: usize) -> Box<Fault> {
        let kernel = &self.program.kernel;
        let (location, invocation) = (Location::new(kernel, location), self.invocation(workgroup, lane));
        Box::new(Fault { kernel: kernel.name.clone(), kind, location, invocation })
    }
}

impl Bytes<'_> {
    pub(crate) fn get(&self) -> &[u8] {
        match self {
            Self::Read(bytes) => bytes,
            Self::Write(bytes) => bytes,
        }
    }

    pub(crate) fn get_mut(&mut self) -> &mut [u8] {
        match self {
            Self::Read(_) => panic!("a launch gave a read-only buffer for a view that the kernel writes"),
            Self::Write(bytes) => bytes,
        }
    }
}
