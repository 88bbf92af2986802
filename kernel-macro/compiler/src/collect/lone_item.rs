//! The chain of an item that is a unit of its own. It runs beside the item, where it can define the item's macro.
//!
//! A link there cannot simply be optional, as a device module's are: rustc would wait for the chain itself, which might
//! define the missing macro. So a path that may be unmarked is first tried where the source says that it leads.

use super::{imports, optional};
use crate::error::{Result, refuse};
use crate::items::{Program, Segment};
use crate::lints::allow_everything;
use crate::source::{Module, SourceFile, is_crate, leads_back};
use proc_macro2::TokenStream;
use quote::{format_ident, quote};

/// `id` is the unit's number, or `None` for a unit that is not exported.
pub(super) fn chain(
    paths: &[Vec<Segment>],
    id: Option<u64>,
    input: &TokenStream,
    last: &str,
    core: &syn::Path,
) -> TokenStream {
    let mut room = super::MAX_LINKS.saturating_sub(paths.len()) / optional::DEPTH_OF_LINK;
    let (mut modules, mut links, allow) = (TokenStream::new(), Vec::new(), allow_everything());
    for (i, path) in paths.iter().enumerate() {
        let written = Segment::tokens(path);
        links.push(match id {
            _ if imports::is_misspelt(path) => quote!(#core::__private::missing_dependency),
            Some(_) if imports::has_no_macro(path, false) => quote!(#core::__private::missing_dependency),
            Some(id)
                if room > 0
                    && let Some(import) = import_elsewhere(path) =>
            {
                let name = format_ident!("__device_{id}_link_{i}");
                let module = optional::link_to(&name, &import, &written, core);
                modules.extend(quote!(#[doc(hidden)] #allow #module));
                room -= 1;
                quote!(#name::link)
            }
            _ => written,
        });
    }
    let call = optional::call(links.into_iter(), input, last, core);
    quote!(#modules #call)
}

/// A `use` for an inner module, up to the end of its path, of what a path seems to name in another module or crate.
/// `None` if the source shows it to be marked, or does not show where it is.
fn import_elsewhere(written: &[Segment]) -> Option<TokenStream> {
    let span = Some(written[0].span).filter(|&span| imports::is_written_here(span))?;
    let (source, mut path) = (SourceFile::of(span)?, Segment::names(written));
    let imports = source.imports_at(span);
    let module = Module::around(path[0], span)?;
    if module.resolve(&path).is_some() {
        return None;
    }
    if let [name] = path[..] {
        let import = imports.iter().find(|import| import.name.as_deref() == Some(name) && import.path.len() > 1)?;
        path = import.path.iter().map(String::as_str).collect();
        source.definitions(name).is_empty().then_some(())?;
    }
    let names: Vec<_> = path.iter().skip_while(|name| **name == "self").map(|&name| name.to_owned()).collect();
    let tokens =
        Segment::tokens(&Segment::path(&names, written[written.len() - 1].span).filter(|path| path.len() > 1)?);
    Some(match path[0] {
        "" | "crate" => quote!(pub(super) use #tokens),
        root if matches!(root, "self" | "super") || module.binds(root) => quote!(pub(super) use super::#tokens),
        // A glob for each link of a long file would take quadratic time.
        root if is_crate(root) && module.is_whole() && !source.may_define_by_macro() => quote!(pub(super) use #tokens),
        _ => quote!(use super::*; pub(super) use #tokens),
    })
}

/// Refuses an item that the source shows to be in a cycle of lone items.
pub(super) fn refuse_cycle(name: &syn::Ident, paths: &[Vec<Segment>]) -> Result<()> {
    fn read(item: &str) -> Vec<Vec<String>> {
        let found = item.parse().ok().and_then(|unit| super::load(&Program::new(), &unit).ok());
        let names = |path: Vec<Segment>| path.into_iter().map(|segment| segment.name).collect();
        found.into_iter().flat_map(|(_, found)| found.outside).map(names).collect()
    }
    let own = crate::syntax::name_of(name);
    for path in paths.iter().filter(|path| imports::is_written_here(path[0].span)) {
        if let Some(module) = Module::around(&path[0].name, path[0].span)
            && Module::around(&own, path[0].span).is_some()
            && leads_back(&module, &own, &Segment::names(path), read)
        {
            refuse!(
                path[path.len() - 1].span,
                "`{}` leads back to `{own}`: write a recursion as a loop, since a GPU has no call stack, or else put these items in one `#[device] mod`",
                Segment::join(path)
            );
        }
    }
    Ok(())
}
