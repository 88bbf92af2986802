//! The statements of a kernel: structured control flow over scalar operations.

use crate::tile::TileOp;
use crate::{
    BinaryOp, CalleeId, Constant, FunctionId, Label, LocationId, MemoryId, MessageId, ParameterId, Scalar, StatementId,
    UnaryOp, ValueId, VariableId,
};
use serde::{Deserialize, Serialize};

/// Statements that run in order.
pub type Block = Vec<Statement>;

/// An operation and where it came from.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Statement {
    /// Tells it from the kernel's other statements. The embedded form leaves it out, and reading numbers them anew.
    #[serde(skip)]
    pub id: StatementId,
    /// Its position in the source.
    pub location: LocationId,
    /// What it does.
    pub op: Op,
}

/// What an operation reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Operand {
    /// The result of an earlier statement.
    Value(ValueId),
    /// A known scalar.
    Constant(Constant),
}

impl Operand {
    /// The constant, if it is one.
    #[inline]
    pub fn constant(self) -> Option<Constant> {
        match self {
            Self::Constant(constant) => Some(constant),
            Self::Value(_) => None,
        }
    }
}

impl From<ValueId> for Operand {
    fn from(value: ValueId) -> Self {
        Self::Value(value)
    }
}

impl From<Constant> for Operand {
    fn from(constant: Constant) -> Self {
        Self::Constant(constant)
    }
}

/// A computation with no effect, which depends on its operands alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Expression {
    /// See [`UnaryOp`].
    Unary(UnaryOp, Operand),
    /// See [`BinaryOp`].
    Binary(BinaryOp, Operand, Operand),
    /// The second if the first is true, else the third. Scalars only.
    Select(Operand, Operand, Operand),
    /// `a * b + c` on floats.
    MulAdd(Operand, Operand, Operand),
    /// See [`Builtin`].
    Builtin(Builtin),
    /// A scalar that the launch supplies.
    Parameter(ParameterId),
    /// The number of elements in a buffer's view, as a `U32`. A view has fewer than 2^32 bytes.
    Length(MemoryId),
    /// A cooperative matrix of zeros.
    MatrixZero,
    /// `a · b + c` on cooperative matrices.
    MatrixMulAdd(Operand, Operand, Operand),
}

/// What an invocation knows of its launch. Each is a `U32` unless it says otherwise; an axis is 0, 1 or 2.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Builtin {
    /// The position in the workgroup, flattened with x varying fastest.
    LocalIndex,
    /// The position in the workgroup along an axis.
    LocalId(u8),
    /// The workgroup's position in the grid. `WorkgroupId * WorkgroupSize + LocalId` never wraps: launches see to it.
    WorkgroupId(u8),
    /// Workgroups in the grid along an axis.
    WorkgroupCount(u8),
    /// Invocations in a workgroup along an axis.
    WorkgroupSize(u8),
    /// Invocations in a full subgroup: a power of two from 4 to 128.
    SubgroupSize,
    /// The position in the subgroup.
    SubgroupLane,
    /// The subgroup's position in the workgroup.
    SubgroupId,
    /// Subgroups in the workgroup. None is empty, but any may be short.
    SubgroupCount,
    /// A `Bool`, settled by [`specialize`](crate::specialize): whether subgroup operations exist.
    HasSubgroups,
    /// A `Bool`, settled by [`specialize`](crate::specialize): `cfg!(debug_assertions)` where the kernel was compiled.
    DebugAssertions,
    /// A `Bool`, settled by [`specialize`](crate::specialize): whether the host's glam was built with this back end.
    IsGlamBackend(GlamBackend),
}

/// One of glam's implementations of `Vec4` and `Mat4`, which add and round in different ways.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[expect(missing_docs, reason = "each is glam's module of its name")]
pub enum GlamBackend {
    #[default]
    Scalar,
    Sse2,
    Neon,
    Wasm,
    CoreSimd,
    /// `Sse2`, in a program that was built for processors with fused multiply-add.
    Sse2WithFma,
}

