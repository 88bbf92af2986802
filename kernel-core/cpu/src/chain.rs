//! Runs a chain that `fusion.rs` has found, in the place of the instructions that follow it.
//!
//! A load whose index has a [`Pattern`] is read straight from its memory, and a store written straight to it. Any other
//! goes through a register, as it would outside a chain.

use crate::fusion::MAX_LINKS;
use crate::gather::Transfer;
use crate::machine::Machine;
use crate::pattern::Pattern;
use crate::program::{Instruction, Place, Register};
use crate::region::Region;
use crate::simd::Avx2;
use crate::strips::{Forecast, Link, Sink, Source, Sources, Step};
use crate::workgroup::Workgroup;
use kernel_ir::MemoryId;
use smallvec::SmallVec;
use std::sync::Arc;

/// What the chains of one program share.
#[derive(Debug)]
pub(crate) struct Fusion {
    pub processor: Avx2,
    /// See [`Pattern::of_registers`].
    pub register_patterns: [Pattern; 2],
}

#[derive(Debug)]
pub(crate) struct Chain {
    fusion: Arc<Fusion>,
    /// A link that takes one operand repeats it.
    links: Vec<(Link, [Leaf; 2])>,
    /// The loads differ from these only in their offsets.
    streams: Vec<Access>,
    result: Register,
    store: Option<Access>,
    /// The instruction after the chain's last.
    end: usize,
}

/// A load or a store, and the position of its instruction.
#[derive(Clone, Copy, Debug)]
struct Access {
    place: Place,
    instruction: usize,
}

/// An operand of a link.
#[derive(Clone, Copy, Debug)]
enum Leaf {
    Register(Register),
    /// It lies `bytes` further on than its stream's index says.
    Load {
        stream: u32,
        instruction: u32,
        bytes: u64,
    },
}

/// Where an index points, with no offset.
#[derive(Clone, Copy)]
struct Stream<'a> {
    region: Region<'a>,
    first: u64,
    pattern: &'a Pattern,
}

/// Where execution goes on after a chain.
pub(crate) enum Resume {
    /// At its own instructions, one by one.
    Unfused,
    At(usize),
    /// It has stored to this memory too.
    AfterStore(usize, MemoryId),
}

impl Chain {
    /// The chain that stands for the instructions from `first` on. Each load among them has a register of its own.
    pub fn new(
        fusion: Arc<Fusion>,
        links: impl Iterator<Item = (Link, [Register; 2])>,
        result: Register,
        instructions: &[Instruction],
        first: usize,
    ) -> Self {
        let mut streams = Vec::<Access>::new();
        let mut leaf = |register: Register| {
            let load = (first..instructions.len()).find_map(|instruction| match instructions[instruction] {
                Instruction::Load { ref results, place, .. } if results[0] == register => Some((instruction, place)),
                _ => None,
            });
            let Some((instruction, place)) = load else { return Leaf::Register(register) };
            let is_alike = |it: &Access| (it.place.memory, it.place.index) == (place.memory, place.index);
            let stream = streams.iter().position(is_alike).unwrap_or_else(|| {
                streams.push(Access { place, instruction });
                streams.len() - 1
            });
            Leaf::Load { stream: stream as u32, instruction: instruction as u32, bytes: place.offset_bytes() }
        };
        let links = links.map(|(link, operands)| (link, operands.map(&mut leaf))).collect();
        let store = match instructions.last() {
            Some(&Instruction::Store { place, .. }) => Some(Access { place, instruction: instructions.len() - 1 }),
            _ => None,
        };
        Self { fusion, links, streams, result, store, end: instructions.len() }
    }

    #[cfg(test)]
    pub fn links(&self) -> impl Iterator<Item = Link> {
        self.links.iter().map(|&(link, _)| link)
    }
}

impl Workgroup {
    #[inline(never)]
    pub fn run_chain(&self, machine: &Machine<'_>, chain: &Chain) -> Resume {
        // Operations on uniform and affine values take one step each, and keep those forms.
        let is_varying = |leaf: &Leaf| matches!(*leaf, Leaf::Register(it) if self.registers.affine(it).is_none());
        if chain.streams.iter().all(|stream| self.registers.uniform(stream.place.index).is_some())
            && !chain.links.iter().any(|(_, leaves)| leaves.iter().any(is_varying))
        {
            return Resume::Unfused;
        }
        // A load outside its memory is left for its own instruction to report. The chain has changed nothing by then.
        self.run_fused(machine, chain).unwrap_or(Resume::Unfused)
    }

