//! Lays a generated program out as Rust items.

use super::writer::Program;

/// The items that every program may use.
const VOCABULARY: &str = include_str!("vocabulary.rs");
const PRELUDE: &str = "use kernel_core::prelude::*;";
const IMPORTS: &str = "vocabulary::{Bits, Owned, Pair, Point, Shape, Spy, Weigh, apply, real, wide}";
/// A device module sees the traits of another only if it names an item of that one.
const LINK: &str = "type Link = Point;";

/// The module `vocabulary`, after `attribute`.
pub fn vocabulary(attribute: &str) -> String {
    format!("{attribute} mod vocabulary {{\n{VOCABULARY}}}\n")
}

impl Program {
    /// The modules, and `fn program`, each after `attribute`. Each module starts with `imports`.
    fn items(&self, attribute: &str, imports: &str) -> String {
        let module = |(name, items): &(String, String)| {
            format!("{attribute} mod {name} {{\n{PRELUDE} {imports}\nuse super::{IMPORTS};\n{LINK}\n{items}\n}}\n")
        };
        let (modules, body) = (self.modules.iter().map(module).collect::<String>(), &self.body);
        let function = format!("pub fn program(mut a: u32, mut b: u32) -> u32 {{\nuse {IMPORTS};\n{body}\n}}");
        format!("{PRELUDE}\n{modules}{attribute} {function}\n")
    }

    /// The items for a kernel, which need `vocabulary` in scope. Nothing in their float expressions keeps a driver
    /// from fusing or regrouping them.
    pub fn for_kernel(&self, attribute: &str) -> String {
        self.items(attribute, "").replace("watch(", "(").replace("watch_sign(", "(")
    }

    /// A module whose `program` is for `oracle::answers`. It goes beside `oracle` and `vocabulary`.
    pub fn for_oracle(&self, name: &str) -> String {
        let items = self.items("", "use super::{watch, watch_sign};");
        format!("mod {name} {{\nuse super::{{oracle::{{watch, watch_sign}}, vocabulary}};\n{items}}}\n")
    }
}
