//! The text of the user's files. It serves messages and hints, and never decides what a kernel computes.

mod command;
mod item_cycles;
mod modules;
mod outline;

pub use command::is_crate;
pub use item_cycles::leads_back;
pub use modules::{Module, door};
pub use outline::Import;

use outline::{Definition, Outline};
use proc_macro2::Span;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::SystemTime;

pub struct SourceFile {
    pub text: String,
    /// Where each line starts, and how many braces are open there, counting those in strings and comments too.
    lines: Vec<(usize, i32)>,
    /// Whether the file has a glob import of anything but a prelude.
    pub has_globs: bool,
    may_define_unseen_names: OnceLock<bool>,
    use_statements: OnceLock<Vec<String>>,
    may_define_by_macro: OnceLock<bool>,
    may_import_variants: OnceLock<bool>,
    /// Whether the file seems to have `#[device]` on an `impl` or a trait. It spares most files their outline.
    has_lone_impl: bool,
    /// Whether the file seems to name another module of its crate.
    names_modules: bool,
    has_lone_impl_nearby: OnceLock<bool>,
    outline: OnceLock<Outline>,
    version: Version,
}

/// A file's path, length and time of change.
type Version = (PathBuf, u64, Option<SystemTime>);

/// Reading a long file anew for each of its kernels would take quadratic time, so each is kept.
static FILES: Mutex<BTreeMap<PathBuf, Arc<SourceFile>>> = Mutex::new(BTreeMap::new());

/// How many lines around a use of a name are searched for another, before the whole file is.
const NEARBY_LINES: usize = 100;

/// Whether rust-analyzer is expanding the macro, and not rustc. It names no files, and nothing that it builds is run.
pub fn is_in_editor() -> bool {
    Span::call_site().file().is_empty()
}

impl SourceFile {
    /// The file that a token is in, if it can be read.
    pub fn of(span: Span) -> Option<Arc<Self>> {
        Self::at(span.local_file()?)
    }

    fn at(path: PathBuf) -> Option<Arc<Self>> {
        let metadata = std::fs::metadata(&path).ok()?;
        let version = (path, metadata.len(), metadata.modified().ok());
        let mut files = FILES.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = files.get(&version.0).filter(|known| known.version == version) {
            return Some(known.clone());
        }
        let file = Arc::new(Self::new(std::fs::read_to_string(&version.0).ok()?, version));
        files.insert(file.path().to_owned(), file.clone());
        Some(file)
    }

    fn path(&self) -> &Path {
        &self.version.0
    }

    /// Whether this file has a `#[device] impl`, or could name one in a file beside it.
    fn has_lone_impl_nearby(&self) -> bool {
        let is_in_folder = || *self.has_lone_impl_nearby.get_or_init(|| modules::folder_has_lone_impl(self.path()));
        self.has_lone_impl || (self.names_modules && is_in_folder())
    }

    fn new(text: String, version: Version) -> Self {
        let (bytes, mut lines, mut depth, mut has_globs, mut at) = (text.as_bytes(), vec![(0, 0)], 0, false, 0);
        let (mut has_lone_impl, mut names_modules) = (false, false);
        while at < bytes.len() {
            match bytes[at] {
                b'{' => depth += 1,
                b'}' => depth -= 1,
                b'\n' => lines.push((at + 1, depth)),
                b']' if at >= 6 && bytes[at - 6] == b'd' && text[..at].ends_with("device") => {
                    has_lone_impl |= modules::starts_with_impl(&text[at + 1..]);
                }
                b':' if at >= 5 && matches!(bytes[at - 5], b'c' | b's') => {
                    names_modules |= text[..at].ends_with("crate") || text[..at].ends_with("super");
                }
                b'd' if at >= 2 && bytes[at - 2] == b'm' => names_modules |= bytes[at - 2..].starts_with(b"mod "),
                b'*' => {
                    let (before, after) = (&text[..at], &text[at + 1..]);
                    has_globs |= (before.ends_with("::") && !before.ends_with("prelude::")) || after.starts_with('}');
                }
                _ => {}
            }
            at += 1;
        }
        Self {
            text,
            lines,
            has_globs,
            may_define_unseen_names: OnceLock::new(),
            use_statements: OnceLock::new(),
            may_define_by_macro: OnceLock::new(),
            may_import_variants: OnceLock::new(),
            has_lone_impl,
            names_modules,
            has_lone_impl_nearby: OnceLock::new(),
            outline: OnceLock::new(),
            version,
        }
    }

    /// The text of a line. The first line is number 1.
    pub fn line(&self, number: usize) -> &str {
        self.lines_between(number, number).trim_end()
    }

    fn lines_between(&self, first: usize, last: usize) -> &str {
        let start_of = |line: usize| self.lines.get(line).map_or(self.text.len(), |&(start, _)| start);
        &self.text[start_of(first.saturating_sub(1))..start_of(last)]
    }

    /// The text between each `use` and its semicolon. Prose that has the word gives entries too.
    pub fn use_statements(&self) -> impl Iterator<Item = &str> {
        let find =
            || self.text.split("use ").skip(1).filter_map(|rest| rest.split(';').next()).map(str::to_owned).collect();
        self.use_statements.get_or_init(find).iter().map(String::as_str)
    }

    /// What precedes the first `keyword name` of the file, back to the item before it: its attributes and visibility.
    pub fn before_definition(&self, keyword: &str, name: &str) -> Option<&str> {
        self.text[..self.definition(keyword, name)?].rsplit(['}', ';']).next()
    }

