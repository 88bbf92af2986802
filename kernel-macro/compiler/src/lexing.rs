//! Tokens from text of our own.

use proc_macro2::TokenStream;

/// As `str::parse`, which inside a macro lexes twice: first by slow code, to see that rustc will not fail.
pub fn lex(text: &str) -> TokenStream {
    extern crate proc_macro;
    match proc_macro::is_available().then(|| text.parse::<proc_macro::TokenStream>()) {
        Some(Ok(tokens)) => tokens.into(),
        _ => text.parse().expect("our own text lexes"),
    }
}
