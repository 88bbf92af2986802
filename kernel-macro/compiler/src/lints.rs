//! The `#[allow]` attributes of generated code.

use crate::lexing::lex;
use proc_macro2::TokenStream;

/// Attributes that allow two lists of lints. Those of clippy are kept from rustc, which is slow to pass over them.
pub fn allow(rustc: &str, clippy: &str) -> TokenStream {
    lex(&match (rustc, clippy) {
        ("", _) => format!("#[cfg_attr(clippy, allow({clippy}))]"),
        _ => format!("#[allow({rustc})] #[cfg_attr(clippy, allow({clippy}))]"),
    })
}

/// For copies of the user's code, whose original gets the lints.
pub fn allow_everything() -> TokenStream {
    allow(
        "warnings, unused, nonstandard_style, non_local_definitions, overflowing_literals, arithmetic_overflow, \
         unconditional_panic",
        "clippy::all, clippy::pedantic, clippy::nursery, clippy::restriction",
    )
}

/// For code that repeats the types of a kernel's parameters on the host's side.
pub fn allow_for_host_side() -> TokenStream {
    allow("unused_mut, private_bounds, private_interfaces", "clippy::all, clippy::pedantic, clippy::nursery")
}
