//! Guesses a crate's tree of modules from its files, to find the device code that belongs together.
//!
//! Two things depend on it: which lone items form a *group* with a `#[device] impl`, and which modules name each other.
//! A wrong guess makes a chain wait for ever or fail a guard. It cannot change what a kernel computes.

use super::SourceFile;
use super::command::{is_crate_root, lacks_crate};
use super::outline::{Block, Definition};
use proc_macro2::Span;
use rustc_hash::FxHashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// How many imports a lookup follows in all, since globs can form cycles.
const MAX_STEPS: u32 = 200;

/// The modules in `kernel_core::prelude`.
const PRELUDE_MODULES: [&str; 4] = ["cooperative", "fast", "packed", "subgroup"];

/// A file, or an inline module in one.
#[derive(Clone)]
pub struct Module {
    pub(super) file: Arc<SourceFile>,
    pub(super) block: usize,
}

/// What tells one module from another.
pub type Key = (PathBuf, usize);

/// A marked item, in the module that defines it.
pub struct Target {
    pub module: Module,
    pub name: String,
    pub is_trait: bool,
}

enum Found {
    Module(Module),
    Item(Target),
    /// An item that is certainly not marked.
    Unmarked,
}

impl PartialEq for Module {
    fn eq(&self, other: &Self) -> bool {
        self.block == other.block && self.file.path() == other.file.path()
    }
}

impl Module {
    /// The module whose braces have this span.
    pub fn with_braces(braces: Span) -> Option<Self> {
        let file = SourceFile::of(braces).filter(|_| braces.file().ends_with(".rs"))?;
        let start = file.offset(braces)? + 1;
        let block = file.outline().blocks.binary_search_by_key(&start, |block| block.range.start).ok()?;
        file.outline().blocks[block].is_module.then_some(Self { file, block })
    }

    /// If the attribute at this span is on an item of a group: the group's module, and where the attribute starts.
    pub fn of_group(attribute: Span) -> Option<(Self, usize)> {
        let file = SourceFile::of(attribute)
            .filter(|file| file.has_lone_impl_nearby() && attribute.file().ends_with(".rs"))?;
        let offset = file.offset(attribute)?;
        let block = *file.outline().lone_items.get(&offset)?;
        Some((Self { file, block }, offset)).filter(|(module, _)| module.is_group())
    }

    /// The file of the attribute at this span, if it is the module `name` and the attribute is at its top level.
    pub fn file_named(attribute: Span, name: &str) -> Option<Self> {
        let file = SourceFile::of(attribute)?;
        let place = if file.path().ends_with("mod.rs") { file.path().parent()? } else { file.path() };
        (place.file_stem()? == name).then_some(Self { file: file.clone(), block: 0 })
    }

    /// The module's name, if the module around it imports an item of that name from it, as `use sin::sin` does.
    pub fn imported_namesake(&self) -> Option<String> {
        let (parent, name) = self.parent()?;
        let is_it = |import: &super::Import| {
            import.name.as_ref() == Some(&name) && import.path.ends_with(&[name.clone(), name.clone()])
        };
        parent.block().imports.iter().any(is_it).then_some(name)
    }

    pub fn key(&self) -> Key {
        (self.file.path().to_owned(), self.block)
    }

    fn from_key((path, block): &Key) -> Option<Self> {
        SourceFile::at(path.clone())
            .filter(|file| *block < file.outline().blocks.len())
            .map(|file| Self { file, block: *block })
    }

    pub(super) fn block(&self) -> &Block {
        &self.file.outline().blocks[self.block]
    }

    /// Where the `#[device]` of each lone item starts.
    pub fn lone_items(&self) -> &[usize] {
        &self.block().lone_items
    }

    /// Whether its lone items are one unit. They are if one is an `impl` or a trait, or if it is in a cycle with such a
    /// module, since only whole modules can name each other.
    pub(super) fn is_group(&self) -> bool {
        let is_in_cycle_with_impl = || {
            let has_items = |module: &Self| module.block().is_in_device_module || !module.lone_items().is_empty();
            let leads_back = |module: &Self| module.block().has_lone_impl && module.reached(&has_items).contains(self);
            self.file.has_lone_impl_nearby() && self.reached(&has_items).iter().any(leads_back)
        };
        !self.lone_items().is_empty()
            && (self.block().has_lone_impl || *self.block().is_group.get_or_init(is_in_cycle_with_impl))
    }

