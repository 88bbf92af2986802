//! Edits naga's SPIR-V, instruction by instruction.

use super::FloatControls;
use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{
    Capability, Decoration, ExecutionMode, GlslStd450Op, LoopControl, MemoryAccess, MemoryModel, MemorySemantics, Op,
    Scope, StorageClass,
};

const HEADER_WORDS: usize = 5;
/// The position in the header of the number that all ids are below.
const ID_BOUND: usize = 3;

/// A module as a list of instructions, each with its opcode and its operands.
pub(super) struct Module {
    header: [u32; HEADER_WORDS],
    instructions: Vec<(Op, Vec<u32>)>,
}

impl Module {
    /// Reads what naga wrote.
    pub fn parse(words: &[u32]) -> Self {
        let (&header, mut rest) = words.split_first_chunk().expect("naga writes a header");
        let mut instructions = Vec::new();
        while let Some(&first) = rest.first() {
            let instruction;
            (instruction, rest) = rest.split_at(first as usize >> 16);
            let op = Op::from_u32(first & 0xffff).expect("naga writes known opcodes");
            instructions.push((op, instruction[1..].to_vec()));
        }
        Self { header, instructions }
    }

    pub fn into_words(self) -> Vec<u32> {
        let mut words = self.header.to_vec();
        for (op, operands) in self.instructions {
            words.push((operands.len() as u32 + 1) << 16 | op as u32);
            words.extend(operands);
        }
        words
    }

    /// Vulkan allows strides and offsets only on the types of what the host can see, but naga puts them on every type.
    pub fn remove_private_layouts(&mut self) {
        let seen_by_host = [StorageClass::StorageBuffer, StorageClass::Uniform, StorageClass::PushConstant];
        let is_seen = |operands: &&[u32]| seen_by_host.iter().any(|&class| operands[1] == class as u32);
        let mut laid_out: FxHashSet<u32> = self.all(Op::TypePointer).filter(is_seen).map(|it| it[2]).collect();
        // A type is declared after its parts.
        for (op, operands) in self.instructions.iter().rev() {
            if matches!(op, Op::TypeStruct | Op::TypeArray | Op::TypeRuntimeArray) && laid_out.contains(&operands[0]) {
                laid_out.extend(&operands[1..]);
            }
        }
        self.instructions.retain(|(op, operands)| match op {
            Op::Decorate if operands[1] == Decoration::ArrayStride as u32 => laid_out.contains(&operands[0]),
            Op::MemberDecorate if operands[2] == Decoration::Offset as u32 => laid_out.contains(&operands[0]),
            _ => true,
        });
    }

    /// Leaves each local array of more than `max_len` elements uninitialised.
    pub fn remove_initializers(&mut self, max_len: u32) {
        let ids = |op, is_wanted: &dyn Fn(&[u32]) -> bool, id: usize| -> FxHashSet<u32> {
            self.all(op).filter(|operands| is_wanted(operands)).map(|operands| operands[id]).collect()
        };
        let lengths = ids(Op::Constant, &|operands| operands[2] > max_len, 1);
        let arrays = ids(Op::TypeArray, &|operands| lengths.contains(&operands[2]), 0);
        let zeros = ids(Op::ConstantNull, &|operands| arrays.contains(&operands[0]), 1);
        self.instructions.retain_mut(|(op, operands)| {
            if *op == Op::Variable {
                operands.truncate(if operands.get(3).is_some_and(|first| zeros.contains(first)) { 3 } else { 4 });
            }
            *op != Op::ConstantNull || !zeros.contains(&operands[1])
        });
    }

    /// Asks the driver to leave every loop rolled.
    pub fn forbid_unrolling(&mut self) {
        for (_, operands) in self.instructions.iter_mut().filter(|(op, _)| *op == Op::LoopMerge) {
            operands[2] |= LoopControl::DONT_UNROLL.bits();
        }
    }

    /// Forbids the driver to fuse or regroup float arithmetic.
    pub fn forbid_contraction(&mut self) {
        let is_arithmetic = |(op, operands): &&(Op, Vec<u32>)| match op {
            Op::FAdd | Op::FSub | Op::FMul | Op::FDiv | Op::FNegate => true,
            Op::ExtInst => operands[3] == GlslStd450Op::Fma as u32,
            _ => false,
        };
        let decorate =
            |(_, operands): &(Op, Vec<u32>)| (Op::Decorate, vec![operands[1], Decoration::NoContraction as u32]);
        let decorations: Vec<_> = self.instructions.iter().filter(is_arithmetic).map(decorate).collect();
        let section = self.position(|op| matches!(op, Op::Decorate | Op::MemberDecorate | Op::TypeVoid));
        self.instructions.splice(section..section, decorations);
    }

