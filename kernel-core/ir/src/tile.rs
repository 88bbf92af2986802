//! Tiles: matrices that a workgroup holds together, in registers or, as panels, in shared memory.
//!
//! The macro embeds [portable](TileOp::is_portable) operations, which say what is computed. [`specialize`] lowers them
//! for one [`TileTarget`], to ordinary IR and the few operations that only NVIDIA's cards have.
//!
//! A tile is a private memory of *slots*. Each 32 invocations own *bands* of 16 whole rows, dealt out in turn. Of a band,
//! invocation `i` holds the rows `i / 4` and `i / 4 + 8`, and of every 8 columns the pair at `2 * (i % 4)`. That is where
//! NVIDIA's tensor cores keep their sums and their left factors, so a product's result can feed the next one as it lies.
//! The layout and the pipelined loop follow ThunderKittens and TileLang.
//!
//! [`specialize`]: crate::specialize

mod arithmetic;
mod copies;
mod fragments;
mod lower;
mod panels;
mod plan;
mod products;
mod shapes;
mod transfers;
mod waits;

pub(crate) use lower::lower_tiles;
pub use shapes::{MAX_BANDS, MAX_SLOTS, MAX_TILE_SIDE, TILE_SIDE_UNIT};
pub(crate) use shapes::{any_workgroup_size, misfits};
pub(crate) use waits::place_waits;

use crate::{Kernel, MemoryType, Scalar};
use serde::{Deserialize, Serialize};

/// The invocations that share a band.
pub const BAND_OWNERS: u32 = 32;
/// The rows of a band.
pub const BAND_ROWS: u32 = 16;
/// The invocations that issue one of Hopper's products together.
pub const WARPGROUP: u32 = 128;
/// The bytes that one invocation copies to a panel at once, called a *run*.
pub const RUN_BYTES: u32 = 16;
/// A swizzled panel starts at a multiple of this, since the hardware permutes by the bits of the address.
pub const PANEL_ALIGNMENT: u32 = 1024;

/// How a device computes with tiles.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum TileTarget {
    /// Ordinary multiply-adds, which every device has.
    #[default]
    Plain,
    /// Cooperative matrices for `f16`, as on Vulkan, Metal and NVIDIA's Turing.
    Cooperative,
    /// `mma.sync` and asynchronous copies, as on NVIDIA's cards from Ampere on.
    Mma,
    /// `wgmma` and the copy engine, as on NVIDIA's Hopper.
    Wgmma,
}

/// What the lowering of tiles must know of the device and the launch.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct TileSettings {
    /// The instructions to use.
    pub target: TileTarget,
    /// The side of a cooperative matrix, for [`TileTarget::Cooperative`].
    pub fragment_side: u32,
    /// The room for shared memory, or `None` to take one stage whatever it needs.
    pub shared_bytes: Option<u32>,
    /// How many workgroups the launch wants to share a compute unit's room.
    pub resident_workgroups: Option<u32>,
    /// For each view, whether it starts at a multiple of 16 bytes. Those past the end do not.
    pub aligned_views: Vec<bool>,
    /// Whether the host can describe matrices to the copy engine for this launch.
    pub has_tensor_maps: bool,
    /// Whether a kernel with tiles keeps all its loops, and so has its tiles in memory.
    pub keeps_loops: bool,
}

/// The numbers in a tile.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Element {
    /// The bits of an `f16`.
    F16,
    /// The bits of a `bf16`.
    Bf16,
    /// A type that the IR has.
    Scalar(MemoryType),
}

impl Element {
    /// `i8`.
    pub const I8: Self = Self::Scalar(MemoryType { ty: Scalar::I32, bytes: 1 });

    /// How it is kept in memory.
    pub fn cell(self) -> MemoryType {
        if let Self::Scalar(cell) = self { cell } else { MemoryType { ty: Scalar::U32, bytes: 2 } }
    }

    /// Its size.
    pub fn bytes(self) -> u32 {
        self.cell().bytes.into()
    }
}

/// What a [`Memory`](crate::Memory) holds, if it belongs to tiles. It is written before it is read, so nothing zeroes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct TileShape {
    /// The rows. Once lowered, a panel has the shape in which it is stored.
    pub rows: u32,
    /// The columns, or 0 for one value in each row.
    pub columns: u32,
    /// The numbers.
    pub element: Element,
    /// How many copies of a panel lie one after another.
    pub stages: u32,
}

impl TileShape {
    /// The bands that each invocation has a share of.
    pub fn bands(self, invocations: u32) -> u32 {
        (self.rows * BAND_OWNERS / BAND_ROWS / invocations).max(1)
    }

    /// The elements that each invocation holds.
    pub fn slots(self, invocations: u32) -> u32 {
        self.bands(invocations) * (self.columns / 2).max(2)
    }

    /// The row and the column of an invocation's slot.
    pub fn position(self, invocations: u32, invocation: u32, slot: u32) -> (u32, u32) {
        let (band, within) = (slot / (self.columns / 2), slot % (self.columns / 2));
        let (owners, lane) = (invocation / BAND_OWNERS, invocation % BAND_OWNERS);
        let top = (band * (invocations / BAND_OWNERS) + owners) * BAND_ROWS;
        (top + lane / 4 + within / 2 % 2 * 8, within / 4 * 8 + lane % 4 * 2 + within % 2)
    }

