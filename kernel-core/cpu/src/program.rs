//! A kernel in the form that the executor runs.

use crate::arithmetic::Compute;
use crate::atomic_roles::Role;
use crate::chain::Chain;
use crate::lanes::Lanes;
use crate::legal::Host;
use crate::progress::Influences;
use crate::shape::Shape;
use kernel_ir::tile::TileOp;
use kernel_ir::{
    AtomicOp, BinaryOp, Builtin, CheckKind, Constant, Kernel, Label, LocationId, MatrixType, MemoryId, MemoryType,
    MessageId, ParameterId, Scalar, SubgroupOp, TextureOp, UnaryOp,
};
use std::sync::{Arc, OnceLock};

/// A kernel that is ready to run.
#[derive(Debug)]
pub struct Program {
    pub(crate) kernel: Kernel,
    pub(crate) size: [u32; 3],
    pub(crate) shape: Arc<Shape>,
    /// Invocations in a workgroup, or in a gang.
    pub(crate) lanes: usize,
    pub(crate) all_lanes: Lanes,
    pub(crate) subgroup_size: Option<u32>,
    pub(crate) instructions: Vec<Instruction>,
    /// The source location of each instruction.
    pub(crate) locations: Vec<LocationId>,
    /// Registers that no instruction writes.
    pub(crate) inputs: Vec<(Register, Input)>,
    /// What is computed from those alone, once for each register file.
    pub(crate) invariants: Vec<Compute>,
    /// The register of the workgroup's position along each axis, if the kernel reads it.
    pub(crate) workgroup_id: [Option<Register>; 3],
    /// The register of each variable.
    pub(crate) variables: Vec<Register>,
    /// Where each register starts in a new register file, and the file's size, in 32-bit words.
    pub(crate) register_starts: Vec<u32>,
    pub(crate) words: usize,
    /// A guess at the processor cycles that one workgroup takes.
    pub(crate) cost: u64,
    /// The deepest nesting of blocks. Each level has a frame.
    pub(crate) depth: usize,
    /// What the kernel does to each memory.
    pub(crate) uses: Vec<Use>,
    /// For each label, what decides whether a loop ends. Worked out when it has run for long.
    pub(crate) influences: Vec<OnceLock<Influences>>,
    /// Whether it has any of the copies and products of `tiles.rs`.
    pub(crate) has_async_tiles: bool,
    /// Whether it was prepared for speed alone, and so may have gangs and chains.
    pub(crate) is_unchecked: bool,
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

/// A run of words in the register file, padded to whole chunks.
///
/// A scalar has one word for each lane, or two if it has 64 bits. A matrix has its elements as `f32`, row by row, for
/// one subgroup after another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Register {
    pub words: u32,
    /// Its position among the registers.
    pub number: u32,
    pub ty: Scalar,
    pub is_matrix: bool,
}

/// What is fixed before a launch starts.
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
    /// The memory's unit is `1 << unit_bits` bytes.
    pub unit_bits: u32,
    /// The bytes in each lane's own copy of the memory, or zero if the lanes share it.
    pub private_bytes: u32,
}

impl Place {
    #[inline(always)]
    pub fn offset_bytes(&self) -> u64 {
        u64::from(self.offset).wrapping_shl(self.unit_bits)
    }
}

/// Where a cooperative matrix lies in memory.
#[derive(Clone, Copy, Debug)]
pub(crate) struct MatrixPlace {
    pub ty: MatrixType,
    pub place: Place,
    pub stride: Register,
    pub row_major: bool,
}

/// Arithmetic on scalars.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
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
#[repr(u8)]
pub(crate) enum Instruction {
    /// A run of arithmetic, which spares a dispatch for each operation.
    Compute(Vec<Compute>),
    /// Does the work of the next few instructions in one sweep, where that is quicker, and then skips them.
    Chain(Box<Chain>),
    Get {
        result: Register,
        variable: Register,
    },
    Set {
        variable: Register,
        value: Register,
        /// Whether nothing reads `value` again before it is written.
        is_last_use: bool,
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
        in_open_loop: bool,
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
    Tile {
        op: TileOp,
        places: Box<[Place]>,
        operands: Box<[Register]>,
    },
    /// Comes before a load or a store that something asynchronous could be in the way of.
    AccessTile {
        place: Place,
        bytes: u32,
        writes: bool,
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
