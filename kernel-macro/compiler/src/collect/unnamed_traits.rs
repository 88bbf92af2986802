//! Finds the traits that a unit uses only for their methods, and so never names.
//!
//! An import may be of anything, and a link to an unmarked item can stall rustc's name resolution. So the chain is
//! extended to the imports only once inference has missed a member. The cross-check confirms that the trait is in scope.

use super::{Linked, optional};
use crate::items::{Namespace, Origin, Resolved, Segment};
use crate::source::SourceFile;
use proc_macro2::TokenStream;
use quote::quote;

/// More links than this could pass rustc's `recursion_limit`.
const MAX_CANDIDATES: usize = 12;

/// The rest of a chain that ends in `last` again, with the imports that may be traits. `None` if there is none to try.
pub fn with_imported_traits(linked: &Linked, last: &str, core: &syn::Path) -> Option<TokenStream> {
    let paths = candidates(linked).filter(|paths| !paths.is_empty())?;
    let written = paths.iter().map(|path| Segment::tokens(path));
    let input = linked.extended(&quote!(#(#[maybe_trait] use #written;)*), &paths);
    Some(match last == "compile" {
        true => optional::in_block(&paths, "imported_trait", &input, last, core),
        false => {
            let stem = format!("imported_trait_{}", linked.unit_id(linked.scope)?);
            optional::in_module(&paths, usize::from(linked.is_inner()), &stem, &input, core)
        }
    })
}

fn candidates(linked: &Linked) -> Option<Vec<Vec<Segment>>> {
    let (program, scope) = (&linked.program, linked.scope);
    let span = program.missed_member(scope).filter(|_| program.trait_candidates(scope).is_empty())?;
    let (source, mut imports) = (SourceFile::of(span), program.named_imports(scope));
    let is_module = matches!(program.origin(scope), Origin::DeviceModule { .. });
    if !is_module || program.imports(scope).iter().any(|path| Segment::join(path) == "super") {
        let around = source.iter().flat_map(|source| source.imports_at(span)).filter(|import| import.name.is_some());
        imports.extend(around.filter_map(|import| Segment::path(&import.path, span)));
    }
    let may_be_marked_trait = |name: &str| {
        let definitions = source.as_ref().map_or(&[][..], |source| source.definitions(name));
        definitions.is_empty()
            || definitions.iter().any(|definition| definition.keyword == "trait" && definition.is_marked)
    };
    let mut paths: Vec<Vec<Segment>> = Vec::new();
    for import in imports {
        let name = &import[import.len() - 1];
        if let Resolved::Outside(path) = program.resolve(scope, &import, Namespace::Trait)
            && name.is_capitalized()
            && path[path.len() - 1].name == name.name
            && may_be_marked_trait(&name.name)
            && paths.iter().all(|known| Segment::join(known) != Segment::join(&path))
        {
            paths.push(path);
        }
    }
    let depth = if linked.is_inner() { optional::DEPTH_OF_LINK } else { 1 };
    paths.truncate(
        MAX_CANDIDATES.min(super::MAX_LINKS.saturating_sub(linked.outside.len() * depth) / optional::DEPTH_OF_LINK),
    );
    Some(paths)
}
