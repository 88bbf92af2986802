//! One launch: the state that its workgroups share, and the second run that explains a race.

use crate::absent_lanes::AbsentReads;
use crate::pattern::Patterns;
use crate::race::{Conflict, Shadow, Touch};
use crate::region::{Region, SharedRegion};
use crate::texture::{Stores, Texture};
use crate::undo::Pages;
use crate::{Access, Fault, FaultKind, Invocation, Launch, Location, MAX_WORKGROUPS, Options, Outcome, Program};
use kernel_ir::{LocationId, Space};
use std::ops::Range;

impl Program {
    /// Runs every workgroup, or stops at the first fault.
    ///
    /// # Panics
    /// If the launch's arguments do not fit the kernel, or it has more than [`MAX_WORKGROUPS`]. If the program is
    /// [`unchecked`](Self::unchecked), but the options look for races or have a seed.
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

    pub(crate) fn dispatch(&self, launch: Launch<'_, '_>, textures: &[&dyn Texture], options: &Options) -> Outcome {
        let workgroups = launch.workgroups.into_iter().map(u64::from).fold(1, u64::saturating_mul);
        assert!(workgroups <= MAX_WORKGROUPS, "the executor cannot run a grid of {:?}", launch.workgroups);
        let is_plain = !options.find_races && options.seed.is_none();
        assert!(is_plain || !self.is_unchecked, "gangs and chains cannot be checked");
        let mut machine = Machine::new(self, options, launch.scalars, launch.views, launch.workgroups, textures);
        machine.bind(launch.buffers.iter_mut().map(Region::of_buffer).collect());
        let can_race = (0..self.uses.len()).any(|memory| machine.can_race(memory));
        let checks = options.find_races && (can_race || self.has_atomic_roles_or_subgroups());
        machine.undo = checks.then(|| Pages::new(&machine.buffers));
        let stop = machine.start(if checks { Mode::Track } else { Mode::Plain }, options.seed).err();
        let mut outcome = std::mem::take(&mut machine.outcome);
        outcome.fault = stop.map(|stop| match stop {
            Stop::Fault(fault) => fault,
            Stop::Conflict(conflict) => machine.explain(*conflict),
            Stop::Found(..) => unreachable!("nothing is being watched"),
        });
        if checks && outcome.fault.is_none() {
            outcome.fault = machine.find_dependence_on_absent_lanes();
        }
        outcome
    }
}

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
pub(crate) struct Binding<'a> {
    pub buffer: usize,
    pub bytes: Range<usize>,
    /// Those bytes.
    pub region: Region<'a>,
    /// Which shadow covers it, if any, and how far into that shadow it starts.
    pub shadow: Option<(usize, usize)>,
}

/// A launch as one thread sees it.
pub(crate) struct Machine<'a> {
    pub program: &'a Program,
    pub options: &'a Options,
    pub scalars: &'a [u64],
    pub views: &'a [crate::View],
    pub grid: [u32; 3],
    /// The number of workgroups, or of gangs if the program has those.
    pub workgroups: u32,
    /// Each whole buffer. The threads of a team have none.
    pub buffers: Vec<Region<'a>>,
    pub bindings: Vec<Binding<'a>>,
    /// What the buffers held before the launch wrote to them, if it is being checked.
    pub undo: Option<Pages>,
    pub textures: &'a [&'a dyn Texture],
    /// `None` unless the run looks for races.
    pub texel_stores: Option<Stores>,
    /// A hash of all that the run has stored to textures.
    pub texel_hash: u64,
    pub absent_reads: AbsentReads,
    /// The granule of each of `shadows`.
    granules: Vec<usize>,
    pub shadows: Vec<Shadow>,
    pub mode: Mode,
    pub random: Option<fastrand::Rng>,
    /// For each memory, how many instructions have changed it.
    pub changes: Vec<u64>,
    /// For each lane, the byte at which the access under way starts.
    pub starts: Vec<usize>,
    pub patterns: Patterns,
    pub outcome: Outcome,
}

