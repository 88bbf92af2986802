//! A workgroup's register file.

use crate::machine::Machine;
use crate::program::{Input, Register};
use kernel_ir::{Builtin, Constant};
use std::cell::Cell;
use std::ops::Range;

/// The words of every [`Register`]. They are cells so that an instruction can write one while it reads others.
pub(crate) struct Registers(Box<[Cell<u32>]>);

impl Registers {
    /// A register file with every input filled in but the workgroup's id.
    pub fn new(machine: &Machine<'_, '_>) -> Self {
        let registers = Self(vec![Cell::new(0); machine.program.words].into());
        machine.program.inputs.iter().for_each(|&(register, input)| fill_input(machine, &registers, register, input));
        registers
    }

    /// The words from a register's first to the end of the file.
    #[inline]
    pub fn starting_at(&self, start: u32) -> &[Cell<u32>] {
        &self.0[start as usize..]
    }

    #[inline]
    pub fn words(&self, register: Register) -> &[Cell<u32>] {
        &self.0[register.range()]
    }

    #[inline]
    pub fn get(&self, register: Register, lane: usize) -> Constant {
        let words = self.words(register);
        let high = if register.ty.bits() == 64 { words[words.len() / 2 + lane].get() } else { 0 };
        Constant { ty: register.ty, bits: u64::from(high) << 32 | u64::from(words[lane].get()) }
    }

    #[inline]
    pub fn set(&self, register: Register, lane: usize, bits: u64) {
        let words = self.words(register);
        words[lane].set(bits as u32);
        if register.ty.bits() == 64 {
            words[words.len() / 2 + lane].set((bits >> 32) as u32);
        }
    }

    pub fn fill(&self, register: Register, bits: u64) {
        let words = self.words(register);
        let (low, high) = words.split_at(if register.ty.bits() == 64 { words.len() / 2 } else { words.len() });
        low.iter().for_each(|word| word.set(bits as u32));
        high.iter().for_each(|word| word.set((bits >> 32) as u32));
    }

    /// Copies the words of the lanes in `span`.
    #[inline]
    pub fn copy(&mut self, to: Register, from: Register, span: Range<usize>, lanes: usize) {
        let (to, from) = (to.range(), from.range());
        for plane in (0..to.len()).step_by(lanes) {
            let [to, from] = [&to, &from].map(|words| words.start + plane + span.start..words.start + plane + span.end);
            let [to, from] = self.0.get_disjoint_mut([to, from]).expect("a result has a register of its own");
            to.iter_mut().zip(from).for_each(|(to, from)| *to.get_mut() = *from.get_mut());
        }
    }
}

fn fill_input(machine: &Machine<'_, '_>, registers: &Registers, register: Register, input: Input) {
    let program = machine.program;
    let (size, subgroup) = (program.size, program.subgroup_lanes() as u32);
    let by_lane = |value: &dyn Fn(u32) -> u32| {
        registers.words(register).iter().zip(0..).for_each(|(word, lane)| word.set(value(lane)));
    };
    let bits = match input {
        Input::Constant(constant) => constant.bits,
        Input::Parameter(parameter) => Constant::new(register.ty, machine.scalars[parameter.index()]).bits,
        Input::Length(memory) => machine.views[memory.index()].len.into(),
        Input::Builtin(builtin) => u64::from(match builtin {
            Builtin::LocalIndex => return by_lane(&|lane| lane),
            Builtin::LocalId(axis) => {
                let (before, axis) = (size[..axis.into()].iter().product::<u32>(), usize::from(axis));
                return by_lane(&|lane| lane / before % size[axis]);
            }
            Builtin::SubgroupLane => return by_lane(&|lane| lane % subgroup),
            Builtin::SubgroupId => return by_lane(&|lane| lane / subgroup),
            // Each workgroup fills in its own.
            Builtin::WorkgroupId(_) => return,
            Builtin::WorkgroupCount(axis) => machine.grid[usize::from(axis)],
            Builtin::WorkgroupSize(axis) => size[usize::from(axis)],
            Builtin::SubgroupSize => subgroup,
            Builtin::SubgroupCount => (program.lanes as u32).div_ceil(subgroup),
            Builtin::HasSubgroups => program.subgroup_size.is_some().into(),
            Builtin::DebugAssertions | Builtin::IsGlamBackend(_) => unreachable!("specialisation settles it"),
        }),
    };
    registers.fill(register, bits);
}
