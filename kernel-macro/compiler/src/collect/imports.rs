//! Recognises what is imported around a unit: standard items, variants, and the user's namesakes of glam's types.
//!
//! A macro is not shown those imports, and none of these has a macro that a chain could ask. So the source file is read
//! for a hint. It is no more than that: a guard has rustc confirm what the name means.

use super::{Dependencies, LibraryUse};
use crate::items::{REAL, Segment, exported_paths, is_of_tiles};
use crate::source::{Import, Module, SourceFile, is_in_editor};
use crate::syntax::{is_capitalized, is_written_directly};
use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote};

/// What the source file suggests that some of a unit's names mean.
pub struct Hints {
    pub standard: Vec<LibraryUse>,
    /// The paths of variants that are named alone.
    pub variants: Vec<Vec<Segment>>,
    /// The names of glam's items that may be the user's own here.
    own: Vec<Segment>,
}

impl Hints {
    /// `has_optional_links` says whether a name can be tried as the user's, and still be glam's if it is not marked.
    pub fn new(found: &Dependencies, has_optional_links: bool) -> Self {
        Self {
            standard: found.outside.iter().filter_map(|path| standard_import(path)).collect(),
            variants: found.outside.iter().filter_map(|path| variant_import(path)).collect(),
            own: found.library.iter().filter_map(|used| own_namesake(used, has_optional_links)).collect(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.standard.is_empty() && self.variants.is_empty() && self.own.is_empty()
    }

    /// Items for the end of the unit, which give the names these meanings.
    pub fn items(&self) -> TokenStream {
        let standard = self.standard.iter().map(|used| {
            let path = used.path.iter().map(|segment| format_ident!("{}", segment.replace("crate", "kernel_core")));
            quote!(::#(#path)::*)
        });
        let paths = standard.chain(self.variants.iter().map(|path| Segment::tokens(path)));
        let own = self.own.iter().map(|name| &name.ident);
        quote!(#(use #paths;)* #(#[maybe_own] use #own;)*)
    }
}

fn is_prelude(import: &Import) -> bool {
    import.path == ["kernel_core", "prelude"]
}

/// The path of the variant that a lone name seems to be imported as.
fn variant_import(written: &[Segment]) -> Option<Vec<Segment>> {
    let [name] = written else { return None };
    let source = Some(name.span).filter(|_| name.is_capitalized()).and_then(SourceFile::of)?;
    let imports = source.may_import_variants().then(|| source.imports_at(name.span))?;
    let is_from_enum = |path: &[String]| path.last().is_some_and(|last| is_capitalized(last));
    if !source.definitions(&name.name).is_empty() {
        return None;
    }
    if let Some(Import { path, .. }) = imports.iter().find(|import| import.name.as_ref() == Some(&name.name)) {
        let (last, before) = path.split_last()?;
        return (*last == name.name && is_from_enum(before)).then(|| Segment::path(path, name.span))?;
    }
    let globs: Vec<_> = imports.iter().filter(|import| import.name.is_none() && !is_prelude(import)).collect();
    let has_variant = |glob: &&&Import| match source.variants_of(&glob.path[glob.path.len() - 1]) {
        Some(variants) => variants.contains(&name.name.as_str()),
        None => globs.len() == 1 && !source.may_define_by_macro(),
    };
    let glob = globs.iter().filter(|glob| is_from_enum(&glob.path)).find(has_variant)?;
    Segment::path(&[&glob.path[..], std::slice::from_ref(&name.name)].concat(), name.span)
}

/// The name of one of glam's items, if the user may have an item of that name here.
fn own_namesake(used: &LibraryUse, has_optional_links: bool) -> Option<Segment> {
    let is_glams = |path: &[String]| path.iter().any(|segment| segment == "glam");
    let name = used.written.last().filter(|_| used.path[0] == "glam")?;
    let source = used.written.iter().all(|segment| segment.name != "glam").then(|| SourceFile::of(name.span))??;
    let imports = source.imports_at(name.span);
    let by_name = imports.iter().find(|import| import.name.as_ref() == Some(&name.name));
    let mut globs = imports.iter().filter(|import| import.name.is_none() && !is_prelude(import));
    let is_defined = source.definitions(&name.name).iter().any(|definition| definition.is_marked);
    let may_be_own = match by_name {
        Some(import) if is_glams(&import.path) => false,
        _ if has_optional_links => {
            is_defined || by_name.is_some() || used.written.len() > 1 || globs.any(|glob| !is_glams(&glob.path))
        }
        _ => is_defined && (source.defines_around(&name.name, name.span, 0) || !source.text.contains("glam")),
    };
    may_be_own.then(|| name.clone())
}

/// rustc reports a misspelt name where it is used, and would again if we imported it.
pub fn is_misspelt(path: &[Segment]) -> bool {
    match path {
        [name] => SourceFile::is_misspelt(&name.name, name.span),
        _ => is_written_here(path[0].span) && Module::is_dead_end(&Segment::names(path), path[0].span),
    }
}

/// Whether a device item's chain had better not import this path.
pub fn has_no_macro(path: &[Segment], is_in_module: bool) -> bool {
    is_in_doubt(path)
        || is_never_marked(path)
        || is_unmarked(path, is_in_module)
        || (is_written_here(path[0].span) && Module::leads_to_unmarked(&Segment::names(path), path[0].span))
}

/// Whether a token is in the file of the item being expanded, and in no macro's definition. A macro's path means what it
/// does where the macro is called.
pub fn is_written_here(span: Span) -> bool {
    let file = span.file();
    is_written_directly(span) && file.ends_with(".rs") && file == Span::call_site().file()
}

/// Whether the source shows that a path names an unmarked item, whatever macro of that name is in scope.
pub fn names_unmarked_item(path: &[Segment]) -> bool {
    is_hidden_in_file(path)
        || (is_written_here(path[0].span) && Module::leads_to_unmarked(&Segment::names(path), path[0].span))
}

/// Whether the source shows that a lone name means an unmarked item of the same module, which is no other item's alias.
pub fn is_hidden_in_file(path: &[Segment]) -> bool {
    let [Segment { name, span, .. }] = path else { return false };
    let Some(source) = is_written_directly(*span).then(|| SourceFile::of(*span)).flatten() else { return false };
    source.nearest_definition(name, *span).is_some_and(|found| {
        // A module hides only a crate.
        found.is_plain
            && found.keyword != "type"
            && (found.keyword == "mod") == matches!(name.as_str(), "core" | "std")
            && source.line(span.start().line).contains(name)
    })
}

/// Whether a guard can import a standard item under its own name, which rustc's error then shows. It cannot if the right
/// item may itself hide another, since rustc compares the import with every scope around it.
pub fn has_one_binding(used: &LibraryUse) -> bool {
    let [name] = &used.written[..] else { return false };
    let Some(source) = Some(name.span).filter(|&span| is_written_directly(span)).and_then(SourceFile::of) else {
        return false;
    };
    let imports = source.imports_at(name.span);
    let is_standard = |import: &Import| {
        import.path.iter().any(|segment| matches!(segment.as_str(), "core" | "std" | "kernel_core" | "super"))
    };
    match imports.iter().filter(|import| import.name.as_ref() == Some(&name.name)).collect::<Vec<_>>()[..] {
        [] if used.path.starts_with(&["std", "prelude"]) => true,
        [] => name.name != "Ordering" && used.path.len() > 1 && Module::around(&name.name, name.span).is_some(),
        [only] => {
            !is_standard(only)
                && name.name != "Ordering"
                && source.definitions(&name.name).is_empty()
                && imports.iter().all(|import| import.name.is_some() || is_prelude(import))
        }
        _ => false,
    }
}

/// Whether a lone name seems to be imported from glam or the standard library, and so is an item that kernels lack.
fn is_never_marked(path: &[Segment]) -> bool {
    let [name] = path else { return false };
    let Some(source) =
        SourceFile::of(name.span).filter(|source| name.is_capitalized() && !source.may_define_by_macro())
    else {
        return false;
    };
    let imports = source.imports_at(name.span);
    let import = imports.iter().find(|import| import.name.as_ref() == Some(&name.name));
    source.definitions(&name.name).is_empty()
        && import.is_some_and(|import| match &import.path[..] {
            [root, next, ..] if root == "kernel_core" => next == "glam",
            path => matches!(path[0].as_str(), "core" | "glam" | "std") && source.definitions(&path[0]).is_empty(),
        })
}

/// Whether a path seems to name an item of the same file that is not marked. A link to it would fail with rustc's
/// error, or even stall, where we have a better message or none is needed.
fn is_unmarked(path: &[Segment], is_in_module: bool) -> bool {
    let (name, levels) = match path {
        [name] => (name, 0..=usize::from(is_in_module)),
        [parent, name] if parent.name == "super" => (name, 1..=1),
        _ => return false,
    };
    let is_in_same_file = name.span.file().ends_with(".rs") && name.span.file() == Span::call_site().file();
    let Some(source) = is_in_same_file.then(|| SourceFile::of(name.span)).flatten() else { return false };
    let definitions = source.definitions(&name.name);
    !definitions.is_empty()
        && definitions.iter().all(|definition| definition.is_plain)
        && source.line(name.span.start().line).contains(&name.name)
        && (path.len() > 1
            || source.imports_at(name.span).iter().all(|import| {
                import.name.as_ref() != Some(&name.name)
                    && (!is_in_module || import.name.is_some() || is_prelude(import) || import.path == ["super"])
            }))
        && levels.into_iter().any(|level| source.defines_around(&name.name, name.span, level))
}

/// Whether a name may be a standard import in an editor, which gives us no file to read. The unit then goes unchecked,
/// so that the editor shows no false error.
pub fn is_in_doubt(written: &[Segment]) -> bool {
    matches!(written, [name] if !exported_paths(&name.name).is_empty() && is_in_editor())
}

/// The library item that a lone name seems to be imported as.
fn standard_import(written: &[Segment]) -> Option<LibraryUse> {
    let [name] = written else { return None };
    let paths = exported_paths(&name.name);
    let source = Some(name.span).filter(|_| !paths.is_empty()).and_then(SourceFile::of)?;
    // `Matrix`, `Tile` and their module have names that many programs use for their own items.
    if let Some(&path) = paths.iter().find(|path| is_of_tiles(path))
        && let Some(import) = source.imports_at(name.span).iter().find(|it| it.name.as_ref() == Some(&name.name))
        && import.path[0] != "super"
    {
        let is_ours = import.path.iter().filter(|segment| !segment.is_empty()).eq(["kernel_core", "tile", &name.name]);
        return is_ours.then(|| LibraryUse { written: written.to_vec(), path });
    }
    let defines = |keyword| source.before_definition(keyword, &name.name).is_some();
    if ["fn", "const", "struct", "enum", "type", "trait"].into_iter().any(defines) {
        return None;
    }
    let path = source.use_statements().filter(|statement| statement.contains("::")).find_map(|statement| {
        let has = |word: &str| has_word(statement, word);
        let imports = |path: &[&str]| {
            if path == REAL {
                return has("kernel_core") && has(&name.name);
            }
            path.len() > 2
                && (!is_of_tiles(path) || has("kernel_core"))
                && path[1..path.len() - 1].iter().all(|module| has(module))
                && (has(&name.name) || statement.ends_with('*'))
        };
        paths.iter().copied().find(|path| imports(path))
    })?;
    Some(LibraryUse { written: written.to_vec(), path })
}

/// Whether a file seems to import `core`'s `panic!`, which is another macro than the prelude's.
pub fn imports_core_panic(name: &Segment) -> bool {
    let imports_it =
        |statement: &str| statement.trim_start_matches(':').starts_with("core") && has_word(statement, "panic");
    SourceFile::of(name.span).is_some_and(|source| source.use_statements().any(imports_it))
}

fn has_word(text: &str, word: &str) -> bool {
    text.split(|character: char| !character.is_alphanumeric() && character != '_').any(|found| found == word)
}

/// Whether a bound seems to be `kernel_core::Real`.
pub fn is_real(bound: &[Segment]) -> bool {
    match bound {
        [.., module, name] => module.name == "kernel_core" && name.name == "Real",
        [name] => name.name == "Real" && (is_in_editor() || standard_import(bound).is_some()),
        [] => false,
    }
}
