//! Recognises standard items that are imported around a unit, as by `use core::mem::swap;`.
//!
//! A macro is not shown those imports, and a `#[device]` item has no fallback for a name that lacks a macro. So the
//! source file is read for a hint. It is no more than that: a guard has rustc confirm what the name means.

use super::LibraryUse;
use crate::items::{Segment, exported_paths};

/// The library item that a lone name seems to be imported as.
pub fn standard_import(written: &[Segment]) -> Option<LibraryUse> {
    let [name] = written else { return None };
    let paths = exported_paths(&name.name);
    // rust-analyzer names no file, and runs nothing, so there we guess. Types are more often the user's own.
    let is_type = name.is_capitalized() && name.name.contains(char::is_lowercase);
    if name.span.file().is_empty() && !is_type {
        return Some(LibraryUse { written: written.to_vec(), path: paths.first()? });
    }
    let source = std::fs::read_to_string(name.span.local_file().filter(|_| !paths.is_empty())?).ok()?;
    if ["fn", "const", "struct", "enum", "type"].iter().any(|keyword| defines(&source, keyword, &name.name)) {
        return None;
    }
    let statements = source.split("use ").skip(1).filter_map(|rest| rest.split(';').next());
    let path = statements.filter(|statement| statement.contains("::")).find_map(|statement| {
        let has = |word: &str| {
            statement
                .split(|character: char| !character.is_alphanumeric() && character != '_')
                .any(|found| found == word)
        };
        let imports = |path: &[&str]| {
            path.len() > 2
                && path[1..path.len() - 1].iter().all(|module| has(module))
                && (has(&name.name) || statement.ends_with('*'))
        };
        paths.iter().copied().find(|path| imports(path))
    })?;
    Some(LibraryUse { written: written.to_vec(), path })
}

fn defines(source: &str, keyword: &str, name: &str) -> bool {
    let definition = format!("{keyword} {name}");
    source.split(&definition).skip(1).any(|rest| !rest.starts_with(|next: char| next.is_alphanumeric() || next == '_'))
}
