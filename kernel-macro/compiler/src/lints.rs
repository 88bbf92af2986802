//! The `#[allow]` attributes of generated code.

use crate::lexing::lex;
use proc_macro2::TokenStream;

/// Attributes that allow some of rustc's lints and some of clippy's. Only clippy sees its own, since rustc is slow to
/// skip them.
pub fn allow(rustc: &str, clippy: &str) -> TokenStream {
    lex(&match (rustc, clippy) {
        ("", _) => format!("#[cfg_attr(clippy, allow({clippy}))]"),
        _ => format!("#[allow({rustc})] #[cfg_attr(clippy, allow({clippy}))]"),
    })
}

/// Allows every lint. It is for copies of the user's code, since the original gets the lints.
pub fn allow_everything() -> TokenStream {
    allow(
        "warnings, unused, nonstandard_style, non_local_definitions, overflowing_literals, arithmetic_overflow, \
         unconditional_panic, unused_qualifications",
        "clippy::all, clippy::pedantic, clippy::nursery, clippy::restriction",
    )
}

/// Allows the lints that fire on host code which repeats the types of a kernel's parameters.
pub fn allow_for_host_side() -> TokenStream {
    allow("unused_mut, private_bounds, private_interfaces", "clippy::all, clippy::pedantic, clippy::nursery")
}