    #[inline(always)]
    fn run_fused(&self, machine: &Machine<'_>, chain: &Chain) -> Option<Resume> {
        let mut forecasts = SmallVec::<[Forecast<'_>; 8]>::new();
        let mut streams = SmallVec::<[Option<Sources<'_>>; 8]>::new();
        for access in &chain.streams {
            let stream = self.stream(machine, access, &mut forecasts);
            streams.push(stream.and_then(|it| Sources::new(it.region, it.first, it.pattern)));
        }
        let streams = &*streams;
        let mut steps = SmallVec::<[Step<'_>; MAX_LINKS + 4]>::new();
        for (link, [a, b]) in &chain.links {
            let a = self.source(machine, chain, streams, a)?;
            let b = if link.operands() == 2 { self.source(machine, chain, streams, b)? } else { a };
            steps.push(Step::new(*link, [a, b]));
        }
        let store = chain.store.as_ref().and_then(|access| {
            let Stream { region, first, pattern } = self.stream(machine, access, &mut forecasts)?;
            let sink = Sink::new(region, first + access.place.offset_bytes(), pattern, true)?;
            Some((sink, Resume::AfterStore(chain.end, access.place.memory)))
        });
        let (sink, resume) = store.unwrap_or_else(|| {
            let words = self.registers.target_lanes::<u32>(chain.result, &(0..machine.program.lanes));
            let sink = Sink::new(Region::of_cells(words), 0, &chain.fusion.register_patterns[1], false);
            let next = chain.store.as_ref().map_or(chain.end, |store| store.instruction);
            (sink.expect("a register has a word for each lane"), Resume::At(next))
        });
        chain.fusion.processor.run_strips(&steps, sink, &forecasts, &self.active);
        Some(resume)
    }

    #[inline(always)]
    fn stream<'r>(
        &'r self,
        machine: &'r Machine<'_>,
        &Access { ref place, instruction }: &Access,
        forecasts: &mut SmallVec<[Forecast<'r>; 8]>,
    ) -> Option<Stream<'r>> {
        let form = self.registers.affine(place.index)?;
        let pattern = machine.patterns.get(&self.registers.shape, form, place.unit_bits)?;
        let (region, first) = (self.region(machine, place.memory), u64::from(form.base as u32) << place.unit_bits);
        let ahead = Transfer { workgroup: self, machine, place, instruction }.predict_bytes();
        if ahead != 0 && pattern.is_consecutive() {
            // It looks two runs ahead, since an access that straddles cache lines reaches into the next run's.
            let forecast = Forecast::new(region, (first + place.offset_bytes()).wrapping_add(ahead << 1), pattern);
            if !forecasts.iter().any(|known| known.covers(forecast)) {
                forecasts.push(forecast);
            }
        }
        Some(Stream { region, first, pattern })
    }

    #[inline(always)]
    fn source<'r>(
        &'r self,
        machine: &'r Machine<'_>,
        chain: &'r Chain,
        streams: &[Option<Sources<'r>>],
        leaf: &Leaf,
    ) -> Option<Source<'r>> {
        let register = match *leaf {
            Leaf::Register(register) => register,
            Leaf::Load { stream, instruction, bytes } => {
                if let Some(source) = streams[stream as usize].as_ref().and_then(|sources| sources.at(bytes)) {
                    return Some(source);
                }
                self.load_into_register(machine, instruction as usize)?
            }
        };
        let [uniform, varying] = &chain.fusion.register_patterns;
        if let Some(bits) = self.registers.uniform_cell(register) {
            return Source::new(Region::of_cells(std::slice::from_ref(bits)), 0, uniform);
        }
        self.registers.expand(register, &self.active.span());
        Source::new(Region::of_cells(self.registers.cells::<u32>(register, machine.program.lanes)), 0, varying)
    }

    #[inline(never)]
    fn load_into_register(&self, machine: &Machine<'_>, instruction: usize) -> Option<Register> {
        let Instruction::Load { results, place, cell } = &machine.program.instructions[instruction] else {
            unreachable!("a leaf names a load");
        };
        Transfer { workgroup: self, machine, place, instruction }.load(results, cell.bytes).map(|()| results[0])
    }
}