impl GlamBackend {
    /// Every back end, in the order in which the compiler's library numbers them.
    pub const ALL: [Self; 6] = [Self::Scalar, Self::Sse2, Self::Neon, Self::Wasm, Self::CoreSimd, Self::Sse2WithFma];
}

impl Builtin {
    /// The type of its value.
    pub fn ty(self) -> Scalar {
        if matches!(self, Self::HasSubgroups | Self::DebugAssertions | Self::IsGlamBackend(_)) {
            Scalar::Bool
        } else {
            Scalar::U32
        }
    }
}

/// How a scalar is kept in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct MemoryType {
    /// Its type in a register.
    pub ty: Scalar,
    /// Its size: 1, 2, 4 or 8. A load extends by the sign of `ty`, and a store truncates. A `Bool` takes 1.
    pub bytes: u8,
}

impl MemoryType {
    /// A whole `u32`.
    pub const U32: Self = Self::of(Scalar::U32);

    /// A scalar at its full width.
    pub const fn of(ty: Scalar) -> Self {
        Self { ty, bytes: ty.bits().div_ceil(8) as u8 }
    }
}

/// A position in a memory: `(index + offset) * unit` bytes from its start, aligned to the cell or to 4 bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Address {
    /// The memory.
    pub memory: MemoryId,
    /// The part of the position that is computed, as a `U32`.
    pub index: Operand,
    /// The constant part. Adding it to the index never wraps while the guard is true.
    pub offset: u32,
    /// A `Bool`: whether every index on the way here was in range. It is false only after a failed check, and then
    /// the access must stay inside some memory, write nothing and yield zero.
    pub guard: Operand,
}

impl Address {
    /// A position that needs no guard.
    pub fn new(memory: MemoryId, index: impl Into<Operand>) -> Self {
        Self { memory, index: index.into(), offset: 0, guard: true.into() }
    }
}

/// What a statement does.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[expect(missing_docs, reason = "each variant's comment covers its fields")]
pub enum Op {
    /// Defines a value.
    Let(ValueId, Expression),
    /// Reads a variable.
    Get(ValueId, VariableId),
    /// Writes a variable.
    Set(VariableId, Operand),
    /// Reads one or more consecutive cells.
    Load { results: Vec<ValueId>, address: Address, cell: MemoryType },
    /// Writes one or more consecutive cells, and no byte beside them.
    Store { address: Address, cell: MemoryType, values: Vec<Operand> },
    /// A relaxed atomic operation on a cell of `result`'s type, which gets the old value. `Load` ignores `value`;
    /// after `Store`, `result` is unspecified.
    Atomic { result: ValueId, op: AtomicOp, address: Address, value: Operand },
    /// Waits for the whole workgroup, and orders its shared and buffer accesses.
    Barrier,
    /// A [`Barrier`](Self::Barrier) that also gives every invocation the `values` of invocation 0.
    Broadcast { results: Vec<ValueId>, values: Vec<Operand> },
    /// An operation among those invocations of a subgroup that reach it together. It orders no memory.
    Subgroup { results: Vec<ValueId>, op: SubgroupOp, value: Operand },
    /// Reads a cooperative matrix whose rows (columns, if not `row_major`) start `stride` elements apart.
    MatrixLoad { result: ValueId, address: Address, stride: Operand, row_major: bool },
    /// Writes a cooperative matrix, laid out as for [`MatrixLoad`](Self::MatrixLoad).
    MatrixStore { value: Operand, address: Address, stride: Operand, row_major: bool },
    /// Accesses a texture. The first operand is its position among the launch's textures, and `op` gives the rest.
    Texture { results: Vec<ValueId>, op: TextureOp, operands: Vec<Operand> },
    /// Works on tiles. [`TileOp`] says what its addresses, operands and results are.
    Tile { op: TileOp, addresses: Vec<Address>, operands: Vec<Operand>, results: Vec<ValueId> },
    /// Runs one of two blocks.
    If { condition: Operand, accept: Block, reject: Block },
    /// Runs `body` once. `return` and `continue` are breaks out of one of these. One with a `callee` is *marked*: it is
    /// an inlined call, which passes keep in one piece so that it can become a call again.
    Scope { label: Label, body: Block, callee: Option<CalleeId> },
    /// Runs a [`Function`](crate::Function) on these scalars and private memories.
    Call { function: FunctionId, arguments: Vec<Operand>, memories: Vec<MemoryId>, results: Vec<ValueId> },
    /// Runs `body` until something breaks out.
    Loop { label: Label, body: Block },
    /// Runs `body` with the `U32` `index` from 0 to `count - 1`. `index` is visible in `body` alone.
    For { label: Label, index: ValueId, count: Operand, body: Block },
    /// Leaves the enclosing scope or loop that has this label. Nothing follows it in its block.
    Break(Label),
    /// Panics unless `condition` is true. A GPU cannot unwind, so execution goes on and the condition is no fact.
    Check { condition: Operand, kind: CheckKind, message: MessageId, arguments: Vec<Operand> },
    /// A `Bool` that is true here, even after a failed check.
    Assume(Operand),
    /// Marks an operator that a debug build checks: `op` on `left` and `right` overflows an integer of `bits` bits
    /// with the sign of `left`, or shifts by `bits` or more. Only the executor looks, on request.
    Overflow { op: BinaryOp, left: Operand, right: Operand, bits: u8 },
    /// Adds a message to the launch's output.
    Print { message: MessageId, arguments: Vec<Operand> },
}