    /// The units that this one names and that name it, however indirectly. If there are any, it is among them.
    pub fn cycle(&self) -> Vec<Self> {
        let is_unit = |module: &Self| module.block().is_in_device_module || module.is_group();
        let mut cycle = self.reached(&is_unit);
        let is_cyclic = cycle.contains(self);
        cycle.retain(|module| is_cyclic && module.reached(&is_unit).contains(self));
        cycle
    }

    /// The modules that can be reached in one step or more, through those that pass the test.
    fn reached(&self, test: &impl Fn(&Self) -> bool) -> Vec<Self> {
        let (mut seen, mut reached, mut next) = (FxHashSet::default(), Vec::new(), vec![self.clone()]);
        while let Some(module) = next.pop() {
            for used in
                module.uses().iter().filter(|&key| seen.insert(key.clone())).filter_map(Self::from_key).filter(test)
            {
                next.push(used.clone());
                reached.push(used);
            }
        }
        reached
    }

    /// The other modules whose marked items its text seems to name.
    fn uses(&self) -> &[Key] {
        self.block().uses.get_or_init(|| {
            let paths = self.file.outline().paths_in(self.block, &self.file.text);
            let traits = self.imported_traits();
            let targets = paths
                .iter()
                .filter_map(|path| self.resolve(path))
                .chain(traits.iter().filter_map(|path| self.resolve(path)));
            let modules = targets.map(|target| target.module).filter(|module| module != self);
            let keys = modules.chain(self.children_with_impls()).map(|module| module.key());
            keys.collect::<FxHashSet<_>>().into_iter().collect()
        })
    }

    /// The device modules directly inside this one that hold, at any depth, an `impl` for a type from this one or from
    /// further out. Nothing names an `impl`, so the type's module has to fetch those.
    pub fn children_with_impls(&self) -> Vec<Self> {
        let (blocks, own) = (&self.file.outline().blocks, self.block());
        let inside = (self.block + 1..blocks.len()).take_while(|&block| blocks[block].range.start < own.range.end);
        let mut children = Vec::new();
        for block in inside.filter(|&block| own.is_in_device_module && !blocks[block].impls.is_empty()) {
            let line: Vec<_> =
                Self { file: self.file.clone(), block }.ancestors().into_iter().map(|(module, _)| module).collect();
            let Some(depth) = line.iter().position(|module| module == self) else { continue };
            let is_for_outer_type = |names: &Vec<String>| {
                let homes: Vec<_> = names.iter().map(|name| Some(line[0].resolve(&[name])?.module)).collect();
                let is_outer = |home: &Self| home.block().is_in_device_module && line[depth..].contains(home);
                !homes.iter().flatten().any(|home| *home == line[0]) && homes.last().into_iter().flatten().any(is_outer)
            };
            if blocks[block].is_in_device_module
                && !children.contains(&line[depth - 1])
                && blocks[block].impls.iter().any(is_for_outer_type)
            {
                children.push(line[depth - 1].clone());
            }
        }
        children
    }

    /// The paths by which it imports marked traits.
    pub fn imported_traits(&self) -> Vec<Vec<String>> {
        let imports = self.block().imports.iter().filter(|import| import.name.is_some());
        let is_trait = |path: &Vec<String>| self.resolve(path).is_some_and(|target| target.is_trait);
        imports.map(|import| import.path.clone()).filter(is_trait).collect()
    }

    /// The marked item that a path, or its start, seems to name here.
    pub fn resolve(&self, path: &[impl AsRef<str>]) -> Option<Target> {
        let path: Vec<_> = path.iter().map(AsRef::as_ref).collect();
        match self.follow(&path, false, &mut { MAX_STEPS })? {
            Found::Item(target) => Some(target),
            Found::Module(_) | Found::Unmarked => None,
        }
    }

    /// The module in which a name that is written at this span is looked up, unless a block could have that name.
    pub fn around(name: &str, span: Span) -> Option<Self> {
        let file = SourceFile::of(span)?;
        let block = file.outline().module_without_inner_names(file.offset(span)?, name)?;
        Some(Self { file, block })
    }

    /// Whether the module defines a name, or imports it by that name.
    pub fn binds(&self, name: &str) -> bool {
        self.file.definitions(name).iter().any(|definition| definition.block == self.block)
            || self.block().imports.iter().any(|import| import.name.as_deref() == Some(name))
    }

