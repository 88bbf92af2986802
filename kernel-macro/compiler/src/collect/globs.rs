//! Lists the names that a glob import in a body could take over.
//!
//! We know only part of each standard module. If `use core::hint::*` brings in a name that we lack, rustc finds that
//! item where we go on to an outer one. So a guard has rustc confirm each step past such a glob.

use crate::items::{Namespace, Program, Resolved, ScopeId, Segment};
use crate::types::Ty;

/// A name, and a standard module that was taken not to bring it into a body.
pub struct PastGlob {
    pub name: Segment,
    pub glob: Vec<Segment>,
    pub meaning: Meaning,
}

/// What a name was taken to mean instead.
#[derive(Clone)]
pub enum Meaning {
    /// A variable or a function of the user's.
    Value,
    /// A module of the user's.
    Module,
    /// A constant, a type or a variant of the user's, whose name starts with a capital.
    Capitalized,
    /// The item or the module at this path, which the glob may offer too.
    Path(Vec<Segment>),
}

impl Meaning {
    pub fn is_same(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Path(own), Self::Path(other)) => Segment::join(own) == Segment::join(other),
            _ => std::mem::discriminant(self) == std::mem::discriminant(other),
        }
    }
}

/// The globs that the lookup of a path's first segment passed over.
pub fn before_item(
    program: &Program,
    scope: ScopeId,
    path: &[Segment],
    namespace: Namespace,
    resolved: &Resolved,
) -> Vec<PastGlob> {
    let name = &path[0];
    let is_fixed = matches!(name.name.as_str(), "" | "self" | "super" | "crate" | "core" | "std" | "kernel_core");
    if is_fixed || Ty::primitive(&name.name).is_some() || name.name == "f16" {
        return Vec::new();
    }
    let mut globs =
        program.module_globs_before(scope, None, Some((&name.name, path.len() == 1 && namespace == Namespace::Value)));
    let meaning = match resolved {
        Resolved::Library { written, rest, .. } if *rest < path.len() => {
            let prefix = &written[..written.len().saturating_sub(path.len() - rest - 1).max(1)];
            let module = Segment::join(&prefix[..prefix.len() - 1]);
            globs.truncate(globs.iter().position(|glob| Segment::join(glob) == module).unwrap_or(globs.len()));
            Meaning::Path(prefix.to_vec())
        }
        // The one standard module with variants of `Option` and `Result` is the prelude, where they are the same.
        Resolved::Variant(..) if matches!(name.name.as_str(), "Some" | "None" | "Ok" | "Err") => return Vec::new(),
        Resolved::Nothing | Resolved::Primitive(..) => return Vec::new(),
        _ if name.is_capitalized() => Meaning::Capitalized,
        _ if path.len() == 1 => Meaning::Value,
        _ => Meaning::Module,
    };
    globs.into_iter().map(|glob| PastGlob { name: name.clone(), glob, meaning: meaning.clone() }).collect()
}

/// The globs between a use of a variable in `scope` and its declaration in `outer`.
pub fn before_variable(program: &Program, scope: ScopeId, outer: ScopeId, name: &Segment) -> Vec<PastGlob> {
    let globs = program.module_globs_before(scope, Some(outer), None);
    globs.into_iter().map(|glob| PastGlob { name: name.clone(), glob, meaning: Meaning::Value }).collect()
}
