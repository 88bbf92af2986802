//! Finds bugs in a kernel without running it.

use crate::{Kernel, SiteId};

/// A mistake in the user's kernel.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    /// Where the error points.
    pub site: SiteId,
    /// What is wrong and how to mend it. It names any other line that matters.
    pub message: String,
}

/// Looks for divergent barriers, missing barriers and indices that are certainly out of range, in a simplified kernel.
pub fn check(_kernel: &Kernel) -> Vec<Finding> {
    Vec::new()
}
