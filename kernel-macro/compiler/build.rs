//! Parses and indexes the built-in library, into the tables that `src/items/library.rs` declares and includes.
//!
//! Macros are built unoptimised, and doing this in one would take a third of a kernel's time.

#[path = "build_glam.rs"]
mod glam;
#[path = "src/lexing.rs"]
mod lexing;
#[path = "src/items/packing.rs"]
mod packing;

use packing::Pack;
use quote::ToTokens;
use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::Path;
use syn::visit_mut::{self, VisitMut};

/// Of two impls that fit, the earlier wins, so the order matters.
const FILES: &str = "intrinsics values compare operators iteration option ranges iterator mapping skipping selecting \
    joining slices sorting slice_iterators sources wrapping integers int128 bytes characters floats float_constants \
    exponentials trigonometry double_double exponentials_f64 trigonometry_f64 half half_formats atomics launch fast packed cooperative \
    tiles tile_matrices tile_pipelines textures real";

#[derive(Default)]
struct Entry {
    name: String,
    path: Option<Vec<String>>,
    form: &'static str,
    packed: String,
    body: Option<String>,
    receiver: Option<String>,
    parent: Option<usize>,
    members: Vec<usize>,
    head: Option<String>,
}

#[derive(Default)]
struct Index {
    entries: Vec<Entry>,
    items: Table,
    members: Table,
    impls: Table,
    exports: Table,
}

/// The Rust expressions that are filed under each name.
#[derive(Default)]
struct Table(BTreeMap<String, Vec<String>>);

/// The constants that are marked `#[flags]`. Each use becomes a literal here, which saves every macro from evaluating it.
#[derive(Default)]
struct Flags(BTreeMap<String, u32>);

impl Flags {
    /// Records the item if it is such a constant.
    fn declare(&mut self, item: &syn::Item) -> bool {
        let syn::Item::Const(item) = item else { return false };
        let is_marked = item.attrs.iter().any(|attribute| attribute.path().is_ident("flags"));
        if is_marked {
            self.0.insert(item.ident.to_string(), self.value(&item.expr).expect("flags are literals joined by `|`"));
        }
        is_marked
    }

    fn value(&self, expr: &syn::Expr) -> Option<u32> {
        match expr {
            syn::Expr::Lit(syn::ExprLit { lit: syn::Lit::Int(int), .. }) if int.suffix() == "u32" => {
                int.base10_parse().ok()
            }
            syn::Expr::Path(path) => self.0.get(&path.path.get_ident()?.to_string()).copied(),
            syn::Expr::Binary(syn::ExprBinary { left, op: syn::BinOp::BitOr(_), right, .. }) => {
                Some(self.value(left)? | self.value(right)?)
            }
            syn::Expr::Paren(inner) => self.value(&inner.expr),
            _ => None,
        }
    }
}

impl VisitMut for Flags {
    fn visit_expr_mut(&mut self, expr: &mut syn::Expr) {
        match self.value(expr) {
            Some(value) if !matches!(expr, syn::Expr::Lit(_)) => *expr = syn::parse_quote!(#value),
            _ => visit_mut::visit_expr_mut(self, expr),
        }
    }
}

/// Repeats the file of `f16` for `bf16`.
fn with_bf16((name, text): (&str, String)) -> (&str, String) {
    (name, if name == "half" { text.replace("f16", "bf16") + &text } else { text })
}

fn main() {
    println!("cargo::rerun-if-changed=library");
    let read = |name| (name, std::fs::read_to_string(format!("library/{name}.rs")).expect("a file of the library"));
    let optional = if std::env::var_os("CARGO_FEATURE_GLAM").is_some() { glam::files(read) } else { Vec::new() };
    let (mut index, mut flags) = (Index::default(), Flags::default());
    for (name, text) in FILES.split_whitespace().map(read).map(with_bf16).chain(optional) {
        let file =
            syn::parse_file(&text).unwrap_or_else(|error| panic!("{name}.rs:{}: {error}", error.span().start().line));
        for mut item in file.items {
            flags.visit_item_mut(&mut item);
            if !flags.declare(&item) {
                index.add_item(item);
            }
        }
    }

    let Index { entries, items, members, impls, exports } = index;
    let entries: Vec<_> = entries.iter().map(Entry::to_rust).collect();
    let code = format!(
        "Library {{ entries: &[{}], items: {}, members: {}, impls: {}, exports: {} }}",
        entries.join(",\n"),
        items.to_rust(),
        members.to_rust(),
        impls.to_rust(),
        exports.to_rust()
    );
    let folder = std::env::var_os("OUT_DIR").expect("Cargo names the folder");
    std::fs::write(Path::new(&folder).join("library.rs"), code).expect("the folder is writable");
}

impl Index {
    fn add_item(&mut self, mut item: syn::Item) {
        let (id, mut members) = (self.entries.len(), Vec::new());
        let (name, attributes, form) = match &mut item {
            syn::Item::Impl(block) => return self.add_impl(block.clone()),
            syn::Item::Trait(item) => {
                members = std::mem::take(&mut item.items);
                (&item.ident, &mut item.attrs, "Trait")
            }
            syn::Item::Struct(item) => (&item.ident, &mut item.attrs, "Item"),
            syn::Item::Enum(item) => (&item.ident, &mut item.attrs, "Item"),
            syn::Item::Const(item) => (&item.ident, &mut item.attrs, "Item"),
            syn::Item::Type(item) => (&item.ident, &mut item.attrs, "Item"),
            function => {
                self.add_member(as_trait_member(function), None);
                return self.name_item(id);
            }
        };
        let (name, exports) = (name.to_string(), take_exports(attributes));
        self.add_entry(Entry { name, form, packed: packed(&item), ..Entry::default() }, exports);
        self.name_item(id);
        for member in members {
            let member = self.add_member(member, Some(id));
            self.members.add(&self.entries[member].name, member);
        }
    }

