//! An undo log of a launch's buffers, so that a checking run can start again. A page is saved before its first write.

use crate::region::Region;
use crate::sparse::Sparse;
use std::ops::Range;

const PAGE_BYTES: usize = 1024;

/// Copies of some pages of each buffer.
pub(crate) struct Pages(Vec<Sparse<Box<[u8]>>>);

impl Pages {
    pub fn new(buffers: &[Region<'_>]) -> Self {
        Self(buffers.iter().map(|_| Sparse::default()).collect())
    }

    /// Saves the pages that hold some bytes of a buffer, unless they have been saved before.
    #[inline]
    pub fn save(&mut self, buffers: &[Region<'_>], buffer: usize, bytes: Range<usize>) {
        for page in bytes.start / PAGE_BYTES..bytes.end.div_ceil(PAGE_BYTES) {
            self.0[buffer].get_or_insert_with(page, || copy_of(buffers[buffer], page));
        }
    }

    pub fn restore(&self, buffers: &[Region<'_>]) {
        self.iter().for_each(|(buffer, page, bytes)| buffers[buffer].write(page * PAGE_BYTES, bytes));
    }

    /// What the saved pages hold now.
    pub fn current(&self, buffers: &[Region<'_>]) -> Self {
        let mut current = Self::new(buffers);
        for (buffer, page, _) in self.iter() {
            current.0[buffer].get_or_insert_with(page, || copy_of(buffers[buffer], page));
        }
        current
    }

    /// Whether the buffers are as they were when `then` was the [`current`](Self::current) of this log.
    pub fn are_as_at(&self, then: &Self, buffers: &[Region<'_>]) -> bool {
        self.iter().all(|(buffer, page, original)| {
            *copy_of(buffers[buffer], page) == *then.0[buffer].get(page).map_or(original, |bytes| bytes)
        })
    }

    fn iter(&self) -> impl Iterator<Item = (usize, usize, &[u8])> {
        let buffers = self.0.iter().enumerate();
        buffers.flat_map(|(buffer, pages)| pages.iter().map(move |(page, bytes)| (buffer, page, &**bytes)))
    }
}

fn copy_of(buffer: Region<'_>, page: usize) -> Box<[u8]> {
    let mut bytes = vec![0; PAGE_BYTES.min(buffer.len() - page * PAGE_BYTES)];
    buffer.read(page * PAGE_BYTES, &mut bytes);
    bytes.into()
}
