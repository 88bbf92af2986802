//! The file that holds a device's choices. It is a stored format: a change to it needs a new [`VERSION`].
//!
//! It is CSV with four kinds of row, in this order. It is not JSON, because linking `serde_json` makes comparisons such
//! as `numbers == []` ambiguous in the user's own code.
//!
//! ```text
//! kernel-std tuning,VERSION
//! device,IDENTITY
//! choice,TUNABLE,THE CLASS'S NUMBERS,CANDIDATE      any number of these
//! checksum,THE CRC-32 OF ALL THE FIELDS ABOVE       each field is followed by a zero byte
//! ```

use super::choices::Settings;
use kernel_core::{Device, DeviceInfo, Error, Result};
use std::fs::File;
use std::io::{Read, Write};
use std::path::Path;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

const FORMAT: &str = "kernel-std tuning";
const VERSION: &str = "1";
const MAX_BYTES: u64 = 16 << 20;

struct Entry {
    tunable: String,
    class: Vec<usize>,
    candidate: String,
}

fn row(fields: &[&str]) -> Vec<String> {
    fields.iter().map(|&field| field.to_owned()).collect()
}

/// The row that follows these.
fn checksum(rows: &[Vec<String>]) -> Vec<String> {
    let bytes = Vec::from_iter(rows.iter().flatten().flat_map(|field| field.bytes().chain([0])));
    row(&["checksum", &crc32fast::hash(&bytes).to_string()])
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
    let choice = |(tunable, class, candidate): (&str, &[usize], &str)| {
        row(&["choice", tunable, &Vec::from_iter(class.iter().map(usize::to_string)).join(" "), candidate])
    };
    let mut rows = vec![row(&[FORMAT, VERSION]), row(&["device", &identity(device.info())])];
    device.extension::<Settings>().inspect(|choices| rows.extend(choices.iter().map(choice)));
    rows.push(checksum(&rows));
    let path = path.as_ref();
    encode(&rows)
        .and_then(|bytes| replace(path, &bytes))
        .map_err(|why| Error::invalid_argument(format!("cannot save the tuning to {}: {why}", path.display())))
}

fn encode(rows: &[Vec<String>]) -> std::io::Result<Vec<u8>> {
    let mut writer = csv::WriterBuilder::new().flexible(true).from_writer(Vec::new());
    rows.iter().try_for_each(|row| writer.write_record(row))?;
    writer.into_inner().map_err(csv::IntoInnerError::into_error)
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
    let damaged = || "it is damaged, or is no tuning file; tune again".to_owned();
    let mut reader = csv::ReaderBuilder::new().has_headers(false).flexible(true).from_reader(&bytes[..]);
    let mut rows = reader.records().map(|record| record.map(|it| row(&Vec::from_iter(&it))).map_err(|_| damaged()));
    // Only the first row means the same in every version.
    let header = rows.next().ok_or_else(damaged)??;
    match &header[..] {
        [format, version] if format == FORMAT && version == VERSION => {}
        [format, version, ..] if format == FORMAT && version != VERSION && version.parse::<u32>().is_ok() => {
            return Err(format!("it is of version {version}, and this kernel-std reads version {VERSION}; tune again"));
        }
        _ => return Err(damaged()),
    }
    let mut rows = std::iter::once(Ok(header)).chain(rows).collect::<Result<Vec<_>, _>>()?;
    if rows.pop() != Some(checksum(&rows)) {
        return Err(damaged());
    }
    match rows.get(1).map(Vec::as_slice) {
        Some([kind, other]) if kind == "device" && other != device => {
            Err(format!("it is for {other}, but this device is {device}; tune again"))
        }
        Some([kind, _]) if kind == "device" => rows[2..].iter().map(|row| entry(row).ok_or_else(damaged)).collect(),
        _ => Err(damaged()),
    }
}

fn entry(row: &[String]) -> Option<Entry> {
    let [kind, tunable, class, candidate] = row else { return None };
    let class = class.split_whitespace().map(|number| number.parse().ok()).collect::<Option<_>>()?;
    (kind == "choice").then(|| Entry { tunable: tunable.clone(), class, candidate: candidate.clone() })
}