    /// Where the first `keyword name` of the file starts.
    fn definition(&self, keyword: &str, name: &str) -> Option<usize> {
        let definition = format!("{keyword} {name}");
        let is_whole = |end: usize| !self.text[end..].starts_with(|next: char| next.is_alphanumeric() || next == '_');
        let (start, _) = self.text.match_indices(&definition).find(|&(start, found)| is_whole(start + found.len()))?;
        Some(start)
    }

    fn outline(&self) -> &Outline {
        self.outline.get_or_init(|| Outline::new(&self.text))
    }

    /// The items of this name, anywhere in the file.
    pub fn definitions(&self, name: &str) -> &[Definition] {
        self.outline().definitions(name)
    }

    /// Some words of the file's first enum of this name, which include its variants.
    pub fn variants_of(&self, name: &str) -> Option<Vec<&str>> {
        self.outline().variants_of(name, &self.text)
    }

    /// Whether a name is defined in a block around a token, in the module that is `level` modules out from it.
    pub fn defines_around(&self, name: &str, span: Span, level: usize) -> bool {
        self.offset(span).is_some_and(|offset| self.outline().defines_around(name, offset, level))
    }

    /// The definition that a lone name at this span seems to mean, if it is in the same module.
    pub fn nearest_definition(&self, name: &str, span: Span) -> Option<&Definition> {
        self.outline().nearest_definition(name, self.offset(span)?)
    }

    /// Whether a `use` seems to import from an enum. It spares most files their outline.
    pub fn may_import_variants(&self) -> bool {
        let from_enum = |statement: &str| {
            let mut prefixes = statement.rsplit("::").skip(1);
            prefixes.any(|prefix| prefix.rsplit([' ', '{', ',']).next().is_some_and(crate::syntax::is_capitalized))
        };
        *self.may_import_variants.get_or_init(|| self.use_statements().any(from_enum))
    }

    /// Whether nothing in scope at this token seems to have its name, which can then only be a new variable's.
    pub fn lacks_item(name: &str, span: Span) -> bool {
        let is_harmless = |import: &Import| match &import.name {
            Some(imported) => imported != name,
            None => import.path == ["kernel_core", "prelude"],
        };
        let lacks_it = |source: Arc<Self>| {
            source.line(span.start().line).contains(name)
                && source.definitions(name).is_empty()
                && !source.may_define_by_macro()
                && source.imports_at(span).iter().all(is_harmless)
        };
        span.file().ends_with(".rs") && span.file() == Span::call_site().file() && Self::of(span).is_some_and(lacks_it)
    }

    /// Whether nothing around this token seems to bring in a trait of this name.
    pub fn lacks_trait(name: &str, span: Span) -> bool {
        let is_harmless = |import: &Import| match import.name {
            Some(_) => import.path.last().is_some_and(|last| last != name),
            None => matches!(import.path[0].as_str(), "core" | "std" | "kernel_core"),
        };
        let lacks_it = |source: Arc<Self>| {
            let is_hidden = |statement: &str| statement.contains(name) && source.text.contains("#[cfg");
            Module::around(name, span).is_some_and(|module| module.is_whole())
                && !source.defines_around(name, span, 0)
                && !source.may_define_by_macro()
                && !source.use_statements().any(is_hidden)
                && source.imports_at(span).iter().all(is_harmless)
        };
        span.file().ends_with(".rs") && Self::of(span).is_some_and(lacks_it)
    }

    /// The imports that seem to be in force at a token of this file, innermost first.
    pub fn imports_at(&self, span: Span) -> Vec<Import> {
        self.offset(span).map_or_else(Vec::new, |offset| self.outline().imports_at(offset))
    }

    fn offset(&self, span: Span) -> Option<usize> {
        let start = span.start();
        let &(line, _) = self.lines.get(start.line.checked_sub(1)?)?;
        Some(line + self.text[line..].char_indices().nth(start.column)?.0)
    }

    /// Whether a name is written just once, in a file where nothing could bring it into scope unseen.
    pub fn is_misspelt(name: &str, span: Span) -> bool {
        let line = span.start().line;
        let is_alone = |source: Arc<Self>| {
            !source.has_globs
                && !source.lines_between(line.saturating_sub(NEARBY_LINES), line.saturating_sub(1)).contains(name)
                && !source.lines_between(line + 1, line + NEARBY_LINES).contains(name)
                && !source.may_define_unseen_names()
                && source.line(line).contains(name)
                && source.text.matches(name).nth(1).is_none()
        };
        span.file() == Span::call_site().file() && Self::of(span).is_some_and(is_alone)
    }

    fn may_define_unseen_names(&self) -> bool {
        *self.may_define_unseen_names.get_or_init(|| {
            self.text.matches("::*").count() > self.text.matches("kernel_core::prelude::*").count()
                || self.may_define_by_macro()
        })
    }

    pub fn may_define_by_macro(&self) -> bool {
        *self
            .may_define_by_macro
            .get_or_init(|| ["macro_rules", "include!", "paste"].iter().any(|word| self.text.contains(word)))
    }

    /// The file of the attribute being expanded, if that attribute stands outside every block.
    pub fn around_outermost_attribute() -> Option<Arc<Self>> {
        let span = Span::call_site();
        let line = span.start().line;
        let is_outermost =
            |source: &Arc<Self>| source.line(line).starts_with("#[device]") && source.lines[line - 1].1 == 0;
        (span.file().ends_with(".rs") && span.start().column == 0).then(|| Self::of(span))?.filter(is_outermost)
    }
}
