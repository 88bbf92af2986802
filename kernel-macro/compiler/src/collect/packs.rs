//! Keeps the macros of a deep or wide program from each holding all that it needs, which would take quadratic room.
//!
//! What would be repeated too often goes into a *pack*: a macro at the root of its crate, which bundles only name. A
//! chain's last link fetches the packs before it does anything else. As in a log-structured merge tree, the packs of one
//! tier are merged when there are many, so a chain has few to fetch, and a unit is copied once for each tier.
//!
//! A pack is *lazy* if only function bodies lead to it, and it has no `impl`. Then no other unit's check can depend on it,
//! so only a kernel's chain fetches it.
//!
//! ```text
//! pack    = { name tier is_lazy "crate" $crate }
//! fetched = ( name (unit | part)* )
//! ```

use super::bundle::{crate_name, parts, text};
use super::{optional, parking};
use crate::lints::allow_everything;
use proc_macro2::{Delimiter, Span, TokenStream, TokenTree};
use quote::{format_ident, quote, quote_spanned};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use std::hash::BuildHasher;

/// A bundle holds at most this many units and parts itself. Most programs have no more, and so fetch nothing.
const MAX_INLINE: usize = 6;
/// A unit with more macros than this keeps even its own tokens in a pack, unless its copies take little text.
const MAX_COPIES: usize = 8;
const MAX_COPIED_BYTES: usize = 32 << 10;
/// So many packs of one tier become one of the next.
const MERGED_PACKS: usize = 16;
/// The levels of rustc's `recursion_limit` that a chain's links and its packs may take together.
const MAX_DEPTH: usize = 64;
/// Past that, packs are gathered in a tree, this many at each node.
const FAN_IN: usize = 8;

fn has(tree: &TokenTree, delimiter: Delimiter) -> bool {
    matches!(tree, TokenTree::Group(group) if group.delimiter() == delimiter)
}

fn is_pack(tree: &TokenTree) -> bool {
    has(tree, Delimiter::Brace)
}

/// What tells a unit, a part or a pack from any other.
pub(super) fn key(tree: &TokenTree) -> String {
    let TokenTree::Group(group) = tree else { return String::new() };
    let count = if group.delimiter() == Delimiter::Bracket { 2 } else { 1 };
    group.stream().into_iter().take(count).map(|tree| text(&tree) + " ").collect()
}

/// The parts of each bundle among what a chain gathered, and the fetched packs.
pub(super) fn split(gathered: &[TokenTree]) -> (Vec<Vec<TokenTree>>, Vec<&TokenTree>) {
    let (bundles, fetched): (Vec<_>, _) = gathered.iter().partition(|tree| has(tree, Delimiter::Brace));
    (bundles.into_iter().map(parts).collect(), fetched)
}

/// A bundle's mention of a pack.
struct Reference {
    tree: TokenTree,
    name: String,
    /// Its tier, and whether it is lazy. Only packs that agree in both are merged.
    class: (usize, bool),
}

/// The packs that some bundles name, each once.
fn references(bundles: &[Vec<TokenTree>]) -> Vec<Reference> {
    let mut seen = FxHashSet::default();
    let read = |tree: &TokenTree| {
        let [_, tier, is_lazy, ..] = &parts(tree)[..] else { return None };
        Some(Reference {
            tree: tree.clone(),
            name: key(tree),
            class: (text(tier).parse().ok()?, text(is_lazy) == "true"),
        })
    };
    bundles.iter().flatten().filter(|tree| is_pack(tree) && seen.insert(key(tree))).filter_map(read).collect()
}

/// The class of packs that is due to be merged.
fn full_class<'a>(mut packs: impl Iterator<Item = &'a Reference> + Clone) -> Option<(usize, bool)> {
    let all = packs.clone();
    packs
        .find(|pack| all.clone().filter(|other| other.class == pack.class).count() >= MERGED_PACKS)
        .map(|pack| pack.class)
}

