//! One poison for each buffer or texture that the app has a handle to, however often it is wrapped.

use crate::lock::lock;
use crate::poison::Poison;
use rustc_hash::FxHashMap;
use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

/// wgpu has no weak handles, so remembering an orphan keeps its memory. Past either of these limits, the oldest
/// orphans whose panic the program has heard of are forgotten.
const MAX_ORPHANS: usize = 1024;
const MAX_ORPHAN_BYTES: u64 = 256 << 20;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Handle {
    Buffer(wgpu::Buffer),
    Texture(wgpu::Texture),
}

#[derive(Default)]
pub(super) struct Aliases(Mutex<State>);

#[derive(Default)]
struct State {
    entries: FxHashMap<Handle, Entry>,
    /// The entries that are poisoned and have no alias left, the oldest first. The app may wrap one again.
    orphans: VecDeque<Handle>,
    orphan_bytes: u64,
}

struct Entry {
    poison: Arc<Poison>,
    bytes: u64,
    aliases: usize,
}

/// One storage's share in an entry. Queued work holds that storage, so its poison is final when this is dropped.
pub(super) struct Alias {
    aliases: Arc<Aliases>,
    handle: Handle,
    pub poison: Arc<Poison>,
}

impl Aliases {
    /// Joins the other aliases of `handle`, which takes `bytes`. If it is new, `poison` becomes its poison.
    pub fn join(self: &Arc<Self>, handle: Handle, bytes: u64, poison: &Arc<Poison>) -> Alias {
        let state = &mut *lock(&self.0);
        if let Some(orphan) = state.entries.get(&handle).filter(|entry| entry.aliases == 0) {
            state.orphans.retain(|orphan| *orphan != handle);
            state.orphan_bytes -= orphan.bytes;
        }
        let entry =
            state.entries.entry(handle.clone()).or_insert_with(|| Entry { poison: poison.clone(), bytes, aliases: 0 });
        entry.aliases += 1;
        Alias { aliases: self.clone(), handle, poison: entry.poison.clone() }
    }
}

impl Drop for Alias {
    fn drop(&mut self) {
        let state = &mut *lock(&self.aliases.0);
        let entry = state.entries.get_mut(&self.handle).expect("an entry outlives its aliases");
        entry.aliases -= 1;
        if entry.aliases > 0 {
            return;
        }
        if entry.poison.failure().is_none() {
            state.entries.remove(&self.handle);
            return;
        }
        // The newest orphan is kept whatever its size.
        let bytes = entry.bytes;
        state.forget_old_orphans();
        state.orphans.push_back(self.handle.clone());
        state.orphan_bytes += bytes;
    }
}

impl State {
    fn forget_old_orphans(&mut self) {
        while self.orphans.len() >= MAX_ORPHANS || self.orphan_bytes > MAX_ORPHAN_BYTES {
            let is_reported =
                |handle| self.entries[handle].poison.failure().is_none_or(|failure| failure.is_reported());
            let oldest = self.orphans.iter().position(is_reported);
            let Some(handle) = oldest.and_then(|position| self.orphans.remove(position)) else { return };
            self.orphan_bytes -= self.entries.remove(&handle).map_or(0, |entry| entry.bytes);
        }
    }
}
