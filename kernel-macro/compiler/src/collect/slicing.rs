//! Leaves out of an item's macro the functions of its module that it cannot reach.
//!
//! A kernel parses all that its chain brings, and it seldom needs much of a large module. Such a module's free functions
//! therefore travel apart, as *parts*, and the unit is put together again from whichever have arrived.

use crate::syntax::name_of;
use proc_macro2::{Delimiter, TokenStream, TokenTree};
use quote::quote;
use rustc_hash::{FxHashMap, FxHashSet};

/// A module with fewer free functions is not worth taking apart.
const MIN_FUNCTIONS: usize = 16;
/// How many macros may hold a function, on average.
const MAX_COPIES: usize = 8;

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

    /// The parts that the item of each name carries itself. Those that every item needs go to `shared`, as do all if the
    /// functions call each other so much that the copies would outweigh them.
    pub fn distribute(&self, names: impl Iterator<Item = String>, shared: &mut Vec<TokenTree>) -> Vec<TokenStream> {
        let mut common = self.reached(self.mentioned_by_rest.clone(), &FxHashSet::default());
        let (mut own, mut copies): (Vec<FxHashSet<_>>, _) = (Vec::new(), 0);
        for name in names {
            let start = self.positions.get(&name).filter(|_| copies <= MAX_COPIES * self.functions.len());
            own.push(self.reached(start.into_iter().copied().collect(), &common));
            copies += own[own.len() - 1].len();
        }
        if copies > MAX_COPIES * self.functions.len() {
            common.extend(0..self.functions.len());
            own.iter_mut().for_each(FxHashSet::clear);
        }
        let parts = |positions: &FxHashSet<usize>| -> TokenStream {
            positions.iter().map(|&position| self.functions[position].0.clone()).collect()
        };
        shared.extend(parts(&common));
        own.iter().map(parts).collect()
    }

    /// These functions and all that they mention, apart from the `known` ones.
    fn reached(&self, mut next: Vec<usize>, known: &FxHashSet<usize>) -> FxHashSet<usize> {
        let mut reached = FxHashSet::default();
        while let Some(position) = next.pop() {
            if !known.contains(&position) && reached.insert(position) {
                next.extend(&self.functions[position].1);
            }
        }
        reached
    }
}
