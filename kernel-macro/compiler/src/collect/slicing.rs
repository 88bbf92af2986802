//! Leaves out of an item's macro the functions of its module that it cannot reach.
//!
//! Each item's macro holds its whole unit, so a module of many functions would take quadratic room. Its free functions
//! therefore travel apart, as *parts*, and the unit is put together again from whichever have arrived.

use crate::syntax::name_of;
use proc_macro2::{Delimiter, TokenStream, TokenTree};
use quote::quote;
use rustc_hash::{FxHashMap, FxHashSet};

/// A module with fewer free functions is not worth taking apart.
const MIN_FUNCTIONS: usize = 16;

pub struct Slices {
    /// The unit's items other than its free functions.
    pub rest: TokenStream,
    /// Each function as a part, and the functions that it mentions.
    functions: Vec<(TokenStream, Vec<usize>)>,
    positions: FxHashMap<String, usize>,
    mentioned_by_rest: Vec<usize>,
}

impl Slices {
    /// `None` if the unit is small. `id` is its number.
    pub fn new(id: &TokenTree, items: &TokenStream) -> Option<Self> {
        let trees: Vec<_> = items.clone().into_iter().collect();
        let (mut rest, mut functions, mut start, mut name) = (Vec::new(), Vec::new(), 0, None);
        for i in 0..trees.len() {
            let is_end = match &trees[i..] {
                [TokenTree::Ident(keyword), TokenTree::Ident(next), ..] if keyword == "fn" => {
                    name = Some(name_of(next));
                    false
                }
                // Braces may also hold a const argument.
                [TokenTree::Group(_), TokenTree::Punct(next), ..] if matches!(next.as_char(), ',' | '>') => false,
                [TokenTree::Group(group), ..] if group.delimiter() == Delimiter::Bracket => {
                    i == 2 && trees[1].to_string() == "!"
                }
                // A `macro_rules!` may have passed a whole item, or just a type of this one.
                [TokenTree::Group(group), ..] if group.delimiter() == Delimiter::None => return None,
                [TokenTree::Group(group), ..] => group.delimiter() == Delimiter::Brace,
                [TokenTree::Punct(mark), ..] => mark.as_char() == ';',
                _ => false,
            };
            if is_end {
                match name.take() {
                    Some(name) => functions.push((name, trees[start..=i].iter().cloned().collect::<TokenStream>())),
                    None => rest.extend_from_slice(&trees[start..=i]),
                }
                start = i + 1;
            }
        }
        (functions.len() >= MIN_FUNCTIONS && start == trees.len()).then_some(())?;
        let positions: FxHashMap<_, _> = functions.iter().enumerate().map(|(i, (name, _))| (name.clone(), i)).collect();
        let mentioned = |tokens: &TokenStream| {
            let text = tokens.to_string();
            let words = text.split(|character: char| {
                character.is_ascii() && !character.is_ascii_alphanumeric() && character != '_'
            });
            words.filter_map(|word| positions.get(word).copied()).collect()
        };
        let rest = rest.into_iter().collect();
        let functions =
            functions.iter().map(|(name, tokens)| (quote!([#id #name { #tokens }]), mentioned(tokens))).collect();
        Some(Self { mentioned_by_rest: mentioned(&rest), rest, functions, positions })
    }

    /// The parts that the item of this name may need.
    pub fn parts_for(&self, name: &str) -> TokenStream {
        let mut next: Vec<_> = self.mentioned_by_rest.iter().chain(self.positions.get(name)).copied().collect();
        let (mut seen, mut parts) = (FxHashSet::default(), Vec::new());
        while let Some(position) = next.pop() {
            if seen.insert(position) {
                let (part, mentioned) = &self.functions[position];
                parts.push(part.clone());
                next.extend(mentioned);
            }
        }
        parts.into_iter().collect()
    }
}
