//! Sharing work among the host's cores, with threads that last only for the call. A browser has none, and works alone.

use crate::error::Result;
use wgpu::{WasmNotSend, WasmNotSync};

/// More threads than this copy no faster, since memory is then the limit.
const MAX_COPYING_THREADS: usize = 8;

/// A further thread is worth starting for a copy of this many bytes.
const BYTES_PER_THREAD: usize = 4 << 20;

/// The most threads that should share some work, the caller's included.
#[derive(Clone, Copy)]
#[cfg_attr(target_family = "wasm", expect(dead_code))]
pub(crate) struct Threads {
    count: usize,
    stack_bytes: usize,
}

impl Threads {
    /// Their stacks are small enough for the system to keep them from one copy to the next.
    pub fn for_copy(bytes: usize) -> Self {
        Self { count: (bytes / BYTES_PER_THREAD).min(MAX_COPYING_THREADS), stack_bytes: 2 << 20 }
    }

    /// Their stacks are as large as a main thread's, so that whatever compiles there compiles on them.
    pub fn for_compiling(kernels: usize) -> Self {
        Self { count: kernels, stack_bytes: 8 << 20 }
    }
}

/// Runs `work` on several threads, this one included. Each takes its share of `items` from the iterator that it
/// is given, which ends early once any of them has failed.
#[cfg(not(target_family = "wasm"))]
pub(crate) fn share<T>(
    threads: Threads,
    mut items: impl Iterator<Item = T> + WasmNotSend,
    work: impl Fn(&mut dyn Iterator<Item = T>) -> Result<()> + WasmNotSync,
) -> Result<()> {
    use crate::lock::lock;
    use std::sync::{Mutex, OnceLock};
    use std::thread;

    static CORES: OnceLock<usize> = OnceLock::new();
    if threads.count <= 1 {
        return work(&mut items);
    }
    let cores = *CORES.get_or_init(|| thread::available_parallelism().map_or(1, usize::from));
    let (items, failure) = (Mutex::new(items.fuse()), OnceLock::new());
    let next = || lock(&items).next().filter(|_| failure.get().is_none());
    let work = || {
        if let Err(error) = work(&mut std::iter::from_fn(next)) {
            _ = failure.set(error);
        }
    };
    thread::scope(|scope| {
        for _ in 1..threads.count.min(cores) {
            // If no thread can be started, this one does more.
            _ = thread::Builder::new().stack_size(threads.stack_bytes).spawn_scoped(scope, work);
        }
        work();
    });
    failure.into_inner().map_or(Ok(()), Err)
}

#[cfg(target_family = "wasm")]
pub(crate) fn share<T>(
    _: Threads,
    mut items: impl Iterator<Item = T> + WasmNotSend,
    work: impl Fn(&mut dyn Iterator<Item = T>) -> Result<()> + WasmNotSync,
) -> Result<()> {
    work(&mut items)
}

/// Copies between slices of one length. One thread alone is several times slower than a card's bus.
pub(crate) fn copy(from: &[u8], to: wgpu::WriteOnly<'_, [u8]>) {
    const PIECE_BYTES: usize = 1 << 20;
    assert_eq!(from.len(), to.len());
    // wgpu 30 lets an array go to another thread, but not a slice.
    let ((pieces, rest), (targets, mut last)) = (from.as_chunks::<PIECE_BYTES>(), to.into_chunks::<PIECE_BYTES>());
    let pieces: Vec<_> = pieces.iter().zip(targets).collect();
    // Copying cannot fail.
    _ = share(Threads::for_copy(from.len()), pieces.into_iter(), |pieces| {
        pieces.for_each(|(from, to)| wgpu::WriteOnly::<[u8]>::from(to).copy_from_slice(from));
        Ok(())
    });
    last.copy_from_slice(rest);
}

#[cfg(test)]
mod tests {
    use super::{Threads, share};
    use crate::error::Error;
    use std::sync::Barrier;

    #[test]
    fn threads_work_at_once_and_a_failure_stops_them_all() {
        let threads = std::thread::available_parallelism().map_or(1, usize::from).min(3);
        let all_here = Barrier::new(threads);
        let result = share(Threads::for_compiling(threads), 0u64.., |items| {
            all_here.wait();
            for item in items {
                if item == 1000 {
                    return Err(Error::invalid_argument("a bad item"));
                }
            }
            Ok(())
        });
        assert_eq!(result, Err(Error::invalid_argument("a bad item")));
    }
}