    /// Asks for IEEE 754's rules on floats of this many bits, if the module has any. It needs SPIR-V 1.4.
    pub fn control_floats(&mut self, bits: u32, controls: FloatControls) {
        if !self.all(Op::TypeFloat).any(|operands| operands[1] == bits) {
            return;
        }
        let entry_point = self.all(Op::EntryPoint).next().expect("a shader has an entry point")[1];
        for (is_offered, capability, mode) in [
            (controls.special_values, Capability::SignedZeroInfNanPreserve, ExecutionMode::SignedZeroInfNanPreserve),
            (controls.subnormals, Capability::DenormPreserve, ExecutionMode::DenormPreserve),
            (controls.rounding, Capability::RoundingModeRTE, ExecutionMode::RoundingModeRTE),
        ] {
            if is_offered {
                self.require(capability);
                let modes = self.position(|op| op == Op::ExecutionMode);
                self.instructions.insert(modes, (Op::ExecutionMode, vec![entry_point, mode as u32, bits]));
            }
        }
    }

    /// Makes barriers order plain loads and stores under the Vulkan memory model.
    ///
    /// naga chooses that model for any shader with a cooperative matrix, but writes its accesses and barriers as the
    /// older model wants them. In the new one such an access is private to its invocation, so a driver may move it
    /// across a barrier, or take an earlier load's value for a later one.
    pub fn share_memory(&mut self) {
        if !self.all(Op::MemoryModel).any(|operands| operands[1] == MemoryModel::Vulkan as u32) {
            return;
        }
        let is_read_only = |operands: &&[u32]| operands[1] == Decoration::NonWritable as u32;
        let read_only: FxHashSet<u32> = self.all(Op::Decorate).filter(is_read_only).map(|it| it[0]).collect();
        let is_word = |operands: &&[u32]| operands[1..] == [32, 0];
        let word = self.all(Op::TypeInt).find(is_word).expect("a matrix type's sizes are words")[0];
        let of_words = self.all(Op::Constant).filter(|operands| operands[0] == word);
        let constants: FxHashMap<u32, u32> = of_words.map(|operands| (operands[1], operands[2])).collect();

        // Sharing a buffer makes its stores slower, and is of no use unless some barrier orders buffers.
        let orders_buffers = |operands: &[u32]| constants[&operands[2]] & MemorySemantics::UNIFORM_MEMORY.bits() != 0;
        let shares_buffers = self.all(Op::ControlBarrier).any(orders_buffers);

        let mut shared = FxHashSet::default();
        let mut added = Vec::new();
        let first_id = self.header[ID_BOUND];
        let mut constant = |value: u32| {
            added.push(value);
            first_id + added.len() as u32 - 1
        };
        for (op, operands) in &mut self.instructions {
            let (pointer, plain_len) = match op {
                Op::Variable => {
                    let is_written_buffer =
                        operands[2] == StorageClass::StorageBuffer as u32 && !read_only.contains(&operands[1]);
                    if operands[2] == StorageClass::Workgroup as u32 || is_written_buffer && shares_buffers {
                        shared.insert(operands[1]);
                    }
                    continue;
                }
                Op::AccessChain => {
                    if shared.contains(&operands[2]) {
                        shared.insert(operands[1]);
                    }
                    continue;
                }
                Op::ControlBarrier => {
                    let publishes = MemorySemantics::MAKE_AVAILABLE | MemorySemantics::MAKE_VISIBLE;
                    operands[1] = constant(Scope::Workgroup as u32);
                    operands[2] = constant(constants[&operands[2]] | publishes.bits());
                    continue;
                }
                Op::Load => (operands[2], 3),
                Op::Store => (operands[0], 2),
                Op::CooperativeMatrixLoadKHR => (operands[2], 5),
                Op::CooperativeMatrixStoreKHR => (operands[0], 4),
                _ => continue,
            };
            if shared.contains(&pointer) {
                operands.resize(operands.len().max(plain_len + 1), 0);
                operands[plain_len] |= MemoryAccess::NON_PRIVATE_POINTER.bits();
            }
        }

        self.header[ID_BOUND] += added.len() as u32;
        let declarations = added.into_iter().zip(first_id..).map(|(value, id)| (Op::Constant, vec![word, id, value]));
        let code = self.position(|op| op == Op::Function);
        self.instructions.splice(code..code, declarations);
        // naga gives atomics on buffers the scope of the device, which this model must be asked for.
        self.require(Capability::VulkanMemoryModelDeviceScope);
    }

    fn require(&mut self, capability: Capability) {
        if !self.all(Op::Capability).any(|operands| operands == [capability as u32]) {
            self.instructions.insert(0, (Op::Capability, vec![capability as u32]));
        }
    }

    /// The operands of each instruction with this opcode.
    fn all(&self, wanted: Op) -> impl Iterator<Item = &[u32]> {
        self.instructions.iter().filter(move |(op, _)| *op == wanted).map(|(_, operands)| &operands[..])
    }

    fn position(&self, is_wanted: impl Fn(Op) -> bool) -> usize {
        self.instructions.iter().position(|&(op, _)| is_wanted(op)).expect("every shader has this section")
    }
}