    fn name_item(&mut self, id: usize) {
        let name = &self.entries[id].name;
        assert!(!self.items.0.contains_key(name), "two items are named `{name}`");
        self.items.add(name, id);
    }

    fn add_impl(&mut self, mut block: syn::ItemImpl) {
        let (members, head) = (std::mem::take(&mut block.items), head(&block));
        let trait_name = block.trait_.as_ref().map(|(path, _)| path.segments[0].ident.to_string());
        let packed = packed(&syn::Item::Impl(block));
        let id = self.add_entry(Entry { form: "Item", packed, head, ..Entry::default() }, Vec::new());
        trait_name.iter().for_each(|name| self.impls.add(name, id));
        for member in members {
            let member = self.add_member(as_trait_member(&member), Some(id));
            // A trait's members are found through the trait, not through each `impl` of it.
            if trait_name.is_none() {
                self.members.add(&self.entries[member].name, member);
            }
        }
    }

    fn add_member(&mut self, mut member: syn::TraitItem, parent: Option<usize>) -> usize {
        let (name, exports) = match &mut member {
            syn::TraitItem::Fn(member) => (member.sig.ident.to_string(), take_exports(&mut member.attrs)),
            syn::TraitItem::Const(member) => (member.ident.to_string(), take_exports(&mut member.attrs)),
            syn::TraitItem::Type(member) => (member.ident.to_string(), take_exports(&mut member.attrs)),
            other => panic!("the library cannot hold `{}`", other.to_token_stream()),
        };
        let entry = Entry { name, parent, ..Entry::default() };
        let entry = match &member {
            syn::TraitItem::Fn(syn::TraitItemFn { sig, default, .. }) => {
                let receiver = sig.receiver().map(|receiver| match receiver.kind {
                    syn::ReceiverKind::Reference(_, _, token) => {
                        format!("Receiver::Reference {{ mutable: {} }}", token.is_some())
                    }
                    _ => "Receiver::Value".to_owned(),
                });
                Entry { form: "Function", packed: packed(sig), body: default.as_ref().map(packed), receiver, ..entry }
            }
            _ => Entry { form: "Member", packed: packed(&member), ..entry },
        };
        let id = self.add_entry(entry, exports);
        parent.inspect(|&parent| self.entries[parent].members.push(id));
        id
    }

    fn add_entry(&mut self, mut entry: Entry, exports: Vec<String>) -> usize {
        let id = self.entries.len();
        for export in exports {
            let bare = export.ends_with(",bare");
            let path: Vec<_> = export.trim_end_matches(",bare").split("::").map(str::to_owned).collect();
            self.exports.add(&path[path.len() - 1], format!("Export {{ path: &{path:?}, bare: {bare}, entry: {id} }}"));
            entry.path.get_or_insert(path);
        }
        self.entries.push(entry);
        id
    }
}

/// In a trait, syn lets a function have no body. So each function, and each member of an `impl`, is read as if there.
fn as_trait_member(item: &impl ToTokens) -> syn::TraitItem {
    syn::parse2(item.to_token_stream()).unwrap_or_else(|error| panic!("{error}: {}", item.to_token_stream()))
}

/// Removes each `#[rust(..)]`, and gives its arguments without spaces.
fn take_exports(attributes: &mut Vec<syn::Attribute>) -> Vec<String> {
    let exports = attributes.extract_if(.., |attribute| attribute.path().is_ident("rust"));
    let arguments = |export: syn::Attribute| export.meta.require_list().expect("a path").tokens.to_string();
    exports.map(arguments).map(|text| text.replace(' ', "")).collect()
}

/// How the type of an `impl` starts, unless it is a parameter.
fn head(block: &syn::ItemImpl) -> Option<String> {
    match &*block.self_ty {
        syn::Type::Path(ty) => {
            let name = &ty.path.segments[0].ident;
            block.generics.type_params().all(|parameter| parameter.ident != *name).then(|| name.to_string())
        }
        other => Some(other.to_token_stream().to_string()[..1].to_owned()),
    }
}

/// The packed syntax, as a byte string literal.
fn packed<T: Pack + ToTokens>(syntax: &T) -> String {
    let mut bytes = Vec::new();
    syntax.pack(&mut bytes);
    let text = |syntax: &T| syntax.to_token_stream().to_string();
    assert_eq!(text(&T::unpack(&mut &bytes[..])), text(syntax), "`packing.rs` drops part of this");
    format!("b\"{}\"", bytes.escape_ascii())
}

impl Entry {
    fn to_rust(&self) -> String {
        let Self { name, form, packed, parent, members, head, .. } = self;
        let optional = |code: &Option<String>| code.as_ref().map_or("None".to_owned(), |code| format!("Some({code})"));
        let path = optional(&self.path.as_ref().map(|path| format!("&{path:?}")));
        let (body, receiver) = (optional(&self.body), optional(&self.receiver));
        format!(
            "Entry {{ name: {name:?}, path: {path}, form: Form::{form}, packed: {packed}, body: {body}, \
             receiver: {receiver}, parent: {parent:?}, members: &{members:?}, head: {head:?} }}"
        )
    }
}

impl Table {
    fn add(&mut self, name: &str, code: impl Display) {
        self.0.entry(name.to_owned()).or_default().push(code.to_string());
    }

    fn to_rust(&self) -> String {
        let mut rows = vec![String::new(); 128];
        for (name, values) in &self.0 {
            rows[usize::from(name.as_bytes()[0])] += &format!("({name:?}, &[{}]),", values.join(", "));
        }
        format!("Table(&[&[{}]])", rows.join("],\n&["))
    }
}
