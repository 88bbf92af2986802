//! The arguments of a launch.

use super::image::ImageArgument;
use crate::storage::Span;
use smallvec::SmallVec;

/// A list with room for the buffers of most launches, so that those do not allocate.
pub(crate) type Few<T> = SmallVec<[T; 8]>;

/// A kernel's arguments, taken apart into scalars and views.
#[derive(Default)]
pub struct Arguments<'a> {
    pub(crate) scalars: SmallVec<[u64; 16]>,
    pub(crate) views: Few<ViewArgument<'a>>,
    pub(crate) images: Vec<ImageArgument<'a>>,
    /// Whether the kernel replaces every byte of the views that it writes. Only the runtime's own kernels say so.
    pub(crate) overwrites: bool,
    /// The first argument that no launch can take.
    pub(super) refusal: Option<Box<Refusal>>,
}

pub(super) enum Refusal {
    /// The position and the value of a size that does not fit 32 bits.
    TooWide(usize, i128),
    /// The position of a view, and what is wrong with it, in words that follow its name.
    View(usize, String),
}

#[derive(Clone, Copy)]
pub(crate) struct ViewArgument<'a> {
    pub span: Span<'a>,
    pub element_bytes: u32,
    pub writable: bool,
}

impl ViewArgument<'_> {
    /// The number of elements, which fits 32 bits once the launch is checked.
    pub fn len(&self) -> u32 {
        (self.span.bytes / self.element_bytes as usize) as u32
    }
}

impl Arguments<'_> {
    /// No arguments yet.
    #[inline]
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds the bits of one scalar.
    #[inline]
    pub fn scalar(&mut self, bits: u64) {
        self.scalars.push(bits);
    }

    /// Adds zeros.
    pub fn skip(&mut self, scalars: usize) {
        self.scalars.resize(self.scalars.len() + scalars, 0);
    }

    pub(crate) fn too_wide(&mut self, value: i128) {
        self.refusal.get_or_insert(Box::new(Refusal::TooWide(self.scalars.len(), value)));
        self.scalar(0);
    }

    pub(crate) fn refuse_last_view(&mut self, problem: String) {
        self.refusal.get_or_insert(Box::new(Refusal::View(self.views.len() - 1, problem)));
    }
}
