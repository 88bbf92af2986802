//! Indexes the built-in library from its lines, into the tables that `src/items/library.rs` declares and includes.
//!
//! Macros are built unoptimised, and indexing in one would take a tenth of a kernel's time. `library/README.md` gives
//! the layout that this relies on.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::path::Path;

/// Of two impls that fit, the earlier wins, so the order matters.
const FILES: &str = "intrinsics values compare operators option ranges iterator mapping selecting slices slice_iterators \
    sources wrapping integers bytes floats float_constants elementary half atomics launch fast packed cooperative textures";
const GLAM_FILES: &str = "glam_vectors glam_conversions glam_operators glam_matrices";

#[derive(Default)]
struct Entry<'a> {
    name: &'a str,
    path: Option<Vec<&'a str>>,
    lines: Vec<&'a str>,
    parent: Option<usize>,
    members: Vec<usize>,
    is_container: bool,
    trait_name: Option<&'a str>,
    head: Option<&'a str>,
}

#[derive(Default)]
struct Index<'a> {
    entries: Vec<Entry<'a>>,
    items: Table<'a>,
    members: Table<'a>,
    impls: Table<'a>,
    exports: Table<'a>,
}

/// The Rust expressions that are filed under each name.
#[derive(Default)]
struct Table<'a>(BTreeMap<&'a str, Vec<String>>);

fn main() {
    println!("cargo::rerun-if-changed=library");
    let optional = if std::env::var_os("CARGO_FEATURE_GLAM").is_some() { GLAM_FILES } else { "" };
    let read = |name| std::fs::read_to_string(format!("library/{name}.rs")).expect("a file of the library");
    let mut files: Vec<_> = FILES.split_whitespace().chain(optional.split_whitespace()).map(read).collect();
    files.extend((!optional.is_empty()).then(swizzles));
    let mut index = Index::default();
    files.iter().for_each(|file| index.add_file(file));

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

/// The library's text for each of glam's swizzles, such as `zx` and `xxyy`.
fn swizzles() -> String {
    let mut text = String::new();
    for axes in [&["x", "y"][..], &["x", "y", "z"], &["x", "y", "z", "w"]] {
        text += &format!("impl<T> Vector{}<T> {{\n", axes.len());
        for len in 2..=4 {
            for number in 0..axes.len().pow(len) {
                let picks: Vec<_> = (0..len).map(|i| axes[number / axes.len().pow(i) % axes.len()]).collect();
                let (name, fields) = (picks.concat(), picks.join(", self."));
                text += &format!("    fn {name}(self) -> Vector{len}<T> {{ Vector{len}::new(self.{fields}) }}\n");
            }
        }
        text += "}\n";
    }
    text
}

impl<'a> Index<'a> {
    fn add_file(&mut self, file: &'a str) {
        let (mut container, mut attributes, mut exports) = (None, Vec::new(), Vec::new());
        for line in file.lines().filter(|line| !line.trim().is_empty() && !line.trim().starts_with("//")) {
            let code = line.strip_prefix("    ").filter(|_| container.is_some()).unwrap_or(line);
            if container.is_some() && line.starts_with('}') {
                container = None;
            } else if let Some(export) = code.strip_prefix("#[rust(") {
                exports.push(export.trim_end_matches(")]"));
            } else if code.starts_with('#') {
                attributes.push(code);
            } else if code.starts_with(|first: char| first.is_ascii_lowercase()) && !code.starts_with("where") {
                let id = self.add_entry(code, container);
                exports.drain(..).for_each(|export| self.add_export(export, id));
                self.entries[id].lines.splice(..0, attributes.drain(..));
                if self.entries[id].is_container && code.ends_with('{') {
                    container = Some(id);
                }
            } else {
                self.entries.last_mut().expect("a file starts with an item").lines.push(code.trim());
            }
        }
    }

    /// `code` is the entry's first line.
    fn add_entry(&mut self, code: &'a str, parent: Option<usize>) -> usize {
        let id = self.entries.len();
        let declaration = code.strip_prefix("unsafe ").unwrap_or(code);
        let is_impl = declaration.starts_with("impl");
        let is_container = is_impl || declaration.starts_with("trait ");
        let line = if is_container { declaration.trim_end_matches(['{', '}']) } else { code };
        let mut entry = Entry { lines: vec![line], parent, is_container, ..Entry::default() };
        if is_impl {
            (entry.trait_name, entry.head) = read_impl_header(line);
            entry.trait_name.iter().for_each(|name| self.impls.add(name, id));
        } else {
            let mut words = declaration.split(' ').skip_while(|word| matches!(*word, "const" | "fn"));
            let is_value = matches!(leading_word(declaration), "const" | "fn");
            entry.name = leading_word(words.nth(usize::from(!is_value)).expect("an item has a name"));
            match parent {
                Some(parent) => {
                    self.entries[parent].members.push(id);
                    // A trait's members are found through the trait, not through each `impl` of it.
                    if self.entries[parent].trait_name.is_none() {
                        self.members.add(entry.name, id);
                    }
                }
                None => {
                    assert!(!self.items.0.contains_key(entry.name), "two items are named `{}`", entry.name);
                    self.items.add(entry.name, id);
                }
            }
        }
        self.entries.push(entry);
        id
    }

    fn add_export(&mut self, text: &'a str, entry: usize) {
        let bare = text.ends_with(", bare");
        let path: Vec<_> = text.trim_end_matches(", bare").split("::").collect();
        let export = format_args!("Export {{ path: &{path:?}, bare: {bare}, entry: {entry} }}");
        self.exports.add(path[path.len() - 1], export);
        self.entries[entry].path.get_or_insert(path);
    }
}

impl Entry<'_> {
    fn to_rust(&self) -> String {
        let Self { name, parent, members, head, .. } = self;
        let path = self.path.as_ref().map_or("None".to_owned(), |path| format!("Some(&{path:?})"));
        let text = self.lines.join("\n");
        // No signature in the library has a brace.
        let (header, body) = text.split_at(text.find('{').unwrap_or(text.len()));
        let (form, text, body) = if self.is_container {
            (if name.is_empty() { "Impl" } else { "Trait" }, format!("{text}{{}}"), None)
        } else if header.contains("fn ") {
            ("Function", header.trim_end_matches(';').to_owned(), Some(body).filter(|body| !body.is_empty()))
        } else {
            (if parent.is_some() { "Member" } else { "Item" }, text.clone(), None)
        };
        let before_self = header.split_once("self").and_then(|(before, _)| before.rsplit_once('('));
        let receiver = match before_self.map(|(_, before)| before.trim()) {
            Some("" | "mut") => "Some(Receiver::Value)",
            Some("&") => "Some(Receiver::Reference { mutable: false })",
            Some("&mut") => "Some(Receiver::Reference { mutable: true })",
            _ => "None",
        };
        format!(
            "Entry {{ name: {name:?}, path: {path}, form: Form::{form}, text: {text:?}, body: {body:?}, receiver: {receiver}, \
             parent: {parent:?}, members: &{members:?}, head: {head:?} }}"
        )
    }
}

