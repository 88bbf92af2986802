//! Recognises standard items that are imported around a unit, as by `use core::mem::swap;`.
//!
//! A macro is not shown those imports, and a `#[device]` item has no fallback for a name that lacks a macro. So the
//! source file is read for a hint. It is no more than that: a guard has rustc confirm what the name means.

use super::LibraryUse;
use crate::items::{Segment, exported_paths};
use crate::source::{SourceFile, is_in_editor};

/// Whether a name may be a standard import in an editor, which gives us no file to read. The unit then goes unchecked,
/// so that the editor shows no false error.
pub fn is_in_doubt(written: &[Segment]) -> bool {
    matches!(written, [name] if !exported_paths(&name.name).is_empty() && is_in_editor())
}

/// The library item that a lone name seems to be imported as.
pub fn standard_import(written: &[Segment]) -> Option<LibraryUse> {
    let [name] = written else { return None };
    let paths = exported_paths(&name.name);
    let source = Some(name.span).filter(|_| !paths.is_empty()).and_then(SourceFile::of)?;
    let defines = |keyword| source.before_definition(keyword, &name.name).is_some();
    if ["fn", "const", "struct", "enum", "type"].into_iter().any(defines) {
        return None;
    }
    let path = source.use_statements().filter(|statement| statement.contains("::")).find_map(|statement| {
        let has = |word: &str| has_word(statement, word);
        let imports = |path: &[&str]| {
            path.len() > 2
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
