//! Tokens from text of our own.

use proc_macro2::TokenStream;

/// Lexes text that is known to be valid. `str::parse` would first check it with a slow lexer of its own.
pub fn lex(text: &str) -> TokenStream {
    extern crate proc_macro;
    match proc_macro::is_available().then(|| text.parse::<proc_macro::TokenStream>()) {
        Some(Ok(tokens)) => tokens.into(),
        _ => text.parse().expect("our own text lexes"),
    }
}
