//! What rustc does to an item before it reads it: evaluates each `#[cfg]`, and expands each `macro_rules!`.
//!
//! An attribute macro gets its item with neither done. The host keeps those tokens, and device code is made from a copy.
//! Only the macros that the item itself defines can be expanded, since no other definition is in sight.

mod conditions;
mod expansion;
mod hygiene;
mod matching;
mod stripping;
mod tokens;

pub use conditions::is_answer;

use crate::collect::MAX_NESTING;
use crate::error::{Result, refuse};
use expansion::Expander;
use proc_macro2::{TokenStream, TokenTree};
use quote::quote;

pub enum Preprocessed {
    /// The item has neither conditions nor macros.
    Plain,
    /// The item under attributes with which rustc evaluates its conditions, and calls our macro again.
    Question(TokenStream),
    Done {
        /// The item as it was written.
        host: TokenStream,
        /// The item as rustc will read it.
        device: Result<TokenStream>,
        /// Statements that confirm each `cfg!`.
        guards: TokenStream,
    },
}

/// `attribute` makes the attribute that is being expanded.
pub fn preprocess(item: &TokenStream, attribute: impl FnOnce() -> TokenStream) -> Preprocessed {
    // Printing runs in rustc's optimised code, and is much quicker than a walk over the tokens.
    let text = format!("{item}");
    if !text.contains("cfg") && !text.contains("macro_rules") {
        return Preprocessed::Plain;
    }
    let (mut conditions, host) = conditions::take_answers(item.clone());
    // `normalize` reports brackets that nest too deep.
    let Some(tokens) = tokens::read(host.clone(), 0) else { return Preprocessed::Plain };
    conditions.search(&tokens);
    if conditions.is_empty() && !text.contains("macro_rules") {
        return Preprocessed::Plain;
    }
    let ask = |questions: TokenStream| {
        let attribute = attribute();
        Preprocessed::Question(quote!(#attribute #questions #host))
    };
    if let Some(questions) = conditions.questions() {
        return ask(questions);
    }
    let mut expander = Expander::new(&mut conditions);
    let expand = |expander: &mut Expander| {
        let expanded = tokens::write(&expander.item(&tokens)?);
        refuse_deep_nesting(expanded.clone(), 0)?;
        let mut item: syn::Item = syn::parse2(expanded)?;
        stripping::strip(&mut item);
        hygiene::apply(item, &expander.definition_of_call)
    };
    let (device, guards) = (expand(&mut expander), expander.guards);
    // A macro may have put a condition together.
    match conditions.questions() {
        Some(questions) => ask(questions),
        None => Preprocessed::Done { device, host, guards },
    }
}

/// An expansion may nest deeper than the parser's stack allows.
fn refuse_deep_nesting(tokens: TokenStream, depth: usize) -> Result<()> {
    tokens.into_iter().try_for_each(|tree| match tree {
        TokenTree::Group(group) if depth >= MAX_NESTING => refuse!(
            group.span_open(),
            "with its macros expanded, this nests more than {MAX_NESTING} deep: use a repetition, or a function"
        ),
        TokenTree::Group(group) => refuse_deep_nesting(group.stream(), depth + 1),
        _ => Ok(()),
    })
}
