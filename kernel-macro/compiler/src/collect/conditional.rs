//! Has rustc evaluate each `#[cfg_attr]` inside an item that matters to device code.
//!
//! A macro is not told which conditions hold. So it writes the item twice, with and without the attributes, each copy
//! under a `#[cfg]`. rustc keeps one of them, and expands the macro on it again.

use super::normalize::{MAX_NESTING, attribute_name, attribute_tokens, is_pound, regroup};
use crate::items::is_inert;
use proc_macro2::{Delimiter, TokenStream, TokenTree};
use quote::quote;

/// The two copies of an item, each under `attribute`. `None` if no condition matters.
pub fn split_on_condition(item: &TokenStream, attribute: impl FnOnce() -> TokenStream) -> Option<TokenStream> {
    // Printing runs in rustc's optimised code, and is much quicker than a walk over the tokens.
    format!("{item}").contains("cfg_attr").then_some(())?;
    let (condition, attribute) = (first_condition(item.clone(), 0)?, attribute());
    let [with, without] = [true, false].map(|holds| assuming(item.clone(), &condition.to_string(), holds, 0));
    Some(quote!(#[cfg(#condition)] #attribute #with #[cfg(not(#condition))] #attribute #without))
}

/// The condition of a `cfg_attr`, and its attributes, if these are the brackets of one.
fn conditional(brackets: Option<&TokenTree>) -> Option<(TokenStream, Vec<TokenStream>)> {
    attribute_name(brackets).filter(|name| name == "cfg_attr")?;
    let TokenTree::Group(brackets) = brackets? else { return None };
    let [_, TokenTree::Group(arguments)] = &attribute_tokens(brackets.stream())[..] else { return None };
    let arguments = attribute_tokens(arguments.stream());
    let parts = arguments.split(|tree| matches!(tree, TokenTree::Punct(punct) if punct.as_char() == ','));
    let mut parts = parts.filter(|part| !part.is_empty()).map(|part| part.iter().cloned().collect());
    Some((parts.next()?, parts.collect()))
}

fn matters(attribute: &TokenStream) -> bool {
    let Some(TokenTree::Ident(name)) = attribute.clone().into_iter().next() else { return true };
    let name = name.to_string();
    !is_inert(&name) || matches!(name.as_str(), "cfg_attr" | "derive" | "kernel" | "repr")
}

fn first_condition(tokens: TokenStream, depth: usize) -> Option<TokenStream> {
    tokens.into_iter().find_map(|tree| match (conditional(Some(&tree)), tree) {
        (Some((condition, attributes)), _) => attributes.iter().any(matters).then_some(condition),
        (None, TokenTree::Group(group)) if depth < MAX_NESTING => first_condition(group.stream(), depth + 1),
        _ => None,
    })
}

/// Replaces each `cfg_attr` on this condition with its attributes, or with nothing.
fn assuming(tokens: TokenStream, condition: &str, holds: bool, depth: usize) -> TokenStream {
    let (mut trees, mut output) = (tokens.into_iter().peekable(), TokenStream::new());
    while let Some(tree) = trees.next() {
        match &tree {
            _ if is_pound(&tree) => {
                let bang = trees.next_if(|next| matches!(next, TokenTree::Punct(punct) if punct.as_char() == '!'));
                match conditional(trees.peek()).filter(|(own, _)| own.to_string() == condition) {
                    Some((_, attributes)) => {
                        let Some(TokenTree::Group(brackets)) = trees.next() else { continue };
                        for attribute in attributes.into_iter().filter(|_| holds) {
                            let brackets = regroup(&brackets, Delimiter::Bracket, attribute);
                            output.extend(quote!(#tree #bang #brackets));
                        }
                    }
                    None => output.extend(quote!(#tree #bang)),
                }
            }
            // Other groups stay the very tokens that they were, since rustc loses the invisible ones that a macro makes.
            TokenTree::Group(group) if depth < MAX_NESTING && group.to_string().contains("cfg_attr") => {
                let inside = assuming(group.stream(), condition, holds, depth + 1);
                output.extend([regroup(group, group.delimiter(), inside)]);
            }
            _ => output.extend([tree]),
        }
    }
    output
}
