//! Lets some subgroups of a workgroup run a whole barrier ahead of the others.
//!
//! A barrier that is missing between two atomics in a buffer shows only as a wrong result, and never while
//! all lanes run in step. A seeded schedule therefore cuts a workgroup in two. Each half has a register file of its
//! own, in which only its own lanes count.

use crate::lanes::{Lanes, Mask};
use crate::machine::{Machine, Stop};
use crate::program::{Instruction, Program};
use crate::registers::Registers;
use crate::workgroup::{Frame, Workgroup};
use crate::{FaultKind, Location};
use kernel_ir::LocationId;
use std::mem::swap;
use std::ops::Range;

/// The half of a workgroup that is not running.
pub(crate) struct Strand {
    next: usize,
    lanes: Range<usize>,
    registers: Registers,
    active: Lanes,
    frames: Vec<Frame>,
    /// Whether it is at a barrier or at its end.
    waits: bool,
}

impl Strand {
    /// Where it stands: its next instruction, and whether it is ahead of the running half.
    pub fn position(&self) -> (usize, bool) {
        (self.next, self.waits)
    }
}

impl Workgroup {
    /// Cuts a workgroup that has not begun between two subgroups, if that could change what it computes.
    pub fn split(&mut self, program: &Program, random: &mut fastrand::Rng) {
        let subgroups = program.lanes.div_ceil(program.subgroup_lanes());
        let has_atomics = program.instructions.iter().any(|it| matches!(it, Instruction::Atomic { .. }));
        // A product of tiles reads the registers of every lane at once.
        if subgroups < 2 || !has_atomics || program.has_async_tiles {
            return;
        }
        let cut = random.usize(1..subgroups) * program.subgroup_lanes();
        let (lanes, frames) = (cut..program.lanes, (0..program.depth).map(|_| Frame::default()).collect());
        let active = Lanes::new(Mask::of(lanes.clone()));
        let registers = self.registers.duplicate();
        self.rest = Some(Strand { next: 0, lanes, registers, active, frames, waits: false });
        (self.lanes, self.active) = (0..cut, Lanes::new(Mask::of(0..cut)));
        if random.bool() {
            self.switch(false);
        }
    }

    /// The lanes and the registers of the running half, and then of the other, if there is one.
    pub fn halves(&self) -> impl Iterator<Item = (&Range<usize>, &Registers)> {
        let rest = self.rest.iter().map(|rest| (&rest.lanes, &rest.registers));
        std::iter::once((&self.lanes, &self.registers)).chain(rest)
    }

    fn switch(&mut self, waits: bool) {
        if let Some(rest) = &mut self.rest {
            swap(&mut self.next, &mut rest.next);
            swap(&mut self.lanes, &mut rest.lanes);
            swap(&mut self.registers, &mut rest.registers);
            swap(&mut self.active, &mut rest.active);
            swap(&mut self.frames, &mut rest.frames);
            rest.waits = waits;
        }
    }

    /// At a barrier or at the end, hands over to the other half if it has yet to get as far.
    pub fn wait_for_rest(&mut self) -> bool {
        let is_behind = self.rest.as_ref().is_some_and(|rest| !rest.waits);
        if is_behind {
            self.switch(true);
        }
        is_behind
    }

    /// At a barrier that both halves have reached, picks the one that goes on first.
    pub fn meet_rest(&mut self, machine: &mut Machine<'_>) -> Result<(), Stop> {
        self.expect_rest_here(machine)?;
        let Some(rest) = &mut self.rest else { return Ok(()) };
        rest.waits = false;
        if machine.random.as_mut().is_some_and(fastrand::Rng::bool) {
            self.switch(false);
        }
        Ok(())
    }

    /// At the end, which the other half must have reached too: it may instead be waiting at a barrier.
    pub fn finish_with_rest(&mut self, machine: &Machine<'_>) -> Result<(), Stop> {
        self.switch(true);
        self.expect_rest_here(machine)
    }

    fn expect_rest_here(&self, machine: &Machine<'_>) -> Result<(), Stop> {
        let Some(rest) = self.rest.as_ref().filter(|rest| rest.next != self.next) else { return Ok(()) };
        // Where whole halves parted is not recorded, so the kernel itself is named.
        let (absent, cause) = (rest.lanes.start, Location::new(&machine.program.kernel, LocationId(0)));
        let kind = FaultKind::Divergence { barrier: true, absent: machine.invocation(self.number, absent), cause };
        Err(self.stop(machine, self.lanes.start, kind))
    }
}
