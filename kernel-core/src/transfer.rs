//! Writes, fills and copies.
//!
//! wgpu moves only whole words, and only between two buffers. Kernels and scratch buffers make up the rest.

use crate::device::Backend;
use crate::gpu::Stream;
use crate::ledger::Access;
use crate::recorder::Sink;
use crate::view::Span;
use crate::{Error, Result, builtin};
use wgpu::BufferUsages;

/// A large write goes in pieces of this size, so that its staging memory stays bounded.
const STAGED_BYTES: usize = 32 << 20;

/// A write up to this size shares its staging buffer with the rest of its batch.
const INLINE_BYTES: usize = 16 << 10;

/// wgpu's own clearing ends the compute pass, which costs an H100 about 10 µs. A kernel writes this much in less.
const CLEARED_BY_KERNEL_BYTES: usize = 16 << 20;

/// The size of a target in whole words, if wgpu's own commands can write it without touching another element.
fn in_words(to: Span<'_>) -> Option<u64> {
    let ends_in_padding = to.range().end == to.owner.bytes && !to.storage().is_wrapped();
    let aligned = to.offset.is_multiple_of(4) && (to.bytes.is_multiple_of(4) || ends_in_padding);
    (aligned && to.storage().allows(BufferUsages::COPY_DST)).then_some(to.bytes.next_multiple_of(4) as u64)
}

/// Covers a target with copies of an element. Doubling what is there is quick in a debug build too.
pub(crate) fn tile(element: &[u8], target: &mut [u8]) {
    let mut done = element.len().min(target.len());
    target[..done].copy_from_slice(&element[..done]);
    while done < target.len() {
        let more = done.min(target.len() - done);
        target.copy_within(..more, done);
        done += more;
    }
}

impl Sink<'_> {
    /// Checks a target, so that nothing is queued unless all of it can be.
    fn check_target(self, operation: &str, to: Span<'_>) -> Result<()> {
        self.device.check_alive()?;
        self.device.check_owns(to, || format!("the target of `{operation}`"))?;
        if in_words(to).is_none() && !to.storage().allows(BufferUsages::STORAGE) {
            return Err(Error::InvalidArgument(format!(
                "the target of `{operation}` needs the usage STORAGE, or COPY_DST and a range of whole 4-byte words"
            )));
        }
        Ok(())
    }

    /// Runs `queue`, which replaces the contents of `to`. If it gives up halfway, what it leaves is poisoned.
    fn replace(self, to: Span<'_>, queue: impl FnOnce() -> Result<()>) -> Result<()> {
        if to.is_whole() {
            self.cleanse(&to.owner.storage);
        }
        let result = if to.bytes > 0 { queue() } else { Ok(()) };
        if let (Err(error), Some(stream)) = (&result, self.device.stream()) {
            self.enqueue(stream, |batch| batch.note_failure(to.used(Access::Write), error.clone()))?;
        }
        result
    }

    pub(crate) fn write(self, to: Span<'_>, bytes: &[u8]) -> Result<()> {
        self.check_target("write", to)?;
        self.replace(to, || {
            let stream = match &self.device.0.backend {
                Backend::Gpu(stream) => stream,
                Backend::Cpu(cpu) => return cpu.edit(to, |target| target.copy_from_slice(bytes)),
            };
            if in_words(to).is_some() {
                return self.stage(stream, to, bytes);
            }
            let aligned = self.scratch(bytes.len(), 1)?;
            self.stage(stream, aligned.span(), bytes)?;
            builtin::repeat(self, aligned.span(), to)
        })
    }

    /// Writes a target that is whole words.
    fn stage(self, stream: &Stream, to: Span<'_>, bytes: &[u8]) -> Result<()> {
        if bytes.len() <= INLINE_BYTES {
            return self.enqueue(stream, |batch| batch.write(to, bytes));
        }
        let piece_bytes = STAGED_BYTES.min(self.device.largest_buffer() as usize);
        for (number, piece) in bytes.chunks(piece_bytes).enumerate() {
            let staged = stream.stage(piece)?;
            let to = to.part(number * piece_bytes..number * piece_bytes + piece.len());
            self.enqueue(stream, |batch| batch.write_staged(to, staged))?;
        }
        Ok(())
    }

    /// Repeats the bytes of one element.
    pub(crate) fn fill(self, to: Span<'_>, element: &[u8]) -> Result<()> {
        self.check_target("fill", to)?;
        let (bindable, is_zero) = (to.storage().allows(BufferUsages::STORAGE), element.iter().all(|&byte| byte == 0));
        if !bindable && !is_zero {
            return self.write(to, &element.repeat(to.bytes / element.len()));
        }
        let repeats_each_word = is_zero || 4usize.is_multiple_of(element.len());
        let word = (bindable && repeats_each_word && (to.offset | to.bytes).is_multiple_of(4))
            .then(|| u32::from_le_bytes(std::array::from_fn(|at| element[at % element.len()])));
        let clears = is_zero && (word.is_none() || to.bytes > CLEARED_BY_KERNEL_BYTES);
        self.replace(to, || match (&self.device.0.backend, in_words(to), word) {
            (Backend::Cpu(cpu), ..) => cpu.edit(to, |target| tile(element, target)),
            (Backend::Gpu(stream), Some(size), _) if clears => self.enqueue(stream, |batch| batch.clear(to, size)),
            (Backend::Gpu(_), _, Some(word)) => builtin::fill(self, word, to),
            (Backend::Gpu(stream), _, None) => {
                let pattern = self.scratch(element.len(), 1)?;
                self.stage(stream, pattern.span(), element)?;
                builtin::repeat(self, pattern.span(), to)
            }
        })
    }

    pub(crate) fn copy(self, from: Span<'_>, to: Span<'_>) -> Result<()> {
        self.check_target("copy", to)?;
        self.device.check_owns(from, || "the source of `copy`".to_owned())?;
        if from.overlaps(to) {
            return Err(Error::invalid_argument("the source and the target of `copy` overlap in one wgpu buffer"));
        }
        let source = from.storage();
        let direct = from.offset.is_multiple_of(4) && source.allows(BufferUsages::COPY_SRC);
        let size = in_words(to).filter(|_| direct);
        let bindable = source.allows(BufferUsages::STORAGE) || source.allows(BufferUsages::UNIFORM);
        if size.is_none() && !(bindable && to.storage().allows(BufferUsages::STORAGE)) {
            return Err(Error::invalid_argument(
                "`copy` needs the usages COPY_SRC and COPY_DST and ranges of whole 4-byte words, or else STORAGE",
            ));
        }
        self.replace(to, || match (&self.device.0.backend, size) {
            (Backend::Cpu(cpu), _) => cpu.copy(from, to),
            (Backend::Gpu(_), _) if source.is(to.storage()) => {
                let between = self.scratch(from.bytes, 1)?;
                self.copy(from, between.span())?;
                self.copy(between.span(), to)
            }
            (Backend::Gpu(stream), Some(size)) => self.enqueue(stream, |batch| batch.copy(from, to, size)),
            (Backend::Gpu(_), None) => builtin::repeat(self, from, to),
        })
    }
}