impl<'a> Machine<'a> {
    /// A machine with no buffers yet.
    fn new(
        program: &'a Program,
        options: &'a Options,
        scalars: &'a [u64],
        views: &'a [crate::View],
        grid @ [x, y, z]: [u32; 3],
        textures: &'a [&'a dyn Texture],
    ) -> Self {
        Self {
            program,
            options,
            scalars,
            views,
            grid,
            workgroups: x.div_ceil(program.shape.gang()).wrapping_mul(y).wrapping_mul(z),
            buffers: Vec::new(),
            bindings: Vec::new(),
            undo: None,
            textures,
            texel_stores: None,
            texel_hash: 0,
            absent_reads: AbsentReads::default(),
            granules: Vec::new(),
            shadows: Vec::new(),
            mode: Mode::Plain,
            random: None,
            changes: vec![0; program.uses.len()],
            starts: vec![0; program.lanes],
            patterns: Patterns::default(),
            outcome: Outcome::default(),
        }
    }

    /// A function that any thread may call to get its own machine for this launch, with one region for each view.
    pub fn maker(&self, regions: &[SharedRegion<'a>]) -> impl Fn() -> Self + Sync {
        let Self { program, options, scalars, views, grid, textures, .. } = *self;
        let places: Vec<_> = self.bindings.iter().map(|binding| (binding.buffer, binding.bytes.clone())).collect();
        move || {
            let bindings = places.iter().cloned().zip(regions);
            let bindings =
                bindings.map(|((buffer, bytes), it)| Binding { buffer, bytes, region: it.region(), shadow: None });
            Self { bindings: bindings.collect(), ..Self::new(program, options, scalars, views, grid, textures) }
        }
    }

    fn bind(&mut self, buffers: Vec<Region<'a>>) {
        let bindings = self.views.iter().zip(&self.program.kernel.memories).map(|(view, memory)| {
            let bytes = view.byte_offset..view.byte_offset + view.len as usize * memory.element_bytes as usize;
            Binding { buffer: view.buffer, region: buffers[view.buffer].part(bytes.clone()), bytes, shadow: None }
        });
        (self.bindings, self.buffers) = (bindings.collect(), buffers);
        if self.options.find_races {
            self.plan_shadows();
        }
    }

    /// The views in runs that overlap, each with the first byte of its buffer that it covers.
    pub fn overlapping_views(&self) -> Vec<(Vec<usize>, usize)> {
        let mut order: Vec<usize> = (0..self.bindings.len()).collect();
        order.sort_by_key(|&view| (self.bindings[view].buffer, self.bindings[view].bytes.start));
        let (mut runs, mut end) = (Vec::<(Vec<usize>, usize)>::new(), (0, 0));
        for view in order {
            let Binding { buffer, ref bytes, .. } = self.bindings[view];
            match runs.last_mut() {
                Some((views, _)) if (buffer, bytes.start) < end => views.push(view),
                _ => runs.push((vec![view], bytes.start)),
            }
            end = end.max((buffer, bytes.end));
        }
        runs
    }

    /// Gives one shadow to each run of overlapping views in which a race is possible.
    fn plan_shadows(&mut self) {
        for (views, first_byte) in self.overlapping_views() {
            let uses = || views.iter().map(|&view| self.program.uses[view]);
            if uses().any(|view| view.written) && uses().any(|view| view.plain) {
                let mut sizes = uses().fold(0, |sizes, view| sizes | view.granule);
                for &view in &views {
                    let start = self.bindings[view].bytes.start - first_byte;
                    self.bindings[view].shadow = Some((self.granules.len(), start));
                    sizes |= start;
                }
                self.granules.push(1 << sizes.trailing_zeros());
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

    fn start(&mut self, mode: Mode, seed: Option<u64>) -> Result<(), Stop> {
        self.mode = mode;
        self.random = seed.map(fastrand::Rng::with_seed);
        self.texel_stores = (self.options.find_races && !matches!(mode, Mode::Watch(_))).then(Stores::default);
        self.texel_hash = 0;
        self.shadows.clear();
        if let Mode::Track = mode {
            self.shadows.extend(self.granules.iter().copied().map(Shadow::new));
        }
        self.run_workgroups()
    }

    pub fn restart(&mut self, mode: Mode, seed: Option<u64>) -> Result<(), Stop> {
        self.undo.as_ref().expect("a run that checks keeps an undo log").restore(&self.buffers);
        self.start(mode, seed)
    }

    fn explain(&mut self, mut conflict: Conflict) -> Box<Fault> {
        // Every seed reports the race that the plain order meets first, if it meets any.
        let mut seed = self.options.seed;
        if seed.is_some()
            && let Err(Stop::Conflict(first)) = self.restart(Mode::Track, None)
        {
            (conflict, seed) = (*first, None);
        }
        let Err(Stop::Found(found)) = self.restart(Mode::Watch(conflict), seed) else {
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

    /// The position in the grid of a workgroup, or of the first of a gang.
    #[inline]
    pub fn position(&self, workgroup: u32) -> [u32; 3] {
        let gang = self.program.shape.gang();
        let (x, y) = (self.grid[0].div_ceil(gang), self.grid[1]);
        [workgroup % x * gang, workgroup / x % y, workgroup / x / y]
    }

    pub fn invocation(&self, workgroup: u32, lane: usize) -> Invocation {
        let ([x, y, z], (member, local_index)) = (self.position(workgroup), self.program.shape.locate(lane));
        Invocation { workgroup: [x + member, y, z], local_index }
    }

    #[cold]
    pub fn fault(&self, kind: FaultKind, location: LocationId, workgroup: u32, lane: usize) -> Box<Fault> {
        let kernel = &self.program.kernel;
        let (location, invocation) = (Location::new(kernel, location), self.invocation(workgroup, lane));
        Box::new(Fault { kernel: kernel.name.clone(), kind, location, invocation })
    }
}
