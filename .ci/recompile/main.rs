//! Compiles the pipelines that a program made for a device that is not at hand, so that its compiler can check them.
//!
//! ```text
//! KERNEL_DUMP=dump cargo test
//! cargo run --example recompile -- fxc|dxc|sm_75|sm_80|sm_90a dump OUTPUT
//! ```

mod hlsl;
mod ptx;

use kernel_ir::abi::{Recipe, TargetError};
use kernel_ptx::Architecture;
use std::collections::{BTreeSet, HashSet};
use std::error::Error;
use std::fs;
use std::path::Path;

const USAGE: &str = "usage: recompile fxc|dxc|sm_75|sm_80|sm_90a DUMP OUTPUT";

/// The distinct recipes in a folder. The executor's repeat the GPU's, but for kernel-std's tilings for large cards.
fn read_recipes(dump: &str) -> Result<Vec<Recipe>, Box<dyn Error>> {
    let mut files = BTreeSet::new();
    for entry in fs::read_dir(dump)? {
        let path = entry?.path();
        if path.extension().is_some_and(|extension| extension == "recipe") {
            files.insert((fs::read(&path)?, path.to_string_lossy().ends_with(".executor.recipe")));
        }
    }
    let mut recipes = Vec::new();
    for (bytes, is_executors) in files {
        let recipe =
            Recipe::from_bytes(&bytes).map_err(|_| format!("{dump} is from another version of kernel-core"))?;
        if !is_executors || is_std(&recipe) {
            recipes.push(recipe);
        }
    }
    Ok(recipes)
}

fn is_std(recipe: &Recipe) -> bool {
    recipe.kernel.locations.first().is_some_and(|location| location.file.contains("kernel-std"))
}

fn unsupported(why: impl ToString) -> TargetError {
    TargetError::Unsupported(why.to_string())
}

/// A name for the recipe's files, which starts with `std-` for a kernel of kernel-std.
fn file_stem(recipe: &Recipe, number: usize) -> String {
    let name = recipe.kernel.name.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
    format!("{}{name}-{number}", if is_std(recipe) { "std-" } else { "" })
}

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [target, dump, output] = &arguments[..] else { return Err(USAGE.into()) };
    let architectures = [Architecture::Sm75, Architecture::Sm80, Architecture::Sm90a];
    let architecture = architectures.into_iter().find(|architecture| architecture.name() == target);
    let (extension, compile): (_, &dyn Fn(&Recipe) -> _) = match (target.as_str(), architecture) {
        ("fxc", _) => ("hlsl", &|recipe| hlsl::FXC.compile(recipe)),
        ("dxc", _) => ("hlsl", &|recipe| hlsl::DXC.compile(recipe)),
        (_, Some(architecture)) => ("ptx", &move |recipe| ptx::compile(architecture, recipe)),
        _ => return Err(USAGE.into()),
    };
    fs::create_dir_all(output)?;

    let (mut written, mut beyond) = (HashSet::new(), 0);
    for (number, recipe) in read_recipes(dump)?.iter().enumerate() {
        match compile(recipe) {
            Ok(None) | Err(TargetError::Missing(_)) => beyond += 1,
            Ok(Some(code)) if written.contains(&code) => {}
            Ok(Some(code)) => {
                fs::write(Path::new(output).join(format!("{}.{extension}", file_stem(recipe, number))), &code)?;
                written.insert(code);
            }
            Err(why) => return Err(format!("`{}` fails for {target}: {why}", recipe.kernel.name).into()),
        }
    }
    println!("{target}: {} programs; {beyond} more are beyond the device's features or limits", written.len());
    if written.is_empty() { Err(format!("{dump} gave no programs").into()) } else { Ok(()) }
}