/// Why a [`Check`](Op::Check) is there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum CheckKind {
    /// An index or a range. The arguments are the index (or the range's ends) and then the length.
    Bounds,
    /// As `Bounds`, for `get_unchecked`. Only the executor and the static checks look.
    UncheckedBounds,
    /// A divisor of zero, or `MIN / -1`.
    Division,
    /// `assert!`, `panic!` and their kin.
    Panic,
}

/// What an atomic operation does with the old value and its operand. On floats only `Load`, `Store`, `Swap` and `Add`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[expect(missing_docs, reason = "each is the method of its name on Rust's atomics")]
pub enum AtomicOp {
    Load,
    Store,
    Swap,
    Add,
    Subtract,
    And,
    Or,
    Xor,
    Min,
    Max,
    /// Stores if the old value equals this one. It never fails spuriously.
    CompareExchange(Operand),
}

/// An operation across a subgroup, on a 32-bit number. It has one result of the operand's type, except as noted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum SubgroupOp {
    /// Combines all values by `Add`, `Multiply`, `Min`, `Max`, `And`, `Or` or `Xor`. `And` and `Or` take `Bool` too.
    Reduce(BinaryOp),
    /// Combines the values up to this lane by `Add` or `Multiply`.
    InclusiveScan(BinaryOp),
    /// Combines the values before this lane by `Add` or `Multiply`.
    ExclusiveScan(BinaryOp),
    /// Takes a `Bool`, and has four `U32` results: one bit for each lane.
    Ballot,
    /// The value of the lowest lane that takes part.
    First,
    /// The value of that lane. Unspecified, as for the next three, if that lane takes no part.
    Shuffle(Operand),
    /// The value of the lane that many below.
    ShuffleUp(Operand),
    /// The value of the lane that many above.
    ShuffleDown(Operand),
    /// The value of the lane whose number differs in those bits.
    ShuffleXor(Operand),
}

/// An access to a texture of two or three dimensions, which a launch either only reads or only writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum TextureOp {
    /// Takes a coordinate for each dimension and a mip level, all in range even after a failed check. Its results are four channels.
    Load,
    /// Takes a coordinate for each dimension and a mip level, as `F32`. Its results are four channels.
    Sample,
    /// Takes a coordinate for each dimension, in range as for a load, and four channels.
    Store,
}

impl TextureOp {
    /// The coordinates among this many operands, which start with the texture's position.
    pub fn dimensions(self, operands: usize) -> usize {
        operands.saturating_sub(if self == Self::Store { 5 } else { 2 })
    }
}
