//! Adding a kernel's constant tables to a launch, as views of one buffer.

use super::{Launch, ViewArgument};
use crate::info::DeviceInfo;
use crate::storage::Span;
use kernel_ir::legalize::VECTOR_BYTES;

impl Launch<'_> {
    #[inline]
    pub(crate) fn has_tables(&self) -> bool {
        !self.kernel().tables.is_empty()
    }

    /// What tells its kernel from every other.
    pub(crate) fn kernel_address(&self) -> usize {
        std::ptr::from_ref(self.compiled).addr()
    }

    /// The contents of the buffer.
    pub(crate) fn table_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        for table in &self.kernel().tables {
            bytes.extend_from_slice(&table.bytes);
            bytes.resize(bytes.len().next_multiple_of(VECTOR_BYTES as usize), 0);
        }
        bytes
    }

    /// The launch with its tables, which are in a buffer that holds its [`table_bytes`](Self::table_bytes).
    pub(crate) fn with_tables<'b>(&'b self, buffer: Span<'b>) -> Launch<'b> {
        let (mut launch, kernel, mut start) = (self.reborrow(), self.kernel(), 0);
        for table in &kernel.tables {
            let (end, element_bytes) = (start + table.bytes.len(), kernel.memories[table.memory.index()].element_bytes);
            launch.arguments.views.push(ViewArgument { span: buffer.part(start..end), element_bytes, writable: false });
            start = end.next_multiple_of(VECTOR_BYTES as usize);
        }
        launch
    }

    /// If the device may have no binding to spare, the launch of a kernel that builds its tables for itself.
    pub(crate) fn without_tables(&self, info: &DeviceInfo) -> Option<Launch<'_>> {
        // One more binding may go to the buffer that reports panics.
        let is_full = self.distinct_buffers().0.len() + 2 > info.limits.max_storage_buffers_per_shader_stage as usize;
        Some(Launch { compiled: is_full.then(|| self.compiled.with_inlined_tables())??, ..self.reborrow() })
    }

    fn reborrow(&self) -> Launch<'_> {
        let (from, mut arguments) = (&self.arguments, super::Arguments::new());
        arguments.scalars.extend_from_slice(&from.scalars);
        arguments.views.extend_from_slice(&from.views);
        arguments.images.clone_from(&from.images);
        arguments.overwrites = from.overwrites;
        Launch {
            compiled: self.compiled,
            arguments,
            iteration_limit: self.iteration_limit,
            resident_workgroups: self.resident_workgroups,
        }
    }
}
