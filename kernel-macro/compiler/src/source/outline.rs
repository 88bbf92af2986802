//! Reads a file's blocks, items and `use` statements, to guess what is in scope around an item.
//!
//! syn would parse the file, but its tokens inside a macro have no positions, and it would take far longer.

use rustc_hash::{FxHashMap, FxHashSet};
use std::ops::Range;
use std::sync::OnceLock;

/// One path of a `use` statement.
#[derive(Clone, Debug, PartialEq)]
pub struct Import {
    /// The segments before any `*`. The first is empty if the path starts with `::`.
    pub path: Vec<String>,
    /// The name that it binds, which may be `_`. A glob has none.
    pub name: Option<String>,
}

#[derive(Default)]
pub struct Block {
    pub range: Range<usize>,
    pub parent: Option<usize>,
    pub is_module: bool,
    /// Whether these are the braces of an `impl` or a trait, whose members no lone name means.
    has_members: bool,
    /// Whether these are a macro's braces, which it may turn into anything.
    is_in_macro: bool,
    /// The word before the braces.
    pub name: String,
    pub is_in_device_module: bool,
    /// Whether this or a module around it has an attribute other than `cfg`, which could mark its items.
    has_attributes: bool,
    pub imports: Vec<Import>,
    /// Whether it has a macro call, an `extern` or a conditional `use`, any of which could bring in names unseen.
    pub has_unseen_names: bool,
    /// In a module: where the `#[device]` of each item starts, unless another attribute could remove or change the item.
    pub lone_items: Vec<usize>,
    /// Whether one of those is an `impl` or a trait.
    pub has_lone_impl: bool,
    /// In a module: the names of the trait, if any, and of the type of each `impl`, even one in a macro.
    pub impls: Vec<Vec<String>>,
    pub is_group: OnceLock<bool>,
    pub uses: OnceLock<Vec<super::modules::Key>>,
}

/// An item's name, or what looks like one.
pub struct Definition {
    /// The word before the name, such as `fn` or `struct`.
    pub keyword: &'static str,
    /// Whether it has `#[device]`, or is in a module that has.
    pub is_marked: bool,
    /// Whether it is certainly not marked, having no attribute that could mark it.
    pub is_plain: bool,
    pub block: usize,
    /// Where the name ends.
    pub end: usize,
    /// Whether the lone items that it seems to name, however indirectly, are free of cycles.
    pub is_acyclic: OnceLock<bool>,
    /// The paths that leave it, as the compiler finds them.
    pub outside: OnceLock<Vec<Vec<String>>>,
}

const KEYWORDS: [&str; 9] = ["const", "enum", "fn", "mod", "static", "struct", "trait", "type", "union"];

pub struct Outline {
    /// The pairs of braces in the order in which they open, after the file itself.
    pub blocks: Vec<Block>,
    /// The block of each of the blocks' lone items.
    pub lone_items: FxHashMap<usize, usize>,
    definitions: FxHashMap<String, Vec<Definition>>,
}

