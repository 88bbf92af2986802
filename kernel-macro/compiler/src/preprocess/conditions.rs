//! Has rustc evaluate the condition of each `#[cfg]` and `cfg!` inside an item.
//!
//! A macro is not told which conditions hold. But rustc evaluates each `#[cfg_attr]` on an item before it calls the
//! item's macro. So the macro writes the item again with one for each condition, and sees which attributes are left.

use super::tokens::{Token, flatten, write};
use proc_macro2::{Delimiter, TokenStream, TokenTree};
use quote::{format_ident, quote};
use rustc_hash::FxHashMap;

const ASKED: &str = "__conditions_are_evaluated";
const HOLDS: &str = "__holds_";

#[derive(Default)]
pub struct Conditions {
    /// Each condition in the order of its first use, and whether it holds.
    list: Vec<(TokenStream, bool)>,
    positions: FxHashMap<String, usize>,
}

/// The positions of the conditions that hold, if rustc has been asked, and the item without those attributes.
pub fn take_answers(item: TokenStream) -> (Option<Vec<usize>>, TokenStream) {
    let trees: Vec<_> = item.clone().into_iter().collect();
    let name = |attribute: &[TokenTree; 2]| match attribute {
        [TokenTree::Punct(_), TokenTree::Group(brackets)] => Some(brackets.stream().to_string()),
        _ => None,
    };
    let mut names = trees.as_chunks().0.iter().map_while(name);
    if names.next().is_none_or(|name| name != ASKED) {
        return (None, item);
    }
    let answers: Vec<_> = names.map_while(|name| name.strip_prefix(HOLDS)?.parse().ok()).collect();
    let rest = trees[2 * (answers.len() + 1)..].iter().cloned().collect();
    (Some(answers), rest)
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
    pub fn among(tokens: &[Token]) -> Self {
        let mut conditions = Self::default();
        conditions.search(tokens);
        conditions
    }

    fn search(&mut self, mut tokens: &[Token]) {
        while let [first, rest @ ..] = tokens {
            if first.is("#") && starts_test_module(tokens) {
                tokens = &tokens[module_len(tokens)..];
                continue;
            }
            match (first, rest) {
                (_, [Token::Group(Delimiter::Bracket, _, inside), ..]) if first.is("#") || first.is("!") => {
                    of_attribute(inside).iter().for_each(|condition| self.add(condition));
                }
                (_, [bang, Token::Group(_, _, condition), ..]) if first.is("cfg") && bang.is("!") => {
                    self.add(condition)
                }
                (Token::Group(_, _, inside) | Token::Fragment(_, inside), _) => self.search(inside),
                _ => {}
            }
            tokens = rest;
        }
    }

    fn add(&mut self, condition: &[Token]) {
        let condition = key(condition);
        let text = condition.to_string();
        // One with a metavariable is not a condition yet.
        if !text.contains('$') && !self.positions.contains_key(&text) {
            self.positions.insert(text, self.list.len());
            self.list.push((condition, false));
        }
    }

    pub fn is_empty(&self) -> bool {
        self.list.is_empty()
    }

    /// The attributes that [`take_answers`] reads.
    pub fn questions(&self) -> TokenStream {
        let (asked, conditions) = (format_ident!("{ASKED}"), self.list.iter().map(|(condition, _)| condition));
        let answers = (0..self.list.len()).map(|i| format_ident!("{HOLDS}{i}"));
        quote!(#[#asked] #(#[cfg_attr(#conditions, #answers)])*)
    }

    pub fn answer(&mut self, holding: &[usize]) {
        self.list.iter_mut().enumerate().for_each(|(i, (_, holds))| *holds = holding.contains(&i));
    }

    /// `None` if rustc was not asked, because a macro put the condition together.
    pub fn holds(&self, condition: &[Token]) -> Option<bool> {
        self.positions.get(&key(condition).to_string()).map(|&position| self.list[position].1)
    }
}
