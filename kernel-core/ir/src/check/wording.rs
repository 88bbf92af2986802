//! The compile errors for races and bad indices, and how any finding names a line.

use super::{BadIndex, Finding, Race, Touch};
use crate::{Kernel, LocationId, SourceLocation};

impl Race {
    /// Points at the later access, in the function where a barrier would part the two.
    pub(super) fn describe(&self, kernel: &Kernel) -> Finding {
        let Self { memory, byte, earlier, later } = self;
        let element = kernel.memories[memory.index()].element_at(*byte);
        let location = beside(kernel, later.location, earlier.location);
        let access = |touch: &Touch| {
            let verb = if touch.writes { "writes" } else { "reads" };
            format!("invocation {} {verb} it at {}", touch.lane, quote_with_call(kernel, touch.location, location))
        };
        let line = |location: LocationId| kernel.locations[location.index()].line;
        let remedy = if earlier.location == later.location {
            "give each invocation its own element, let only one of them write, or use atomics"
        } else if line(beside(kernel, earlier.location, later.location)) > line(location) {
            "the second is in a later iteration of the loop, so end each iteration with a `barrier()`"
        } else {
            "put a `barrier()` between the two"
        };
        let message = format!(
            "data race on `{element}`: two invocations touch it with no barrier between\n{}\n{}\n\
             help: {remedy}; if the race is meant, write `#[racy]` on its `let`",
            access(earlier),
            access(later),
        );
        Finding { location, message }
    }
}

impl BadIndex {
    pub(super) fn describe(self, kernel: &Kernel) -> Finding {
        let Self { location, lane, mut message, wrapped, .. } = self;
        message += &format!("\nthis happens in every launch, to invocation {lane} of workgroup 0");
        // A helper's index is wrong because of what it was given, so the error points into the kernel.
        let shown = call_chain(kernel, location).last().unwrap_or(location);
        if shown != location {
            message += &format!("\ninside this call, at {}", quote(kernel, location, shown));
        }
        message += if wrapped {
            "\nhelp: the index has wrapped round from below zero; test it first"
        } else {
            "\nhelp: make the array larger, or test the index first"
        };
        Finding { location: shown, message }
    }
}

/// A location, and then each call on the way back to the kernel.
fn call_chain(kernel: &Kernel, location: LocationId) -> impl Iterator<Item = LocationId> {
    std::iter::successors(Some(location), |location| kernel.locations[location.index()].caller)
}

/// `location` itself, or the call that leads to it from the innermost function that also leads to `other`.
pub(super) fn beside(kernel: &Kernel, location: LocationId, other: LocationId) -> LocationId {
    let caller = |location: LocationId| kernel.locations[location.index()].caller;
    call_chain(kernel, location)
        .find(|&location| call_chain(kernel, other).any(|it| caller(it) == caller(location)))
        .unwrap_or(location)
}

/// Names a line, for a message that is shown at `shown`.
pub(super) fn quote(kernel: &Kernel, location: LocationId, shown: LocationId) -> String {
    let SourceLocation { file, line, text, .. } = &kernel.locations[location.index()];
    let place =
        if *file == kernel.locations[shown.index()].file { format!("line {line}") } else { format!("{file}:{line}") };
    if text.is_empty() { place } else { format!("{place}: `{text}`") }
}

/// As [`quote`], with the call from `shown`'s function that leads there.
pub(super) fn quote_with_call(kernel: &Kernel, location: LocationId, shown: LocationId) -> String {
    match beside(kernel, location, shown) {
        call if call == location || call == shown => quote(kernel, location, shown),
        call => format!("{}, called from {}", quote(kernel, location, shown), quote(kernel, call, shown)),
    }
}