impl<'a> Table<'a> {
    fn add(&mut self, name: &'a str, value: impl Debug) {
        self.0.entry(name).or_default().push(format!("{value:?}"));
    }

    fn to_rust(&self) -> String {
        let mut rows = vec![String::new(); 128];
        for (name, values) in &self.0 {
            rows[usize::from(name.as_bytes()[0])] += &format!("({name:?}, &[{}]),", values.join(", "));
        }
        format!("Table(&[&[{}]])", rows.join("],\n&["))
    }
}

fn leading_word(text: &str) -> &str {
    text.split(|character: char| !character.is_ascii_alphanumeric() && character != '_').next().unwrap_or("")
}

/// The trait's name, if any, and how the type starts, unless it is a parameter.
fn read_impl_header(header: &str) -> (Option<&str>, Option<&str>) {
    let bytes = header.as_bytes();
    let (mut end, mut depth) = ("impl".len(), 0);
    while depth > 0 || bytes[end] != b' ' {
        match bytes[end] {
            b'<' => depth += 1,
            b'>' if bytes[end - 1] != b'-' => depth -= 1,
            _ => {}
        }
        end += 1;
    }
    let (generics, rest) = (&header["impl".len()..end], &header[end + 1..]);
    let (trait_name, ty) = match rest.split_once(" for ") {
        Some((name, ty)) => (Some(leading_word(name)), ty),
        None => (None, rest),
    };
    let head = match leading_word(ty) {
        "" => Some(&ty[..1]),
        word if generics.split(['<', ' ']).any(|parameter| leading_word(parameter) == word) => None,
        word => Some(word),
    };
    (trait_name, head)
}
