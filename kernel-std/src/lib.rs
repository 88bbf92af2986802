//! Fast, portable GPU algorithms written in plain Rust.
