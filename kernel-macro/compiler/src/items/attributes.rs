//! What the attributes of an item mean to device code.

use super::Segment;
use crate::error::{Result, refuse};
use crate::syntax::{last_segment, name_of};
use proc_macro2::{Delimiter, TokenStream, TokenTree};
use syn::Attribute;

const TOOLS: [&str; 4] = ["clippy", "diagnostic", "rust_analyzer", "rustfmt"];

/// Refuses an attribute macro, which could give the host other code than the tokens that we see.
pub fn refuse_macros(attributes: &[Attribute]) -> Result<()> {
    for path in attributes.iter().map(Attribute::path) {
        let name = &last_segment(path).ident;
        let text = name_of(name);
        // What follows a derive may be its helper, as `#[serde(..)]` is. The derive has seen the item by then.
        if text == "derive" {
            break;
        }
        if !is_inert(&text) && !TOOLS.iter().any(|tool| path.segments[0].ident == tool) {
            refuse!(
                name.span(),
                "device code cannot see what `#[{name}]` does to this item: remove it, or put it above `#[device]`"
            );
        }
    }
    Ok(())
}

/// Whether rustc or this compiler knows an attribute, and it leaves the item's code as it is written.
pub fn is_inert(name: &str) -> bool {
    matches!(name, "kernel" | "device" | "derive" | "repr" | "inline" | "cold" | "must_use" | "doc" | "cfg_attr")
        || matches!(name, "allow" | "expect" | "warn" | "deny" | "forbid" | "deprecated" | "non_exhaustive")
        || matches!(name, "automatically_derived" | "track_caller" | "target_feature")
        || matches!(name, "unsafe" | "no_mangle" | "export_name" | "link_section")
}

/// The comma-separated entries of each attribute of this name, with one list for each attribute.
fn entries(attributes: &[Attribute], name: &str) -> Vec<Vec<Vec<Segment>>> {
    let lists = attributes.iter().filter(|attribute| last_segment(attribute.path()).ident == name);
    fn split(tokens: TokenStream, entries: &mut Vec<Vec<Segment>>, entry: &mut Vec<Segment>) {
        for tree in tokens {
            match tree {
                TokenTree::Ident(word) => {
                    entry.push(Segment { name: name_of(&word), span: word.span(), ident: Some(word) })
                }
                TokenTree::Punct(mark) if mark.as_char() == ',' => entries.push(std::mem::take(entry)),
                // A `macro_rules!` passed the entry as a `$path`.
                TokenTree::Group(group) if group.delimiter() == Delimiter::None => {
                    split(group.stream(), entries, entry)
                }
                _ => {}
            }
        }
    }
    let split = |list: &syn::MetaList| {
        let (mut entries, mut last) = (Vec::new(), Vec::new());
        split(list.tokens.clone(), &mut entries, &mut last);
        entries.push(last);
        entries
    };
    lists.filter_map(|attribute| attribute.meta.require_list().ok()).map(split).collect()
}

/// The words inside the `repr` attributes.
pub fn repr(attributes: &[Attribute]) -> Vec<String> {
    entries(attributes, "repr").into_iter().flatten().flatten().map(|word| word.name).collect()
}

/// Whether they include `#[inline(never)]`.
pub fn is_never_inlined(attributes: &[Attribute]) -> bool {
    entries(attributes, "inline").iter().flatten().flatten().any(|word| word.name == "never")
}

/// The derives that are written as the standard library's or bytemuck's. A guard has rustc confirm each lone name.
#[derive(Default)]
pub struct Derives {
    pub names: Vec<String>,
    pub lone_names: Vec<Segment>,
    /// Whether rustc has seen `Copy` by the time that it expands `Clone`.
    pub is_copy_before_clone: bool,
}

impl Derives {
    pub fn new(attributes: &[Attribute]) -> Self {
        let mut derives = Self::default();
        for list in entries(attributes, "derive") {
            let had_clone = derives.names.iter().any(|name| name == "Clone");
            for mut path in list {
                let Some(last) = path.pop() else { continue };
                let is_standard = match &path[..] {
                    [] => true,
                    [.., module] => {
                        module.name == "bytemuck" || matches!(path[0].name.as_str(), "core" | "std" | "kernel_core")
                    }
                };
                if is_standard {
                    derives.is_copy_before_clone |= last.name == "Copy" && !had_clone;
                    derives.names.push(last.name.clone());
                }
                if path.is_empty() {
                    derives.lone_names.push(last);
                }
            }
        }
        derives
    }
}
