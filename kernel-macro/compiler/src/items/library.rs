//! An index of the built-in library, made from its lines alone. `library/README.md` gives the layout it relies on.

use super::Receiver;
use rustc_hash::FxHashMap;
use std::sync::LazyLock;

macro_rules! files {
    ($($name:literal)*) => { &[$(include_str!(concat!("../../library/", $name, ".rs"))),*] };
}

const FILES: &[&str] = files!(
    "intrinsics" "values" "compare" "operators" "option" "ranges" "iterator" "mapping" "selecting" "slices"
    "slice_iterators" "sources" "wrapping" "integers" "bytes" "floats" "float_constants" "elementary" "half" "atomics" "launch" "fast"
    "packed" "cooperative" "textures"
);
const GLAM_FILES: &[&str] = files!("glam_vectors" "glam_operators" "glam_matrices");

/// An item or a member. Its position in [`Library::entries`] is its `ItemId`.
pub struct Entry {
    /// Empty for an `impl`.
    pub name: &'static str,
    /// Its source. For an `impl` or a `trait`, the header without the brace.
    pub text: &'static str,
    pub parent: Option<usize>,
    pub members: Vec<usize>,
    pub is_container: bool,
    /// For an `impl`: the trait's name, if any, and how its type starts. A blanket `impl` has no head.
    pub trait_name: Option<&'static str>,
    pub head: Option<&'static str>,
}

/// A Rust path by which kernels can name an entry.
pub struct Export {
    pub path: Vec<&'static str>,
    pub bare: bool,
    pub entry: usize,
}

#[derive(Default)]
pub struct Library {
    pub entries: Vec<Entry>,
    pub by_name: FxHashMap<&'static str, usize>,
    pub members_by_name: FxHashMap<&'static str, Vec<usize>>,
    pub impls_by_trait: FxHashMap<&'static str, Vec<usize>>,
    /// By the last segment.
    pub exports: FxHashMap<&'static str, Vec<Export>>,
}

pub static LIBRARY: LazyLock<Library> = LazyLock::new(|| {
    let mut library = Library::default();
    let optional = if cfg!(feature = "glam") { GLAM_FILES } else { &[] };
    FILES.iter().chain(optional).for_each(|file| library.add_file(file));
    library
});

impl Entry {
    /// The two halves of a function that has a body. No signature in the library has a brace.
    pub fn signature_and_body(&self) -> Option<(&'static str, &'static str)> {
        let (signature, body) = self.text.split_at(self.text.find('{')?);
        (signature.contains("fn ") && !signature.contains(";\n")).then_some((signature, body))
    }

    pub fn receiver(&self) -> Option<Receiver> {
        let (before, _) = self.text[..self.text.find('{').unwrap_or(self.text.len())].split_once("self")?;
        match before.rsplit_once('(')?.1.trim() {
            "" | "mut" => Some(Receiver::Value),
            "&" => Some(Receiver::Reference { mutable: false }),
            "&mut" => Some(Receiver::Reference { mutable: true }),
            _ => None,
        }
    }
}

impl Library {
    fn add_file(&mut self, file: &'static str) {
        let mut container = None;
        // The entry whose text is still growing, and where it began.
        let mut open: Option<(usize, usize)> = None;
        let mut attributes_start = None;
        let mut exports = Vec::new();
        let mut next_line = 0;
        for line in file.split('\n') {
            let start = next_line;
            next_line += line.len() + 1;
            let code = match (container, line.as_bytes()) {
                (Some(_), [b' ', b' ', b' ', b' ', ..]) => &line[4..],
                _ => line,
            };
            let is_member = code.len() < line.len();
            let first = code.as_bytes().first().copied().unwrap_or(b' ');
            let closes_container = container.is_some() && !is_member && first == b'}';
            let begins = first == b'#' || (first.is_ascii_lowercase() && !code.starts_with("where"));
            if (begins || closes_container)
                && let Some((entry, from)) = open.take()
            {
                self.entries[entry].text = &file[from..start];
            }
            if closes_container {
                container = None;
            } else if let Some(export) = code.strip_prefix("#[rust(") {
                exports.push(export.trim_end().trim_end_matches(")]"));
            } else if first == b'#' {
                attributes_start.get_or_insert(start);
            } else if begins {
                let entry = self.add_entry(code, container);
                exports.drain(..).for_each(|export| self.add_export(export, entry));
                let from = attributes_start.take().unwrap_or(start);
                if !self.entries[entry].is_container {
                    open = Some((entry, from));
                } else if code.ends_with('{') {
                    container = Some(entry);
                }
            }
        }
        if let Some((entry, from)) = open {
            self.entries[entry].text = &file[from..];
        }
    }

    fn add_entry(&mut self, code: &'static str, parent: Option<usize>) -> usize {
        let id = self.entries.len();
        let code = code.strip_prefix("unsafe ").unwrap_or(code);
        let is_impl = code.starts_with("impl");
        let is_container = is_impl || code.starts_with("trait ");
        let text = if is_container { code.trim_end_matches(['{', '}']) } else { code };
        let mut entry =
            Entry { name: "", text, parent, members: Vec::new(), is_container, trait_name: None, head: None };
        if is_impl {
            (entry.trait_name, entry.head) = read_impl_header(text);
            if let Some(name) = entry.trait_name {
                self.impls_by_trait.entry(name).or_default().push(id);
            }
        } else {
            let declaration = if code.starts_with("const fn ") { &code[6..] } else { code };
            entry.name = leading_word(&declaration[leading_word(declaration).len() + 1..]);
            match parent {
                Some(parent) => {
                    self.entries[parent].members.push(id);
                    // A trait's members are found through the trait, not through each `impl` of it.
                    if self.entries[parent].trait_name.is_none() {
                        self.members_by_name.entry(entry.name).or_default().push(id);
                    }
                }
                None => drop(self.by_name.insert(entry.name, id)),
            }
        }
        self.entries.push(entry);
        id
    }

    fn add_export(&mut self, text: &'static str, entry: usize) {
        let path = text.strip_suffix(", bare");
        let export = Export { bare: path.is_some(), path: path.unwrap_or(text).split("::").collect(), entry };
        self.exports.entry(export.path[export.path.len() - 1]).or_default().push(export);
    }
}

fn leading_word(text: &str) -> &str {
    let bytes = text.as_bytes();
    let mut end = 0;
    while end < bytes.len() && matches!(bytes[end], b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_') {
        end += 1;
    }
    &text[..end]
}

/// The trait's name and the type's head.
fn read_impl_header(header: &'static str) -> (Option<&'static str>, Option<&'static str>) {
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