    /// The bytes in one stage of a swizzled panel.
    pub fn stage_bytes(self) -> u32 {
        self.rows * self.columns * self.element.bytes()
    }

    /// A swizzled panel is cut into strips of all its rows and this many bytes: 16, 32, 64 or 128.
    pub fn strip_bytes(self) -> u32 {
        1 << (self.columns * self.element.bytes()).trailing_zeros().min(7)
    }

    /// Where an element starts in its stage of a swizzled panel. The runs of each row of a strip are permuted, so that
    /// eight rows of one column share no bank.
    pub fn swizzled_byte(self, row: u32, column: u32) -> u32 {
        let (strip, byte) = (self.strip_bytes(), column * self.element.bytes());
        let unswizzled = (byte / strip * self.rows + row) * strip + byte % strip;
        unswizzled ^ ((unswizzled >> 3) & (strip - RUN_BYTES))
    }
}

/// What an [`Op::Tile`](crate::Op::Tile) does. Each comment gives its addresses, of which the first is the one that it
/// writes, and then its operands. The index of a panel's address is a stage, unless the comment says otherwise.
///
/// A *window* is six operands: a matrix's rows, columns and stride, the window's top and left, all as stored, and whether
/// the matrix is transposed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum TileOp {
    /// A tile; a value for every slot.
    Fill,
    /// Two tiles of one shape. The sums of a product are reached in no other way, so a target may keep them as it likes.
    Assign,
    /// Two tiles. The first gets the slots of the invocation whose index differs in these bits, which are 1 or 2.
    Exchange(u8),
    /// A tile and a matrix; a window. It reads zeros past the edge.
    Load,
    /// A matrix and a tile; a window. It drops what is past the edge.
    Store,
    /// The sums, a panel or a tile, and a panel; whether each factor is transposed. It adds their product.
    Product,
    /// The panels of a pipeline; its steps. The results are the stages, and how many steps ahead it copies.
    Begin,
    /// A panel and a matrix; a window. It starts a copy.
    CopyWindow,
    /// A panel and the start of a run; the run's number among the invocation's own, and whether to read it or take zeros.
    CopyRun,
    /// A pipeline's panels. It ends the copies of one step.
    Commit,
    /// A pipeline's panels. It starts a step, after which the copies for a later one may start.
    Acquire,
    /// A pipeline's panels. It waits until their stage has arrived.
    Await,
    /// A pipeline's panels. It ends the work of one step.
    Release,
    /// A pipeline's panels. It waits until nothing reads them.
    End,

    /// A run of a panel, by its ordinary address, and one of a buffer; the bytes to read, after which come zeros.
    AsyncCopy,
    /// Closes the invocation's group of asynchronous copies, which may be empty.
    CommitCopies,
    /// Waits until at most this many of the invocation's groups of copies are in flight.
    WaitCopies(u8),
    /// A panel and a matrix; a window, whose last operand is instead whether to read at all. The first invocation hands it
    /// to the copy engine. The rows, columns and stride depend on the launch's parameters alone.
    BulkCopy,
    /// A panel; the parity of the number of earlier bulk copies to the stage. It waits for the latest.
    WaitBulk,
    /// Lets asynchronous products see what the invocation has written to panels.
    Fence,
    /// The sums, the right factor, and the left one if that is a panel; otherwise the left one's slots.
    Mma(Mma),
    /// Waits until at most this many asynchronous products are in flight.
    WaitProducts(u8),
}

/// A product on NVIDIA's tensor cores, of swizzled panels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Mma {
    /// For the left and the right factor, whether the inner dimension runs along its stored rows.
    pub is_k_major: [bool; 2],
    /// Whether it is `wgmma`, which reads its panels and writes its sums until a wait covers it.
    pub is_async: bool,
    /// Whether it replaces the sums, as if they were zero.
    pub overwrites: bool,
}

impl TileOp {
    /// Whether it is one that the macro writes, and `specialize` lowers.
    pub fn is_portable(self) -> bool {
        use TileOp::*;
        match self {
            Fill | Assign | Exchange(_) | Load | Store | Product | Begin | CopyWindow | CopyRun | Commit | Acquire
            | Await | Release | End => true,
            AsyncCopy | CommitCopies | WaitCopies(_) | BulkCopy | WaitBulk | Fence | Mma(_) | WaitProducts(_) => false,
        }
    }
}

impl Mma {
    /// The length of the inner dimension, given the right factor.
    pub fn depth(self, right: TileShape) -> u32 {
        if self.is_k_major[1] { right.columns } else { right.rows }
    }
}

impl Kernel {
    /// Whether any memory belongs to tiles.
    pub fn has_tiles(&self) -> bool {
        self.memories.iter().any(|memory| memory.tile.is_some())
    }

    /// The shape of a memory that belongs to tiles.
    pub fn tile(&self, memory: crate::MemoryId) -> TileShape {
        self.memories[memory.index()].tile.expect("the operation is on a tile or a panel")
    }
}
