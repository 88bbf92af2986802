//! What rustc's command line shows of the crate. Like the source files, it gives only hints.

use super::SourceFile;
use std::path::Path;

/// Whether rustc was started on this file.
pub fn is_crate_root(file: &Path) -> bool {
    std::env::args_os().any(|argument| argument == file)
}

/// Whether rustc was given a crate of this name.
pub fn is_crate(name: &str) -> bool {
    let names_it = |argument: &str| {
        let argument = argument.strip_prefix("--extern=").unwrap_or(argument);
        argument.split_once('=').is_some_and(|(before, _)| before.rsplit(':').next() == Some(name))
    };
    std::env::args_os().any(|argument| argument.to_str().is_some_and(names_it))
}

/// Whether the command line lists the crates that a path may start with, and this is none of them.
pub fn lacks_crate(name: &str) -> bool {
    let root = std::env::args_os().find(|argument| Path::new(argument).extension().is_some_and(|kind| kind == "rs"));
    // The crate's root can add more by `extern crate`.
    let adds_none = |root: std::sync::Arc<SourceFile>| !root.text.contains("extern crate");
    is_crate("kernel_core")
        && !is_crate(name)
        && root.and_then(|root| SourceFile::at(root.into())).is_some_and(adds_none)
}
