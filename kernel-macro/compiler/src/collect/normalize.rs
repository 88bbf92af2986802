//! Makes an item's tokens fit to be carried by a chain and parsed.

use crate::error::{Result, refuse};
use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};

/// How deep brackets may nest. syn recurses once for each level, on the stack of an unoptimised macro.
pub const MAX_NESTING: usize = 64;

/// The tokens of an attribute, without the invisible brackets of a `$meta`.
pub(super) fn attribute_tokens(tokens: TokenStream) -> Vec<TokenTree> {
    let unwrap = |tree| match tree {
        TokenTree::Group(group) if group.delimiter() == Delimiter::None => attribute_tokens(group.stream()),
        other => vec![other],
    };
    tokens.into_iter().flat_map(unwrap).collect()
}

pub(super) fn attribute_name(tree: Option<&TokenTree>) -> Option<proc_macro2::Ident> {
    let TokenTree::Group(group) = tree? else { return None };
    match attribute_tokens(group.stream()).into_iter().next()? {
        TokenTree::Ident(name) if group.delimiter() == Delimiter::Bracket => Some(name),
        _ => None,
    }
}

pub(super) fn is_pound(tree: &TokenTree) -> bool {
    matches!(tree, TokenTree::Punct(punct) if punct.as_char() == '#')
}

pub(super) fn regroup(group: &Group, delimiter: Delimiter, stream: TokenStream) -> TokenTree {
    let mut copy = Group::new(delimiter, stream);
    copy.set_span(group.span());
    copy.into()
}

/// Drops doc comments, and puts real parentheses around what a `macro_rules!` passed as an `$expr`, because
/// the invisible ones are lost on the way.
pub fn normalize(tokens: TokenStream) -> Result<TokenStream> {
    normalize_at(tokens, 0)
}

/// Whether `normalize` would leave a group as it is. Most groups need no change, and looking is quicker than
/// rebuilding.
fn is_normal(group: &Group, depth: usize) -> bool {
    if depth >= MAX_NESTING || group.delimiter() == Delimiter::None {
        return false;
    }
    for tree in group.stream() {
        match &tree {
            TokenTree::Group(inner) if !is_normal(inner, depth + 1) => return false,
            TokenTree::Punct(punct) if punct.as_char() == '#' => return false,
            _ => {}
        }
    }
    true
}

fn normalize_at(tokens: TokenStream, depth: usize) -> Result<TokenStream> {
    let (mut trees, mut output) = (tokens.into_iter().peekable(), Vec::new());
    while let Some(tree) = trees.next() {
        match &tree {
            _ if is_pound(&tree) => {
                let bang = trees.next_if(|next| matches!(next, TokenTree::Punct(punct) if punct.as_char() == '!'));
                match attribute_name(trees.peek()) {
                    Some(name) if name == "doc" => drop(trees.next()),
                    Some(name) if name == "cfg" => {
                        refuse!(
                            name.span(),
                            "device code cannot follow this `#[cfg]`: put it on a statement or an item"
                        )
                    }
                    Some(_) => output.extend([tree].into_iter().chain(bang).chain(trees.next())),
                    None => output.extend([tree].into_iter().chain(bang)),
                }
            }
            TokenTree::Group(group) if depth >= MAX_NESTING => {
                refuse!(
                    group.span_open(),
                    "brackets nest more than {MAX_NESTING} deep here: move part of this to a function"
                )
            }
            TokenTree::Group(group) if !is_normal(group, depth) => {
                let stream = normalize_at(group.stream(), depth + 1)?;
                let needs_parentheses = group.delimiter() == Delimiter::None && has_operators(&stream);
                output.push(regroup(
                    group,
                    if needs_parentheses { Delimiter::Parenthesis } else { group.delimiter() },
                    stream,
                ));
            }
            _ => output.push(tree),
        }
    }
    Ok(output.into_iter().collect())
}

fn has_operators(tokens: &TokenStream) -> bool {
    use syn::Expr::{Assign, Binary, Cast, Closure, If, Match, Range, Reference, Struct, Unary};
    matches!(
        syn::parse2(tokens.clone()),
        Ok(Assign(_)
            | Binary(_)
            | Cast(_)
            | Closure(_)
            | If(_)
            | Match(_)
            | Range(_)
            | Reference(_)
            | Struct(_)
            | Unary(_))
    )
}

/// Removes an attribute that only this compiler knows. Groups without one stay the very tokens that they were.
pub fn without_attribute(tokens: TokenStream, name: &str) -> TokenStream {
    if !tokens.to_string().contains(name) {
        return tokens;
    }
    let (mut trees, mut output) = (tokens.into_iter().peekable(), Vec::new());
    while let Some(tree) = trees.next() {
        match &tree {
            _ if is_pound(&tree) && attribute_name(trees.peek()).is_some_and(|found| found == name) => {
                drop(trees.next())
            }
            TokenTree::Group(group) if group.to_string().contains(name) => {
                output.push(regroup(group, group.delimiter(), without_attribute(group.stream(), name)));
            }
            _ => output.push(tree),
        }
    }
    output.into_iter().collect()
}
