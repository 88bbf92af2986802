//! What a thread reads of its launch: ids and parameters.

use crate::code::{Value, bits_name, instruction};
use crate::emitter::Emitter;
use crate::functions::Capture;
use crate::{Argument, SUBGROUP_SIZE};
use kernel_ir::abi::{FieldSource, GridMode};
use kernel_ir::{BinaryOp, Builtin, MemoryId, ParameterId, Scalar};

impl Emitter<'_> {
    pub fn builtin(&mut self, builtin: Builtin) -> Value {
        let size = self.legal.workgroup_size;
        let along = |axis: u8| ["x", "y", "z"][usize::from(axis)];
        let folded_workgroup = if let Builtin::WorkgroupId(_) = builtin { self.folded_workgroup() } else { None };
        match (builtin, folded_workgroup) {
            (Builtin::LocalIndex, _) => self.special("tid.x"),
            (Builtin::LocalId(axis), _) => {
                let (before, rest) = size.split_at(axis.into());
                let index = self.builtin(Builtin::LocalIndex);
                let id = self.code.divide(BinaryOp::Divide, index, before.iter().product::<u32>().into());
                let is_last = rest[1..].iter().all(|&later| later == 1);
                if is_last { id } else { self.code.divide(BinaryOp::Remainder, id, rest[0].into()) }
            }
            (Builtin::WorkgroupId(0), Some(number)) => number,
            (Builtin::WorkgroupId(_), Some(_)) => 0u32.into(),
            (Builtin::WorkgroupId(axis), None) => self.special(&format!("ctaid.{}", along(axis))),
            (Builtin::WorkgroupCount(axis), _) => self.special(&format!("nctaid.{}", along(axis))),
            (Builtin::WorkgroupSize(axis), _) => size[usize::from(axis)].into(),
            (Builtin::SubgroupSize, _) => SUBGROUP_SIZE.into(),
            (Builtin::SubgroupLane, _) => {
                let index = self.builtin(Builtin::LocalIndex);
                self.code.bitwise("and", &[index, (SUBGROUP_SIZE - 1).into()])
            }
            (Builtin::SubgroupId, _) => {
                let index = self.builtin(Builtin::LocalIndex);
                self.code.typed("shr", &[index, SUBGROUP_SIZE.ilog2().into()])
            }
            (Builtin::SubgroupCount, _) => self.interface.invocations.div_ceil(SUBGROUP_SIZE).into(),
            (Builtin::HasSubgroups | Builtin::DebugAssertions | Builtin::IsGlamBackend(_), _) => {
                unreachable!("{builtin:?} is settled by `specialize`")
            }
        }
    }

    /// Under a folded grid, the number of the workgroup that this block is running.
    pub fn folded_workgroup(&mut self) -> Option<Value> {
        self.folded_workgroup.map(|number| self.captured(Capture::FoldedWorkgroup, number.ty()).unwrap_or(number))
    }

    /// One of PTX's special registers.
    fn special(&mut self, name: &str) -> Value {
        let value = self.code.register(Scalar::U32);
        instruction!(self.code, "mov.u32 {value}, %{name}");
        value
    }

    /// The mask of the lanes that this thread's subgroup has. Only a workgroup's last subgroup can be short.
    pub fn all_lanes(&mut self) -> Value {
        let (whole, rest) = (self.interface.invocations / SUBGROUP_SIZE, self.interface.invocations % SUBGROUP_SIZE);
        if rest == 0 {
            return u32::MAX.into();
        }
        let subgroup = self.builtin(Builtin::SubgroupId);
        let is_whole = self.code.compare("lt", subgroup, whole.into());
        self.code.select(is_whole, u32::MAX.into(), ((1u32 << rest) - 1).into())
    }

    pub fn parameter(&mut self, parameter: ParameterId) -> Value {
        if let Some(source) = self.legal.source_of(parameter) {
            return self.word(source);
        }
        let (parameter, ty) = (parameter.index(), self.kernel.parameters[parameter.index()].ty);
        let halves = [false, true].into_iter().take(ty.bits().div_ceil(32) as usize);
        let words: Vec<_> = halves.map(|high| self.word(FieldSource::Scalar { parameter, high })).collect();
        self.code.of_words(&words, ty)
    }

    pub fn length(&mut self, view: MemoryId) -> Value {
        self.word(FieldSource::Length { view: view.index() })
    }

    fn word(&mut self, source: FieldSource) -> Value {
        match source {
            FieldSource::Workgroups(axis) if self.target.layout.grid == GridMode::Folded => {
                let grid = self.argument(Argument::Grid);
                self.code.in_prologue(|code| {
                    let count = code.register(Scalar::U32);
                    instruction!(code, "ld.global.u32 {count}, [{grid}+{}]", 4 * axis);
                    count
                })
            }
            _ => self.argument(Argument::Word(source)),
        }
    }

    /// An item of the parameter block, which gains it on first use. For a tensor map it is the address.
    pub fn argument(&mut self, argument: Argument) -> Value {
        let ty = if argument.bytes() == 4 { Scalar::U32 } else { Scalar::U64 };
        if let Some(parameter) = self.captured(Capture::Argument(argument), ty) {
            return parameter;
        }
        *self.arguments.entry(argument).or_insert_with(|| {
            self.interface.arguments.push(argument);
            let offset = self.interface.parameter_bytes() - argument.bytes();
            self.code.in_prologue(|code| {
                let value = code.register(ty);
                if let Argument::TensorMap(_) = argument {
                    instruction!(code, "mov.u64 {value}, arguments");
                    let start = code.compute(Scalar::U64, "cvta.param.u64", &[value]);
                    return code.typed("add", &[start, (offset as u64).into()]);
                }
                instruction!(code, "ld.param.{} {value}, [arguments+{offset}]", bits_name(value.ty()));
                value
            })
        })
    }

    /// Writes the work of a block. That is one workgroup, but under a folded grid it is every so many of the grid's.
    pub fn for_each_workgroup(&mut self, workgroup: impl FnOnce(&mut Self)) {
        if self.target.layout.grid != GridMode::Folded {
            return workgroup(self);
        }
        let [x, y, z] = [0, 1, 2].map(|axis| self.word(FieldSource::Workgroups(axis)));
        let area = self.code.typed("mul.lo", &[x, y]);
        let total = self.code.typed("mul.lo", &[area, z]);
        let (number, blocks) = (self.special("ctaid.x"), self.special("nctaid.x"));
        let (head, end) = (self.code.place(), self.code.place());
        self.code.mark(head);
        let is_in_grid = self.code.compare("lt", number, total);
        self.code.jump_unless(is_in_grid, end);
        self.folded_workgroup = Some(number);
        workgroup(self);
        if self.interface.shared_bytes > 0 {
            // The next workgroup must not write shared memory while this one may still read it.
            instruction!(self.code, "bar.sync 0");
        }
        instruction!(self.code, "add.u32 {number}, {number}, {blocks}");
        self.code.jump(head);
        self.code.mark(end);
    }
}
