//! Compiles the pipelines that a program made for a device that is not at hand, so that its compiler can check them.
//!
//! ```text
//! KERNEL_DUMP=dump cargo test
//! cargo run --example recompile -- fxc|dxc dump OUTPUT
//! ```

mod hlsl;

use kernel_ir::abi::{Recipe, TargetError};
use std::collections::{BTreeSet, HashSet};
use std::error::Error;
use std::fs;
use std::path::Path;

const USAGE: &str = "usage: recompile fxc|dxc DUMP OUTPUT";

/// The distinct recipes in a folder.
fn read_recipes(dump: &str) -> Result<Vec<Recipe>, Box<dyn Error>> {
    let mut files = BTreeSet::new();
    for entry in fs::read_dir(dump)? {
        let path = entry?.path();
        if path.extension().is_some_and(|extension| extension == "recipe") {
            files.insert(fs::read(path)?);
        }
    }
    let recipes: Result<_, _> = files.iter().map(|bytes| Recipe::from_bytes(bytes)).collect();
    Ok(recipes.map_err(|_| format!("{dump} is from another version of kernel-core"))?)
}

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [compiler, dump, output] = &arguments[..] else { return Err(USAGE.into()) };
    let device = match compiler.as_str() {
        "fxc" => hlsl::FXC,
        "dxc" => hlsl::DXC,
        _ => return Err(USAGE.into()),
    };
    fs::create_dir_all(output)?;

    let (mut written, mut beyond) = (HashSet::new(), 0);
    for (number, recipe) in read_recipes(dump)?.iter().enumerate() {
        match device.compile(recipe) {
            Ok(None) | Err(TargetError::Missing(_)) => beyond += 1,
            Ok(Some(code)) if written.contains(&code) => {}
            Ok(Some(code)) => {
                let name = recipe.kernel.name.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
                fs::write(Path::new(output).join(format!("{name}-{number}.hlsl")), &code)?;
                written.insert(code);
            }
            Err(why) => return Err(format!("`{}` fails for {compiler}: {why}", recipe.kernel.name).into()),
        }
    }
    println!("{compiler}: {} shaders; {beyond} more are beyond the device's features or limits", written.len());
    if written.is_empty() { Err(format!("{dump} gave no shaders").into()) } else { Ok(()) }
}
