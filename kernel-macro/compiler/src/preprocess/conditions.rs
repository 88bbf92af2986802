//! Has rustc evaluate the condition of each `#[cfg]` and `cfg!` inside an item.
//!
//! A macro is not told which conditions hold. But rustc evaluates each `#[cfg_attr]` on an item before it calls the
//! item's macro. So the macro writes the item again with one for each condition, and sees which attributes are left.

use super::tokens::{Token, flatten, read, write};
use proc_macro2::{Delimiter, TokenStream, TokenTree};
use quote::{format_ident, quote};
use rustc_hash::FxHashMap;

const ASKED: &str = "__conditions_are_evaluated";
const HOLDS: &str = "__holds_";

#[derive(Default)]
pub struct Conditions {
    /// Each condition that has been met, and whether it holds. Only the first `answered` have been put to rustc.
    list: Vec<(TokenStream, bool)>,
    answered: usize,
    positions: FxHashMap<String, usize>,
}

/// The conditions that rustc has been asked, and the item without the attributes that hold them.
pub fn take_answers(item: TokenStream) -> (Conditions, TokenStream) {
    let (trees, mut conditions): (Vec<_>, _) = (item.clone().into_iter().collect(), Conditions::default());
    let contents = |attribute: &[TokenTree; 2]| match attribute {
        [TokenTree::Punct(_), TokenTree::Group(brackets)] => Some(brackets.stream().into_iter().collect::<Vec<_>>()),
        _ => None,
    };
    let mut attributes = trees.as_chunks().0.iter().map_while(contents);
    let Some([TokenTree::Ident(name), TokenTree::Group(asked)]) =
        attributes.next().and_then(|first| <[_; 2]>::try_from(first).ok())
    else {
        return (conditions, item);
    };
    if name != ASKED {
        return (conditions, item);
    }
    for condition in read(asked.stream(), 0).unwrap_or_default() {
        if let Token::Group(_, _, inside) = condition {
            conditions.holds(&inside);
        }
    }
    let position = |attribute: Vec<TokenTree>| attribute.first()?.to_string().strip_prefix(HOLDS)?.parse().ok();
    let holding: Vec<usize> = attributes.map_while(position).collect();
    conditions.list.iter_mut().enumerate().for_each(|(i, (_, holds))| *holds = holding.contains(&i));
    conditions.answered = conditions.list.len();
    (conditions, trees[2 * (holding.len() + 1)..].iter().cloned().collect())
}

/// Whether an attribute is one of those that [`take_answers`] reads.
pub fn is_answer(attribute: &syn::Attribute) -> bool {
    attribute.path().get_ident().is_some_and(|name| name == ASKED || name.to_string().starts_with(HOLDS))
}

/// The condition, if these are the contents of the brackets of a `#[cfg]`.
pub fn of_attribute(inside: &[Token]) -> Option<Vec<Token>> {
    match &flatten(inside)[..] {
        [name, Token::Group(_, _, condition)] if name.is("cfg") => Some(condition.to_vec()),
        _ => None,
    }
}

/// Whether these tokens start with `#[cfg(test)] mod`. Such a module is for the host, whatever the condition's value.
pub fn starts_test_module(tokens: &[Token]) -> bool {
    let [pound, Token::Group(Delimiter::Bracket, _, inside), rest @ ..] = tokens else { return false };
    let is_prefix = |token: &&Token| token.is("#") || token.is("pub") || matches!(token, Token::Group(..));
    pound.is("#")
        && matches!(of_attribute(inside).as_deref(), Some([name]) if name.is("test"))
        && rest.iter().find(|token| !is_prefix(token)).is_some_and(|keyword| keyword.is("mod"))
}

/// How many tokens the module at the start of these takes, with its attributes.
pub fn module_len(tokens: &[Token]) -> usize {
    let is_end = |token: &Token| token.is(";") || matches!(token, Token::Group(Delimiter::Brace, ..));
    tokens.iter().position(is_end).map_or(tokens.len(), |end| end + 1)
}

fn key(condition: &[Token]) -> TokenStream {
    let mut condition = flatten(condition);
    condition.pop_if(|last| last.is(","));
    write(&condition)
}

impl Conditions {
    /// Notes the conditions that are written out, which saves a round of questions for each level at which they nest.
    pub fn search(&mut self, mut tokens: &[Token]) {
        while let [first, rest @ ..] = tokens {
            if first.is("#") && starts_test_module(tokens) {
                tokens = &tokens[module_len(tokens)..];
                continue;
            }
            match (first, rest) {
                (_, [Token::Group(Delimiter::Bracket, _, inside), ..]) if first.is("#") || first.is("!") => {
                    of_attribute(inside).iter().for_each(|condition| _ = self.holds(condition));
                }
                (_, [bang, Token::Group(_, _, condition), ..]) if first.is("cfg") && bang.is("!") => {
                    _ = self.holds(condition)
                }
                (Token::Group(_, _, inside) | Token::Fragment(_, inside), _) => self.search(inside),
                _ => {}
            }
            tokens = rest;
        }
    }

    /// `None` if rustc has not been asked yet. The condition is then among the next [`questions`](Self::questions).
    pub fn holds(&mut self, condition: &[Token]) -> Option<bool> {
        let condition = key(condition);
        // One with a metavariable is not a condition yet.
        let text = Some(condition.to_string()).filter(|text| !text.contains('$'))?;
        let position = *self.positions.entry(text).or_insert_with(|| {
            self.list.push((condition, false));
            self.list.len() - 1
        });
        (position < self.answered).then(|| self.list[position].1)
    }

    pub fn is_empty(&self) -> bool {
        self.list.is_empty()
    }

    /// The attributes that [`take_answers`] reads, unless every condition has its answer.
    pub fn questions(&self) -> Option<TokenStream> {
        let (asked, conditions): (_, Vec<_>) =
            (format_ident!("{ASKED}"), self.list.iter().map(|(condition, _)| condition).collect());
        let answers = (0..self.list.len()).map(|i| format_ident!("{HOLDS}{i}"));
        (self.answered < self.list.len())
            .then(|| quote!(#[#asked(#((#conditions))*)] #(#[cfg_attr(#conditions, #answers)])*))
    }
}
