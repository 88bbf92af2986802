//! The queue in shared memory.

use super::ring::{Ends, POPPED, PUSHED};
use kernel_core::prelude::*;

pub use local::WorkgroupFifo;

#[device]
mod local {
    use super::*;

    /// A queue of up to `N` elements in shared memory, which any invocation of the workgroup can push to and pop from.
    ///
    /// It works in rounds, each ended by [`settle`](Self::settle). A round pops only what earlier rounds pushed, and
    /// pushes only into the room that was free when it began. Elements leave in the order of the rounds that pushed
    /// them. Make it outside any loop.
    pub struct WorkgroupFifo<'a, T, const N: usize> {
        ring: &'a mut [T; N],
        counters: &'a [AtomicU32; 2],
        ends: Ends,
    }

    #[expect(clippy::new_without_default, reason = "each call allocates shared memory")]
    impl<'a, T: Copy, const N: usize> WorkgroupFifo<'a, T, N> {
        /// An empty queue.
        pub fn new() -> Self {
            let ends = Ends { head: 0, len: 0, capacity: N };
            Self { ring: shared::<[T; N]>(), counters: shared::<[AtomicU32; 2]>(), ends }
        }

        /// The elements in the queue when the round began. The compiler knows that all invocations agree on this, so it
        /// may decide whether there is another round.
        pub fn available(&self) -> usize {
            self.ends.len
        }

        /// The slots that were free when the round began.
        pub fn room(&self) -> usize {
            self.ends.room()
        }

        /// Appends an element, or gives `false` if the queue is full.
        #[must_use = "the element is not in the queue if this is `false`"]
        pub fn push(&mut self, element: T) -> bool {
            let claim = self.ends.claim_free(self.counters, 1);
            if claim.len == 1 {
                self.ring[self.ends.slot(claim.first)] = element;
            }
            claim.len == 1
        }

        /// Removes the oldest element, or gives `None` if none is left of those that earlier rounds pushed.
        pub fn pop(&mut self) -> Option<T> {
            let claim = self.ends.claim_full(self.counters, 1);
            if claim.len == 1 { Some(self.ring[self.ends.slot(claim.first)]) } else { None }
        }

        /// Ends the round. It is a barrier, so all invocations must call it together.
        pub fn settle(&mut self) {
            barrier();
            let take = |counter: usize| if local_index() == 0 { self.counters[counter].swap(0, Relaxed) } else { 0 };
            let (pushed, popped) = workgroup_broadcast((take(PUSHED), take(POPPED)));
            self.ends = self.ends.after(pushed as usize, popped as usize);
        }
    }
}