    /// Whether the source shows that a path, written at this span, goes through a module that does not exist.
    pub fn is_dead_end(path: &[&str], span: Span) -> bool {
        let Some((mut module, (_, modules))) = Self::around(path[0], span).zip(path.split_last()) else { return false };
        for (i, &name) in modules.iter().enumerate() {
            let next = match name {
                "self" => Some(module.clone()),
                // The way to another file is only a guess.
                "super" => module.block().parent.and(module.parent()).map(|(parent, _)| parent),
                "crate" => Some(Self { block: 0, ..module.clone() }).filter(|root| is_crate_root(root.file.path())),
                "" => None,
                _ if module.lacks(name) => return i > 0 || lacks_crate(name),
                _ => match module.file.definitions(name) {
                    [only] if only.keyword == "mod" && only.block == module.block => module.child(name, only),
                    _ => None,
                },
            };
            let Some(next) = next.filter(|next| next.file.path() == module.file.path()) else { return false };
            module = next;
        }
        false
    }

    /// Whether this is surely all of a module. A file that is included by a macro sees the names of its includer.
    pub fn is_whole(&self) -> bool {
        self.block != 0 || is_crate_root(self.file.path()) || self.parent().is_some()
    }

    /// Whether nothing can have brought a module of this name into this one.
    fn lacks(&self, name: &str) -> bool {
        let is_harmless = |glob: &super::Import| match &glob.path[..] {
            [root, last] if root == "kernel_core" && last == "prelude" => !PRELUDE_MODULES.contains(&name),
            [only] if only == "super" => self.block().parent.and(self.parent()).is_some_and(|(it, _)| it.lacks(name)),
            _ => false,
        };
        let mut globs = self.block().imports.iter().filter(|import| import.name.is_none());
        !self.binds(name) && !self.block().has_unseen_names && self.is_whole() && globs.all(is_harmless)
    }

    /// Whether a name is missing from the device module that a path, written at this span, leads into.
    pub fn is_missing_from_device_module(path: &[&str], span: Span) -> bool {
        let found = || {
            let (last, modules) = path.split_last()?;
            let Found::Module(module) = Self::around(path[0], span)?.follow(modules, true, &mut { MAX_STEPS })? else {
                return None;
            };
            let has_no_glob =
                module.block().imports.iter().all(|import| import.name.is_some() || import.path[0] == "kernel_core");
            Some(module.block().is_in_device_module && !module.binds(last) && has_no_glob)
        };
        found().unwrap_or(false)
    }

    /// Whether a path, written at this span of an item, seems to name an unmarked item of another module.
    pub fn leads_to_unmarked(path: &[&str], span: Span) -> bool {
        let follow = || {
            SourceFile::of(span).filter(|file| file.names_modules)?;
            Self::around(path[0], span)?.follow(path, false, &mut { MAX_STEPS })
        };
        matches!(follow(), Some(Found::Unmarked))
    }

    fn follow(&self, path: &[&str], wants_module: bool, steps: &mut u32) -> Option<Found> {
        let mut module = self.clone();
        for (i, &name) in path.iter().enumerate() {
            module = match name {
                "self" => module,
                "super" => module.parent()?.0,
                "crate" => module.ancestors().pop()?.0,
                _ => match module.look_up(name, wants_module || i + 1 < path.len(), steps)? {
                    Found::Module(module) => module,
                    item => return Some(item),
                },
            };
        }
        Some(Found::Module(module))
    }

    /// `is_prefix` says that more of the path follows, so that the name is no function's.
    fn look_up(&self, name: &str, is_prefix: bool, steps: &mut u32) -> Option<Found> {
        let own = self.file.definitions(name).iter().filter(|definition| definition.block == self.block);
        let fits = |definition: &&Definition| definition.keyword != if is_prefix { "fn" } else { "mod" };
        match own.filter(fits).collect::<Vec<_>>()[..] {
            [] => {}
            // Under conditions that exclude each other, a file may be declared twice.
            [first, ref others @ ..]
                if first.keyword == "mod" && others.iter().all(|it| self.is_file(it) && self.is_file(first)) =>
            {
                return self.child(name, first).map(Found::Module);
            }
            [only] if only.is_plain => return Some(Found::Unmarked),
            [first, ..] => {
                let (module, name, is_trait) = (self.clone(), name.to_owned(), first.keyword == "trait");
                return (first.is_marked && first.keyword != "mod").then_some(Found::Item(Target {
                    module,
                    name,
                    is_trait,
                }));
            }
        }
        let imports = &self.block().imports;
        let by_name = imports.iter().find(|import| import.name.as_deref() == Some(name));
        let globs = imports.iter().filter(|import| by_name.is_none() && import.name.is_none());
        by_name.into_iter().chain(globs).find_map(|import| {
            *steps = steps.checked_sub(1)?;
            let mut path: Vec<_> = import.path.iter().map(String::as_str).collect();
            // The start of an import's path does not come by that import.
            if (path[0] == name && (is_prefix || path.len() == 1))
                || matches!(path[0], "" | "core" | "std" | "kernel_core")
            {
                return None;
            }
            path.extend(import.name.is_none().then_some(name));
            self.follow(&path, is_prefix, steps)
        })
    }

