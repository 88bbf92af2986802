//! A kernel in the form that the executor runs.

use crate::arithmetic::LaneLoop;
use crate::atomic_roles::Role;
use crate::legal::Host;
use crate::progress::Influences;
use kernel_ir::{
    AtomicOp, BinaryOp, Builtin, CheckKind, Constant, Kernel, Label, LocationId, MatrixType, MemoryId, MemoryType,
    MessageId, ParameterId, Scalar, SubgroupOp, TextureOp, UnaryOp,
};
use std::sync::OnceLock;

/// A kernel that is ready to run.
#[derive(Debug)]
pub struct Program {
    pub(crate) kernel: Kernel,
    pub(crate) size: [u32; 3],
    /// Invocations in a workgroup.
    pub(crate) lanes: usize,
    pub(crate) subgroup_size: Option<u32>,
    pub(crate) instructions: Vec<Instruction>,
    /// The source location of each instruction.
    pub(crate) locations: Vec<LocationId>,
    /// Registers that no instruction writes.
    pub(crate) inputs: Vec<(Register, Input)>,
    /// The register of each variable.
    pub(crate) variables: Vec<Register>,
    /// The size of a workgroup's register file.
    pub(crate) words: usize,
    /// The deepest nesting of blocks. Each level has a frame.
    pub(crate) depth: usize,
    /// What the kernel does to each memory.
    pub(crate) uses: Vec<Use>,
    /// For each label, what decides whether a loop ends. Worked out when it has run for long.
    pub(crate) influences: Vec<OnceLock<Influences>>,
    /// How to launch the kernel, if it is legal IR.
    pub(crate) host: Option<Host>,
}

impl Program {
    /// The kernel that it runs.
    pub fn kernel(&self) -> &Kernel {
        &self.kernel
    }

    /// Whether it has an instruction that a checking run looks at, even where no memory can race.
    pub(crate) fn has_atomic_roles_or_subgroups(&self) -> bool {
        let is_checked =
            |it: &Instruction| matches!(it, Instruction::Atomic { role: Some(_), .. } | Instruction::Subgroup { .. });
        self.instructions.iter().any(is_checked)
    }

    /// Lanes in a full subgroup. Without subgroups, each lane is alone.
    pub(crate) fn subgroup_lanes(&self) -> usize {
        self.subgroup_size.unwrap_or(1) as usize
    }
}

/// A run of words in the register file.
///
/// A scalar has one word for each lane; if it has 64 bits, the high words follow all the low ones. A matrix has its
/// elements as `f32`, row by row, for one subgroup after another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Register {
    pub start: u32,
    pub words: u32,
    pub ty: Scalar,
}

impl Register {
    #[inline]
    pub fn range(self) -> std::ops::Range<usize> {
        self.start as usize..self.start as usize + self.words as usize
    }
}

/// What is fixed before a workgroup starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Input {
    Constant(Constant),
    Builtin(Builtin),
    Parameter(ParameterId),
    Length(MemoryId),
}

/// What a kernel does to one memory.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Use {
    pub written: bool,
    /// Whether any access is not atomic.
    pub plain: bool,
    /// Every access covers whole, aligned runs of this many bytes: 1, 2 or 4.
    pub granule: usize,
}

/// `(index + offset) * unit` bytes into a memory. A launch stops at its first failed check, so it needs no guard.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Place {
    pub memory: MemoryId,
    pub index: Register,
    pub offset: u32,
}

/// Where a cooperative matrix lies in memory.
#[derive(Clone, Copy, Debug)]
pub(crate) struct MatrixPlace {
    pub ty: MatrixType,
    pub place: Place,
    pub stride: Register,
    pub row_major: bool,
}

/// An operation that goes through [`kernel_ir`]'s own evaluation, one lane at a time.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Operation {
    Unary(UnaryOp),
    Binary(BinaryOp),
    Select,
    MulAdd,
}

/// One step for a whole workgroup. A result never shares its register with an operand.
///
/// `frame` is where lanes wait for a block to end. When no lane is left, execution goes on at `skip`, which is the
/// instruction that ends the block that it is in.
#[derive(Debug)]
pub(crate) enum Instruction {
    /// A vectorised loop over the running lanes and any gaps among them. Each register is given by its start.
    Fast {
        run: LaneLoop,
        result: u32,
        operands: [u32; 3],
    },
    /// An operation that has no such loop.
    Slow {
        operation: Operation,
        result: Register,
        operands: [Register; 3],
    },
    Get {
        result: Register,
        variable: Register,
    },
    Set {
        variable: Register,
        value: Register,
    },
    Load {
        results: Box<[Register]>,
        place: Place,
        cell: MemoryType,
    },
    Store {
        values: Box<[Register]>,
        place: Place,
        cell: MemoryType,
    },
    Atomic {
        result: Register,
        op: AtomicOp,
        place: Place,
        value: Register,
        expected: Register,
        /// `None` if it never needs a barrier between it and another atomic.
        role: Option<Role>,
    },
    /// Gives the first of each pair lane 0's value of the second.
    Barrier {
        broadcasts: Box<[(Register, Register)]>,
    },
    /// `selector` is a shuffle's lane, distance or mask.
    Subgroup {
        results: Box<[Register]>,
        op: SubgroupOp,
        value: Register,
        selector: Register,
    },
    MatrixZero {
        result: Register,
    },
    MatrixCopy {
        to: Register,
        from: Register,
    },
    MatrixLoad {
        result: Register,
        tile: MatrixPlace,
    },
    MatrixStore {
        value: Register,
        tile: MatrixPlace,
    },
    MatrixMulAdd {
        result: Register,
        ty: MatrixType,
        inner: u8,
        operands: [Register; 3],
    },
    Texture {
        results: Box<[Register]>,
        op: TextureOp,
        operands: Box<[Register]>,
    },
    /// Parks the lanes whose condition is false.
    If {
        condition: Register,
        frame: u32,
        skip: u32,
    },
    /// Swaps the parked lanes with the running ones.
    Else {
        frame: u32,
        skip: u32,
    },
    /// Parks every running lane.
    Break {
        frame: u32,
        skip: u32,
    },
    /// Wakes the parked lanes.
    End {
        frame: u32,
        skip: u32,
    },
    /// Starts an iteration of a counted loop, and parks the lanes that have had all of theirs.
    Iterate {
        index: Register,
        count: Register,
        frame: u32,
        skip: u32,
    },
    /// Goes back to `head` if any lane is left. An open-ended loop has its label.
    Repeat {
        head: u32,
        frame: u32,
        open: Option<Label>,
    },
    Check {
        condition: Register,
        kind: CheckKind,
        message: MessageId,
        arguments: Box<[Register]>,
    },
    Overflow {
        op: BinaryOp,
        left: Register,
        right: Register,
        bits: u8,
    },
    Print {
        message: MessageId,
        arguments: Box<[Register]>,
    },
}
