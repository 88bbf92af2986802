//! The file that holds a device's choices. It is a stored format: a change to it needs a new [`VERSION`].

use super::choices::Settings;
use kernel_core::{Device, DeviceInfo, Error, Result};
use serde::{Deserialize, Serialize};
use std::fs::File;
use std::io::{Read, Write};
use std::path::Path;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

const FORMAT: &str = "kernel-std tuning";
const VERSION: u32 = 1;
const MAX_BYTES: u64 = 16 << 20;

/// What every version starts with.
#[derive(Deserialize)]
struct Header {
    format: String,
    version: u32,
}

#[derive(Serialize, Deserialize)]
struct Contents {
    format: String,
    version: u32,
    device: String,
    choices: Vec<Entry>,
    /// The CRC-32 of `[device, choices]` as JSON with no spaces.
    checksum: u32,
}

#[derive(Serialize, Deserialize)]
struct Entry {
    tunable: String,
    class: Vec<usize>,
    candidate: String,
}

fn checksum(device: &str, choices: &[Entry]) -> u32 {
    crc32fast::hash(&serde_json::to_vec(&(device, choices)).expect("texts and numbers are JSON"))
}

/// All that decides which candidates run, and how fast. It leaves out the driver's version, so that an update keeps the file.
fn identity(info: &DeviceInfo) -> String {
    let route = match (&info.adapter, info.cuda) {
        (Some(adapter), _) => format!("{}, {:04x}:{:04x}", adapter.backend, adapter.vendor, adapter.device),
        (None, Some(_)) => "CUDA".to_owned(),
        (None, None) => "no GPU".to_owned(),
    };
    let (limits, (least, most)) = (&info.limits, info.subgroup_sizes.unwrap_or((0, 0)));
    format!(
        "{} ({route}; {} invocations, {} shared bytes, {least} to {most} lanes)",
        info.name, limits.max_compute_invocations_per_workgroup, limits.max_compute_workgroup_storage_size,
    )
}

/// Writes all that has been chosen for `device` to a file, which it replaces whole or not at all.
pub fn save(device: &Device, path: impl AsRef<Path>) -> Result<()> {
    let entry = |(tunable, class, candidate): (&str, &[usize], &str)| Entry {
        tunable: tunable.to_owned(),
        class: class.to_vec(),
        candidate: candidate.to_owned(),
    };
    let choices: Vec<_> = device.extension::<Settings>().inspect(|choices| choices.iter().map(entry).collect());
    let (path, device) = (path.as_ref(), identity(device.info()));
    let checksum = checksum(&device, &choices);
    let contents = Contents { format: FORMAT.to_owned(), version: VERSION, device, choices, checksum };
    let text = serde_json::to_string_pretty(&contents).expect("texts and numbers are JSON") + "\n";
    replace(path, text.as_bytes())
        .map_err(|why| Error::invalid_argument(format!("cannot save the tuning to {}: {why}", path.display())))
}

/// Writes beside the file and then renames, so that neither a crash nor a reader meets half of it.
fn replace(path: &Path, bytes: &[u8]) -> std::io::Result<()> {
    static DRAFTS: AtomicU32 = AtomicU32::new(0);
    // A link stays a link.
    let path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    if path.metadata().is_ok_and(|found| !found.is_file()) {
        return Err(std::io::Error::other("it is not a plain file"));
    }
    if cfg!(all(target_family = "wasm", target_os = "unknown")) {
        return Err(std::io::ErrorKind::Unsupported.into());
    }
    let draft = path.with_added_extension(format!("{}-{}.tmp", std::process::id(), DRAFTS.fetch_add(1, Relaxed)));
    let mut file = File::create_new(&draft)?;
    let written = file.write_all(bytes).and_then(|()| file.sync_all());
    drop(file);
    written.and_then(|()| std::fs::rename(&draft, &path)).inspect_err(|_| _ = std::fs::remove_file(&draft))
}

/// Adds the choices in a file that [`save`] wrote to those of `device`.
///
/// A file that is missing, damaged, of another version or from another device is an `Err`, and changes nothing. A choice
/// whose candidate is no longer offered, as after an upgrade, leaves the default in force.
pub fn load(device: &Device, path: impl AsRef<Path>) -> Result<()> {
    let path = path.as_ref();
    let entries = read(path, &identity(device.info()))
        .map_err(|why| Error::invalid_argument(format!("cannot load the tuning in {}: {why}", path.display())))?;
    device
        .extension::<Settings>()
        .edit(|choices| entries.iter().for_each(|it| choices.set(&it.tunable, &it.class, &it.candidate)));
    Ok(())
}

fn read(path: &Path, device: &str) -> Result<Vec<Entry>, String> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|why| why.to_string())?;
    if bytes.len() as u64 > MAX_BYTES {
        return Err(format!("it is no tuning file, which has at most {} MiB", MAX_BYTES >> 20));
    }
    let damaged = |why| format!("it is damaged, or is no tuning file ({why}); tune again");
    let Header { format, version } = serde_json::from_slice(&bytes).map_err(damaged)?;
    if format != FORMAT {
        return Err("it is no tuning file".to_owned());
    }
    if version != VERSION {
        return Err(format!("it is of version {version}, and this kernel-std reads version {VERSION}; tune again"));
    }
    let contents: Contents = serde_json::from_slice(&bytes).map_err(damaged)?;
    if contents.checksum != checksum(&contents.device, &contents.choices) {
        return Err("it is damaged: its checksum is wrong; tune again".to_owned());
    }
    if contents.device != device {
        return Err(format!("it is for {}, but this device is {device}; tune again", contents.device));
    }
    Ok(contents.choices)
}