    fn is_file(&self, module: &Definition) -> bool {
        !self.file.text[module.end..].trim_start().starts_with('{')
    }

    fn child(&self, name: &str, definition: &Definition) -> Option<Self> {
        if !self.is_file(definition) {
            let block = self.file.outline().blocks.partition_point(|block| block.range.start <= definition.end);
            return Some(Self { file: self.file.clone(), block });
        }
        let path = Some(self.file.path()).filter(|_| self.block == 0)?;
        let folders = [path.with_extension(""), path.parent()?.to_owned()];
        let mut files = folders
            .into_iter()
            .flat_map(|folder| [folder.join(format!("{name}.rs")), folder.join(name).join("mod.rs")]);
        files.find_map(SourceFile::at).map(|file| Self { file, block: 0 })
    }

    /// The module around this one, and this one's name in it.
    fn parent(&self) -> Option<(Self, String)> {
        if let Some(block) = self.block().parent {
            let parent = Self { file: self.file.clone(), block };
            return parent.block().is_module.then(|| (parent, self.block().name.clone()));
        }
        let own = self.file.path();
        let place = if own.ends_with("mod.rs") { own.parent()? } else { own };
        let (name, folder) = (place.file_stem()?.to_str()?, place.parent()?);
        let declares_it = |file: &Arc<SourceFile>| {
            file.path() != own && file.definitions(name).iter().any(|found| found.keyword == "mod" && found.block == 0)
        };
        let files = ["mod.rs", "lib.rs", "main.rs"]
            .map(|file| folder.join(file))
            .into_iter()
            .chain([folder.with_extension("rs")]);
        let file = files.filter(|_| !matches!(name, "lib" | "main")).filter_map(SourceFile::at).find(declares_it)?;
        Some((Self { file, block: 0 }, name.to_owned()))
    }

    /// This module and those around it, each with the name of the one before.
    fn ancestors(&self) -> Vec<(Self, String)> {
        std::iter::successors(Some((self.clone(), String::new())), |(module, _)| module.parent())
            .take(MAX_STEPS as usize)
            .collect()
    }

    /// A path from this module to another, which starts with `self` or `super`.
    pub fn path_to(&self, other: &Self) -> Option<Vec<String>> {
        let theirs = other.ancestors();
        self.ancestors().iter().enumerate().find_map(|(up, (shared, _))| {
            let down = theirs.iter().position(|(module, _)| module == shared)?;
            let start = if up == 0 { vec!["self".to_owned()] } else { vec!["super".to_owned(); up] };
            let step = |(i, (parent, name)): (usize, &(Self, String))| match i > 0 && parent.block().is_in_device_module
            {
                true => door(name),
                false => name.clone(),
            };
            Some(start.into_iter().chain(theirs[1..=down].iter().rev().enumerate().map(step)).collect())
        })
    }
}

/// The module through which a device module offers the contents of one inside it, which may be private, to its crate.
pub fn door(module: &str) -> String {
    format!("__device_door_{module}")
}

/// Whether the item after an attribute seems to be an `impl` or a trait.
pub(super) fn starts_with_impl(after: &str) -> bool {
    let mut item = after.trim_ascii_start();
    while item.starts_with(['#', '/']) {
        item = item.split_once('\n').map_or("", |(_, rest)| rest.trim_ascii_start());
    }
    let mut words = item.split(|character: char| !character.is_ascii_alphabetic());
    matches!(words.find(|word| !matches!(*word, "" | "pub" | "crate" | "super" | "unsafe")), Some("impl" | "trait"))
}

/// Whether a file beside this one seems to have `#[device]` on an `impl` or a trait.
pub(super) fn folder_has_lone_impl(path: &Path) -> bool {
    let folder = path.parent().map(|folder| if folder.as_os_str().is_empty() { Path::new(".") } else { folder });
    let entries = folder.and_then(|folder| std::fs::read_dir(folder).ok()).into_iter().flatten().flatten();
    let files = entries
        .map(|entry| path.with_file_name(entry.file_name()))
        .filter(|file| file.extension().is_some_and(|kind| kind == "rs"));
    files.filter_map(SourceFile::at).any(|file| file.has_lone_impl)
}