impl Outline {
    pub fn new(text: &str) -> Self {
        let mut blocks = vec![Block { range: 0..text.len(), is_module: true, ..Block::default() }];
        let (mut words, mut current, mut header) = (Words { text, at: 0 }, 0, Vec::new());
        let mut definitions = FxHashMap::<_, Vec<_>>::default();
        let (mut lone_items, mut pound, mut mark) = (FxHashMap::default(), 0, None);
        while let Some(word) = words.next() {
            match (word, &header[..]) {
                ("#", _) => pound = words.at - 1,
                ("!", [.., name]) if !matches!(*name, "#" | "instantiate") => blocks[current].has_unseen_names = true,
                ("extern", _) => blocks[current].has_unseen_names = true,
                ("]", [.., "[" | ":", "device"]) => mark = Some(pound),
                _ => {}
            }
            if let Some(offset) = mark.take_if(|_| word == "impl" || word == "use" || KEYWORDS.contains(&word))
                && !matches!(word, "mod" | "union" | "use")
                && blocks[current].is_module
                && !blocks[current].is_in_device_module
                && is_unconditional(&header)
            {
                lone_items.insert(offset, current);
                blocks[current].lone_items.push(offset);
                blocks[current].has_lone_impl |= matches!(word, "impl" | "trait");
            }
            match word {
                "use" => {
                    let statement: Vec<_> = words.by_ref().take_while(|&word| word != ";").collect();
                    // A path under a condition may lead nowhere.
                    blocks[current].has_unseen_names |= header.contains(&"cfg");
                    if !header.contains(&"cfg") {
                        read_tree(&mut statement.into_iter().peekable(), Vec::new(), &mut blocks[current].imports);
                    }
                }
                "{" => {
                    let is_module = matches!(header[..], [.., "mod", _]);
                    if let Some(names) = implemented_names(&header) {
                        let mut around = std::iter::successors(Some(current), |&block| blocks[block].parent);
                        let module = around.find(|&block| blocks[block].is_module).unwrap_or(0);
                        blocks[module].impls.push(names);
                    }
                    let is_for_tests = is_module && header.windows(4).any(|words| words == ["cfg", "(", "test", ")"]);
                    blocks.push(Block {
                        range: words.at..text.len(),
                        parent: Some(current),
                        is_module,
                        has_members: header
                            .iter()
                            .find(|word| matches!(**word, "fn" | "impl" | "trait"))
                            .is_some_and(|word| *word != "fn"),
                        is_in_macro: blocks[current].is_in_macro
                            || matches!(header[..], [.., "!"] | [.., "macro_rules", "!", _]),
                        name: header.last().filter(|_| is_module).map_or_else(String::new, |&name| name.to_owned()),
                        is_in_device_module: (blocks[current].is_in_device_module && !is_for_tests)
                            || (is_module && is_marked(&header)),
                        has_attributes: blocks[current].has_attributes
                            || (is_module
                                && header.windows(3).any(|words| words[..2] == ["#", "["] && words[2] != "cfg")),
                        ..Block::default()
                    });
                    current = blocks.len() - 1;
                }
                "}" => {
                    if let Some(parent) = blocks[current].parent {
                        (blocks[current].range.end, current) = (words.at, parent);
                    }
                }
                ";" => {}
                _ => {
                    if let Some(before) = header.last()
                        // A const parameter, a raw pointer and `'static` define no item.
                        && !matches!(header[..], [.., "<" | "," | "*" | "'", _])
                        && let Some(keyword) = KEYWORDS.into_iter().find(|keyword| keyword == before)
                    {
                        let is_marked = blocks[current].is_in_device_module || is_marked(&header);
                        let is_plain = !is_marked && !blocks[current].has_attributes && header.windows(3).all(is_inert);
                        let definition = Definition {
                            keyword,
                            is_marked,
                            is_plain,
                            block: current,
                            end: words.at,
                            is_acyclic: OnceLock::new(),
                            outside: OnceLock::new(),
                        };
                        definitions.entry(word.to_owned()).or_default().push(definition);
                    }
                    header.push(word);
                    continue;
                }
            }
            header.clear();
        }
        Self { blocks, lone_items, definitions }
    }

