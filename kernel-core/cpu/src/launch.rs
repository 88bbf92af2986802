//! What a launch takes and gives.

use crate::Fault;
use kernel_ir::abi::DEFAULT_ITERATION_LIMIT;

/// The most invocations that a workgroup can have here.
pub const MAX_INVOCATIONS: u32 = 1024;

/// The most workgroups that a launch can have here, over all three axes.
pub const MAX_WORKGROUPS: u64 = 1 << 31;

/// The arguments and the grid of one launch.
#[derive(Debug)]
pub struct Launch<'a, 'b> {
    /// The bits of every parameter, specialised ones included.
    pub scalars: &'a [u64],
    /// Each buffer once.
    pub buffers: &'a mut [Bytes<'b>],
    /// One for each of the kernel's buffer memories. Several may be of one buffer.
    pub views: &'a [View],
    /// Workgroups along x, y and z.
    pub workgroups: [u32; 3],
}

/// The contents of a buffer, at any alignment.
#[derive(Debug)]
pub enum Bytes<'a> {
    /// A buffer of which the launch has no writable view.
    Read(&'a [u8]),
    /// A buffer that the launch may change.
    Write(&'a mut [u8]),
}

/// A run of elements in a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct View {
    /// An index into [`Launch::buffers`].
    pub buffer: usize,
    /// The bytes before its first element.
    pub byte_offset: usize,
    /// The number of elements.
    pub len: u32,
}

/// How to run a launch. Overflow is reported wherever specialisation kept its marks.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Options {
    /// Whether to look for data races.
    pub find_races: bool,
    /// Interleaves and stalls workgroups as this seed decides. Without one they start in order.
    pub seed: Option<u64>,
    /// The most threads that may share a launch that has no seed and does not look for races.
    pub threads: usize,
    /// The most bytes that the launch may print.
    pub output_bytes: usize,
    /// The iterations after which one run of a `Loop` is a fault, as on a GPU.
    pub iteration_limit: u64,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            find_races: true,
            seed: None,
            threads: usize::MAX,
            output_bytes: 1 << 20,
            iteration_limit: DEFAULT_ITERATION_LIMIT.into(),
        }
    }
}

/// What came of a launch.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Outcome {
    /// What it printed, in whole messages.
    pub output: String,
    /// How many messages did not fit.
    pub dropped: u64,
    /// What stopped it. The buffers that it could write are then unspecified.
    pub fault: Option<Box<Fault>>,
}
