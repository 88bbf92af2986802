//! `KERNEL_DUMP=DIR`: files that show what each pipeline was made from.

use crate::launch::Launch;
use crate::lock::lock;
use kernel_ir::abi::{LaunchLayout, Recipe};
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

const VARIABLE: &str = "KERNEL_DUMP";

/// File systems allow about 255 bytes in a name.
const MAX_NAME_CHARS: usize = 100;

/// For each name, the first number that this process has not tried.
static NEXT_NUMBERS: Mutex<BTreeMap<String, u64>> = Mutex::new(BTreeMap::new());

/// The files of one pipeline: `DIR/KERNEL-NUMBER.EXTENSION`. One that cannot be written is a warning in the log.
pub(super) struct Dump {
    /// The path of its files, without an extension.
    stem: PathBuf,
}

impl Dump {
    /// Gives `None` unless the variable names a folder.
    pub fn new(kernel: &str) -> Option<Self> {
        let folder = PathBuf::from(std::env::var_os(VARIABLE).filter(|folder| !folder.is_empty())?);
        let stem = claim(&folder, kernel);
        let stem = stem.inspect_err(|why| log::warn!("{VARIABLE}: cannot write to {}: {why}", folder.display()));
        Some(Self { stem: stem.ok()? })
    }

    /// Writes what the pipeline can be made from again, for another device.
    pub fn write_recipe(&self, extension: &str, launch: &Launch<'_>, layout: LaunchLayout) {
        self.write(extension, Recipe::new(launch.kernel().clone(), launch.specialization(), layout).to_bytes());
    }

    pub fn write(&self, extension: &str, contents: impl AsRef<[u8]>) {
        let path = self.stem.with_added_extension(extension);
        if let Err(why) = fs::write(&path, contents) {
            log::warn!("{VARIABLE}: cannot write {}: {why}", path.display());
        }
    }
}

/// Takes the first free number by creating its IR file, so that processes which share a folder overwrite nothing.
fn claim(folder: &Path, kernel: &str) -> io::Result<PathBuf> {
    fs::create_dir_all(folder)?;
    let name: String =
        kernel.chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '_' }).take(MAX_NAME_CHARS).collect();
    let mut next_numbers = lock(&NEXT_NUMBERS);
    let number = next_numbers.entry(name.clone()).or_default();
    loop {
        let stem = folder.join(format!("{name}-{number}"));
        *number += 1;
        match File::create_new(stem.with_added_extension("ir")) {
            Err(why) if why.kind() == ErrorKind::AlreadyExists => {}
            created => return created.map(|_| stem),
        }
    }
}