    /// The words of the first enum of this name outside any brackets, which include its variants. `text` is that of the file.
    pub fn variants_of<'a>(&self, name: &str, text: &'a str) -> Option<Vec<&'a str>> {
        let end = self.definitions(name).iter().find(|definition| definition.keyword == "enum")?.end;
        let block = self.blocks.get(self.blocks.partition_point(|block| block.range.start <= end))?;
        let (mut depth, mut words) = (0, Words { text: text.get(block.range.clone())?, at: 0 }.collect::<Vec<_>>());
        words.retain(|word| {
            depth += i32::from(matches!(*word, "(" | "[" | "{")) - i32::from(matches!(*word, ")" | "]" | "}"));
            depth == 0
        });
        Some(words)
    }

    /// The paths and lone names in a module's text, outside the modules in it. `text` is that of the file.
    pub fn paths_in<'a>(&'a self, module: usize, text: &'a str) -> FxHashSet<Vec<&'a str>> {
        let range = &self.blocks[module].range;
        let inside = self.blocks[module + 1..].iter().take_while(|block| block.range.start < range.end);
        let inner = inside.filter(|block| block.is_module).map(|block| block.range.clone());
        let mut paths = paths_among(text, range.clone(), inner);
        // The names that a body imports cannot be looked up from the module.
        let bodies = self.blocks[module + 1..].iter().take_while(|block| block.range.start < range.end);
        for body in bodies.filter(|block| !block.imports.is_empty()) {
            let owner = self.around(body.range.start).find(|block| block.is_module);
            if owner.is_some_and(|owner| std::ptr::eq(owner, &self.blocks[module])) {
                paths.extend(body.imports.iter().map(|import| import.path.iter().map(String::as_str).collect()));
            }
        }
        paths
    }

    /// The blocks around a byte of the file, innermost first.
    fn around(&self, offset: usize) -> impl Iterator<Item = &Block> {
        let last_opened = self.blocks.partition_point(|block| block.range.start <= offset) - 1;
        std::iter::successors(Some(&self.blocks[last_opened]), |block| Some(&self.blocks[block.parent?]))
            .filter(move |block| block.range.contains(&offset))
    }

    /// The items of this name, anywhere in the file.
    pub fn definitions(&self, name: &str) -> &[Definition] {
        self.definitions.get(name).map_or(&[], Vec::as_slice)
    }

    /// Whether a name is defined in a block around a byte of the file, in the module that is `level` modules out.
    pub fn defines_around(&self, name: &str, offset: usize, level: usize) -> bool {
        let mut modules_left = 0;
        self.around(offset).any(|block| {
            let is_in_sight = modules_left == level && (level == 0 || block.is_module);
            modules_left += usize::from(block.is_module);
            is_in_sight && self.definitions(name).iter().any(|known| std::ptr::eq(&self.blocks[known.block], block))
        })
    }

    /// The definition that a lone name at a byte of the file means, if that is in its module and nothing could hide it.
    pub fn nearest_definition(&self, name: &str, offset: usize) -> Option<&Definition> {
        let definitions = Some(self.definitions(name)).filter(|definitions| !definitions.is_empty())?;
        for block in self.around(offset).take_while(|block| !block.is_in_macro).filter(|block| !block.has_members) {
            let mut own = definitions.iter().filter(|known| std::ptr::eq(&self.blocks[known.block], block));
            let is_imported = block.imports.iter().any(|import| import.name.as_deref() == Some(name));
            match (own.next(), own.next()) {
                (Some(only), None) if !is_imported => return Some(only),
                (None, _) if !block.is_module && block.imports.is_empty() => {}
                _ => return None,
            }
        }
        None
    }

    /// The innermost module around a byte of the file, unless that is in a macro, or a block on the way could give this name a
    /// meaning of its own.
    pub fn module_without_inner_names(&self, offset: usize, name: &str) -> Option<usize> {
        let has_name = |block: &Block| {
            block.imports.iter().any(|import| import.name.as_deref().is_none_or(|imported| imported == name))
                || self.definitions(name).iter().any(|known| std::ptr::eq(&self.blocks[known.block], block))
        };
        let mut around = self.around(offset).take_while(|block| !block.is_in_macro);
        let module = around.find(|block| block.is_module || has_name(block)).filter(|block| block.is_module)?;
        Some(self.blocks.partition_point(|block| block.range.start < module.range.start))
    }

    /// The imports that are in force at a byte of the file, innermost first, with paths that are valid there.
    pub fn imports_at(&self, offset: usize) -> Vec<Import> {
        let (mut imports, mut supers, mut sees_parent) = (Vec::new(), Vec::new(), false);
        for block in self.around(offset).filter(|block| block.is_module || !block.imports.is_empty()) {
            if !supers.is_empty() && !block.is_module {
                continue;
            }
            for import in &block.imports {
                sees_parent |= import.name.is_none() && import.path == ["super"];
                let is_absolute = matches!(import.path[0].as_str(), "" | "crate" | "core" | "std" | "kernel_core");
                let own = import.path.iter().filter(|segment| supers.is_empty() || *segment != "self");
                let path = supers.iter().filter(|_| !is_absolute).chain(own).cloned().collect();
                imports.push(Import { path, name: import.name.clone() });
            }
            if block.is_module {
                if !std::mem::take(&mut sees_parent) {
                    break;
                }
                supers.push("super".to_owned());
            }
        }
        imports
    }
}

