//! The asynchronous copies and products that a workgroup has started, and that no wait has covered yet.

use crate::lanes::Lanes;
use kernel_ir::tile::RUN_BYTES;
use kernel_ir::{LocationId, MemoryId};
use rustc_hash::FxHashMap;
use std::ops::Range;

/// One stage of a panel.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Stage {
    pub panel: MemoryId,
    pub bytes: Range<usize>,
}

impl Stage {
    fn overlaps(&self, memory: MemoryId, bytes: &Range<usize>) -> bool {
        self.panel == memory && self.bytes.start < bytes.end && bytes.start < self.bytes.end
    }
}

/// The runs that some lanes copy with one instruction.
pub(crate) struct RunCopy {
    pub panel: MemoryId,
    pub lanes: Lanes,
    /// Each of those lanes, and the byte at which its run starts.
    pub starts: Vec<(usize, usize)>,
    location: LocationId,
}

pub(crate) struct Product {
    pub sums: MemoryId,
    pub stages: Vec<Stage>,
    pub location: LocationId,
}

/// What is wrong with an access, and where the operation that it meets was started.
pub(crate) type Meeting = (&'static str, LocationId);

/// Operations in the order in which they began. A wait ends whole groups of them, oldest first.
struct Groups<T> {
    /// Each operation, with the number of groups that were closed before it.
    started: Vec<(u64, T)>,
    closed: u64,
}

impl<T> Default for Groups<T> {
    fn default() -> Self {
        Self { started: Vec::new(), closed: 0 }
    }
}

impl<T> Groups<T> {
    fn start(&mut self, operation: T) {
        self.started.push((self.closed, operation));
    }

    fn finish_all_but(&mut self, groups: u64) -> Vec<T> {
        let count = self.started.partition_point(|(group, _)| group + groups < self.closed);
        self.started.drain(..count).map(|(_, operation)| operation).collect()
    }
}

#[derive(Default)]
pub(crate) struct InFlight {
    copies: Groups<RunCopy>,
    /// The runs that those copies write.
    runs: FxHashMap<(MemoryId, usize), LocationId>,
    /// For each stage, how many bulk copies it has had, and the last one if that is in flight.
    bulk_copies: FxHashMap<Stage, (u32, Option<LocationId>)>,
    products: Groups<Product>,
    /// The runs that invocations have written since the last fence.
    unfenced: FxHashMap<(MemoryId, usize), LocationId>,
}

fn run_of(byte: usize) -> usize {
    byte / RUN_BYTES as usize
}

/// The first of a memory's runs among these bytes that a table has.
fn first_in(
    table: &FxHashMap<(MemoryId, usize), LocationId>,
    memory: MemoryId,
    bytes: &Range<usize>,
) -> Option<LocationId> {
    (run_of(bytes.start)..=run_of(bytes.end - 1)).find_map(|run| table.get(&(memory, run)).copied())
}

impl InFlight {
    pub fn start_copy(&mut self, panel: MemoryId, lanes: Lanes, starts: Vec<(usize, usize)>, location: LocationId) {
        self.runs.extend(starts.iter().map(|&(_, start)| ((panel, run_of(start)), location)));
        self.copies.start(RunCopy { panel, lanes, starts, location });
    }

    pub fn commit_copies(&mut self) {
        self.copies.closed += 1;
    }

    /// Ends all but the last `groups` closed groups of copies, and gives them.
    pub fn finish_copies(&mut self, groups: u64) -> Vec<RunCopy> {
        let finished = self.copies.finish_all_but(groups);
        for copy in &finished {
            for &(_, start) in &copy.starts {
                self.runs.remove(&(copy.panel, run_of(start)));
                self.write(copy.panel, start, copy.location);
            }
        }
        finished
    }

    pub fn start_bulk_copy(&mut self, stage: Stage, location: LocationId) {
        let (count, latest) = self.bulk_copies.entry(stage).or_default();
        (*count, *latest) = (*count + 1, Some(location));
    }

    /// Whether the stage's latest copy is the one that a wait with this parity is for.
    pub fn finish_bulk_copy(&mut self, stage: &Stage, parity: u32) -> bool {
        let Some((count, latest)) = self.bulk_copies.get_mut(stage) else { return false };
        *latest = None;
        (*count - 1) % 2 == parity
    }

    pub fn start_product(&mut self, product: Product) {
        self.products.start(product);
        self.products.closed += 1;
    }

    /// Ends all but the last `count` products, and gives the stages that they read.
    pub fn finish_products(&mut self, count: u64) -> Vec<Stage> {
        self.products.finish_all_but(count).into_iter().flat_map(|product| product.stages).collect()
    }

    /// Notes a write that an asynchronous product cannot see before a fence.
    pub fn write(&mut self, panel: MemoryId, byte: usize, location: LocationId) {
        self.unfenced.insert((panel, run_of(byte)), location);
    }

    pub fn fence(&mut self) {
        self.unfenced.clear();
    }

    pub fn unfenced(&self, stage: &Stage) -> Option<Meeting> {
        first_in(&self.unfenced, stage.panel, &stage.bytes)
            .map(|since| ("no fence shows the product this write", since))
    }

    /// The operation in flight, if any, that an access to these bytes would race with.
    pub fn meets(&self, memory: MemoryId, bytes: Range<usize>, writes: bool) -> Option<Meeting> {
        let mut bulk_copies = self.bulk_copies.iter().filter(|(stage, _)| stage.overlaps(memory, &bytes));
        if let Some(since) = first_in(&self.runs, memory, &bytes).or_else(|| bulk_copies.find_map(|(_, copy)| copy.1)) {
            return Some(("a copy to this panel may still be in flight", since));
        }
        self.products.started.iter().find_map(|(_, product)| {
            if product.sums == memory {
                return Some(("a product may still be writing these sums", product.location));
            }
            let is_read = writes && product.stages.iter().any(|stage| stage.overlaps(memory, &bytes));
            is_read.then_some(("a product may still be reading this panel", product.location))
        })
    }

    /// Where something that is in flight was started.
    pub fn any(&self) -> Option<LocationId> {
        let copies = self.copies.started.iter().map(|(_, copy)| copy.location);
        let products = self.products.started.iter().map(|(_, product)| product.location);
        copies.chain(self.bulk_copies.values().filter_map(|copy| copy.1)).chain(products).next()
    }
}
