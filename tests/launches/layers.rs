//! kernel-core's modules form layers: none uses, by any path, one that uses it.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

/// The code of a file, or of all the files under a folder, without comments.
fn code(path: &Path) -> String {
    if path.is_dir() {
        return fs::read_dir(path).unwrap().map(|entry| code(&entry.unwrap().path())).collect();
    }
    let text = fs::read_to_string(path).unwrap();
    text.lines().filter(|line| !line.trim_start().starts_with("//")).flat_map(|line| [line, "\n"]).collect()
}

/// For each module of a folder, the names that follow `prefix` in its code.
fn uses(folder: &str, prefix: &str) -> BTreeMap<String, BTreeSet<String>> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join(folder);
    let module = |path: &Path| {
        let (name, code) = (path.file_stem().unwrap().to_str().unwrap().to_owned(), code(path));
        let first_word = |rest: &str| rest.chars().take_while(|&c| c.is_alphanumeric() || c == '_').collect();
        let used = code.split(prefix).skip(1).map(first_word).filter(|used| *used != name).collect();
        (name, used)
    };
    let mut modules: BTreeMap<_, _> =
        fs::read_dir(folder).unwrap().map(|entry| module(&entry.unwrap().path())).collect();
    modules.retain(|name, _| name != "lib" && name != "mod");
    modules
}

/// Takes away modules that use none of the rest, for as long as there are any.
fn assert_layered(mut modules: BTreeMap<String, BTreeSet<String>>) {
    assert!(modules.values().any(|used| used.iter().any(|name| modules.contains_key(name))), "no use was found");
    while let Some((lowest, _)) = modules.iter().find(|(_, used)| !used.iter().any(|name| modules.contains_key(name))) {
        modules.remove(&lowest.clone());
    }
    assert!(modules.is_empty(), "there is a cycle among {modules:#?}");
}

#[test]
fn no_module_is_part_of_a_cycle() {
    let modules = uses("kernel-core/src", "crate::");
    // A name that the crate's root re-exports would hide its module. Nothing uses `export`, so it may take those.
    for (name, used) in modules.iter().filter(|(name, _)| *name != "export") {
        assert!(used.iter().all(|used| modules.contains_key(used) && used != "export"), "`{name}` uses {used:?}");
    }
    assert_layered(modules);
    assert_layered(uses("kernel-core/src/backend/wgpu", "super::"));
    assert_layered(uses("kernel-core/src/backend/cuda", "super::"));
}

#[test]
fn only_the_calls_that_name_a_back_end_know_of_it() {
    let knowing = |backend: &str| {
        let modules = uses("kernel-core/src", "crate::backend::").into_iter();
        modules.filter(|(_, used)| used.contains(backend)).map(|(name, _)| name).collect::<Vec<_>>()
    };
    assert_eq!(knowing("wgpu"), ["adapter", "interop"]);
    assert_eq!(knowing("cuda"), ["adapter", "cuda_interop"]);
    assert_eq!(knowing("cpu"), ["choice"]);
}
