//! The built-in library: the index that `build.rs` makes of it, and the unpacking of one entry when a kernel reaches it.

use super::packing::Pack;
use super::{Item, ItemId, ItemKind, Receiver, ScopeId};
use std::rc::Rc;

pub static LIBRARY: Library = include!(concat!(env!("OUT_DIR"), "/library.rs"));

pub struct Library {
    pub entries: &'static [Entry],
    /// The entry of each item that is not a member.
    pub items: Table<usize>,
    /// The entries of the members of traits and inherent impls.
    pub members: Table<usize>,
    /// The entries of the impls of each trait, by the trait's name.
    pub impls: Table<usize>,
    /// The Rust paths of the entries, by their last segment.
    pub exports: Table<Export>,
}

/// An item or a member. Its position in [`Library::entries`] is its `ItemId`.
pub struct Entry {
    /// The entry's name, which is empty for an `impl`.
    pub name: &'static str,
    /// The first of its Rust paths.
    pub path: Option<&'static [&'static str]>,
    pub form: Form,
    /// Its syntax, less any members or function body.
    packed: &'static [u8],
    body: Option<&'static [u8]>,
    pub receiver: Option<Receiver>,
    pub parent: Option<usize>,
    pub members: &'static [usize],
    /// For an `impl`: how its type starts. A blanket `impl` has no head.
    pub head: Option<&'static str>,
}

pub enum Form {
    Trait,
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

/// The entries that one macro call has reached.
pub struct Unpacked {
    /// For each entry, its position in `items` plus one, or zero. Unoptimised, a hash map takes five times as long.
    numbers: Box<[u32]>,
    items: Vec<Rc<Item>>,
}

impl Default for Unpacked {
    fn default() -> Self {
        Self { numbers: vec![0; LIBRARY.entries.len()].into(), items: Vec::new() }
    }
}

impl Unpacked {
    pub fn get(&mut self, entry: usize) -> Rc<Item> {
        if self.numbers[entry] == 0 {
            self.items.push(Rc::new(LIBRARY.entries[entry].unpack()));
            self.numbers[entry] = self.items.len() as u32;
        }
        self.items.as_slice()[self.numbers[entry] as usize - 1].clone()
    }
}

impl Entry {
    fn unpack(&self) -> Item {
        let (bytes, scope) = (&mut { self.packed }, ScopeId::LIBRARY);
        let item = match self.form {
            Form::Function => Item::function(&[], Pack::unpack(bytes), None, scope),
            Form::Member => Item::trait_member(Pack::unpack(bytes), scope),
            Form::Trait | Form::Item => Item::new(Pack::unpack(bytes), scope).map(|(item, _)| item),
        };
        let mut item = item.unwrap_or_else(|error| panic!("in the library's `{}`: {}", self.name, error.message));
        item.parent = self.parent.map(ItemId);
        if let ItemKind::Function(function) = &mut item.kind {
            function.packed_body = self.body;
        }
        item
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_entry_unpacks_under_its_indexed_name() {
        for entry in LIBRARY.entries {
            assert_eq!(entry.unpack().name, entry.name);
        }
    }
}
