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

pub(crate) use uniformity::unanimous_branches;

use crate::{Kernel, Site, SiteId};

/// A mistake in the user's kernel.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    /// Where the error points.
    pub site: SiteId,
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
fn call_chain(kernel: &Kernel, site: SiteId) -> impl Iterator<Item = SiteId> {
    std::iter::successors(Some(site), |site| kernel.sites[site.index()].caller)
}

/// `site` itself, or the call that leads to it from the innermost function that also leads to `other`.
fn beside(kernel: &Kernel, site: SiteId, other: SiteId) -> SiteId {
    let caller = |site: SiteId| kernel.sites[site.index()].caller;
    call_chain(kernel, site)
        .find(|&site| call_chain(kernel, other).any(|it| caller(it) == caller(site)))
        .unwrap_or(site)
}

/// Names a line, for a message that is shown at `shown`.
fn quote(kernel: &Kernel, site: SiteId, shown: SiteId) -> String {
    let Site { file, line, text, .. } = &kernel.sites[site.index()];
    let place =
        if *file == kernel.sites[shown.index()].file { format!("line {line}") } else { format!("{file}:{line}") };
    if text.is_empty() { place } else { format!("{place}: `{text}`") }
}

/// As [`quote`], with the call from `shown`'s function that leads there.
fn quote_with_call(kernel: &Kernel, site: SiteId, shown: SiteId) -> String {
    match beside(kernel, site, shown) {
        call if call == site || call == shown => quote(kernel, site, shown),
        call => format!("{}, called from {}", quote(kernel, site, shown), quote(kernel, call, shown)),
    }
}
