//! The generations of NVIDIA's cards, as far as their PTX differs.

use kernel_ir::abi::{Feature, LaunchLayout, Target};
use kernel_ir::tile::TileTarget;

/// What PTX is written for. Code for one runs on every later card too, but for [`Sm90a`](Self::Sm90a).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Architecture {
    /// Turing.
    Sm75,
    /// Ampere and Ada.
    Sm80,
    /// Cards after Hopper.
    Sm90,
    /// Hopper, with the instructions that only it has.
    Sm90a,
}

impl Architecture {
    /// The oldest driver that takes our PTX, as `cuDriverGetVersion` counts: CUDA 12.0.
    pub const MIN_DRIVER_VERSION: u32 = 12_000;

    /// The architecture of a card of this compute capability, or `None` if the card is older than Turing.
    pub fn of(major: u32, minor: u32) -> Option<Self> {
        match (major, minor) {
            (9, 0) => Some(Self::Sm90a),
            (9.., _) => Some(Self::Sm90),
            (8, _) => Some(Self::Sm80),
            (7, 5..) => Some(Self::Sm75),
            _ => None,
        }
    }

    /// Its name in PTX, and for `ptxas`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Sm75 => "sm_75",
            Self::Sm80 => "sm_80",
            Self::Sm90 => "sm_90",
            Self::Sm90a => "sm_90a",
        }
    }

    /// The best way in which its cards compute with tiles.
    pub fn tile_target(self) -> TileTarget {
        match self {
            Self::Sm75 => TileTarget::Cooperative,
            Self::Sm80 | Self::Sm90 => TileTarget::Mma,
            Self::Sm90a => TileTarget::Wgmma,
        }
    }

    /// The most blocks of this many threads that a processor of any of its cards holds at once.
    pub(crate) fn max_resident_blocks(self, threads: u32) -> u32 {
        let (blocks, warps) = match self {
            Self::Sm75 => (16, 32),
            Self::Sm80 => (16, 48),
            Self::Sm90 => (24, 48),
            Self::Sm90a => (32, 64),
        };
        (warps / threads.div_ceil(crate::SUBGROUP_SIZE)).clamp(1, blocks)
    }

    /// The target of its smallest card. The caller sets its own card's shared memory, and the shape of its report buffer.
    pub fn target(self, layout: LaunchLayout) -> Target {
        Target {
            features: Feature::ALL.to_vec(),
            shared_bytes: match self {
                Self::Sm75 => 64 << 10,
                Self::Sm80 | Self::Sm90 => 99 << 10,
                Self::Sm90a => 227 << 10,
            },
            untyped_memory: true,
            has_cheap_exits: true,
            has_calls: true,
            strict_floats: true,
            exact_division: true,
            exact_from_f16: true,
            exact_f16: true,
            exact_bf16: self >= Self::Sm80,
            ..Target::plain(layout)
        }
    }
}
