//! The examples and tests, which use the crates as an outsider does.

#[cfg(doctest)]
mod docs;
