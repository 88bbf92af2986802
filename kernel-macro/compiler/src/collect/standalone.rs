//! Declares the items of one source text, for tests and tools that have no chain of macros to gather them.

use super::{Dependencies, normalize};
use crate::error::Result;
use crate::items::{Origin, Program, ScopeId, Segment};
use crate::syntax::name_of;
use proc_macro2::Span;

/// Gives the scope of the top-level items. Each inline module among them is a unit, as a `#[device] mod` is.
///
/// A path leads to the item of its last name, in the module that the name before says, or else in the first unit that
/// has one. Imports by glob are not looked at.
pub fn declare_source(program: &Program, source: &str) -> Result<ScopeId> {
    let file = syn::parse2::<syn::File>(normalize(source.parse().map_err(syn::Error::from)?)?)?;
    let (mut top_level, mut units) = (Vec::new(), Vec::new());
    for item in file.items {
        match item {
            syn::Item::Mod(syn::ItemMod { ident, content: Some((_, items)), .. }) => {
                units.push((name_of(&ident), program.add_scope(None, items)?));
            }
            other => top_level.push(other),
        }
    }
    let root = program.add_scope(None, top_level)?;
    units.insert(0, (String::new(), root));
    for &(_, unit) in &units {
        program.set_origin(unit, Origin::DeviceModule { braces: Span::call_site(), crate_name: String::new() });
        program.set_crate(unit, String::new());
        let found = Dependencies::of(program, unit)?;
        program.refusals.borrow_mut().extend(found.refused);
        for path in found.outside {
            let Some((last, before)) = path.split_last() else { continue };
            let named = units.iter().filter(|(name, _)| before.last().is_some_and(|module| module.name == *name));
            let item = named.chain(&units).find_map(|&(_, unit)| program.declared(unit, &last.name));
            program.link(unit, Segment::join(&path), item);
        }
    }
    Ok(root)
}