/// Where the item ends whose name ends at `start`.
pub fn end_of_item(text: &str, start: usize) -> usize {
    let (mut words, mut depth) = (Words { text, at: start }, 0);
    while let Some(word) = words.next() {
        depth += i32::from(matches!(word, "(" | "[" | "{")) - i32::from(matches!(word, ")" | "]" | "}"));
        if depth <= 0 && (word == ";" || (word == "}" && !text[words.at..].starts_with(';'))) {
            break;
        }
    }
    words.at.min(text.len())
}

/// The paths and lone names in some text, outside its imports and the ranges in `skipped`, which are in order.
pub fn paths_among(
    text: &str,
    range: Range<usize>,
    skipped: impl Iterator<Item = Range<usize>>,
) -> FxHashSet<Vec<&str>> {
    let (mut words, mut paths) = (Words { text: &text[..range.end], at: range.start }, FxHashSet::default());
    let (mut skipped, mut open) = (skipped.peekable(), FxHashSet::default());
    let (mut path, mut before) = (Vec::new(), ["", ""]);
    while let Some(word) = words.next() {
        while let Some(range) = skipped.next_if(|range| range.start <= words.at) {
            words.at = words.at.max(range.end);
        }
        // An import, or a module's name, uses nothing yet.
        if word == "use" || word == "mod" {
            _ = words.find(|&end| end == ";" || word == "mod");
            continue;
        }
        let is_name = word.starts_with(|first: char| first.is_alphabetic() || first == '_');
        if word == "$" && before == [":", ":"] && !path.is_empty() {
            open.insert(path.clone());
        }
        if word != ":" && !(is_name && before == [":", ":"]) && !path.is_empty() {
            paths.insert(std::mem::take(&mut path));
        }
        // A field or a method is no item, but what follows `..` may be.
        if is_name && (before[1] != "." || before[0] == ".") {
            path.push(word);
        }
        before = [before[1], word];
    }
    // A macro may end a path with any name that it is given.
    let names: Vec<_> = paths.iter().filter(|path| path.len() == 1).map(|path| path[0]).collect();
    paths.extend(open.iter().flat_map(|start| names.iter().map(|&name| [&start[..], &[name]].concat())));
    paths
}

/// The capitalized names outside angle brackets, if these words start an `impl`.
fn implemented_names(header: &[&str]) -> Option<Vec<String>> {
    let start = header.iter().position(|&word| word == "impl" || word == "fn").filter(|&i| header[i] == "impl")?;
    let (mut depth, mut names) = (0, Vec::new());
    for words in header[start..].windows(2).take_while(|words| words[1] != "where") {
        match *words {
            [_, "<"] => depth += 1,
            [before, ">"] if before != "-" => depth -= 1,
            [_, name] if depth == 0 && crate::syntax::is_capitalized(name) => names.push(name.to_owned()),
            _ => {}
        }
    }
    Some(names)
}

/// Whether three words start no attribute, or one that neither changes its item nor makes a kernel of it.
fn is_inert(words: &[&str]) -> bool {
    words[..2] != ["#", "["] || (crate::items::is_inert(words[2]) && !matches!(words[2], "kernel" | "cfg_attr"))
}

fn is_marked(header: &[&str]) -> bool {
    header.windows(2).any(|words| words == ["device", "]"])
}

/// Whether the `#[device]` among some attributes is sure to be expanded, and just once.
fn is_unconditional(header: &[&str]) -> bool {
    let mark = header.iter().position(|&word| word == "device").unwrap_or(0);
    let is_ours = |words: &[&str]| words[2] == "kernel_core";
    !header.windows(2).any(|words| words == ["cfg", "("])
        && header[..mark].windows(3).all(|words| is_inert(words) || is_ours(words))
}