/// If a chain's input names packs that it needs and lacks, the rest of the chain. That ends in `last`, with `stage`
/// before the input.
pub fn fetch(input: &TokenStream, stage: &TokenStream, last: &str, core: &syn::Path) -> Option<TokenStream> {
    let trees: Vec<_> = input.clone().into_iter().collect();
    let (own, gathered) = trees.split_first()?;
    let (bundles, fetched) = split(gathered);
    let (mut missing, known): (_, FxHashSet<_>) =
        (references(&bundles), fetched.iter().map(|pack| key(pack)).collect());
    let full = full_class(missing.iter());
    missing
        .retain(|pack| !known.contains(&pack.name) && (last == "compile" || !pack.class.1 || Some(pack.class) == full));
    missing.first()?;
    // A unit that is not exported has no number, but its header tells it from the others of its module.
    let identity: Vec<_> = parts(own).iter().take(2).map(text).collect();
    let (stem, allow) = (FxBuildHasher.hash_one((identity, fetched.len())), allow_everything());
    let (mut imports, mut links, own_crate) = (TokenStream::new(), Vec::new(), crate_name());
    for pack in &missing {
        let [name, _, _, home, root] = &parts(&pack.tree)[..] else { continue };
        // rustc refuses a path to a macro that another macro exported in the same crate, but not a glob's import of it.
        imports.extend(if text(home) == own_crate {
            quote!(pub(crate) use #root::*;)
        } else {
            quote!(pub(crate) use #root::#name;)
        });
        links.push(quote!(roots::#name));
    }
    let mut modules = quote!(pub(crate) mod roots { #imports });
    let is_deep = bundles.len() * (optional::DEPTH_OF_LINK + 1) + links.len() > MAX_DEPTH;
    while is_deep && links.len() > FAN_IN {
        let count = links.len();
        let gather = |(i, chunk): (usize, &[TokenStream])| {
            let module = format_ident!("chunk_{count}_{i}");
            let call =
                parking::resume(chunk.iter().map(|link| quote!(super::#link)), "park", &TokenStream::new(), core);
            modules.extend(quote!(pub(crate) mod #module { #call }));
            quote!(#module::parked)
        };
        links = links.chunks(FAN_IN).enumerate().map(gather).collect();
    }
    // Modules in a block cannot name each other, so one more holds them all.
    let holder = format_ident!("__device_packs_{stem}");
    let call = optional::call(links.iter().map(|link| quote!(#holder::#link)), &quote!(#stage #input), last, core);
    Some(quote!(#[doc(hidden)] #allow mod #holder { #modules } #call))
}

/// What a unit's dependencies brought.
pub struct Carried {
    /// Each pack that adds something, with the units and parts that it adds if it was fetched.
    packs: Vec<(Reference, Option<Vec<TokenTree>>)>,
    inline: Vec<TokenTree>,
}

impl Carried {
    pub(super) fn new(bundles: &[Vec<TokenTree>], fetched: &[&TokenTree]) -> Self {
        let fetched: FxHashMap<_, _> = fetched.iter().map(|&pack| (key(pack), pack)).collect();
        let with_contents = |pack: Reference| {
            let contents = fetched.get(&pack.name).map(|pack| parts(pack).split_off(1));
            (pack, contents)
        };
        let mut packs: Vec<_> = references(bundles).into_iter().map(with_contents).collect();
        packs.sort_by_key(|(_, contents)| std::cmp::Reverse(contents.as_ref().map(Vec::len)));
        // A lazy pack comes last, since it cannot stand in for what a check needs.
        let mut seen = FxHashSet::default();
        let mut prune = |trees: &mut Vec<TokenTree>| trees.retain(|tree| !is_pack(tree) && seen.insert(key(tree)));
        packs.iter_mut().filter(|(pack, _)| !pack.class.1).flat_map(|(_, contents)| contents).for_each(&mut prune);
        let mut inline = bundles.iter().flat_map(|bundle| bundle.iter().skip(2)).cloned().collect();
        prune(&mut inline);
        packs.iter_mut().filter(|(pack, _)| pack.class.1).flat_map(|(_, contents)| contents).for_each(&mut prune);
        packs.retain(|(_, contents)| contents.as_ref().is_none_or(|contents| !contents.is_empty()));
        Self { packs, inline }
    }

    /// Every unit and part that has arrived, once.
    pub(super) fn contents(&self) -> impl Iterator<Item = &TokenTree> {
        self.inline.iter().chain(self.packs.iter().flat_map(|(_, contents)| contents).flatten())
    }

    /// What the unit's own bundles must carry of this, after merging a class that is full.
    pub fn merged(&self, writer: &mut Writer) -> Vec<TokenTree> {
        let full = full_class(self.packs.iter().filter(|(_, contents)| contents.is_some()).map(|(pack, _)| pack));
        let is_due = |(pack, contents): &&(Reference, Option<Vec<_>>)| Some(pack.class) == full && contents.is_some();
        let contents = self.packs.iter().filter(is_due).flat_map(|(_, contents)| contents).flatten();
        let merged = full.and_then(|(tier, is_lazy)| writer.write(tier + 1, is_lazy, contents));
        let kept = self.packs.iter().filter(|pack| merged.is_none() || !is_due(pack));
        self.inline.iter().chain(kept.map(|(pack, _)| &pack.tree)).chain(&merged).cloned().collect()
    }
}

/// Defines the packs of one unit.
pub struct Writer {
    id: String,
    /// A span at which `$crate` means the crate being compiled. Without one there can be no packs.
    home: Option<Span>,
    pub definitions: TokenStream,
}

impl Writer {
    pub fn new(id: &TokenTree, home: Option<Span>) -> Self {
        Self { id: text(id), home: home.filter(|_| !crate::source::is_in_editor()), definitions: TokenStream::new() }
    }

    /// What each of a unit's macros holds in place of its `own` tokens and those of its `dependencies`. `is_sealed` tells
    /// whether only a kernel could need the latter.
    pub fn spill(
        &mut self,
        mut own: Vec<TokenTree>,
        dependencies: Vec<TokenTree>,
        macros: usize,
        is_sealed: impl FnOnce() -> bool,
    ) -> TokenStream {
        let (mut packs, mut inline): (Vec<_>, Vec<_>) = dependencies.into_iter().partition(is_pack);
        let is_long = inline.len() >= MAX_INLINE && macros > 0;
        if is_long
            && is_sealed()
            && let Some(pack) = self.write(0, true, inline.iter())
        {
            packs.push(pack);
            inline.clear();
        }
        let is_long = is_long && !inline.is_empty();
        own.append(&mut inline);
        let bytes = || own.iter().map(|tree| text(tree).len()).sum::<usize>();
        let is_large = is_long || (macros > MAX_COPIES && macros * bytes() > MAX_COPIED_BYTES);
        match is_large.then(|| self.write(0, false, own.iter())).flatten() {
            Some(pack) => quote!(#pack #(#packs)*),
            None => quote!(#(#own)* #(#packs)*),
        }
    }

    fn write<'a>(
        &mut self,
        tier: usize,
        is_lazy: bool,
        contents: impl Iterator<Item = &'a TokenTree>,
    ) -> Option<TokenTree> {
        let (root, allow) = (quote_spanned!(self.home?=> $crate), allow_everything());
        let name = format_ident!("__device_pack_{}_{tier}_{is_lazy}", self.id);
        self.definitions.extend(quote! {
            #[doc(hidden)] #allow #[cfg_attr(clippy, allow(clippy::crate_in_macro_def))]
            mod #name {
                #[doc(hidden)] #[macro_export]
                macro_rules! #name { ([$($next:tt)*] $($rest:tt)*) => { $($next)*! { $($rest)* (#name #(#contents)*) } }; }
            }
        });
        let (tier, home) = (proc_macro2::Literal::usize_unsuffixed(tier), crate_name());
        quote!({ #name #tier #is_lazy #home #root }).into_iter().next()
    }
}
