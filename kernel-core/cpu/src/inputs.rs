//! Fills in the registers that no instruction of a workgroup writes.

use crate::machine::Machine;
use crate::program::{Input, Register};
use crate::registers::Registers;
use kernel_ir::{Builtin, Constant};

impl Machine<'_> {
    /// A register file with all that is the same for every workgroup of the launch.
    pub fn new_registers(&self) -> Registers {
        let program = self.program;
        let registers = Registers::new(&program.register_starts, program.words, program.shape.clone());
        program.inputs.iter().for_each(|&(register, input)| self.fill_input(&registers, register, input));
        for compute in &program.invariants {
            compute.run(&registers, &program.all_lanes);
            registers.notice_if_uniform(compute.result());
        }
        registers
    }

    fn fill_input(&self, registers: &Registers, register: Register, input: Input) {
        let program = self.program;
        let (size, subgroup) = (program.size, program.subgroup_lanes() as u32);
        let by_lane = |value: &dyn Fn(u32) -> u32| {
            registers.words(register).iter().zip(0..).for_each(|(word, lane)| word.set(value(lane)));
        };
        let bits = match input {
            Input::Constant(constant) => constant.bits,
            Input::Parameter(parameter) => Constant::new(register.ty, self.scalars[parameter.index()]).bits,
            Input::Length(memory) => self.views[memory.index()].len.into(),
            Input::Builtin(builtin) => u64::from(match builtin {
                Builtin::LocalIndex => return registers.set_affine(register, program.shape.local_index()),
                Builtin::LocalId(axis) => return registers.set_affine(register, program.shape.local_id(axis)),
                Builtin::SubgroupLane => return by_lane(&|lane| lane % subgroup),
                Builtin::SubgroupId => return by_lane(&|lane| lane / subgroup),
                Builtin::WorkgroupCount(axis) => self.grid[usize::from(axis)],
                Builtin::WorkgroupSize(axis) => size[usize::from(axis)],
                Builtin::SubgroupSize => subgroup,
                Builtin::SubgroupCount => size.iter().product::<u32>().div_ceil(subgroup),
                Builtin::HasSubgroups => program.subgroup_size.is_some().into(),
                Builtin::WorkgroupId(_) => unreachable!("each workgroup fills in its own"),
                Builtin::DebugAssertions | Builtin::IsGlamBackend(_) => unreachable!("specialisation settles it"),
            }),
        };
        registers.fill(register, bits);
    }
}