/// Adds the imports of one tree, such as `a::{b, c as d}`. What is not one, as in a macro's definition, adds none.
fn read_tree<'a>(
    words: &mut std::iter::Peekable<impl Iterator<Item = &'a str>>,
    mut path: Vec<String>,
    imports: &mut Vec<Import>,
) -> Option<()> {
    if path.is_empty() && words.peek() == Some(&":") {
        path.push(String::new());
    }
    let is_name = |word: &&str| word.starts_with(|first: char| first.is_alphabetic() || first == '_');
    let mut name = None;
    while let Some(word) = words.next_if(|word| !matches!(*word, "," | "}")) {
        match word {
            ":" => {}
            "*" => {
                imports.extend((!path.is_empty()).then_some(Import { path, name: None }));
                return Some(());
            }
            "{" if path.len() < crate::collect::MAX_NESTING && !path.is_empty() => loop {
                if !matches!(words.peek(), Some(&"}")) {
                    read_tree(words, path.clone(), imports)?;
                }
                if words.next()? == "}" {
                    return Some(());
                }
            },
            "as" => name = Some(words.next().filter(is_name)?.to_owned()),
            "self" if !path.is_empty() => {}
            _ => path.push(Some(word).filter(is_name)?.to_owned()),
        }
    }
    let name = Some(name.unwrap_or(path.last()?.clone()));
    imports.push(Import { path, name });
    Some(())
}

/// The names and marks of some Rust, without its comments, strings and characters.
struct Words<'a> {
    text: &'a str,
    at: usize,
}

impl Words<'_> {
    fn skip_past(&mut self, end: &str) {
        self.at = self.text[self.at..].find(end).map_or(self.text.len(), |found| self.at + found + end.len());
    }
}

impl<'a> Iterator for Words<'a> {
    type Item = &'a str;

    fn next(&mut self) -> Option<&'a str> {
        let bytes = self.text.as_bytes();
        loop {
            let start = self.at;
            match bytes.get(start..)? {
                [] => return None,
                [b' ' | b'\n' | b'\r' | b'\t', ..] => self.at += 1,
                [b'/', b'/', ..] => self.skip_past("\n"),
                [b'/', b'*', ..] => self.skip_past("*/"),
                [b'\'', b'\\', ..=127, b'\'', ..] => self.at += 4,
                [b'\'', ..=127, b'\'', ..] => self.at += 3,
                [b'r', b'#', b'"', ..] => {
                    self.at += 3;
                    self.skip_past("\"#");
                }
                [b'"', ..] => {
                    self.at += 1;
                    while self.at < bytes.len() && bytes[self.at] != b'"' {
                        self.at += if bytes[self.at] == b'\\' { 2 } else { 1 };
                    }
                    self.at += 1;
                }
                _ => {
                    while let Some(b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | 128..) = bytes.get(self.at) {
                        self.at += 1;
                    }
                    self.at = self.at.max(start + 1);
                    return Some(&self.text[start..self.at]);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn imports_at_mark(text: &str) -> String {
        let show = |Import { path, name }: Import| format!("{} as {}", path.join("::"), name.unwrap_or("*".into()));
        Outline::new(text).imports_at(text.find('@').unwrap()).into_iter().map(show).collect::<Vec<_>>().join(", ")
    }

    #[test]
    fn reads_trees() {
        let text = "use a::{self, b::{C, D as _,}, E::*}; pub use ::f::G; @";
        assert_eq!(imports_at_mark(text), "a as a, a::b::C as C, a::b::D as _, a::E as *, ::f::G as G");
    }

    #[test]
    fn sees_only_what_is_in_scope() {
        assert_eq!(
            imports_at_mark("use a::A; fn f() { use b::B; } fn g() { { @ } use c::C; }"),
            "c::C as C, a::A as A"
        );
        assert_eq!(imports_at_mark("use a::A; mod m { use b::B; @ }"), "b::B as B");
        let text = "use a::A; use crate::C; mod m { use super::*; @ }";
        assert_eq!(imports_at_mark(text), "super as *, super::a::A as A, crate::C as C");
    }

    #[test]
    fn tells_items_from_parameters() {
        let outline =
            Outline::new("fn f<const N: usize, const M: usize>(x: &'static T) {} #[device] const N: u32 = 1;");
        let marks = |name| outline.definitions(name).iter().map(|found| found.is_marked).collect::<Vec<_>>();
        assert_eq!(["f", "N", "M", "T"].map(marks), [vec![false], vec![true], vec![], vec![]]);
    }

    #[test]
    fn passes_over_what_is_not_code() {
        let text = "// use a::A;\n/* { */ f(\"\\\" use b::B; {\", '{', '\\'', r#\"\"{\"#); #[cfg(x)] use c::C; use $d::D; use é::E; @";
        assert_eq!(imports_at_mark(text), "é::E as E");
    }
}
