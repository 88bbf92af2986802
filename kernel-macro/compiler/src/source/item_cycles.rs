//! Finds lone `#[device]` items that name each other. Their chains would wait for each other's macros, and rustc would
//! say only that it cannot find those.

use super::Module;
use super::modules::{Key, Target};
use super::outline::{Definition, end_of_item, paths_among};
use rustc_hash::FxHashSet;

/// Gives the paths that leave an item, from its text.
type Reader = fn(&str) -> Vec<Vec<String>>;

impl Target {
    /// Its definition, if it is a unit of its own.
    fn lone(&self) -> Option<&Definition> {
        let module = &self.module;
        let is_it = |found: &&Definition| found.block == module.block && found.keyword != "mod";
        let mut definitions = module.file.definitions(&self.name).iter().filter(is_it);
        definitions
            .next()
            .filter(|_| definitions.next().is_none() && !module.block().is_in_device_module && !module.is_group())
    }

    fn key(&self) -> (Key, String) {
        (self.module.key(), self.name.clone())
    }

    /// Whether no cycle can be reached, even if every word that could name an item does. It spares most items a parse.
    fn is_acyclic(&self, visiting: &mut FxHashSet<(Key, String)>) -> bool {
        let Some(definition) = self.lone() else { return true };
        if let Some(&known) = definition.is_acyclic.get() {
            return known;
        }
        if !visiting.insert(self.key()) {
            return false;
        }
        let text = &self.module.file.text;
        let paths = paths_among(text, definition.end..end_of_item(text, definition.end), std::iter::empty());
        let mut others = paths.iter().filter_map(|path| self.module.resolve(path)).filter(|it| it.key() != self.key());
        let is_acyclic = others.all(|other| other.is_acyclic(visiting));
        *definition.is_acyclic.get_or_init(|| is_acyclic)
    }

    fn dependencies(&self, read: Reader) -> Vec<Self> {
        let Some(definition) = self.lone() else { return Vec::new() };
        let outside = definition.outside.get_or_init(|| {
            let text = &self.module.file.text;
            let rest = &text[definition.end..end_of_item(text, definition.end)];
            // A condition or a macro could remove a name that the text has.
            let is_plain = !rest.contains("cfg") && !rest.contains("macro_rules");
            if is_plain { read(&format!("{} {}{rest}", definition.keyword, self.name)) } else { Vec::new() }
        });
        outside.iter().filter_map(|path| self.module.resolve(path)).collect()
    }
}

/// Whether a path in the lone item `name` leads back to that item. It is true for only one item of each cycle.
pub fn leads_back(module: &Module, name: &str, path: &[&str], read: Reader) -> bool {
    let Some(first) = module.resolve(path).filter(|first| !first.is_acyclic(&mut FxHashSet::default())) else {
        return false;
    };
    let (own, mut seen, mut next) = ((module.key(), name.to_owned()), FxHashSet::default(), vec![first]);
    while let Some(item) = next.pop() {
        if item.key() == own {
            return true;
        }
        if item.key() > own && seen.insert(item.key()) {
            next.extend(item.dependencies(read));
        }
    }
    false
}
