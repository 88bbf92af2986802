//! Finds bugs in a kernel without running it.
//!
//! Divergence is judged conservatively: a barrier must be seen to be uniform. Races and bad indices are reported only
//! when they are certain, and the rest is left to the executor.
//!
//! This runs inside an unoptimised macro, so its inner loops index slices rather than chain iterators.

mod collisions;
mod known;
mod rehearsal;
mod uniformity;

pub use uniformity::unanimous_branches;

use crate::{Kernel, LocationId, SourceLocation};

/// A mistake in the user's kernel.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    /// Where the error points.
    pub location: LocationId,
    /// What is wrong and how to mend it. It names any other line that matters.
    pub message: String,
}

/// Looks for divergent barriers, missing barriers and indices that are certainly out of range, in a simplified kernel.
pub fn check(kernel: &Kernel) -> Vec<Finding> {
    let mut findings = uniformity::divergences(kernel);
    // A misplaced barrier would also show as a missing one.
    if findings.is_empty() {
        findings = rehearsal::races(kernel);
    }
    findings.extend(rehearsal::bad_index(kernel));
    findings
}

/// A site, and then each call on the way back to the kernel.
fn call_chain(kernel: &Kernel, location: LocationId) -> impl Iterator<Item = LocationId> {
    std::iter::successors(Some(location), |location| kernel.locations[location.index()].caller)
}

/// `site` itself, or the call that leads to it from the innermost function that also leads to `other`.
fn beside(kernel: &Kernel, location: LocationId, other: LocationId) -> LocationId {
    let caller = |location: LocationId| kernel.locations[location.index()].caller;
    call_chain(kernel, location)
        .find(|&location| call_chain(kernel, other).any(|it| caller(it) == caller(location)))
        .unwrap_or(location)
}

/// Names a line, for a message that is shown at `shown`.
fn quote(kernel: &Kernel, location: LocationId, shown: LocationId) -> String {
    let SourceLocation { file, line, text, .. } = &kernel.locations[location.index()];
    let place =
        if *file == kernel.locations[shown.index()].file { format!("line {line}") } else { format!("{file}:{line}") };
    if text.is_empty() { place } else { format!("{place}: `{text}`") }
}

/// As [`quote`], with the call from `shown`'s function that leads there.
fn quote_with_call(kernel: &Kernel, location: LocationId, shown: LocationId) -> String {
    match beside(kernel, location, shown) {
        call if call == location || call == shown => quote(kernel, location, shown),
        call => format!("{}, called from {}", quote(kernel, location, shown), quote(kernel, call, shown)),
    }
}
