//! The built-in library: the index that `build.rs` makes of it, and the parsing of one entry when a kernel reaches it.

use super::{Item, ItemId, ItemKind, Receiver, ScopeId};
use crate::error::Result;

pub static LIBRARY: Library = include!(concat!(env!("OUT_DIR"), "/library.rs"));

pub struct Library {
    pub entries: &'static [Entry],
    /// The entry of each item that is not a member.
    pub items: Table<usize>,
    /// The entries of the members of traits and inherent impls.
    pub members: Table<usize>,
    /// By the trait's name.
    pub impls: Table<usize>,
    /// By the last segment.
    pub exports: Table<Export>,
}

/// An item or a member. Its position in [`Library::entries`] is its `ItemId`.
pub struct Entry {
    /// Empty for an `impl`.
    pub name: &'static str,
    /// The first of its Rust paths.
    pub path: Option<&'static [&'static str]>,
    pub form: Form,
    /// Its source, less any members or function body.
    text: &'static str,
    body: Option<&'static str>,
    pub receiver: Option<Receiver>,
    pub parent: Option<usize>,
    pub members: &'static [usize],
    /// For an `impl`: how its type starts. A blanket `impl` has no head.
    pub head: Option<&'static str>,
}

pub enum Form {
    Trait,
    Impl,
    Function,
    /// A constant or a type, in a trait or an `impl`.
    Member,
    Item,
}

/// A Rust path by which kernels can name an entry.
pub struct Export {
    pub path: &'static [&'static str],
    pub bare: bool,
    pub entry: usize,
}

/// Lists by name, with a row for each first byte.
pub struct Table<T: 'static>(&'static [&'static [(&'static str, &'static [T])]]);

impl<T> Table<T> {
    pub fn get(&self, name: &str) -> &'static [T] {
        // A plain loop, because unoptimised adaptors would take several times as long.
        let &[first @ ..128, ..] = name.as_bytes() else { return &[] };
        let mut row = self.0[first as usize];
        while let [(known, list), rest @ ..] = row {
            if known.len() == name.len() && *known == name {
                return list;
            }
            row = rest;
        }
        &[]
    }
}

impl Entry {
    pub fn parse(&self) -> Item {
        let parsed = || -> Result<Item> {
            // Naming the form spares syn its search among all the kinds of item.
            let item = match self.form {
                Form::Function => return Item::function(&[], parse_library(self.text)?, None, ScopeId::LIBRARY),
                Form::Member => return Item::trait_member(parse_library(self.text)?, ScopeId::LIBRARY),
                Form::Trait => syn::Item::Trait(parse_library(self.text)?),
                Form::Impl => syn::Item::Impl(parse_library(self.text)?),
                Form::Item => parse_library(self.text)?,
            };
            Ok(Item::new(item, ScopeId::LIBRARY)?.0)
        };
        let mut item = parsed().unwrap_or_else(|error| panic!("in the library: {}: {}", error.message, self.text));
        item.parent = self.parent.map(ItemId);
        if let ItemKind::Function(function) = &mut item.kind {
            function.unparsed_body = self.body;
        }
        item
    }
}

/// As `syn::parse_str`, which inside a macro lexes twice: first by its own slow code, to see that rustc will not fail.
pub fn parse_library<T: syn::parse::Parse>(text: &str) -> syn::Result<T> {
    extern crate proc_macro;
    match proc_macro::is_available().then(|| text.parse::<proc_macro::TokenStream>()) {
        Some(Ok(tokens)) => syn::parse2(tokens.into()),
        _ => syn::parse_str(text),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_entry_parses_under_its_indexed_name() {
        for entry in LIBRARY.entries {
            assert_eq!(entry.parse().name, entry.name);
            assert!(entry.body.is_none_or(|body| parse_library::<syn::Block>(body).is_ok()), "{}", entry.text);
        }
    }
}
