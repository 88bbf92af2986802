//! Says why a path names nothing that device code can use.

use crate::error::{Error, KERNEL_IS_CALLED};
use crate::items::{Resolved, Segment};
use crate::source::{Module, SourceFile, is_crate};
use std::sync::Arc;

const HEAP_TYPES: [&str; 11] =
    ["Vec", "String", "Box", "Rc", "Arc", "VecDeque", "HashMap", "HashSet", "BTreeMap", "BTreeSet", "BinaryHeap"];

/// The error for a path that starts with a well-known type which kernels lack.
pub fn missing_type(path: &[Segment]) -> Option<Error> {
    let heap =
        path.iter().find(|segment| segment.is_capitalized()).filter(|ty| HEAP_TYPES.contains(&ty.name.as_str()))?;
    let message = format!(
        "a GPU has no heap, so kernels have no `{}`: use an array, `shared()`, or a slice parameter",
        heap.name
    );
    Some(Error::new(heap.span, message))
}

/// Whether a name seems to be that of a crate which this one depends on.
fn is_dependency(name: &str) -> bool {
    matches!(name, "core" | "std" | "alloc") || is_crate(name)
}

/// The other crate that an item seems to be from, where the user cannot mark it.
fn foreign_crate(item: &[Segment]) -> Option<String> {
    let first = item.iter().find(|segment| segment.ident.is_some())?;
    let source = SourceFile::of(first.span)?;
    let imports = source.imports_at(first.span);
    let root = match imports.iter().find(|import| import.name.as_ref() == Some(&first.name)) {
        Some(import) => import.path.iter().find(|segment| !segment.is_empty())?,
        None if item.len() > 1 => &first.name,
        None => {
            let mut globs = imports.iter().filter(|import| import.name.is_none() && import.path[0] != "kernel_core");
            let only = globs.next().filter(|_| globs.next().is_none() && source.definitions(&first.name).is_empty())?;
            return Some(only.path[0].clone()).filter(|root| is_dependency(root));
        }
    };
    if item.iter().any(|segment| segment.name == "glam")
        || imports.iter().any(|import| import.path.ends_with(&["glam".to_owned(), first.name.clone()]))
    {
        return Some("glam".to_owned());
    }
    let is_local = matches!(root.as_str(), "crate" | "self" | "super")
        || !source.definitions(root).is_empty()
        || (imports.iter().any(|import| import.name.is_none() && import.path != ["kernel_core", "prelude"])
            && item.len() > 1
            && !is_dependency(root));
    (!is_local).then(|| root.clone())
}

/// Whether a lone name may be a variant that was imported outside the item, where no macro comes with it.
fn may_be_variant(name: &Segment) -> bool {
    let defines = |source: Arc<SourceFile>| {
        ["const", "static", "struct", "enum", "type", "trait"]
            .iter()
            .any(|keyword| source.before_definition(keyword, &name.name).is_some())
    };
    name.is_capitalized() && SourceFile::of(name.span).is_some_and(|source| !defines(source))
}

/// Whether a lone name seems to be that of a marked item which is refused for its lowercase.
fn is_marked_in_lowercase(path: &[Segment]) -> bool {
    let [name] = path else { return false };
    let is_it = |source: Arc<SourceFile>| {
        let found = source.nearest_definition(&name.name, name.span);
        found.is_some_and(|found| found.is_marked && !matches!(found.keyword, "fn" | "mod"))
    };
    !name.is_capitalized() && SourceFile::of(name.span).is_some_and(is_it)
}

/// The error for a path that names nothing that device code can use.
pub fn unresolved(path: &[Segment], resolved: &Resolved) -> Error {
    if let Some(error) = missing_type(path) {
        return error;
    }
    let (name, span) = (Segment::join(path), path[path.len() - 1].span);
    let message = match resolved {
        Resolved::Outside(item) | Resolved::Unmarked(item) if Module::is_dead_end(&Segment::names(item), span) => {
            return Error::invalid(span, format!("`{name}` is in a module that does not exist"));
        }
        Resolved::Outside(item) | Resolved::Unmarked(item) if is_marked_in_lowercase(item) => {
            format!("device code takes `{name}` for a variable or a module: start its name with a capital")
        }
        Resolved::Outside(item) | Resolved::Unmarked(item)
            if Module::is_missing_from_device_module(&Segment::names(item), span) && foreign_crate(item).is_none() =>
        {
            format!("device code finds no `{name}`: if a macro writes it, define that macro inside the `#[device] mod`")
        }
        Resolved::Outside(item) | Resolved::Unmarked(item) if let Some(home) = foreign_crate(item) => {
            let item = &item[item.len() - 1].name;
            match home.as_str() {
                "core" | "std" | "alloc" => format!(
                    "`{item}` is not among the parts of the standard library that kernels have: write a `#[device]` function for it"
                ),
                "glam" if cfg!(feature = "glam") => {
                    format!("kernels lack glam's `{item}`: use its vectors of floats or 32-bit integers, its quaternions and matrices, or `Affine3A`")
                }
                "glam" => format!("glam's `{item}` needs kernel-core's feature `glam`: turn that on"),
                _ => format!("`{item}` is from the crate `{home}`, which does not offer it to device code: write a `#[device]` item for it"),
            }
        }
        Resolved::Outside(item) | Resolved::Unmarked(item) => {
            let or_variant = if matches!(&item[..], [name] if may_be_variant(name)) {
                ". If it is an enum's variant, write the enum's name before it"
            } else {
                ""
            };
            let item = Segment::join(item);
            format!(
                "`{item}` is not marked for device code: put `#[device]` on its definition, or on the inline module around it{or_variant}"
            )
        }
        _ if name.ends_with("fence") => {
            "a GPU has no portable fence: order a workgroup's accesses with `barrier()`, and the rest with a later launch".to_owned()
        }
        _ if name.contains("atomic::Atomic") => {
            format!("a GPU has no `{name}`: use `AtomicU32`, `AtomicI32`, or where the device has them the 64-bit ones")
        }
        _ => format!(
            "`{name}` is not among the parts of the standard library that kernels have: write a `#[device]` function for it"
        ),
    };
    // rustc has an error of its own for a misspelt name, and for a call of a kernel's launch function.
    let last = &path[path.len() - 1];
    let is_kernel = |source: Arc<SourceFile>| {
        source.before_definition("fn", &last.name).is_some_and(|text| text.contains("#[kernel"))
    };
    if SourceFile::is_misspelt(&last.name, span) {
        return Error::invalid(span, message);
    }
    if matches!(resolved, Resolved::Unmarked(_)) && SourceFile::of(span).is_some_and(is_kernel) {
        return Error::invalid(span, KERNEL_IS_CALLED);
    }
    Error::new(span, message)
}
