//! A kernel's end of the queue in a buffer.

use super::ring::{Claim, Ends, HEAD, LEN, copy_claimed, copy_together};
use kernel_core::prelude::*;

pub use handle::{Queue, QueueHost};

#[device]
mod handle {
    use super::*;

    /// A kernel's parameter that pushes to and pops from a [`Fifo`](crate::Fifo). The host passes `fifo.queue(..)`.
    ///
    /// Each call takes its slots with one atomic operation on one counter. So for speed, move a thousand elements or
    /// more at a time with [`push_slice`](Self::push_slice) and [`pop_slice`](Self::pop_slice).
    pub struct Queue<'a, T> {
        pub(crate) ring: &'a mut [T],
        pub(crate) ends: &'a [u32],
        pub(crate) counters: &'a [AtomicU32],
    }

    impl<'a, T: Copy> Queue<'a, T> {
        /// The elements that the queue held when the launch began, which are those that the launch can pop.
        pub fn available(&self) -> usize {
            self.ends().len
        }

        /// The slots that were free when the launch began, which are those that the launch can fill.
        pub fn room(&self) -> usize {
            self.ends().room()
        }

        /// Appends an element, or gives `false` if the queue is full.
        #[must_use = "the element is not in the queue if this is `false`"]
        pub fn push(&mut self, element: T) -> bool {
            let ends = self.ends();
            let claim = ends.claim_free(self.counters, 1);
            if claim.len == 1 {
                self.ring[ends.slot(claim.first)] = element;
            }
            claim.len == 1
        }

        /// Removes the oldest element, or gives `None` if none is left of those that earlier launches pushed.
        pub fn pop(&mut self) -> Option<T> {
            let ends = self.ends();
            let claim = ends.claim_full(self.counters, 1);
            if claim.len == 1 { Some(self.ring[ends.slot(claim.first)]) } else { None }
        }

        /// Appends as many of the first `elements` as fit, together and in order, and gives their number.
        ///
        /// The whole workgroup calls it with one slice, of a buffer or of shared memory. It begins and ends with a
        /// barrier.
        #[must_use = "the elements past this number are not in the queue"]
        pub fn push_slice(&mut self, elements: &[T]) -> usize {
            let ends = self.ends();
            let counters = self.counters;
            let claim = || claim_together(|| ends.claim_free(counters, elements.len()));
            barrier();
            let pushed = copy_claimed(elements, claim, |distance, element| self.ring[ends.slot(distance)] = element);
            barrier();
            pushed
        }

        /// Moves as many of the oldest elements as fit to the start of `elements`, in order, and gives their number.
        ///
        /// The whole workgroup calls it with one slice, of a buffer or of shared memory. It begins and ends with a
        /// barrier.
        #[must_use = "the elements past this number were not written"]
        pub fn pop_slice(&mut self, elements: &mut [T]) -> usize {
            let (ends, wanted) = (self.ends(), elements.len());
            let claim = claim_together(|| ends.claim_full(self.counters, wanted));
            let write = |at: usize, element: T| elements[at] = element;
            copy_together(claim.len, |at| self.ring[ends.slot(claim.first + at)], write);
            barrier();
            claim.len
        }

        pub(crate) fn ends(&self) -> Ends {
            Ends { head: self.ends[HEAD] as usize, len: self.ends[LEN] as usize, capacity: self.ring.len() }
        }
    }

    /// Has one invocation claim slots for all.
    fn claim_together(claim: impl Fn() -> Claim) -> Claim {
        workgroup_broadcast(if local_index() == 0 { claim() } else { Claim { first: 0, len: 0 } })
    }
}
