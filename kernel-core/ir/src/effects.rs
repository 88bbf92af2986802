//! What each operation does besides defining its results. A pass asks this, and keeps no list of operations of its own.

use crate::tile::TileOp;
use crate::{AtomicOp, Expression, Op, TextureOp};

/// The effects of one operation, without those of the statements in its blocks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Effects {
    /// What it does to a variable.
    pub variable: Option<Access>,
    /// What it does to the memory at its first [address](Op::addresses). It only reads any others.
    pub memory: Option<Access>,
    /// What it does to a texture.
    pub texture: Option<Access>,
    /// Who runs it together. A pass may not change which invocations reach such an operation with each other.
    pub convergence: Option<Convergence>,
    /// Whether the host may hear of it, as a panic or a print.
    pub reports: bool,
    /// Whether it only tells the optimiser a fact.
    pub informs: bool,
    /// Whether it decides which statement runs next.
    pub controls: bool,
}

/// How an operation uses a variable, a memory or a texture.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// It only reads.
    Read,
    /// It only writes.
    Write,
    /// It reads, and then writes.
    Update,
}

/// The invocations that run an operation together, from the fewest to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Convergence {
    /// Those lanes of a subgroup that happen to reach it. The result depends on which they are.
    ActiveLanes,
    /// A whole subgroup must reach it.
    Subgroup,
    /// The whole workgroup must reach it, and it orders their accesses to shared memory and buffers.
    Workgroup,
}

impl Access {
    /// Whether the old contents matter to it.
    pub fn reads(self) -> bool {
        !matches!(self, Self::Write)
    }

    /// Whether it may change the contents.
    pub fn writes(self) -> bool {
        !matches!(self, Self::Read)
    }
}

impl Effects {
    /// The effects of a computation that depends on its operands alone.
    pub const NONE: Self = Self {
        variable: None,
        memory: None,
        texture: None,
        convergence: None,
        reports: false,
        informs: false,
        controls: false,
    };

    /// Whether the operation may change a memory or a texture.
    pub fn writes_memory(self) -> bool {
        self.memory.is_some_and(Access::writes) || self.texture.is_some_and(Access::writes)
    }
}

impl Op {
    /// What the operation does besides defining its results.
    pub fn effects(&self) -> Effects {
        use Access::{Read, Update, Write};
        const NONE: Effects = Effects::NONE;
        match self {
            Self::Let(_, expression) => match expression {
                Expression::MatrixMulAdd(..) => Effects { convergence: Some(Convergence::Subgroup), ..NONE },
                Expression::Unary(..)
                | Expression::Binary(..)
                | Expression::Select(..)
                | Expression::MulAdd(..)
                | Expression::Builtin(_)
                | Expression::Parameter(_)
                | Expression::Length(_)
                | Expression::MatrixZero => NONE,
            },
            Self::Get(..) => Effects { variable: Some(Read), ..NONE },
            Self::Set(..) => Effects { variable: Some(Write), ..NONE },
            Self::Load { .. } => Effects { memory: Some(Read), ..NONE },
            Self::Store { .. } => Effects { memory: Some(Write), ..NONE },
            Self::Atomic { op, .. } => {
                let access = match op {
                    AtomicOp::Load => Read,
                    AtomicOp::Store => Write,
                    AtomicOp::Swap
                    | AtomicOp::Add
                    | AtomicOp::Subtract
                    | AtomicOp::And
                    | AtomicOp::Or
                    | AtomicOp::Xor
                    | AtomicOp::Min
                    | AtomicOp::Max
                    | AtomicOp::CompareExchange(_) => Update,
                };
                Effects { memory: Some(access), ..NONE }
            }
            Self::Barrier | Self::Broadcast { .. } => Effects { convergence: Some(Convergence::Workgroup), ..NONE },
            Self::Subgroup { .. } => Effects { convergence: Some(Convergence::ActiveLanes), ..NONE },
            Self::MatrixLoad { .. } => Effects { memory: Some(Read), convergence: Some(Convergence::Subgroup), ..NONE },
            Self::MatrixStore { .. } => {
                Effects { memory: Some(Write), convergence: Some(Convergence::Subgroup), ..NONE }
            }
            Self::Texture { op: TextureOp::Load | TextureOp::Sample, .. } => Effects { texture: Some(Read), ..NONE },
            Self::Texture { op: TextureOp::Store, .. } => Effects { texture: Some(Write), ..NONE },
            Self::Tile { op, .. } => {
                let convergence = match op {
                    TileOp::CopyRun | TileOp::AsyncCopy => None,
                    // Some target puts a barrier in each.
                    _ if op.is_portable() => Some(Convergence::Workgroup),
                    _ => Some(Convergence::Subgroup),
                };
                Effects { memory: Some(Update), convergence, ..NONE }
            }
            Self::If { .. } | Self::Scope { .. } | Self::Loop { .. } | Self::For { .. } | Self::Break(_) => {
                Effects { controls: true, ..NONE }
            }
            Self::Call { .. } => Effects { memory: Some(Update), texture: Some(Update), ..NONE },
            Self::Check { .. } | Self::Overflow { .. } | Self::Print { .. } => Effects { reports: true, ..NONE },
            Self::Assume(_) => Effects { informs: true, ..NONE },
        }
    }
}
