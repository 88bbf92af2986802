//! What the attributes of an item mean to device code.

use super::Segment;
use crate::error::{Result, refuse};
use crate::syntax::last_segment;
use proc_macro2::TokenTree;
use syn::Attribute;

/// Attributes that rustc or this compiler knows, and that leave an item's code as it is written.
const INERT: &str = "allow automatically_derived cfg_attr cold deny deprecated derive device doc expect export_name forbid \
    inline kernel link_section must_use no_mangle non_exhaustive repr target_feature track_caller unsafe warn";
const TOOLS: [&str; 4] = ["clippy", "diagnostic", "rust_analyzer", "rustfmt"];

/// Refuses an attribute macro, which could give the host other code than the tokens that we see.
pub fn refuse_macros(attributes: &[Attribute]) -> Result<()> {
    for path in attributes.iter().map(Attribute::path) {
        let name = &last_segment(path).ident;
        // What follows a derive may be its helper, as `#[serde(..)]` is. The derive has seen the item by then.
        if name == "derive" {
            break;
        }
        if !is_inert(&name.to_string()) && !TOOLS.iter().any(|tool| path.segments[0].ident == tool) {
            refuse!(
                name.span(),
                "device code cannot see what `#[{name}]` does to this item: remove it, or put it above `#[device]`"
            );
        }
    }
    Ok(())
}

pub fn is_inert(name: &str) -> bool {
    INERT.split_whitespace().any(|known| known == name)
}

/// The comma-separated entries of each attribute of this name, with one list for each attribute.
fn entries(attributes: &[Attribute], name: &str) -> Vec<Vec<Vec<syn::Ident>>> {
    let lists = attributes.iter().filter(|attribute| last_segment(attribute.path()).ident == name);
    let split = |list: &syn::MetaList| {
        let (mut entries, mut pending) = (vec![Vec::new()], vec![list.tokens.clone().into_iter()]);
        while let Some(tokens) = pending.last_mut() {
            match tokens.next() {
                Some(TokenTree::Ident(word)) => {
                    entries.last_mut().into_iter().for_each(|entry| entry.push(word.clone()))
                }
                Some(TokenTree::Punct(mark)) if mark.as_char() == ',' => entries.push(Vec::new()),
                // A `macro_rules!` passed the entry as a `$path`.
                Some(TokenTree::Group(group)) if group.delimiter() == proc_macro2::Delimiter::None => {
                    pending.push(group.stream().into_iter());
                }
                Some(_) => {}
                None => drop(pending.pop()),
            }
        }
        entries
    };
    lists.filter_map(|attribute| attribute.meta.require_list().ok()).map(split).collect()
}

/// The words inside the `repr` attributes.
pub fn repr(attributes: &[Attribute]) -> Vec<String> {
    entries(attributes, "repr").iter().flatten().flatten().map(ToString::to_string).collect()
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
            for path in list {
                let name = match &path[..] {
                    [name] => {
                        derives.lone_names.push(Segment::new(name));
                        name
                    }
                    [.., module, name] if module == "bytemuck" || path[0] == "core" || path[0] == "std" => name,
                    [root, .., name] if root == "kernel_core" => name,
                    _ => continue,
                };
                derives.is_copy_before_clone |= name == "Copy" && !had_clone;
                derives.names.push(name.to_string());
            }
        }
        derives
    }
}
